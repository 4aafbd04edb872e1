/*
 * The threads' trees become one. Their stacks are taken in the order of the slices that first had them, which
 * is the order in which one thread would have met them: so no output depends on the number of threads.
 */
#include "profile/collect.h"

/* How one thread's numbers translate into the profile's. 0 is not yet known for a site, which is stored
 * plus 1. */
struct translation {
    uint32_t *sites;
    uint32_t **nodes; /* of each event */
};

struct combining {
    psc_profile *profile;
    struct psc_collector *collectors;
    struct translation *translations;
    PSC_ARRAY(struct psc_new_stacks) ranges;
};

/* A helper's strings end with its pass. */
static bool keep_string(psc_profile *profile, const char **string)
{
    return !*string || (*string = psc_pass_intern(profile->pass, *string));
}

static int add_counts(psc_profile_event *summary, const psc_profile_event *part)
{
    if (!summary->samples || part->first_time < summary->first_time)
        summary->first_time = part->first_time;
    if (part->last_time > summary->last_time)
        summary->last_time = part->last_time;
    summary->samples += part->samples;
    summary->unweighed += part->unweighed;
    summary->truncated += part->truncated;
    return psc_add_weight(summary, part->weight);
}

static int add_totals(psc_profile *profile, struct psc_collector *collector)
{
    int error = 0;
    for (size_t i = 0; !error && i < profile->events.count; i++) {
        struct psc_event_profile *event = &profile->events.items[i], *part = &collector->events[i];
        if (part->summary.samples && !(error = psc_stack_tree_finish(&part->stacks)))
            error = add_counts(&event->summary, &part->summary);
    }
    return error;
}

static int64_t translate_site(struct combining *combining, uint32_t thread, uint32_t site)
{
    psc_profile *profile = combining->profile;
    const struct psc_collector *collector = &combining->collectors[thread];
    if (site & PSC_CONTEXT_SITE) {
        struct psc_context context = collector->contexts.items[site & ~PSC_CONTEXT_SITE];
        if (!keep_string(profile, &context.command) || !keep_string(profile, &context.label))
            return -ENOMEM;
        return psc_context_site(&profile->contexts, &context);
    }
    if (thread == 0)
        return site;
    uint32_t *known = &combining->translations[thread].sites[site];
    if (!*known) {
        const int64_t own =
            psc_resolver_import_site(profile->resolver, psc_pass_resolver(collector->pass), site);
        if (own < 0)
            return own;
        *known = (uint32_t)own + 1;
    }
    return *known - 1;
}

static int add_stacks(struct combining *combining, const struct psc_new_stacks *range)
{
    struct psc_stack_tree *tree = &combining->profile->events.items[range->event].stacks;
    const struct psc_stack_tree *part = &combining->collectors[range->thread].events[range->event].stacks;
    uint32_t **nodes = &combining->translations[range->thread].nodes[range->event];
    if ((!tree->count && psc_stack_tree_begin(tree) < 0) ||
        (!*nodes && !(*nodes = psc_calloc(part->count, sizeof **nodes))))
        return -ENOMEM;
    for (uint32_t i = range->begin ? range->begin : 1; i < range->end; i++) {
        const struct psc_stack_node *node = &part->items[i];
        const int64_t site = translate_site(combining, range->thread, node->site);
        uint32_t at = (*nodes)[node->parent];
        if (site < 0 || psc_stack_tree_descend(tree, &at, (uint32_t)site) < 0)
            return -ENOMEM;
        (*nodes)[i] = at;
        tree->items[at].samples += node->samples;
        tree->items[at].weight += node->weight;
    }
    return 0;
}

static int compare_slices(const void *left, const void *right)
{
    const struct psc_new_stacks *a = left, *b = right;
    return (a->slice > b->slice) - (a->slice < b->slice);
}

static int add_all_stacks(struct combining *combining, size_t count)
{
    const psc_profile *profile = combining->profile;
    for (size_t i = 0; i < count; i++) {
        const struct psc_collector *collector = &combining->collectors[i];
        struct translation *translation = &combining->translations[i];
        if (!(translation->sites =
                  psc_calloc(psc_pass_resolver(collector->pass)->sites.count, sizeof *translation->sites)) ||
            !(translation->nodes = psc_calloc(profile->events.count, sizeof *translation->nodes)))
            return -ENOMEM;
        PSC_EACH (range, &collector->new_stacks) {
            if (psc_array_push(&combining->ranges, *range) < 0)
                return -ENOMEM;
        }
    }
    if (combining->ranges.count)
        qsort(combining->ranges.items, combining->ranges.count, sizeof *combining->ranges.items,
              compare_slices);
    PSC_EACH (range, &combining->ranges) {
        if (add_stacks(combining, range) < 0)
            return -ENOMEM;
    }
    PSC_EACH (event, &profile->events) {
        if (event->stacks.count && psc_stack_tree_finish(&event->stacks) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int merge_trees(psc_profile *profile, struct psc_collector *collectors, size_t count)
{
    struct combining combining = {
        profile, collectors, psc_calloc(count, sizeof *combining.translations), {0}};
    const int error = combining.translations ? add_all_stacks(&combining, count) : -ENOMEM;
    for (size_t i = 0; combining.translations && i < count; i++) {
        for (size_t j = 0; combining.translations[i].nodes && j < profile->events.count; j++)
            free(combining.translations[i].nodes[j]);
        free(combining.translations[i].nodes);
        free(combining.translations[i].sites);
    }
    free(combining.translations);
    psc_array_release(&combining.ranges);
    return error;
}

static void take_trees(psc_profile *profile, struct psc_collector *collector)
{
    profile->contexts = collector->contexts;
    collector->contexts = (struct psc_contexts){0};
    for (size_t i = 0; i < profile->events.count; i++) {
        profile->events.items[i].stacks = collector->events[i].stacks;
        collector->events[i].stacks = (struct psc_stack_tree){0};
    }
}

int psc_profile_combine(psc_profile *profile, struct psc_collector *collectors, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const int error = add_totals(profile, &collectors[i]);
        if (error)
            return error;
    }
    if (count > 1)
        return merge_trees(profile, collectors, count);
    take_trees(profile, collectors);
    return 0;
}
