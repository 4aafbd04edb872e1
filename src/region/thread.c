#include "region/thread.h"

#include "region/arena.h"
#include "region/shared_labels.h"

#include "base/clock.h"

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int find_clock_words(struct psc_thread_regions *thread)
{
    PSC_EACH (group, &thread->set.groups) {
        uint32_t word = group->first_word + COUNT_WORDS;
        PSC_EACH (event, &group->events) {
            if (event->is_clock && !group->pages && psc_array_push(&thread->clock_words, word) < 0)
                return -ENOMEM;
            word++;
        }
    }
    return 0;
}

struct psc_thread_regions *psc_thread_regions_new(void)
{
    struct psc_thread_regions *thread = psc_calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    int error = psc_event_set_open(&thread->set, &psc_regions.settings.plan, &psc_regions.refusals);
    if (!error)
        error = find_clock_words(thread);
    if (!error && !(thread->end = psc_calloc(thread->set.word_count, sizeof *thread->end)))
        error = -ENOMEM;
    if (!error) /* takes the page faults that the first call would count */
        error = psc_event_set_read_outward(&thread->set, thread->end, 0);
    if (error) {
        psc_thread_regions_free(thread);
        errno = -error;
        return NULL;
    }
    psc_event_set_leave_out_clock(&thread->set); /* it would read that around its events, not inside */
    thread->is_timed = psc_regions.settings.is_timed;
    thread->is_recorded = psc_shared_labels_are_wanted();
    thread->is_plain = !thread->is_timed && !thread->is_recorded && !thread->set.disables_at_stop;
    thread->tid = gettid();
    thread->token = psc_thread_token;
    prctl(PR_GET_NAME, thread->name);
    return thread;
}

void psc_thread_regions_free(struct psc_thread_regions *thread)
{
    psc_event_set_release(&thread->set);
    psc_arena_free(thread->memory);
    psc_array_release(&thread->regions);
    psc_array_release(&thread->clock_words);
    psc_map_release(&thread->by_name);
    free(thread->end);
    free(thread);
}

void psc_thread_regions_close_in_child(const struct psc_thread_regions *thread)
{
    PSC_EACH (group, &thread->set.groups) {
        PSC_EACH (event, &group->events) {
            if (thread->set.process && event->fd >= 0)
                psc_kernel_close(event->fd);
        }
    }
}

struct key {
    const struct psc_thread_regions *thread;
    const char *name;
};

static bool has_name(const void *argument, uint32_t index)
{
    const struct key *key = argument;
    return strcmp(key->thread->regions.items[index]->name, key->name) == 0;
}

struct psc_thread_region *psc_thread_regions_find(const struct psc_thread_regions *thread, const char *name)
{
    const uint32_t index = psc_map_find(&thread->by_name, psc_hash_bytes(name, strlen(name)), has_name,
                                        &(struct key){thread, name});
    return index == PSC_MAP_NONE ? NULL : thread->regions.items[index];
}

/* One block holds the region, its reading, its statistics and its name, since each call touches them all. */
struct psc_thread_region *psc_thread_regions_add(struct psc_thread_regions *thread, const char *name,
                                                 struct psc_shared_region *shared)
{
    const size_t words = thread->set.word_count, name_size = strlen(name) + 1;
    const size_t hot_size = sizeof(struct psc_thread_region) +
                            words * (sizeof(uint64_t) + sizeof(struct psc_word_stats)) +
                            (name_size + 7) / 8 * 8;
    struct psc_thread_region *region = psc_arena_allocate(
        &thread->memory, hot_size + sizeof(struct psc_thread_region_cold) + words * sizeof(uint64_t));
    if (!region || psc_array_reserve(&thread->regions, 1) < 0 ||
        psc_map_add(&thread->by_name, psc_hash_bytes(name, name_size - 1), thread->regions.count) < 0)
        return NULL;
    region->stats = (struct psc_word_stats *)(region->begin + words);
    region->name = memcpy(region->stats + words, name, name_size);
    region->cold = (struct psc_thread_region_cold *)((char *)region + hot_size);
    region->cold->shared = shared;
    for (size_t i = 0; i < words; i++)
        atomic_init(&region->stats[i].min, UINT64_MAX);
    thread->regions.items[thread->regions.count++] = region;
    return region;
}

/* Calibration. The least of a few tries has no interrupt in it. */

enum { TRIES = 4, CLOCK_READS = 16 };

/* With the atomic operation that follows it in a begin. */
static uint64_t measure_clock(void)
{
    static _Atomic uint64_t shared;
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        const uint64_t first = psc_now(CLOCK_MONOTONIC);
        uint64_t last = first;
        for (int read = 0; read < CLOCK_READS; read++) {
            atomic_exchange_explicit(&shared, last, memory_order_relaxed);
            last = psc_now(CLOCK_MONOTONIC);
        }
        least = last - first < least ? last - first : least;
    }
    return least / CLOCK_READS;
}

static int end_interval(struct psc_thread_regions *thread)
{
    return psc_event_set_end(&thread->set, thread->end,
                             psc_event_set_read_registers(&thread->set, thread->end));
}

/* Lowers each cost to what one interval counts, that is empty or holds another. `begin` has two readings. */
static int try_interval(struct psc_thread_regions *thread, uint64_t *begin, bool has_inner_call)
{
    int error = psc_event_set_begin(&thread->set, begin);
    if (!error && has_inner_call &&
        !(error = psc_event_set_begin(&thread->set, begin + thread->set.word_count)))
        error = end_interval(thread);
    if (error || (error = end_interval(thread)))
        return error;
    PSC_EACH (group, &thread->set.groups) {
        uint32_t word = group->first_word + COUNT_WORDS;
        PSC_EACH (event, &group->events) {
            const double count = (double)(thread->end[word] - begin[word]) * event->scale;
            word++;
            if (event->entry == NO_ENTRY || !begin[group->first_word + VALID_WORD] ||
                thread->end[group->first_word + RUNNING_WORD] == begin[group->first_word + RUNNING_WORD])
                continue;
            struct psc_read_cost *cost = &psc_regions.read_costs[event->entry];
            double *least = has_inner_call ? &cost->per_inner_call : &cost->per_call;
            *least = fmin(*least, count);
        }
    }
    return 0;
}

int psc_thread_regions_calibrate(struct psc_thread_regions *thread)
{
    const size_t entries = psc_regions.settings.evlist.entries.count;
    uint64_t *begin = psc_calloc(2 * thread->set.word_count, sizeof *begin);
    struct psc_read_cost *costs = psc_regions.read_costs = psc_calloc(entries, sizeof *costs);
    int error = begin && costs ? 0 : -ENOMEM;
    for (size_t i = 0; !error && i < entries; i++)
        costs[i] = (struct psc_read_cost){NAN, NAN};
    for (int i = 0; !error && i < 2 * TRIES; i++)
        error = try_interval(thread, begin, i % 2);
    for (size_t i = 0; !error && i < entries; i++)
        costs[i] = (struct psc_read_cost){fmax(costs[i].per_call, 0),
                                          fmax(costs[i].per_inner_call - costs[i].per_call, 0)};
    free(begin);
    if (error) {
        free(costs);
        psc_regions.read_costs = NULL;
    }
    psc_regions.clock_cost = measure_clock();
    return error;
}
