/*
 * Writes JSON as it goes. `key` names a member of an object, and is NULL inside an array and at the top.
 * No '<' is written, so the text is also safe inside an HTML script element.
 */
#ifndef PSC_BASE_JSON_H
#define PSC_BASE_JSON_H

#include "base/text.h"

/* Set `text` and leave the rest zero. It nests 64 deep. */
struct psc_json {
    struct psc_text *text;
    uint64_t is_array, has_lines, is_dense; /* a bit for each open container, the innermost lowest */
    unsigned depth;
    bool has_items; /* the innermost container */
};

enum psc_json_layout {
    PSC_JSON_INLINE, /* {"a": 1, "b": 2} */
    PSC_JSON_LINES,  /* each item on a line of its own, indented */
    PSC_JSON_DENSE,  /* {"a":1,"b":2} */
};

void psc_json_begin_object(struct psc_json *json, const char *key, enum psc_json_layout layout);
void psc_json_begin_array(struct psc_json *json, const char *key, enum psc_json_layout layout);

/* Closes the innermost container. A newline follows the outermost. */
void psc_json_end(struct psc_json *json);

/* null for NULL. */
void psc_json_put_string(struct psc_json *json, const char *key, const char *string);

/* null for NaN and the infinities. */
void psc_json_put_number(struct psc_json *json, const char *key, double value);

void psc_json_put_unsigned(struct psc_json *json, const char *key, uint64_t value);
void psc_json_put_bool(struct psc_json *json, const char *key, bool value);
void psc_json_put_null(struct psc_json *json, const char *key);

/* As a string, since readers keep only 53 bits of a number. */
void psc_json_put_hex(struct psc_json *json, const char *key, uint64_t value);

#endif
