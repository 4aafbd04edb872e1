/** @file
 * Whether a change helped: comparing two commands, or two stored results. Not in the minimal build.
 *
 * All intervals of a comparison hold together with 95% confidence, however many rows it has and however
 * early it stopped.
 */
#ifndef PERFSCOPE_COMPARE_H
#define PERFSCOPE_COMPARE_H

#include <perfscope/pass.h>
#include <perfscope/result.h>

PSC_BEGIN_API

typedef struct psc_comparison psc_comparison;

typedef enum psc_change_verdict {
    PSC_CHANGE_UNSURE, /**< The row's note says what would settle it. */
    PSC_CHANGE_SAME,   /**< Any change is within the margin. */
    PSC_CHANGE_BETTER,
    PSC_CHANGE_WORSE,
} psc_change_verdict;

/** One quantity. A number that is not known is NaN. */
typedef struct psc_change {
    const char *name, *unit;
    const char *note; /**< Or "". */
    double before;    /**< Of several runs, the median. */
    double after;     /**< `before` with the change. */
    double change;    /**< As a fraction of `before`: 0.05 is 5% more. Infinite if `before` is 0. */
    double low, high; /**< The confidence interval of `change`. */
    psc_change_verdict verdict;
    bool higher_is_better;
    bool fails; /**< It is surely worse by more than psc_compare_options::fail_above. */
    uint8_t reserved[2];
} psc_change;

typedef struct psc_compare_options {
    size_t size;

    /**
     * For commands: the events and metrics to count, among which "time", "cpu-time" and "peak-memory" may
     * be. Default: those three. For files: the values to compare, or the one event of two recordings.
     */
    const char *events;
    const struct psc_catalog *catalog; /**< Where they are looked up. */
    const char *higher_is_better; /**< A list of the names of which more is better, beyond the built-in. */
    const psc_pass_options *pass; /**< For recordings: which samples, and where their binaries are. */
    psc_progress_fn *progress;    /**< Called after each pair of runs. */
    void *progress_context;
    const char *prepare; /**< For commands: a shell command that runs, unmeasured, before every run. */

    /** Once this is not 0, as a signal handler may make it, the pairs that are complete are judged. */
    const volatile int *stop;
    double fail_above;  /**< A fraction. Runs go on until it is clear on which side of it each change is. */
    double time_limit;  /**< In seconds. Default: 10, or as long as 8 pairs of runs take. */
    uint32_t max_pairs; /**< Default: 10,000. */
    bool has_gate;      /**< `fail_above` is set, even if to 0. */
    uint8_t reserved[3];
} psc_compare_options;

/**
 * Run two shell commands in pairs, each pair in random order, until every row is clear or a limit is
 * reached. Their named regions are compared too. Their output is dropped, and if a run fails, so does the
 * comparison, with ECHILD.
 */
psc_comparison *psc_compare_commands(const char *before, const char *after,
                                     const psc_compare_options *options);

/** Runs one side once, and gives psc_comparison_add() what it measured. 0, or a negative errno to give up. */
typedef int psc_run_fn(void *context, bool is_after, psc_comparison *comparison);

/** The same for anything that `run` can measure, such as two functions of this program. */
psc_comparison *psc_compare_runs(psc_run_fn *run, void *context, const psc_compare_options *options);

/** From within a #psc_run_fn: a value of this run. It needs a name, a value and a status. */
int psc_comparison_add(psc_comparison *comparison, const psc_value *value);

/** Compare two `stat` results in JSON, two region reports, or two recordings by function and by field. */
psc_comparison *psc_compare_files(const char *before, const char *after, const psc_compare_options *options);

/** NULL past the end. It belongs to `comparison`. */
const psc_change *psc_comparison_row(const psc_comparison *comparison, size_t index);
size_t psc_comparison_row_count(const psc_comparison *comparison);

/** What may make the comparison misleading, such as different machines. NULL past the end. */
const char *psc_comparison_warning(const psc_comparison *comparison, size_t index);
size_t psc_comparison_warning_count(const psc_comparison *comparison);

/** "unsure", "same", "better" or "worse". */
const char *psc_change_verdict_name(psc_change_verdict verdict);

/** Write a table (the default), Markdown, CSV or JSON; for recordings, SVG is a differential flame graph. */
int psc_comparison_write(const psc_comparison *comparison, FILE *out, const psc_output *output);

void psc_comparison_free(psc_comparison *comparison);

PSC_END_API

#endif
