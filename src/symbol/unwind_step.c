#include "symbol/unwind_step.h"

static void set_register(struct psc_unwind_frame *frame, unsigned number, uint64_t value)
{
    frame->values[number] = value;
    frame->known |= 1U << number;
}

bool psc_unwind_begin(struct psc_unwind_frame *frame, const psc_registers *registers, psc_bytes stack)
{
    if (!registers || registers->architecture == PSC_ARCHITECTURE_UNKNOWN)
        return false;
    const struct psc_unwind_abi *abi = registers->architecture == PSC_ARCHITECTURE_X86
                                           ? psc_unwind_abi(registers->is_32_bit ? EM_386 : EM_X86_64)
                                           : psc_unwind_abi(registers->is_32_bit ? EM_ARM : EM_AARCH64);
    if (!abi || !(registers->mask >> abi->kernel_pc & 1))
        return false;

    *frame = (struct psc_unwind_frame){
        .pc = registers->values[abi->kernel_pc], .is_interrupted = true, .abi = abi, .stack = stack};
    for (unsigned i = 0; i < abi->register_count; i++) {
        if (registers->mask >> abi->kernel_numbers[i] & 1)
            set_register(frame, i, registers->values[abi->kernel_numbers[i]]);
    }
    return psc_unwind_register(frame, abi->stack_pointer, &frame->stack_address);
}

static void return_to(struct psc_unwind_frame *frame, uint64_t address)
{
    frame->pc = address & frame->abi->code_address_mask;
    frame->is_interrupted = false;
}

bool psc_unwind_find_cfa(const struct psc_unwind_frame *frame, const struct psc_unwind_rules *rules,
                         uint64_t *cfa)
{
    if (rules->cfa.kind != PSC_CFI_REGISTER)
        return rules->cfa.kind == PSC_CFI_EXPRESSION && psc_unwind_evaluate(frame, &rules->cfa, NULL, cfa);
    if (psc_unwind_register(frame, rules->cfa.reg, cfa)) {
        *cfa += (uint64_t)rules->cfa.offset;
        return true;
    }
    /* On arm64 a step by frame pointer loses the stack pointer. This frame's own leads back to it. */
    if (!rules->has_frame_pointer || !rules->frame_pointer_slot ||
        !psc_unwind_register(frame, frame->abi->frame_pointer, cfa))
        return false;
    *cfa -= (uint64_t)rules->frame_pointer_slot;
    return true;
}

/* The value that a register had in the caller. */
static bool recover(const struct psc_unwind_frame *frame, const struct psc_cfi_rule *rule, uint64_t cfa,
                    uint64_t *value)
{
    uint64_t address = cfa + (uint64_t)rule->offset;
    if (rule->kind == PSC_CFI_SAVED ||
        (rule->kind == PSC_CFI_SAVED_BY_EXPRESSION && psc_unwind_evaluate(frame, rule, &cfa, &address))) {
        /* gcc's tables do not say when an epilogue has popped a register: its slot is then below the stack.
         */
        return psc_unwind_read(frame, address, value) ||
               (address < frame->stack_address && frame->is_interrupted &&
                psc_unwind_register(frame, rule->column, value));
    }
    *value = address;
    if (rule->kind == PSC_CFI_REGISTER)
        return psc_unwind_register(frame, rule->reg, value);
    return rule->kind == PSC_CFI_VALUE ||
           (rule->kind == PSC_CFI_EXPRESSION && psc_unwind_evaluate(frame, rule, &cfa, value));
}

static bool step_by_table(struct psc_unwind_frame *frame, const struct psc_unwind_rules *rules)
{
    const struct psc_unwind_abi *abi = frame->abi;
    uint64_t cfa, values[PSC_CFI_REGISTERS], address = 0;
    if (!psc_unwind_find_cfa(frame, rules, &cfa))
        return false;
    const uint64_t stack_pointer = frame->values[abi->stack_pointer]; /* at least a lower bound */
    if (!rules->is_signal_frame && cfa < stack_pointer + !frame->is_interrupted)
        return false;

    if (abi->has_link_register)
        psc_unwind_register(frame, rules->return_column, &address);
    uint32_t known = frame->known & abi->callee_saved;
    for (size_t i = 0; i < rules->count; i++) {
        const struct psc_cfi_rule *rule = &rules->registers[i];
        const bool is_recovered = recover(frame, rule, cfa, &values[i]);
        if (!is_recovered)
            values[i] = 0;
        known = (known & ~(1U << rule->column)) | (uint32_t)is_recovered << rule->column;
        if (rule->column == rules->return_column)
            address = values[i];
    }
    if (!address)
        return false;

    frame->known = known;
    set_register(frame, abi->stack_pointer, cfa);
    for (size_t i = 0; i < rules->count; i++)
        frame->values[rules->registers[i].column] = values[i];
    return_to(frame, address);
    frame->is_interrupted = rules->is_signal_frame;
    return true;
}

/* The frame pointer points at its caller's, and the return address follows. */
static bool step_by_frame_pointer(struct psc_unwind_frame *frame)
{
    const struct psc_unwind_abi *abi = frame->abi;
    const uint64_t lowest = frame->values[abi->stack_pointer];
    uint64_t record, outer, address;
    if (!psc_unwind_register(frame, abi->frame_pointer, &record) || record % abi->word_size ||
        record < lowest || !psc_unwind_read(frame, record, &outer) ||
        !psc_unwind_read(frame, record + abi->word_size, &address))
        return false;
    frame->known = (uint32_t)!abi->has_link_register << abi->stack_pointer;
    frame->values[abi->stack_pointer] = record + 2 * (uint64_t)abi->word_size;
    set_register(frame, abi->frame_pointer, outer);
    return_to(frame, address);
    return true;
}

bool psc_unwind_step_frameless(struct psc_unwind_frame *frame, uint64_t pushed_bytes)
{
    const struct psc_unwind_abi *abi = frame->abi;
    uint64_t stack_pointer, address;
    if (!psc_unwind_register(frame, abi->stack_pointer, &stack_pointer) ||
        !(abi->has_link_register ? psc_unwind_register(frame, abi->return_column, &address)
                                 : psc_unwind_read(frame, stack_pointer + pushed_bytes, &address)))
        return false;
    frame->known &= abi->callee_saved;
    set_register(frame, abi->stack_pointer,
                 stack_pointer + pushed_bytes + (abi->has_link_register ? 0 : abi->word_size));
    return_to(frame, address);
    return true;
}

static bool step_over_signal(struct psc_unwind_frame *frame)
{
    const struct psc_unwind_abi *abi = frame->abi;
    uint64_t context, pc;
    if (!psc_unwind_register(frame, abi->stack_pointer, &context))
        return false;
    context += abi->signal_context;
    if (!psc_unwind_read(frame, context + (uint64_t)abi->signal_slots[abi->register_count] * 8, &pc))
        return false;
    frame->known = 0;
    for (unsigned i = 0; i < abi->register_count; i++) {
        uint64_t value;
        if (psc_unwind_read(frame, context + (uint64_t)abi->signal_slots[i] * 8, &value))
            set_register(frame, i, value);
    }
    frame->pc = pc;
    frame->is_interrupted = true;
    return true;
}

bool psc_unwind_step(struct psc_unwind_frame *frame, const struct psc_unwind_rules *rules)
{
    if (rules->method == PSC_UNWIND_BY_TABLE)
        return step_by_table(frame, rules);
    if (rules->method == PSC_UNWIND_SIGNAL_CONTEXT)
        return step_over_signal(frame);
    if (rules->method == PSC_UNWIND_OUTERMOST)
        return false;
    if (frame->is_interrupted && rules->pushed_bytes >= 0)
        return psc_unwind_step_frameless(frame, (uint64_t)rules->pushed_bytes);
    return step_by_frame_pointer(frame);
}
