/* Encoding and explaining the names of a list. An explanation finds the other names of a code. */
#include "base/ascii.h"
#include "base/guard.h"
#include "event/native.h"
#include "inspect/listing.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

enum { X86_EDGE = 1 << 18, X86_ANY_THREAD = 1 << 21, X86_INVERT = 1 << 23, MAX_OTHER_NAMES = 12 };
#define X86_COUNTER_MASK UINT64_C(0xff000000)
#define X86_MODIFIERS (X86_EDGE | X86_ANY_THREAD | X86_INVERT | X86_COUNTER_MASK)
#define X86_UNIT_MASK UINT64_C(0xff00)

/* What the hardware counts, whatever the name. */
struct identity {
    const struct psc_pmu *pmu;
    uint32_t type;
    uint64_t config, config1, config2;
};

/* How well a name gives a code back, from best to worst. */
enum fit { FIT_EXACT, FIT_BUT_FOR_MODIFIERS, FIT_BUT_FOR_MASK, FIT_NONE };

struct search {
    psc_listing *listing;
    psc_entry *entry;
    psc_encoding *encoding;
    struct identity wanted;
    enum fit best;
    size_t other_names;
};

static int identify(const psc_catalog *catalog, const struct psc_event_encoding *encoding,
                    struct identity *identity)
{
    struct psc_event_meaning meaning;
    const int error = psc_meaning_find(catalog, encoding, &meaning);
    *identity = (struct identity){encoding->pmu, encoding->type, encoding->config, encoding->config1,
                                  encoding->config2};
    if (meaning.has_code)
        *identity = (struct identity){encoding->pmu, encoding->pmu->type, meaning.config, meaning.config1, 0};
    if (identity->type == identity->pmu->type && identity->pmu->kind == PMU_CORE &&
        (identity->pmu->core & CORES_X86))
        identity->config &= ~(uint64_t)(X86_USER | X86_KERNEL | X86_ENABLED);
    return error;
}

static enum fit fit_of(const struct identity *wanted, const struct identity *other)
{
    const uint64_t difference = wanted->config ^ other->config;
    if (other->pmu != wanted->pmu || other->type != wanted->type || other->config1 != wanted->config1 ||
        other->config2 != wanted->config2)
        return FIT_NONE;
    if (!difference)
        return FIT_EXACT;
    if (wanted->pmu->kind != PMU_CORE || wanted->type != wanted->pmu->type ||
        !(wanted->pmu->core & CORES_X86) || (other->config & X86_MODIFIERS))
        return FIT_NONE;
    if (!(difference & ~X86_MODIFIERS))
        return FIT_BUT_FOR_MODIFIERS;
    return difference & ~(X86_MODIFIERS | X86_UNIT_MASK) ? FIT_NONE : FIT_BUT_FOR_MASK;
}

static void name_native(struct search *search, const char *name, enum fit fit)
{
    const uint64_t config = fit == FIT_EXACT ? 0 : search->wanted.config;
    const char *event = strstr(name, "::") ? strstr(name, "::") + 2 : name;
    char text[PSC_MAX_NAME_LENGTH + 64], threshold[16] = "", mask[16] = "";
    if (config & X86_COUNTER_MASK)
        snprintf(threshold, sizeof threshold, ":c=%u", (unsigned)(config >> 24 & 0xff));
    if (fit == FIT_BUT_FOR_MASK)
        snprintf(mask, sizeof mask, ":%#x", (unsigned)(config >> 8 & 0xff));
    snprintf(text, sizeof text, "%.*s%s%s%s%s%s",
             (int)(*mask ? (size_t)(event - name) + strcspn(event, ":") : strlen(name)), name, mask,
             threshold, config & X86_EDGE ? ":e" : "", config & X86_INVERT ? ":i" : "",
             config & X86_ANY_THREAD ? ":t" : "");
    search->encoding->native = psc_listing_keep(search->listing, text);
    search->best = fit;
}

static void take_name(struct search *search, const struct psc_known_name *known, enum fit fit)
{
    psc_entry *entry = search->entry;
    const bool is_native =
        known->is_vendor || (fit < FIT_BUT_FOR_MASK && (known->is_defined || known->is_native));
    if (is_native && fit < search->best)
        name_native(search, known->name, fit);
    if (fit != FIT_EXACT || entry->kind != PSC_KIND_EVENT)
        return;
    const char *seen = strstr(entry->same_as, known->name);
    const bool is_new =
        !seen || !strchr(",", seen[strlen(known->name)]) || (seen > entry->same_as && seen[-1] != ' ');
    if (is_new && !psc_same_name(known->name, entry->name) && search->other_names++ < MAX_OTHER_NAMES)
        entry->same_as = psc_listing_join(search->listing, entry->same_as, ", ", known->name);
    if (!*entry->description && is_native)
        psc_listing_add_known(search->listing, entry, known);
}

static int compare_name(void *context, const struct psc_known_name *known)
{
    struct search *search = context;
    const psc_catalog *catalog = search->listing->catalog;
    const bool wants_tracepoint = search->wanted.type == PERF_TYPE_TRACEPOINT;
    if (strcmp(known->pmu, "metric") == 0 || wants_tracepoint != (strcmp(known->pmu, "tracepoint") == 0))
        return 0;
    struct psc_event event;
    int error = psc_event_resolve_tersely(catalog, known->name, &event);
    for (size_t i = 0; !error && i < event.encodings.count; i++) {
        struct identity other;
        error = identify(catalog, &event.encodings.items[i], &other);
        if (!error && other.pmu == search->wanted.pmu)
            take_name(search, known, fit_of(&search->wanted, &other));
    }
    psc_event_release(&event);
    return error == -ENOMEM ? error : 0;
}

/* The tables name a code even where libpfm4 lacks the CPU. */
static void name_from_table(struct search *search, const struct psc_native_event *(*row_at)(size_t))
{
    const struct identity *wanted = &search->wanted;
    const struct psc_native_event *row;
    for (size_t i = 0; search->best != FIT_EXACT && wanted->pmu->kind == PMU_CORE && (row = row_at(i)); i++) {
        const struct identity other = {wanted->pmu, wanted->pmu->type, row->config, row->config1, 0};
        if ((row->cores & wanted->pmu->core) && fit_of(wanted, &other) == FIT_EXACT)
            name_native(search, row->event, FIT_EXACT);
    }
}

/* Only the first of a family of boxes is looked up: the others have the same names. */
static int find_other_names(psc_listing *listing, psc_entry *entry)
{
    struct psc_event event;
    int error = psc_event_resolve(listing->catalog, entry->name, &event);
    for (size_t i = 0; !error && i < event.encodings.count; i++) {
        if (i > 0 && event.encodings.items[i].pmu->kind != PMU_CORE)
            break;
        struct search search = {
            .listing = listing, .entry = entry, .encoding = psc_unconst(entry->encodings[i])};
        search.best = *search.encoding->native ? FIT_EXACT : FIT_NONE;
        error = identify(listing->catalog, &event.encodings.items[i], &search.wanted);
        if (!error)
            error = psc_each_name(listing->catalog, compare_name, &search);
        name_from_table(&search, psc_meaning_at);
        name_from_table(&search, psc_preset_at);
    }
    psc_event_release(&event);
    return error;
}

/* A name may be followed by modifiers. */
static int take_own_description(void *context, const struct psc_known_name *known)
{
    const struct search *search = context;
    const char *rest = psc_after(search->entry->name, known->name);
    if (!rest || (*rest && (*rest != ':' || known->is_vendor)))
        return 0;
    psc_listing_add_known(search->listing, search->entry, known);
    return 1;
}

static int explain(psc_listing *listing, psc_entry *entry)
{
    int error = 0;
    if (entry->kind != PSC_KIND_METRIC) {
        error = psc_each_name(listing->catalog, take_own_description,
                              &(struct search){.listing = listing, .entry = entry});
        if (error >= 0)
            error = find_other_names(listing, entry);
    }
    return error ? error : psc_listing_probe(listing, entry);
}

static int add_name(psc_listing *listing, const char *name)
{
    const int error = psc_listing_describe(listing, name, NULL);
    if (error)
        return error;
    psc_entry *entry = listing->entries.items[listing->entries.count - 1];
    if (listing->view == VIEW_EXPLAIN)
        return explain(listing, entry);
    return entry->is_available ? 0 : psc_fail(ENOTSUP, "cannot encode '%.200s': %s", name, entry->problem);
}

static psc_listing *describe_list(const psc_catalog *catalog, const char *text, enum psc_listing_view view)
{
    PSC_DEFER_CANCEL();
    psc_listing *listing = psc_listing_new(catalog, view);
    if (!listing)
        return NULL;
    struct psc_name_list names;
    int error = psc_name_list_parse(&names, text);
    if (!error)
        error = psc_name_list_expand(&names, listing->catalog);
    for (size_t i = 0; !error && i < names.count; i++)
        error = add_name(listing, names.items[i].name);
    psc_name_list_release(&names);
    return psc_listing_finish(listing, error);
}

psc_listing *psc_catalog_encode(const psc_catalog *catalog, const char *names)
{
    return describe_list(catalog, names, VIEW_ENCODE);
}

psc_listing *psc_catalog_explain(const psc_catalog *catalog, const char *names)
{
    return describe_list(catalog, names, VIEW_EXPLAIN);
}
