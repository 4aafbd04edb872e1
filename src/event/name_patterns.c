/* Patterns in a list of names, as perf takes them for tracepoints. */
#include "event/lookup.h"
#include "event/names.h"

#include <fnmatch.h>
#include <string.h>

struct expansion {
    struct name_list names;
    const char *pattern, *modifiers;
    unsigned group;
};

static int append(struct expansion *expansion, const char *name)
{
    const struct listed_name item = {psc_strprintf("%s%s", name, expansion->modifiers), expansion->group};
    if (item.name && psc_array_push(&expansion->names, item) == 0)
        return 0;
    free(item.name);
    return -ENOMEM;
}

static int append_if_match(void *context, const struct known_name *known)
{
    struct expansion *expansion = context;
    return fnmatch(expansion->pattern, known->name, 0) == 0 ? append(expansion, known->name) : 0;
}

static int expand(struct expansion *expansion, const char *name, const psc_catalog *catalog)
{
    const char *colon = strchr(name, ':');
    const size_t length = colon ? (size_t)(colon + 1 - name) + strcspn(colon + 1, ":") : 0;
    expansion->modifiers = "";
    if (strcspn(name, "*?[") >= length || strchr(name, '/'))
        return append(expansion, name);

    char *pattern = psc_strndup(name, length);
    const size_t count = expansion->names.count;
    expansion->pattern = pattern;
    expansion->modifiers = name + length;
    const int error = pattern ? psc_each_tracepoint(catalog, append_if_match, expansion) : -ENOMEM;
    free(pattern);
    if (error || expansion->names.count > count)
        return error;
    return psc_fail(ENOENT, "no tracepoint matches '%.200s'; %s", name,
                    psc_tracepoint_folder()
                        ? "`perfscope list` shows those that this user may see"
                        : "they need tracefs at /sys/kernel/tracing, which mostly only root may read");
}

int psc_name_list_expand(struct name_list *list, const psc_catalog *catalog)
{
    struct expansion expansion = {0};
    int error = 0;
    for (size_t i = 0; !error && i < list->count; i++) {
        expansion.group = list->items[i].group;
        error = expand(&expansion, list->items[i].name, catalog);
    }
    psc_name_list_release(error ? &expansion.names : list);
    if (!error)
        *list = expansion.names;
    return error;
}
