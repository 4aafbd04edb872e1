/* The buffered writer behind every output. Errors stick, and psc_text_finish() reports the first. */
#ifndef PSC_BASE_TEXT_H
#define PSC_BASE_TEXT_H

#include "base/error.h"
#include "base/number.h"

#include <stdio.h>

enum { PSC_TEXT_BUFFER_SIZE = 64 * 1024 };

struct psc_text {
    FILE *out;
    int error; /* a positive errno; long loops may stop early on it */
    char *next;
    char buffer[PSC_TEXT_BUFFER_SIZE];
};

struct psc_text *psc_text_new(FILE *out);

/* Flushes and frees. Returns 0, or the first write error with its message. */
int psc_text_finish(struct psc_text *text);

/* Frees without a word, where another failure is being reported. Accepts NULL. */
void psc_text_abandon(struct psc_text *text);

void psc_text_flush(struct psc_text *text);

/* Room for up to PSC_TEXT_BUFFER_SIZE bytes. Write there, then set `text->next` to the end. */
static inline char *psc_text_reserve(struct psc_text *text, size_t size)
{
    if ((size_t)(text->buffer + sizeof text->buffer - text->next) < size)
        psc_text_flush(text);
    return text->next;
}

static inline void psc_text_char(struct psc_text *text, char character)
{
    *psc_text_reserve(text, 1) = character;
    text->next++;
}

static inline void psc_text_decimal(struct psc_text *text, uint64_t value)
{
    text->next = psc_put_decimal(psc_text_reserve(text, PSC_NUMBER_SIZE), value);
}

static inline void psc_text_hex(struct psc_text *text, uint64_t value)
{
    text->next = psc_put_hex(psc_text_reserve(text, PSC_NUMBER_SIZE), value);
}

/* Full precision. Writes nothing for NaN and the infinities: an empty CSV cell. */
void psc_text_double(struct psc_text *text, double value);

void psc_text_bytes(struct psc_text *text, const void *bytes, size_t size);
void psc_text_string(struct psc_text *text, const char *string);
void psc_text_repeat(struct psc_text *text, char character, size_t count);

/* In the C locale. For short pieces: more than the buffer holds is an error. */
void psc_text_printf(struct psc_text *text, const char *format, ...) PSC_PRINTF(2);

#endif
