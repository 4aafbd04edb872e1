/* Two recordings, in total, by function and by field. Rows are matched by name, so a rebuild does no harm. */
#include "base/options.h"
#include "compare/sources.h"
#include "profile/profile.h"

#include <perfscope/memory_report.h>

#include <math.h>
#include <string.h>

/* Rows that are too small to matter would only widen the intervals of the others. */
static const double smallest_share = 0.01;

struct side {
    psc_recording *recording;
    psc_profile *profile;
    const struct psc_event_profile *event;
};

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

/* Without the suffix of a compiler's clone, or the address that stands for a missing name. */
static const char *stable_name(psc_comparison *comparison, const psc_function *function)
{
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

static int add_functions(psc_comparison *comparison, struct sums *sums, const struct psc_event_profile *event,
                         size_t side)
{
    int error = 0;
    for (size_t i = 0; !error && i < event->ranking.count && event->ranking.items[i]->self; i++) {
        const psc_function *function = event->ranking.items[i];
        error = add_to(sums, stable_name(comparison, function), side, (double)function->self,
                       function->self_samples);
    }
    return error;
}

static int add_calls(psc_comparison *comparison, const struct psc_event_profile *event, size_t side)
{
    uint32_t *callers = psc_calloc(event->tree.max_depth + 2, sizeof *callers);
    if (!callers)
        return -ENOMEM;
    callers[0] = PSC_MAP_NONE;
    int64_t index = 0;
    for (size_t i = 0; index >= 0 && i < event->tree.calls.count; i++) {
        const struct psc_call *call = &event->tree.calls.items[i];
        const char *name = call->function ? stable_name(comparison, call->function)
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
        const psc_field *field;
        for (size_t j = 0; !error && (field = psc_type_usage_field(type, j)); j++) {
            if (field->samples)
                error = add_to(sums, psc_comparison_format(comparison, "%s.%s", type->name, field->name),
                               side, (double)field->samples * mean_weight(event), field->samples);
        }
    }
    return error;
}

static int add_all_fields(psc_comparison *comparison, struct sums *sums, const struct side *sides)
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
    pass.event = sides->event->summary.name;
    for (size_t side = 0; !error && side < PSC_SIDES; side++)
        reports[side] =
            psc_memory_report_new(sides[side].recording, PSC_OPTS(psc_memory_options, .pass = &pass));
    if (!error && (!reports[PSC_BEFORE] || !reports[PSC_AFTER]))
        error = psc_warn(&comparison->warnings, "fields are not compared: %s", psc_last_error());
    for (size_t side = 0; !error && reports[PSC_BEFORE] && reports[PSC_AFTER] && side < PSC_SIDES; side++)
        error = add_fields(comparison, sums, reports[side], sides[side].event, side);
    psc_memory_report_free(reports[PSC_BEFORE]);
    psc_memory_report_free(reports[PSC_AFTER]);
    return error;
}

/* Samples fall like raindrops, so their number has itself as its variance. */
static int add_row(psc_comparison *comparison, const char *name, const struct sum *sum,
                   const struct side *sides)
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
        row->sides[comparison->side].total = (struct psc_total){weight, samples * step * step, step};
        row->run_noise = PSC_TIME_RUN_NOISE;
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
static int add_rows(psc_comparison *comparison, struct sums *sums, const struct side *sides, int error)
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
    psc_strset_release(&sums->names);
    psc_array_release(&sums->items);
    return error;
}

static int compare_events(psc_comparison *comparison, const struct side *sides)
{
    const psc_profile_event *before = &sides[PSC_BEFORE].event->summary,
                            *after = &sides[PSC_AFTER].event->summary;
    const struct sum total = {{(double)before->weight, (double)after->weight},
                              {before->samples, after->samples}};
    struct sums sums = {0};
    int error = add_row(comparison, "[total]", &total, sides);
    for (size_t side = 0; !error && side < PSC_SIDES; side++) {
        error = add_functions(comparison, &sums, sides[side].event, side);
        error = error ? error : add_calls(comparison, sides[side].event, side);
    }
    if ((error = add_rows(comparison, &sums, sides, error)) ||
        (error = add_rows(comparison, &sums, sides, add_all_fields(comparison, &sums, sides))))
        return error;
    comparison->more_data = "a longer recording may settle it; or compare the two commands";
    comparison->method =
        psc_comparison_format(comparison, "%.200s, %ju and %ju samples, taking runs to differ by 7%%",
                              before->name, (uintmax_t)before->samples, (uintmax_t)after->samples);
    return comparison->method ? 0 : -ENOMEM;
}

/* Without modifiers, so that user-only against not is told as that. */
static bool is_same_event(const char *a, const char *b)
{
    const size_t length = strlen(a) > 2 && strcmp(a + strlen(a) - 2, ":u") == 0 ? strlen(a) - 2 : strlen(a);
    return strncmp(a, b, length) == 0 && (b[length] == '\0' || strcmp(b + length, ":u") == 0);
}

static int choose_event(psc_comparison *comparison, struct side *sides)
{
    PSC_EACH (before, &sides[PSC_BEFORE].profile->events) {
        PSC_EACH (after, &sides[PSC_AFTER].profile->events) {
            if (!before->summary.weight || !after->summary.weight ||
                !is_same_event(before->summary.name, after->summary.name))
                continue;
            if (sides->event)
                return psc_warn(&comparison->warnings, "only %s is compared; choose another event with -e",
                                sides->event->summary.name);
            sides[PSC_BEFORE].event = before;
            sides[PSC_AFTER].event = after;
        }
    }
    return sides->event ? 0
                        : psc_fail(ENODATA, "cannot compare '%s' with '%s': no event has samples in both",
                                   comparison->labels[PSC_BEFORE], comparison->labels[PSC_AFTER]);
}

static int open_side(psc_comparison *comparison, struct side *side, const char *path)
{
    if (!(side->recording = psc_recording_open(path)) ||
        !(side->profile = psc_profile_new(side->recording,
                                          PSC_OPTS(psc_profile_options, .pass = comparison->options.pass))))
        return psc_negative_errno();
    const psc_recording_facts *facts = psc_recording_describe(side->recording);
    int error = facts->lost ? psc_warn(&comparison->warnings, "%s lacks %ju samples, which were lost", path,
                                       (uintmax_t)facts->lost)
                            : 0;
    const char *warning;
    for (size_t i = 0; !error && (warning = psc_recording_warning(side->recording, i)); i++)
        error = psc_warn(&comparison->warnings, "%s: %s", path, warning);
    for (size_t i = 0; !error && (warning = psc_profile_warning(side->profile, i)); i++)
        error = psc_warn(&comparison->warnings, "%s: %s", path, warning);
    return error;
}

static const char *machine_of(psc_comparison *comparison, const psc_recording *recording)
{
    const psc_host_facts *host = psc_host_describe(psc_recording_host(recording));
    return psc_comparison_format(comparison, "%s x%d", host->cpu_name, host->cpu_count);
}

static int check_sides(psc_comparison *comparison, const struct side *sides)
{
    if (!psc_recording_describe(sides[PSC_BEFORE].recording)->method !=
            !psc_recording_describe(sides[PSC_AFTER].recording)->method &&
        psc_warn(&comparison->warnings,
                 "one was sampled through ptrace, which gives the kernel's time to its "
                 "callers, and the other was not") < 0)
        return -ENOMEM;
    return psc_comparison_check_machines(comparison, machine_of(comparison, sides[PSC_BEFORE].recording),
                                         machine_of(comparison, sides[PSC_AFTER].recording));
}

int psc_compare_recordings(psc_comparison *comparison)
{
    struct side sides[PSC_SIDES] = {0};
    int error = open_side(comparison, &sides[PSC_BEFORE], comparison->labels[PSC_BEFORE]);
    if (!error)
        error = open_side(comparison, &sides[PSC_AFTER], comparison->labels[PSC_AFTER]);
    if (!error)
        error = choose_event(comparison, sides);
    if (!error)
        error = check_sides(comparison, sides);
    if (!error)
        error = compare_events(comparison, sides);
    for (size_t side = 0; side < PSC_SIDES; side++) {
        psc_profile_free(sides[side].profile);
        psc_recording_free(sides[side].recording);
    }
    return error;
}
