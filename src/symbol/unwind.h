/* Finding a function's caller from a copy of the registers and the stack, by the binary's unwind tables. */
#ifndef PSC_SYMBOL_UNWIND_H
#define PSC_SYMBOL_UNWIND_H

#include "symbol/binary.h"

#include <perfscope/sample.h>

enum { PSC_UNWIND_REGISTERS = 32 };

struct unwinder {
    uint64_t values[PSC_UNWIND_REGISTERS]; /* by DWARF's numbers */
    uint32_t known;                        /* a bit for each */
    uint64_t address;                      /* in the current frame: for a caller, the last byte of its call */
    const struct unwind_abi *abi;
    const psc_bytes *stack;
    uint64_t stack_address;
};

enum unwind_result {
    UNWIND_MOVED,
    UNWIND_DONE,  /* this frame is the outermost */
    UNWIND_STUCK, /* no rule, or the copy of the stack is too short */
};

/* False if the sample lacks the stack, or the instruction and stack pointers of x86-64 or arm64. */
bool psc_unwind_begin(struct unwinder *unwinder, const psc_sample *sample);

/* Sets `*rules`, which the caller frees, or leaves it NULL if no table covers `address`. 0 or a shortage. */
int psc_unwind_rules(struct psc_binary *binary, uint64_t address, Dwarf_Frame **rules);

/* Moves to the caller, given the rules for `unwinder->address`. Call it within psc_with_dwarf(). */
enum unwind_result psc_unwind_step(struct unwinder *unwinder, Dwarf_Frame *rules);

#endif
