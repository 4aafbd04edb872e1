/* The names of PAPI's presets, and the native event behind each on the designs of core that have one. */
#include "event/native.h"
#include "event/presets.h"

static const struct psc_preset presets[] = {
    {"PAPI_TOT_CYC", "Core cycles", "cycles"},
    {"PAPI_REF_CYC", "Cycles at the nominal clock rate", NULL},
    {"PAPI_TOT_INS", "Instructions retired", "instructions"},
    {"PAPI_LD_INS", "Loads", NULL},
    {"PAPI_SR_INS", "Stores", NULL},
    {"PAPI_LST_INS", "Loads and stores", NULL},
    {"PAPI_BR_INS", "Branches", NULL},
    {"PAPI_BR_CN", "Conditional branches", NULL},
    {"PAPI_BR_UCN", "Unconditional branches", NULL},
    {"PAPI_BR_TKN", "Conditional branches that were taken", NULL},
    {"PAPI_BR_NTK", "Conditional branches that were not taken", NULL},
    {"PAPI_BR_MSP", "Mispredicted branches; the conditional ones, where the CPU tells them apart", NULL},
    {"PAPI_BR_PRC", "Conditional branches that were predicted", NULL},
    {"PAPI_STL_ICY", "Cycles without an instruction issued", NULL},
    {"PAPI_STL_CCY", "Cycles without an instruction retired", NULL},
    {"PAPI_RES_STL", "Cycles stalled on any resource", NULL},
    {"PAPI_TLB_DM", "Data TLB misses", NULL},
    {"PAPI_TLB_IM", "Instruction TLB misses", NULL},
    {"PAPI_TLB_TL", "All TLB misses", NULL},
    {"PAPI_FUL_ICY", "Cycles that issued as many instructions as they can", NULL},
    {"PAPI_FUL_CCY", "Cycles that retired as many instructions as they can", NULL},
    {"PAPI_TOT_IIS", "Instructions issued", NULL},
    {"PAPI_INT_INS", "Integer instructions", NULL},
    {"PAPI_SYC_INS", "Synchronizing instructions", NULL},
    {"PAPI_HW_INT", "Hardware interrupts", NULL},
    {"PAPI_FP_INS", "Floating-point instructions", NULL},
    {"PAPI_FAD_INS", "Floating-point additions", NULL},
    {"PAPI_FML_INS", "Floating-point multiplications", NULL},
    {"PAPI_FMA_INS", "Fused multiply-adds", NULL},
    {"PAPI_FDV_INS", "Floating-point divisions", NULL},
    {"PAPI_FSQ_INS", "Floating-point square roots", NULL},
    {"PAPI_FNV_INS", "Floating-point inversions", NULL},
    {"PAPI_FP_OPS", "Floating-point operations", NULL},
    {"PAPI_SP_OPS", "Single-precision operations; a vector instruction counts once for each element", NULL},
    {"PAPI_DP_OPS", "Double-precision operations; a vector instruction counts once for each element", NULL},
    {"PAPI_VEC_INS", "Vector instructions", NULL},
    {"PAPI_VEC_SP", "Single-precision instructions of the vector unit", NULL},
    {"PAPI_VEC_DP", "Double-precision instructions of the vector unit", NULL},
    {"PAPI_FP_STAL", "Cycles in which the floating-point units are stalled", NULL},
    {"PAPI_FPU_IDL", "Cycles in which the floating-point units are idle", NULL},
    {"PAPI_FXU_IDL", "Cycles in which the integer units are idle", NULL},
    {"PAPI_BRU_IDL", "Cycles in which the branch units are idle", NULL},
    {"PAPI_LSU_IDL", "Cycles in which the load and store units are idle", NULL},
    {"PAPI_MEM_SCY", "Cycles stalled on memory", NULL},
    {"PAPI_MEM_RCY", "Cycles stalled on reads of memory", NULL},
    {"PAPI_MEM_WCY", "Cycles stalled on writes to memory", NULL},
    {"PAPI_BTAC_M", "Misses of the branch target cache", NULL},
    {"PAPI_PRF_DM", "Data prefetches that missed the cache", NULL},
    {"PAPI_CA_SNP", "Snoop requests", NULL},
    {"PAPI_CA_SHR", "Requests for a shared cache line", NULL},
    {"PAPI_CA_CLN", "Requests to own a clean cache line", NULL},
    {"PAPI_CA_INV", "Requests to invalidate a cache line", NULL},
    {"PAPI_CA_ITV", "Requests for a line that another cache supplies", NULL},
    {"PAPI_CSR_TOT", "Conditional stores", NULL},
    {"PAPI_CSR_SUC", "Conditional stores that succeeded", NULL},
    {"PAPI_CSR_FAL", "Conditional stores that failed", NULL},
    {"PAPI_TLB_SD", "TLB shootdowns", NULL},
#define CACHE_KIND(level, letter, kind) \
    {"PAPI_L" #level "_" letter "CA", "Level " #level " " kind " accesses", NULL}, \
        {"PAPI_L" #level "_" letter "CH", "Level " #level " " kind " hits", NULL}, \
        {"PAPI_L" #level "_" letter "CM", "Level " #level " " kind " misses", NULL}, \
        {"PAPI_L" #level "_" letter "CR", "Level " #level " " kind " reads", NULL}, \
    { \
        "PAPI_L" #level "_" letter "CW", "Level " #level " " kind " writes", NULL \
    }
#define CACHE(level) \
    CACHE_KIND(level, "D", "data cache"), CACHE_KIND(level, "I", "instruction cache"), \
        CACHE_KIND(level, "T", "cache"), {"PAPI_L" #level "_LDM", "Level " #level " load misses", NULL}, \
    { \
        "PAPI_L" #level "_STM", "Level " #level " store misses", NULL \
    }
    CACHE(1),
    CACHE(2),
    CACHE(3),
};

#define HSW_TO_RWC CORES(HASWELL, REDWOOD_COVE)
#define SKL_TO_RWC CORES(SKYLAKE, REDWOOD_COVE)
#define ICL_TO_RWC CORES(ICE_LAKE, REDWOOD_COVE)
#define GLC_RWC CORES(GOLDEN_COVE, REDWOOD_COVE)
#define GRT_CMT CORES(GRACEMONT, CRESTMONT)
#define OLD_AMD (CORE_K10 | CORE_OTHER_AMD)

static const char all_branches[] = "on this CPU it includes indirect branches and returns";
static const char first_level[] = "on this CPU it includes misses that the second-level TLB serves";
static const char dispatched[] = "on this CPU it counts at dispatch, so abandoned paths are included";

static const struct psc_native_event rows[] = {
    NATIVE("PAPI_TOT_CYC", CORES_INTEL, 0x003c, "CPU_CLK_UNHALTED.THREAD_P"),
    NATIVE("PAPI_REF_CYC", CORES_INTEL, 0x0300, "CPU_CLK_UNHALTED.REF_TSC"),
    NATIVE("PAPI_TOT_INS", CORES_INTEL, 0x00c0, "INST_RETIRED.ANY_P"),
    NATIVE("PAPI_LD_INS", SNB_TO_BDW | CORES_INTEL_SMALL, 0x81d0, "MEM_UOPS_RETIRED.ALL_LOADS"),
    NATIVE("PAPI_LD_INS", CORES(SKYLAKE, LION_COVE), 0x81d0, "MEM_INST_RETIRED.ALL_LOADS"),
    NATIVE("PAPI_SR_INS", SNB_TO_BDW | CORES_INTEL_SMALL, 0x82d0, "MEM_UOPS_RETIRED.ALL_STORES"),
    NATIVE("PAPI_SR_INS", CORES(SKYLAKE, LION_COVE), 0x82d0, "MEM_INST_RETIRED.ALL_STORES"),
    NATIVE("PAPI_LST_INS", SKL_TO_RWC, 0x83d0, "MEM_INST_RETIRED.ANY"),
    NATIVE("PAPI_BR_INS", CORES_INTEL, 0x00c4, "BR_INST_RETIRED.ALL_BRANCHES"),
    NATIVE("PAPI_BR_CN", SNB_TO_SKL, 0x01c4, "BR_INST_RETIRED.CONDITIONAL"),
    NATIVE("PAPI_BR_CN", ICL_TO_RWC, 0x11c4, "BR_INST_RETIRED.COND"),
    NATIVE("PAPI_BR_CN", GRT_CMT, 0x7ec4, "BR_INST_RETIRED.COND"),
    NATIVE("PAPI_BR_TKN", ICL_TO_RWC, 0x01c4, "BR_INST_RETIRED.COND_TAKEN"),
    NATIVE("PAPI_BR_TKN", GRT_CMT, 0xfec4, "BR_INST_RETIRED.COND_TAKEN"),
    NATIVE("PAPI_BR_NTK", SNB_TO_SKL, 0x10c4, "BR_INST_RETIRED.NOT_TAKEN"),
    NATIVE("PAPI_BR_NTK", ICL_TO_RWC, 0x10c4, "BR_INST_RETIRED.COND_NTAKEN"),
    NATIVE("PAPI_BR_MSP", SNB_TO_SKL, 0x01c5, "BR_MISP_RETIRED.CONDITIONAL"),
    NATIVE("PAPI_BR_MSP", ICL_TO_RWC, 0x11c5, "BR_MISP_RETIRED.COND"),
    NATIVE("PAPI_BR_MSP", GRT_CMT, 0x7ec5, "BR_MISP_RETIRED.COND"),
    NATIVE("PAPI_BR_MSP", CORE_OTHER_INTEL | CORE_LION_COVE | CORE_SKYMONT, 0x00c5,
           "BR_MISP_RETIRED.ALL_BRANCHES", all_branches),
    NATIVE("PAPI_STL_ICY", CORE_ICE_LAKE, 0x180010e, "UOPS_ISSUED.STALL_CYCLES"),
    NATIVE("PAPI_STL_ICY", GLC_RWC, 0x18001ae, "UOPS_ISSUED.ANY:c=1:i"),
    NATIVE("PAPI_STL_CCY", SNB_TO_BDW, 0x18001c2, "UOPS_RETIRED.STALL_CYCLES"),
    NATIVE("PAPI_STL_CCY", CORES(SKYLAKE, ICE_LAKE), 0x18002c2, "UOPS_RETIRED.STALL_CYCLES"),
    NATIVE("PAPI_STL_CCY", GLC_RWC, 0x18002c2, "UOPS_RETIRED.STALLS"),
    NATIVE("PAPI_RES_STL", SNB_TO_SKL, 0x01a2, "RESOURCE_STALLS.ANY"),
    NATIVE("PAPI_TLB_IM", SNB_TO_SKL, 0x0185, "ITLB_MISSES.MISS_CAUSES_A_WALK"),
    NATIVE("PAPI_TLB_IM", CORE_ICE_LAKE | CORES_INTEL_SMALL, 0x0e85, "ITLB_MISSES.WALK_COMPLETED"),
    NATIVE("PAPI_TLB_IM", CORES(GOLDEN_COVE, LION_COVE), 0x0e11, "ITLB_MISSES.WALK_COMPLETED"),
    NATIVE("PAPI_L1_DCA", SKL_TO_RWC, 0x83d0, "MEM_INST_RETIRED.ANY"),
    NATIVE("PAPI_L1_DCM", CORES(SANDY_BRIDGE, REDWOOD_COVE), 0x0151, "L1D.REPLACEMENT"),
    NATIVE("PAPI_L1_ICA", CORES_INTEL_SMALL, 0x0380, "ICACHE.ACCESSES"),
    NATIVE("PAPI_L1_ICM", SNB_IVB | CORES_INTEL_SMALL, 0x0280, "ICACHE.MISSES"),
    NATIVE("PAPI_L1_ICM", HSW_TO_RWC, 0xe424, "L2_RQSTS.ALL_CODE_RD"),
    NATIVE("PAPI_L1_LDM", SNB_IVB, 0x0324, "L2_RQSTS.ALL_DEMAND_DATA_RD"),
    NATIVE("PAPI_L1_LDM", HSW_TO_RWC, 0xe124, "L2_RQSTS.ALL_DEMAND_DATA_RD"),
    NATIVE("PAPI_L1_STM", SNB_IVB, 0x0c24, "L2_RQSTS.ALL_RFO"),
    NATIVE("PAPI_L1_STM", HSW_TO_RWC, 0xe224, "L2_RQSTS.ALL_RFO"),
    NATIVE("PAPI_L2_DCR", SNB_IVB, 0x0324, "L2_RQSTS.ALL_DEMAND_DATA_RD"),
    NATIVE("PAPI_L2_DCR", HSW_TO_RWC, 0xe124, "L2_RQSTS.ALL_DEMAND_DATA_RD"),
    NATIVE("PAPI_L2_ICA", SNB_IVB, 0x3024, "L2_RQSTS.ALL_CODE_RD"),
    NATIVE("PAPI_L2_ICA", HSW_TO_RWC, 0xe424, "L2_RQSTS.ALL_CODE_RD"),
    NATIVE("PAPI_L2_ICM", SNB_IVB, 0x2024, "L2_RQSTS.CODE_RD_MISS"),
    NATIVE("PAPI_L2_ICM", HSW_TO_RWC, 0x2424, "L2_RQSTS.CODE_RD_MISS"),
    NATIVE("PAPI_L2_LDM", HSW_TO_RWC, 0x2124, "L2_RQSTS.DEMAND_DATA_RD_MISS"),
    NATIVE("PAPI_L2_STM", SNB_IVB, 0x0824, "L2_RQSTS.RFO_MISS"),
    NATIVE("PAPI_L2_STM", HSW_TO_RWC, 0x2224, "L2_RQSTS.RFO_MISS"),
    NATIVE("PAPI_L2_DCA", HSW_TO_RWC, 0xe724, "L2_RQSTS.ALL_DEMAND_REFERENCES"),
    NATIVE("PAPI_L2_ICH", HSW_TO_RWC, 0xc424, "L2_RQSTS.CODE_RD_HIT"),
    NATIVE("PAPI_L3_DCR", CORES(SANDY_BRIDGE, ICE_LAKE), 0x01b0, "OFFCORE_REQUESTS.DEMAND_DATA_RD"),
    NATIVE("PAPI_L3_DCR", GLC_RWC, 0x0121, "OFFCORE_REQUESTS.DEMAND_DATA_RD"),
    NATIVE("PAPI_L2_TCM", CORES(SANDY_BRIDGE, REDWOOD_COVE), 0x4f2e, "LONGEST_LAT_CACHE.REFERENCE"),
    NATIVE("PAPI_L3_LDM", CORES(HASWELL, BROADWELL), 0x20d1, "MEM_LOAD_UOPS_RETIRED.L3_MISS"),
    NATIVE("PAPI_L3_LDM", SKL_TO_RWC, 0x20d1, "MEM_LOAD_RETIRED.L3_MISS"),
    NATIVE("PAPI_L3_TCA", CORES_INTEL_BIG | GRT_CMT, 0x4f2e, "LONGEST_LAT_CACHE.REFERENCE"),
    NATIVE("PAPI_L3_TCM", CORES_INTEL_BIG | GRT_CMT, 0x412e, "LONGEST_LAT_CACHE.MISS"),

    NATIVE("PAPI_TOT_CYC", OLD_AMD, 0x0076, "CPU_CLK_UNHALTED"),
    NATIVE("PAPI_TOT_INS", OLD_AMD, 0x00c0, "RETIRED_INSTRUCTIONS"),
    NATIVE("PAPI_BR_INS", OLD_AMD, 0x00c2, "RETIRED_BRANCH_INSTRUCTIONS"),
    NATIVE("PAPI_BR_MSP", OLD_AMD, 0x00c3, "RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", all_branches),
    NATIVE("PAPI_STL_ICY", CORE_K10, 0x00d0, "DECODER_EMPTY"),
    NATIVE("PAPI_RES_STL", CORE_K10, 0x00d1, "DISPATCH_STALLS"),
    NATIVE("PAPI_TLB_DM", CORE_K10, 0x0746, "L1_DTLB_AND_L2_DTLB_MISS:ALL"),
    NATIVE("PAPI_TLB_IM", CORE_K10, 0x0385, "L1_ITLB_MISS_AND_L2_ITLB_MISS:ALL"),
    NATIVE("PAPI_L1_DCA", CORE_K10, 0x0040, "DATA_CACHE_ACCESSES"),
    NATIVE("PAPI_L1_DCM", CORE_K10, 0x0041, "DATA_CACHE_MISSES"),
    NATIVE("PAPI_L1_ICA", CORE_K10, 0x0080, "INSTRUCTION_CACHE_FETCHES"),
    NATIVE("PAPI_L1_ICM", CORE_K10, 0x0081, "INSTRUCTION_CACHE_MISSES"),
    NATIVE("PAPI_L2_DCA", CORE_K10, 0x027d, "REQUESTS_TO_L2:DATA"),
    NATIVE("PAPI_L2_DCM", CORE_K10, 0x027e, "L2_CACHE_MISS:DATA"),
    NATIVE("PAPI_L2_ICA", CORE_K10, 0x017d, "REQUESTS_TO_L2:INSTRUCTIONS"),
    NATIVE("PAPI_L2_ICM", CORE_K10, 0x017e, "L2_CACHE_MISS:INSTRUCTIONS"),
    NATIVE("PAPI_L2_TCM", CORE_K10, 0x037e, "L2_CACHE_MISS:INSTRUCTIONS:DATA"),

    NATIVE("PAPI_TOT_CYC", CORES_ZEN, 0x0076, "ls_not_halted_cyc"),
    NATIVE("PAPI_REF_CYC", CORES(ZEN4, ZEN5), 0x100000120, "ls_not_halted_p0_cyc.p0_freq_cyc"),
    NATIVE("PAPI_TOT_INS", CORES_ZEN, 0x00c0, "ex_ret_instr"),
    NATIVE("PAPI_LD_INS", CORES_ZEN, 0x0129, "ls_dispatch.ld_dispatch", dispatched),
    NATIVE("PAPI_SR_INS", CORES_ZEN, 0x0229, "ls_dispatch.store_dispatch", dispatched),
    NATIVE("PAPI_LST_INS", CORES_ZEN, 0x0729, "ls_dispatch.all", dispatched),
    NATIVE("PAPI_BR_INS", CORES_ZEN, 0x00c2, "ex_ret_brn"),
    NATIVE("PAPI_BR_CN", CORES_ZEN, 0x00d1, "ex_ret_cond"),
    NATIVE("PAPI_BR_MSP", CORES_ZEN, 0x00c3, "ex_ret_brn_misp", all_branches),
    NATIVE("PAPI_STL_CCY", CORES(ZEN3, ZEN5), 0x18000c1, "ex_ret_ops:c=1:i"),
    NATIVE("PAPI_TLB_DM", CORES_ZEN, 0xff45, "ls_l1_d_tlb_miss.all", first_level),
    NATIVE("PAPI_BR_TKN", CORES_ZEN, 0x00c4, "ex_ret_brn_tkn",
           "on this CPU it includes jumps, calls and returns"),
    NATIVE("PAPI_FAD_INS", CORES(ZEN2, ZEN5), 0x0103, "fp_ret_sse_avx_ops.add_sub_flops"),
    NATIVE("PAPI_FML_INS", CORES(ZEN2, ZEN5), 0x0203, "fp_ret_sse_avx_ops.mult_flops"),
    NATIVE("PAPI_FDV_INS", CORES(ZEN2, ZEN5), 0x0403, "fp_ret_sse_avx_ops.div_flops"),
    NATIVE("PAPI_L2_ICH", CORES_ZEN, 0x0664, "l2_cache_req_stat.ic_hit_in_l2"),
    NATIVE("PAPI_L1_DCA", CORES(ZEN1, ZEN3), 0x0040, "ls_dc_accesses"),
    NATIVE("PAPI_L1_DCA", CORES(ZEN4, ZEN5), 0x0729, "ls_dispatch.all", dispatched),
    NATIVE("PAPI_L1_DCM", CORES(ZEN1, ZEN2), 0xc860, "l2_cache_accesses_from_dc_misses"),
    NATIVE("PAPI_L1_DCM", CORE_ZEN3, 0xe860, "l2_cache_accesses_from_dc_misses"),
    NATIVE("PAPI_L1_DCM", CORES(ZEN4, ZEN5), 0xff44, "ls_any_fills_from_sys.all"),
    NATIVE("PAPI_L1_ICA", CORES(ZEN1, ZEN2), 0x0080, "ic_fw32"),
    NATIVE("PAPI_L1_ICA", CORES(ZEN3, ZEN5), 0x100001f8e, "ic_tag_hit_miss.all_instruction_cache_accesses"),
    NATIVE("PAPI_L1_ICM", CORES_ZEN, 0x1060, "l2_request_g1.cacheable_ic_read"),
    NATIVE("PAPI_L2_DCM", CORES_ZEN, 0x0864, "l2_cache_req_stat.ls_rd_blk_c"),
    NATIVE("PAPI_L2_ICA", CORES_ZEN, 0x0764, "l2_cache_req_stat.ic_access_in_l2"),
    NATIVE("PAPI_L2_ICM", CORES_ZEN, 0x0164, "l2_cache_req_stat.ic_fill_miss"),
    NATIVE("PAPI_L2_TCH", CORES_ZEN, 0xf664, "l2_cache_req_stat.ic_dc_hit_in_l2"),
    NATIVE("PAPI_L2_TCM", CORES_ZEN, 0x0964, "l2_cache_req_stat.ic_dc_miss_in_l2"),

    NATIVE("PAPI_TOT_CYC", CORE_PMUV3, 0x11, "CPU_CYCLES"),
    NATIVE("PAPI_TOT_INS", CORE_PMUV3, 0x08, "INST_RETIRED"),
    NATIVE("PAPI_LD_INS", CORE_PMUV3, 0x06, "LD_RETIRED"),
    NATIVE("PAPI_SR_INS", CORE_PMUV3, 0x07, "ST_RETIRED"),
    NATIVE("PAPI_BR_INS", CORE_PMUV3, 0x21, "BR_RETIRED"),
    NATIVE("PAPI_BR_MSP", CORE_PMUV3, 0x22, "BR_MIS_PRED_RETIRED", all_branches),
    NATIVE("PAPI_STL_ICY", CORE_PMUV3, 0x3c, "STALL"),
    NATIVE("PAPI_RES_STL", CORE_PMUV3, 0x24, "STALL_BACKEND"),
    NATIVE("PAPI_TLB_DM", CORE_PMUV3, 0x34, "DTLB_WALK"),
    NATIVE("PAPI_TLB_IM", CORE_PMUV3, 0x35, "ITLB_WALK"),
    NATIVE("PAPI_L1_DCA", CORE_PMUV3, 0x04, "L1D_CACHE"),
    NATIVE("PAPI_L1_DCM", CORE_PMUV3, 0x03, "L1D_CACHE_REFILL"),
    NATIVE("PAPI_L1_ICA", CORE_PMUV3, 0x14, "L1I_CACHE"),
    NATIVE("PAPI_L1_ICM", CORE_PMUV3, 0x01, "L1I_CACHE_REFILL"),
    NATIVE("PAPI_L2_TCA", CORE_PMUV3, 0x16, "L2D_CACHE"),
    NATIVE("PAPI_L2_TCM", CORE_PMUV3, 0x17, "L2D_CACHE_REFILL"),
    NATIVE("PAPI_L3_TCA", CORE_PMUV3, 0x2b, "L3D_CACHE"),
    NATIVE("PAPI_L3_TCM", CORE_PMUV3, 0x2a, "L3D_CACHE_REFILL"),
};

const struct psc_native_event *psc_preset_at(size_t index)
{
    return index < PSC_COUNT_OF(rows) ? &rows[index] : NULL;
}

const struct psc_preset *psc_preset_name_at(size_t index)
{
    return index < PSC_COUNT_OF(presets) ? &presets[index] : NULL;
}
