/* The targets of switch statements and computed gotos. A table holds addresses, or distances from a base. */
#include "insn/ssa.h"

#include <string.h>

enum { MAX_TARGETS = 4096, MAX_GUARD_DISTANCE = 12 };

/* Each target is `base + factor * entry`. */
struct table {
    uint64_t address, base;
    int64_t factor;
    uint32_t jump, size, limit;
    bool is_signed;
};

static bool is_constant(struct psc_ssa_value value)
{
    return value.def == PSC_DEF_MODULE || value.def == PSC_DEF_ZERO;
}

/* Splits a value into a constant address and the rest. */
static const struct psc_def *split(const struct psc_ssa *ssa, struct psc_ssa_value value, uint64_t *constant)
{
    const struct psc_def *def = &ssa->defs.items[value.def];
    *constant = (uint64_t)value.offset;
    if (def->kind != PSC_DEF_ADD || is_constant(def->a) == is_constant(def->b))
        return def;
    *constant += (uint64_t)def->a.offset + (uint64_t)def->b.offset;
    return &ssa->defs.items[is_constant(def->a) ? def->b.def : def->a.def];
}

static bool match(const struct psc_ssa *ssa, struct psc_ssa_value target, struct table *table)
{
    const struct psc_def *def = split(ssa, target, &table->base);
    /* Compilers merge the jumps of computed gotos, after loads from one table. */
    for (int depth = 0; def->kind == PSC_DEF_PHI && def->input_count > 0 && depth < 4; depth++)
        def = split(ssa, ssa->inputs.items[def->first_input].value, &table->base);
    table->factor = def->kind == PSC_DEF_MULTIPLY ? def->number : 1;
    if (def->kind == PSC_DEF_MULTIPLY)
        def = &ssa->defs.items[def->a.def];
    for (; def->kind == PSC_DEF_SIGN_EXTEND || def->kind == PSC_DEF_ZERO_EXTEND;
         def = &ssa->defs.items[def->a.def])
        table->is_signed |= def->kind == PSC_DEF_SIGN_EXTEND;
    if (def->kind != PSC_DEF_LOAD || is_constant(def->a))
        return false;
    table->size = (uint32_t)def->number;
    split(ssa, def->a, &table->address);
    return true;
}

/* The highest case, from the comparison that guards the jump. Any byte makes a plausible entry, so tables of
 * bytes cannot do without. */
static uint32_t find_limit(const struct psc_cfg *cfg, uint32_t jump)
{
    const struct psc_block *block = psc_cfg_block_of(cfg, jump);
    if (block->predecessor_count != 1)
        return 0;
    block = psc_cfg_predecessor(cfg, block, 0);
    for (uint32_t i = block->count; i-- > 0 && block->count - i < MAX_GUARD_DISTANCE;) {
        const uint32_t op = psc_cfg_op(cfg, block->first + i, PSC_OP_COMPARE);
        if (op == PSC_NO_INDEX)
            continue;
        const struct psc_op *compare = &cfg->ops.items[op];
        const bool is_constant =
            op > 0 && compare[-1].code == PSC_OP_CONSTANT && compare[-1].result == compare->b;
        return is_constant && (uint64_t)compare[-1].number < MAX_TARGETS ? (uint32_t)compare[-1].number + 1
                                                                         : 0;
    }
    return 0;
}

static int compare_tables(const void *left, const void *right)
{
    const struct table *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return a->jump < b->jump ? -1 : 1;
}

struct reader {
    const uint8_t *(*read)(const void *context, uint64_t address, uint64_t size);
    const void *context;
};

static int read_targets(struct psc_cfg *cfg, const struct table *table, uint64_t end, struct reader reader)
{
    const uint32_t limit = table->size < 4 ? table->limit : MAX_TARGETS, unused_bits = 64 - 8 * table->size;
    for (uint64_t i = 0, at = table->address; i < limit && at < end; i++, at += table->size) {
        const uint8_t *bytes = reader.read(reader.context, at, table->size);
        uint64_t entry = 0;
        if (!bytes)
            break;
        memcpy(&entry, bytes, table->size);
        if (table->is_signed)
            entry = (uint64_t)((int64_t)(entry << unused_bits) >> unused_bits);
        const uint32_t target = psc_cfg_find(cfg, table->base + (uint64_t)table->factor * entry);
        if (target == PSC_NO_INDEX)
            break;
        if (psc_array_push(&cfg->table_targets, target) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int read_tables(struct psc_cfg *cfg, const struct table *tables, size_t count, struct reader reader)
{
    for (size_t i = 0, next; i < count; i = next) {
        for (next = i; next < count && tables[next].address == tables[i].address;)
            next++;
        const uint32_t first = (uint32_t)cfg->table_targets.count;
        if (read_targets(cfg, &tables[i], next < count ? tables[next].address : UINT64_MAX, reader) < 0)
            return -ENOMEM;
        const uint32_t targets = (uint32_t)cfg->table_targets.count - first;
        for (size_t j = i; j < next && targets > 0; j++)
            if (psc_array_push(&cfg->tables, (struct psc_jump_table){tables[j].address, tables[j].jump, first,
                                                                     targets}) < 0)
                return -ENOMEM;
    }
    return (int)cfg->tables.count;
}

int psc_find_jump_tables(struct psc_cfg *cfg, const struct psc_ssa *ssa,
                         const uint8_t *(*read)(const void *context, uint64_t address, uint64_t size),
                         const void *context)
{
    PSC_ARRAY(struct table) tables = {0};
    int result = 0;
    for (uint32_t i = 0; i < cfg->insns.count && result == 0; i++) {
        const uint32_t op =
            cfg->insns.items[i].control == PSC_CONTROL_JUMP ? psc_cfg_op(cfg, i, PSC_OP_JUMP) : PSC_NO_INDEX;
        struct table table = {.jump = i};
        if (op != PSC_NO_INDEX && match(ssa, ssa->ops[op].other, &table)) {
            table.limit = find_limit(cfg, i);
            result = psc_array_push(&tables, table);
        }
    }
    if (result == 0 && tables.count > 0) {
        qsort(tables.items, tables.count, sizeof *tables.items, compare_tables);
        result = read_tables(cfg, tables.items, tables.count, (struct reader){read, context});
    }
    psc_array_release(&tables);
    return result;
}
