/* The accesses around a sampled instruction. They carry no time, but show who else touches a cache line, and
 * which earlier store a sample may be waiting behind. */
#include "access/site.h"

enum { MAX_DISTANCE = 64, MAX_BEFORE = 12, MAX_CALLEE_SIZE = 48, MAX_LOOP_STEPS = 512, MAX_SMALL_LOOP = 48 };

struct search {
    struct psc_access_finder *finder;
    struct psc_sampled_site *site;
    struct psc_ssa_state state;
    uint32_t distance;
    bool is_conditional;
};

static bool is_full(const struct search *search)
{
    return search->site->neighbours.count >= (search->distance ? MAX_BEFORE : PSC_MAX_NEIGHBOURS);
}

static void keep(struct search *search, struct psc_access access, struct psc_register_sum address)
{
    PSC_EACH (other, &search->site->neighbours)
        if (other->access.instruction == access.instruction && other->access.writes == access.writes &&
            other->address.constant == address.constant)
            return;
    if (is_full(search) || access.data.cause == PSC_UNTYPED_SPILL ||
        access.data.cause == PSC_UNTYPED_CONSTANT)
        return;
    access.distance = search->distance;
    access.is_conditional = search->is_conditional;
    search->finder->graph.has_failed |=
        psc_array_push(&search->site->neighbours, (struct psc_site_neighbour){access, address}) < 0;
}

/* The address of an access in a callee, as a value of the caller's. */
static struct psc_register_sum address_in_callee(const struct search *search, struct psc_operand operand,
                                                 uint32_t call)
{
    const struct psc_typed_function *caller = search->site->function;
    struct psc_ssa_value address = operand.function->ssa.ops[operand.op].result;
    const struct psc_def *def = &operand.function->ssa.defs.items[address.def];
    if (def->kind == PSC_DEF_ENTRY) {
        struct psc_ssa_state state;
        psc_ssa_state_at(&caller->ssa, call, &state);
        address = (struct psc_ssa_value){state.values[def->number].def,
                                         state.values[def->number].offset + address.offset};
    } else if (address.def != PSC_DEF_MODULE && address.def != PSC_DEF_ZERO) {
        return (struct psc_register_sum){0};
    }
    return psc_register_sum_of(caller, &search->state, address);
}

static bool always_runs(const struct psc_cfg *cfg, uint32_t insn)
{
    for (uint32_t i = 0; i < cfg->insns.count; i++)
        if (cfg->insns.items[i].control == PSC_CONTROL_RETURN && !psc_cfg_dominates(cfg, insn, i))
            return false;
    return true;
}

static void add_callee(struct search *search, uint32_t call)
{
    struct psc_typed_function *caller = search->site->function;
    struct psc_symbol symbol;
    const uint64_t target = caller->cfg.insns.items[call].target;
    const bool is_small = target && psc_binary_function(caller->module->binary, target, &symbol) > 0 &&
                          symbol.size <= 4 * MAX_CALLEE_SIZE;
    struct psc_typed_function *callee = is_small ? psc_finder_callee(search->finder, caller, call) : NULL;
    const bool was_conditional = search->is_conditional;
    for (uint32_t i = callee ? (uint32_t)callee->cfg.insns.count : 0; i-- > 0 && !is_full(search);) {
        const struct psc_operand operand = {callee, i, psc_cfg_op(&callee->cfg, i, PSC_OP_ACCESS)};
        if (operand.op == PSC_NO_INDEX)
            continue;
        search->is_conditional = was_conditional || !always_runs(&callee->cfg, i);
        struct psc_access access = psc_operand_access(operand);
        psc_operand_type_by_caller(operand, caller, call, &access);
        if (access.data.storage != PSC_STORAGE_STACK)
            keep(search, access, address_in_callee(search, operand, call));
    }
    search->is_conditional = was_conditional;
}

static void add_insn(struct search *search, uint32_t index)
{
    struct psc_typed_function *function = search->site->function;
    const struct psc_insn *insn = &function->cfg.insns.items[index];
    for (uint32_t op = insn->first_op; op < insn->first_op + insn->op_count && !is_full(search); op++)
        if (function->cfg.ops.items[op].code == PSC_OP_ACCESS)
            keep(search, psc_operand_access((struct psc_operand){function, index, op}),
                 psc_register_sum_of(function, &search->state, function->ssa.ops[op].result));
    if (insn->control == PSC_CONTROL_CALL && !is_full(search) &&
        !(search->site->kind == PSC_SITE_RETURN && index + 1 == search->site->insn))
        add_callee(search, index);
}

/* What is outside the sample's innermost loop may run far less often than that does. */
static void add_dominators(struct search *search)
{
    const struct psc_cfg *cfg = &search->site->function->cfg;
    const struct psc_block *own = psc_cfg_block_of(cfg, search->site->insn), *block = own;
    uint32_t at = search->site->insn;
    for (search->distance = 1; search->distance <= MAX_DISTANCE && !is_full(search); search->distance++) {
        while (at == block->first || block->count == 0) {
            if (block->dominator == PSC_NO_INDEX ||
                (own->loop != PSC_NO_INDEX &&
                 !psc_cfg_in_loop(cfg, &cfg->blocks.items[block->dominator], own->loop)))
                return;
            block = &cfg->blocks.items[block->dominator];
            at = block->first + block->count;
        }
        add_insn(search, --at);
    }
}

static bool runs_each_time_round(const struct psc_cfg *cfg, const struct psc_block *block, uint32_t loop)
{
    const struct psc_block *header = &cfg->blocks.items[loop];
    for (uint32_t i = 0; i < header->predecessor_count; i++) {
        const struct psc_block *from = psc_cfg_predecessor(cfg, header, i);
        if (psc_block_dominates(header, from) && !psc_block_dominates(block, from))
            return false;
    }
    return true;
}

/* In an interpreter's loop, the other cases have nothing to do with this one. */
static void add_loop(struct search *search, uint32_t loop)
{
    const struct psc_cfg *cfg = &search->site->function->cfg;
    const struct psc_block *header = &cfg->blocks.items[loop],
                           *own = psc_cfg_block_of(cfg, search->site->insn);
    size_t size = 0;
    for (size_t i = 0; i < MAX_LOOP_STEPS && header->rank + i < cfg->blocks.count; i++)
        size += psc_cfg_in_loop(cfg, &cfg->blocks.items[cfg->order[header->rank + i]], loop);
    for (size_t i = 0; i < MAX_LOOP_STEPS && header->rank + i < cfg->blocks.count && !is_full(search); i++) {
        const struct psc_block *block = &cfg->blocks.items[cfg->order[header->rank + i]];
        if (block == own || !psc_cfg_in_loop(cfg, block, loop))
            continue;
        search->is_conditional = loop != own->loop || !runs_each_time_round(cfg, block, loop);
        for (uint32_t j = 0; j < block->count && (size <= MAX_SMALL_LOOP || !search->is_conditional); j++)
            add_insn(search, block->first + j);
    }
}

void psc_site_find_neighbours(struct psc_access_finder *finder, struct psc_sampled_site *site)
{
    const struct psc_cfg *cfg = &site->function->cfg;
    const struct psc_block *block = psc_cfg_block_of(cfg, site->insn);
    struct search search = {.finder = finder, .site = site};
    psc_ssa_state_at(&site->function->ssa, site->insn, &search.state);
    add_dominators(&search);
    search.distance = 0;
    for (uint32_t i = site->insn; i < block->first + block->count && i < site->insn + MAX_DISTANCE; i++)
        add_insn(&search, i);
    for (uint32_t loop = block->loop; loop != PSC_NO_INDEX && !is_full(&search);
         loop = cfg->blocks.items[loop].outer_loop)
        add_loop(&search, loop);
}
