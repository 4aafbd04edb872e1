/* How a value and its standing look in tables, CSV and JSON: shared by results and region reports. */
#ifndef PSC_COUNT_VALUE_WRITE_H
#define PSC_COUNT_VALUE_WRITE_H

#include "base/json.h"
#include "base/strset.h"
#include "base/table.h"
#include "base/value.h"

/* A cell for people: a whole number in full, anything else to six digits, and nothing for NaN. */
void psc_table_amount(struct psc_table *table, double amount);

/* Two cells for people: the amount, or else the status; and the unit. */
void psc_table_value(struct psc_table *table, const psc_value *value);

/* A cell for people with all that is out of the ordinary. The note becomes one of the `footnotes`. */
void psc_table_standing(struct psc_table *table, const psc_value *value, struct psc_strset *footnotes);

/* Writes the table and the footnotes below it, and releases both. */
int psc_table_write_with_notes(struct psc_table *table, struct psc_strset *footnotes, struct psc_text *text,
                               const psc_output *output);

/* A line for people, below a table. */
void psc_warning_line(struct psc_text *text, const char *warning);

/* The CSV cells `unit`, `status`, `coverage` and `user_only`. */
void psc_table_standing_columns(struct psc_table *table, const psc_value *value);

/* A row of strings. Sets the number of columns. */
void psc_table_header(struct psc_table *table, const char *const *names, size_t count);

/* Into an open object: `status`, `coverage`, `user_only`, `note`; and where they are set, `this_thread_only`,
 * `includes_overhead` and `source`. */
void psc_json_put_standing(struct psc_json *json, const psc_value *value);

/* The same, after `value`, `unit` and `kind`. */
void psc_json_put_value(struct psc_json *json, const psc_value *value);

/* Reads the options into `output`, refusing any format but a table, CSV or JSON, and begins to write. */
struct psc_text *psc_values_text_new(FILE *out, psc_output *output, const psc_output *options);

/* Passes on `error`, or else finishes the text. */
int psc_values_text_finish(struct psc_text *text, int error);

#endif
