#include "region/arena.h"

#include "base/error.h"

#include <sys/mman.h>

enum { LINE = 64, FIRST_SIZE = 64 * 1024, LARGEST_STEP = 1024 * 1024 };

/* The header of one mapping. */
struct psc_arena {
    struct psc_arena *older;
    size_t size, used;
};

static struct psc_arena *extend(struct psc_arena *older, size_t needed)
{
    size_t size = !older ? FIRST_SIZE : older->size < LARGEST_STEP ? 2 * older->size : LARGEST_STEP;
    size = size < needed + LINE ? needed + LINE : size;
    struct psc_arena *arena = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED)
        return psc_fail_null(ENOMEM, "out of memory");
    madvise(arena, size, MADV_DONTFORK);
    *arena = (struct psc_arena){older, size, LINE};
    return arena;
}

void *psc_arena_allocate(struct psc_arena **arena, size_t size)
{
    size = (size + LINE - 1) / LINE * LINE;
    struct psc_arena *newest = *arena;
    if ((!newest || newest->size - newest->used < size) && !(newest = extend(newest, size)))
        return NULL;
    *arena = newest;
    char *memory = (char *)newest + newest->used;
    newest->used += size;
    for (size_t at = 0; at < size; at += LINE)
        ((volatile char *)memory)[at] = 0; /* or the first call would count these page faults */
    return memory;
}

void psc_arena_free(struct psc_arena *arena)
{
    while (arena) {
        struct psc_arena *older = arena->older;
        munmap(arena, arena->size);
        arena = older;
    }
}

void psc_arena_share(struct psc_arena *arena, bool is_shared)
{
    for (; arena; arena = arena->older)
        madvise(arena, arena->size, is_shared ? MADV_DOFORK : MADV_DONTFORK);
}
