/* The values of one function in static single assignment form: what each register and spill slot holds at
 * each instruction, and where that came from. */
#ifndef PSC_INSN_SSA_H
#define PSC_INSN_SSA_H

#include "insn/cfg.h"

/* A definition plus a constant, so that `p` and `&p->member` are seen to be the same pointer. */
struct psc_ssa_value {
    uint32_t def;
    int32_t offset;
};

/* The first definitions of every function. The frame's zero is DWARF's canonical frame address. A slot
 * that a wider store covers is overwritten with nothing in particular. */
enum { PSC_DEF_ZERO, PSC_DEF_MODULE, PSC_DEF_FRAME, PSC_DEF_THREAD, PSC_DEF_OVERWRITTEN, PSC_DEF_FIRST_FREE };

enum psc_def_kind {
    PSC_DEF_UNKNOWN,
    PSC_DEF_ENTRY,     /* what register `number` held when the function was called */
    PSC_DEF_CLOBBERED, /* a after a call, which may not have kept it */
    PSC_DEF_PHI,       /* one of its inputs: at a join, or by a conditional move */
    PSC_DEF_LOAD,      /* the `number` bytes at a */
    PSC_DEF_RESULT,    /* of a call, to a if it is indirect; b is its first argument */
    PSC_DEF_BIT,       /* 0 or 1 */
    PSC_DEF_INSERT,    /* something whose low `number` bytes are those of a */
    PSC_DEF_ADD,
    PSC_DEF_SUBTRACT,
    PSC_DEF_MULTIPLY,    /* a * number */
    PSC_DEF_AND,         /* a & number */
    PSC_DEF_ZERO_EXTEND, /* the low `number` bytes of a */
    PSC_DEF_SIGN_EXTEND,
};

/* The numbers `base + stride * n`. A stride of 0 is a constant, and of 1 any number. */
struct psc_congruence {
    int64_t base;
    uint64_t stride;
    bool is_pair; /* n is 0 or 1 */
};

struct psc_def {
    struct psc_ssa_value a, b;
    int64_t number;
    struct psc_congruence congruence;
    uint32_t insn;
    uint32_t first_input, input_count;
    uint8_t kind;
    bool heads_loop;
};

struct psc_phi_input {
    struct psc_ssa_value value;
    uint32_t insn; /* the last one that runs before the phi takes it */
};

struct psc_op_values {
    struct psc_ssa_value result; /* of an access, load or store: its address */
    struct psc_ssa_value other;  /* what it loads or stores, its count, or its target */
};

enum { PSC_MAX_SLOTS = 224, PSC_MAX_LOCATIONS = PSC_MAX_GENERAL_REGISTERS + PSC_MAX_SLOTS };

/* Zero is an empty one. A location is a general register, or after those one of `slots`. */
struct psc_ssa {
    const struct psc_cfg *cfg;
    int32_t slots[PSC_MAX_SLOTS]; /* the frame offsets of the spill slots to follow, ascending */
    uint32_t slot_count, location_count;
    PSC_ARRAY(struct psc_def) defs;
    PSC_ARRAY(struct psc_phi_input) inputs;
    struct psc_op_values *ops;     /* for each of the graph's */
    struct psc_ssa_value *entries; /* for each block and location */
};

/* Builds it, or builds it again after the graph or the slots have changed. 0 or -ENOMEM. */
int psc_ssa_build(struct psc_ssa *ssa, const struct psc_cfg *cfg);
void psc_ssa_release(struct psc_ssa *ssa);

/* The last step of building. */
void psc_ssa_find_congruences(struct psc_ssa *ssa);

/* What each location holds before an instruction. */
struct psc_ssa_state {
    struct psc_ssa_value values[PSC_MAX_LOCATIONS];
};

void psc_ssa_state_at(const struct psc_ssa *ssa, uint32_t insn, struct psc_ssa_state *state);

/* From the state before `insn` to that before the instruction at the next address. */
void psc_ssa_advance(const struct psc_ssa *ssa, uint32_t insn, struct psc_ssa_state *state);

/* The location of the slot at that address, or PSC_NO_INDEX. */
uint32_t psc_ssa_slot(const struct psc_ssa *ssa, struct psc_ssa_value address);

struct psc_congruence psc_ssa_congruence(const struct psc_ssa *ssa, struct psc_ssa_value value);
uint64_t psc_gcd(uint64_t a, uint64_t b);

static inline uint64_t psc_magnitude(int64_t number)
{
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

static inline bool psc_ssa_equal(struct psc_ssa_value a, struct psc_ssa_value b)
{
    return a.def == b.def && a.offset == b.offset;
}

/* Finds the tables of the graph's indirect jumps, by the values of a first build. `read` gives the module's
 * bytes, or NULL. Returns how many jumps have one, or -ENOMEM. */
int psc_find_jump_tables(struct psc_cfg *cfg, const struct psc_ssa *ssa,
                         const uint8_t *(*read)(const void *context, uint64_t address, uint64_t size),
                         const void *context);

#endif
