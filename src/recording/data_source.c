/* perf_mem_data_src: what a load or store was, and what served it. */
#include "recording/decode.h"

/* Fields that the headers of Linux 5.15 lack, or know only in part. */
enum { HOPS_SHIFT = 43, SNOOPX_PEER = 2 };

enum {
    REMOTE_RAM = PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2,
    REMOTE_CACHE = PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2,
};

void psc_access_set_level(psc_data_access *access, psc_memory_level level)
{
    access->level = level;
    access->is_l1d_hit = psc_flag_of(level == PSC_LEVEL_L1);
    access->is_mhb_hit = psc_flag_of(level == PSC_LEVEL_MHB);
    access->is_l2_hit = psc_flag_of(level == PSC_LEVEL_L2);
    access->is_l3_hit = psc_flag_of(level == PSC_LEVEL_L3);
    access->is_memory_hit = psc_flag_of(level == PSC_LEVEL_MEMORY);
}

void psc_access_set_remote(psc_data_access *access, psc_flag is_remote, unsigned hops)
{
    access->is_remote = is_remote;
    if (!psc_flag_is_known(is_remote) || (is_remote.yes && !hops))
        return;
    access->is_same_node_remote_core = psc_flag_of(is_remote.yes && hops == 1);
    access->is_same_socket_remote_node = psc_flag_of(is_remote.yes && hops == 2);
    access->is_same_board_remote_socket = psc_flag_of(is_remote.yes && hops == 3);
    access->is_remote_board = psc_flag_of(is_remote.yes && hops == 4);
}

static psc_memory_level level_by_flags(uint32_t flags)
{
    return flags & PERF_MEM_LVL_L1                        ? PSC_LEVEL_L1
           : flags & PERF_MEM_LVL_LFB                     ? PSC_LEVEL_MHB
           : flags & PERF_MEM_LVL_L2                      ? PSC_LEVEL_L2
           : flags & PERF_MEM_LVL_L3                      ? PSC_LEVEL_L3
           : flags & (PERF_MEM_LVL_LOC_RAM | REMOTE_RAM)  ? PSC_LEVEL_MEMORY
           : flags & REMOTE_CACHE                         ? PSC_LEVEL_OTHER_CACHE
           : flags & (PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC) ? PSC_LEVEL_UNCACHED
                                                          : PSC_LEVEL_UNKNOWN;
}

/* The kernel has old flags and a newer number, and each CPU generation fills them in its own way. */
static psc_memory_level level_of(uint32_t flags, uint32_t number)
{
    static const psc_memory_level by_number[16] = {
        [1] = PSC_LEVEL_L1,
        [2] = PSC_LEVEL_L2,
        [3] = PSC_LEVEL_L3,
        [4] = PSC_LEVEL_OTHER_CACHE,
        [5] = PSC_LEVEL_MHB,         /* of L2 */
        [6] = PSC_LEVEL_OTHER_CACHE, /* on the memory's side */
        [7] = PSC_LEVEL_L1,          /* Lion Cove calls its first level L0 */
        [8] = PSC_LEVEL_UNCACHED,
        [9] = PSC_LEVEL_MEMORY, /* CXL */
        [10] = PSC_LEVEL_UNCACHED,
        [PERF_MEM_LVLNUM_ANY_CACHE] = PSC_LEVEL_OTHER_CACHE,
        [PERF_MEM_LVLNUM_LFB] = PSC_LEVEL_MHB,
        [PERF_MEM_LVLNUM_RAM] = PSC_LEVEL_MEMORY,
        [PERF_MEM_LVLNUM_PMEM] = PSC_LEVEL_MEMORY,
    };
    if (flags & REMOTE_RAM) /* numbered L3 before Skylake */
        return PSC_LEVEL_MEMORY;
    if (number == PERF_MEM_LVLNUM_ANY_CACHE && flags & PERF_MEM_LVL_L3) /* up to Zen 3 */
        return PSC_LEVEL_L3;
    return by_number[number] ? by_number[number] : level_by_flags(flags);
}

/* A miss rules out its level and those before it, and says nothing of the rest. */
static void set_miss(psc_data_access *access, psc_memory_level level)
{
    access->is_l1d_hit = psc_flag_of(false);
    if (level >= PSC_LEVEL_MHB)
        access->is_mhb_hit = psc_flag_of(false);
    if (level >= PSC_LEVEL_L2)
        access->is_l2_hit = psc_flag_of(false);
    if (level >= PSC_LEVEL_L3)
        access->is_l3_hit = psc_flag_of(false);
}

static void decode_level(psc_data_access *access, uint64_t word)
{
    const uint32_t flags = bits_of(word, PERF_MEM_LVL_SHIFT, 14);
    const psc_memory_level level = level_of(flags, bits_of(word, PERF_MEM_LVLNUM_SHIFT, 4));
    const bool is_miss = flags & PERF_MEM_LVL_MISS && !(flags & PERF_MEM_LVL_HIT);
    if (level && is_miss)
        set_miss(access, level);
    else if (level)
        psc_access_set_level(access, level);

    /* Up to Zen 3, one code stands for the local L3 and for another core complex's. */
    const bool is_ambiguous = flags & REMOTE_CACHE && flags & PERF_MEM_LVL_L3;
    if (bit_of(word, PERF_MEM_REMOTE_SHIFT) || (flags & (REMOTE_RAM | REMOTE_CACHE) && !is_ambiguous))
        psc_access_set_remote(access, psc_flag_of(true), bits_of(word, HOPS_SHIFT, 3));
    else if (access->level && !is_ambiguous)
        psc_access_set_remote(access, psc_flag_of(false), 0);
}

static void decode_snoop(psc_data_access *access, uint64_t word)
{
    const uint32_t snoop = bits_of(word, PERF_MEM_SNOOP_SHIFT, 5) & ~(uint32_t)PERF_MEM_SNOOP_NA;
    const uint32_t extended = bits_of(word, PERF_MEM_SNOOPX_SHIFT, 2);
    if (!snoop && !extended)
        return;
    access->snoop_is_hit = psc_flag_of(snoop & (PERF_MEM_SNOOP_HIT | PERF_MEM_SNOOP_HITM) || extended);
    access->snoop_is_hit_modified = psc_flag_of(snoop & PERF_MEM_SNOOP_HITM);
    access->snoop_is_forward = psc_flag_of(extended & PERF_MEM_SNOOPX_FWD);
    access->snoop_is_transfer_from_peer = psc_flag_of(extended & SNOOPX_PEER);
}

static void decode_tlb(psc_data_access *access, uint64_t word)
{
    const uint32_t tlb = bits_of(word, PERF_MEM_TLB_SHIFT, 7);
    const uint32_t levels = tlb & (PERF_MEM_TLB_L1 | PERF_MEM_TLB_L2);
    if (tlb & PERF_MEM_TLB_HIT) {
        access->dtlb_hit = psc_flag_of(levels != PERF_MEM_TLB_L2);
        if (levels == PERF_MEM_TLB_L1 || levels == PERF_MEM_TLB_L2)
            access->stlb_hit = psc_flag_of(levels == PERF_MEM_TLB_L2);
    } else if (tlb & PERF_MEM_TLB_MISS) {
        access->dtlb_hit = psc_flag_of(false);
        if (levels != PERF_MEM_TLB_L1)
            access->stlb_hit = psc_flag_of(false);
    }
}

void psc_decode_data_source(struct psc_decoder *decoder, uint64_t word)
{
    const uint32_t op = bits_of(word, PERF_MEM_OP_SHIFT, 5);
    const uint32_t lock = bits_of(word, PERF_MEM_LOCK_SHIFT, 2);
    const psc_access_type type = op & PERF_MEM_OP_LOAD     ? PSC_ACCESS_LOAD
                                 : op & PERF_MEM_OP_STORE  ? PSC_ACCESS_STORE
                                 : op & PERF_MEM_OP_PFETCH ? PSC_ACCESS_SW_PREFETCH
                                                           : PSC_ACCESS_UNKNOWN;
    decoder->data_source = word;
    if (!type && !level_of(bits_of(word, PERF_MEM_LVL_SHIFT, 14), bits_of(word, PERF_MEM_LVLNUM_SHIFT, 4)))
        return; /* not a memory access */

    psc_data_access *access = psc_decoder_data_access(decoder, PSC_DATA_SOURCE);
    access->data_source = word;
    access->type = type;
    if (lock != PERF_MEM_LOCK_NA)
        access->is_locked = psc_flag_of(lock & PERF_MEM_LOCK_LOCKED);
    decode_level(access, word);
    decode_snoop(access, word);
    decode_tlb(access, word);
}
