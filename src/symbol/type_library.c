/* Containers keep their elements in raw bytes. This says which type those bytes have. */
#include "symbol/type_member.h"

#include "base/alloc.h"

#include <dwarf.h>
#include <string.h>

static bool is_named(Dwarf_Die *die, const char *start)
{
    const char *name = dwarf_diename(die);
    return name && strncmp(name, start, strlen(start)) == 0;
}

/* A NULL name takes any. */
static bool find_child(Dwarf_Die *parent, int tag, const char *name, Dwarf_Die *child)
{
    for (int end = dwarf_child(parent, child); !end; end = dwarf_siblingof(child, child))
        if (dwarf_tag(child) == tag &&
            (!name || (is_named(child, name) && !dwarf_diename(child)[strlen(name)])))
            return true;
    return false;
}

static bool find_type(Dwarf_Die *parent, int tag, const char *name, Dwarf_Die *type)
{
    Dwarf_Die child;
    return find_child(parent, tag, name, &child) && psc_die_follow(&child, DW_AT_type, type);
}

bool psc_library_stored_type(Dwarf_Die *storage, Dwarf_Die *stored)
{
    /* Each has the type of this member, or else of its first template argument. */
    static const char *const kinds[][2] = {
        {"__aligned_membuf<", NULL},
        {"__aligned_buffer<", NULL}, /* libstdc++'s nodes */
        {"_Storage<", "_M_value"},   /* its std::optional */
        {"map_slot_type<", "value"}, /* Abseil's maps */
    };
    for (size_t i = 0; i < PSC_COUNT_OF(kinds); i++)
        if (is_named(storage, kinds[i][0]))
            return find_type(storage, kinds[i][1] ? DW_TAG_member : DW_TAG_template_type_parameter,
                             kinds[i][1], stored);
    return false;
}

static uint64_t round_up(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* The name ends in ", TargetNodeSize, IsMulti> >". Compilers may leave the definition of the parameters out.
 */
static uint64_t target_node_size(const char *name)
{
    const char *at = strrchr(name, ',');
    while (at && at > name && at[-1] != ',')
        at--;
    return at ? strtoul(at, NULL, 10) : 0;
}

static bool find_parent_pointer(Dwarf_Die *type, Dwarf_Die *pointer)
{
    return find_type(type, DW_TAG_subprogram, "parent", pointer);
}

bool psc_library_btree_node(Dwarf_Die *type, struct psc_btree_node *node)
{
    enum { FIELDS = 4, MIN_SLOTS = 4, MAX_NODE_SIZE = 1 << 16 };
    if (!is_named(type, "btree_node<absl::") || !find_parent_pointer(type, &node->pointer) ||
        !find_type(type, DW_TAG_typedef, "field_type", &node->field) ||
        !find_type(type, DW_TAG_typedef, "slot_type", &node->slot) ||
        dwarf_aggregate_size(&node->field, &node->field_size) != 0 ||
        dwarf_aggregate_size(&node->slot, &node->slot_size) != 0 || node->slot_size == 0)
        return false;
    const uint64_t target = target_node_size(dwarf_diename(type)) / 8 * 8;
    node->slots_offset = round_up(8 + FIELDS * node->field_size, psc_die_alignment(&node->slot));
    if (target <= node->slots_offset || target > MAX_NODE_SIZE)
        return false;
    node->slot_count = (target - node->slots_offset) / node->slot_size;
    node->slot_count = node->slot_count < MIN_SLOTS ? MIN_SLOTS : node->slot_count;
    node->size = round_up(node->slots_offset + node->slot_count * node->slot_size, 8);
    return true;
}

bool psc_library_btree_member(const struct psc_btree_node *node, unsigned index,
                              struct psc_die_member *member)
{
    static const char *const names[] = {"parent",    "position", "start",   "finish",
                                        "max_count", "slots",    "children"};
    if (index >= PSC_COUNT_OF(names))
        return false;
    if (index == 0)
        *member = (struct psc_die_member){.type = node->pointer, .size = 8};
    else if (index <= 4)
        *member = (struct psc_die_member){
            .type = node->field, .offset = 8 + (index - 1) * node->field_size, .size = node->field_size};
    else if (index == 5)
        *member = (struct psc_die_member){.type = node->slot,
                                          .offset = node->slots_offset,
                                          .size = node->slot_count * node->slot_size,
                                          .count = node->slot_count};
    else /* only inner nodes have them */
        *member = (struct psc_die_member){.type = node->pointer,
                                          .offset = node->size,
                                          .count = node->slot_count + 1,
                                          .element_size = 8,
                                          .is_flexible = true};
    member->name = names[index];
    return true;
}
