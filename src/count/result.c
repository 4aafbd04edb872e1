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
        results[i] = (psc_result){.values = values + i * count, .count = count, .scope = PSC_WHOLE_SCOPE};
    results->parts = results + 1;
    results->part_count = part_count;
    return results;
}

void psc_result_free(psc_result *result)
{
    if (!result)
        return;
    free(result->values);
    psc_pool_release(&result->strings);
    psc_warnings_release(&result->warnings);
    free(result);
}

size_t psc_result_count(const psc_result *result)
{
    return result->count;
}

const psc_value *psc_result_at(const psc_result *result, size_t index)
{
    return index < result->count ? &result->values[index] : NULL;
}

const psc_value *psc_result_find(const psc_result *result, const char *name)
{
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
    return result->part_count;
}

const psc_result *psc_result_part(const psc_result *result, size_t index)
{
    return index < result->part_count ? &result->parts[index] : NULL;
}

const psc_result_scope *psc_result_describe(const psc_result *result)
{
    return &result->scope;
}

const char *psc_result_warning(const psc_result *result, size_t index)
{
    return psc_warnings_at(&result->warnings, index);
}

int psc_value_add_note(psc_value *value, const char *note, struct pool *pool)
{
    if (strstr(value->note, note))
        return 0;
    char *joined = psc_strprintf("%s%s%s", value->note, *value->note ? "; " : "", note);
    const char *kept = joined ? psc_pool_keep(pool, joined) : NULL;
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
    double sum = 0, raw_sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        psc_value_take_worse_standing(&mean, &runs[i]->values[index]);
        sum += runs[i]->values[index].value;
        raw_sum += (double)runs[i]->values[index].raw;
    }
    mean.value = sum / (double)count;
    mean.raw = (uint64_t)fmin(round(raw_sum / (double)count), nextafter(0x1p64, 0));
    for (size_t i = 0; i < count; i++)
        squares += pow(runs[i]->values[index].value - mean.value, 2);
    mean.spread = count > 1 ? sqrt(squares / (double)(count - 1) / (double)count) : NAN;
    return mean;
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
    int error = mean ? 0 : -ENOMEM;
    for (size_t i = 0; !error && i < mean->count; i++) {
        mean->values[i] = mean_of(runs, count, i);
        error = psc_pool_adopt(&mean->strings, &mean->values[i]);
    }
    for (size_t i = 0; !error && i < count; i++)
        error = psc_warnings_append(&mean->warnings, &runs[i]->warnings);
    if (!error)
        return mean;
    psc_result_free(mean);
    return NULL;
}
