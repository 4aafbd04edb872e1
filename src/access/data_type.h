/* A type that a program accesses, as its debug information describes it. */
#ifndef PSC_ACCESS_DATA_TYPE_H
#define PSC_ACCESS_DATA_TYPE_H

#include "symbol/type.h"

/* Types with the same name, size and members are one, whichever unit or module defines them.
 *
 * A scalar is named after where it was found, and has one member: "double a[]" has "a[]", and so do
 * "char *Row.tags[]" and the global "int done". */
struct psc_data_type {
    uint32_t id;      /* counts from 0 */
    const char *name; /* with its scopes, and without default template arguments */
    uint64_t size;    /* without a flexible array */
    bool is_scalar;
    bool is_bytes;    /* a scalar of one byte, which programs use for memory of any type */
    bool is_system;   /* declared in a system header, so the user cannot change it */
    const char *file; /* or NULL */
    uint32_t line;
    /* Nested structs, bases and a container's storage are opened. A flexible array has the size of one
     * element, and so may end after `size`. */
    struct psc_layout layout;
};

/* The name of the member around an offset; NULL in a hole. */
const char *psc_data_type_member(const struct psc_data_type *type, uint64_t offset);

/* Whether a source file, which may be NULL, came with the compiler or an installed library. */
bool psc_is_system_header(const char *file);

/* A member as it is declared, or a base class. */
struct psc_declared_member {
    char *name;        /* "" if it has none */
    char *declaration; /* "uint32_t flags : 3" or "char (*rows)[8]", without the semicolon; a base's name */
    uint64_t offset, size,
        alignment;                 /* of a bit field: the bytes that it touches, and its type's alignment */
    uint32_t bit_offset, bit_size; /* from `offset`; both 0 unless it is a bit field */
    bool is_base, is_struct, is_vtable_pointer, is_flexible;
    bool is_link;                /* it points to another instance of the type */
    bool has_explicit_alignment; /* which `declaration` includes */
};

/* Zero is an empty one. */
struct psc_declaration {
    const char *keyword; /* "struct", "class" or "union" */
    uint64_t alignment;
    bool is_cpp, is_packed, has_virtual_base;
    bool is_typedef;                               /* the struct has no tag, and its name is a typedef's */
    PSC_ARRAY(struct psc_declared_member) members; /* in the order of the source */
};

/* Fills an empty declaration, which has no members for a scalar. 0 or -ENOMEM. */
int psc_data_type_declaration(const struct psc_data_type *type, struct psc_declaration *declaration);
void psc_declaration_release(struct psc_declaration *declaration);

#endif
