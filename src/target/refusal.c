#include "target/refusal.h"

#include "base/descriptor.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define SYSCTL_REMEDY(level) "run `sudo sysctl kernel.perf_event_paranoid=" #level "`"

int psc_try_event(struct perf_event_attr attr)
{
    attr.size = sizeof attr;
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = true;
    const int fd = psc_kernel_open(&attr, 0, -1, -1, 0);
    if (fd < 0)
        return fd;
    psc_kernel_close(fd);
    return 0;
}

int psc_try_dummy(struct perf_event_attr attr)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    return psc_try_event(attr);
}

const struct psc_pmu *psc_request_ibs(const struct psc_open_request *request)
{
    const struct psc_pmu *pmu = request->encoding->pmu;
    if (pmu->kind == PMU_CORE && request->attr.precise_ip)
        return psc_host_pmu_named(psc_catalog_host(request->config->catalog), "ibs_op");
    return pmu->kind == PMU_IBS ? pmu : NULL;
}

static const psc_host_facts *facts_of(const struct psc_open_request *request)
{
    return psc_host_describe(psc_catalog_host(request->config->catalog));
}

static bool is_sampling(const struct psc_open_request *request)
{
    return request->attr.sample_period != 0;
}

static void explain_blanket_refusal(const struct psc_open_request *request, int error)
{
    const psc_host_facts *facts = facts_of(request);
    const bool is_closed = facts->paranoid > 2 && facts->paranoid != INT32_MAX;
    if (error == -EACCES && is_closed)
        psc_set_error(-error,
                      "kernel.perf_event_paranoid is %d, which shuts out all but root; " SYSCTL_REMEDY(2),
                      facts->paranoid);
    else if (error == -EACCES)
        psc_set_error(-error, "a security module such as SELinux or AppArmor, or a seccomp filter, denies "
                              "perf_event_open; allow perf events in its policy");
    else if (error == -ENOSYS && facts->paranoid == INT32_MAX)
        psc_set_error(
            -error,
            "this kernel or sandbox has no perf_event_open; use a Linux kernel with CONFIG_PERF_EVENTS");
    else
        psc_set_error(
            -error,
            "a seccomp filter refuses perf_event_open (%m); start the container with `--cap-add PERFMON`%s",
            is_closed ? ", and on its host " SYSCTL_REMEDY(2) : ", or allow the call in its seccomp profile");

    if (request->encoding->pmu->kind == PMU_CORE && !facts->has_core_pmu)
        psc_set_error(-error, "%s; hardware events also need a PMU, and this machine has none",
                      psc_last_error());
    if (request->attr.sample_id_all) /* as on each event of a sampler */
        psc_set_error(-error,
                      "%s; until then `perfscope record` can sample a program, by a timer through ptrace",
                      psc_last_error());
}

static void explain_denial(const struct psc_open_request *request, int error)
{
    const struct perf_event_attr *attr = &request->attr;
    const struct psc_target_place *place = &request->place;
    char setting[64] = "kernel.perf_event_paranoid";
    if (facts_of(request)->paranoid != INT32_MAX)
        snprintf(setting, sizeof setting, "kernel.perf_event_paranoid is %d, which",
                 facts_of(request)->paranoid);

    if (place->pid == -1 || place->is_cgroup)
        psc_set_error(-error,
                      "%s does not let this user observe whole CPUs, cgroups or packages; " SYSCTL_REMEDY(
                          0) ", or grant CAP_PERFMON",
                      setting);
    else if (attr->sample_type & PERF_SAMPLE_PHYS_ADDR)
        psc_set_error(
            -error, "%s hides physical addresses; leave them out, " SYSCTL_REMEDY(1) ", or grant CAP_PERFMON",
            setting);
    else if (!attr->exclude_kernel ||
             attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV))
        psc_set_error(
            -error,
            "%s does not let this user observe the kernel; %s" SYSCTL_REMEDY(1) ", or grant CAP_PERFMON",
            setting, request->kernel_refused ? "this PMU cannot leave it out, so " : "exclude the kernel, ");
    else if (place->process != getpid())
        psc_set_error(-error, "this user may not observe process %d; run as its owner, or grant CAP_PERFMON",
                      place->process);
    else
        psc_set_error(
            -error,
            "the kernel reserves this event or one of its settings (%m); run as root, or grant CAP_PERFMON");
}

static void explain_missing_pmu(const struct psc_open_request *request)
{
    psc_set_error(ENOENT, "%s; software events such as task-clock, cpu-clock and page-faults still work",
                  facts_of(request)->is_virtual ? "this virtual machine has no PMU (no hardware counters); "
                                                  "enable a virtual PMU or use a bare-metal instance"
                                                : "the kernel found no PMU (no hardware counters) on this "
                                                  "machine; look for the reason in `dmesg`");
}

/* False if none of the sampling settings is a likely cause. */
static bool explain_sampling_setting(const struct psc_open_request *request, int error)
{
    const struct perf_event_attr *attr = &request->attr;
    const int64_t max_rate = facts_of(request)->max_sample_rate;

    if (error == -EOVERFLOW)
        psc_set_error(-error, "a callchain depth of %u is above kernel.perf_event_max_stack; lower it",
                      attr->sample_max_stack);
    else if (error == -ENODATA)
        psc_set_error(
            -error,
            "this CPU samples loads only behind mem-loads-aux; use the trigger mem-loads, which adds it");
    else if (error == -EINVAL && attr->freq && max_rate > 0 && attr->sample_freq > (uint64_t)max_rate)
        psc_set_error(-error,
                      "%llu Hz is above kernel.perf_event_max_sample_rate, which is %" PRId64
                      "; lower the frequency",
                      attr->sample_freq, max_rate);
    else if (error == -EOPNOTSUPP && attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        psc_set_error(-error, "its PMU records no branch stacks, or not with this filter; they need a "
                              "hardware event and a CPU with LBR or BRBE");
    else if (error == -EINVAL && attr->use_clockid && attr->clockid != CLOCK_MONOTONIC &&
             attr->clockid != CLOCK_MONOTONIC_RAW && request->encoding->pmu->kind != PMU_SOFTWARE)
        psc_set_error(-error, "its interrupts can read only the monotonic clocks; choose one of those");
    else if (error == -EINVAL && attr->inherit && attr->sample_type & PERF_SAMPLE_READ)
        psc_set_error(-error,
                      "counters in the samples of child threads need Linux 6.12; leave out one or the other");
    else if (error == -EOPNOTSUPP && attr->precise_ip && !psc_request_ibs(request))
        psc_set_error(-error, "the PMU '%s' has no precise sampling here", request->encoding->pmu->name);
    else if (error == -EOPNOTSUPP || (error == -EINVAL && request->encoding->pmu->kind >= PMU_PACKAGE))
        psc_set_error(-error, "the PMU '%s' cannot sample it; count it instead, or sample cpu-clock",
                      request->encoding->pmu->name);
    else
        return false;
    return true;
}

static void explain_bad_watchpoint(const struct psc_open_request *request)
{
    if (request->attr.bp_type == HW_BREAKPOINT_R)
        psc_set_error(
            EINVAL,
            "this CPU cannot watch reads alone, or the address is not aligned to the length; use :rw");
    else
        psc_set_error(
            EINVAL,
            "a watchpoint needs a length of 1, 2, 4 or 8 and a user address that is a multiple of it");
}

/* IBS answers EINVAL to all of these. Returns false if none is the cause. */
static bool explain_ibs(const struct psc_open_request *request)
{
    const struct perf_event_attr *attr = &request->attr;
    const bool is_filtered = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;
    const bool is_of_task = request->place.pid != -1 || request->place.is_cgroup;
    if (is_of_task && psc_host_kernel(psc_catalog_host(request->config->catalog)) < KERNEL(6, 2, 0))
        psc_set_error(EINVAL,
                      "before Linux 6.2 IBS samples only whole CPUs; %ssample all processes (-a), or use a "
                      "newer kernel",
                      request->kernel_refused ? SYSCTL_REMEDY(0) " and " : "");
    else if (attr->exclude_idle || attr->exclude_host || attr->exclude_guest)
        psc_set_error(EINVAL, "IBS cannot leave out guests, the host or the idle task; drop that exclusion");
    else if (is_filtered && !(attr->config2 & 1) && request->kernel_refused)
        psc_set_error(EACCES, "before Linux 6.14 IBS cannot leave out the kernel, which this user may not "
                              "observe; " SYSCTL_REMEDY(1) ", or grant CAP_PERFMON");
    else if (is_filtered && !(attr->config2 & 1))
        psc_set_error(EINVAL,
                      "before Linux 6.14 IBS cannot tell user space from the kernel; exclude neither");
    else if (!is_sampling(request))
        psc_set_error(EINVAL, "IBS takes samples and counts nothing; use it as a trigger");
    else
        return false;
    return true;
}

/* The kernel's tables of generic events have gaps, for which it answers ENOENT or EINVAL. */
static bool is_missing_generic_event(const struct psc_open_request *request, int error)
{
    const struct perf_event_attr *attr = &request->attr;
    return (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
           (error == -ENOENT || error == -EINVAL) &&
           psc_try_event((struct perf_event_attr){.type = attr->type, .config = attr->config}) == error;
}

static void explain_missing_generic_event(const struct psc_open_request *request, int error)
{
    const bool is_amd_l3 = facts_of(request)->vendor == PSC_VENDOR_AMD &&
                           request->attr.type == PERF_TYPE_HW_CACHE &&
                           (uint8_t)request->attr.config == PERF_COUNT_HW_CACHE_LL;
    psc_set_error(-error, "the PMU '%s' has no such event; %s", request->encoding->pmu->name,
                  is_amd_l3
                      ? "AMD counts the L3 cache on the PMU amd_l3, for whole CPUs: see `perfscope list l3`"
                      : "`perfscope list` shows its own");
}

static void explain_unsupported(const struct psc_open_request *request, int error)
{
    const struct psc_pmu *pmu = request->encoding->pmu;
    if (pmu->kind == PMU_CORE && !facts_of(request)->has_core_pmu)
        explain_missing_pmu(request);
    else if (is_missing_generic_event(request, error))
        explain_missing_generic_event(request, error);
    else if ((is_sampling(request) && explain_sampling_setting(request, error)) ||
             (error == -EINVAL && psc_request_ibs(request) && explain_ibs(request)))
        return;
    else if (error == -ENXIO && pmu->kind == PMU_CORE)
        psc_set_error(-error,
                      "it needs a register that the hypervisor does not pass on; use a bare-metal instance");
    else if (error == -EINVAL && request->attr.type == PERF_TYPE_BREAKPOINT)
        explain_bad_watchpoint(request);
    else if (error == -EINVAL && request->group_fd >= 0)
        psc_set_error(
            -error, "the PMU '%s' does not have it, or has no room for it in this group; use a smaller group",
            pmu->name);
    else
        psc_set_error(
            -error,
            "the PMU '%s' does not support it as configured (%m); `perfscope list` shows what opens here",
            pmu->name);
}

static void explain_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    psc_set_error(EMFILE,
                  "too many open files: each event takes one for each thread and CPU, and the limit is "
                  "%ju; " PSC_DESCRIPTORS_SPENT,
                  (uintmax_t)limit.rlim_cur);
}

static void explain(const struct psc_open_request *request, int error)
{
    switch (-error) {
    case EPERM:
    case EACCES:
    case ENOSYS:
        if (error == -ENOSYS || psc_try_dummy((struct perf_event_attr){0}) == error)
            explain_blanket_refusal(request, error);
        else
            explain_denial(request, error);
        break;
    case EMFILE:
        explain_descriptor_limit();
        break;
    case ENOSPC:
        psc_set_error(-error, "%s",
                      request->attr.type == PERF_TYPE_BREAKPOINT
                          ? "all watchpoint registers are in use (x86 has four, and debuggers share them); "
                            "close another watchpoint first"
                          : "the PMU has no room left; close other events first");
        break;
    case EBADF:
        psc_set_error(-error, PSC_DESCRIPTOR_LOST);
        break;
    case ESRCH:
        psc_set_error(-error, "thread %d has exited", request->place.pid);
        break;
    case EBUSY:
        psc_set_error(-error, "another profiler holds the PMU for itself; stop it and try again");
        break;
    case E2BIG:
        psc_set_error(-error, "its group is too large, or this kernel is too old for one of its settings");
        break;
    case ENOMEM:
    case ENFILE:
        psc_set_error(-error, "%m");
        break;
    default:
        explain_unsupported(request, error);
    }
}

int psc_explain_refusal(const struct psc_open_request *request, int error)
{
    explain(request, error);
    const int cause = errno;
    if (request->omits_name)
        return psc_negative_errno();
    return psc_fail(cause, "cannot open '%s': %s", request->name, psc_last_error());
}

bool psc_refusal_is_fatal(int error)
{
    const int code = abs(error);
    return code == EMFILE || code == ENFILE || code == ENOMEM || code == ESRCH;
}
