/* DWARF's stack machine, as far as compilers, linkers and hand-written assembly use it in unwind tables. */
#include "symbol/unwind_step.h"

#include <dwarf.h>

struct machine {
    const struct psc_unwind_frame *frame;
    struct psc_dwarf_reader code;
    uint64_t stack[8];
    size_t depth;
};

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == PSC_COUNT_OF(machine->stack))
        return false;
    machine->stack[machine->depth++] = value;
    return true;
}

static bool push_register(struct machine *machine, uint64_t number)
{
    uint64_t value;
    return psc_unwind_register(machine->frame, number, &value) &&
           push(machine, value + (uint64_t)psc_dwarf_sleb(&machine->code));
}

static bool combine(struct machine *machine, uint8_t operation)
{
    if (machine->depth < 2)
        return false;
    const uint64_t right = machine->stack[--machine->depth], left = machine->stack[--machine->depth];
    switch (operation) {
    case DW_OP_plus:
        return push(machine, left + right);
    case DW_OP_minus:
        return push(machine, left - right);
    case DW_OP_mul:
        return push(machine, left * right);
    case DW_OP_and:
        return push(machine, left & right);
    case DW_OP_or:
        return push(machine, left | right);
    case DW_OP_shl:
        return push(machine, right < 64 ? left << right : 0);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    default:
        return false;
    }
}

static bool execute(struct machine *machine, uint8_t operation)
{
    struct psc_dwarf_reader *code = &machine->code;
    uint64_t *top = machine->depth ? &machine->stack[machine->depth - 1] : NULL;
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31)
        return push(machine, operation - (uint64_t)DW_OP_lit0);
    if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31)
        return push_register(machine, operation - (uint64_t)DW_OP_breg0);
    if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
        const size_t size = (size_t)1 << (operation - DW_OP_const1u) / 2;
        return push(machine,
                    operation % 2 ? (uint64_t)psc_dwarf_signed(code, size) : psc_dwarf_unsigned(code, size));
    }

    switch (operation) {
    case DW_OP_constu:
        return push(machine, psc_dwarf_uleb(code));
    case DW_OP_consts:
        return push(machine, (uint64_t)psc_dwarf_sleb(code));
    case DW_OP_bregx:
        return push_register(machine, psc_dwarf_uleb(code));
    case DW_OP_plus_uconst:
        return push(machine, psc_dwarf_uleb(code)) && combine(machine, DW_OP_plus);
    case DW_OP_deref:
        return top && psc_unwind_read(machine->frame, *top, top);
    case DW_OP_dup:
        return top && push(machine, *top);
    case DW_OP_drop:
        machine->depth -= top != NULL;
        return top;
    default:
        return combine(machine, operation);
    }
}

bool psc_unwind_evaluate(const struct psc_unwind_frame *frame, const struct psc_cfi_rule *rule,
                         const uint64_t *cfa, uint64_t *value)
{
    struct machine machine = {.frame = frame,
                              .code = {rule->expression, rule->expression + rule->offset, false}};
    if (cfa)
        push(&machine, *cfa);
    while (machine.code.at < machine.code.end) {
        if (!execute(&machine, *machine.code.at++))
            return false;
    }
    if (!machine.depth || machine.code.has_failed)
        return false;
    *value = machine.stack[machine.depth - 1];
    return true;
}
