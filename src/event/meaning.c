/* Which row of the table holds for a generic event on one host. Sysfs overrules the table. */
#include "event/lookup.h"
#include "event/names.h"
#include "event/native.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

bool psc_native_holds_for_kernel(const struct psc_native_event *row, uint32_t kernel)
{
    return kernel >= row->first_kernel && (!row->last_kernel || kernel <= row->last_kernel);
}

/* FOUND with the code of an event that the PMU names in sysfs, 0 or an error. */
static int read_alias(const psc_catalog *catalog, const struct psc_pmu *pmu, const char *name,
                      uint64_t *config)
{
    struct psc_event event = {0};
    struct psc_lookup lookup = {
        .catalog = catalog, .host = catalog->host, .event = &event, .typed = name, .only = pmu};
    const int found = psc_find_alias(&lookup, name);
    if (found == FOUND)
        *config = event.encodings.items[0].config;
    psc_event_release(&event);
    return found;
}

static const struct psc_native_event *next_row(const struct psc_event_meaning *meaning,
                                               const struct psc_pmu *pmu, size_t *index)
{
    const struct psc_native_event *row;
    while ((row = psc_meaning_at((*index)++))) {
        if ((row->cores & pmu->core) && strcmp(row->name, meaning->name) == 0)
            break;
    }
    return row;
}

/* The x86 driver lists the hardware events that it maps, each with its code. */
static int ask_x86_sysfs(const psc_catalog *catalog, const struct psc_pmu *pmu,
                         struct psc_event_meaning *meaning)
{
    const char *alias = strcmp(meaning->name, "cycles") == 0     ? "cpu-cycles"
                        : strcmp(meaning->name, "branches") == 0 ? "branch-instructions"
                                                                 : meaning->name;
    const int found = read_alias(catalog, pmu, alias, &meaning->config);
    meaning->has_code = found == FOUND;
    meaning->is_refused = found == 0;
    size_t index = 0;
    while (meaning->has_code && (meaning->row = next_row(meaning, pmu, &index)) &&
           meaning->row->config != meaning->config)
        continue;
    return found < 0 ? found : 0;
}

/* The Arm driver lists the native events that the core has. */
static int ask_table(const psc_catalog *catalog, const struct psc_pmu *pmu, struct psc_event_meaning *meaning,
                     bool asks_sysfs)
{
    const struct psc_native_event *row;
    for (size_t index = 0; (row = next_row(meaning, pmu, &index));) {
        uint64_t unused;
        const int exists = asks_sysfs ? read_alias(catalog, pmu, row->event, &unused) : FOUND;
        if (exists < 0)
            return exists;
        if (exists && psc_native_holds_for_kernel(row, psc_host_kernel(catalog->host)))
            break;
    }
    meaning->row = row;
    meaning->has_code = row;
    meaning->is_refused = !row && pmu->core && !(pmu->core & (CORE_OTHER_INTEL | CORE_OTHER_AMD));
    meaning->config = row ? row->config : 0;
    meaning->config1 = row ? row->config1 : 0;
    return 0;
}

/* Where a device tree names one of these cores, the kernel has further cache events for it. */
static bool has_own_cache_events(const struct psc_pmu *pmu)
{
    static const char *const names[] = {"armv8_cortex_a35", "armv8_cortex_a53", "armv8_cortex_a57",
                                        "armv8_cortex_a72", "armv8_cortex_a73", "armv8_cavium_thunder",
                                        "armv8_brcm_vulcan"};
    for (size_t i = 0; i < PSC_COUNT_OF(names); i++) {
        if (psc_pmu_answers_to(pmu, names[i]))
            return true;
    }
    return false;
}

int psc_meaning_find(const psc_catalog *catalog, const struct psc_event_encoding *encoding,
                     struct psc_event_meaning *meaning)
{
    *meaning = (struct psc_event_meaning){0};
    const struct psc_pmu *pmu = encoding->pmu;
    const bool is_cache = encoding->type == PERF_TYPE_HW_CACHE;
    if (is_cache || encoding->type == PERF_TYPE_HARDWARE)
        meaning->name = psc_generic_name(encoding->type, encoding->config, meaning->buffer);
    if (!meaning->name)
        return 0;
    if (is_cache && has_own_cache_events(pmu) &&
        (psc_after(meaning->name, "L1-") || psc_after(meaning->name, "dTLB") ||
         psc_after(meaning->name, "node")))
        return 0;

    char text[8];
    const bool is_arm = pmu->core == CORE_PMUV3;
    const bool sysfs_tells =
        !psc_host_has_chosen_kernel(catalog->host) &&
        psc_pmu_read(catalog->host, pmu, is_arm ? "events/inst_retired" : "events/instructions", text,
                     sizeof text);
    if (sysfs_tells && !is_arm && !is_cache)
        return ask_x86_sysfs(catalog, pmu, meaning);
    return ask_table(catalog, pmu, meaning, sysfs_tells && is_arm);
}

int psc_make_arm_event_native(const psc_catalog *catalog, struct psc_event_encoding *encoding)
{
    struct psc_event_meaning meaning = {0};
    meaning.name = psc_generic_name(encoding->type, encoding->config, meaning.buffer);
    const bool lists_events = psc_pmu_has(catalog->host, encoding->pmu, "events/inst_retired");
    const int error = meaning.name ? ask_table(catalog, encoding->pmu, &meaning, lists_events) : 0;
    if (error || !meaning.has_code)
        return error;
    encoding->type = encoding->pmu->type;
    encoding->config = meaning.config;
    return 1;
}
