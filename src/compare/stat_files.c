/* The JSON of `stat`, plain or with details. */
#include "compare/sources.h"

#include <math.h>
#include <string.h>

static double number_of(const json_t *json)
{
    return json_is_number(json) ? json_number_value(json) : NAN;
}

/* In the plain form, `standing` is the value's entry under "caveats", or NULL. */
static int add_value(psc_comparison *comparison, const char *name, const json_t *amount,
                     const json_t *standing)
{
    const char *kind = json_string_value(json_object_get(standing, "kind"));
    psc_value value = {.name = name,
                       .unit = json_string_value(json_object_get(standing, "unit")),
                       .note = json_string_value(json_object_get(standing, "note")),
                       .value = number_of(amount),
                       .status = PSC_VALUE_EXACT,
                       .kind = !kind || strcmp(kind, "metric") == 0 ? PSC_KIND_METRIC : PSC_KIND_EVENT,
                       .user_only = json_is_true(json_object_get(standing, "user_only")),
                       .this_thread_only = json_is_true(json_object_get(standing, "this_thread_only"))};
    const json_t *runs = json_object_get(standing, "runs");
    comparison->run = 0;
    int error = json_array_size(runs) ? 0 : psc_comparison_add_as(comparison, name, &value);
    for (; !error && comparison->run < json_array_size(runs); comparison->run++) {
        value.value = number_of(json_array_get(runs, comparison->run));
        error = psc_comparison_add_as(comparison, name, &value);
    }
    return error;
}

int psc_compare_add_stat(psc_comparison *comparison, json_t *json, const char **machine)
{
    const json_t *caveats = json_object_get(json, "caveats");
    const char *name;
    json_t *entry;
    json_object_foreach(json, name, entry)
    {
        if (entry == caveats)
            continue;
        const json_t *standing = json_is_object(entry) ? entry : json_object_get(caveats, name);
        const json_t *amount = json_is_object(entry) ? json_object_get(entry, "value") : entry;
        if (!json_is_number(amount) && !json_is_null(amount))
            return psc_fail(
                EINVAL,
                "'%s' is not a result of `stat`, a region report or a recording: '%.100s' is no count",
                comparison->labels[comparison->side], name);
        if (!*machine)
            *machine = json_string_value(json_object_get(standing, "machine"));
        const int error = add_value(comparison, name, amount, standing);
        if (error)
            return error;
    }
    return 0;
}
