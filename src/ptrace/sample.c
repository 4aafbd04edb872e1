#include "ptrace/sample.h"

#include "ptrace/procfs.h"

struct perf_event_attr psc_ptrace_attr(const struct psc_sample_settings *settings, uint64_t values,
                                       uint64_t frequency)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_freq = frequency,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_PERIOD | (values & PSC_CPU_ID ? PERF_SAMPLE_CPU : 0),
        .freq = true,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .task = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = settings->clock,
    };
    const bool unwinds = psc_settings_unwinds(settings, values);
    if (values & PSC_CALLCHAIN) {
        attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr.sample_max_stack = (uint16_t)settings->options.callchain_depth;
        attr.exclude_callchain_user = unwinds || settings->options.exclude_user_callchain;
    }
    if (unwinds || values & (PSC_USER_REGISTERS | PSC_USER_STACK)) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER;
        attr.sample_regs_user =
            settings->user_registers && !unwinds ? settings->user_registers : settings->general_registers;
    }
    if (unwinds || values & PSC_USER_STACK) {
        const uint32_t wanted = values & PSC_USER_STACK ? settings->options.user_stack_size : UINT32_MAX;
        attr.sample_type |= PERF_SAMPLE_STACK_USER;
        attr.sample_stack_user = wanted < PSC_MAX_STACK_COPY ? wanted : PSC_MAX_STACK_COPY;
    }
    return attr;
}

static void follow_frame_pointers(struct psc_ptrace_sample *sample, size_t depth)
{
    uint64_t at = sample->registers.fp, floor = sample->registers.sp;
    struct {
        uint64_t next, return_address;
    } frame;
    sample->frames[sample->frame_count++] = sample->registers.ip;
    while (sample->frame_count < depth && at >= floor && !sample->registers.is_32_bit &&
           psc_read_memory(sample->origin.thread_id, at, &frame, sizeof frame) == sizeof frame) {
        sample->frames[sample->frame_count++] = frame.return_address;
        floor = at + sizeof frame;
        at = frame.next;
    }
}

void psc_ptrace_sample_stack(struct psc_ptrace_sample *sample, const struct perf_event_attr *attr)
{
    const size_t depth = attr->sample_max_stack;
    sample->frame_count = sample->stack_size = 0;
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN && !attr->exclude_callchain_user)
        follow_frame_pointers(sample, depth && depth < PSC_MAX_FRAMES ? depth : PSC_MAX_FRAMES);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        sample->stack_size = psc_read_memory(sample->origin.thread_id, sample->registers.sp, sample->stack,
                                             attr->sample_stack_user) &
                             ~(size_t)7;
}

static void put_callchain(const struct psc_ptrace_sample *sample, struct psc_buffer *out)
{
    psc_buffer_u64(out, sample->frame_count ? sample->frame_count + 1 : 0);
    if (sample->frame_count)
        psc_buffer_u64(out, (uint64_t)PERF_CONTEXT_USER);
    psc_buffer_put(out, sample->frames, sample->frame_count * sizeof *sample->frames);
}

static void put_registers(const struct psc_ptrace_sample *sample, uint64_t mask, struct psc_buffer *out)
{
    psc_buffer_u64(out, sample->registers.is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64);
    for (; mask; mask &= mask - 1)
        psc_buffer_u64(out, psc_ptrace_register(&sample->registers, (unsigned)__builtin_ctzll(mask)));
}

static void put_stack(const struct psc_ptrace_sample *sample, struct psc_buffer *out)
{
    psc_buffer_u64(out, sample->stack_size);
    psc_buffer_put(out, sample->stack, sample->stack_size);
    if (sample->stack_size) /* how much of that is filled */
        psc_buffer_u64(out, sample->stack_size);
}

void psc_ptrace_sample_put(const struct psc_ptrace_sample *sample, const struct perf_event_attr *attr,
                           struct psc_buffer *out)
{
    const size_t start = psc_buffer_begin_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    psc_buffer_u64(out, PSC_PTRACE_EVENT_ID);
    psc_buffer_u64(out, sample->registers.ip);
    psc_buffer_u32(out, (uint32_t)sample->origin.process_id);
    psc_buffer_u32(out, (uint32_t)sample->origin.thread_id);
    psc_buffer_u64(out, sample->origin.time);
    if (attr->sample_type & PERF_SAMPLE_CPU)
        psc_buffer_u64(out, sample->origin.cpu);
    psc_buffer_u64(out, sample->period);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        put_callchain(sample, out);
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        put_registers(sample, attr->sample_regs_user, out);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        put_stack(sample, out);
    psc_buffer_end_record(out, start);
}
