/* Metrics in a catalog: finding them, and defining them without errors or cycles. */
#include "base/ascii.h"
#include "base/guard.h"
#include "base/options.h"
#include "metric/internal.h"

#include <stdio.h>
#include <string.h>

static const struct psc_definition *for_core_type(const psc_catalog *catalog,
                                                  const struct psc_definition *metric, const char *pmu)
{
    for (; metric && metric->is_metric; metric = psc_catalog_older(catalog, metric)) {
        if (!metric->pmu || psc_same_name(metric->pmu, pmu))
            return metric;
    }
    return NULL;
}

/* "cpu_atom/NAME/" */
static const struct psc_definition *find_qualified(const psc_catalog *catalog, const char *name)
{
    char copy[PSC_MAX_NAME_LENGTH + 1], *rest = copy;
    snprintf(copy, sizeof copy, "%s", name);
    const char *pmu = strsep(&rest, "/"), *bare = strsep(&rest, "/");
    const struct psc_definition *metric =
        rest && !*rest ? for_core_type(catalog, psc_catalog_find(catalog, bare), pmu) : NULL;
    return metric && metric->pmu ? metric : NULL;
}

bool psc_metric_find(const psc_catalog *catalog, const char *name, const char *pmu,
                     struct psc_found_metric *found)
{
    const bool is_qualified = strchr(name, '/');
    const struct psc_definition *latest =
        is_qualified ? find_qualified(catalog, name) : psc_catalog_find(catalog, name);
    if (!latest || !latest->is_metric)
        return !latest && psc_metric_find_built_in(catalog, name, found);
    const struct psc_definition *preferred =
        is_qualified ? NULL : for_core_type(catalog, latest, pmu ? pmu : "cpu_core");
    *found = (struct psc_found_metric){.defined = preferred ? preferred : latest};
    found->definition = *found->defined;
    if (!pmu && !is_qualified && found->definition.pmu && psc_host_describe(catalog->host)->is_hybrid)
        found->note = psc_same_name(found->definition.pmu, "cpu_atom") ? "it describes the small cores only"
                                                                       : "it describes the big cores only";
    return true;
}

bool psc_catalog_has_metric(const psc_catalog *catalog, const char *name)
{
    struct psc_found_metric found;
    return name && psc_metric_find(catalog, name, NULL, &found);
}

int psc_each_metric(const psc_catalog *catalog, name_fn *visit, void *context)
{
    int result = 0;
    const struct psc_built_in_metric *built_in;
    for (size_t i = 0; !result && (built_in = psc_built_in_metric_at(i)); i++)
        result = visit(context, &(struct psc_known_name){.name = built_in->name,
                                                         .pmu = "metric",
                                                         .description = built_in->description});
    for (size_t i = 0; !result && i < catalog->definitions.count; i++) {
        const struct psc_definition *metric = &catalog->definitions.items[i];
        if (metric->is_metric && psc_catalog_find(catalog, metric->name) == metric)
            result = visit(context, &(struct psc_known_name){.name = metric->name,
                                                             .pmu = "metric",
                                                             .description = metric->description,
                                                             .is_defined = true});
    }
    return result;
}

/* A depth-first walk that parses each formula once. */
struct checker {
    const psc_catalog *catalog;
    const struct psc_definition *path[PSC_MAX_FORMULA_DEPTH + 1];
    size_t depth;
    const struct psc_definition *culprit;
};

static int refuse_cycle(const struct checker *checker, size_t first)
{
    char names[PSC_MESSAGE_SIZE] = "";
    for (size_t i = first, used = 0; i < checker->depth && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%.100s -> ", checker->path[i]->name);
    const char *name = checker->path[first]->name;
    return psc_fail(ELOOP, "metric '%.100s' uses itself, in the cycle %s%.100s", name, names, name);
}

static int check_metric(struct checker *checker, const struct psc_definition *metric)
{
    if (metric->sound_in == checker->catalog->check_count)
        return 0;
    checker->culprit = metric;
    for (size_t i = 0; i < checker->depth; i++) {
        if (checker->path[i] == metric)
            return refuse_cycle(checker, i);
    }
    if (checker->depth == PSC_COUNT_OF(checker->path))
        return psc_fail(E2BIG, "metric '%.200s' uses metrics more than %d deep", checker->path[0]->name,
                        PSC_MAX_FORMULA_DEPTH);
    struct psc_formula formula;
    int error = psc_formula_parse(&formula, metric);
    checker->path[checker->depth++] = metric;
    for (size_t i = 0; !error && i < formula.count; i++) {
        struct psc_found_metric used;
        if (formula.items[i].operation == STEP_NAME &&
            psc_metric_find(checker->catalog, formula.items[i].name, metric->pmu, &used) && used.defined)
            error = check_metric(checker, used.defined);
    }
    checker->depth--;
    psc_formula_release(&formula);
    if (!error)
        ((struct psc_definition *)psc_unconst(metric))->sound_in = checker->catalog->check_count;
    return error;
}

int psc_catalog_adopt_checked(psc_catalog *catalog, struct psc_definitions *list, size_t *culprit)
{
    const size_t first = catalog->definitions.count;
    struct checker checker = {.catalog = catalog};
    int error = psc_catalog_adopt(catalog, list);
    catalog->check_count++;
    *culprit = SIZE_MAX;
    for (size_t i = first; !error && i < catalog->definitions.count; i++) {
        error = catalog->definitions.items[i].is_metric
                    ? check_metric(&checker, &catalog->definitions.items[i])
                    : 0;
        if (error) {
            const size_t index = (size_t)(checker.culprit - catalog->definitions.items);
            *culprit = (index >= first ? index : i) - first;
        }
    }
    if (error)
        psc_catalog_truncate(catalog, first);
    return error;
}

int psc_catalog_define_metric(psc_catalog *catalog, const char *name, const psc_metric_definition *definition)
{
    PSC_DEFER_CANCEL();
    psc_metric_definition metric;
    int error = catalog ? psc_options_read(&metric, definition)
                        : psc_fail(EINVAL, "cannot define a metric: the catalog is NULL");
    if (error)
        return error;
    const bool has_formula = metric.formula && *metric.formula, has_inputs = metric.inputs && *metric.inputs;
    if (has_formula ? metric.compute || has_inputs : !metric.compute || !has_inputs)
        return psc_fail(EINVAL, "a metric needs either a formula, or inputs and a function");
    const struct psc_definition own = {
        .name = name,
        .description = metric.description,
        .unit = metric.unit,
        .is_metric = true,
        .formula = metric.formula,
        .inputs = metric.inputs,
        .compute = metric.compute,
        .context = metric.context,
    };
    struct psc_definitions list = {0};
    size_t culprit;
    error = psc_definitions_add(&list, &own);
    if (!error)
        error = psc_catalog_adopt_checked(catalog, &list, &culprit);
    psc_definitions_release(&list);
    return error;
}

static int check_name(const psc_catalog *catalog, const char *name)
{
    if (psc_catalog_has_metric(catalog, name)) {
        struct psc_metric *metric = psc_metric_new(catalog, name);
        if (!metric)
            return psc_negative_errno();
        psc_metric_free(metric);
        return 0;
    }
    struct psc_event event;
    const int error = psc_event_resolve(catalog, name, &event);
    psc_event_release(&event);
    return error;
}

int psc_catalog_check(const psc_catalog *catalog, const char *name)
{
    if (!name)
        return psc_fail(EINVAL, "the name of an event or metric is missing");
    PSC_DEFER_CANCEL();
    psc_catalog *own = psc_catalog_retain(catalog);
    const int error = own ? check_name(own, name) : psc_negative_errno();
    psc_catalog_free(own);
    return error;
}
