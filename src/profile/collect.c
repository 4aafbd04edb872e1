/* Reading the recording. Most of this runs for each sample, and nothing looks up a name. */
#include "profile/collect.h"

#include "pass/split.h"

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

int psc_add_weight(psc_profile_event *summary, uint64_t weight)
{
    /* Every other sum is a part of this one, and pprof's are signed. */
    if (weight > INT64_MAX - summary->weight)
        return psc_fail(EOVERFLOW, "the weights of %s add up to more than 2^63; weigh by samples instead",
                        summary->name);
    summary->weight += weight;
    return 0;
}

bool psc_weigh_sample(psc_weighting weighting, const psc_sample *sample, uint64_t *weight)
{
    *weight = weighting == PSC_WEIGH_SAMPLES;
    if (weighting != PSC_WEIGH_PERIOD || !psc_sample_has(sample, PSC_PERIOD))
        return weighting == PSC_WEIGH_LATENCY ? find_latency(sample, weight) : *weight != 0;
    *weight = sample->period;
    return true;
}

static int weigh(struct psc_event_profile *event, const psc_sample *sample, uint64_t *weight)
{
    event->summary.unweighed += !psc_weigh_sample(event->weighting, sample, weight);
    if (!event->summary.samples++)
        event->summary.first_time = sample->timestamp;
    event->summary.last_time = sample->timestamp;
    return psc_add_weight(&event->summary, *weight);
}

static int64_t context_site_of(struct psc_collector *collector, const psc_sample *sample)
{
    const unsigned keys = collector->profile->keys;
    const bool has_thread = psc_sample_has(sample, PSC_THREAD_ID);
    const pid_t thread = has_thread ? sample->thread_id : PSC_UNKNOWN;
    struct psc_context context = {
        .command = keys & PSC_KEY_COMMAND ? psc_pass_command(collector->pass, thread) : NULL,
        .process = keys & PSC_KEY_PROCESS && has_thread ? sample->process_id : PSC_UNKNOWN,
        .thread = keys & PSC_KEY_THREAD ? thread : PSC_UNKNOWN,
        .cpu =
            keys & PSC_KEY_CPU && psc_sample_has(sample, PSC_CPU_ID) ? (int32_t)sample->cpu_id : PSC_UNKNOWN,
    };
    if (keys & PSC_KEY_LABEL && sample->label &&
        !(context.label = psc_pass_intern(collector->pass, sample->label)))
        return -ENOMEM;
    return psc_context_site(&collector->contexts, &context);
}

static int find_sites(const psc_profile *profile, struct psc_resolver *resolver, const psc_sample *sample)
{
    if (!profile->excludes_callers)
        return psc_resolver_stack(resolver, sample);
    const int64_t site = psc_resolver_sampled_site(resolver, sample);
    resolver->stack.count = 0;
    return site < 0 ? (int)site : psc_array_push(&resolver->stack, (uint32_t)site);
}

static int add_sample(struct psc_collector *collector, struct psc_resolver *resolver,
                      const psc_sample *sample)
{
    struct psc_event_profile *event =
        &collector->events[collector->events[sample->event_index].first_of_name];
    uint64_t weight;
    int error = weigh(event, sample, &weight);
    if (error || (error = find_sites(collector->profile, resolver, sample)))
        return error;
    if (!event->stacks.count && psc_stack_tree_begin(&event->stacks) < 0)
        return -ENOMEM;

    if (collector->profile->keys & PSC_CONTEXT_KEYS) {
        const int64_t site = context_site_of(collector, sample);
        if (site < 0 || psc_array_push(&resolver->stack, (uint32_t)site) < 0)
            return -ENOMEM;
    }
    event->summary.truncated += resolver->is_stack_truncated;
    return psc_stack_tree_add(&event->stacks, resolver->stack.items, resolver->stack.count, weight);
}

static int note_new_stacks(struct psc_collector *collector, size_t thread, size_t slice)
{
    for (uint32_t i = 0; i < collector->profile->events.count; i++) {
        struct psc_stack_tree *tree = &collector->events[i].stacks;
        if (tree->count && psc_stack_tree_flush(tree) < 0)
            return -ENOMEM;
        const struct psc_new_stacks range = {slice, (uint32_t)thread, i, collector->known_stacks[i],
                                             (uint32_t)tree->count};
        collector->known_stacks[i] = range.end;
        if (range.begin < range.end && psc_array_push(&collector->new_stacks, range) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int read_slice(void *collectors, size_t thread, size_t slice)
{
    struct psc_collector *collector = (struct psc_collector *)collectors + thread;
    struct psc_resolver *resolver = psc_pass_resolver(collector->pass);
    int error = 0;
    for (const psc_sample *sample; !error && (sample = psc_pass_next(collector->pass));)
        error = add_sample(collector, resolver, sample);
    return error ? error : note_new_stacks(collector, thread, slice);
}

static int init_collector(struct psc_collector *collector, const psc_profile *profile, struct psc_pass *pass)
{
    const size_t count = profile->events.count;
    collector->profile = profile;
    collector->pass = pass;
    if (!(collector->known_stacks = psc_calloc(count, sizeof *collector->known_stacks)) ||
        !(collector->events = psc_calloc(count, sizeof *collector->events)))
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        collector->events[i] = profile->events.items[i]; /* nothing in it is allocated yet */
    return 0;
}

static void release_collector(struct psc_collector *collector)
{
    for (size_t i = 0; collector->events && i < collector->profile->events.count; i++)
        psc_event_profile_release(&collector->events[i]);
    free(collector->events);
    free(collector->known_stacks);
    psc_contexts_release(&collector->contexts);
    psc_array_release(&collector->new_stacks);
}

int psc_profile_collect(psc_profile *profile)
{
    struct psc_pass_split *split = psc_split_new(profile->pass);
    if (!split)
        return psc_negative_errno();
    const size_t count = psc_split_thread_count(split);
    struct psc_collector *collectors = psc_calloc(count, sizeof *collectors);
    int error = collectors ? 0 : -ENOMEM;
    for (size_t i = 0; !error && i < count; i++)
        error = init_collector(&collectors[i], profile, psc_split_pass(split, i));
    if (!error)
        error = psc_split_run(split, read_slice, collectors);
    if (!error)
        error = psc_profile_combine(profile, collectors, count);
    for (size_t i = 0; collectors && i < count; i++)
        release_collector(&collectors[i]);
    free(collectors);
    psc_split_free(split);
    return error;
}
