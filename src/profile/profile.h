/*
 * A profile is made in two steps. While the recording is read, each sample only walks down a tree of
 * sites. Afterwards each site is named once, and that tree is folded into one of functions.
 */
#ifndef PSC_PROFILE_PROFILE_H
#define PSC_PROFILE_PROFILE_H

#include "base/text.h"
#include "profile/stack_tree.h"
#include "profile/threads.h"
#include "symbol/resolver.h"

#include <perfscope/profile.h>

/* Marks the outermost site of a stack as an index into the threads' names. */
#define PSC_COMMAND_SITE (UINT32_C(1) << 31)

/* A box of the flame graph. Each comes before its callees, which are in the order of their names. */
struct psc_call {
    const psc_function *function; /* NULL for the first, which stands for everything */
    uint32_t depth;
    uint64_t self, total;
    uint64_t self_samples, total_samples;
};

struct psc_function_row {
    psc_function function;
    char *label;      /* the name, where we made it up */
    uint64_t start;   /* in its module; 0 for inlined copies */
    uint64_t hottest; /* the weight of `function.line` */
    uint32_t active;  /* how often it is on the stack that is being walked */
    bool is_command;  /* no function, but the name of a thread */
};

struct psc_event_profile {
    psc_profile_event summary;
    psc_weighting weighting; /* never the default */
    uint32_t namesake;       /* while reading: the first event of this name, which takes the samples */
    struct psc_stack_tree stacks;
    struct psc_timelines timelines;

    PSC_ARRAY(struct psc_function_row) rows;
    PSC_ARRAY(const psc_function *) ranking;
    PSC_ARRAY(struct psc_call) calls;
    uint32_t max_depth;
};

static inline size_t psc_row_index(const struct psc_event_profile *event, const psc_function *function)
{
    return (size_t)((const struct psc_function_row *)function - event->rows.items);
}

struct psc_profile {
    psc_recording *recording;
    struct psc_resolver *resolver;
    PSC_ARRAY(struct psc_event_profile) events;
    struct psc_thread_names threads;
    struct psc_time_axis axis;
    uint64_t lost[PSC_TIME_BUCKETS], throttled[PSC_TIME_BUCKETS];
    struct warnings warnings;
};

/* Fills in `stacks`, `timelines` and the sample counts of one event for each that the recording has. */
int psc_profile_collect(psc_profile *profile, const psc_profile_options *options);

/* Fills in an event's `rows` and `calls`. */
int psc_profile_fold(psc_profile *profile, struct psc_event_profile *event);

/* Then the weights of its functions, and `ranking`. */
int psc_profile_rank(struct psc_event_profile *event);

/* By name; two that share one stay apart. */
int psc_compare_functions(const psc_function *a, const psc_function *b);

/* The events that a writer is to write. */
struct psc_profile_view {
    const psc_profile *profile;
    const struct psc_event_profile *items;
    size_t count;
};

/* All events, or with `select` the one of that name: ENOENT if there is none. */
int psc_profile_view(const psc_profile *profile, const char *select, struct psc_profile_view *view);

/* Fails with ENOENT and a message that lists the events that have samples. */
int psc_fail_unknown_event(const psc_recording *recording, const char *name);

/* `output` has been through psc_output_read(). */
int psc_write_profile_table(const struct psc_profile_view *view, struct text *text, const psc_output *output);
int psc_write_profile_csv(const struct psc_profile_view *view, struct text *text, const psc_output *output);
void psc_write_profile_json(const struct psc_profile_view *view, struct text *text, const psc_output *output);
int psc_write_folded(const struct psc_profile_view *view, struct text *text);
int psc_write_flame_graph(const struct psc_profile_view *view, struct text *text, const psc_output *output);
int psc_write_pprof(const struct psc_profile_view *view, struct text *text);

/* The members of a JSON object, without its braces. */
void psc_write_event_members(struct text *text, const struct psc_event_profile *event);
void psc_write_function_members(struct text *text, const psc_function *function);
void psc_write_recording_members(struct text *text, const psc_profile *profile);

static inline size_t psc_rows_to_write(const struct psc_event_profile *event, const psc_output *output)
{
    const size_t all = event->ranking.count;
    return output->max_rows && output->max_rows < all ? output->max_rows : all;
}

static inline double psc_share(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* What follows the last slash. */
const char *psc_short_path(const char *path);

/* Such as "libfoo.so+0x1a40", for a frame without a name. The caller frees it. */
char *psc_frame_label(const psc_frame *frame);

enum psc_code_kind { CODE_NONE, CODE_PROGRAM, CODE_LIBRARY, CODE_KERNEL };

/* CODE_NONE for the name of a thread. */
enum psc_code_kind psc_code_kind(const psc_function *function);

#endif
