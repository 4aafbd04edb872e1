/*
 * One pass over a recording, in time order. It owns the cursor, the filters, the names of threads, the
 * address spaces, progress and warnings. Every analysis and the sample CSV read through one.
 *
 *     struct psc_pass *pass = psc_pass_new(recording, options, &needs);
 *     for (const psc_sample *record; (record = psc_pass_next(pass));)
 *         ... psc_resolver_stack(psc_pass_resolver(pass), record) ...
 *     error = psc_pass_error(pass);
 */
#ifndef PSC_PASS_PASS_H
#define PSC_PASS_PASS_H

#include "base/error.h"

#include <perfscope/pass.h>
#include <perfscope/recording.h>

struct psc_pass;
struct psc_resolver;

/* What the reader of a pass wants from it. */
struct psc_pass_needs {
    unsigned kinds;    /* the psc_record_kind bits that psc_pass_next() gives */
    uint64_t values;   /* the PSC_* values to decode; others may be absent */
    bool has_resolver; /* keep the address spaces; ENOTSUP in the minimal build */
};

/* `options` are the user's, and may be NULL. The pass copies them and retains the recording. */
struct psc_pass *psc_pass_new(const psc_recording *recording, const psc_pass_options *options,
                              const struct psc_pass_needs *needs);

/* A pass with the same filters and needs, from the start. `pass` must outlive it. */
struct psc_pass *psc_pass_new_helper(const struct psc_pass *pass);
void psc_pass_free(struct psc_pass *pass);

/* A second pass with the same filters and symbol options. It leaves `pass` alone, which must outlive it. */
struct psc_pass *psc_pass_new_like(const struct psc_pass *pass, const struct psc_pass_needs *needs);

/* The PSC_* values by which it filters; 0 if it lets everything through. */
uint64_t psc_pass_filtered_values(const struct psc_pass *pass);

/*
 * The next record that passes the filters; NULL at the end or after a failure. Mappings and tasks are
 * never filtered. One that is given here takes effect with the next call, so that the reader can first
 * finish what it has gathered under the old mappings.
 */
const psc_sample *psc_pass_next(struct psc_pass *pass);

/* Has psc_pass_next() give what the filters reject too. The reader then asks them, once for each record. */
void psc_pass_give_rejected(struct psc_pass *pass);
bool psc_pass_accepts(struct psc_pass *pass, const psc_sample *record);

/* 0, or the failure that ended the pass early. */
int psc_pass_error(const struct psc_pass *pass);

/* Back to the first record. The resolver keeps its sites and open binaries, and forgets the mappings. */
int psc_pass_rewind(struct psc_pass *pass);

const psc_recording *psc_pass_recording(const struct psc_pass *pass);

/* At the latest record. */
const psc_cursor *psc_pass_cursor(const struct psc_pass *pass);

/* With the address spaces as they are at the latest record. It belongs to the pass. */
struct psc_resolver *psc_pass_resolver(const struct psc_pass *pass);

/* What the thread is called at the latest record: "[unnamed]" if unknown. It lasts as long as the pass. */
const char *psc_pass_command(const struct psc_pass *pass, pid_t thread);

/* The same, but NULL if unknown. */
const char *psc_pass_known_command(const struct psc_pass *pass, pid_t thread);

/* A copy of `text` that lasts as long as the pass, and is the same for the same text. NULL for lack of
 * memory. */
const char *psc_pass_intern(struct psc_pass *pass, const char *text);

/* Turns the times of the first and last sample into those of the whole recording, unless a filter chose them.
 */
void psc_pass_widen_times(const struct psc_pass *pass, uint64_t *first_time, uint64_t *last_time);

/* Appends why names were missing so far, and says so if the filters have let no sample through. */
int psc_pass_warnings(const struct psc_pass *pass, struct psc_warnings *warnings);

/* Gives the same to `warn`, which may be NULL. */
int psc_pass_tell_warnings(const struct psc_pass *pass, psc_warning_fn *warn, void *context);

#endif
