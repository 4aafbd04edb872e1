#include "profile/profile.h"

#include "base/options.h"
#include "recording/access.h"

#include <inttypes.h>
#include <string.h>

static const char *unit_of(const psc_recorded_event *recorded, psc_weighting weighting)
{
    if (weighting == PSC_WEIGH_PERIOD)
        return recorded->mechanism == PSC_MECHANISM_TIMER ? "nanoseconds" : "events";
    return weighting == PSC_WEIGH_LATENCY ? "cycles" : "samples";
}

static struct psc_event_profile describe_event(const psc_recorded_event *recorded, psc_weighting weighting)
{
    if (weighting == PSC_WEIGH_DEFAULT)
        weighting = recorded->values & PSC_PERIOD ? PSC_WEIGH_PERIOD : PSC_WEIGH_SAMPLES;
    return (struct psc_event_profile){
        .summary = {.name = recorded->name,
                    .unit = unit_of(recorded, weighting),
                    .user_only = recorded->user_only,
                    .has_callers = recorded->values & (PSC_CALLCHAIN | PSC_USER_STACK)},
        .weighting = weighting};
}

struct event_key {
    const struct psc_event_profile *events;
    const psc_profile_event *summary;
};

static bool is_namesake(const void *key, uint32_t index)
{
    const struct event_key *wanted = key;
    const psc_profile_event *a = &wanted->events[index].summary, *b = wanted->summary;
    return strcmp(a->name, b->name) == 0 && strcmp(a->unit, b->unit) == 0 && a->user_only == b->user_only &&
           a->has_callers == b->has_callers;
}

/* On a hybrid CPU a sampler's trigger is an event for each type of core, all of one name. They are one here.
 */
static int add_event(psc_profile *profile, struct map *by_name, struct psc_event_profile event)
{
    const size_t index = profile->events.count;
    const uint32_t hash = psc_hash_bytes(event.summary.name, strlen(event.summary.name));
    event.namesake =
        psc_map_find(by_name, hash, is_namesake, &(struct event_key){profile->events.items, &event.summary});
    if (event.namesake == PSC_MAP_NONE) {
        event.namesake = (uint32_t)index;
        if (psc_map_add(by_name, hash, index) < 0)
            return -ENOMEM;
    }
    if (psc_array_push(&profile->events, event) < 0)
        return -ENOMEM;
    return psc_stack_tree_begin(&profile->events.items[index].stacks);
}

static int add_events(psc_profile *profile, psc_weighting weighting)
{
    struct map by_name = {0};
    const psc_recorded_event *recorded;
    int error = 0;
    for (size_t i = 0; !error && (recorded = psc_recording_event(profile->recording, i)); i++)
        error = add_event(profile, &by_name, describe_event(recorded, weighting));
    psc_map_release(&by_name);
    return error;
}

static void release_event(struct psc_event_profile *event)
{
    PSC_EACH (row, &event->rows)
        free(row->label);
    psc_array_release(&event->rows);
    psc_stack_tree_release(&event->stacks);
    psc_array_release(&event->ranking);
    psc_array_release(&event->calls);
    psc_timelines_release(&event->timelines);
}

static void drop_empty_events(psc_profile *profile)
{
    size_t kept = 0;
    PSC_EACH (event, &profile->events) {
        if (event->summary.samples)
            profile->events.items[kept++] = *event;
        else
            release_event(event);
    }
    profile->events.count = kept;
}

int psc_fail_unknown_event(const psc_recording *recording, const char *name)
{
    char list[PSC_MESSAGE_SIZE / 2] = "";
    const psc_recorded_event *event;
    for (size_t i = 0; (event = psc_recording_event(recording, i)); i++) {
        const size_t length = strlen(list);
        if (event->samples)
            snprintf(list + length, sizeof list - length, "%s%s", length ? ", " : "", event->name);
    }
    return psc_fail(ENOENT, "there are no samples of the event '%s'; the recording has %s", name,
                    *list ? list : "none");
}

/* An empty or weightless profile where something particular was asked for is more likely a mistake. */
static int check_selection(const psc_profile *profile, const psc_profile_options *options)
{
    if (!profile->events.count && options->label)
        return psc_fail(ENOENT, "no sample%s%s has the label '%s'", options->event ? " of " : "",
                        options->event ? options->event : "", options->label);
    if (!profile->events.count)
        return options->event ? psc_fail_unknown_event(profile->recording, options->event) : 0;

    PSC_EACH (event, &profile->events) {
        if (event->summary.unweighed < event->summary.samples)
            return 0;
    }
    if (options->weighting == PSC_WEIGH_LATENCY)
        return psc_fail(ENODATA,
                        "no sample has a latency: that takes a memory event on PEBS or IBS hardware, "
                        "recorded with data_access_latency; weigh by period or samples instead");
    return psc_fail(ENODATA, "no sample has a period; weigh by samples instead");
}

static int add_warnings(struct warnings *warnings, const struct psc_event_profile *event)
{
    const psc_profile_event *summary = &event->summary;
    if (summary->unweighed &&
        psc_warn(warnings, "%" PRIu64 " of %" PRIu64 " samples of %s have no %s and weigh nothing",
                 summary->unweighed, summary->samples, summary->name,
                 event->weighting == PSC_WEIGH_LATENCY ? "latency" : "period") < 0)
        return -ENOMEM;
    if (!summary->truncated)
        return 0;
    return psc_warn(warnings,
                    "%" PRIu64 " of %" PRIu64
                    " stacks of %s lack their outer callers: they are deeper than what was recorded, "
                    "or code on them is missing or has no unwind tables",
                    summary->truncated, summary->samples, summary->name);
}

static int build(psc_profile *profile, const psc_profile_options *options)
{
    profile->axis = psc_time_axis(psc_recording_describe(profile->recording));
    int error = add_events(profile, options->weighting);
    if (!error)
        error = psc_profile_collect(profile, options);
    if (error)
        return error;
    drop_empty_events(profile);
    psc_spaces_release(&profile->resolver->spaces);

    error = check_selection(profile, options);
    for (size_t i = 0; i < profile->events.count && !error; i++) {
        error = psc_profile_fold(profile, &profile->events.items[i]);
        if (!error)
            error = psc_profile_rank(&profile->events.items[i]);
        if (!error)
            error = add_warnings(&profile->warnings, &profile->events.items[i]);
    }
    return error ? error : psc_warnings_append(&profile->warnings, psc_resolver_warnings(profile->resolver));
}

psc_profile *psc_profile_new(const psc_recording *recording, const psc_profile_options *options)
{
    psc_profile_options chosen;
    if (psc_options_read(&chosen, options) < 0)
        return NULL;
    if ((unsigned)chosen.weighting > PSC_WEIGH_LATENCY)
        return psc_fail_null(EINVAL, "%d is not a psc_weighting", (int)chosen.weighting);

    psc_profile *profile = psc_calloc(1, sizeof *profile);
    if (!profile)
        return NULL;
    profile->resolver = psc_resolver_new(recording, chosen.symbols);
    if (profile->resolver)
        profile->recording = psc_recording_retain(recording);
    const int error = profile->resolver ? build(profile, &chosen) : psc_negative_errno();
    if (!error)
        return profile;
    psc_profile_free(profile);
    errno = -error;
    return NULL;
}

void psc_profile_free(psc_profile *profile)
{
    if (!profile)
        return;
    PSC_EACH (event, &profile->events)
        release_event(event);
    psc_array_release(&profile->events);
    psc_threads_release(&profile->threads);
    psc_warnings_release(&profile->warnings);
    psc_resolver_free(profile->resolver);
    psc_recording_free(profile->recording);
    free(profile);
}

const psc_profile_event *psc_profile_event_at(const psc_profile *profile, size_t event)
{
    return event < profile->events.count ? &profile->events.items[event].summary : NULL;
}

const psc_function *psc_profile_function(const psc_profile *profile, size_t event, size_t rank)
{
    const bool exists = event < profile->events.count && rank < profile->events.items[event].ranking.count;
    return exists ? profile->events.items[event].ranking.items[rank] : NULL;
}

const char *psc_profile_warning(const psc_profile *profile, size_t index)
{
    return psc_warnings_at(&profile->warnings, index);
}

int psc_profile_view(const psc_profile *profile, const char *select, struct psc_profile_view *view)
{
    *view = (struct psc_profile_view){profile, profile->events.items, profile->events.count};
    if (!select)
        return 0;
    PSC_EACH (event, &profile->events) {
        if (strcmp(event->summary.name, select) == 0) {
            *view = (struct psc_profile_view){profile, event, 1};
            return 0;
        }
    }
    return psc_fail_unknown_event(profile->recording, select);
}
