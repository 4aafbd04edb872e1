/* From what both sides measured to a row's interval, verdict and note. */
#include "compare/comparison.h"

#include <math.h>
#include <string.h>

static const char *const side_names[PSC_SIDES] = {"before", "after"};

const char *psc_change_verdict_name(psc_change_verdict verdict)
{
    static const char *const names[] = {[PSC_CHANGE_UNSURE] = "unsure",
                                        [PSC_CHANGE_SAME] = "same",
                                        [PSC_CHANGE_BETTER] = "better",
                                        [PSC_CHANGE_WORSE] = "worse"};
    return (size_t)verdict < PSC_COUNT_OF(names) ? names[verdict] : "unsure";
}

/* A change within it counts as none. */
static double margin_of(const psc_compare_options *options)
{
    const double usual = 0.01;
    return options->has_gate && options->fail_above < usual ? options->fail_above : usual;
}

static double last_known(const struct psc_row *row, const struct psc_measured *side)
{
    double value = row->has_totals && side->unit && !side->why_unknown ? side->total.sum : NAN;
    PSC_EACH (run, &side->runs)
        value = isfinite(*run) ? *run : value;
    return value;
}

/* Why the sides cannot be compared, "" if they can, or NULL without memory. */
static const char *obstacle(psc_comparison *comparison, const struct psc_row *row)
{
    const struct psc_measured *before = &row->sides[PSC_BEFORE], *after = &row->sides[PSC_AFTER];
    for (size_t side = 0; side < PSC_SIDES; side++) {
        if (comparison->flaws[side])
            return psc_comparison_format(comparison, "not comparable: %s %s", side_names[side],
                                         comparison->flaws[side]);
        if (!row->sides[side].unit)
            return psc_comparison_format(comparison, "only %s has it", side_names[1 - side]);
        if (isnan(last_known(row, &row->sides[side])))
            return psc_comparison_format(comparison, "unknown %s: %s", side_names[side],
                                         row->sides[side].why_unknown);
    }
    if (before->user_only != after->user_only)
        return psc_comparison_format(comparison,
                                     "not comparable: %s is user only; measure both as the same user",
                                     side_names[after->user_only]);
    if (before->this_thread_only != after->this_thread_only)
        return psc_comparison_format(comparison, "not comparable: %s leaves out the work of other threads",
                                     side_names[after->this_thread_only]);
    if (*before->unit && *after->unit && strcmp(before->unit, after->unit) != 0)
        return psc_comparison_format(comparison, "not comparable: the units are %s and %s", before->unit,
                                     after->unit);
    return "";
}

static bool has_run(const struct psc_measured *side, size_t run)
{
    return run < side->runs.count && isfinite(side->runs.items[run]);
}

static int estimate_from_runs(const psc_comparison *comparison, const struct psc_row *row, double alpha,
                              struct psc_estimate *estimate)
{
    double *values =
        psc_calloc(row->sides[PSC_BEFORE].runs.count + row->sides[PSC_AFTER].runs.count, sizeof *values);
    if (!values)
        return -ENOMEM;
    struct psc_runs runs[PSC_SIDES];
    for (size_t side = 0, kept = 0; side < PSC_SIDES; kept += runs[side++].count) {
        runs[side] = (struct psc_runs){values + kept, 0};
        for (size_t run = 0; run < row->sides[side].runs.count; run++) {
            if (has_run(&row->sides[side], run) &&
                (!comparison->is_paired || has_run(&row->sides[1 - side], run)))
                values[kept + runs[side].count++] = row->sides[side].runs.items[run];
        }
    }
    int error = 0;
    if (runs[PSC_BEFORE].count && runs[PSC_AFTER].count)
        error = comparison->is_paired
                    ? psc_estimate_pairs(runs[PSC_BEFORE], runs[PSC_AFTER], alpha, estimate)
                    : psc_estimate_runs(runs[PSC_BEFORE], runs[PSC_AFTER], row->drift, alpha, estimate);
    free(values);
    return error;
}

/* The bounds of how much worse it is. */
static double least_harm(const psc_change *change)
{
    return change->higher_is_better ? -change->high : change->low;
}

static double most_harm(const psc_change *change)
{
    return change->higher_is_better ? -change->low : change->high;
}

static psc_change_verdict verdict_of(const psc_change *change, double margin)
{
    if (change->low >= -margin && change->high <= margin)
        return PSC_CHANGE_SAME;
    return least_harm(change) > 0  ? PSC_CHANGE_WORSE
           : most_harm(change) < 0 ? PSC_CHANGE_BETTER
                                   : PSC_CHANGE_UNSURE;
}

/* Up to 2, 5, 10, 20, 50 and so on, so that rows share their notes. */
static double round_up(double factor)
{
    const double decade = pow(10, floor(log10(fmax(factor, 2))));
    return decade * (factor <= 2 * decade ? 2 : factor <= 5 * decade ? 5 : 10);
}

/* An interval narrows with the square root of the number of runs. */
static const char *what_would_settle(psc_comparison *comparison, const struct psc_estimate *estimate)
{
    const double reach = (estimate->high - estimate->low) / 2;
    const double size = fabs(log1p(estimate->change));
    if (!isnan(reach) && size < log1p(estimate->least_reach))
        return "two files cannot show so small a change; compare the two commands with --run";
    if (!comparison->is_paired || !isfinite(reach))
        return comparison->more_data;
    const double factor = round_up(pow(reach / fmax(fabs(estimate->change), 0.01), 2));
    return psc_comparison_format(comparison, "about %.0f times as many runs, or %.0f s, may settle it; %s",
                                 factor, ceil(factor * comparison->seconds), comparison->more_data);
}

static int judge_row(psc_comparison *comparison, struct psc_row *row, double alpha)
{
    psc_change *change = &row->change;
    struct psc_estimate estimate = {
        last_known(row, &row->sides[PSC_BEFORE]), last_known(row, &row->sides[PSC_AFTER]), NAN, NAN, NAN, 0};
    const char *note = obstacle(comparison, row);
    if (!note)
        return -ENOMEM;
    if (!*note && row->has_totals)
        estimate =
            psc_estimate_totals(row->sides[PSC_BEFORE].total, row->sides[PSC_AFTER].total, row->drift, alpha);
    else if (!*note && estimate_from_runs(comparison, row, alpha, &estimate) < 0)
        return -ENOMEM;

    change->before = estimate.before;
    change->after = estimate.after;
    change->change = estimate.change;
    change->low = estimate.low;
    change->high = estimate.high;
    change->verdict = verdict_of(change, margin_of(&comparison->options));
    change->fails = comparison->options.has_gate && least_harm(change) > comparison->options.fail_above;
    change->note =
        *note || change->verdict != PSC_CHANGE_UNSURE ? note : what_would_settle(comparison, &estimate);
    return change->note ? 0 : -ENOMEM;
}

/* Bonferroni's correction. A row that cannot be compared cannot raise a false alarm, and gets no share. */
int psc_comparison_judge(psc_comparison *comparison, double alpha)
{
    size_t tests = 0;
    PSC_EACH (row, &comparison->rows) {
        const char *note = obstacle(comparison, row);
        if (!note)
            return -ENOMEM;
        tests += !*note;
    }
    PSC_EACH (row, &comparison->rows) {
        const int error = judge_row(comparison, row, tests ? alpha / (double)tests : alpha);
        if (error)
            return error;
    }
    return 0;
}

static int warn_of_row(psc_comparison *comparison, const struct psc_row *row)
{
    const struct psc_measured *before = &row->sides[PSC_BEFORE], *after = &row->sides[PSC_AFTER];
    if (isnan(row->change.change))
        return psc_warn(&comparison->warnings, "some rows could not be compared; their notes say why");
    if (before->source == after->source)
        return 0;
    return psc_warn(&comparison->warnings,
                    "%s was counted in another way, since perf_event_open was restricted there, and that may "
                    "be all that changed",
                    side_names[after->source != PSC_FROM_DEFAULT]);
}

static int warn_of_gate(psc_comparison *comparison)
{
    const psc_change *first = NULL;
    size_t count = 0;
    PSC_EACH (row, &comparison->rows) {
        if (row->change.fails)
            return 0;
        if (!isnan(row->change.change) && !(most_harm(&row->change) <= comparison->options.fail_above) &&
            !count++)
            first = &row->change;
    }
    if (!first)
        return 0;
    return psc_warn(&comparison->warnings, "nothing is surely worse by more than %g%%, but %.300s%s may be",
                    100 * comparison->options.fail_above, first->name, count > 1 ? " and others" : "");
}

int psc_comparison_conclude(psc_comparison *comparison, double alpha)
{
    int error = psc_comparison_judge(comparison, alpha);
    PSC_EACH (row, &comparison->rows) {
        if (!error)
            error = warn_of_row(comparison, row);
    }
    return error || !comparison->options.has_gate ? error : warn_of_gate(comparison);
}

static bool is_settled(const psc_change *change, const psc_compare_options *options)
{
    if (isnan(change->change)) /* it cannot be compared at all */
        return true;
    if (change->verdict == PSC_CHANGE_UNSURE)
        return false;
    const bool has_size =
        change->verdict == PSC_CHANGE_SAME || !(change->high - change->low > fabs(change->change));
    return has_size && (!options->has_gate || change->fails || most_harm(change) <= options->fail_above);
}

bool psc_comparison_is_settled(const psc_comparison *comparison)
{
    PSC_EACH (row, &comparison->rows) {
        if (!is_settled(&row->change, &comparison->options))
            return false;
    }
    return true;
}
