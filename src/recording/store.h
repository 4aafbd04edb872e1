/*
 * Where a recording's bytes are: in memory or in a file. Files are read and never mapped, so that
 * they add nothing to the resident size, and one that shrinks gives an error instead of a SIGBUS.
 */
#ifndef PSC_RECORDING_STORE_H
#define PSC_RECORDING_STORE_H

#include "recording/bytes.h"

struct psc_store {
    int fd;         /* -1 while all is in memory */
    uint64_t base;  /* where the store starts in its file */
    uint64_t size;  /* in all */
    bool may_spill; /* appended bytes move to a temporary file once they are many */
    struct psc_buffer memory;
};

#define PSC_EMPTY_STORE ((struct psc_store){.fd = -1})

int psc_store_append(struct psc_store *store, const void *bytes, size_t size);

/* After the last append, and before reading. */
int psc_store_seal(struct psc_store *store);

/* The range must lie inside the store. */
int psc_store_read(const struct psc_store *store, uint64_t offset, void *bytes, size_t size);
void psc_store_release(struct psc_store *store);

/* A view that slides over a range of a store. The bytes from `at` to `limit` are at hand. */
struct psc_window {
    const uint8_t *at, *limit;
    const struct psc_store *store;
    uint64_t limit_offset, end_offset;
    uint8_t *buffer;
    size_t capacity;
    size_t step; /* how much to read at once */
};

void psc_window_open(struct psc_window *window, const struct psc_store *store, uint64_t begin, uint64_t end);
void psc_window_release(struct psc_window *window);

static inline size_t psc_window_size(const struct psc_window *window)
{
    return (size_t)(window->limit - window->at);
}

static inline uint64_t psc_window_offset(const struct psc_window *window)
{
    return window->limit_offset - psc_window_size(window);
}

static inline uint64_t psc_window_remaining(const struct psc_window *window)
{
    return window->end_offset - psc_window_offset(window);
}

/* Brings at least `size` bytes to hand, or all that remain. */
int psc_window_fill(struct psc_window *window, size_t size);

/* At most what remains. */
void psc_window_skip(struct psc_window *window, uint64_t size);

#endif
