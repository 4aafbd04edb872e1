/* The jobs of the table in docs/evidence.md, on this machine. Each measures a walk along the chain. */
#include "doctor/checkup.h"

#include "doctor/loops.h"

#include <perfscope/counter.h>

#include <math.h>
#include <string.h>

#define STAT_EVENTS "task-clock,page-faults,cycles,instructions,branches,branch-misses,instructions-per-cycle"
#define DETAILED_EVENTS "L1-dcache-loads,L1-dcache-load-misses,L1-data-miss-ratio,LLC-loads,LLC-load-misses"
#define ACCESS_VALUES \
    (PSC_LOGICAL_MEMORY_ADDRESS | PSC_DATA_SOURCE | PSC_DATA_ACCESS_LATENCY | PSC_INSTRUCTION_LATENCY)

static void work(const struct psc_chain *chain)
{
    psc_chain_flush(chain);
    psc_chain_walk(chain, CHAIN_LINKS);
}

/* Counting */

static psc_result *count(const psc_checkup *checkup, const char *names, const struct psc_chain *chain)
{
    psc_result *result = NULL;
    psc_counter *counter =
        psc_counter_new(PSC_OPTS(psc_config, .catalog = checkup->catalog, .keep_going = true));
    if (counter && psc_counter_add(counter, names, PSC_SCHEDULE_APPEND) == 0 &&
        psc_counter_start(counter) == 0) {
        work(chain);
        result = psc_counter_stop(counter) == 0 ? psc_counter_result(counter, 1) : NULL;
    }
    psc_counter_free(counter);
    return result;
}

/* `are_shares`: they divide the issue slots among them, apart from those that a sibling thread takes. */
static void judge_counts(psc_checkup *checkup, const char *name, const psc_result *result, bool are_shares)
{
    struct psc_detail values = {0}, reasons = {0};
    const char *method = "";
    size_t known = 0;
    double sum = 0, least = 0;
    const psc_value *value;
    for (size_t i = 0; (value = psc_result_at(result, i)); i++) {
        if (value->status > PSC_VALUE_SCALED) {
            psc_detail_add(&values, ", ", "%s %s", value->name, psc_status_name(value->status));
            psc_detail_add(&reasons, "; ", "%s", value->note);
            continue;
        }
        psc_detail_add(&values, ", ", "%s %.4g", value->name, value->value);
        method = known++ ? method : psc_method_of_value(value);
        sum += value->value;
        least = fmin(least, value->value);
    }
    psc_verdict verdict = known == psc_result_count(result) ? PSC_VERDICT_OK
                          : known                           ? PSC_VERDICT_LIMITED
                                                            : PSC_VERDICT_UNAVAILABLE;
    if (are_shares && verdict == PSC_VERDICT_OK && (sum < 0.45 || sum > 1.1 || least < -0.05)) {
        verdict = PSC_VERDICT_WRONG;
        psc_detail_add(&reasons, "; ", "these are not shares of one whole");
    }
    if (known)
        psc_checkup_note(checkup, name, verdict, method, "%s%s%s", values.text, *reasons.text ? ": " : "",
                         reasons.text);
    else
        psc_checkup_note(checkup, name, verdict, "", "%s", reasons.text);
}

static void try_counting(psc_checkup *checkup, const char *name, const char *events,
                         const struct psc_chain *chain)
{
    psc_result *result = count(checkup, events, chain);
    if (result)
        judge_counts(checkup, name, result, strstr(name, "top-down"));
    else
        psc_checkup_note_failure(checkup, name);
    psc_result_free(result);
}

/* Sampling */

struct psc_sampling_job {
    const char *name, *trigger;
    psc_trigger options;
    uint64_t values;
    bool has_stand_in; /* the ptrace timer */
};

/* Counts the samples, and collects the values that any of them has. */
static int take_samples(psc_sampler *sampler, const struct psc_chain *chain, uint64_t *count,
                        uint64_t *values)
{
    if (psc_sampler_start(sampler) < 0)
        return -1;
    work(chain);
    psc_recording *recording = psc_sampler_stop(sampler) == 0 ? psc_sampler_result(sampler) : NULL;
    psc_cursor *cursor = recording ? psc_cursor_new(recording) : NULL;
    for (const psc_sample *sample; cursor && (sample = psc_cursor_next(cursor)); ++*count)
        *values |= sample->values;
    const int error = cursor ? psc_cursor_error(cursor) : -1;
    psc_cursor_free(cursor);
    psc_recording_free(recording);
    return error;
}

/* A value that no warning ruled out and no sample has is a mistake in what we believe of the hardware. */
static void judge_samples(psc_checkup *checkup, const struct psc_sampling_job *job, psc_sampler *sampler,
                          uint64_t count, uint64_t seen)
{
    struct psc_detail detail = {0};
    uint64_t promised = 0;
    const psc_source *source;
    for (size_t i = 0; (source = psc_sampler_source(sampler, i)); i++) {
        psc_detail_add(&detail, ", ", "%s on %s at precision %d", source->event, source->pmu,
                       (int)source->precision - PSC_PRECISION_ARBITRARY_SKID);
        promised |= job->values & ~source->missing_values;
    }
    for (uint64_t absent = count ? promised & ~seen : 0; absent; absent &= absent - 1)
        psc_detail_add(&detail, "; ", "no sample has %s", psc_values_name(absent & -absent));
    for (size_t i = 0; psc_sampler_warning(sampler, i); i++)
        psc_detail_add(&detail, "; ", "%s", psc_sampler_warning(sampler, i));

    const bool is_timer = strcmp(psc_sampler_source(sampler, 0)->pmu, "software") == 0;
    if (!psc_checkup_facts(checkup)->has_core_pmu)
        psc_detail_add(&detail, "; ", "there is no PMU");
    const psc_verdict verdict = !count || promised & ~seen            ? PSC_VERDICT_WRONG
                                : is_timer || promised != job->values ? PSC_VERDICT_LIMITED
                                                                      : PSC_VERDICT_OK;
    psc_checkup_note(checkup, job->name, verdict, PSC_BY_PERF, "%ju samples of %s", (uintmax_t)count,
                     detail.text);
}

static void try_sampling(psc_checkup *checkup, struct psc_sampling_job job, const struct psc_chain *chain)
{
    uint64_t count = 0, seen = 0;
    job.options.size = sizeof job.options;
    psc_sampler *sampler = psc_checkup_open_sampler(checkup, job.trigger, &job.options, job.values);
    if (sampler && take_samples(sampler, chain, &count, &seen) == 0)
        judge_samples(checkup, &job, sampler, count, seen);
    else if (job.has_stand_in)
        psc_checkup_note_sampler_failure(checkup, job.name);
    else
        psc_checkup_note_failure(checkup, job.name);
    psc_sampler_free(sampler);
}

void psc_verify_scenarios(psc_checkup *checkup, const struct psc_chain *chain)
{
    try_counting(checkup, "scenario stat", STAT_EVENTS, chain);
    try_counting(checkup, "scenario stat -d", STAT_EVENTS "," DETAILED_EVENTS, chain);
    try_counting(checkup, "scenario counter", "cycles,cache-misses,page-faults,seconds", chain);
    try_counting(checkup, "scenario top-down", "retiring,bad-speculation,frontend-bound,backend-bound",
                 chain);

    const psc_host_facts *facts = psc_checkup_facts(checkup);
    const bool has_ibs = facts->has_ibs_op;
    const struct psc_sampling_job jobs[] = {
        {"scenario record -g", facts->has_core_pmu ? "cycles" : "cpu-clock", {0}, PSC_CALLCHAIN, true},
        {"scenario sampler",
         "cycles",
         {.period = 50000},
         PSC_TIMESTAMP | PSC_LOGICAL_INSTRUCTION_POINTER | PSC_CPU_ID | PSC_DATA_SOURCE,
         false},
        {"scenario loads",
         has_ibs ? "ibs_op" : "mem-loads",
         {.period = has_ibs ? 4000 : 2000, .precision = PSC_PRECISION_ZERO_SKID, .ibs_count_uops = has_ibs},
         ACCESS_VALUES | (has_ibs ? PSC_DATA_TLB_LATENCY | PSC_MHB_ALLOCATIONS : 0),
         false},
        {"scenario memory", "memory", {0}, PSC_LOGICAL_MEMORY_ADDRESS | PSC_DATA_SOURCE, true},
    };
    for (size_t i = 0; i < PSC_COUNT_OF(jobs); i++)
        try_sampling(checkup, jobs[i], chain);
}
