#include "base/quote.h"

#include "base/options.h"
#include "base/utf8.h"

#include <math.h>
#include <string.h>

typedef void escape_fn(struct psc_text *text, uint32_t code);

/* `escape` writes the ASCII characters and the controls. */
static inline void write_escaped(struct psc_text *text, const char *string, escape_fn *escape)
{
    while (*string) {
        uint32_t code = (unsigned char)*string;
        const size_t length = code < 0x80 ? 1 : psc_utf8_decode(string, &code);
        if (!length)
            psc_text_string(text, PSC_REPLACEMENT_CHARACTER);
        else if (length == 1 || psc_is_control(code))
            escape(text, code);
        else
            psc_text_bytes(text, string, length);
        string += length ? length : 1;
    }
}

static bool is_printable_ascii(uint32_t code)
{
    return code >= ' ' && code < 0x7f;
}

static void write_plain_char(struct psc_text *text, uint32_t code)
{
    psc_text_char(text, is_printable_ascii(code) ? (char)code : '?');
}

/* CSV has no escapes and is often shown on a terminal, so of the controls only white space stays. */
static void write_csv_char(struct psc_text *text, uint32_t code)
{
    if (code == '"')
        psc_text_char(text, '"');
    if (code == '\t' || code == '\n' || code == '\r')
        psc_text_char(text, (char)code);
    else
        write_plain_char(text, code);
}

static bool looks_like_formula(const char *string)
{
    const char first = string[strspn(string, " ")];
    return first != '\0' && strchr("=+-@\t\r\n", first);
}

void psc_csv_string(struct psc_text *text, const char *string, char delimiter)
{
    const char special[] = {'"', '\r', '\n', delimiter, '\0'};
    const bool needs_quotes = strpbrk(string, special) != NULL;

    if (needs_quotes)
        psc_text_char(text, '"');
    if (looks_like_formula(string))
        psc_text_char(text, '\'');
    write_escaped(text, string, write_csv_char);
    if (needs_quotes)
        psc_text_char(text, '"');
}

static void write_json_char(struct psc_text *text, uint32_t code)
{
    if (!is_printable_ascii(code) || code == '<') {
        psc_text_printf(text, "\\u%04x", code);
        return;
    }
    if (code == '"' || code == '\\')
        psc_text_char(text, '\\');
    psc_text_char(text, (char)code);
}

void psc_json_string(struct psc_text *text, const char *string)
{
    psc_text_char(text, '"');
    write_escaped(text, string, write_json_char);
    psc_text_char(text, '"');
}

void psc_json_number(struct psc_text *text, double value)
{
    if (isfinite(value))
        psc_text_double(text, value);
    else
        psc_text_string(text, "null");
}

static void write_xml_char(struct psc_text *text, uint32_t code)
{
    if (code < 0x80 && strchr("<>&\"'\n", (int)code))
        psc_text_printf(text, "&#%u;", code);
    else
        write_plain_char(text, code);
}

void psc_xml_string(struct psc_text *text, const char *string)
{
    write_escaped(text, string, write_xml_char);
}

void psc_plain_string(struct psc_text *text, const char *string)
{
    write_escaped(text, string, write_plain_char);
}

size_t psc_plain_width(const char *string)
{
    size_t width = 0;
    for (; *string; width++) {
        const size_t length = psc_utf8_decode(string, NULL);
        string += length ? length : 1;
    }
    return width;
}

void psc_text_make_plain(char *text)
{
    if (text)
        psc_hide_controls(text, true);
}

/* Numbers, column names and fixed words are written without quotes, so no delimiter may be in them. */
static int check_delimiter(char delimiter)
{
    if (strchr(",;|\t:!#$%&*/<>?^~\\", delimiter))
        return 0;
    return psc_fail(EINVAL,
                    "the character 0x%02x cannot be a CSV delimiter, as it could be part of a value; "
                    "use one of , ; | : or a tab",
                    (unsigned char)delimiter);
}

int psc_output_read(psc_output *copy, const psc_output *given)
{
    const int error = psc_options_read(copy, given);
    if (error)
        return error;
    if (!copy->delimiter)
        copy->delimiter = ',';
    if (!copy->list_delimiter)
        copy->list_delimiter = copy->delimiter == ';' ? '|' : ';';
    if (check_delimiter(copy->delimiter) < 0 || check_delimiter(copy->list_delimiter) < 0)
        return -EINVAL;
    if (copy->delimiter == copy->list_delimiter)
        return psc_fail(EINVAL, "the column and list delimiters are both '%c'; choose two different ones",
                        copy->delimiter);
    return 0;
}
