/* Each capability is found out by trying it, and the library's own refusal gives the reason. */
#include "doctor/checkup.h"

#include "base/sysfile.h"

#include <perfscope/counter.h>
#include <perfscope/event.h>
#include <perfscope/sampler.h>

#include <string.h>

enum { SAFE_RING_PAGES = 128 };

/* Notes whether `event` counts, and by which method. */
static bool try_counting(psc_checkup *checkup, const char *name, psc_config *config, const char *event,
                         const char *if_it_works)
{
    config->catalog = checkup->catalog;
    psc_counter *counter = psc_counter_new(config);
    const bool has_run = counter && psc_counter_add(counter, event, PSC_SCHEDULE_APPEND) == 0 &&
                         psc_counter_start(counter) == 0 && psc_counter_stop(counter) == 0;
    psc_result *result = has_run ? psc_counter_result(counter, 1) : NULL;
    const psc_value *value = result ? psc_result_at(result, 0) : NULL;
    if (!value)
        psc_checkup_note_failure(checkup, name);
    else if (value->status == PSC_VALUE_UNAVAILABLE)
        psc_checkup_note(checkup, name, PSC_VERDICT_UNAVAILABLE, "", "%s", value->note);
    else
        psc_checkup_note(checkup, name, PSC_VERDICT_OK, psc_method_of_value(value), "%s", if_it_works);
    const bool works = value && value->status != PSC_VALUE_UNAVAILABLE;
    psc_result_free(result);
    psc_counter_free(counter);
    return works;
}

static void check_hardware(psc_checkup *checkup)
{
    const psc_host_facts *facts = psc_checkup_facts(checkup);
    char counters[128] = "cycles, instructions and the CPU's own events";
    if (facts->general_counters > 0)
        snprintf(counters, sizeof counters, "%d general and %d fixed counters", facts->general_counters,
                 facts->fixed_counters > 0 ? facts->fixed_counters : 0);
    if (!try_counting(checkup, "hardware events", &(psc_config){.size = sizeof(psc_config)}, "instructions",
                      counters))
        return;

    if (facts->nmi_watchdog.yes)
        psc_checkup_note(checkup, "NMI watchdog", PSC_VERDICT_LIMITED, "",
                         "it holds one counter; `sudo sysctl kernel.nmi_watchdog=0` frees that");
    if (psc_sysfile_number("/proc/sys/kernel/perf_user_access", 1) == 0)
        psc_checkup_note(
            checkup, "user-space reads", PSC_VERDICT_LIMITED, "",
            "start and stop need system calls; `sudo sysctl kernel.perf_user_access=1` spares them");
}

static void check_counting(psc_checkup *checkup)
{
    static uint64_t watched;
    char watchpoint[64];
    snprintf(watchpoint, sizeof watchpoint, "mem:%p/8:w", (void *)&watched);
    psc_config defaults = {.size = sizeof defaults};

    try_counting(checkup, "CPU time", &defaults, "task-clock", "task-clock, for counters, regions and stat");
    try_counting(checkup, "software events", &defaults, "page-faults", "page faults");
    try_counting(checkup, "context switches", &defaults, "context-switches", "voluntary ones and others");
    try_counting(checkup, "kernel activity", PSC_OPTS(psc_config, .strict = true), "context-switches",
                 "counted along with user space");
    check_hardware(checkup);
    try_counting(checkup, "watchpoints", &defaults, watchpoint, "exact counts of the accesses to an address");
    try_counting(checkup, "tracepoints", PSC_OPTS(psc_config, .strict = true), "sched:sched_switch",
                 "the kernel's trace events");
    try_counting(checkup, "CPUs and cgroups", PSC_OPTS(psc_config, .all_processes = true), "cpu-clock",
                 "whatever runs there can be observed");
    if (psc_catalog_probe(checkup->catalog, "watts-pkg") == 0)
        psc_checkup_note(checkup, "energy", PSC_VERDICT_OK, PSC_BY_PERF, "joules and watts for each package");
    else
        psc_checkup_note_failure(checkup, "energy");
}

static void check_rings(psc_checkup *checkup)
{
    psc_sampler *sampler = psc_checkup_open_sampler(checkup, "cpu-clock", NULL, PSC_CALLCHAIN);
    if (!sampler) {
        psc_checkup_note_sampler_failure(checkup, "sampling");
        return;
    }
    const uint32_t pages = psc_sampler_status(sampler)->ring_pages;
    if (pages < SAFE_RING_PAGES)
        psc_checkup_note(
            checkup, "sampling", PSC_VERDICT_LIMITED, PSC_BY_PERF,
            "a ring of only %u pages may lose samples; raise `ulimit -l` or kernel.perf_event_mlock_kb",
            pages);
    else
        psc_checkup_note(checkup, "sampling", PSC_VERDICT_OK, PSC_BY_PERF,
                         "with callchains, into a ring of %u pages", pages);
    psc_sampler_free(sampler);
}

static void check_memory_sampling(psc_checkup *checkup)
{
    const char *name = "memory sampling";
    psc_sampler *sampler = psc_checkup_open_sampler(checkup, "memory", NULL, PSC_TIMESTAMP);
    if (!sampler) {
        psc_checkup_note_sampler_failure(checkup, name);
        return;
    }
    const char *reason = psc_sampler_warning(sampler, 0);
    const psc_source *source = psc_sampler_source(sampler, 0);
    if (strcmp(source->pmu, "software") == 0)
        psc_checkup_note(checkup, name, PSC_VERDICT_LIMITED, PSC_BY_PERF,
                         "by timer, which finds the fields that cost time; %s",
                         psc_checkup_facts(checkup)->has_core_pmu && reason
                             ? reason
                             : "cache levels and latencies need a PMU with PEBS or IBS");
    else
        psc_checkup_note(checkup, name, PSC_VERDICT_OK, PSC_BY_PERF, "with %s on the PMU '%s'", source->event,
                         source->pmu);
    psc_sampler_free(sampler);
}

static void check_branch_stacks(psc_checkup *checkup)
{
    psc_sampler *sampler = psc_checkup_open_sampler(checkup, "cycles", NULL, PSC_BRANCH_STACK);
    if (sampler)
        psc_checkup_note(checkup, "branch stacks", PSC_VERDICT_OK, PSC_BY_PERF,
                         "the last branches before each sample");
    else
        psc_checkup_note_failure(checkup, "branch stacks");
    psc_sampler_free(sampler);
}

/* Where addresses are hidden they are all zero. So are a few per-CPU symbols, which come first. */
static void check_kernel_symbols(psc_checkup *checkup)
{
    bool has_addresses = false;
    FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[1024];
    for (int i = 0; symbols && !has_addresses && i < 100 && fgets(line, sizeof line, symbols); i++)
        has_addresses = strtoull(line, NULL, 16) != 0;
    if (symbols)
        fclose(symbols);

    if (has_addresses)
        psc_checkup_note(checkup, "kernel symbols", PSC_VERDICT_OK, "/proc/kallsyms",
                         "functions of the kernel have names");
    else
        psc_checkup_note(checkup, "kernel symbols", PSC_VERDICT_UNAVAILABLE, "",
                         "/proc/kallsyms shows this user no addresses; that needs kernel.kptr_restrict=0 and "
                         "kernel.perf_event_paranoid=1, or root");
}

void psc_check_capabilities(psc_checkup *checkup)
{
    check_counting(checkup);
    check_rings(checkup);
    check_memory_sampling(checkup);
    check_branch_stacks(checkup);
    check_kernel_symbols(checkup);
}
