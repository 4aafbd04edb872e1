/* A cast leaves no trace in DWARF but the type that is cast to. So when a pointer to a base class or a header
 * is used for more, the candidates are the types that the code around it knows, and one is taken only if no
 * other would do. */
#include "access/pointer.h"

#include "symbol/type_member.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_SCOPES = 64, MAX_IMPORT_DEPTH = 8 };

struct search {
    struct psc_cast cast;
    struct psc_type_node *found; /* among the variables */
    bool is_part, is_ambiguous;
    Dwarf_Die scopes[MAX_SCOPES]; /* around the instruction, the innermost first */
    size_t scope_count;
};

static void find_scopes(struct search *search, uint32_t insn)
{
    const struct psc_typed_function *function = search->cast.function;
    for (uint32_t i = function->innermost_scopes ? function->innermost_scopes[insn] : PSC_NO_INDEX;
         i < function->scopes.count && search->scope_count < MAX_SCOPES; i = function->scopes.items[i].parent)
        search->scopes[search->scope_count++] = function->scopes.items[i].entry;
}

bool psc_type_is_node_base(const struct psc_type_node *type)
{
    if (!type->name)
        return false;
    const char *arguments = strchr(type->name, '<'), *base = strstr(type->name, "node_base");
    return strncmp(type->name, "std::", 5) == 0 && base && (!arguments || base < arguments);
}

static bool is_candidate(const struct psc_cast *cast, struct psc_type_node *type)
{
    struct psc_type_graph *graph = cast->function->graph;
    return type && type->kind == PSC_TYPE_STRUCT && psc_type_extends(graph, type, cast->base) &&
           psc_type_fit(graph, type, cast->shape).cause == PSC_TYPED &&
           (!psc_type_is_node_base(cast->base) || strstr(type->name, "_node<"));
}

static void add_candidate(struct search *search, struct psc_type_node *type)
{
    struct psc_cast *cast = &search->cast;
    for (size_t i = 0; i < cast->count; i++)
        if (cast->types[i] == type)
            return;
    if (!is_candidate(cast, type))
        return;
    search->is_ambiguous = cast->count == PSC_MAX_CAST_TYPES;
    if (!search->is_ambiguous)
        cast->types[cast->count++] = type;
}

/* Of variables whose types derive from each other, the most derived says most. */
static void consider(struct search *search, struct psc_type_node *type)
{
    struct psc_type_graph *graph = search->cast.function->graph;
    if (type == search->found || !is_candidate(&search->cast, type))
        return;
    if (!search->found || psc_type_extends(graph, type, search->found))
        search->found = type;
    else if (!psc_type_extends(graph, search->found, type))
        search->is_ambiguous = true;
}

struct uses_key {
    const struct psc_type_graph *graph;
    const struct psc_unit *unit;
    const struct psc_type_node *type;
};

static bool is_uses(const void *context, uint32_t index)
{
    const struct uses_key *key = context;
    return key->graph->uses.items[index].unit == key->unit && key->graph->uses.items[index].type == key->type;
}

/* Members are compared by size first, which spares reading most of their types. */
static void note_uses(struct psc_type_graph *graph, struct psc_type_node *other, struct psc_type_node *type,
                      struct psc_type_uses *uses)
{
    if (!other || other == type || other->size < type->size)
        return;
    PSC_EACH (member, &other->members)
        uses->is_member |= member->size == type->size && psc_member_type(graph, other, member) == type;
    if (other->kind == PSC_TYPE_STRUCT && psc_type_extends(graph, other, type)) {
        graph->has_failed |= psc_array_push(&graph->derived, other) < 0;
        uses->derived_count = (uint32_t)graph->derived.count - uses->first_derived;
    }
}

static struct psc_type_uses uses_in(struct psc_typed_function *function, const struct psc_unit *unit,
                                    struct psc_type_node *type)
{
    struct psc_type_graph *graph = function->graph;
    const uint32_t hash = psc_hash_u64((uintptr_t)unit, type->hash);
    const uint32_t found =
        psc_map_find(&graph->uses_index, hash, is_uses, &(struct uses_key){graph, unit, type});
    if (found != PSC_MAP_NONE)
        return graph->uses.items[found];
    struct psc_type_uses uses = {unit, type, false, (uint32_t)graph->derived.count, 0};
    for (uint32_t i = 0; i < unit->definition_count; i++) {
        Dwarf_Die entry = function->module->definitions.items[unit->first_definition + i].entry;
        if (dwarf_bytesize(&entry) >= (int)type->size)
            note_uses(graph, psc_type_of_entry(graph, function->module, &entry), type, &uses);
    }
    graph->has_failed |= psc_array_push(&graph->uses, uses) < 0 ||
                         psc_map_add(&graph->uses_index, hash, graph->uses.count - 1) < 0;
    return uses;
}

static void search_unit(struct search *search, Dwarf_Die *entry, int depth)
{
    struct psc_unit *unit = psc_debug_unit(search->cast.function->module, entry);
    if (!unit || unit->visitor == search->cast.function->module->searches || depth > MAX_IMPORT_DEPTH)
        return;
    unit->visitor = search->cast.function->module->searches;
    const struct psc_type_uses uses = uses_in(search->cast.function, unit, search->cast.base);
    search->is_part |= uses.is_member || uses.derived_count > 0;
    for (uint32_t i = 0; i < uses.derived_count && !search->is_ambiguous; i++)
        add_candidate(search, search->cast.function->graph->derived.items[uses.first_derived + i]);
    PSC_EACH (import, &unit->imports)
        search_unit(search, import, depth + 1);
}

/* After link-time optimization, the types are in the units that the functions came from. */
static void search_units(struct search *search)
{
    search->cast.function->module->searches++;
    for (size_t i = 0; i < search->scope_count; i++) {
        Dwarf_Die origin = search->scopes[i];
        search_unit(search, &origin, 0);
        for (int depth = 0; depth < 2 && psc_die_follow(&origin, DW_AT_abstract_origin, &origin); depth++)
            search_unit(search, &origin, 0);
    }
}

bool psc_is_part_of_others(struct psc_typed_function *function, struct psc_type_node *type, uint32_t insn)
{
    struct search search = {.cast = {.function = function, .base = type}, .is_ambiguous = true};
    find_scopes(&search, insn);
    search_units(&search);
    return search.is_part;
}

/* A container's or iterator's class has a typedef for a pointer to its nodes. */
static void search_typedefs(struct search *search, struct psc_type_node *owner)
{
    struct psc_type_graph *graph = search->cast.function->graph;
    Dwarf_Die child;
    for (int end = dwarf_child(&owner->entry, &child); !end; end = dwarf_siblingof(&child, &child)) {
        const char *name = dwarf_tag(&child) == DW_TAG_typedef ? dwarf_diename(&child) : NULL;
        if (!name || !(strstr(name, "ode") || strstr(name, "Link")))
            continue;
        struct psc_type_node *type = psc_type_of_entry(graph, owner->module, &child);
        consider(search, type && type->kind == PSC_TYPE_POINTER ? psc_type_target(graph, type) : type);
    }
}

static void search_variables(struct search *search, Dwarf_Die *scope)
{
    struct psc_typed_function *function = search->cast.function;
    Dwarf_Die child, origin = *scope;
    psc_die_follow(scope, DW_AT_abstract_origin, &origin);
    for (int end = dwarf_child(&origin, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) != DW_TAG_variable && dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        struct psc_type_node *type = psc_type_of_owner(function->graph, function->module, &child);
        if (type && type->kind == PSC_TYPE_POINTER)
            type = psc_type_target(function->graph, type);
        if (!type || type->kind != PSC_TYPE_STRUCT)
            continue;
        consider(search, type);
        if (strncmp(type->name, "std::", 5) == 0)
            search_typedefs(search, type);
    }
}

static Dwarf_Die *innermost_function(struct search *search)
{
    for (size_t i = 0; i < search->scope_count; i++)
        if (dwarf_tag(&search->scopes[i]) != DW_TAG_lexical_block)
            return &search->scopes[i];
    return NULL;
}

struct psc_type_node *psc_find_derived(struct psc_typed_function *function, struct psc_type_node *base,
                                       struct psc_access_shape shape, uint32_t insn)
{
    const bool is_node = psc_type_is_node_base(base);
    if (!is_node && psc_type_fit(function->graph, base, shape).cause == PSC_TYPED)
        return NULL;
    struct search search = {.cast = {.function = function, .base = base, .shape = shape, .insn = insn}};
    find_scopes(&search, insn);
    for (size_t i = 0; is_node && i < search.scope_count && !search.found; i++)
        search_variables(&search, &search.scopes[i]);
    if (!search.found) {
        search_units(&search);
        search.found = psc_cast_choose(&search.cast, is_node ? NULL : innermost_function(&search));
    }
    if (!search.found || search.is_ambiguous)
        return NULL;
    const struct psc_fit fit = psc_type_fit(function->graph, search.found, shape);
    return is_node || fit.is_exact || fit.is_bit_field ? search.found : NULL;
}
