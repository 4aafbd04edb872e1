/* The kernel's functions, from /proc/kallsyms or a copy of it. */
#ifndef PSC_SYMBOL_KERNEL_SYMBOLS_H
#define PSC_SYMBOL_KERNEL_SYMBOLS_H

#include "symbol/function_table.h"
#include "symbol/text_file.h"

/* Zero is an empty one. */
struct psc_kernel_symbols {
    struct psc_text_file text;
    struct psc_function_table functions;
    uint64_t text_address, stext_address; /* of _text and _stext, which recordings give for reference */
    uint64_t etext_address;
    bool has_been_sought;
};

/*
 * The kernel is slow to list its symbols, so unless `is_whole` this stops at the end of its own code, before
 * data and modules. Fails with EACCES if the kernel hides its addresses from this user.
 */
int psc_kernel_symbols_read(struct psc_kernel_symbols *symbols, const char *path, bool is_whole);
void psc_kernel_symbols_release(struct psc_kernel_symbols *symbols);

/* The loadable module that holds one of those functions, such as "[xfs]"; "" for the kernel proper. */
const char *psc_kernel_function_owner(const struct psc_symbol *function);

#endif
