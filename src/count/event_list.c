#include "count/event_list.h"

#include <string.h>

/* How one name of a list is to be added. */
struct placement {
    const psc_catalog *catalog;
    unsigned group;
    bool is_alone; /* in its group, so that any other group can_reuse as well */
};

static void release_entry(struct psc_event_list_entry *entry)
{
    free(entry->typed);
    free(entry->name);
    psc_event_release(&entry->event);
    psc_metric_free(entry->metric);
    free(entry->inputs);
}

static bool has_name(const struct psc_event_list *evlist, const char *name)
{
    PSC_EACH (entry, &evlist->entries) {
        if (strcmp(entry->name, name) == 0)
            return true;
    }
    return false;
}

/* An event that two groups both need is counted twice, the second time as "name#2". */
static char *unique_name(const struct psc_event_list *evlist, const char *wanted)
{
    char *name = psc_strdup(wanted);
    for (size_t number = 2; name && has_name(evlist, name); number++) {
        free(name);
        name = psc_strprintf("%s#%zu", wanted, number);
    }
    return name;
}

/* Takes over `entry`, also on a failure. */
static int append(struct psc_event_list *evlist, struct psc_event_list_entry *entry, const char *typed,
                  size_t *index)
{
    *index = evlist->entries.count;
    entry->typed = psc_strdup(typed);
    entry->name = unique_name(evlist, entry->metric ? typed : entry->event.name);
    int error = entry->typed && entry->name ? 0 : -ENOMEM;
    if (!error && *index == PSC_MAX_ENTRIES)
        error = psc_fail(E2BIG, "cannot add '%s': a counter holds at most %d names; use a second counter",
                         typed, PSC_MAX_ENTRIES);
    if (!error)
        error = psc_array_push(&evlist->entries, *entry);
    if (error)
        release_entry(entry);
    return error;
}

static bool can_reuse(const struct psc_event_list_entry *entry, const struct placement *placement)
{
    return !placement->group || !entry->group || entry->group == placement->group || placement->is_alone;
}

static bool find(const struct psc_event_list *evlist, const char *typed, bool is_metric,
                 const struct placement *placement, size_t *index)
{
    PSC_EACH (entry, &evlist->entries) {
        *index = (size_t)(entry - evlist->entries.items);
        if ((entry->metric != NULL) == is_metric && strcmp(entry->typed, typed) == 0 &&
            can_reuse(entry, placement))
            return true;
    }
    return false;
}

static int add_event(struct psc_event_list *evlist, const char *typed, const struct placement *placement,
                     size_t *index)
{
    if (!find(evlist, typed, false, placement, index)) {
        struct psc_event_list_entry fresh = {0};
        int error = psc_event_resolve(placement->catalog, typed, &fresh.event);
        if (error || (error = append(evlist, &fresh, typed, index)))
            return error;
    }
    struct psc_event_list_entry *entry = &evlist->entries.items[*index];
    evlist->has_time |= psc_entry_is_time(entry);
    if (!entry->group && entry->event.encodings.count)
        entry->group = placement->group;
    return 0;
}

static int add_metric(struct psc_event_list *evlist, const char *typed, struct placement placement,
                      size_t *index)
{
    if (find(evlist, typed, true, &placement, index))
        return 0;
    struct psc_event_list_entry entry = {.metric = psc_metric_new(placement.catalog, typed)};
    if (!entry.metric)
        return psc_negative_errno();

    if (placement.is_alone)
        placement.group = 0; /* the plan keeps the inputs together as far as they fit */
    const size_t count = psc_metric_input_count(entry.metric);
    entry.inputs = psc_calloc(count, sizeof *entry.inputs);
    int error = entry.inputs ? 0 : -ENOMEM;
    for (size_t i = 0; !error && i < count; i++)
        error = add_event(evlist, psc_metric_input(entry.metric, i), &placement, &entry.inputs[i]);
    if (!error)
        return append(evlist, &entry, typed, index);
    release_entry(&entry);
    return error;
}

bool psc_event_list_shows(const struct psc_event_list *evlist, size_t entry)
{
    PSC_EACH (shown, &evlist->shown) {
        if (*shown == entry)
            return true;
    }
    return false;
}

static int add_name(struct psc_event_list *evlist, const char *typed, const struct placement *placement)
{
    size_t index = 0;
    const int error = psc_catalog_has_metric(placement->catalog, typed)
                          ? add_metric(evlist, typed, *placement, &index)
                          : add_event(evlist, typed, placement, &index);
    return error || psc_event_list_shows(evlist, index) ? error : psc_array_push(&evlist->shown, index);
}

int psc_event_list_add(struct psc_event_list *evlist, const psc_catalog *catalog, const char *names,
                       psc_schedule schedule)
{
    struct psc_name_list list = {0};
    int error = psc_name_list_parse(&list, names);
    if (!error)
        error = psc_name_list_expand(&list, catalog);
    for (size_t i = 0; !error && i < list.count; i++) {
        const unsigned braces = schedule == PSC_SCHEDULE_GROUP ? 1 : list.items[i].group;
        struct placement placement = {.catalog = catalog,
                                      .is_alone = !braces && schedule == PSC_SCHEDULE_SEPARATE};
        const bool continues =
            i > 0 && braces && (schedule == PSC_SCHEDULE_GROUP || list.items[i - 1].group == braces);
        if (braces || placement.is_alone)
            placement.group = continues ? evlist->group_count : ++evlist->group_count;
        error = add_name(evlist, list.items[i].name, &placement);
    }
    psc_name_list_release(&list);
    return error;
}

void psc_event_list_rewind(struct psc_event_list *evlist, const struct psc_event_list *earlier)
{
    while (evlist->entries.count > earlier->entries.count)
        release_entry(&evlist->entries.items[--evlist->entries.count]);
    PSC_EACH (entry, &evlist->entries) {
        if (entry->group > earlier->group_count)
            entry->group = 0;
    }
    evlist->shown.count = earlier->shown.count;
    evlist->group_count = earlier->group_count;
    evlist->has_time = earlier->has_time;
}

void psc_event_list_release(struct psc_event_list *evlist)
{
    psc_event_list_rewind(evlist, &(struct psc_event_list){0});
    psc_array_release(&evlist->entries);
    psc_array_release(&evlist->shown);
}
