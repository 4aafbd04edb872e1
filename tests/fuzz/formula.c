/* Each line of any text as the formula of a metric a, b, c... A saved metric must compute the same. */
#include "describe_names.h"

#include "metric/saved.h"

#include <math.h>

/* An input's value depends on its name alone, so that their order does not matter. */
static double evaluate(const struct psc_metric *metric)
{
    static psc_value inputs[PSC_MAX_METRIC_INPUTS];
    for (size_t i = 0; i < psc_metric_input_count(metric); i++)
        inputs[i] = (psc_value){.value = (double)(strlen(psc_metric_input(metric, i)) % 6),
                                .coverage = 1,
                                .status = PSC_VALUE_EXACT};
    psc_value result;
    psc_metric_evaluate(metric, inputs, &result);
    if (isfinite(result.value) != (result.status == PSC_VALUE_EXACT))
        abort();
    return result.value;
}

static void save_and_compare(const struct psc_metric *metric)
{
    const double value = evaluate(metric);
    char *text;
    if (psc_metric_save(metric, &text) < 0)
        abort();
    struct psc_metric *copy = text ? psc_metric_restore("copy", text) : NULL;
    if (text && (!copy || (isnan(value) ? !isnan(evaluate(copy)) : evaluate(copy) != value)))
        abort();
    psc_metric_free(copy);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    psc_catalog *catalog = new_catalog(3);
    char *text = as_text(data, size), *rest = text;
    for (char name[] = "a"; rest && *name <= 'h'; ++*name) {
        const char *formula = strsep(&rest, "\n");
        if (psc_catalog_define_metric(catalog, name, PSC_OPTS(psc_metric_definition, .formula = formula)) < 0)
            continue;
        struct psc_metric *metric = psc_metric_new(catalog, name);
        if (metric)
            save_and_compare(metric);
        psc_metric_free(metric);
    }
    free(text);
    psc_catalog_free(catalog);
    return 0;
}
