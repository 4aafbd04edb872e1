#include "symbol/type_member.h"

#include <dwarf.h>

enum { MAX_DEPTH = 32, MAX_ALIGNMENT_STEPS = 1 << 14, MAX_NATURAL_ALIGNMENT = 16 };

bool psc_die_number(Dwarf_Die *die, unsigned attribute, uint64_t *value)
{
    Dwarf_Attribute found;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), value) == 0;
}

bool psc_die_follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target) != NULL;
}

bool psc_die_peel(Dwarf_Die *type)
{
    Dwarf_Die unit_type;
    if (dwarf_peel_type(type, type) != 0)
        return false;
    if (psc_die_follow(type, DW_AT_signature, &unit_type))
        *type = unit_type;
    return true;
}

bool psc_die_open(Dwarf_Die *type)
{
    Dwarf_Die stored;
    for (int depth = 0; depth < MAX_DEPTH && psc_die_peel(type); depth++) {
        if (!psc_die_has_members(type) || !psc_library_stored_type(type, &stored))
            return true;
        *type = stored;
    }
    return false;
}

bool psc_die_is_struct(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

bool psc_die_has_members(Dwarf_Die *type)
{
    return psc_die_is_struct(type) || dwarf_tag(type) == DW_TAG_union_type;
}

static bool size_of(Dwarf_Die type, uint64_t *size, int depth);

/* libdw needs the unit's language for this, which the units that dwz makes do not have. */
static bool size_of_array(Dwarf_Die *array, uint64_t *size, int depth)
{
    Dwarf_Die child;
    if (!psc_die_follow(array, DW_AT_type, &child) || !size_of(child, size, depth + 1))
        return false;
    for (int end = dwarf_child(array, &child); !end; end = dwarf_siblingof(&child, &child)) {
        uint64_t count, first = 0;
        psc_die_number(&child, DW_AT_lower_bound, &first);
        if (psc_die_number(&child, DW_AT_upper_bound, &count))
            count += 1 - first;
        else if (!psc_die_number(&child, DW_AT_count, &count))
            return false;
        if (__builtin_mul_overflow(*size, count, size))
            return false;
    }
    return true;
}

static bool size_of(Dwarf_Die type, uint64_t *size, int depth)
{
    if (depth > MAX_DEPTH || !psc_die_peel(&type))
        return false;
    if (dwarf_aggregate_size(&type, size) == 0)
        return true;
    return dwarf_tag(&type) == DW_TAG_array_type && size_of_array(&type, size, depth);
}

bool psc_die_size(Dwarf_Die *type, uint64_t *size)
{
    struct psc_btree_node node;
    if (size_of(*type, size, 0)) {
        if (*size == 1 && psc_library_btree_node(type, &node))
            *size = node.size;
        return true;
    }
    /* Compilers give no size for pointers to members and std::nullptr_t, and leave it to the ABI. */
    Dwarf_Die other;
    uint8_t pointer_size;
    const int tag = dwarf_tag(type);
    if ((tag != DW_TAG_ptr_to_member_type && tag != DW_TAG_unspecified_type) ||
        !dwarf_diecu(type, &other, &pointer_size, NULL))
        return false;
    const bool is_method = psc_die_follow(type, DW_AT_type, &other) && psc_die_peel(&other) &&
                           dwarf_tag(&other) == DW_TAG_subroutine_type;
    *size = is_method ? 2U * pointer_size : pointer_size;
    return true;
}

/* False for a static member, and for a virtual base, whose place is only known at run time. */
static bool read_offset(Dwarf_Die *member, uint64_t *offset)
{
    const int tag = dwarf_tag(member);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(member, DW_AT_declaration))
        return false;
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    *offset = 0;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute)) {
        psc_die_number(member, DW_AT_data_bit_offset, offset);
        *offset /= 8;
        return true;
    }
    if (dwarf_formudata(&attribute, offset) == 0)
        return true;
    if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
        operations->atom != DW_OP_plus_uconst)
        return false;
    *offset = operations->number;
    return true;
}

/* Before DWARF 4 the bits count from the top. */
static void read_bit_field(struct psc_die_member *member, Dwarf_Die *type, uint64_t width)
{
    uint64_t bit = 0, unit_size = 0;
    if (!psc_die_number(&member->entry, DW_AT_data_bit_offset, &bit)) {
        if (!psc_die_number(&member->entry, DW_AT_byte_size, &unit_size))
            psc_die_size(type, &unit_size);
        psc_die_number(&member->entry, DW_AT_bit_offset, &bit); /* it wraps round where it is negative */
        bit = 8 * (member->offset + unit_size) - bit - width;
    }
    member->offset = bit / 8;
    member->bit_offset = bit % 8;
    member->bit_size = (uint32_t)width;
    member->size = (bit % 8 + width + 7) / 8;
}

/* A member of unknown size reaches to whatever comes next. */
static uint64_t room_after(Dwarf_Die *parent, const struct psc_die_member *member)
{
    uint64_t end = 0;
    Dwarf_Die next = member->entry;
    while (dwarf_siblingof(&next, &next) == 0)
        if (read_offset(&next, &end) && end >= member->offset)
            return end - member->offset;
    return dwarf_aggregate_size(parent, &end) == 0 && end > member->offset ? end - member->offset : 0;
}

static bool read_member(Dwarf_Die *parent, struct psc_die_member *member)
{
    Dwarf_Die *entry = &member->entry, element;
    uint64_t width;
    member->is_base = dwarf_tag(entry) == DW_TAG_inheritance;
    member->is_virtual_base = member->is_base && dwarf_hasattr(entry, DW_AT_virtuality);
    if (!(member->is_virtual_base || read_offset(entry, &member->offset)) ||
        !psc_die_follow(entry, DW_AT_type, &member->type))
        return false;
    Dwarf_Die type = member->type;
    member->name = dwarf_diename(entry);
    if (member->is_virtual_base || !psc_die_peel(&type))
        return member->is_virtual_base;
    if (psc_die_number(entry, DW_AT_bit_size, &width)) {
        read_bit_field(member, &type, width);
        return true;
    }
    if (dwarf_tag(&type) != DW_TAG_array_type || !size_of(type, &member->size, 0))
        member->size = 0;
    if (member->size == 0 && dwarf_tag(&type) == DW_TAG_array_type)
        member->is_flexible =
            psc_die_follow(&type, DW_AT_type, &element) && size_of(element, &member->element_size, 0);
    if (member->size == 0 && !member->is_flexible && !psc_die_size(&type, &member->size))
        member->size = room_after(parent, member);
    return true;
}

void psc_members_begin(struct psc_member_cursor *cursor, Dwarf_Die *type)
{
    cursor->parent = *type;
    cursor->index = 0;
    cursor->has_next = dwarf_child(type, &cursor->next) == 0;
    cursor->is_btree_node = psc_library_btree_node(type, &cursor->btree);
}

bool psc_members_next(struct psc_member_cursor *cursor, struct psc_die_member *member)
{
    if (cursor->is_btree_node)
        return psc_library_btree_member(&cursor->btree, cursor->index++, member);
    while (cursor->has_next) {
        *member = (struct psc_die_member){.entry = cursor->next};
        cursor->has_next = dwarf_siblingof(&cursor->next, &cursor->next) == 0;
        if (read_member(&cursor->parent, member))
            return true;
    }
    return false;
}

static uint64_t alignment_of(Dwarf_Die type, int depth, unsigned *steps);

/* A packed struct shows only in members that lie where they otherwise could not. */
static uint64_t alignment_of_members(Dwarf_Die *type, uint64_t size, int depth, unsigned *steps)
{
    uint64_t largest = 1, offset, limit = size ? size & (0 - size) : UINT64_MAX;
    Dwarf_Die child;
    for (int end = dwarf_child(type, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (!read_offset(&child, &offset))
            continue;
        const uint64_t alignment = alignment_of(child, depth + 1, steps);
        largest = alignment > largest ? alignment : largest;
        if (offset % alignment && !dwarf_hasattr(&child, DW_AT_bit_size) && (offset & (0 - offset)) < limit)
            limit = offset & (0 - offset);
    }
    return largest < limit ? largest : limit;
}

static uint64_t alignment_of(Dwarf_Die type, int depth, unsigned *steps)
{
    uint64_t number = 0, encoding = 0;
    const int tag = dwarf_tag(&type);
    if (depth > MAX_DEPTH || ++*steps > MAX_ALIGNMENT_STEPS)
        return 1;
    if (psc_die_number(&type, DW_AT_alignment, &number) && number > 0)
        return number;
    if (psc_die_follow(&type, DW_AT_signature, &type))
        return alignment_of(type, depth + 1, steps);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ||
        tag == DW_TAG_ptr_to_member_type || tag == DW_TAG_unspecified_type ||
        (psc_die_has_members(&type) && dwarf_hasattr(&type, DW_AT_declaration)))
        return 8;
    if (!size_of(type, &number, 0))
        number = 0;
    if (psc_die_has_members(&type))
        return alignment_of_members(&type, number, depth, steps);
    if (dwarf_hasattr(&type, DW_AT_GNU_vector))
        return number ? number : 1;
    if (psc_die_follow(&type, DW_AT_type, &type))
        return alignment_of(type, depth + 1, steps);
    if (psc_die_number(&type, DW_AT_encoding, &encoding) && encoding == DW_ATE_complex_float)
        number /= 2;
    return number == 0 ? 1 : number < MAX_NATURAL_ALIGNMENT ? number : MAX_NATURAL_ALIGNMENT;
}

uint64_t psc_die_alignment(Dwarf_Die *type)
{
    unsigned steps = 0;
    return alignment_of(*type, 0, &steps);
}
