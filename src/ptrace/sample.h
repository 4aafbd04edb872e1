/* Samples of stopped threads, in the form that the kernel gives those of cpu-clock. */
#ifndef PSC_PTRACE_SAMPLE_H
#define PSC_PTRACE_SAMPLE_H

#include "ptrace/registers.h"
#include "recording/builder.h"
#include "recording/bytes.h"
#include "sample/settings.h"

#define PSC_PTRACE_VALUES \
    (PSC_TIMESTAMP | PSC_PERIOD | PSC_CPU_ID | PSC_THREAD_ID | PSC_LOGICAL_INSTRUCTION_POINTER | \
     PSC_CALLCHAIN | PSC_USER_REGISTERS | PSC_USER_STACK | PSC_EVENT_NAME | PSC_LABEL)

enum { PSC_PTRACE_EVENT_ID = 1, PSC_MAX_FRAMES = 127, PSC_MAX_STACK_COPY = 63 * 1024 };

/* What is taken while the thread stands still. */
struct psc_ptrace_sample {
    struct psc_record_origin origin;
    uint64_t period;
    struct psc_ptrace_registers registers;
    size_t frame_count, stack_size;
    uint64_t frames[PSC_MAX_FRAMES];
    uint8_t stack[PSC_MAX_STACK_COPY];
};

struct perf_event_attr psc_ptrace_attr(const struct psc_sample_settings *settings, uint64_t values,
                                       uint64_t frequency);

/* Copies what `attr` wants of the stack. The origin and the registers are set. */
void psc_ptrace_sample_stack(struct psc_ptrace_sample *sample, const struct perf_event_attr *attr);

void psc_ptrace_sample_put(const struct psc_ptrace_sample *sample, const struct perf_event_attr *attr,
                           struct psc_buffer *out);

#endif
