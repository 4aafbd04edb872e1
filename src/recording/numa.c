#include "recording/numa.h"

#include "base/cpu_list.h"
#include "base/sysfile.h"

#define NODES "/sys/devices/system/node/"

enum { LIST_SIZE = 4096 };

static uint64_t kilobytes_after(const char *meminfo, const char *key)
{
    const char *at = strstr(meminfo, key);
    return at ? strtoull(at + strlen(key), NULL, 10) : 0;
}

static void put_node(struct psc_buffer *out, int node, const char *online_cpus)
{
    char meminfo[256] = "", cpus[LIST_SIZE];
    psc_sysfile_read(meminfo, sizeof meminfo, NODES "node%d/meminfo", node);
    const char *list =
        psc_sysfile_read(cpus, sizeof cpus, NODES "node%d/cpulist", node) == 0 ? cpus : online_cpus;
    psc_buffer_u32(out, (uint32_t)node);
    psc_buffer_u64(out, kilobytes_after(meminfo, "MemTotal:"));
    psc_buffer_u64(out, kilobytes_after(meminfo, "MemFree:"));
    psc_buffer_u32(out, (uint32_t)round_up_to_8(strnlen(list, LIST_SIZE) + 1));
    psc_buffer_string(out, list, LIST_SIZE);
}

int psc_put_numa_topology(struct psc_buffer *out, const char *online_cpus)
{
    char list[LIST_SIZE];
    struct psc_cpu_list nodes = {0};
    const int error =
        psc_cpu_list_parse(&nodes, psc_sysfile_read(list, sizeof list, NODES "online") == 0 ? list : "0");
    if (error)
        return error;
    psc_buffer_u32(out, (uint32_t)nodes.count);
    PSC_EACH (node, &nodes)
        put_node(out, *node, online_cpus);
    psc_array_release(&nodes);
    return psc_buffer_status(out);
}
