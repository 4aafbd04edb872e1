/* Unwinding while recording: from a sample's registers and stack copy to a plain callchain. */
#ifndef PSC_SYMBOL_UNWINDER_H
#define PSC_SYMBOL_UNWINDER_H

#include <perfscope/sample.h>

struct psc_unwind_input {
    pid_t process, thread;
    const psc_registers *registers; /* of user space; NULL if the sample has none */
    psc_bytes stack;                /* as much as the kernel really copied */

    /* The user part of the kernel's own callchain, which leads on where the copy ends. */
    const uint64_t *frame_pointers;
    size_t frame_pointer_count;
};

/* False in the minimal build, where psc_unwinder_new() fails with ENOTSUP. */
bool psc_can_unwind(void);

/* The user registers to sample on this machine. */
uint64_t psc_unwinder_register_mask(void);

/* One thread at a time may use it. It holds no descriptors, and never asks the network. */
struct psc_unwinder *psc_unwinder_new(void);
void psc_unwinder_free(struct psc_unwinder *unwinder);

/* Give it these records in time order, before the samples that follow them. */
int psc_unwinder_add_mapping(struct psc_unwinder *unwinder, const psc_mapping *mapping);
int psc_unwinder_add_task(struct psc_unwinder *unwinder, const psc_task *task);

/*
 * Writes the instruction pointer and then the return addresses, and returns their number; or a lack of
 * resources. A reader sees from the last one whether the stack reached its thread's start.
 */
int psc_unwinder_unwind(struct psc_unwinder *unwinder, const struct psc_unwind_input *input,
                        uint64_t *addresses, size_t capacity);

#endif
