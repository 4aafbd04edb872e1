/* The functions of one module, by address. */
#ifndef PSC_SYMBOL_FUNCTION_TABLE_H
#define PSC_SYMBOL_FUNCTION_TABLE_H

#include "base/alloc.h"
#include "symbol/image.h"

/* In the module's own addresses, as its ELF file gives them. */
struct psc_symbol {
    uint64_t start, size;
    const char *name; /* as the linker knows it; NULL where only the unwind tables show the function */
    bool is_stub;     /* a PLT entry, which only jumps to the function of that name */
};

struct psc_function_entry {
    struct psc_symbol function;
    uint32_t to_enclosing; /* how many entries back the function is that this one lies inside; or 0 */
    uint8_t binding;       /* STB_* */
    bool is_unsized;       /* `size` is a bound, and the function ends where the next one starts */
};

/* Zero is an empty one. The names belong to whoever added them. */
struct psc_function_table {
    PSC_ARRAY(struct psc_function_entry) entries;
    PSC_ARRAY(struct psc_symbol) ifuncs; /* each at its resolver, which has a name of its own */
};

/* Adds the functions of an image's symbol tables. A closed image has none. */
int psc_function_table_add_image(struct psc_function_table *table, const struct psc_image *image);

/* The same for one table, which need not be a section. */
int psc_function_table_add_symbols(struct psc_function_table *table, Elf *elf, Elf_Data *symbols,
                                   psc_bytes names);

/* After the last addition: sorts, and keeps the best known of several names for one address. */
void psc_function_table_finish(struct psc_function_table *table);

const struct psc_function_entry *psc_function_table_find(const struct psc_function_table *table,
                                                         uint64_t address);

#endif
