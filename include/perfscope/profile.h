/** @file
 * Where the samples of a recording fell: top functions, flame graphs and pprof. Not in the minimal build.
 *
 * A profile never changes, so any number of threads may read and write it at once.
 */
#ifndef PERFSCOPE_PROFILE_H
#define PERFSCOPE_PROFILE_H

#include <perfscope/pass.h>
#include <perfscope/symbols.h>

PSC_BEGIN_API

typedef struct psc_profile psc_profile;

/** What each sample adds to its functions. */
typedef enum psc_weighting {
    PSC_WEIGH_DEFAULT, /**< The period, as in perf; samples for an event that has none. */
    PSC_WEIGH_SAMPLES, /**< One. */
    PSC_WEIGH_PERIOD,  /**< The events that it stands for: cycles, misses, or a timer's nanoseconds. */
    PSC_WEIGH_LATENCY, /**< The cycles that its load waited. */
} psc_weighting;

/** Where the first five are set, they take the place of those in `pass`. */
typedef struct psc_profile_options {
    size_t size;
    const psc_symbols_options *symbols;
    const char *event;         /**< Only the samples of this event. Default: every event, each by itself. */
    const char *label;         /**< Only those taken under this label; for "", under none. */
    psc_progress_fn *progress; /**< Called now and then while the recording is read. */
    void *progress_context;
    psc_weighting weighting;
    bool by_command; /**< Begin each stack with the name of its thread, and rank each command apart. */
    uint8_t padding[3];
    const psc_pass_options *pass; /**< Filters and threads. */

    /**
     * What a row of the ranking stands for: a list of "command", "process", "thread", "cpu", "label",
     * "module", "function" and "line", or of perf's names for them. With "total" among them, rows are ranked
     * by their total weight instead of their own. Default: "function".
     */
    const char *keys;

    const char
        *callers_of; /**< Rank its direct callers, by its weight under each. Lines are those of calls. */
    const char *callees_of; /**< Rank only what this function calls directly, by the weight of those calls. */

    /**
     * Look up the hottest line of only so many rows at the top, if they have 0.5% of the weight; with
     * UINT32_MAX, of every row. Callers, whose lines only pprof shows, then get none. That saves reading most
     * debug information. Default: every line.
     */
    uint32_t rows_with_lines;
    float min_percent;    /**< Write only the rows that have at least this share of the weight that ranks. */
    bool exclude_callers; /**< Read no stacks, which is faster and leaves no totals. */
    uint8_t reserved[7];
} psc_profile_options;

/** An event that has samples in the profile. Events of different names are never added up. */
typedef struct psc_profile_event {
    const char *name;
    const char *unit; /**< Of its weights: "samples", "events", "nanoseconds" or "cycles". */
    uint64_t samples;
    uint64_t weight;    /**< Of all its samples: the whole of which functions have shares. */
    uint64_t unnamed;   /**< Samples whose own function has no name. */
    uint64_t unweighed; /**< Samples that lack the latency or period that was asked for, and weigh 0. */
    uint64_t truncated; /**< Samples whose stacks lack their outer callers: see #psc_stack. */
    size_t function_count;
    bool user_only;   /**< The kernel was left out of the sampling. */
    bool has_callers; /**< Stacks were recorded. Without them a total lacks what the function called. */
    uint8_t reserved[6];
    uint64_t first_time,
        last_time; /**< Of the recording; with a filter, of the samples. 0 without timestamps. */
} psc_profile_event;

/** A row of the ranking. What psc_profile_options::keys leaves out is "", NULL or #PSC_UNKNOWN. */
typedef struct psc_function {
    const char *name;   /**< Where it has none, a place such as "libfoo.so+0x1a40", or "[unknown]". */
    const char *module; /**< As in #psc_frame. */
    const char *file;   /**< Of the line with most of the function's own weight; NULL where not known. */
    uint64_t self;      /**< The weight of the samples that were taken in it. */
    uint64_t total;     /**< And of those in what it called. Recursion counts once. */
    uint64_t self_samples, total_samples;
    uint32_t line; /**< 0 where not known. */
    bool has_name;
    bool is_inlined; /**< It stands for the inlined copies of the function. */
    bool is_kernel;
    uint8_t reserved[1];
    const char *command, *label;
    int32_t process_id, thread_id, cpu_id;
    uint8_t padding[4];
} psc_function;

/**
 * Read `recording`, which may be freed afterwards, and the binaries that it names.
 *
 * Fails with ENOENT if no sample has the event, label or function asked for, and ENODATA if none has the
 * weight.
 */
psc_profile *psc_profile_new(const psc_recording *recording, const psc_profile_options *options);
void psc_profile_free(psc_profile *profile);

/** In the recording's order. NULL past the end. This and the next two results belong to `profile`. */
const psc_profile_event *psc_profile_event_at(const psc_profile *profile, size_t event);
size_t psc_profile_event_count(const psc_profile *profile);

/** The functions of that event, from the greatest self weight down. NULL past the end. */
const psc_function *psc_profile_function(const psc_profile *profile, size_t event, size_t rank);
size_t psc_profile_function_count(const psc_profile *profile, size_t event);

/** Why names, callers or weights are missing. NULL past the end. */
const char *psc_profile_warning(const psc_profile *profile, size_t index);
size_t psc_profile_warning_count(const psc_profile *profile);

/**
 * Write the top functions as a table (the default), CSV or JSON; the stacks as folded text, an SVG flame
 * graph or pprof; or all of it as one HTML page. psc_output::select picks one event.
 */
int psc_profile_write(const psc_profile *profile, FILE *out, const psc_output *output);

PSC_END_API

#endif
