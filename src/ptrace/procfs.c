#include "ptrace/procfs.h"

#include "base/descriptor.h"
#include "base/sysfile.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STATE = 3,
    PPID = 4,
    FLAGS = 9,
    UTIME = 14,
    CSTIME = 17,
    STARTTIME = 22,
    VSIZE = 23,
    STARTCODE = 26,
    STARTSTACK = 28,
    PROCESSOR = 39,
};

enum { PF_FORKNOEXEC = 0x40, STAT_SIZE = 1024 };

static bool read_again(int fd, char *text, size_t size)
{
    const ssize_t length = fd >= 0 && psc_descriptor_may_read(fd) ? pread(fd, text, size - 1, 0) : -1;
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static bool read_task_file(const struct psc_proc_task *task, const char *name, int *fd, char *text,
                           size_t size)
{
    if (*fd >= 0)
        return read_again(*fd, text, size);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", task->process, task->thread, name);
    *fd = psc_descriptor_adopt(open(path, O_RDONLY | O_CLOEXEC));
    return *fd >= 0 ? read_again(*fd, text, size) : psc_sysfile_read(text, size, "%s", path) == 0;
}

/* "TID (NAME) STATE NUMBER...", where the name may hold anything. */
static bool parse_stat(char *text, struct psc_task_stat *stat)
{
    char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || strlen(at) < 3)
        return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(at - name - 1), name + 1);
    stat->state = at[2];
    at += 3;
    uint64_t fields[PROCESSOR + 1] = {0};
    for (size_t i = STATE + 1; i <= PROCESSOR; i++)
        fields[i] = strtoull(at, &at, 10);

    const uint64_t tick = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    stat->is_before_exec = fields[FLAGS] & PF_FORKNOEXEC;
    stat->parent = (pid_t)fields[PPID];
    stat->cpu = (uint32_t)fields[PROCESSOR];
    stat->start_time = fields[STARTTIME] * tick;
    stat->virtual_size = fields[VSIZE];
    stat->program = fields[STARTCODE] > 1 && fields[STARTSTACK]
                        ? fields[STARTCODE] + 3 * fields[STARTCODE + 1] + 7 * fields[STARTSTACK]
                        : 0;
    stat->cpu_time = 0;
    for (size_t i = UTIME; i <= CSTIME; i++)
        stat->cpu_time += fields[i] * tick;
    return true;
}

bool psc_read_stat(struct psc_proc_task *task, struct psc_task_stat *stat)
{
    char text[STAT_SIZE];
    return read_task_file(task, "stat", &task->stat, text, sizeof text) && parse_stat(text, stat);
}

bool psc_read_process_stat(pid_t process, struct psc_task_stat *stat)
{
    char text[STAT_SIZE];
    return psc_sysfile_read(text, sizeof text, "/proc/%d/stat", process) == 0 && parse_stat(text, stat);
}

/* "TIME-ON-CPU TIME-WAITING TIMESLICES" */
bool psc_read_schedstat(struct psc_proc_task *task, struct psc_task_schedstat *schedstat)
{
    char text[80];
    if (!read_task_file(task, "schedstat", &task->schedstat, text, sizeof text) || !strchr(text, ' '))
        return false;
    schedstat->cpu_time = strtoull(text, NULL, 10);
    schedstat->timeslices = strtoull(strrchr(text, ' '), NULL, 10);
    return true;
}

static uint64_t status_field(const char *text, const char *label, int base)
{
    const char *at = strstr(text, label);
    return at ? strtoull(at + strlen(label), NULL, base) : 0;
}

bool psc_read_status(pid_t thread, struct psc_task_status *status)
{
    char text[8192];
    if (psc_sysfile_read(text, sizeof text, "/proc/%d/status", thread) < 0)
        return false;
    status->process = (pid_t)status_field(text, "\nTgid:", 10);
    status->pending_signals = (status_field(text, "\nSigPnd:", 16) | status_field(text, "\nShdPnd:", 16)) &
                              ~status_field(text, "\nSigBlk:", 16);
    status->caught_signals = status_field(text, "\nSigCgt:", 16);
    status->library_size = status_field(text, "\nVmLib:", 10);
    status->preemptions = status_field(text, "\nnonvoluntary_ctxt_switches:", 10);
    return true;
}

void psc_proc_task_close(struct psc_proc_task *task)
{
    psc_descriptor_close(task->stat);
    psc_descriptor_close(task->schedstat);
    task->stat = task->schedstat = -1;
}

uint64_t psc_read_last_pid(int *fd)
{
    char text[128];
    if (*fd < 0)
        *fd = psc_descriptor_adopt(open("/proc/loadavg", O_RDONLY | O_CLOEXEC));
    const char *last = read_again(*fd, text, sizeof text) ? strrchr(text, ' ') : NULL;
    return last ? strtoull(last, NULL, 10) : 0;
}

size_t psc_read_memory(pid_t thread, uint64_t address, void *buffer, size_t size)
{
    const struct iovec to = {buffer, size};
    const struct iovec from = {(void *)(uintptr_t)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    const ssize_t length = process_vm_readv(thread, &to, 1, &from, 1, 0);
    return length > 0 ? (size_t)length : 0;
}
