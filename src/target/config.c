#include "target/target.h"

#include "base/options.h"

#include <string.h>

static int check_ids(const char *field, const pid_t *ids, size_t count)
{
    if ((ids != NULL) != (count > 0))
        return psc_fail(EINVAL, "the config has only one of `%ss` and `%s_count`; set both", field, field);
    for (size_t i = 0; i < count; i++) {
        if (ids[i] <= 0)
            return psc_fail(EINVAL,
                            "%d is not a process or thread id; to observe any process, set `all_processes`",
                            ids[i]);
    }
    return 0;
}

int psc_config_target_count(const psc_config *config)
{
    return (config->pids || config->tids) + config->calling_thread + config->existing_threads +
           config->all_processes + (config->cgroup != NULL) + (config->cgroup_fd != 0) +
           (config->thread_slots > 0);
}

static int check_config(const psc_config *config)
{
    if (check_ids("pid", config->pids, config->pid_count) < 0 ||
        check_ids("tid", config->tids, config->tid_count) < 0)
        return -EINVAL;

    if (psc_config_target_count(config) > 1)
        return psc_fail(EINVAL,
                        "the config names more than one target; choose among processes and threads, "
                        "the calling thread, existing threads, all processes, a cgroup and thread slots");
    if (config->start_on_exec && (config->all_processes || config->cgroup || config->cgroup_fd))
        return psc_fail(
            EINVAL, "`start_on_exec` needs a process to watch; it cannot be used on whole CPUs or a cgroup");
    if (config->exclude_user && config->exclude_kernel && config->exclude_hypervisor)
        return psc_fail(EINVAL,
                        "the config excludes user, kernel and hypervisor, so nothing would be counted");
    if (config->exclude_guest && config->exclude_host)
        return psc_fail(EINVAL, "the config excludes both guest and host, so nothing would be counted");
    return 0;
}

static bool own_string(const char **field, const char *text)
{
    return !text || (*field = psc_strdup(text));
}

static bool own_ids(const pid_t **field, const pid_t *ids, size_t count)
{
    if (!ids)
        return true;
    pid_t *copy = psc_calloc(count, sizeof *copy);
    return copy && (*field = memcpy(copy, ids, count * sizeof *copy));
}

int psc_config_read(psc_config *copy, const psc_config *given)
{
    psc_config borrowed;
    *copy = (psc_config){0};
    int error = psc_options_read(&borrowed, given);
    if (!error)
        error = check_config(&borrowed);
    if (error)
        return error;

    *copy = borrowed;
    copy->cpus = copy->cgroup = NULL;
    copy->pids = copy->tids = NULL;
    copy->catalog = psc_catalog_retain(borrowed.catalog);
    if (copy->catalog && own_string(&copy->cpus, borrowed.cpus) &&
        own_string(&copy->cgroup, borrowed.cgroup) &&
        own_ids(&copy->pids, borrowed.pids, borrowed.pid_count) &&
        own_ids(&copy->tids, borrowed.tids, borrowed.tid_count))
        return 0;

    error = psc_negative_errno();
    psc_config_release(copy);
    return error;
}

/* The public struct's pointers are const, but in a copy they are ours. */
static void *owned(const void *pointer)
{
    return (void *)(uintptr_t)pointer;
}

void psc_config_release(psc_config *config)
{
    psc_catalog_free(owned(config->catalog));
    free(owned(config->cpus));
    free(owned(config->cgroup));
    free(owned(config->pids));
    free(owned(config->tids));
    *config = (psc_config){0};
}
