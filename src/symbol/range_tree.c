#include "symbol/range_tree.h"

#include "base/alloc.h"
#include "base/map.h"

struct psc_range_node {
    struct psc_code_range range;
    struct psc_range_node *left, *right;
    uint32_t priority, references;
};

struct psc_range_node *psc_range_tree_copy(struct psc_range_node *tree)
{
    if (tree)
        tree->references++;
    return tree;
}

void psc_range_tree_free(struct psc_range_node *tree)
{
    if (!tree || --tree->references)
        return;
    psc_range_tree_free(tree->left);
    psc_range_tree_free(tree->right);
    free(tree);
}

const struct psc_code_range *psc_range_tree_next(const struct psc_range_node *tree, uint64_t address)
{
    const struct psc_code_range *next = NULL;
    while (tree) {
        if (tree->range.end > address)
            next = &tree->range;
        tree = tree->range.end > address ? tree->left : tree->right;
    }
    return next;
}

/* The functions below consume the references that they are given, and set `*error` if memory runs out. */

static struct psc_range_node *new_node(const struct psc_code_range *range, int *error)
{
    struct psc_range_node *node = psc_calloc(1, sizeof *node);
    if (!node) {
        *error = -ENOMEM;
        return NULL;
    }
    /* The node's address is mixed in so that no recording can choose the shape of the tree. */
    const uint32_t priority = psc_hash_u64((uintptr_t)node, psc_hash_u64(range->start, 0));
    *node = (struct psc_range_node){.range = *range, .priority = priority, .references = 1};
    return node;
}

static struct psc_range_node *unshare_node(struct psc_range_node *node, int *error)
{
    if (!node || node->references == 1)
        return node;
    node->references--;
    struct psc_range_node *copy = new_node(&node->range, error);
    if (copy) {
        copy->priority = node->priority;
        copy->left = psc_range_tree_copy(node->left);
        copy->right = psc_range_tree_copy(node->right);
    }
    return copy;
}

/* Returns the ranges that start below `address`, and leaves the others in `*above`. */
static struct psc_range_node *split(struct psc_range_node *tree, uint64_t address,
                                    struct psc_range_node **above, int *error)
{
    struct psc_range_node *below = NULL, **below_end = &below;
    while ((tree = unshare_node(tree, error))) {
        if (tree->range.start < address) {
            *below_end = tree;
            below_end = &tree->right;
            tree = tree->right;
        } else {
            *above = tree;
            above = &tree->left;
            tree = tree->left;
        }
    }
    *below_end = *above = NULL;
    return below;
}

static struct psc_range_node *join(struct psc_range_node *below, struct psc_range_node *above, int *error)
{
    if (!below || !above)
        return below ? below : above;
    if (below->priority > above->priority) {
        below = unshare_node(below, error);
        if (!below)
            return above;
        below->right = join(below->right, above, error);
        return below;
    }
    above = unshare_node(above, error);
    if (!above)
        return below;
    above->left = join(below, above->left, error);
    return above;
}

int psc_range_tree_put(struct psc_range_node **tree, const struct psc_code_range *range)
{
    struct psc_code_range pieces[3] = {{.start = range->start}, *range, {0}};
    const struct psc_code_range *first = psc_range_tree_next(*tree, range->start);
    if (first && first->start < range->start) {
        pieces[0] = *first;
        pieces[0].end = range->start;
    }
    const struct psc_code_range *last = psc_range_tree_next(*tree, range->end);
    if (last && last->start < range->end)
        pieces[2] = (struct psc_code_range){range->end, last->end, last->offset + (range->end - last->start),
                                            last->module};

    int error = 0;
    struct psc_range_node *rest, *above;
    struct psc_range_node *below = split(*tree, pieces[0].start, &rest, &error);
    psc_range_tree_free(split(rest, range->end, &above, &error));
    for (size_t i = 0; i < PSC_COUNT_OF(pieces); i++) {
        if (pieces[i].module)
            below = join(below, new_node(&pieces[i], &error), &error);
    }
    *tree = join(below, above, &error);
    return error;
}
