/* The reading end of the ring buffer into which the kernel writes an event's records. */
#ifndef PSC_KERNEL_RING_H
#define PSC_KERNEL_RING_H

#include "kernel/abi.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct psc_ring {
    struct perf_event_mmap_page *page;
    const unsigned char *data;
    size_t size;         /* of `data`: a power of two */
    uint64_t head, tail; /* bytes that the kernel was seen to write, and bytes read */
};

/* Room for any record, since its size has 16 bits. */
struct psc_ring_scratch {
    uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* `pages` is a power of two. Returns a negative errno and sets no message. */
int psc_ring_map(struct psc_ring *ring, int fd, size_t pages);
void psc_ring_unmap(struct psc_ring *ring);

/* Looks at how far the kernel has come. False if there is nothing to read. */
bool psc_ring_refresh(struct psc_ring *ring);

/* The next record, or NULL. It is joined in `scratch` if it wraps, and valid until the next release. */
const struct perf_event_header *psc_ring_next(struct psc_ring *ring, struct psc_ring_scratch *scratch);

/* Lets the kernel overwrite what has been read. */
void psc_ring_release(struct psc_ring *ring);

#endif
