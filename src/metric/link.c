/* A metric and those that it uses, joined into one list of steps over events. */
#include "base/ascii.h"
#include "metric/internal.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { UNFINISHED = -1 };

/* A metric that is used twice is computed once. */
struct part {
    const char *name, *pmu; /* compared as pointers */
    bool has_modifiers;     /* then it is not shared */
    int step;
};

struct linker {
    const psc_catalog *catalog;
    resolve_fn *resolve;
    struct psc_metric *metric;
    PSC_ARRAY(struct part) parts;
    const char *modifiers; /* of the preset that is being linked, or "" */
    int depth;
};

/* One formula on its way into the metric. The arrays have an item for each of its steps. */
struct frame {
    const struct psc_found_metric *found;
    struct psc_formula formula;
    double *constants; /* NaN where a value depends on the counts */
    bool *is_needed;
    int *placed;
};

/* The link_* functions return the metric's step that holds their result, or a negative errno. */
static int link_metric(struct linker *linker, const struct psc_found_metric *found);

static int emit(struct linker *linker, struct psc_formula_step step)
{
    struct psc_formula *steps = &linker->metric->steps;
    if (steps->count == PSC_MAX_METRIC_STEPS)
        return psc_fail(E2BIG, "metric '%.200s' and those it uses have more than %d operands and operators",
                        linker->metric->name, PSC_MAX_METRIC_STEPS);
    return psc_array_push(steps, step) < 0 ? -ENOMEM : (int)steps->count - 1;
}

static int emit_number(struct linker *linker, double number)
{
    return emit(linker, (struct psc_formula_step){.operation = STEP_NUMBER, .number = number});
}

static int link_lack(struct linker *linker, const char *what, const char *name)
{
    struct psc_metric *metric = linker->metric;
    if (!metric->unavailable && !(metric->unavailable = psc_strprintf("it needs %s%s", what, name)))
        return -ENOMEM;
    return emit_number(linker, NAN);
}

static int refuse_input(const struct frame *frame, const struct psc_formula_step *step, int error)
{
    const struct psc_definition *metric = &frame->found->definition;
    if (error == -ENOMEM || !metric->formula)
        return psc_fail(-error, "metric '%.200s': %s", metric->name, psc_last_error());
    return psc_fail(-error, "metric '%.200s', column %u: %s", metric->name, step->offset + 1,
                    psc_last_error());
}

static bool is_known(const psc_catalog *catalog, const char *name)
{
    return psc_catalog_has_metric(catalog, name) || psc_source_count(catalog, name);
}

/* Without quotes, ref-cycles would be the raw code "ref" less the cycles. */
static int check_dashes(const struct linker *linker, const struct psc_definition *metric,
                        const struct psc_formula_step *step)
{
    enum { LONGEST_CHECKED = 64 };
    char name[LONGEST_CHECKED];
    const char *text = metric->formula + step->offset;
    bool has_dash = false;
    for (size_t i = 0; i + 1 < sizeof name && (psc_is_name_character(text[i]) || text[i] == '-'); i++) {
        name[i] = text[i];
        name[i + 1] = '\0';
        has_dash |= text[i] == '-';
        if (has_dash && text[i] != '-' && !psc_is_name_character(text[i + 1]) &&
            is_known(linker->catalog, name))
            return psc_fail(EINVAL,
                            "metric '%.200s', column %u: a name with a dash needs quotes; write '%s', "
                            "or put spaces around a minus",
                            metric->name, step->offset + 1, name);
    }
    return 0;
}

int psc_metric_add_input(struct psc_metric *metric, const char *name)
{
    PSC_EACH (input, &metric->inputs) {
        if (strcmp(*input, name) == 0)
            return (int)(input - metric->inputs.items);
    }
    if (metric->inputs.count == PSC_MAX_METRIC_INPUTS)
        return psc_fail(E2BIG, "metric '%.200s' needs more than %d events", metric->name,
                        PSC_MAX_METRIC_INPUTS);
    char *copy = psc_strdup(name);
    if (copy && psc_array_push(&metric->inputs, copy) == 0)
        return (int)metric->inputs.count - 1;
    free(copy);
    return -ENOMEM;
}

/* The name under which the metric's input is counted. */
static void name_input(const struct linker *linker, const struct frame *frame, const char *typed, char *name,
                       size_t size)
{
    const struct psc_definition *user = &frame->found->definition;
    if (user->pmu && !strchr(typed, '/') && psc_host_describe(linker->catalog->host)->is_hybrid) {
        /* A formula for one core type means the events of that type. */
        const int length = (int)strcspn(typed, ":");
        snprintf(name, size, "%s/%.*s/%s", user->pmu, length, typed, typed + length);
        if (psc_source_count(linker->catalog, name))
            return;
    }
    /* perf counts this one in nanoseconds, and takes it in seconds in a formula. */
    const bool means_seconds = user->formula && psc_same_name(typed, "duration_time");
    snprintf(name, size, "%s%s", means_seconds ? "seconds" : typed, linker->modifiers);
}

static int link_event(struct linker *linker, const struct frame *frame, const struct psc_formula_step *step)
{
    char name[2 * PSC_MAX_NAME_LENGTH];
    name_input(linker, frame, step->name, name, sizeof name);
    const size_t known = linker->metric->inputs.count;
    const int index = psc_metric_add_input(linker->metric, name);
    if (index < 0)
        return index;
    if ((size_t)index == known) {
        struct psc_event event;
        const int error = linker->resolve(linker->catalog, name, &event);
        if (error)
            return refuse_input(frame, step, error);
        psc_event_release(&event);
    }
    return emit(linker, (struct psc_formula_step){.operation = STEP_INPUT, .operands = {(uint32_t)index}});
}

/* The operand that a choice takes whatever the counts are, or -1. */
static int fixed_choice(const struct frame *frame, const struct psc_formula_step *step)
{
    if (step->operation != STEP_CHOOSE || isnan(frame->constants[step->operands[0]]))
        return -1;
    return (int)step->operands[frame->constants[step->operands[0]] != 0 ? 1 : 2];
}

static int link_name(struct linker *linker, const struct frame *frame, const struct psc_formula_step *step)
{
    const struct psc_definition *user = &frame->found->definition;
    const int error = user->formula ? check_dashes(linker, user, step) : 0;
    if (error)
        return error;
    struct psc_found_metric used;
    /* A built-in formula means the built-in `retiring`, also where a vendor's table has its own. */
    const bool is_metric =
        (!frame->found->defined && psc_metric_find_built_in(linker->catalog, step->name, &used)) ||
        psc_metric_find(linker->catalog, step->name, user->pmu, &used);
    return is_metric ? link_metric(linker, &used) : link_event(linker, frame, step);
}

static int link_step(struct linker *linker, const struct frame *frame, size_t index)
{
    struct psc_formula_step step = frame->formula.items[index];
    if (step.operation == STEP_NAME)
        return link_name(linker, frame, &step);
    if (!isnan(frame->constants[index]))
        return emit_number(linker, frame->constants[index]);
    if (psc_step_has_name(&step))
        return link_lack(linker, "a fact that is not known of this machine: ", step.name);
    if (fixed_choice(frame, &step) >= 0)
        return frame->placed[fixed_choice(frame, &step)];
    const size_t operand_count = step.operation == STEP_CALLBACK ? 1 : psc_step_operand_count(&step);
    for (size_t i = 0; i < operand_count; i++)
        step.operands[i] = (uint32_t)frame->placed[step.operands[i]];
    return emit(linker, step);
}

/* The branch that a host never takes may name events that it lacks, or that would cost counters. */
static void find_needed_steps(const psc_catalog *catalog, struct frame *frame)
{
    const size_t count = frame->formula.count;
    for (size_t i = 0; i < count; i++) {
        const struct psc_formula_step *step = &frame->formula.items[i];
        frame->constants[i] = psc_step_operand_count(step) ? psc_step_compute(step, frame->constants)
                                                           : psc_constant_of_step(catalog, step);
        frame->is_needed[i] = i == count - 1 || frame->found->definition.compute;
    }
    for (size_t i = count; i--;) {
        const struct psc_formula_step *step = &frame->formula.items[i];
        if (!frame->is_needed[i] || !isnan(frame->constants[i]))
            continue;
        const int choice = fixed_choice(frame, step);
        for (size_t j = 0; j < psc_step_operand_count(step); j++)
            frame->is_needed[step->operands[j]] |= choice < 0 || step->operands[j] == (uint32_t)choice;
    }
}

static int link_formula(struct linker *linker, const struct psc_found_metric *found)
{
    struct frame frame = {.found = found};
    struct psc_definition definition = found->definition;
    if (definition.is_used_unscaled && linker->depth > 1)
        definition.scale = 1;
    int result = psc_formula_parse(&frame.formula, &definition);
    if (result < 0)
        return result;
    frame.constants = psc_calloc(frame.formula.count, sizeof *frame.constants);
    frame.is_needed = psc_calloc(frame.formula.count, sizeof *frame.is_needed);
    frame.placed = psc_calloc(frame.formula.count, sizeof *frame.placed);
    if (frame.constants && frame.is_needed && frame.placed)
        find_needed_steps(linker->catalog, &frame);
    else
        result = -ENOMEM;
    for (size_t i = 0; result >= 0 && i < frame.formula.count; i++) {
        if (frame.is_needed[i])
            result = frame.placed[i] = link_step(linker, &frame, i);
    }
    free(frame.constants);
    free(frame.is_needed);
    free(frame.placed);
    psc_formula_release(&frame.formula);
    return result;
}

static int link_metric(struct linker *linker, const struct psc_found_metric *found)
{
    const char *outer_modifiers = linker->modifiers;
    const char *modifiers = found->modifiers && *found->modifiers ? found->modifiers : outer_modifiers;
    const struct part part = {found->definition.name, found->definition.pmu, *modifiers != 0, UNFINISHED};
    if (found->lacks)
        return link_lack(linker, found->lacks, "");
    PSC_EACH (known, &linker->parts) {
        if (known->name == part.name && known->pmu == part.pmu && !part.has_modifiers &&
            !known->has_modifiers)
            return known->step != UNFINISHED ? known->step
                                             : psc_fail(ELOOP, "metric '%.200s' uses itself", part.name);
    }
    if (linker->depth > PSC_MAX_FORMULA_DEPTH || linker->parts.count == PSC_MAX_METRIC_STEPS)
        return psc_fail(E2BIG, "metric '%.200s' uses metrics more than %d deep, or more than %d in all",
                        linker->metric->name, PSC_MAX_FORMULA_DEPTH, PSC_MAX_METRIC_STEPS);
    const size_t index = linker->parts.count;
    if (psc_array_push(&linker->parts, part) < 0)
        return -ENOMEM;
    if (found->note && !linker->metric->note && !(linker->metric->note = psc_strdup(found->note)))
        return -ENOMEM;
    linker->depth++;
    linker->modifiers = modifiers;
    const int result = link_formula(linker, found);
    linker->modifiers = outer_modifiers;
    linker->depth--;
    return linker->parts.items[index].step = result;
}

static void drop_inputs(struct psc_metric *metric)
{
    PSC_EACH (input, &metric->inputs)
        free(*input);
    psc_array_release(&metric->inputs);
}

static int build(struct psc_metric *metric, const psc_catalog *catalog, const struct psc_found_metric *found,
                 resolve_fn *resolve)
{
    if (found->definition.unit && !(metric->unit = psc_strdup(found->definition.unit)))
        return -ENOMEM;
    struct linker linker = {.catalog = catalog, .resolve = resolve, .metric = metric, .modifiers = ""};
    metric->is_count = found->modifiers != NULL;
    int result = link_metric(&linker, found);
    psc_array_release(&linker.parts);
    if (result >= 0 && (size_t)result + 1 < metric->steps.count)
        result =
            emit(&linker, (struct psc_formula_step){.operation = STEP_COPY, .operands = {(uint32_t)result}});
    if (metric->unavailable)
        drop_inputs(metric);
    return result;
}

struct psc_metric *psc_metric_link(const psc_catalog *catalog, const char *name, resolve_fn *resolve)
{
    struct psc_found_metric found;
    if (!name || !psc_metric_find(catalog, name, NULL, &found))
        return psc_fail_null(ENOENT, "unknown metric '%.200s'", name ? name : "");
    struct psc_metric *metric = psc_calloc(1, sizeof *metric);
    const int result =
        metric && (metric->name = psc_strdup(name)) ? build(metric, catalog, &found, resolve) : -ENOMEM;
    if (result >= 0)
        return metric;
    psc_metric_free(metric);
    errno = -result;
    return NULL;
}

struct psc_metric *psc_metric_new(const psc_catalog *catalog, const char *name)
{
    return psc_metric_link(catalog, name, psc_event_resolve);
}

void psc_metric_free(struct psc_metric *metric)
{
    if (!metric)
        return;
    drop_inputs(metric);
    psc_formula_release(&metric->steps);
    free(metric->name);
    free(metric->unit);
    free(metric->note);
    free(metric->unavailable);
    free(metric);
}

size_t psc_metric_input_count(const struct psc_metric *metric)
{
    return metric->inputs.count;
}

const char *psc_metric_input(const struct psc_metric *metric, size_t index)
{
    return index < metric->inputs.count ? metric->inputs.items[index] : NULL;
}

bool psc_metric_is_count(const struct psc_metric *metric)
{
    return metric->is_count;
}

const char *psc_metric_unavailable(const struct psc_metric *metric)
{
    return metric->unavailable;
}
