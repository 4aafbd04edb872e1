/* One path by which execution can have reached a sampled instruction, as equations over 64-bit values.
 *
 * The sample gives the values that are in the registers at the end. Solving forwards and backwards from those
 * recovers registers that were overwritten, and rules out paths that the registers contradict. */
#ifndef PSC_INSN_PATH_H
#define PSC_INSN_PATH_H

#include "insn/cfg.h"

enum { PSC_MAX_EQUATIONS = 255, PSC_MAX_PATH_LENGTH = 16 };

/* A value is the index of the equation that defines it. Equation 0 stands for none, and is never known. */
struct psc_equation {
    uint64_t number;
    uint8_t code, a, b, c, size; /* as in a psc_op; PSC_OP_BRANCH says that a is `number` */
};

struct psc_code_path {
    struct psc_equation *equations;
    uint8_t count;
    uint8_t registers[PSC_REG_FLAGS + 1]; /* the value that each ends with */
    uint8_t address, loaded;              /* of the access */
};

/* The registers of a sample, by DWARF's numbers. */
struct psc_machine_state {
    uint64_t values[PSC_REG_FLAGS + 1];
    uint64_t known; /* a bit for each */
    uint64_t bias;  /* from the module's addresses to the process's */
};

void psc_machine_state_init(struct psc_machine_state *state, const struct psc_arch *arch,
                            const psc_registers *registers, uint64_t bias);

/* Makes the path that ends with instruction `last`, after which `next_address` runs, and goes back for as
 * long as only one instruction can have come before. `access` is the op to solve for, or PSC_NO_INDEX.
 * Returns 0 or -ENOMEM. The caller frees `path->equations`. */
int psc_code_path_init(struct psc_code_path *path, const struct psc_cfg *cfg, uint32_t last,
                       uint64_t next_address, uint32_t access);

/* The instruction that must have run just before `insn`, or PSC_NO_INDEX. */
uint32_t psc_only_predecessor(const struct psc_cfg *cfg, uint32_t insn);

struct psc_solution {
    bool is_possible;
    uint8_t likelihood; /* 2 to the power of the bits that matched, and by chance might not have */
    bool has_address, has_value;
    uint64_t address, stride; /* with a stride, the address is that plus an unknown multiple of it */
    uint64_t value;           /* what was loaded */
    bool has_displacement;
    int64_t displacement; /* what was added to the pointer, where that depends on a condition */
};

struct psc_solution psc_code_path_solve(const struct psc_code_path *path,
                                        const struct psc_machine_state *state);

#endif
