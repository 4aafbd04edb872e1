/* The main job: count and sample 1,000 page faults. Prints a line of JSON, then CSV. */
#define _GNU_SOURCE
#include <perfscope/perfscope.h>

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FAULTS = 1000 };

static void check(bool ok)
{
    if (!ok) {
        fprintf(stderr, "job: %s\n", psc_last_error());
        exit(1);
    }
}

static void fault(char *page)
{
    for (int i = 0; i < FAULTS; i++) {
        *(volatile char *)page = 1;
        madvise(page, 1, MADV_DONTNEED);
    }
}

/* The kernel keeps a period for each CPU, so a move to another can cost a sample. */
static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)sched_getcpu(), &cpus);
    check(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
}

int main(void)
{
    stay_on_this_cpu();
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    psc_counter *counter = psc_counter_new(NULL);
    psc_sampler *sampler = psc_sampler_new(NULL);
    check(page != MAP_FAILED && counter && sampler);
    check(psc_counter_add(counter, "page-faults", PSC_SCHEDULE_APPEND) == 0);
    check(psc_sampler_trigger(sampler, "page-faults", PSC_OPTS(psc_trigger, .period = 100)) == 0);

    check(psc_sampler_start(sampler) == 0 && psc_counter_start(counter) == 0);
    fault(page);
    check(psc_counter_stop(counter) == 0 && psc_sampler_stop(sampler) == 0);

    psc_result *result = psc_counter_result(counter, 1);
    psc_recording *recording = psc_sampler_result(sampler);
    check(result && recording);
    check(psc_result_write(result, stdout, PSC_OPTS(psc_output, .format = PSC_FORMAT_JSON)) == 0);
    check(psc_recording_write(recording, stdout, NULL) == 0);

    psc_recording_free(recording);
    psc_result_free(result);
    psc_sampler_free(sampler);
    psc_counter_free(counter);
    return 0;
}
