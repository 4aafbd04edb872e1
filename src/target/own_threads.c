#include "target/own_threads.h"

#include "base/alloc.h"
#include "base/clock.h"

#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

/* Entries are reused and never freed, so the list needs no lock that a fork could leave held. */
struct entry {
    _Atomic uint64_t ids; /* the process above the thread; free unless the process is ours */
    struct entry *next;
};

static struct entry *_Atomic entries;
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
