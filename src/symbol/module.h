/* What a recording says was mapped, matched with what is on this machine. */
#ifndef PSC_SYMBOL_MODULE_H
#define PSC_SYMBOL_MODULE_H

#include "base/map.h"
#include "symbol/kernel_symbols.h"
#include "symbol/source.h"

#include <perfscope/recording.h>

enum psc_module_kind {
    PSC_MODULE_FILE,
    PSC_MODULE_VDSO,
    PSC_MODULE_NAMELESS, /* anonymous memory, or an address in no mapping */
    PSC_MODULE_KERNEL,
    PSC_MODULE_LOADABLE, /* of the kernel */
};

/* A place in a module is its offset in the file; for the kernel and anonymous memory, its address. */
struct psc_module {
    enum psc_module_kind kind;
    char *path;
    struct psc_build_id build_id;
    uint64_t inode;
    uint32_t generation;
    uint64_t anchor;      /* the kernel's reference symbol, or a loadable module's start, when it ran */
    bool is_anchor_stext; /* and not _text */
    bool has_been_opened;

    /* Set by opening, and only if what was found is what ran. */
    struct psc_binary *binary;
    struct psc_source_index source;
    bool has_kernel_symbols;
    uint64_t kernel_shift; /* from its addresses then to those now */
};

/* Fill in the first four members and leave the rest zero. */
struct psc_modules {
    struct psc_search_paths search;
    const char *kallsyms; /* NULL for the running kernel's */
    const char *kernel_release;
    struct psc_build_id kernel_build_id;

    PSC_ARRAY(struct psc_module *) all;
    struct map by_identity;
    struct psc_kernel_symbols kernel;
    bool has_sought_kernel, has_unchecked_files;
    struct warnings warnings;
};

/* The same module for every mapping of the same file. NULL for lack of memory. */
struct psc_module *psc_modules_add(struct psc_modules *modules, const psc_mapping *mapping);

/* The same for a module of another set. */
struct psc_module *psc_modules_import(struct psc_modules *modules, const struct psc_module *other);
void psc_modules_release(struct psc_modules *modules);

static inline bool psc_module_is_kernel(const struct psc_module *module)
{
    return module->kind == PSC_MODULE_KERNEL || module->kind == PSC_MODULE_LOADABLE;
}

/* Looks for its file, once. What is missing or different leaves a warning. 0 or a shortage. */
int psc_module_open(struct psc_modules *modules, struct psc_module *module);

/* As psc_binary_function(), but for a place in an opened module, and with `start` as such a place. */
int psc_module_function(const struct psc_modules *modules, const struct psc_module *module, uint64_t offset,
                        struct psc_symbol *function);

#endif
