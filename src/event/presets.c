#include "event/presets.h"

#include "event/lookup.h"
#include "event/names.h"
#include "event/native.h"

#include <stdio.h>
#include <string.h>

/* `name` may go on after a colon. */
static const struct psc_preset *preset_named(const char *name)
{
    const struct psc_preset *preset;
    for (size_t i = 0; psc_after(name, "PAPI_") && (preset = psc_preset_name_at(i)); i++) {
        const char *rest = psc_after(name, preset->name);
        if (rest && (!*rest || *rest == ':'))
            return preset;
    }
    return NULL;
}

static const struct psc_preset_definition *definition_for(const psc_host *host,
                                                          const struct psc_preset *preset)
{
    const struct psc_preset_definition *row;
    for (size_t i = 0; (row = psc_preset_definition_at(i)); i++) {
        /* The model of an Arm CPU with several core types is that of only one of them. */
        if (strcmp(row->name, preset->name + strlen("PAPI_")) == 0 &&
            (row->models ? psc_host_is_one_of(host, row->models) && !psc_host_describe(host)->is_hybrid
                         : psc_host_has_only_cores(host, row->cores)))
            break;
    }
    return row;
}

static bool is_derived(const struct psc_preset_definition *definition)
{
    return strpbrk(definition->formula, " '");
}

bool psc_find_derived_preset(const psc_host *host, const char *name, struct psc_derived_preset *derived)
{
    const struct psc_preset *preset = preset_named(name);
    const struct psc_preset_definition *definition = preset ? definition_for(host, preset) : NULL;
    if (!definition || !is_derived(definition))
        return false;
    *derived = (struct psc_derived_preset){preset->name, preset->description, definition->formula,
                                           definition->warning};
    return true;
}

static int add_defined(struct psc_lookup *lookup, const struct psc_preset_definition *definition)
{
    if (is_derived(definition))
        return psc_lookup_unavailable(
            lookup,
            "on this CPU it is computed as %s, so it can be counted, but only a single event can be sampled",
            definition->formula);
    char name[PSC_MAX_NAME_LENGTH + 1];
    snprintf(name, sizeof name, "%s", definition->formula);
    const int found = psc_find_name(lookup, name);
    if (found == 0 || found == -ENOENT)
        return psc_lookup_unavailable(lookup, "it is the event %s, which libpfm4 does not offer here",
                                      definition->formula);
    return found < 0 || psc_lookup_note(lookup, definition->warning) == 0 ? found : -ENOMEM;
}

static const struct psc_native_event *row_for(const struct psc_lookup *lookup,
                                              const struct psc_preset *preset, const struct psc_pmu *core)
{
    const struct psc_native_event *row;
    for (size_t i = 0; (row = psc_preset_at(i)); i++) {
        if ((row->cores & core->core) && strcmp(row->name, preset->name) == 0)
            return psc_core_has_native(lookup->host, core, row) ? row : NULL;
    }
    return NULL;
}

/* A count that left out one type of core would not be what the name says. */
static int add_native(struct psc_lookup *lookup, const struct psc_preset *preset)
{
    const struct psc_pmu *core;
    for (size_t i = 0; (core = psc_lookup_core(lookup, i)); i++) {
        if (row_for(lookup, preset, core))
            continue;
        if (preset->generic)
            return psc_find_generic(lookup, preset->generic);
        return psc_lookup_unavailable(lookup, "no event of this CPU%s%s is known to count \"%s\"",
                                      psc_host_describe(lookup->host)->is_hybrid ? "'s " : "",
                                      psc_host_describe(lookup->host)->is_hybrid ? core->name : "",
                                      preset->description);
    }
    for (size_t i = 0; (core = psc_lookup_core(lookup, i)); i++) {
        const struct psc_native_event *row = row_for(lookup, preset, core);
        if (!row || !psc_lookup_add(lookup, core, row->config) || psc_lookup_note(lookup, row->warning) < 0 ||
            psc_lookup_trace(lookup, row->event, NULL) < 0)
            return -ENOMEM;
    }
    return FOUND;
}

int psc_find_preset(struct psc_lookup *lookup, const char *name)
{
    const struct psc_preset *preset = preset_named(name);
    if (!preset)
        return 0;
    const struct psc_preset_definition *definition = definition_for(lookup->host, preset);
    return definition ? add_defined(lookup, definition) : add_native(lookup, preset);
}

int psc_each_preset(const psc_catalog *catalog, name_fn *visit, void *context)
{
    (void)catalog;
    int result = 0;
    const struct psc_preset *preset;
    for (size_t i = 0; !result && (preset = psc_preset_name_at(i)); i++)
        result =
            visit(context, &(struct psc_known_name){
                               .name = preset->name, .pmu = "preset", .description = preset->description});
    return result;
}
