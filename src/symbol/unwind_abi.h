/* All that unwinding needs to know of an architecture. */
#ifndef PSC_SYMBOL_UNWIND_ABI_H
#define PSC_SYMBOL_UNWIND_ABI_H

#include "symbol/binary.h"

struct psc_unwind_abi {
    uint8_t kernel_numbers[PSC_CFI_REGISTERS]; /* perf's register numbers, by DWARF's */
    uint8_t register_count, word_size;
    uint8_t stack_pointer, frame_pointer, return_column; /* DWARF's numbers */
    uint8_t kernel_pc;                                   /* perf's number of the instruction pointer */
    bool has_link_register;                              /* else a call pushes the return address */
    uint32_t callee_saved;                               /* DWARF's numbers, as bits */
    uint64_t code_address_mask;

    /* The code that a signal handler returns to, and where the kernel saved the registers, from the stack
     * pointer there. The instruction pointer comes last. */
    const char *sigreturn_code;
    uint8_t sigreturn_size;
    uint16_t signal_context;
    uint8_t signal_slots[PSC_CFI_REGISTERS + 1];

    /* For code without a table: the bytes that it has pushed at `address`, or -1 to trust its frame pointer.
     */
    int (*pushed_bytes)(const struct psc_binary *binary, uint64_t address);

    /* Whether the code makes the `exit` system call, which ends one thread. */
    bool (*exits_thread)(const uint8_t *code, size_t size);
};

/* By ELF's EM_* number. NULL for an architecture that we cannot unwind. */
const struct psc_unwind_abi *psc_unwind_abi(uint16_t machine);

/* If the instruction that ends at `address` is a direct x86 call, its target; else 0. */
uint64_t psc_call_target_before(const struct psc_binary *binary, uint64_t address);

#endif
