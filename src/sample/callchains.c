#include "sample/callchains.h"

#include "kernel/abi.h"
#include "recording/decode.h"
#include "symbol/unwinder.h"

enum { WORD = sizeof(uint64_t), DEFAULT_DEPTH = 1024, MAX_RECORD_WORDS = UINT16_MAX / WORD };

struct unwound_event {
    struct perf_event_attr attr; /* as the samples come; all zero if they need no unwinding */
    uint64_t kept_registers;
    size_t depth;
};

struct psc_callchains {
    struct psc_unwinder *unwinder;
    PSC_ARRAY(struct unwound_event) events;
    struct psc_decoder decoder; /* of mappings and tasks */
    uint64_t words[MAX_RECORD_WORDS];
};

/* A sample, cut at the parts that change. */
struct parts {
    struct psc_span before, between, after; /* the callchain, the registers and the stack */
    const uint64_t *chain;
    size_t chain_length, kernel_length; /* with the marks of their contexts */
    uint64_t abi, register_values[64];
    psc_registers registers;
    psc_bytes stack;
};

struct psc_callchains *psc_callchains_new(void)
{
    struct psc_callchains *callchains = psc_calloc(1, sizeof *callchains);
    if (callchains && (callchains->unwinder = psc_unwinder_new()))
        return callchains;
    free(callchains);
    return NULL;
}

void psc_callchains_free(struct psc_callchains *callchains)
{
    if (!callchains)
        return;
    psc_unwinder_free(callchains->unwinder);
    psc_decoder_release(&callchains->decoder);
    psc_array_release(&callchains->events);
    free(callchains);
}

int psc_callchains_add_event(struct psc_callchains *callchains, struct perf_event_attr *attr,
                             uint64_t kept_registers)
{
    const uint64_t needed = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    if ((attr->sample_type & needed) != needed)
        return psc_array_push(&callchains->events, (struct unwound_event){0});

    const struct unwound_event event = {*attr, kept_registers,
                                        attr->sample_max_stack ? attr->sample_max_stack : DEFAULT_DEPTH};
    attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_STACK_USER | (kept_registers ? 0 : PERF_SAMPLE_REGS_USER));
    attr->sample_regs_user = kept_registers;
    attr->sample_stack_user = 0;
    attr->sample_max_stack = (uint16_t)event.depth;
    attr->exclude_callchain_user = false;
    return psc_array_push(&callchains->events, event);
}

static void skip_readings(uint64_t format, struct psc_span *tail)
{
    const uint64_t members = format & PERF_FORMAT_GROUP ? take_u64(tail) : 1;
    const uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    const uint64_t extras = format & (PERF_FORMAT_ID | PSC_PERF_FORMAT_LOST);
    take_array(tail, (uint64_t)__builtin_popcountll(times), WORD);
    take_array(tail, members, WORD * (1 + (size_t)__builtin_popcountll(extras)));
}

static void skip_raw_and_branches(const struct perf_event_attr *attr, struct psc_span *tail)
{
    if (attr->sample_type & PERF_SAMPLE_RAW)
        take_array(tail, take_u32(tail), 1);
    if (!(attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
        return;
    const uint64_t count = take_u64(tail);
    if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        take_u64(tail);
    take_array(tail, count, sizeof(struct perf_branch_entry));
}

static void take_chain(struct parts *parts, struct psc_span *tail)
{
    const uint64_t length = take_u64(tail);
    parts->chain = (const void *)take_array(tail, length, WORD);
    parts->chain_length = parts->chain ? length : 0;
    parts->kernel_length = 0;
    for (; parts->kernel_length < parts->chain_length; parts->kernel_length++) {
        const uint64_t entry = parts->chain[parts->kernel_length];
        if (entry == PSC_PERF_CONTEXT_USER_DEFERRED) /* only a cookie follows */
            parts->chain_length = parts->kernel_length;
        if (entry == PSC_PERF_CONTEXT_USER_DEFERRED || entry == PERF_CONTEXT_USER)
            break;
    }
}

static void take_registers(struct parts *parts, uint64_t mask, struct psc_span *tail)
{
    parts->abi = take_u64(tail);
    parts->registers = (psc_registers){.values = parts->register_values,
                                       .mask = parts->abi ? mask : 0,
                                       .is_32_bit = parts->abi == PERF_SAMPLE_REGS_ABI_32};
    for (uint64_t left = parts->registers.mask; left; left &= left - 1)
        parts->register_values[__builtin_ctzll(left)] = take_u64(tail);
}

static void take_stack(struct parts *parts, struct psc_span *tail)
{
    const uint64_t room = take_u64(tail);
    const uint8_t *bytes = take_array(tail, room, 1);
    const uint64_t copied = room ? take_u64(tail) : 0;
    parts->stack = (psc_bytes){bytes, copied < room ? copied : room};
}

/* False if the sample is cut short. */
static bool take_apart(struct parts *parts, const struct perf_event_attr *attr,
                       const struct psc_record *record)
{
    struct psc_span tail = {record->bytes + record->event->head_size, record->bytes + record->size, false};
    if (attr->sample_type & PERF_SAMPLE_READ)
        skip_readings(attr->read_format, &tail);
    parts->before = (struct psc_span){record->bytes, tail.at, false};
    take_chain(parts, &tail);
    parts->between = tail;
    skip_raw_and_branches(attr, &tail);
    parts->between.end = tail.at;
    take_registers(parts, attr->sample_regs_user, &tail);
    take_stack(parts, &tail);
    parts->after = tail;
    return !tail.is_overrun;
}

static uint64_t *put(uint64_t *out, const void *words, size_t size)
{
    return size ? mempcpy(out, words, size) : out;
}

static uint64_t *put_registers(uint64_t *out, const struct parts *parts, uint64_t kept)
{
    if (kept)
        *out++ = parts->abi;
    for (uint64_t left = kept & parts->registers.mask; left; left &= left - 1)
        *out++ = parts->register_values[__builtin_ctzll(left)];
    return out;
}

/* How many user frames the depth and the size of a record leave room for. */
static size_t room_for_frames(const struct unwound_event *event, const struct parts *parts)
{
    const size_t kernel_frames = parts->kernel_length ? parts->kernel_length - 1 : 0;
    const size_t used =
        (span_size(&parts->before) + span_size(&parts->between) + span_size(&parts->after)) / WORD +
        parts->kernel_length + 3 + (size_t)__builtin_popcountll(event->kept_registers);
    const size_t by_depth = event->depth > kernel_frames ? event->depth - kernel_frames : 0;
    const size_t by_size = used < MAX_RECORD_WORDS ? MAX_RECORD_WORDS - used : 0;
    return by_depth < by_size ? by_depth : by_size;
}

/* Returns how many it has written. */
static int unwind(struct psc_callchains *callchains, const struct unwound_event *event,
                  const struct parts *parts, uint64_t *frames)
{
    const uint64_t before_ids = event->attr.sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP);
    const uint8_t *ids = parts->before.at + WORD * (1 + (size_t)__builtin_popcountll(before_ids));
    const bool has_user_chain = parts->kernel_length < parts->chain_length;
    const struct psc_unwind_input input = {
        .process = (pid_t)load_u32(ids),
        .thread = (pid_t)load_u32(ids + sizeof(pid_t)),
        .registers = parts->abi ? &parts->registers : NULL,
        .stack = parts->stack,
        .frame_pointers = has_user_chain ? parts->chain + parts->kernel_length + 1 : NULL,
        .frame_pointer_count = has_user_chain ? parts->chain_length - parts->kernel_length - 1 : 0,
    };
    const size_t room = room_for_frames(event, parts);
    return room ? psc_unwinder_unwind(callchains->unwinder, &input, frames, room) : 0;
}

static int rewrite_sample(struct psc_callchains *callchains, const psc_recording *recording,
                          struct psc_record *record)
{
    const struct unwound_event *event = &callchains->events.items[record->event->index];
    if (!event->attr.sample_type)
        return 0;
    struct parts parts;
    if (!take_apart(&parts, &event->attr, record))
        return psc_fail(EBADMSG, "a sample of '%s' is cut short", record->event->name);
    parts.registers.architecture = recording->architecture;

    uint64_t *length = put(callchains->words, parts.before.at, span_size(&parts.before));
    uint64_t *out = put(length + 1, parts.chain, parts.kernel_length * WORD);
    const int frames = unwind(callchains, event, &parts, out + 1);
    if (frames < 0)
        return frames;
    if (frames) {
        *out = PERF_CONTEXT_USER;
        out += 1 + frames;
    }
    *length = (uint64_t)(out - length - 1);
    out = put(out, parts.between.at, span_size(&parts.between));
    out = put_registers(out, &parts, event->kept_registers);
    out = put(out, parts.after.at, span_size(&parts.after));

    record->bytes = (const uint8_t *)callchains->words;
    record->size = (uint16_t)((size_t)(out - callchains->words) * WORD);
    memcpy((uint8_t *)callchains->words + offsetof(struct perf_event_header, size), &record->size,
           sizeof record->size);
    return 0;
}

static int follow_address_spaces(struct psc_callchains *callchains, const psc_recording *recording,
                                 const struct psc_record *record)
{
    struct psc_decoder *decoder = &callchains->decoder;
    if (!decoder->recording && psc_decoder_init(decoder, recording) < 0)
        return -ENOMEM;
    decoder->kinds = PSC_RECORD_MAPPING | PSC_RECORD_TASK;
    const int outcome = psc_decode_other(decoder, record);
    if (outcome != DECODE_DONE)
        return outcome < 0 ? outcome : 0;
    return decoder->sample.mapping ? psc_unwinder_add_mapping(callchains->unwinder, decoder->sample.mapping)
                                   : psc_unwinder_add_task(callchains->unwinder, decoder->sample.task);
}

int psc_callchains_rewrite(struct psc_callchains *callchains, const psc_recording *recording,
                           struct psc_record *record)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return record->event ? rewrite_sample(callchains, recording, record) : 0;
    return record->type < RECORD_FIRST_OF_PERF ? follow_address_spaces(callchains, recording, record) : 0;
}
