#include "compare/call_tree.h"

struct key {
    const struct psc_compared_tree *tree;
    uint32_t caller;
    const char *name;
};

static bool matches(const void *context, uint32_t index)
{
    const struct key *key = context;
    const struct psc_compared_call *call = &key->tree->calls.items[index];
    return call->caller == key->caller && call->name == key->name;
}

int64_t psc_compared_tree_add(struct psc_compared_tree *tree, uint32_t caller, const char *name)
{
    const uint32_t hash = psc_hash_u64((uintptr_t)name, caller);
    const uint32_t found = psc_map_find(&tree->index, hash, matches, &(struct key){tree, caller, name});
    if (found != PSC_MAP_NONE)
        return found;
    const uint32_t depth = caller == PSC_MAP_NONE ? 0 : tree->calls.items[caller].depth + 1;
    if (psc_array_push(&tree->calls,
                       (struct psc_compared_call){.name = name, .caller = caller, .depth = depth}) < 0 ||
        psc_map_add(&tree->index, hash, tree->calls.count - 1) < 0)
        return -ENOMEM;
    return (int64_t)tree->calls.count - 1;
}

void psc_compared_tree_release(struct psc_compared_tree *tree)
{
    psc_array_release(&tree->calls);
    psc_map_release(&tree->index);
}
