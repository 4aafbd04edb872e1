#include "sample/rewrite.h"

#include <string.h>

enum {
    BEFORE_READINGS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                      PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                      PERF_SAMPLE_PERIOD,
};

/* The words of a group's reading. Each member has a value, an id and perhaps its losses. */
enum { GROUP_SIZE, GROUP_ENABLED, GROUP_RUNNING, GROUP_FIRST_VALUE, GROUP_FIRST_ID };

/* In words from the start of a sample. */
static size_t group_offset(const struct perf_event_attr *attr)
{
    return 1 + (size_t)__builtin_popcountll(attr->sample_type & BEFORE_READINGS);
}

/* The number of events if there is none. */
static size_t event_with_id(const struct psc_evlist *evlist, const struct psc_place_events *opened,
                            uint64_t id)
{
    size_t event = 0;
    while (event < evlist->plan->events.count && opened->descriptors[event].id != id)
        event++;
    return event;
}

static const struct psc_place_events *place_with_id(const struct psc_evlist *evlist, uint64_t id,
                                                    size_t *hint)
{
    for (size_t tries = 0; tries < evlist->open.count; tries++, ++*hint) {
        *hint %= evlist->open.count;
        const struct psc_place_events *opened = evlist->open.items[*hint];
        if (event_with_id(evlist, opened, id) < evlist->plan->events.count)
            return opened;
    }
    return NULL;
}

static size_t find_event(const struct psc_evlist *evlist, uint64_t id, size_t *hint)
{
    const struct psc_place_events *opened = place_with_id(evlist, id, hint);
    return opened ? event_with_id(evlist, opened, id) : evlist->plan->events.count;
}

/* In words. */
static size_t member_size(const struct perf_event_attr *attr)
{
    return attr->read_format & PSC_PERF_FORMAT_LOST ? 3 : 2;
}

static void alias_readings(const struct psc_evlist *evlist, const struct perf_event_attr *attr,
                           uint64_t *words, size_t count, size_t *hint)
{
    const size_t group = group_offset(attr);
    for (size_t member = 0, at = group + GROUP_FIRST_ID; at < count && member < words[group + GROUP_SIZE];
         member++, at += member_size(attr))
        words[at] = psc_alias_of(find_event(evlist, words[at], hint));
}

const struct perf_event_header *psc_alias_record(const struct psc_evlist *evlist,
                                                 const struct perf_event_header *record,
                                                 struct psc_ring_scratch *scratch, size_t *hint)
{
    const bool is_sample = record->type == PERF_RECORD_SAMPLE;
    const size_t count = record->size / sizeof(uint64_t), identifier = is_sample ? 1 : count - 1;
    const uint64_t id = ((const uint64_t *)(const void *)record)[identifier];
    const struct psc_place_events *opened = place_with_id(evlist, id, hint);
    if (!opened || !opened->is_late)
        return record;

    const size_t event = event_with_id(evlist, opened, id);
    const struct perf_event_attr *attr = &evlist->plan->events.items[event].attr;
    memmove(scratch->words, record, record->size);
    scratch->words[identifier] = psc_alias_of(event);
    if (is_sample && attr->sample_type & PERF_SAMPLE_READ)
        alias_readings(evlist, attr, scratch->words, count, hint);
    return (const void *)scratch->words;
}

static uint64_t time_since(uint64_t total, uint64_t earlier)
{
    return total > earlier ? total - earlier : 0;
}

const struct perf_event_header *psc_rebase_times(const struct psc_evlist *evlist,
                                                 const struct perf_event_header *sample,
                                                 struct psc_ring_scratch *scratch, size_t *hint)
{
    const struct psc_planned_event *events = evlist->plan->events.items;
    const uint64_t *words = (const void *)sample;
    const bool has_identifier = events[0].attr.sample_type & PERF_SAMPLE_IDENTIFIER;
    const uint64_t id = words[has_identifier ? 1 : group_offset(&events[0].attr) + GROUP_FIRST_ID];
    const struct psc_place_events *opened = place_with_id(evlist, id, hint);
    if (!opened)
        return sample;

    const size_t event = event_with_id(evlist, opened, id);
    uint64_t *group = scratch->words + group_offset(&events[event].attr);
    memmove(scratch->words, sample, sample->size);
    group[GROUP_ENABLED] = time_since(group[GROUP_ENABLED], opened->descriptors[event].enabled);
    group[GROUP_RUNNING] = time_since(group[GROUP_RUNNING], opened->descriptors[event].running);
    return (const void *)scratch->words;
}

static struct psc_thread_reading *
reading_with_id(const struct psc_evlist *evlist, struct psc_sampled_thread *thread, uint64_t id, size_t *hint)
{
    PSC_EACH (reading, &thread->readings) {
        if (reading->id == id)
            return reading;
    }
    const struct psc_thread_reading added = {.id = id, .event = find_event(evlist, id, hint)};
    return psc_array_push(&thread->readings, added) < 0 ? NULL
                                                        : &thread->readings.items[thread->readings.count - 1];
}

/* It has the id of the first, since perf takes the differences between readings of one id. */
static struct psc_thread_reading sum_of_event(const struct psc_sampled_thread *thread, size_t event)
{
    struct psc_thread_reading sum = {0};
    PSC_EACH (reading, &thread->readings) {
        if (reading->event != event)
            continue;
        sum.id = sum.id ? sum.id : reading->id;
        sum.value += reading->value;
        sum.running += reading->running;
    }
    return sum;
}

const struct perf_event_header *psc_sum_readings(const struct psc_evlist *evlist,
                                                 struct psc_sampled_thread *thread,
                                                 const struct perf_event_header *sample,
                                                 struct psc_ring_scratch *scratch, size_t *hint)
{
    const struct psc_planned_event *events = evlist->plan->events.items;
    const uint64_t *words = (const void *)sample;
    const bool has_identifier = events[0].attr.sample_type & PERF_SAMPLE_IDENTIFIER;
    const struct psc_thread_reading *trigger =
        has_identifier ? reading_with_id(evlist, thread, words[1], hint) : NULL;
    if (has_identifier && !trigger)
        return NULL;
    const size_t event = trigger ? trigger->event : 0;
    if (event == evlist->plan->events.count)
        return sample;

    const struct perf_event_attr *attr = &events[event].attr;
    memmove(scratch->words, sample, sample->size);
    uint64_t *group = scratch->words + group_offset(attr);
    const uint64_t running = group[GROUP_RUNNING];
    for (size_t i = 0; i < group[GROUP_SIZE]; i++) {
        uint64_t *member = group + i * member_size(attr);
        struct psc_thread_reading *reading = reading_with_id(evlist, thread, member[GROUP_FIRST_ID], hint);
        if (!reading)
            return NULL;
        reading->value = member[GROUP_FIRST_VALUE];
        reading->running = running;

        const struct psc_thread_reading sum = sum_of_event(thread, reading->event);
        member[GROUP_FIRST_VALUE] = sum.value;
        member[GROUP_FIRST_ID] = sum.id;
        group[GROUP_RUNNING] = sum.running;
    }
    return (const void *)scratch->words;
}
