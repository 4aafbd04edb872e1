#include "memory/bit_tree.h"

#include "base/alloc.h"

int psc_bit_tree_init(struct psc_bit_tree *tree, size_t count)
{
    size_t offsets[PSC_BIT_TREE_LEVELS], total = 0;
    for (int level = 0; level < PSC_BIT_TREE_LEVELS; level++) {
        offsets[level] = total;
        count = count / 64 + 1;
        total += count;
    }
    uint64_t *words = psc_calloc(total, sizeof *words);
    if (!words)
        return -ENOMEM;
    for (int level = 0; level < PSC_BIT_TREE_LEVELS; level++)
        tree->levels[level] = words + offsets[level];
    return 0;
}

void psc_bit_tree_release(struct psc_bit_tree *tree)
{
    free(tree->levels[0]);
    *tree = (struct psc_bit_tree){0};
}

void psc_bit_tree_toggle(struct psc_bit_tree *tree, uint32_t position)
{
    for (int level = 0; level < PSC_BIT_TREE_LEVELS; level++, position /= 64) {
        const uint64_t bit = UINT64_C(1) << position % 64;
        uint64_t *word = &tree->levels[level][position / 64];
        *word ^= bit;
        if (*word & ~bit)
            return;
    }
}

static uint32_t highest(uint32_t word_index, uint64_t word)
{
    return word_index * 64 + 63 - (uint32_t)__builtin_clzll(word);
}

uint32_t psc_bit_tree_at_or_before(const struct psc_bit_tree *tree, uint32_t position)
{
    for (int level = 0; level < PSC_BIT_TREE_LEVELS; level++) {
        const uint64_t word = tree->levels[level][position / 64] & UINT64_MAX >> (63 - position % 64);
        if (word) {
            position = highest(position / 64, word);
            while (level-- > 0)
                position = highest(position, tree->levels[level][position]);
            return position;
        }
        if (position < 64)
            break;
        position = position / 64 - 1;
    }
    return PSC_NOWHERE;
}
