/* How large a ring should be, given the memory that a user may lock and what our rings have taken. */
#ifndef PSC_SAMPLE_BUDGET_H
#define PSC_SAMPLE_BUDGET_H

#include <perfscope/host.h>

#include <sys/types.h>

/* Smaller rings have been seen to overflow on a busy machine. */
enum { PSC_SAFE_RING_BYTES = 512 * 1024 };

/* What rings have to hold. Each copy of a stack takes its whole room, though the kernel fills only a part. */
enum psc_ring_load { RING_OF_SAMPLES, RING_OF_TIMED_STACKS, RING_OF_STACKS_AT_ANY_RATE };

/* Pages for each of `ring_count` rings that are mapped together: a power of two. */
size_t psc_budget_share(const psc_host *host, size_t ring_count, enum psc_ring_load load);

/* The same for one more ring, of a number that is not known. */
size_t psc_budget_next(const psc_host *host, enum psc_ring_load load);

/* The highest default frequency at which a ring has room for the largest copies of the stack. */
uint64_t psc_budget_frequency(size_t ring_bytes);

/* How much of the stack to copy for unwinding. `period` is in nanoseconds, or 0 if the rate is unknown. */
uint32_t psc_budget_stack(size_t ring_bytes, uint64_t period);

/* Rings have been mapped, or for a negative count unmapped. */
void psc_budget_charge(ssize_t pages);

#endif
