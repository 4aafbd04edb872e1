/* Optimizers lose track of variables: DWARF then has a pointer's type and scope, but no place for it. An
 * array that is walked in steps of just that type's size is taken to be the one that it points to. */
#include "access/pointer.h"

#include "symbol/type_member.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_STEPS = 8, MAX_UNROLLING = 8, SMALL_STRUCT = 16 };

struct search {
    struct psc_typed_function *function;
    uint32_t insn;
    struct psc_pointer *found;
    bool is_ambiguous;
};

/* The other input of a phi that steps round its loop. */
static bool find_start(const struct psc_ssa *ssa, struct psc_ssa_value *value, uint64_t *stride)
{
    const struct psc_def *phi = &ssa->defs.items[value->def];
    const struct psc_phi_input *inputs = &ssa->inputs.items[phi->first_input];
    if (phi->input_count != 2 || inputs[1].value.def != value->def)
        return false;
    *stride = psc_gcd(*stride, psc_magnitude(inputs[1].value.offset));
    *value = inputs[0].value;
    return true;
}

/* Takes an address apart into a pointer that came from elsewhere, an offset and a stride. */
static bool find_steps(const struct psc_ssa *ssa, struct psc_ssa_value value, struct psc_pointer *steps)
{
    for (int i = 0; i < MAX_STEPS && value.def >= PSC_DEF_FIRST_FREE; i++) {
        const struct psc_def *def = &ssa->defs.items[value.def];
        steps->offset += value.offset;
        if (def->kind == PSC_DEF_ADD) {
            const bool is_second = psc_ssa_congruence(ssa, def->b).stride != 1;
            const struct psc_congruence index = psc_ssa_congruence(ssa, is_second ? def->b : def->a);
            steps->offset += index.base;
            steps->stride = psc_gcd(steps->stride, index.stride);
            value = is_second ? def->a : def->b;
        } else if (def->kind == PSC_DEF_CLOBBERED) {
            value = def->a;
        } else if (def->kind != PSC_DEF_PHI || !find_start(ssa, &value, &steps->stride)) {
            return steps->stride > 1 && (def->kind == PSC_DEF_RESULT || def->kind == PSC_DEF_PHI ||
                                         (def->kind == PSC_DEF_LOAD && def->number == 8));
        }
    }
    return false;
}

static bool has_place(const struct search *search, const char *name)
{
    PSC_EACH (location, &search->function->locations) {
        const char *other = search->insn >= location->first && search->insn < location->end
                                ? dwarf_diename(&location->variable)
                                : NULL;
        if (other && strcmp(other, name) == 0)
            return true;
    }
    return false;
}

/* A loop may be unrolled, but a multiple of a small size could be anything. */
static bool matches_stride(const struct psc_type_node *type, uint64_t stride)
{
    return type->size == stride ||
           (type->size > SMALL_STRUCT && stride % type->size == 0 && stride / type->size <= MAX_UNROLLING);
}

static void consider_pointer(struct search *search, struct psc_type_node *type, const char *name)
{
    struct psc_type_graph *graph = search->function->graph;
    struct psc_pointer *found = search->found;
    type = type && type->kind == PSC_TYPE_POINTER ? psc_type_target(graph, type) : NULL;
    if (!type || !name || !matches_stride(type, found->stride) || has_place(search, name))
        return;
    search->is_ambiguous |= found->type && !psc_type_equivalent(graph, found->type, type);
    found->name = found->type ? psc_type_graph_text(graph, "%s|%s", found->name, name) : name;
    found->type = type;
}

/* A struct that was taken apart may have held the pointer. */
static void consider(struct search *search, Dwarf_Die *variable)
{
    struct psc_type_graph *graph = search->function->graph;
    struct psc_type_node *type = psc_type_of_owner(graph, search->function->module, variable);
    const char *name = dwarf_diename(variable);
    consider_pointer(search, type, name);
    if (type && type->kind == PSC_TYPE_STRUCT && !dwarf_hasattr(variable, DW_AT_location) && name &&
        !has_place(search, name))
        PSC_EACH (member, &type->members)
            consider_pointer(search, psc_member_type(graph, type, member), member->name);
}

bool psc_find_lost_variable(struct psc_typed_function *function, struct psc_ssa_value address, uint32_t insn,
                            struct psc_pointer *found)
{
    *found = (struct psc_pointer){.evidence = PSC_EVIDENCE_EARLIER, .name_rank = PSC_NAME_VARIABLE};
    if (!function->innermost_scopes || !find_steps(&function->ssa, address, found))
        return false;
    found->other_offset = found->offset;
    struct search search = {function, insn, found, false};
    for (uint32_t i = function->innermost_scopes[insn]; i < function->scopes.count && !found->type;
         i = function->scopes.items[i].parent) {
        Dwarf_Die scope = function->scopes.items[i].entry, child;
        psc_die_follow(&scope, DW_AT_abstract_origin, &scope);
        for (int end = dwarf_child(&scope, &child); !end; end = dwarf_siblingof(&child, &child))
            if (dwarf_tag(&child) == DW_TAG_variable || dwarf_tag(&child) == DW_TAG_formal_parameter)
                consider(&search, &child);
    }
    const struct psc_unit *unit = found->type ? NULL : psc_debug_unit(function->module, &function->entry);
    for (size_t i = 0; unit && i < unit->lost_variables.count; i++)
        consider(&search, &unit->lost_variables.items[i]);
    return found->type && !search.is_ambiguous;
}
