/* All the names of a catalog, or those that match a pattern. */
#include "base/ascii.h"
#include "base/guard.h"
#include "base/options.h"
#include "event/vendor.h"
#include "inspect/listing.h"
#include "metric/internal.h"

#include <fnmatch.h>
#include <string.h>

int psc_each_name(const psc_catalog *catalog, name_fn *visit, void *context)
{
    static int (*const sources[])(const psc_catalog *, name_fn *, void *) = {
        psc_each_generic, psc_each_preset, psc_each_metric,        psc_each_defined,
        psc_each_alias,   psc_each_vendor, psc_each_architectural, psc_each_tracepoint,
    };
    int result = 0;
    for (size_t i = 0; !result && i < PSC_COUNT_OF(sources); i++)
        result = sources[i](catalog, visit, context);
    return result;
}

struct search {
    psc_listing *listing;
    psc_list_options options;
    char pattern[PSC_MAX_NAME_LENGTH + 1]; /* folded */
};

static void fold(char *folded, size_t size, const char *text)
{
    size_t length = 0;
    for (; text && text[length] && length + 1 < size; length++)
        folded[length] = text[length] == ':' ? '.' : psc_lower(text[length]);
    folded[length] = '\0';
}

/* The classes that `perf list` takes, where a search for the word would find something else. */
static const char *pmu_of_class(const char *word)
{
    static const char *const classes[][2] = {{"hw", "hardware"},
                                             {"sw", "software"},
                                             {"hwcache", "cache"},
                                             {"metrics", "metric"},
                                             {"metricgroup", "metric"}};
    for (size_t i = 0; i < PSC_COUNT_OF(classes); i++) {
        if (strcmp(word, classes[i][0]) == 0)
            return classes[i][1];
    }
    return NULL;
}

static bool matches_pattern(const psc_host *host, const char *pattern, const struct psc_known_name *known)
{
    if (pmu_of_class(pattern))
        return strcmp(known->pmu, pmu_of_class(pattern)) == 0;
    if (strcmp(pattern, "pmu") == 0) {
        const struct psc_pmu *pmu = psc_host_pmu_named(host, known->pmu);
        return known->is_vendor || (pmu && pmu->kind != PMU_SOFTWARE && pmu->kind != PMU_TRACING);
    }
    struct psc_vendor_attribute mask = {0};
    if (known->is_vendor && known->vendor_mask >= 0)
        psc_vendor_attribute(known->vendor_event, known->vendor_mask, &mask);
    const char *texts[] = {known->name, known->pmu, known->description, mask.description};
    char folded[4096];
    for (size_t i = 0; i < PSC_COUNT_OF(texts); i++) {
        fold(folded, sizeof folded, texts[i]);
        if (strpbrk(pattern, "*?["))
            return fnmatch(pattern, folded, 0) == 0;
        if (strstr(folded, pattern))
            return true;
    }
    return false;
}

static bool matches(const struct search *search, const struct psc_known_name *known)
{
    for (const char *at = search->pattern;; at++) {
        char pattern[sizeof search->pattern];
        const size_t length = strcspn(at, "|");
        *(char *)mempcpy(pattern, at, length) = '\0';
        if (matches_pattern(search->listing->catalog->host, pattern, known))
            return true;
        if (!*(at += length))
            return false;
    }
}

static int add_if_matching(void *context, const struct psc_known_name *known)
{
    const struct search *search = context;
    psc_listing *listing = search->listing;
    const bool is_hidden = !known->is_defined && psc_catalog_find(listing->catalog, known->name);
    if (is_hidden || !matches(search, known))
        return 0;
    const int error = psc_listing_describe(listing, known->name, known);
    if (error == -ENOMEM)
        return error;
    psc_entry *entry = listing->entries.items[listing->entries.count - 1];
    if (error) {
        entry->is_available = false;
        entry->problem = psc_listing_keep(listing, psc_last_error());
    }
    if (!entry->is_available && !search->options.include_unavailable) {
        listing->entries.count--;
        return 0;
    }
    return search->options.exclude_probes || strcmp(entry->pmu, "tracepoint") == 0
               ? 0
               : psc_listing_probe(listing, entry);
}

psc_listing *psc_catalog_list(const psc_catalog *catalog, const psc_list_options *options)
{
    PSC_DEFER_CANCEL();
    struct search search;
    if (psc_options_read(&search.options, options) < 0 ||
        !(search.listing = psc_listing_new(catalog, VIEW_LIST)))
        return NULL;
    fold(search.pattern, sizeof search.pattern, search.options.pattern);
    search.listing->is_whole_list = !*search.pattern;
    return psc_listing_finish(search.listing,
                              psc_each_name(search.listing->catalog, add_if_matching, &search));
}
