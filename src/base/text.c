#include "base/text.h"

#include "base/guard.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct psc_text *psc_text_new(FILE *out)
{
    if (!out)
        return psc_fail_null(EINVAL, "cannot write: the stream is NULL");
    struct psc_text *text = malloc(sizeof *text);
    if (!text)
        return psc_fail_null(ENOMEM, "out of memory");
    text->out = out;
    text->error = 0;
    text->next = text->buffer;
    return text;
}

void psc_text_flush(struct psc_text *text)
{
    PSC_DEFER_CANCEL();
    const size_t size = (size_t)(text->next - text->buffer);
    text->next = text->buffer;
    errno = 0;
    if (!text->error && fwrite(text->buffer, 1, size, text->out) != size)
        text->error = errno ? errno : EIO;
}

int psc_text_finish(struct psc_text *text)
{
    PSC_DEFER_CANCEL();
    psc_text_flush(text);
    if (!text->error && fflush(text->out) != 0)
        text->error = errno ? errno : EIO;
    const int error = text->error;
    free(text);
    return error ? psc_fail(error, "cannot write the output: %m") : 0;
}

void psc_text_abandon(struct psc_text *text)
{
    free(text);
}

void psc_text_double(struct psc_text *text, double value)
{
    if (isfinite(value))
        text->next = psc_put_double(psc_text_reserve(text, PSC_NUMBER_SIZE), value);
}

void psc_text_bytes(struct psc_text *text, const void *bytes, size_t size)
{
    for (const char *from = bytes; size > 0;) {
        const size_t piece = size < sizeof text->buffer ? size : sizeof text->buffer;
        text->next = mempcpy(psc_text_reserve(text, piece), from, piece);
        from += piece;
        size -= piece;
    }
}

void psc_text_string(struct psc_text *text, const char *string)
{
    psc_text_bytes(text, string, strlen(string));
}

void psc_text_repeat(struct psc_text *text, char character, size_t count)
{
    while (count-- > 0)
        psc_text_char(text, character);
}

static bool print_if_it_fits(struct psc_text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static bool print_if_it_fits(struct psc_text *text, const char *format, va_list arguments)
{
    const size_t room = (size_t)(text->buffer + sizeof text->buffer - text->next);
    const int length = psc_vsnprintf(text->next, room, format, arguments);
    if (length < 0 || (size_t)length >= room)
        return false;
    text->next += length;
    return true;
}

void psc_text_printf(struct psc_text *text, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    if (!print_if_it_fits(text, format, arguments)) {
        psc_text_flush(text);
        if (!print_if_it_fits(text, format, again) && !text->error)
            text->error = EOVERFLOW;
    }
    va_end(again);
    va_end(arguments);
}
