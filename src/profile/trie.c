#include "profile/trie.h"

#include "base/map.h"

int psc_trie_begin(struct psc_trie *trie)
{
    return psc_array_push(&trie->nodes, (struct psc_trie_node){0});
}

void psc_trie_release(struct psc_trie *trie)
{
    free(trie->nodes.items);
    free(trie->slots);
    *trie = (struct psc_trie){0};
}

/* That of the edge, or the free one where it belongs. */
static struct psc_trie_slot *find_slot(struct psc_trie_slot *slots, size_t capacity, uint32_t parent,
                                       uint32_t key)
{
    for (size_t at = psc_hash_u64((uint64_t)parent << 32 | key, 0);; at++) {
        struct psc_trie_slot *slot = &slots[at & (capacity - 1)];
        if (!slot->edge.child || (slot->parent == parent && slot->edge.key == key))
            return slot;
    }
}

static int grow(struct psc_trie *trie)
{
    const size_t capacity = trie->slot_capacity ? 4 * trie->slot_capacity : 64;
    struct psc_trie_slot *slots = psc_calloc(capacity, sizeof *slots);
    if (!slots)
        return -ENOMEM;
    for (size_t i = 0; i < trie->slot_capacity; i++) {
        const struct psc_trie_slot *old = &trie->slots[i];
        if (old->edge.child)
            *find_slot(slots, capacity, old->parent, old->edge.key) = *old;
    }
    free(trie->slots);
    trie->slots = slots;
    trie->slot_capacity = capacity;
    return 0;
}

int psc_trie_find_or_add(struct psc_trie *trie, uint32_t *node, uint32_t key)
{
    if (trie->nodes.count == UINT32_MAX)
        return psc_fail_memory();
    if (psc_array_reserve(&trie->nodes, 1) < 0)
        return -ENOMEM;
    struct psc_trie_edge *edge = trie->nodes.items[*node].edges;
    edge += edge->child != 0;
    if (edge->child) {
        if (4 * trie->slot_count >= 3 * trie->slot_capacity && grow(trie) < 0)
            return -ENOMEM;
        struct psc_trie_slot *slot = find_slot(trie->slots, trie->slot_capacity, *node, key);
        edge = &slot->edge;
        if (edge->child) {
            *node = edge->child;
            return 0;
        }
        slot->parent = *node;
        trie->slot_count++;
    }
    *node = (uint32_t)trie->nodes.count++;
    *edge = (struct psc_trie_edge){key, *node};
    trie->nodes.items[*node] = (struct psc_trie_node){0};
    return 1;
}
