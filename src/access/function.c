#include "access/function.h"

#include "access/pointer.h"
#include "symbol/source.h"
#include "symbol/type_member.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_RANGES = 64 };

struct range {
    uint64_t start, end;
};

void psc_function_release(struct psc_typed_function *function)
{
    psc_pointer_flow_free(function->flow);
    psc_ssa_release(&function->ssa);
    psc_cfg_release(&function->cfg);
    psc_array_release(&function->locations);
    psc_array_release(&function->in_frame);
    psc_array_release(&function->bindings);
    psc_array_release(&function->call_sites);
    psc_array_release(&function->scopes);
    free(function->innermost_scopes);
    free(function->first_bindings);
}

static bool check(struct psc_typed_function *function, int result)
{
    function->graph->has_failed |= result < 0;
    return result > 0;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Compilers move the cold parts of a function elsewhere, and only DWARF says where. */
static bool decode(struct psc_typed_function *function, void *decoder, uint64_t size)
{
    struct range ranges[MAX_RANGES];
    size_t count = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; function->entry.addr && count < MAX_RANGES &&
                           (at = dwarf_ranges(&function->entry, at, &base, &start, &end)) > 0;)
        if (start < end)
            ranges[count++] = (struct range){start, end};
    if (count == 0)
        ranges[count++] = (struct range){function->start, function->start + size};
    qsort(ranges, count, sizeof *ranges, compare_ranges);

    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t length = ranges[i].end - ranges[i].start;
        const uint8_t *code = psc_binary_bytes(function->module->binary, ranges[i].start, length);
        total += length;
        if (!code || total > PSC_MAX_FUNCTION_SIZE || (i > 0 && ranges[i].start < ranges[i - 1].end) ||
            !check(function, psc_cfg_decode(&function->cfg, decoder, ranges[i].start, code, length)))
            return false;
    }
    function->cfg.entry = psc_cfg_find(&function->cfg, function->start);
    return function->cfg.entry != PSC_NO_INDEX;
}

const char *psc_function_callee_name(struct psc_typed_function *function, uint32_t call)
{
    const struct psc_insn *insn = &function->cfg.insns.items[call];
    struct psc_symbol symbol;
    if (insn->target)
        return check(function, psc_binary_function(function->module->binary, insn->target, &symbol))
                   ? symbol.name
                   : NULL;
    /* -fno-plt calls through the global offset table. */
    const uint32_t op = function->ssa.ops ? psc_cfg_op(&function->cfg, call, PSC_OP_RESULT) : PSC_NO_INDEX;
    if (op == PSC_NO_INDEX)
        return NULL;
    const struct psc_def *defs = function->ssa.defs.items,
                         *target = &defs[defs[function->ssa.ops[op].result.def].a.def];
    const struct psc_relocation *slot =
        target->kind == PSC_DEF_LOAD && target->a.def == PSC_DEF_MODULE
            ? psc_debug_relocation(function->module, (uint64_t)target->a.offset)
            : NULL;
    return slot ? slot->name : NULL;
}

static int compare_call_sites(const void *left, const void *right)
{
    const struct psc_call_site *a = left, *b = right;
    return (a->return_address > b->return_address) - (a->return_address < b->return_address);
}

static bool find_call_site(const struct psc_typed_function *function, const struct psc_insn *call,
                           Dwarf_Die *callee)
{
    const struct psc_call_site key = {.return_address = call->address + call->length};
    const struct psc_call_site *site =
        function->call_sites.count ? bsearch(&key, function->call_sites.items, function->call_sites.count,
                                             sizeof key, compare_call_sites)
                                   : NULL;
    if (site)
        *callee = site->callee;
    return site != NULL;
}

bool psc_function_callee(struct psc_typed_function *function, uint32_t call, Dwarf_Die *callee)
{
    const struct psc_insn *insn = &function->cfg.insns.items[call];
    Dwarf_Die unit;
    return find_call_site(function, insn, callee) ||
           (insn->target && function->entry.addr &&
            check(function, psc_binary_scope(function->module->binary, insn->target, &unit, callee)) &&
            callee->addr);
}

static bool never_returns(struct psc_typed_function *function, uint32_t call)
{
    static const char *const names[] = {"abort",           "exit",
                                        "_exit",           "__stack_chk_fail",
                                        "__assert_fail",   "__cxa_throw",
                                        "__cxa_rethrow",   "_Unwind_Resume",
                                        "longjmp",         "_longjmp",
                                        "siglongjmp",      "__longjmp_chk",
                                        "_ZSt9terminatev", "__clang_call_terminate"};
    Dwarf_Die callee;
    if (find_call_site(function, &function->cfg.insns.items[call], &callee) &&
        dwarf_hasattr_integrate(&callee, DW_AT_noreturn))
        return true;
    const char *name = psc_function_callee_name(function, call);
    for (size_t i = 0; name && i < PSC_COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return name && strncmp(name, "_ZSt", 4) == 0 && strstr(name, "__throw_");
}

/* How many of the two registers for integers a result takes. */
static size_t result_registers(Dwarf_Die *callee)
{
    Dwarf_Die type;
    uint64_t size, encoding = 0;
    if (!psc_die_follow(callee, DW_AT_type, &type) || !psc_die_peel(&type))
        return 0;
    if (psc_die_number(&type, DW_AT_encoding, &encoding) && encoding == DW_ATE_float)
        return 0;
    return psc_die_size(&type, &size) && size <= 8 ? 1 : 2;
}

/* gcc keeps values across a call in any register that it knows the callee to leave alone, even in those that
 * results come back in. The op after a call's result stands for the second of them. */
static void spare_unused_results(struct psc_typed_function *function, uint32_t call)
{
    const struct psc_insn *insn = &function->cfg.insns.items[call];
    const uint32_t first = psc_cfg_op(&function->cfg, call, PSC_OP_RESULT);
    Dwarf_Die callee;
    if (!insn->target || first == PSC_NO_INDEX || !find_call_site(function, insn, &callee) ||
        dwarf_hasattr(&callee, DW_AT_declaration))
        return;
    for (size_t i = first + result_registers(&callee); i < insn->first_op + insn->op_count; i++)
        function->cfg.ops.items[i].result = PSC_REG_COUNT - 1;
}

static const uint8_t *read_bytes(const void *binary, uint64_t address, uint64_t size)
{
    return psc_binary_bytes(binary, address, size);
}

static bool build(struct psc_typed_function *function)
{
    return check(function, psc_cfg_link(&function->cfg) < 0 ? -1 : 1) &&
           check(function, psc_ssa_build(&function->ssa, &function->cfg) < 0 ? -1 : 1);
}

static int add_call_sites(struct psc_typed_function *function, Dwarf_Die *scope, int depth)
{
    Dwarf_Die child;
    Dwarf_Attribute attribute;
    for (int end = dwarf_child(scope, &child); !end && depth < PSC_MAX_TYPE_DEPTH;
         end = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        const bool is_gnu = tag == DW_TAG_GNU_call_site;
        struct psc_call_site site;
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            add_call_sites(function, &child, depth + 1) < 0)
            return -ENOMEM;
        if ((tag == DW_TAG_call_site || is_gnu) &&
            dwarf_formaddr(dwarf_attr(&child, is_gnu ? DW_AT_low_pc : DW_AT_call_return_pc, &attribute),
                           &site.return_address) == 0 &&
            psc_die_follow(&child, is_gnu ? DW_AT_abstract_origin : DW_AT_call_origin, &site.callee) &&
            dwarf_diename(&site.callee) && psc_array_push(&function->call_sites, site) < 0)
            return -ENOMEM;
    }
    return 0;
}

void psc_function_load(struct psc_typed_function *function, void *decoder, uint64_t size)
{
    struct psc_cfg *cfg = &function->cfg;
    cfg->arch = function->module->arch;
    if (!decode(function, decoder, size))
        return;
    if (function->entry.addr)
        check(function, add_call_sites(function, &function->entry, 0));
    if (function->call_sites.count)
        qsort(function->call_sites.items, function->call_sites.count, sizeof *function->call_sites.items,
              compare_call_sites);
    for (uint32_t i = 0; i < cfg->insns.count; i++) {
        if (cfg->insns.items[i].control != PSC_CONTROL_CALL)
            continue;
        spare_unused_results(function, i);
        if (never_returns(function, i))
            cfg->insns.items[i].control = PSC_CONTROL_STOP;
    }
    if (!build(function))
        return;
    if (check(function, psc_find_jump_tables(cfg, &function->ssa, read_bytes, function->module->binary)) &&
        !build(function))
        return;

    if (function->entry.addr)
        psc_function_read_variables(function);
    psc_function_choose_slots(function);
    if (function->ssa.slot_count > 0)
        check(function, psc_ssa_build(&function->ssa, cfg));
    if (!function->graph->has_failed)
        psc_function_bind_variables(function);
    function->is_decoded = !function->graph->has_failed;
}
