/* The names of inlined functions. gcc gives those with internal linkage no mangled name to tell them apart.
 */
#ifndef PSC_SYMBOL_SCOPED_NAME_H
#define PSC_SYMBOL_SCOPED_NAME_H

#include "base/alloc.h"
#include "base/map.h"

#include <elfutils/libdw.h>

struct psc_scoped_name {
    const void *entry;
    char *text;
};

/* Zero is an empty set. */
struct psc_scoped_names {
    PSC_ARRAY(struct psc_scoped_name) all;
    struct psc_map by_entry;
};

/*
 * Sets `*name` to the linker's name, or else to one such as "(anonymous namespace)::Reader::operator()"; NULL
 * if it has none. Call it within psc_with_dwarf(). 0 or -ENOMEM.
 */
int psc_inlined_name(struct psc_scoped_names *names, Dwarf_Die *call, const char **name);
void psc_scoped_names_release(struct psc_scoped_names *names);

#endif
