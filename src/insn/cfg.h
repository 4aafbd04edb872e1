/* The control-flow graph of one function. */
#ifndef PSC_INSN_CFG_H
#define PSC_INSN_CFG_H

#include "insn/insn.h"

#define PSC_NO_INDEX UINT32_MAX

enum { PSC_MAX_FUNCTION_SIZE = 1 << 20 };

/* A block without instructions stands between the jumps through one table and its targets. */
struct psc_block {
    uint32_t first, count;                                                           /* its instructions */
    uint32_t first_predecessor, predecessor_count, first_successor, successor_count; /* in `neighbours` */
    uint32_t rank;                                                                   /* in `order` */
    uint32_t dominator;            /* the immediate one; none for the entry and for a landing pad */
    uint32_t tree_first, tree_end; /* its subtree, in a preorder of the dominator tree */
    uint32_t loop;                 /* the header of the innermost loop around it, or none */
    uint32_t outer_loop;           /* of a header: that of the next loop out */
    bool is_orphan;                /* the entry does not lead here: it handles an exception, or never runs */
};

struct psc_edge {
    uint32_t from, to;
};

/* An indirect jump's table. Both indexes are of instructions. */
struct psc_jump_table {
    uint64_t address;
    uint32_t jump;
    uint32_t first_target, target_count; /* in `table_targets` */
};

/* Zero is an empty one. */
struct psc_cfg {
    const struct psc_arch *arch;
    PSC_ARRAY(struct psc_insn) insns; /* by address */
    PSC_ARRAY(struct psc_op) ops;
    uint32_t entry; /* an instruction */
    PSC_ARRAY(struct psc_jump_table) tables;
    PSC_ARRAY(uint32_t) table_targets;

    PSC_ARRAY(struct psc_block) blocks;
    uint32_t *neighbours;
    uint32_t *order; /* the blocks in reverse postorder, the orphans last */
};

/* Adds a range of the function, after those at lower addresses. 1, 0 if it does not decode, or -ENOMEM. */
int psc_cfg_decode(struct psc_cfg *cfg, void *decoder, uint64_t address, const uint8_t *code, size_t size);

/* Makes the blocks, or makes them again once there are tables. An indirect jump without a table may go to
 * every block that nothing else leads to. 0 or -ENOMEM. */
int psc_cfg_link(struct psc_cfg *cfg);
void psc_cfg_release(struct psc_cfg *cfg);

/* The instruction that starts at `address`, or PSC_NO_INDEX. */
uint32_t psc_cfg_find(const struct psc_cfg *cfg, uint64_t address);

/* The first instruction at or after `address`; the count of them if there is none. */
uint32_t psc_cfg_lower_bound(const struct psc_cfg *cfg, uint64_t address);

/* The first op of an instruction with that code, or PSC_NO_INDEX. */
uint32_t psc_cfg_op(const struct psc_cfg *cfg, uint32_t insn, enum psc_opcode code);

/* Orders linked blocks, and finds their dominators and loops. 0 or -ENOMEM. */
int psc_cfg_find_loops(struct psc_cfg *cfg);

static inline const struct psc_block *psc_cfg_block_of(const struct psc_cfg *cfg, uint32_t insn)
{
    return &cfg->blocks.items[cfg->insns.items[insn].block];
}

static inline const struct psc_block *psc_cfg_predecessor(const struct psc_cfg *cfg,
                                                          const struct psc_block *block, uint32_t index)
{
    return &cfg->blocks.items[cfg->neighbours[block->first_predecessor + index]];
}

static inline bool psc_block_dominates(const struct psc_block *a, const struct psc_block *b)
{
    return a->tree_first <= b->tree_first && b->tree_first < a->tree_end;
}

/* Whether every path to instruction `b` passes `a`, or they are the same. */
static inline bool psc_cfg_dominates(const struct psc_cfg *cfg, uint32_t a, uint32_t b)
{
    const struct psc_block *of_a = psc_cfg_block_of(cfg, a), *of_b = psc_cfg_block_of(cfg, b);
    return of_a == of_b ? a <= b : psc_block_dominates(of_a, of_b);
}

bool psc_cfg_in_loop(const struct psc_cfg *cfg, const struct psc_block *block, uint32_t header);

#endif
