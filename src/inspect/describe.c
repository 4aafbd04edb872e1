/* The entry of one name. */
#include "base/flag.h"
#include "event/native.h"
#include "event/vendor.h"
#include "inspect/listing.h"
#include "metric/internal.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

struct description {
    psc_listing *listing;
    psc_entry *entry;
    PSC_ARRAY(const psc_encoding *) encodings;
};

static uint64_t x86_code(const struct psc_event_encoding *encoding, uint64_t config)
{
    const uint64_t levels = X86_USER | X86_KERNEL;
    return (config & ~levels) | X86_ENABLED | (encoding->exclude_user ? 0 : X86_USER) |
           (encoding->exclude_kernel ? 0 : X86_KERNEL);
}

static void set_codes(psc_listing *listing, psc_encoding *out, const struct psc_event_encoding *encoding,
                      const struct psc_event_meaning *meaning, const struct psc_event_origin *trace)
{
    struct psc_vendor_codes codes = {.codes = {encoding->config}, .count = 1};
    const bool is_native = encoding->type == encoding->pmu->type;
    if (trace && trace->vendor.count && is_native) {
        codes = trace->vendor;
        out->index = codes.event;
        out->pmu_description = codes.table;
        if (encoding->pmu->core & CORES_X86)
            codes.codes[0] = x86_code(encoding, codes.codes[0]);
    } else if (meaning->has_code || (is_native && encoding->pmu->kind == PMU_CORE)) {
        const uint64_t config = meaning->has_code ? meaning->config : encoding->config;
        codes.codes[0] = encoding->pmu->core & CORES_X86 ? x86_code(encoding, config) : config;
        codes.codes[1] = meaning->has_code ? meaning->config1 : encoding->config1;
        codes.count += codes.codes[1] != 0;
    } else if (meaning->name) {
        return;
    }
    uint64_t *kept = psc_listing_allocate(listing, codes.count, sizeof *kept);
    out->codes = kept ? memcpy(kept, codes.codes, codes.count * sizeof *kept) : NULL;
    out->code_count = kept ? codes.count : 0;
}

static void print_kernel(char *text, size_t size, uint32_t kernel)
{
    const unsigned major = kernel >> 20, minor = kernel >> 10 & 1023, patch = kernel & 1023;
    if (major == 2)
        snprintf(text, size, "%u.%u.%u", major, minor, patch);
    else
        snprintf(text, size, "%u.%u", major, minor);
}

/* The rows that were bad in a range of kernels which has ended. */
static void add_history(const struct description *description, const struct psc_event_encoding *encoding,
                        const struct psc_event_meaning *meaning)
{
    const struct psc_native_event *row;
    for (size_t i = 0; meaning->name && (row = psc_meaning_at(i)); i++) {
        if (!row->last_kernel || !(row->cores & encoding->pmu->core) || strcmp(row->name, meaning->name) != 0)
            continue;
        char last[16], text[256];
        print_kernel(last, sizeof last, row->last_kernel);
        snprintf(text, sizeof text, "Linux 2.6.31 to %s wrongly counts %s (%#jx)", last, row->event,
                 (uintmax_t)x86_code(encoding, row->config));
        description->entry->history =
            psc_listing_join(description->listing, description->entry->history, "; ", text);
    }
}

static const struct psc_event_origin *trace_for(const struct psc_event_origins *traces,
                                                const struct psc_event_encoding *encoding)
{
    PSC_EACH (trace, traces) {
        const struct psc_event_encoding *first = &trace->encoding;
        if (first->pmu == encoding->pmu && first->config == encoding->config &&
            first->config1 == encoding->config1)
            return trace;
    }
    return NULL;
}

/* Returns 1 if the kernel is known to refuse it. */
static int add_encoding(struct description *description, const char *event,
                        const struct psc_event_encoding *encoding, const struct psc_event_origins *traces)
{
    psc_listing *listing = description->listing;
    struct psc_event_meaning meaning;
    const int error = psc_meaning_find(listing->catalog, encoding, &meaning);
    if (error)
        return error;
    psc_encoding *out = psc_listing_allocate(listing, 1, sizeof *out);
    char *cpus = psc_cpu_list_format(&encoding->pmu->cpus);
    if (!out || !cpus || psc_array_push(&description->encodings, out) < 0) {
        free(cpus);
        return -ENOMEM;
    }
    const struct psc_event_origin *trace = trace_for(traces, encoding);
    *out = (psc_encoding){
        .event = event,
        .pmu = encoding->pmu->name,
        .pmu_description = "",
        .cpus = psc_listing_keep(listing, cpus),
        .native = meaning.row ? meaning.row->event : psc_listing_keep(listing, trace ? trace->native : NULL),
        .config = encoding->config,
        .config1 = encoding->config1,
        .config2 = encoding->config2,
        .scale = encoding->scale,
        .type = encoding->type,
        .precise_ip = encoding->highest_precision ? 3 : encoding->precise_ip,
        .index = PSC_UNKNOWN,
        .exclude_user = encoding->exclude_user,
        .exclude_kernel = encoding->exclude_kernel,
        .exclude_hypervisor = encoding->exclude_hypervisor,
    };
    free(cpus);
    set_codes(listing, out, encoding, &meaning, trace);
    add_history(description, encoding, &meaning);
    return meaning.is_refused;
}

static void add_problem(const struct description *description, const char *name, const char *problem)
{
    psc_entry *entry = description->entry;
    if (entry->kind == PSC_KIND_METRIC && name)
        problem = psc_listing_join(description->listing, name, ": ", problem);
    entry->problem = psc_listing_join(description->listing, entry->problem, "; ", problem);
}

static int add_encodings(struct description *description, const struct psc_event *event,
                         const struct psc_event_origins *traces)
{
    const char *name = psc_listing_keep(description->listing, event->name);
    PSC_EACH (encoding, &event->encodings) {
        const int is_refused = add_encoding(description, name, encoding, traces);
        if (is_refused < 0)
            return is_refused;
        char problem[160];
        snprintf(problem, sizeof problem, "the kernel has no native event for it on %.80s",
                 event->encodings.count > 1 ? encoding->pmu->name : "this CPU");
        if (is_refused)
            add_problem(description, name, problem);
        if (is_refused && description->listing->view != VIEW_ENCODE)
            description->entry->opens = psc_flag_of(false);
    }
    return 0;
}

/* An event, or an input of a metric. */
static int add_event(struct description *description, const char *name)
{
    psc_listing *listing = description->listing;
    psc_entry *entry = description->entry;
    struct psc_event event;
    struct psc_event_origins traces = {0};
    int error = psc_event_trace(listing->catalog, name, &event, &traces);
    if (!error)
        error = add_encodings(description, &event, &traces);
    if (event.note && !strstr(entry->note, event.note))
        entry->note = psc_listing_join(
            listing, entry->note, "; ",
            entry->kind == PSC_KIND_METRIC ? psc_listing_join(listing, name, ": ", event.note) : event.note);
    if (event.unavailable && !event.cpu_time) {
        entry->is_available = false;
        add_problem(description, name, event.unavailable);
    }
    if (!error && entry->kind != PSC_KIND_METRIC) {
        entry->unit = psc_listing_keep(listing, event.unit);
        entry->kind = event.per_nanosecond != 0 ? PSC_KIND_TIME : PSC_KIND_EVENT;
    }
    psc_traces_release(&traces);
    psc_event_release(&event);
    return error;
}

static int add_metric(struct description *description, const struct psc_found_metric *found)
{
    psc_listing *listing = description->listing;
    psc_entry *entry = description->entry;
    entry->kind = PSC_KIND_METRIC;
    entry->pmu = found->modifiers ? "preset" : "metric";
    entry->description = psc_listing_keep(listing, found->definition.description);
    entry->formula = psc_listing_keep(listing, found->definition.formula);
    entry->unit = psc_listing_keep(listing, found->definition.unit);
    struct psc_metric *metric =
        psc_metric_link(listing->catalog, entry->name,
                        listing->view == VIEW_LIST ? psc_event_resolve_tersely : psc_event_resolve);
    if (!metric)
        return psc_negative_errno();
    entry->note = psc_listing_keep(listing, metric->note);
    entry->problem = psc_listing_keep(listing, metric->unavailable);
    entry->is_available = !metric->unavailable;
    int error = 0;
    for (size_t i = 0; !error && i < metric->inputs.count; i++)
        error = add_event(description, metric->inputs.items[i]);
    psc_metric_free(metric);
    return error;
}

/* An event by itself has all its masks, and an event with a mask has that one. Both have the modifiers. */
static void add_attributes(psc_listing *listing, psc_entry *entry, const struct psc_known_name *known)
{
    struct psc_vendor_attribute from;
    const int total = psc_vendor_attribute_count(known->vendor_event);
    int first_modifier = total;
    while (first_modifier > 0 && psc_vendor_attribute(known->vendor_event, first_modifier - 1, &from) &&
           !from.is_mask)
        first_modifier--;
    const psc_attribute **all = psc_listing_allocate(listing, (size_t)total, sizeof *all);
    entry->attributes = all;
    for (int i = 0; all && i < total; i++) {
        /* libpfm4 is slow to describe a mask, and some events have hundreds. */
        const bool is_other_mask = i < first_modifier && known->vendor_mask >= 0 && known->vendor_mask != i;
        if (is_other_mask || !psc_vendor_attribute(known->vendor_event, i, &from))
            continue;
        psc_attribute *attribute = psc_listing_allocate(listing, 1, sizeof *attribute);
        if (!attribute)
            return;
        *attribute = (psc_attribute){
            .name = from.name,
            .description = from.description ? from.description : "",
            .same_as = from.same_as ? from.same_as : "",
            .code = from.code,
            .is_mask = from.is_mask,
            .is_default = from.is_default,
            .is_precise = from.is_precise,
            .takes_number = from.takes_number,
        };
        all[entry->attribute_count++] = attribute;
        if (i == known->vendor_mask) {
            entry->description = psc_listing_join(listing, entry->description, ": ", from.description);
            entry->is_precise = from.is_precise;
        }
    }
}

void psc_listing_add_known(psc_listing *listing, psc_entry *entry, const struct psc_known_name *known)
{
    entry->pmu = psc_listing_keep(listing, known->pmu);
    entry->description = psc_listing_keep(listing, known->description);
    if (listing->view == VIEW_LIST)
        entry->same_as = psc_listing_keep(listing, known->same_as);
    entry->code = known->code;
    entry->is_precise = known->is_precise;
    if (known->is_vendor)
        add_attributes(listing, entry, known);
}

int psc_listing_describe(psc_listing *listing, const char *name, const struct psc_known_name *known)
{
    psc_entry *entry = psc_listing_allocate(listing, 1, sizeof *entry);
    if (!entry || psc_array_push(&listing->entries, entry) < 0)
        return -ENOMEM;
    entry->name = psc_listing_keep(listing, name);
    entry->pmu = entry->description = entry->same_as = entry->unit = entry->formula = "";
    entry->note = entry->history = entry->problem = "";
    entry->opens = (psc_flag){0};
    entry->is_available = true;
    if (known)
        psc_listing_add_known(listing, entry, known);

    struct description description = {.listing = listing, .entry = entry};
    struct psc_found_metric metric;
    int error = psc_metric_find(listing->catalog, name, NULL, &metric) ? add_metric(&description, &metric)
                                                                       : add_event(&description, name);
    const size_t count = description.encodings.count;
    const psc_encoding **encodings = count ? psc_listing_allocate(listing, count, sizeof *encodings) : NULL;
    if (encodings) {
        entry->encodings = memcpy(encodings, description.encodings.items, count * sizeof *encodings);
        entry->encoding_count = count;
        entry->pmu = *entry->pmu ? entry->pmu : encodings[0]->pmu;
    }
    psc_array_release(&description.encodings);
    return listing->is_out_of_memory ? -ENOMEM : error;
}
