/* Do memory samples land where the program loads? The chain's walk reads one field and nothing else. */
#include "doctor/checkup.h"

#include "doctor/loops.h"

#include <perfscope/memory_report.h>
#include <perfscope/sampler.h>

enum { LAPS = 3, FEWEST_SAMPLES = 20 };

static const char name[] = "verify memory samples";

static psc_recording *sample_walk(const psc_checkup *checkup, const struct psc_chain *chain)
{
    psc_recording *recording = NULL;
    psc_sampler *sampler = psc_checkup_open_sampler(checkup, "memory", NULL, PSC_TIMESTAMP);
    if (sampler && psc_sampler_start(sampler) == 0) {
        psc_chain_walk(chain, LAPS * CHAIN_LINKS);
        recording = psc_sampler_stop(sampler) == 0 ? psc_sampler_result(sampler) : NULL;
    }
    psc_sampler_free(sampler);
    return recording;
}

static psc_memory_report *map_to_links(const psc_recording *recording, const struct psc_chain *chain)
{
    psc_memory_report *report = NULL;
    psc_analyzer *analyzer = psc_analyzer_new();
    psc_type *type = analyzer ? psc_analyzer_add_type(analyzer, "link", sizeof(struct psc_link)) : NULL;
    if (type && psc_type_add_member(type, PSC_MEMBER(struct psc_link, next)) == 0 &&
        psc_analyzer_annotate(analyzer, type, chain->links, CHAIN_LINKS, NULL) == 0)
        report = psc_analyzer_map(analyzer, recording);
    psc_analyzer_free(analyzer);
    return report;
}

static void judge(psc_checkup *checkup, const psc_memory_report *report)
{
    const psc_type_usage *links = psc_memory_report_type(report, 0);
    const double on_links = (double)links->samples, on_next = (double)psc_type_usage_field(links, 0)->samples;
    const psc_memory_facts *facts = psc_memory_report_describe(report);

    const psc_verdict verdict = on_next < 0.99 * on_links          ? PSC_VERDICT_WRONG
                                : on_next < (double)FEWEST_SAMPLES ? PSC_VERDICT_LIMITED
                                                                   : PSC_VERDICT_OK;
    psc_checkup_note(
        checkup, name, verdict, PSC_BY_PERF,
        "method %s: %.0f of %.0f samples on a linked list are on the field that is read; %ju others%s",
        facts->method, on_next, on_links, (uintmax_t)facts->unattributed,
        verdict == PSC_VERDICT_LIMITED ? "; that is too few to tell" : "");
    psc_checkup_note_counts(checkup, on_links, on_next);
}

void psc_verify_memory_samples(psc_checkup *checkup, const struct psc_chain *chain)
{
    psc_recording *recording = sample_walk(checkup, chain);
    psc_memory_report *report = recording ? map_to_links(recording, chain) : NULL;
    if (report)
        judge(checkup, report);
    else
        psc_checkup_note_failure(checkup, name);
    psc_memory_report_free(report);
    psc_recording_free(recording);
}
