/* libdwfl's unwinder looks every rule up anew for each frame, and holds only one process at a time. */
#include "symbol/unwind.h"

#include <dwarf.h>
#include <string.h>

struct unwind_abi {
    uint8_t kernel_numbers[PSC_UNWIND_REGISTERS]; /* by DWARF's */
    int register_count;
    int stack_pointer;     /* DWARF's number */
    int kernel_pc;         /* the kernel's number of the instruction pointer */
    uint32_t callee_saved; /* DWARF's numbers, as bits */
    uint64_t code_address_mask;
};

static const struct unwind_abi x86_64 = {
    .kernel_numbers = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    .register_count = 17,
    .stack_pointer = 7,
    .kernel_pc = 8,
    .callee_saved = 1U << 3 | 1U << 6 | 0xfU << 12,
    .code_address_mask = UINT64_MAX,
};

static const struct unwind_abi arm64 = {
    .kernel_numbers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                       16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
    .register_count = 32,
    .stack_pointer = 31,
    .kernel_pc = 32,
    .callee_saved = 0xfffU << 19,
    .code_address_mask = (UINT64_C(1) << 48) - 1, /* the rest may be a signature */
};

static void set_register(struct unwinder *unwinder, int number, uint64_t value)
{
    unwinder->values[number] = value;
    unwinder->known |= 1U << number;
}

static bool get_register(const struct unwinder *unwinder, uint64_t number, uint64_t *value)
{
    if (number >= PSC_UNWIND_REGISTERS || !(unwinder->known >> number & 1))
        return false;
    *value = unwinder->values[number];
    return true;
}

bool psc_unwind_begin(struct unwinder *unwinder, const psc_sample *sample)
{
    if (!psc_sample_has(sample, PSC_USER_REGISTERS | PSC_USER_STACK))
        return false;
    const psc_registers *registers = sample->user_registers;
    if (!registers || !sample->user_stack || registers->is_32_bit ||
        registers->architecture == PSC_ARCHITECTURE_UNKNOWN)
        return false;
    const struct unwind_abi *abi = registers->architecture == PSC_ARCHITECTURE_X86 ? &x86_64 : &arm64;
    if (!(registers->mask >> abi->kernel_pc & 1))
        return false;

    *unwinder = (struct unwinder){
        .address = registers->values[abi->kernel_pc], .abi = abi, .stack = sample->user_stack};
    for (int i = 0; i < abi->register_count; i++) {
        if (registers->mask >> abi->kernel_numbers[i] & 1)
            set_register(unwinder, i, registers->values[abi->kernel_numbers[i]]);
    }
    return get_register(unwinder, (uint64_t)abi->stack_pointer, &unwinder->stack_address);
}

struct rule_query {
    Dwarf *dwarf;
    uint64_t address;
    Dwarf_Frame **rules;
};

static int find_rules(Dwarf_CFI *tables, uint64_t address, Dwarf_Frame **rules)
{
    if (tables && dwarf_cfi_addrframe(tables, address, rules) == 0)
        return 0;
    *rules = NULL;
    return errno == ENOMEM ? psc_fail_memory() : 0;
}

static int find_debug_rules(void *context)
{
    const struct rule_query *query = context;
    errno = 0;
    return find_rules(dwarf_getcfi(query->dwarf), query->address, query->rules);
}

int psc_unwind_rules(struct psc_binary *binary, uint64_t address, Dwarf_Frame **rules)
{
    errno = 0;
    if (!binary->unwind_tables)
        binary->unwind_tables = dwarf_getcfi_elf(binary->image.elf);
    int error = find_rules(binary->unwind_tables, address, rules);
    if (error || *rules)
        return error;

    /* Go, and C built without asynchronous unwind tables, have only .debug_frame. */
    struct rule_query query = {NULL, address, rules};
    error = psc_binary_dwarf(binary, &query.dwarf);
    return error || !query.dwarf ? error : psc_with_dwarf(find_debug_rules, &query);
}

static bool read_stack(const struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
    const uint64_t offset = address - unwinder->stack_address;
    if (offset > unwinder->stack->size || unwinder->stack->size - offset < sizeof *value)
        return false;
    memcpy(value, unwinder->stack->data + offset, sizeof *value);
    return true;
}

/* DWARF's stack machine, as far as compilers, linkers and libc use it in unwind tables. */
struct machine {
    const struct unwinder *frame;
    uint64_t frame_address; /* the CFA: the caller's stack pointer */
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

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    uint64_t value;
    return get_register(machine->frame, number, &value) && push(machine, value + offset);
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
    case DW_OP_shl:
        return push(machine, right < 64 ? left << right : 0);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    default:
        return false;
    }
}

static bool execute(struct machine *machine, const Dwarf_Op *op)
{
    uint64_t *top = machine->depth ? &machine->stack[machine->depth - 1] : NULL;
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(machine, op->atom - (uint64_t)DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(machine, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(machine, op->atom - (uint64_t)DW_OP_breg0, op->number);

    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return push(machine, machine->frame_address);
    case DW_OP_bregx:
        return push_register(machine, op->number, op->number2);
    case DW_OP_plus_uconst:
        return push(machine, op->number) && combine(machine, DW_OP_plus);
    case DW_OP_deref:
        return top && read_stack(machine->frame, *top, top);
    case DW_OP_stack_value:
        return true;
    default:
        return combine(machine, op->atom);
    }
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    machine->depth = 0;
    for (size_t i = 0; i < count; i++) {
        if (!execute(machine, &ops[i]))
            return false;
    }
    if (machine->depth)
        *result = machine->stack[machine->depth - 1];
    return machine->depth > 0;
}

enum recovery { RECOVERED, UNDEFINED, LOST };

/* The value that a register had in the caller. */
static enum recovery recover(struct machine *machine, Dwarf_Frame *rules, int number, uint64_t *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(rules, number, room, &ops, &count) != 0)
        return LOST;
    if (count == 0 && ops)
        return UNDEFINED;
    if (count == 0 || ops[0].atom == DW_OP_regx)
        return get_register(machine->frame, count ? ops[0].number : (uint64_t)number, value) ? RECOVERED
                                                                                             : LOST;

    if (!evaluate(machine, ops, count, value))
        return LOST;
    if (ops[count - 1].atom == DW_OP_stack_value || read_stack(machine->frame, *value, value))
        return RECOVERED;

    /* gcc's tables do not say when an epilogue has popped a register: its slot is then below the stack. */
    const bool was_popped = *value < machine->frame->stack_address;
    return was_popped && get_register(machine->frame, (uint64_t)number, value) ? RECOVERED : LOST;
}

static void recover_registers(struct machine *machine, Dwarf_Frame *rules, uint32_t wanted,
                              struct unwinder *caller)
{
    caller->known = 0;
    for (int i = 0; i < caller->abi->register_count; i++) {
        if (!(wanted >> i & 1))
            continue;
        uint64_t value;
        const enum recovery recovery = recover(machine, rules, i, &value);
        /* Without a rule a register keeps its value. libdw's defaults say so of all but rbx. */
        if (recovery == RECOVERED ||
            (recovery == UNDEFINED && get_register(machine->frame, (uint64_t)i, &value)))
            set_register(caller, i, value);
    }
}

enum unwind_result psc_unwind_step(struct unwinder *unwinder, Dwarf_Frame *rules)
{
    const struct unwind_abi *abi = unwinder->abi;
    struct machine machine = {.frame = unwinder};
    bool is_signal_frame;
    const int return_register = dwarf_frame_info(rules, NULL, NULL, &is_signal_frame);
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(&machine, ops, count, &machine.frame_address))
        return UNWIND_STUCK;

    uint64_t address = 0;
    if (recover(&machine, rules, return_register, &address) == LOST)
        return UNWIND_STUCK;
    address &= abi->code_address_mask;
    if (!address)
        return UNWIND_DONE;

    /* A signal interrupts an instruction; a call has finished one. */
    struct unwinder caller = *unwinder;
    caller.address = is_signal_frame ? address : address - 1;
    recover_registers(&machine, rules, is_signal_frame ? UINT32_MAX : abi->callee_saved, &caller);
    set_register(&caller, abi->stack_pointer, machine.frame_address);
    if (abi == &x86_64)
        set_register(&caller, abi->register_count - 1, address);

    const uint64_t stack_pointer = unwinder->values[abi->stack_pointer];
    if (machine.frame_address < stack_pointer ||
        (machine.frame_address == stack_pointer && caller.address == unwinder->address))
        return UNWIND_STUCK;
    *unwinder = caller;
    return UNWIND_MOVED;
}
