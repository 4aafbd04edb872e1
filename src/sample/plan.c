/* From triggers and counters to groups. */
#include "sample/plan.h"

#include "metric/metric.h"

#include <string.h>
#include <time.h>

enum { MEMORY_TIMER_FREQUENCY = 10000, MEMORY_MIN_LATENCY = 30 };

#define TIMER_VALUES (PSC_DEFAULT_VALUES | PSC_USER_REGISTERS)
#define PEBS_VALUES \
    (PSC_DEFAULT_VALUES | PSC_LOGICAL_MEMORY_ADDRESS | PSC_DATA_SOURCE | PSC_DATA_ACCESS_LATENCY | \
     PSC_INSTRUCTION_LATENCY)
#define IBS_VALUES (PEBS_VALUES | PSC_DATA_TLB_LATENCY | PSC_MHB_ALLOCATIONS)

void psc_plan_truncate(struct psc_sampling_plan *plan, size_t event_count)
{
    while (plan->events.count > event_count)
        free(plan->events.items[--plan->events.count].name);
}

int psc_plan_pass_over(struct psc_sampling_plan *plan, const psc_config *config, int error)
{
    if (!error || !config->keep_going || psc_refusal_is_fatal(error))
        return error;
    return psc_warn(&plan->warnings, "%s", psc_last_error());
}

static bool has_counter(const struct psc_sampling_plan *plan, const char *name)
{
    PSC_EACH (counter, &plan->counters) {
        if (strcmp(counter->event.name, name) == 0)
            return true;
    }
    return false;
}

static int add_counter(struct psc_sampling_plan *plan, const psc_catalog *catalog, const char *name,
                       bool is_hidden)
{
    struct psc_planned_counter counter = {.column = {.is_hidden = is_hidden, .catalog = catalog}};
    struct psc_event *event = &counter.event;
    int error;
    if (psc_catalog_has_metric(catalog, name)) {
        counter.column.kind = PSC_KIND_METRIC;
        error = (event->name = psc_strdup(name)) ? 0 : -ENOMEM;
    } else {
        error = psc_event_resolve(catalog, name, event);
    }
    if (error)
        return error;

    if (event->per_nanosecond != 0)
        counter.column.kind = PSC_KIND_TIME;
    counter.column.name = event->name;
    counter.column.unit = event->unit;
    counter.column.scale = event->encodings.count ? event->encodings.items[0].scale : event->per_nanosecond;
    if (has_counter(plan, event->name) || (error = psc_array_push(&plan->counters, counter)))
        psc_event_release(event);
    return error;
}

static int add_metric_inputs(struct psc_sampling_plan *plan, const psc_catalog *catalog, const char *name)
{
    struct psc_metric *metric = psc_metric_new(catalog, name);
    if (!metric)
        return psc_negative_errno();
    int error = 0;
    for (size_t i = 0; !error && i < psc_metric_input_count(metric); i++)
        error = add_counter(plan, catalog, psc_metric_input(metric, i), true);
    psc_metric_free(metric);
    return error;
}

static int add_counters(struct psc_sampling_plan *plan, const psc_catalog *catalog,
                        const struct psc_name_list *names)
{
    int error = 0;
    for (size_t i = 0; !error && i < names->count; i++)
        error = add_counter(plan, catalog, names->items[i].name, false);
    for (size_t i = 0; !error && i < names->count; i++) {
        if (psc_catalog_has_metric(catalog, names->items[i].name))
            error = add_metric_inputs(plan, catalog, names->items[i].name);
    }
    return error;
}

int psc_plan_skip_core_type(struct psc_sampling_plan *plan, const struct psc_event *event,
                            const struct psc_pmu *core)
{
    return psc_warn(&plan->warnings,
                    "the cores of %s do not have '%s', so it covers only the time on the others; "
                    "`taskset` keeps a program on those",
                    core->name, event->name);
}

/* Where nobody named a level. Precision that adds no value is not asked for: on AMD it means IBS. */
static void choose_precision(struct psc_event_encoding *encoding, const psc_trigger *options,
                             const struct psc_group_request *group)
{
    const bool is_needed = group->delivery.needs_precision || strstr(group->name, "mem-stores") ||
                           group->values & group->delivery.if_precise & ~PSC_RAW;
    if (is_needed && !options->precision && !encoding->precise_ip) {
        encoding->precise_ip = 2;
        encoding->highest_precision = true; /* so that lowering it gives no warning of its own */
    }
}

static int add_encoding(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                        const psc_trigger *options, struct psc_event_encoding *encoding,
                        struct psc_group_request group)
{
    const psc_catalog *catalog = inputs->config->catalog;
    if (psc_core_type_lacks(group.event, encoding))
        return psc_plan_skip_core_type(plan, group.event, encoding->pmu);
    group.has_default_rate =
        !(options->period || options->frequency || encoding->period || encoding->frequency);
    int error = psc_trigger_tune(encoding, group.name, options, psc_catalog_host(catalog));
    if (error || (error = psc_delivery_find(catalog, encoding, &group.delivery)))
        return error;
    choose_precision(encoding, options, &group);
    group.encoding = encoding;
    return psc_plan_add_group(plan, inputs, &group);
}

static int add_encodings(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                         const psc_trigger *options, struct psc_event *event, struct psc_group_request group)
{
    const size_t event_count = plan->events.count;
    if (event->encodings.count == 0)
        return psc_fail(ENOENT, "cannot sample '%s': %s", event->name, event->unavailable);

    group.event = event;
    group.name = event->name;
    PSC_EACH (encoding, &event->encodings) {
        const int error = add_encoding(plan, inputs, options, encoding, group);
        if (error < 0)
            return error;
    }
    if (plan->events.count == event_count)
        return psc_fail(ENODEV, "cannot sample '%s': none of the chosen CPUs has its PMU '%s'", event->name,
                        event->encodings.items[0].pmu->name);
    return event->note ? psc_warn(&plan->warnings, "%s: %s", event->name, event->note) : 0;
}

/* On every PMU that has the event, or on none. */
static int add_event(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                     const struct psc_resolved_trigger *trigger, const char *name, uint64_t more_values)
{
    const size_t event_count = plan->events.count;
    struct psc_event event;
    int error = psc_trigger_resolve(inputs->config->catalog, name, &event);
    if (error)
        return error;

    const struct psc_group_request group = {
        .trigger = trigger->name,
        .values = inputs->values | more_values,
        .finds_addresses = (more_values & PSC_USER_REGISTERS) != 0,
    };
    error = add_encodings(plan, inputs, &trigger->options, &event, group);
    psc_event_release(&event);
    if (error)
        psc_plan_truncate(plan, event_count);
    return error;
}

/* A virtual machine may list the memory events, and take them only without their addresses. */
static int add_precise_event(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                             const struct psc_resolved_trigger *trigger, const char *name)
{
    const size_t event_count = plan->events.count;
    int error = add_event(plan, inputs, trigger, name, PEBS_VALUES);
    for (size_t i = event_count; !error && i < plan->events.count; i++) {
        if (plan->events.items[i].role == ROLE_TRIGGER && plan->events.items[i].attr.precise_ip == 0)
            error = psc_fail(EOPNOTSUPP, "'%s' opens only without PEBS, and so has no addresses", name);
    }
    if (error)
        psc_plan_truncate(plan, event_count);
    return error;
}

static int add_loads_and_stores(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                                struct psc_resolved_trigger trigger)
{
    if (!trigger.options.min_latency)
        trigger.options.min_latency = MEMORY_MIN_LATENCY;
    int error = add_precise_event(plan, inputs, &trigger, "mem-loads");
    if (error)
        return error;

    trigger.options.min_latency = 0;
    error = add_precise_event(plan, inputs, &trigger, "mem-stores");
    if (error && !psc_refusal_is_fatal(error))
        return psc_warn(&plan->warnings, "'memory' samples loads but no stores: %s", psc_last_error());
    return error;
}

static bool any_core_has(const psc_host *host, const char *file)
{
    const struct psc_pmu *pmu;
    for (size_t i = 0; (pmu = psc_host_pmu_at(host, i)); i++) {
        if (pmu->kind == PMU_CORE && psc_pmu_has(host, pmu, file))
            return true;
    }
    return false;
}

/* The options of 'memory' are for any machine, so one that does not apply here is no error. */
static int warn_of_unused_option(struct psc_sampling_plan *plan, bool is_unused, const char *option,
                                 const char *needs)
{
    return is_unused
               ? psc_warn(&plan->warnings, "'memory' does not apply %s here: that takes %s", option, needs)
               : 0;
}

/* Keeps in `options` what `ibs` supports, or for NULL what does not need IBS. */
static int fit_ibs_options(struct psc_sampling_plan *plan, const psc_host *host, const struct psc_pmu *ibs,
                           psc_trigger *options)
{
    const bool filters_l3 = psc_pmu_has(host, ibs, "format/l3missonly");
    const int error =
        warn_of_unused_option(plan, options->ibs_exclude_random, "ibs_exclude_random", "'ibs_fetch'") ||
        warn_of_unused_option(plan, options->ibs_count_uops && !ibs, "ibs_count_uops", "AMD's IBS") ||
        warn_of_unused_option(plan, options->ibs_l3_miss_only && !filters_l3, "ibs_l3_miss_only",
                              "IBS on Zen 4 or later");
    options->ibs_exclude_random = false;
    options->ibs_count_uops &= ibs != NULL;
    options->ibs_l3_miss_only &= filters_l3;
    return error ? -ENOMEM : 0;
}

static int add_ibs_ops(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                       struct psc_resolved_trigger trigger, const struct psc_pmu *ibs)
{
    const psc_host *host = psc_catalog_host(inputs->config->catalog);
    const uint32_t wanted = trigger.options.min_latency;
    const bool is_filtered = wanted >= PSC_MIN_IBS_LATENCY && psc_pmu_has(host, ibs, "format/ldlat");
    trigger.options.min_latency = !is_filtered                   ? 0
                                  : wanted < PSC_MAX_IBS_LATENCY ? wanted
                                                                 : PSC_MAX_IBS_LATENCY;
    const int error = add_event(plan, inputs, &trigger, "ibs_op", IBS_VALUES);
    if (error || trigger.options.min_latency == wanted)
        return error;
    return psc_warn(
        &plan->warnings,
        "'memory' has a min_latency of %u instead of %u: IBS filters from %d to %d cycles, and only "
        "on Zen 5 with Linux 6.15 or later",
        trigger.options.min_latency, wanted, PSC_MIN_IBS_LATENCY, PSC_MAX_IBS_LATENCY);
}

static int add_memory_hardware(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                               struct psc_resolved_trigger trigger)
{
    const psc_host *host = psc_catalog_host(inputs->config->catalog);
    const struct psc_pmu *ibs = psc_host_pmu_named(host, "ibs_op");
    int error = fit_ibs_options(plan, host, ibs, &trigger.options);
    if (error)
        return error;
    if (!ibs && !(psc_host_describe(host)->has_pebs && any_core_has(host, "events/mem-loads")))
        return psc_fail(ENOENT, "%s", psc_why_no_pebs_or_ibs(host));
    error = ibs ? add_ibs_ops(plan, inputs, trigger, ibs) : add_loads_and_stores(plan, inputs, trigger);
    if (!error)
        plan->values |= ibs ? IBS_VALUES : PEBS_VALUES;
    return error;
}

static int add_memory_timer(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                            struct psc_resolved_trigger trigger, psc_trigger rate)
{
    if (!rate.period && !rate.frequency)
        rate.frequency =
            psc_allowed_frequency(psc_catalog_host(inputs->config->catalog), MEMORY_TIMER_FREQUENCY);
    trigger.options = rate;
    const int error = add_event(plan, inputs, &trigger, "cpu-clock", TIMER_VALUES);
    plan->values |= error ? 0 : TIMER_VALUES;
    return error;
}

/* The latest failure is why the hardware is not used. */
static int fall_back_to_timer(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                              struct psc_resolved_trigger trigger)
{
    const psc_host *host = psc_catalog_host(inputs->config->catalog);
    const psc_host_facts *facts = psc_host_describe(host);
    const psc_trigger *options = &trigger.options;
    char reason[PSC_MESSAGE_SIZE];
    snprintf(reason, sizeof reason, "%s", psc_last_error());
    if ((facts->has_core_pmu &&
         psc_warn(&plan->warnings, "'memory' uses a timer, without cache levels or latencies: %s", reason) <
             0) ||
        warn_of_unused_option(plan, options->min_latency, "min_latency", "PEBS or IBS") ||
        warn_of_unused_option(plan, options->precision > PSC_PRECISION_ARBITRARY_SKID, "a precision",
                              "PEBS or IBS"))
        return -ENOMEM;

    const size_t first = plan->events.count;
    const int error = add_memory_timer(
        plan, inputs, trigger, (psc_trigger){.period = options->period, .frequency = options->frequency});
    if (error)
        return error;
    if (!facts->has_pebs && !facts->has_ibs_op)
        return 0;
    struct psc_planned_event *timer = &plan->events.items[first];
    timer->explained_values = timer->source.missing_values & (facts->has_ibs_op ? IBS_VALUES : PEBS_VALUES);
    return psc_warn_of_values(&plan->warnings, trigger.name, timer->explained_values, reason);
}

static int add_memory(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                      const struct psc_resolved_trigger *trigger)
{
    const int error = add_memory_hardware(plan, inputs, *trigger);
    if (!error && trigger->options.with_timer)
        return add_memory_timer(plan, inputs, *trigger,
                                (psc_trigger){.frequency = trigger->options.frequency});
    return !error || psc_refusal_is_fatal(error) ? error : fall_back_to_timer(plan, inputs, *trigger);
}

/* Also warns of the values that none of its events has. */
static int add_trigger(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                       const struct psc_resolved_trigger *trigger)
{
    const size_t first = plan->events.count;
    const int error = strcmp(trigger->name, PSC_MEMORY_TRIGGER) == 0
                          ? add_memory(plan, inputs, trigger)
                          : add_event(plan, inputs, trigger, trigger->name, 0);
    if (error)
        return error;
    uint64_t missing = inputs->values;
    for (size_t i = first; i < plan->events.count; i++) {
        const struct psc_planned_event *event = &plan->events.items[i];
        if (event->role == ROLE_TRIGGER)
            missing &= event->source.missing_values & ~event->explained_values;
    }
    return psc_warn_of_missing_values(&plan->warnings, trigger->name, missing,
                                      psc_catalog_host(inputs->config->catalog));
}

static int add_triggers(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs)
{
    PSC_EACH (trigger, inputs->triggers) {
        int error = add_trigger(plan, inputs, trigger);
        const bool is_last_chance =
            plan->events.count == 0 && trigger == &inputs->triggers->items[inputs->triggers->count - 1];
        if (!is_last_chance)
            error = psc_plan_pass_over(plan, inputs->config, error);
        if (error)
            return error;
    }
    return 0;
}

static int check_inputs(const struct psc_sampling_plan_inputs *inputs)
{
    if (inputs->triggers->count == 0)
        return psc_fail(EINVAL, "the sampler has no trigger; add one, such as cpu-clock");
    if (inputs->values & PSC_COUNTER && inputs->settings->counters.count == 0)
        return psc_fail(EINVAL, "the value 'counter' has nothing to read; name the counters in the options");
    if (inputs->values & PSC_LABEL && inputs->settings->clock != CLOCK_MONOTONIC)
        return psc_fail(EINVAL, "labels are timed by the monotonic clock; leave out the labels or the clock");
    return 0;
}

/* As perf does. Programs that parse the lines of `perf script` expect a tracepoint to have its CPU. */
static void add_cpu_to_tracepoints(struct psc_sampling_plan *plan)
{
    bool has_tracepoint = false;
    PSC_EACH (event, &plan->events)
        has_tracepoint |= event->role == ROLE_TRIGGER && event->attr.type == PERF_TYPE_TRACEPOINT;
    PSC_EACH (event, &plan->events) /* all records of a ring must end alike */
        event->attr.sample_type |= has_tracepoint ? PERF_SAMPLE_CPU : 0;
}

int psc_plan_make(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs)
{
    const psc_catalog *catalog = inputs->config->catalog;
    plan->values = inputs->values;
    int error = check_inputs(inputs);
    if (!error)
        error = add_counters(plan, catalog, &inputs->settings->counters);
    if (!error)
        error = add_triggers(plan, inputs);
    if (!error && psc_host_describe(psc_catalog_host(catalog))->is_hybrid)
        error = psc_plan_add_tracker(plan, inputs);
    if (error) {
        psc_plan_release(plan);
        return error;
    }
    add_cpu_to_tracepoints(plan);
    if (plan->events.count == 1) /* records that need not be told apart are a word shorter */
        plan->events.items[0].attr.sample_type &= ~(uint64_t)PERF_SAMPLE_IDENTIFIER;
    return 0;
}

void psc_plan_release(struct psc_sampling_plan *plan)
{
    psc_plan_truncate(plan, 0);
    psc_array_release(&plan->events);
    PSC_EACH (counter, &plan->counters)
        psc_event_release(&counter->event);
    psc_array_release(&plan->counters);
    psc_warnings_release(&plan->warnings);
    plan->values = 0;
}
