/* Where DWARF says that a function's variables are, and so which values are pointers to what. */
#include "access/function.h"

#include "symbol/type_member.h"

#include <dwarf.h>

enum { MAX_OFFSET = 1 << 29, MAX_SLOT_CELLS = 1 << 22 };

#define NO_OFFSET INT32_MIN

struct reader {
    struct psc_typed_function *function;
    int32_t frame_base, stack_pointer, frame_pointer; /* as offsets in the frame, in the function's body */
};

/* A variable, for one range of instructions. */
struct variable {
    Dwarf_Die entry;
    uint64_t size;
    bool may_hold_pointer, is_scalar, has_one_location;
    uint32_t first, end;
};

static bool uses_frame(const struct psc_typed_function *function, uint32_t index)
{
    const struct psc_insn *insn = &function->cfg.insns.items[index];
    bool uses = insn->control == PSC_CONTROL_CALL;
    for (uint32_t op = insn->first_op; op < insn->first_op + insn->op_count; op++) {
        if (function->cfg.ops.items[op].result == function->cfg.arch->stack_pointer)
            return false;
        uses |= function->ssa.ops[op].result.def == PSC_DEF_FRAME;
    }
    return uses;
}

/* Where a register points for most of the instructions that use the frame: not in the prologue, that is. */
static int32_t usual_offset(const struct psc_typed_function *function, uint8_t reg)
{
    struct psc_ssa_state state;
    int32_t offset = NO_OFFSET;
    uint32_t lead = 0;
    psc_ssa_state_at(&function->ssa, 0, &state);
    for (uint32_t i = 0; i < function->cfg.insns.count; psc_ssa_advance(&function->ssa, i++, &state)) {
        if (state.values[reg].def != PSC_DEF_FRAME || !uses_frame(function, i))
            continue;
        offset = lead == 0 ? state.values[reg].offset : offset;
        lead = offset == state.values[reg].offset ? lead + 1 : lead - 1;
    }
    return offset;
}

static int32_t register_offset(const struct reader *reader, uint64_t reg)
{
    const struct psc_arch *arch = reader->function->cfg.arch;
    if (reg == arch->stack_pointer || reg == arch->frame_pointer)
        return reg == arch->stack_pointer ? reader->stack_pointer : reader->frame_pointer;
    return reg < arch->register_count ? usual_offset(reader->function, (uint8_t)reg) : NO_OFFSET;
}

static int32_t read_frame_base(const struct reader *reader)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    if (!dwarf_attr(&reader->function->entry, DW_AT_frame_base, &attribute) ||
        dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1)
        return NO_OFFSET;
    if (ops->atom == DW_OP_call_frame_cfa)
        return 0;
    return ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31
               ? register_offset(reader, ops->atom - DW_OP_reg0)
               : NO_OFFSET;
}

/* The offset in the frame that DW_OP_fbreg or DW_OP_bregN gives. */
static int32_t frame_offset(const struct reader *reader, const struct variable *variable, const Dwarf_Op *op)
{
    const struct psc_typed_function *function = reader->function;
    const uint8_t reg = (uint8_t)(op->atom - DW_OP_breg0);
    int32_t base = reader->frame_base;
    if (op->atom != DW_OP_fbreg && variable->has_one_location) {
        base = register_offset(reader, reg);
    } else if (op->atom != DW_OP_fbreg) {
        struct psc_ssa_state state;
        psc_ssa_state_at(&function->ssa, variable->first, &state);
        base = state.values[reg].def == PSC_DEF_FRAME ? state.values[reg].offset : NO_OFFSET;
    }
    return base == NO_OFFSET ? NO_OFFSET : base + (int32_t)op->number;
}

/* C++ passes large objects by their address, C its arrays of variable length, and Fortran everything. */
static void add_indirect(const struct reader *reader, const struct variable *variable,
                         struct psc_variable_location location)
{
    location.is_indirect = true;
    location.is_fixed = false;
    if (variable->is_scalar || location.size != variable->size || location.offset == NO_OFFSET)
        return;
    location.size = 8;
    reader->function->graph->has_failed |= psc_array_push(&reader->function->locations, location) < 0;
}

static void add_piece(const struct reader *reader, const struct variable *variable, const Dwarf_Op *ops,
                      size_t count, struct psc_variable_location location)
{
    struct psc_typed_function *function = reader->function;
    const int registers = function->cfg.arch->register_count;
    const bool is_based = ops->atom >= DW_OP_breg0 && ops->atom < DW_OP_breg0 + registers;
    if (psc_magnitude((int64_t)ops->number) > MAX_OFFSET)
        return;
    if (count == 1 && ops->atom >= DW_OP_reg0 && ops->atom < DW_OP_reg0 + registers) {
        location.reg = (uint8_t)(ops->atom - DW_OP_reg0);
    } else if (count == 2 && is_based && ops[1].atom == DW_OP_stack_value) {
        location.reg = (uint8_t)(ops->atom - DW_OP_breg0);
        location.offset = (int32_t)ops->number;
    } else if (count == 1 && (is_based || ops->atom == DW_OP_fbreg)) {
        location.offset = frame_offset(reader, variable, ops);
        location.is_fixed =
            variable->has_one_location || (!variable->is_scalar && location.size == variable->size);
    } else if (count == 2 && ops->atom == DW_OP_fbreg && ops[1].atom == DW_OP_deref) {
        location.offset = frame_offset(reader, variable, ops);
        add_indirect(reader, variable, location);
        return;
    } else {
        return;
    }
    if (is_based && location.reg == PSC_REG_NONE && location.offset == NO_OFFSET) {
        location.reg = (uint8_t)(ops->atom - DW_OP_breg0);
        location.offset = (int32_t)ops->number;
        add_indirect(reader, variable, location);
        return;
    }
    const bool is_in_frame = location.reg == PSC_REG_NONE;
    if (is_in_frame ? location.offset == NO_OFFSET : !variable->may_hold_pointer || location.size != 8)
        return;
    function->graph->has_failed |=
        psc_array_push(&function->locations, location) < 0 ||
        (is_in_frame && psc_array_push(&function->in_frame, (uint32_t)function->locations.count - 1) < 0);
}

/* An empty range still says what the variable was between two instructions. */
static void add_range(const struct reader *reader, struct variable *variable, Dwarf_Addr start,
                      Dwarf_Addr end, const Dwarf_Op *ops, size_t count)
{
    const struct psc_cfg *cfg = &reader->function->cfg;
    variable->first = psc_cfg_lower_bound(cfg, start);
    variable->end = start == end ? variable->first + 1 : psc_cfg_lower_bound(cfg, end);
    if (variable->first >= variable->end || variable->end > cfg->insns.count ||
        (start == end && cfg->insns.items[variable->first].address != start))
        return;
    struct psc_variable_location location = {
        .variable = variable->entry, .first = variable->first, .end = variable->end, .reg = PSC_REG_NONE};
    for (size_t first = 0, i = 0; i < count; i++) {
        const bool is_piece = ops[i].atom == DW_OP_piece;
        if (ops[i].atom == DW_OP_bit_piece)
            return;
        if (!is_piece && i + 1 < count)
            continue;
        location.size = is_piece ? ops[i].number : variable->size;
        if (i + !is_piece > first)
            add_piece(reader, variable, ops + first, i + !is_piece - first, location);
        location.piece += location.size;
        first = i + 1;
    }
}

static bool read_type(struct psc_typed_function *function, struct variable *variable)
{
    Dwarf_Die type;
    if (!psc_die_follow(&variable->entry, DW_AT_type, &type) || !psc_die_peel(&type))
        return false;
    const int tag = dwarf_tag(&type);
    const bool is_pointer =
        tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
    function->has_debug_info = true;
    variable->is_scalar =
        !psc_die_has_members(&type) && (tag != DW_TAG_array_type || dwarf_hasattr(&type, DW_AT_GNU_vector));
    variable->may_hold_pointer = is_pointer || !variable->is_scalar;
    if (!dwarf_hasattr(&type, DW_AT_data_location) && psc_die_size(&type, &variable->size))
        return true;
    const struct psc_type_node *defined = psc_type_of_entry(function->graph, function->module, &type);
    variable->size = defined ? defined->size : 0;
    return variable->size > 0 || tag == DW_TAG_array_type;
}

static void read_variable(const struct reader *reader, Dwarf_Die *entry, Dwarf_Die *scope)
{
    struct variable variable = {.entry = *entry};
    Dwarf_Attribute attribute;
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t count;
    if (!dwarf_attr(entry, DW_AT_location, &attribute) || !read_type(reader->function, &variable))
        return;
    const unsigned form = dwarf_whatform(&attribute);
    variable.has_one_location = form == DW_FORM_exprloc || form == DW_FORM_block1 || form == DW_FORM_block2;
    if (!variable.has_one_location) {
        for (ptrdiff_t at = 0;
             (at = dwarf_getlocations(&attribute, at, &base, &start, &end, &ops, &count)) > 0;)
            add_range(reader, &variable, start, end, ops, count);
    } else if (!psc_debug_add_global(reader->function->module, entry) &&
               dwarf_getlocation(&attribute, &ops, &count) == 0) {
        for (ptrdiff_t at = 0; (at = dwarf_ranges(scope, at, &base, &start, &end)) > 0;)
            add_range(reader, &variable, start, end, ops, count);
    }
}

/* Returns its index. Scopes come from the outside in, so the last to claim an instruction is the innermost.
 */
static uint32_t add_scope(struct psc_typed_function *function, Dwarf_Die *entry, uint32_t parent)
{
    const uint32_t index = (uint32_t)function->scopes.count;
    if (psc_array_push(&function->scopes, (struct psc_code_scope){*entry, parent}) < 0) {
        function->graph->has_failed = true;
        return parent;
    }
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        for (uint32_t i = psc_cfg_lower_bound(&function->cfg, start);
             i < function->cfg.insns.count && function->cfg.insns.items[i].address < end; i++)
            function->innermost_scopes[i] = index;
    return index;
}

/* A block without code of its own has that of `scope`. */
static void read_scope(const struct reader *reader, Dwarf_Die *parent, uint32_t scope, int depth)
{
    struct psc_typed_function *function = reader->function;
    Dwarf_Die child, around = function->scopes.items[scope].entry;
    for (int end = dwarf_child(parent, &child); !end && depth < PSC_MAX_TYPE_DEPTH;
         end = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
            read_variable(reader, &child, &around);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
                   tag == DW_TAG_GNU_formal_parameter_pack) {
            const bool has_code = dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges);
            read_scope(reader, &child, has_code ? add_scope(function, &child, scope) : scope, depth + 1);
        }
    }
}

void psc_function_read_variables(struct psc_typed_function *function)
{
    struct reader reader = {function, 0, usual_offset(function, function->cfg.arch->stack_pointer),
                            usual_offset(function, function->cfg.arch->frame_pointer)};
    reader.frame_base = read_frame_base(&reader);
    function->has_debug_info = dwarf_hasattr_integrate(&function->entry, DW_AT_prototyped);
    function->innermost_scopes = psc_calloc(function->cfg.insns.count, sizeof *function->innermost_scopes);
    if (function->innermost_scopes && add_scope(function, &function->entry, PSC_NO_INDEX) == 0)
        read_scope(&reader, &function->entry, 0, 0);
    else
        function->graph->has_failed = true;
}

static bool covers(const struct psc_variable_location *location, int64_t offset)
{
    return (uint64_t)(offset - location->offset) < location->size;
}

/* Optimized code touches a variable outside its scope too. That leaves no doubt if it has the place to
 * itself. */
const struct psc_variable_location *psc_function_stack_variable(const struct psc_typed_function *function,
                                                                int64_t offset, uint32_t insn)
{
    const struct psc_variable_location *live = NULL, *only = NULL;
    bool is_shared = false;
    PSC_EACH (index, &function->in_frame) {
        const struct psc_variable_location *location = &function->locations.items[*index];
        if (!covers(location, offset))
            continue;
        if (insn >= location->first && insn < location->end && (!live || location->size > live->size))
            live = location;
        is_shared |= only && only->variable.addr != location->variable.addr;
        only = location;
    }
    return live || is_shared || !only || !only->is_fixed ? live : only;
}

static bool is_fixed_variable(const struct psc_typed_function *function, int32_t offset)
{
    PSC_EACH (index, &function->in_frame)
        if (function->locations.items[*index].is_fixed && covers(&function->locations.items[*index], offset))
            return true;
    return false;
}

static bool is_address_taken(const struct psc_typed_function *function, int32_t offset)
{
    const struct psc_arch *arch = function->cfg.arch;
    for (size_t i = 0; i < function->cfg.ops.count; i++) {
        const struct psc_op *op = &function->cfg.ops.items[i];
        if (op->code != PSC_OP_LOAD && op->result < arch->register_count &&
            op->result != arch->stack_pointer && op->result != arch->frame_pointer &&
            psc_ssa_equal(function->ssa.ops[i].result, (struct psc_ssa_value){PSC_DEF_FRAME, offset}))
            return true;
    }
    return false;
}

/* What others can change behind the function's back is not followed. It has the type of its variable. */
void psc_function_choose_slots(struct psc_typed_function *function)
{
    struct psc_ssa *ssa = &function->ssa;
    const size_t affordable = MAX_SLOT_CELLS / function->cfg.blocks.count;
    for (size_t i = 0;
         i < function->cfg.ops.count && ssa->slot_count < PSC_MAX_SLOTS && ssa->slot_count < affordable;
         i++) {
        const struct psc_op *op = &function->cfg.ops.items[i];
        const struct psc_ssa_value address = ssa->ops[i].result;
        if (op->code != PSC_OP_LOAD || op->size != 8 || address.def != PSC_DEF_FRAME ||
            psc_ssa_slot(ssa, address) != PSC_NO_INDEX || is_fixed_variable(function, address.offset) ||
            is_address_taken(function, address.offset))
            continue;
        uint32_t at = ssa->slot_count++;
        for (; at > 0 && ssa->slots[at - 1] > address.offset; at--)
            ssa->slots[at] = ssa->slots[at - 1];
        ssa->slots[at] = address.offset;
    }
}

static void bind(struct psc_typed_function *function, uint32_t index, uint32_t where)
{
    const struct psc_variable_location *location = &function->locations.items[index];
    struct psc_ssa_state state;
    struct psc_ssa_value last = {PSC_DEF_ZERO, 0};
    psc_ssa_state_at(&function->ssa, location->first, &state);
    for (uint32_t i = location->first; i < location->end; psc_ssa_advance(&function->ssa, i++, &state)) {
        const struct psc_ssa_value value = state.values[where];
        const bool is_same = psc_ssa_equal(value, last);
        last = value;
        if (value.def < PSC_DEF_FIRST_FREE)
            continue;
        if (is_same) {
            function->bindings.items[function->bindings.count - 1].last = i;
            continue;
        }
        const int32_t offset = value.offset + (location->reg == PSC_REG_NONE ? 0 : location->offset);
        if (psc_array_push(&function->bindings,
                           (struct psc_binding){index, i, i, offset, function->first_bindings[value.def]}) <
            0) {
            function->graph->has_failed = true;
            return;
        }
        function->first_bindings[value.def] = (uint32_t)function->bindings.count - 1;
    }
}

void psc_function_bind_variables(struct psc_typed_function *function)
{
    function->first_bindings = psc_calloc(function->ssa.defs.count, sizeof *function->first_bindings);
    function->graph->has_failed |= !function->first_bindings;
    for (size_t i = 0; function->first_bindings && i < function->ssa.defs.count; i++)
        function->first_bindings[i] = PSC_NO_INDEX;
    for (uint32_t i = 0; i < function->locations.count && !function->graph->has_failed; i++) {
        const struct psc_variable_location *location = &function->locations.items[i];
        const uint32_t where =
            location->reg != PSC_REG_NONE
                ? location->reg
                : psc_ssa_slot(&function->ssa, (struct psc_ssa_value){PSC_DEF_FRAME, location->offset});
        if (where != PSC_NO_INDEX && location->size == 8)
            bind(function, i, where);
    }
}
