/* Each pass runs the blocks once, in reverse postorder, assuming that loops change nothing but the locations
 * that have a phi. Where that proves wrong the location gets one, and the pass is repeated. */
#include "insn/ssa.h"

#include <string.h>

enum {
    MAX_PASSES = 12,
    MAX_OFFSET = 1 << 30,
    REALIGNED_FRAME = -(1 << 28), /* where the part of a frame that is aligned at run time is taken to lie */
};

struct builder {
    struct psc_ssa *ssa;
    const struct psc_cfg *cfg;
    struct psc_ssa_value *exits; /* for each block and location */
    bool *needs_phi;             /* likewise */
    struct psc_ssa_state state;
    struct psc_ssa_value temporaries[PSC_REG_COUNT];
    uint32_t insn;
    bool has_failed;
};

static const struct psc_ssa_value zero = {PSC_DEF_ZERO, 0};

static struct psc_ssa_value define(struct builder *builder, struct psc_def def)
{
    def.insn = builder->insn;
    if (psc_array_push(&builder->ssa->defs, def) < 0) {
        builder->has_failed = true;
        return zero;
    }
    return (struct psc_ssa_value){(uint32_t)builder->ssa->defs.count - 1, 0};
}

static struct psc_ssa_value unknown(struct builder *builder)
{
    return define(builder, (struct psc_def){.kind = PSC_DEF_UNKNOWN});
}

static bool is_small(int64_t number)
{
    return number > -MAX_OFFSET && number < MAX_OFFSET;
}

static struct psc_ssa_value displace(struct builder *builder, struct psc_ssa_value value, int64_t by)
{
    if (!is_small(by) || !is_small(value.offset + by))
        return unknown(builder);
    return (struct psc_ssa_value){value.def, (int32_t)(value.offset + by)};
}

/* A definition as a multiple of another. */
struct term {
    uint32_t def;
    int64_t factor;
};

static struct term term_of(const struct builder *builder, uint32_t index)
{
    const struct psc_def *def = &builder->ssa->defs.items[index];
    return def->kind == PSC_DEF_MULTIPLY ? (struct term){def->a.def, def->number} : (struct term){index, 1};
}

static struct psc_ssa_value from_term(struct builder *builder, struct term term, int64_t offset)
{
    struct psc_ssa_value value = {term.factor ? term.def : PSC_DEF_ZERO, 0};
    if (!is_small(term.factor))
        return unknown(builder);
    if (term.factor != 1 && value.def != PSC_DEF_ZERO)
        value =
            define(builder, (struct psc_def){.kind = PSC_DEF_MULTIPLY, .a = value, .number = term.factor});
    return displace(builder, value, offset);
}

static struct psc_ssa_value multiply(struct builder *builder, struct psc_ssa_value value, int64_t factor)
{
    const struct term term = term_of(builder, value.def);
    return from_term(builder, (struct term){term.def, term.factor * factor}, value.offset * factor);
}

/* Compilers multiply by adding and subtracting shifted copies. */
static struct psc_ssa_value add(struct builder *builder, struct psc_ssa_value a, struct psc_ssa_value b,
                                int64_t sign)
{
    if (b.def == PSC_DEF_ZERO)
        return displace(builder, a, sign * b.offset);
    if (a.def == PSC_DEF_ZERO && sign > 0)
        return displace(builder, b, a.offset);
    const struct term of_a = term_of(builder, a.def), of_b = term_of(builder, b.def);
    if (of_a.def == of_b.def)
        return from_term(builder, (struct term){of_a.def, of_a.factor + sign * of_b.factor},
                         a.offset + sign * b.offset);
    return define(builder,
                  (struct psc_def){.kind = sign > 0 ? PSC_DEF_ADD : PSC_DEF_SUBTRACT, .a = a, .b = b});
}

static struct psc_ssa_value mask(struct builder *builder, struct psc_ssa_value value, int64_t bits)
{
    if (value.def == PSC_DEF_ZERO)
        return displace(builder, zero, value.offset & bits);
    if (value.def == PSC_DEF_FRAME && bits < 0)
        return (struct psc_ssa_value){PSC_DEF_FRAME, REALIGNED_FRAME};
    return define(builder, (struct psc_def){.kind = PSC_DEF_AND, .a = value, .number = bits});
}

static struct psc_ssa_value extend(struct builder *builder, const struct psc_op *op,
                                   struct psc_ssa_value value)
{
    const uint8_t kind = op->code == PSC_OP_ZERO_EXTEND ? PSC_DEF_ZERO_EXTEND : PSC_DEF_SIGN_EXTEND;
    const struct psc_def *def = &builder->ssa->defs.items[value.def];
    if (def->kind == PSC_DEF_INSERT && value.offset == 0 && def->number >= op->size)
        return extend(builder, op, def->a);
    const bool is_narrow = value.offset == 0 && def->number <= op->size &&
                           (def->kind == kind || def->kind == PSC_DEF_BIT ||
                            (def->kind == PSC_DEF_LOAD && kind == PSC_DEF_ZERO_EXTEND));
    if (is_narrow || (value.def == PSC_DEF_ZERO && value.offset >= 0 && op->size == 4))
        return value;
    return define(builder, (struct psc_def){.kind = kind, .a = value, .number = op->size});
}

static struct psc_ssa_value make_phi(struct builder *builder, uint32_t count, bool heads_loop)
{
    struct psc_ssa *ssa = builder->ssa;
    const uint32_t first = (uint32_t)ssa->inputs.count;
    if (psc_array_reserve(&ssa->inputs, count) < 0) {
        builder->has_failed = true;
        return zero;
    }
    ssa->inputs.count += count;
    return define(builder,
                  (struct psc_def){.kind = PSC_DEF_PHI, .first_input = first, .heads_loop = heads_loop});
}

static void add_input(struct builder *builder, struct psc_ssa_value phi, struct psc_phi_input input)
{
    struct psc_def *def = &builder->ssa->defs.items[phi.def];
    if (def->kind == PSC_DEF_PHI)
        builder->ssa->inputs.items[def->first_input + def->input_count++] = input;
}

static struct psc_ssa_value select_one(struct builder *builder, struct psc_ssa_value a,
                                       struct psc_ssa_value b)
{
    const struct psc_ssa_value phi = make_phi(builder, 2, false);
    add_input(builder, phi, (struct psc_phi_input){a, builder->insn});
    add_input(builder, phi, (struct psc_phi_input){b, builder->insn});
    return phi;
}

static struct psc_ssa_value *place_of(struct builder *builder, uint8_t reg)
{
    return reg < PSC_MAX_GENERAL_REGISTERS ? &builder->state.values[reg] : &builder->temporaries[reg];
}

static struct psc_ssa_value operand(struct builder *builder, uint8_t reg)
{
    return reg == PSC_REG_NONE ? zero : *place_of(builder, reg);
}

static struct psc_ssa_value compute_binary(struct builder *builder, const struct psc_op *op)
{
    struct psc_ssa_value a = operand(builder, op->a);
    struct psc_ssa_value b =
        op->b == PSC_REG_NONE ? displace(builder, zero, op->number) : operand(builder, op->b);
    if (op->code == PSC_OP_ADD || op->code == PSC_OP_SUBTRACT)
        return add(builder, a, b, op->code == PSC_OP_ADD ? 1 : -1);
    if (a.def == PSC_DEF_ZERO && op->code != PSC_OP_SHIFT_LEFT) {
        const struct psc_ssa_value swapped = a;
        a = b;
        b = swapped;
    }
    if (b.def != PSC_DEF_ZERO)
        return unknown(builder);
    if (op->code == PSC_OP_AND)
        return mask(builder, a, b.offset);
    if (op->code == PSC_OP_MULTIPLY)
        return multiply(builder, a, b.offset);
    return b.offset >= 0 && b.offset < 30 ? multiply(builder, a, 1 << b.offset) : unknown(builder);
}

static struct psc_ssa_value load(struct builder *builder, const struct psc_op *op,
                                 struct psc_ssa_value address)
{
    const uint32_t slot = op->size == 8 ? psc_ssa_slot(builder->ssa, address) : PSC_NO_INDEX;
    if (slot != PSC_NO_INDEX && builder->state.values[slot].def != PSC_DEF_OVERWRITTEN)
        return builder->state.values[slot];
    return define(builder, (struct psc_def){.kind = PSC_DEF_LOAD, .a = address, .number = op->size});
}

static struct psc_ssa_value compute(struct builder *builder, const struct psc_op *op)
{
    const struct psc_ssa_value a = operand(builder, op->a);
    switch (op->code) {
    case PSC_OP_CONSTANT:
        return displace(builder, zero, op->number);
    case PSC_OP_MODULE_ADDRESS:
        return displace(builder, (struct psc_ssa_value){PSC_DEF_MODULE, 0}, op->number);
    case PSC_OP_THREAD_POINTER:
        return (struct psc_ssa_value){PSC_DEF_THREAD, 0};
    case PSC_OP_COPY:
        return a;
    case PSC_OP_ADD:
    case PSC_OP_SUBTRACT:
    case PSC_OP_MULTIPLY:
    case PSC_OP_AND:
    case PSC_OP_SHIFT_LEFT:
        return compute_binary(builder, op);
    case PSC_OP_ZERO_EXTEND:
    case PSC_OP_SIGN_EXTEND:
        return extend(builder, op, a);
    case PSC_OP_CONDITION:
        return define(builder, (struct psc_def){.kind = PSC_DEF_BIT});
    case PSC_OP_INSERT:
        if (psc_ssa_equal(a, zero))
            return extend(builder, &(struct psc_op){.code = PSC_OP_ZERO_EXTEND, .size = op->size},
                          operand(builder, op->b));
        return define(builder, (struct psc_def){
                                   .kind = PSC_DEF_INSERT, .a = operand(builder, op->b), .number = op->size});
    case PSC_OP_SELECT:
        return select_one(builder, a, operand(builder, op->b));
    case PSC_OP_RESULT:
        return define(builder, (struct psc_def){.kind = PSC_DEF_RESULT,
                                                .a = a,
                                                .b = operand(builder, builder->cfg->arch->arguments[0])});
    default:
        return unknown(builder);
    }
}

static uint32_t first_slot_after(const struct psc_ssa *ssa, int64_t offset)
{
    uint32_t low = 0, high = ssa->slot_count;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (ssa->slots[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t psc_ssa_slot(const struct psc_ssa *ssa, struct psc_ssa_value address)
{
    const uint32_t after = address.def == PSC_DEF_FRAME ? first_slot_after(ssa, address.offset) : 0;
    return after && ssa->slots[after - 1] == address.offset ? ssa->cfg->arch->register_count + after - 1
                                                            : PSC_NO_INDEX;
}

/* What an op does to the locations. A call's clobbered registers are the definitions after its result. */
static void apply(const struct psc_ssa *ssa, const struct psc_op *op, const struct psc_op_values *values,
                  struct psc_ssa_state *state)
{
    const struct psc_arch *arch = ssa->cfg->arch;
    if (op->code == PSC_OP_RESULT) {
        uint32_t def = values->result.def;
        for (uint32_t left = arch->call_clobbered; left; left &= left - 1)
            state->values[__builtin_ctz(left)] = (struct psc_ssa_value){++def, 0};
    }
    if (op->result < arch->register_count)
        state->values[op->result] = op->code == PSC_OP_LOAD ? values->other : values->result;
    if (op->code != PSC_OP_STORE || values->result.def != PSC_DEF_FRAME)
        return;
    const int64_t start = values->result.offset;
    for (uint32_t i = first_slot_after(ssa, start - 8);
         i < ssa->slot_count && ssa->slots[i] < start + op->size; i++)
        state->values[arch->register_count + i] =
            ssa->slots[i] == start ? values->other : (struct psc_ssa_value){PSC_DEF_OVERWRITTEN, 0};
}

static void run_op(struct builder *builder, const struct psc_op *op, struct psc_op_values *values)
{
    if (op->result == PSC_REG_FLAGS || op->code == PSC_OP_BRANCH)
        return;
    if (op->code == PSC_OP_LOAD || op->code == PSC_OP_STORE || op->code == PSC_OP_ACCESS) {
        values->result = displace(builder, operand(builder, op->a), op->number);
        if (op->code == PSC_OP_LOAD)
            values->other = load(builder, op, values->result);
        else if (op->code == PSC_OP_STORE && (op->b == PSC_REG_NONE || op->size != 8))
            values->other = unknown(builder);
        else
            values->other = operand(builder, op->b);
    } else if (op->code == PSC_OP_JUMP) {
        values->other = operand(builder, op->a);
    } else {
        values->result = compute(builder, op);
    }
    if (op->code == PSC_OP_RESULT)
        for (uint32_t left = builder->cfg->arch->call_clobbered; left; left &= left - 1)
            define(builder, (struct psc_def){.kind = PSC_DEF_CLOBBERED,
                                             .a = builder->state.values[__builtin_ctz(left)]});
    if (builder->has_failed)
        return;
    if (op->result >= PSC_REG_TEMPORARY && op->result != PSC_REG_NONE)
        builder->temporaries[op->result] = op->code == PSC_OP_LOAD ? values->other : values->result;
    apply(builder->ssa, op, values, &builder->state);
}

static size_t row_of(const struct psc_ssa *ssa, const struct psc_block *block)
{
    return (size_t)(block - ssa->cfg->blocks.items) * ssa->location_count;
}

/* What orphans bring to a join is not known, and is left out. */
static bool flows_into(const struct psc_block *from, const struct psc_block *to)
{
    return from->is_orphan == to->is_orphan;
}

static uint32_t last_insn(const struct psc_cfg *cfg, const struct psc_block *block)
{
    while (block->count == 0 && block->dominator != PSC_NO_INDEX)
        block = &cfg->blocks.items[block->dominator];
    return block->count ? block->first + block->count - 1 : cfg->entry;
}

static struct psc_ssa_value entry_value(struct builder *builder, const struct psc_block *block,
                                        uint32_t location)
{
    const struct psc_arch *arch = builder->cfg->arch;
    if (block->rank > 0 || location >= arch->register_count)
        return unknown(builder);
    if (location == arch->stack_pointer)
        return (struct psc_ssa_value){PSC_DEF_FRAME, arch->link_register == PSC_REG_NONE ? -8 : 0};
    return define(builder, (struct psc_def){.kind = PSC_DEF_ENTRY, .number = location});
}

/* Adds to a phi the values of the blocks before `block` in the order, or else of the others. */
static void add_inputs(struct builder *builder, const struct psc_block *block, uint32_t location,
                       struct psc_ssa_value phi, bool are_earlier)
{
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct psc_block *from = psc_cfg_predecessor(builder->cfg, block, i);
        if (flows_into(from, block) && (from->rank < block->rank) == are_earlier)
            add_input(builder, phi,
                      (struct psc_phi_input){builder->exits[row_of(builder->ssa, from) + location],
                                             last_insn(builder->cfg, from)});
    }
}

static void enter_block(struct builder *builder, const struct psc_block *block)
{
    const struct psc_ssa *ssa = builder->ssa;
    struct psc_ssa_value *values = builder->state.values;
    bool differs[PSC_MAX_LOCATIONS] = {0}, is_root = true;
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct psc_block *from = psc_cfg_predecessor(builder->cfg, block, i);
        const struct psc_ssa_value *exit = &builder->exits[row_of(ssa, from)];
        if (!flows_into(from, block) || from->rank >= block->rank)
            continue;
        if (is_root)
            memcpy(values, exit, ssa->location_count * sizeof *values);
        for (uint32_t j = 0; j < ssa->location_count && !is_root; j++)
            differs[j] |= !psc_ssa_equal(values[j], exit[j]);
        is_root = false;
    }
    for (uint32_t i = 0; i < ssa->location_count; i++) {
        const bool heads_loop = builder->needs_phi[row_of(ssa, block) + i];
        if (is_root)
            values[i] = entry_value(builder, block, i);
        if (!heads_loop && !differs[i])
            continue;
        const struct psc_ssa_value phi = make_phi(builder, block->predecessor_count + 1, heads_loop);
        if (is_root)
            add_input(builder, phi, (struct psc_phi_input){values[i], builder->insn});
        add_inputs(builder, block, i, phi, true);
        values[i] = phi;
    }
}

static void run_block(struct builder *builder, const struct psc_block *block)
{
    struct psc_ssa *ssa = builder->ssa;
    const size_t size = ssa->location_count * sizeof *ssa->entries;
    builder->insn = block->count ? block->first : last_insn(builder->cfg, block);
    enter_block(builder, block);
    memcpy(&ssa->entries[row_of(ssa, block)], builder->state.values, size);
    for (uint32_t i = block->first; i < block->first + block->count && !builder->has_failed; i++) {
        const struct psc_insn *insn = &builder->cfg->insns.items[i];
        builder->insn = i;
        for (uint32_t op = insn->first_op; op < insn->first_op + insn->op_count; op++)
            run_op(builder, &builder->cfg->ops.items[op], &ssa->ops[op]);
    }
    memcpy(&builder->exits[row_of(ssa, block)], builder->state.values, size);
}

/* Completes a block's phis with what comes round its loop. True if it needs more of them. */
static bool close_loop(struct builder *builder, const struct psc_block *block, bool is_last_chance)
{
    const struct psc_ssa *ssa = builder->ssa;
    const struct psc_ssa_value *entry = &ssa->entries[row_of(ssa, block)];
    bool *needs_phi = &builder->needs_phi[row_of(ssa, block)], needs_more = false;
    for (uint32_t i = 0; i < ssa->location_count; i++)
        if (needs_phi[i])
            add_inputs(builder, block, i, entry[i], false);
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct psc_block *from = psc_cfg_predecessor(builder->cfg, block, i);
        if (!flows_into(from, block) || from->rank < block->rank)
            continue;
        for (uint32_t j = 0; j < ssa->location_count; j++) {
            /* The stack pointer differs only after a call that does not return, or alloca(). */
            const bool is_kept = psc_ssa_equal(entry[j], builder->exits[row_of(ssa, from) + j]);
            if (!needs_phi[j] && (!is_kept || is_last_chance) && j != builder->cfg->arch->stack_pointer)
                needs_more = needs_phi[j] = true;
        }
    }
    return needs_more;
}

static bool run_pass(struct builder *builder, bool is_last_chance)
{
    const struct psc_cfg *cfg = builder->cfg;
    builder->ssa->defs.count = builder->ssa->inputs.count = 0;
    for (int i = 0; i < PSC_DEF_FIRST_FREE; i++)
        unknown(builder);
    for (size_t i = 0; i < cfg->blocks.count && !builder->has_failed; i++)
        run_block(builder, &cfg->blocks.items[cfg->order[i]]);
    bool needs_more = false;
    for (size_t i = 0; i < cfg->blocks.count && !builder->has_failed; i++)
        needs_more |= close_loop(builder, &cfg->blocks.items[i], is_last_chance);
    return needs_more;
}

void psc_ssa_release(struct psc_ssa *ssa)
{
    psc_array_release(&ssa->defs);
    psc_array_release(&ssa->inputs);
    free(ssa->ops);
    free(ssa->entries);
    ssa->ops = NULL;
    ssa->entries = NULL;
}

int psc_ssa_build(struct psc_ssa *ssa, const struct psc_cfg *cfg)
{
    psc_ssa_release(ssa);
    ssa->cfg = cfg;
    ssa->location_count = cfg->arch->register_count + ssa->slot_count;
    const size_t cells = cfg->blocks.count * ssa->location_count;
    struct builder builder = {.ssa = ssa, .cfg = cfg};
    ssa->ops = psc_calloc(cfg->ops.count, sizeof *ssa->ops);
    ssa->entries = psc_calloc(cells, sizeof *ssa->entries);
    builder.exits = psc_calloc(cells, sizeof *builder.exits);
    builder.needs_phi = psc_calloc(cells, sizeof *builder.needs_phi);
    builder.has_failed = !ssa->ops || !ssa->entries || !builder.exits || !builder.needs_phi;
    for (int pass = 1; !builder.has_failed && run_pass(&builder, pass == MAX_PASSES); pass++)
        continue;
    free(builder.exits);
    free(builder.needs_phi);
    if (builder.has_failed)
        return -ENOMEM;
    psc_ssa_find_congruences(ssa);
    return 0;
}

static void enter(const struct psc_ssa *ssa, const struct psc_block *block, struct psc_ssa_state *state)
{
    memcpy(state->values, &ssa->entries[row_of(ssa, block)], ssa->location_count * sizeof *ssa->entries);
}

void psc_ssa_advance(const struct psc_ssa *ssa, uint32_t insn, struct psc_ssa_state *state)
{
    const struct psc_cfg *cfg = ssa->cfg;
    const struct psc_insn *of = &cfg->insns.items[insn];
    if (insn + 1 < cfg->insns.count && of[1].block != of->block) {
        enter(ssa, psc_cfg_block_of(cfg, insn + 1), state);
        return;
    }
    for (uint32_t op = of->first_op; op < of->first_op + of->op_count; op++)
        apply(ssa, &cfg->ops.items[op], &ssa->ops[op], state);
}

void psc_ssa_state_at(const struct psc_ssa *ssa, uint32_t insn, struct psc_ssa_state *state)
{
    const struct psc_block *block = psc_cfg_block_of(ssa->cfg, insn);
    enter(ssa, block, state);
    for (uint32_t i = block->first; i < insn; i++)
        psc_ssa_advance(ssa, i, state);
}
