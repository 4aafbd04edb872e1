#include "count/usage.h"

#include "base/clock.h"
#include "base/guard.h"
#include "base/number.h"
#include "base/sysfile.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMES = USAGE_BIT(USAGE_CPU_TIME) | USAGE_BIT(USAGE_USER_TIME) | USAGE_BIT(USAGE_SYSTEM_TIME) };

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

static void add_faults(struct psc_usage *usage, uint64_t minor, uint64_t major)
{
    usage->fields[USAGE_FAULTS] += minor + major;
    usage->fields[USAGE_MINOR_FAULTS] += minor;
    usage->fields[USAGE_MAJOR_FAULTS] += major;
}

static void add_rusage(struct psc_usage *usage, const struct rusage *more)
{
    usage->fields[USAGE_USER_TIME] += nanoseconds_of(more->ru_utime);
    usage->fields[USAGE_SYSTEM_TIME] += nanoseconds_of(more->ru_stime);
    usage->fields[USAGE_SWITCHES] += (uint64_t)(more->ru_nvcsw + more->ru_nivcsw);
    add_faults(usage, (uint64_t)more->ru_minflt, (uint64_t)more->ru_majflt);
}

/* Of tasks that have ended, and so have no clock. */
static void add_final_rusage(struct psc_usage *usage, const struct rusage *more)
{
    add_rusage(usage, more);
    usage->fields[USAGE_CPU_TIME] += nanoseconds_of(more->ru_utime) + nanoseconds_of(more->ru_stime);
}

/* The clock comes first: reading it brings the times of getrusage up to date, which else lag by a tick. */
static void add_own(struct psc_usage *usage, unsigned wanted, clockid_t clock, int who)
{
    struct rusage own;
    if (wanted & TIMES)
        usage->fields[USAGE_CPU_TIME] += psc_now(clock);
    if (wanted & ~USAGE_BIT(USAGE_CPU_TIME) && getrusage(who, &own) == 0)
        add_rusage(usage, &own);
}

psc_value_source psc_usage_of_caller(struct psc_usage *usage, unsigned wanted)
{
    add_own(usage, wanted, CLOCK_THREAD_CPUTIME_ID, RUSAGE_THREAD);
    return PSC_FROM_GETRUSAGE;
}

psc_value_source psc_usage_of_self(struct psc_usage *usage, unsigned wanted)
{
    struct rusage children;
    add_own(usage, wanted, CLOCK_PROCESS_CPUTIME_ID, RUSAGE_SELF);
    if (getrusage(RUSAGE_CHILDREN, &children) == 0)
        add_final_rusage(usage, &children);
    return PSC_FROM_GETRUSAGE;
}

/* /proc */

void psc_each_task_id(const char *folder, bool (*visit)(void *context, pid_t id), void *context)
{
    PSC_DEFER_CANCEL();
    _Alignas(struct dirent64) char entries[1024];
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool goes_on = fd >= 0;
    for (ssize_t size; goes_on && (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; goes_on && at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            uint64_t id;
            goes_on = !psc_parse_u64(entry->d_name, &id) || visit(context, (pid_t)id);
            at += entry->d_reclen;
        }
    }
    if (fd >= 0)
        close(fd);
}

/* The fields of a `stat` file, numbered as in proc(5). Each total is followed by that of waited children. */
enum { STAT_PARENT = 4, STAT_MINOR = 10, STAT_MAJOR = 12, STAT_USER = 14, STAT_SYSTEM = 15 };
enum { STAT_CHILD_USER = 16, STAT_CHILD_SYSTEM = 17, STAT_START = 22, STAT_FIELDS };

/* `thread` is 0 for the whole process. */
static bool read_stat(uint64_t fields[STAT_FIELDS], pid_t process, pid_t thread)
{
    char text[512];
    const int error = thread ? psc_sysfile_read(text, sizeof text, "/proc/%d/task/%d/stat", process, thread)
                             : psc_sysfile_read(text, sizeof text, "/proc/%d/stat", process);
    char *at = error ? NULL : strrchr(text, ')'); /* the name before it may hold anything */
    if (!at || strlen(at) < strlen(") S "))
        return false;
    at += strlen(") S ");
    for (size_t i = STAT_PARENT; i < STAT_FIELDS; i++)
        fields[i] = strtoull(at, &at, 10);
    return true;
}

static uint64_t from_ticks(uint64_t ticks)
{
    return ticks * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static void add_switches(struct psc_usage *usage, pid_t process, pid_t thread)
{
    char text[16384]; /* they come last, behind the groups and the masks of CPUs and nodes */
    psc_sysfile_read(text, sizeof text, "/proc/%d/task/%d/status", process, thread);
    usage->fields[USAGE_SWITCHES] += number_after(text, "\nvoluntary_ctxt_switches:") +
                                     number_after(text, "\nnonvoluntary_ctxt_switches:");
}

/* The two times are rounded down to ticks, so they serve only to divide the exact `cpu_time`. */
static void add_stat(struct psc_usage *usage, const uint64_t *fields, uint64_t cpu_time)
{
    const uint64_t ticks = fields[STAT_USER] + fields[STAT_SYSTEM];
    const double system_share = ticks ? (double)fields[STAT_SYSTEM] / (double)ticks : 0;
    const uint64_t system = (uint64_t)((double)cpu_time * system_share);
    usage->fields[USAGE_CPU_TIME] += cpu_time;
    usage->fields[USAGE_USER_TIME] += cpu_time - system;
    usage->fields[USAGE_SYSTEM_TIME] += system;
    add_faults(usage, fields[STAT_MINOR], fields[STAT_MAJOR]);
}

/* The clock of a thread is private to its process. */
static uint64_t cpu_time_of_thread(pid_t process, pid_t thread, const uint64_t *fields)
{
    char text[96];
    if (process == getpid())
        return psc_now(psc_thread_clock(thread));
    psc_sysfile_read(text, sizeof text, "/proc/%d/task/%d/schedstat", process, thread);
    const uint64_t time = strtoull(text, NULL, 10);
    return time ? time : from_ticks(fields[STAT_USER] + fields[STAT_SYSTEM]);
}

psc_value_source psc_usage_of_thread(struct psc_usage *usage, pid_t process, pid_t thread)
{
    uint64_t fields[STAT_FIELDS];
    if (!read_stat(fields, process, thread))
        return PSC_FROM_DEFAULT;
    add_stat(usage, fields, cpu_time_of_thread(process, thread, fields));
    add_switches(usage, process, thread);
    return PSC_FROM_PROC;
}

struct process_walk {
    struct psc_usage *usage;
    pid_t process;
    uint64_t start; /* of the process, in ticks since boot */
};

static bool add_thread_switches(void *context, pid_t thread)
{
    const struct process_walk *walk = context;
    add_switches(walk->usage, walk->process, thread);
    return true;
}

static void add_process(struct psc_usage *usage, pid_t process, const uint64_t *fields)
{
    const uint64_t user = from_ticks(fields[STAT_CHILD_USER]), system = from_ticks(fields[STAT_CHILD_SYSTEM]);
    add_stat(usage, fields, psc_now(psc_process_clock(process)));
    add_faults(usage, fields[STAT_MINOR + 1], fields[STAT_MAJOR + 1]);
    usage->fields[USAGE_USER_TIME] += user;
    usage->fields[USAGE_SYSTEM_TIME] += system;
    usage->fields[USAGE_CPU_TIME] += user + system;

    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d/task", process);
    psc_each_task_id(folder, add_thread_switches, &(struct process_walk){usage, process, 0});
}

/* A process that is older than the root does not descend from it, which ends most climbs at once. */
static bool descends(const uint64_t *fields, const struct process_walk *root)
{
    enum { MAX_GENERATIONS = 1024 };
    uint64_t ancestor[STAT_FIELDS];
    for (int i = 0; i < MAX_GENERATIONS && fields[STAT_START] >= root->start; i++, fields = ancestor) {
        if ((pid_t)fields[STAT_PARENT] == root->process)
            return true;
        if (!read_stat(ancestor, (pid_t)fields[STAT_PARENT], 0))
            break;
    }
    return false;
}

static bool add_if_descendant(void *context, pid_t process)
{
    const struct process_walk *root = context;
    uint64_t fields[STAT_FIELDS];
    if (read_stat(fields, process, 0) && descends(fields, root))
        add_process(root->usage, process, fields);
    return true;
}

/* As wait4, but it leaves the child to be waited for. The C library's waitid has no `usage`. */
static bool peek_at_child(pid_t process, siginfo_t *end, struct rusage *usage)
{
    *end = (siginfo_t){0};
    return syscall(SYS_waitid, process ? P_PID : P_ALL, process, end, WEXITED | WNOHANG | WNOWAIT, usage) ==
           0;
}

bool psc_is_child(pid_t process)
{
    siginfo_t end;
    return peek_at_child(process, &end, NULL);
}

psc_value_source psc_usage_of_process(struct psc_usage *usage, pid_t process, bool adds_descendants)
{
    siginfo_t end;
    struct rusage final = {0};
    if (peek_at_child(process, &end, &final) && end.si_pid) {
        add_final_rusage(usage, &final);
        return PSC_FROM_WAIT4;
    }
    uint64_t fields[STAT_FIELDS];
    if (!read_stat(fields, process, 0))
        return PSC_FROM_DEFAULT;
    add_process(usage, process, fields);
    if (adds_descendants)
        psc_each_task_id("/proc", add_if_descendant,
                         &(struct process_walk){usage, process, fields[STAT_START]});
    return PSC_FROM_PROC;
}
