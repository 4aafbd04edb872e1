/*
 * The descriptors that the library keeps open between calls.
 *
 * A host may close every descriptor and use the numbers again, as daemons do. So ours move to high
 * numbers, which the host reaches last, and we check that one is still ours before we use or close it.
 * We never hold more than half of the host's limit. These calls set no message, take no lock, and are
 * safe in a forked child.
 */
#ifndef PSC_BASE_DESCRIPTOR_H
#define PSC_BASE_DESCRIPTOR_H

#include "base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The causes to give for -EBADF and -EMFILE from these calls. */
#define PSC_DESCRIPTOR_LOST "the program closed a file descriptor of perfscope's"
#define PSC_DESCRIPTORS_SPENT \
    "perfscope has used its share of the file descriptors, and leaves the program half; raise `ulimit -n`"

/*
 * Takes what open() or its like has just returned, and moves it to a high number, close-on-exec.
 * Returns that, or a negative errno. `fd` is closed in either case.
 */
int psc_descriptor_adopt(int fd);

/* The same for a copy of a descriptor that stays the host's. */
int psc_descriptor_copy(int fd);

/* Asks the kernel. Once this has been false for a descriptor, it stays so. */
bool psc_descriptor_is_ours(int fd);

/* Gives up the number, and closes it if it is still ours. Accepts -1 and keeps errno. */
void psc_descriptor_close(int fd);

/* How many more can be adopted, at most. */
size_t psc_descriptors_left(void);

enum { PSC_DESCRIPTORS_PER_BLOCK = 512, PSC_DESCRIPTOR_BLOCKS = 2048 };

struct psc_descriptor {
    _Atomic uint64_t last_use; /* on the coarse clock; 0 demands a check */
    atomic_int state;
    bool is_marked;
    dev_t device;
    ino_t inode;
};

extern struct psc_descriptor *_Atomic psc_descriptor_blocks[PSC_DESCRIPTOR_BLOCKS];

/*
 * For the hot path, which cannot afford a system call. A descriptor in constant use is found closed
 * before the host can have opened its way up to that number, so only one that lay idle is checked.
 */
static inline bool psc_descriptor_may_read(int fd)
{
    enum { IDLE_NANOSECONDS = 5 * 1000 * 1000 };
    struct psc_descriptor *descriptor =
        atomic_load_explicit(&psc_descriptor_blocks[(unsigned)fd / PSC_DESCRIPTORS_PER_BLOCK],
                             memory_order_acquire) +
        (unsigned)fd % PSC_DESCRIPTORS_PER_BLOCK;
    const uint64_t now = psc_now(CLOCK_MONOTONIC_COARSE);
    const uint64_t idle = now - atomic_load_explicit(&descriptor->last_use, memory_order_relaxed);
    if (__builtin_expect(idle == 0, 1))
        return true;
    if (idle > IDLE_NANOSECONDS && !psc_descriptor_is_ours(fd))
        return false;
    atomic_store_explicit(&descriptor->last_use, now, memory_order_relaxed);
    return true;
}

#endif
