/* The HTML page: one file that needs nothing else. Its scripts, in page/, draw it from the data in it. */
#ifndef PSC_EXPORT_PAGE_H
#define PSC_EXPORT_PAGE_H

#include "export/memory.h"
#include "export/profile.h"
#include "profile/history.h"

/* Either view may be NULL. */
int psc_write_page(const struct psc_profile_view *profile, const struct psc_memory_view *memory,
                   const psc_output *output, struct psc_text *text);

/* Its parts. The members of a JSON object, which page/data.js reads: */
void psc_write_history_members(struct psc_json *json, const struct psc_history *history);

/* The stacks and samples: columns of LEB128 numbers, deflated, as base64. */
int psc_write_history_columns(struct psc_text *text, const struct psc_history *history);

/* The member "sources": the source text around the lines that have samples. The last two may be NULL. */
int psc_write_page_sources(struct psc_json *json, const struct psc_history *history,
                           const psc_memory_report *report, const char *directory);

#endif
