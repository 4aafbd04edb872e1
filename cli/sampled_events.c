#include "sampled_events.h"

#include "cli.h"

#include <stdlib.h>
#include <string.h>

static char *allocate(size_t size)
{
    char *text = malloc(size);
    if (!text)
        exit(fail("out of memory"));
    return text;
}

/* The length of the name of the cycles event at the start of `event`, or 0. */
static size_t cycles_name_length(const char *event)
{
    const size_t length = strcspn(event, ",:/}");
    const size_t prefix = strncmp(event, "cpu-", 4) == 0 ? 4 : 0;
    return length == prefix + 6 && strncmp(event + prefix, "cycles", 6) == 0 ? length : 0;
}

/* Copies what follows a name, such as ":upp" or "/period=9/upp", without the precision: a clock has none. */
static const char *copy_settings(const char *from, char **to)
{
    const char *terms_end = *from == '/' ? strchr(from + 1, '/') : NULL;
    if (terms_end) {
        *to = mempcpy(*to, from, (size_t)(terms_end + 1 - from));
        from = terms_end + 1;
    }
    for (; *from && *from != ',' && *from != '}'; from++) {
        if (*from != 'p' && *from != 'P')
            *(*to)++ = *from;
    }
    if ((*to)[-1] == ':')
        --*to;
    return from;
}

bool replace_cycles(const char **events)
{
    char *const replaced = allocate(2 * strlen(*events) + 1), *to = replaced;
    bool has_cycles = false;
    for (const char *from = *events; *from;) {
        const size_t length = from == *events || strchr(",{ ", from[-1]) ? cycles_name_length(from) : 0;
        if (!length) {
            *to++ = *from++;
            continue;
        }
        has_cycles = true;
        to = stpcpy(to, "cpu-clock");
        from = copy_settings(from + length, &to);
    }
    *to = '\0';
    *events = NULL;
    append_to_list(events, replaced);
    free(replaced);
    return has_cycles;
}

/* The first comma that is not among the terms of an event, or `end`. An address's "/8" begins no terms. */
static const char *end_of_event(const char *event, const char *end)
{
    const bool has_terms = strncmp(event, "mem:", strlen("mem:")) != 0;
    for (bool is_in_terms = false; event < end && (*event != ',' || is_in_terms); event++)
        is_in_terms ^= has_terms && *event == '/';
    return event;
}

/* Adds the events from `first` to `end`, as a group with those of `modifiers` that are not S. */
static void append_group(const char **list, const char *first, const char *end, const char *modifiers)
{
    char *const group = allocate((size_t)(end - first) + strlen(modifiers) + sizeof "{}:");
    char *to = stpcpy(mempcpy(stpcpy(group, "{"), first, (size_t)(end - first)), "}:");
    for (; *modifiers; modifiers++) {
        if (*modifiers != 'S')
            *to++ = *modifiers;
    }
    to[to[-1] == ':' ? -1 : 0] = '\0';
    append_to_list(list, group);
    free(group);
}

void split_leader_sampling(const char **events, const char **counters)
{
    const char *group = *events, *end = group;
    while ((end = strstr(end, "}:")) && !memchr(end, 'S', strcspn(end, ",")))
        end++;
    if (!end)
        return;
    if (*group != '{' || strchr(group, '}') != end || strchr(end, ','))
        exit(usage_error("a group with :S must be the only event; to read the same counters into the samples "
                         "of several events, use --counters"));

    const char *leader_end = end_of_event(group + 1, end), *modifiers = end + 2;
    *events = NULL;
    append_group(events, group + 1, leader_end, modifiers);
    if (leader_end < end)
        append_group(counters, leader_end + 1, end, modifiers);
}

void refuse_absent_event_term(const char *events)
{
    static const char *const terms[] = {"call-graph=", "stack-size=", "max-stack="};
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++) {
        if (strstr(events, terms[i]))
            exit(usage_error("record does not have perf's term %s; give -g or --call-graph, for all events",
                             terms[i]));
    }
}
