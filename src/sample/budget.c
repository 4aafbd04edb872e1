#include "sample/budget.h"

#include <linux/capability.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What a sampler's rings take together by default: some 50 ms of samples at the highest rates. */
enum { AMPLE_BYTES = 4 * 1024 * 1024 };

enum {
    STACK_RING_BYTES = 8 * 1024 * 1024,
    ALL_STACK_RINGS_BYTES = 128 * 1024 * 1024,
    SMALLEST_STACK = 16 * 1024,
    LARGEST_STACK = 63 * 1024,
    LOWEST_DEFAULT_FREQUENCY = 1000,
    RING_NANOSECONDS = 16000000, /* how long a ring should last while the draining thread waits for a CPU */
};

#define UNLIMITED (INT64_MAX / 8)

static _Atomic int64_t charged_pages;

void psc_budget_charge(ssize_t pages)
{
    charged_pages += pages;
}

static bool may_lock_any_amount(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 && sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK);
}

/* An upper bound, since the user's other processes draw on it too. */
static int64_t total_pages(const psc_host *host)
{
    const psc_host_facts *facts = psc_host_describe(host);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (facts->paranoid < 0 || limit.rlim_cur >= UNLIMITED || may_lock_any_amount())
        return UNLIMITED;
    return ((facts->ring_budget > 0 ? facts->ring_budget : 0) + (int64_t)limit.rlim_cur) / getpagesize();
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static size_t power_of_two_up_to(int64_t pages)
{
    return pages < 2 ? 1 : (size_t)1 << (63 - __builtin_clzll((uint64_t)pages));
}

/* Latecomers take a quarter of what is spare, and a quarter of it all is kept for one-page rings. */
static int64_t latecomer_pages(const psc_host *host)
{
    /* Where it is the smaller part, do without what the user's other processes may have taken. */
    const int64_t all = total_pages(host), shared = psc_host_describe(host)->ring_budget / getpagesize();
    const int64_t total = shared > 0 && shared < all / 2 ? all - shared : all;
    return (total - total / 4 - charged_pages) / 4;
}

size_t psc_budget_share(const psc_host *host, size_t ring_count, enum psc_ring_load load)
{
    const int64_t rings = (int64_t)ring_count, total = total_pages(host);
    const int64_t for_stacks = (load == RING_OF_TIMED_STACKS ? 1 : 4) * (int64_t)STACK_RING_BYTES;
    const int64_t bytes =
        load == RING_OF_SAMPLES ? AMPLE_BYTES / rings : smaller(for_stacks, ALL_STACK_RINGS_BYTES / rings);
    const int64_t ample = bytes / getpagesize(), safe = PSC_SAFE_RING_BYTES / getpagesize();
    const int64_t allowed = charged_pages > 0 ? latecomer_pages(host) / rings : total / rings - 1;
    return power_of_two_up_to(smaller(ample > safe ? ample : safe, allowed));
}

size_t psc_budget_next(const psc_host *host, enum psc_ring_load load)
{
    const int64_t bytes = load == RING_OF_SAMPLES ? PSC_SAFE_RING_BYTES : STACK_RING_BYTES / 4;
    return power_of_two_up_to(smaller(bytes / getpagesize(), latecomer_pages(host)));
}

uint64_t psc_budget_frequency(size_t ring_bytes)
{
    const uint64_t frequency = ring_bytes / (LARGEST_STACK + 1024) * 1000000000 / RING_NANOSECONDS;
    return frequency > LOWEST_DEFAULT_FREQUENCY ? frequency : LOWEST_DEFAULT_FREQUENCY;
}

uint32_t psc_budget_stack(size_t ring_bytes, uint64_t period)
{
    const int64_t ring = (int64_t)ring_bytes;
    const int64_t lasting = ring * smaller((int64_t)period, RING_NANOSECONDS) / RING_NANOSECONDS;
    const int64_t size =
        smaller(lasting > SMALLEST_STACK ? lasting : SMALLEST_STACK, smaller(LARGEST_STACK, ring / 16));
    return (uint32_t)size & ~7U;
}
