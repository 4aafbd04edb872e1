/* Text that comes from users stays text in every format. Bytes that are not UTF-8 become U+FFFD. */
#ifndef PSC_BASE_QUOTE_H
#define PSC_BASE_QUOTE_H

#include "base/text.h"

#include <perfscope/path.h>

/* Quoted as RFC 4180 asks, and behind an apostrophe if a spreadsheet would run it as a formula. */
void psc_csv_string(struct psc_text *text, const char *string, char delimiter);

/* With its quotes. It holds no '<', so it is also safe inside an HTML script element. */
void psc_json_string(struct psc_text *text, const char *string);

/* null for NaN and the infinities. */
void psc_json_number(struct psc_text *text, double value);

/* For XML and HTML, between tags or in a quoted attribute. */
void psc_xml_string(struct psc_text *text, const char *string);

/* For a terminal or a line-based format: control and direction characters become '?'. */
void psc_plain_string(struct psc_text *text, const char *string);

/* How many characters psc_plain_string() writes. */
size_t psc_plain_width(const char *string);

/* Reads a writer's options, fills in the default delimiters and refuses those that would be ambiguous. */
int psc_output_read(psc_output *copy, const psc_output *given);

#endif
