/* The JSON of `stat`, plain or with details. */
#include "compare/sources.h"

#include <math.h>
#include <string.h>

static double number_of(const json_t *json)
{
    return json_is_number(json) ? json_number_value(json) : NAN;
}

static uint8_t source_of(const char *name)
{
    for (uint8_t source = PSC_FROM_PROC; name && source > PSC_FROM_DEFAULT; source--) {
        if (strcmp(name, psc_value_source_name(source)) == 0)
            return source;
    }
    return PSC_FROM_DEFAULT;
}

/* `stat` leaves out the runs that failed, unless all did, and says so in each value's note. */
static int note_failed_runs(psc_comparison *comparison, const char *note)
{
    const char *words = note ? strstr(note, " runs failed") : NULL;
    if (!words)
        return 0;
    if (!strstr(words, "left out")) {
        comparison->flaws[comparison->side] = "has only runs that failed or were interrupted";
        return 0;
    }
    return psc_warn(&comparison->warnings, "%.300s: some runs failed or were interrupted, and are left out",
                    comparison->labels[comparison->side]);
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
                       .this_thread_only = json_is_true(json_object_get(standing, "this_thread_only")),
                       .source = source_of(json_string_value(json_object_get(standing, "source")))};
    struct psc_row *row = psc_comparison_note(comparison, name, &value);
    if (!row || note_failed_runs(comparison, value.note) < 0)
        return psc_negative_errno();
    row->drift = psc_repeats_itself(name) ? 0 : PSC_SERIES_DRIFT;
    const json_t *runs = json_object_get(standing, "runs");
    comparison->run = 0;
    int error = json_array_size(runs) ? 0 : psc_comparison_add_as(comparison, name, &value);
    for (; !error && comparison->run < json_array_size(runs); comparison->run++) {
        value.value = number_of(json_array_get(runs, comparison->run));
        error = psc_comparison_add_as(comparison, name, &value);
    }
    return error;
}

static const json_t *amount_of(const json_t *entry)
{
    return json_is_object(entry) ? json_object_get(entry, "value") : entry;
}

/* As the default hardware events are without a PMU. */
static bool is_unknown_in_both(json_t *const *files, const char *name)
{
    return json_is_null(amount_of(json_object_get(files[PSC_BEFORE], name))) &&
           json_is_null(amount_of(json_object_get(files[PSC_AFTER], name)));
}

int psc_compare_add_stat(psc_comparison *comparison, json_t *const *files, const char **machine)
{
    json_t *json = files[comparison->side];
    const json_t *caveats = json_object_get(json, "caveats");
    const char *name;
    json_t *entry;
    json_object_foreach(json, name, entry)
    {
        if (entry == caveats)
            continue;
        const json_t *standing = json_is_object(entry) ? entry : json_object_get(caveats, name);
        const json_t *amount = amount_of(entry);
        if (!json_is_number(amount) && !json_is_null(amount))
            return psc_fail(
                EINVAL,
                "'%s' is not a result of `stat`, a region report or a recording: '%.100s' is no count",
                comparison->labels[comparison->side], name);
        if (!*machine)
            *machine = json_string_value(json_object_get(standing, "machine"));
        const bool is_left_out = !psc_is_compared(comparison, name) ||
                                 (!comparison->options.events && is_unknown_in_both(files, name));
        const int error = is_left_out ? 0 : add_value(comparison, name, amount, standing);
        if (error)
            return error;
    }
    return 0;
}
