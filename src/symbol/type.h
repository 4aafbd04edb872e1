/* The layouts of types, from DWARF. */
#ifndef PSC_SYMBOL_TYPE_H
#define PSC_SYMBOL_TYPE_H

#include "base/alloc.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

enum { PSC_MAX_TYPE_DEPTH = 128 }; /* of scopes, and of structs within structs */

struct psc_layout_member {
    char *name;
    uint64_t offset, size;
};

/* Zero is an empty one. The members are by offset and never overlap, but may share a name. */
struct psc_layout {
    uint64_t size;
    PSC_ARRAY(struct psc_layout_member) members;
};

/* Fills an empty layout from the file at `path`, or for NULL from the running program. */
int psc_layout_read(struct psc_layout *layout, const char *name, const char *path);
void psc_layout_release(struct psc_layout *layout);

/* If the first `*length` characters of `text` end in `name`, takes that off. The text may leave out the
 * name's template arguments, or spell them in another way. */
bool psc_type_name_take(const char *text, size_t *length, const char *name);

/* Shortens a C++ type's name in place: no default template arguments, no inline namespaces. */
void psc_type_name_shorten(char *name);

/* Fills an empty layout within psc_with_dwarf(). It stays empty if the type is only declared. A
 * flexible array is left out, or else has the size of one element. */
int psc_layout_flatten(struct psc_layout *layout, Dwarf_Die *type, const char *name,
                       bool with_flexible_array);

#endif
