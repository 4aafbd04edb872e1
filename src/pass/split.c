#include "pass/split.h"

#include "base/guard.h"
#include "pass/internal.h"
#include "recording/recording.h"
#include "recording/workers.h"

enum { SLICE_SIZE = 1 << 20 };

struct worker {
    struct psc_pass_split *split;
    struct psc_pass *pass;
    pthread_t thread;
};

struct psc_pass_split {
    PSC_ARRAY(uint64_t) starts; /* the first moment of each slice */
    PSC_ARRAY(struct worker) workers;
    psc_slice_fn *read_slice;
    void *context;

    pthread_mutex_t lock; /* of all that follows */
    pthread_cond_t slice_done;
    size_t taken, done;
    size_t failed_slice; /* SIZE_MAX for none */
    int error;
    char message[PSC_MESSAGE_SIZE];
};

/* The bytes of these extents that a slice from `time` on must read again. */
static uint64_t bytes_reaching(const struct psc_extent *first, const struct psc_extent *end, uint64_t time)
{
    uint64_t size = 0;
    for (; first < end; first++)
        size += first->latest_time >= time ? first->end - first->begin : 0;
    return size;
}

/* Slices grow where many rings overlap in time, so that little is read twice. */
static int cut_slices(struct psc_pass_split *split, const struct psc_extents *extents)
{
    int error = psc_array_push(&split->starts, 0);
    const struct psc_extent *first = extents->items;
    uint64_t size = 0, wanted = SLICE_SIZE, start = 0;
    PSC_EACH (extent, extents) {
        if (!error && size >= wanted && extent->earliest_time > start) {
            wanted = 2 * size;
            if (bytes_reaching(first, extent, extent->earliest_time) <= size / 8) {
                error = psc_array_push(&split->starts, start = extent->earliest_time);
                first = extent;
                size = 0;
                wanted = SLICE_SIZE;
            }
        }
        size += extent->end - extent->begin;
    }
    return error;
}

static int add_workers(struct psc_pass_split *split, struct psc_pass *pass)
{
    const size_t count = psc_worker_count(pass->max_threads, split->starts.count);
    if (psc_array_reserve(&split->workers, count) < 0)
        return -ENOMEM;
    while (split->workers.count < count) {
        struct psc_pass *own = split->workers.count ? psc_pass_new_helper(pass) : pass;
        if (!own)
            return psc_negative_errno();
        split->workers.items[split->workers.count++] = (struct worker){.split = split, .pass = own};
    }
    return 0;
}

struct psc_pass_split *psc_split_new(struct psc_pass *pass)
{
    struct psc_pass_split *split = psc_calloc(1, sizeof *split);
    if (!split)
        return NULL;
    pthread_mutex_init(&split->lock, NULL);
    pthread_cond_init(&split->slice_done, NULL);
    split->failed_slice = SIZE_MAX;
    int error = cut_slices(split, &pass->recording->extents);
    if (!error && !(error = add_workers(split, pass)))
        return split;
    psc_split_free(split);
    errno = -error;
    return NULL;
}

void psc_split_free(struct psc_pass_split *split)
{
    if (!split)
        return;
    for (size_t i = 1; i < split->workers.count; i++)
        psc_pass_free(split->workers.items[i].pass);
    psc_array_release(&split->workers);
    psc_array_release(&split->starts);
    pthread_mutex_destroy(&split->lock);
    pthread_cond_destroy(&split->slice_done);
    free(split);
}

size_t psc_split_thread_count(const struct psc_pass_split *split)
{
    return split->workers.count;
}

size_t psc_split_slice_count(const struct psc_pass_split *split)
{
    return split->starts.count;
}

struct psc_pass *psc_split_pass(const struct psc_pass_split *split, size_t thread)
{
    return split->workers.items[thread].pass;
}

static bool take_slice(struct psc_pass_split *split, size_t *slice)
{
    pthread_mutex_lock(&split->lock);
    const bool is_left = !split->error && split->taken < split->starts.count;
    *slice = split->taken;
    split->taken += is_left;
    pthread_mutex_unlock(&split->lock);
    return is_left;
}

static void finish_slice(struct psc_pass_split *split, size_t slice, int error)
{
    pthread_mutex_lock(&split->lock);
    if (error && slice < split->failed_slice) {
        split->failed_slice = slice;
        split->error = error;
        snprintf(split->message, sizeof split->message, "%s", psc_last_error());
    }
    split->done++;
    pthread_cond_broadcast(&split->slice_done);
    pthread_mutex_unlock(&split->lock);
}

bool psc_split_wait_for_turn(struct psc_pass_split *split, size_t slice)
{
    pthread_mutex_lock(&split->lock);
    while (split->done < slice && split->failed_slice >= slice)
        pthread_cond_wait(&split->slice_done, &split->lock);
    const bool is_due = split->failed_slice >= slice;
    pthread_mutex_unlock(&split->lock);
    return is_due;
}

bool psc_split_is_turn(struct psc_pass_split *split, size_t slice)
{
    pthread_mutex_lock(&split->lock);
    const bool is_due = split->done >= slice;
    pthread_mutex_unlock(&split->lock);
    return is_due;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct psc_pass_split *split = worker->split;
    for (size_t slice; take_slice(split, &slice);) {
        const bool is_last = slice + 1 == split->starts.count;
        psc_pass_set_slice(worker->pass, split->starts.items[slice],
                           is_last ? UINT64_MAX : split->starts.items[slice + 1] - 1);
        const int error = split->read_slice(split->context, (size_t)(worker - split->workers.items), slice);
        finish_slice(split, slice, error ? error : worker->pass->error);
    }
    return NULL;
}

int psc_split_run(struct psc_pass_split *split, psc_slice_fn *read_slice, void *context)
{
    PSC_DEFER_CANCEL();
    split->read_slice = read_slice;
    split->context = context;
    size_t count = 1;
    while (count < split->workers.count &&
           psc_worker_start(&split->workers.items[count].thread, work, &split->workers.items[count]))
        count++;
    work(split->workers.items);
    for (size_t i = 1; i < count; i++)
        pthread_join(split->workers.items[i].thread, NULL);
    if (split->error)
        return psc_fail(-split->error, "%s", split->message);

    struct psc_pass *pass = split->workers.items->pass;
    psc_pass_set_slice(pass, UINT64_MAX, UINT64_MAX);
    while (psc_pass_next(pass))
        continue;
    for (size_t i = 1; i < count; i++) {
        const struct psc_pass *helper = split->workers.items[i].pass;
        pass->sample_count += helper->sample_count;
        if (helper->resolver &&
            psc_warnings_append(&pass->helpers_warnings, psc_resolver_calls.warnings(helper->resolver)) < 0)
            return -ENOMEM;
    }
    return pass->error;
}
