#include "metric/saved.h"

#include "base/number.h"
#include "metric/internal.h"

#include <math.h>

/* What a record of perf.data has room for. */
enum { MAX_SAVED_LENGTH = 65000 };

struct writer {
    const struct psc_metric *metric;
    size_t length;
    bool has_failed;
    char text[MAX_SAVED_LENGTH + 1];
};

static void put(struct writer *writer, const char *text)
{
    const size_t length = strlen(text);
    writer->has_failed |= length > MAX_SAVED_LENGTH - writer->length;
    if (!writer->has_failed)
        writer->length = (size_t)(stpcpy(writer->text + writer->length, text) - writer->text);
}

static void put_name(struct writer *writer, const char *name)
{
    const char *quote = !strchr(name, '\'') ? "'" : !strchr(name, '`') ? "`" : "\"";
    writer->has_failed |= strstr(name, quote) != NULL;
    put(writer, quote);
    put(writer, name);
    put(writer, quote);
}

static void put_step(struct writer *writer, uint32_t index, int weakest);

static void put_call(struct writer *writer, const char *opening, const struct psc_formula_step *step)
{
    for (size_t i = 0; i < psc_step_operand_count(step); i++) {
        put(writer, i ? ", " : opening);
        put_step(writer, step->operands[i], 0);
    }
    put(writer, ")");
}

static void put_operation(struct writer *writer, const struct psc_formula_step *step,
                          const struct psc_infix *infix)
{
    if (infix) {
        put_step(writer, step->operands[0], infix->binding);
        put(writer, (char[]){' ', infix->symbol, ' ', '\0'});
        put_step(writer, step->operands[1], infix->binding + 1);
        return;
    }
    put_step(writer, step->operands[1], 1);
    put(writer, " if ");
    put_step(writer, step->operands[0], 1);
    put(writer, " else ");
    put_step(writer, step->operands[2], 0);
}

/* In brackets, if its operator binds more weakly than `weakest`. */
static void put_step(struct writer *writer, uint32_t index, int weakest)
{
    static const char *const calls[STEP_CHOOSE + 1] = {
        [STEP_NEGATE] = "-(", [STEP_ABS] = "abs(", [STEP_MIN] = "min(", [STEP_MAX] = "max("};
    const struct psc_formula_step *step = &writer->metric->steps.items[index];
    writer->has_failed |=
        step->operation == STEP_CALLBACK || (step->operation == STEP_NUMBER && !isfinite(step->number));
    if (writer->has_failed)
        return;
    if (step->operation == STEP_NUMBER) {
        char number[32];
        psc_snprintf(number, sizeof number, "%.17g", step->number);
        put(writer, number);
    } else if (step->operation == STEP_INPUT) {
        put_name(writer, writer->metric->inputs.items[step->operands[0]]);
    } else if (step->operation == STEP_COPY) {
        put_step(writer, step->operands[0], weakest);
    } else if (calls[step->operation]) {
        put_call(writer, calls[step->operation], step);
    } else {
        const struct psc_infix *infix = psc_infix_of(step->operation);
        const bool needs_brackets = (infix ? infix->binding : 0) < weakest;
        put(writer, needs_brackets ? "(" : "");
        put_operation(writer, step, infix);
        put(writer, needs_brackets ? ")" : "");
    }
}

/* Every name is an input. */
static int read_formula(struct psc_metric *metric, const char *text)
{
    const struct psc_definition definition = {.name = metric->name, .formula = text, .scale = 1};
    const int error = psc_formula_parse(&metric->steps, &definition);
    if (error)
        return error;
    PSC_EACH (step, &metric->steps) {
        if (!psc_step_has_name(step))
            continue;
        const int index = step->operation == STEP_NAME ? psc_metric_add_input(metric, step->name) : -EINVAL;
        if (index < 0)
            return index;
        free(step->name);
        *step = (struct psc_formula_step){.operation = STEP_INPUT, .operands = {(uint32_t)index}};
    }
    return 0;
}

struct psc_metric *psc_metric_restore(const char *name, const char *text)
{
    const char *last_line = strrchr(text, '\n');
    const bool has_steps = last_line && strcmp(last_line, "\nend") == 0;
    struct psc_metric *metric = psc_calloc(1, sizeof *metric);
    int error = metric && (metric->name = psc_strdup(name)) ? 0 : -ENOMEM;
    if (!error)
        error = has_steps ? psc_metric_read_steps(metric, text) : read_formula(metric, text);
    if (!error)
        return metric;
    psc_metric_free(metric);
    if (error == -ENOMEM)
        return psc_fail_null(ENOMEM, "out of memory");
    return psc_fail_null(EINVAL, "the saved formula of the metric '%.200s' cannot be read", name);
}

int psc_metric_save(const struct psc_metric *metric, char **text)
{
    *text = NULL;
    if (metric->unavailable)
        return 0;
    struct writer *writer = psc_calloc(1, sizeof *writer);
    if (!writer)
        return -ENOMEM;
    writer->metric = metric;
    put_step(writer, (uint32_t)metric->steps.count - 1, 0);
    /* With other metrics written out in it, the formula may be nested deeper than the parser goes. */
    struct psc_metric *copy = writer->has_failed ? NULL : psc_metric_restore(metric->name, writer->text);
    const bool lacks_memory =
        copy ? !(*text = psc_strdup(writer->text)) : !writer->has_failed && errno == ENOMEM;
    psc_metric_free(copy);
    free(writer);
    return lacks_memory ? -ENOMEM : 0;
}
