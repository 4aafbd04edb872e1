/* Naming the stubs of the procedure linkage table after the functions that they jump to. */
#ifndef PSC_SYMBOL_PLT_H
#define PSC_SYMBOL_PLT_H

#include "symbol/function_table.h"

/* A slot of the global offset table that the dynamic linker fills in. */
struct psc_got_slot {
    uint64_t address;
    const char *name;  /* NULL for an ifunc of the same file */
    uint64_t resolver; /* of such an ifunc */
};

struct psc_plt_section {
    uint64_t start, size;
};

/* Zero is one that has not been read. */
struct psc_plt {
    PSC_ARRAY(struct psc_plt_section) sections;
    PSC_ARRAY(struct psc_got_slot) slots; /* by address, once a stub has been asked for */
    bool has_read_sections, has_read_slots;
};

struct psc_binary;

/* As psc_binary_function(), whose table of functions must have been read. */
int psc_plt_find(struct psc_binary *binary, uint64_t address, struct psc_symbol *stub);

#endif
