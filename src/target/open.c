#include "target/open.h"

#include "target/debug.h"
#include "target/refusal.h"

#include <string.h>

const char psc_user_only_note[] =
    "user space only: kernel.perf_event_paranoid keeps the kernel out of bounds; "
    "set it to 1 or grant CAP_PERFMON";
const char psc_cannot_fire_note[] =
    "it happens only in the kernel, which is not being observed; that needs "
    "kernel.perf_event_paranoid=1 or CAP_PERFMON, and the kernel not excluded";

static void set_exclusions(struct perf_event_attr *attr, const psc_config *config,
                           const struct psc_event_encoding *encoding)
{
    const bool from_config = !encoding->names_privilege;
    attr->exclude_user = encoding->exclude_user || (from_config && config->exclude_user);
    attr->exclude_kernel = encoding->exclude_kernel || (from_config && config->exclude_kernel);
    attr->exclude_hv = encoding->exclude_hypervisor || (from_config && config->exclude_hypervisor);
    attr->exclude_idle = encoding->exclude_idle || config->exclude_idle;
    attr->exclude_guest = encoding->exclude_guest || config->exclude_guest;
    attr->exclude_host = encoding->exclude_host || config->exclude_host;
}

void psc_request_prepare(struct psc_open_request *request)
{
    const psc_config *config = request->config;
    const struct psc_event_encoding *encoding = request->encoding;
    const bool is_leader = request->group_fd < 0;
    const bool is_task = request->place.pid != -1 && !request->place.is_cgroup;

    request->kernel_refused = false;
    request->attr = (struct perf_event_attr){
        .size = sizeof request->attr,
        .type = encoding->type,
        .config = encoding->config,
        .config1 = encoding->config1,
        .config2 = encoding->config2,
        .bp_type = encoding->watchpoint_access,
        .disabled = is_leader,
        .inherit = is_task && config->child_threads,
        .pinned = is_leader && (config->pinned || encoding->pinned),
        .enable_on_exec = is_leader && is_task && config->start_on_exec,
    };
    /* A package has no privilege levels, and its drivers refuse every exclusion. */
    if (encoding->pmu->kind != PMU_PACKAGE)
        set_exclusions(&request->attr, config, encoding);
}

/* IBS cannot filter by privilege, but newer kernels do it in software on request. */
static void ask_for_software_filter(struct psc_open_request *request)
{
    struct perf_event_attr *attr = &request->attr;
    if ((attr->exclude_user || attr->exclude_kernel || attr->exclude_hv) &&
        psc_pmu_has(psc_catalog_host(request->config->catalog), psc_request_ibs(request), "format/swfilt"))
        attr->config2 |= 1;
}

static int open_once(struct psc_open_request *request)
{
    const struct psc_target_place *place = &request->place;
    if (request->attr.exclude_kernel && request->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
        request->attr.exclude_callchain_kernel = true;
    ask_for_software_filter(request);

    const int fd = psc_kernel_open(&request->attr, place->pid, place->cpu, request->group_fd,
                                   place->is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    if (request->config->debug)
        psc_request_print(request, fd, request->config->debug);
    return fd;
}

static bool go_user_only(struct psc_open_request *request)
{
    struct perf_event_attr *attr = &request->attr;
    if (attr->exclude_user || request->encoding->pmu->kind == PMU_PACKAGE)
        return false;
    if (!attr->exclude_kernel) {
        if (request->config->strict || request->encoding->names_privilege)
            return false;
        request->kernel_refused = true;
    } else if (attr->exclude_hv) {
        return false;
    }
    attr->exclude_kernel = attr->exclude_hv = true; /* the hypervisor's branches need the same right */
    return true;
}

/* EINVAL has many causes, so a dummy event tells whether the kernel's age is one. */
static bool drop_newer_feature(struct perf_event_attr *attr)
{
    if (attr->read_format & PSC_PERF_FORMAT_LOST &&
        psc_try_dummy((struct perf_event_attr){.read_format = PSC_PERF_FORMAT_LOST}) == -EINVAL) {
        attr->read_format &= ~(uint64_t)PSC_PERF_FORMAT_LOST;
        return true;
    }
    if (attr->build_id && psc_try_dummy((struct perf_event_attr){.build_id = true}) == -EINVAL) {
        attr->build_id = false;
        return true;
    }
    return false;
}

static bool drop_newer_fields(struct perf_event_attr *attr)
{
    static const struct {
        uint64_t fields, older;
    } newer[] = {
        {PERF_SAMPLE_WEIGHT_STRUCT, PERF_SAMPLE_WEIGHT},              /* Linux 5.12 */
        {PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE, 0}, /* 5.11 */
    };
    for (size_t i = 0; i < PSC_COUNT_OF(newer); i++) {
        if (attr->sample_type & newer[i].fields &&
            psc_try_dummy((struct perf_event_attr){.sample_type = newer[i].fields}) == -EINVAL) {
            attr->sample_type = (attr->sample_type & ~newer[i].fields) | newer[i].older;
            return true;
        }
    }
    return false;
}

static bool lower_precision(struct psc_open_request *request)
{
    struct perf_event_attr *attr = &request->attr;
    if (attr->precise_ip <= request->stays_precise)
        return false;
    attr->precise_ip = (attr->precise_ip - 1U) & 3U;
    return true;
}

/* Arm's PMUv3 cannot exclude the idle task, and Apple's cores cannot count in guests. */
static bool follow_core_quirk(struct perf_event_attr *attr)
{
    if (attr->exclude_idle)
        attr->exclude_idle = false;
    else if (!attr->exclude_guest && !attr->exclude_host)
        attr->exclude_guest = true;
    else
        return false;
    return true;
}

/* PMUs such as msr count all levels or nothing. Exclusions in the name are a demand, and stay. */
static bool drop_exclusions(struct psc_open_request *request)
{
    struct perf_event_attr *attr = &request->attr;
    if (request->encoding->pmu->kind != PMU_OTHER || request->encoding->names_privilege ||
        !(attr->exclude_user || attr->exclude_kernel || attr->exclude_hv || attr->exclude_idle ||
          attr->exclude_guest || attr->exclude_host))
        return false;
    attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = false;
    attr->exclude_idle = attr->exclude_guest = attr->exclude_host = false;
    return true;
}

/* Changes one setting that `error` may be about. None changes back, so retrying ends. */
static bool adapt(struct psc_open_request *request, int error, bool *has_changed_levels)
{
    struct perf_event_attr *attr = &request->attr;
    const struct psc_pmu *pmu = request->encoding->pmu;
    switch (-error) {
    case EACCES:
        return !*has_changed_levels && (*has_changed_levels = go_user_only(request));
    case EINVAL:
        if (drop_newer_feature(attr) || drop_newer_fields(attr) || lower_precision(request))
            return true;
        return !*has_changed_levels && (*has_changed_levels = drop_exclusions(request));
    case EOPNOTSUPP:
        return lower_precision(request) ||
               (pmu->kind == PMU_CORE && !(pmu->core & CORES_X86) && follow_core_quirk(attr));
    default:
        return false;
    }
}

int psc_request_open(struct psc_open_request *request)
{
    const struct perf_event_attr wanted = request->attr;
    bool has_changed_levels = false;
    int fd;
    request->kernel_refused = false;
    do
        fd = open_once(request);
    while (fd < 0 && adapt(request, fd, &has_changed_levels));
    if (fd >= 0)
        return fd;

    if (fd == -EINVAL && request->kernel_refused && request->encoding->pmu->kind == PMU_OTHER) {
        request->attr = wanted; /* the first refusal was the real one */
        fd = -EACCES;
    }
    fd = psc_explain_refusal(request, fd);
    request->attr = wanted;
    request->kernel_refused = false;
    return fd;
}

static bool is_missing_generic(const struct psc_event_encoding *encoding)
{
    if (encoding->type != PERF_TYPE_HARDWARE && encoding->type != PERF_TYPE_HW_CACHE)
        return false;
    const int error =
        psc_try_event((struct perf_event_attr){.type = encoding->type, .config = encoding->config});
    return error == -ENOENT || error == -EINVAL;
}

bool psc_core_type_lacks(const struct psc_event *event, const struct psc_event_encoding *encoding)
{
    if (event->encodings.count < 2 || !is_missing_generic(encoding))
        return false;
    PSC_EACH (other, &event->encodings) {
        if (other != encoding && !is_missing_generic(other))
            return true;
    }
    return false;
}

/* System calls and user-space probes are traced with the user's registers. */
static bool is_user_tracepoint(const char *name)
{
    static const char *const prefixes[] = {"syscalls:", "probe_", "sdt_", "uprobes:", "user_events:"};
    for (size_t i = 0; i < PSC_COUNT_OF(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

bool psc_request_cannot_fire(const struct psc_open_request *request)
{
    const struct perf_event_attr *attr = &request->attr;
    if (!attr->exclude_kernel)
        return false;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return !is_user_tracepoint(request->name);
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
            attr->config == PSC_PERF_COUNT_SW_CGROUP_SWITCHES);
}
