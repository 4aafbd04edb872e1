/* The library's first programs. Each works for 12 ms on each core type, and prints its result. */
#include "support/scripted.h"

#include <perfscope/perfscope.h>

#include <stdlib.h>
#include <string.h>

static void check(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", psc_last_error());
        exit(1);
    }
}

/* As in the README. */
static void count(void)
{
    psc_counter *counter = psc_counter_new(PSC_OPTS(psc_config, .keep_going = true));
    check(psc_counter_add(counter, "cycles,cache-misses,page-faults,seconds", PSC_SCHEDULE_APPEND) == 0);
    check(psc_counter_start(counter) == 0);
    scripted_run_on_each_core_type(12);
    check(psc_counter_stop(counter) == 0);
    psc_result *result = psc_counter_result(counter, 1);
    check(psc_result_write(result, stdout,
                           PSC_OPTS(psc_output, .format = PSC_FORMAT_JSON, .details = true)) == 0);
    psc_result_free(result);
    psc_counter_free(counter);
}

/* Its report is written at exit. */
static void enter_region(void)
{
    for (int call = 0; call < 2; call++) {
        check(psc_region_begin("work") == 0);
        scripted_run_on_each_core_type(12);
        check(psc_region_end("work") == 0);
    }
}

static void sample(const char *trigger, const psc_trigger *options, uint64_t values)
{
    psc_sampler *sampler = psc_sampler_new(NULL);
    check(psc_sampler_trigger(sampler, trigger, options) == 0);
    check(psc_sampler_values(sampler, values) == 0);
    check(psc_sampler_start(sampler) == 0);
    scripted_run_on_each_core_type(12);
    check(psc_sampler_stop(sampler) == 0);
    for (size_t i = 0; psc_sampler_warning(sampler, i); i++)
        fprintf(stderr, "%s\n", psc_sampler_warning(sampler, i));
    psc_recording *recording = psc_sampler_result(sampler);
    check(psc_recording_write(recording, stdout, PSC_OPTS(psc_output, .format = PSC_FORMAT_CSV)) == 0);
    psc_recording_free(recording);
    psc_sampler_free(sampler);
}

/* The program chooses IBS or PEBS by the host's facts. */
static void sample_loads(void)
{
    psc_host *host = psc_host_new(NULL);
    const bool has_ibs = psc_host_describe(host)->has_ibs_op;
    psc_host_free(host);
    const psc_trigger options = {.size = sizeof options,
                                 .period = has_ibs ? 4000 : 2000,
                                 .precision = PSC_PRECISION_ZERO_SKID,
                                 .ibs_count_uops = has_ibs};
    sample(has_ibs ? "ibs_op" : "mem-loads", &options,
           PSC_LOGICAL_MEMORY_ADDRESS | PSC_DATA_SOURCE | PSC_DATA_ACCESS_LATENCY | PSC_INSTRUCTION_LATENCY |
               (has_ibs ? PSC_DATA_TLB_LATENCY | PSC_MHB_ALLOCATIONS : 0));
}

int main(int argc, char **argv)
{
    const char *job = argc == 2 ? argv[1] : "";
    if (strcmp(job, "counter") == 0)
        count();
    else if (strcmp(argv[1], "region") == 0)
        enter_region();
    else if (strcmp(job, "sampler") == 0)
        sample("cycles", PSC_OPTS(psc_trigger, .period = 50000),
               PSC_TIMESTAMP | PSC_LOGICAL_INSTRUCTION_POINTER | PSC_CPU_ID | PSC_DATA_SOURCE);
    else if (strcmp(job, "loads") == 0)
        sample_loads();
    else if (strcmp(job, "memory") == 0)
        sample("memory", NULL, PSC_TIMESTAMP);
    else
        return 2;
    return 0;
}
