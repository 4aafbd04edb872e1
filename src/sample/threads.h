/* What a sampler follows of each living thread of its target, from the records in their time order. */
#ifndef PSC_SAMPLE_THREADS_H
#define PSC_SAMPLE_THREADS_H

#include "base/alloc.h"
#include "kernel/abi.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The latest reading of one descriptor in a thread's samples. */
struct psc_thread_reading {
    uint64_t id, value, running;
    size_t event; /* of the plan */
};

struct psc_sampled_thread {
    pid_t id;
    bool has_sample;
    uint64_t started;   /* 0 if that was before the run */
    char exec_name[16]; /* from an exec until the new program's first mapping, and else empty */
    PSC_ARRAY(struct psc_thread_reading) readings;
};

struct psc_sampled_threads {
    PSC_ARRAY(struct psc_sampled_thread) living; /* by id */
    uint64_t longest_remainder; /* the most time that a thread can leave unsampled at its end */

    /* Of the threads that began and ended in this run. */
    uint64_t ended, ended_without_sample;
    uint64_t remainders; /* an upper bound, in nanoseconds */

    char dropped_program[16]; /* the latest at whose exec the kernel dropped the events, or empty */
};

void psc_sampled_threads_begin_run(struct psc_sampled_threads *threads, uint64_t longest_remainder);
/* After PERF_EVENT_IOC_RESET, which leaves the times alone. */
void psc_sampled_threads_reset_counts(struct psc_sampled_threads *threads);
void psc_sampled_threads_release(struct psc_sampled_threads *threads);

/* Adds the thread if it is new. Valid until the next call; NULL without memory. */
struct psc_sampled_thread *psc_sampled_threads_get(struct psc_sampled_threads *threads, pid_t id);

/* Takes note of a sample of `id`, or of a record of any other kind. 0 or -ENOMEM. */
void psc_sampled_threads_see_sample(struct psc_sampled_threads *threads, pid_t id);
int psc_sampled_threads_see(struct psc_sampled_threads *threads, const struct perf_event_header *record);

#endif
