/* A row for each value of each named region. */
#include "compare/sources.h"

#include <math.h>
#include <string.h>

/*
 * One call shows no spread, so that is assumed: a time may have met a stall, and a count is as uncertain as
 * that of random events.
 */
static double variance_of_one_call(const psc_region *region, const psc_value *value)
{
    const double stall = 1e-3;
    if (value->kind == PSC_KIND_METRIC)
        return 0;
    if (strcmp(value->unit, "ns") == 0 && value->kind == PSC_KIND_EVENT)
        return pow(1e9 * stall, 2);
    if (value->kind == PSC_KIND_EVENT)
        return value->value;
    if (strcmp(value->unit, "s") != 0)
        return NAN;
    /* The time off the CPU is the least steady part. */
    const psc_region_value *cpu = psc_region_value_find(region, "task-clock");
    return pow(stall + (cpu ? fmax(value->value - 1e-9 * cpu->total->value, 0) / 2 : 0), 2);
}

/* A report keeps only the extremes of the calls, which bound their variance (Bhatia and Davis). */
static struct psc_total total_of(const psc_region *region, const psc_region_value *value)
{
    const double sum = value->total->value, calls = (double)region->calls;
    const double step = *value->total->unit || value->total->kind == PSC_KIND_METRIC ? 0 : 1;
    if (region->calls < 2)
        return (struct psc_total){sum, variance_of_one_call(region, value->total), step};
    const double bound = (value->max - sum / calls) * (sum / calls - value->min);
    return (struct psc_total){sum, bound > 0 && value->total->kind != PSC_KIND_METRIC ? calls * bound : 0,
                              step};
}

static int add_total(psc_comparison *comparison, const char *name, const psc_region *region,
                     const psc_region_value *value)
{
    struct psc_row *row = psc_comparison_note(comparison, name, value->total);
    if (!row)
        return psc_negative_errno();
    row->sides[comparison->side].total = total_of(region, value);
    row->has_totals = true;
    row->drift = psc_repeats_itself(value->total->name) ? PSC_COUNT_DRIFT : PSC_RUN_DRIFT;
    return 0;
}

int psc_compare_add_regions(psc_comparison *comparison, const psc_region_report *report, bool is_one_of_many)
{
    int error = 0;
    const bool is_first = !comparison->is_warming_up && comparison->run == 0;
    const char *warning;
    for (size_t i = 0; !error && is_first && (warning = psc_region_report_warning(report, i)); i++)
        error = psc_warn(&comparison->warnings, "%.300s: %s", comparison->labels[comparison->side], warning);
    const psc_region *region;
    for (size_t i = 0; !error && (region = psc_region_report_at(report, i)); i++) {
        const psc_region_value *value;
        for (size_t j = 0; !error && (value = psc_region_value_at(region, j)); j++) {
            if (value->total->status == PSC_VALUE_UNAVAILABLE) /* as the default events are without a PMU */
                continue;
            if (!is_one_of_many && !psc_is_compared(comparison, value->total->name))
                continue;
            const char *name = psc_comparison_format(comparison, "%s: %s", region->name, value->total->name);
            error = !name            ? -ENOMEM
                    : is_one_of_many ? psc_comparison_add_as(comparison, name, value->total)
                                     : add_total(comparison, name, region, value);
        }
    }
    return error;
}
