/*
 * A group-sequential design. Every look at the data is another chance of a false alarm, so the chance that
 * we allow is shared out in advance: a little to each look on the way, and the rest to the one at the limit.
 */
#include "compare/runs.h"

#include "base/clock.h"

#include <unistd.h>

enum {
    DEFAULT_SECONDS = 10,
    DEFAULT_MIN_PAIRS = 8,
    DEFAULT_MAX_PAIRS = 10000,
    FIRST_LOOK = 12, /* pairs; each later look has twice as many */
    EARLY_LOOKS = 10,
};

static const double early_alpha = 0.03 * PSC_COMPARE_ALPHA;

struct experiment {
    psc_comparison *comparison;
    psc_run_fn *run;
    void *context;
    unsigned short random[3];
    uint64_t start;
};

static bool is_stopped(const psc_comparison *comparison)
{
    return comparison->options.stop && *comparison->options.stop;
}

static int run_pair(struct experiment *experiment)
{
    psc_comparison *comparison = experiment->comparison;
    const bool after_goes_first = erand48(experiment->random) < 0.5;
    int error = 0;
    for (int turn = 0; !error && !is_stopped(comparison) && turn < PSC_SIDES; turn++) {
        comparison->side = after_goes_first == (turn == 0) ? PSC_AFTER : PSC_BEFORE;
        comparison->is_running = true;
        error = experiment->run(experiment->context, comparison->side == PSC_AFTER, comparison);
        comparison->is_running = false;
    }
    comparison->seconds = 1e-9 * (double)(psc_now(CLOCK_MONOTONIC) - experiment->start);
    return is_stopped(comparison) ? 0 : error; /* the signal that stopped us may have ended the run */
}

static size_t max_pairs(const psc_compare_options *options)
{
    return options->max_pairs ? options->max_pairs : DEFAULT_MAX_PAIRS;
}

static bool has_room_for_a_pair(const struct experiment *experiment, size_t pairs)
{
    const psc_compare_options *options = &experiment->comparison->options;
    const double limit = options->time_limit > 0 ? options->time_limit : DEFAULT_SECONDS;
    const double elapsed = experiment->comparison->seconds;
    if (options->progress && pairs)
        options->progress(options->progress_context, (uint64_t)(1e3 * (elapsed < limit ? elapsed : limit)),
                          (uint64_t)(1e3 * limit) + 1);
    if (pairs >= max_pairs(options))
        return false;
    const double slow_pair = 2 * elapsed / (double)(pairs + 1);
    return pairs < (options->time_limit > 0 ? 1 : DEFAULT_MIN_PAIRS) || elapsed + slow_pair < limit;
}

/* After the first pair, so that nobody waits for nothing. */
static int check_something_is_known(const psc_comparison *comparison)
{
    const char *name = NULL, *cause = NULL;
    PSC_EACH (row, &comparison->rows) {
        for (const struct psc_measured *side = row->sides; side < row->sides + PSC_SIDES; side++) {
            if (side->unit && !side->why_unknown)
                return 0;
            if (side->unit && !name) {
                name = row->change.name;
                cause = side->why_unknown;
            }
        }
    }
    return name ? psc_fail(ENODATA, "cannot compare %s: %s", name, cause)
                : psc_fail(ENODATA, "cannot compare: the runs measured nothing");
}

/* Of a pair that was cut short, nothing counts. */
static int finish(psc_comparison *comparison, size_t pairs, const char *ending, double alpha)
{
    if (pairs == 0)
        return psc_fail(EINTR, "cannot compare: interrupted before the first pair of runs had ended");
    PSC_EACH (row, &comparison->rows) {
        for (struct psc_measured *side = row->sides; side < row->sides + PSC_SIDES; side++) {
            side->runs.count = side->runs.count < pairs ? side->runs.count : pairs;
            side->unit = side->runs.count ? side->unit : NULL;
        }
    }
    if (pairs == max_pairs(&comparison->options))
        comparison->more_data = "raise the limit on pairs";
    comparison->method = psc_comparison_format(comparison, "%zu pair%s of runs in random order, until %s",
                                               pairs, pairs == 1 ? "" : "s", ending);
    return comparison->method ? psc_comparison_conclude(comparison, alpha) : -ENOMEM;
}

int psc_comparison_run(psc_comparison *comparison, psc_run_fn *run, void *context, uint64_t seed)
{
    struct experiment experiment = {
        comparison,
        run,
        context,
        {(unsigned short)(seed >> 32), (unsigned short)(seed >> 16), (unsigned short)seed},
        psc_now(CLOCK_MONOTONIC)};
    comparison->more_data = "raise the time limit";
    comparison->is_paired = comparison->is_warming_up = true;
    int error = run_pair(&experiment);
    comparison->is_warming_up = false;

    size_t pairs = 0, looks = 0;
    while (!error && has_room_for_a_pair(&experiment, pairs)) {
        comparison->run = pairs;
        if ((error = run_pair(&experiment)) || is_stopped(comparison))
            break;
        if (++pairs == 1)
            error = check_something_is_known(comparison);
        if (looks == EARLY_LOOKS || pairs != (size_t)FIRST_LOOK << looks)
            continue;
        looks++;
        error = psc_comparison_judge(comparison, early_alpha);
        if (!error && psc_comparison_is_settled(comparison))
            return finish(comparison, pairs, "every row was clear", early_alpha);
    }
    return error ? error
                 : finish(comparison, pairs, is_stopped(comparison) ? "interrupted" : "the limit",
                          PSC_COMPARE_ALPHA - (double)looks * early_alpha);
}

uint64_t psc_random_seed(void)
{
    return psc_now(CLOCK_MONOTONIC) * 0x9e3779b97f4a7c15 + (uint64_t)getpid();
}

psc_comparison *psc_compare_runs(psc_run_fn *run, void *context, const psc_compare_options *options)
{
    if (!run)
        return psc_fail_null(EINVAL, "cannot compare: the function that runs a side is NULL");
    psc_comparison *comparison = psc_comparison_new("before", "after", options);
    return comparison ? psc_comparison_or_null(
                            comparison, psc_comparison_run(comparison, run, context, psc_random_seed()))
                      : NULL;
}
