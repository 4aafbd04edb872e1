#include "access/type_graph.h"

#include "symbol/type_member.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_TYPEDEFS = 64, MAX_UNNAMED_DEPTH = 3 };

#define MAX_TYPE_SIZE (UINT64_C(1) << 48)

struct key {
    const struct psc_type_graph *graph;
    const void *wanted;
};

void psc_type_graph_release(struct psc_type_graph *graph)
{
    PSC_EACH (node, &graph->nodes) {
        psc_array_release(&(*node)->members);
        free(*node);
    }
    PSC_EACH (published, &graph->published) {
        psc_layout_release(&(*published)->type.layout);
        free(*published);
    }
    psc_array_release(&graph->nodes);
    psc_array_release(&graph->entries);
    psc_array_release(&graph->published);
    psc_array_release(&graph->uses);
    psc_array_release(&graph->derived);
    psc_map_release(&graph->uses_index);
    psc_map_release(&graph->struct_index);
    psc_map_release(&graph->entry_index);
    psc_map_release(&graph->scalar_index);
    psc_strset_release(&graph->strings);
}

static struct psc_type_node *add_node(struct psc_type_graph *graph, struct psc_type_node node)
{
    struct psc_type_node *added =
        psc_array_reserve(&graph->nodes, 1) < 0 ? NULL : psc_calloc(1, sizeof *added);
    graph->has_failed |= !added;
    if (added) {
        *added = node;
        graph->nodes.items[graph->nodes.count++] = added;
    }
    return added;
}

/* The last typedef on the way to a type. */
static bool find_alias(Dwarf_Die type, Dwarf_Die *alias)
{
    bool is_found = false;
    for (int i = 0; i < MAX_TYPEDEFS && !psc_die_has_members(&type); i++) {
        if (dwarf_tag(&type) == DW_TAG_typedef) {
            *alias = type;
            is_found = true;
        }
        if (!psc_die_follow(&type, DW_AT_type, &type))
            break;
    }
    return is_found;
}

static void read_members(struct psc_type_graph *graph, struct psc_type_node *node)
{
    struct psc_member_cursor cursor;
    struct psc_die_member member;
    for (psc_members_begin(&cursor, &node->entry); psc_members_next(&cursor, &member);) {
        if (member.is_virtual_base || member.offset > node->size || member.size > node->size - member.offset)
            continue;
        const struct psc_type_edge edge = {.name = member.is_base ? NULL : member.name,
                                           .offset = member.offset,
                                           .size = member.size,
                                           .count = member.count,
                                           .entry = member.type,
                                           .is_bit_field = member.bit_size > 0,
                                           .is_flexible = member.is_flexible};
        graph->has_failed |= psc_array_push(&node->members, edge) < 0;
        const bool has_own_name = edge.name && strncmp(edge.name, "_vptr", strlen("_vptr")) != 0;
        node->hash =
            psc_hash_u64(edge.offset ^ edge.size << 32,
                         node->hash + (has_own_name ? psc_hash_bytes(edge.name, strlen(edge.name)) : 0));
    }
}

/* Each instance of a template has its own unnamed unions, which differ only in their members' types. */
static uint32_t hash_member_types(struct psc_debug_module *module, Dwarf_Die *type, int depth)
{
    char text[PSC_MAX_TYPE_NAME_SIZE];
    struct psc_member_cursor cursor;
    struct psc_die_member member;
    uint32_t hash = 0;
    for (psc_members_begin(&cursor, type); depth < MAX_UNNAMED_DEPTH && psc_members_next(&cursor, &member);) {
        psc_type_declare(module, &member.type, "", text);
        hash = psc_hash_u64(psc_hash_bytes(text, strlen(text)), hash);
        if (psc_die_has_members(&member.type) && !dwarf_diename(&member.type))
            hash = psc_hash_u64(hash_member_types(module, &member.type, depth + 1), hash);
    }
    return hash;
}

static bool is_same_struct(const void *context, uint32_t index)
{
    const struct key *key = context;
    const struct psc_type_node *a = key->wanted, *b = key->graph->nodes.items[index];
    return a->name == b->name && a->size == b->size && a->kind == b->kind && a->hash == b->hash;
}

static struct psc_type_node *intern_struct(struct psc_type_graph *graph, struct psc_type_node *node)
{
    char name[PSC_MAX_TYPE_NAME_SIZE];
    Dwarf_Die named = node->entry;
    Dwarf_Die alias;
    if (psc_debug_alias(node->module, &node->entry, &alias) || find_alias(node->declared, &alias)) {
        node->alias = dwarf_diename(&alias);
        named = dwarf_diename(&named) ? named : alias;
    }
    psc_debug_qualified_name(node->module, &named, name);
    node->name = psc_strset_intern(&graph->strings, name);
    node->hash =
        name[0] ? psc_hash_bytes(name, strlen(name)) : hash_member_types(node->module, &node->entry, 0);
    read_members(graph, node);
    graph->has_failed |= !node->name;
    if (graph->has_failed)
        return NULL;

    const uint32_t found =
        psc_map_find(&graph->struct_index, node->hash, is_same_struct, &(struct key){graph, node});
    if (found == PSC_MAP_NONE) {
        graph->has_failed |= psc_map_add(&graph->struct_index, node->hash, graph->nodes.count - 1) < 0;
        return node;
    }
    psc_array_release(&node->members);
    free(graph->nodes.items[--graph->nodes.count]);
    return graph->nodes.items[found];
}

static enum psc_type_kind kind_of(Dwarf_Die *type)
{
    switch (dwarf_tag(type)) {
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return PSC_TYPE_POINTER;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return PSC_TYPE_STRUCT;
    case DW_TAG_union_type:
        return PSC_TYPE_UNION;
    case DW_TAG_array_type:
        if (dwarf_hasattr(type, DW_AT_data_location))
            return PSC_TYPE_POINTER;
        return dwarf_hasattr(type, DW_AT_GNU_vector) ? PSC_TYPE_SCALAR : PSC_TYPE_ARRAY;
    case DW_TAG_subroutine_type:
        return PSC_TYPE_FUNCTION;
    default:
        return PSC_TYPE_SCALAR;
    }
}

/* gfortran describes an array by a pointer to its elements, four more words, and three for each dimension. */
static uint64_t descriptor_size(Dwarf_Die *array)
{
    uint64_t words = 5;
    Dwarf_Die dimension;
    for (int end = dwarf_child(array, &dimension); !end; end = dwarf_siblingof(&dimension, &dimension))
        words += 3;
    return 8 * words;
}

static struct psc_type_node *read_node(struct psc_type_graph *graph, struct psc_type_node node)
{
    const bool is_declaration = psc_type_has_members(&node) && dwarf_hasattr(&node.entry, DW_AT_declaration);
    if (is_declaration && psc_debug_define(node.module, &node.entry) && psc_die_open(&node.entry))
        node.kind = (uint8_t)kind_of(&node.entry);
    if (!psc_die_size(&node.entry, &node.size) || node.size > MAX_TYPE_SIZE)
        node.size = 0;
    if (dwarf_hasattr(&node.entry, DW_AT_data_location))
        node.size = descriptor_size(&node.entry);
    if (node.size == 0 && node.kind != PSC_TYPE_ARRAY && node.kind != PSC_TYPE_FUNCTION &&
        (!psc_type_has_members(&node) || dwarf_hasattr(&node.entry, DW_AT_declaration)))
        node.kind = PSC_TYPE_INCOMPLETE;
    struct psc_type_node *added = add_node(graph, node);
    return added && psc_type_has_members(added) ? intern_struct(graph, added) : added;
}

static bool is_entry(const void *context, uint32_t index)
{
    const struct key *key = context;
    return key->graph->entries.items[index].entry == key->wanted;
}

static struct psc_type_node *find_entry(const struct psc_type_graph *graph, const Dwarf_Die *entry)
{
    const uint32_t found = psc_map_find(&graph->entry_index, psc_hash_u64((uintptr_t)entry->addr, 0),
                                        is_entry, &(struct key){graph, entry->addr});
    return found == PSC_MAP_NONE ? NULL : graph->entries.items[found].node;
}

static void add_entry(struct psc_type_graph *graph, const Dwarf_Die *entry, struct psc_type_node *node)
{
    if (node && !find_entry(graph, entry))
        graph->has_failed |=
            psc_array_push(&graph->entries, (struct psc_node_by_entry){entry->addr, node}) < 0 ||
            psc_map_add(&graph->entry_index, psc_hash_u64((uintptr_t)entry->addr, 0),
                        graph->entries.count - 1) < 0;
}

struct psc_type_node *psc_type_of_entry(struct psc_type_graph *graph, struct psc_debug_module *module,
                                        Dwarf_Die *type)
{
    struct psc_type_node *node = find_entry(graph, type);
    Dwarf_Die entry = *type, alias;
    if (node || graph->has_failed || !psc_die_open(&entry))
        return node;
    /* A scalar keeps its typedef, as "uint32_t" says more than "unsigned int". */
    const bool has_members = psc_die_has_members(&entry);
    node = has_members ? find_entry(graph, &entry) : NULL;
    if (!node)
        node = read_node(graph, (struct psc_type_node){.kind = (uint8_t)kind_of(&entry),
                                                       .module = module,
                                                       .entry = entry,
                                                       .declared = *type});
    if (has_members)
        add_entry(graph, &entry, node);
    if (node && has_members && !node->alias && find_alias(*type, &alias))
        node->alias = dwarf_diename(&alias);
    add_entry(graph, type, node);
    return node;
}

struct psc_type_node *psc_type_of_owner(struct psc_type_graph *graph, struct psc_debug_module *module,
                                        Dwarf_Die *owner)
{
    Dwarf_Die type;
    return psc_die_follow(owner, DW_AT_type, &type) ? psc_type_of_entry(graph, module, &type) : NULL;
}

struct psc_type_node *psc_type_target(struct psc_type_graph *graph, struct psc_type_node *type)
{
    if (!type->has_sought_target)
        type->target = psc_type_of_owner(graph, type->module, &type->entry);
    type->has_sought_target = true;
    return type->target;
}

struct psc_type_node *psc_member_type(struct psc_type_graph *graph, struct psc_type_node *parent,
                                      struct psc_type_edge *member)
{
    if (member->type)
        return member->type;
    member->type = psc_type_of_entry(graph, parent->module, &member->entry);
    if (member->type && member->count)
        member->type = add_node(graph, (struct psc_type_node){.kind = PSC_TYPE_ARRAY,
                                                              .size = member->size,
                                                              .module = parent->module,
                                                              .target = member->type,
                                                              .has_sought_target = true});
    return member->type;
}
