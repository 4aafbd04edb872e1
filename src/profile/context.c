#include "profile/context.h"

struct context_key {
    const struct psc_context *all, *wanted;
};

static bool is_context(const void *key, uint32_t index)
{
    const struct context_key *both = key;
    const struct psc_context *a = &both->all[index], *b = both->wanted;
    return a->command == b->command && a->label == b->label && a->process == b->process &&
           a->thread == b->thread && a->cpu == b->cpu;
}

int64_t psc_context_site(struct psc_contexts *contexts, const struct psc_context *context)
{
    uint32_t hash = psc_hash_u64((uint64_t)(uint32_t)context->process << 32 | (uint32_t)context->thread,
                                 (uint32_t)context->cpu);
    hash = psc_hash_u64((uintptr_t)context->command, psc_hash_u64((uintptr_t)context->label, hash));
    const uint32_t index =
        psc_map_find(&contexts->index, hash, is_context, &(struct context_key){contexts->items, context});
    if (index != PSC_MAP_NONE)
        return PSC_CONTEXT_SITE | index;
    if (psc_array_push(contexts, *context) < 0 ||
        psc_map_add(&contexts->index, hash, contexts->count - 1) < 0)
        return -ENOMEM;
    return PSC_CONTEXT_SITE | (uint32_t)(contexts->count - 1);
}

void psc_contexts_release(struct psc_contexts *contexts)
{
    psc_map_release(&contexts->index);
    psc_array_release(contexts);
}
