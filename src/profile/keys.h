/* What tells the rows of a ranking apart: perf's sort keys. */
#ifndef PSC_PROFILE_KEYS_H
#define PSC_PROFILE_KEYS_H

#include <stdbool.h>

enum psc_key {
    PSC_KEY_COMMAND = 1 << 0,
    PSC_KEY_PROCESS = 1 << 1,
    PSC_KEY_THREAD = 1 << 2,
    PSC_KEY_CPU = 1 << 3,
    PSC_KEY_LABEL = 1 << 4,
    PSC_KEY_MODULE = 1 << 5,
    PSC_KEY_FUNCTION = 1 << 6,
    PSC_KEY_LINE = 1 << 7,
    PSC_KEY_SELF = 1 << 8, /* these two only say which weight ranks */
    PSC_KEY_TOTAL = 1 << 9,

    PSC_CONTEXT_KEYS = PSC_KEY_MODULE - 1, /* those that are the same for a whole stack */
    PSC_KEYS_WITH_COMMAND = PSC_KEY_COMMAND | PSC_KEY_PROCESS | PSC_KEY_THREAD,
    PSC_FUNCTION_KEYS = PSC_KEY_MODULE | PSC_KEY_FUNCTION,
};

/* Of psc_profile_options::keys, which may be NULL. A function comes with its module. */
int psc_keys_parse(const char *list, unsigned *keys, bool *by_total);

#endif
