/*
 * A pass split among threads. The recording is cut into slices of time, at places that do not depend on the
 * number of threads. Each thread takes the next free slice, and reads it with a pass of its own, which has
 * followed the mappings, tasks and labels of all that it skipped. So threads share nothing that changes.
 */
#ifndef PSC_PASS_SPLIT_H
#define PSC_PASS_SPLIT_H

#include "pass/pass.h"

struct psc_pass_split;

/* `pass` has not begun, and must outlive the split. It is that of thread 0, the calling one. */
struct psc_pass_split *psc_split_new(struct psc_pass *pass);
void psc_split_free(struct psc_pass_split *split);

size_t psc_split_thread_count(const struct psc_pass_split *split);
size_t psc_split_slice_count(const struct psc_pass_split *split);
struct psc_pass *psc_split_pass(const struct psc_pass_split *split, size_t thread);

/* Reads the thread's pass to its end, which is that of the slice. A thread gets its slices in order. */
typedef int psc_slice_fn(void *context, size_t thread, size_t slice);

/*
 * Returns when all is read, or with the failure of the earliest slice that failed. The first pass has then
 * seen every mapping and task, and has the warnings of all. Call it once.
 */
int psc_split_run(struct psc_pass_split *split, psc_slice_fn *read_slice, void *context);

/*
 * For output in order: waits until the earlier slices are done. False if one of them failed. A reader that
 * calls it at all must do so in every slice.
 */
bool psc_split_wait_for_turn(struct psc_pass_split *split, size_t slice);

/* Whether that would return at once. */
bool psc_split_is_turn(struct psc_pass_split *split, size_t slice);

#endif
