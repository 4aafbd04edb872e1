/* What is looked up by name or address in one module's DWARF and ELF tables. Units are read as they are
 * needed, so the cost follows the sampled code. Call everything within psc_with_dwarf(). */
#ifndef PSC_ACCESS_MODULE_H
#define PSC_ACCESS_MODULE_H

#include "base/map.h"
#include "insn/cfg.h"
#include "symbol/binary.h"

/* A namespace or class, by the bytes that its entry and its children take in the section. */
struct psc_named_scope {
    const void *start, *last;
    const char *name;
    uint32_t parent;
};

struct psc_struct_definition {
    Dwarf_Die entry;
    uint32_t next; /* with the same name */
};

/* A struct whose own name is missing or private, and the typedef that people know it by. */
struct psc_struct_alias {
    const void *type;
    Dwarf_Die alias;
};

struct psc_unit {
    const void *root;
    PSC_ARRAY(struct psc_named_scope) scopes;
    PSC_ARRAY(Dwarf_Die) imports;
    PSC_ARRAY(Dwarf_Die) lost_variables; /* static ones that were optimized away */
    uint32_t first_definition, definition_count;
    bool has_read_imports;
    uint32_t visitor; /* the last search that came by */
};

/* For a thread-local one, `address` is the offset in the module's block. */
struct psc_global {
    uint64_t address;
    uint64_t piece; /* the offset in the variable of what is at that address */
    bool is_thread_local;
    Dwarf_Die entry;
};

struct psc_data_symbol {
    uint64_t address, size;
    bool is_thread_local, is_local;
    const char *name;
};

struct psc_relocation {
    uint64_t address, value;
    const char *name; /* of its symbol, or NULL */
    uint8_t kind;     /* enum psc_relocation_kind; OTHER if another module defines the symbol */
};

struct psc_debug_module {
    struct psc_binary *binary;
    const struct psc_arch *arch;
    Dwarf *dwarf;     /* or NULL */
    bool *has_failed; /* set for lack of memory, after which lookups find nothing */
    bool is_position_dependent;
    uint64_t start, end; /* of its segments */
    int64_t tls_start;

    PSC_ARRAY(struct psc_unit *) units;
    PSC_ARRAY(struct psc_struct_definition) definitions;
    PSC_ARRAY(struct psc_global) globals;
    PSC_ARRAY(Dwarf_Die) declarations; /* of globals that have no address in DWARF */
    PSC_ARRAY(struct psc_struct_alias) aliases;
    struct psc_map unit_index, definition_index, global_index, alias_index, declaration_index;
    Dwarf_CU *last_read; /* in the search through all units */
    bool has_read_all;
    uint32_t searches; /* counts those through a unit and its imports */

    PSC_ARRAY(struct psc_data_symbol) symbols;
    PSC_ARRAY(struct psc_relocation) relocations; /* of the global offset table */
    bool has_read_symbols, has_read_relocations;
};

/* Fills in the rest from `binary` and `arch`. */
void psc_debug_module_init(struct psc_debug_module *module);
void psc_debug_module_release(struct psc_debug_module *module);

/* The data object around an address, or NULL. */
const struct psc_data_symbol *psc_debug_symbol(struct psc_debug_module *module, uint64_t address,
                                               bool is_thread_local);

/* What the loader puts into a slot of the global offset table, or NULL. */
const struct psc_relocation *psc_debug_relocation(struct psc_debug_module *module, uint64_t address);

/* The unit that holds an entry, or NULL. */
struct psc_unit *psc_debug_unit(struct psc_debug_module *module, Dwarf_Die *entry);
void psc_debug_release_units(struct psc_debug_module *module);

enum { PSC_MAX_TYPE_NAME_SIZE = 4096 };

/* An entry's name with its namespaces and classes; "" if it has none. */
void psc_debug_qualified_name(struct psc_debug_module *module, Dwarf_Die *entry,
                              char name[PSC_MAX_TYPE_NAME_SIZE]);

/* The first typedef of a struct that has no name, or one that starts with an underscore. */
bool psc_debug_alias(struct psc_debug_module *module, Dwarf_Die *type, Dwarf_Die *alias);

/* Replaces a struct's declaration by its definition. False if there is none, or in C several that differ. */
bool psc_debug_define(struct psc_debug_module *module, Dwarf_Die *type);

/* Takes note of a variable if it has a fixed address. True if so, unless it is thread-local. */
bool psc_debug_add_global(struct psc_debug_module *module, Dwarf_Die *variable);

/* The variable of a symbol, looking first in the unit of `near`, which may be NULL. */
bool psc_debug_global(struct psc_debug_module *module, const struct psc_data_symbol *symbol, Dwarf_Die *near,
                      struct psc_global *variable);

#endif
