/*
 * Recordings made from synthetic records, through the same builder that a sampler uses. Link the
 * library `test_records`. Any failure fails the test.
 */
#ifndef PSC_TESTING_RECORDS_H
#define PSC_TESTING_RECORDS_H

#include "recording/builder.h"

/* Zero gives an Intel x86-64 machine. */
struct fake_setup {
    const char *architecture, *cpu_id;  /* as perf.data has them: "x86_64", "AuthenticAMD,25,17,1" */
    struct psc_builder_options options; /* without the host */
};

enum { FAKE_IBS_FETCH_TYPE = 10, FAKE_IBS_OP_TYPE = 11 }; /* PMU types of a fake AMD machine */

/* A sample as the kernel would fill it. Its event's sample_type picks what is written. */
struct fake_sample {
    unsigned event;
    uint16_t misc; /* default: PERF_RECORD_MISC_USER */
    uint32_t pid, tid, cpu;
    uint64_t ip, time, addr, stream_id, period, weight, data_src, transaction;
    uint64_t phys_addr, cgroup, data_page_size, code_page_size;
    const uint64_t *read; /* the whole read_format block */
    size_t read_count;
    const uint64_t *callchain; /* with the PERF_CONTEXT_* markers */
    size_t callchain_count;
    const void *raw; /* 4 bytes short of a multiple of 8 */
    size_t raw_size;
    const uint64_t *branches; /* from, to and flags of each */
    size_t branch_count;
    const uint64_t *user_registers, *kernel_registers; /* one for each bit of the event's mask; or NULL */
    const void *stack;                                 /* a multiple of 8 */
    size_t stack_size;
};

struct fake {
    struct psc_builder *builder; /* for mappings, tasks, labels, losses and counters */
    struct perf_event_attr attrs[8];
    unsigned event_count;
};

/* `setup` may be NULL. */
void fake_begin(struct fake *fake, const struct fake_setup *setup);

/* Adds IDENTIFIER, TID, TIME and sample_id_all to `attr`. The event's id is its index plus 1. */
void fake_event(struct fake *fake, const char *name, struct perf_event_attr attr);

/* The same for an event whose readings are those of the counter `name`. */
void fake_counted_event(struct fake *fake, const char *name, struct perf_event_attr attr);

/* Without an event so far, adds cpu-clock with IP, CPU, ADDR and CALLCHAIN. */
void fake_sample(struct fake *fake, struct fake_sample sample);

/* Any other record: `body`, then the trailer of the first event. */
void fake_record(struct fake *fake, uint32_t type, uint16_t misc, const void *body, size_t size,
                 struct psc_record_origin origin);

/* The executable mappings of this very process, as those of the process `pid`. */
void fake_own_mappings(struct fake *fake, pid_t pid);

psc_recording *fake_finish(struct fake *fake);

/* What psc_recording_write() writes. The caller frees it. */
char *recording_text(const psc_recording *recording, const psc_output *output);

#endif
