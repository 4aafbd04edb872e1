/* Which source a name belongs to, and what is added whatever the source. */
#include "base/number.h"
#include "event/lookup.h"
#include "event/native.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

/* "r1003", or "r0x1003". */
static int find_raw(struct psc_lookup *lookup, const char *name)
{
    const char *digits = psc_after(name, "r0x") ? name + 3 : psc_after(name, "r");
    if (!digits || !*digits || digits[strspn(digits, "0123456789abcdefABCDEF")])
        return 0;
    char number[PSC_MAX_NAME_LENGTH + 3];
    uint64_t config;
    snprintf(number, sizeof number, "0x%s", digits);
    if (!psc_parse_u64(number, &config))
        return psc_lookup_fail(lookup, ERANGE, digits, "a raw code has at most 64 bits");
    return psc_lookup_add_typed(lookup, PERF_TYPE_RAW, config);
}

static int find_plain(struct psc_lookup *lookup, const char *name)
{
    static int (*const sources[])(struct psc_lookup *, const char *) = {psc_find_generic, psc_find_preset,
                                                                        find_raw, psc_find_alias};
    int found = 0;
    for (size_t i = 0; !found && i < PSC_COUNT_OF(sources); i++)
        found = sources[i](lookup, name);
    return found;
}

/* Asks `source` about the part of `name` before `end`. What follows it are modifiers. */
static int find_part(struct psc_lookup *lookup, int (*source)(struct psc_lookup *, const char *), char *name,
                     char *end)
{
    const char separator = *end;
    *end = '\0';
    const int found = source(lookup, name);
    *end = separator;
    const int error = found == FOUND && separator ? psc_apply_modifiers(lookup, end + 1) : 0;
    return error ? error : found;
}

/* For a source whose names may hold colons themselves. */
static int find_longest(struct psc_lookup *lookup, int (*source)(struct psc_lookup *, const char *),
                        char *name)
{
    int found = 0;
    for (char *end = name + strlen(name); !found && end; end = memrchr(name, ':', (size_t)(end - name)))
        found = find_part(lookup, source, name, end);
    return found;
}

/* A name that libpfm4 refuses for want of a mask may be the vendor's own spelling. */
static int find_native(struct psc_lookup *lookup, char *name)
{
    const int from_libpfm4 = psc_after(name, "ix86arch::") ? 0 : psc_find_vendor(lookup, name);
    if (from_libpfm4 == FOUND || from_libpfm4 == -ENOMEM || lookup->event->encodings.count)
        return from_libpfm4;
    const int found = find_longest(lookup, psc_find_architectural, name);
    return found ? found : from_libpfm4;
}

/* Cuts ":u:pp" off a name. */
static void cut_counting_modifiers(char *name)
{
    for (char *colon; (colon = strrchr(name, ':')) && psc_is_counting_modifier(colon + 1);)
        *colon = '\0';
}

/* "L1D:u" is perf's generic event, and "L1D:REPLACEMENT" is Intel's. */
static bool can_only_be_native(const char *name)
{
    char bare[PSC_MAX_NAME_LENGTH + 1];
    snprintf(bare, sizeof bare, "%s", name);
    cut_counting_modifiers(bare);
    return strstr(name, "::") || (strchr(bare, ':') && psc_is_cache_word(bare));
}

/* libpfm4 comes last, so that no other name pays for starting it. */
int psc_find_name(struct psc_lookup *lookup, char *name)
{
    int found = find_longest(lookup, psc_find_defined, name);
    if (!found && !can_only_be_native(name))
        found = find_part(lookup, find_plain, name, strchrnul(name, ':'));
    if (!found)
        found = psc_find_tracepoint(lookup, name);
    return found ? found : find_native(lookup, name);
}

int psc_lookup_on_pmu(struct psc_lookup *lookup, struct psc_event_encoding *encoding, const char *name)
{
    /* One level only: the terms of a definition must not lead back to it. */
    if (lookup->only)
        return 0;
    struct psc_event event = {0};
    struct psc_lookup inner = *lookup;
    inner.event = &event;
    inner.only = encoding->pmu;
    snprintf(inner.text, sizeof inner.text, "%s", name);
    int found = psc_find_name(&inner, inner.text);
    const struct psc_event_encoding *own = event.encodings.count == 1 ? event.encodings.items : NULL;
    if (found == FOUND && (!own || own->pmu != encoding->pmu))
        found = 0;
    if (found == FOUND) {
        *encoding = *own;
        if (psc_lookup_unit(lookup, event.unit) < 0 || psc_lookup_note(lookup, event.note) < 0)
            found = -ENOMEM;
    }
    psc_event_release(&event);
    return found;
}

int psc_apply_suffix(struct psc_lookup *lookup, char *suffix)
{
    if (*suffix == '/') {
        char *end = strchr(suffix + 1, '/');
        if (!end)
            return psc_lookup_fail(lookup, EINVAL, suffix, "this slash is never closed; write PMU/TERMS/");
        *end = '\0';
        PSC_EACH (encoding, &lookup->event->encodings) {
            const int error = psc_apply_terms(lookup, encoding, suffix + 1);
            if (error)
                return error;
        }
        suffix = end + 1;
    }
    return *suffix ? psc_apply_modifiers(lookup, suffix + (*suffix == ':')) : 0;
}

static int add_pmus(struct psc_lookup *lookup, const char *name)
{
    const struct psc_pmu *pmu;
    if (psc_same_name(name, "cpu"))
        return psc_lookup_add_typed(lookup, PERF_TYPE_RAW, 0);
    for (size_t i = 0; (pmu = psc_host_pmu_at(lookup->host, i)); i++) {
        if (psc_pmu_answers_to(pmu, name) && !psc_lookup_add(lookup, pmu, 0))
            return -ENOMEM;
    }
    return lookup->event->encodings.count > 0;
}

/* PMUs that many machines have, so that their absence is no typing error. */
static bool is_common_pmu(const char *name)
{
    static const char *const prefixes[] = {"cpu_core", "cpu_atom", "power",  "msr",    "ibs_op",  "ibs_fetch",
                                           "uncore_",  "cstate_",  "amd_l3", "amd_df", "amd_umc", "arm_spe"};
    for (size_t i = 0; i < PSC_COUNT_OF(prefixes); i++) {
        const char *rest = psc_after(name, prefixes[i]);
        if (rest && (!*rest || *rest == '_' || rest[-1] == '_'))
            return true;
    }
    return false;
}

static int refuse_pmu(struct psc_lookup *lookup, const char *name)
{
    struct psc_suggestions near = {.wanted = name};
    const struct psc_pmu *pmu;
    for (size_t i = 0; (pmu = psc_host_pmu_at(lookup->host, i)); i++)
        psc_suggest(&near, pmu->name);
    psc_suggest(&near, "cpu");
    if (is_common_pmu(name))
        return psc_lookup_unavailable(lookup, "this machine has no PMU '%.100s'", name);
    return psc_lookup_fail(lookup, ENOENT, name, "there is no PMU or event '%.100s'%s", name,
                           psc_suggestions_text(&near, "; `perfscope list` shows what there is"));
}

/* PMU/TERMS/ or EVENT/TERMS/, and then modifiers. */
static int find_with_terms(struct psc_lookup *lookup, char *name, char *slash)
{
    *slash = '\0';
    int found = add_pmus(lookup, name);
    if (!found)
        found = psc_find_name(lookup, name);
    if (!found)
        found = refuse_pmu(lookup, name);
    *slash = '/';
    const int error = found == FOUND ? psc_apply_suffix(lookup, slash) : 0;
    return error ? error : found;
}

static int suggest_name(void *near, const struct psc_known_name *known)
{
    psc_suggest(near, known->name);
    return 0;
}

static void find_near_names(const psc_catalog *catalog, struct psc_suggestions *near)
{
    static int (*const sources[])(const psc_catalog *, name_fn *,
                                  void *) = {psc_each_generic, psc_each_preset, psc_each_architectural,
                                             psc_each_alias,   psc_each_vendor, psc_each_tracepoint};
    PSC_EACH (definition, &catalog->definitions)
        psc_suggest(near, definition->name);
    for (size_t i = 0; i < PSC_COUNT_OF(sources); i++)
        sources[i](catalog, suggest_name, near);
    for (size_t i = 0; psc_built_in_metric_at(i); i++)
        psc_suggest(near, psc_built_in_metric_at(i)->name);
}

static int refuse_name(const struct psc_lookup *lookup)
{
    const char *typed = lookup->typed;
    if (psc_after(typed, "0x"))
        return psc_fail(ENOENT, "unknown event '%.200s'; a raw code starts with r, as in r%.200s", typed,
                        typed + 2);
    char bare[PSC_MAX_NAME_LENGTH + 1];
    snprintf(bare, sizeof bare, "%s", typed);
    cut_counting_modifiers(bare);
    struct psc_suggestions near = {.wanted = bare};
    if (!lookup->is_terse)
        find_near_names(lookup->catalog, &near);

    const char *advice = "; `perfscope list` shows the names, and an event file adds those of a newer CPU";
    if (!psc_host_is_this_machine(lookup->host) && !secure_getenv("LIBPFM_ENCODE_INACTIVE"))
        advice =
            "; libpfm4 knows another CPU's names only if LIBPFM_ENCODE_INACTIVE=1 is set before it starts";
    else if (psc_host_is_this_machine(lookup->host) && strchr(bare, ':') && psc_lower(*bare) == *bare &&
             !psc_tracepoint_folder())
        advice = "; tracepoints need tracefs, which is not mounted on /sys/kernel/tracing or is closed to "
                 "this user";
    return psc_fail(ENOENT, "unknown event '%.200s'%s", typed, psc_suggestions_text(&near, advice));
}

/* An event that was asked for without a PMU, and that only some core types have. */
static int note_missing_cores(struct psc_lookup *lookup)
{
    const struct psc_event *event = lookup->event;
    if (event->encodings.count != 1 || event->encodings.items[0].pmu->kind != PMU_CORE ||
        !psc_host_describe(lookup->host)->is_hybrid || strchr(lookup->typed, '/'))
        return 0;
    char note[128];
    snprintf(note, sizeof note, "it is counted only on the cores of %.80s",
             event->encodings.items[0].pmu->name);
    return psc_lookup_note(lookup, note);
}

/* libpfm4 prints ":u" and ":k" as bits of the code, where they have no effect. */
static int note_ignored_levels(struct psc_lookup *lookup, const struct psc_event_encoding *encoding)
{
    const uint64_t levels = encoding->config & (X86_USER | X86_KERNEL);
    if (encoding->pmu->kind != PMU_CORE || !(encoding->pmu->core & CORES_X86) ||
        encoding->type != encoding->pmu->type || encoding->names_privilege ||
        (levels != X86_USER && levels != X86_KERNEL))
        return 0;
    return psc_lookup_note(lookup, "the kernel ignores the user and kernel bits of a code; add :u or :k");
}

/* Before Linux 6.6 a generic event cannot choose among the core types of an Arm CPU. A native one can. */
static int avoid_extended_types(struct psc_lookup *lookup)
{
    struct psc_event *event = lookup->event;
    if (psc_host_kernel(lookup->host) >= KERNEL(6, 6, 0) || event->encodings.count == 0)
        return 0;
    size_t kept = 0;
    PSC_EACH (encoding, &event->encodings) {
        const bool is_extended =
            (encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE) &&
            encoding->config >> PERF_PMU_TYPE_SHIFT;
        const int exists = is_extended && encoding->pmu->core == CORE_PMUV3
                               ? psc_make_arm_event_native(lookup->catalog, encoding)
                               : 1;
        if (exists < 0)
            return exists;
        if (exists)
            event->encodings.items[kept++] = *encoding;
    }
    event->encodings.count = kept;
    if (kept)
        return 0;
    return psc_lookup_unavailable(lookup, "this CPU has no such event; `perfscope list` shows its own") < 0
               ? -ENOMEM
               : 0;
}

static int complete(struct psc_lookup *lookup)
{
    struct psc_event *event = lookup->event;
    if (!event->name && !(event->name = psc_strdup(lookup->typed)))
        return -ENOMEM;
    PSC_EACH (encoding, &event->encodings) {
        if (encoding->type == PERF_TYPE_SOFTWARE && encoding->config <= PERF_COUNT_SW_TASK_CLOCK &&
            psc_lookup_unit(lookup, "ns") < 0)
            return -ENOMEM;
        struct psc_event_meaning meaning;
        int error = psc_meaning_find(lookup->catalog, encoding, &meaning);
        if (!error && meaning.row)
            error = psc_lookup_note(lookup, meaning.row->warning);
        if (!error)
            error = note_ignored_levels(lookup, encoding);
        if (error)
            return error;
    }
    const int error = avoid_extended_types(lookup);
    return error ? error : note_missing_cores(lookup);
}

static int resolve(const psc_catalog *catalog, const char *name, struct psc_event *event,
                   struct psc_event_origins *traces, bool is_terse)
{
    *event = (struct psc_event){0};
    if (!name || !*name)
        return psc_fail(EINVAL, "an event's name is missing");
    struct psc_lookup lookup = {.catalog = catalog,
                                .host = catalog->host,
                                .event = event,
                                .typed = name,
                                .traces = traces,
                                .is_terse = is_terse};
    if (!memccpy(lookup.text, name, '\0', sizeof lookup.text))
        return psc_fail(ENAMETOOLONG, "the name '%.40s...' is longer than %d bytes", name,
                        PSC_MAX_NAME_LENGTH);

    char *slash = strchr(lookup.text, '/');
    int result = psc_find_watchpoint(&lookup, lookup.text);
    if (!result)
        result = slash ? find_with_terms(&lookup, lookup.text, slash) : psc_find_name(&lookup, lookup.text);
    if (result >= 0)
        result = result ? complete(&lookup) : refuse_name(&lookup);
    if (result < 0)
        psc_event_release(event);
    return result;
}

int psc_event_resolve(const psc_catalog *catalog, const char *name, struct psc_event *event)
{
    return resolve(catalog, name, event, NULL, false);
}

int psc_event_resolve_tersely(const psc_catalog *catalog, const char *name, struct psc_event *event)
{
    return resolve(catalog, name, event, NULL, true);
}

int psc_event_trace(const psc_catalog *catalog, const char *name, struct psc_event *event,
                    struct psc_event_origins *traces)
{
    return resolve(catalog, name, event, traces, false);
}

void psc_event_release(struct psc_event *event)
{
    free(event->name);
    free(event->unit);
    free(event->note);
    free(event->unavailable);
    psc_array_release(&event->encodings);
    *event = (struct psc_event){0};
}
