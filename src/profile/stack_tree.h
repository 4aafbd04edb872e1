/* Every distinct stack of sites, with the samples that had it. Adding to it is the cost of each sample. */
#ifndef PSC_PROFILE_STACK_TREE_H
#define PSC_PROFILE_STACK_TREE_H

#include "base/alloc.h"
#include "base/map.h"

/* A stack: its innermost site, and the stack of its caller, which comes earlier. The first is empty. */
struct psc_stack_node {
    uint32_t parent, site;
    uint64_t samples, weight; /* of those with just this stack */
};

/* A PSC_ARRAY of nodes, which is up to date after psc_stack_tree_finish(). */
struct psc_stack_tree {
    struct psc_stack_node *items;
    size_t count, capacity;
    struct psc_tree_builder *builder;
};

/* Begins a zeroed tree. */
int psc_stack_tree_begin(struct psc_stack_tree *tree);

/* One sample, with at least one site, the innermost first. */
int psc_stack_tree_add(struct psc_stack_tree *tree, const uint32_t *sites, size_t count, uint64_t weight);

/* Gives every sample so far its nodes. Their counts still wait for psc_stack_tree_finish(). */
int psc_stack_tree_flush(struct psc_stack_tree *tree);

/* Moves `*at` to its child for `site`, which is added if need be. */
int psc_stack_tree_descend(struct psc_stack_tree *tree, uint32_t *at, uint32_t site);

int psc_stack_tree_finish(struct psc_stack_tree *tree);
void psc_stack_tree_release(struct psc_stack_tree *tree);

#endif
