#include "symbol/scoped_name.h"

#include "symbol/demangle.h"

#include <dwarf.h>
#include <stdio.h>

enum { MAX_DEPTH = 32 };

/* To the entry that this one is an instance or a definition of. libdw 0.188 knows only GNU's form of dwz's
 * links. */
static bool follow_origin(Dwarf_Die *entry)
{
    Dwarf_Attribute link;
    if (!dwarf_attr(entry, DW_AT_abstract_origin, &link) && !dwarf_attr(entry, DW_AT_specification, &link))
        return false;
    if (link.form == DW_FORM_ref_sup4)
        link.form = DW_FORM_GNU_ref_alt;
    Dwarf_Die target;
    if (!dwarf_formref_die(&link, &target))
        return false;
    *entry = target;
    return true;
}

static const char *inherited_string(Dwarf_Die entry, unsigned name)
{
    Dwarf_Attribute attribute;
    for (int i = 0; i < MAX_DEPTH && !dwarf_hasattr(&entry, name) && follow_origin(&entry);)
        i++;
    return dwarf_formstring(dwarf_attr(&entry, name, &attribute));
}

static const char *linker_name(Dwarf_Die *entry)
{
    const char *name = inherited_string(*entry, DW_AT_linkage_name);
    return name ? name : inherited_string(*entry, DW_AT_MIPS_linkage_name); /* before DWARF 4 */
}

/* Only the declaration stands among its scopes. */
static Dwarf_Die declaration_of(Dwarf_Die entry)
{
    for (int i = 0; i < MAX_DEPTH && follow_origin(&entry);)
        i++;
    return entry;
}

static bool is_scope(Dwarf_Die *entry)
{
    const int tag = dwarf_tag(entry);
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_subprogram;
}

/* Entries have no link to their parents. Children lie between their parent and its next sibling. */
static bool find_scope(Dwarf_Die *entry, Dwarf_Die *scope)
{
    Dwarf_Die parent, child;
    bool is_found = false;
    if (!dwarf_diecu(entry, &parent, NULL, NULL))
        return false;
    while (dwarf_child(&parent, &child) == 0) {
        for (Dwarf_Die next;
             child.addr < entry->addr && dwarf_siblingof(&child, &next) == 0 && next.addr <= entry->addr;)
            child = next;
        if (child.addr >= entry->addr)
            return is_found && child.addr == entry->addr;
        parent = child;
        if (is_scope(&parent)) {
            *scope = parent;
            is_found = true;
        }
    }
    return false;
}

struct name_key {
    const struct psc_scoped_names *names;
    const void *entry;
};

static bool is_name(const void *key, uint32_t index)
{
    const struct name_key *wanted = key;
    return wanted->names->all.items[index].entry == wanted->entry;
}

static const char *scoped_name(struct psc_scoped_names *names, Dwarf_Die entry, int depth);

/* A class without a name is most often a lambda's. Its line tells it from the others in the function. */
static char *make_name(struct psc_scoped_names *names, Dwarf_Die *entry, int depth)
{
    const char *mangled = dwarf_tag(entry) == DW_TAG_subprogram ? linker_name(entry) : NULL;
    if (mangled)
        return psc_demangle(mangled);
    Dwarf_Die scope;
    const char *prefix =
        depth < MAX_DEPTH && find_scope(entry, &scope) ? scoped_name(names, scope, depth + 1) : "";
    if (!prefix)
        return NULL;

    char unnamed[32] = "{unnamed type}";
    int line;
    if (dwarf_decl_line(entry, &line) == 0)
        snprintf(unnamed, sizeof unnamed, "{lambda at line %d}", line);
    const char *name = dwarf_diename(entry);
    if (!name)
        name = dwarf_tag(entry) == DW_TAG_namespace ? "(anonymous namespace)" : unnamed;
    return psc_strprintf("%s%s%s", prefix, *prefix ? "::" : "", name);
}

/* NULL for lack of memory. */
static const char *scoped_name(struct psc_scoped_names *names, Dwarf_Die entry, int depth)
{
    entry = declaration_of(entry);
    const uint32_t hash = psc_hash_u64((uintptr_t)entry.addr, 0);
    const uint32_t index =
        psc_map_find(&names->by_entry, hash, is_name, &(struct name_key){names, entry.addr});
    if (index != PSC_MAP_NONE)
        return names->all.items[index].text;
    char *text = make_name(names, &entry, depth);
    if (!text || psc_array_reserve(&names->all, 1) < 0 ||
        psc_map_add(&names->by_entry, hash, names->all.count) < 0) {
        free(text);
        return NULL;
    }
    names->all.items[names->all.count++] = (struct psc_scoped_name){entry.addr, text};
    return text;
}

int psc_inlined_name(struct psc_scoped_names *names, Dwarf_Die *call, const char **name)
{
    *name = linker_name(call);
    if (*name || !inherited_string(*call, DW_AT_name))
        return 0;
    *name = scoped_name(names, *call, 0);
    return *name ? 0 : -ENOMEM;
}

void psc_scoped_names_release(struct psc_scoped_names *names)
{
    PSC_EACH (name, &names->all)
        free(name->text);
    psc_array_release(&names->all);
    psc_map_release(&names->by_entry);
}
