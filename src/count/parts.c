#include "count/parts.h"

#include "base/number.h"
#include "base/sysfile.h"

int psc_split_check(const psc_config *config)
{
    if (config->split > PSC_SPLIT_THREAD)
        return psc_fail(EINVAL, "%d is not a way to split a result; use a PSC_SPLIT_* value", config->split);
    if (config->split == PSC_SPLIT_THREAD && !config->pid_count && !config->tid_count &&
        !config->existing_threads)
        return psc_fail(EINVAL, "a split by thread needs `pids`, `tids` or `existing_threads`");
    const bool is_by_cpus = config->split && config->split != PSC_SPLIT_THREAD;
    if (is_by_cpus && !config->all_processes && !config->cgroup && !config->cgroup_fd)
        return psc_fail(EINVAL, "a split by CPU, core or socket needs `all_processes` or a cgroup");
    return 0;
}

/* The number that a file of the CPU's topology starts with, or `fallback`. */
static int topology(int cpu, const char *file, int fallback)
{
    char text[32];
    const char *at = text;
    uint64_t number;
    psc_sysfile_read(text, sizeof text, "/sys/devices/system/cpu/cpu%d/topology/%s", cpu, file);
    return psc_scan_u64(&at, &number) ? (int)number : fallback;
}

static bool lists(const pid_t *ids, size_t count, pid_t id)
{
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == id)
            return true;
    }
    return false;
}

psc_result_scope psc_part_of_place(const psc_config *config, const struct psc_target_place *place)
{
    psc_result_scope part = PSC_WHOLE_SCOPE;
    const bool is_by_process = config->pid_count && config->split != PSC_SPLIT_THREAD &&
                               !lists(config->tids, config->tid_count, place->pid);
    if (place->process != -1) {
        part.process = place->process;
        part.thread = is_by_process ? PSC_UNKNOWN : place->pid;
    }
    if (place->process == -1 || !(config->pid_count || config->tid_count || config->existing_threads))
        part.cpu = place->cpu;
    if (config->split == PSC_SPLIT_CORE)
        part.cpu = topology(place->cpu, "thread_siblings_list", place->cpu);
    if (config->split == PSC_SPLIT_SOCKET)
        part.cpu = topology(place->cpu, "core_siblings_list", 0);
    return part;
}

int psc_part_name(psc_result_scope *part, const psc_config *config, struct psc_strset *strings)
{
    char name[64], command[32];
    if (!config->split)
        return 0;
    if (part->thread != PSC_UNKNOWN) {
        psc_sysfile_read(command, sizeof command, "/proc/%d/comm", part->thread);
        psc_snprintf(name, sizeof name, "%s-%d", command, part->thread);
    } else if (config->split == PSC_SPLIT_CORE) {
        psc_snprintf(name, sizeof name, "S%d-D%d-C%d", topology(part->cpu, "physical_package_id", 0),
                     topology(part->cpu, "die_id", 0), topology(part->cpu, "core_id", part->cpu));
    } else if (config->split == PSC_SPLIT_SOCKET) {
        psc_snprintf(name, sizeof name, "S%d", topology(part->cpu, "physical_package_id", 0));
    } else {
        psc_snprintf(name, sizeof name, "CPU%d", part->cpu);
    }
    part->name = psc_strset_intern(strings, name);
    return part->name ? 0 : -ENOMEM;
}
