/* What the kernel tells about another thread without stopping it. A call gives false if the thread is gone.
 */
#ifndef PSC_PTRACE_PROCFS_H
#define PSC_PTRACE_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { PSC_COMM_SIZE = 16 };

/* The files that are read at every tick stay open. Start with both at -1. */
struct psc_proc_task {
    pid_t process, thread;
    int stat, schedstat;
};

struct psc_task_stat {
    char name[PSC_COMM_SIZE];
    char state;
    bool is_before_exec; /* forked, and still running its parent's program */
    pid_t parent;
    uint32_t cpu;          /* where it ran last */
    uint64_t start_time;   /* nanoseconds after boot */
    uint64_t virtual_size; /* changes with most mappings */
    uint64_t program;      /* changes with every exec that changes the mappings; 0 if it is hidden */
    uint64_t cpu_time;     /* with that of the children that were waited for, to a clock tick */
};

struct psc_task_schedstat {
    uint64_t cpu_time; /* exact only while the thread is off its CPU */
    uint64_t timeslices;
};

struct psc_task_status {
    pid_t process;
    uint64_t pending_signals, caught_signals; /* a bit for each; blocked signals do not count as pending */
    uint64_t preemptions;
    uint64_t library_size; /* in KiB: the code that is mapped beside the program's */
};

bool psc_read_stat(struct psc_proc_task *task, struct psc_task_stat *stat);
bool psc_read_process_stat(pid_t process, struct psc_task_stat *stat);
bool psc_read_schedstat(struct psc_proc_task *task, struct psc_task_schedstat *schedstat);
bool psc_read_status(pid_t thread, struct psc_task_status *status);
void psc_proc_task_close(struct psc_proc_task *task);

/* The id of the latest task of all, which tells cheaply whether there can be new ones. Start `*fd` at -1. */
uint64_t psc_read_last_pid(int *fd);

/* How many bytes there were before the first unmapped page. */
size_t psc_read_memory(pid_t thread, uint64_t address, void *buffer, size_t size);

#endif
