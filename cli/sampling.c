#include "sampling.h"

#include "workload.h"

#include <inttypes.h>

enum { CHECK_MILLISECONDS = 250 };

/* As perf does. The kernel lowers its limit by itself, and a script should survive that. */
static void limit_frequency(struct sampling *sampling, int64_t limit)
{
    if (limit <= 0 || sampling->trigger.frequency <= (uint64_t)limit)
        return;
    char message[128];
    snprintf(message, sizeof message,
             "sampling at %" PRId64 " Hz, the most that kernel.perf_event_max_sample_rate allows", limit);
    if (!sampling->wants_highest_frequency)
        warning(message);
    sampling->trigger.frequency = (uint64_t)limit;
}

static void fit_to_host(struct sampling *sampling, const psc_host_facts *host)
{
    if (!sampling->events) {
        sampling->events = host->has_core_pmu ? "cycles" : "cpu-clock";
        if (!host->has_core_pmu)
            warning("this machine has no PMU, so cpu-clock is sampled instead of cycles");
    }
    limit_frequency(sampling, host->max_sample_rate);
}

static int open_sampler(psc_sampler *sampler, const struct sampling *sampling)
{
    int error = psc_sampler_trigger(sampler, sampling->events, &sampling->trigger);
    if (!error)
        error = psc_sampler_values(sampler, sampling->values);
    if (!error)
        error = psc_sampler_configure(sampler, &sampling->options);
    return error ? error : psc_sampler_open(sampler);
}

static void summarize(psc_sampler *sampler, const psc_sampler_options *options)
{
    const char *message;
    for (size_t i = 0; (message = psc_sampler_warning(sampler, i)); i++)
        warning(message);
    const psc_sampler_totals *totals = psc_sampler_status(sampler);
    const char *place = options->stream ? "the pipe" : "memory";
    fprintf(stderr, "perfscope: recorded %" PRIu64 " samples and lost %" PRIu64 "; %.1f MB in %s\n",
            totals->samples, totals->lost, (double)totals->bytes / 1e6,
            options->path ? options->path : place);
}

static int run(psc_sampler *sampler, struct workload *workload)
{
    if (psc_sampler_start(sampler) < 0)
        return fail_in_library();
    const int status = workload_release(workload);
    if (status) {
        psc_sampler_cancel(sampler);
        return status;
    }

    while (!workload_wait(workload, CHECK_MILLISECONDS)) {
        const psc_sampler_totals *totals = psc_sampler_status(sampler);
        if (totals->error)
            break;
        if (!workload->command) /* which would be writing to the same terminal */
            show_progress((char[]){"recording"}, totals->bytes, 0);
    }
    end_progress();
    return psc_sampler_stop(sampler) < 0 ? fail_in_library() : 0;
}

static int sample_with_events(const struct sampling *sampling, struct workload *workload,
                              psc_recording **recording)
{
    psc_sampler *sampler = psc_sampler_new(&workload->config);
    int status = sampler && open_sampler(sampler, sampling) == 0 ? run(sampler, workload) : fail_in_library();
    if (!status && !sampling->is_quiet)
        summarize(sampler, &sampling->options);
    if (!status && recording && !(*recording = psc_sampler_result(sampler)))
        status = fail_in_library();
    psc_sampler_free(sampler);
    return status;
}

static int observe(struct sampling sampling, struct workload *workload, psc_recording **recording)
{
    psc_catalog *catalog = open_catalog(&sampling.catalog);
    if (!catalog)
        return fail_in_library();
    workload->config.catalog = catalog;
    fit_to_host(&sampling, psc_host_describe(psc_catalog_host(catalog)));
    const int status = sample_with_events(&sampling, workload, recording);
    psc_catalog_free(catalog);
    return status;
}

int sample_workload(const struct sampling *sampling, char **command, int *command_status,
                    psc_recording **recording)
{
    struct workload workload;
    if (recording)
        *recording = NULL;
    int status = workload_prepare(&workload, command, &sampling->target);
    if (!status)
        status = observe(*sampling, &workload, recording);
    workload_finish(&workload);
    *command_status = workload.status;
    return status;
}
