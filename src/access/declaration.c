/* Types and members in the syntax of C and C++. */
#include "access/type_graph.h"

#include "base/number.h"
#include "symbol/type_member.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

enum { SIZE = PSC_MAX_TYPE_NAME_SIZE, MAX_DEPTH = 6, MAX_STEPS = 64 };

struct printer {
    struct psc_debug_module *module;
    bool for_source; /* and not for a report, which leaves out keywords and qualifiers */
    bool is_cpp;
    int depth;
};

static void declare(struct printer printer, Dwarf_Die *type, const char *name, char *text);

static void append(char *text, const char *more)
{
    const size_t length = strlen(text);
    psc_snprintf(text + length, SIZE - length, "%s", more);
}

static void prepend(char *text, const char *more)
{
    const size_t size = strlen(more), length = strlen(text);
    if (size + length >= SIZE)
        return;
    memmove(text + size, text, length + 1);
    memcpy(text, more, size); /* NOLINT(bugprone-not-null-terminated-result): the rest follows */
}

static void prepend_word(char *text, const char *word)
{
    prepend(text, text[0] ? " " : "");
    prepend(text, word);
}

/* dwz's partial units do not say; the first unit of the module that does stands in. */
static bool is_cpp(const struct psc_debug_module *module, Dwarf_Die *entry)
{
    Dwarf_Die root;
    int language = dwarf_diecu(entry, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
    for (Dwarf_CU *unit = NULL;
         language < 0 && dwarf_get_units(module->dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        language = dwarf_srclang(&root);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static const char *keyword_of(Dwarf_Die *type)
{
    const int tag = dwarf_tag(type);
    if (tag == DW_TAG_enumeration_type)
        return "enum";
    return tag == DW_TAG_union_type ? "union" : tag == DW_TAG_class_type ? "class" : "struct";
}

static void declare_member(struct printer printer, struct psc_die_member *member, char *text)
{
    char more[64];
    uint64_t alignment;
    declare(printer, &member->type, member->name && !member->is_base ? member->name : "", text);
    psc_snprintf(more, sizeof more, member->count ? "[%" PRIu64 "]" : " : %" PRIu64,
                 member->count ? member->count : member->bit_size);
    if (member->count || member->bit_size)
        append(text, more);
    /* Compilers repeat on a member the alignment of its type. */
    if (member->entry.addr && !member->is_base &&
        psc_die_number(&member->entry, DW_AT_alignment, &alignment) &&
        alignment > psc_die_alignment(&member->type)) {
        psc_snprintf(more, sizeof more, "%s(%" PRIu64 ")", printer.is_cpp ? "alignas" : "_Alignas",
                     alignment);
        prepend_word(text, more);
    }
}

/* A type without a name has to be written out. */
static void write_body(struct printer printer, Dwarf_Die *type, char *text)
{
    char part[SIZE];
    struct psc_member_cursor cursor;
    struct psc_die_member member;
    Dwarf_Die child;
    psc_snprintf(text, SIZE, "%s { ", keyword_of(type));
    for (psc_members_begin(&cursor, type); psc_members_next(&cursor, &member) && strlen(text) < SIZE - 1;) {
        declare_member(printer, &member, part);
        append(text, part);
        append(text, "; ");
    }
    for (int end = dwarf_child(type, &child); !end; end = dwarf_siblingof(&child, &child)) {
        uint64_t value;
        if (dwarf_tag(&child) != DW_TAG_enumerator || !psc_die_number(&child, DW_AT_const_value, &value))
            continue;
        psc_snprintf(part, SIZE, "%s = %" PRId64 ", ", dwarf_diename(&child) ? dwarf_diename(&child) : "",
                     (int64_t)value);
        append(text, part);
    }
    append(text, "}");
}

static void prepend_name(struct printer printer, Dwarf_Die *type, char *text)
{
    char name[SIZE];
    const bool has_tag = psc_die_has_members(type) || dwarf_tag(type) == DW_TAG_enumeration_type;
    psc_debug_qualified_name(printer.module, type, name);
    if (name[0] && has_tag && printer.for_source && !printer.is_cpp)
        prepend_word(name, keyword_of(type));
    else if (!name[0] && has_tag && printer.for_source && printer.depth < MAX_DEPTH)
        write_body(printer, type, name);
    else if (!name[0])
        append(name, keyword_of(type));
    psc_type_name_shorten(name);
    prepend_word(text, name);
}

static void append_dimensions(Dwarf_Die *array, char *text)
{
    Dwarf_Die child;
    for (int end = dwarf_child(array, &child); !end; end = dwarf_siblingof(&child, &child)) {
        char dimension[32] = "[]";
        uint64_t count;
        const bool has_bound = psc_die_number(&child, DW_AT_upper_bound, &count);
        if (has_bound || psc_die_number(&child, DW_AT_count, &count))
            psc_snprintf(dimension, sizeof dimension, "[%" PRIu64 "]", count + has_bound);
        append(text, dimension);
    }
}

static void append_parameters(struct printer printer, Dwarf_Die *function, char *text)
{
    char part[SIZE];
    Dwarf_Die child, type;
    size_t count = 0;
    append(text, "(");
    for (int end = dwarf_child(function, &child);
         !end && printer.for_source && printer.depth < MAX_DEPTH && strlen(text) < SIZE - 1;
         end = dwarf_siblingof(&child, &child)) {
        if (dwarf_hasattr(&child, DW_AT_artificial))
            continue;
        if (psc_die_follow(&child, DW_AT_type, &type))
            declare(printer, &type, "", part);
        else
            psc_snprintf(part, SIZE, "%s", count ? "..." : "");
        append(text, count++ ? ", " : "");
        append(text, part);
    }
    append(text, count == 0 && printer.for_source ? "void)" : ")");
}

static const char *qualifier_of(int tag)
{
    if (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type)
        return tag == DW_TAG_const_type ? "const" : "volatile";
    return tag == DW_TAG_atomic_type ? "_Atomic" : tag == DW_TAG_restrict_type ? "__restrict" : NULL;
}

/* The typedefs of templates, such as value_type, tell the reader of a report nothing. */
static bool is_worth_naming(struct printer printer, Dwarf_Die *alias)
{
    char name[SIZE];
    psc_debug_qualified_name(printer.module, alias, name);
    return printer.for_source || !strchr(name, '<');
}

/* Puts what one entry says around the declarator. False if it is the innermost type, which has a name. */
static bool wrap(struct printer printer, Dwarf_Die *type, char *text, char *qualifiers)
{
    const int tag = dwarf_tag(type);
    Dwarf_Die owner;
    if (qualifier_of(tag)) {
        if (printer.for_source && !strstr(qualifiers, qualifier_of(tag)))
            prepend_word(qualifiers, qualifier_of(tag));
    } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
               tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_ptr_to_member_type) {
        if (qualifiers[0])
            prepend_word(text, qualifiers);
        qualifiers[0] = '\0';
        prepend(text, tag == DW_TAG_reference_type ? "&" : tag == DW_TAG_rvalue_reference_type ? "&&" : "*");
        if (psc_die_follow(type, DW_AT_containing_type, &owner)) {
            prepend(text, "::");
            prepend_name(printer, &owner, text);
        }
    } else if (tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type) {
        if (text[0] == '*' || text[0] == '&' || strstr(text, "::*")) {
            prepend(text, "(");
            append(text, ")");
        }
        if (tag == DW_TAG_array_type)
            append_dimensions(type, text);
        else
            append_parameters(printer, type, text);
    } else {
        return tag == DW_TAG_typedef && !is_worth_naming(printer, type);
    }
    return true;
}

static void declare(struct printer printer, Dwarf_Die *type, const char *name, char *text)
{
    char qualifiers[SIZE];
    Dwarf_Die at = *type;
    bool is_void = false;
    printer.depth++;
    qualifiers[0] = '\0';
    psc_snprintf(text, SIZE, "%s", name);
    for (int i = 0; i < MAX_STEPS && !is_void && wrap(printer, &at, text, qualifiers); i++)
        is_void = !psc_die_follow(&at, DW_AT_type, &at);
    psc_die_follow(&at, DW_AT_signature, &at);
    if (is_void)
        prepend_word(text, "void");
    else
        prepend_name(printer, &at, text);
    if (qualifiers[0])
        prepend_word(text, qualifiers);
}

void psc_type_declare(struct psc_debug_module *module, Dwarf_Die *type, const char *name,
                      char text[PSC_MAX_TYPE_NAME_SIZE])
{
    declare((struct printer){.module = module}, type, name, text);
}

struct request {
    struct psc_type_graph *graph;
    struct psc_type_node *node;
    struct psc_declaration *declaration;
};

static int add_member(struct printer printer, struct psc_die_member *member,
                      struct psc_declaration *declaration)
{
    char text[SIZE];
    Dwarf_Die peeled = member->type;
    declare_member(printer, member, text);
    const uint64_t natural = psc_die_alignment(&member->type);
    const uint64_t alignment = member->entry.addr ? psc_die_alignment(&member->entry) : natural;
    const struct psc_declared_member declared = {
        .offset = member->offset,
        .size = member->size,
        .alignment = alignment,
        .bit_offset = member->bit_offset,
        .bit_size = member->bit_size,
        .is_base = member->is_base,
        .is_struct = psc_die_peel(&peeled) && psc_die_has_members(&peeled),
        .is_vtable_pointer = member->name && strncmp(member->name, "_vptr", strlen("_vptr")) == 0,
        .is_flexible = member->is_flexible,
        .has_explicit_alignment = alignment > natural,
    };
    declaration->is_packed |=
        !member->bit_size && (member->offset % natural != 0 || natural > declaration->alignment);
    if (psc_array_push(&declaration->members, declared) < 0)
        return -ENOMEM;
    struct psc_declared_member *added = &declaration->members.items[declaration->members.count - 1];
    added->name = psc_strdup(member->is_base ? text : member->name ? member->name : "");
    added->declaration = psc_strdup(text);
    return added->name && added->declaration ? 0 : -ENOMEM;
}

static int read_declaration(void *context)
{
    const struct request *request = context;
    struct psc_type_node *node = request->node;
    struct psc_declaration *declaration = request->declaration;
    const struct printer printer = {node->module, true, is_cpp(node->module, &node->entry), 0};
    declaration->keyword = keyword_of(&node->entry);
    declaration->alignment = psc_die_alignment(&node->entry);
    declaration->is_cpp = printer.is_cpp;
    declaration->is_typedef = !dwarf_diename(&node->entry);
    if (!psc_type_has_members(node))
        return 0;
    struct psc_member_cursor cursor;
    struct psc_die_member member;
    for (psc_members_begin(&cursor, &node->entry); psc_members_next(&cursor, &member);) {
        declaration->has_virtual_base |= member.is_virtual_base;
        if (!member.is_virtual_base && add_member(printer, &member, declaration) < 0)
            return -ENOMEM;
    }
    PSC_EACH (added, &declaration->members)
        added->is_link = psc_type_pointee_at(request->graph, node, added->offset) == node;
    /* An array of one element at the end is a flexible one in all but name. */
    if (declaration->members.count && psc_type_is_open_ended(request->graph, node))
        declaration->members.items[declaration->members.count - 1].is_flexible = true;
    return request->graph->has_failed ? psc_fail_memory() : 0;
}

int psc_data_type_declaration(const struct psc_data_type *type, struct psc_declaration *declaration)
{
    const struct psc_published_type *published = (const struct psc_published_type *)type;
    const int error =
        psc_with_dwarf(read_declaration, &(struct request){published->graph, published->node, declaration});
    if (error < 0)
        psc_declaration_release(declaration);
    return error;
}

void psc_declaration_release(struct psc_declaration *declaration)
{
    PSC_EACH (member, &declaration->members) {
        free(member->name);
        free(member->declaration);
    }
    psc_array_release(&declaration->members);
}
