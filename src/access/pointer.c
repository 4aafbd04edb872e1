/* Data flow. Only the definitions that a sampled access depends on are worked out. */
#include "access/pointer.h"

#include "symbol/type_member.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_DEPTH = 6, MAX_PASSES = 12, MAX_STORE_DISTANCE = 64 };

/* What is known of a definition by itself, without the variables that hold it. */
struct source {
    struct psc_pointer pointer;
    uint32_t def;
};

struct psc_pointer_flow {
    uint32_t *indexes; /* for each definition: 1 more than its place in `sources`, or 0 */
    PSC_ARRAY(struct source) sources;
    size_t settled; /* how many of the sources are final */
};

/* A search for what `value + offset + stride * n` points to. */
struct query {
    struct psc_typed_function *function;
    struct psc_pointers *found;
    uint32_t insn;
    int depth;
    int64_t offset;
    uint64_t stride;
    uint64_t gap; /* or else this much more */
};

void psc_pointer_flow_free(struct psc_pointer_flow *flow)
{
    if (flow) {
        free(flow->indexes);
        psc_array_release(&flow->sources);
    }
    free(flow);
}

static struct psc_pointer source_of(struct psc_typed_function *function, uint32_t def)
{
    struct psc_pointer_flow *flow = function->flow;
    const struct psc_pointer pending = {.is_pending = true};
    if (flow->indexes[def])
        return flow->sources.items[flow->indexes[def] - 1].pointer;
    if (psc_array_push(&flow->sources, (struct source){pending, def}) < 0)
        function->graph->has_failed = true;
    else
        flow->indexes[def] = (uint32_t)flow->sources.count;
    return pending;
}

static void add(const struct query *query, struct psc_pointer pointer)
{
    struct psc_pointers *found = query->found;
    found->is_pending |= pointer.is_pending;
    if (!psc_pointer_is_known(&pointer)) {
        found->cause = pointer.cause > found->cause ? pointer.cause : found->cause;
        return;
    }
    pointer.offset += query->offset;
    pointer.other_offset += query->offset;
    if (pointer.offset == pointer.other_offset && pointer.type && psc_type_has_members(pointer.type) &&
        query->gap < pointer.type->size)
        pointer.other_offset += (int64_t)query->gap;
    else
        pointer.stride = psc_gcd(pointer.stride, query->gap);
    pointer.stride = psc_gcd(pointer.stride, query->stride);
    struct psc_pointer *weakest = found->items;
    for (struct psc_pointer *at = found->items; at < found->items + found->count; at++) {
        weakest = at->evidence > weakest->evidence ? at : weakest;
        if (at->type != pointer.type || at->region != pointer.region || at->offset != pointer.offset ||
            at->other_offset != pointer.other_offset || at->stride != pointer.stride)
            continue;
        const uint8_t evidence = pointer.evidence < at->evidence ? pointer.evidence : at->evidence;
        if (pointer.evidence != PSC_EVIDENCE_ELSEWHERE &&
            (pointer.name_rank > at->name_rank || at->evidence == PSC_EVIDENCE_ELSEWHERE))
            *at = pointer;
        at->evidence = evidence;
        return;
    }
    if (found->count < PSC_MAX_POINTERS)
        found->items[found->count++] = pointer;
    else if (pointer.evidence < weakest->evidence)
        *weakest = pointer;
}

static struct psc_pointer in_region(unsigned region, int64_t offset)
{
    return (struct psc_pointer){
        .region = (uint8_t)region, .offset = offset, .other_offset = offset, .evidence = PSC_EVIDENCE_FLOW};
}

static struct psc_pointer to_type(struct psc_type_node *type)
{
    return (struct psc_pointer){
        .type = type, .evidence = PSC_EVIDENCE_FLOW, .cause = PSC_UNTYPED_NO_VARIABLE};
}

static enum psc_evidence evidence_of(const struct psc_cfg *cfg, const struct psc_binding *binding,
                                     uint32_t insn)
{
    if (insn >= binding->first && insn <= binding->last)
        return PSC_EVIDENCE_LIVE;
    if (psc_cfg_dominates(cfg, binding->first, insn))
        return PSC_EVIDENCE_EARLIER;
    return cfg->insns.items[binding->first].block == cfg->insns.items[insn].block ? PSC_EVIDENCE_LATER
                                                                                  : PSC_EVIDENCE_ELSEWHERE;
}

/* _mm_loadu_si128() and the like take a pointer to a vector, whatever the memory holds. */
static bool is_intrinsics_argument(struct psc_variable_location *location)
{
    return location->pointee && location->name && strncmp(location->name, "__", 2) == 0 &&
           dwarf_hasattr(&location->pointee->entry, DW_AT_GNU_vector);
}

/* A pointer to an array is one to its elements. */
static struct psc_type_node *decay(struct psc_type_graph *graph, struct psc_type_node *type)
{
    return type && type->kind == PSC_TYPE_ARRAY ? psc_type_target(graph, type) : type;
}

static void add_variables(const struct query *query, uint32_t def)
{
    struct psc_typed_function *function = query->function;
    for (uint32_t i = function->first_bindings[def]; i != PSC_NO_INDEX;
         i = function->bindings.items[i].next) {
        const struct psc_binding *binding = &function->bindings.items[i];
        struct psc_variable_location *location = &function->locations.items[binding->location];
        if (!location->has_sought_pointee) {
            struct psc_type_node *type =
                psc_type_of_owner(function->graph, function->module, &location->variable);
            location->pointee = location->is_indirect
                                    ? decay(function->graph, type)
                                    : psc_type_pointee_at(function->graph, type, location->piece);
            location->name = dwarf_diename(&location->variable);
            if (psc_type_is_empty(function->graph, location->pointee) || is_intrinsics_argument(location))
                location->pointee = NULL;
            location->has_sought_pointee = true;
        }
        struct psc_pointer pointer = to_type(location->pointee);
        pointer.offset = pointer.other_offset = -(int64_t)binding->offset;
        pointer.evidence = (uint8_t)evidence_of(&function->cfg, binding, query->insn);
        pointer.name = location->name;
        if (pointer.name)
            pointer.name_rank = strncmp(pointer.name, "__", 2) == 0 || strcmp(pointer.name, "this") == 0
                                    ? PSC_NAME_RESERVED
                                    : PSC_NAME_VARIABLE;
        add(query, pointer);
    }
}

static void gather(struct query query, struct psc_ssa_value value);

/* Takes `pointer` for the pointer, and `number` for what is added to it. */
static void gather_sum(struct query query, struct psc_ssa_value pointer, struct psc_ssa_value number,
                       int sign)
{
    const struct psc_congruence index = psc_ssa_congruence(&query.function->ssa, number);
    query.offset += sign * index.base;
    if (index.is_pair && query.gap == 0 && sign > 0)
        query.gap = index.stride;
    else
        query.stride = psc_gcd(query.stride, index.stride);
    gather(query, pointer);
}

static bool is_pointer(struct query query, struct psc_ssa_value value)
{
    struct psc_pointers found;
    found.count = found.cause = found.is_pending = 0;
    query.found = &found;
    query.offset = 0;
    gather(query, value);
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i].region < PSC_IN_ARGUMENT)
            return true;
    return false;
}

/* Whether `record + size` is used to read the size again, which makes it the next record of the same type. */
static bool reads_next_size(const struct query *query, struct psc_ssa_value record, struct psc_ssa_value size)
{
    const struct psc_def *defs = query->function->ssa.defs.items, *def = &defs[size.def];
    while ((def->kind == PSC_DEF_AND || def->kind == PSC_DEF_ZERO_EXTEND) && def->a.offset == 0)
        def = &defs[def->a.def];
    return def->kind == PSC_DEF_LOAD && def->number > 1 && size.offset == 0 && def->a.def == record.def &&
           record.def >= PSC_DEF_FIRST_FREE && def->a.offset == record.offset + query->offset;
}

static void gather_addition(struct query query, struct psc_ssa_value a, struct psc_ssa_value b)
{
    if (b.def == PSC_DEF_THREAD) {
        gather_addition(query, b, a);
        return;
    }
    /* A library loads its variable's distance from the thread pointer. */
    if (a.def == PSC_DEF_THREAD && is_pointer(query, b)) {
        query.offset += a.offset;
        gather(query, b);
        return;
    }
    if (reads_next_size(&query, a, b) || reads_next_size(&query, b, a)) {
        gather(query, reads_next_size(&query, a, b) ? a : b);
        return;
    }
    gather_sum(query, a, b, 1);
    if (a.def >= PSC_DEF_FIRST_FREE || a.def == PSC_DEF_ZERO)
        gather_sum(query, b, a, 1);
}

/* Without optimization, an argument is stored in the frame and loaded for each use. */
static struct psc_ssa_value only_argument_stored(const struct psc_typed_function *function,
                                                 struct psc_ssa_value slot)
{
    enum { MAX_OPS = 2048 };
    const struct psc_ssa *ssa = &function->ssa;
    struct psc_ssa_value stored = {0};
    size_t count = 0;
    for (size_t i = 0;
         slot.def == PSC_DEF_FRAME && function->cfg.ops.count <= MAX_OPS && i < function->cfg.ops.count;
         i++) {
        if (function->cfg.ops.items[i].code == PSC_OP_STORE && psc_ssa_equal(ssa->ops[i].result, slot)) {
            stored = ssa->ops[i].other;
            count++;
        }
    }
    return count == 1 && ssa->defs.items[stored.def].kind == PSC_DEF_ENTRY ? stored
                                                                           : (struct psc_ssa_value){0};
}

static void gather_definition(struct query query, uint32_t index)
{
    const struct psc_def *def = &query.function->ssa.defs.items[index];
    const struct psc_arch *arch = query.function->cfg.arch;
    if (def->kind == PSC_DEF_ADD) {
        gather_addition(query, def->a, def->b);
    } else if (def->kind == PSC_DEF_SUBTRACT) {
        if (!is_pointer(query, def->b))
            gather_sum(query, def->a, def->b, -1);
    } else if (def->kind == PSC_DEF_CLOBBERED ||
               (def->kind == PSC_DEF_AND && def->number >= -8 && def->number < 0)) {
        gather(query, def->a); /* the callee kept it, or its low bits were a tag */
    } else if (def->kind == PSC_DEF_PHI || def->kind == PSC_DEF_RESULT ||
               (def->kind == PSC_DEF_LOAD && def->number == 8)) {
        add(&query, source_of(query.function, index));
        if (def->kind == PSC_DEF_LOAD)
            gather(query, only_argument_stored(query.function, def->a));
    } else if (def->kind == PSC_DEF_ENTRY) {
        for (unsigned i = 0; i < PSC_COUNT_OF(arch->arguments); i++)
            if (def->number == arch->arguments[i])
                add(&query, in_region(PSC_IN_ARGUMENT + i, 0));
    }
}

static void gather(struct query query, struct psc_ssa_value value)
{
    query.offset += value.offset;
    if (value.def == PSC_DEF_MODULE || value.def == PSC_DEF_FRAME)
        add(&query, in_region(value.def == PSC_DEF_MODULE ? PSC_IN_MODULE : PSC_IN_FRAME, 0));
    else if (value.def == PSC_DEF_THREAD)
        add(&query, in_region(PSC_IN_THREAD, -query.function->module->tls_start));
    if (value.def < PSC_DEF_FIRST_FREE || ++query.depth > MAX_DEPTH)
        return;
    add_variables(&query, value.def);
    gather_definition(query, value.def);
}

static void find(struct psc_typed_function *function, struct psc_ssa_value value, uint64_t stride,
                 uint32_t insn, struct psc_pointers *found)
{
    const struct psc_debug_module *module = function->module;
    const struct psc_congruence number = psc_ssa_congruence(&function->ssa, value);
    found->count = 0;
    found->cause = PSC_UNTYPED_NO_VARIABLE;
    found->is_pending = false;
    /* In a program that is not position-independent, the address of a global is a plain number. */
    if (module->is_position_dependent && value.def != PSC_DEF_MODULE &&
        (uint64_t)number.base >= module->start && (uint64_t)number.base < module->end)
        add(&(struct query){function, found, insn, 0, 0, psc_gcd(stride, number.stride), 0},
            in_region(PSC_IN_MODULE, number.base));
    else if (value.def == PSC_DEF_ZERO)
        found->is_pending = true;
    gather((struct query){function, found, insn, 0, 0, stride, 0}, value);
}

/* The same for a value that is known to be an address. */
static void find_address(struct psc_typed_function *function, struct psc_ssa_value value, uint64_t stride,
                         uint32_t insn, struct psc_pointers *found)
{
    find(function, value, stride, insn, found);
    if (found->count == 0 && !found->is_pending && stride == 0)
        found->count = psc_find_lost_variable(function, value, insn, found->items);
}

static struct psc_pointer best_of(struct psc_typed_function *function, struct psc_ssa_value value,
                                  uint32_t insn)
{
    struct psc_pointers found;
    find(function, value, 0, insn, &found);
    return psc_pointers_choose(function, &found, insn);
}

/* A pointer that only steps on stays in what it started in, whatever variables it is given to on the way. */
static struct psc_pointer input_of(struct psc_typed_function *function, const struct psc_def *phi,
                                   const struct psc_phi_input *input)
{
    if (&function->ssa.defs.items[input->value.def] != phi)
        return best_of(function, input->value, input->insn);
    struct psc_pointer stepped = source_of(function, input->value.def);
    if (!psc_pointer_is_known(&stepped))
        return (struct psc_pointer){.is_pending = true};
    stepped.offset += input->value.offset;
    stepped.other_offset += input->value.offset;
    return stepped;
}

/* What a call may have clobbered is not what is meant at a join: that call does not return. */
static struct psc_pointer evaluate_phi(struct psc_typed_function *function, const struct psc_def *phi)
{
    struct psc_pointer all = {.is_pending = true};
    const uint32_t rank = psc_cfg_block_of(&function->cfg, phi->insn)->rank;
    for (uint32_t i = 0; i < phi->input_count; i++) {
        const struct psc_phi_input *input = &function->ssa.inputs.items[phi->first_input + i];
        const struct psc_pointer one = input_of(function, phi, input);
        const bool is_step = phi->heads_loop && psc_cfg_block_of(&function->cfg, input->insn)->rank >= rank;
        if (psc_pointer_is_known(&one) ||
            function->ssa.defs.items[input->value.def].kind != PSC_DEF_CLOBBERED)
            all = psc_pointer_join(function, all, one, phi->insn, is_step);
    }
    all.evidence = all.evidence == PSC_EVIDENCE_ELSEWHERE ? all.evidence : PSC_EVIDENCE_FLOW;
    return all;
}

static bool read_relocation(struct psc_typed_function *function, struct psc_ssa_value slot,
                            enum psc_relocation_kind kind, struct psc_pointer *pointer)
{
    const struct psc_relocation *relocation =
        slot.def == PSC_DEF_MODULE ? psc_debug_relocation(function->module, (uint64_t)slot.offset) : NULL;
    if (!relocation || relocation->kind != kind)
        return false;
    *pointer =
        in_region(kind == PSC_RELOCATION_ADDRESS ? PSC_IN_MODULE : PSC_IN_THREAD, (int64_t)relocation->value);
    return true;
}

/* What the pointer at an address points to, by the declaration of that place. */
static struct psc_pointer pointer_at(struct psc_typed_function *function, struct psc_ssa_value address,
                                     uint32_t insn)
{
    struct psc_type_graph *graph = function->graph;
    struct psc_pointers found;
    find_address(function, address, 0, insn, &found);
    const struct psc_pointer from = psc_pointers_place(function, &found, insn, 8);
    if (!from.type)
        return (struct psc_pointer){.is_pending = found.is_pending && found.count == 0,
                                    .cause = from.cause == PSC_UNTYPED_INCOMPLETE ? from.cause
                                                                                  : PSC_UNTYPED_NO_VARIABLE};
    struct psc_pointer loaded = to_type(psc_type_pointee_at(graph, from.type, (uint64_t)from.offset));
    if (from.other_offset != from.offset &&
        loaded.type != psc_type_pointee_at(graph, from.type, (uint64_t)from.other_offset))
        return (struct psc_pointer){.cause = PSC_UNTYPED_CONFLICT};
    if (!loaded.type && psc_type_has_void_pointer_at(graph, from.type, (uint64_t)from.offset))
        loaded.cause = PSC_UNTYPED_VOID;
    if (loaded.type && (!psc_type_has_members(loaded.type) || psc_type_is_sequence(loaded.type)))
        psc_pointer_name_after(function, &loaded, &from);
    loaded.is_element = loaded.name && psc_type_is_sequence(from.type);
    return loaded;
}

static struct psc_pointer evaluate_load(struct psc_typed_function *function, const struct psc_def *load)
{
    struct psc_pointer loaded;
    if (read_relocation(function, load->a, PSC_RELOCATION_ADDRESS, &loaded) ||
        read_relocation(function, load->a, PSC_RELOCATION_TLS_OFFSET, &loaded))
        return loaded;
    return pointer_at(function, load->a, load->insn);
}

/* After `table = malloc(size)`, the code may go on with the register and never load `table`. */
static struct psc_pointer type_by_store(struct psc_typed_function *function, const struct psc_def *call)
{
    const struct psc_cfg *cfg = &function->cfg;
    const struct psc_ssa_value result = {(uint32_t)(call - function->ssa.defs.items), 0};
    for (uint32_t i = call->insn; i < cfg->insns.count && i < call->insn + MAX_STORE_DISTANCE; i++) {
        const uint32_t op = psc_cfg_op(cfg, i, PSC_OP_STORE);
        if (op == PSC_NO_INDEX || !psc_ssa_equal(function->ssa.ops[op].other, result))
            continue;
        struct psc_pointer stored = pointer_at(function, function->ssa.ops[op].result, i);
        stored.evidence = PSC_EVIDENCE_EARLIER;
        if (stored.type)
            return stored;
    }
    return to_type(NULL);
}

/* A struct of up to two words comes back in registers. */
static struct psc_pointer evaluate_result(struct psc_typed_function *function, const struct psc_def *call)
{
    struct psc_type_graph *graph = function->graph;
    struct psc_type_node *type = NULL;
    struct psc_pointer pointer;
    Dwarf_Die callee = {0};
    if (read_relocation(function, call->b, PSC_RELOCATION_TLS_MODULE, &pointer))
        return pointer;
    if (psc_function_callee(function, call->insn, &callee) && dwarf_tag(&callee) == DW_TAG_subprogram) {
        type = psc_type_of_owner(graph, function->module, &callee);
    } else if (call->a.def != PSC_DEF_ZERO) {
        pointer = best_of(function, call->a, call->insn);
        type = pointer.type && pointer.type->kind == PSC_TYPE_FUNCTION ? psc_type_target(graph, pointer.type)
                                                                       : NULL;
    }
    pointer = to_type(type && type->size <= 16 ? psc_type_pointee_at(graph, type, 0) : NULL);
    if (pointer.type && !psc_type_has_members(pointer.type) && callee.addr && dwarf_diename(&callee)) {
        pointer.name = psc_type_graph_text(graph, "%s()", dwarf_diename(&callee));
        pointer.name_rank = PSC_NAME_RESERVED;
    }
    return pointer.type ? pointer : type_by_store(function, call);
}

static struct psc_pointer evaluate(struct psc_typed_function *function, uint32_t index)
{
    const struct psc_def *def = &function->ssa.defs.items[index];
    if (def->kind == PSC_DEF_PHI)
        return evaluate_phi(function, def);
    return def->kind == PSC_DEF_LOAD ? evaluate_load(function, def) : evaluate_result(function, def);
}

static bool are_equal(const struct psc_pointer *a, const struct psc_pointer *b)
{
    return a->type == b->type && a->region == b->region && a->offset == b->offset &&
           a->other_offset == b->other_offset && a->stride == b->stride && a->is_pending == b->is_pending;
}

static int compare_sources(const void *left, const void *right)
{
    return ((const struct source *)left)->def < ((const struct source *)right)->def ? -1 : 1;
}

/* Finds what the new sources depend on, then goes through them all in the order of the code until nothing
 * changes. One that keeps changing is given up. */
static void settle(struct psc_typed_function *function)
{
    struct psc_pointer_flow *flow = function->flow;
    for (size_t i = flow->settled; i < flow->sources.count; i++)
        evaluate(function, flow->sources.items[i].def);
    qsort(flow->sources.items + flow->settled, flow->sources.count - flow->settled, sizeof(struct source),
          compare_sources);
    for (size_t i = flow->settled; i < flow->sources.count; i++)
        flow->indexes[flow->sources.items[i].def] = (uint32_t)i + 1;

    bool has_changed = true;
    for (int pass = 0; has_changed; pass++) {
        has_changed = false;
        for (size_t i = flow->settled; i < flow->sources.count; i++) {
            const struct psc_pointer before = flow->sources.items[i].pointer;
            if (pass > MAX_PASSES && !before.is_pending && !psc_pointer_is_known(&before))
                continue;
            struct psc_pointer after = evaluate(function, flow->sources.items[i].def);
            if (pass >= MAX_PASSES && !are_equal(&before, &after))
                after = (struct psc_pointer){.cause = PSC_UNTYPED_CONFLICT};
            has_changed |= !are_equal(&before, &after);
            flow->sources.items[i].pointer = after;
        }
    }
    flow->settled = flow->sources.count;
}

static bool prepare(struct psc_typed_function *function)
{
    if (!function->flow && (function->flow = psc_calloc(1, sizeof *function->flow)))
        function->flow->indexes = psc_calloc(function->ssa.defs.count, sizeof *function->flow->indexes);
    function->graph->has_failed |= !function->flow || !function->flow->indexes;
    return !function->graph->has_failed;
}

void psc_function_pointers(struct psc_typed_function *function, struct psc_ssa_value value, uint64_t stride,
                           uint32_t insn, struct psc_pointers *pointers)
{
    pointers->count = pointers->is_pending = 0;
    pointers->cause = PSC_UNTYPED_NO_VARIABLE;
    while (prepare(function)) {
        find_address(function, value, stride, insn, pointers);
        if (function->flow->settled == function->flow->sources.count)
            break;
        settle(function);
    }
}
