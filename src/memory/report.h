/* The inside of a memory report. Each public struct is the first member of its private one. */
#ifndef PSC_MEMORY_REPORT_H
#define PSC_MEMORY_REPORT_H

#include "access/data_type.h"
#include "base/strset.h"
#include "memory/access_stats.h"
#include "memory/analyzer.h"

enum { PSC_LINE_SIZE = 64, PSC_HOT_INSTANCES = 10 };

struct psc_source_list {
    psc_source_samples *items;
    size_t count, capacity;
};

/* Only a field that has samples has one. */
struct psc_field_detail {
    struct psc_stat_sums sums[PSC_CLASSES];
    psc_access_figures stats[PSC_CLASSES];
    PSC_ARRAY(psc_field_function) functions;
    struct psc_source_list sources;
};

struct psc_report_field {
    psc_field public;
    struct psc_field_detail *detail;
};

struct psc_report_type {
    psc_type_usage public;
    PSC_ARRAY(struct psc_report_field) fields; /* they cover every byte */
    PSC_ARRAY(psc_hot_instance) hottest;
    size_t position; /* in the report's `types` */
    bool is_wanted;  /* in the ranking even without samples */
};

struct psc_report_line {
    psc_shared_line public;
    PSC_ARRAY(psc_line_access) accesses;
};

struct psc_report_advice {
    psc_advice public;
    PSC_ARRAY(const char *) order;
};

/* Where samples went: a field and a source line, or a source line and the cause for which there is no field.
 */
struct psc_sample_outcome {
    const psc_type_usage *type; /* NULL, as is `field`, if there is a cause */
    const psc_field *field;
    const psc_source_line *source;
    const char *cause;
};

/* A sample of an access to the program's data. With these, a page can count any part of the samples again. */
struct psc_counted_sample {
    uint64_t time;
    int32_t thread_id;
    unsigned outcome : 31, is_waiting : 1;
};

/* Whose names the columns take. */
enum psc_stat_vendor { PSC_STATS_OF_NONE, PSC_STATS_OF_INTEL, PSC_STATS_OF_AMD };

struct psc_memory_report {
    psc_memory_facts facts;
    uint64_t buffered; /* of the samples that waited: those that the store buffer may have spared it */
    bool took_turns;   /* threads would share lines if they ran at once */
    enum psc_stat_vendor vendor;
    unsigned recorded[PSC_CLASSES];            /* a bit for each statistic that some sample had */
    psc_access_figures untouched[PSC_CLASSES]; /* those of a field without samples */
    PSC_ARRAY(struct psc_report_type *) types; /* first the analyzer's tagged types, in its order */
    PSC_ARRAY(struct psc_report_type *) ranking;
    PSC_ARRAY(struct psc_report_line) lines;
    struct psc_source_list unplaced;
    PSC_ARRAY(struct psc_report_advice) advice;
    PSC_ARRAY(struct psc_sample_outcome) outcomes;
    PSC_ARRAY(struct psc_counted_sample) counted; /* in the order of time; none for undecoded code */
    PSC_ARRAY(psc_source_line *) sources;
    struct psc_strset strings;
    struct psc_warnings warnings;
};

/* These append a type with all its fields and no samples. NULL for lack of memory. */
struct psc_report_type *psc_report_add_registered(psc_memory_report *report, const psc_type *from,
                                                  const char *tag);
struct psc_report_type *psc_report_add_declared(psc_memory_report *report, const struct psc_data_type *from);

/* Works out the statistics and the order, once all samples are in. 0 or -ENOMEM. */
int psc_memory_report_finish(psc_memory_report *report, bool knows_waiting);

/* The last field for an offset past the end, as in a flexible array. */
struct psc_report_field *psc_report_field_at(const struct psc_report_type *type, uint64_t offset);

static inline const psc_access_figures *psc_field_stats(const psc_field *field, enum psc_access_class class)
{
    return class == PSC_CLASS_LOADS    ? field->loads
           : class == PSC_CLASS_STORES ? field->stores
                                       : field->prefetches;
}

#endif
