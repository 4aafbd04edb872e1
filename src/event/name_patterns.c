/* Names in a list that stand for several, as in perf: groups of metrics, and patterns of tracepoints. */
#include "event/lookup.h"
#include "event/names.h"

#include <fnmatch.h>
#include <string.h>

struct expansion {
    struct psc_name_list names;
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

static int append_if_match(void *context, const struct psc_known_name *known)
{
    struct expansion *expansion = context;
    return fnmatch(expansion->pattern, known->name, 0) == 0 ? append(expansion, known->name) : 0;
}

static bool is_in_group(const struct psc_definition *metric, const char *group)
{
    for (const char *at = metric->groups; at && *at; at += strspn(at, ";")) {
        const char *rest = psc_after(at, group);
        at += strcspn(at, ";");
        if (rest == at)
            return true;
    }
    return false;
}

static int append_built_in_group(struct expansion *expansion, const char *name)
{
    static const char *const groups[][9] = {
        {"TopdownL1", "retiring", "bad-speculation", "frontend-bound", "backend-bound"},
        {"TopdownL2", "light-operations", "heavy-operations", "branch-mispredicts", "machine-clears",
         "fetch-latency", "fetch-bandwidth", "memory-bound", "core-bound"},
    };
    int error = 0;
    for (size_t i = 0; i < PSC_COUNT_OF(groups); i++) {
        for (size_t k = 1;
             !error && psc_same_name(name, groups[i][0]) && k < PSC_COUNT_OF(*groups) && groups[i][k]; k++)
            error = append(expansion, groups[i][k]);
    }
    return error;
}

/* Vendors call groups "Branches" and "Flops" too. Such a name goes on meaning the event or the metric. */
static bool is_taken(const psc_catalog *catalog, const char *name)
{
    for (size_t i = 0; psc_built_in_metric_at(i); i++) {
        if (psc_same_name(name, psc_built_in_metric_at(i)->name))
            return true;
    }
    struct psc_event event;
    const bool is_event = psc_event_resolve_tersely(catalog, name, &event) == 0;
    psc_event_release(&event);
    return is_event || psc_catalog_find(catalog, name);
}

/* A name that is no group stands for itself. */
static int append_group(struct expansion *expansion, const char *name, const psc_catalog *catalog)
{
    const size_t count = expansion->names.count;
    int error = 0;
    PSC_EACH (metric, &catalog->definitions) {
        if (error || !is_in_group(metric, name) || psc_catalog_find(catalog, metric->name) != metric)
            continue;
        if (expansion->names.count == count && is_taken(catalog, name))
            break;
        error = append(expansion, metric->name);
    }
    if (!error && expansion->names.count == count && !psc_catalog_find(catalog, name))
        error = append_built_in_group(expansion, name);
    return error || expansion->names.count > count ? error : append(expansion, name);
}

static int expand(struct expansion *expansion, const char *name, const psc_catalog *catalog)
{
    const char *colon = strchr(name, ':');
    const size_t length = colon ? (size_t)(colon + 1 - name) + strcspn(colon + 1, ":") : 0;
    expansion->modifiers = "";
    if (strcspn(name, "*?[") >= length || strchr(name, '/'))
        return append_group(expansion, name, catalog);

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

int psc_name_list_expand(struct psc_name_list *list, const psc_catalog *catalog)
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
