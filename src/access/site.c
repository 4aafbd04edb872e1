/* The accesses that a sample at one instruction can be about.
 *
 * A timer's interrupt is taken once the instruction that was stalling has finished, so the access to look for
 * is the one just before the sampled instruction. A jump target has several instructions before it. */
#include "access/site.h"

enum { MAX_FOUND = 4 * PSC_MAX_CANDIDATES };

/* An instruction that can run just before the sampled one, and the access that it ends. */
struct predecessor {
    struct psc_operand operand; /* its op is PSC_NO_INDEX if there is no access */
    uint32_t last;              /* in the operand's function; PSC_NO_INDEX if it is not known */
    bool enters_loop;
};

struct search {
    struct psc_access_finder *finder;
    struct psc_sampled_site *site;
    struct psc_ssa_state state;
    struct predecessor found[MAX_FOUND];
    size_t count, accesses;
};

static bool is_block_move(const struct psc_cfg *cfg, uint32_t insn)
{
    const uint32_t op = psc_cfg_op(cfg, insn, PSC_OP_ACCESS);
    return op != PSC_NO_INDEX && cfg->ops.items[op].c & PSC_ACCESS_FLAG_REPEATED;
}

static void add(struct search *search, struct predecessor predecessor)
{
    search->accesses += predecessor.operand.op != PSC_NO_INDEX;
    if (search->count < MAX_FOUND)
        search->found[search->count] = predecessor;
    search->count++;
}

static void add_unknown(struct search *search, bool enters_loop)
{
    add(search, (struct predecessor){{search->site->function, 0, PSC_NO_INDEX}, PSC_NO_INDEX, enters_loop});
}

/* One for each of an instruction's accesses, or one without. */
static void add_accesses(struct search *search, struct psc_typed_function *function, uint32_t index,
                         uint32_t last, bool enters_loop)
{
    const struct psc_insn *insn = &function->cfg.insns.items[index];
    const size_t before = search->count;
    for (uint32_t op = insn->first_op; op < insn->first_op + insn->op_count; op++)
        if (function->cfg.ops.items[op].code == PSC_OP_ACCESS)
            add(search, (struct predecessor){{function, index, op}, last, enters_loop});
    if (search->count == before)
        add(search, (struct predecessor){{function, index, PSC_NO_INDEX}, last, enters_loop});
}

/* A function's last access retires together with the few instructions that restore registers and return. */
static void add_returns(struct search *search, uint32_t call, bool enters_loop)
{
    struct psc_typed_function *callee = psc_finder_callee(search->finder, search->site->function, call);
    bool has_other_exit = !callee;
    for (uint32_t i = 0; callee && i < callee->cfg.insns.count; i++) {
        const struct psc_insn *insns = callee->cfg.insns.items;
        has_other_exit |= insns[i].control == PSC_CONTROL_JUMP &&
                          psc_cfg_find(&callee->cfg, insns[i].target) == PSC_NO_INDEX;
        if (insns[i].control != PSC_CONTROL_RETURN)
            continue;
        uint32_t at = i;
        while (at > psc_cfg_block_of(&callee->cfg, i)->first && (at == i || insns[at].is_epilogue))
            at--;
        add_accesses(search, callee, insns[at].control == PSC_CONTROL_NEXT && !insns[at].is_epilogue ? at : i,
                     i, enters_loop);
    }
    if (has_other_exit)
        add_unknown(search, enters_loop);
}

static void add_predecessor(struct search *search, uint32_t last, bool enters_loop)
{
    struct psc_typed_function *function = search->site->function;
    const struct psc_insn *insn = &function->cfg.insns.items[last];
    const bool is_fused = insn->control == PSC_CONTROL_BRANCH &&
                          last > psc_cfg_block_of(&function->cfg, last)->first && insn[-1].can_fuse;
    if (insn->control == PSC_CONTROL_CALL)
        add_returns(search, last, enters_loop);
    else
        add_accesses(search, function, is_fused ? last - 1 : last, last, enters_loop);
}

static void find_predecessors(struct search *search)
{
    const struct psc_cfg *cfg = &search->site->function->cfg;
    const uint32_t insn = search->site->insn, index = cfg->insns.items[insn].block;
    const struct psc_block *block = &cfg->blocks.items[index];
    if (insn > block->first) {
        add_predecessor(search, insn - 1, false);
        return;
    }
    if (insn == cfg->entry)
        add_unknown(search, block->loop == index);
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct psc_block *from = psc_cfg_predecessor(cfg, block, i);
        const bool enters_loop = block->loop == index && !psc_block_dominates(block, from);
        if (from->count == 0)
            add_unknown(search, enters_loop);
        else if (from->is_orphan == block->is_orphan)
            add_predecessor(search, from->first + from->count - 1, enters_loop);
    }
}

/* A block move has its addresses in two registers, which it advances. */
static struct psc_register_sum find_address(const struct search *search, struct psc_operand operand)
{
    const struct psc_sampled_site *site = search->site;
    const struct psc_op *op = &operand.function->cfg.ops.items[operand.op];
    if (op->c & PSC_ACCESS_FLAG_REPEATED)
        return (struct psc_register_sum){
            .constant = operand.insn == site->insn && operand.function == site->function ? 0 : -op->size,
            .factors = {1},
            .registers = {op->a},
            .count = 1,
            .is_known = true};
    /* Round a loop, the same definitions have moved on. */
    const struct psc_cfg *cfg = &site->function->cfg;
    if (operand.function != site->function || !psc_cfg_dominates(cfg, operand.insn, site->insn))
        return (struct psc_register_sum){0};
    return psc_register_sum_of(site->function, &search->state, operand.function->ssa.ops[operand.op].result);
}

static void keep(struct search *search, const struct predecessor *predecessor)
{
    struct psc_sampled_site *site = search->site;
    const struct psc_operand operand = predecessor->operand;
    struct psc_site_candidate kept = {.candidate = {(uint8_t)site->candidates.count,
                                                    operand.op != PSC_NO_INDEX,
                                                    predecessor->enters_loop,
                                                    1,
                                                    {0}},
                                      .operand = operand};
    if (kept.candidate.has_access) {
        struct psc_access *access = &kept.candidate.access;
        *access = psc_operand_access(operand);
        kept.address = find_address(search, operand);
        struct psc_pointer argument;
        if (operand.function != site->function)
            psc_operand_type_by_caller(operand, site->function, site->insn - 1, access);
        else if (access->data.type ? psc_operand_argument(operand, &argument)
                                   : access->data.cause != PSC_UNTYPED_SPILL)
            site->wants_caller = true;
    }
    const bool has_path = predecessor->last != PSC_NO_INDEX && !kept.candidate.access.is_block;
    if (psc_array_reserve(&site->candidates, 1) < 0 ||
        (has_path && psc_code_path_init(&kept.path, &operand.function->cfg, predecessor->last,
                                        site->function->cfg.insns.items[site->insn].address, operand.op) < 0))
        search->finder->graph.has_failed = true;
    else
        site->candidates.items[site->candidates.count++] = kept;
}

/* Where there are too many, those without an access become one that cannot be ruled out. */
static void keep_all(struct search *search)
{
    const bool are_many = search->count > PSC_MAX_CANDIDATES;
    if (search->accesses == 0)
        return;
    if (are_many && (search->count > MAX_FOUND || search->accesses >= PSC_MAX_CANDIDATES)) {
        search->site->is_undecided = true;
        return;
    }
    for (size_t i = 0; i < search->count; i++)
        if (!are_many || search->found[i].operand.op != PSC_NO_INDEX)
            keep(search, &search->found[i]);
    if (are_many)
        keep(search, &(struct predecessor){{search->site->function, 0, PSC_NO_INDEX}, PSC_NO_INDEX, false});
}

static void find_return_address(struct psc_sampled_site *site, const struct psc_ssa_state *state)
{
    const struct psc_ssa *ssa = &site->function->ssa;
    const struct psc_arch *arch = ssa->cfg->arch;
    const struct psc_ssa_value stack = state->values[arch->stack_pointer];
    site->return_offset =
        arch->link_register == PSC_REG_NONE && stack.def == PSC_DEF_FRAME ? -8 - stack.offset : -1;
    for (uint32_t i = 0; i < ssa->location_count; i++) {
        const struct psc_def *def = &ssa->defs.items[state->values[i].def];
        if (def->kind != PSC_DEF_ENTRY || state->values[i].offset != 0)
            continue;
        if (def->number == i && !(arch->call_clobbered >> i & 1))
            site->kept_registers |= UINT32_C(1) << i;
        site->returns_by_register |= def->number == i && i == arch->link_register;
        if (def->number == arch->link_register && i >= arch->register_count && stack.def == PSC_DEF_FRAME)
            site->return_offset = ssa->slots[i - arch->register_count] - stack.offset;
    }
}

void psc_site_find_candidates(struct psc_access_finder *finder, struct psc_sampled_site *site)
{
    struct search search = {.finder = finder, .site = site};
    psc_ssa_state_at(&site->function->ssa, site->insn, &search.state);
    find_return_address(site, &search.state);
    /* A block move is interrupted half way: its time is its own. */
    if (site->kind == PSC_SITE_EXACT || is_block_move(&site->function->cfg, site->insn))
        add_accesses(&search, site->function, site->insn, PSC_NO_INDEX, false);
    else
        find_predecessors(&search);
    keep_all(&search);
}
