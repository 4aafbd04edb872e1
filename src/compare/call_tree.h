/* The stacks of two recordings in one tree, for a differential flame graph. Zero is an empty one. */
#ifndef PSC_COMPARE_CALL_TREE_H
#define PSC_COMPARE_CALL_TREE_H

#include "base/alloc.h"
#include "base/map.h"

struct psc_compared_call {
    const char *name;
    uint32_t caller; /* an index below its own; the root's is PSC_MAP_NONE */
    uint32_t depth;
    uint64_t weights[2], samples[2]; /* with its callees', before and after */
};

struct psc_compared_tree {
    PSC_ARRAY(struct psc_compared_call) calls;
    struct psc_map index;
    bool lacks_callers; /* many stacks were cut short */
};

/* The index of the call of `name` from `caller`, or -ENOMEM. Names are interned: their addresses compare. */
int64_t psc_compared_tree_add(struct psc_compared_tree *tree, uint32_t caller, const char *name);

void psc_compared_tree_release(struct psc_compared_tree *tree);

#endif
