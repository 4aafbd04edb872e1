#include "sample/threads.h"

#include <stdio.h>
#include <string.h>

/* PERF_RECORD_FORK and PERF_RECORD_EXIT. */
struct task_record {
    struct perf_event_header header;
    pid_t process, parent_process, thread, parent_thread;
    uint64_t time;
};

/* PERF_RECORD_COMM. A PERF_RECORD_MMAP2 starts with the same ids. */
struct comm_record {
    struct perf_event_header header;
    pid_t process, thread;
    char name[];
};

void psc_sampled_threads_begin_run(struct psc_sampled_threads *threads, uint64_t longest_remainder)
{
    *threads =
        (struct psc_sampled_threads){.living = threads->living, .longest_remainder = longest_remainder};
    PSC_EACH (thread, &threads->living) {
        thread->started = 0;
        thread->exec_name[0] = '\0';
    }
}

void psc_sampled_threads_reset_counts(struct psc_sampled_threads *threads)
{
    PSC_EACH (thread, &threads->living) {
        PSC_EACH (reading, &thread->readings)
            reading->value = 0;
    }
}

void psc_sampled_threads_release(struct psc_sampled_threads *threads)
{
    PSC_EACH (thread, &threads->living)
        psc_array_release(&thread->readings);
    psc_array_release(&threads->living);
}

/* The index that the thread has, or would have. */
static size_t position_of(const struct psc_sampled_threads *threads, pid_t id)
{
    size_t low = 0, high = threads->living.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (threads->living.items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct psc_sampled_thread *find(const struct psc_sampled_threads *threads, pid_t id)
{
    const size_t at = position_of(threads, id);
    return at < threads->living.count && threads->living.items[at].id == id ? &threads->living.items[at]
                                                                            : NULL;
}

struct psc_sampled_thread *psc_sampled_threads_get(struct psc_sampled_threads *threads, pid_t id)
{
    struct psc_sampled_thread *thread = find(threads, id);
    if (thread)
        return thread;
    const size_t at = position_of(threads, id);
    if (psc_array_push(&threads->living, (struct psc_sampled_thread){0}) < 0)
        return NULL;
    thread = &threads->living.items[at];
    memmove(thread + 1, thread, (threads->living.count - 1 - at) * sizeof *thread);
    *thread = (struct psc_sampled_thread){.id = id};
    return thread;
}

void psc_sampled_threads_see_sample(struct psc_sampled_threads *threads, pid_t id)
{
    struct psc_sampled_thread *thread = find(threads, id);
    if (thread)
        thread->has_sample = true;
}

static int see_fork(struct psc_sampled_threads *threads, const struct task_record *record)
{
    struct psc_sampled_thread *thread = psc_sampled_threads_get(threads, record->thread);
    if (!thread)
        return -ENOMEM;
    psc_array_release(&thread->readings); /* of an earlier thread with this id */
    *thread = (struct psc_sampled_thread){.id = record->thread, .started = record->time};
    return 0;
}

static void see_exit(struct psc_sampled_threads *threads, const struct task_record *record)
{
    struct psc_sampled_thread *thread = find(threads, record->thread);
    if (!thread)
        return;
    /* Dropping a task's events looks like its exit, and comes before the new program is mapped. */
    if (thread->exec_name[0])
        memcpy(threads->dropped_program, thread->exec_name, sizeof thread->exec_name);
    if (thread->started) {
        const uint64_t life = record->time - thread->started;
        threads->ended++;
        threads->ended_without_sample += !thread->has_sample;
        threads->remainders += life < threads->longest_remainder ? life : threads->longest_remainder;
    }
    psc_array_release(&thread->readings);
    const struct psc_sampled_thread *end = threads->living.items + --threads->living.count;
    memmove(thread, thread + 1, (size_t)(end - thread) * sizeof *thread);
}

static int see_exec(struct psc_sampled_threads *threads, const struct comm_record *record)
{
    struct psc_sampled_thread *thread = psc_sampled_threads_get(threads, record->thread);
    if (!thread)
        return -ENOMEM;
    snprintf(thread->exec_name, sizeof thread->exec_name, "%.15s", record->name);
    return 0;
}

static void see_mapping(struct psc_sampled_threads *threads, const struct comm_record *record)
{
    struct psc_sampled_thread *thread = find(threads, record->thread);
    if (thread)
        thread->exec_name[0] = '\0';
}

int psc_sampled_threads_see(struct psc_sampled_threads *threads, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_FORK)
        return see_fork(threads, (const void *)record);
    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        return see_exec(threads, (const void *)record);
    if (record->type == PERF_RECORD_EXIT)
        see_exit(threads, (const void *)record);
    if (record->type == PERF_RECORD_MMAP2)
        see_mapping(threads, (const void *)record);
    return 0;
}
