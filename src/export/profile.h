/* The writers of a profile. */
#ifndef PSC_EXPORT_PROFILE_H
#define PSC_EXPORT_PROFILE_H

#include "base/json.h"
#include "profile/profile.h"

/* The events that a writer is to write. */
struct psc_profile_view {
    const psc_profile *profile;
    const struct psc_event_profile *items;
    size_t count;
};

/* All events, or with `select` the one of that name: ENOENT if there is none. */
int psc_profile_view(const psc_profile *profile, const char *select, struct psc_profile_view *view);

/* `output` has been through psc_output_read(). */
int psc_write_profile_table(const struct psc_profile_view *view, struct psc_text *text,
                            const psc_output *output);
int psc_write_profile_csv(const struct psc_profile_view *view, struct psc_text *text,
                          const psc_output *output);
void psc_write_profile_json(const struct psc_profile_view *view, struct psc_text *text,
                            const psc_output *output);
int psc_write_folded(const struct psc_profile_view *view, struct psc_text *text);
int psc_write_flame_graph(const struct psc_profile_view *view, struct psc_text *text,
                          const psc_output *output);
int psc_write_pprof(const struct psc_profile_view *view, struct psc_text *text);

/* The members of a JSON object, without its braces. */
void psc_write_event_members(struct psc_json *json, const struct psc_event_profile *event);
void psc_write_function_members(struct psc_json *json, const psc_function *function);
void psc_write_recording_members(struct psc_json *json, const psc_profile *profile);

static inline size_t psc_rows_to_write(const struct psc_event_profile *event, const psc_output *output)
{
    const size_t all = event->rows_above_limit;
    return output->max_rows && output->max_rows < all ? output->max_rows : all;
}

static inline double psc_share(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

#endif
