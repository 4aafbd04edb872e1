/* Opening and closing an event set. */
#include "count/event_set.h"

#include "base/guard.h"
#include "count/parts.h"
#include "count/usage_group.h"

#include <unistd.h>

static int add_group(struct psc_event_set *set, const struct psc_group *planned,
                     struct psc_target_place place, bool is_dummy)
{
    struct psc_live_group group;
    int error = psc_live_group_open(&group, set->plan, planned, place, &set->refusals);
    if (error || group.events.count == 0)
        return error;
    group.is_dummy = is_dummy;
    if ((error = psc_array_push(&set->groups, group)))
        psc_live_group_discard(&group);
    return error;
}

static int open_dummy(struct psc_event_set *set, struct psc_target_place place, int cpu)
{
    static const struct psc_pmu software = {.type = PERF_TYPE_SOFTWARE, .kind = PMU_SOFTWARE};
    struct psc_group_member dummy = {
        .entry = NO_ENTRY,
        .name = "dummy",
        .encoding = {.pmu = &software, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}};
    place.cpu = cpu;
    return add_group(set, &(struct psc_group){.members = {&dummy, 1, 1}}, place, true);
}

/*
 * A confined group is off the PMU both while its task is elsewhere and while other groups have their
 * turn. Only the second calls for scaling, and it takes a dummy event to tell them apart.
 */
static int open_dummies(struct psc_event_set *set, struct psc_target_place place, size_t first_group)
{
    bool is_needed = false;
    for (size_t i = first_group; i < set->groups.count; i++) {
        const struct psc_live_group *group = &set->groups.items[i];
        is_needed |= group->pmu && group->is_confined &&
                     (place.cpu != -1 || psc_count_plan_groups_on(set->plan, group->pmu) > 1);
    }
    if (!is_needed || place.cpu != -1)
        return is_needed ? open_dummy(set, place, place.cpu) : 0;

    int error = 0;
    PSC_EACH (cpu, psc_host_online_cpus(psc_catalog_host(set->plan->config->catalog)))
        error = error ? error : open_dummy(set, place, *cpu);
    return error;
}

static bool is_package(const struct psc_group *planned)
{
    return planned->pmu && planned->pmu->kind == PMU_PACKAGE;
}

static bool counts_on(const struct psc_group *planned, int cpu)
{
    return cpu == -1 || !planned->pmu || !planned->pmu->cpus.count ||
           psc_cpu_list_has(&planned->pmu->cpus, cpu);
}

/* The part that `place` belongs to, or the number of parts. */
static size_t find_part(const struct psc_event_set *set, const struct psc_target_place *place)
{
    const psc_result_scope scope = psc_part_of_place(set->plan->config, place);
    for (size_t i = set->parts.count; i > 0; i--) {
        const psc_result_scope *known = &set->parts.items[i - 1];
        if (known->cpu == scope.cpu && known->process == scope.process && known->thread == scope.thread)
            return i - 1;
    }
    return set->parts.count;
}

/* Assigns the groups from `first_group` on to the part that `place` belongs to. */
static int assign_part(struct psc_event_set *set, const struct psc_target_place *place, size_t first_group,
                       bool is_whole_cpu)
{
    const size_t part = find_part(set, place);
    for (size_t i = first_group; i < set->groups.count; i++)
        set->groups.items[i].part = part;
    psc_result_scope scope = psc_part_of_place(set->plan->config, place);
    if (part == set->parts.count && (psc_part_name(&scope, set->plan->config, set->refusals.strings) < 0 ||
                                     psc_array_push(&set->parts, scope) < 0))
        return -ENOMEM;
    set->parts.items[part].cpu_count += is_whole_cpu;
    return 0;
}

static int open_place(struct psc_event_set *set, const struct psc_target_place *place)
{
    const size_t first_group = set->groups.count;
    int error = 0;
    PSC_EACH (planned, &set->plan->groups) {
        if (!error && !is_package(planned) && counts_on(planned, place->cpu))
            error = add_group(set, planned, *place, false);
    }
    if (!error)
        error = open_dummies(set, *place, first_group);
    if (error != -ESRCH || !place->may_vanish)
        return error ? error : assign_part(set, place, first_group, place->process == -1);

    while (set->groups.count > first_group)
        psc_live_group_discard(&set->groups.items[--set->groups.count]);
    return 0;
}

static int compare_ids(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

static int list_threads(struct psc_event_set *set, const struct psc_target *target)
{
    PSC_EACH (place, &target->places) {
        const bool is_new = place == target->places.items || place[-1].pid != place->pid;
        if (is_new && psc_array_push(&set->threads, place->pid) < 0)
            return -ENOMEM;
    }
    if (set->threads.count)
        qsort(set->threads.items, set->threads.count, sizeof(pid_t), compare_ids);
    return 0;
}

bool psc_event_set_has_listed(const struct psc_event_set *set, pid_t thread)
{
    return bsearch(&thread, set->threads.items, set->threads.count, sizeof thread, compare_ids);
}

/* An entry that a later place refused is not counted at the earlier ones either. */
static void drop_refused_events(struct psc_event_set *set)
{
    size_t kept = 0;
    PSC_EACH (group, &set->groups) {
        bool is_needed = group->is_dummy;
        PSC_EACH (event, &group->events) {
            event->entry = psc_is_refused(&set->refusals, event->entry) ? NO_ENTRY : event->entry;
            is_needed |= event->entry != NO_ENTRY;
        }
        if (is_needed)
            set->groups.items[kept++] = *group;
        else
            psc_live_group_discard(group);
    }
    set->groups.count = kept;
}

/* They come last, so that perf events do not count the reading of the accounts. */
static int open_usage_groups(struct psc_event_set *set, const struct psc_target *target)
{
    const bool is_by_process = set->plan->config->child_threads;
    pid_t last_process = -1;
    PSC_EACH (place, &target->places) {
        const size_t part = find_part(set, place);
        if (part == set->parts.count || (is_by_process && place->process == last_process))
            continue;
        last_process = place->process;
        struct psc_live_group group;
        if (psc_usage_group_open(&group, set, *place) < 0)
            return -ENOMEM;
        group.part = part;
        if (group.events.count && psc_array_push(&set->groups, group) < 0) {
            psc_live_group_release(&group);
            return -ENOMEM;
        }
    }
    return 0;
}

static int open_places(struct psc_event_set *set)
{
    struct psc_target target;
    int error = psc_target_resolve(&target, set->plan->config, false);
    if (error)
        return error;
    error = list_threads(set, &target);
    PSC_EACH (place, &target.places)
        error = error ? error : open_place(set, place);
    drop_refused_events(set);
    if (!error)
        error = open_usage_groups(set, &target);
    psc_target_release(&target);
    if (!error && set->parts.count == 0)
        return psc_fail(ESRCH, "cannot count: the target has exited");
    return error;
}

/* Once for each package, on the CPUs that the PMU names: any more would count it twice. */
static int open_package(struct psc_event_set *set, const struct psc_group *planned)
{
    int error = 0;
    PSC_EACH (member, &planned->members) {
        if (!error && set->plan->config->thread_slots)
            error = psc_refuse(&set->refusals, member->entry, ENOTSUP,
                               "it belongs to a whole package, and cannot be counted for each thread; count "
                               "it in a counter without slots");
    }
    for (size_t i = 0; i == 0 || i < planned->pmu->cpus.count; i++) {
        const struct psc_target_place place = psc_package_place(planned->pmu, i);
        const size_t first_group = set->groups.count;
        if (!error)
            error = add_group(set, planned, place, false);
        if (!error && set->groups.count > first_group)
            error = assign_part(set, &place, first_group, false);
    }
    return error;
}

/* The entries that have no encoding on this machine. */
static int refuse_unencoded(struct psc_event_set *set, size_t entry)
{
    const struct psc_event *event = &set->plan->evlist->entries.items[entry].event;
    if (event->cpu_time && psc_usage_field_for(set->plan, entry) != USAGE_NONE)
        set->refusals.stand_ins[entry] = "";
    else if (event->unavailable)
        return psc_refuse(&set->refusals, entry, ENOENT, event->unavailable);
    return 0;
}

static int open_all(struct psc_event_set *set)
{
    const struct psc_count_plan *plan = set->plan;
    int error = 0;
    for (size_t i = 0; !error && i < plan->evlist->entries.count; i++)
        error = refuse_unencoded(set, i);
    if (!error && psc_waits_for_exec_of_child(plan->config))
        psc_command_open(&set->command, plan->config->pids[0]);
    if (!error)
        error = open_places(set);
    PSC_EACH (planned, &plan->groups) {
        if (!error && is_package(planned))
            error = open_package(set, planned);
    }
    return error;
}

static void lay_out(struct psc_event_set *set)
{
    set->word_count = FIRST_GROUP_WORD;
    set->disables_at_stop = set->plan->config->pause_at_stop;
    PSC_EACH (group, &set->groups) {
        group->first_word = (uint32_t)set->word_count;
        group->word_count = (uint32_t)(COUNT_WORDS + group->events.count);
        group->read_size = (group->word_count - group->is_single) * (uint32_t)sizeof(uint64_t);
        set->word_count += group->word_count;
        set->disables_at_stop |= group->is_costly;
    }
    set->first_pages = set->groups.count ? set->groups.items[0].pages : NULL;
    set->reads_clock = set->plan->evlist->has_time;
    set->needs_more = set->groups.count != 1 || set->reads_clock || set->command.process;
    set->is_disabled = true;
    set->owner = psc_thread_token;
}

int psc_event_set_open(struct psc_event_set *set, const struct psc_count_plan *plan,
                       struct psc_strset *strings)
{
    PSC_DEFER_CANCEL();
    *set = (struct psc_event_set){.owner = NOBODY, .process = getpid(), .plan = plan};
    const size_t count = plan->evlist->entries.count;
    const char **reasons = psc_calloc(2 * count, sizeof *reasons);
    set->refusals = (struct psc_refusals){reasons, reasons ? reasons + count : NULL, strings, plan};
    int error = set->refusals.reasons ? psc_thread_claim_token() : -ENOMEM;
    if (!error)
        error = open_all(set);
    if (error)
        psc_event_set_release(set);
    else
        lay_out(set);
    return error;
}

void psc_event_set_leave_out_clock(struct psc_event_set *set)
{
    set->reads_clock = false;
    set->needs_more = set->groups.count != 1;
}

void psc_event_set_close(struct psc_event_set *set)
{
    if (!set->process)
        return;
    const bool is_opener = set->process == getpid();
    PSC_EACH (group, &set->groups) {
        if (is_opener && group->is_on) /* or a forked child's descriptors would keep it on the PMU */
            psc_kernel_ioctl(group->fd, PERF_EVENT_IOC_DISABLE, 0);
        psc_live_group_close(group, is_opener);
    }
    psc_command_close(&set->command, is_opener);
    set->process = 0;
    set->owner = NOBODY;
    set->first_pages = NULL;
}

void psc_event_set_release(struct psc_event_set *set)
{
    psc_event_set_close(set);
    PSC_EACH (group, &set->groups)
        psc_live_group_release(group);
    psc_array_release(&set->groups);
    psc_array_release(&set->parts);
    psc_array_release(&set->threads);
    free(set->refusals.reasons);
    *set = (struct psc_event_set){.owner = NOBODY};
}
