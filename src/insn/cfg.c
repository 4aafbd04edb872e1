#include "insn/cfg.h"

#include <string.h>

struct linker {
    struct psc_cfg *cfg;
    PSC_ARRAY(struct psc_edge) edges;
    bool *is_target;        /* for each instruction */
    uint32_t unknown_jumps; /* the block for indirect jumps without a table */
};

int psc_cfg_decode(struct psc_cfg *cfg, void *decoder, uint64_t address, const uint8_t *code, size_t size)
{
    struct psc_decoded decoded;
    for (size_t at = 0; at < size; at += decoded.insn.length) {
        decoded.insn = (struct psc_insn){.address = address + at, .first_op = (uint32_t)cfg->ops.count};
        if (!cfg->arch->decode(decoder, code + at, size - at, &decoded))
            return 0;
        if (psc_array_reserve(&cfg->ops, PSC_MAX_INSN_OPS) < 0 ||
            psc_array_push(&cfg->insns, decoded.insn) < 0)
            return -ENOMEM;
        memcpy(cfg->ops.items + cfg->ops.count, decoded.ops, decoded.insn.op_count * sizeof *decoded.ops);
        cfg->ops.count += decoded.insn.op_count;
    }
    return 1;
}

static void release_blocks(struct psc_cfg *cfg)
{
    psc_array_release(&cfg->blocks);
    free(cfg->neighbours);
    free(cfg->order);
    cfg->neighbours = cfg->order = NULL;
}

void psc_cfg_release(struct psc_cfg *cfg)
{
    release_blocks(cfg);
    psc_array_release(&cfg->insns);
    psc_array_release(&cfg->ops);
    psc_array_release(&cfg->tables);
    psc_array_release(&cfg->table_targets);
}

uint32_t psc_cfg_lower_bound(const struct psc_cfg *cfg, uint64_t address)
{
    size_t low = 0, high = cfg->insns.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (cfg->insns.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

uint32_t psc_cfg_find(const struct psc_cfg *cfg, uint64_t address)
{
    const uint32_t index = psc_cfg_lower_bound(cfg, address);
    return index < cfg->insns.count && cfg->insns.items[index].address == address ? index : PSC_NO_INDEX;
}

uint32_t psc_cfg_op(const struct psc_cfg *cfg, uint32_t insn, enum psc_opcode code)
{
    const struct psc_insn *of = &cfg->insns.items[insn];
    for (uint32_t i = of->first_op; i < of->first_op + of->op_count; i++)
        if (cfg->ops.items[i].code == code)
            return i;
    return PSC_NO_INDEX;
}

static uint32_t jump_target(const struct psc_cfg *cfg, const struct psc_insn *insn)
{
    const bool jumps = insn->control == PSC_CONTROL_BRANCH || insn->control == PSC_CONTROL_JUMP;
    return jumps && insn->target ? psc_cfg_find(cfg, insn->target) : PSC_NO_INDEX;
}

static bool falls_through(const struct psc_cfg *cfg, uint32_t index)
{
    const struct psc_insn *insn = &cfg->insns.items[index];
    const bool continues = insn->control == PSC_CONTROL_NEXT || insn->control == PSC_CONTROL_BRANCH ||
                           insn->control == PSC_CONTROL_CALL;
    return continues && index + 1 < cfg->insns.count && insn[1].address == insn->address + insn->length;
}

static int make_blocks(struct linker *linker)
{
    struct psc_cfg *cfg = linker->cfg;
    linker->is_target[cfg->entry] = true;
    PSC_EACH (target, &cfg->table_targets)
        linker->is_target[*target] = true;
    PSC_EACH (insn, &cfg->insns) {
        const uint32_t target = jump_target(cfg, insn);
        if (target != PSC_NO_INDEX)
            linker->is_target[target] = true;
    }
    bool is_dead_padding = false; /* it follows a jump, and gets a block of its own that leads nowhere */
    for (uint32_t i = 0; i < cfg->insns.count; i++) {
        struct psc_insn *insn = &cfg->insns.items[i];
        const bool is_entered = i > 0 && falls_through(cfg, i - 1) && !is_dead_padding;
        const bool is_dead = insn->is_padding && !is_entered && !linker->is_target[i];
        const bool starts = !is_entered || linker->is_target[i] || insn[-1].control == PSC_CONTROL_BRANCH;
        if (starts && psc_array_push(&cfg->blocks, (struct psc_block){.first = i, .is_orphan = is_dead}) < 0)
            return -ENOMEM;
        is_dead_padding = is_dead;
        insn->block = (uint32_t)cfg->blocks.count - 1;
        cfg->blocks.items[insn->block].count++;
    }
    return 0;
}

static int add_edge(struct linker *linker, uint32_t from, uint32_t to)
{
    if (psc_array_push(&linker->edges, (struct psc_edge){from, to}) < 0)
        return -ENOMEM;
    linker->cfg->blocks.items[from].successor_count++;
    linker->cfg->blocks.items[to].predecessor_count++;
    return 0;
}

/* The tables are sorted by address, and the jumps through one table share its targets. */
static int link_tables(struct linker *linker)
{
    struct psc_cfg *cfg = linker->cfg;
    PSC_EACH (table, &cfg->tables) {
        const bool is_new = table == cfg->tables.items || table[-1].address != table->address;
        if (is_new && psc_array_push(&cfg->blocks, (struct psc_block){0}) < 0)
            return -ENOMEM;
        const uint32_t block = (uint32_t)cfg->blocks.count - 1;
        for (uint32_t i = 0; is_new && i < table->target_count; i++)
            if (add_edge(linker, block,
                         cfg->insns.items[cfg->table_targets.items[table->first_target + i]].block) < 0)
                return -ENOMEM;
        if (add_edge(linker, cfg->insns.items[table->jump].block, block) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int link_block(struct linker *linker, uint32_t index)
{
    struct psc_cfg *cfg = linker->cfg;
    const struct psc_block block = cfg->blocks.items[index];
    const uint32_t last = block.first + block.count - 1;
    const struct psc_insn *insn = &cfg->insns.items[last];
    const uint32_t target = jump_target(cfg, insn);
    const bool continues = !block.is_orphan && falls_through(cfg, last);
    if (continues && add_edge(linker, index, index + 1) < 0)
        return -ENOMEM;
    if (target != PSC_NO_INDEX && !(continues && target == last + 1))
        return add_edge(linker, index, cfg->insns.items[target].block);
    if (insn->control != PSC_CONTROL_JUMP || insn->target || block.successor_count > 0)
        return 0;
    if (linker->unknown_jumps == PSC_NO_INDEX) {
        linker->unknown_jumps = (uint32_t)cfg->blocks.count;
        if (psc_array_push(&cfg->blocks, (struct psc_block){0}) < 0)
            return -ENOMEM;
    }
    return add_edge(linker, index, linker->unknown_jumps);
}

static int make_edges(struct linker *linker)
{
    struct psc_cfg *cfg = linker->cfg;
    const uint32_t count = (uint32_t)cfg->blocks.count, entry = cfg->insns.items[cfg->entry].block;
    if (link_tables(linker) < 0)
        return -ENOMEM;
    for (uint32_t i = 0; i < count; i++)
        if (link_block(linker, i) < 0)
            return -ENOMEM;
    for (uint32_t i = 0; i < count && linker->unknown_jumps != PSC_NO_INDEX; i++) {
        const struct psc_block *block = &cfg->blocks.items[i];
        if (i != entry && !block->is_orphan && block->predecessor_count == 0 &&
            add_edge(linker, linker->unknown_jumps, i) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int index_edges(const struct linker *linker)
{
    struct psc_cfg *cfg = linker->cfg;
    cfg->neighbours = psc_calloc(2 * linker->edges.count, sizeof *cfg->neighbours);
    if (!cfg->neighbours)
        return -ENOMEM;
    uint32_t at = 0;
    PSC_EACH (block, &cfg->blocks) {
        block->first_predecessor = at;
        block->first_successor = at + block->predecessor_count;
        at = block->first_successor + block->successor_count;
        block->predecessor_count = block->successor_count = 0;
    }
    PSC_EACH (edge, &linker->edges) {
        struct psc_block *from = &cfg->blocks.items[edge->from], *to = &cfg->blocks.items[edge->to];
        cfg->neighbours[from->first_successor + from->successor_count++] = edge->to;
        cfg->neighbours[to->first_predecessor + to->predecessor_count++] = edge->from;
    }
    return 0;
}

int psc_cfg_link(struct psc_cfg *cfg)
{
    release_blocks(cfg);
    struct linker linker = {.cfg = cfg, .unknown_jumps = PSC_NO_INDEX};
    linker.is_target = psc_calloc(cfg->insns.count, sizeof *linker.is_target);
    const bool is_linked = linker.is_target && make_blocks(&linker) == 0 && make_edges(&linker) == 0 &&
                           index_edges(&linker) == 0;
    free(linker.is_target);
    psc_array_release(&linker.edges);
    return is_linked ? psc_cfg_find_loops(cfg) : -ENOMEM;
}
