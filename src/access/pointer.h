/* What the values of a function point to. Variables give some values a type, and data flow takes it on:
 * through additions, joins, loads of pointer members and the results of calls. */
#ifndef PSC_ACCESS_POINTER_H
#define PSC_ACCESS_POINTER_H

#include "access/function.h"

/* What an offset counts from, if not from an instance of a type. */
enum psc_pointer_region {
    PSC_IN_TYPE,
    PSC_IN_MODULE,
    PSC_IN_FRAME,
    PSC_IN_THREAD,   /* the module's thread-local block */
    PSC_IN_ARGUMENT, /* and the next three: what the caller passed */
};

/* What speaks for a type, the strongest first. */
enum psc_evidence {
    PSC_EVIDENCE_LIVE,      /* a variable has this value now */
    PSC_EVIDENCE_FLOW,      /* it was loaded or returned as such a pointer */
    PSC_EVIDENCE_EARLIER,   /* a variable had it on every path to here */
    PSC_EVIDENCE_LATER,     /* a variable has it later in this block */
    PSC_EVIDENCE_ELSEWHERE, /* a variable has it in some other branch */
};

/* How much a name tells a reader. */
enum psc_name_rank {
    PSC_NAME_NONE,
    PSC_NAME_RESERVED,
    PSC_NAME_CONTAINER,
    PSC_NAME_VARIABLE,
    PSC_NAME_MEMBER
};

/* The places `offset` or `other_offset`, plus a multiple of `stride`. With neither a type nor a region it is
 * not known to be a pointer, and `cause` says why. */
struct psc_pointer {
    struct psc_type_node *type;
    int64_t offset, other_offset;
    uint64_t stride;
    const char *name;     /* of the pointer, such as "Row.tags" */
    const char *variable; /* that it points into */
    uint8_t region, storage, evidence, name_rank, cause;
    bool is_element; /* `name` is that of the container that it is an element of */
    bool is_beyond;  /* of a place: it is past the struct that was pointed to, and taken to be in the next */
    bool is_pending; /* it is NULL, or comes round a loop and has not been worked out yet */
};

enum { PSC_MAX_POINTERS = 24 };

/* Everything that is known of one value. */
struct psc_pointers {
    struct psc_pointer items[PSC_MAX_POINTERS];
    size_t count;
    uint8_t cause; /* if there are none */
    bool is_pending;
};

static inline bool psc_pointer_is_known(const struct psc_pointer *pointer)
{
    return pointer->type || pointer->region != PSC_IN_TYPE;
}

void psc_pointer_flow_free(struct psc_pointer_flow *flow);

/* What a value, plus a multiple of `stride`, points to at an instruction. */
void psc_function_pointers(struct psc_typed_function *function, struct psc_ssa_value value, uint64_t stride,
                           uint32_t insn, struct psc_pointers *pointers);

/* The array that an address is in, going by the variables in scope that have no place: lost_variable.c. */
bool psc_find_lost_variable(struct psc_typed_function *function, struct psc_ssa_value address, uint32_t insn,
                            struct psc_pointer *found);

/* Choosing among them: choose.c. */

/* Turns a place in the module, the frame or thread-local storage into one in a variable's type. */
bool psc_pointer_find_variable(struct psc_typed_function *function, struct psc_pointer *pointer,
                               uint32_t insn);

/* The best of them to pass on. */
struct psc_pointer psc_pointers_choose(struct psc_typed_function *function,
                                       const struct psc_pointers *pointers, uint32_t insn);

/* Where an access of `width` bytes through them falls: the offsets are within the type, and a stride only
 * says that there was one. Without a type, it may still have a region. */
struct psc_pointer psc_pointers_place(struct psc_typed_function *function,
                                      const struct psc_pointers *pointers, uint32_t insn, uint32_t width);

/* What two paths have in common. `is_step` says that `b` comes round a loop. */
struct psc_pointer psc_pointer_join(struct psc_typed_function *function, struct psc_pointer a,
                                    struct psc_pointer b, uint32_t insn, bool is_step);

/* Casts, which DWARF does not record: cast.c. */

/* Whether the code near an instruction knows of a struct that holds this one, or starts like it. */
bool psc_is_part_of_others(struct psc_typed_function *function, struct psc_type_node *type, uint32_t insn);

/* The type that a pointer to `base` must have been cast to for this access, or NULL. */
struct psc_type_node *psc_find_derived(struct psc_typed_function *function, struct psc_type_node *base,
                                       struct psc_access_shape shape, uint32_t insn);

/* The standard containers link their nodes by pointers to a base class. */
bool psc_type_is_node_base(const struct psc_type_node *type);

enum { PSC_MAX_CAST_TYPES = 256 };

/* An access past the end of `base`, and the types that extend it and have a member there. */
struct psc_cast {
    struct psc_typed_function *function;
    struct psc_type_node *base;
    struct psc_access_shape shape;
    uint32_t insn;
    struct psc_type_node *types[PSC_MAX_CAST_TYPES];
    size_t count;
};

/* The one of them that is meant, or NULL. `scope` is the innermost function, inlined or not; or NULL. */
struct psc_type_node *psc_cast_choose(struct psc_cast *cast, Dwarf_Die *scope);

/* What users see of a place: describe.c. */
struct psc_data_ref psc_pointer_describe(struct psc_typed_function *function,
                                         const struct psc_pointer *placed);

/* Whether it is one of the standard library's, and does little but point to its elements. */
bool psc_type_is_sequence(const struct psc_type_node *type);

/* Gives `loaded` the name of the place that it was loaded from. */
void psc_pointer_name_after(struct psc_typed_function *function, struct psc_pointer *loaded,
                            const struct psc_pointer *placed);

#endif
