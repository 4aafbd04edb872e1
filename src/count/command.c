#include "count/command.h"

#include "base/guard.h"
#include "base/sysfile.h"
#include "count/usage.h"
#include "kernel/syscall.h"

#include <string.h>

enum { RING_PAGES = 4 };

const char psc_dropped_note[] = "the events ended early: the kernel drops them at the exec of a program that "
                                "is set-uid, has capabilities "
                                "or cannot be read; run it as its owner, or count a cgroup";

bool psc_waits_for_exec_of_child(const psc_config *config)
{
    return config->start_on_exec && config->pid_count == 1 && !config->tid_count &&
           psc_is_child(config->pids[0]);
}

/* The file ends in a newline, for which there is no room after the longest name. */
static bool read_name(char name[COMM_SIZE], pid_t process)
{
    return psc_sysfile_read(name, COMM_SIZE, "/proc/%d/comm", process) == 0;
}

void psc_command_open(struct psc_command *command, pid_t process)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = true,
                                   .exclude_hv = true,
                                   .comm = true};
    *command = (struct psc_command){.process = process};
    command->fd = read_name(command->first_name, process) ? psc_kernel_open(&attr, process, -1, -1, 0) : -1;
    if (command->fd >= 0 && psc_ring_map(&command->ring, command->fd, RING_PAGES) < 0) {
        psc_kernel_close(command->fd);
        command->ring = (struct ring){0};
    }
}

void psc_command_close(struct psc_command *command, bool is_mapped)
{
    if (!command->ring.page)
        return;
    if (is_mapped)
        psc_ring_unmap(&command->ring);
    psc_kernel_close(command->fd);
    command->ring = (struct ring){0};
}

/* Each of the three kinds of record starts with a process id. */
struct task_record {
    struct perf_event_header header;
    uint32_t process, other_id;
    char name[]; /* in a PERF_RECORD_COMM */
};

/*
 * The name that the process had when its event ended, or NULL. Nothing is released, so no record wraps. A
 * second thread may exec or rename the first, unseen by this event, so then there is no telling.
 */
static const char *name_at_exit(struct psc_command *command)
{
    const char *name = command->first_name;
    psc_ring_refresh(&command->ring);
    for (size_t at = 0; at < command->ring.head;) {
        const struct task_record *record = (const void *)(command->ring.data + at);
        if (record->header.type == PERF_RECORD_EXIT)
            return name;
        if (record->header.type == PERF_RECORD_FORK && (pid_t)record->process == command->process)
            break;
        if (record->header.type == PERF_RECORD_COMM)
            name = record->name;
        at += record->header.size;
    }
    return NULL;
}

/* An exec drops the events just before it renames the task. So the task has a name that they never saw. */
void psc_command_check(struct psc_command *command)
{
    PSC_DEFER_CANCEL();
    const char *seen = command->ring.page ? name_at_exit(command) : NULL;
    char name[COMM_SIZE];
    if (seen && read_name(name, command->process) && *name) {
        const size_t length = strlen(name); /* without trailing spaces, as in `first_name` */
        command->was_dropped |=
            strncmp(name, seen, length) != 0 || seen[length + strspn(seen + length, " \t\r\n")];
    }
}

/*
 * The accounts go on through a task's exit, which frees its memory after the events have ended. That is
 * system time, and rarely most of the whole. The slack covers the ticks by which the two are told apart.
 */
bool psc_command_outran_events(double enabled_time, double cpu_time, double user_time)
{
    const double slack = 20e6;
    return user_time > 1.05 * enabled_time + slack || cpu_time > 4 * enabled_time + slack;
}
