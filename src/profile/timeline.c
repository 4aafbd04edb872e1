#include "profile/timeline.h"

struct psc_time_axis psc_time_axis(const psc_recording_facts *facts)
{
    const uint64_t duration = facts->last_time - facts->first_time;
    return (struct psc_time_axis){facts->first_time, facts->last_time ? duration / PSC_TIME_BUCKETS + 1 : 0};
}

size_t psc_time_bucket(const struct psc_time_axis *axis, uint64_t time)
{
    const uint64_t bucket =
        axis->bucket_width && time > axis->start ? (time - axis->start) / axis->bucket_width : 0;
    return bucket < PSC_TIME_BUCKETS ? bucket : PSC_TIME_BUCKETS - 1;
}

struct timeline_key {
    const struct psc_timelines *timelines;
    pid_t process, thread;
};

static bool is_timeline(const void *key, uint32_t index)
{
    const struct timeline_key *wanted = key;
    const struct psc_timeline *timeline = &wanted->timelines->items[index];
    return timeline->thread == wanted->thread && timeline->process == wanted->process;
}

struct psc_timeline *psc_timeline_of(struct psc_timelines *timelines, pid_t process, pid_t thread)
{
    const uint32_t hash = psc_hash_u64((uint32_t)thread, (uint32_t)process);
    const uint32_t index = psc_map_find(&timelines->by_thread, hash, is_timeline,
                                        &(struct timeline_key){timelines, process, thread});
    if (index != PSC_MAP_NONE)
        return &timelines->items[index];
    if (psc_array_reserve(timelines, 1) < 0 || psc_map_add(&timelines->by_thread, hash, timelines->count) < 0)
        return NULL;
    timelines->items[timelines->count] = (struct psc_timeline){.process = process, .thread = thread};
    return &timelines->items[timelines->count++];
}

static int compare_timelines(const void *left, const void *right)
{
    const struct psc_timeline *a = left, *b = right;
    if (a->samples != b->samples)
        return a->samples > b->samples ? -1 : 1;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->process > b->process) - (a->process < b->process);
}

void psc_timelines_finish(struct psc_timelines *timelines)
{
    psc_map_release(&timelines->by_thread);
    if (timelines->count)
        qsort(timelines->items, timelines->count, sizeof *timelines->items, compare_timelines);
}

void psc_timelines_release(struct psc_timelines *timelines)
{
    psc_map_release(&timelines->by_thread);
    psc_array_release(timelines);
}
