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

size_t psc_result_warning_count(const psc_result *result)
{
    return result ? result->warnings.count : 0;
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

/* `part` is 0 for the whole, which the parts follow in memory. */
static psc_value mean_of(psc_result *const *runs, size_t count, size_t part, size_t index, double *numbers)
{
    psc_value mean = runs[0][part].values[index];
    double sum = 0, raw_sum = 0, run_time = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        const psc_value *value = &runs[i][part].values[index];
        psc_value_take_worse_standing(&mean, value);
        sum += numbers[i] = value->value;
        raw_sum += (double)value->raw;
        run_time += (double)value->run_time;
    }
    mean.value = sum / (double)count;
    mean.raw = (uint64_t)fmin(round(raw_sum / (double)count), nextafter(0x1p64, 0));
    mean.run_time = (uint64_t)(run_time / (double)count);
    for (size_t i = 0; i < count; i++)
        squares += pow(numbers[i] - mean.value, 2);
    mean.spread = count > 1 ? sqrt(squares / (double)(count - 1) / (double)count) : NAN;
    return mean;
}

static int fill_mean(psc_result *whole, size_t part, psc_result *const *runs, size_t count)
{
    psc_result *mean = &whole[part];
    mean->runs = whole->runs + part * whole->count * count;
    mean->run_count = count;
    if (runs[0]->machine && !(mean->machine = psc_strset_intern(&whole->strings, runs[0]->machine)))
        return -ENOMEM;
    mean->cpu_seconds = 0;
    for (size_t i = 0; i < count; i++)
        mean->cpu_seconds += runs[i][part].cpu_seconds / (double)count;
    if (part) {
        mean->scope = runs[0][part].scope;
        mean->scope.elapsed = NAN;
        if (!(mean->scope.name = psc_strset_intern(&whole->strings, mean->scope.name)))
            return -ENOMEM;
    }
    int error = 0;
    for (size_t i = 0; !error && i < mean->count; i++) {
        mean->values[i] = mean_of(runs, count, part, i, mean->runs + i * count);
        error = psc_value_intern(&mean->values[i], &whole->strings);
    }
    return error;
}

static bool have_same_parts(const psc_result *a, const psc_result *b)
{
    if (!psc_result_is_split(a) || !psc_result_is_split(b) || a->part_count != b->part_count)
        return false;
    for (size_t i = 0; i < a->part_count; i++) {
        if (strcmp(a->parts[i].scope.name, b->parts[i].scope.name) != 0)
            return false;
    }
    return true;
}

psc_result *psc_result_mean(psc_result *const *runs, size_t count)
{
    if (!runs || count == 0)
        return psc_fail_null(EINVAL, "cannot take the mean of no runs");
    bool keeps_parts = true;
    for (size_t i = 0; i < count; i++) {
        if (!runs[i] || !have_same_names(runs[0], runs[i]))
            return psc_fail_null(EINVAL, "cannot take the mean: run %zu does not have the values of run 0",
                                 i);
        keeps_parts = keeps_parts && have_same_parts(runs[0], runs[i]);
    }
    psc_result *mean = psc_result_new(runs[0]->count, keeps_parts ? runs[0]->part_count : 0);
    if (mean)
        mean->runs = psc_calloc(count, (1 + mean->part_count) * mean->count * sizeof *mean->runs);
    int error = mean && mean->runs ? 0 : -ENOMEM;
    for (size_t part = 0; !error && part <= mean->part_count; part++)
        error = fill_mean(mean, part, runs, count);
    for (size_t i = 0; !error && i < count; i++)
        error = psc_warnings_append(&mean->warnings, &runs[i]->warnings);
    if (!error && !keeps_parts && psc_result_is_split(runs[0]))
        error =
            psc_result_add_warning(mean, "the runs had different parts, so this is the mean of their totals");
    if (!error)
        return mean;
    psc_result_free(mean);
    return NULL;
}
