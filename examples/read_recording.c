/* Save samples as perf.data, open the file again, and go through it with a cursor and as CSV. */
#define _GNU_SOURCE
#include "check.h"

#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 100 };

struct range {
    char *start;
    size_t size;
};

static void record_faults(const struct range *range, const char *path)
{
    psc_sampler *sampler = psc_sampler_new(NULL);
    check(sampler != NULL);
    check(psc_sampler_trigger(sampler, "page-faults", PSC_OPTS(psc_trigger, .period = 1)) == 0);
    check(psc_sampler_values(sampler, PSC_TIMESTAMP | PSC_LOGICAL_MEMORY_ADDRESS) == 0);
    check(psc_sampler_start(sampler) == 0);
    for (size_t i = 0; i < PAGES; i++)
        ((volatile char *)range->start)[i * (range->size / PAGES)] = 1;
    check(psc_sampler_stop(sampler) == 0);

    psc_recording *recording = psc_sampler_result(sampler);
    check(recording != NULL && psc_recording_save(recording, path) == 0);
    psc_recording_free(recording);
    psc_sampler_free(sampler);
}

static bool is_inside(void *context, const psc_sample *sample)
{
    const struct range *range = context;
    return psc_sample_has(sample, PSC_LOGICAL_MEMORY_ADDRESS) &&
           sample->logical_memory_address - (uintptr_t)range->start < range->size;
}

static void print_mappings(const psc_recording *recording)
{
    psc_cursor *cursor = psc_cursor_new(recording);
    check(cursor != NULL);
    psc_cursor_select(cursor, PSC_RECORD_MAPPING);
    const psc_sample *record;
    psc_cursor_for_each (record, cursor)
        fprintf(stderr, "mapped: %s\n", record->mapping->path);
    check(psc_cursor_error(cursor) == 0);
    psc_cursor_free(cursor);
}

int main(void)
{
    struct range range = {.size = PAGES * (size_t)sysconf(_SC_PAGESIZE)};
    range.start = mmap(NULL, range.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(range.start != MAP_FAILED);
    madvise(range.start, range.size, MADV_NOHUGEPAGE);
    record_faults(&range, "faults.data");

    psc_recording *recording = psc_recording_open("faults.data");
    check(recording != NULL);
    print_mappings(recording);

    psc_recording *ours = psc_recording_filter(recording, is_inside, &range);
    check(ours != NULL);
    check(psc_recording_write(ours, stdout, PSC_OPTS(psc_output, .delimiter = ';')) == 0);
    psc_recording_free(ours);
    psc_recording_free(recording);
    return unlink("faults.data") != 0;
}
