/* When each thread was sampled. */
#ifndef PSC_PROFILE_TIMELINE_H
#define PSC_PROFILE_TIMELINE_H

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

/* One thread's samples of one event. */
struct psc_timeline {
    pid_t process, thread;
    const char *command; /* at its last sample */
    uint64_t last_time;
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
