/* The parser of formulas: recursive descent, with a limit on its depth. */
#include "metric/formula.h"

#include "base/ascii.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

struct parser {
    const struct psc_definition *metric;
    struct psc_formula *formula;
    const char *at;
    int depth;
    struct psc_map distinct; /* of the steps */
};

/* The parse_* functions return the step that holds their result, or a negative errno. */
static int parse_expression(struct parser *parser);

static int refuse(const struct parser *parser, int code, const char *cause)
{
    const size_t column = (size_t)(parser->at - parser->metric->formula) + 1;
    if (!*parser->at)
        return psc_fail(code, "metric '%.200s', column %zu, at the end: %s", parser->metric->name, column,
                        cause);
    return psc_fail(code, "metric '%.200s', column %zu, at \"%.24s\": %s", parser->metric->name, column,
                    parser->at, cause);
}

struct step_key {
    const struct psc_formula *formula;
    const struct psc_formula_step *step;
};

static bool is_same_step(const void *untyped_key, uint32_t index)
{
    const struct step_key *key = untyped_key;
    const struct psc_formula_step *a = key->step, *b = &key->formula->items[index];
    if (a->operation != b->operation || memcmp(a->operands, b->operands, sizeof a->operands) != 0)
        return false;
    return psc_step_has_name(a) ? strcmp(a->name, b->name) == 0
                                : a->operation != STEP_NUMBER || a->number == b->number;
}

static uint32_t hash_step(const struct psc_formula_step *step)
{
    if (psc_step_has_name(step))
        return psc_hash_name(step->name);
    return step->operation == STEP_NUMBER ? psc_hash_bytes(&step->number, sizeof step->number)
                                          : psc_hash_bytes(step->operands, sizeof step->operands);
}

/* Intel's formulas repeat their parts hundreds of times, so equal steps become one. */
static uint32_t find_equal_step(const struct parser *parser, const struct psc_formula_step *step)
{
    /* The linker checks each name before a dash in its place. */
    if (!parser->metric->formula || (psc_step_has_name(step) && *parser->at == '-'))
        return PSC_MAP_NONE;
    return psc_map_find(&parser->distinct, hash_step(step), is_same_step,
                        &(struct step_key){parser->formula, step});
}

static int append_step(struct parser *parser, const struct psc_formula_step *step)
{
    const size_t index = parser->formula->count;
    if (index == PSC_MAX_METRIC_STEPS)
        return psc_fail(E2BIG, "metric '%.200s' has more than %d operands and operators",
                        parser->metric->name, PSC_MAX_METRIC_STEPS);
    if (psc_map_add(&parser->distinct, hash_step(step), index) < 0 ||
        psc_array_push(parser->formula, *step) < 0)
        return -ENOMEM;
    return (int)index;
}

/* Takes the step's name, also on a failure. */
static int add_step(struct parser *parser, struct psc_formula_step step)
{
    const uint32_t equal = find_equal_step(parser, &step);
    const int result = equal != PSC_MAP_NONE ? (int)equal : append_step(parser, &step);
    if ((result < 0 || equal != PSC_MAP_NONE) && psc_step_has_name(&step))
        free(step.name);
    return result;
}

static int add_operation(struct parser *parser, enum psc_formula_operation operation, int left, int right)
{
    if (left < 0 || right < 0)
        return left < 0 ? left : right;
    return add_step(parser, (struct psc_formula_step){.operation = operation,
                                                      .operands = {(uint32_t)left, (uint32_t)right}});
}

static char peek(struct parser *parser)
{
    static const char no_break_space[] = "\xc2\xa0"; /* in text from a web page or a spreadsheet */
    const char *rest = parser->at;
    do
        parser->at = rest + strspn(rest, " \t\r\n");
    while ((rest = psc_after(parser->at, no_break_space)));
    return *parser->at;
}

static bool take(struct parser *parser, char character)
{
    const bool is_next = peek(parser) == character;
    parser->at += is_next;
    return is_next;
}

static bool take_word(struct parser *parser, const char *word)
{
    peek(parser);
    const char *rest = psc_after(parser->at, word);
    if (!rest || psc_is_name_character(*rest))
        return false;
    parser->at = rest;
    return true;
}

/* In a bare name, perf's tables write '@' for '/' and a backslash before other punctuation. */
static int parse_name(struct parser *parser, enum psc_formula_operation operation)
{
    char name[PSC_MAX_NAME_LENGTH + 1];
    const char quote = peek(parser) && strchr("'`\"", *parser->at) ? *parser->at : '\0';
    const char *at = parser->at + (quote != '\0');
    size_t length = 0;
    for (; *at && (quote ? *at != quote : psc_is_name_character(*at)); at++) {
        if (length == PSC_MAX_NAME_LENGTH)
            return refuse(parser, ENAMETOOLONG, "the name is too long");
        if (!quote && *at == '\\' && at[1])
            name[length++] = *++at;
        else
            name[length++] = !quote && *at == '@' ? '/' : *at;
    }
    if (quote && !*at)
        return refuse(parser, EINVAL, "this quote is never closed");
    if (!length)
        return refuse(parser, EINVAL, "expected a name");
    struct psc_formula_step step = {.operation = operation, .name = psc_strndup(name, length)};
    step.offset = (uint32_t)(parser->at - parser->metric->formula);
    parser->at = at + (quote != '\0');
    return step.name ? add_step(parser, step) : -ENOMEM;
}

static int parse_number(struct parser *parser)
{
    char *end;
    const double number = psc_strtod(parser->at, &end);
    if (end == parser->at || psc_is_name_character(*end) || !isfinite(number))
        return refuse(parser, EINVAL, "this is not a number; a name that starts with a digit needs quotes");
    parser->at = end;
    return add_step(parser, (struct psc_formula_step){.operation = STEP_NUMBER, .number = number});
}

static const struct function {
    const char *name;
    enum psc_formula_operation operation;
    int arguments; /* 0 for any number */
} functions[] = {
    {"ratio", STEP_DIVIDE, 2},
    {"d_ratio", STEP_DIVIDE, 2},
    {"sum", STEP_ADD, 0},
    {"min", STEP_MIN, 0},
    {"max", STEP_MAX, 0},
    {"abs", STEP_ABS, 1},
    {"has_event", STEP_HAS_EVENT, 1},
    {"source_count", STEP_SOURCE_COUNT, 1},
    {"strcmp_cpuid_str", STEP_CPU_ID, 1},
};

static int parse_arguments(struct parser *parser, const struct function *function)
{
    const bool takes_name = function->operation < STEP_NUMBER;
    int result = takes_name ? parse_name(parser, function->operation) : parse_expression(parser);
    int count = 1;
    for (; result >= 0 && count != function->arguments && take(parser, ','); count++)
        result = add_operation(parser, function->operation, result, parse_expression(parser));
    if (result < 0)
        return result;
    if (count < function->arguments || peek(parser) == ',')
        return refuse(parser, EINVAL,
                      function->arguments == 1 ? "the function takes one argument"
                                               : "the function takes two arguments");
    if (!take(parser, ')'))
        return refuse(parser, EINVAL, "expected an operator or the closing bracket");
    return function->operation == STEP_ABS ? add_operation(parser, STEP_ABS, result, 0) : result;
}

static int parse_name_or_call(struct parser *parser)
{
    const char *start = parser->at;
    for (size_t i = 0; i < PSC_COUNT_OF(functions); i++) {
        if (take_word(parser, functions[i].name) && take(parser, '('))
            return parse_arguments(parser, &functions[i]);
        parser->at = start;
    }
    const int result = parse_name(parser, STEP_NAME);
    if (result < 0 || peek(parser) != '(')
        return result;
    parser->at = start;
    return refuse(parser, EINVAL, "unknown function; there are ratio, d_ratio, sum, min, max and abs");
}

static int parse_operand(struct parser *parser)
{
    const char next = peek(parser);
    if (psc_is_digit(next) || next == '.')
        return parse_number(parser);
    if (psc_is_letter(next) || (next && strchr("_'`\"", next)))
        return parse_name_or_call(parser);
    if (take(parser, '#'))
        return parse_name(parser, STEP_CONSTANT);
    if (!take(parser, '('))
        return refuse(parser, EINVAL, "expected a number, a name or an opening bracket");
    const int result = parse_expression(parser);
    return result < 0 || take(parser, ')')
               ? result
               : refuse(parser, EINVAL, "expected an operator or a closing bracket");
}

static int parse_signed(struct parser *parser)
{
    bool is_negative = false;
    for (; peek(parser) == '-' || *parser->at == '+'; parser->at++)
        is_negative ^= *parser->at == '-';
    const int result = parse_operand(parser);
    return is_negative ? add_operation(parser, STEP_NEGATE, result, 0) : result;
}

static const struct psc_infix infixes[] = {
    {'|', STEP_OR, 1},      {'^', STEP_XOR, 2},       {'&', STEP_AND, 3},      {'<', STEP_LESS, 4},
    {'>', STEP_GREATER, 4}, {'+', STEP_ADD, 5},       {'-', STEP_SUBTRACT, 5}, {'*', STEP_MULTIPLY, 6},
    {'/', STEP_DIVIDE, 6},  {'%', STEP_REMAINDER, 6},
};

const struct psc_infix *psc_infix_of(enum psc_formula_operation operation)
{
    for (size_t i = 0; i < PSC_COUNT_OF(infixes); i++) {
        if (infixes[i].operation == operation)
            return &infixes[i];
    }
    return NULL;
}

static const struct psc_infix *take_infix(struct parser *parser, int weakest)
{
    for (size_t i = 0; i < PSC_COUNT_OF(infixes); i++) {
        if (infixes[i].binding >= weakest && take(parser, infixes[i].symbol))
            return &infixes[i];
    }
    return NULL;
}

static int parse_infixes(struct parser *parser, int weakest);

/* "a >= b" is "not a < b". Intel's files have a space inside the operator. */
static int parse_right_side(struct parser *parser, const struct psc_infix *infix, int left)
{
    const bool is_comparison = infix->operation == STEP_LESS || infix->operation == STEP_GREATER;
    if (!is_comparison || !take(parser, '='))
        return add_operation(parser, infix->operation, left, parse_infixes(parser, infix->binding + 1));
    const int opposite = add_operation(parser, infix->operation == STEP_LESS ? STEP_GREATER : STEP_LESS, left,
                                       parse_infixes(parser, infix->binding + 1));
    return opposite < 0 ? opposite
                        : add_operation(parser, STEP_XOR, opposite,
                                        add_step(parser, (struct psc_formula_step){.operation = STEP_NUMBER,
                                                                                   .number = 1}));
}

static int parse_infixes(struct parser *parser, int weakest)
{
    int result = parse_signed(parser);
    for (const struct psc_infix *infix; result >= 0 && (infix = take_infix(parser, weakest));)
        result = parse_right_side(parser, infix, result);
    return result;
}

/* The rest of "VALUE if CONDITION else OTHER". */
static int parse_choice(struct parser *parser, int value)
{
    const int condition = parse_infixes(parser, 0);
    if (condition < 0)
        return condition;
    if (!take_word(parser, "else"))
        return refuse(parser, EINVAL, "expected 'else'");
    const int other = parse_expression(parser);
    if (other < 0)
        return other;
    return add_step(parser, (struct psc_formula_step){
                                .operation = STEP_CHOOSE,
                                .operands = {(uint32_t)condition, (uint32_t)value, (uint32_t)other}});
}

static int parse_expression(struct parser *parser)
{
    if (parser->depth > PSC_MAX_FORMULA_DEPTH)
        return psc_fail(E2BIG, "metric '%.200s' is nested more than %d deep", parser->metric->name,
                        PSC_MAX_FORMULA_DEPTH);
    parser->depth++;
    int result = parse_infixes(parser, 0);
    if (result >= 0 && take_word(parser, "if"))
        result = parse_choice(parser, result);
    parser->depth--;
    return result;
}

static int parse_whole(struct parser *parser)
{
    if (strnlen(parser->at, PSC_MAX_FORMULA_LENGTH + 1) > PSC_MAX_FORMULA_LENGTH)
        return psc_fail(E2BIG, "the formula of metric '%.200s' is longer than %d bytes", parser->metric->name,
                        PSC_MAX_FORMULA_LENGTH);
    const int result = parse_expression(parser);
    if (result < 0 || !peek(parser))
        return result;
    return refuse(parser, EINVAL,
                  *parser->at == ')' ? "this bracket closes nothing" : "expected an operator");
}

/* The names, then a copy of each, so that the callback finds their values side by side. */
static int parse_callback(struct parser *parser)
{
    struct psc_name_list inputs;
    int result = psc_name_list_parse(&inputs, parser->metric->inputs);
    for (size_t i = 0; result >= 0 && i < inputs.count; i++) {
        result =
            add_step(parser, (struct psc_formula_step){.operation = STEP_NAME, .name = inputs.items[i].name});
        inputs.items[i].name = NULL;
    }
    for (size_t i = 0; result >= 0 && i < inputs.count; i++)
        result = add_operation(parser, STEP_COPY, (int)i, 0);
    const uint32_t count = (uint32_t)inputs.count;
    psc_name_list_release(&inputs);
    if (result < 0)
        return result;
    struct psc_formula_step call = {
        .operation = STEP_CALLBACK, .operands = {count, count}, .compute = parser->metric->compute};
    call.context = parser->metric->context;
    return add_step(parser, call);
}

int psc_formula_parse(struct psc_formula *formula, const struct psc_definition *metric)
{
    *formula = (struct psc_formula){0};
    struct parser parser = {.metric = metric, .formula = formula, .at = metric->formula};
    int result = metric->formula ? parse_whole(&parser) : parse_callback(&parser);
    if (result >= 0 && metric->scale != 1) {
        const int scale =
            add_step(&parser, (struct psc_formula_step){.operation = STEP_NUMBER, .number = metric->scale});
        result = add_operation(&parser, STEP_MULTIPLY, result, scale);
    }
    psc_map_release(&parser.distinct);
    if (result >= 0)
        return 0;
    psc_formula_release(formula);
    return result;
}

void psc_formula_release(struct psc_formula *formula)
{
    PSC_EACH (step, formula) {
        if (psc_step_has_name(step))
            free(step->name);
    }
    psc_array_release(formula);
}
