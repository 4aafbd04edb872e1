/* One value can have several types: that of a struct, of its first member, of a header that it shares with
 * others, of the bytes that it was carved from. This decides which of them to believe. */
#include "access/pointer.h"

#include <dwarf.h>
#include <string.h>

/* How much a type says about a place, the least first. */
enum grade {
    GRADE_NONE,
    GRADE_REGION,    /* it has no type here */
    GRADE_BYTES,     /* a char pointer */
    GRADE_NEIGHBOUR, /* p[k] of a struct, or a guess from another branch */
    GRADE_SCALAR,
    GRADE_BYTE_MEMBER, /* a struct's array of bytes */
    GRADE_MEMBER,
};

struct option {
    struct psc_pointer pointer;
    enum grade grade;
};

static int64_t modulo(int64_t offset, uint64_t size)
{
    const int64_t rest = offset % (int64_t)size;
    return rest < 0 ? rest + (int64_t)size : rest;
}

/* `offset` becomes relative to the variable. */
static bool find_variable(struct psc_typed_function *function, const struct psc_pointer *pointer,
                          int64_t *offset, uint32_t insn, Dwarf_Die *variable)
{
    if (pointer->region == PSC_IN_FRAME) {
        const struct psc_variable_location *found = psc_function_stack_variable(function, *offset, insn);
        if (!found)
            return false;
        *variable = found->variable;
        *offset += (int64_t)found->piece - found->offset;
        return true;
    }
    const struct psc_data_symbol *symbol =
        psc_debug_symbol(function->module, (uint64_t)*offset, pointer->region == PSC_IN_THREAD);
    struct psc_global global;
    if (!symbol ||
        !psc_debug_global(function->module, symbol, function->entry.addr ? &function->entry : NULL, &global))
        return false;
    *variable = global.entry;
    *offset += (int64_t)(global.piece - symbol->address);
    return true;
}

/* In `table[i - 1]` the constant part lies in whatever comes before the table. */
static struct psc_type_node *find_indexed(struct psc_typed_function *function,
                                          const struct psc_pointer *pointer, int64_t *offset, uint32_t insn,
                                          Dwarf_Die *variable)
{
    int64_t next = *offset + (int64_t)pointer->stride;
    Dwarf_Die following;
    bool is_found = find_variable(function, pointer, offset, insn, variable);
    struct psc_type_node *type =
        is_found ? psc_type_of_owner(function->graph, function->module, variable) : NULL;
    const bool is_at_end = !type || (*offset > 0 && (uint64_t)*offset + pointer->stride >= type->size);
    if (pointer->stride == 0 || !is_at_end || !find_variable(function, pointer, &next, insn, &following) ||
        (is_found && following.addr == variable->addr))
        return type;
    /* It could also be a loop that runs down from the end of the first. */
    if (type && type->kind == PSC_TYPE_ARRAY)
        return NULL;
    *variable = following;
    *offset = next;
    return psc_type_of_owner(function->graph, function->module, variable);
}

bool psc_pointer_find_variable(struct psc_typed_function *function, struct psc_pointer *pointer,
                               uint32_t insn)
{
    static const uint8_t storages[] = {0, PSC_STORAGE_GLOBAL, PSC_STORAGE_STACK, PSC_STORAGE_THREAD};
    if (pointer->region == PSC_IN_TYPE || pointer->region >= PSC_IN_ARGUMENT || !function->module->dwarf)
        return pointer->type != NULL;
    struct psc_pointer found = *pointer;
    Dwarf_Die first, second;
    found.type = find_indexed(function, pointer, &found.offset, insn, &first);
    if (!found.type || found.type != find_indexed(function, pointer, &found.other_offset, insn, &second))
        return false;
    found.variable = dwarf_diename(&first) ? dwarf_diename(&first) : "(temporary)";
    if (first.addr != second.addr && dwarf_diename(&second))
        found.variable =
            psc_type_graph_text(function->graph, "%s|%s", found.variable, dwarf_diename(&second));
    found.storage = storages[pointer->region];
    found.region = PSC_IN_TYPE;
    *pointer = found;
    return true;
}

static bool is_scalar(const struct psc_type_node *type)
{
    return type->kind == PSC_TYPE_SCALAR || type->kind == PSC_TYPE_POINTER;
}

static bool is_inside(struct psc_type_graph *graph, struct psc_type_node *type, int64_t offset)
{
    return offset >= 0 &&
           ((uint64_t)offset < type->size || type->size == 0 || psc_type_is_open_ended(graph, type));
}

/* Whether a pointer may have moved on to other instances. A variable is only one. */
static bool can_step(struct psc_type_graph *graph, const struct psc_pointer *pointer)
{
    return pointer->type->size > 0 && !psc_type_is_open_ended(graph, pointer->type) &&
           (!pointer->variable || pointer->type->kind == PSC_TYPE_ARRAY);
}

static enum grade grade_of_fit(struct psc_type_graph *graph, const struct psc_pointer *pointer,
                               bool is_in_bytes)
{
    struct psc_type_node *element = pointer->type;
    for (int depth = 0; element && element->kind == PSC_TYPE_ARRAY && depth < 8; depth++)
        element = psc_type_target(graph, element);
    if (element && psc_type_has_members(element))
        return is_in_bytes ? GRADE_BYTE_MEMBER : GRADE_MEMBER;
    if (element && element->size == 1)
        return GRADE_BYTES;
    return pointer->variable ? GRADE_BYTE_MEMBER : GRADE_SCALAR;
}

/* Fits one of a pointer's offsets, which it replaces. Sets the pointer's cause on failure. */
static enum grade fit_offset(struct psc_typed_function *function, struct psc_pointer *pointer,
                             int64_t *offset, uint32_t insn, uint32_t width)
{
    struct psc_type_graph *graph = function->graph;
    struct psc_type_node *type = pointer->type;
    struct psc_access_shape shape = {*offset, pointer->stride, width};
    bool is_neighbour = false;
    if (can_step(graph, pointer)) {
        const bool is_stepped = shape.stride && shape.stride % type->size == 0;
        is_neighbour = psc_type_has_members(type) && !is_stepped && !is_inside(graph, type, shape.offset);
        shape.offset = modulo(shape.offset, type->size);
        if (is_stepped || (is_scalar(type) && width % type->size == 0 && shape.offset == 0))
            shape.stride = 0;
    } else if (type->kind != PSC_TYPE_ARRAY && !psc_type_is_open_ended(graph, type) &&
               type->kind != PSC_TYPE_INCOMPLETE && !is_inside(graph, type, shape.offset) &&
               shape.stride == 0) {
        shape.offset = -1;
    }
    struct psc_fit fit = psc_type_fit(graph, type, shape);
    const bool is_like_member = fit.is_exact || fit.is_bit_field || width == 0 || width >= 8;
    if (is_neighbour &&
        (fit.cause != PSC_TYPED || !is_like_member || psc_is_part_of_others(function, type, insn)))
        fit.cause = PSC_UNTYPED_CAST;
    pointer->is_beyond = is_neighbour;
    pointer->cause = fit.cause;
    *offset = (int64_t)fit.offset;
    if (fit.cause != PSC_TYPED)
        return GRADE_NONE;
    return is_neighbour ? GRADE_NEIGHBOUR : grade_of_fit(graph, pointer, fit.is_in_bytes);
}

static struct option fit_pointer(struct psc_typed_function *function, struct psc_pointer pointer,
                                 uint32_t insn, uint32_t width)
{
    if (!psc_pointer_find_variable(function, &pointer, insn))
        return (struct option){pointer, GRADE_REGION};
    const bool is_pair = pointer.other_offset != pointer.offset;
    struct option option = {pointer, GRADE_NONE};
    option.grade = fit_offset(function, &option.pointer, &option.pointer.offset, insn, width);
    if (!is_pair)
        option.pointer.other_offset = option.pointer.offset;
    else if (option.grade != GRADE_NONE &&
             fit_offset(function, &option.pointer, &option.pointer.other_offset, insn, width) == GRADE_NONE)
        option.grade = GRADE_NONE;
    return option;
}

static struct option grade_pointer(struct psc_typed_function *function, struct psc_pointer pointer,
                                   uint32_t insn)
{
    struct psc_type_graph *graph = function->graph;
    struct psc_pointer typed = pointer;
    if (!psc_pointer_find_variable(function, &typed, insn))
        return (struct option){pointer, GRADE_REGION};
    const bool is_stepped = typed.stride && typed.type->size && typed.stride % typed.type->size == 0;
    if (psc_type_has_members(typed.type) && !is_stepped && !is_inside(graph, typed.type, typed.offset))
        return (struct option){pointer, GRADE_NEIGHBOUR};
    return (struct option){pointer, pointer.type ? grade_of_fit(graph, &typed, false) : GRADE_BYTE_MEMBER};
}

static bool holds(struct psc_type_graph *graph, const struct psc_pointer *outer,
                  const struct psc_pointer *inner)
{
    return outer->offset >= inner->offset &&
           (psc_type_contains(graph, outer->type, (uint64_t)(outer->offset - inner->offset), inner->type) ||
            (outer->offset == inner->offset && psc_type_extends(graph, outer->type, inner->type)));
}

/* Positive if `a` is the better, and 0 if they contradict each other. */
static int compare(struct psc_type_graph *graph, const struct option *a, const struct option *b)
{
    const struct psc_pointer *x = &a->pointer, *y = &b->pointer;
    const bool is_remote = x->evidence == PSC_EVIDENCE_ELSEWHERE;
    if (is_remote != (y->evidence == PSC_EVIDENCE_ELSEWHERE) && (is_remote ? b : a)->grade > GRADE_BYTES)
        return is_remote ? -1 : 1;
    /* What follows a header is data, if the program has a pointer to bytes for it. */
    if (a->grade + b->grade == GRADE_BYTES + GRADE_NEIGHBOUR &&
        (a->grade == GRADE_BYTES || b->grade == GRADE_BYTES) &&
        (a->grade == GRADE_BYTES ? x : y)->evidence == PSC_EVIDENCE_LIVE)
        return a->grade == GRADE_BYTES ? 1 : -1;
    if (a->grade != b->grade)
        return a->grade > b->grade ? 1 : -1;
    if (!x->type || !y->type)
        return x->region == y->region                                         ? 1
               : x->region >= PSC_IN_ARGUMENT && y->region >= PSC_IN_ARGUMENT ? 0
               : x->region < y->region                                        ? 1
                                                                              : -1;
    if (a->grade == GRADE_SCALAR || a->grade == GRADE_BYTES)
        return x->type->size == y->type->size && x->name_rank != y->name_rank ? x->name_rank - y->name_rank
               : x->evidence <= y->evidence                                   ? 1
                                                                              : -1;
    if (x->type == y->type && (x->offset == y->offset || a->grade == GRADE_NEIGHBOUR))
        return y->variable || (!x->variable && y->evidence < x->evidence) ? -1 : 1;
    if (x->offset == y->offset && psc_types_differ_in_const(x->type, y->type))
        return strlen(x->type->name) >= strlen(y->type->name) ? 1 : -1;
    if (x->type != y->type && (holds(graph, x, y) || holds(graph, y, x)))
        return holds(graph, x, y) ? 1 : -1;
    if ((x->type->kind == PSC_TYPE_UNION) != (y->type->kind == PSC_TYPE_UNION))
        return x->type->kind == PSC_TYPE_UNION ? -1 : 1;
    return y->evidence - x->evidence;
}

static struct option best_option(struct psc_type_graph *graph, const struct option *options, size_t count)
{
    const struct option *best = options;
    for (const struct option *option = options + 1; option < options + count; option++)
        if (option->grade != GRADE_NONE && (best->grade == GRADE_NONE || compare(graph, option, best) > 0))
            best = option;
    struct option chosen = *best;
    for (const struct option *option = options; option < options + count && best->grade != GRADE_NONE;
         option++) {
        if (option == best || option->grade == GRADE_NONE)
            continue;
        if (compare(graph, best, option) == 0)
            return (struct option){{.cause = PSC_UNTYPED_CONFLICT}, GRADE_NONE};
        if (option->pointer.evidence == PSC_EVIDENCE_LIVE && option->pointer.type == best->pointer.type)
            chosen.pointer.evidence = PSC_EVIDENCE_LIVE;
    }
    return chosen;
}

struct psc_pointer psc_pointers_choose(struct psc_typed_function *function,
                                       const struct psc_pointers *pointers, uint32_t insn)
{
    struct option options[PSC_MAX_POINTERS];
    if (pointers->count == 0)
        return (struct psc_pointer){.cause = pointers->cause, .is_pending = pointers->is_pending};
    bool are_all_after = true;
    for (size_t i = 0; i < pointers->count; i++) {
        options[i] = grade_pointer(function, pointers->items[i], insn);
        are_all_after &= pointers->items[i].type && pointers->items[i].offset < 0;
    }
    /* Variables that point further on are about parts of it. What it is itself may still come round a loop.
     */
    if (are_all_after && pointers->is_pending)
        return (struct psc_pointer){.is_pending = true};
    return best_option(function->graph, options, pointers->count).pointer;
}

/* Tries the type that the pointer must really have, if it is declared as a base class or a header. */
static void cast_down(struct psc_typed_function *function, struct psc_pointer pointer, uint32_t insn,
                      uint32_t width, struct option *option)
{
    if (!pointer.type || pointer.type->kind != PSC_TYPE_STRUCT || pointer.variable || pointer.offset < 0 ||
        pointer.evidence == PSC_EVIDENCE_ELSEWHERE)
        return;
    pointer.type = psc_find_derived(function, pointer.type,
                                    (struct psc_access_shape){pointer.offset, pointer.stride, width}, insn);
    pointer.evidence = pointer.evidence == PSC_EVIDENCE_LIVE ? PSC_EVIDENCE_FLOW : pointer.evidence;
    const struct option derived = pointer.type ? fit_pointer(function, pointer, insn, width) : *option;
    if (derived.grade != GRADE_NONE)
        *option = derived;
}

/* An element is known, and the node around it is only declared as a base. */
static bool may_be_node(const struct psc_pointer *pointer, const struct option *best)
{
    return pointer->type && psc_type_is_node_base(pointer->type) &&
           !(best->pointer.type && best->pointer.type->name && strstr(best->pointer.type->name, "_node<"));
}

/* Where a struct's pointer is used for something else, a scalar's that happens to lie near says nothing. */
static void drop_bystanders(const struct psc_pointers *pointers, struct option *options)
{
    bool has_struct = false;
    for (size_t i = 0; i < pointers->count; i++)
        has_struct |= pointers->items[i].type && psc_type_has_members(pointers->items[i].type) &&
                      pointers->items[i].evidence <= PSC_EVIDENCE_FLOW;
    for (size_t i = 0; i < pointers->count && has_struct; i++) {
        const struct psc_pointer *pointer = &pointers->items[i];
        const bool is_elsewhere = pointer->offset < 0 ||
                                  (pointer->offset > 0 && options[i].grade == GRADE_SCALAR) ||
                                  pointer->evidence == PSC_EVIDENCE_ELSEWHERE;
        if (pointer->type && is_scalar(pointer->type) && pointer->evidence > PSC_EVIDENCE_FLOW &&
            is_elsewhere)
            options[i] = (struct option){{.cause = PSC_UNTYPED_CAST}, GRADE_NONE};
    }
}

struct psc_pointer psc_pointers_place(struct psc_typed_function *function,
                                      const struct psc_pointers *pointers, uint32_t insn, uint32_t width)
{
    struct option options[PSC_MAX_POINTERS];
    if (pointers->count == 0)
        return (struct psc_pointer){.cause = pointers->cause};
    for (size_t i = 0; i < pointers->count; i++)
        options[i] = fit_pointer(function, pointers->items[i], insn, width);
    drop_bystanders(pointers, options);
    struct option best = best_option(function->graph, options, pointers->count);
    for (size_t i = 0; i < pointers->count; i++)
        if (options[i].grade != GRADE_NONE
                ? options[i].pointer.type == best.pointer.type
                : best.grade < GRADE_NEIGHBOUR || may_be_node(&pointers->items[i], &best))
            cast_down(function, pointers->items[i], insn, width, &options[i]);
    const struct option before = best;
    best = best_option(function->graph, options, pointers->count);
    if (best.grade > GRADE_REGION || before.grade > GRADE_BYTES)
        return best.grade > GRADE_REGION ? best.pointer : before.pointer;

    best.pointer.type = NULL;
    best.pointer.cause = pointers->cause;
    for (size_t i = 0; i < pointers->count; i++) {
        if (options[i].grade > GRADE_REGION)
            return (struct psc_pointer){.cause = PSC_UNTYPED_CONFLICT};
        if (options[i].grade == GRADE_NONE && options[i].pointer.type)
            best.pointer.cause = options[i].pointer.cause;
    }
    return best.pointer;
}
