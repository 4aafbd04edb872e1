#include "base/map.h"

#include "base/alloc.h"

#include <string.h>

static void place(struct psc_map *map, struct psc_map_slot slot)
{
    size_t at = slot.hash;
    while (map->slots[at & (map->capacity - 1)].index_plus_one)
        at++;
    map->slots[at & (map->capacity - 1)] = slot;
}

static int grow(struct psc_map *map)
{
    struct psc_map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    grown.slots = psc_calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return -ENOMEM;
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].index_plus_one)
            place(&grown, map->slots[i]);
    }
    free(map->slots);
    *map = grown;
    return 0;
}

int psc_map_add(struct psc_map *map, uint32_t hash, size_t index)
{
    if (index >= PSC_MAP_NONE)
        return psc_fail_memory();
    if (2 * (map->count + 1) > map->capacity && grow(map) < 0)
        return -ENOMEM;
    place(map, (struct psc_map_slot){hash, (uint32_t)index + 1});
    map->count++;
    return 0;
}

void psc_map_release(struct psc_map *map)
{
    free(map->slots);
    *map = (struct psc_map){0};
}

uint32_t psc_hash_bytes(const void *bytes, size_t size)
{
    uint32_t hash = (uint32_t)size;
    const char *from = bytes;
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, from += sizeof word) {
        memcpy(&word, from, sizeof word);
        hash = psc_hash_u64(word, hash);
    }
    word = 0;
    while (size > 0)
        word = word << 8 | (unsigned char)from[--size];
    return psc_hash_u64(word, hash);
}
