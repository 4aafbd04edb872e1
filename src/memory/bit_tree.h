/* A set of positions that finds the nearest one below in a few steps, however sparse it is. */
#ifndef PSC_MEMORY_BIT_TREE_H
#define PSC_MEMORY_BIT_TREE_H

#include <stddef.h>
#include <stdint.h>

#define PSC_NOWHERE UINT32_MAX

enum { PSC_BIT_TREE_LEVELS = 6 }; /* 64 to the 6th covers 32 bits */

/* A bit of one level says whether a word of the level before it has any. */
struct psc_bit_tree {
    uint64_t *levels[PSC_BIT_TREE_LEVELS];
};

/* An empty set of positions below `count`. 0 or -ENOMEM. */
int psc_bit_tree_init(struct psc_bit_tree *tree, size_t count);
void psc_bit_tree_release(struct psc_bit_tree *tree);

void psc_bit_tree_toggle(struct psc_bit_tree *tree, uint32_t position);

/* The greatest member that is at most `position`, or PSC_NOWHERE. */
uint32_t psc_bit_tree_at_or_before(const struct psc_bit_tree *tree, uint32_t position);

#endif
