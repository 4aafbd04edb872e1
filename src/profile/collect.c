/* The pass over the recording. Everything here runs for each sample, and nothing looks up a name. */
#include "profile/profile.h"
#include "recording/access.h"

#include <string.h>

/* Intel gives the latency of every load, and AMD that of a miss. */
static bool find_latency(const psc_sample *sample, uint64_t *latency)
{
    const psc_data_access *access =
        psc_sample_has(sample, PSC_DATA_ACCESS_LATENCY) ? sample->data_access : NULL;
    if (access && access->cache_access_latency >= 0)
        *latency = (uint64_t)access->cache_access_latency;
    else if (access && access->cache_miss_latency >= 0)
        *latency = (uint64_t)access->cache_miss_latency;
    else if (psc_sample_has(sample, PSC_WEIGHT) && sample->weight)
        *latency = sample->weight;
    else
        return false;
    return true;
}

static int weigh(struct psc_event_profile *event, const psc_sample *sample, uint64_t *weight)
{
    *weight = event->weighting == PSC_WEIGH_SAMPLES;
    if (event->weighting == PSC_WEIGH_PERIOD && psc_sample_has(sample, PSC_PERIOD))
        *weight = sample->period;
    else if (event->weighting == PSC_WEIGH_LATENCY ? !find_latency(sample, weight) : !*weight)
        event->summary.unweighed++;

    /* Every other sum is a part of this one, and pprof's are signed. */
    if (*weight > INT64_MAX - event->summary.weight)
        return psc_fail(EOVERFLOW, "the weights of %s add up to more than 2^63; weigh by samples instead",
                        event->summary.name);
    event->summary.weight += *weight;
    event->summary.samples++;
    return 0;
}

/* Returns the index of the thread's name, or -ENOMEM. */
static int64_t add_to_timeline(psc_profile *profile, struct psc_event_profile *event,
                               const psc_sample *sample)
{
    const bool has_thread = psc_sample_has(sample, PSC_THREAD_ID);
    const pid_t thread = has_thread ? sample->thread_id : -1;
    struct psc_timeline *timeline =
        psc_timeline_of(&event->timelines, has_thread ? sample->process_id : -1, thread);
    const int64_t name = timeline ? psc_thread_name(&profile->threads, thread) : -ENOMEM;
    if (name < 0)
        return -ENOMEM;
    timeline->name = (uint32_t)name;
    timeline->samples++;
    timeline->buckets[psc_time_bucket(&profile->axis, sample->timestamp)]++;
    return name;
}

static int add_sample(psc_profile *profile, const psc_sample *sample, bool by_command)
{
    struct psc_event_profile *event =
        &profile->events.items[profile->events.items[sample->event_index].namesake];
    struct psc_resolver *resolver = profile->resolver;
    uint64_t weight;
    int error = weigh(event, sample, &weight);
    if (!error)
        error = psc_resolver_stack(resolver, sample);
    const int64_t name = error ? error : add_to_timeline(profile, event, sample);
    if (name < 0)
        return (int)name;

    if (by_command && psc_array_push(&resolver->stack, PSC_COMMAND_SITE | (uint32_t)name) < 0)
        return -ENOMEM;
    event->summary.truncated += resolver->is_stack_truncated;
    return psc_stack_tree_add(&event->stacks, resolver->stack.items, resolver->stack.count, weight);
}

static bool is_wanted(const psc_sample *sample, const psc_profile_options *options)
{
    return (!options->event || strcmp(sample->event_name, options->event) == 0) &&
           (!options->label || strcmp(sample->label ? sample->label : "", options->label) == 0);
}

static int add_record(psc_profile *profile, const psc_sample *record, const psc_profile_options *options)
{
    switch (record->kind) {
    case PSC_RECORD_SAMPLE:
        return is_wanted(record, options) ? add_sample(profile, record, options->by_command) : 0;
    case PSC_RECORD_LOSS:
        profile->lost[psc_time_bucket(&profile->axis, record->timestamp)] += record->loss->count;
        return 0;
    case PSC_RECORD_THROTTLE:
        profile->throttled[psc_time_bucket(&profile->axis, record->timestamp)] +=
            record->throttle->is_throttle == PSC_YES;
        return 0;
    case PSC_RECORD_TASK:
        if (psc_threads_update(&profile->threads, record->task) < 0)
            return -ENOMEM;
        return psc_resolver_update(profile->resolver, record);
    default:
        return psc_resolver_update(profile->resolver, record);
    }
}

int psc_profile_collect(psc_profile *profile, const psc_profile_options *options)
{
    psc_cursor *cursor = psc_cursor_new(profile->recording);
    if (!cursor)
        return psc_negative_errno();
    const uint64_t weights =
        options->weighting == PSC_WEIGH_LATENCY ? PSC_DATA_ACCESS_LATENCY | PSC_WEIGHT : PSC_PERIOD;
    psc_cursor_select(cursor, PSC_RECORD_SAMPLE | PSC_RECORD_LOSS | PSC_RECORD_THROTTLE | PSC_RESOLVER_KINDS);
    psc_cursor_limit(cursor, PSC_STACK_VALUES | weights | (options->label ? PSC_LABEL : 0));
    psc_cursor_report_progress(cursor, options->progress, options->progress_context);

    int error = 0;
    for (const psc_sample *record; !error && (record = psc_cursor_next(cursor));)
        error = add_record(profile, record, options);
    if (!error)
        error = psc_cursor_error(cursor);
    psc_cursor_free(cursor);
    PSC_EACH (event, &profile->events) {
        psc_timelines_finish(&event->timelines);
        if (!error)
            error = psc_stack_tree_finish(&event->stacks);
    }
    return error;
}
