/* Vendor names that need no table from libpfm4, which spells some otherwise and lacks the newest CPUs. */
#include "base/number.h"
#include "event/lookup.h"
#include "event/names.h"
#include "event/native.h"

#include <stdio.h>
#include <string.h>

static const struct architectural {
    const char *name;
    uint32_t cores;
    uint64_t config;
    const char *description;
} events[] = {
    {"UNHALTED_CORE_CYCLES", CORES_INTEL, 0x003c, "Core cycles while the core is not halted"},
    {"INSTRUCTION_RETIRED", CORES_INTEL, 0x00c0, "Instructions retired"},
    {"UNHALTED_REFERENCE_CYCLES", CORES_INTEL, 0x013c,
     "Cycles of a fixed clock while the core is not halted"},
    {"LLC_REFERENCES", CORES_INTEL, 0x4f2e, "Requests of the core to the last-level cache"},
    {"LLC_MISSES", CORES_INTEL, 0x412e, "Requests of the core that missed the last-level cache"},
    {"BRANCH_INSTRUCTIONS_RETIRED", CORES_INTEL, 0x00c4, "Branches retired"},
    {"MISPREDICTED_BRANCH_RETIRED", CORES_INTEL, 0x00c5, "Mispredicted branches retired"},
    {"INST_RETIRED.ANY", CORES_INTEL, 0x00c0, "Instructions retired, on a fixed counter if it is free"},
    {"CPU_CLK_UNHALTED.THREAD", CORES_INTEL, 0x003c, "Core cycles, on a fixed counter if it is free"},
    {"CPU_CLK_UNHALTED.CORE", CORES_INTEL, 0x003c, "Core cycles, on a fixed counter if it is free"},
    {"CPU_CLK_UNHALTED.REF_TSC", CORES_INTEL, 0x0300, "Cycles at the nominal clock rate, on a fixed counter"},
    {"TOPDOWN.SLOTS", CORES(ICE_LAKE, LION_COVE), 0x0400, "Issue slots, on a fixed counter"},
};

static bool is_spelled(const char *typed, const char *name)
{
    for (; *name; typed++, name++) {
        if (psc_lower(*typed) != psc_lower(*name) && !(*typed && strchr(".:", *typed) && strchr(".:", *name)))
            return false;
    }
    return !*typed;
}

bool psc_core_has_native(const psc_host *host, const struct psc_pmu *core, const struct psc_native_event *row)
{
    /* Most Arm events are optional, and sysfs lists those that the core has. */
    if (core->core != CORE_PMUV3 || core->is_built_in)
        return true;
    char path[64], text[8];
    snprintf(path, sizeof path, "events/%s", row->event);
    for (char *at = path; *at; at++)
        *at = psc_lower(*at);
    return psc_pmu_read(host, core, path, text, sizeof text);
}

static const struct psc_native_event *find_in(const struct psc_native_event *(*row_at)(size_t),
                                              const struct psc_pmu *core, const char *name)
{
    const struct psc_native_event *row;
    for (size_t i = 0; (row = row_at(i)); i++) {
        if ((row->cores & core->core) && is_spelled(name, row->event))
            break;
    }
    return row;
}

static const struct architectural *find_event(const struct psc_pmu *core, const char *name)
{
    for (size_t i = 0; i < PSC_COUNT_OF(events); i++) {
        if ((events[i].cores & core->core) && is_spelled(name, events[i].name))
            return &events[i];
    }
    return NULL;
}

void psc_correct_vendor_code(const char *name, struct psc_event_encoding *encoding)
{
    const uint64_t event_and_mask = 0xffff;
    const struct architectural *fixed = strchr(name, ':') ? find_event(encoding->pmu, name) : NULL;
    const struct psc_native_event *row = find_in(psc_spelling_at, encoding->pmu, name);
    const uint64_t right = fixed ? fixed->config : row ? row->config : encoding->config;
    if (!((right ^ encoding->config) & event_and_mask))
        return;
    encoding->config = (encoding->config & ~event_and_mask) | right;
    encoding->config1 = row ? row->config1 : 0;
}

static bool find_code(const struct psc_lookup *lookup, const struct psc_pmu *core, const char *name,
                      struct psc_event_encoding *code)
{
    const struct architectural *event = find_event(core, name);
    if (event) {
        code->config = event->config;
        return true;
    }
    const char *latency = psc_after(name, "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_");
    if (latency && (core->core & CORES_INTEL_BIG)) {
        code->config = 0x01cd;
        return psc_parse_u64(latency, &code->config1) && code->config1 >= 3 && code->config1 <= UINT16_MAX;
    }
    /* What `explain` prints is accepted too, but for the offcore events, whose names lack the request. */
    const struct psc_native_event *row = find_in(psc_spelling_at, core, name);
    if (!row && !(row = find_in(psc_meaning_at, core, name)))
        row = find_in(psc_preset_at, core, name);
    if (!row || (*row->name && row->config1) || !psc_core_has_native(lookup->host, core, row))
        return false;
    code->config = row->config;
    code->config1 = row->config1;
    return true;
}

int psc_find_architectural(struct psc_lookup *lookup, const char *name)
{
    const char *bare = psc_after(name, "ix86arch::") ? psc_after(name, "ix86arch::") : name;
    const struct psc_pmu *core;
    for (size_t i = 0; (core = psc_lookup_core(lookup, i)); i++) {
        struct psc_event_encoding code = {0};
        if (!find_code(lookup, core, bare, &code))
            continue;
        struct psc_event_encoding *encoding = psc_lookup_add(lookup, core, code.config);
        if (!encoding)
            return -ENOMEM;
        encoding->config1 = code.config1;
    }
    return lookup->event->encodings.count > 0;
}

int psc_each_architectural(const psc_catalog *catalog, name_fn *visit, void *context)
{
    int result = 0;
    for (const struct architectural *event = events; !result && event < events + PSC_COUNT_OF(events);
         event++) {
        char name[64];
        snprintf(name, sizeof name, "%s%s", strchr(event->name, '.') ? "" : "ix86arch::", event->name);
        if (event->cores & psc_host_core_at(catalog->host, 0)->core)
            result = visit(context, &(struct psc_known_name){.name = name,
                                                             .pmu = "ix86arch",
                                                             .is_native = true,
                                                             .description = event->description});
    }
    const struct psc_native_event *row;
    for (size_t i = 0; !result && (row = psc_spelling_at(i)); i++) {
        if (row->cores & psc_host_core_at(catalog->host, 0)->core)
            result =
                visit(context, &(struct psc_known_name){.name = row->event, .pmu = "cpu", .is_native = true});
    }
    return result;
}
