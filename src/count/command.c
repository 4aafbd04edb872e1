#include "count/command.h"

#include "count/usage.h"
#include "kernel/syscall.h"

#include <limits.h>

enum { RING_PAGES = 4 };

const char psc_dropped_note[] = "the events ended early: the kernel drops them at the exec of a program that "
                                "is set-uid, has capabilities "
                                "or cannot be read; run it as its owner, or count a cgroup";

bool psc_waits_for_exec_of_child(const psc_config *config)
{
    return config->start_on_exec && config->pid_count == 1 && !config->tid_count &&
           psc_is_child(config->pids[0]);
}

void psc_command_open(struct psc_command *command, pid_t process)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .exclude_kernel = true,
                                   .exclude_hv = true,
                                   .comm = true,
                                   .mmap = true};
    *command = (struct psc_command){.process = process};
    command->fd = psc_kernel_open(&attr, process, -1, -1, 0);
    if (command->fd >= 0 && psc_ring_map(&command->ring, command->fd, RING_PAGES) < 0) {
        psc_kernel_close(command->fd);
        command->ring = (struct psc_ring){0};
    }
}

void psc_command_close(struct psc_command *command, bool is_mapped)
{
    if (!command->ring.page)
        return;
    if (is_mapped)
        psc_ring_unmap(&command->ring);
    psc_kernel_close(command->fd);
    command->ring = (struct psc_ring){0};
}

/*
 * An exec renames the task and then maps the program. If it drops the events, their exit comes between the
 * two. Nothing is released, so no record wraps, and a full ring only leaves the question open.
 */
void psc_command_check(struct psc_command *command)
{
    if (!command->ring.page)
        return;
    psc_ring_refresh(&command->ring);
    bool is_in_exec = false;
    for (size_t at = 0; at < command->ring.head;) {
        const struct perf_event_header *record = (const void *)(command->ring.data + at);
        const bool has_room_for_any = command->ring.size - at > PATH_MAX + 128; /* or a mapping may be lost */
        command->was_dropped |= is_in_exec && has_room_for_any && record->type == PERF_RECORD_EXIT;
        is_in_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
        at += record->size;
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
