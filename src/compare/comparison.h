/* The rows of a comparison: what each side measured, and the verdict on it. */
#ifndef PSC_COMPARE_COMPARISON_H
#define PSC_COMPARE_COMPARISON_H

#include "base/strset.h"
#include "compare/call_tree.h"
#include "compare/statistics.h"

#include <perfscope/compare.h>

#define PSC_COMPARE_ALPHA 0.05

enum psc_side { PSC_BEFORE, PSC_AFTER, PSC_SIDES };

struct psc_measured {
    PSC_ARRAY(double) runs; /* NaN for a run that lacks the value */
    struct psc_total total; /* instead, where there is one run of many parts */
    const char *unit;       /* NULL until the side has the row */
    const char *why_unknown;
    bool user_only, this_thread_only;
    uint8_t source; /* a psc_value_source */
};

struct psc_row {
    psc_change change;
    struct psc_measured sides[PSC_SIDES];
    bool has_totals;
    double drift; /* of two files: the relative standard deviation between them that neither can show */
};

struct psc_comparison {
    psc_compare_options options; /* its pointers are valid only while the comparison is being made */
    PSC_ARRAY(struct psc_row) rows;
    struct psc_strset names; /* in the order of the rows */
    struct psc_strset strings;
    struct psc_warnings warnings;
    const char *labels[PSC_SIDES];
    const char *method;           /* a sentence for the reader */
    const char *more_data;        /* what to do about a row that is unsure */
    const char *flaws[PSC_SIDES]; /* why nothing of that side can be compared, or NULL */
    double seconds;               /* that the runs took */
    struct psc_compared_tree calls;

    /* Of the run that is being added. */
    enum psc_side side;
    size_t run;
    bool is_paired, is_warming_up, is_running;
};

psc_comparison *psc_comparison_new(const char *before, const char *after, const psc_compare_options *options);

/* Frees it and gives NULL after a failure. */
psc_comparison *psc_comparison_or_null(psc_comparison *comparison, int error);

/* Whether `name` is an item of a list with commas, which may be NULL. */
bool psc_is_listed(const char *list, const char *name);

/* The row `name`, on whose current side the standing of `value` is noted. NULL without memory. */
struct psc_row *psc_comparison_note(psc_comparison *comparison, const char *name, const psc_value *value);

/* Adds `value` to the current run and side under another name. */
int psc_comparison_add_as(psc_comparison *comparison, const char *name, const psc_value *value);

/* Each side names its machine; NULL where that is not known. */
int psc_comparison_check_machines(psc_comparison *comparison, const char *before, const char *after);

/* Gives every row its estimate and verdict. They share `alpha`. */
int psc_comparison_judge(psc_comparison *comparison, double alpha);

/* The last judgement. It also warns of the rows that could not be compared, or that leave the gate in doubt.
 */
int psc_comparison_conclude(psc_comparison *comparison, double alpha);

/* Whether more runs would change nothing that the caller asked about. */
bool psc_comparison_is_settled(const psc_comparison *comparison);

/* Keeps a text for as long as the comparison. NULL without memory. */
const char *psc_comparison_format(psc_comparison *comparison, const char *format, ...) PSC_PRINTF(2);

#endif
