#include "region/totals.h"

#include "region/overlap.h"
#include "region/state.h"

#include <string.h>
#include <time.h>

/* Threads that come and go must not make the process grow. */
enum { MAX_ENDED_ROWS_OF_REGION = 1024, MAX_ENDED_ROWS = 65536 };

static const struct psc_event_list *const evlist = &psc_regions.settings.evlist;

int psc_total_init(struct psc_region_total *total)
{
    *total =
        (struct psc_region_total){.counts = psc_calloc(evlist->entries.count, sizeof *total->counts),
                                  .extremes = psc_calloc(evlist->entries.count, sizeof *total->extremes)};
    for (size_t i = 0; total->extremes && i < evlist->entries.count; i++)
        total->extremes[i] = (struct psc_extremes){NAN, NAN, 0};
    return total->counts && total->extremes ? 0 : -ENOMEM;
}

static void *duplicate(const void *items, size_t item_size)
{
    void *copy = psc_calloc(evlist->entries.count, item_size);
    return copy ? memcpy(copy, items, evlist->entries.count * item_size) : NULL;
}

int psc_total_copy(struct psc_region_total *copy, const struct psc_region_total *total)
{
    *copy = *total;
    memset(&copy->rows, 0, sizeof copy->rows);
    copy->counts = duplicate(total->counts, sizeof *total->counts);
    copy->extremes = duplicate(total->extremes, sizeof *total->extremes);
    if (!copy->counts || !copy->extremes || psc_array_reserve(&copy->rows, total->rows.count) < 0)
        return -ENOMEM;
    PSC_EACH (row, &total->rows) {
        struct psc_thread_total *same = &copy->rows.items[copy->rows.count++];
        *same = *row;
        if (!(same->counts = duplicate(row->counts, sizeof *row->counts)))
            return -ENOMEM;
    }
    return 0;
}

void psc_total_release(struct psc_region_total *total)
{
    PSC_EACH (row, &total->rows)
        free(row->counts);
    psc_array_release(&total->rows);
    free(total->counts);
    free(total->extremes);
}

/* A region's statistics at one moment. */
struct snapshot {
    uint64_t *sum, *min, *max;
    uint64_t calls;
};

/* The acquires pair with psc_word_set(): if any word is newer than `before`, so is `sequence` after it. */
static bool copy_stats(const struct psc_thread_region *region, size_t word_count, struct snapshot *copy)
{
    const uint64_t before = atomic_load_explicit(&region->sequence, memory_order_acquire);
    copy->calls = atomic_load_explicit(&region->calls, memory_order_acquire);
    for (size_t i = 0; i < word_count; i++) {
        copy->sum[i] = atomic_load_explicit(&region->stats[i].sum, memory_order_acquire);
        copy->min[i] = atomic_load_explicit(&region->stats[i].min, memory_order_acquire);
        copy->max[i] = atomic_load_explicit(&region->stats[i].max, memory_order_acquire);
    }
    return before % 2 == 0 && atomic_load_explicit(&region->sequence, memory_order_relaxed) == before;
}

/* A writer needs nanoseconds unless it was preempted. The one that a signal handler interrupted never ends.
 */
static void take_snapshot(const struct psc_thread_regions *thread, const struct psc_thread_region *region,
                          struct snapshot *copy)
{
    enum { EAGER_TRIES = 100, PATIENT_TRIES = 2000, PAUSE_NANOSECONDS = 100 * 1000 };
    const int most = thread == psc_this_thread || psc_regions.is_process_copy ? 0 : PATIENT_TRIES;
    for (int tries = 0; !copy_stats(region, thread->set.word_count, copy) && tries < most; tries++) {
        if (tries >= EAGER_TRIES)
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
}

static void widen(struct psc_extremes *extremes, double min, double max, uint64_t whole_calls)
{
    if (whole_calls == 0 || min > max)
        return;
    extremes->min = fmin(extremes->min, min);
    extremes->max = fmax(extremes->max, max);
    extremes->whole_calls += whole_calls;
}

static void add_extremes(struct psc_extremes *extremes, const struct psc_event_set *set,
                         const struct snapshot *copy)
{
    for (size_t i = 0; i < evlist->entries.count; i++) {
        const struct psc_event_list_entry *entry = &evlist->entries.items[i];
        if (psc_entry_is_time(entry))
            widen(&extremes[i], psc_entry_time(entry, copy->min[CLOCK_WORD]),
                  psc_entry_time(entry, copy->max[CLOCK_WORD]), copy->calls);
    }
    PSC_EACH (group, &set->groups) {
        size_t word = group->first_word + COUNT_WORDS;
        PSC_EACH (event, &group->events) {
            if (event->entry != NO_ENTRY)
                widen(&extremes[event->entry], (double)copy->min[word] * event->scale,
                      (double)copy->max[word] * event->scale, copy->max[group->first_word + VALID_WORD]);
            word++;
        }
    }
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void add_overlap(struct psc_region_total *total, const struct psc_thread_overlap *overlap)
{
    const uint64_t entered = overlap->entered, last_end = overlap->last_end;
    total->inside_time += overlap->time + (entered && last_end > entered ? last_end - entered : 0);
    total->shared_time += overlap->gained;
    total->last_end = larger(total->last_end, last_end);
    total->has_overlap_gaps |= overlap->has_gaps;
}

/* A thread has a row already if it got new events. */
static struct psc_thread_total *find_row(const struct psc_region_total *total,
                                         const struct psc_thread_regions *thread)
{
    for (size_t i = total->rows.count; thread->has_had_events && i-- > 0;) {
        if (total->rows.items[i].token == thread->token)
            return &total->rows.items[i];
    }
    return NULL;
}

/* Takes `*counts` for a new row, for which there must be room. */
static struct psc_thread_total *add_row(struct psc_region_total *total,
                                        const struct psc_thread_regions *thread, struct psc_counts **counts,
                                        bool is_past_limit)
{
    struct psc_thread_total *row = total->rows.items + total->rows.count;
    total->threads++;
    if (is_past_limit && total->rows.count && row[-1].tid == 0)
        return row - 1;
    total->rows.count++;
    *row = (struct psc_thread_total){.counts = *counts};
    *counts = NULL;
    row->tid = is_past_limit ? 0 : thread->tid;
    row->token = is_past_limit ? NOBODY : thread->token;
    return row;
}

static void add_region(struct psc_region_total *total, struct psc_thread_total *row,
                       const struct psc_thread_regions *thread, const struct psc_thread_region *region,
                       struct snapshot *copy)
{
    take_snapshot(thread, region, copy);
    row->calls += copy->calls;
    row->time += copy->sum[CLOCK_WORD];
    psc_counts_add(&thread->set, copy->calls ? copy->sum : NULL, row->counts, NULL);

    total->calls += copy->calls;
    total->open_calls += region->open_calls;
    total->inner_calls += region->cold->inner_calls;
    total->time += copy->sum[CLOCK_WORD];
    total->longest_time = larger(total->longest_time, row->tid ? row->time : copy->sum[CLOCK_WORD]);
    psc_counts_add(&thread->set, copy->calls ? copy->sum : NULL, total->counts, NULL);
    add_extremes(total->extremes, &thread->set, copy);
    add_overlap(total, &region->cold->overlap);
}

static struct psc_region_total *total_of(struct psc_region_total *totals,
                                         const struct psc_thread_region *region)
{
    struct psc_shared_region *shared = region->cold->shared;
    return totals ? &totals[shared->number] : &shared->ended;
}

/* `counts` has an empty row for each of the thread's regions. */
static void add_regions(struct psc_region_total *totals, const struct psc_thread_regions *thread,
                        struct psc_counts **counts, struct snapshot *copy)
{
    char name[PSC_THREAD_NAME_SIZE];
    memcpy(name, thread->name, sizeof name);
    if (totals)
        psc_read_thread_name(name, psc_regions.counted.pid, thread->tid);
    PSC_EACH (region, &thread->regions) {
        struct psc_region_total *total = total_of(totals, *region);
        const bool is_past_limit = !totals && (total->rows.count >= MAX_ENDED_ROWS_OF_REGION ||
                                               psc_regions.counted.ended_rows++ >= MAX_ENDED_ROWS);
        struct psc_thread_total *row = find_row(total, thread);
        row = row ? row : add_row(total, thread, counts + (region - thread->regions.items), is_past_limit);
        if (row->tid)
            memcpy(row->name, name, sizeof name);
        add_region(total, row, thread, *region, copy);
    }
}

/* All allocation comes first. Without `totals`, it adds to those of the threads that have ended. */
int psc_totals_add_thread(struct psc_region_total *totals, const struct psc_thread_regions *thread)
{
    const size_t word_count = thread->set.word_count, count = thread->regions.count;
    uint64_t *words = psc_calloc(3 * word_count, sizeof *words);
    struct psc_counts **counts = psc_calloc(count, sizeof(struct psc_counts *));
    int error = words && counts ? 0 : -ENOMEM;
    for (size_t i = 0; !error && i < count; i++) {
        struct psc_region_total *total = total_of(totals, thread->regions.items[i]);
        counts[i] = psc_calloc(evlist->entries.count, sizeof **counts);
        error = counts[i] ? psc_array_reserve(&total->rows, 1) : -ENOMEM;
    }
    if (!error)
        add_regions(totals, thread, counts,
                    &(struct snapshot){words, words + word_count, words + 2 * word_count, 0});
    for (size_t i = 0; counts && i < count; i++)
        free(counts[i]);
    free(counts);
    free(words);
    return error;
}

int psc_totals_keep_thread(const struct psc_thread_regions *thread)
{
    return psc_totals_add_thread(NULL, thread);
}
