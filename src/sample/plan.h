/*
 * The events that a sampler opens at each place. Each has been opened once on trial, so its
 * attributes are ones that the kernel takes.
 */
#ifndef PSC_SAMPLE_PLAN_H
#define PSC_SAMPLE_PLAN_H

#include "recording/builder.h"
#include "sample/delivery.h"
#include "sample/settings.h"
#include "sample/trigger.h"
#include "target/open.h"

#define PSC_DEFAULT_VALUES (PSC_TIMESTAMP | PSC_PERIOD | PSC_THREAD_ID | PSC_LOGICAL_INSTRUCTION_POINTER)

/* These need all mappings: to name addresses, and for perf to find a binary's unwinding tables. */
#define PSC_DATA_MAPPING_VALUES (PSC_LOGICAL_MEMORY_ADDRESS | PSC_USER_STACK)

enum psc_event_role {
    ROLE_TRIGGER,
    ROLE_AUXILIARY, /* leads the group of Intel's loads */
    ROLE_COUNTER,   /* is read into the samples of its group's trigger */
    ROLE_TRACKER,   /* reports mappings and tasks, where no trigger runs on every kind of core */
};

struct psc_planned_event {
    enum psc_event_role role;
    bool is_leader; /* a group is its leader and the events up to the next one */
    char *name;
    struct psc_event_encoding encoding;
    struct perf_event_attr attr;
    bool has_default_rate;        /* nobody chose its period or frequency */
    bool is_unwound;              /* its stack is copied only to become a callchain */
    uint64_t unwinding_registers; /* sampled only for that */
    psc_source source;            /* of a trigger */
    uint64_t explained_values;    /* those of its missing values that already have a warning */
};

struct psc_planned_counter {
    struct psc_event event;
    struct psc_builder_counter column; /* its strings belong to `event` */
};

struct psc_sampling_plan {
    uint64_t values;
    PSC_ARRAY(struct psc_planned_event) events;
    PSC_ARRAY(struct psc_planned_counter) counters;
    struct psc_warnings warnings;
};

struct psc_sampling_plan_inputs {
    const psc_config *config;
    const struct psc_sample_settings *settings;
    const struct psc_trigger_list *triggers; /* their names must outlive the plan */
    const struct psc_target *target;
    uint64_t values;
};

/* Fills a zeroed plan, or leaves it so. */
int psc_plan_make(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs);
void psc_plan_release(struct psc_sampling_plan *plan);

static inline bool psc_event_writes_records(const struct psc_planned_event *event)
{
    return event->role == ROLE_TRIGGER || event->role == ROLE_TRACKER;
}

/* False on a CPU of another core type. */
static inline bool psc_encoding_runs_on(const struct psc_event_encoding *encoding, int cpu)
{
    return cpu < 0 || encoding->pmu->cpus.count == 0 || psc_cpu_list_has(&encoding->pmu->cpus, cpu);
}

/* Between plan.c and group.c: one trigger's event on one PMU. */
struct psc_group_request {
    const char *trigger, *name;
    const struct psc_event *event;
    const struct psc_event_encoding *encoding; /* one of the event's, tuned */
    struct psc_delivery delivery;
    uint64_t values;
    bool has_default_rate;
    bool finds_addresses; /* the memory analyzer will work them out from the registers and the stack */
};

/* Adds the event with its auxiliary leader and counters, or nothing. 1 if it runs at none of the places. */
int psc_plan_add_group(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs,
                       const struct psc_group_request *group);
int psc_plan_add_tracker(struct psc_sampling_plan *plan, const struct psc_sampling_plan_inputs *inputs);
void psc_plan_truncate(struct psc_sampling_plan *plan, size_t event_count);

/* Warns that the cores of `core` do not have `event`, and go without it. */
int psc_plan_skip_core_type(struct psc_sampling_plan *plan, const struct psc_event *event,
                            const struct psc_pmu *core);

/* With `keep_going`, turns the latest failure into a warning. */
int psc_plan_pass_over(struct psc_sampling_plan *plan, const psc_config *config, int error);

#endif
