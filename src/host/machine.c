/* The facts that only this machine can give. */
#include "base/flag.h"
#include "base/sysfile.h"
#include "host/internal.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#define SYSCTL "/proc/sys/kernel/"

static int read_online_cpus(psc_host *host)
{
    char list[4096];
    if (psc_sysfile_read(list, sizeof list, "/sys/devices/system/cpu/online") < 0 || !*list) {
        const long count = sysconf(_SC_NPROCESSORS_ONLN);
        snprintf(list, sizeof list, "0-%ld", count > 0 ? count - 1 : 0);
    }
    return psc_cpu_list_parse(&host->online, list);
}

int psc_host_read_machine(psc_host *host)
{
    const int error = read_online_cpus(host);
    if (error)
        return error;
    struct utsname system;
    if (uname(&system) == 0) {
        snprintf(host->architecture, sizeof host->architecture, "%s", system.machine);
        snprintf(host->kernel, sizeof host->kernel, "%s", system.release);
    }
    psc_host_read_cpu(host);

    psc_host_facts *facts = &host->facts;
    facts->page_size = (int32_t)sysconf(_SC_PAGESIZE);
    facts->paranoid = (int32_t)psc_sysfile_number(SYSCTL "perf_event_paranoid", INT32_MAX);
    facts->max_sample_rate = psc_sysfile_number(SYSCTL "perf_event_max_sample_rate", PSC_UNKNOWN);
    facts->max_stack_depth = (int32_t)psc_sysfile_number(SYSCTL "perf_event_max_stack", PSC_UNKNOWN);
    const int64_t watchdog = psc_sysfile_number(SYSCTL "nmi_watchdog", PSC_UNKNOWN);
    facts->nmi_watchdog = psc_flag_if(watchdog != PSC_UNKNOWN, watchdog);
    const int64_t kilobytes_a_cpu = psc_sysfile_number(SYSCTL "perf_event_mlock_kb", PSC_UNKNOWN);
    if (kilobytes_a_cpu >= 0)
        facts->ring_budget = kilobytes_a_cpu * 1024 * (int64_t)host->online.count;
    return 0;
}

/* One CPU stands for each core type: there may be hundreds. */
void psc_host_read_frequency(psc_host *host)
{
    for (const struct psc_pmu **core = host->cores; *core; core++) {
        char path[96];
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cpufreq/cpuinfo_max_freq",
                 (*core)->cpus.count ? (*core)->cpus.items[0] : 0);
        const int64_t hertz = 1000 * psc_sysfile_number(path, PSC_UNKNOWN);
        if (hertz > host->facts.max_frequency)
            host->facts.max_frequency = hertz;
    }
}
