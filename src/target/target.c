#include "target/target.h"

#include "base/number.h"
#include "base/proc_id.h"
#include "base/sysfile.h"
#include "target/cgroup.h"
#include "target/own_threads.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

static int add_listed_threads(struct psc_target *tasks, pid_t process, DIR *listing)
{
    const struct dirent *entry;
    while (errno = 0, (entry = readdir(listing))) {
        uint64_t thread;
        if (!psc_parse_u64(entry->d_name, &thread))
            continue;
        thread = (uint64_t)psc_proc_our_id((pid_t)thread);
        if (!thread || psc_is_own_thread(process, (pid_t)thread))
            continue;
        const struct psc_target_place place = {.pid = (pid_t)thread, .process = process, .may_vanish = true};
        if (psc_array_push(&tasks->places, place) < 0)
            return -ENOMEM;
    }
    return errno ? psc_fail(errno, "cannot list the threads of process %d: %m", process) : 0;
}

static int find_process_of(pid_t thread, pid_t *process)
{
    char status[512];
    const int error = psc_sysfile_read(status, sizeof status, "/proc/%d/status", psc_proc_id(thread));
    if (error == -ENOENT || error == -ESRCH)
        return psc_fail(ESRCH,
                        "there is no process or thread %d; it may have exited, or be in another container",
                        thread);
    const char *line = error ? NULL : strstr(status, "\nTgid:");
    if (!line)
        return psc_fail(error ? -error : EIO, "cannot read /proc/%d/status: %m", thread);
    *process = psc_proc_our_id((pid_t)strtol(line + strlen("\nTgid:"), NULL, 10));
    return 0;
}

/* Any thread's id names its process. */
static int add_process(struct psc_target *tasks, pid_t id)
{
    pid_t process;
    int error = find_process_of(id, &process);
    if (error)
        return error;

    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", psc_proc_id(process));
    DIR *listing = opendir(path);
    if (!listing)
        return psc_fail(errno, "cannot list the threads of process %d: %m", process);
    error = add_listed_threads(tasks, process, listing);
    closedir(listing);
    return error;
}

static int add_own_process(struct psc_target *tasks)
{
    DIR *listing = opendir("/proc/self/task");
    if (!listing)
        return psc_fail(errno, "cannot list the threads of this process in /proc: %m");
    const int error = add_listed_threads(tasks, getpid(), listing);
    closedir(listing);
    return error;
}

static int add_thread(struct psc_target *tasks, pid_t thread)
{
    struct psc_target_place place = {.pid = thread};
    const int error = find_process_of(thread, &place.process);
    return error ? error : psc_array_push(&tasks->places, place);
}

static int add_tasks(struct psc_target *tasks, const psc_config *config)
{
    if (config->cgroup || config->cgroup_fd) {
        const int fd = psc_cgroup_open(config);
        if (fd < 0)
            return fd;
        tasks->cgroup_fd = fd;
        return psc_array_push(&tasks->places,
                              (struct psc_target_place){.pid = fd, .process = -1, .is_cgroup = true});
    }
    if (config->all_processes)
        return psc_array_push(&tasks->places, (struct psc_target_place){.pid = -1, .process = -1});
    if (config->existing_threads)
        return add_own_process(tasks);
    if (config->pid_count == 0 && config->tid_count == 0)
        return psc_array_push(&tasks->places,
                              (struct psc_target_place){.pid = gettid(), .process = getpid()});

    int error = 0;
    for (size_t i = 0; !error && i < config->pid_count; i++)
        error = add_process(tasks, config->pids[i]);
    for (size_t i = 0; !error && i < config->tid_count; i++)
        error = add_thread(tasks, config->tids[i]);
    return error;
}

static int choose_cpus(struct psc_cpu_list *cpus, const psc_config *config, bool each_cpu)
{
    const psc_host *host = psc_catalog_host(config->catalog);
    const char *online = psc_host_describe(host)->online_cpus;
    const bool is_cpu_wide = config->all_processes || config->cgroup || config->cgroup_fd;
    if (!config->cpus && !each_cpu && !is_cpu_wide)
        return psc_array_push(cpus, -1);

    const int error = psc_cpu_list_parse(cpus, config->cpus ? config->cpus : online);
    if (error)
        return error;
    if (cpus->count == 0)
        return psc_fail(EINVAL, "the list of CPUs is empty; write one such as 0,4-7");
    PSC_EACH (cpu, cpus) {
        if (!psc_cpu_list_has(psc_host_online_cpus(host), *cpu))
            return psc_fail(ENODEV, "CPU %d is not online; choose from %s", *cpu, online);
    }
    return 0;
}

static int compare_tasks(const void *first, const void *second)
{
    const struct psc_target_place *a = first, *b = second;
    return a->process != b->process ? a->process - b->process : a->pid - b->pid;
}

static int place_on_cpus(struct psc_target *target, struct psc_target *tasks, const struct psc_cpu_list *cpus)
{
    if (tasks->places.count == 0)
        return psc_fail(ESRCH, "the target has no threads left; it has exited");
    qsort(tasks->places.items, tasks->places.count, sizeof(struct psc_target_place), compare_tasks);

    PSC_EACH (task, &tasks->places) {
        if (task > tasks->places.items && task[-1].pid == task->pid)
            continue; /* named twice, but counted once */
        PSC_EACH (cpu, cpus) {
            task->cpu = *cpu;
            if (psc_array_push(&target->places, *task) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

int psc_target_resolve(struct psc_target *target, const psc_config *config, bool each_cpu)
{
    struct psc_target tasks = {.cgroup_fd = -1};
    struct psc_cpu_list cpus = {0};

    int error = choose_cpus(&cpus, config, each_cpu);
    if (!error)
        error = add_tasks(&tasks, config);
    *target = (struct psc_target){.cgroup_fd = tasks.cgroup_fd};
    if (!error)
        error = place_on_cpus(target, &tasks, &cpus);

    psc_array_release(&tasks.places);
    psc_array_release(&cpus);
    if (error)
        psc_target_release(target);
    return error;
}

void psc_target_release(struct psc_target *target)
{
    if (target->cgroup_fd > 0)
        close(target->cgroup_fd);
    target->cgroup_fd = -1;
    psc_array_release(&target->places);
}
