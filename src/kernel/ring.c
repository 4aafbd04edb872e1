#include "kernel/ring.h"

#include "kernel/syscall.h"

#include <string.h>
#include <unistd.h>

int psc_ring_map(struct psc_ring *ring, int fd, size_t pages)
{
    const size_t page_size = (size_t)getpagesize();
    struct perf_event_mmap_page *page;
    const int error = psc_kernel_map(fd, (1 + pages) * page_size, &page);
    if (error)
        return error;
    *ring =
        (struct psc_ring){.page = page, .data = (unsigned char *)page + page_size, .size = pages * page_size};
    return 0;
}

void psc_ring_unmap(struct psc_ring *ring)
{
    if (ring->page)
        psc_kernel_unmap(ring->page, (size_t)getpagesize() + ring->size);
    ring->page = NULL;
}

bool psc_ring_refresh(struct psc_ring *ring)
{
    /* Pairs with the kernel's write barrier between the records and data_head. */
    ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    return ring->head != ring->tail;
}

const struct perf_event_header *psc_ring_next(struct psc_ring *ring, struct psc_ring_scratch *scratch)
{
    const uint64_t unread = ring->head - ring->tail;
    if (unread == 0)
        return NULL;

    /* Sizes are multiples of the header's eight bytes, so a header never wraps. */
    const size_t offset = ring->tail & (ring->size - 1);
    const struct perf_event_header *record = (const void *)(ring->data + offset);
    const size_t size = record->size;
    if (size == 0 || size % sizeof *record || size > unread || unread > ring->size) {
        ring->tail = ring->head; /* the mapping is writable, and a stray write must not hang the reader */
        return NULL;
    }
    ring->tail += size;

    const size_t before_end = ring->size - offset;
    if (size <= before_end)
        return record;
    memcpy(scratch->words, record, before_end);
    memcpy((unsigned char *)scratch->words + before_end, ring->data, size - before_end);
    return (const void *)scratch->words;
}

void psc_ring_release(struct psc_ring *ring)
{
    /* Pairs with the kernel's load of data_tail before it writes there again. */
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
