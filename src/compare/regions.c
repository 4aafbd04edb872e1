/* A row for each value of each named region. */
#include "compare/sources.h"

#include <math.h>
#include <string.h>

/* A report keeps only the extremes of the calls, which bound their variance (Bhatia and Davis). */
static struct psc_total total_of(const psc_region *region, const psc_region_value *value)
{
    const double sum = value->total->value, calls = (double)region->calls;
    if (region->calls < 2 || value->total->kind == PSC_KIND_METRIC)
        return (struct psc_total){.sum = sum, .variance = region->calls < 2 ? NAN : 0};
    const double bound = (value->max - sum / calls) * (sum / calls - value->min);
    return (struct psc_total){sum, bound > 0 ? calls * bound : 0, *value->total->unit ? 0 : 1};
}

static double run_noise_of(const psc_value *value)
{
    const bool repeats_itself = strstr(value->name, "faults") || strcmp(value->name, "instructions") == 0;
    return value->kind == PSC_KIND_EVENT && repeats_itself ? PSC_COUNT_RUN_NOISE : PSC_TIME_RUN_NOISE;
}

static int add_total(psc_comparison *comparison, const char *name, const psc_region *region,
                     const psc_region_value *value)
{
    struct psc_row *row = psc_comparison_note(comparison, name, value->total);
    if (!row)
        return psc_negative_errno();
    row->sides[comparison->side].total = total_of(region, value);
    row->run_noise = run_noise_of(value->total);
    return 0;
}

int psc_compare_add_regions(psc_comparison *comparison, const psc_region_report *report, bool is_one_of_many)
{
    int error = 0;
    const psc_region *region;
    for (size_t i = 0; !error && (region = psc_region_report_at(report, i)); i++) {
        const psc_region_value *value;
        for (size_t j = 0; !error && (value = psc_region_value_at(region, j)); j++) {
            if (value->total->status == PSC_VALUE_UNAVAILABLE) /* as the default events are without a PMU */
                continue;
            const char *name = psc_comparison_format(comparison, "%s: %s", region->name, value->total->name);
            error = !name            ? -ENOMEM
                    : is_one_of_many ? psc_comparison_add_as(comparison, name, value->total)
                                     : add_total(comparison, name, region, value);
        }
    }
    return error;
}
