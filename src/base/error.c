#include "base/error.h"

#include "base/alloc.h"
#include "base/utf8.h"

#include <perfscope/common.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[PSC_MESSAGE_SIZE];

const char *psc_last_error(void)
{
    return message;
}

void psc_set_error(int code, const char *format, ...)
{
    char fresh[PSC_MESSAGE_SIZE]; /* an argument may point into `message` */
    va_list arguments;

    errno = code;
    va_start(arguments, format);
    vsnprintf(fresh, sizeof fresh, format, arguments);
    va_end(arguments);
    psc_hide_controls(fresh, true); /* a second line may point at a place in the first */
    memcpy(message, fresh, strlen(fresh) + 1);
    errno = code;
}

int psc_warn(struct psc_warnings *warnings, const char *format, ...)
{
    char text[PSC_MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    psc_hide_controls(text, false);

    PSC_EACH (known, warnings) {
        if (strcmp(*known, text) == 0)
            return 0;
    }
    if (psc_array_reserve(warnings, 1) < 0)
        return -ENOMEM;
    char *copy = psc_strdup(text);
    if (!copy)
        return -ENOMEM;
    warnings->items[warnings->count++] = copy;
    return 0;
}

int psc_warnings_append(struct psc_warnings *warnings, const struct psc_warnings *more)
{
    PSC_EACH (text, more) {
        if (psc_warn(warnings, "%s", *text) < 0)
            return -ENOMEM;
    }
    return 0;
}

void psc_warnings_release(struct psc_warnings *warnings)
{
    PSC_EACH (text, warnings)
        free(*text);
    psc_array_release(warnings);
}

const char *psc_warnings_at(const struct psc_warnings *warnings, size_t index)
{
    return index < warnings->count ? warnings->items[index] : NULL;
}
