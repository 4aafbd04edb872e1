/** @file
 * Samples from a sampler or a perf.data file, read in time order.
 *
 * A recording never changes, so any number of threads may read it at once, each with its own cursor.
 */
#ifndef PERFSCOPE_RECORDING_H
#define PERFSCOPE_RECORDING_H

#include <perfscope/host.h>
#include <perfscope/output.h>
#include <perfscope/sample.h>

PSC_BEGIN_API

typedef struct psc_recording psc_recording;
typedef struct psc_cursor psc_cursor;

typedef struct psc_recording_options {
    size_t size;
    uint64_t max_decompressed_size; /**< Bytes. Default: 256 MiB plus 1,000 times the compressed size. */
    psc_progress_fn *progress;      /**< Called now and then while the input is checked. */
    void *progress_context;
    uint32_t max_threads; /**< For that check, as psc_pass_options::max_threads. */
    uint8_t reserved[4];
} psc_recording_options;

typedef struct psc_recording_facts {
    uint64_t values;    /**< The PSC_* values that were asked for; of perf's files, those that are there. */
    uint64_t available; /**< Those, and what else its records can have, such as thread and time. */
    uint64_t samples;
    uint64_t lost;                  /**< Records that the hardware, the kernel or a full recording dropped. */
    uint64_t throttled;             /**< How often the kernel paused the sampling. */
    uint64_t first_time, last_time; /**< Of the samples. 0 without timestamps. */
    uint64_t bytes;                 /**< Of the records, in the kernel's encoding. */
    size_t event_count;
    int32_t clock;     /**< The CLOCK_* of the timestamps, or #PSC_UNKNOWN for the kernel's own. */
    bool is_truncated; /**< The input was cut or damaged. This is what was whole; a warning says more. */
    uint8_t reserved[3];
    const char *method; /**< What took the samples, if not the kernel's perf events; else NULL. */
} psc_recording_facts;

/** What takes an event's samples. */
typedef enum psc_mechanism {
    PSC_MECHANISM_COUNTER,  /**< The overflow of a hardware counter. */
    PSC_MECHANISM_SOFTWARE, /**< A kernel event, a tracepoint or a watchpoint. */
    PSC_MECHANISM_TIMER,
    PSC_MECHANISM_PEBS,
    PSC_MECHANISM_IBS_OP,
    PSC_MECHANISM_IBS_FETCH,
} psc_mechanism;

/** An event of a recording. On a hybrid CPU, a trigger is one event for each core type. */
typedef struct psc_recorded_event {
    const char *name;
    uint64_t values; /**< The PSC_* values that its samples can have. */
    uint64_t samples;
    uint64_t period, frequency; /**< One is 0. Both are for an event that was only counted. */
    psc_mechanism mechanism;
    int32_t precise_ip; /**< The precision obtained, from 0 (any skid) to 3 (none), as perf's `:p`. */
    bool user_only;     /**< The kernel was left out. */
    uint8_t reserved[7];
} psc_recorded_event;

/**
 * Open a perf.data file, in file or pipe form, compressed or not. It is read through once here and
 * again by each cursor, and is not kept in memory.
 *
 * A file that is cut or damaged after its header opens: see psc_recording_facts::is_truncated.
 */
psc_recording *psc_recording_open(const char *path);

/**
 * The same for the rest of a stream, which the caller may close afterwards. What comes from a pipe, or
 * was compressed, is kept in a nameless file in $TMPDIR once it outgrows a few megabytes.
 */
psc_recording *psc_recording_read(FILE *in, const psc_recording_options *options);

/** Cursors and reports that were made from it stay valid. */
void psc_recording_free(psc_recording *recording);

/** The facts belong to `recording`, as does what the next four calls return. */
const psc_recording_facts *psc_recording_describe(const psc_recording *recording);

/** NULL past the end. */
const psc_recorded_event *psc_recording_event(const psc_recording *recording, size_t index);
size_t psc_recording_event_count(const psc_recording *recording);

/** The machine that recorded, as far as it is known. */
const psc_host *psc_recording_host(const psc_recording *recording);

/** What went wrong without being fatal. NULL past the end. */
const char *psc_recording_warning(const psc_recording *recording, size_t index);
size_t psc_recording_warning_count(const psc_recording *recording);

/** What the recorder says about its samples, such as how much went unsampled. NULL past the end. */
const char *psc_recording_remark(const psc_recording *recording, size_t index);
size_t psc_recording_remark_count(const psc_recording *recording);

typedef bool psc_filter_fn(void *context, const psc_sample *sample);

/** A new recording with the samples for which `keep` is true, and all records of other kinds. */
psc_recording *psc_recording_filter(const psc_recording *recording, psc_filter_fn *keep, void *context);

/** A new recording with the samples that were taken under `label`; for "", under none. */
psc_recording *psc_recording_filter_label(const psc_recording *recording, const char *label);

/**
 * Write as CSV (the default), perf.data, folded stacks, an SVG flame graph, pprof or HTML. The last
 * four and the symbol, line and origin columns fail with ENOTSUP in the minimal build.
 */
int psc_recording_write(const psc_recording *recording, FILE *out, const psc_output *output);

/**
 * The permissions for a file that is to hold what psc_recording_write() writes: 0666, or, if that can have
 * registers, stack contents or kernel addresses, no more than the recording's own file has.
 */
mode_t psc_recording_export_mode(const psc_recording *recording, const psc_output *output);

/** Write a perf.data file that only its owner may read. A failure leaves an existing file as it was. */
int psc_recording_save(const psc_recording *recording, const char *path);

/** A cursor before the first sample. */
psc_cursor *psc_cursor_new(const psc_recording *recording);
void psc_cursor_free(psc_cursor *cursor);

/** From now on yield these kinds of record: #psc_record_kind bits. At first, only samples. */
void psc_cursor_select(psc_cursor *cursor, unsigned kinds);

/** The next record in time order. NULL at the end, or after a failure: ask psc_cursor_error(). */
const psc_sample *psc_cursor_next(psc_cursor *cursor);

/** 0, or the failure that ended the cursor early. */
int psc_cursor_error(const psc_cursor *cursor);

PSC_END_API

#endif
