/* Advice on the layout of one declared type: what its parts share. */
#ifndef PSC_MEMORY_ADVICE_H
#define PSC_MEMORY_ADVICE_H

#include "memory/mapper.h"

enum { PSC_MAX_PATTERNS = 8 };

/* What can be moved: a member, or adjacent bit fields together. */
struct psc_movable {
    const struct psc_declared_member *members;
    size_t member_count;
    uint64_t offset, size, alignment;
    uint64_t new_offset, rank;
    bool stays_first, stays_last;
    bool begins_line; /* in the new layout */
    bool is_hot;

    uint64_t users, writers;            /* a bit for each thread, modulo 64 */
    uint64_t waiting[PSC_MAX_PATTERNS]; /* samples, by access pattern */
    uint64_t used[PSC_MAX_PATTERNS];    /* how many samples of the pattern surely touched it */
    unsigned maybe_used;                /* a bit for each pattern that touches it under a condition */
    uint64_t used_from, used_until;     /* the bytes of it that were seen in use */
};

/* Instructions that work on one instance together, such as those of one loop. */
struct psc_access_pattern {
    uint64_t samples, waiting, streaming;
};

struct psc_layout_plan {
    struct psc_mapper *mapper;
    const struct psc_data_type *declared;
    struct psc_report_type *type; /* the one with most samples, if it has several tags */
    struct psc_type_state state;  /* of that one, but with the sharing of all */
    struct psc_declaration declaration;
    PSC_ARRAY(struct psc_movable) parts;   /* in the order of the source */
    PSC_ARRAY(struct psc_movable *) order; /* the new one */
    struct psc_access_pattern patterns[PSC_MAX_PATTERNS];
    size_t pattern_count;
};

/* Fills `parts` from the declaration, and `order` with the same order. 0 or -ENOMEM. */
int psc_plan_list_parts(struct psc_layout_plan *plan);

/* Gives the first `count` parts of `order` their new offsets, and returns the size of a struct of them. */
uint64_t psc_plan_lay_out(struct psc_layout_plan *plan, size_t count);

/* Sorts `order` by `rank`, least first, and else as in the source. What must stay first or last does. */
void psc_plan_sort(struct psc_layout_plan *plan,
                   uint64_t (*rank)(const struct psc_movable *part, const void *context),
                   const void *context);

/* The source text for `order`, which the caller frees. With fewer `kept` than there are, the rest get a
 * struct of their own. */
char *psc_plan_declare(const struct psc_layout_plan *plan, size_t kept);

/* The source text that gives a variable, or each element of an array, a cache line of its own. */
char *psc_plan_declare_padded_scalar(const struct psc_layout_plan *plan);

/* The same for the variables of a type that cannot be changed. */
char *psc_plan_declare_padded_variables(const struct psc_layout_plan *plan);

/* Adds the advice to the report, with the members in `order`. It frees the texts, which may be NULL for lack
 * of memory. `low` and `high` are in samples. */
int psc_plan_advise(const struct psc_layout_plan *plan, const char *kind, char *declaration, char *evidence,
                    double low, double high);

/* Whether a saving of so many samples is more than noise. */
bool psc_is_worth_advice(const struct psc_layout_plan *plan, double low, double high);

/* These return 1 if they gave advice, 0 if there is none, or -ENOMEM. */
int psc_advise_padding(struct psc_layout_plan *plan);
int psc_advise_layout(struct psc_layout_plan *plan);

#endif
