/* The fields of a sample that come after its period, in the kernel's order. */
#include "recording/decode.h"

static void decode_raw(struct psc_decoder *decoder, struct psc_span *tail)
{
    const uint32_t size = take_u32(tail);
    decoder->raw = (psc_bytes){take_array(tail, size, 1), size};
    if (decoder->raw.data) {
        decoder->sample.raw = &decoder->raw;
        decoder->sample.values |= PSC_RAW;
    }
}

static psc_branch decode_branch(const uint8_t *entry, bool has_flags)
{
    enum { TYPE_EXTENDED = 15 };
    const uint64_t flags = load_u64(entry + 16);
    const uint32_t cycles = bits_of(flags, 4, 16), type = bits_of(flags, 20, 4);
    const bool knows_prediction = bits_of(flags, 0, 2) != 0;
    return (psc_branch){
        .from = load_u64(entry),
        .to = load_u64(entry + 8),
        .counters = PSC_UNKNOWN,
        .cycles = cycles ? (int32_t)cycles : PSC_UNKNOWN,
        .type = (uint8_t)(type == TYPE_EXTENDED ? TYPE_EXTENDED + 1 + bits_of(flags, 26, 4) : type),
        .speculation = (uint8_t)bits_of(flags, 24, 2),
        .is_mispredicted = psc_flag_if(knows_prediction, bit_of(flags, 0)),
        .is_in_transaction = psc_flag_if(has_flags, bit_of(flags, 2)),
        .is_transaction_abort = psc_flag_if(has_flags, bit_of(flags, 3)),
    };
}

static int decode_branches(struct psc_decoder *decoder, uint64_t filter, struct psc_span *tail)
{
    const uint64_t count = take_u64(tail);
    const int64_t hardware_index =
        filter & PERF_SAMPLE_BRANCH_HW_INDEX ? (int64_t)take_u64(tail) : PSC_UNKNOWN;
    const uint8_t *entries = take_array(tail, count, BRANCH_SIZE);
    const uint8_t *counters =
        filter & PSC_PERF_SAMPLE_BRANCH_COUNTERS ? take_array(tail, count, sizeof(uint64_t)) : NULL;
    if (entries && filter & PERF_SAMPLE_BRANCH_CALL_STACK &&
        psc_decode_lbr_stack(decoder, entries, count) < 0)
        return -ENOMEM;
    if (!entries || !(decoder->wanted & PSC_BRANCH_STACK))
        return 0;
    if (psc_array_reserve(&decoder->branches, count) < 0 ||
        psc_array_reserve(&decoder->branch_pointers, count) < 0)
        return -ENOMEM;

    for (size_t i = 0; i < count; i++) {
        psc_branch *branch = &decoder->branches.items[i];
        *branch = decode_branch(entries + i * BRANCH_SIZE, !(filter & PERF_SAMPLE_BRANCH_NO_FLAGS));
        if (counters)
            branch->counters = (int64_t)load_u64(counters + i * sizeof(uint64_t));
        decoder->branch_pointers.items[i] = branch;
    }
    decoder->branch_stack = (psc_branch_stack){decoder->branch_pointers.items, count, hardware_index};
    decoder->sample.branch_stack = &decoder->branch_stack;
    decoder->sample.values |= PSC_BRANCH_STACK;
    return 0;
}

/* NULL if the task had none, as a kernel thread has no user registers. */
static const psc_registers *decode_registers(struct psc_decoder *decoder, uint64_t value, uint64_t mask,
                                             struct psc_span *tail)
{
    const uint64_t abi = take_u64(tail);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return NULL;
    const uint8_t *at = take_array(tail, (uint64_t)__builtin_popcountll(mask), sizeof(uint64_t));
    if (!at || !(decoder->wanted & value))
        return NULL;

    struct psc_register_set *set =
        value == PSC_USER_REGISTERS ? &decoder->user_registers : &decoder->kernel_registers;
    for (uint64_t rest = mask; rest; rest &= rest - 1, at += sizeof(uint64_t))
        set->values[__builtin_ctzll(rest)] = load_u64(at);
    set->registers = (psc_registers){.values = set->values,
                                     .mask = mask,
                                     .architecture = decoder->recording->architecture,
                                     .is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32};
    decoder->sample.values |= value;
    return &set->registers;
}

static void decode_stack(struct psc_decoder *decoder, struct psc_span *tail)
{
    const uint64_t size = take_u64(tail);
    if (!size)
        return;
    const uint8_t *data = take_array(tail, size, 1);
    const uint64_t filled = take_u64(tail);
    tail->is_overrun |= filled > size;
    if (filled) {
        decoder->user_stack = (psc_bytes){data, filled};
        decoder->sample.user_stack = &decoder->user_stack;
        decoder->sample.values |= PSC_USER_STACK;
    }
}

static void decode_weight(psc_sample *sample, uint64_t type, uint64_t word)
{
    const bool has_parts = type & PERF_SAMPLE_WEIGHT_STRUCT;
    sample->weight = has_parts ? (uint32_t)word : word;
    sample->weight2 = has_parts ? (uint16_t)(word >> 32) : 0;
    sample->weight3 = has_parts ? (uint16_t)(word >> 48) : 0;
    sample->values |= PSC_WEIGHT;
}

/* What a weight measures depends on who made the CPU. No latency is 0 cycles: that means unknown. */
static void interpret_weight(struct psc_decoder *decoder, psc_mechanism mechanism)
{
    const psc_sample *sample = &decoder->sample;
    const bool has_latency = sample->weight && sample->weight <= INT64_MAX;
    if (mechanism == PSC_MECHANISM_IBS_OP) {
        if (has_latency)
            psc_decoder_data_access(decoder, PSC_DATA_ACCESS_LATENCY)->cache_miss_latency =
                (int64_t)sample->weight;
        if (sample->weight2)
            psc_decoder_instruction(decoder, PSC_INSTRUCTION_LATENCY)->uop_tag_to_retirement_latency =
                sample->weight2;
    } else if (mechanism == PSC_MECHANISM_PEBS && !sample->transaction) { /* else the cost of the abort */
        if (has_latency)
            psc_decoder_data_access(decoder, PSC_DATA_ACCESS_LATENCY)->cache_access_latency =
                (int64_t)sample->weight;
        if (sample->weight2)
            psc_decoder_instruction(decoder, PSC_INSTRUCTION_LATENCY)->retirement_latency = sample->weight2;
    }
}

static void decode_transaction(struct psc_decoder *decoder, uint64_t word)
{
    if (!word)
        return;
    const uint32_t code = bits_of(word, PERF_TXN_ABORT_SHIFT, 32);
    decoder->transaction = (psc_transaction){
        .user_code = code,
        .is_elision = (word & PERF_TXN_ELISION) != 0,
        .is_generic = (word & PERF_TXN_TRANSACTION) != 0,
        .is_synchronous_abort = (word & PERF_TXN_SYNC) != 0,
        .is_retryable = (word & PERF_TXN_RETRY) != 0,
        .is_memory_conflict = (word & PERF_TXN_CONFLICT) != 0,
        .is_write_capacity_conflict = (word & PERF_TXN_CAPACITY_WRITE) != 0,
        .is_read_capacity_conflict = (word & PERF_TXN_CAPACITY_READ) != 0,
    };
    decoder->sample.transaction = &decoder->transaction;
    decoder->sample.values |= PSC_HARDWARE_TRANSACTION_ABORT;
}

static int decode_lists(struct psc_decoder *decoder, const struct psc_evsel *event, struct psc_span *tail)
{
    const struct perf_event_attr *attr = &event->attr;
    const uint64_t type = attr->sample_type;
    if (type & PERF_SAMPLE_READ)
        psc_decode_counters(decoder, event, tail);
    if (type & PERF_SAMPLE_CALLCHAIN && psc_decode_callchain(decoder, tail) < 0)
        return psc_negative_errno();
    if (type & PERF_SAMPLE_RAW)
        decode_raw(decoder, tail);
    if (type & PERF_SAMPLE_BRANCH_STACK && decode_branches(decoder, attr->branch_sample_type, tail) < 0)
        return -ENOMEM;
    if (type & PERF_SAMPLE_REGS_USER)
        decoder->sample.user_registers =
            decode_registers(decoder, PSC_USER_REGISTERS, attr->sample_regs_user, tail);
    if (type & PERF_SAMPLE_STACK_USER)
        decode_stack(decoder, tail);
    return 0;
}

/* Whatever follows these, such as an AUX payload, is left alone. */
static void decode_words(struct psc_decoder *decoder, const struct perf_event_attr *attr,
                         struct psc_span *tail)
{
    psc_sample *sample = &decoder->sample;
    const uint64_t type = attr->sample_type;
    if (type & PERF_SAMPLE_WEIGHT_TYPE)
        decode_weight(sample, type, take_u64(tail));
    if (type & PERF_SAMPLE_DATA_SRC)
        psc_decode_data_source(decoder, take_u64(tail));
    if (type & PERF_SAMPLE_TRANSACTION)
        decode_transaction(decoder, take_u64(tail));
    if (type & PERF_SAMPLE_REGS_INTR)
        sample->kernel_registers =
            decode_registers(decoder, PSC_KERNEL_REGISTERS, attr->sample_regs_intr, tail);
    if (type & PERF_SAMPLE_PHYS_ADDR)
        psc_sample_set(sample, PSC_PHYSICAL_MEMORY_ADDRESS, &sample->physical_memory_address, take_u64(tail));
    if (type & PERF_SAMPLE_CGROUP)
        psc_sample_set(sample, PSC_CGROUP, &sample->cgroup_id, take_u64(tail));
    if (type & PERF_SAMPLE_DATA_PAGE_SIZE)
        psc_sample_set(sample, PSC_DATA_PAGE_SIZE, &sample->data_page_size, take_u64(tail));
    if (type & PERF_SAMPLE_CODE_PAGE_SIZE)
        psc_sample_set(sample, PSC_CODE_PAGE_SIZE, &sample->code_page_size, take_u64(tail));
}

int psc_decode_tail(struct psc_decoder *decoder, const struct psc_record *record)
{
    const struct psc_evsel *event = record->event;
    struct psc_span tail = {record->bytes + event->head_size, record->bytes + record->size, false};
    const int error = decode_lists(decoder, event, &tail);
    if (error)
        return error;
    decode_words(decoder, &event->attr, &tail);
    if (tail.is_overrun)
        return DECODE_DAMAGED;

    const psc_mechanism mechanism = event->facts.mechanism;
    const psc_bytes *raw = decoder->sample.raw;
    if (psc_sample_has(&decoder->sample, PSC_WEIGHT))
        interpret_weight(decoder, mechanism);
    if (raw && mechanism == PSC_MECHANISM_IBS_OP)
        psc_decode_ibs_op(decoder, (struct psc_span){raw->data, raw->data + raw->size, false});
    if (raw && mechanism == PSC_MECHANISM_IBS_FETCH)
        psc_decode_ibs_fetch(decoder, (struct psc_span){raw->data, raw->data + raw->size, false});
    return DECODE_DONE;
}

/* PSC_UNKNOWN has every bit set, at any width. The flags follow the numbers. */
psc_instruction *psc_decoder_instruction(struct psc_decoder *decoder, uint64_t values)
{
    psc_instruction *instruction = &decoder->instruction;
    if (!decoder->sample.instruction) {
        *instruction = (psc_instruction){0};
        memset(instruction, 0xff, offsetof(psc_instruction, is_microcode));
        instruction->type = PSC_INSTRUCTION_UNKNOWN;
        instruction->branch_type = PSC_BRANCH_UNKNOWN;
        decoder->sample.instruction = instruction;
    }
    decoder->sample.values |= values;
    return instruction;
}

psc_data_access *psc_decoder_data_access(struct psc_decoder *decoder, uint64_t values)
{
    psc_data_access *access = &decoder->data_access;
    if (!decoder->sample.data_access) {
        *access = (psc_data_access){0};
        memset(access, 0xff, offsetof(psc_data_access, is_locked));
        access->data_source = 0;
        access->type = PSC_ACCESS_UNKNOWN;
        access->level = PSC_LEVEL_UNKNOWN;
        decoder->sample.data_access = access;
    }
    decoder->sample.values |= values;
    return access;
}
