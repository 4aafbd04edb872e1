/* Which instance of a process held an address at a time.
 *
 * The log is sorted by address once. Those that are alive at any one time never overlap, so the only
 * candidate for an address is the nearest living entry at or before it. The set of the living follows
 * the time of the questions, which costs little because samples come in the order of time. */
#ifndef PSC_MEMORY_INDEX_H
#define PSC_MEMORY_INDEX_H

#include "memory/analyzer.h"
#include "memory/bit_tree.h"

struct psc_lifetime {
    uint64_t from, until;
};

struct psc_lifetime_change {
    uint64_t time;
    uint32_t position;
    bool is_birth;
};

struct psc_instance_index {
    const psc_analyzer *analyzer;
    const struct psc_instance_log *log;
    const struct psc_log_entry *entries;
    size_t count;
    uint64_t *block_starts; /* of every 16th: most of a search stays in these, which stay in the cache */

    /* Only where the log has times. */
    struct psc_lifetime *lifetimes; /* of each entry; empty for a retirement */
    PSC_ARRAY(struct psc_lifetime_change) changes;
    size_t applied; /* how many changes `living` reflects */
    struct psc_bit_tree living;
    uint64_t stray_retirements, first_stray;
};

/* Sorts `log`, and fails for an overlap. Valid until the analyzer changes. */
int psc_index_build(struct psc_instance_index *index, const psc_analyzer *analyzer,
                    struct psc_instance_log *log);
void psc_index_release(struct psc_instance_index *index);

/* For each address, the last entry that starts at or before it, or else the first. The searches run
 * side by side, so that their cache misses overlap. */
void psc_index_search(const struct psc_instance_index *index, const uint64_t *addresses, uint32_t *positions,
                      size_t count);

/* The entry that held `address` at `time`, or PSC_NOWHERE, given the position that the search found. */
uint32_t psc_index_settle(struct psc_instance_index *index, uint32_t position, uint64_t address,
                          uint64_t time);

/* Both steps, for one address. */
uint32_t psc_index_find(struct psc_instance_index *index, uint64_t address, uint64_t time);

static inline struct psc_lifetime psc_index_lifetime(const struct psc_instance_index *index,
                                                     uint32_t position)
{
    return index->lifetimes ? index->lifetimes[position] : (struct psc_lifetime){0, UINT64_MAX};
}

static inline uint64_t psc_entry_stride(const psc_analyzer *analyzer, const struct psc_log_entry *entry)
{
    return analyzer->tagged.items[entry->tagged].type->size;
}

static inline uint64_t psc_entry_count(const struct psc_instance_index *index,
                                       const struct psc_log_entry *entry)
{
    return index->log->details.items[entry->detail].count;
}

static inline uint64_t psc_entry_end(const struct psc_instance_index *index,
                                     const struct psc_log_entry *entry)
{
    return entry->start + psc_entry_stride(index->analyzer, entry) * psc_entry_count(index, entry);
}

/* A stable sort by start. 0 or -ENOMEM. */
int psc_sort_entries(struct psc_log_entry *entries, size_t count);

/* Fills `lifetimes`, and `changes` in the order of time. 0 or -ENOMEM. */
int psc_index_find_lifetimes(struct psc_instance_index *index);

/* The last entry that starts before the end of the one at `position`. */
uint32_t psc_index_last_reached(const struct psc_instance_index *index, uint32_t position);

#endif
