/*
 * The edges of a tree whose nodes are numbered as they come, with the root as 0. Most nodes of a tree of
 * stacks have one or two children, which are found without hashing.
 */
#ifndef PSC_PROFILE_TRIE_H
#define PSC_PROFILE_TRIE_H

#include "base/alloc.h"

#include <stdint.h>

struct psc_trie_edge {
    uint32_t key, child; /* 0 for none */
};

struct psc_trie_node {
    struct psc_trie_edge edges[2]; /* its first */
};

struct psc_trie_slot {
    uint32_t parent;
    struct psc_trie_edge edge;
};

struct psc_trie {
    PSC_ARRAY(struct psc_trie_node) nodes;
    struct psc_trie_slot *slots; /* a hash table of the other edges */
    size_t slot_count, slot_capacity;
};

/* Gives a zeroed trie its root. */
int psc_trie_begin(struct psc_trie *trie);
void psc_trie_release(struct psc_trie *trie);

/* The slow path of psc_trie_descend(). */
int psc_trie_find_or_add(struct psc_trie *trie, uint32_t *node, uint32_t key);

/* Moves `*node` to its child for `key`. 1 if that is new, and so the last node; else 0 or -ENOMEM. */
static inline int psc_trie_descend(struct psc_trie *trie, uint32_t *node, uint32_t key)
{
    const struct psc_trie_edge *edges = trie->nodes.items[*node].edges;
    const struct psc_trie_edge edge = edges[edges[0].key != key];
    if (!edge.child || edge.key != key)
        return psc_trie_find_or_add(trie, node, key);
    *node = edge.child;
    return 0;
}

#endif
