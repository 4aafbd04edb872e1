/* From instructions to equations. */
#include "insn/path.h"

#include <string.h>

struct writer {
    struct psc_equation equations[PSC_MAX_EQUATIONS];
    size_t count;
    uint8_t values[PSC_REG_COUNT];
    uint8_t address, loaded;
};

void psc_machine_state_init(struct psc_machine_state *state, const struct psc_arch *arch,
                            const psc_registers *registers, uint64_t bias)
{
    state->known = 0;
    state->bias = bias;
    for (unsigned i = 0; registers && i <= arch->register_count; i++) {
        const unsigned to = i < arch->register_count ? i : PSC_REG_FLAGS;
        const uint8_t from = i < arch->register_count ? arch->perf_numbers[i] : arch->perf_flags;
        if (from != PSC_REG_NONE && registers->mask >> from & 1) {
            state->values[to] = registers->values[from];
            state->known |= UINT64_C(1) << to;
        }
    }
}

/* A path that is too long for the table ends up with values that are never known. */
static uint8_t add(struct writer *out, struct psc_equation equation)
{
    if (out->count == PSC_MAX_EQUATIONS)
        return 0;
    out->equations[out->count] = equation;
    return (uint8_t)out->count++;
}

static uint8_t constant(struct writer *out, int64_t number)
{
    return add(out, (struct psc_equation){.code = PSC_OP_CONSTANT, .number = (uint64_t)number});
}

/* A register gets a value only when something reads it. */
static uint8_t value_in(struct writer *out, uint8_t reg)
{
    if (reg == PSC_REG_NONE)
        return 0;
    if (!out->values[reg])
        out->values[reg] = add(out, (struct psc_equation){.code = PSC_OP_UNKNOWN});
    return out->values[reg];
}

/* A value that is narrow already stays the same value, so that knowing the copy is knowing the original. */
static uint8_t zero_extend(struct writer *out, uint8_t value, uint8_t size)
{
    const struct psc_equation *of = &out->equations[value];
    if (of->code == PSC_OP_INSERT && of->size >= size)
        return zero_extend(out, of->b, size);
    const bool is_narrow = (of->code == PSC_OP_ZERO_EXTEND || of->code == PSC_OP_LOAD) && of->size <= size;
    if (is_narrow || of->code == PSC_OP_CONDITION)
        return value;
    return add(out, (struct psc_equation){.code = PSC_OP_ZERO_EXTEND, .a = value, .size = size});
}

static uint8_t translate(struct writer *out, const struct psc_op *op)
{
    if (op->code == PSC_OP_UNKNOWN || op->code == PSC_OP_THREAD_POINTER)
        return 0;
    if (op->code == PSC_OP_LOAD)
        return add(out, (struct psc_equation){.code = PSC_OP_LOAD, .size = op->size});
    const uint8_t a = value_in(out, op->a);
    if (op->code == PSC_OP_COPY)
        return a;
    if (op->code == PSC_OP_ZERO_EXTEND)
        return zero_extend(out, a, op->size);
    const bool has_immediate = op->code >= PSC_OP_ADD && op->code <= PSC_OP_COMPARE && op->b == PSC_REG_NONE;
    const uint8_t b = has_immediate ? constant(out, op->number) : value_in(out, op->b);
    return add(out,
               (struct psc_equation){(uint64_t)op->number, op->code, a, b, value_in(out, op->c), op->size});
}

static void translate_insn(struct writer *out, const struct psc_cfg *cfg, const struct psc_insn *insn,
                           uint64_t next_address, uint32_t access)
{
    const uint64_t end = insn->address + insn->length;
    bool is_loading = false;
    for (uint32_t i = insn->first_op; i < insn->first_op + insn->op_count; i++) {
        const struct psc_op *op = &cfg->ops.items[i];
        if (i == access) {
            const uint8_t base = value_in(out, op->a);
            out->address = add(
                out, (struct psc_equation){.code = PSC_OP_ADD, .a = base, .b = constant(out, op->number)});
            is_loading = true;
        } else if (op->code == PSC_OP_BRANCH && insn->target != end) {
            add(out, (struct psc_equation){
                         .code = PSC_OP_BRANCH, .a = value_in(out, op->a), .number = next_address != end});
        } else if (op->code < PSC_OP_STORE) {
            out->values[op->result] = translate(out, op);
        }
        if (is_loading && op->code == PSC_OP_LOAD) {
            out->loaded = out->values[op->result];
            is_loading = false;
        }
    }
}

uint32_t psc_only_predecessor(const struct psc_cfg *cfg, uint32_t insn)
{
    const struct psc_block *block = psc_cfg_block_of(cfg, insn);
    if (insn > block->first)
        return insn - 1;
    if (insn == cfg->entry || block->predecessor_count != 1)
        return PSC_NO_INDEX;
    const struct psc_block *from = psc_cfg_predecessor(cfg, block, 0);
    return from->count ? from->first + from->count - 1 : PSC_NO_INDEX;
}

int psc_code_path_init(struct psc_code_path *path, const struct psc_cfg *cfg, uint32_t last,
                       uint64_t next_address, uint32_t access)
{
    const struct psc_insn *insns[PSC_MAX_PATH_LENGTH];
    size_t count = 0;
    /* Nothing is known of what a call did. */
    for (uint32_t i = last; i != PSC_NO_INDEX && count < PSC_MAX_PATH_LENGTH &&
                            psc_cfg_op(cfg, i, PSC_OP_RESULT) == PSC_NO_INDEX;
         i = psc_only_predecessor(cfg, i))
        insns[count++] = &cfg->insns.items[i];

    struct writer out = {.count = 1};
    while (count-- > 0)
        translate_insn(&out, cfg, insns[count], count ? insns[count - 1]->address : next_address, access);
    *path = (struct psc_code_path){.count = (uint8_t)out.count, .address = out.address, .loaded = out.loaded};
    memcpy(path->registers, out.values, sizeof path->registers);
    path->equations = psc_calloc(out.count, sizeof *path->equations);
    if (!path->equations)
        return -ENOMEM;
    memcpy(path->equations, out.equations, out.count * sizeof *path->equations);
    return 0;
}
