/* What the sampler's tests share. Page faults in a known mapping are the events that they count. */
#ifndef PSC_TESTS_SAMPLING_H
#define PSC_TESTS_SAMPLING_H

#include "support/testing.h"

#include <unistd.h>

#define FAULT_VALUES (PSC_TIMESTAMP | PSC_THREAD_ID | PSC_LOGICAL_MEMORY_ADDRESS)

#define CALLING_THREAD PSC_OPTS(psc_config, .calling_thread = true)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `sample` is being declared */
#define EACH_SAMPLE(sample, cursor) for (const psc_sample *sample; (sample = psc_cursor_next(cursor));)

struct pages {
    char *start;
    size_t count;
};

struct pages fresh_pages(size_t count);
void free_pages(struct pages pages);
bool is_in(const psc_sample *sample, struct pages pages);

/* One fault on each page, however often it is called. */
void fault(struct pages pages);

/* A sampler of every page fault, with FAULT_VALUES and `more_values`. */
psc_sampler *fault_sampler(const psc_config *config, const psc_sampler_options *options,
                           uint64_t more_values);

/* Starts, faults and stops. */
void sample_faults(psc_sampler *sampler, struct pages pages);

/* A cursor over the latest result. */
psc_cursor *result_cursor(psc_sampler *sampler);

/* The samples of the latest result that lie in `pages`. It fails unless all samples are in time order. */
size_t samples_in(psc_sampler *sampler, struct pages pages);

bool has_warning(psc_sampler *sampler, const char *part);

/* The entries of a directory such as /proc/self/fd. */
size_t count_entries(const char *directory);

/* The id of this process's one draining thread. */
pid_t draining_thread(void);

/* Waits for the child, which must exit with 0. */
void assert_child_succeeds(pid_t child);

#endif
