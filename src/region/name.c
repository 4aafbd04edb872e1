#include "region/name.h"

#include "base/error.h"
#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

int psc_region_name_check(const char *name)
{
    if (!name || !*name || strnlen(name, PSC_MAX_REGION_NAME + 1) > PSC_MAX_REGION_NAME)
        return psc_fail(EINVAL, "cannot begin a region: its name must have 1 to %d bytes",
                        PSC_MAX_REGION_NAME);
    return 0;
}

void psc_region_name_spell(char spelling[PSC_SPELLING_SIZE], const char *name)
{
    while (*name) {
        const size_t length = psc_utf8_decode(name, NULL);
        if (length)
            spelling = mempcpy(spelling, name, length);
        else
            spelling += snprintf(spelling, sizeof "\\xff", "\\x%02x", (unsigned char)*name);
        name += length ? length : 1;
    }
    *spelling = '\0';
}
