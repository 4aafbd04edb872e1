#include "region/totals.h"

#include "base/number.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

/* A writer needs nanoseconds unless it was preempted; or it never goes on, as under exit() in a handler. */
enum { EAGER_TRIES = 100, PATIENT_TRIES = 10000, PAUSE_NANOSECONDS = 100 * 1000 };

int psc_totals_append(struct region_totals *totals, const struct psc_event_list *evlist, const char *name,
                      const struct region_total *model)
{
    const size_t count = evlist->entries.count;
    struct region_total total = model ? *model : (struct region_total){.name = name};
    total.tallies = psc_calloc(count, sizeof *total.tallies);
    total.extremes = psc_calloc(count, sizeof *total.extremes);
    if (!total.tallies || !total.extremes || psc_array_push(totals, total) < 0) {
        free(total.tallies);
        free(total.extremes);
        return -ENOMEM;
    }
    for (size_t i = 0; i < count; i++) {
        total.tallies[i] = model ? model->tallies[i] : (struct psc_counts){0};
        total.extremes[i] = model ? model->extremes[i] : (struct extremes){NAN, NAN, 0};
    }
    return 0;
}

void psc_totals_release(struct region_totals *totals)
{
    PSC_EACH (total, totals) {
        free(total->tallies);
        free(total->extremes);
    }
    psc_array_release(totals);
}

/* A region's statistics at one moment. */
struct snapshot {
    uint64_t *sum, *min, *max;
    uint64_t calls;
};

/* The acquires pair with set() in region.c: if any word is newer than `before`, so is `sequence` after it. */
static bool copy_stats(const struct thread_region *region, size_t word_count, struct snapshot *copy)
{
    const uint64_t before = atomic_load_explicit(&region->sequence, memory_order_acquire);
    for (size_t i = 0; i < word_count; i++) {
        copy->sum[i] = atomic_load_explicit(&region->stats[i].sum, memory_order_acquire);
        copy->min[i] = atomic_load_explicit(&region->stats[i].min, memory_order_acquire);
        copy->max[i] = atomic_load_explicit(&region->stats[i].max, memory_order_acquire);
    }
    copy->calls = before / 2;
    return before % 2 == 0 && atomic_load_explicit(&region->sequence, memory_order_relaxed) == before;
}

static void widen(struct extremes *extremes, double min, double max, uint64_t whole_calls)
{
    if (whole_calls == 0)
        return;
    extremes->min = fmin(extremes->min, min);
    extremes->max = fmax(extremes->max, max);
    extremes->whole_calls += whole_calls;
}

static void add_extremes(struct extremes *extremes, const struct psc_event_set *set,
                         const struct snapshot *copy)
{
    const struct psc_event_list *evlist = set->plan->evlist;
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

static void add_region(struct region_total *total, const struct psc_event_set *set,
                       const struct thread_region *region, struct snapshot *copy)
{
    for (int tries = 0; !copy_stats(region, set->word_count, copy) && tries < PATIENT_TRIES; tries++) {
        if (tries >= EAGER_TRIES)
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
    total->calls += copy->calls;
    total->threads++;
    total->open_calls += region->depth > 0;
    psc_counts_add(set, copy->calls ? copy->sum : NULL, total->tallies, NULL);
    add_extremes(total->extremes, set, copy);
}

int psc_totals_add_thread(struct region_totals *totals, const struct thread_state *thread)
{
    const size_t word_count = thread->set.word_count;
    uint64_t *words = psc_calloc(3 * word_count, sizeof *words);
    if (!words)
        return -ENOMEM;
    struct snapshot copy = {words, words + word_count, words + 2 * word_count, 0};
    PSC_EACH (region, &thread->regions)
        add_region(&totals->items[(*region)->number], &thread->set, *region, &copy);
    free(words);
    return 0;
}

/* Into a report */

int psc_process_warn(psc_region_report *report, struct process *process, const char *format, ...)
{
    char text[2 * PSC_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    psc_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *kept = psc_strset_intern(&report->strings, text);
    return kept ? psc_array_push(&process->warnings, kept) : -ENOMEM;
}

struct description {
    const struct psc_count_plan *plan;
    struct psc_strset *strings;
    psc_value *values;
};

static int add_figure(const struct description *description, const struct region_total *total, size_t entry,
                      bool is_hidden, struct process_region *region)
{
    const struct extremes *extremes = &total->extremes[entry];
    struct figure figure = {description->values[entry], NAN, NAN, is_hidden};
    const bool is_measured = psc_value_is_known(&figure.total) && figure.total.kind != PSC_KIND_METRIC;
    if (is_measured) {
        figure.min = extremes->min;
        figure.max = extremes->max;
    }
    if (is_measured && extremes->whole_calls < total->calls) {
        char note[4 * PSC_MESSAGE_SIZE];
        psc_snprintf(note, sizeof note,
                     "%s%smin and max leave out the calls that were not counted in one piece",
                     figure.total.note, *figure.total.note ? "; " : "");
        figure.total.note = psc_strset_intern(description->strings, note);
    }
    return figure.total.note ? psc_array_push(&region->figures, figure) : -ENOMEM;
}

static int describe_region(const struct description *description, const struct region_total *total,
                           struct process_region *region)
{
    const struct psc_event_list *evlist = description->plan->evlist;
    *region = (struct process_region){
        psc_strset_intern(description->strings, total->name), total->calls, total->threads, {0}};
    int error = region->name ? 0 : -ENOMEM;
    if (!error)
        error =
            psc_counts_evaluate(description->plan, total->tallies, description->values, description->strings);
    PSC_EACH (entry, &evlist->shown)
        error = error ? error : add_figure(description, total, *entry, false, region);
    for (size_t entry = 0; !error && entry < evlist->entries.count; entry++) {
        if (!psc_event_list_shows(evlist, entry))
            error = add_figure(description, total, entry, true, region);
    }
    return error;
}

int psc_totals_describe(const struct region_totals *totals, const struct psc_count_plan *plan,
                        psc_region_report *report, struct process *process)
{
    const struct description description = {plan, &report->strings,
                                            psc_calloc(2 * plan->evlist->entries.count, sizeof(psc_value))};
    int error = description.values ? psc_array_reserve(&process->regions, totals->count) : -ENOMEM;
    PSC_EACH (total, totals) {
        if (!error && total->threads)
            error = describe_region(&description, total, &process->regions.items[process->regions.count++]);
        if (!error && total->open_calls)
            error = psc_process_warn(report, process,
                                     "the region '%s' leaves out %" PRIu64 " call%s that had not ended",
                                     total->name, total->open_calls, total->open_calls == 1 ? "" : "s");
    }
    free(description.values);
    return error;
}
