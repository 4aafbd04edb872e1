/*
 * Disjoint address ranges in a treap whose nodes are shared between copies. A fork thus costs nothing, and a
 * later change copies only one path. NULL is an empty tree.
 */
#ifndef PSC_SYMBOL_RANGE_TREE_H
#define PSC_SYMBOL_RANGE_TREE_H

#include <stdint.h>

struct psc_module;
struct psc_range_node;

struct psc_code_range {
    uint64_t start, end;
    uint64_t offset;           /* of `start` in the module */
    struct psc_module *module; /* NULL for memory that holds no code */
};

struct psc_range_node *psc_range_tree_copy(struct psc_range_node *tree);
void psc_range_tree_free(struct psc_range_node *tree);

/* The first range that ends after `address`, or NULL. */
const struct psc_code_range *psc_range_tree_next(const struct psc_range_node *tree, uint64_t address);

/* Replaces whatever `range` overlaps. After -ENOMEM the tree is valid, but may have lost ranges. */
int psc_range_tree_put(struct psc_range_node **tree, const struct psc_code_range *range);

#endif
