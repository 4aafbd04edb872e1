/* The checks of perf_event_open in kernel/events/core.c, in its order. */
#include "kernel.h"

#include <time.h>

bool scripted_allows(int paranoid)
{
    return !scripted.machine.is_unprivileged || scripted.machine.paranoid <= paranoid;
}

static bool is_too_new(const struct perf_event_attr *attr)
{
    const uint64_t page_sizes = PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE;
    return (scripted.version < LINUX(6, 0) && attr->read_format & FORMAT_LOST) ||
           (scripted.version < LINUX(5, 12) &&
            (attr->build_id || attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)) ||
           (scripted.version < LINUX(5, 11) && attr->sample_type & page_sizes) ||
           (scripted.version < LINUX(5, 7) && (attr->cgroup || attr->sample_type & PERF_SAMPLE_CGROUP));
}

static int check_branch_filter(const struct perf_event_attr *attr)
{
    uint64_t filter = attr->branch_sample_type;
    if (!(filter & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
        return -EINVAL;
    if (!(filter & PERF_SAMPLE_BRANCH_PLM_ALL) && !(attr->exclude_kernel && attr->exclude_hv))
        filter |= PERF_SAMPLE_BRANCH_KERNEL;
    return filter & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV) && !scripted_allows(1) ? -EACCES : 0;
}

/* perf_copy_attr() */
static int check_attr(const struct perf_event_attr *attr)
{
    const uint64_t type = attr->sample_type, segment_registers = 0xf000;
    const bool is_x86 = scripted.cpu->pmus[0].core->driver != SCRIPTED_ARM;
    if (is_too_new(attr) || (type & PERF_SAMPLE_WEIGHT && type & PERF_SAMPLE_WEIGHT_STRUCT))
        return -EINVAL;
    if (type & PERF_SAMPLE_REGS_USER &&
        (!attr->sample_regs_user || (is_x86 && attr->sample_regs_user & (segment_registers | ~GENERAL))))
        return -EINVAL;
    if (type & PERF_SAMPLE_STACK_USER &&
        (attr->sample_stack_user >= UINT16_MAX || attr->sample_stack_user % 8))
        return -EINVAL;
    return type & PERF_SAMPLE_BRANCH_STACK ? check_branch_filter(attr) : 0;
}

static int check_rights(const struct perf_event_attr *attr)
{
    const bool walks_kernel_stack = scripted.version >= LINUX(6, 12) &&
                                    attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
                                    !attr->exclude_callchain_kernel;
    const bool sees_kernel =
        !attr->exclude_kernel || walks_kernel_stack || attr->sample_type & PERF_SAMPLE_PHYS_ADDR;
    return scripted_allows(sees_kernel ? 1 : 2) ? 0 : -EACCES; /* levels above 2 are Debian's and Ubuntu's */
}

/* perf_event_alloc(), up to the choice of a PMU */
static int check_settings(const struct scripted_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->freq ? attr->sample_freq > MAX_SAMPLE_RATE : attr->sample_period >> 63)
        return -EINVAL;
    if ((event->pid == -1 && event->cpu == -1) || event->cpu >= SCRIPTED_MAX_CPUS)
        return -EINVAL;
    if (attr->inherit && attr->sample_type & PERF_SAMPLE_READ &&
        (scripted.version < LINUX(6, 12) || !(attr->sample_type & PERF_SAMPLE_TID)))
        return -EINVAL;
    return attr->sample_type & PERF_SAMPLE_CALLCHAIN && attr->sample_max_stack > MAX_STACK ? -EOVERFLOW : 0;
}

static const struct scripted_pmu *pmu_of_type(uint32_t type)
{
    for (size_t i = 0; i < scripted.pmu_count; i++) {
        if (scripted.pmus[i].type == type)
            return &scripted.pmus[i];
    }
    return NULL;
}

static bool takes_extended_type(const struct scripted_pmu *pmu)
{
    return pmu->driver == SCRIPTED_ARM ? scripted.version >= LINUX(6, 6)
                                       : pmu->core && scripted.cpu->pmus[1].name;
}

/* A type that no PMU has registered is offered to each. That is how Arm's get the generic events. */
static int offer_to_each_pmu(struct scripted_event *event, struct perf_event_attr *attr)
{
    int error = -ENOENT;
    for (size_t i = 0; error == -ENOENT && i < scripted.pmu_count; i++) {
        event->pmu = &scripted.pmus[i];
        if (event->pmu->driver == SCRIPTED_ARM && attr->type <= PERF_TYPE_RAW)
            error = scripted_init_event(event, attr);
    }
    return error;
}

/* perf_init_event() */
static int find_pmu(struct scripted_event *event)
{
    struct perf_event_attr attr = event->attr;
    uint32_t type = attr.type;
    bool is_extended = false;
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE) {
        is_extended = attr.config >> 32;
        type = is_extended ? (uint32_t)(attr.config >> 32) : PERF_TYPE_RAW;
        attr.config &= UINT32_MAX;
    }
    while ((event->pmu = pmu_of_type(type))) {
        if (attr.type != type && type != PERF_TYPE_RAW && !takes_extended_type(event->pmu))
            return -ENOENT;
        const int error = scripted_init_event(event, &attr);
        if (error != -ENOENT || attr.type == type || is_extended)
            return error;
        type = attr.type; /* the driver may have passed it on */
    }
    return offer_to_each_pmu(event, &attr);
}

static int check_place(const struct scripted_event *event)
{
    const enum scripted_driver driver = event->pmu->driver;
    const bool is_ibs = driver == SCRIPTED_IBS_OP || driver == SCRIPTED_IBS_FETCH;
    const bool follows_tasks = driver != SCRIPTED_UNCORE && (!is_ibs || scripted.version >= LINUX(6, 2));
    const int clock = event->attr.clockid;
    if (event->pid != -1 && !follows_tasks)
        return -EINVAL;
    if (event->attr.use_clockid && clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_RAW &&
        (scripted_is_hardware(event) ||
         (clock != CLOCK_REALTIME && clock != CLOCK_BOOTTIME && clock != CLOCK_TAI)))
        return -EINVAL;
    return event->pid == -1 && !scripted_allows(0) ? -EACCES : 0;
}

static int check_group(const struct scripted_event *event)
{
    const struct scripted_event *leader = event->leader;
    if (leader == event)
        return 0;
    if (leader->leader != leader || event->attr.pinned || event->attr.exclusive ||
        leader->pid != event->pid || leader->cpu != event->cpu ||
        leader->attr.inherit != event->attr.inherit || leader->attr.use_clockid != event->attr.use_clockid ||
        leader->attr.clockid != event->attr.clockid)
        return -EINVAL;
    const struct scripted_pmu *pmu = scripted_pmu_of_group(leader);
    return pmu && scripted_is_hardware(event) && pmu != event->pmu ? -EINVAL : 0;
}

int scripted_admit(struct scripted_event *event)
{
    int error = scripted.machine.seccomp_error ? -scripted.machine.seccomp_error : check_attr(&event->attr);
    if (!error)
        error = check_rights(&event->attr);
    if (!error)
        error = event->leader ? check_settings(event) : -EBADF;
    if (!error)
        error = find_pmu(event);
    if (!error)
        error = check_place(event);
    if (!error)
        error = check_group(event);
    return error || !scripted.machine.rule ? error : scripted.machine.rule(event);
}
