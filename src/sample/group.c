/* Working out the attributes of one group, by opening it once. */
#include "recording/fields.h"
#include "sample/plan.h"

#include <inttypes.h>
#include <string.h>

/* What the records of every event start and end with. */
#define BASIC_SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* Enough to find the caller of a leaf function such as memcpy. */
enum { RETURN_ADDRESS_BYTES = 64 };

struct trial {
    struct psc_sampling_plan *plan;
    const struct psc_sampling_plan_inputs *inputs;
    struct psc_target_place place;
    PSC_ARRAY(int) fds; /* the leader's first */
};

static struct psc_open_request begin_request(const struct trial *trial, const char *name,
                                             const struct psc_event_encoding *encoding)
{
    struct psc_open_request request = {
        .config = trial->inputs->config,
        .name = name,
        .encoding = encoding,
        .place = trial->place,
        .group_fd = trial->fds.count ? trial->fds.items[0] : -1,
    };
    psc_request_prepare(&request);

    struct perf_event_attr *attr = &request.attr;
    const uint64_t identity = trial->plan->values & (PSC_SAMPLE_ID | PSC_STREAM_ID | PSC_CPU_ID);
    attr->sample_type = BASIC_SAMPLE_TYPE | psc_values_sample_type(identity, PSC_MECHANISM_SOFTWARE);
    attr->sample_id_all = true;
    attr->use_clockid = true;
    attr->clockid = trial->inputs->settings->clock;
    attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID |
                        PSC_PERF_FORMAT_LOST | (trial->plan->counters.count ? PERF_FORMAT_GROUP : 0);
    return request;
}

static int try_event(struct trial *trial, struct psc_open_request *request, enum psc_event_role role)
{
    struct psc_sampling_plan *plan = trial->plan;
    if (psc_array_reserve(&trial->fds, 1) < 0 || psc_array_reserve(&plan->events, 1) < 0)
        return -ENOMEM;
    const int fd = psc_request_open(request);
    if (fd < 0)
        return fd;
    trial->fds.items[trial->fds.count++] = fd;
    if (psc_request_cannot_fire(request))
        return psc_fail(EACCES, "cannot sample '%s': %s", request->name, psc_cannot_fire_note);

    char *name = psc_strdup(request->name);
    if (!name)
        return -ENOMEM;
    plan->events.items[plan->events.count++] = (struct psc_planned_event){
        .role = role,
        .is_leader = request->group_fd < 0,
        .name = name,
        .encoding = *request->encoding,
        .attr = request->attr,
    };
    return request->kernel_refused ? psc_warn(&plan->warnings, "%s", psc_user_only_note) : 0;
}

static void ask_for_values(struct perf_event_attr *attr, const struct psc_group_request *group,
                           const struct psc_sample_settings *settings, psc_mechanism mechanism)
{
    attr->sample_type |= psc_values_sample_type(group->values, mechanism);

    if (attr->type == PERF_TYPE_TRACEPOINT) /* its fields, which perf takes for granted */
        attr->sample_type |= PERF_SAMPLE_RAW;

    /*
     * With a fixed period the flag makes a software event fire once at every hit. Only a tracepoint at
     * period 1 needs that: a hit can count for millions, and would otherwise give a sample for each.
     */
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
        attr->sample_type |= PERF_SAMPLE_PERIOD;

    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
        attr->sample_max_stack = (uint16_t)settings->options.callchain_depth;
        attr->exclude_callchain_user = settings->options.exclude_user_callchain;
    }
    if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
        attr->sample_stack_user = settings->options.user_stack_size;
        attr->sample_type |= PERF_SAMPLE_REGS_USER; /* a stack cannot be unwound without them */
    } else if (group->finds_addresses && !(attr->sample_type & PERF_SAMPLE_CALLCHAIN)) {
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = RETURN_ADDRESS_BYTES;
    }
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        attr->sample_regs_user =
            settings->user_registers | (group->finds_addresses ? settings->general_registers : 0);
    if (attr->sample_type & PERF_SAMPLE_REGS_INTR)
        attr->sample_regs_intr = settings->kernel_registers;
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        attr->branch_sample_type = settings->branch_filter;
}

static void ask_for_tracking(struct perf_event_attr *attr, uint64_t values)
{
    attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task = true;
    attr->mmap_data = (values & PSC_DATA_MAPPING_VALUES) != 0;
    attr->context_switch = (values & PSC_CONTEXT_SWITCH) != 0;
    attr->cgroup = (values & PSC_CGROUP) != 0;
}

static bool is_tracked(const struct psc_sampling_plan *plan)
{
    PSC_EACH (event, &plan->events) {
        if (event->attr.task)
            return true;
    }
    return false;
}

static int try_trigger(struct trial *trial, const struct psc_group_request *group)
{
    struct psc_sampling_plan *plan = trial->plan;
    const psc_host *host = psc_catalog_host(trial->inputs->config->catalog);
    const struct psc_event_encoding *encoding = group->encoding;
    const psc_mechanism mechanism = psc_encoding_mechanism(encoding, host);

    struct psc_open_request request = begin_request(trial, group->name, encoding);
    struct perf_event_attr *attr = &request.attr;
    attr->freq = encoding->frequency != 0;
    attr->sample_period = attr->freq ? encoding->frequency : psc_possible_period(encoding->period, mechanism);
    attr->precise_ip = (unsigned)encoding->precise_ip & 3U;
    request.stays_precise = request.omits_name = attr->precise_ip > 0; /* a refusal becomes a reason */
    ask_for_values(attr, group, trial->inputs->settings, mechanism);
    if (!is_tracked(plan) && !psc_host_describe(host)->is_hybrid)
        ask_for_tracking(attr, plan->values | group->values);

    const int error = try_event(trial, &request, ROLE_TRIGGER);
    if (error)
        return error;
    const uint64_t delivered = group->delivery.always | (attr->precise_ip ? group->delivery.if_precise : 0);
    struct psc_planned_event *event = &plan->events.items[plan->events.count - 1];
    event->has_default_rate = group->has_default_rate;
    event->source = (psc_source){
        .trigger = group->trigger,
        .event = event->name,
        .pmu = encoding->pmu->name,
        .period = attr->freq ? 0 : attr->sample_period,
        .frequency = encoding->frequency,
        .precision = PSC_PRECISION_ARBITRARY_SKID + attr->precise_ip,
        .user_only = attr->exclude_kernel && !attr->exclude_user,
        .missing_values = psc_missing_values(trial->inputs->values, delivered, attr->sample_type),
    };
    return 0;
}

static int try_auxiliary(struct trial *trial, const struct psc_event_encoding *loads)
{
    struct psc_event_encoding encoding = *loads;
    encoding.config = 0x8203; /* the kernel looks for exactly this event */
    encoding.config1 = 0;
    struct psc_open_request request = begin_request(trial, "mem-loads-aux", &encoding);
    return try_event(trial, &request, ROLE_AUXILIARY);
}

static bool is_on_other_core_type(const struct psc_event *counter, const struct psc_group_request *group)
{
    bool meets_trigger = false;
    PSC_EACH (encoding, &counter->encodings) {
        if (encoding->pmu == group->encoding->pmu)
            return psc_core_type_lacks(counter, encoding);
        PSC_EACH (trigger, &group->event->encodings)
            meets_trigger |= trigger->pmu == encoding->pmu;
    }
    return meets_trigger;
}

/* A group holds events of one hardware PMU, and any software events. */
static int try_counter(struct trial *trial, const struct psc_event *counter,
                       const struct psc_group_request *group)
{
    const struct psc_pmu *trigger_pmu = group->encoding->pmu;
    const bool is_free = trigger_pmu->kind == PMU_SOFTWARE || trigger_pmu->kind == PMU_TRACING;
    if (counter->encodings.count == 0)
        return psc_fail(ENOENT, "cannot read '%s' into samples: %s", counter->name, counter->unavailable);
    if (is_on_other_core_type(counter, group))
        return psc_plan_skip_core_type(trial->plan, counter, trigger_pmu);

    PSC_EACH (encoding, &counter->encodings) {
        const enum psc_pmu_kind kind = encoding->pmu->kind;
        if (kind == PMU_SOFTWARE || kind == PMU_TRACING ||
            (encoding->pmu == trigger_pmu && kind == PMU_CORE) ||
            (is_free && kind != PMU_PACKAGE && counter->encodings.count == 1)) {
            struct psc_open_request request = begin_request(trial, counter->name, encoding);
            return try_event(trial, &request, ROLE_COUNTER);
        }
    }
    return psc_fail(EINVAL,
                    "cannot read '%s' into the samples of '%s': they cannot share a group, being on the PMUs "
                    "'%s' and '%s'; choose a trigger on the counter's PMU",
                    counter->name, group->name, counter->encodings.items[0].pmu->name, trigger_pmu->name);
}

static int try_group(struct trial *trial, const struct psc_group_request *group)
{
    const psc_config *config = trial->inputs->config;
    int error = 0;
    if (psc_values_sample_type(group->values, PSC_MECHANISM_PEBS) & PERF_SAMPLE_DATA_SRC &&
        psc_encoding_needs_auxiliary(group->encoding, psc_catalog_host(config->catalog)))
        error = try_auxiliary(trial, group->encoding);
    if (!error)
        error = try_trigger(trial, group);
    PSC_EACH (counter, &trial->plan->counters) {
        if (!error && counter->column.kind == PSC_KIND_EVENT)
            error = psc_plan_pass_over(trial->plan, config, try_counter(trial, &counter->event, group));
    }
    return error;
}

static int try_tracker(struct trial *trial, const struct psc_group_request *group)
{
    struct psc_open_request request = begin_request(trial, group->name, group->encoding);
    request.attr.sample_period = 1;
    ask_for_tracking(&request.attr, trial->plan->values);
    return try_event(trial, &request, ROLE_TRACKER);
}

/* At the first place where the event can run, and that still exists. */
static int try_somewhere(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                         const struct psc_group_request *group,
                         int (*attempt)(struct trial *, const struct psc_group_request *))
{
    const size_t event_count = plan->events.count;
    int outcome = 1;
    PSC_EACH (place, &inputs->target->places) {
        if (!psc_encoding_runs_on(group->encoding, place->cpu))
            continue;
        struct trial trial = {.plan = plan, .inputs = inputs, .place = *place};
        outcome = attempt(&trial, group);
        while (trial.fds.count)
            psc_kernel_close(trial.fds.items[--trial.fds.count]);
        psc_array_release(&trial.fds);

        if (outcome)
            psc_plan_truncate(plan, event_count);
        if (outcome != -ESRCH || !place->may_vanish)
            break;
    }
    return outcome;
}

static bool reads_core_counters(const struct psc_sampling_plan *plan)
{
    PSC_EACH (counter, &plan->counters) {
        if (counter->event.encodings.count && counter->event.encodings.items[0].pmu->kind == PMU_CORE)
            return true;
    }
    return false;
}

/* NULL, or why there is no use in asking for a precise event. */
static const char *obstacle_to_precision(const struct psc_sampling_plan *plan,
                                         const struct psc_group_request *group)
{
    if (group->delivery.obstacle ||
        !(group->encoding->pmu->kind == PMU_CORE && group->encoding->pmu->core & CORES_AMD))
        return group->delivery.obstacle;
    if (reads_core_counters(plan))
        return "AMD samples precisely only through IBS, which cannot share a group with the core's counters; "
               "leave those out";
    if (group->values & PSC_BRANCH_STACK)
        return "AMD samples precisely only through IBS, which records no branch stacks; leave those out";
    return NULL;
}

/* Says how `trigger` differs from what `group` asked for. `reason` is why it is not precise, or "". */
static int warn_of_changes(struct psc_sampling_plan *plan, const struct psc_group_request *group,
                           struct psc_planned_event *trigger, const char *reason)
{
    const struct psc_event_encoding *wanted = group->encoding;
    const int precision = trigger->attr.precise_ip;
    int error = 0;
    if (trigger->source.period != wanted->period)
        error =
            psc_warn(&plan->warnings, "the period of '%s' is %" PRIu64 " instead of %" PRIu64 ": %s",
                     group->name, trigger->source.period, wanted->period,
                     wanted->pmu->kind == PMU_SOFTWARE ? "a clock's period is in nanoseconds, and no shorter"
                                                       : "IBS takes multiples of 16, for ops from 144 on");
    if (!error && precision != wanted->precise_ip && !wanted->highest_precision)
        error = psc_warn(&plan->warnings, "'%s' has precision %d instead of %d: %s", group->name, precision,
                         wanted->precise_ip, *reason ? reason : "its PMU gives it no more");
    if (error || precision)
        return error;
    trigger->explained_values = trigger->source.missing_values & group->delivery.if_precise;
    return psc_warn_of_values(
        &plan->warnings, group->name, trigger->explained_values,
        *reason ? reason
                : "only precise samples have that; ask for more precision, or for none in particular");
}

/* Precisely if that is wanted and possible, and else not. */
int psc_plan_add_group(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                       const struct psc_group_request *group)
{
    const size_t first = plan->events.count;
    const char *obstacle = obstacle_to_precision(plan, group);
    char reason[PSC_MESSAGE_SIZE];
    snprintf(reason, sizeof reason, "%s", obstacle ? obstacle : "");

    int outcome = -EOPNOTSUPP;
    if (group->encoding->precise_ip && !obstacle &&
        (outcome = try_somewhere(plan, inputs, group, try_group)) < 0)
        snprintf(reason, sizeof reason, "%s", psc_last_error());
    if (outcome < 0 && !psc_refusal_is_fatal(outcome)) {
        struct psc_event_encoding encoding = *group->encoding;
        struct psc_group_request imprecise = *group;
        encoding.precise_ip = 0;
        imprecise.encoding = &encoding;
        outcome = try_somewhere(plan, inputs, &imprecise, try_group);
    }
    if (outcome)
        return outcome;
    struct psc_planned_event *leader = &plan->events.items[first];
    return warn_of_changes(plan, group, leader + (leader->role == ROLE_AUXILIARY), reason);
}

int psc_plan_add_tracker(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs)
{
    static char name[] = "software";
    static const struct psc_pmu software = {.name = name, .type = PERF_TYPE_SOFTWARE, .kind = PMU_SOFTWARE};
    static const struct psc_event_encoding dummy = {
        .pmu = &software,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .names_privilege = true,
        .exclude_kernel = true,
        .exclude_hypervisor = true,
    };
    return try_somewhere(plan, inputs, &(struct psc_group_request){.name = "dummy:u", .encoding = &dummy},
                         try_tracker);
}
