/* What has been asked for: events, times and metrics, with the unseen inputs of the metrics. */
#ifndef PSC_COUNT_EVENT_LIST_H
#define PSC_COUNT_EVENT_LIST_H

#include "event/event.h"
#include "metric/metric.h"

#include <perfscope/counter.h>

#include <linux/perf_event.h>
#include <math.h>

enum { PSC_MAX_ENTRIES = 1024 };

struct psc_event_list_entry {
    char *typed;
    char *name;                /* unique in the evlist */
    struct psc_event event;    /* empty for a metric */
    struct psc_metric *metric; /* or NULL */
    size_t *inputs;            /* of the metric: entries, all of them before this one */
    unsigned group;            /* entries that share a number must count together, and apart from others */
};

struct psc_event_list {
    PSC_ARRAY(struct psc_event_list_entry) entries;
    PSC_ARRAY(size_t) shown; /* the entries that were named, in that order */
    unsigned group_count;
    bool has_time;
};

/* After a failure, psc_event_list_rewind() takes back what was added. */
int psc_event_list_add(struct psc_event_list *evlist, const psc_catalog *catalog, const char *names,
                       psc_schedule schedule);

/* Returns to the state of which `earlier` is a plain copy. */
void psc_event_list_rewind(struct psc_event_list *evlist, const struct psc_event_list *earlier);
void psc_event_list_release(struct psc_event_list *evlist);

bool psc_event_list_shows(const struct psc_event_list *evlist, size_t entry);

static inline bool psc_entry_is_time(const struct psc_event_list_entry *entry)
{
    return entry->event.per_nanosecond != 0;
}

/* task-clock or cpu-clock. */
static inline bool psc_entry_is_clock(const struct psc_event_list_entry *entry)
{
    const struct psc_event_encoding *encoding = entry->event.encodings.items;
    return entry->event.encodings.count == 1 && encoding->type == PERF_TYPE_SOFTWARE &&
           (encoding->config == PERF_COUNT_SW_TASK_CLOCK || encoding->config == PERF_COUNT_SW_CPU_CLOCK);
}

/* In the unit of a time entry. It divides, since 1e9 is exact in a double and 1e-9 is not. */
static inline double psc_entry_time(const struct psc_event_list_entry *entry, uint64_t nanoseconds)
{
    return (double)nanoseconds / round(1 / entry->event.per_nanosecond);
}

#endif
