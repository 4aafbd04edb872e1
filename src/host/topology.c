#include "host/topology.h"

#include "base/number.h"
#include "base/sysfile.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

int64_t psc_topology_count(const psc_host *host, enum psc_topology_level level)
{
    static const char *const lists[] = {[PSC_TOPOLOGY_CORE] = "thread_siblings_list",
                                        [PSC_TOPOLOGY_DIE] = "die_cpus_list",
                                        [PSC_TOPOLOGY_PACKAGE] = "core_siblings_list"};
    int64_t count = 0;
    PSC_EACH (cpu, psc_host_online_cpus(host)) {
        char text[32];
        const char *at = text;
        uint64_t first;
        count += psc_sysfile_read(text, sizeof text, "/sys/devices/system/cpu/cpu%d/topology/%s", *cpu,
                                  lists[level]) == 0 &&
                 psc_scan_u64(&at, &first) && first == (uint64_t)*cpu;
    }
    return count ? count : PSC_UNKNOWN;
}

int64_t psc_smt_is_active(void)
{
    return psc_sysfile_number("/sys/devices/system/cpu/smt/active", PSC_UNKNOWN);
}

/*
 * CPUID gives it only on some CPUs and in few virtual machines. The kernel has measured it, and on x86 shows
 * it doubled, in MHz, as "bogomips". Reading that can wake every CPU, so it is done once.
 */
int64_t psc_tsc_frequency(void)
{
    enum { FIRST_CPU_SIZE = 8192 };
    static _Atomic int64_t hertz;
    char *text = hertz ? NULL : psc_calloc(FIRST_CPU_SIZE, 1);
    if (text && psc_sysfile_read(text, FIRST_CPU_SIZE, "/proc/cpuinfo") == 0) {
        const char *line = strstr(text, "\nbogomips"), *colon = line ? strchr(line, ':') : NULL;
        hertz = colon ? (int64_t)(psc_strtod(colon + 1, NULL) * 1e6 / 2) : PSC_UNKNOWN;
    }
    free(text);
    return hertz > 0 ? hertz : PSC_UNKNOWN;
}

bool psc_has_persistent_memory(void)
{
    return access("/sys/firmware/acpi/tables/NFIT", F_OK) == 0;
}
