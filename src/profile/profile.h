/*
 * A profile is made in two steps. While the recording is read, each sample only walks down a tree of
 * sites. Afterwards each site is named once, and that tree is folded into one of functions.
 */
#ifndef PSC_PROFILE_PROFILE_H
#define PSC_PROFILE_PROFILE_H

#include "pass/pass.h"
#include "profile/context.h"
#include "profile/keys.h"
#include "profile/stack_tree.h"
#include "symbol/resolver.h"

#include <perfscope/profile.h>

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
    uint32_t context; /* its site, or 0 */
    uint32_t active;  /* how often it is on the stack that is being walked */
    bool wants_line;
    bool is_command; /* no function, but the name of a thread */
};

/* The samples that a row has at one site: its own, or in a ranking of callers those of its calls from there.
 */
struct psc_leaf {
    uint32_t row, site;
    uint32_t frame; /* of the site */
    uint64_t weight;
};

/* The stacks of an event, with each frame replaced by its row. */
struct psc_call_tree {
    PSC_ARRAY(struct psc_function_row) rows;
    PSC_ARRAY(struct psc_call) calls;
    PSC_ARRAY(struct psc_leaf) leaves;
    uint32_t max_depth;
};

struct psc_event_profile {
    psc_profile_event summary;
    psc_weighting weighting;   /* never the default */
    uint32_t first_of_name;    /* while reading: the event that takes the samples of this one */
    uint64_t recorded_samples; /* before the filters */
    struct psc_stack_tree stacks;

    struct psc_call_tree tree;  /* of functions */
    struct psc_call_tree other; /* holds the rows of a ranking by other keys, or of callers or callees */
    PSC_ARRAY(const psc_function *) ranking;
    size_t rows_above_limit;
};

static inline size_t psc_row_index(const struct psc_call_tree *tree, const psc_function *function)
{
    return (size_t)((const struct psc_function_row *)function - tree->rows.items);
}

struct psc_profile {
    const psc_recording *recording; /* of the pass, as is the resolver */
    struct psc_pass *pass;
    struct psc_resolver *resolver;
    unsigned keys;
    uint32_t rows_with_lines;
    float min_percent;
    bool by_command, by_total, excludes_callers;
    const char *callers_of, *callees_of;
    PSC_ARRAY(struct psc_event_profile) events;
    struct psc_contexts contexts;
    struct psc_warnings warnings;
};

/* Fills in `stacks` and the sample counts of one event for each that the recording has. */
int psc_profile_collect(psc_profile *profile);

/* Fills in an event's `tree`, and with other keys than a function's its `other`. */
int psc_profile_fold(psc_profile *profile, struct psc_event_profile *event);

/* Then the weights of the rows, and `ranking`. */
int psc_profile_rank(const psc_profile *profile, struct psc_event_profile *event);

/* Then the hottest line of each row. */
int psc_profile_find_lines(psc_profile *profile, struct psc_event_profile *event);

void psc_event_profile_release(struct psc_event_profile *event);

/* Whether `name` is that of the row's function, or of the one that it is a copy or part of. */
bool psc_is_called(const struct psc_function_row *row, const char *name);

/* By name; two that share one stay apart. */
int psc_compare_functions(const psc_function *a, const psc_function *b);

/* What follows the last slash. */
const char *psc_short_path(const char *path);

/* Such as "libfoo.so+0x1a40", for a frame without a name. The caller frees it. */
char *psc_frame_label(const psc_frame *frame);

enum psc_code_kind { CODE_NONE, CODE_PROGRAM, CODE_LIBRARY, CODE_KERNEL };

/* CODE_NONE for the name of a thread. */
enum psc_code_kind psc_code_kind(const psc_function *function);

#endif
