/* Finding the types that are worth advice, and which of their members are used together. */
#include "memory/advice.h"

#include <math.h>

enum { FEWEST_SAMPLES = 30, MAX_PARTS = 4096 };

bool psc_is_worth_advice(const struct psc_layout_plan *plan, double low, double high)
{
    const double middle = (low + high) / 2;
    return middle >= FEWEST_SAMPLES && middle >= 0.04 * (double)plan->mapper->report->facts.samples;
}

static int list_names(const struct psc_layout_plan *plan, struct psc_report_advice *advice)
{
    struct psc_strset *strings = &plan->mapper->report->strings;
    PSC_EACH (part, &plan->order) {
        for (size_t i = 0; i < (*part)->member_count; i++) {
            const struct psc_declared_member *member = &(*part)->members[i];
            if (member->is_base || member->is_vtable_pointer || (!*member->name && member->bit_size))
                continue;
            const char *name = psc_strset_intern(strings, *member->name ? member->name : "(anonymous)");
            if (!name || psc_array_push(&advice->order, name) < 0)
                return -ENOMEM;
        }
    }
    return psc_array_push(&advice->order, NULL);
}

int psc_plan_advise(const struct psc_layout_plan *plan, const char *kind, char *declaration, char *evidence,
                    double low, double high)
{
    psc_memory_report *report = plan->mapper->report;
    const double all = (double)report->facts.samples;
    struct psc_report_advice advice = {.public = {.kind = kind,
                                                  .type = &plan->type->public,
                                                  .low = floor(100 * low / all) / 100,
                                                  .high = fmin(99, ceil(100 * high / all)) / 100}};
    advice.public.declaration = declaration ? psc_strset_intern(&report->strings, declaration) : NULL;
    advice.public.evidence = evidence ? psc_strset_intern(&report->strings, evidence) : NULL;
    free(declaration);
    free(evidence);
    if (advice.public.declaration && advice.public.evidence && list_names(plan, &advice) == 0) {
        advice.public.order = advice.order.items;
        if (psc_array_push(&report->advice, advice) == 0)
            return 1;
    }
    psc_array_release(&advice.order);
    return -ENOMEM;
}

/* Sites are joined into patterns by union and find. */
struct site_set {
    uint32_t parent;
    uint64_t waiting;
    size_t pattern; /* counted from 1 */
};

static uint32_t root_of(struct site_set *sets, uint32_t site)
{
    while (sets[site].parent != site)
        site = sets[site].parent = sets[sets[site].parent].parent;
    return site;
}

static bool is_of_plan(const struct psc_layout_plan *plan, struct psc_place place)
{
    return place.type != PSC_NOWHERE && plan->mapper->types.items[place.type].declared == plan->declared;
}

/* A loop over an array shows accesses to the next element too. */
static bool is_same_instance(const struct psc_layout_plan *plan, struct psc_place a, struct psc_place b)
{
    const uint64_t distance = a.start > b.start ? a.start - b.start : b.start - a.start;
    return is_of_plan(plan, b) && (!a.start || !b.start || distance <= 8 * plan->declared->size);
}

/* The access that the sample is about, if it is to the plan's type. Of several candidates, the first. */
static const struct psc_observation *subject_of(const struct psc_layout_plan *plan,
                                                const struct psc_observed_sample *sample,
                                                struct psc_place *place)
{
    const struct psc_observation *seen = psc_waited_for(plan->mapper, sample);
    if (!seen && sample->choice == PSC_IN_DOUBT)
        seen = psc_observations_of(plan->mapper, sample);
    if (!seen)
        return NULL;
    *place = psc_place_of(plan->mapper, sample, seen);
    return is_of_plan(plan, *place) ? seen : NULL;
}

static void join_sites(const struct psc_layout_plan *plan, struct site_set *sets)
{
    const struct psc_mapper *mapper = plan->mapper;
    for (uint32_t i = 0; i < mapper->sites.count; i++)
        sets[i].parent = i;
    PSC_EACH (sample, &mapper->samples) {
        struct psc_place place;
        const struct psc_observation *subject = subject_of(plan, sample, &place);
        if (!subject)
            continue;
        const uint32_t root = root_of(sets, subject->site);
        sets[root].waiting += sample->is_waiting ? psc_weight_of(mapper, sample) : 0;
        PSC_EACH_OBSERVATION (seen, mapper, sample) {
            const uint32_t other = root_of(sets, seen->site);
            if (other != root && is_same_instance(plan, place, psc_place_of(mapper, sample, seen))) {
                sets[other].parent = root;
                sets[root].waiting += sets[other].waiting;
            }
        }
    }
}

static void choose_patterns(struct psc_layout_plan *plan, struct site_set *sets)
{
    while (plan->pattern_count < PSC_MAX_PATTERNS) {
        struct site_set *best = NULL;
        for (uint32_t i = 0; i < plan->mapper->sites.count; i++)
            if (sets[i].parent == i && !sets[i].pattern && (!best || sets[i].waiting > best->waiting))
                best = &sets[i];
        if (!best || 200 * best->waiting <= plan->mapper->report->facts.samples)
            return;
        best->pattern = ++plan->pattern_count;
    }
}

static struct psc_movable *part_at(const struct psc_layout_plan *plan, uint64_t offset)
{
    struct psc_movable *part = plan->parts.items;
    for (size_t range = plan->parts.count; range > 1; range -= range / 2)
        part += range / 2 * (part[range / 2].offset <= offset);
    return part;
}

static void note_bytes(struct psc_movable *part, const struct psc_access_site *site, uint64_t offset)
{
    const bool is_whole = site->data.is_indexed || site->is_block || offset < part->offset;
    const uint64_t from = is_whole ? 0 : offset - part->offset,
                   until = is_whole ? part->size : from + (site->width ? site->width : 1);
    if (part->used_until == 0 || from < part->used_from)
        part->used_from = from;
    if (until > part->used_until)
        part->used_until = until;
}

/* A wide access, such as a copy, uses every member that it covers. */
static void note_use(struct psc_layout_plan *plan, const struct psc_observation *seen, uint64_t offset,
                     size_t pattern, bool is_sure)
{
    const struct psc_access_site *site = psc_site_of(plan->mapper, seen);
    const uint64_t from = site->is_block && site->data.type == plan->declared ? site->data.offset : offset;
    const uint64_t until =
        site->is_block && !site->width ? UINT64_MAX : from + (site->width ? site->width : 1);
    for (struct psc_movable *part = part_at(plan, from);
         part < plan->parts.items + plan->parts.count && part->offset < until; part++) {
        part->used[pattern] += is_sure;
        part->maybe_used |= 1U << pattern;
        note_bytes(part, site, from);
    }
}

static void note_threads(struct psc_layout_plan *plan, const struct psc_observed_sample *sample)
{
    PSC_EACH_OBSERVATION (seen, plan->mapper, sample) {
        const struct psc_place place = psc_place_of(plan->mapper, sample, seen);
        const uint64_t thread = UINT64_C(1) << sample->thread % 64;
        if (!is_of_plan(plan, place) || !sample->is_concurrent || seen->role == PSC_ROLE_SOMETIMES)
            continue;
        part_at(plan, place.offset)->users |= thread;
        part_at(plan, place.offset)->writers |= psc_site_of(plan->mapper, seen)->writes ? thread : 0;
    }
}

static void describe_patterns(struct psc_layout_plan *plan, struct site_set *sets)
{
    const struct psc_mapper *mapper = plan->mapper;
    PSC_EACH (sample, &mapper->samples) {
        struct psc_place place;
        const struct psc_observation *subject = subject_of(plan, sample, &place);
        const size_t pattern = subject ? sets[root_of(sets, subject->site)].pattern : 0;
        note_threads(plan, sample);
        if (!pattern)
            continue;
        const uint32_t weight = psc_weight_of(mapper, sample);
        const uint32_t misses = sample->is_waiting && !subject->is_contended ? weight : 0;
        plan->patterns[pattern - 1].samples += weight;
        plan->patterns[pattern - 1].waiting += misses;
        plan->patterns[pattern - 1].streaming += psc_site_of(mapper, subject)->spread.is_stream ? misses : 0;
        part_at(plan, place.offset)->waiting[pattern - 1] += misses;
        PSC_EACH_OBSERVATION (seen, mapper, sample) {
            const struct psc_place other = psc_place_of(mapper, sample, seen);
            if (!is_same_instance(plan, place, other))
                continue;
            note_use(plan, seen, other.offset, pattern - 1, seen->role != PSC_ROLE_SOMETIMES);
            if (other.other_offset != other.offset)
                note_use(plan, seen, other.other_offset, pattern - 1, seen->role != PSC_ROLE_SOMETIMES);
        }
    }
}

static int find_patterns(struct psc_layout_plan *plan)
{
    struct site_set *sets = psc_calloc(plan->mapper->sites.count, sizeof *sets);
    if (!sets)
        return -ENOMEM;
    join_sites(plan, sets);
    choose_patterns(plan, sets);
    describe_patterns(plan, sets);
    free(sets);
    return 0;
}

/* The layout of a packed struct is usually a format, and that with a virtual base is not its declaration's.
 */
static bool can_change(const struct psc_declaration *declaration)
{
    return declaration->members.count > 0 && declaration->members.count <= MAX_PARTS &&
           !declaration->is_packed && !declaration->has_virtual_base && *declaration->keyword != 'u';
}

static int make_plan(struct psc_layout_plan *plan)
{
    if (psc_data_type_declaration(plan->declared, &plan->declaration) < 0)
        return -ENOMEM;
    if (plan->declared->is_scalar || plan->declared->is_system)
        return psc_advise_padding(plan);
    if (!can_change(&plan->declaration))
        return 0;
    if (psc_plan_list_parts(plan) < 0 || find_patterns(plan) < 0)
        return -ENOMEM;
    const int padded = psc_advise_padding(plan);
    return padded ? padded : psc_advise_layout(plan);
}

static void add_sharing(struct psc_false_sharing *sum, const struct psc_false_sharing *other)
{
    sum->waiting += other->waiting;
    sum->buffered += other->buffered;
    sum->beside += other->beside;
    sum->is_within |= other->is_within;
    sum->is_in_array |= other->is_in_array;
}

/* Adds up the tags of a type. False unless the one at `index` has the most samples of them. */
static bool gather_tags(struct psc_layout_plan *plan, size_t index)
{
    const struct psc_mapper *mapper = plan->mapper;
    const size_t tagged = mapper->analyzer ? mapper->analyzer->tagged.count : 0;
    int64_t waiting = plan->type->public.memory_bound;
    for (size_t i = 0; tagged > 0 && i < mapper->types.count; i++) {
        const struct psc_type_state *other = &mapper->types.items[i];
        const psc_type_usage *type = &mapper->report->types.items[i]->public;
        if (i == index || other->declared != plan->declared)
            continue;
        if (type->samples + (i < index) > plan->type->public.samples)
            return false;
        waiting += type->memory_bound;
        add_sharing(&plan->state.false_sharing, &other->false_sharing);
    }
    return psc_is_worth_advice(plan, (double)waiting, (double)waiting);
}

/* Only a timer's samples say how much time there is to save. */
int psc_mapper_advise(struct psc_mapper *mapper)
{
    for (size_t i = 0; mapper->report->facts.measures_time && i < mapper->types.count; i++) {
        const struct psc_type_state *state = &mapper->types.items[i];
        if (!state->declared || mapper->report->types.items[i]->public.samples < FEWEST_SAMPLES)
            continue;
        struct psc_layout_plan plan = {.mapper = mapper,
                                       .declared = state->declared,
                                       .type = mapper->report->types.items[i],
                                       .state = *state};
        const int error = gather_tags(&plan, i) ? make_plan(&plan) : 0;
        psc_declaration_release(&plan.declaration);
        psc_array_release(&plan.parts);
        psc_array_release(&plan.order);
        if (error < 0)
            return error;
    }
    return 0;
}
