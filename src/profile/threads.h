/* The names of threads, and when each was sampled. */
#ifndef PSC_PROFILE_THREADS_H
#define PSC_PROFILE_THREADS_H

#include "base/alloc.h"
#include "base/map.h"

#include <perfscope/recording.h>

enum { PSC_TIME_BUCKETS = 120 };

/* Equal buckets from the first sample to the last. */
struct psc_time_axis {
    uint64_t start, bucket_width; /* nanoseconds; the width is 0 without timestamps */
};

struct psc_time_axis psc_time_axis(const psc_recording_facts *facts);
size_t psc_time_bucket(const struct psc_time_axis *axis, uint64_t time);

struct psc_thread_name {
    pid_t thread;
    uint32_t name;
};

/* Zero is an empty set. */
struct psc_thread_names {
    PSC_ARRAY(struct psc_thread_name) all;
    struct map by_id;
    PSC_ARRAY(char *) names; /* distinct */
    struct map by_name;
};

int psc_threads_update(struct psc_thread_names *threads, const psc_task *task);
void psc_threads_release(struct psc_thread_names *threads);

/* The index in `names` of what the thread is called now, or -ENOMEM. */
int64_t psc_thread_name(struct psc_thread_names *threads, pid_t thread);

/* One thread's samples of one event. */
struct psc_timeline {
    pid_t process, thread;
    uint32_t name; /* at its last sample */
    uint64_t samples;
    uint32_t buckets[PSC_TIME_BUCKETS];
};

/* Zero is an empty set. */
struct psc_timelines {
    struct psc_timeline *items;
    size_t count, capacity;
    struct map by_thread;
};

/* NULL for lack of memory. */
struct psc_timeline *psc_timeline_of(struct psc_timelines *timelines, pid_t process, pid_t thread);

/* After the last psc_timeline_of(): puts the busiest first. */
void psc_timelines_finish(struct psc_timelines *timelines);
void psc_timelines_release(struct psc_timelines *timelines);

#endif
