/* The order of blocks, their dominators (by Cooper, Harvey and Kennedy's iteration) and natural loops. */
#include "insn/cfg.h"

#define UNVISITED PSC_NO_INDEX

/* Appends what `root` newly reaches to the order, and returns the new length. `stack` has two words a block.
 */
static uint32_t order_from(struct psc_cfg *cfg, uint32_t root, uint32_t start, uint32_t *stack)
{
    struct psc_block *blocks = cfg->blocks.items;
    uint32_t *progress = stack + cfg->blocks.count;
    uint32_t end = start, depth = 1;
    stack[0] = root;
    progress[0] = blocks[root].rank = 0;
    while (depth > 0) {
        const struct psc_block *block = &blocks[stack[depth - 1]];
        if (progress[depth - 1] == block->successor_count) {
            cfg->order[end++] = stack[--depth];
            continue;
        }
        const uint32_t next = cfg->neighbours[block->first_successor + progress[depth - 1]++];
        if (blocks[next].rank == UNVISITED) {
            progress[depth] = blocks[next].rank = 0;
            stack[depth++] = next;
        }
    }
    for (uint32_t low = start, high = end - 1; low < high; low++, high--) {
        const uint32_t swapped = cfg->order[low];
        cfg->order[low] = cfg->order[high];
        cfg->order[high] = swapped;
    }
    for (uint32_t i = start; i < end; i++) {
        blocks[cfg->order[i]].rank = i;
        blocks[cfg->order[i]].is_orphan = start > 0;
    }
    return end;
}

static void order_blocks(struct psc_cfg *cfg, uint32_t *stack)
{
    PSC_EACH (block, &cfg->blocks)
        block->rank = block->dominator = block->loop = block->outer_loop = PSC_NO_INDEX;
    uint32_t count = order_from(cfg, cfg->insns.items[cfg->entry].block, 0, stack);
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < cfg->blocks.count; i++)
            if (cfg->blocks.items[i].rank == UNVISITED && (pass || !cfg->blocks.items[i].predecessor_count))
                count = order_from(cfg, i, count, stack);
}

static uint32_t common_dominator(const struct psc_block *blocks, uint32_t a, uint32_t b)
{
    while (a != b && a != PSC_NO_INDEX && b != PSC_NO_INDEX) {
        if (blocks[a].rank > blocks[b].rank)
            a = blocks[a].dominator;
        else
            b = blocks[b].dominator;
    }
    return a == b ? a : PSC_NO_INDEX;
}

static bool update_dominator(struct psc_cfg *cfg, struct psc_block *block, bool is_first_pass)
{
    const struct psc_block *blocks = cfg->blocks.items;
    uint32_t dominator = PSC_NO_INDEX;
    bool is_first = true;
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const uint32_t from = cfg->neighbours[block->first_predecessor + i];
        if (blocks[from].is_orphan != block->is_orphan || (is_first_pass && blocks[from].rank >= block->rank))
            continue;
        dominator = is_first ? from : common_dominator(blocks, dominator, from);
        is_first = false;
    }
    if (dominator != PSC_NO_INDEX && blocks[dominator].rank >= block->rank)
        dominator = PSC_NO_INDEX;
    const bool has_changed = dominator != block->dominator;
    block->dominator = dominator;
    return has_changed;
}

static void find_dominators(struct psc_cfg *cfg)
{
    bool has_changed = true;
    for (int pass = 0; has_changed; pass++) {
        has_changed = false;
        for (uint32_t i = 1; i < cfg->blocks.count; i++)
            has_changed |= update_dominator(cfg, &cfg->blocks.items[cfg->order[i]], pass == 0);
    }
}

/* `sizes` has a word for each block. */
static void number_dominator_tree(struct psc_cfg *cfg, uint32_t *sizes)
{
    struct psc_block *blocks = cfg->blocks.items;
    for (size_t i = 0; i < cfg->blocks.count; i++)
        sizes[i] = 1;
    for (size_t i = cfg->blocks.count; i-- > 0;)
        if (blocks[cfg->order[i]].dominator != PSC_NO_INDEX)
            sizes[blocks[cfg->order[i]].dominator] += sizes[cfg->order[i]];
    uint32_t roots_end = 0;
    for (size_t i = 0; i < cfg->blocks.count; i++) {
        struct psc_block *block = &blocks[cfg->order[i]];
        uint32_t *end = block->dominator == PSC_NO_INDEX ? &roots_end : &blocks[block->dominator].tree_end;
        block->tree_first = *end;
        block->tree_end = *end + 1; /* it grows as the children come */
        *end += sizes[cfg->order[i]];
    }
}

/* Claims a block for a loop, or the outermost loop found so far that holds it. Returns the claimed block. */
static uint32_t claim(struct psc_block *blocks, uint32_t index, uint32_t header)
{
    if (blocks[index].loop == PSC_NO_INDEX) {
        blocks[index].loop = header;
        return index;
    }
    uint32_t inner = blocks[index].loop;
    while (blocks[inner].outer_loop != PSC_NO_INDEX)
        inner = blocks[inner].outer_loop;
    if (inner == header)
        return PSC_NO_INDEX;
    blocks[inner].outer_loop = header;
    return inner;
}

static void find_loop(struct psc_cfg *cfg, uint32_t header, uint32_t *pending)
{
    struct psc_block *blocks = cfg->blocks.items;
    size_t count = 1;
    pending[0] = header;
    while (count > 0) {
        const struct psc_block *block = &blocks[pending[--count]];
        for (uint32_t i = 0; i < block->predecessor_count; i++) {
            const uint32_t from = cfg->neighbours[block->first_predecessor + i];
            if (!psc_block_dominates(&blocks[header], &blocks[from]))
                continue;
            blocks[header].loop = header;
            const uint32_t claimed = claim(blocks, from, header);
            if (claimed != PSC_NO_INDEX)
                pending[count++] = claimed;
        }
    }
}

int psc_cfg_find_loops(struct psc_cfg *cfg)
{
    uint32_t *scratch = psc_calloc(2 * cfg->blocks.count, sizeof *scratch);
    cfg->order = psc_calloc(cfg->blocks.count, sizeof *cfg->order);
    if (!scratch || !cfg->order) {
        free(scratch);
        return -ENOMEM;
    }
    order_blocks(cfg, scratch);
    find_dominators(cfg);
    number_dominator_tree(cfg, scratch);
    for (size_t i = cfg->blocks.count; i-- > 0;)
        find_loop(cfg, cfg->order[i], scratch);
    free(scratch);
    return 0;
}

bool psc_cfg_in_loop(const struct psc_cfg *cfg, const struct psc_block *block, uint32_t header)
{
    uint32_t loop = block->loop;
    while (loop != PSC_NO_INDEX && loop != header)
        loop = cfg->blocks.items[loop].outer_loop;
    return loop != PSC_NO_INDEX;
}
