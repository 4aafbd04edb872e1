/* Finding a type by the name that a programmer would write. */
#include "symbol/type.h"

#include "symbol/binary.h"

#include <dwarf.h>
#include <string.h>

enum match {
    MATCH_NONE,
    MATCH_SUFFIX, /* the type is in further scopes than were named */
    MATCH_EXACT,
};

struct psc_scope {
    const struct psc_scope *outer;
    const char *name;
    int depth;
    bool is_optional; /* an inline namespace */
};

struct search {
    const char *name;
    bool is_tag;          /* the name came after "struct" or the like */
    bool enter_functions; /* the slow way, for local types */
    Dwarf *dwarfs[2];

    struct psc_layout *best, candidate;
    enum match best_match;
    bool is_ambiguous;

    const void *declaration; /* the latest that matched, which a definition elsewhere may refer to */
    enum match declaration_match;
    const char *opaque_tag; /* a typedef matched, but its unit only declares this struct */
    bool program_has_dwarf, lacks_split_unit;
    size_t modules;
};

static enum match match_name(const char *wanted, const char *name, const struct psc_scope *scope)
{
    size_t length = strlen(wanted);
    if (!name || !psc_type_name_take(wanted, &length, name))
        return MATCH_NONE;
    for (; scope->outer; scope = scope->outer) {
        size_t rest = length;
        if (*scope->name && psc_type_name_take(wanted, &rest, "::") &&
            psc_type_name_take(wanted, &rest, scope->name))
            length = rest;
        else if (!scope->is_optional)
            return length == 0 ? MATCH_SUFFIX : MATCH_NONE;
    }
    psc_type_name_take(wanted, &length, "::");
    return length == 0 ? MATCH_EXACT : MATCH_NONE;
}

/* Names are left out: two compilers spell the same class differently. */
static bool same_layout(const struct psc_layout *a, const struct psc_layout *b)
{
    if (a->size != b->size || a->members.count != b->members.count)
        return false;
    for (size_t i = 0; i < a->members.count; i++) {
        const struct psc_layout_member *x = &a->members.items[i], *y = &b->members.items[i];
        if (x->offset != y->offset || x->size != y->size)
            return false;
    }
    return true;
}

static enum match match_type(struct search *search, Dwarf_Die *type, const struct psc_scope *scope)
{
    Dwarf_Attribute attribute;
    Dwarf_Die declaration;
    const enum match match = match_name(search->name, dwarf_diename(type), scope);
    if (match != MATCH_NONE && dwarf_hasattr(type, DW_AT_declaration)) {
        search->declaration = type->addr;
        search->declaration_match = match;
    }
    if (dwarf_formref_die(dwarf_attr(type, DW_AT_specification, &attribute), &declaration))
        return declaration.addr == search->declaration ? search->declaration_match : MATCH_NONE;
    return match;
}

static int consider(struct search *search, Dwarf_Die *type, const struct psc_scope *scope)
{
    const enum match match = match_type(search, type, scope);
    if (match == MATCH_NONE || match < search->best_match)
        return 0;
    psc_layout_release(&search->candidate);
    const int error = psc_layout_flatten(&search->candidate, type, search->name, false);
    if (error < 0)
        return error;

    Dwarf_Die peeled;
    if (search->candidate.size == 0) {
        if (dwarf_tag(type) == DW_TAG_typedef && dwarf_peel_type(type, &peeled) == 0)
            search->opaque_tag = dwarf_diename(&peeled);
    } else if (match == search->best_match) {
        search->is_ambiguous |= !same_layout(search->best, &search->candidate);
    } else {
        psc_layout_release(search->best);
        *search->best = search->candidate;
        search->candidate = (struct psc_layout){0};
        search->best_match = match;
        search->is_ambiguous = false;
    }
    return 0;
}

static int search_children(struct search *search, Dwarf_Die *parent, const struct psc_scope *scope);

static int enter(struct search *search, Dwarf_Die *die, const struct psc_scope *outer)
{
    const char *name = dwarf_diename(die);
    const struct psc_scope scope = {outer, name ? name : "", outer->depth + 1,
                                    !name || dwarf_hasattr(die, DW_AT_export_symbols)};
    return dwarf_haschildren(die) > 0 && scope.depth <= PSC_MAX_TYPE_DEPTH
               ? search_children(search, die, &scope)
               : 0;
}

static int search_die(struct search *search, Dwarf_Die *die, const struct psc_scope *scope)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type: {
        const int error = consider(search, die, scope);
        return error < 0 ? error : enter(search, die, scope);
    }
    case DW_TAG_typedef:
        return search->is_tag ? 0 : consider(search, die, scope);
    case DW_TAG_namespace:
        return enter(search, die, scope);
    case DW_TAG_subprogram:
    case DW_TAG_lexical_block:
        return search->enter_functions ? enter(search, die, scope) : 0;
    default:
        return 0;
    }
}

static int search_children(struct search *search, Dwarf_Die *parent, const struct psc_scope *scope)
{
    Dwarf_Die child;
    int error = 0;
    for (int end = dwarf_child(parent, &child); !end && !error; end = dwarf_siblingof(&child, &child))
        error = search_die(search, &child, scope);
    return error;
}

static int search_units(struct search *search)
{
    int error = 0;
    for (size_t i = 0; i < PSC_COUNT_OF(search->dwarfs) && search->dwarfs[i]; i++) {
        Dwarf_CU *unit = NULL;
        Dwarf_Die root, split;
        uint8_t type;
        while (!error && dwarf_get_units(search->dwarfs[i], unit, &unit, NULL, &type, &root, &split) == 0) {
            Dwarf_Die *top = type == DW_UT_skeleton ? &split : &root;
            search->lacks_split_unit |= !top->addr;
            if (top->addr)
                error = search_children(search, top, &(struct psc_scope){0});
        }
    }
    return error;
}

static int search_dwarf(void *context)
{
    struct search *search = context;
    search->opaque_tag = NULL;
    search->enter_functions = false;
    int error = search_units(search);
    if (error < 0 || search->best_match != MATCH_NONE)
        return error;
    if (search->opaque_tag) {
        search->name = search->opaque_tag;
        search->is_tag = true;
    }
    search->enter_functions = true;
    return search_units(search);
}

/* 1 once the type is found. */
static int search_binary(struct search *search, struct psc_binary *binary)
{
    const char *name = search->name;
    const bool is_tag = search->is_tag;
    int error = psc_binary_dwarf(binary, &search->dwarfs[0]);
    if (error == 0 && search->dwarfs[0]) {
        search->dwarfs[1] = binary->shared_dwarf;
        search->program_has_dwarf |= search->modules == 0;
        error = psc_with_dwarf(search_dwarf, search);
    }
    search->name = name;
    search->is_tag = is_tag;
    search->modules++;
    psc_binary_free(binary);
    return error < 0 ? error : search->best_match != MATCH_NONE;
}

static int search_own_module(const char *path, void *context)
{
    struct search *search = context;
    struct psc_binary *binary = psc_binary_open(path, NULL);
    if (binary)
        return search_binary(search, binary);
    const int error = psc_negative_errno();
    return search->modules == 0 || psc_is_out_of_resources(error) ? error : 0;
}

static int search_file(struct search *search, const char *path)
{
    struct psc_binary *binary = psc_binary_open(path, NULL);
    if (!binary)
        return psc_negative_errno();
    GElf_Ehdr header;
    if (gelf_getehdr(binary->image.elf, &header) && header.e_type != ET_REL)
        return search_binary(search, binary);
    psc_binary_free(binary);
    return psc_fail(ENOEXEC, "cannot load a type from %s: it is not linked; name the program or library",
                    path);
}

static const char *skip_keyword(const char *name)
{
    static const char *const keywords[] = {"struct ", "class ", "union "};
    for (size_t i = 0; i < PSC_COUNT_OF(keywords); i++)
        if (strncmp(name, keywords[i], strlen(keywords[i])) == 0)
            return name + strlen(keywords[i]);
    return name;
}

static int refuse(int code, const char *name, const char *where, const char *reason)
{
    return psc_fail(code,
                    "cannot load type '%.300s': %s %s, or describe the type with psc_analyzer_add_type()",
                    name, where, reason);
}

static int judge(const struct search *search, const char *name, const char *where)
{
    if (search->is_ambiguous)
        return refuse(ENOTUNIQ, name, where,
                      "has several layouts of that name; give its namespace and template arguments");
    if (search->best_match != MATCH_NONE)
        return 0;
    if (!search->program_has_dwarf)
        return refuse(ENODATA, name, where, "has no debug information; add -g");
    if (search->lacks_split_unit)
        return refuse(ENODATA, name, where,
                      "has debug information in .dwo files that are missing; put them where they were built");
    if (strchr(name, '<'))
        return refuse(ENOENT, name, where,
                      "has no such name in its debug information, where template arguments have their "
                      "defaults and no typedefs; leave them out, name a typedef of the whole");
    return refuse(ENOENT, name, where,
                  "does not define it in its debug information; add -g where it is used");
}

int psc_layout_read(struct psc_layout *layout, const char *name, const char *path)
{
    const char *bare_name = skip_keyword(name);
    struct search search = {.name = bare_name, .is_tag = bare_name != name, .best = layout};
    int error = path ? search_file(&search, path) : psc_each_own_module(search_own_module, &search);
    psc_layout_release(&search.candidate);
    if (error >= 0)
        error = judge(&search, name, path ? path : "this program");
    if (error < 0)
        psc_layout_release(layout);
    return error;
}
