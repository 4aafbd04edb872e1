#include "count/plan.h"

#include <string.h>

/* A group may turn down one event and still take another; but asking for ever would be quadratic. */
enum { MAX_FAILED_JOINS = 4 };

/* One encoding of one entry, on its way into a group. */
struct candidate {
    struct psc_group_member member;
    size_t group_number; /* its group's position plus one, or 0 */
};

struct planner {
    struct psc_count_plan *plan;
    const psc_host *host;
    PSC_ARRAY(struct candidate) candidates;
    PSC_ARRAY(struct candidate *) batch; /* those being placed together; it has room for all */
};

static const struct psc_event_list_entry *entry_of(const struct planner *planner,
                                                   const struct candidate *candidate)
{
    return &planner->plan->evlist->entries.items[candidate->member.entry];
}

static const struct psc_pmu *hardware_of(const struct candidate *candidate)
{
    return psc_member_is_hardware(&candidate->member) ? candidate->member.encoding.pmu : NULL;
}

static void pick(struct planner *planner, struct candidate *candidate)
{
    planner->batch.items[planner->batch.count++] = candidate;
}

/* Candidates */

static int find_refusal(const struct planner *planner, struct psc_group_member *member)
{
    struct psc_group alone = {0};
    int verdict = psc_group_add(&alone, member, planner->host);
    if (verdict == 0)
        verdict = psc_group_try(&alone, planner->plan->config);
    psc_array_release(&alone.members);
    member->is_refused = verdict == GROUP_REFUSED;
    return verdict < 0 ? verdict : 0;
}

/* An event that only some core types have is counted on those, and says so. */
static void drop_core_types_that_refuse(struct planner *planner, size_t entry, size_t first)
{
    struct candidate *items = planner->candidates.items;
    size_t kept = 0;
    for (size_t i = first; i < planner->candidates.count; i++) {
        if (items[i].member.encoding.pmu->kind == PMU_CORE && !items[i].member.is_refused)
            items[first + kept++] = items[i];
    }
    if (kept)
        planner->candidates.count = first + kept;
    if (kept && kept < planner->plan->core_types)
        planner->plan->only_on[entry] = items[first].member.encoding.pmu;
}

static int list_candidates(struct planner *planner)
{
    const struct psc_event_list *evlist = planner->plan->evlist;
    for (size_t i = 0; i < evlist->entries.count; i++) {
        const struct psc_event_list_entry *entry = &evlist->entries.items[i];
        const size_t first = planner->candidates.count;
        PSC_EACH (encoding, &entry->event.encodings) {
            struct candidate candidate = {.member = {.entry = i, .name = entry->name, .encoding = *encoding}};
            int error = find_refusal(planner, &candidate.member);
            if (error || (error = psc_array_push(&planner->candidates, candidate)))
                return error;
        }
        drop_core_types_that_refuse(planner, i, first);
    }
    return psc_array_reserve(&planner->batch, planner->candidates.count);
}

/* Placing a batch */

static int copy_with_batch(const struct planner *planner, const struct psc_group *group,
                           struct psc_group *copy)
{
    *copy = *group;
    memset(&copy->members, 0, sizeof copy->members);
    PSC_EACH (member, &group->members) {
        if (psc_array_push(&copy->members, *member) < 0)
            return -ENOMEM;
    }
    PSC_EACH (candidate, &planner->batch) {
        if (psc_group_add(copy, &(*candidate)->member, planner->host) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Moves the batch into the group at `index` if they run together, or if `is_forced`. Gives the verdict. */
static int join(struct planner *planner, size_t index, bool is_forced)
{
    struct psc_group *group = &planner->plan->groups.items[index], joined;
    int verdict = copy_with_batch(planner, group, &joined);
    if (verdict == 0 && !is_forced)
        verdict = psc_group_try(&joined, planner->plan->config);
    if (verdict != GROUP_RUNS) {
        psc_array_release(&joined.members);
        return verdict;
    }
    psc_array_release(&group->members);
    *group = joined;
    PSC_EACH (candidate, &planner->batch)
        (*candidate)->group_number = index + 1;
    return GROUP_RUNS;
}

/* Makes the batch a new group. One event always gets its group: if it cannot run, its value says why. */
static int start_group(struct planner *planner, unsigned tries_left)
{
    struct psc_count_plan *plan = planner->plan;
    if (psc_array_push(&plan->groups, (struct psc_group){.tries_left = tries_left}) < 0)
        return -ENOMEM;
    const int verdict = join(planner, plan->groups.count - 1, planner->batch.count == 1);
    plan->groups.count -= verdict != GROUP_RUNS;
    return verdict;
}

static bool may_join(const struct psc_group *group, const struct candidate *candidate)
{
    return group->tries_left && group->pmu == hardware_of(candidate) &&
           group->is_costly == (candidate->member.encoding.pmu->kind == PMU_TRACING);
}

/* Tries the group `preferred` (its number, or 0), then the others, then a new one. The batch may not fit. */
static int place(struct planner *planner, size_t preferred)
{
    struct psc_count_plan *plan = planner->plan;
    if (planner->batch.count == 0)
        return 0;
    const struct candidate *first = planner->batch.items[0];
    int verdict = GROUP_REFUSED;
    if (preferred && may_join(&plan->groups.items[preferred - 1], first))
        verdict = join(planner, preferred - 1, false);
    for (size_t i = 0; verdict > 0 && i < plan->groups.count; i++) {
        if (i + 1 == preferred || !may_join(&plan->groups.items[i], first))
            continue;
        verdict = join(planner, i, false);
        plan->groups.items[i].tries_left -= verdict > 0 && planner->batch.count == 1;
    }
    if (verdict > 0)
        verdict = start_group(planner, MAX_FAILED_JOINS);
    return verdict < 0 ? verdict : 0;
}

/* Groups that were asked for */

static int refuse_group(const struct planner *planner, int verdict)
{
    const struct candidate *first = planner->batch.items[0];
    const char *cause = "the PMU has too few counters that can count them";
    if (verdict == GROUP_TOO_LARGE)
        cause = "that is more than max_group_size allows";
    else if (verdict == GROUP_STARVES && !psc_host_describe(planner->host)->nmi_watchdog.no)
        cause = "too few counters are free, and the NMI watchdog holds one unless kernel.nmi_watchdog is 0";
    else if (verdict == GROUP_STARVES)
        cause = "too few counters are free";
    return psc_fail(ENOSPC,
                    "the group of %zu events that starts with '%s' could never run: %s; make the group "
                    "smaller, or append the events so that they take turns",
                    planner->batch.count, first->member.name, cause);
}

static bool is_on_pmu(const struct psc_event_list_entry *entry, const struct psc_pmu *pmu)
{
    PSC_EACH (encoding, &entry->event.encodings) {
        if (encoding->pmu == pmu)
            return true;
    }
    return false;
}

static bool share_a_pmu(const struct psc_event_list_entry *a, const struct psc_event_list_entry *b)
{
    PSC_EACH (encoding, &a->event.encodings) {
        if (is_on_pmu(b, encoding->pmu))
            return true;
    }
    return false;
}

/* Finds the hardware PMU that the group's software events can join, if there is just the one. */
static int check_pmus(const struct planner *planner, unsigned group, const struct psc_pmu **sole)
{
    const struct candidate *first = NULL;
    *sole = NULL;
    PSC_EACH (candidate, &planner->candidates) {
        if (entry_of(planner, candidate)->group != group || !hardware_of(candidate))
            continue;
        first = first ? first : candidate;
        if (!share_a_pmu(entry_of(planner, first), entry_of(planner, candidate)))
            return psc_fail(EINVAL,
                            "'%s' and '%s' cannot be in one group: they belong to the PMUs '%s' and '%s'; "
                            "put them in a group each",
                            first->member.name, candidate->member.name, hardware_of(first)->name,
                            hardware_of(candidate)->name);
    }
    if (first && hardware_of(first)->kind != PMU_PACKAGE && planner->plan->core_types <= 1)
        *sole = hardware_of(first);
    return 0;
}

/* It becomes one kernel group for each core type or uncore box. */
static int place_group(struct planner *planner, unsigned group)
{
    const struct psc_pmu *sole;
    int verdict = check_pmus(planner, group, &sole);
    PSC_EACH (first, &planner->candidates) {
        if (verdict || first->group_number || entry_of(planner, first)->group != group)
            continue;
        planner->batch.count = 0;
        PSC_EACH (candidate, &planner->candidates) {
            if (entry_of(planner, candidate)->group == group &&
                (sole || hardware_of(candidate) == hardware_of(first)))
                pick(planner, candidate);
        }
        verdict = start_group(planner, 0);
    }
    return verdict > 0 ? refuse_group(planner, verdict) : verdict;
}

/* Events that were appended */

static bool must_be_alone(const struct candidate *candidate)
{
    return candidate->member.is_refused || candidate->member.encoding.pinned;
}

static bool is_input(const struct psc_event_list_entry *metric, const struct candidate *candidate)
{
    for (size_t i = 0; i < psc_metric_input_count(metric->metric); i++) {
        if (metric->inputs[i] == candidate->member.entry)
            return true;
    }
    return false;
}

/* The inputs of `metric`, or for NULL the top-down events, which are slices of one register. */
static bool belongs(const struct planner *planner, const struct psc_event_list_entry *metric,
                    const struct candidate *candidate)
{
    if (!hardware_of(candidate) || must_be_alone(candidate))
        return false;
    return metric ? is_input(metric, candidate) : psc_member_is_topdown(&candidate->member, planner->host);
}

static int place_together(struct planner *planner, const struct psc_event_list_entry *metric)
{
    const struct psc_pmu *pmu;
    int error = 0;
    for (size_t i = 0; !error && (pmu = psc_host_pmu_at(planner->host, i)); i++) {
        size_t preferred = 0;
        planner->batch.count = 0;
        PSC_EACH (candidate, &planner->candidates) {
            if (hardware_of(candidate) != pmu || !belongs(planner, metric, candidate))
                continue;
            if (candidate->group_number)
                preferred = candidate->group_number;
            else
                pick(planner, candidate);
        }
        error = place(planner, preferred);
    }
    return error;
}

static int place_alone(struct planner *planner, struct candidate *candidate)
{
    planner->batch.count = 0;
    pick(planner, candidate);
    return must_be_alone(candidate) ? start_group(planner, 0) : place(planner, 0);
}

/* The strictest constraints go first, while there is most room. */
static int place_all(struct planner *planner)
{
    const struct psc_event_list *evlist = planner->plan->evlist;
    int error = 0;
    for (unsigned group = 1; !error && group <= evlist->group_count; group++)
        error = place_group(planner, group);
    if (!error)
        error = place_together(planner, NULL);
    PSC_EACH (entry, &evlist->entries) {
        if (!error && entry->metric)
            error = place_together(planner, entry);
    }
    PSC_EACH (candidate, &planner->candidates) {
        if (!error && !candidate->group_number)
            error = place_alone(planner, candidate);
    }
    return error;
}

/* The whole plan */

size_t psc_count_plan_groups_on(const struct psc_count_plan *plan, const struct psc_pmu *pmu)
{
    size_t count = 0;
    PSC_EACH (group, &plan->groups)
        count += group->pmu == pmu && !(group->members.count == 1 && group->members.items[0].is_refused);
    return count;
}

static int check_group_limit(const struct psc_count_plan *plan)
{
    const uint32_t limit = plan->config->max_groups;
    PSC_EACH (group, &plan->groups) {
        if (limit && group->pmu && psc_count_plan_groups_on(plan, group->pmu) > limit)
            return psc_fail(ENOSPC,
                            "the events need %zu groups on the PMU '%s', but max_groups is %u; raise it or "
                            "count fewer events",
                            psc_count_plan_groups_on(plan, group->pmu), group->pmu->name, limit);
    }
    return 0;
}

static int rank_of(const struct psc_group *group)
{
    return group->pmu ? group->pmu->kind != PMU_CORE : 2 + group->is_costly;
}

static int compare_groups(const void *first, const void *second)
{
    const struct psc_group *a = first, *b = second;
    const size_t a_entry = a->members.items[a->members.count - 1].entry;
    const size_t b_entry = b->members.items[b->members.count - 1].entry;
    return rank_of(a) != rank_of(b) ? rank_of(a) - rank_of(b) : (a_entry > b_entry) - (a_entry < b_entry);
}

int psc_count_plan_make(struct psc_count_plan *plan, const struct psc_event_list *evlist,
                        const psc_config *config)
{
    *plan = (struct psc_count_plan){.evlist = evlist, .config = config};
    struct planner planner = {.plan = plan, .host = psc_catalog_host(config->catalog)};
    const struct psc_pmu *pmu;
    for (size_t i = 0; (pmu = psc_host_pmu_at(planner.host, i)); i++)
        plan->core_types += pmu->kind == PMU_CORE;

    plan->only_on = psc_calloc(evlist->entries.count, sizeof *plan->only_on);
    int error = plan->only_on ? list_candidates(&planner) : -ENOMEM;
    if (!error)
        error = place_all(&planner);
    if (!error)
        error = check_group_limit(plan);
    psc_array_release(&planner.candidates);
    psc_array_release(&planner.batch);
    if (error)
        psc_count_plan_release(plan);
    else if (plan->groups.count)
        qsort(plan->groups.items, plan->groups.count, sizeof *plan->groups.items, compare_groups);
    return error;
}

void psc_count_plan_release(struct psc_count_plan *plan)
{
    PSC_EACH (group, &plan->groups)
        psc_array_release(&group->members);
    psc_array_release(&plan->groups);
    free(plan->only_on);
    plan->only_on = NULL;
}
