/*
 * A large tree does not fit into the CPU's caches, and each step down waits for the one before. So walks of
 * several steps are remembered with the samples that ended there, and most samples never touch the tree.
 * The last walk of each sample waits in a queue, so that many are fetched from memory at once.
 */
#include "profile/stack_tree.h"

#include "profile/trie.h"

#include <string.h>

enum { WALK_LENGTH = 15, MAX_WALKS = 1 << 17, QUEUE_LENGTH = 64 };

struct route {
    uint32_t from;
    uint32_t sites[WALK_LENGTH]; /* the innermost first, padded with NO_SITE */
};

#define NO_SITE UINT32_MAX

struct walk {
    struct route route;
    uint32_t to;
    uint64_t samples, weight; /* that the tree does not have yet */
};

struct planned_walk {
    struct route route;
    uint32_t hash;
    uint64_t weight;
};

struct psc_tree_builder {
    struct psc_trie trie;
    struct psc_map walk_index;
    PSC_ARRAY(struct walk) walks;
    struct planned_walk queue[QUEUE_LENGTH];
    size_t waiting;
};

int psc_stack_tree_begin(struct psc_stack_tree *tree)
{
    tree->builder = psc_calloc(1, sizeof *tree->builder);
    return tree->builder && psc_trie_begin(&tree->builder->trie) == 0
               ? psc_array_push(tree, (struct psc_stack_node){0})
               : -ENOMEM;
}

int psc_stack_tree_descend(struct psc_stack_tree *tree, uint32_t *at, uint32_t site)
{
    const uint32_t parent = *at;
    if (psc_array_reserve(tree, 1) < 0)
        return -ENOMEM;
    const int state = psc_trie_descend(&tree->builder->trie, at, site);
    if (state > 0)
        tree->items[tree->count++] = (struct psc_stack_node){.parent = parent, .site = site};
    return state < 0 ? state : 0;
}

static void forget_walks(struct psc_stack_tree *tree)
{
    PSC_EACH (walk, &tree->builder->walks) {
        tree->items[walk->to].samples += walk->samples;
        tree->items[walk->to].weight += walk->weight;
    }
    tree->builder->walks.count = 0;
    psc_map_release(&tree->builder->walk_index);
}

static struct walk *add_walk(struct psc_stack_tree *tree, const struct route *route, uint32_t hash)
{
    struct walk walk = {.route = *route, .to = route->from};
    for (size_t i = WALK_LENGTH; i-- > 0;) {
        if (route->sites[i] != NO_SITE && psc_stack_tree_descend(tree, &walk.to, route->sites[i]) < 0)
            return NULL;
    }
    struct psc_tree_builder *builder = tree->builder;
    if (builder->walks.count == MAX_WALKS)
        forget_walks(tree);
    if (psc_array_push(&builder->walks, walk) < 0 ||
        psc_map_add(&builder->walk_index, hash, builder->walks.count - 1) < 0)
        return NULL;
    return &builder->walks.items[builder->walks.count - 1];
}

static void plan(struct planned_walk *planned, uint32_t from, const uint32_t *sites, size_t length)
{
    planned->route.from = from;
    memset(planned->route.sites, 0xff, sizeof planned->route.sites);
    uint64_t mixed = from;
    for (size_t i = 0; i < length; i++) {
        planned->route.sites[i] = sites[i];
        mixed = mixed * 0x100000001b3 + sites[i] + 1;
    }
    planned->hash = psc_hash_u64(mixed, 0);
}

struct walk_key {
    const struct walk *walks;
    const struct route *route;
};

static bool is_walk(const void *key, uint32_t index)
{
    const struct walk_key *wanted = key;
    return memcmp(&wanted->walks[index].route, wanted->route, sizeof *wanted->route) == 0;
}

/* Valid until the next call. NULL for lack of memory. */
static struct walk *take(struct psc_stack_tree *tree, const struct planned_walk *planned)
{
    struct psc_tree_builder *builder = tree->builder;
    const struct walk_key key = {builder->walks.items, &planned->route};
    const uint32_t index = psc_map_find(&builder->walk_index, planned->hash, is_walk, &key);
    return index != PSC_MAP_NONE ? &builder->walks.items[index] : add_walk(tree, key.route, planned->hash);
}

/* Matches the first walk with the right hash, and starts to fetch it. */
static bool prefetch_walk(const void *walks, uint32_t index)
{
    const struct walk *walk = (const struct walk *)walks + index;
    __builtin_prefetch(walk);
    __builtin_prefetch(&walk->to);
    __builtin_prefetch(&walk->weight);
    return true;
}

int psc_stack_tree_flush(struct psc_stack_tree *tree)
{
    struct psc_tree_builder *builder = tree->builder;
    const size_t count = builder->waiting;
    builder->waiting = 0;
    for (size_t i = 0; i < count; i++)
        psc_map_find(&builder->walk_index, builder->queue[i].hash, prefetch_walk, builder->walks.items);
    for (size_t i = 0; i < count; i++) {
        struct walk *walk = take(tree, &builder->queue[i]);
        if (!walk)
            return -ENOMEM;
        walk->samples++;
        walk->weight += builder->queue[i].weight;
    }
    return 0;
}

int psc_stack_tree_add(struct psc_stack_tree *tree, const uint32_t *sites, size_t count, uint64_t weight)
{
    struct psc_tree_builder *builder = tree->builder;
    struct planned_walk *planned = &builder->queue[builder->waiting];
    uint32_t at = 0;
    for (; count > WALK_LENGTH; count -= WALK_LENGTH) {
        plan(planned, at, sites + count - WALK_LENGTH, WALK_LENGTH);
        const struct walk *walk = take(tree, planned);
        if (!walk)
            return -ENOMEM;
        at = walk->to;
    }
    plan(planned, at, sites, count);
    planned->weight = weight;
    const struct psc_map *index = &builder->walk_index;
    if (index->slots)
        __builtin_prefetch(&index->slots[planned->hash & (index->capacity - 1)]);
    return ++builder->waiting == QUEUE_LENGTH ? psc_stack_tree_flush(tree) : 0;
}

static void free_builder(struct psc_stack_tree *tree)
{
    if (!tree->builder)
        return;
    psc_trie_release(&tree->builder->trie);
    psc_map_release(&tree->builder->walk_index);
    psc_array_release(&tree->builder->walks);
    free(tree->builder);
    tree->builder = NULL;
}

int psc_stack_tree_finish(struct psc_stack_tree *tree)
{
    const int error = psc_stack_tree_flush(tree);
    forget_walks(tree);
    free_builder(tree);
    return error;
}

void psc_stack_tree_release(struct psc_stack_tree *tree)
{
    free_builder(tree);
    psc_array_release(tree);
}
