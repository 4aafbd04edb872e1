/* SYSTEM:EVENT, numbered by this machine's tracefs. */
#include "base/number.h"
#include "base/sysfile.h"
#include "event/lookup.h"
#include "event/names.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char word_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

const char *psc_tracepoint_folder(void)
{
    static const char *const folders[] = {"/sys/kernel/tracing/events", "/sys/kernel/debug/tracing/events"};
    for (size_t i = 0; i < PSC_COUNT_OF(folders); i++) {
        if (access(folders[i], X_OK) == 0)
            return folders[i];
    }
    return NULL;
}

int psc_find_tracepoint(struct psc_lookup *lookup, char *name)
{
    const int system_length = (int)strspn(name, word_characters);
    if (!system_length || name[system_length] != ':' || !psc_host_is_this_machine(lookup->host))
        return 0;
    char *event = name + system_length + 1, text[32];
    const int event_length = (int)strspn(event, word_characters);
    const char *folder = event_length ? psc_tracepoint_folder() : NULL;
    if (!folder)
        return 0;
    int error = psc_sysfile_read(text, sizeof text, "%s/%.*s/%.*s/id", folder, system_length, name,
                                 event_length, event);
    if (error == -ENOENT || error == -ENOTDIR || error == -ENAMETOOLONG)
        return 0;
    if (error == -EACCES)
        return psc_lookup_unavailable(lookup, "only root may read %s, which numbers the tracepoints", folder);
    uint64_t id;
    if (error || !psc_parse_u64(text, &id))
        return psc_lookup_fail(lookup, error ? -error : EINVAL, NULL, "cannot read its number in %s: %m",
                               folder);
    if (psc_lookup_add_typed(lookup, PERF_TYPE_TRACEPOINT, id) < 0)
        return -ENOMEM;
    error = psc_apply_suffix(lookup, event + event_length);
    return error ? error : FOUND;
}

int psc_each_tracepoint(const psc_catalog *catalog, name_fn *visit, void *context)
{
    const char *folder = psc_host_is_this_machine(catalog->host) ? psc_tracepoint_folder() : NULL;
    if (!folder)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/../available_events", folder);
    FILE *list = fopen(path, "re");
    if (!list)
        return errno == ENOMEM ? psc_fail_memory() : 0;
    int result = 0;
    for (char name[2 * NAME_MAX]; !result && fgets(name, sizeof name, list);) {
        name[strcspn(name, "\n")] = '\0';
        result = visit(context, &(struct psc_known_name){.name = name, .pmu = "tracepoint"});
    }
    fclose(list);
    return result;
}
