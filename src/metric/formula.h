/* A formula as a list of steps, each of which uses only the steps before it. */
#ifndef PSC_METRIC_FORMULA_H
#define PSC_METRIC_FORMULA_H

#include "base/ascii.h"
#include "event/catalog.h"

#include <string.h>

enum psc_formula_operation {
    /* These hold a name, and are gone once a metric is linked. */
    STEP_NAME,
    STEP_CONSTANT,  /* #name */
    STEP_HAS_EVENT, /* the three functions of a name that perf's tables use */
    STEP_SOURCE_COUNT,
    STEP_CPU_ID,
    /* These have no operands. */
    STEP_NUMBER,
    STEP_INPUT,
    STEP_CALLBACK,
    /* One operand. */
    STEP_COPY,
    STEP_NEGATE,
    STEP_ABS,
    /* Two. */
    STEP_ADD,
    STEP_SUBTRACT,
    STEP_MULTIPLY,
    STEP_DIVIDE,
    STEP_REMAINDER,
    STEP_MIN,
    STEP_MAX,
    STEP_LESS,
    STEP_GREATER,
    STEP_AND,
    STEP_OR,
    STEP_XOR,
    /* The condition, then the value if it holds, then the value if not. */
    STEP_CHOOSE,
};

struct psc_formula_step {
    enum psc_formula_operation operation;
    uint32_t operands[3]; /* steps; for STEP_INPUT its index; for STEP_CALLBACK the first step and a count */
    union {
        double number;
        struct {
            char *name;
            uint32_t offset; /* in the formula */
        };
        struct {
            psc_metric_fn *compute;
            void *context;
        };
    };
};

/* The last step is the result. */
struct psc_formula {
    struct psc_formula_step *items;
    size_t count, capacity;
};

/* Of a name without quotes. */
static inline bool psc_is_name_character(char character)
{
    return psc_is_letter(character) || psc_is_digit(character) || (character && strchr("_.:@\\", character));
}

static inline bool psc_step_has_name(const struct psc_formula_step *step)
{
    return step->operation < STEP_NUMBER;
}

static inline size_t psc_step_operand_count(const struct psc_formula_step *step)
{
    return (size_t)(step->operation >= STEP_COPY) + (step->operation >= STEP_ADD) +
           (step->operation == STEP_CHOOSE);
}

struct psc_infix {
    char symbol;
    enum psc_formula_operation operation;
    int binding; /* from 1 for the weakest */
};

/* NULL for an operation that is not written between its two operands. */
const struct psc_infix *psc_infix_of(enum psc_formula_operation operation);

/* A step with operands, from the values of the steps before it. NaN where it has no value. */
double psc_step_compute(const struct psc_formula_step *step, const double *values);

/* The formula of a metric, or its inputs and callback as one. */
int psc_formula_parse(struct psc_formula *formula, const struct psc_definition *metric);
void psc_formula_release(struct psc_formula *formula);

#endif
