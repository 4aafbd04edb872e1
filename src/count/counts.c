#include "count/counts.h"

#include "target/open.h"

#include <math.h>

/* The adjacent groups of one task, and the sum of intervals to look them up in. */
struct task {
    const struct psc_live_group *first, *end;
    const uint64_t *sum;
    bool was_dropped;
};

/* A time from the mapped page is rounded, so a tiny difference between two can be negative. */
static double nanoseconds(uint64_t difference)
{
    return (int64_t)difference < 0 ? 0 : (double)difference;
}

static double enabled_time(const struct task *task, const struct psc_live_group *group)
{
    return nanoseconds(task->sum[group->first_word + ENABLED_WORD]);
}

static double running_time(const struct task *task, const struct psc_live_group *group)
{
    return nanoseconds(task->sum[group->first_word + RUNNING_WORD]);
}

static double time_off(const struct task *task, const struct psc_live_group *group)
{
    const uint64_t *words = task->sum + group->first_word;
    return nanoseconds(words[ENABLED_WORD] - words[RUNNING_WORD]);
}

/* How long the task ran within the narrowest of its windows. */
static double task_time(const struct task *task)
{
    double shortest = INFINITY;
    for (const struct psc_live_group *group = task->first; group < task->end; group++) {
        if (!group->usage_scope && !task->sum[group->first_word + SPOILED_WORD])
            shortest = fmin(shortest, enabled_time(task, group));
    }
    return isinf(shortest) ? 0 : shortest;
}

/* How long the task was where `group` cannot count. NaN if it has no dummy events. */
static double time_elsewhere(const struct task *task, const struct psc_live_group *group)
{
    double time = NAN;
    for (const struct psc_live_group *dummy = group + 1; dummy < task->end; dummy++) {
        if (!dummy->is_dummy || (group->place.cpu != -1 && dummy->place.cpu != group->place.cpu))
            continue;
        if (group->place.cpu != -1)
            return time_off(task, dummy);
        time = isnan(time) ? 0 : time;
        if (!psc_cpu_list_has(&group->pmu->cpus, dummy->place.cpu))
            time += running_time(task, dummy);
    }
    return time;
}

/* With one group on every core type, the task's time that none of them counted was taken by others. */
static double share_of_uncounted_time(const struct task *task, const struct psc_live_group *group,
                                      size_t core_types)
{
    double running = 0;
    size_t groups = 0;
    for (const struct psc_live_group *other = task->first; other < task->end; other++) {
        if (other->pmu && other->pmu->kind == PMU_CORE) {
            running += running_time(task, other);
            groups++;
        }
    }
    const double uncounted = groups == core_types ? fmax(task_time(task) - running, 0) : 0;
    return uncounted * (running > 0 ? running_time(task, group) / running : 1 / (double)core_types);
}

/* How long the group would have counted, had it not been off the PMU for other groups. */
static double missed_time(const struct task *task, const struct psc_live_group *group, size_t core_types)
{
    if (!group->pmu)
        return 0;
    if (!group->is_confined)
        return time_off(task, group);
    const double elsewhere = time_elsewhere(task, group);
    return isnan(elsewhere) ? share_of_uncounted_time(task, group, core_types)
                            : fmax(time_off(task, group) - elsewhere, 0);
}

static void merge_event(struct psc_counts *counts, const struct psc_counts *more)
{
    counts->raw += more->raw;
    counts->estimate += more->estimate;
    for (size_t i = 0; i < COUNTED_CORE_TYPES; i++)
        counts->estimate_on[i] += more->estimate_on[i];
    counts->core_types |= more->core_types;
    counts->running += more->running;
    counts->missed += more->missed;
    counts->starved += more->starved;
    if (!more->last_task || more->last_task != counts->last_task)
        counts->span += more->span;
    counts->last_task = more->last_task;
    counts->has_group |= more->has_group;
    counts->has_run |= more->has_run;
    counts->is_spoiled |= more->is_spoiled;
    counts->is_user_only |= more->is_user_only;
    counts->caveat = counts->caveat ? counts->caveat : more->caveat;
    counts->stand_in = counts->stand_in ? counts->stand_in : more->stand_in;
    counts->source = counts->source ? counts->source : more->source;
    counts->was_dropped |= more->was_dropped;
}

static void set_core_type(const struct psc_event_set *set, const struct psc_pmu *pmu, struct psc_counts *one)
{
    const psc_host *host = psc_catalog_host(set->plan->config->catalog);
    size_t type = 0;
    while (type + 1 < COUNTED_CORE_TYPES && psc_host_core_at(host, type) != pmu)
        type++;
    one->core_types = 1U << type;
    one->estimate_on[type] = one->estimate;
}

/* The usage group of a command, or NULL. */
static const struct psc_live_group *usage_of_command(const struct psc_event_set *set, const uint64_t *sum)
{
    PSC_EACH (group, &set->groups) {
        if (set->command.process && group->usage_scope && !sum[group->first_word + SPOILED_WORD])
            return group;
    }
    return NULL;
}

/* What an event of a usage group counted. User and system time have no other source to tell it from. */
static struct psc_counts usage_counts(const struct psc_live_group *group, size_t index, const uint64_t *sum,
                                      const char *reason)
{
    const struct psc_live_event *event = &group->events.items[index];
    const uint64_t *words = sum + group->first_word;
    const bool is_clock = event->is_clock && group->source == PSC_FROM_GETRUSAGE;
    return (struct psc_counts){.raw = words[COUNT_WORDS + index],
                               .estimate = (double)words[COUNT_WORDS + index],
                               .running = nanoseconds(words[RUNNING_WORD]),
                               .caveat = event->caveat,
                               .stand_in = reason,
                               .source = !*reason   ? PSC_FROM_DEFAULT
                                         : is_clock ? PSC_FROM_CPU_CLOCK
                                                    : group->source,
                               .has_group = true,
                               .has_run = true,
                               .is_spoiled = words[SPOILED_WORD] > 0};
}

static void add_usage_group(const struct psc_event_set *set, const uint64_t *sum,
                            const struct psc_live_group *group, struct psc_counts *row)
{
    for (size_t i = 0; row && i < group->events.count; i++) {
        const struct psc_live_event *event = &group->events.items[i];
        if (event->is_spare)
            continue;
        const struct psc_counts one = usage_counts(group, i, sum, set->refusals.stand_ins[event->entry]);
        merge_event(&row[event->entry], &one);
    }
}

static bool were_events_dropped(const struct psc_event_set *set, const uint64_t *sum)
{
    const struct psc_live_group *usage = usage_of_command(set, sum), *first = set->groups.items;
    if (!usage || first->usage_scope || set->command.was_dropped)
        return set->command.was_dropped;
    const uint64_t *words = sum + usage->first_word;
    double enabled = 0;
    PSC_EACH (group, &set->groups) {
        if (!group->usage_scope && group->place.pid == set->command.process)
            enabled = fmax(enabled, nanoseconds(sum[group->first_word + ENABLED_WORD]));
    }
    return psc_command_outran_events(enabled, nanoseconds(words[RUNNING_WORD]), (double)words[COUNT_WORDS]);
}

/* Of a command, the accounts replace an event that was dropped or that the kernel is hidden from. */
static void use_spares(const struct psc_event_set *set, const uint64_t *sum, bool was_dropped,
                       struct psc_counts *row)
{
    const struct psc_live_group *usage = usage_of_command(set, sum);
    for (size_t i = 0; usage && i < usage->events.count; i++) {
        const struct psc_live_event *event = &usage->events.items[i];
        if (!event->is_spare || event->entry == NO_ENTRY)
            continue;
        struct psc_counts *counts = &row[event->entry];
        struct psc_counts spare =
            usage_counts(usage, i, sum, was_dropped ? psc_dropped_note : psc_kernel_hidden_note);
        spare.started_sets = counts->started_sets;
        /* Less means an orphan, which the accounts lose. Laps keep to one source, or they would not add up.
         */
        const bool is_better = spare.raw >= counts->raw || set->command.has_laps;
        if (was_dropped || (counts->caveat == psc_user_only_note && is_better))
            *counts = spare;
    }
}

static void add_group(const struct psc_event_set *set, const struct task *task,
                      const struct psc_live_group *group, struct psc_counts *total, struct psc_counts *part)
{
    const uint64_t *words = task->sum + group->first_word;
    const double running = running_time(task, group);
    const double missed = missed_time(task, group, set->plan->core_types);
    /* An interval can be shorter than a tick of the clock; but the thread that reads does run. */
    const bool has_run = running > 0 || (group->is_own_thread && time_off(task, group) == 0);
    const struct psc_counts common = {.running = running,
                                      .missed = has_run ? missed : 0,
                                      .starved = has_run ? 0 : missed,
                                      .span = group->is_confined ? task_time(task) : 0,
                                      .last_task = group->place.pid,
                                      .has_group = true,
                                      .has_run = has_run,
                                      .is_spoiled = words[SPOILED_WORD] > 0,
                                      .was_dropped = task->was_dropped && group->place.pid != -1};

    for (size_t i = 0; i < group->events.count; i++) {
        const struct psc_live_event *event = &group->events.items[i];
        if (event->entry == NO_ENTRY)
            continue;
        struct psc_counts one = common;
        one.raw = words[COUNT_WORDS + i];
        one.estimate = (double)one.raw * event->scale * (running > 0 ? (running + missed) / running : 1);
        if (set->plan->core_types > 1 && group->pmu && group->pmu->kind == PMU_CORE && !event->is_software)
            set_core_type(set, group->pmu, &one);
        one.is_user_only = event->is_user_only;
        one.caveat = event->caveat;
        merge_event(&total[event->entry], &one);
        if (part)
            merge_event(&part[event->entry], &one);
    }
}

/* What does not come from a group. Threads run side by side, so the longest time stands for all. */
static void merge_rest(const struct psc_event_list_entry *entry, struct psc_counts *counts,
                       const struct psc_counts *more)
{
    if (psc_entry_is_time(entry) && more->raw > counts->raw)
        counts->raw = more->raw;
    counts->refusal = counts->refusal ? counts->refusal : more->refusal;
    counts->started_sets += more->started_sets;
    counts->last_task = 0;
}

static void add_rest(const struct psc_event_set *set, const uint64_t *sum, struct psc_counts *row)
{
    const struct psc_event_list *evlist = set->plan->evlist;
    for (size_t i = 0; i < evlist->entries.count; i++) {
        const struct psc_counts more = {.raw = sum ? sum[CLOCK_WORD] : 0,
                                        .refusal = set->refusals.reasons[i],
                                        .started_sets = sum != NULL};
        merge_rest(&evlist->entries.items[i], &row[i], &more);
    }
}

void psc_counts_add(const struct psc_event_set *set, const uint64_t *sum, struct psc_counts *total,
                    struct psc_counts *parts)
{
    const size_t row = set->plan->evlist->entries.count;
    add_rest(set, sum, total);
    for (size_t i = 0; parts && i < set->parts.count; i++)
        add_rest(set, sum, parts + i * row);

    const struct psc_live_group *groups = set->groups.items;
    if (!sum)
        return;
    struct task task = {groups, groups, sum, were_events_dropped(set, sum)};
    for (size_t i = 0; i < set->groups.count; i++) {
        if (&groups[i] == task.end) {
            task.first = task.end;
            while (task.end < groups + set->groups.count && task.end->place.pid == task.first->place.pid)
                task.end++;
        }
        struct psc_counts *part = parts ? parts + groups[i].part * row : NULL;
        if (groups[i].usage_scope) {
            add_usage_group(set, sum, &groups[i], total);
            add_usage_group(set, sum, &groups[i], part);
        } else {
            add_group(set, &task, &groups[i], total, part);
        }
    }
    use_spares(set, sum, task.was_dropped, total);
    if (parts)
        use_spares(set, sum, task.was_dropped, parts);
}

void psc_counts_merge(const struct psc_event_list *evlist, struct psc_counts *row,
                      const struct psc_counts *more)
{
    for (size_t i = 0; i < evlist->entries.count; i++) {
        const struct psc_event_list_entry *entry = &evlist->entries.items[i];
        row[i].last_task = 0;
        if (!psc_entry_is_time(entry))
            merge_event(&row[i], &more[i]);
        merge_rest(entry, &row[i], &more[i]);
    }
}
