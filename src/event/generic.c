/* The names that are the same on every machine: the kernel's generic events, and the times. */
#include "event/lookup.h"
#include "event/names.h"
#include "kernel/abi.h"

#include <stdio.h>
#include <string.h>

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const struct generic {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
    const char *description;
} generics[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core cycles, at the clock rate of the moment"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "Cache accesses; the level depends on the CPU"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "Cache misses; the level depends on the CPU"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus or crystal clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles in which the front end delivered nothing"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles in which the back end took nothing"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal clock rate"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time on the CPU, by a timer of that CPU"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time for which the task ran"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Switches to another task"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel repaired"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
    {"dummy", NULL, SOFTWARE(DUMMY), "Nothing; it carries records other than samples"},
    {"bpf-output", NULL, SOFTWARE(BPF_OUTPUT), "Output of BPF programs"},
    {"cgroup-switches", NULL, PERF_TYPE_SOFTWARE, PSC_PERF_COUNT_SW_CGROUP_SWITCHES,
     "Switches to a task of another cgroup"},
};

static const struct time_name {
    const char *name, *alias, *unit;
    double per_nanosecond;
} times[] = {
    {"seconds", "s", "s", 1e-9},    {"milliseconds", "ms", "ms", 1e-6}, {"microseconds", "us", "us", 1e-3},
    {"nanoseconds", "ns", "ns", 1}, {"duration_time", NULL, "ns", 1},
};

static const struct cpu_time_name {
    const char *name, *description;
    enum psc_cpu_time half;
} cpu_times[] = {
    {"user_time", "CPU time in user space", CPU_TIME_USER},
    {"system_time", "CPU time in the kernel", CPU_TIME_SYSTEM},
};

/* A cache event is CACHE[-OPERATION][-RESULT]. Each part has several spellings, the usual one first. */
enum { SPELLINGS = 6, LOADS = 1 << 0, STORES = 1 << 1, PREFETCHES = 1 << 2 };

static const char *const caches[][SPELLINGS] = {
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "branches", "bpu", "btb", "bpc"},
    {"node"},
};
static const char *const operations[][SPELLINGS] = {
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
};
static const char *const results[][SPELLINGS] = {{"refs", "Reference", "ops", "access"}, {"misses", "miss"}};

static const struct {
    const char *description;
    unsigned operations;
} cache_facts[] = {
    {"Level 1 data cache", LOADS | STORES | PREFETCHES},
    {"Level 1 instruction cache", LOADS | PREFETCHES},
    {"Last-level cache", LOADS | STORES | PREFETCHES},
    {"Data TLB", LOADS | STORES | PREFETCHES},
    {"Instruction TLB", LOADS},
    {"Branch predictor", LOADS},
    {"Local memory", LOADS | STORES | PREFETCHES},
};

/* The row that is spelled at `*text`, which moves to the next part; or -1. */
static int scan_part(const char **text, const char *const (*rows)[SPELLINGS], size_t count)
{
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < SPELLINGS && rows[row][i]; i++) {
            const char *rest = psc_after(*text, rows[row][i]);
            if (rest && (!*rest || (*rest == '-' && rest[1]))) {
                *text = rest + (*rest == '-');
                return (int)row;
            }
        }
    }
    return -1;
}

bool psc_is_cache_word(const char *name)
{
    char word[GENERIC_NAME_SIZE];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(name, ":"), name);
    const char *rest = word;
    return scan_part(&rest, caches, PSC_COUNT_OF(caches)) >= 0 && !*rest;
}

static int find_cache(struct psc_lookup *lookup, const char *name)
{
    const bool says_level_2 = psc_after(name, "L2");
    const int cache = scan_part(&name, caches, PSC_COUNT_OF(caches));
    if (cache < 0)
        return 0;
    int operation = scan_part(&name, operations, PSC_COUNT_OF(operations));
    const int result = scan_part(&name, results, PSC_COUNT_OF(results));
    if (operation < 0)
        operation = scan_part(&name, operations, PSC_COUNT_OF(operations));
    operation = operation < 0 ? PERF_COUNT_HW_CACHE_OP_READ : operation;
    if (*name || !(cache_facts[cache].operations >> operation & 1))
        return 0;
    if (says_level_2 && psc_lookup_note(lookup, "to perf and the kernel, L2 means the last-level cache") < 0)
        return -ENOMEM;
    return psc_lookup_add_typed(lookup, PERF_TYPE_HW_CACHE,
                                (uint64_t)(cache | operation << 8 | (result > 0) << 16));
}

static bool is_either(const char *wanted, const char *name, const char *alias)
{
    return psc_same_name(wanted, name) || (alias && psc_same_name(wanted, alias));
}

int psc_find_generic(struct psc_lookup *lookup, const char *name)
{
    for (const struct generic *row = generics; row < generics + PSC_COUNT_OF(generics); row++) {
        if (is_either(name, row->name, row->alias))
            return psc_lookup_add_typed(lookup, row->type, row->config);
    }
    for (const struct time_name *row = times; row < times + PSC_COUNT_OF(times); row++) {
        if (is_either(name, row->name, row->alias)) {
            lookup->event->per_nanosecond = row->per_nanosecond;
            return psc_lookup_unit(lookup, row->unit) < 0 ? -ENOMEM : FOUND;
        }
    }
    for (const struct cpu_time_name *row = cpu_times; row < cpu_times + PSC_COUNT_OF(cpu_times); row++) {
        if (psc_same_name(name, row->name)) {
            lookup->event->cpu_time = row->half;
            lookup->event->unavailable = psc_strdup("the kernel keeps it only as a total of each thread and "
                                                    "process; count those, or use task-clock");
            return !lookup->event->unavailable || psc_lookup_unit(lookup, "ns") < 0 ? -ENOMEM : FOUND;
        }
    }
    return find_cache(lookup, name);
}

const char *psc_generic_name(uint32_t type, uint64_t config, char buffer[GENERIC_NAME_SIZE])
{
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
        config &= PERF_HW_EVENT_MASK;
    for (const struct generic *row = generics; row < generics + PSC_COUNT_OF(generics); row++) {
        if (row->type == type && row->config == config)
            return row->name;
    }
    const uint64_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;
    if (type != PERF_TYPE_HW_CACHE || cache >= PSC_COUNT_OF(caches) ||
        operation >= PSC_COUNT_OF(operations) || result >= PSC_COUNT_OF(results))
        return NULL;
    snprintf(buffer, GENERIC_NAME_SIZE, "%s-%s%s", caches[cache][0], operations[operation][!result],
             result ? "-misses" : "");
    return buffer;
}

static int visit_with_alias(struct psc_known_name known, const char *alias, name_fn *visit, void *context)
{
    const int result = visit(context, &known);
    known.same_as = known.name;
    known.name = alias;
    return result || !alias ? result : visit(context, &known);
}

static int each_cache_event(name_fn *visit, void *context)
{
    int result = 0;
    for (unsigned i = 0; !result && i < PSC_COUNT_OF(caches) * 6; i++) {
        const unsigned cache = i / 6, operation = i / 2 % 3, is_miss = i % 2;
        if (!(cache_facts[cache].operations >> operation & 1))
            continue;
        char name[GENERIC_NAME_SIZE], description[64];
        psc_generic_name(PERF_TYPE_HW_CACHE, cache | operation << 8 | is_miss << 16, name);
        snprintf(description, sizeof description, "%s: %s%s", cache_facts[cache].description,
                 operations[operation][1], is_miss ? " that missed" : "");
        result = visit(context,
                       &(struct psc_known_name){.name = name, .pmu = "cache", .description = description});
    }
    return result;
}

int psc_each_generic(const psc_catalog *catalog, name_fn *visit, void *context)
{
    (void)catalog;
    int result = 0;
    for (const struct generic *row = generics; !result && row < generics + PSC_COUNT_OF(generics); row++) {
        const char *pmu = row->type == PERF_TYPE_HARDWARE ? "hardware" : "software";
        const struct psc_known_name known = {.name = row->name, .pmu = pmu, .description = row->description};
        result = visit_with_alias(known, row->alias, visit, context);
    }
    for (const struct time_name *row = times; !result && row < times + PSC_COUNT_OF(times); row++) {
        const struct psc_known_name known = {
            .name = row->name, .pmu = "time", .description = "Time by the wall clock"};
        result = visit_with_alias(known, row->alias, visit, context);
    }
    for (size_t i = 0; !result && i < PSC_COUNT_OF(cpu_times); i++)
        result = visit(context, &(struct psc_known_name){.name = cpu_times[i].name,
                                                         .pmu = "time",
                                                         .description = cpu_times[i].description});
    return result ? result : each_cache_event(visit, context);
}
