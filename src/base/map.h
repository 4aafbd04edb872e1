/* A hash index over items that live elsewhere, usually in a PSC_ARRAY. Zero is an empty one. */
#ifndef PSC_BASE_MAP_H
#define PSC_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PSC_MAP_NONE UINT32_MAX

struct psc_map_slot {
    uint32_t hash;
    uint32_t index_plus_one; /* 0 marks a free slot */
};

struct psc_map {
    struct psc_map_slot *slots;
    size_t count, capacity; /* a power of two, and at most half full */
};

/* Whether the item at `index` has the key that is being looked for. */
typedef bool map_match_fn(const void *key, uint32_t index);

/* The index of the matching item, or PSC_MAP_NONE. Inline, so that `match` is too. */
static inline uint32_t psc_map_find(const struct psc_map *map, uint32_t hash, map_match_fn *match,
                                    const void *key)
{
    if (!map->slots)
        return PSC_MAP_NONE;
    for (size_t at = hash;; at++) {
        const struct psc_map_slot slot = map->slots[at & (map->capacity - 1)];
        if (!slot.index_plus_one)
            return PSC_MAP_NONE;
        if (slot.hash == hash && match(key, slot.index_plus_one - 1))
            return slot.index_plus_one - 1;
    }
}

/* Adds an item that is not there yet. 0 or -ENOMEM. */
int psc_map_add(struct psc_map *map, uint32_t hash, size_t index);
void psc_map_release(struct psc_map *map);

/* For a key of several words, pass each word's hash as the next one's seed. */
static inline uint32_t psc_hash_u64(uint64_t word, uint32_t seed)
{
    word = (word ^ word >> 32) * 0x9e3779b97f4a7c15 + seed;
    return (uint32_t)((word ^ word >> 29) * 0xbf58476d1ce4e5b9 >> 32);
}

uint32_t psc_hash_bytes(const void *bytes, size_t size);

#endif
