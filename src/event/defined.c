/* Events that the user has defined, by call or in a file. */
#include "event/lookup.h"
#include "event/names.h"

#include <string.h>

bool psc_definition_fits(const struct psc_definition *definition, const struct psc_pmu *pmu)
{
    if (!definition->pmu)
        return pmu->kind == PMU_CORE;
    /* A hybrid model has the one PMU "cpu" where its small cores are off, or in a virtual machine. */
    if (strcmp(pmu->name, "cpu") == 0 &&
        psc_same_name(definition->pmu, pmu->core & CORES_INTEL_SMALL ? "cpu_atom" : "cpu_core"))
        return true;
    return psc_pmu_answers_to(pmu, definition->pmu) ||
           (pmu->kind == PMU_CORE && psc_same_name(definition->pmu, "cpu"));
}

static int fill(struct psc_lookup *lookup, struct psc_event_encoding *encoding,
                const struct psc_definition *definition)
{
    encoding->config1 = definition->config[1];
    encoding->config2 = definition->config[2];
    const int error = definition->terms ? psc_apply_terms(lookup, encoding, definition->terms) : 0;
    encoding->scale *= definition->scale;
    return error ? error : psc_lookup_unit(lookup, definition->unit);
}

static int add_by_type(struct psc_lookup *lookup, const struct psc_definition *definition)
{
    if (psc_lookup_add_typed(lookup, definition->type, definition->config[0]) < 0)
        return -ENOMEM;
    PSC_EACH (encoding, &lookup->event->encodings) {
        const int error = fill(lookup, encoding, definition);
        if (error)
            return error;
    }
    return FOUND;
}

/* Each PMU takes the latest definition that is for it. */
static int add_for_pmu(struct psc_lookup *lookup, const struct psc_pmu *pmu,
                       const struct psc_definition *definition)
{
    for (; definition && !definition->is_metric && !definition->has_type;
         definition = psc_catalog_older(lookup->catalog, definition)) {
        if (psc_definition_fits(definition, pmu)) {
            struct psc_event_encoding *encoding = psc_lookup_add(lookup, pmu, definition->config[0]);
            return encoding ? fill(lookup, encoding, definition) : -ENOMEM;
        }
    }
    return 0;
}

int psc_find_defined(struct psc_lookup *lookup, const char *name)
{
    const struct psc_definition *latest = psc_catalog_find(lookup->catalog, name);
    if (!latest || latest->is_metric)
        return 0;
    if (latest->has_type)
        return add_by_type(lookup, latest);
    const struct psc_pmu *pmu;
    int error = 0;
    const bool is_core = !latest->pmu || psc_after(latest->pmu, "cpu") || psc_after(latest->pmu, "armv");
    for (size_t i = 0; !error && (is_core || lookup->only) && (pmu = psc_lookup_core(lookup, i)); i++)
        error = add_for_pmu(lookup, pmu, latest);
    for (size_t i = 0; !error && !is_core && !lookup->only && (pmu = psc_host_pmu_at(lookup->host, i)); i++)
        error = psc_definition_fits(latest, pmu) ? add_for_pmu(lookup, pmu, latest) : 0;
    if (error || lookup->event->encodings.count)
        return error ? error : FOUND;
    return lookup->only ? 0
                        : psc_lookup_unavailable(lookup, "it is for the PMU %s, which this machine lacks",
                                                 latest->pmu);
}

int psc_each_defined(const psc_catalog *catalog, name_fn *visit, void *context)
{
    PSC_EACH (definition, &catalog->definitions) {
        if (definition->is_metric || psc_catalog_find(catalog, definition->name) != definition)
            continue;
        const char *pmu = definition->pmu ? definition->pmu : "cpu";
        if (definition->has_type)
            pmu = psc_host_pmu_or_stand_in(catalog->host, definition->type)->name;
        const int result = visit(context, &(struct psc_known_name){.name = definition->name,
                                                                   .pmu = pmu,
                                                                   .description = definition->description,
                                                                   .is_defined = true});
        if (result)
            return result;
    }
    return 0;
}
