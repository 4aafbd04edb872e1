/* The types that data flow works with, read from DWARF as they are needed. Call everything within
 * psc_with_dwarf(). Lack of memory sets `has_failed` and gives NULL, as for a type that is not known. */
#ifndef PSC_ACCESS_TYPE_GRAPH_H
#define PSC_ACCESS_TYPE_GRAPH_H

#include "access/access.h"
#include "access/module.h"
#include "base/strset.h"

enum psc_type_kind {
    PSC_TYPE_SCALAR,
    PSC_TYPE_POINTER,
    PSC_TYPE_STRUCT,
    PSC_TYPE_UNION,
    PSC_TYPE_ARRAY,
    PSC_TYPE_FUNCTION,
    PSC_TYPE_INCOMPLETE,
};

struct psc_type_edge {
    const char *name;
    uint64_t offset, size, count; /* as in a psc_die_member */
    Dwarf_Die entry;              /* of its type */
    struct psc_type_node *type;   /* once psc_member_type() has been called */
    bool is_bit_field, is_flexible;
};

struct psc_type_node {
    uint8_t kind;
    uint64_t size; /* 0 for an array without a length */
    struct psc_debug_module *module;
    Dwarf_Die entry, declared; /* without and with its typedefs */
    const char *name;          /* of a struct or union, in full */
    const char *alias;         /* a typedef of it */
    uint32_t hash;
    PSC_ARRAY(struct psc_type_edge) members;
    struct psc_type_node *target; /* see psc_type_target() */
    bool has_sought_target;
    struct psc_data_type *published;
};

struct psc_node_by_entry {
    const void *entry;
    struct psc_type_node *node;
};

struct psc_published_type {
    struct psc_data_type type;
    struct psc_type_graph *graph;
    struct psc_type_node *node;
};

/* What one unit builds on a struct. */
struct psc_type_uses {
    const struct psc_unit *unit;
    const struct psc_type_node *type;
    bool is_member;
    uint32_t first_derived, derived_count; /* in `derived` */
};

/* Zero is an empty one. */
struct psc_type_graph {
    PSC_ARRAY(struct psc_type_node *) nodes;
    PSC_ARRAY(struct psc_node_by_entry) entries;
    PSC_ARRAY(struct psc_published_type *) published;
    PSC_ARRAY(struct psc_type_uses) uses;
    PSC_ARRAY(struct psc_type_node *) derived;
    struct psc_map struct_index, entry_index, scalar_index, uses_index;
    struct psc_strset strings;
    bool has_failed;
};

void psc_type_graph_release(struct psc_type_graph *graph);

/* NULL for void. Structs of the same name and members are one node, whichever unit defines them. */
struct psc_type_node *psc_type_of_entry(struct psc_type_graph *graph, struct psc_debug_module *module,
                                        Dwarf_Die *type);

/* The type of a variable, or what a function returns. */
struct psc_type_node *psc_type_of_owner(struct psc_type_graph *graph, struct psc_debug_module *module,
                                        Dwarf_Die *owner);

/* What a pointer points to, an array holds, or a function returns. */
struct psc_type_node *psc_type_target(struct psc_type_graph *graph, struct psc_type_node *type);
struct psc_type_node *psc_member_type(struct psc_type_graph *graph, struct psc_type_node *parent,
                                      struct psc_type_edge *member);

static inline bool psc_type_has_members(const struct psc_type_node *type)
{
    return type->kind == PSC_TYPE_STRUCT || type->kind == PSC_TYPE_UNION;
}

/* Places within types: place.c. */

/* One step from a struct or an array to its part around `*offset`, which becomes relative to that. NULL in a
 * hole, a union or a scalar. */
struct psc_type_node *psc_type_descend(struct psc_type_graph *graph, struct psc_type_node *type,
                                       uint64_t *offset);

/* Whether it is a class without data, such as an allocator, whose address is that of something else. */
bool psc_type_is_empty(struct psc_type_graph *graph, struct psc_type_node *type);

/* Whether the type ends in an array that runs past its size. */
bool psc_type_is_open_ended(struct psc_type_graph *graph, struct psc_type_node *type);

/* Whether an `inner` starts at that offset in `outer`, other than in a union. */
bool psc_type_contains(struct psc_type_graph *graph, struct psc_type_node *outer, uint64_t offset,
                       struct psc_type_node *inner);

/* Whether `larger` starts with `smaller`: as a base, as its first member, or by repeating its members. */
bool psc_type_extends(struct psc_type_graph *graph, struct psc_type_node *larger,
                      struct psc_type_node *smaller);

/* As pair<const K, V> and pair<K, V> do, which maps use for the same element. */
bool psc_types_differ_in_const(const struct psc_type_node *a, const struct psc_type_node *b);

/* Whether they are the same struct, or scalars that differ at most in their names. */
bool psc_type_equivalent(struct psc_type_graph *graph, struct psc_type_node *a, struct psc_type_node *b);

/* What the pointer at that offset points to, or NULL. */
struct psc_type_node *psc_type_pointee_at(struct psc_type_graph *graph, struct psc_type_node *type,
                                          uint64_t offset);

bool psc_type_has_void_pointer_at(struct psc_type_graph *graph, struct psc_type_node *type, uint64_t offset);

/* An access of `width` bytes at `offset` plus a multiple of `stride`. A width of 0 matches any member. */
struct psc_access_shape {
    int64_t offset;
    uint64_t stride;
    uint32_t width;
};

struct psc_fit {
    uint64_t offset; /* within the type, with the indexes of its arrays at 0 */
    uint8_t cause;   /* enum psc_untyped */
    bool is_exact;   /* it starts a scalar of its width */
    bool is_bit_field;
    bool steps_by_one; /* its stride is the size of an array's element */
    bool is_in_bytes;  /* it is in an array of bytes, which may hold anything */
};

/* Where an access falls in one instance of a type. */
struct psc_fit psc_type_fit(struct psc_type_graph *graph, struct psc_type_node *type,
                            struct psc_access_shape shape);

/* What users see: data_type.c. */

const struct psc_data_type *psc_type_publish(struct psc_type_graph *graph, struct psc_type_node *node);

/* A scalar under the name of the variable or array that it is in. */
const struct psc_data_type *psc_type_publish_scalar(struct psc_type_graph *graph, struct psc_type_node *node,
                                                    const char *name);

/* Formats a string that lasts as long as the graph. */
const char *psc_type_graph_text(struct psc_type_graph *graph, const char *format, ...) PSC_PRINTF(2);

/* Declares `name` with a type, as C does but without keywords and qualifiers. */
void psc_type_declare(struct psc_debug_module *module, Dwarf_Die *type, const char *name,
                      char text[PSC_MAX_TYPE_NAME_SIZE]);

#endif
