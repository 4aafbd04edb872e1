/** @file
 * Which samples of a recording to read, and how.
 *
 * Profiles, memory reports and the sample CSV all go through a recording in the same way, and take
 * these options for it.
 */
#ifndef PERFSCOPE_PASS_H
#define PERFSCOPE_PASS_H

#include <perfscope/common.h>

PSC_BEGIN_API

struct psc_symbols_options;

/** As psc_pass_options::max_threads: one for each CPU that the calling thread may run on. */
#define PSC_EVERY_CPU UINT32_MAX

/**
 * A sample is read if it passes every filter that is set. Lists are separated by commas, as in perf.
 * A filter by something that the recording lacks, such as the CPU, fails with ENODATA.
 */
typedef struct psc_pass_options {
    size_t size;
    const struct psc_symbols_options *symbols; /**< Where to find binaries, and what to look up in them. */

    const char *event;    /**< The name of one event. */
    const char *label;    /**< One label; "" for the samples without any. */
    const char *tids;     /**< Thread ids, such as "4711,4712". */
    const char *pids;     /**< Process ids. */
    const char *commands; /**< The names that threads had when they were sampled. */
    const char *cpus;     /**< Such as "0,4-7". */

    /**
     * As perf's `--time`. Either "START,STOP" in seconds on the recording's clock, where one may be left
     * out and several spans are separated by spaces; or shares of the recording, such as "0%-10%,30%-40%"
     * or "10%/2" for the second tenth.
     */
    const char *time;

    psc_progress_fn *progress; /**< Called now and then, on the calling thread. */
    void *progress_context;

    /** How many threads may work, the calling one among them. Default: 1. The result is the same. */
    uint32_t max_threads;
    uint8_t padding[4];

    /* These two are of the sampled instruction, not of its callers. The minimal build lacks them. */
    const char *modules;   /**< Paths or file names, such as "libc.so.6,[kernel]". */
    const char *functions; /**< Names as a profile shows them. */
    uint8_t reserved[8];
} psc_pass_options;

PSC_END_API

#endif
