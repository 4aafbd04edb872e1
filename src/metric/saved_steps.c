/* Metrics in the recordings of version 0.1: one step a line, such as "input cycles" or "divide 0 1", and then
 * "end". */
#include "base/ascii.h"
#include "base/number.h"
#include "metric/internal.h"
#include "metric/saved.h"

static const char *const words[] = {
    [STEP_NUMBER] = "number ",    [STEP_INPUT] = "input ",
    [STEP_COPY] = "copy",         [STEP_NEGATE] = "negate",
    [STEP_ABS] = "abs",           [STEP_ADD] = "add",
    [STEP_SUBTRACT] = "subtract", [STEP_MULTIPLY] = "multiply",
    [STEP_DIVIDE] = "divide",     [STEP_REMAINDER] = "remainder",
    [STEP_MIN] = "min",           [STEP_MAX] = "max",
    [STEP_LESS] = "less",         [STEP_GREATER] = "greater",
    [STEP_AND] = "and",           [STEP_OR] = "or",
    [STEP_XOR] = "xor",           [STEP_CHOOSE] = "choose",
};

static int read_input(struct psc_metric *metric, struct psc_formula_step *step, const char **line)
{
    const size_t length = strcspn(*line, "\n");
    char *name = psc_strndup(*line, length);
    const int index = name ? psc_metric_add_input(metric, name) : -ENOMEM;
    free(name);
    step->operands[0] = (uint32_t)index;
    *line += length;
    return index < 0 ? index : 0;
}

static int read_operands(struct psc_metric *metric, struct psc_formula_step *step, const char **line)
{
    if (step->operation == STEP_INPUT)
        return read_input(metric, step, line);
    if (step->operation == STEP_NUMBER) {
        char *end;
        step->number = psc_strtod(*line, &end);
        *line = end;
    }
    for (size_t i = 0; i < psc_step_operand_count(step); i++) {
        uint64_t earlier;
        if (!(*line = psc_after(*line, " ")) || !psc_scan_u64(line, &earlier) ||
            earlier >= metric->steps.count)
            return -EINVAL;
        step->operands[i] = (uint32_t)earlier;
    }
    return 0;
}

static int read_step(struct psc_metric *metric, const char **line)
{
    for (size_t operation = 0; operation < PSC_COUNT_OF(words); operation++) {
        const char *rest = words[operation] ? psc_after(*line, words[operation]) : NULL;
        if (!rest)
            continue;
        struct psc_formula_step step = {.operation = (enum psc_formula_operation)operation};
        const int error = read_operands(metric, &step, &rest);
        if (error || *rest != '\n' || metric->steps.count == PSC_MAX_METRIC_STEPS)
            return error ? error : -EINVAL;
        *line = rest + 1;
        return psc_array_push(&metric->steps, step);
    }
    return -EINVAL;
}

int psc_metric_read_steps(struct psc_metric *metric, const char *text)
{
    int error = 0;
    while (!error && strcmp(text, "end") != 0)
        error = read_step(metric, &text);
    return error;
}
