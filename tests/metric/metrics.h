/* Computing a metric from counts that a test makes up. */
#ifndef PSC_TESTS_METRICS_H
#define PSC_TESTS_METRICS_H

#include "event/hosts.h"
#include "metric/metric.h"

#define COUNT(name_, ...) \
    { \
        .name = (name_), .status = PSC_VALUE_EXACT, .coverage = 1, .value = __VA_ARGS__ \
    }

/* `counts` ends with one that has no name, and holds every input. The note lasts until the next call. */
static inline psc_value compute(const psc_catalog *catalog, const char *name, const psc_value *counts)
{
    static char note[256];
    struct psc_metric *metric = psc_metric_new(catalog, name);
    assert_made(metric);
    psc_value inputs[16], result;
    assert_true(psc_metric_input_count(metric) <= 16);
    for (size_t i = 0; i < psc_metric_input_count(metric); i++) {
        const psc_value *count = counts;
        while (count->name && strcmp(count->name, psc_metric_input(metric, i)) != 0)
            count++;
        if (!count->name)
            fail_msg("%s has the input %s", name, psc_metric_input(metric, i));
        inputs[i] = *count;
    }
    psc_metric_evaluate(metric, inputs, &result);
    snprintf(note, sizeof note, "%s", result.note);
    result.note = note;
    result.name = result.unit = NULL;
    psc_metric_free(metric);
    return result;
}

#endif
