/* Each PMU's event_init: what it refuses, and which counters the rest can use. */
#include "kernel.h"

enum { WATCHPOINTS = 4, SLOTS = 0x0400, LOADS = 0x01cd, LOADS_AUX = 0x8203, ARM_CYCLES = 0x11 };
enum { X86_CONTROL_BITS = 0x530000, X86_ANY_THREAD = 1 << 21 };

static bool is_generic(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static bool has_branch_stack(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
}

static bool excludes_levels(const struct perf_event_attr *attr)
{
    return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;
}

static bool excludes_others(const struct perf_event_attr *attr)
{
    return attr->exclude_idle || attr->exclude_host || attr->exclude_guest;
}

static uint64_t general_counters(const struct scripted_pmu *pmu)
{
    return BIT(pmu->counters) - 1;
}

/* x86_setup_perfctr() and armpmu_map_event() */
static int map_event(struct scripted_event *event, const struct perf_event_attr *attr)
{
    const struct scripted_core *core = event->pmu->core;
    struct scripted_hardware *hardware = &event->hardware;
    hardware->extra = is_generic(attr) ? ~attr->config : attr->config1; /* cache events differ in it */
    if (!is_generic(attr)) {
        hardware->code = attr->config & (core->driver == SCRIPTED_ARM ? 0xffff : ~(uint64_t)X86_CONTROL_BITS);
        return 0;
    }
    if (attr->type == PERF_TYPE_HARDWARE && attr->config >= PERF_COUNT_HW_MAX)
        return -EINVAL;
    int64_t code = attr->type == PERF_TYPE_HARDWARE ? (int64_t)core->generic[attr->config] : 0;
    for (const struct cache_event *row = core->cache; attr->type == PERF_TYPE_HW_CACHE && row->code; row++)
        code = row->config == attr->config ? row->code : code;
    hardware->code = (uint64_t)code;
    return code < 0 ? -EINVAL : code == 0 ? -ENOENT : 0;
}

/* Intel */

static const struct constraint *find_constraint(const struct constraint *row, uint64_t code)
{
    for (; row->counters; row++) {
        /* A fixed counter has no edge, inv or cmask. */
        if ((code & 0xff) >= row->first && (code & 0xff) <= row->last &&
            (row->umask < 0 ||
             (row->counters & ~GENERAL ? code >> 8 : code >> 8 & 0xff) == (uint64_t)row->umask))
            return row;
    }
    return NULL;
}

static bool has_metrics(const struct scripted_core *core)
{
    return core->topdown_events && !scripted.machine.is_guest;
}

static bool is_metric(const struct scripted_event *event)
{
    const uint64_t code = event->hardware.code & 0xffff;
    return has_metrics(event->pmu->core) && (code & 0xff) == 0 && code >= 0x8000 &&
           (int)(code >> 8) < 0x80 + event->pmu->core->topdown_events;
}

/* Before Ice Lake these are all that Intel's event lists mark for PEBS. The driver rewrites cycles to one. */
static bool counts_with_old_pebs(uint64_t code)
{
    return code == 0x003c ||
           ((code & 0xff) && strchr("\xc0\xc2\xc4\xc5\xc6\xc8\xc9\xcd\xd0\xd1\xd2\xd3\xd4", (char)code));
}

static void constrain(struct scripted_event *event, unsigned precise_ip)
{
    const struct scripted_core *core = event->pmu->core;
    struct scripted_hardware *hardware = &event->hardware;
    const struct constraint *row =
        precise_ip ? find_constraint(core->pebs_constraints, hardware->code) : NULL;
    row = row ? row : find_constraint(core->constraints, hardware->code);
    hardware->counters = (row ? row->counters : GENERAL) & (general_counters(event->pmu) | ~GENERAL);
    hardware->pebs = row ? row->pebs : 0;
    hardware->is_dead = precise_ip && !core->has_pebs_for_all && !counts_with_old_pebs(hardware->code);
    if (is_metric(event))
        hardware->counters = METRIC((hardware->code >> 8 & 0xff) - 0x80);
    else if (precise_ip == 3 && core->has_pebs_for_all && hardware->code == 0x00c0)
        hardware->counters = FIXED(0);
    else if (precise_ip == 3 && core->has_precise_distribution)
        hardware->counters &= 1;
    if (scripted.machine.is_guest)
        hardware->counters &= ~FIXED(3);
}

static int claim_extra_register(struct scripted_event *event)
{
    const unsigned code = event->hardware.code & 0xffff, *offcore = event->pmu->core->offcore_events;
    event->hardware.extra_register = code == offcore[0] || code == offcore[1] ? OFFCORE_REGISTER
                                     : code == LOADS || code == 0x05d0        ? LATENCY_REGISTER
                                     : code == 0x01c6                         ? FRONTEND_REGISTER
                                                                              : NO_REGISTER;
    return event->hardware.extra_register && scripted.machine.is_guest ? -ENXIO : 0;
}

static bool follows_loads_aux(const struct scripted_event *event)
{
    EACH_EVENT (other) {
        if (other->leader == event->leader && (other->hardware.code & 0xffff) == LOADS_AUX)
            return true;
    }
    return false;
}

/* The part of intel_pmu_hw_config() for raw events */
static int check_intel_raw(const struct scripted_event *event, const struct perf_event_attr *attr)
{
    const uint64_t code = event->hardware.code;
    const bool is_slots = has_metrics(event->pmu->core) && (code & 0xffff) == SLOTS;
    if ((is_slots || is_metric(event)) && (attr->config1 || attr->config2 || code >> 16))
        return -EINVAL;
    if (is_metric(event) &&
        (attr->sample_period || event->leader->hardware.code != SLOTS || event->leader->attr.sample_period))
        return -EINVAL;
    if (event->pmu->core->needs_loads_aux && (code & 0xffff) == LOADS &&
        attr->sample_type & PERF_SAMPLE_DATA_SRC && !follows_loads_aux(event))
        return -ENODATA;
    return code & X86_ANY_THREAD && !scripted_allows(0) ? -EACCES : 0;
}

static int init_intel(struct scripted_event *event, const struct perf_event_attr *attr)
{
    if (event->cpu != -1 && !event->pmu->cpus[event->cpu])
        return -ENOENT;
    if (attr->precise_ip && scripted.machine.is_guest)
        return -EOPNOTSUPP;
    if (attr->precise_ip ? !attr->sample_period : attr->sample_regs_intr >> 32)
        return -EINVAL;
    int error = attr->sample_period && !attr->freq ? scripted_check_period(event, attr->sample_period) : 0;
    if (!error)
        error = map_event(event, attr);
    if (!error)
        error = claim_extra_register(event);
    if (!error && has_branch_stack(attr) && scripted.machine.is_guest)
        error = -EOPNOTSUPP;
    if (!error && !is_generic(attr))
        error = check_intel_raw(event, attr);
    if (error)
        return error;
    if (event->pmu->cpu_count == 0) /* allocate_fake_cpuc() */
        return -ENOMEM;
    constrain(event, attr->precise_ip);
    return event->hardware.counters ? 0 : -EINVAL;
}

/* AMD */

#define IBS_COUNTS_OPS BIT(19)

static int forward_to_ibs(struct perf_event_attr *attr, uint32_t type)
{
    if (attr->precise_ip > 2)
        return -EOPNOTSUPP;
    const bool is_raw = attr->type == PERF_TYPE_RAW, is_ops = is_raw && attr->config == 0xc1;
    if (is_ops || (is_raw && attr->config == 0x76) ||
        (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES)) {
        attr->type = type;
        attr->config = is_ops ? IBS_COUNTS_OPS : 0;
    }
    return -ENOENT;
}

static int init_amd(struct scripted_event *event, struct perf_event_attr *attr)
{
    const struct scripted_pmu *ibs = scripted_pmu_named("ibs_op");
    if (attr->precise_ip)
        return ibs ? forward_to_ibs(attr, ibs->type) : -EOPNOTSUPP;
    if (has_branch_stack(attr) && (!event->pmu->core->branches || scripted.machine.is_guest))
        return -EOPNOTSUPP;
    const int error = map_event(event, attr);
    struct scripted_hardware *hardware = &event->hardware;
    hardware->is_pair = (hardware->code & 0xf000000ff) == 0x003; /* the retired FLOPs */
    hardware->counters = general_counters(event->pmu) & (hardware->is_pair ? 0x55555555 : GENERAL);
    return error;
}

static int init_ibs(struct scripted_event *event, const struct perf_event_attr *attr)
{
    const int zen = scripted.cpu->pmus[0].core->zen;
    const bool is_op = event->pmu->driver == SCRIPTED_IBS_OP;
    const uint64_t options = (is_op ? IBS_COUNTS_OPS : BIT(57)) | (zen >= 4 ? BIT(is_op ? 16 : 59) : 0);
    const bool has_swfilt = scripted.version >= LINUX(6, 14) && attr->config2 & 1;
    const uint64_t latency =
        is_op && zen >= 5 && scripted.version >= LINUX(6, 15) ? attr->config1 & 0xfff : 0;
    if (attr->config & ~options)
        return -EINVAL;
    if (has_branch_stack(attr) || attr->sample_regs_intr >> 32)
        return -EOPNOTSUPP;
    if (excludes_others(attr) || (excludes_levels(attr) && !has_swfilt) || !attr->sample_period ||
        (latency && (latency < 128 || latency > 2048)))
        return -EINVAL;
    event->hardware = (struct scripted_hardware){.code = attr->config, .counters = 1};
    return attr->freq ? 0 : scripted_check_period(event, attr->sample_period);
}

/* Arm. Its driver never looks at precise_ip. */

static int init_arm(struct scripted_event *event, const struct perf_event_attr *attr)
{
    if (event->cpu != -1 && !event->pmu->cpus[event->cpu])
        return -ENOENT;
    if (has_branch_stack(attr))
        return -EOPNOTSUPP;
    if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS &&
        scripted.version < LINUX(6, 5))
        return -ENOENT; /* it was mapped to PC_WRITE_RETIRED, which these cores lack */
    const int error = map_event(event, attr);
    event->hardware.counters =
        general_counters(event->pmu) | (event->hardware.code == ARM_CYCLES ? FIXED(0) : 0);
    if (error)
        return error;
    if (attr->config1 & 2 && event->pid == -1) /* access from user space */
        return -EINVAL;
    return attr->exclude_idle ? -EOPNOTSUPP : 0;
}

/* The others */

static int init_breakpoint(void)
{
    int used = 0;
    EACH_EVENT (other)
        used += other->pmu->driver == SCRIPTED_BREAKPOINT;
    return used < WATCHPOINTS ? 0 : -ENOSPC;
}

static int init_uncore(struct scripted_event *event, const struct perf_event_attr *attr)
{
    event->hardware =
        (struct scripted_hardware){.code = attr->config, .counters = general_counters(event->pmu)};
    return excludes_levels(attr) || excludes_others(attr) || event->cpu < 0 || attr->sample_period ? -EINVAL
                                                                                                   : 0;
}

static int init_hardware(struct scripted_event *event, struct perf_event_attr *attr)
{
    switch (event->pmu->driver) {
    case SCRIPTED_INTEL:
        return init_intel(event, attr);
    case SCRIPTED_AMD:
        return init_amd(event, attr);
    case SCRIPTED_ARM:
        return init_arm(event, attr);
    case SCRIPTED_UNCORE:
        return init_uncore(event, attr);
    default:
        return init_ibs(event, attr);
    }
}

int scripted_init_event(struct scripted_event *event, struct perf_event_attr *attr)
{
    event->hardware = (struct scripted_hardware){0};
    if (!scripted_is_hardware(event) && has_branch_stack(attr))
        return -EOPNOTSUPP;
    if (!scripted_is_hardware(event))
        return event->pmu->driver == SCRIPTED_BREAKPOINT ? init_breakpoint() : 0;
    const int error = init_hardware(event, attr);
    return error || scripted_group_fits(event) ? error : -EINVAL;
}

int scripted_check_period(const struct scripted_event *event, uint64_t period)
{
    const enum scripted_driver driver = event->pmu->driver;
    if (driver == SCRIPTED_INTEL && event->pmu->core->has_precise_distribution && event->attr.precise_ip == 3)
        return period < 128 ? -EINVAL : 0;
    if (driver != SCRIPTED_IBS_OP && driver != SCRIPTED_IBS_FETCH)
        return 0;
    if (scripted.version < LINUX(6, 15))
        return period % 16 ? -EINVAL : 0;
    return period < (driver == SCRIPTED_IBS_OP ? 144U : 16U) ? -EINVAL : 0;
}

struct scripted_hardware scripted_watchdog(const struct scripted_pmu *pmu)
{
    const uint64_t fixed = pmu->driver == SCRIPTED_INTEL ? FIXED(1)
                           : pmu->driver == SCRIPTED_ARM ? FIXED(0)
                                                         : 0;
    return (struct scripted_hardware){.counters = general_counters(pmu) | fixed};
}
