#include "profile/threads.h"

#include <string.h>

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

struct thread_key {
    const struct psc_thread_names *threads;
    pid_t thread;
    const char *name;
};

static bool is_name(const void *key, uint32_t index)
{
    const struct thread_key *wanted = key;
    return strcmp(wanted->threads->names.items[index], wanted->name) == 0;
}

static int64_t intern(struct psc_thread_names *threads, const char *name)
{
    const uint32_t hash = psc_hash_bytes(name, strlen(name));
    const uint32_t index =
        psc_map_find(&threads->by_name, hash, is_name, &(struct thread_key){threads, 0, name});
    if (index != PSC_MAP_NONE)
        return index;
    char *copy = psc_strdup(name);
    if (!copy || psc_array_reserve(&threads->names, 1) < 0 ||
        psc_map_add(&threads->by_name, hash, threads->names.count) < 0) {
        free(copy);
        return -ENOMEM;
    }
    threads->names.items[threads->names.count] = copy;
    return (int64_t)threads->names.count++;
}

static bool is_thread(const void *key, uint32_t index)
{
    const struct thread_key *wanted = key;
    return wanted->threads->all.items[index].thread == wanted->thread;
}

static uint32_t find_thread(const struct psc_thread_names *threads, pid_t thread)
{
    const struct thread_key key = {threads, thread, NULL};
    return psc_map_find(&threads->by_id, psc_hash_u64((uint32_t)thread, 0), is_thread, &key);
}

int64_t psc_thread_name(struct psc_thread_names *threads, pid_t thread)
{
    const uint32_t index = find_thread(threads, thread);
    if (index != PSC_MAP_NONE)
        return threads->all.items[index].name;
    return intern(threads, thread == 0 ? "[idle]" : "[unnamed]");
}

int psc_threads_update(struct psc_thread_names *threads, const psc_task *task)
{
    if (task->change == PSC_TASK_EXIT)
        return 0; /* a thread is still sampled while it ends */
    const int64_t name = task->name && *task->name
                             ? intern(threads, task->name)
                             : psc_thread_name(threads, task->name ? -1 : task->parent_thread_id);
    if (name < 0)
        return -ENOMEM;

    const uint32_t index = find_thread(threads, task->thread_id);
    if (index != PSC_MAP_NONE) {
        threads->all.items[index].name = (uint32_t)name;
        return 0;
    }
    if (psc_array_reserve(&threads->all, 1) < 0 ||
        psc_map_add(&threads->by_id, psc_hash_u64((uint32_t)task->thread_id, 0), threads->all.count) < 0)
        return -ENOMEM;
    threads->all.items[threads->all.count++] = (struct psc_thread_name){task->thread_id, (uint32_t)name};
    return 0;
}

void psc_threads_release(struct psc_thread_names *threads)
{
    PSC_EACH (name, &threads->names)
        free(*name);
    psc_array_release(&threads->names);
    psc_array_release(&threads->all);
    psc_map_release(&threads->by_name);
    psc_map_release(&threads->by_id);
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
    return (a->thread > b->thread) - (a->thread < b->thread);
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
