/* From records, given in time order, to psc_sample. */
#ifndef PSC_RECORDING_DECODE_H
#define PSC_RECORDING_DECODE_H

#include "base/flag.h"
#include "recording/labels.h"
#include "recording/record.h"

enum { REGISTER_COUNT = 64, BRANCH_SIZE = 3 * sizeof(uint64_t) };

struct psc_register_set {
    psc_registers registers;
    uint64_t values[REGISTER_COUNT];
};

/* The counters of one sample. */
struct psc_readings {
    psc_counters counters;
    psc_value *values;       /* one for each of the recording's counters */
    psc_value *inputs;       /* of the metric at hand */
    const psc_value **shown; /* those that are not hidden */
};

/* `sample` and all that it points to. */
struct psc_decoder {
    psc_sample sample;
    const psc_recording *recording;
    const struct psc_evsel *event;       /* whose constants `sample` holds, if its parts are all absent */
    const struct psc_evsel *chain_event; /* the same, if its only part is a callchain */
    unsigned kinds;
    uint64_t wanted;
    struct psc_labels labels;
    uint64_t losses_told; /* by rings, and not yet set off against perf's closing count */

    uint64_t data_source; /* of the last sample that had one, even if it names no access */
    psc_instruction instruction;
    psc_data_access data_access;
    psc_transaction transaction;
    psc_callchain callchain;
    PSC_ARRAY(uint64_t) addresses;
    struct psc_register_set user_registers, kernel_registers;
    psc_branch_stack branch_stack;
    PSC_ARRAY(psc_branch) branches;
    PSC_ARRAY(const psc_branch *) branch_pointers;
    psc_bytes user_stack, raw;
    struct psc_readings readings;
    union {
        psc_loss loss;
        psc_context_switch context_switch;
        psc_throttle throttle;
        psc_cgroup cgroup;
        psc_mapping mapping;
        psc_task task;
    };
};

int psc_decoder_init(struct psc_decoder *decoder, const psc_recording *recording);
void psc_decoder_release(struct psc_decoder *decoder);

/* What the decoding calls return, besides a negative errno with its message. */
enum { DECODE_SKIPPED, DECODE_DONE, DECODE_DAMAGED };

/* The parts of psc_decode_merged(). */
int psc_decode_other(struct psc_decoder *decoder, const struct psc_record *record);
int psc_decode_tail(struct psc_decoder *decoder, const struct psc_record *record);
int psc_decode_callchain(struct psc_decoder *decoder, struct psc_span *tail);
int psc_decode_lbr_stack(struct psc_decoder *decoder, const uint8_t *calls, size_t count);
void psc_decode_counters(struct psc_decoder *decoder, const struct psc_evsel *event, struct psc_span *tail);
void psc_decode_data_source(struct psc_decoder *decoder, uint64_t word);
void psc_decode_ibs_op(struct psc_decoder *decoder, struct psc_span raw);
void psc_decode_ibs_fetch(struct psc_decoder *decoder, struct psc_span raw);

/* The sample's part, all unknown if it had none. The sample then has `values`. */
psc_instruction *psc_decoder_instruction(struct psc_decoder *decoder, uint64_t values);
psc_data_access *psc_decoder_data_access(struct psc_decoder *decoder, uint64_t values);

/* Sets the level and the flags that follow from it. */
void psc_access_set_level(psc_data_access *access, psc_memory_level level);

/* `hops` as the kernel has it: 0 for unknown, then core, node, socket and board. */
void psc_access_set_remote(psc_data_access *access, psc_flag is_remote, unsigned hops);

/* A counter that was read into a sample. */
struct psc_member_count {
    const struct psc_evsel *event; /* NULL if it is not known */
    uint64_t id, count;
};

/* Of a sample with PERF_SAMPLE_READ and PERF_FORMAT_ID. False past the last. */
bool psc_record_member_count(const psc_recording *recording, const struct psc_record *sample, size_t index,
                             struct psc_member_count *member);

int psc_readings_init(struct psc_readings *readings, const psc_recording *recording);
void psc_readings_release(struct psc_readings *readings);

static inline psc_mode psc_mode_of(uint16_t misc)
{
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK; /* psc_mode has the kernel's order */
    return mode <= PSC_MODE_GUEST_USER ? (psc_mode)mode : PSC_MODE_UNKNOWN;
}

/* The kernel writes 0 for an address or a page size that it does not know. */
static inline void psc_sample_set(psc_sample *sample, uint64_t value, uint64_t *field, uint64_t number)
{
    if (number) {
        *field = number;
        sample->values |= value;
    }
}

#endif
