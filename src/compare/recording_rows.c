/* Two recordings, in total, by function and by field. Rows are matched by name, so a rebuild does no harm. */
#include "base/options.h"
#include "compare/recordings.h"

#include <perfscope/memory_report.h>

#include <math.h>

/* Rows that are too small to matter would only widen the intervals of the others. */
static const double smallest_share = 0.01;

/* What a name weighs on each side. */
struct sum {
    double weights[PSC_SIDES];
    uint64_t samples[PSC_SIDES];
};

struct sums {
    struct psc_strset names;
    PSC_ARRAY(struct sum) items;
};

static int add_to(struct sums *sums, const char *name, size_t side, double weight, uint64_t samples)
{
    const int64_t index =
        name && psc_array_reserve(&sums->items, 1) == 0 ? psc_strset_add(&sums->names, name) : -1;
    if (index < 0)
        return -ENOMEM;
    if ((size_t)index == sums->items.count)
        sums->items.items[sums->items.count++] = (struct sum){0};
    sums->items.items[index].weights[side] += weight;
    sums->items.items[index].samples[side] += samples;
    return 0;
}

static void release_sums(struct sums *sums)
{
    psc_strset_release(&sums->names);
    psc_array_release(&sums->items);
}

static const char *module_name(const psc_function *function)
{
    return basename(function->module);
}

/*
 * The modules whose samples have names on one side and mostly none on the other, as when the old binary is
 * gone. Each of their functions would look new or gone, so such a module is compared as a whole.
 */
static int find_unmatched_modules(psc_comparison *comparison, const struct psc_recorded_side *sides,
                                  struct psc_strset *unmatched)
{
    struct sums modules = {0}; /* whose weight is that of the named samples, less that of the others */
    int error = 0;
    for (size_t side = 0; side < PSC_SIDES; side++) {
        PSC_EACH (function, &sides[side].event->ranking) {
            const double weight = (double)(*function)->self;
            if (!error)
                error = add_to(&modules, module_name(*function), side,
                               (*function)->has_name ? weight : -weight, 0);
        }
    }
    for (size_t i = 0; !error && i < modules.items.count; i++) {
        const double *weights = modules.items.items[i].weights;
        const char *name = modules.names.strings.items[i];
        const size_t side = weights[PSC_AFTER] < 0;
        if (weights[PSC_BEFORE] * weights[PSC_AFTER] >= 0 ||
            fabs(weights[side]) < smallest_share * (double)sides[side].event->summary.weight)
            continue;
        error =
            psc_strset_add(unmatched, name) < 0
                ? -ENOMEM
                : psc_warn(&comparison->warnings,
                           "%.300s has no names in %.300s, so it is compared as a whole, and fields are not",
                           name, comparison->labels[side]);
    }
    release_sums(&modules);
    return error;
}

/* Without the suffix of a compiler's clone, or the address that stands for a missing name. */
static const char *stable_name(psc_comparison *comparison, const struct psc_strset *unmatched,
                               const psc_function *function)
{
    if (psc_strset_find(unmatched, module_name(function)) != PSC_MAP_NONE)
        return psc_strset_intern(&comparison->strings, module_name(function));
    static const char *const suffixes[] = {" [clone ", ".isra.", ".constprop.", ".part.",
                                           ".cold",    ".llvm.", ".lto_priv.",  "+0x"};
    size_t length = strlen(function->name);
    for (size_t i = 0; i < PSC_COUNT_OF(suffixes); i++) {
        const char *at = strstr(function->name, suffixes[i]);
        if (at && at > function->name && (size_t)(at - function->name) < length)
            length = (size_t)(at - function->name);
    }
    char *name = psc_strndup(function->name, length);
    const char *kept = name ? psc_strset_intern(&comparison->strings, name) : NULL;
    free(name);
    return kept;
}

static int add_functions(psc_comparison *comparison, struct sums *sums, const struct psc_strset *unmatched,
                         const struct psc_event_profile *event, size_t side)
{
    int error = 0;
    for (size_t i = 0; !error && i < event->ranking.count && event->ranking.items[i]->self; i++) {
        const psc_function *function = event->ranking.items[i];
        error = add_to(sums, stable_name(comparison, unmatched, function), side, (double)function->self,
                       function->self_samples);
    }
    return error;
}

static int add_calls(psc_comparison *comparison, const struct psc_strset *unmatched,
                     const struct psc_event_profile *event, size_t side)
{
    uint32_t *callers = psc_calloc(event->tree.max_depth + 2, sizeof *callers);
    if (!callers)
        return -ENOMEM;
    callers[0] = PSC_MAP_NONE;
    int64_t index = 0;
    for (size_t i = 0; index >= 0 && i < event->tree.calls.count; i++) {
        const struct psc_call *call = &event->tree.calls.items[i];
        const char *name = call->function ? stable_name(comparison, unmatched, call->function)
                                          : psc_strset_intern(&comparison->strings, "all");
        index = name ? psc_compared_tree_add(&comparison->calls, callers[call->depth], name) : -ENOMEM;
        if (index >= 0) {
            callers[call->depth + 1] = (uint32_t)index;
            comparison->calls.calls.items[index].weights[side] += call->total;
            comparison->calls.calls.items[index].samples[side] += call->total_samples;
        }
    }
    free(callers);
    return index < 0 ? -ENOMEM : 0;
}

static double mean_weight(const struct psc_event_profile *event)
{
    return (double)event->summary.weight / (double)event->summary.samples;
}

static int add_fields(psc_comparison *comparison, struct sums *sums, const psc_memory_report *report,
                      const struct psc_event_profile *event, size_t side)
{
    int error = 0;
    const psc_type_usage *type;
    for (size_t i = 0; !error && (type = psc_memory_report_type(report, i)); i++) {
        if (type->samples && !type->is_scalar) /* a new layout moves the cost from one member to another */
            error = add_to(sums, psc_comparison_format(comparison, "%s.*", type->name), side,
                           (double)type->samples * mean_weight(event), type->samples);
        const psc_field *field;
        for (size_t j = 0; !error && (field = psc_type_usage_field(type, j)); j++) {
            if (field->samples)
                error = add_to(sums, psc_comparison_format(comparison, "%s.%s", type->name, field->name),
                               side, (double)field->samples * mean_weight(event), field->samples);
        }
    }
    return error;
}

static bool has_fields(const psc_memory_report *report)
{
    const psc_memory_facts *facts = psc_memory_report_describe(report);
    return facts->from_hardware + facts->reconstructed + facts->inferred > 0;
}

static int add_all_fields(psc_comparison *comparison, struct sums *sums,
                          const struct psc_recorded_side *sides)
{
    for (size_t side = 0; side < PSC_SIDES; side++) {
        if (!(psc_recording_describe(sides[side].recording)->available &
              (PSC_USER_REGISTERS | PSC_LOGICAL_MEMORY_ADDRESS)))
            return 0;
    }
    psc_pass_options pass = {.size = sizeof pass};
    psc_memory_report *reports[PSC_SIDES] = {0};
    int error = psc_options_read(&pass, comparison->options.pass);
    pass.size = sizeof pass;
    for (size_t side = 0; !error && side < PSC_SIDES; side++) {
        pass.event = sides[side].event->summary.name;
        reports[side] =
            psc_memory_report_new(sides[side].recording, PSC_OPTS(psc_memory_options, .pass = &pass));
    }
    const bool has_reports = reports[PSC_BEFORE] && reports[PSC_AFTER];
    const bool is_matched = has_reports && has_fields(reports[PSC_BEFORE]) == has_fields(reports[PSC_AFTER]);
    if (!error && !is_matched)
        error = psc_warn(&comparison->warnings, "fields are not compared: %s",
                         has_reports ? "only one side has any; build both with -g" : psc_last_error());
    for (size_t side = 0; !error && is_matched && side < PSC_SIDES; side++)
        error = add_fields(comparison, sums, reports[side], sides[side].event, side);
    psc_memory_report_free(reports[PSC_BEFORE]);
    psc_memory_report_free(reports[PSC_AFTER]);
    return error;
}

/* Each event has a chance of 1 in `step` to be sampled, which gives a binomial variance. */
static int add_row(psc_comparison *comparison, const char *name, const struct sum *sum,
                   const struct psc_recorded_side *sides)
{
    for (comparison->side = PSC_BEFORE; comparison->side < PSC_SIDES; comparison->side++) {
        const struct psc_event_profile *event = sides[comparison->side].event;
        const bool is_time = strcmp(event->summary.unit, "nanoseconds") == 0;
        const psc_value standing = {.name = name,
                                    .unit = is_time ? "ns" : event->summary.unit,
                                    .status = PSC_VALUE_EXACT,
                                    .user_only = event->summary.user_only};
        struct psc_row *row = psc_comparison_note(comparison, name, &standing);
        if (!row)
            return psc_negative_errno();
        const double weight = sum->weights[comparison->side],
                     samples = (double)sum->samples[comparison->side];
        const double step = samples > 0 ? weight / samples : mean_weight(event);
        row->sides[comparison->side].total =
            (struct psc_total){weight, samples * step * fmax(step - 1, 0), step};
        row->has_totals = true;
        row->drift = psc_repeats_itself(event->summary.name) ? PSC_COUNT_DRIFT : PSC_RUN_DRIFT;
    }
    return 0;
}

static int by_size_of_change(const void *first, const void *second, void *context)
{
    const struct sum *all = context, *a = &all[*(const size_t *)first], *b = &all[*(const size_t *)second];
    const double x = fabs(a->weights[PSC_AFTER] - a->weights[PSC_BEFORE]);
    const double y = fabs(b->weights[PSC_AFTER] - b->weights[PSC_BEFORE]);
    return x != y ? (x < y) - (x > y) : (a > b) - (a < b);
}

/* Releases `sums`. */
static int add_rows(psc_comparison *comparison, struct sums *sums, const struct psc_recorded_side *sides,
                    int error)
{
    size_t *order = error ? NULL : psc_calloc(sums->items.count, sizeof *order), count = 0;
    for (size_t i = 0; order && i < sums->items.count; i++) {
        const double *weights = sums->items.items[i].weights;
        if (weights[PSC_BEFORE] >= smallest_share * (double)sides[PSC_BEFORE].event->summary.weight ||
            weights[PSC_AFTER] >= smallest_share * (double)sides[PSC_AFTER].event->summary.weight)
            order[count++] = i;
    }
    if (order)
        qsort_r(order, count, sizeof *order, by_size_of_change, sums->items.items);
    else if (!error)
        error = -ENOMEM;
    for (size_t i = 0; !error && i < count; i++)
        error = add_row(comparison, sums->names.strings.items[order[i]], &sums->items.items[order[i]], sides);
    free(order);
    release_sums(sums);
    return error;
}

int psc_compare_add_recorded_rows(psc_comparison *comparison, const struct psc_recorded_side *sides)
{
    const psc_profile_event *before = &sides[PSC_BEFORE].event->summary,
                            *after = &sides[PSC_AFTER].event->summary;
    const struct sum total = {{(double)before->weight, (double)after->weight},
                              {before->samples, after->samples}};
    struct sums sums = {0};
    struct psc_strset unmatched = {0};
    int error = add_row(comparison, "[total]", &total, sides);
    error = error ? error : find_unmatched_modules(comparison, sides, &unmatched);
    for (size_t side = 0; !error && side < PSC_SIDES; side++) {
        const psc_profile_event *summary = &sides[side].event->summary;
        comparison->calls.lacks_callers |= summary->truncated > summary->samples / 20;
        error = add_functions(comparison, &sums, &unmatched, sides[side].event, side);
        error = error ? error : add_calls(comparison, &unmatched, sides[side].event, side);
    }
    error = add_rows(comparison, &sums, sides, error);
    if (!error && !unmatched.strings.count)
        error = add_rows(comparison, &sums, sides, add_all_fields(comparison, &sums, sides));
    psc_strset_release(&unmatched);
    if (error)
        return error;
    comparison->more_data = "a longer recording may settle it; or compare the two commands";
    comparison->method = psc_comparison_format(
        comparison, "%.200s, %ju and %ju samples, taking runs to differ by %g%%", before->name,
        (uintmax_t)before->samples, (uintmax_t)after->samples, 100 * comparison->rows.items->drift);
    return comparison->method ? 0 : -ENOMEM;
}
