/* What has been worked out for each sampled instruction, so that a sample only adds its registers. Call
 * everything within psc_with_dwarf(). Lack of memory sets the graph's `has_failed`. */
#ifndef PSC_ACCESS_SITE_H
#define PSC_ACCESS_SITE_H

#include "access/pointer.h"
#include "insn/path.h"

/* One memory operand of one instruction. */
struct psc_operand {
    struct psc_typed_function *function;
    uint32_t insn, op;
};

/* An address as a sum of registers at the sampled instruction. */
struct psc_register_sum {
    int64_t constant, factors[3];
    uint8_t registers[3], count;
    bool is_known, adds_bias;
};

struct psc_site_candidate {
    struct psc_candidate
        candidate; /* without what a sample adds; its instruction is an address in the module */
    struct psc_operand operand;
    struct psc_code_path path;       /* with no equations where it cannot be checked */
    struct psc_register_sum address; /* for when the path does not give it */
};

struct psc_site_neighbour {
    struct psc_access access;
    struct psc_register_sum address;
};

enum psc_site_kind { PSC_SITE_AFTER, PSC_SITE_EXACT, PSC_SITE_RETURN };

struct psc_sampled_site {
    uint32_t id;
    uint32_t code, caller; /* the resolver's sites; the second may be PSC_NO_INDEX */
    uint8_t kind;
    struct psc_typed_function *function; /* NULL if the code is not decoded */
    uint32_t insn;

    PSC_ARRAY(struct psc_site_candidate) candidates; /* with a caller, they borrow their paths */
    bool is_undecided;                               /* too many accesses lead here */
    bool wants_caller;                               /* its arguments may give an access a type */
    int32_t return_offset;                           /* of the return address from the stack pointer, or -1 */
    bool returns_by_register;
    uint32_t kept_registers; /* those that still hold what the caller had in them */

    PSC_ARRAY(struct psc_site_neighbour) neighbours;
    bool has_sought_neighbours;
};

struct psc_access_finder {
    struct psc_resolver *resolver;
    const struct psc_arch *arch;
    void *decoder;
    bool with_types;
    struct psc_type_graph graph;
    PSC_ARRAY(struct psc_debug_module *) modules;
    PSC_ARRAY(struct psc_typed_function *) functions;
    PSC_ARRAY(struct psc_sampled_site *) sites;
    struct psc_map function_index, site_index;
    int error; /* why the graph has failed, if not for lack of memory */
};

/* Runs `work` within psc_with_dwarf(). After a failure, every later call fails. */
int psc_finder_run(struct psc_access_finder *finder, int (*work)(void *context), void *context);

/* The decoded function around a module's address, or NULL. */
struct psc_typed_function *psc_finder_function(struct psc_access_finder *finder, struct psc_binary *binary,
                                               uint64_t address);

/* The function that a direct call goes to, if it is in the same module; or NULL. */
struct psc_typed_function *psc_finder_callee(struct psc_access_finder *finder,
                                             struct psc_typed_function *function, uint32_t call);

/* operand.c */

/* Where an operand points. */
struct psc_pointer psc_operand_place(struct psc_operand operand);

/* All that the code says of it. */
struct psc_access psc_operand_access(struct psc_operand operand);

/* Whether an operand points into what an argument does, and if so where. */
bool psc_operand_argument(struct psc_operand operand, struct psc_pointer *argument);

/* Gives an access the type of the argument that a call passed, if that says more than its own function. */
bool psc_operand_type_by_caller(struct psc_operand operand, struct psc_typed_function *caller, uint32_t call,
                                struct psc_access *access);

/* A value, in terms of the registers in `state`. */
struct psc_register_sum psc_register_sum_of(const struct psc_typed_function *function,
                                            const struct psc_ssa_state *state, struct psc_ssa_value value);
bool psc_register_sum_value(const struct psc_register_sum *sum, const struct psc_machine_state *machine,
                            uint64_t *value);

/* site.c: fills in a site whose function and instruction are set. */
void psc_site_find_candidates(struct psc_access_finder *finder, struct psc_sampled_site *site);

/* library_call.c: fills in `site` as a copy of `plain`, with the types that a call's arguments give. */
void psc_site_apply_caller(struct psc_sampled_site *site, const struct psc_sampled_site *plain,
                           struct psc_typed_function *caller, uint32_t insn);

/* neighbours.c */
void psc_site_find_neighbours(struct psc_access_finder *finder, struct psc_sampled_site *site);

#endif
