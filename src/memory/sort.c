/* A radix sort of the log, over only those bits in which the addresses differ. */
#include "memory/index.h"

#include <string.h>

enum { MAX_DIGIT_BITS = 11 };

static void distribute(const struct psc_log_entry *from, struct psc_log_entry *to, size_t count, int shift,
                       uint64_t mask)
{
    uint32_t next[1 << MAX_DIGIT_BITS] = {0};
    for (size_t i = 0; i < count; i++)
        next[from[i].start >> shift & mask]++;
    for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
        const uint32_t size = next[digit];
        next[digit] = total;
        total += size;
    }
    for (size_t i = 0; i < count; i++)
        to[next[from[i].start >> shift & mask]++] = from[i];
}

int psc_sort_entries(struct psc_log_entry *entries, size_t count)
{
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= entries[i].start ^ entries[0].start;
        is_sorted &= entries[i - 1].start <= entries[i].start;
    }
    if (is_sorted)
        return 0;

    struct psc_log_entry *scratch = psc_calloc(count, sizeof *scratch);
    if (!scratch)
        return -ENOMEM;
    const uint64_t mask = (1 << MAX_DIGIT_BITS) - 1;
    struct psc_log_entry *from = entries, *to = scratch;
    while (differing) {
        const int shift = __builtin_ctzll(differing);
        distribute(from, to, count, shift, mask);
        differing &= ~(mask << shift);
        struct psc_log_entry *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
    free(scratch);
    return 0;
}
