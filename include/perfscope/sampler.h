/** @file
 * Sampling a region of a program: set triggers and values, start, stop, take the recording.
 *
 * A sampler has one background thread, which empties the kernel's rings. It blocks all signals and
 * is not observed by the sampler, nor by any counter that is opened after psc_sampler_new().
 *
 * After `fork`, an open sampler belongs to the parent. The child can only free its copy. A file that is
 * being recorded when the process exits is finished. No call is a cancellation point.
 */
#ifndef PERFSCOPE_SAMPLER_H
#define PERFSCOPE_SAMPLER_H

#include <perfscope/config.h>
#include <perfscope/recording.h>

PSC_BEGIN_API

typedef struct psc_sampler psc_sampler;

/** How far the sampled instruction may lie from the one that caused the event. */
typedef enum psc_precision {
    PSC_PRECISION_DEFAULT,           /**< As the name says (`:p`); else what the values need. */
    PSC_PRECISION_ARBITRARY_SKID,    /**< Any distance. */
    PSC_PRECISION_CONSTANT_SKID,     /**< Always the same distance. */
    PSC_PRECISION_REQUEST_ZERO_SKID, /**< None, where the hardware manages it. */
    PSC_PRECISION_ZERO_SKID,         /**< None. */
} psc_precision;

/** The clock of the timestamps. Hardware triggers take only the monotonic ones. */
typedef enum psc_clock {
    PSC_CLOCK_DEFAULT, /**< Monotonic. */
    PSC_CLOCK_MONOTONIC,
    PSC_CLOCK_MONOTONIC_RAW,
    PSC_CLOCK_REALTIME,
    PSC_CLOCK_BOOTTIME,
    PSC_CLOCK_TAI,
} psc_clock;

/**
 * When a trigger fires. Without a period or frequency, clocks and hardware events fire 4,000 times
 * a second, and other events every time. With callchains and small rings, the 4,000 go down to 1,000.
 */
typedef struct psc_trigger {
    size_t size;
    uint64_t period;         /**< Once in so many events; for the clocks, nanoseconds. */
    uint64_t frequency;      /**< Or so many times a second. */
    psc_precision precision; /**< Lowered as far as the machine needs: see psc_sampler_source(). */
    uint32_t min_latency;    /**< Loads: only those that take at least so many cycles. */
    bool ibs_count_uops;     /**< `ibs_op`: the period counts micro-ops instead of cycles. */
    bool ibs_l3_miss_only;   /**< `ibs_op` and `ibs_fetch`: only L3 misses. From Zen 4 on. */
    bool ibs_exclude_random; /**< `ibs_fetch`: do not vary the period at random. */
    bool with_timer;         /**< `memory`: a timer beside PEBS or IBS, so that a report can tell time. */
    uint8_t reserved[4];
} psc_trigger;

/**
 * Given each sample and loss in time order, on the background thread, about every 10 ms. `sample` is
 * valid during the call. It must not call the sampler.
 */
typedef void psc_sample_fn(void *context, const psc_sample *sample);

/** What samples hold, and where they go. Setting a list or size also asks for its value. */
typedef struct psc_sampler_options {
    size_t size;
    const char *counters;         /**< Events and metrics to read at each sample, such as "cycles,faults". */
    const char *user_registers;   /**< Such as "ax,r10". Default: all general registers. */
    const char *kernel_registers; /**< The same, as they were at the interrupt. */
    const char *branch_filter;    /**< Which branches to record, such as "any_call,u". Default: "any". */
    const char *path;             /**< Record into this perf.data file, which is whole after each stop. */
    FILE *stream;                 /**< Or into this stream, in perf's pipe form. Not copied or closed. */
    psc_sample_fn *callback;      /**< Consumes samples while the sampler runs. */
    void *callback_context;
    uint64_t memory_limit;    /**< Bytes of records held in RAM; later samples are lost. Default: 1 GiB. */
    uint32_t ring_pages;      /**< The size of each ring, rounded up to a power of two. Default: 128-1024. */
    uint32_t callchain_depth; /**< Default: the kernel's limit. */
    uint32_t user_stack_size; /**< Bytes of stack to copy, at most 65,528. Default: 8,192. */
    psc_clock clock;
    bool callback_only;           /**< Keep no recording. */
    bool exclude_user_callchain;  /**< Callchains end at the kernel: a stack or branch stack has the rest. */
    bool frame_pointer_callchain; /**< Follow frame pointers, which is cheaper, instead of unwinding. */
    bool keep_old_file;           /**< A file that was at `path` stays as `PATH.old`. */
    bool wait_for_reader;         /**< Wait for a pipe's reader however long it takes. Default: 2 seconds. */
    uint8_t compression_level;    /**< Compress the file or stream with zstd, at a level from 1 to 22. */
    bool cache_binaries; /**< At each stop, do as psc_recording_cache_binaries(), also for files gone by then.
                          */
    uint8_t reserved[1];
} psc_sampler_options;

/** One event that takes samples, as the kernel accepted it. A trigger can have several. */
typedef struct psc_source {
    const char *trigger; /**< The name that was given to psc_sampler_trigger(). */
    const char *event;   /**< The event's name in the recording. */
    const char *pmu;
    uint64_t period; /**< 0 with a frequency. */
    uint64_t frequency;
    psc_precision precision;
    bool user_only; /**< What happens in the kernel is left out. */
    uint8_t reserved[3];
    uint64_t missing_values; /**< Were asked for, and its samples cannot have them. A warning says why. */
} psc_source;

/** The current or latest run, as far as it has been taken from the rings. */
typedef struct psc_sampler_totals {
    uint64_t samples;
    uint64_t lost;       /**< To a full ring or to the memory limit. */
    uint64_t bytes;      /**< Of the records that were kept. */
    uint32_t ring_pages; /**< The size of the smallest ring. */
    int32_t error;       /**< 0, or the negative errno that psc_sampler_stop() is going to return. */
} psc_sampler_totals;

/**
 * A sampler of what `config` names, by default the whole process. With `thread_slots`, it samples only the
 * threads that call psc_sampler_join(), and sizes their rings for that many. It refuses `accumulate`,
 * `max_groups` and `max_group_size`.
 */
psc_sampler *psc_sampler_new(const psc_config *config);

/** Close and release `sampler`. */
void psc_sampler_free(psc_sampler *sampler);

/**
 * Take samples on an event, or on each of a comma-separated list. Fails with EBUSY while open.
 *
 * The name "memory" picks the best way to sample data accesses, with the values that their analysis
 * needs: Intel's loads and stores, AMD's `ibs_op`, or else `cpu-clock` at 10 kHz with the registers.
 */
int psc_sampler_trigger(psc_sampler *sampler, const char *name, const psc_trigger *trigger);

/**
 * Choose what each sample holds, as a mask of the values in sample.h. It replaces the default:
 * timestamp, period, thread and instruction pointer. Fails with EBUSY while open.
 */
int psc_sampler_values(psc_sampler *sampler, uint64_t values);

/** Replace the options. Fails with EBUSY while open, and changes nothing if it fails. */
int psc_sampler_configure(psc_sampler *sampler, const psc_sampler_options *options);

/** Open the events and map their rings, which takes milliseconds. Does nothing if it is open. */
int psc_sampler_open(psc_sampler *sampler);

/**
 * Also sample the calling thread, until it ends or the sampler is closed. The sampler must be open,
 * and may be running. Any number of threads may call this at once, and during start or stop.
 * It does nothing where the thread is sampled already, as in a sampler of the whole process.
 */
int psc_sampler_join(psc_sampler *sampler);

/** Begin a new recording, and open the sampler if needed. */
int psc_sampler_start(psc_sampler *sampler);

/** End the recording. Reports what failed in the background, such as a write to a full disk. */
int psc_sampler_stop(psc_sampler *sampler);

/** End a run without a recording: `path` is left as it was before the start. */
int psc_sampler_cancel(psc_sampler *sampler);

/** Stop if needed, and give back the events, rings and thread. The result stays available. */
int psc_sampler_close(psc_sampler *sampler);

/**
 * The recording of the latest run, which must have been stopped. Release it with
 * psc_recording_free(); it outlives the sampler. There is none with `stream` or `callback_only`.
 */
psc_recording *psc_sampler_result(psc_sampler *sampler);

/** After open: what takes the samples. NULL past the end. Valid until the next open. */
const psc_source *psc_sampler_source(const psc_sampler *sampler, size_t index);
size_t psc_sampler_source_count(const psc_sampler *sampler);

/** Valid until the next call on `sampler`. */
const psc_sampler_totals *psc_sampler_status(psc_sampler *sampler);

/** What went wrong without being fatal, which the recording also has. NULL past the end. */
const char *psc_sampler_warning(psc_sampler *sampler, size_t index);
size_t psc_sampler_warning_count(psc_sampler *sampler);

PSC_END_API

#endif
