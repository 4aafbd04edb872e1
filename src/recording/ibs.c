/* The registers of AMD's Instruction-Based Sampling, which the kernel passes on as raw data. */
#include "recording/decode.h"

enum capability_bit { HAS_FUSED_BRANCH = 8, HAS_FETCH_EXTENDED = 9, HAS_ZEN4 = 11, HAS_DTLB_SIZE_CODE = 19 };

enum fetch_bit {
    FETCH_LATENCY = 32,
    FETCH_VALID = 49,
    FETCH_COMPLETE = 50,
    FETCH_L1I_MISS = 51,
    FETCH_PHYSICAL_VALID = 52,
    FETCH_PAGE_SIZE = 53,
    FETCH_ITLB_MISS = 55,
    FETCH_STLB_MISS = 56,
    FETCH_L2_MISS = 58,
    FETCH_OP_CACHE_MISS = 60,
    FETCH_L3_MISS = 61,
};

enum data_bit { OP_RETURN = 34, OP_TAKEN, OP_MISPREDICTED, OP_RETIRED, OP_FUSED = 39, OP_MICROCODE };

enum data2_bit { SOURCE_REMOTE = 4, SOURCE_OWNED = 5, SOURCE_HIGH = 6 };

enum data3_bit {
    ACCESS_LOAD = 0,
    ACCESS_STORE = 1,
    DTLB_MISS = 2,
    STLB_MISS = 3,
    DTLB_2M = 4,
    DTLB_1G = 5,
    STLB_2M = 6,
    L1D_MISS = 7,
    ACCESS_MISALIGNED = 8,
    ACCESS_UNCACHED = 14,
    ACCESS_LOCKED = 15,
    MAB_HIT = 16,
    LOGICAL_VALID = 17,
    PHYSICAL_VALID = 18,
    STLB_1G = 19,
    L2_MISS = 20,
    ACCESS_PREFETCH = 21,
    ACCESS_WIDTH = 22,
    OPEN_REQUESTS = 26,
    MISS_LATENCY = 32,
    REFILL_LATENCY = 48,
};

enum { PAGE_4K = 1 << 12, PAGE_16K = 1 << 14, PAGE_2M = 1 << 21, PAGE_1G = 1 << 30 };

static const int64_t page_sizes[] = {PAGE_4K, PAGE_2M, PAGE_1G, PSC_UNKNOWN};

struct op {
    uint32_t capabilities;
    uint64_t data, data2, data3, logical_address, physical_address;
    bool has_erratum_1293; /* the source, the L2 miss and the open requests are wrong */
    bool knows_line_state;
};

/* Milan, which has errata 1238, 1293 and 1347. */
static bool is_early_zen3(const psc_host_facts *cpu)
{
    return cpu->family == 0x19 && cpu->model >= 0 && cpu->model < 0x10;
}

static bool is_zen3(const psc_host_facts *cpu)
{
    return is_early_zen3(cpu) || (cpu->family == 0x19 && cpu->model >= 0x20 && cpu->model < 0x60);
}

void psc_decode_ibs_fetch(struct psc_decoder *decoder, struct psc_span raw)
{
    static const int64_t early_zen3_page_sizes[] = {PAGE_4K, PAGE_16K, PAGE_2M, PAGE_1G};
    const uint32_t capabilities = take_u32(&raw);
    const uint64_t control = take_u64(&raw);
    take_u64(&raw); /* the logical address, which is the sample's instruction pointer */
    const uint64_t physical_address = take_u64(&raw);
    if (raw.is_overrun)
        return;

    const bool has_errata = is_early_zen3(psc_host_describe(decoder->recording->host));
    psc_instruction *fetch =
        psc_decoder_instruction(decoder, PSC_INSTRUCTION_FETCH | PSC_INSTRUCTION_CACHE | PSC_INSTRUCTION_TLB |
                                             PSC_INSTRUCTION_LATENCY);
    fetch->fetch_latency = (int32_t)bits_of(control, FETCH_LATENCY, 16);
    fetch->is_fetch_valid = psc_flag_of(bit_of(control, FETCH_VALID));
    fetch->is_fetch_complete = psc_flag_of(bit_of(control, FETCH_COMPLETE));
    fetch->itlb_miss = psc_flag_of(bit_of(control, FETCH_ITLB_MISS));
    fetch->stlb_miss = psc_flag_of(bit_of(control, FETCH_STLB_MISS));
    if (!has_errata)
        fetch->l1i_miss = psc_flag_of(bit_of(control, FETCH_L1I_MISS));
    if (fetch->is_fetch_complete.yes)
        fetch->l2_miss = psc_flag_of(bit_of(control, FETCH_L2_MISS));
    if (bit_of(capabilities, HAS_ZEN4)) {
        fetch->op_cache_miss = psc_flag_of(bit_of(control, FETCH_OP_CACHE_MISS));
        fetch->l3_miss = psc_flag_of(bit_of(control, FETCH_L3_MISS));
    }
    if (bit_of(control, FETCH_PHYSICAL_VALID)) {
        fetch->itlb_size =
            (has_errata ? early_zen3_page_sizes : page_sizes)[bits_of(control, FETCH_PAGE_SIZE, 2)];
        psc_sample_set(&decoder->sample, PSC_PHYSICAL_INSTRUCTION_POINTER,
                       &decoder->sample.physical_instruction_pointer, physical_address);
    }
    if (bit_of(capabilities, HAS_FETCH_EXTENDED) && span_size(&raw) >= sizeof(uint64_t))
        fetch->itlb_refill_latency = (int32_t)bits_of(take_u64(&raw), 0, 16);
}

static psc_access_type access_type_of(uint64_t data3)
{
    return bit_of(data3, ACCESS_PREFETCH) ? PSC_ACCESS_SW_PREFETCH
           : bit_of(data3, ACCESS_LOAD)   ? PSC_ACCESS_LOAD
           : bit_of(data3, ACCESS_STORE)  ? PSC_ACCESS_STORE
                                          : PSC_ACCESS_UNKNOWN;
}

static psc_branch_type branch_type_of(const struct op *op)
{
    const bool is_retired = bit_of(op->data, OP_RETIRED); /* without it, the next two mean nothing */
    const bool is_fused = bit_of(op->capabilities, HAS_FUSED_BRANCH) && bit_of(op->data, OP_FUSED);
    return is_retired && bit_of(op->data, OP_MISPREDICTED) ? PSC_BRANCH_MISPREDICTED
           : is_retired && bit_of(op->data, OP_TAKEN)      ? PSC_BRANCH_TAKEN
           : is_fused                                      ? PSC_BRANCH_FUSE
           : is_retired                                    ? PSC_BRANCH_RETIRED
                                                           : PSC_BRANCH_UNKNOWN;
}

static void decode_execution(struct psc_decoder *decoder, const struct op *op)
{
    const psc_branch_type branch = branch_type_of(op);
    psc_instruction *instruction = psc_decoder_instruction(
        decoder, PSC_INSTRUCTION_TYPE | PSC_INSTRUCTION_LATENCY | (branch ? PSC_BRANCH_TYPE : 0));
    instruction->branch_type = branch;
    instruction->type = bit_of(op->data, OP_RETURN) ? PSC_INSTRUCTION_RETURN
                        : branch                    ? PSC_INSTRUCTION_BRANCH
                        : access_type_of(op->data3) ? PSC_INSTRUCTION_DATA_ACCESS
                                                    : PSC_INSTRUCTION_UNKNOWN;
    instruction->is_microcode = psc_flag_of(bit_of(op->data, OP_MICROCODE));

    const int32_t from_completion = (int32_t)bits_of(op->data, 0, 16),
                  from_tag = (int32_t)bits_of(op->data, 16, 16);
    instruction->uop_completion_to_retirement = from_completion;
    instruction->uop_tag_to_retirement_latency = from_tag;
    if (from_tag >= from_completion)
        instruction->uop_tag_to_completion = from_tag - from_completion;
}

struct source {
    psc_memory_level level;
    psc_flag is_remote; /* "no" leaves it to SOURCE_REMOTE */
    unsigned hops;
};

static const struct source old_sources[8] = {
    [2] = {PSC_LEVEL_L3, {0}, 0}, /* this core complex's, or another's in the node */
    [3] = {PSC_LEVEL_MEMORY, {.no = true}, 2},
    [4] = {PSC_LEVEL_OTHER_CACHE, {.yes = true}, 2},
    [7] = {PSC_LEVEL_UNCACHED, {.no = true}, 2},
};

static const struct source zen4_sources[32] = {
    [1] = {PSC_LEVEL_L3, {.no = true}, 0},           /* or another cache of this core complex */
    [2] = {PSC_LEVEL_OTHER_CACHE, {.yes = true}, 1}, /* of a near core complex */
    [3] = {PSC_LEVEL_MEMORY, {.no = true}, 2},       /* DRAM */
    [5] = {PSC_LEVEL_OTHER_CACHE, {.yes = true}, 2}, /* of a far core complex */
    [6] = {PSC_LEVEL_MEMORY, {.no = true}, 2},       /* persistent */
    [7] = {PSC_LEVEL_UNCACHED, {.no = true}, 2},     /* I/O */
    [8] = {PSC_LEVEL_MEMORY, {.no = true}, 2},       /* CXL */
    [12] = {PSC_LEVEL_MEMORY, {.no = true}, 2},      /* a peer agent's */
};

/* Beyond L2. Known for loads only. */
static void decode_source(psc_data_access *access, const struct op *op)
{
    const uint32_t code = bits_of(op->data2, 0, 3);
    const struct source source = bit_of(op->capabilities, HAS_ZEN4)
                                     ? zen4_sources[code | bits_of(op->data2, SOURCE_HIGH, 2) << 3]
                                     : old_sources[code];
    if (!source.level)
        return;
    psc_access_set_level(access, source.level);
    psc_access_set_remote(
        access, source.is_remote.no ? psc_flag_of(bit_of(op->data2, SOURCE_REMOTE)) : source.is_remote,
        source.hops);
    if (source.level == PSC_LEVEL_L3 || source.level == PSC_LEVEL_OTHER_CACHE) {
        access->snoop_is_hit = psc_flag_of(true);
        if (op->knows_line_state)
            access->snoop_is_hit_modified = psc_flag_of(!bit_of(op->data2, SOURCE_OWNED));
    }
}

static void decode_level(psc_data_access *access, const struct op *op)
{
    const psc_memory_level near = bit_of(op->data3, ACCESS_UNCACHED)                     ? PSC_LEVEL_UNCACHED
                                  : !bit_of(op->data3, L1D_MISS)                         ? PSC_LEVEL_L1
                                  : !bit_of(op->data3, L2_MISS) && !op->has_erratum_1293 ? PSC_LEVEL_L2
                                                                                         : PSC_LEVEL_UNKNOWN;
    if (!near && bit_of(op->data3, ACCESS_LOAD) && !op->has_erratum_1293)
        decode_source(access, op);
    if (access->level)
        return;
    if (near || bit_of(op->data3, MAB_HIT)) {
        psc_access_set_level(access, near ? near : PSC_LEVEL_MHB);
        psc_access_set_remote(access, psc_flag_of(false), 0);
        return;
    }
    access->is_l1d_hit = psc_flag_of(false);
    access->is_mhb_hit = psc_flag_of(false);
    if (!op->has_erratum_1293)
        access->is_l2_hit = psc_flag_of(false);
}

static void decode_tlb(struct psc_decoder *decoder, const struct op *op)
{
    const uint64_t data3 = op->data3;
    const bool has_size_code = bit_of(op->capabilities, HAS_DTLB_SIZE_CODE);
    if (!bit_of(data3, LOGICAL_VALID) || (has_size_code && !bit_of(data3, PHYSICAL_VALID)))
        return;

    psc_data_access *access = psc_decoder_data_access(decoder, PSC_DATA_TLB_LATENCY);
    access->dtlb_refill_latency = (int32_t)bits_of(data3, REFILL_LATENCY, 16);
    access->dtlb_hit = psc_flag_of(!bit_of(data3, DTLB_MISS));
    access->stlb_hit = psc_flag_of(access->dtlb_hit.no && !bit_of(data3, STLB_MISS));
    const int64_t coded_size = page_sizes[bits_of(data3, DTLB_2M, 2)];
    if (access->dtlb_hit.yes)
        access->dtlb_page_size = coded_size;
    else if (access->stlb_hit.yes && has_size_code)
        access->stlb_page_size = coded_size;
    else if (access->stlb_hit.yes)
        access->stlb_page_size = bit_of(data3, STLB_1G)   ? PAGE_1G
                                 : bit_of(data3, STLB_2M) ? PAGE_2M
                                                          : PAGE_4K;
    if (access->dtlb_page_size > 0 || access->stlb_page_size > 0)
        decoder->sample.values |= PSC_DATA_TLB_PAGE_SIZE;
}

static void decode_access(struct psc_decoder *decoder, const struct op *op)
{
    const uint64_t data3 = op->data3;
    psc_sample *sample = &decoder->sample;
    psc_data_access *access = psc_decoder_data_access(decoder, PSC_DATA_SOURCE | PSC_DATA_ACCESS_MISALIGNED);
    access->type = access_type_of(data3);
    access->is_locked = psc_flag_of(bit_of(data3, ACCESS_LOCKED));
    access->allocated_no_mab = psc_flag_of(bit_of(data3, MAB_HIT));
    access->is_misaligned = psc_flag_of(bit_of(data3, ACCESS_MISALIGNED));
    if (!access->level) /* the kernel has not told */
        decode_level(access, op);
    decode_tlb(decoder, op);

    const uint32_t width_code = bits_of(data3, ACCESS_WIDTH, 4);
    if (width_code)
        psc_decoder_data_access(decoder, PSC_DATA_ACCESS_WIDTH)->width = 1 << (width_code - 1);
    if (!op->has_erratum_1293)
        psc_decoder_data_access(decoder, PSC_MHB_ALLOCATIONS)->mhb_slots_allocated =
            (int32_t)bits_of(data3, OPEN_REQUESTS, 6);
    if (access->type == PSC_ACCESS_LOAD && bit_of(data3, L1D_MISS) && !bit_of(data3, ACCESS_UNCACHED))
        psc_decoder_data_access(decoder, PSC_DATA_ACCESS_LATENCY)->cache_miss_latency =
            bits_of(data3, MISS_LATENCY, 16);
    if (bit_of(data3, LOGICAL_VALID))
        psc_sample_set(sample, PSC_LOGICAL_MEMORY_ADDRESS, &sample->logical_memory_address,
                       op->logical_address);
    if (bit_of(data3, PHYSICAL_VALID))
        psc_sample_set(sample, PSC_PHYSICAL_MEMORY_ADDRESS, &sample->physical_memory_address,
                       op->physical_address);
}

void psc_decode_ibs_op(struct psc_decoder *decoder, struct psc_span raw)
{
    struct op op = {.capabilities = take_u32(&raw)};
    take_array(&raw, 2, sizeof(uint64_t)); /* the control register and the instruction pointer */
    op.data = take_u64(&raw);
    op.data2 = take_u64(&raw);
    op.data3 = take_u64(&raw);
    op.logical_address = take_u64(&raw);
    op.physical_address = take_u64(&raw);
    if (raw.is_overrun)
        return;

    const psc_host_facts *cpu = psc_host_describe(decoder->recording->host);
    op.has_erratum_1293 =
        is_early_zen3(cpu) && (bit_of(op.data3, MAB_HIT) || bit_of(op.data3, ACCESS_PREFETCH));
    op.knows_line_state = !is_zen3(cpu);
    decode_execution(decoder, &op);
    if (access_type_of(op.data3))
        decode_access(decoder, &op);
}
