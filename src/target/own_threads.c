#include "target/own_threads.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/guard.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_PATIENCE_MILLISECONDS = 3000 };

/* Entries are reused and never freed, so the list needs no lock that a fork could leave held. */
struct entry {
    _Atomic uint64_t ids;           /* the process above the thread; free unless the process is ours */
    _Atomic uint64_t holds_up_exit; /* equal to `ids` if it does */
    struct entry *next;
};

static struct entry *_Atomic entries;
static _Atomic pid_t exiting_process;
static _Atomic uint64_t cpu_time_of_leavers;

static uint64_t ids_of(pid_t process, pid_t thread)
{
    return (uint64_t)process << 32 | (uint32_t)thread;
}

static struct entry *find(uint64_t ids)
{
    struct entry *entry = entries;
    while (entry && entry->ids != ids)
        entry = entry->next;
    return entry;
}

int psc_own_thread_enter(void)
{
    const uint64_t ids = ids_of(getpid(), gettid());
    for (struct entry *entry = entries; entry; entry = entry->next) {
        uint64_t old = entry->ids;
        if (old >> 32 != ids >> 32 && atomic_compare_exchange_strong(&entry->ids, &old, ids))
            return 0;
    }

    struct entry *entry = psc_calloc(1, sizeof *entry);
    if (!entry)
        return -ENOMEM;
    entry->ids = ids;
    entry->next = entries;
    while (!atomic_compare_exchange_weak(&entries, &entry->next, entry))
        continue;
    return 0;
}

void psc_own_thread_leave(void)
{
    struct entry *entry = find(ids_of(getpid(), gettid()));
    if (entry)
        entry->ids = 0;
    cpu_time_of_leavers += psc_now(CLOCK_THREAD_CPUTIME_ID);
}

bool psc_is_own_thread(pid_t process, pid_t thread)
{
    return process == getpid() && find(ids_of(process, thread));
}

uint64_t psc_own_threads_cpu_time(void)
{
    uint64_t time = cpu_time_of_leavers;
    for (const struct entry *entry = entries; entry; entry = entry->next) {
        const uint64_t ids = entry->ids;
        if ((pid_t)(ids >> 32) == getpid())
            time += psc_now(psc_thread_clock((pid_t)ids));
    }
    return time;
}

/* It opens nothing, since a host may be counting on the lowest descriptor, or closing them all. */
bool psc_only_own_threads_are_left(void)
{
    /* A main thread that has ended stays as a zombie, which has no executable. */
    struct stat tasks;
    if (readlink("/proc/self/exe", (char[1]){0}, 1) >= 0 || errno != ENOENT ||
        stat("/proc/self/task", &tasks) < 0)
        return false;
    nlink_t expected = 3; /* the directory's own two links, and the zombie's */
    for (const struct entry *entry = entries; entry; entry = entry->next)
        expected += entry->ids >> 32 == (uint64_t)getpid();
    return tasks.st_nlink <= expected;
}

void psc_own_thread_hold_up_exit(bool holds_up)
{
    struct entry *entry = find(ids_of(getpid(), gettid()));
    if (entry)
        entry->holds_up_exit = holds_up ? entry->ids : 0;
}

bool psc_process_is_exiting(void)
{
    const pid_t process = exiting_process;
    return process && process == getpid();
}

static bool is_exit_held_up(void)
{
    for (const struct entry *entry = entries; entry; entry = entry->next) {
        const uint64_t ids = entry->holds_up_exit;
        if (ids >> 32 == (uint64_t)getpid() && ids != ids_of(getpid(), gettid()))
            return true;
    }
    return false;
}

/* It only waits, and not for ever: exit() may come from a signal handler that has interrupted malloc(). */
__attribute__((destructor)) static void wait_for_files(void)
{
    if (!is_exit_held_up())
        return;
    PSC_DEFER_CANCEL();
    exiting_process = getpid();
    for (int waited = 0; waited < EXIT_PATIENCE_MILLISECONDS && is_exit_held_up(); waited++)
        usleep(1000);
}
