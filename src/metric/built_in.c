/* The formulas of the built-in metrics on one machine. */
#include "base/ascii.h"
#include "event/presets.h"
#include "metric/internal.h"
#include "metric/variant.h"

#define SCALAR_TO_256 EVENT(0xc7, 0x03) " + 2 * " EVENT(0xc7, 0x04) " + 4 * " EVENT(0xc7, 0x18)
#define OPERATIONS(cores, ...) ROW("floating-point-operations", cores, NULL, __VA_ARGS__)

/* sysfs scales Intel's events to MiB. */
#define BANDWIDTH(direction, event, bytes) \
    ROW("memory-" direction "-bandwidth", 0, event, "'" event "' * " #bytes " / seconds")
#define TWO_SUBCHANNELS(direction) \
    ROW("memory-" direction "-bandwidth", 0, "uncore_imc/cas_count_" direction "_sch0/", \
        "('uncore_imc/cas_count_" direction "_sch0/' + 'uncore_imc/cas_count_" direction \
        "_sch1/') * 1048576 / seconds")

static const struct psc_metric_variant variants[] = {
    ROW("watts-pkg", 0, "power/energy-pkg/", "'power/energy-pkg/' / seconds"),
    ROW("watts-cores", 0, "power/energy-cores/", "'power/energy-cores/' / seconds"),
    ROW("watts-ram", 0, "power/energy-ram/", "'power/energy-ram/' / seconds"),

    OPERATIONS(CORES(SANDY_BRIDGE, IVY_BRIDGE),
               EVENT(0x10, 0xa0) " + 2 * " EVENT(0x10, 0x10) " + 4 * (" EVENT(0x10, 0x40) " + " EVENT(
                   0x11, 0x02) ") + 8 * " EVENT(0x11, 0x01),
               .note = "this CPU counts an operation again each time that it is reissued after a cache miss"),
    OPERATIONS(CORE_BROADWELL, SCALAR_TO_256 " + 8 * " EVENT(0xc7, 0x20)),
    OPERATIONS(CORES(SKYLAKE, REDWOOD_COVE),
               SCALAR_TO_256 " + 8 * " EVENT(0xc7, 0x60) " + 16 * " EVENT(0xc7, 0x80)),
    OPERATIONS(CORE_CRESTMONT, EVENT(0xc8, 0x03)),
    OPERATIONS(CORES(ZEN1, ZEN3), EVENT(0x03, 0xff)),
    OPERATIONS(CORE_ZEN4, EVENT(0x03, 0x1f)),
    OPERATIONS(CORE_ZEN5, EVENT(0x03, 0x0f)),

    BANDWIDTH("read", "uncore_imc/cas_count_read/", 1048576),
    BANDWIDTH("write", "uncore_imc/cas_count_write/", 1048576),
    TWO_SUBCHANNELS("read"),
    TWO_SUBCHANNELS("write"),
    BANDWIDTH("read", "uncore_imc/data_reads/", 1048576),
    BANDWIDTH("write", "uncore_imc/data_writes/", 1048576),
    BANDWIDTH("read", "uncore_imc_free_running/data_read/", 1048576),
    BANDWIDTH("write", "uncore_imc_free_running/data_write/", 1048576),
    BANDWIDTH("read", "amd_umc/event=0x0a,rdwrmask=1/", 64),
    BANDWIDTH("write", "amd_umc/event=0x0a,rdwrmask=2/", 64),
};

static const struct psc_metric_variant *variant_at(size_t index)
{
    return index < PSC_COUNT_OF(variants) ? &variants[index]
                                          : psc_top_down_variant_at(index - PSC_COUNT_OF(variants));
}

static bool fits(const psc_catalog *catalog, const struct psc_metric_variant *variant)
{
    return (!variant->cores || psc_host_has_only_cores(catalog->host, variant->cores)) &&
           (!variant->models || psc_host_is_one_of(catalog->host, variant->models)) &&
           (!variant->event || psc_source_count(catalog, variant->event));
}

/* A preset that is added up from several events. Its modifiers go to those. */
static bool find_derived_preset(const psc_catalog *catalog, const char *name, struct psc_found_metric *found)
{
    struct psc_derived_preset preset;
    if (!psc_find_derived_preset(catalog->host, name, &preset))
        return false;
    *found = (struct psc_found_metric){
        .definition = {.name = preset.name,
                       .description = preset.description,
                       .scale = 1,
                       .is_metric = true,
                       .formula = preset.formula},
        .note = preset.warning,
        .modifiers = name + strlen(preset.name),
    };
    return true;
}

bool psc_metric_find_built_in(const psc_catalog *catalog, const char *name, struct psc_found_metric *found)
{
    const struct psc_built_in_metric *metric;
    for (size_t i = 0; (metric = psc_built_in_metric_at(i)) && !psc_same_name(name, metric->name);)
        i++;
    if (!metric)
        return find_derived_preset(catalog, name, found);
    *found = (struct psc_found_metric){
        .definition = {.name = metric->name,
                       .description = metric->description,
                       .unit = metric->unit,
                       .scale = 1,
                       .is_metric = true,
                       .formula = metric->formula},
        .lacks = metric->needs,
    };
    const struct psc_metric_variant *variant;
    for (size_t i = 0; found->lacks && (variant = variant_at(i)); i++) {
        if (psc_same_name(name, variant->name) && fits(catalog, variant)) {
            found->definition.formula = variant->formula;
            found->note = variant->note;
            found->lacks = NULL;
        }
    }
    return true;
}
