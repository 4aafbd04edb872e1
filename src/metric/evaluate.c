#include "base/value.h"
#include "metric/internal.h"

#include <math.h>

static double combine(enum psc_formula_operation operation, double left, double right)
{
    switch (operation) {
    case STEP_ADD:
        return left + right;
    case STEP_SUBTRACT:
        return left - right;
    case STEP_MULTIPLY:
        return left * right;
    case STEP_DIVIDE:
        return right != 0 ? left / right : NAN;
    case STEP_REMAINDER:
        return right != 0 ? fmod(left, right) : NAN;
    case STEP_MIN:
        return fmin(left, right);
    case STEP_MAX:
        return fmax(left, right);
    case STEP_LESS:
        return left < right;
    case STEP_GREATER:
        return left > right;
    case STEP_AND:
        return left != 0 && right != 0;
    case STEP_XOR:
        return (left != 0) != (right != 0);
    default:
        return left != 0 || right != 0;
    }
}

double psc_step_compute(const struct psc_formula_step *step, const double *values)
{
    const double first = values[step->operands[0]];
    if (isnan(first) || step->operation == STEP_COPY)
        return first;
    if (step->operation == STEP_NEGATE)
        return 0 - first; /* never -0 */
    if (step->operation == STEP_ABS)
        return fabs(first);
    if (step->operation == STEP_CHOOSE)
        return values[step->operands[first != 0 ? 1 : 2]];
    const double second = values[step->operands[1]];
    return isnan(second) ? second : combine(step->operation, first, second);
}

static double call_back(const struct psc_formula_step *step, const double *values)
{
    const double *arguments = &values[step->operands[0]];
    for (uint32_t i = 0; i < step->operands[1]; i++) {
        if (isnan(arguments[i]))
            return NAN;
    }
    return step->compute(step->context, arguments, step->operands[1]);
}

static double run_steps(const struct psc_metric *metric, const psc_value *inputs)
{
    double values[PSC_MAX_METRIC_STEPS], last = NAN;
    for (size_t i = 0; i < metric->steps.count; i++) {
        const struct psc_formula_step *step = &metric->steps.items[i];
        if (step->operation == STEP_NUMBER)
            last = step->number;
        else if (step->operation == STEP_INPUT)
            last = inputs[step->operands[0]].value;
        else
            last =
                step->operation == STEP_CALLBACK ? call_back(step, values) : psc_step_compute(step, values);
        values[i] = last;
    }
    return last;
}

void psc_metric_evaluate(const struct psc_metric *metric, const psc_value *inputs, psc_value *result)
{
    *result = (psc_value){
        .name = metric->name,
        .unit = metric->unit ? metric->unit : "",
        .note = metric->note ? metric->note : "",
        .value = NAN,
        .coverage = 1,
        .status = PSC_VALUE_EXACT,
        .spread = NAN,
        .kind = PSC_KIND_METRIC,
    };
    if (metric->unavailable)
        psc_value_take_worse_standing(
            result, &(psc_value){.status = PSC_VALUE_UNAVAILABLE, .note = metric->unavailable});
    for (size_t i = 0; i < metric->inputs.count; i++)
        psc_value_take_worse_standing(result, &inputs[i]);
    if (result->status > PSC_VALUE_SCALED)
        return;

    const double value = run_steps(metric, inputs);
    if (isfinite(value)) {
        result->value = value;
    } else {
        result->status = PSC_VALUE_NOT_COUNTED;
        result->note = "the metric divides by zero, or has no value for these counts";
    }
}
