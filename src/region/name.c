#include "region/name.h"

#include "base/error.h"
#include "base/quote.h"

#include <string.h>

int psc_region_name_check(const char *name)
{
    if (!name || !*name || strnlen(name, PSC_MAX_REGION_NAME + 1) > PSC_MAX_REGION_NAME)
        return psc_fail(EINVAL, "cannot begin a region: its name must have 1 to %d bytes",
                        PSC_MAX_REGION_NAME);
    return 0;
}

/* Of the UTF-8 character at `text`, or 0 if there is none. */
static size_t character_length(const char *text)
{
    char bytes[5] = {text[0]};
    for (size_t i = 1; (unsigned char)text[0] >= 0x80 && i < 4 && text[i]; i++) {
        bytes[i] = text[i];
        if (psc_plain_width(bytes) == 1)
            return i + 1;
    }
    return (unsigned char)text[0] < 0x80;
}

void psc_region_name_spell(char spelling[PSC_SPELLING_SIZE], const char *name)
{
    while (*name) {
        const size_t length = character_length(name);
        if (length)
            spelling = mempcpy(spelling, name, length);
        else
            spelling += snprintf(spelling, sizeof "\\xff", "\\x%02x", (unsigned char)*name);
        name += length ? length : 1;
    }
    *spelling = '\0';
}
