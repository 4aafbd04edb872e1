#include "count/result.h"

#include <string.h>

psc_result *psc_result_new(size_t count, size_t part_count)
{
    psc_result *results = psc_calloc(1 + part_count, sizeof *results);
    psc_value *values = results ? psc_calloc((1 + part_count) * count, sizeof *values) : NULL;
    if (!values) {
        free(results);
        return NULL;
    }
    for (size_t i = 0; i <= part_count; i++)
        results[i] = (psc_result){
            .values = values + i * count, .count = count, .scope = PSC_WHOLE_SCOPE, .cpu_seconds = NAN};
    results->parts = results + 1;
    results->part_count = part_count;
    return results;
}

void psc_result_free(psc_result *result)
{
    if (!result)
        return;
    free(result->values);
    free(result->runs);
    psc_strset_release(&result->strings);
    psc_warnings_release(&result->warnings);
    free(result);
}

int psc_refuse_null(const char *what)
{
    return psc_fail(EINVAL, "the %s is NULL%s%s", what, *psc_last_error() ? "; before that: " : "",
                    psc_last_error());
}

size_t psc_result_count(const psc_result *result)
{
    return result ? result->count : 0;
}

const psc_value *psc_result_at(const psc_result *result, size_t index)
{
    return result && index < result->count ? &result->values[index] : NULL;
}

const psc_value *psc_result_find(const psc_result *result, const char *name)
{
    if (!result)
        return psc_refuse_null("result"), NULL;
    if (!name)
        return psc_fail_null(EINVAL, "cannot find a value: the name is NULL");
    for (size_t i = 0; i < result->count; i++) {
        if (strcmp(result->values[i].name, name) == 0)
            return &result->values[i];
    }
    return psc_fail_null(ENOENT, "the result has no value '%s'; spell it as it was added", name);
}

size_t psc_result_part_count(const psc_result *result)
{
    return result ? result->part_count : 0;
}

const psc_result *psc_result_part(const psc_result *result, size_t index)
{
    return result && index < result->part_count ? &result->parts[index] : NULL;
}

const psc_result_scope *psc_result_describe(const psc_result *result)
{
    return result ? &result->scope : (psc_refuse_null("result"), NULL);
}

const char *psc_result_warning(const psc_result *result, size_t index)
{
    return result ? psc_warnings_at(&result->warnings, index) : NULL;
}

int psc_result_add_warning(psc_result *result, const char *warning)
{
    if (!result || !warning)
        return psc_refuse_null(result ? "warning" : "result");
    int error = psc_warn(&result->warnings, "%s", warning);
    for (size_t i = 0; !error && i < (1 + result->part_count) * result->count; i++) { /* the parts' follow */
        if (psc_value_is_known(&result->values[i]))
            error = psc_value_add_note(&result->values[i], warning, &result->strings);
    }
    return error;
}

double psc_result_rate(const psc_result *result, size_t index)
{
    const psc_value *value = &result->values[index];
    const bool is_count = value->kind == PSC_KIND_EVENT && !*value->unit;
    return is_count && result->cpu_seconds > 0 ? value->value / result->cpu_seconds : NAN;
}

int psc_value_intern(psc_value *value, struct psc_strset *strings)
{
    value->name = psc_strset_intern(strings, value->name);
    value->unit = psc_strset_intern(strings, value->unit);
    value->note = psc_strset_intern(strings, value->note);
    return value->name && value->unit && value->note ? 0 : -ENOMEM;
}

int psc_value_add_note(psc_value *value, const char *note, struct psc_strset *strings)
{
    if (strstr(value->note, note))
        return 0;
    char *joined = psc_strprintf("%s%s%s", value->note, *value->note ? "; " : "", note);
    const char *kept = joined ? psc_strset_intern(strings, joined) : NULL;
    free(joined);
    if (!kept)
        return -ENOMEM;
    value->note = kept;
    return 0;
}

static bool have_same_names(const psc_result *a, const psc_result *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        if (strcmp(a->values[i].name, b->values[i].name) != 0)
            return false;
    }
    return a->count == b->count;
}

static psc_value mean_of(psc_result *const *runs, size_t count, size_t index)
{
    psc_value mean = runs[0]->values[index];
    double sum = 0, raw_sum = 0, run_time = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        psc_value_take_worse_standing(&mean, &runs[i]->values[index]);
        sum += runs[i]->values[index].value;
        raw_sum += (double)runs[i]->values[index].raw;
        run_time += (double)runs[i]->values[index].run_time;
    }
    mean.run_time = (uint64_t)(run_time / (double)count);
    mean.value = sum / (double)count;
    mean.raw = (uint64_t)fmin(round(raw_sum / (double)count), nextafter(0x1p64, 0));
    for (size_t i = 0; i < count; i++)
        squares += pow(runs[i]->values[index].value - mean.value, 2);
    mean.spread = count > 1 ? sqrt(squares / (double)(count - 1) / (double)count) : NAN;
    return mean;
}

static int keep_runs(psc_result *mean, psc_result *const *runs, size_t count)
{
    if (!(mean->runs = psc_calloc(count, mean->count * sizeof *mean->runs)))
        return -ENOMEM;
    mean->run_count = count;
    mean->cpu_seconds = 0;
    for (size_t run = 0; run < count; run++) {
        mean->cpu_seconds += runs[run]->cpu_seconds / (double)count;
        for (size_t i = 0; i < mean->count; i++)
            mean->runs[i * count + run] = runs[run]->values[i].value;
    }
    return 0;
}

psc_result *psc_result_mean(psc_result *const *runs, size_t count)
{
    if (!runs || count == 0)
        return psc_fail_null(EINVAL, "cannot take the mean of no runs");
    for (size_t i = 0; i < count; i++) {
        if (!runs[i] || !have_same_names(runs[0], runs[i]))
            return psc_fail_null(EINVAL, "cannot take the mean: run %zu does not have the values of run 0",
                                 i);
    }
    psc_result *mean = psc_result_new(runs[0]->count, 0);
    int error = mean ? keep_runs(mean, runs, count) : -ENOMEM;
    for (size_t i = 0; !error && i < mean->count; i++) {
        mean->values[i] = mean_of(runs, count, i);
        error = psc_value_intern(&mean->values[i], &mean->strings);
    }
    for (size_t i = 0; !error && i < count; i++)
        error = psc_warnings_append(&mean->warnings, &runs[i]->warnings);
    if (!error)
        return mean;
    psc_result_free(mean);
    return NULL;
}
