/* From a recording to a memory report, step by step. */
#include "memory/mapper.h"

#include "base/guard.h"
#include "base/options.h"

#include <inttypes.h>
#include <time.h>

static void free_mapper(struct psc_mapper *mapper)
{
    PSC_EACH (index, &mapper->indexes)
        psc_index_release(index);
    psc_array_release(&mapper->indexes);
    psc_log_release(&mapper->restored);
    psc_array_release(&mapper->sites);
    psc_array_release(&mapper->observations);
    psc_array_release(&mapper->samples);
    psc_array_release(&mapper->stats);
    psc_array_release(&mapper->weights);
    free(mapper->outcomes);
    psc_array_release(&mapper->threads);
    psc_array_release(&mapper->joins);
    psc_array_release(&mapper->undecoded);
    psc_array_release(&mapper->types);
    psc_array_release(&mapper->hot_lines);
    psc_array_release(&mapper->sources);
    psc_map_release(&mapper->source_map);
    psc_access_finder_free(mapper->finder);
    psc_pass_free(mapper->pass);
    psc_memory_report_free(mapper->report);
    free(mapper);
}

static int check_recording(const psc_recording *recording, const psc_analyzer *analyzer)
{
    const psc_recording_facts *facts = psc_recording_describe(recording);
    if (psc_recording_method(recording) == PSC_METHOD_NONE)
        return psc_fail(
            EINVAL, "cannot map the recording: it has neither data addresses nor a timer with user "
                    "registers; sample with the trigger \"memory\" (`perfscope record -e memory`), or ask "
                    "for the value logical_memory_address");
    if (!(facts->available & PSC_THREAD_ID))
        return psc_fail(EINVAL, "cannot map the recording: its samples do not name their process");
    if (analyzer && analyzer->last_time && facts->clock != CLOCK_MONOTONIC)
        return psc_fail(EINVAL, "cannot map the recording: instances were retired by CLOCK_MONOTONIC, and it "
                                "has another clock; sample with the default clock");
    for (size_t i = 0; analyzer && i < analyzer->logs.count; i++)
        if (analyzer->logs.items[i].has_times && !(facts->available & PSC_TIMESTAMP))
            return psc_fail(EINVAL,
                            "cannot map the recording: instances have lifetimes, and it has no times");
    return psc_check_decodable(recording);
}

/* Source lines are shown with their inlined calls resolved, whatever the caller asks of profiles. */
static struct psc_pass *begin_pass(const psc_recording *recording, const psc_pass_options *given)
{
    const struct psc_pass_needs needs = {
        .kinds = PSC_RECORD_SAMPLE,
        .values = ~(PSC_CALLCHAIN | PSC_BRANCH_STACK | PSC_COUNTER | PSC_KERNEL_REGISTERS),
        .has_resolver = true};
    psc_pass_options options;
    psc_symbols_options symbols;
    if (psc_options_read(&options, given) < 0 || psc_options_read(&symbols, options.symbols) < 0)
        return NULL;
    options.size = sizeof options;
    options.symbols = &symbols;
    symbols.size = sizeof symbols;
    symbols.inlined_frames = true;
    return psc_pass_new(recording, &options, &needs);
}

static void describe_recording(struct psc_mapper *mapper, const psc_recording *recording)
{
    psc_memory_report *report = mapper->report;
    const enum psc_method method = mapper->method ? mapper->method : psc_recording_method(recording);
    const psc_recording_facts *facts = psc_recording_describe(recording);
    const bool is_amd = psc_host_describe(psc_recording_host(recording))->vendor == PSC_VENDOR_AMD;
    mapper->method = method;
    report->facts.method = psc_method_name(method);
    report->facts.lost = facts->lost;
    report->facts.line_size = PSC_LINE_SIZE;
    report->facts.measures_time = method == PSC_METHOD_TIMER || mapper->is_paired;
    if (method == PSC_METHOD_TIMER)
        report->recorded[PSC_CLASS_LOADS] = 1U << PSC_STAT_COUNT;
    if ((method < PSC_METHOD_TIMER || method == PSC_METHOD_MIXED) && facts->available & PSC_DATA_SOURCE)
        report->vendor = method == PSC_METHOD_IBS || is_amd ? PSC_STATS_OF_AMD : PSC_STATS_OF_INTEL;
}

static bool misses_registered_processes(const struct psc_mapper *mapper)
{
    PSC_EACH (thread, &mapper->threads)
        if (thread->log != PSC_MAP_NONE)
            return false;
    return mapper->threads.count > 0 && mapper->every_process == PSC_MAP_NONE &&
           mapper->analyzer->tagged.count > 0;
}

static int warn_of_instances(struct psc_mapper *mapper)
{
    struct psc_warnings *warnings = &mapper->report->warnings;
    const struct psc_instance_index *own = &mapper->indexes.items[0];
    if (own->stray_retirements > 0 &&
        psc_warn(warnings,
                 "%" PRIu64 " retirements matched no living instance, such as that of %#" PRIx64
                 "; retire by the address that was registered",
                 own->stray_retirements, own->first_stray) < 0)
        return -ENOMEM;
    if (!misses_registered_processes(mapper))
        return 0;
    return psc_warn(warnings,
                    "no sampled process has registered instances; for another process than this one, "
                    "give its id to psc_analyzer_annotate_at()");
}

static int gather_warnings(struct psc_mapper *mapper)
{
    struct psc_warnings *warnings = &mapper->report->warnings;
    const char *warning;
    for (size_t i = 0; (warning = psc_recording_warning(psc_pass_recording(mapper->pass), i)); i++)
        if (psc_warn(warnings, "%s", warning) < 0)
            return -ENOMEM;
    if (psc_pass_warnings(mapper->pass, warnings) < 0 || (mapper->analyzer && warn_of_instances(mapper) < 0))
        return -ENOMEM;
    if (mapper->method != PSC_METHOD_MIXED)
        return 0;
    return psc_warn(warnings,
                    "the samples are of different kinds of event and were added up; choose one event");
}

static int run_steps(struct psc_mapper *mapper, const psc_recording *recording)
{
    static int (*const steps[])(struct psc_mapper *) = {
        psc_mapper_find_instances, psc_mapper_place,          psc_mapper_estimate_working_sets,
        psc_mapper_resolve_joins,  psc_mapper_find_sharing,   psc_mapper_find_waiting,
        psc_mapper_count,          psc_mapper_rank_instances, psc_mapper_advise,
        psc_mapper_list_counted,   gather_warnings,
    };
    int error = psc_mapper_index_instances(mapper);
    if (error == 0)
        error = psc_mapper_collect(mapper);
    describe_recording(mapper, recording);
    for (size_t i = 0; i < PSC_COUNT_OF(steps) && error == 0; i++)
        error = steps[i](mapper);
    const bool knows_waiting = mapper->report->facts.measures_time ||
                               mapper->method == PSC_METHOD_PAGE_FAULTS ||
                               mapper->report->vendor != PSC_STATS_OF_NONE;
    return error < 0 ? error : psc_memory_report_finish(mapper->report, knows_waiting);
}

psc_memory_report *psc_memory_report_new(const psc_recording *recording, const psc_memory_options *options)
{
    PSC_DEFER_CANCEL();
    psc_memory_options own;
    if (!recording)
        return psc_fail_null(EINVAL, "cannot map samples: the recording is NULL");
    if (psc_options_read(&own, options) < 0 || check_recording(recording, own.analyzer) < 0)
        return NULL;
    struct psc_mapper *mapper = psc_calloc(1, sizeof *mapper);
    if (!mapper)
        return NULL;

    psc_memory_report *report = NULL;
    mapper->analyzer = own.analyzer;
    mapper->report = psc_calloc(1, sizeof *mapper->report);
    mapper->pass = mapper->report ? begin_pass(recording, own.pass) : NULL;
    mapper->finder = mapper->pass ? psc_access_finder_new(psc_pass_resolver(mapper->pass), true) : NULL;
    if (mapper->finder && run_steps(mapper, recording) == 0) {
        report = mapper->report;
        mapper->report = NULL;
    }
    const int code = errno;
    free_mapper(mapper);
    errno = code;
    return report;
}

psc_memory_report *psc_analyzer_map(psc_analyzer *analyzer, const psc_recording *recording)
{
    if (!analyzer)
        return psc_fail_null(EINVAL, "cannot map samples: the analyzer is NULL");
    return psc_memory_report_new(recording, PSC_OPTS(psc_memory_options, .analyzer = analyzer));
}
