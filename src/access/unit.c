/* The scopes, structs and global variables of DWARF units. The bodies of functions are not read. */
#include "access/module.h"

#include "base/number.h"
#include "symbol/type_member.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_SCOPE_DEPTH = 64 };

struct key {
    const struct psc_debug_module *module;
    const void *pointer;
    uint64_t address;
    bool is_thread_local, is_external;
};

void psc_debug_release_units(struct psc_debug_module *module)
{
    PSC_EACH (unit, &module->units) {
        psc_array_release(&(*unit)->scopes);
        psc_array_release(&(*unit)->imports);
        psc_array_release(&(*unit)->lost_variables);
        free(*unit);
    }
    psc_array_release(&module->units);
    psc_array_release(&module->definitions);
    psc_array_release(&module->globals);
    psc_array_release(&module->declarations);
    psc_map_release(&module->declaration_index);
    psc_array_release(&module->aliases);
    psc_map_release(&module->alias_index);
    psc_map_release(&module->unit_index);
    psc_map_release(&module->definition_index);
    psc_map_release(&module->global_index);
}

static bool is_definition_of(const void *context, uint32_t index)
{
    const struct key *key = context;
    return strcmp(dwarf_diename(&key->module->definitions.items[index].entry), key->pointer) == 0;
}

static uint32_t first_definition(const struct psc_debug_module *module, const char *name)
{
    return psc_map_find(&module->definition_index, psc_hash_bytes(name, strlen(name)), is_definition_of,
                        &(struct key){.module = module, .pointer = name});
}

static int add_definition(struct psc_debug_module *module, Dwarf_Die *entry)
{
    const char *name = dwarf_diename(entry);
    const uint32_t index = (uint32_t)module->definitions.count;
    const uint32_t first = name ? first_definition(module, name) : PSC_MAP_NONE;
    if (psc_array_push(&module->definitions, (struct psc_struct_definition){*entry, PSC_NO_INDEX}) < 0)
        return -ENOMEM;
    if (first == PSC_MAP_NONE)
        return name ? psc_map_add(&module->definition_index, psc_hash_bytes(name, strlen(name)), index) : 0;
    module->definitions.items[index].next = module->definitions.items[first].next;
    module->definitions.items[first].next = index;
    return 0;
}

static bool is_alias(const void *context, uint32_t index)
{
    const struct key *key = context;
    return key->module->aliases.items[index].type == key->pointer;
}

static uint32_t find_alias(const struct psc_debug_module *module, const Dwarf_Die *type)
{
    return psc_map_find(&module->alias_index, psc_hash_u64((uintptr_t)type->addr, 0), is_alias,
                        &(struct key){.module = module, .pointer = type->addr});
}

static bool needs_alias(Dwarf_Die *type)
{
    const char *name = dwarf_diename(type);
    return !name || (name[0] == '_' && !strchr(name, '<'));
}

static int add_alias(struct psc_debug_module *module, Dwarf_Die *alias)
{
    Dwarf_Die type;
    if (!psc_die_follow(alias, DW_AT_type, &type) || !psc_die_has_members(&type) || !needs_alias(&type) ||
        find_alias(module, &type) != PSC_MAP_NONE)
        return 0;
    if (psc_array_push(&module->aliases, (struct psc_struct_alias){type.addr, *alias}) < 0)
        return -ENOMEM;
    return psc_map_add(&module->alias_index, psc_hash_u64((uintptr_t)type.addr, 0),
                       module->aliases.count - 1);
}

bool psc_debug_alias(struct psc_debug_module *module, Dwarf_Die *type, Dwarf_Die *alias)
{
    const uint32_t index =
        needs_alias(type) && psc_debug_unit(module, type) ? find_alias(module, type) : PSC_MAP_NONE;
    if (index != PSC_MAP_NONE)
        *alias = module->aliases.items[index].alias;
    return index != PSC_MAP_NONE;
}

static bool is_global(const void *context, uint32_t index)
{
    const struct key *key = context;
    const struct psc_global *global = &key->module->globals.items[index];
    return global->address == key->address && global->is_thread_local == key->is_thread_local;
}

static uint32_t find_global(const struct psc_debug_module *module, uint64_t address, bool is_thread_local)
{
    return psc_map_find(&module->global_index, psc_hash_u64(address, 0), is_global,
                        &(struct key){module, NULL, address, is_thread_local, false});
}

static bool read_address(Dwarf_Attribute *location, Dwarf_Op *op, uint64_t *address)
{
    Dwarf_Attribute indexed;
    *address = op->number;
    if (op->atom == DW_OP_addr || op->atom == DW_OP_const8u || op->atom == DW_OP_const4u)
        return true;
    const bool is_indexed = op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index ||
                            op->atom == DW_OP_constx || op->atom == DW_OP_GNU_const_index;
    return is_indexed && dwarf_getlocation_attr(location, op, &indexed) == 0 &&
           (dwarf_formaddr(&indexed, address) == 0 || dwarf_formudata(&indexed, address) == 0);
}

/* True if the piece has a fixed address, unless it is thread-local. */
static bool add_piece(struct psc_debug_module *module, Dwarf_Attribute *location, Dwarf_Op *ops, size_t count,
                      struct psc_global global)
{
    if (count == 0 || count > 2 || !read_address(location, ops, &global.address))
        return false;
    if (count == 2) {
        global.is_thread_local =
            ops[1].atom == DW_OP_form_tls_address || ops[1].atom == DW_OP_GNU_push_tls_address;
        if (ops[1].atom == DW_OP_plus_uconst)
            global.address += ops[1].number;
        else if (!global.is_thread_local)
            return false;
    }
    if (find_global(module, global.address, global.is_thread_local) == PSC_MAP_NONE)
        *module->has_failed |= psc_array_push(&module->globals, global) < 0 ||
                               psc_map_add(&module->global_index, psc_hash_u64(global.address, 0),
                                           module->globals.count - 1) < 0;
    return !global.is_thread_local;
}

/* clang gives each member of a static struct a place of its own. */
bool psc_debug_add_global(struct psc_debug_module *module, Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t count, first = 0;
    struct psc_global global = {.entry = *variable};
    bool is_added = false;
    if (!dwarf_attr(variable, DW_AT_location, &location) || dwarf_getlocation(&location, &ops, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (ops[i].atom != DW_OP_piece)
            continue;
        is_added |= add_piece(module, &location, ops + first, i - first, global);
        global.piece += ops[i].number;
        first = i + 1;
    }
    return add_piece(module, &location, ops + first, count - first, global) || is_added;
}

static const char *linker_name(Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(variable, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(variable);
}

static bool is_declaration(const void *context, uint32_t index)
{
    const struct key *key = context;
    Dwarf_Die *variable = &key->module->declarations.items[index];
    return strcmp(linker_name(variable), key->pointer) == 0 &&
           dwarf_hasattr_integrate(variable, DW_AT_external) == key->is_external;
}

static uint32_t find_declaration(const struct psc_debug_module *module, const char *name, bool is_external)
{
    return psc_map_find(&module->declaration_index, psc_hash_bytes(name, strlen(name)), is_declaration,
                        &(struct key){.module = module, .pointer = name, .is_external = is_external});
}

/* An extern declaration spares the search for the definition. And gcc gives no usable address for a
 * thread-local variable on arm64, or in split DWARF. */
static int add_declaration(struct psc_debug_module *module, Dwarf_Die *variable)
{
    const char *name = linker_name(variable);
    if (!name || dwarf_hasattr(variable, DW_AT_const_value) ||
        find_declaration(module, name, dwarf_hasattr_integrate(variable, DW_AT_external)) != PSC_MAP_NONE)
        return 0;
    if (psc_array_push(&module->declarations, *variable) < 0)
        return -ENOMEM;
    return psc_map_add(&module->declaration_index, psc_hash_bytes(name, strlen(name)),
                       module->declarations.count - 1);
}

static int read_children(struct psc_debug_module *module, struct psc_unit *unit, Dwarf_Die *parent,
                         uint32_t scope, int depth);

static int read_scope(struct psc_debug_module *module, struct psc_unit *unit, Dwarf_Die *entry,
                      uint32_t parent, int depth)
{
    if (dwarf_haschildren(entry) <= 0 || depth > MAX_SCOPE_DEPTH)
        return 0;
    const struct psc_named_scope scope = {entry->addr, entry->addr, dwarf_diename(entry), parent};
    if (psc_array_push(&unit->scopes, scope) < 0)
        return -ENOMEM;
    return read_children(module, unit, entry, (uint32_t)unit->scopes.count - 1, depth + 1);
}

static bool is_cpp(Dwarf_Die *entry)
{
    Dwarf_Die root;
    const int language = dwarf_diecu(entry, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11;
}

static bool is_lost(Dwarf_Die *variable)
{
    return !dwarf_hasattr(variable, DW_AT_location) && !dwarf_hasattr(variable, DW_AT_declaration) &&
           !dwarf_hasattr(variable, DW_AT_const_value) && !dwarf_hasattr_integrate(variable, DW_AT_external);
}

static int read_entry(struct psc_debug_module *module, struct psc_unit *unit, Dwarf_Die *entry,
                      uint32_t scope, int depth)
{
    Dwarf_Die imported;
    switch (dwarf_tag(entry)) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        if (!dwarf_hasattr(entry, DW_AT_declaration) && add_definition(module, entry) < 0)
            return -ENOMEM;
        return is_cpp(entry) ? read_scope(module, unit, entry, scope, depth) : 0;
    case DW_TAG_namespace:
    case DW_TAG_module:
        return read_scope(module, unit, entry, scope, depth);
    case DW_TAG_typedef:
        return scope == PSC_NO_INDEX ? add_alias(module, entry) : 0;
    case DW_TAG_variable:
        if (is_lost(entry) && psc_array_push(&unit->lost_variables, *entry) < 0)
            return -ENOMEM;
        return psc_debug_add_global(module, entry) ? 0 : add_declaration(module, entry);
    case DW_TAG_imported_unit:
        return psc_die_follow(entry, DW_AT_import, &imported) ? psc_array_push(&unit->imports, imported) : 0;
    default:
        return 0;
    }
}

static int read_children(struct psc_debug_module *module, struct psc_unit *unit, Dwarf_Die *parent,
                         uint32_t scope, int depth)
{
    Dwarf_Die child;
    const void *last = parent->addr;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        const size_t first_inner = unit->scopes.count;
        if (read_entry(module, unit, &child, scope, depth) < 0)
            return -ENOMEM;
        last = first_inner < unit->scopes.count ? unit->scopes.items[first_inner].last : child.addr;
    }
    if (scope != PSC_NO_INDEX)
        unit->scopes.items[scope].last = last;
    return 0;
}

static bool is_unit(const void *context, uint32_t index)
{
    const struct key *key = context;
    return key->module->units.items[index]->root == key->pointer;
}

struct psc_unit *psc_debug_unit(struct psc_debug_module *module, Dwarf_Die *entry)
{
    Dwarf_Die root;
    if (*module->has_failed || !dwarf_diecu(entry, &root, NULL, NULL))
        return NULL;
    const uint32_t hash = psc_hash_u64((uintptr_t)root.addr, 0);
    const uint32_t found = psc_map_find(&module->unit_index, hash, is_unit,
                                        &(struct key){.module = module, .pointer = root.addr});
    if (found != PSC_MAP_NONE)
        return module->units.items[found];

    struct psc_unit *unit = psc_array_reserve(&module->units, 1) < 0 ? NULL : psc_calloc(1, sizeof *unit);
    if (unit) {
        *unit = (struct psc_unit){.root = root.addr, .first_definition = (uint32_t)module->definitions.count};
        module->units.items[module->units.count++] = unit;
    }
    if (!unit || psc_map_add(&module->unit_index, hash, module->units.count - 1) < 0 ||
        read_children(module, unit, &root, PSC_NO_INDEX, 0) < 0) {
        *module->has_failed = true;
        return NULL;
    }
    unit->definition_count = (uint32_t)module->definitions.count - unit->first_definition;
    return unit;
}

/* dwz's shared file is reached through imports. */
static void read_with_imports(struct psc_debug_module *module, Dwarf_Die *root, int depth)
{
    struct psc_unit *unit = psc_debug_unit(module, root);
    if (!unit || unit->has_read_imports || depth > MAX_SCOPE_DEPTH)
        return;
    unit->has_read_imports = true;
    PSC_EACH (import, &unit->imports)
        read_with_imports(module, import, depth + 1);
}

static bool read_another_unit(struct psc_debug_module *module)
{
    Dwarf_Die root, split;
    uint8_t type;
    module->has_read_all |=
        *module->has_failed || dwarf_get_units(module->dwarf, module->last_read, &module->last_read, NULL,
                                               &type, &root, &split) != 0;
    if (module->has_read_all)
        return false;
    Dwarf_Die *top = type == DW_UT_skeleton ? &split : &root;
    if (top->addr)
        read_with_imports(module, top, 0);
    return true;
}

static uint32_t scope_around(const struct psc_unit *unit, const void *entry)
{
    size_t low = 0, high = unit->scopes.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (unit->scopes.items[middle].start < entry)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t scope = (uint32_t)low - 1;
    while (scope != PSC_NO_INDEX && unit->scopes.items[scope].last < entry)
        scope = unit->scopes.items[scope].parent;
    return scope;
}

static void append(char *text, const char *more)
{
    const size_t length = strlen(text);
    psc_snprintf(text + length, PSC_MAX_TYPE_NAME_SIZE - length, "%s", more);
}

static void append_scopes(const struct psc_unit *unit, uint32_t index, char *name)
{
    if (index == PSC_NO_INDEX)
        return;
    const struct psc_named_scope *scope = &unit->scopes.items[index];
    append_scopes(unit, scope->parent, name);
    if (scope->name) {
        append(name, scope->name);
        append(name, "::");
    }
}

void psc_debug_qualified_name(struct psc_debug_module *module, Dwarf_Die *entry,
                              char name[PSC_MAX_TYPE_NAME_SIZE])
{
    const char *own = dwarf_diename(entry);
    Dwarf_Die declaration = *entry;
    psc_die_follow(entry, DW_AT_specification, &declaration);
    const struct psc_unit *unit = own && is_cpp(entry) ? psc_debug_unit(module, &declaration) : NULL;
    name[0] = '\0';
    if (unit)
        append_scopes(unit, scope_around(unit, declaration.addr), name);
    append(name, own ? own : "");
}

static bool are_alike(Dwarf_Die *a, Dwarf_Die *b)
{
    uint64_t line_a = 0, line_b = 0;
    psc_die_number(a, DW_AT_decl_line, &line_a);
    psc_die_number(b, DW_AT_decl_line, &line_b);
    return dwarf_bytesize(a) == dwarf_bytesize(b) && line_a == line_b;
}

/* 1 if found, 0 if not, and -1 if the definitions so far differ. */
static int find_definition(struct psc_debug_module *module, Dwarf_Die *declaration, const char *name,
                           bool takes_first, Dwarf_Die *found)
{
    char other[PSC_MAX_TYPE_NAME_SIZE];
    int result = 0;
    for (uint32_t i = first_definition(module, dwarf_diename(declaration));
         i != PSC_NO_INDEX && !(result && takes_first); i = module->definitions.items[i].next) {
        Dwarf_Die entry = module->definitions.items[i].entry;
        psc_debug_qualified_name(module, &entry, other);
        if (strcmp(name, other) != 0)
            continue;
        if (result && !are_alike(found, &entry))
            return -1;
        *found = entry;
        result = 1;
    }
    return result;
}

/* C++ allows one definition of a name in a program, and C one in each file. */
bool psc_debug_define(struct psc_debug_module *module, Dwarf_Die *type)
{
    char name[PSC_MAX_TYPE_NAME_SIZE];
    Dwarf_Die found;
    psc_debug_qualified_name(module, type, name);
    const bool takes_first = strpbrk(name, ":<") || dwarf_tag(type) == DW_TAG_class_type;
    if (!name[0])
        return false;
    while (!(takes_first && find_definition(module, type, name, true, &found)) && read_another_unit(module))
        continue;
    if (find_definition(module, type, name, takes_first, &found) != 1)
        return false;
    *type = found;
    return true;
}

bool psc_debug_global(struct psc_debug_module *module, const struct psc_data_symbol *symbol, Dwarf_Die *near,
                      struct psc_global *variable)
{
    Dwarf_Die root;
    if (near && dwarf_diecu(near, &root, NULL, NULL))
        read_with_imports(module, &root, 0);
    do {
        const uint32_t defined = find_global(module, symbol->address, symbol->is_thread_local);
        uint32_t declared = defined != PSC_MAP_NONE || (symbol->is_local && !symbol->is_thread_local)
                                ? PSC_MAP_NONE
                                : find_declaration(module, symbol->name, !symbol->is_local);
        if (defined != PSC_MAP_NONE || declared != PSC_MAP_NONE) {
            *variable = defined != PSC_MAP_NONE
                            ? module->globals.items[defined]
                            : (struct psc_global){.entry = module->declarations.items[declared]};
            return true;
        }
    } while (read_another_unit(module));
    return false;
}
