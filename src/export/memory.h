/* The forms of a memory report. */
#ifndef PSC_EXPORT_MEMORY_H
#define PSC_EXPORT_MEMORY_H

#include "base/quote.h"
#include "memory/report.h"

/* What is to be written, and where. */
struct psc_memory_view {
    const psc_memory_report *report;
    const psc_type_usage *selected; /* NULL for all types */
    const psc_output *output;
    struct psc_text *text;
};

/* These leave write errors in the text. 0 or a negative errno. */
int psc_memory_write_table(const struct psc_memory_view *view);
int psc_memory_write_csv(const struct psc_memory_view *view);
void psc_memory_write_json(const struct psc_memory_view *view);

/* Parts of the table. The verdict is one sentence with no name in it, and heads the page too. */
void psc_memory_write_verdict(const struct psc_memory_view *view);
int psc_memory_write_ranking(const struct psc_memory_view *view);
void psc_memory_write_layout(const struct psc_memory_view *view, const psc_type_usage *type);

/* "find  tree.c:20", and the function that it was inlined into. */
enum { PSC_SOURCE_TEXT_SIZE = 512 };
const char *psc_source_text(const psc_source_line *source, char text[PSC_SOURCE_TEXT_SIZE]);

/* "256 MiB", to two or three digits. "" for PSC_UNKNOWN. */
enum { PSC_BYTES_TEXT_SIZE = 16 };
const char *psc_bytes_text(int64_t bytes, char text[PSC_BYTES_TEXT_SIZE]);

/* Whether a table shows something that has so many samples. */
bool psc_view_is_notable(const struct psc_memory_view *view, uint64_t samples);

/* Whether row `index` of a table's list is left out, where it has `usual` rows unless the caller says
 * otherwise. */
bool psc_view_is_cut(const struct psc_memory_view *view, size_t index, size_t usual);

/* The lists as the view limits them. NULL past the end. */
const psc_type_usage *psc_view_type(const struct psc_memory_view *view, size_t index);
const psc_hot_instance *psc_view_instance(const struct psc_memory_view *view, const psc_type_usage *type,
                                          size_t index);

/* Start with a zeroed one. */
struct psc_line_walk {
    size_t next, shown;
};

const psc_shared_line *psc_view_next_line(const struct psc_memory_view *view, struct psc_line_walk *walk);

/* "false", "true" or "false and true". */
const char *psc_sharing_name(const psc_shared_line *line);

/* What the samples of this report measure, as a sentence. */
const char *psc_method_meaning(const psc_memory_report *report);

/* A statistic under its name in a group, such as "latency". The group of a count is "". */
struct psc_stat_column {
    const char *group, *name;
    enum psc_stat stat;
};

/* For people, and for JSON and CSV. Each list ends with a NULL name. */
const struct psc_stat_column *psc_stat_titles(const psc_memory_report *report, enum psc_access_class class);
const struct psc_stat_column *psc_stat_keys(const psc_memory_report *report, enum psc_access_class class);

const char *psc_class_title(enum psc_access_class class);
const char *psc_class_key(enum psc_access_class class);

/* Whether people are shown a column: the recording has the statistic, and the type such accesses. */
bool psc_stat_is_shown(const psc_memory_report *report, const psc_type_usage *type,
                       enum psc_access_class class, enum psc_stat stat);

#endif
