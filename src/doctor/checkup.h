#ifndef PSC_DOCTOR_CHECKUP_H
#define PSC_DOCTOR_CHECKUP_H

#include "base/alloc.h"
#include "base/strset.h"

#include <perfscope/catalog.h>
#include <perfscope/checkup.h>
#include <perfscope/sampler.h>

#define PSC_BY_PERF "perf_event_open"

struct psc_checkup {
    psc_catalog *catalog;
    PSC_ARRAY(psc_finding) findings;
    struct psc_strset strings; /* of the findings */
    bool is_incomplete;        /* memory ran out, so a finding is missing */
};

const psc_host_facts *psc_checkup_facts(const psc_checkup *checkup);

/* `method` is "" for what does not work, or needs none. */
void psc_checkup_note(psc_checkup *checkup, const char *name, psc_verdict verdict, const char *method,
                      const char *format, ...) PSC_PRINTF(5);

/* Notes the library's latest failure as the reason why `name` is unavailable. */
void psc_checkup_note_failure(psc_checkup *checkup, const char *name);

/* Adds the expected and the measured count to the latest finding. */
void psc_checkup_note_counts(psc_checkup *checkup, double expected, double measured);

/* A text that is built up in pieces, and cut where it gets too long. Zero is an empty one. */
struct psc_detail {
    char text[2 * PSC_MESSAGE_SIZE];
};

/* Appends a piece that it does not hold yet, after `separator` unless it is the first. */
void psc_detail_add(struct psc_detail *detail, const char *separator, const char *format, ...) PSC_PRINTF(3);

const char *psc_method_of_value(const psc_value *value);

/* An open sampler of the calling thread, or NULL. */
psc_sampler *psc_checkup_open_sampler(const psc_checkup *checkup, const char *trigger,
                                      const psc_trigger *options, uint64_t values);

/* After a sampler has failed: notes that, or that the tool's ptrace timer stands in for it. */
void psc_checkup_note_sampler_failure(psc_checkup *checkup, const char *name);

void psc_describe_machine(psc_checkup *checkup);
void psc_check_capabilities(psc_checkup *checkup);
void psc_verify_events(psc_checkup *checkup);

struct psc_chain;
void psc_verify_memory_samples(psc_checkup *checkup, const struct psc_chain *chain);
void psc_verify_scenarios(psc_checkup *checkup, const struct psc_chain *chain);

#endif
