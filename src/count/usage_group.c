#include "count/usage_group.h"

#include "base/guard.h"

#include <unistd.h>

static enum psc_usage_field field_of_event(const struct psc_event *event)
{
    if (event->cpu_time)
        return event->cpu_time == CPU_TIME_USER ? USAGE_USER_TIME : USAGE_SYSTEM_TIME;
    if (event->encodings.count != 1 || event->encodings.items->type != PERF_TYPE_SOFTWARE)
        return USAGE_NONE;
    switch (event->encodings.items->config) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        return USAGE_CPU_TIME;
    case PERF_COUNT_SW_PAGE_FAULTS:
        return USAGE_FAULTS;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return USAGE_MINOR_FAULTS;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return USAGE_MAJOR_FAULTS;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return USAGE_SWITCHES;
    default:
        return USAGE_NONE;
    }
}

static bool excludes_a_level(const psc_config *config, const struct psc_event_encoding *encoding)
{
    return encoding->exclude_user || encoding->exclude_kernel ||
           (!encoding->names_privilege && (config->exclude_user || config->exclude_kernel));
}

/* The accounts know nothing of CPUs or cgroups, and of an exec only if it is a command's first. */
static bool has_accounts(const psc_config *config)
{
    return !config->cpus && !config->all_processes && !config->cgroup && !config->cgroup_fd &&
           (!config->start_on_exec || psc_counts_command(config)) &&
           !(config->child_threads && (config->tid_count || config->thread_slots || config->split));
}

enum psc_usage_field psc_usage_field_for(const struct psc_count_plan *plan, size_t entry)
{
    const psc_config *config = plan->config;
    const struct psc_event *event = &plan->evlist->entries.items[entry].event;
    const enum psc_usage_field field = field_of_event(event);
    if (field == USAGE_NONE || !has_accounts(config))
        return USAGE_NONE;
    if (field >= USAGE_FAULTS && excludes_a_level(config, event->encodings.items))
        return USAGE_NONE;
    const bool is_foreign = config->pid_count && !psc_counts_command(config);
    return field == USAGE_SWITCHES && is_foreign && config->child_threads ? USAGE_NONE : field;
}

bool psc_usage_is_at_hand(const struct psc_count_plan *plan)
{
    const psc_config *config = plan->config;
    if (config->pid_count || config->tid_count || config->existing_threads || config->child_threads)
        return false; /* there the accounts lose tasks that an event keeps */
    for (size_t i = 0; i < plan->evlist->entries.count; i++) {
        const enum psc_usage_field field = psc_usage_field_for(plan, i);
        if (field == USAGE_SWITCHES || field == USAGE_USER_TIME || field == USAGE_SYSTEM_TIME)
            return true;
    }
    return false;
}

static const char *caveat_of(const struct psc_event_set *set, const struct psc_live_group *group)
{
    const psc_config *config = set->plan->config;
    if (group->usage_scope != USAGE_OF_PROCESS || group->place.process != getpid())
        return NULL;
    return config->pid_count || config->existing_threads
               ? "a child counts once it has been waited for"
               : "it covers all threads of the process, and a child once it has been waited for";
}

int psc_usage_group_open(struct psc_live_group *group, const struct psc_event_set *set,
                         struct psc_target_place place)
{
    const struct psc_count_plan *plan = set->plan;
    const bool is_command = psc_counts_command(plan->config);
    *group = (struct psc_live_group){
        .fd = -1,
        .place = place,
        .usage_scope = plan->config->child_threads ? USAGE_OF_PROCESS : USAGE_OF_THREAD,
        .source = place.process == getpid() ? PSC_FROM_GETRUSAGE : PSC_FROM_PROC,
        .is_own_thread = !plan->config->child_threads && place.pid == gettid(),
    };
    const struct psc_live_event user_time = {
        .fd = -1, .entry = NO_ENTRY, .field = USAGE_USER_TIME, .is_spare = true};
    if (is_command && has_accounts(plan->config) && psc_array_push(&group->events, user_time) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < plan->evlist->entries.count; i++) {
        const char *reason = set->refusals.stand_ins[i];
        const struct psc_live_event event = {.fd = -1,
                                             .entry = i,
                                             .scale = 1,
                                             .caveat = caveat_of(set, group),
                                             .field = psc_usage_field_for(plan, i),
                                             .is_clock = psc_usage_field_for(plan, i) == USAGE_CPU_TIME,
                                             .is_spare = !reason};
        if (event.field == USAGE_NONE || set->refusals.reasons[i] || (!reason && !is_command))
            continue;
        group->wanted_fields |= USAGE_BIT(event.field);
        if (psc_array_push(&group->events, event) < 0) {
            psc_array_release(&group->events);
            return -ENOMEM;
        }
    }
    return 0;
}

static psc_value_source read_usage(struct psc_event_set *set, const struct psc_live_group *group,
                                   struct psc_usage *usage)
{
    const struct psc_target_place *place = &group->place;
    if (group->is_own_thread && set->owner == psc_thread_token)
        return psc_usage_of_caller(usage, group->wanted_fields);
    if (group->usage_scope == USAGE_OF_PROCESS && place->process == set->process)
        return psc_usage_of_self(usage, group->wanted_fields);

    PSC_DEFER_CANCEL();
    PSC_KEEP_ERRNO();
    if (group->usage_scope == USAGE_OF_THREAD)
        return psc_usage_of_thread(usage, place->process, place->pid);
    /* Looking for descendants reads all of /proc, and a command has none before its exec. */
    return psc_usage_of_process(usage, place->process, !set->command.process || set->command.has_begun);
}

/* /proc rounds to ticks, and a task that ends takes its share along for a while: a total never goes back. */
static uint64_t never_less(struct psc_live_event *event, uint64_t total)
{
    event->highest = total > event->highest ? total : event->highest;
    return event->highest;
}

/* Reading this process changes nothing in the group, so its threads may do that at the same time. */
int psc_usage_group_read(struct psc_event_set *set, struct psc_live_group *group, uint64_t *words)
{
    struct psc_usage usage = {0};
    const psc_value_source source = read_usage(set, group, &usage);
    const bool is_self = group->usage_scope == USAGE_OF_PROCESS && group->place.process == set->process;
    if (source && !is_self)
        group->source = source;
    words[VALID_WORD] = source != PSC_FROM_DEFAULT;
    words[ENABLED_WORD] = words[RUNNING_WORD] = usage.fields[USAGE_CPU_TIME];
    for (size_t i = 0; i < group->events.count; i++) {
        struct psc_live_event *event = &group->events.items[i];
        words[COUNT_WORDS + i] =
            is_self ? usage.fields[event->field] : never_less(event, usage.fields[event->field]);
    }
    return 0;
}
