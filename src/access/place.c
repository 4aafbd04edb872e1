/* Finding the part of a type that an offset falls in. */
#include "access/type_graph.h"

#include <string.h>

enum { MAX_DEPTH = 32, MAX_UNION_DEPTH = 3 };

/* An empty class has a size, but shares its place with the next member. */
static bool is_empty(struct psc_type_graph *graph, struct psc_type_node *type, int depth)
{
    if (!type || type->kind != PSC_TYPE_STRUCT || type->size > 8 || depth > MAX_UNION_DEPTH + 2)
        return false;
    PSC_EACH (member, &type->members)
        if (member->size > 0 && !is_empty(graph, psc_member_type(graph, type, member), depth + 1))
            return false;
    return true;
}

bool psc_type_is_empty(struct psc_type_graph *graph, struct psc_type_node *type)
{
    return type && type->size > 0 && is_empty(graph, type, 0) && !psc_type_is_open_ended(graph, type);
}

/* Before C99 a flexible array was written with a length of 1, and often still is. */
static bool is_open_member(struct psc_type_graph *graph, struct psc_type_node *parent,
                           struct psc_type_edge *member, int depth)
{
    struct psc_type_node *type = psc_member_type(graph, parent, member);
    if (member->is_flexible || !type || depth > MAX_DEPTH)
        return member->is_flexible;
    if (type->kind == PSC_TYPE_STRUCT && type->members.count > 0)
        return is_open_member(graph, type, &type->members.items[type->members.count - 1], depth + 1);
    const struct psc_type_node *element = type->kind == PSC_TYPE_ARRAY ? psc_type_target(graph, type) : NULL;
    return element && element->size == type->size;
}

bool psc_type_is_open_ended(struct psc_type_graph *graph, struct psc_type_node *type)
{
    return type->kind == PSC_TYPE_STRUCT && type->members.count > 0 &&
           is_open_member(graph, type, &type->members.items[type->members.count - 1], 0);
}

/* A later member may lie in the padding at the end of a base class. */
static struct psc_type_edge *member_at(struct psc_type_graph *graph, struct psc_type_node *type,
                                       uint64_t offset)
{
    struct psc_type_edge *found = NULL;
    PSC_EACH (member, &type->members)
        if (offset - member->offset < member->size && (!found || member->offset > found->offset) &&
            !is_empty(graph, psc_member_type(graph, type, member), 0))
            found = member;
    struct psc_type_edge *last = type->members.count ? &type->members.items[type->members.count - 1] : NULL;
    return !found && last && offset >= last->offset && psc_type_is_open_ended(graph, type) ? last : found;
}

struct psc_type_node *psc_type_descend(struct psc_type_graph *graph, struct psc_type_node *type,
                                       uint64_t *offset)
{
    if (type->kind == PSC_TYPE_ARRAY) {
        struct psc_type_node *element = psc_type_target(graph, type);
        if (!element || element->size == 0)
            return NULL;
        *offset %= element->size;
        return element;
    }
    struct psc_type_edge *member = type->kind == PSC_TYPE_STRUCT ? member_at(graph, type, *offset) : NULL;
    if (!member)
        return NULL;
    *offset -= member->offset;
    return psc_member_type(graph, type, member);
}

bool psc_type_contains(struct psc_type_graph *graph, struct psc_type_node *outer, uint64_t offset,
                       struct psc_type_node *inner)
{
    for (int depth = 0; outer && depth < MAX_DEPTH; depth++, outer = psc_type_descend(graph, outer, &offset))
        if (outer == inner)
            return offset == 0;
    return false;
}

/* One pointer is no header: lists of all kinds start with their `next`. */
static bool repeats_members(const struct psc_type_node *larger, const struct psc_type_node *smaller)
{
    if (larger->kind != PSC_TYPE_STRUCT || smaller->kind != PSC_TYPE_STRUCT || smaller->members.count == 0 ||
        larger->members.count <= smaller->members.count ||
        (smaller->members.count == 1 && smaller->size == 8))
        return false;
    for (size_t i = 0; i < smaller->members.count; i++) {
        const struct psc_type_edge *a = &larger->members.items[i], *b = &smaller->members.items[i];
        if (a->offset != b->offset || a->size != b->size || !a->name || !b->name ||
            strcmp(a->name, b->name) != 0)
            return false;
    }
    return true;
}

bool psc_type_extends(struct psc_type_graph *graph, struct psc_type_node *larger,
                      struct psc_type_node *smaller)
{
    return larger != smaller && larger->size >= smaller->size &&
           (repeats_members(larger, smaller) || psc_type_contains(graph, larger, 0, smaller));
}

static const char *skip_const(const char *name)
{
    while (*name == ' ' || strncmp(name, "const", strlen("const")) == 0)
        name += *name == ' ' ? 1 : strlen("const");
    return name;
}

bool psc_types_differ_in_const(const struct psc_type_node *a, const struct psc_type_node *b)
{
    if (a == b || !a->name || !b->name || a->size != b->size || !strchr(a->name, '<'))
        return false;
    const char *x = a->name, *y = b->name;
    while (*(x = skip_const(x)) == *(y = skip_const(y)) && *x) {
        x++;
        y++;
    }
    return *x == *y;
}

bool psc_type_equivalent(struct psc_type_graph *graph, struct psc_type_node *a, struct psc_type_node *b)
{
    for (int depth = 0; a && b && a != b && depth < MAX_DEPTH; depth++) {
        if (a->kind != b->kind || a->size != b->size || psc_type_has_members(a))
            return false;
        if (a->kind != PSC_TYPE_POINTER)
            return true;
        a = psc_type_target(graph, a);
        b = psc_type_target(graph, b);
    }
    return a == b;
}

/* Sets `*pointee`, and returns false if the members of a union disagree. Functions count only by themselves,
 * as nothing is loaded through a pointer to one. */
static bool find_pointee(struct psc_type_graph *graph, struct psc_type_node *type, uint64_t offset,
                         int unions, struct psc_type_node **pointee)
{
    for (int depth = 0; type && (type->kind == PSC_TYPE_STRUCT || type->kind == PSC_TYPE_ARRAY); depth++)
        type = depth < MAX_DEPTH ? psc_type_descend(graph, type, &offset) : NULL;
    if (type && type->kind == PSC_TYPE_UNION) {
        PSC_EACH (member, &type->members)
            if (offset < member->size &&
                (unions == MAX_UNION_DEPTH ||
                 !find_pointee(graph, psc_member_type(graph, type, member), offset, unions + 1, pointee)))
                return false;
        return true;
    }
    struct psc_type_node *found =
        type && type->kind == PSC_TYPE_POINTER && offset == 0 ? psc_type_target(graph, type) : NULL;
    if (!found || (found->kind == PSC_TYPE_FUNCTION && unions > 0))
        return true;
    if (*pointee && !psc_type_equivalent(graph, *pointee, found))
        return false;
    *pointee = found;
    return true;
}

struct psc_type_node *psc_type_pointee_at(struct psc_type_graph *graph, struct psc_type_node *type,
                                          uint64_t offset)
{
    struct psc_type_node *pointee = NULL;
    return find_pointee(graph, type, offset, 0, &pointee) ? pointee : NULL;
}

bool psc_type_has_void_pointer_at(struct psc_type_graph *graph, struct psc_type_node *type, uint64_t offset)
{
    for (int depth = 0; type && type->kind != PSC_TYPE_POINTER && depth < MAX_DEPTH; depth++)
        type = psc_type_descend(graph, type, &offset);
    return type && type->kind == PSC_TYPE_POINTER && !psc_type_target(graph, type);
}

static struct psc_fit refuse(enum psc_untyped cause)
{
    return (struct psc_fit){.cause = (uint8_t)cause};
}

static struct psc_fit fit(struct psc_type_graph *graph, struct psc_type_node *type,
                          struct psc_access_shape shape, int depth);

/* Compilers read part of a scalar, and copy several at once, but never start within one and end outside. */
static struct psc_fit fit_scalar(const struct psc_type_node *type, struct psc_access_shape shape)
{
    if (shape.stride)
        return refuse(PSC_UNTYPED_VARIABLE_OFFSET);
    if (shape.offset > 0 && (uint64_t)shape.offset + shape.width > type->size)
        return refuse(PSC_UNTYPED_CAST);
    return (struct psc_fit){.offset = (uint64_t)shape.offset,
                            .is_exact = shape.offset == 0 && shape.width == type->size};
}

static struct psc_fit fit_array(struct psc_type_graph *graph, struct psc_type_node *type,
                                struct psc_access_shape shape, int depth)
{
    struct psc_type_node *element = psc_type_target(graph, type);
    if (!element || element->size == 0)
        return refuse(PSC_UNTYPED_INCOMPLETE);
    const bool steps_by_one = shape.stride == element->size;
    const bool is_indexed = shape.stride != 0, is_past_end = (uint64_t)shape.offset >= type->size;
    const uint64_t start = (uint64_t)shape.offset / element->size * element->size;
    shape.offset -= (int64_t)start;
    /* An offset in bytes, whose alignment is not known, still picks whole scalars. */
    if (shape.stride % element->size == 0 ||
        (!psc_type_has_members(element) && element->kind != PSC_TYPE_ARRAY &&
         shape.width % element->size == 0 && shape.offset == 0))
        shape.stride = 0;
    struct psc_fit found = fit(graph, element, shape, depth + 1);
    found.offset += is_indexed || is_past_end ? 0 : start;
    found.steps_by_one |= steps_by_one;
    found.is_in_bytes |= element->size == 1;
    return found;
}

static struct psc_fit fit_member(struct psc_type_graph *graph, struct psc_type_node *type,
                                 struct psc_type_edge *member, struct psc_access_shape shape, int depth)
{
    struct psc_type_node *inner = psc_member_type(graph, type, member);
    if (member->is_bit_field || !inner || inner->kind == PSC_TYPE_INCOMPLETE)
        return shape.stride
                   ? refuse(PSC_UNTYPED_VARIABLE_OFFSET)
                   : (struct psc_fit){.offset = (uint64_t)shape.offset, .is_bit_field = member->is_bit_field};
    shape.offset -= (int64_t)member->offset;
    struct psc_fit found = fit(graph, inner, shape, depth + 1);
    found.offset += member->offset;
    return found;
}

static struct psc_fit fit_union(struct psc_type_graph *graph, struct psc_type_node *type,
                                struct psc_access_shape shape, int depth)
{
    struct psc_fit best = refuse(PSC_UNTYPED_CAST);
    PSC_EACH (member, &type->members) {
        if ((uint64_t)shape.offset >= member->size && !is_open_member(graph, type, member, 0))
            continue;
        const struct psc_fit found = fit_member(graph, type, member, shape, depth + MAX_DEPTH / 8);
        if (best.cause != PSC_TYPED || (found.cause == PSC_TYPED && found.is_exact && !best.is_exact))
            best = found;
    }
    return best;
}

static struct psc_fit fit(struct psc_type_graph *graph, struct psc_type_node *type,
                          struct psc_access_shape shape, int depth)
{
    if (shape.offset < 0 || depth > MAX_DEPTH || type->kind == PSC_TYPE_FUNCTION)
        return refuse(PSC_UNTYPED_CAST);
    if (type->kind == PSC_TYPE_INCOMPLETE)
        return refuse(PSC_UNTYPED_INCOMPLETE);
    if (type->kind == PSC_TYPE_ARRAY)
        return fit_array(graph, type, shape, depth);
    if (type->kind == PSC_TYPE_UNION)
        return fit_union(graph, type, shape, depth);
    if (type->kind != PSC_TYPE_STRUCT)
        return (uint64_t)shape.offset < type->size ? fit_scalar(type, shape) : refuse(PSC_UNTYPED_CAST);
    struct psc_type_edge *member = member_at(graph, type, (uint64_t)shape.offset);
    return member ? fit_member(graph, type, member, shape, depth) : refuse(PSC_UNTYPED_CAST);
}

struct psc_fit psc_type_fit(struct psc_type_graph *graph, struct psc_type_node *type,
                            struct psc_access_shape shape)
{
    const struct psc_fit found = fit(graph, type, shape, 0);
    if ((found.cause == PSC_TYPED && found.steps_by_one) || shape.stride < 2)
        return found;
    /* In `p->items[i - 1]` the constant part lies before the array. */
    shape.offset += (int64_t)shape.stride;
    const struct psc_fit next = fit(graph, type, shape, 0);
    return next.cause == PSC_TYPED && next.is_exact && (found.cause != PSC_TYPED || next.steps_by_one)
               ? next
               : found;
}
