#include "profile/keys.h"

#include "base/alloc.h"

#include <string.h>

static const struct {
    const char *name;
    unsigned keys;
} known_keys[] = {
    {"command", PSC_KEY_COMMAND},
    {"comm", PSC_KEY_COMMAND},
    {"process", PSC_KEY_PROCESS},
    {"tgid", PSC_KEY_PROCESS},
    {"thread", PSC_KEY_THREAD},
    {"tid", PSC_KEY_THREAD},
    {"pid", PSC_KEY_THREAD}, /* as in perf */
    {"cpu", PSC_KEY_CPU},
    {"label", PSC_KEY_LABEL},
    {"module", PSC_KEY_MODULE},
    {"dso", PSC_KEY_MODULE},
    {"function", PSC_FUNCTION_KEYS},
    {"symbol", PSC_FUNCTION_KEYS},
    {"sym", PSC_FUNCTION_KEYS},
    {"line", PSC_KEY_LINE},
    {"srcline", PSC_KEY_LINE},
    {"self", PSC_KEY_SELF},
    {"overhead", PSC_KEY_SELF},
    {"total", PSC_KEY_TOTAL},
    {"overhead_children", PSC_KEY_TOTAL},
};

static unsigned find_key(const char *name, size_t length)
{
    for (size_t i = 0; i < PSC_COUNT_OF(known_keys); i++) {
        if (strlen(known_keys[i].name) == length && strncmp(known_keys[i].name, name, length) == 0)
            return known_keys[i].keys;
    }
    return 0;
}

int psc_keys_parse(const char *list, unsigned *keys, bool *by_total)
{
    *keys = 0;
    for (const char *rest = list ? list : "function";; rest++) {
        const size_t length = strcspn(rest, ",");
        const unsigned key = find_key(rest, length);
        if (!key)
            return psc_fail(EINVAL,
                            "cannot sort by '%.*s'; the keys are command, process, thread, cpu, label, "
                            "module, function and line, and self or total",
                            (int)(length < 100 ? length : 100), rest);
        *keys |= key;
        if (!*(rest += length))
            break;
    }
    *by_total = *keys & PSC_KEY_TOTAL;
    *keys &= ~(unsigned)(PSC_KEY_SELF | PSC_KEY_TOTAL);
    if (!*keys)
        *keys = PSC_FUNCTION_KEYS;
    return 0;
}
