/* What a pointer is known to be where two paths meet. */
#include "access/pointer.h"

enum { MAX_DEPTH = 32 };

static const struct psc_pointer conflict = {.cause = PSC_UNTYPED_CONFLICT};

static uint64_t distance(int64_t a, int64_t b)
{
    return psc_magnitude(a - b);
}

/* Two offsets stay apart, as `left` and `right` do. More of them, or whole instances apart, make a stride. */
static bool add_offset(struct psc_type_graph *graph, struct psc_pointer *all, int64_t offset, bool is_step)
{
    const uint64_t first = distance(all->offset, offset), second = distance(all->other_offset, offset);
    const uint64_t size = all->type && !psc_type_is_open_ended(graph, all->type) ? all->type->size : 0;
    if (first == 0 || second == 0)
        return true;
    if (size && (first % size == 0 || second % size == 0)) {
        all->stride = psc_gcd(all->stride, first % size == 0 ? first : second);
        return true;
    }
    if (all->offset == all->other_offset &&
        (all->stride == 0 || (!is_step && first % all->stride != 0) || (!is_step && !all->type))) {
        all->other_offset = offset;
        return true;
    }
    all->stride = psc_gcd(psc_gcd(all->stride, first), second);
    all->other_offset = all->offset;
    return is_step || all->type; /* three places in a region are three variables */
}

static struct psc_pointer merge(struct psc_type_graph *graph, struct psc_pointer a,
                                const struct psc_pointer *b, bool is_step)
{
    a.stride = psc_gcd(a.stride, b->stride);
    if (!add_offset(graph, &a, b->offset, is_step) || !add_offset(graph, &a, b->other_offset, is_step))
        return conflict;
    if (a.variable != b->variable) {
        a.variable = NULL;
        a.storage = PSC_STORAGE_POINTER;
    }
    /* The name that a pointer starts its loop with is that of the array. */
    if (a.name != b->name && !(is_step && a.name_rank >= b->name_rank)) {
        a.name = NULL;
        a.name_rank = PSC_NAME_NONE;
    }
    a.evidence = b->evidence > a.evidence ? b->evidence : a.evidence;
    return a;
}

static bool are_alike(struct psc_type_graph *graph, struct psc_type_node *a, struct psc_type_node *b)
{
    return psc_type_equivalent(graph, a, b) && a->kind != PSC_TYPE_ARRAY;
}

/* Moves a pointer to the part of its type that it points into. */
static bool descend(struct psc_type_graph *graph, struct psc_pointer *pointer)
{
    uint64_t offset = (uint64_t)pointer->offset;
    if (pointer->offset < 0 || pointer->offset != pointer->other_offset)
        return false;
    if (pointer->type->kind != PSC_TYPE_ARRAY && pointer->type->size &&
        pointer->stride % pointer->type->size == 0)
        pointer->stride = 0;
    pointer->type = psc_type_descend(graph, pointer->type, &offset);
    pointer->offset = pointer->other_offset = (int64_t)offset;
    pointer->variable = pointer->name = NULL;
    pointer->name_rank = PSC_NAME_NONE;
    return pointer->type != NULL;
}

/* The largest part that both point into, such as a base class. */
static struct psc_pointer find_common(struct psc_type_graph *graph, struct psc_pointer a,
                                      struct psc_pointer b, bool is_step)
{
    if (psc_types_differ_in_const(a.type, b.type) ||
        (a.offset == b.offset && psc_type_extends(graph, a.type, b.type)))
        a.type = b.type;
    else if (a.offset == b.offset && psc_type_extends(graph, b.type, a.type))
        b.type = a.type;
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        struct psc_pointer inner = b;
        for (int inner_depth = 0; inner_depth < MAX_DEPTH; inner_depth++) {
            const bool is_leaf = !psc_type_has_members(a.type) && depth > 0 && inner_depth > 0;
            if (a.type == inner.type ? !is_leaf : !is_leaf && are_alike(graph, a.type, inner.type))
                return merge(graph, a, &inner, is_step);
            if (!descend(graph, &inner))
                break;
        }
        if (!descend(graph, &a))
            break;
    }
    return conflict;
}

/* The scalar, union or array of bytes that a pointer points into. */
static struct psc_pointer leaf_of(struct psc_type_graph *graph, struct psc_pointer pointer)
{
    struct psc_pointer inner = pointer;
    for (int depth = 0; depth < MAX_DEPTH && descend(graph, &inner); depth++)
        pointer = inner;
    return pointer;
}

static bool is_storage(const struct psc_type_node *leaf)
{
    return leaf->kind == PSC_TYPE_UNION || leaf->size == 1;
}

/* The types have no part in common that is larger than a scalar. */
static struct psc_pointer join_unrelated(struct psc_type_graph *graph, struct psc_pointer a,
                                         struct psc_pointer b, bool is_step)
{
    const struct psc_pointer of_a = leaf_of(graph, a), of_b = leaf_of(graph, b);
    /* A small vector has its elements in raw bytes of its own, or else behind a pointer. */
    if (is_storage(of_a.type) != is_storage(of_b.type) && !is_step) {
        const struct psc_pointer *raw = is_storage(of_a.type) ? &a : &b, *typed = raw == &a ? &b : &a;
        return raw->type->size > 1 && typed->offset == 0 && !typed->variable ? *typed : conflict;
    }
    if (of_a.type->kind != PSC_TYPE_POINTER || of_a.offset || of_b.offset ||
        !psc_type_equivalent(graph, of_a.type, of_b.type))
        return conflict;
    /* `link = &root`, and then `link = &node->child`. A variable by itself is hardly what is waited for. */
    if ((a.variable && !a.stride) != (b.variable && !b.stride))
        return a.variable && !a.stride ? b : a;
    return (struct psc_pointer){.type = of_a.type,
                                .evidence = a.evidence > b.evidence ? a.evidence : b.evidence};
}

/* A path that brings no type, such as malloc()'s, is weak evidence against the other's. */
static struct psc_pointer join_untyped(struct psc_pointer typed, const struct psc_pointer *other,
                                       bool is_step)
{
    if (is_step || other->cause > PSC_UNTYPED_VOID || !typed.type || !psc_type_has_members(typed.type) ||
        typed.variable || typed.offset != 0)
        return (struct psc_pointer){
            .cause = other->cause > PSC_UNTYPED_NO_VARIABLE ? other->cause : PSC_UNTYPED_NO_VARIABLE};
    typed.evidence = PSC_EVIDENCE_ELSEWHERE;
    return typed;
}

struct psc_pointer psc_pointer_join(struct psc_typed_function *function, struct psc_pointer a,
                                    struct psc_pointer b, uint32_t insn, bool is_step)
{
    if (a.is_pending || b.is_pending)
        return a.is_pending ? b : a;
    if (!psc_pointer_is_known(&a) || !psc_pointer_is_known(&b))
        return psc_pointer_is_known(&a) ? join_untyped(a, &b, is_step) : join_untyped(b, &a, false);
    const bool is_pair =
        a.offset != a.other_offset && distance(a.offset, a.other_offset) > distance(a.offset, b.offset);
    if (a.region != PSC_IN_TYPE && a.region == b.region && !(is_step && is_pair))
        return merge(function->graph, a, &b, is_step);
    const bool has_a = psc_pointer_find_variable(function, &a, insn);
    if (!psc_pointer_find_variable(function, &b, insn) || !has_a)
        return has_a ? join_untyped(a, &b, is_step) : join_untyped(b, &a, false);
    const struct psc_pointer common = find_common(function->graph, a, b, is_step);
    return common.type ? common : join_unrelated(function->graph, a, b, is_step);
}
