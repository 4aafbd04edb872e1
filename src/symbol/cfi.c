/* Running an unwind entry's instructions up to an address, in constant memory. */
#include "symbol/binary.h"

#include <dwarf.h>

/* Compilers nest remembered rows one deep, and no architecture numbers its registers past a few thousand. */
enum { MAX_REMEMBERED = 4, MAX_REGISTER_NUMBER = 8191, MAX_INSTRUCTION_BYTES = 1 << 20 };

struct interpreter {
    const struct psc_fde *fde;
    struct psc_dwarf_reader code;
    uint64_t distance; /* from the current row's address to the wanted one */
    bool has_arrived;
    struct psc_cfi_row *row;
    struct psc_cfi_row initial, remembered[MAX_REMEMBERED];
    size_t depth;
};

static uint64_t read_register(struct interpreter *state)
{
    const uint64_t number = psc_dwarf_uleb(&state->code);
    if (number > MAX_REGISTER_NUMBER)
        psc_dwarf_reject(&state->code);
    return number;
}

static int32_t scale(struct interpreter *state, int64_t value, int64_t factor)
{
    int32_t product;
    if (__builtin_mul_overflow(value, factor, &product))
        psc_dwarf_reject(&state->code);
    return product;
}

static int32_t read_offset(struct interpreter *state, bool is_signed)
{
    const int64_t value = is_signed ? psc_dwarf_sleb(&state->code) : (int64_t)psc_dwarf_uleb(&state->code);
    return scale(state, value, state->fde->data_alignment);
}

static uint8_t narrow_register(uint64_t number)
{
    return number < PSC_CFI_REGISTERS ? (uint8_t)number : PSC_CFI_REGISTERS;
}

static void read_expression(struct interpreter *state, struct psc_cfi_rule *rule, enum psc_cfi_kind kind)
{
    const struct psc_dwarf_reader block = psc_dwarf_block(&state->code, psc_dwarf_uleb(&state->code));
    rule->kind = (uint8_t)kind;
    rule->expression = block.at;
    rule->offset = (int32_t)(block.end - block.at);
}

static void advance(struct interpreter *state, uint64_t delta)
{
    uint64_t bytes;
    state->has_arrived =
        __builtin_mul_overflow(delta, state->fde->code_alignment, &bytes) || bytes > state->distance;
    state->distance -= bytes;
}

static bool define_cfa(struct interpreter *state, uint8_t operation)
{
    struct psc_cfi_rule *cfa = &state->row->cfa;
    if (operation == DW_CFA_def_cfa_expression) {
        read_expression(state, cfa, PSC_CFI_EXPRESSION);
        return true;
    }
    if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_sf ||
        operation == DW_CFA_def_cfa_register) {
        cfa->kind = PSC_CFI_REGISTER;
        cfa->reg = narrow_register(read_register(state));
    } else if (operation != DW_CFA_def_cfa_offset && operation != DW_CFA_def_cfa_offset_sf) {
        return false;
    } else if (cfa->kind == PSC_CFI_EXPRESSION) {
        cfa->kind = PSC_CFI_UNDEFINED; /* an expression has no offset */
    }
    if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset)
        cfa->offset = scale(state, (int64_t)psc_dwarf_uleb(&state->code), 1);
    else if (operation != DW_CFA_def_cfa_register)
        cfa->offset = read_offset(state, true);
    return true;
}

/* Rules for floating-point and vector registers are read and dropped. */
static void define_register(struct interpreter *state, uint8_t operation, uint64_t column)
{
    struct psc_cfi_rule rule = {.column = narrow_register(column)};
    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        rule.kind = PSC_CFI_SAVED;
        rule.offset = read_offset(state, operation == DW_CFA_offset_extended_sf);
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        rule.kind = PSC_CFI_VALUE;
        rule.offset = read_offset(state, operation == DW_CFA_val_offset_sf);
        break;
    case DW_CFA_restore_extended:
        if (column < PSC_CFI_REGISTERS)
            rule = state->initial.rules[column];
        break;
    case DW_CFA_undefined:
        rule.kind = PSC_CFI_UNDEFINED;
        break;
    case DW_CFA_same_value:
        break;
    case DW_CFA_register:
        rule.kind = PSC_CFI_REGISTER;
        rule.reg = narrow_register(read_register(state));
        break;
    case DW_CFA_expression:
        read_expression(state, &rule, PSC_CFI_SAVED_BY_EXPRESSION);
        break;
    case DW_CFA_val_expression:
        read_expression(state, &rule, PSC_CFI_EXPRESSION);
        break;
    default:
        psc_dwarf_reject(&state->code);
    }
    if (column < PSC_CFI_REGISTERS)
        state->row->rules[column] = rule;
}

static void execute(struct interpreter *state, uint8_t operation)
{
    const uint8_t primary = operation & 0xc0, operand = operation & 0x3f;
    if (primary == DW_CFA_advance_loc)
        advance(state, operand);
    else if (primary)
        define_register(state, primary == DW_CFA_offset ? DW_CFA_offset_extended : DW_CFA_restore_extended,
                        operand);
    else if (operation >= DW_CFA_advance_loc1 && operation <= DW_CFA_advance_loc4)
        advance(state, psc_dwarf_unsigned(&state->code, (size_t)1 << (operation - DW_CFA_advance_loc1)));
    else if (operation == DW_CFA_remember_state && state->depth < MAX_REMEMBERED)
        state->remembered[state->depth++] = *state->row;
    else if (operation == DW_CFA_restore_state && state->depth > 0)
        *state->row = state->remembered[--state->depth];
    else if (operation == DW_CFA_GNU_args_size)
        psc_dwarf_uleb(&state->code);
    else if (operation != DW_CFA_nop && operation != DW_CFA_AARCH64_negate_ra_state &&
             !define_cfa(state, operation))
        define_register(state, operation, read_register(state));
}

static bool run(struct interpreter *state, struct psc_dwarf_reader code)
{
    if (code.end - code.at > MAX_INSTRUCTION_BYTES)
        return false;
    for (state->code = code; state->code.at < state->code.end && !state->has_arrived;)
        execute(state, *state->code.at++);
    return !state->code.has_failed;
}

static bool compute_row(const struct psc_fde *fde, uint64_t address, struct psc_cfi_row *row)
{
    *row = (struct psc_cfi_row){.cfa.kind = PSC_CFI_UNDEFINED,
                                .return_column = fde->return_column,
                                .is_signal_frame = fde->is_signal_frame};
    struct interpreter state = {.fde = fde, .distance = address - fde->start, .row = row};
    if (!run(&state, fde->initial_instructions))
        return false;
    state.initial = *row;
    return run(&state, fde->instructions);
}

int psc_cfi_find(struct psc_binary *binary, uint64_t address, struct psc_cfi_row *row)
{
    struct psc_fde fde;
    struct psc_cfi_table *table = &binary->eh_frame;
    int found = psc_eh_frame_find(binary, address, &fde);
    if (found == 0) { /* Go, and C built without asynchronous unwind tables */
        table = &binary->debug_frame;
        found = psc_debug_frame_find(binary, address, &fde);
    }
    if (found <= 0)
        return found;
    const bool is_valid = compute_row(&fde, address, row);
    row->is_from_debug_frame = table->is_debug_frame;
    table->is_damaged |= !is_valid;
    return is_valid;
}
