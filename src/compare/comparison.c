#include "compare/comparison.h"

#include "base/number.h"
#include "base/options.h"
#include "base/value.h"

#include <math.h>
#include <string.h>

enum { MAX_ROWS = 100000 };

psc_comparison *psc_comparison_new(const char *before, const char *after, const psc_compare_options *options)
{
    if (!before || !after)
        return psc_fail_null(EINVAL, "cannot compare: one of the two sides is NULL");
    psc_comparison *comparison = psc_calloc(1, sizeof *comparison);
    if (!comparison)
        return NULL;
    int error = psc_options_read(&comparison->options, options);
    comparison->options.has_gate |= comparison->options.fail_above > 0;
    if (!error && !(comparison->options.fail_above >= 0 && comparison->options.time_limit >= 0))
        error = psc_fail(EINVAL, "cannot compare: fail_above and time_limit must not be negative");
    if (!error && (!(comparison->labels[PSC_BEFORE] = psc_strset_intern(&comparison->strings, before)) ||
                   !(comparison->labels[PSC_AFTER] = psc_strset_intern(&comparison->strings, after))))
        error = -ENOMEM;
    return psc_comparison_or_null(comparison, error);
}

psc_comparison *psc_comparison_or_null(psc_comparison *comparison, int error)
{
    if (!error)
        return comparison;
    psc_comparison_free(comparison);
    errno = -error;
    return NULL;
}

const char *psc_comparison_format(psc_comparison *comparison, const char *format, ...)
{
    char text[PSC_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    psc_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return psc_strset_intern(&comparison->strings, text);
}

/* A name may have commas of its own. */
bool psc_is_listed(const char *list, const char *name)
{
    const size_t length = strlen(name);
    for (const char *at = list; at && length && (at = strstr(at, name)); at++) {
        if ((at == list || at[-1] == ',') && (at[length] == ',' || at[length] == '\0'))
            return true;
    }
    return false;
}

/* Every event and time is a cost, and so are most metrics. */
static bool is_higher_better(const psc_comparison *comparison, const char *name)
{
    static const char *const words[] = {"instructions-per-cycle", "hit-ratio", "retiring", "gigahertz",
                                        "cpus-utilized",          "flops",     "bandwidth"};
    for (size_t i = 0; i < PSC_COUNT_OF(words); i++) {
        const size_t length = strlen(name), ending = strlen(words[i]);
        if (length >= ending && strcasecmp(name + length - ending, words[i]) == 0)
            return true;
    }
    return strcasecmp(name, "ipc") == 0 || psc_is_listed(comparison->options.higher_is_better, name);
}

static struct psc_row *find_or_add_row(psc_comparison *comparison, const char *name)
{
    if (comparison->rows.count == MAX_ROWS)
        return psc_fail_null(E2BIG, "cannot compare more than %d values", MAX_ROWS);
    const int64_t index =
        psc_array_reserve(&comparison->rows, 1) < 0 ? -1 : psc_strset_add(&comparison->names, name);
    if (index < 0)
        return NULL;
    if ((size_t)index == comparison->rows.count)
        comparison->rows.items[comparison->rows.count++] =
            (struct psc_row){.change = {.name = comparison->names.strings.items[index], .note = ""}};
    return &comparison->rows.items[index];
}

struct psc_row *psc_comparison_note(psc_comparison *comparison, const char *name, const psc_value *value)
{
    struct psc_row *row = find_or_add_row(comparison, name);
    if (!row)
        return NULL;
    struct psc_measured *side = &row->sides[comparison->side];
    row->change.unit = side->unit = psc_strset_intern(&comparison->strings, value->unit ? value->unit : "");
    row->change.higher_is_better =
        value->kind == PSC_KIND_METRIC && is_higher_better(comparison, value->name);
    row->change.higher_is_better |= psc_is_listed(comparison->options.higher_is_better, value->name);
    side->user_only |= value->user_only;
    side->this_thread_only |= value->this_thread_only;
    side->source = value->source;
    if (psc_value_is_known(value) && isfinite(value->value))
        return side->unit ? row : NULL;
    side->why_unknown =
        psc_strset_intern(&comparison->strings,
                          value->note && *value->note ? value->note : psc_status_name(PSC_VALUE_NOT_COUNTED));
    return side->unit && side->why_unknown ? row : NULL;
}

int psc_comparison_add_as(psc_comparison *comparison, const char *name, const psc_value *value)
{
    if (comparison->is_warming_up)
        return 0;
    struct psc_row *row = psc_comparison_note(comparison, name, value);
    if (!row)
        return psc_negative_errno();
    struct psc_measured *side = &row->sides[comparison->side];
    while (side->runs.count <= comparison->run) {
        if (psc_array_push(&side->runs, NAN) < 0)
            return -ENOMEM;
    }
    side->runs.items[comparison->run] = psc_value_is_known(value) ? value->value : NAN;
    return 0;
}

int psc_comparison_add(psc_comparison *comparison, const psc_value *value)
{
    if (!comparison || !comparison->is_running || !value || !value->name)
        return psc_fail(EINVAL, "cannot add to a comparison: give it a value with a name, from within a run");
    return psc_comparison_add_as(comparison, value->name, value);
}

int psc_comparison_check_machines(psc_comparison *comparison, const char *before, const char *after)
{
    if (!before || !after || strcmp(before, after) == 0)
        return 0;
    return psc_warn(&comparison->warnings,
                    "these come from different machines (%.300s, and %.300s), which may be all that changed",
                    before, after);
}

const psc_change *psc_comparison_row(const psc_comparison *comparison, size_t index)
{
    return comparison && index < comparison->rows.count ? &comparison->rows.items[index].change : NULL;
}

size_t psc_comparison_row_count(const psc_comparison *comparison)
{
    return comparison ? comparison->rows.count : 0;
}

const char *psc_comparison_warning(const psc_comparison *comparison, size_t index)
{
    return comparison ? psc_warnings_at(&comparison->warnings, index) : NULL;
}

size_t psc_comparison_warning_count(const psc_comparison *comparison)
{
    return comparison ? comparison->warnings.count : 0;
}

void psc_comparison_free(psc_comparison *comparison)
{
    if (!comparison)
        return;
    PSC_EACH (row, &comparison->rows) {
        psc_array_release(&row->sides[PSC_BEFORE].runs);
        psc_array_release(&row->sides[PSC_AFTER].runs);
    }
    psc_array_release(&comparison->rows);
    psc_strset_release(&comparison->names);
    psc_strset_release(&comparison->strings);
    psc_warnings_release(&comparison->warnings);
    psc_compared_tree_release(&comparison->calls);
    free(comparison);
}
