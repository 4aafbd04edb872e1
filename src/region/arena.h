/*
 * The memory of one thread's regions. It is kept from forked children, so that a fork has none of it to
 * copy. NULL is an empty arena.
 */
#ifndef PSC_REGION_ARENA_H
#define PSC_REGION_ARENA_H

#include <stdbool.h>
#include <stddef.h>

struct psc_arena;

/* Zeroed, and aligned to a cache line. */
void *psc_arena_allocate(struct psc_arena **arena, size_t size);
void psc_arena_free(struct psc_arena *arena);

/* Whether children get it from now on. */
void psc_arena_share(struct psc_arena *arena, bool is_shared);

#endif
