#include "base/descriptor.h"

#include "base/alloc.h"
#include "base/guard.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum state { FREE, HELD, LOST /* closed by the host, but a handle of ours still has the number */ };

enum {
    MAX_NUMBER = PSC_DESCRIPTORS_PER_BLOCK * PSC_DESCRIPTOR_BLOCKS,
    MAX_FIRST_NUMBER = 4096, /* fork() copies the table up to the highest number in use */

    /*
     * Events, eventfds and epolls all share one inode, so we mark ours by their I/O signal, which is never
     * sent without O_ASYNC. The C library reserves this one, so no host has chosen it.
     */
    MARK = 32,
};

struct psc_descriptor *_Atomic psc_descriptor_blocks[PSC_DESCRIPTOR_BLOCKS];
static atomic_size_t held_count;

static struct psc_descriptor *find(int fd)
{
    struct psc_descriptor *block =
        fd >= 0 && fd < MAX_NUMBER ? psc_descriptor_blocks[fd / PSC_DESCRIPTORS_PER_BLOCK] : NULL;
    return block ? &block[fd % PSC_DESCRIPTORS_PER_BLOCK] : NULL;
}

static struct psc_descriptor *find_or_add(int fd)
{
    if (!find(fd)) {
        struct psc_descriptor *none = NULL, *block = calloc(PSC_DESCRIPTORS_PER_BLOCK, sizeof *block);
        if (!atomic_compare_exchange_strong(&psc_descriptor_blocks[fd / PSC_DESCRIPTORS_PER_BLOCK], &none,
                                            block))
            free(block);
    }
    return find(fd); /* NOLINT(clang-analyzer-unix.Malloc): the table has the block */
}

static void mark_lost(struct psc_descriptor *descriptor)
{
    int held = HELD;
    if (atomic_compare_exchange_strong(&descriptor->state, &held, LOST))
        held_count--;
    descriptor->last_use = 0;
}

static int number_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < MAX_NUMBER ? (int)limit.rlim_cur
                                                                                : MAX_NUMBER;
}

/* A host that is close to its limit needs the last numbers more than we do. */
static int end_of_our_numbers(int limit)
{
    return limit - limit / 16;
}

static int first_of_our_numbers(int limit)
{
    return limit / 2 < MAX_FIRST_NUMBER ? limit / 2 : MAX_FIRST_NUMBER;
}

static size_t left_within(int limit)
{
    const int numbers = end_of_our_numbers(limit) - first_of_our_numbers(limit);
    const size_t share = (size_t)(numbers < limit / 2 ? numbers : limit / 2), held = held_count;
    return held < share ? share - held : 0;
}

size_t psc_descriptors_left(void)
{
    return left_within(number_limit());
}

/* A number that an older handle still has is passed over, or that handle would take the copy for its own. */
static int copy_to_free_number(int fd)
{
    const int limit = number_limit();
    for (int from = first_of_our_numbers(limit); left_within(limit) > 0;) {
        const int copy = fcntl(fd, F_DUPFD_CLOEXEC, from);
        if (copy < 0)
            return errno == EINVAL ? -EMFILE : psc_negative_errno();
        const bool is_in_range = copy < end_of_our_numbers(limit);
        struct psc_descriptor *descriptor = is_in_range ? find_or_add(copy) : NULL;
        if (descriptor && descriptor->state == FREE)
            return copy;
        close(copy);
        if (!descriptor)
            return is_in_range ? -ENOMEM : -EMFILE;
        mark_lost(descriptor);
        for (from = copy + 1; find(from) && find(from)->state == LOST;)
            from++;
    }
    return -EMFILE;
}

static int copy_and_hold(int fd, bool may_mark)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return psc_negative_errno();
    const bool is_marked = may_mark && (status.st_mode & S_IFMT) == 0;
    if (is_marked && fcntl(fd, F_SETSIG, MARK) != 0)
        return psc_negative_errno();
    const int copy = copy_to_free_number(fd);
    struct psc_descriptor *descriptor = find(copy);
    if (!descriptor)
        return copy;
    descriptor->is_marked = is_marked;
    descriptor->device = status.st_dev;
    descriptor->inode = status.st_ino;
    descriptor->last_use = psc_now(CLOCK_MONOTONIC_COARSE);
    descriptor->state = HELD;
    held_count++;
    return copy;
}

int psc_descriptor_copy(int fd)
{
    PSC_DEFER_CANCEL();
    return copy_and_hold(fd, false);
}

int psc_descriptor_adopt(int fd)
{
    if (fd < 0)
        return psc_negative_errno();
    PSC_DEFER_CANCEL();
    const int copy = copy_and_hold(fd, true);
    close(fd);
    return copy;
}

static bool is_same_file(const struct psc_descriptor *descriptor, int fd)
{
    if (descriptor->is_marked)
        return fcntl(fd, F_GETSIG) == MARK;
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == descriptor->device &&
           status.st_ino == descriptor->inode;
}

bool psc_descriptor_is_ours(int fd)
{
    PSC_KEEP_ERRNO();
    struct psc_descriptor *descriptor = find(fd);
    if (!descriptor || descriptor->state != HELD)
        return false;
    if (is_same_file(descriptor, fd))
        return true;
    mark_lost(descriptor);
    return false;
}

void psc_descriptor_close(int fd)
{
    struct psc_descriptor *descriptor = find(fd);
    if (!descriptor)
        return;
    PSC_KEEP_ERRNO();
    PSC_DEFER_CANCEL();
    const bool is_ours = psc_descriptor_is_ours(fd);
    descriptor->last_use = 0;
    /* Before the close, after which another thread can be given the number. */
    if (atomic_exchange(&descriptor->state, FREE) == HELD)
        held_count--;
    if (is_ours)
        close(fd);
}
