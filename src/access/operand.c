/* What the code says of one memory operand. */
#include "access/site.h"

enum { MAX_SUM_DEPTH = 4, MAX_CHASE_DEPTH = 3 };

static const struct psc_op *op_of(struct psc_operand operand)
{
    return &operand.function->cfg.ops.items[operand.op];
}

static struct psc_ssa_value address_of(struct psc_operand operand)
{
    return operand.function->ssa.ops[operand.op].result;
}

/* A prefetch or a block has no width that a member must match. */
static uint32_t width_to_match(const struct psc_op *op)
{
    return op->c & (PSC_ACCESS_FLAG_PREFETCH | PSC_ACCESS_FLAG_REPEATED) ? 0 : op->size;
}

/* The first byte of a loaded word that the masks and shifts right after the load keep. */
static uint32_t first_byte_used(struct psc_operand operand)
{
    const struct psc_cfg *cfg = &operand.function->cfg;
    const struct psc_block *block = psc_cfg_block_of(cfg, operand.insn);
    const uint32_t last =
        operand.insn + 2 < block->first + block->count ? operand.insn + 2 : block->first + block->count - 1;
    uint64_t registers = 0, bit = 0;
    for (uint32_t i = operand.op; i < cfg->insns.items[last].first_op + cfg->insns.items[last].op_count;
         i++) {
        const struct psc_op *op = &cfg->ops.items[i];
        const bool uses = op->a != PSC_REG_NONE && registers >> op->a & 1;
        const bool has_constant =
            op->b == PSC_REG_NONE || (i > 0 && op[-1].code == PSC_OP_CONSTANT && op[-1].result == op->b);
        const uint64_t number =
            (uint64_t)(op->b != PSC_REG_NONE && has_constant ? op[-1].number : op->number);
        if (uses && has_constant && op->code == PSC_OP_SHIFT_RIGHT)
            return (uint32_t)((number > bit ? number : bit) / 8);
        if (uses && has_constant && op->code == PSC_OP_AND && number)
            bit = (uint64_t)__builtin_ctzll(number);
        const bool holds = op->code == PSC_OP_LOAD
                               ? registers == 0
                               : uses && (op->code == PSC_OP_COPY || op->code == PSC_OP_ZERO_EXTEND ||
                                          op->code == PSC_OP_AND);
        if (op->result != PSC_REG_NONE)
            registers = (registers & ~(UINT64_C(1) << op->result)) | (uint64_t)holds << op->result;
    }
    return (uint32_t)(bit / 8);
}

/* A bit field is loaded with whatever shares its word. */
static void move_to_bit_field(struct psc_operand operand, struct psc_pointer *placed)
{
    const uint32_t byte = op_of(operand)->c & PSC_ACCESS_FLAG_READ ? first_byte_used(operand) : 0;
    const struct psc_access_shape shape = {placed->offset + byte, 0, 1};
    if (byte > 0 && byte < op_of(operand)->size && placed->offset == placed->other_offset &&
        psc_type_fit(operand.function->graph, placed->type, shape).is_bit_field)
        placed->offset = placed->other_offset = shape.offset;
}

struct psc_pointer psc_operand_place(struct psc_operand operand)
{
    struct psc_pointers pointers;
    psc_function_pointers(operand.function, address_of(operand), 0, operand.insn, &pointers);
    struct psc_pointer placed =
        psc_pointers_place(operand.function, &pointers, operand.insn, width_to_match(op_of(operand)));
    if (placed.type)
        move_to_bit_field(operand, &placed);
    if (placed.type || !(op_of(operand)->c & PSC_ACCESS_FLAG_REPEATED))
        return placed;
    /* Before a block move, compilers align the destination and move the source along with it. */
    for (size_t i = 0; i < pointers.count; i++)
        if (pointers.items[i].type)
            pointers.items[i].offset = pointers.items[i].other_offset =
                (int64_t)(pointers.items[i].stride = 0);
    return psc_pointers_place(operand.function, &pointers, operand.insn, 0);
}

/* Whether a phi can take the value that an instruction loads. */
static bool takes_load(const struct psc_ssa *ssa, uint32_t index, uint32_t insn, int depth)
{
    const struct psc_def *def = &ssa->defs.items[index];
    if (def->kind != PSC_DEF_PHI || depth > MAX_CHASE_DEPTH)
        return def->kind == PSC_DEF_LOAD && def->insn == insn;
    for (uint32_t i = 0; i < def->input_count && i < PSC_MAX_CANDIDATES; i++)
        if (takes_load(ssa, ssa->inputs.items[def->first_input + i].value.def, insn, depth + 1))
            return true;
    return false;
}

struct psc_access psc_operand_access(struct psc_operand operand)
{
    const struct psc_op *op = op_of(operand);
    const struct psc_ssa_value count = operand.function->ssa.ops[operand.op].other;
    const struct psc_pointer placed = psc_operand_place(operand);
    struct psc_access access = {
        .instruction = operand.function->cfg.insns.items[operand.insn].address,
        .own_instruction = operand.function->cfg.insns.items[operand.insn].address,
        .data = psc_pointer_describe(operand.function, &placed),
        .width = op->size,
        .reads = op->c & PSC_ACCESS_FLAG_READ,
        .writes = op->c & PSC_ACCESS_FLAG_WRITE,
        .is_atomic = op->c & PSC_ACCESS_FLAG_ATOMIC,
        .is_prefetch = op->c & PSC_ACCESS_FLAG_PREFETCH,
        .is_block = op->c & PSC_ACCESS_FLAG_REPEATED,
        .has_index = op->c & PSC_ACCESS_FLAG_INDEXED,
        .is_chase = takes_load(&operand.function->ssa, address_of(operand).def, operand.insn, 0),
        .displacement = (int32_t)op->number,
    };
    if (access.is_block)
        access.width =
            count.def == PSC_DEF_ZERO && count.offset > 0 ? access.width * (uint32_t)count.offset : 0;
    return access;
}

bool psc_operand_argument(struct psc_operand operand, struct psc_pointer *argument)
{
    struct psc_pointers pointers;
    size_t count = 0;
    psc_function_pointers(operand.function, address_of(operand), 0, operand.insn, &pointers);
    const struct psc_pointer own =
        psc_pointers_place(operand.function, &pointers, operand.insn, width_to_match(op_of(operand)));
    if (!own.type) {
        *argument = own;
        return own.region >= PSC_IN_ARGUMENT;
    }
    /* In `table[i]`, the index is an argument too. */
    for (size_t i = 0; i < pointers.count && !own.variable; i++) {
        if (pointers.items[i].region >= PSC_IN_ARGUMENT && pointers.items[i].stride == 0) {
            *argument = pointers.items[i];
            count++;
        }
    }
    return count == 1;
}

/* A function that is given `&row->count` knows only a number, and one that is given `&row->lock` only a lock.
 */
static bool says_more(struct psc_type_graph *graph, const struct psc_pointer *outer,
                      const struct psc_pointer *own)
{
    if (outer->is_beyond || outer->evidence == PSC_EVIDENCE_ELSEWHERE)
        return false;
    if (!psc_type_has_members(own->type))
        return outer->variable || psc_type_has_members(outer->type) || outer->name_rank > own->name_rank;
    /* A library may spell its own type differently from its header. */
    if (outer->type->module != own->type->module && outer->type->size > own->type->size)
        return true;
    return outer->offset >= own->offset &&
           psc_type_contains(graph, outer->type, (uint64_t)(outer->offset - own->offset), own->type);
}

bool psc_operand_type_by_caller(struct psc_operand operand, struct psc_typed_function *caller, uint32_t call,
                                struct psc_access *access)
{
    struct psc_pointer origin;
    if (!psc_operand_argument(operand, &origin))
        return false;
    struct psc_ssa_state state;
    struct psc_pointers pointers;
    psc_ssa_state_at(&caller->ssa, call, &state);
    psc_function_pointers(caller, state.values[caller->cfg.arch->arguments[origin.region - PSC_IN_ARGUMENT]],
                          origin.stride, call, &pointers);
    const struct psc_pointer own = psc_operand_place(operand);
    for (size_t i = 0; i < pointers.count; i++) {
        pointers.items[i].offset += origin.offset;
        pointers.items[i].other_offset += origin.other_offset;
    }
    struct psc_pointer placed = psc_pointers_place(caller, &pointers, call, width_to_match(op_of(operand)));
    if (placed.type)
        move_to_bit_field(operand, &placed);
    if (!placed.type || (own.type && !says_more(caller->graph, &placed, &own)))
        return false;
    const bool was_declared = access->data.is_declared;
    access->data = psc_pointer_describe(caller, &placed);
    access->data.is_declared |=
        was_declared && access->data.type == psc_pointer_describe(operand.function, &own).type;
    return true;
}

static bool add_register(struct psc_register_sum *sum, uint8_t reg, int64_t factor)
{
    if (sum->count == PSC_COUNT_OF(sum->registers))
        return false;
    sum->registers[sum->count] = reg;
    sum->factors[sum->count++] = factor;
    return true;
}

/* Sums wrap round, as addresses do. */
static void add_constant(struct psc_register_sum *sum, int64_t number, int64_t factor)
{
    sum->constant = (int64_t)((uint64_t)sum->constant + (uint64_t)number * (uint64_t)factor);
}

static bool add_value(const struct psc_typed_function *function, const struct psc_ssa_state *state,
                      struct psc_ssa_value value, int64_t factor, int depth, struct psc_register_sum *sum)
{
    const struct psc_def *def = &function->ssa.defs.items[value.def];
    add_constant(sum, value.offset, factor);
    if (value.def == PSC_DEF_ZERO || value.def == PSC_DEF_MODULE) {
        sum->adds_bias |= value.def == PSC_DEF_MODULE;
        return value.def == PSC_DEF_ZERO || factor == 1;
    }
    for (uint8_t reg = 0; reg < function->cfg.arch->register_count; reg++) {
        if (state->values[reg].def == value.def && def->kind != PSC_DEF_CLOBBERED) {
            add_constant(sum, state->values[reg].offset, -factor);
            return add_register(sum, reg, factor);
        }
    }
    if (depth == MAX_SUM_DEPTH || psc_magnitude(factor) > INT32_MAX)
        return false;
    if (def->kind == PSC_DEF_MULTIPLY)
        return add_value(function, state, def->a, factor * def->number, depth + 1, sum);
    return (def->kind == PSC_DEF_ADD || def->kind == PSC_DEF_SUBTRACT) &&
           add_value(function, state, def->a, factor, depth + 1, sum) &&
           add_value(function, state, def->b, def->kind == PSC_DEF_ADD ? factor : -factor, depth + 1, sum);
}

struct psc_register_sum psc_register_sum_of(const struct psc_typed_function *function,
                                            const struct psc_ssa_state *state, struct psc_ssa_value value)
{
    struct psc_register_sum sum = {0};
    sum.is_known = add_value(function, state, value, 1, 0, &sum);
    return sum;
}

bool psc_register_sum_value(const struct psc_register_sum *sum, const struct psc_machine_state *machine,
                            uint64_t *value)
{
    uint64_t total = (uint64_t)sum->constant + (sum->adds_bias ? machine->bias : 0);
    for (size_t i = 0; i < sum->count; i++) {
        if (!(machine->known >> sum->registers[i] & 1))
            return false;
        total += (uint64_t)sum->factors[i] * machine->values[sum->registers[i]];
    }
    if (sum->is_known)
        *value = total;
    return sum->is_known;
}
