#include "region/workers.h"

#include "base/clock.h"
#include "base/sysfile.h"

#include <string.h>
#include <unistd.h>

enum { MAX_WORKERS = 1024 }; /* of a region; the work of any more goes to the row of those that have ended */

void psc_read_thread_name(char name[PSC_THREAD_NAME_SIZE], pid_t process, pid_t thread)
{
    char text[PSC_THREAD_NAME_SIZE] = "";
    if (psc_sysfile_read(text, sizeof text, "/proc/%d/task/%d/comm", process, thread) == 0)
        memcpy(name, text, sizeof text);
}

static int compare_workers(const void *a, const void *b)
{
    return ((const struct psc_worker *)a)->tid - ((const struct psc_worker *)b)->tid;
}

static void sort(struct psc_worker_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_workers);
}

static struct psc_worker *find(const struct psc_worker *items, size_t count, const struct psc_worker *key)
{
    return count ? bsearch(key, items, count, sizeof *key, compare_workers) : NULL;
}

static int look_at_threads(struct psc_worker_list *list, const psc_config *config)
{
    struct psc_target target;
    int error = psc_target_resolve(&target, config, false);
    if (error)
        return error;
    const pid_t caller = gettid();
    list->count = 0;
    PSC_EACH (place, &target.places) {
        struct psc_worker worker = {.tid = place->pid};
        if (!error && place->pid != caller && psc_usage_of_thread(&worker.usage, place->process, place->pid))
            error = psc_array_push(list, worker);
    }
    psc_target_release(&target);
    sort(list);
    return error;
}

int psc_workers_begin(struct psc_region_workers *workers, const psc_config *config)
{
    const uint64_t start = psc_now(CLOCK_THREAD_CPUTIME_ID);
    const int error = look_at_threads(&workers->at_begin, config);
    workers->is_open = !error;
    workers->cost = (int64_t)(psc_now(CLOCK_THREAD_CPUTIME_ID) - start);
    return error;
}

/* A thread that was not there at the begin has done all its work since. `known` of the sums are in order. */
static int add_work(struct psc_region_workers *workers, size_t known, struct psc_worker *now)
{
    const struct psc_worker *before = find(workers->at_begin.items, workers->at_begin.count, now);
    for (size_t i = 0; before && i < USAGE_NONE; i++) {
        uint64_t *field = &now->usage.fields[i];
        *field = *field > before->usage.fields[i] ? *field - before->usage.fields[i] : 0;
    }
    struct psc_worker *sum = find(workers->sums.items, known, now);
    for (size_t i = 0; sum && i < USAGE_NONE; i++)
        sum->usage.fields[i] += now->usage.fields[i];
    if (sum || now->usage.fields[USAGE_CPU_TIME] == 0 || workers->sums.count == MAX_WORKERS)
        return 0;
    psc_read_thread_name(now->name, getpid(), now->tid);
    return psc_array_push(&workers->sums, *now);
}

int psc_workers_end(struct psc_region_workers *workers, const psc_config *config)
{
    const uint64_t start = psc_now(CLOCK_THREAD_CPUTIME_ID);
    const size_t known = workers->sums.count;
    struct psc_worker_list at_end = {0};
    int error = look_at_threads(&at_end, config);
    PSC_EACH (worker, &at_end)
        error = error ? error : add_work(workers, known, worker);
    sort(&workers->sums);
    psc_array_release(&at_end);
    psc_array_release(&workers->at_begin);
    workers->is_open = false;
    workers->cost += (int64_t)(psc_now(CLOCK_THREAD_CPUTIME_ID) - start);
    return error;
}
