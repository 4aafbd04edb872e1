/** @file
 * Counting events between a start and a stop.
 *
 * A counter belongs to the process that opened it. In a forked child every call that would use its
 * events fails with EPERM, while closing and freeing it are safe and leave the parent's counts alone.
 */
#ifndef PERFSCOPE_COUNTER_H
#define PERFSCOPE_COUNTER_H

#include <perfscope/config.h>
#include <perfscope/result.h>

PSC_BEGIN_API

typedef struct psc_counter psc_counter;

/** The events of a group count at the same times. Groups take turns when the PMU cannot hold them all. */
typedef enum psc_schedule {
    PSC_SCHEDULE_APPEND,   /**< Fill the first group that has room. */
    PSC_SCHEDULE_SEPARATE, /**< Give each event a group of its own. */
    PSC_SCHEDULE_GROUP,    /**< Put the whole list into one new group, or fail. */
} psc_schedule;

psc_counter *psc_counter_new(const psc_config *config);

/**
 * Add events, times and metrics, such as "instructions,{cycles,branches}:u,seconds". Braces make a
 * group under any schedule. A name that is already there is not added again.
 *
 * A failure adds nothing: ENOENT for an unknown name, ENOSPC for a group that could never run, E2BIG
 * past 1024 names, and EBUSY once the counter has been opened.
 */
int psc_counter_add(psc_counter *counter, const char *names, psc_schedule schedule);

/** Open the events now, so that the first start does not have to. Opening twice does nothing. */
int psc_counter_open(psc_counter *counter);

/**
 * Begin an interval, which replaces the last one unless the config accumulates. EALREADY if running.
 *
 * A counter of the calling thread makes extra system calls around its first interval, and around the
 * first after each result, lap or reset, to see whether other threads work meanwhile.
 */
int psc_counter_start(psc_counter *counter);

/** End the interval. EINVAL if there is none. */
int psc_counter_stop(psc_counter *counter);

/**
 * Start one of the config's `thread_slots`, which then counts the calling thread.
 *
 * Threads may start and stop different slots at the same time. No other call on the counter may
 * overlap with theirs.
 */
int psc_counter_start_slot(psc_counter *counter, size_t index);

int psc_counter_stop_slot(psc_counter *counter, size_t index);

/** Stop if running, and leave the hardware counters to others until the next start. */
int psc_counter_pause(psc_counter *counter);

/** Forget what has been counted. A running counter goes on from zero. */
int psc_counter_reset(psc_counter *counter);

/** The number of values that a result or psc_counter_read() gives. */
size_t psc_counter_value_count(const psc_counter *counter);

/**
 * Store the first `count` values as they are now, running or not, with NaN where one is unknown.
 * It allocates nothing, and makes no system call where the events are read from their registers.
 */
int psc_counter_read(psc_counter *counter, double *values, size_t count);

/**
 * What has been counted, with events and times (but not metrics) divided by `per`; pass 1 for the
 * counts themselves. The counter may be running, stopped or closed. Free it with psc_result_free().
 */
psc_result *psc_counter_result(psc_counter *counter, double per);

/**
 * The result of a running counter since its start or its last lap. The same reading begins the next
 * lap, so no event falls between two. Free it with psc_result_free().
 */
psc_result *psc_counter_lap(psc_counter *counter, double per);

/** Stop if running, and release the events. The result stays readable until the next open or start. */
void psc_counter_close(psc_counter *counter);

void psc_counter_free(psc_counter *counter);

PSC_END_API

#endif
