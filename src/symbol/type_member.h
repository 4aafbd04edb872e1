/* The DWARF entries of types and their members. Call everything within psc_with_dwarf(). */
#ifndef PSC_SYMBOL_TYPE_MEMBER_H
#define PSC_SYMBOL_TYPE_MEMBER_H

#include <elfutils/libdw.h>
#include <stdbool.h>

/* Both look through DW_AT_abstract_origin and DW_AT_specification. */
bool psc_die_number(Dwarf_Die *die, unsigned attribute, uint64_t *value);
bool psc_die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

/* Goes through typedefs, qualifiers and the stubs that stand for type units. False for void. */
bool psc_die_peel(Dwarf_Die *type);

/* The same, and from a container's raw storage to the type that it holds. */
bool psc_die_open(Dwarf_Die *type);

bool psc_die_is_struct(Dwarf_Die *type); /* or class */
bool psc_die_has_members(Dwarf_Die *type);

/* Of a peeled type. False if it is only declared, or is an array without a length. */
bool psc_die_size(Dwarf_Die *type, uint64_t *size);

/* DWARF gives it only where the source does. Otherwise it follows from the members, as in the ABI. */
uint64_t psc_die_alignment(Dwarf_Die *type);

/* A data member or a base class. */
struct psc_die_member {
    const char *name;      /* or NULL */
    Dwarf_Die entry;       /* zero for a member that a library lays out by itself */
    Dwarf_Die type;        /* as declared; with `count`, that of an element */
    uint64_t offset, size; /* of a bit field, the bytes that it touches; 0 for a virtual base */
    uint64_t count;        /* 0, but for an array that has no type of its own */
    uint64_t element_size; /* of a flexible array, whose `size` is 0 */
    uint32_t bit_offset, bit_size;
    bool is_base, is_virtual_base, is_flexible;
};

/* Abseil's B-tree declares its nodes as empty, and computes where their parts are. */
struct psc_btree_node {
    Dwarf_Die pointer, field, slot;
    uint64_t field_size, slots_offset, slot_size, slot_count, size;
};

struct psc_member_cursor {
    Dwarf_Die parent, next;
    bool has_next, is_btree_node;
    unsigned index;
    struct psc_btree_node btree;
};

void psc_members_begin(struct psc_member_cursor *cursor, Dwarf_Die *type);
bool psc_members_next(struct psc_member_cursor *cursor, struct psc_die_member *member);

/* What the libraries' sources say and their DWARF does not. */
bool psc_library_stored_type(Dwarf_Die *storage, Dwarf_Die *stored);
bool psc_library_btree_node(Dwarf_Die *type, struct psc_btree_node *node);
bool psc_library_btree_member(const struct psc_btree_node *node, unsigned index,
                              struct psc_die_member *member);

#endif
