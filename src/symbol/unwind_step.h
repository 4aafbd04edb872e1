/* Moving from a function's registers to its caller's, in a copy of the stack. */
#ifndef PSC_SYMBOL_UNWIND_STEP_H
#define PSC_SYMBOL_UNWIND_STEP_H

#include "symbol/unwind_abi.h"

struct psc_unwind_frame {
    uint64_t values[PSC_CFI_REGISTERS]; /* by DWARF's numbers */
    uint32_t known;                     /* a bit for each */
    bool is_interrupted;                /* by the sample or a signal. Else `pc` is a return address */
    uint64_t pc;
    const struct psc_unwind_abi *abi;
    psc_bytes stack;
    uint64_t stack_address;
};

enum psc_unwind_method {
    PSC_UNWIND_BY_TABLE,
    PSC_UNWIND_BY_FRAME_POINTER, /* no table covers the code */
    PSC_UNWIND_SIGNAL_CONTEXT,
    PSC_UNWIND_OUTERMOST,
};

/* How to step from one instruction: a row of the unwind table, with only the registers that change. */
struct psc_unwind_rules {
    uint8_t method, return_column, count;
    int8_t pushed_bytes; /* without a table, if the instruction was interrupted: see the ABI's call */
    bool is_signal_frame;
    bool has_frame_pointer;     /* as far as is known, so that a walk of them passes this function */
    int32_t frame_pointer_slot; /* where it saved its caller's, from the CFA; or 0 */
    struct psc_cfi_rule cfa;
    struct psc_cfi_rule registers[];
};

/* False if the registers lack the instruction and stack pointers, or are of an unknown architecture. */
bool psc_unwind_begin(struct psc_unwind_frame *frame, const psc_registers *registers, psc_bytes stack);

/* For a place in a binary, which is NULL if it is not at hand. The caller frees `*rules`. */
int psc_unwind_rules_new(struct psc_binary *binary, uint64_t file_offset, struct psc_unwind_rules **rules);

/* The stack pointer that the caller had, by the rules of a table. */
bool psc_unwind_find_cfa(const struct psc_unwind_frame *frame, const struct psc_unwind_rules *rules,
                         uint64_t *cfa);

/* These move to the caller. If they cannot, they return false and leave the frame as it is. */
bool psc_unwind_step(struct psc_unwind_frame *frame, const struct psc_unwind_rules *rules);
bool psc_unwind_step_frameless(struct psc_unwind_frame *frame, uint64_t pushed_bytes);

/* The value of a DWARF expression, which starts with `*cfa` on its stack unless that is NULL. */
bool psc_unwind_evaluate(const struct psc_unwind_frame *frame, const struct psc_cfi_rule *rule,
                         const uint64_t *cfa, uint64_t *value);

static inline bool psc_unwind_register(const struct psc_unwind_frame *frame, uint64_t number, uint64_t *value)
{
    if (number >= PSC_CFI_REGISTERS || !(frame->known >> number & 1))
        return false;
    *value = frame->values[number];
    return true;
}

static inline bool psc_unwind_read(const struct psc_unwind_frame *frame, uint64_t address, uint64_t *value)
{
    const uint64_t offset = address - frame->stack_address;
    if (offset > frame->stack.size || frame->stack.size - offset < frame->abi->word_size)
        return false;
    *value = 0;
    if (frame->abi->word_size == sizeof *value)
        memcpy(value, frame->stack.data + offset, sizeof *value);
    else
        memcpy(value, frame->stack.data + offset, sizeof(uint32_t));
    return true;
}

#endif
