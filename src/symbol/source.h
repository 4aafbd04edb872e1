/* Files, lines and inlined calls from a binary's DWARF. */
#ifndef PSC_SYMBOL_SOURCE_H
#define PSC_SYMBOL_SOURCE_H

#include "symbol/binary.h"

enum { PSC_MAX_INLINE_DEPTH = 63 };

struct psc_scope {
    uint64_t start, end;
    Dwarf_Die entry;
    struct psc_scopes *functions; /* of a compilation unit, once they have been needed */
};

/* Sorted by address. Zero is an index that has not been built. */
struct psc_scopes {
    struct psc_scope *items;
    size_t count, capacity;
    bool is_built;
};

struct psc_source_index {
    struct psc_scopes units;
    PSC_ARRAY(struct psc_scopes *) function_lists;
};

/* The strings belong to the binary, and are NULL where they are not known. */
struct psc_source_place {
    const char *function; /* of an inlined call only, as the linker knows it */
    const char *file;
    uint32_t line;
};

/* The inlined calls at an address, the innermost first, and last the function that holds them all. */
struct psc_source_places {
    struct psc_source_place items[PSC_MAX_INLINE_DEPTH + 1];
    size_t count;
    const char *directory; /* where the compiler ran, which relative files start from; or NULL */
};

/* Always gives at least one place. 0 or a shortage. */
int psc_source_find(struct psc_source_index *index, struct psc_binary *binary, uint64_t address,
                    struct psc_source_places *places);
void psc_source_index_release(struct psc_source_index *index);

#endif
