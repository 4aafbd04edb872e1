/* Sample one in a hundred page faults of a region, and print the samples as CSV. */
#define _GNU_SOURCE
#include "check.h"

#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 1000 };

int main(void)
{
    const size_t page = (size_t)getpagesize();
    volatile char *memory = mmap(NULL, PAGES * page, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    psc_sampler *sampler = psc_sampler_new(PSC_OPTS(psc_config, .calling_thread = true));
    check(sampler != NULL && memory != MAP_FAILED);
    check(psc_sampler_trigger(sampler, "page-faults", PSC_OPTS(psc_trigger, .period = 100)) == 0);
    check(psc_sampler_values(sampler, PSC_TIMESTAMP | PSC_LOGICAL_MEMORY_ADDRESS | PSC_CALLCHAIN) == 0);

    check(psc_sampler_start(sampler) == 0);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    check(psc_sampler_stop(sampler) == 0);

    psc_recording *recording = psc_sampler_result(sampler);
    check(recording != NULL);
    check(psc_recording_write(recording, stdout, NULL) == 0);
    psc_recording_free(recording);
    psc_sampler_free(sampler);
    return 0;
}
