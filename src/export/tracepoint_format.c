#include "export/tracepoint_format.h"

#include "base/ascii.h"

#include <string.h>

enum { MAX_DEPTH = 256, MAX_FIELDS = 512 };

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct fields {
    struct {
        const char *start;
        size_t length;
    } names[MAX_FIELDS];
    size_t count;
};

/* Moves past `prefix` and one or more of `characters`. NULL if they are not there, or if `at` is NULL. */
static const char *skip(const char *at, const char *prefix, const char *characters)
{
    const char *rest = at ? psc_after(at, prefix) : NULL;
    return rest && strspn(rest, characters) ? rest + strspn(rest, characters) : NULL;
}

/* An id, offset or size has at most 5 digits. */
static const char *skip_number(const char *at, const char *prefix)
{
    const char *end = skip(at, prefix, "0123456789");
    return end && (size_t)(end - at) <= strlen(prefix) + 5 ? end : NULL;
}

/* "field:char comm[16];\toffset:8;\tsize:16;\tsigned:0;". Returns the next line. */
static const char *take_field(const char *line, struct fields *fields)
{
    const char *end = skip(line, "\tfield:", NAME_CHARACTERS " *[]()+-/<>.");
    if (!end || fields->count == MAX_FIELDS)
        return NULL;
    const char *name_end = end[-1] == ']' ? memrchr(line, '[', (size_t)(end - line)) : end;
    const char *name = name_end;
    while (name && strchr(NAME_CHARACTERS, name[-1]))
        name--;
    if (name == name_end)
        return NULL;
    fields->names[fields->count].start = name;
    fields->names[fields->count++].length = (size_t)(name_end - name);
    end = skip_number(skip_number(skip_number(end, ";\toffset:"), ";\tsize:"), ";\tsigned:");
    return skip(end, ";", "\n");
}

static bool is_field(const struct fields *fields, const char *name)
{
    const size_t length = strspn(name, NAME_CHARACTERS);
    for (size_t i = 0; i < fields->count; i++)
        if (fields->names[i].length == length && memcmp(fields->names[i].start, name, length) == 0)
            return true;
    return false;
}

/* The closing quote of a string or character, or NULL. */
static const char *find_closing_quote(const char *quote)
{
    for (const char *at = quote + 1; *at; at += at[0] == '\\' && at[1] ? 2 : 1)
        if (*at == *quote)
            return at;
    return NULL;
}

/* The kernel divides by constants only. */
static bool is_divisor(const char *at)
{
    at += strspn(at, " (");
    return (psc_is_digit(*at) && *at != '0') || psc_after(at, "sizeof(");
}

static bool is_sound_expression(const char *at, const struct fields *fields)
{
    int depth = 0;
    for (; *at; at++) {
        const char *member = psc_after(at, "REC->");
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        if (depth < 0 || depth > MAX_DEPTH || (member && !is_field(fields, member)))
            return false;
        if ((*at == '/' || *at == '%') && !is_divisor(at + 1))
            return false;
        if (*at == '"' || *at == '\'')
            at = find_closing_quote(at);
        else if (!strchr(NAME_CHARACTERS " \t\n()[]{},.;:?!~+-*/%&|^<>=", *at))
            return false;
        if (!at)
            return false;
    }
    return depth == 0;
}

size_t psc_sound_format_length(const char *format)
{
    struct fields fields = {.count = 0};
    const char *at =
        skip(skip_number(skip(format, "name: ", NAME_CHARACTERS "-"), "\nID: "), "\nformat:", "\n");
    while (at && *at == '\t')
        at = take_field(at, &fields);
    if (!at)
        return 0;
    const char *expression = psc_after(at, "print fmt: ");
    return expression && is_sound_expression(expression, &fields) ? strlen(format) : (size_t)(at - format);
}
