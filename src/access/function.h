/* One sampled function: its code, its values, and what DWARF says of them. Call everything within
 * psc_with_dwarf(). Lack of memory sets the graph's `has_failed`. */
#ifndef PSC_ACCESS_FUNCTION_H
#define PSC_ACCESS_FUNCTION_H

#include "access/type_graph.h"
#include "insn/ssa.h"

/* Where a variable, or the part of it from byte `piece` on, is from instruction `first` to before `end`. */
struct psc_variable_location {
    Dwarf_Die variable;
    uint64_t piece, size;
    uint32_t first, end;
    uint8_t reg; /* the variable is this register plus `offset`, or for PSC_REG_NONE in the frame at it */
    int32_t offset;
    bool is_fixed;    /* it is in the frame for as long as it lives, so its address may have been passed on */
    bool is_indirect; /* what is there is the variable's address, as for an argument passed by reference */

    bool has_sought_pointee; /* and the name */
    struct psc_type_node *pointee;
    const char *name;
};

/* That a pointer variable is a definition plus `offset`, from instruction `first` to `last`. */
struct psc_binding {
    uint32_t location;
    uint32_t first, last;
    int32_t offset;
    uint32_t next; /* of the same definition */
};

/* The function itself, an inlined call or a block. */
struct psc_code_scope {
    Dwarf_Die entry;
    uint32_t parent;
};

struct psc_call_site {
    uint64_t return_address;
    Dwarf_Die callee;
};

struct psc_typed_function {
    struct psc_type_graph *graph;
    struct psc_debug_module *module;
    uint64_t start;
    const char *name; /* as the linker knows it, or NULL */
    Dwarf_Die entry;  /* zero without DWARF */
    bool is_decoded, has_debug_info, has_samples;
    struct psc_cfg cfg;
    struct psc_ssa ssa;

    PSC_ARRAY(struct psc_code_scope) scopes;
    uint32_t *innermost_scopes; /* for each instruction; NULL without DWARF */
    PSC_ARRAY(struct psc_variable_location) locations;
    PSC_ARRAY(uint32_t) in_frame; /* those of the locations that are */
    PSC_ARRAY(struct psc_binding) bindings;
    uint32_t *first_bindings; /* for each definition */
    PSC_ARRAY(struct psc_call_site) call_sites;

    struct psc_pointer_flow *flow; /* pointer.c's */
};

/* Fills a function whose first five members are set. It may turn out not to decode. */
void psc_function_load(struct psc_typed_function *function, void *decoder, uint64_t size);
void psc_function_release(struct psc_typed_function *function);

/* The name of what a call goes to, or NULL. */
const char *psc_function_callee_name(struct psc_typed_function *function, uint32_t call);

/* The entry that declares what a call goes to. */
bool psc_function_callee(struct psc_typed_function *function, uint32_t call, Dwarf_Die *callee);

/* Reading variables takes two steps. The first needs the values of registers, and says which slots of the
 * frame to follow; the second needs the values of those too. */
void psc_function_read_variables(struct psc_typed_function *function);
void psc_function_choose_slots(struct psc_typed_function *function);
void psc_function_bind_variables(struct psc_typed_function *function);

/* The variable at an offset in the frame, at an instruction; or NULL. */
const struct psc_variable_location *psc_function_stack_variable(const struct psc_typed_function *function,
                                                                int64_t offset, uint32_t insn);

#endif
