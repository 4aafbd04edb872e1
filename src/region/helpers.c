#include "region/helpers.h"

#include "base/clock.h"
#include "base/sysfile.h"

#include <string.h>
#include <unistd.h>

enum { MAX_HELPERS = 1024 }; /* of a region; the work of any more goes to the row of those that have ended */

void psc_read_thread_name(char name[PSC_THREAD_NAME_SIZE], pid_t process, pid_t thread)
{
    char text[PSC_THREAD_NAME_SIZE] = "";
    if (psc_sysfile_read(text, sizeof text, "/proc/%d/task/%d/comm", process, thread) == 0)
        memcpy(name, text, sizeof text);
}

static int compare_helpers(const void *a, const void *b)
{
    return ((const struct psc_helper *)a)->tid - ((const struct psc_helper *)b)->tid;
}

static void sort(struct psc_helper_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_helpers);
}

static struct psc_helper *find(const struct psc_helper *items, size_t count, const struct psc_helper *key)
{
    return count ? bsearch(key, items, count, sizeof *key, compare_helpers) : NULL;
}

static int look_at_threads(struct psc_helper_list *list, const psc_config *config)
{
    struct target target;
    int error = psc_target_resolve(&target, config, false);
    if (error)
        return error;
    const pid_t caller = gettid();
    list->count = 0;
    PSC_EACH (place, &target.places) {
        struct psc_helper helper = {.tid = place->pid};
        if (!error && place->pid != caller && psc_usage_of_thread(&helper.usage, place->process, place->pid))
            error = psc_array_push(list, helper);
    }
    psc_target_release(&target);
    sort(list);
    return error;
}

int psc_helpers_begin(struct psc_region_helpers *helpers, const psc_config *config)
{
    const uint64_t start = psc_now(CLOCK_THREAD_CPUTIME_ID);
    const int error = look_at_threads(&helpers->at_begin, config);
    helpers->is_open = !error;
    helpers->cost = (int64_t)(psc_now(CLOCK_THREAD_CPUTIME_ID) - start);
    return error;
}

/* A thread that was not there at the begin has done all its work since. `known` of the sums are in order. */
static int add_work(struct psc_region_helpers *helpers, size_t known, struct psc_helper *now)
{
    const struct psc_helper *before = find(helpers->at_begin.items, helpers->at_begin.count, now);
    for (size_t i = 0; before && i < USAGE_NONE; i++) {
        uint64_t *field = &now->usage.fields[i];
        *field = *field > before->usage.fields[i] ? *field - before->usage.fields[i] : 0;
    }
    struct psc_helper *sum = find(helpers->sums.items, known, now);
    for (size_t i = 0; sum && i < USAGE_NONE; i++)
        sum->usage.fields[i] += now->usage.fields[i];
    if (sum || now->usage.fields[USAGE_CPU_TIME] == 0 || helpers->sums.count == MAX_HELPERS)
        return 0;
    psc_read_thread_name(now->name, getpid(), now->tid);
    return psc_array_push(&helpers->sums, *now);
}

int psc_helpers_end(struct psc_region_helpers *helpers, const psc_config *config)
{
    const uint64_t start = psc_now(CLOCK_THREAD_CPUTIME_ID);
    const size_t known = helpers->sums.count;
    struct psc_helper_list at_end = {0};
    int error = look_at_threads(&at_end, config);
    PSC_EACH (helper, &at_end)
        error = error ? error : add_work(helpers, known, helper);
    sort(&helpers->sums);
    psc_array_release(&at_end);
    psc_array_release(&helpers->at_begin);
    helpers->is_open = false;
    helpers->cost += (int64_t)(psc_now(CLOCK_THREAD_CPUTIME_ID) - start);
    return error;
}
