/* Files, lines and inlined calls from a binary's DWARF. */
#ifndef PSC_SYMBOL_SOURCE_H
#define PSC_SYMBOL_SOURCE_H

#include "symbol/binary.h"

enum { PSC_MAX_INLINE_DEPTH = 63 };

/* The strings belong to the binary, and are NULL where they are not known. */
struct psc_source_place {
    const char *function; /* of an inlined call only: as the linker knows it, or else with its scopes */
    const char *file;
    uint32_t line;
};

/* The inlined calls at an address, the innermost first, and last the function that holds them all. */
struct psc_source_places {
    struct psc_source_place items[PSC_MAX_INLINE_DEPTH + 1];
    size_t count;
    const char *directory; /* where the compiler ran, which relative files start from; or NULL */
};

/* These always give at least one place, and return 0 or a lack of resources. */
int psc_source_find(struct psc_binary *binary, uint64_t address, struct psc_source_places *places);

/* Only the innermost file and line, which is much cheaper. */
int psc_source_find_line(struct psc_binary *binary, uint64_t address, struct psc_source_places *places);

/*
 * The unit and the DW_TAG_subprogram that hold `address`; under split DWARF, those of the .dwo file. 1, or 0
 * if there are none, or a lack of resources.
 */
int psc_binary_scope(struct psc_binary *binary, uint64_t address, Dwarf_Die *unit, Dwarf_Die *function);

void psc_source_index_free(struct psc_source_index *index);

#endif
