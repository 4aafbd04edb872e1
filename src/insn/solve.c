/* Solving a path's equations for one sample. */
#include "insn/path.h"

#include <string.h>

/* The flags are x86's on every architecture. */
enum { CARRY = 0x1, PARITY = 0x4, ZERO = 0x40, SIGN = 0x80, OVERFLOW = 0x800 };
enum { RESULT_FLAGS = PARITY | ZERO | SIGN, COMPARE_FLAGS = RESULT_FLAGS | CARRY | OVERFLOW };

struct solver {
    const struct psc_code_path *path;
    uint64_t bias;
    bool has_changed, is_contradictory;
    bool is_known[PSC_MAX_EQUATIONS];
    uint64_t values[PSC_MAX_EQUATIONS];
};

static void learn(struct solver *solver, size_t index, uint64_t value)
{
    if (solver->is_known[index]) {
        solver->is_contradictory |= solver->values[index] != value;
    } else if (index != 0) {
        solver->is_known[index] = solver->has_changed = true;
        solver->values[index] = value;
    }
}

static bool meets(uint64_t flags, uint64_t condition)
{
    const bool carry = flags & CARRY, zero = flags & ZERO, sign = flags & SIGN, overflow = flags & OVERFLOW;
    const bool less = sign != overflow;
    const bool results[] = {overflow, carry, zero, carry || zero, sign, flags & PARITY, less, less || zero};
    return results[condition / 2 % 8] != condition % 2;
}

static uint64_t low_bytes(uint64_t value, unsigned size)
{
    return size >= 8 ? value : value & ((UINT64_C(1) << 8 * size) - 1);
}

static bool top_bit(uint64_t value, unsigned size)
{
    return value >> (8 * size - 1) % 64 & 1;
}

static uint64_t result_flags(uint64_t value, unsigned size)
{
    return (low_bytes(value, size) ? 0 : ZERO) | (top_bit(value, size) ? SIGN : 0) |
           (__builtin_parity(value & 0xff) ? 0 : PARITY);
}

static uint64_t compare_flags(uint64_t a, uint64_t b, unsigned size)
{
    return result_flags(a - b, size) | (low_bytes(a, size) < low_bytes(b, size) ? CARRY : 0) |
           (top_bit((a ^ b) & (a ^ (a - b)), size) ? OVERFLOW : 0);
}

static uint64_t compute(const struct psc_equation *equation, uint64_t a, uint64_t b)
{
    switch (equation->code) {
    case PSC_OP_ADD:
        return a + b;
    case PSC_OP_SUBTRACT:
        return a - b;
    case PSC_OP_MULTIPLY:
        return a * b;
    case PSC_OP_AND:
        return a & b;
    case PSC_OP_OR:
        return a | b;
    case PSC_OP_XOR:
        return a ^ b;
    case PSC_OP_SHIFT_LEFT:
        return a << b % 64;
    case PSC_OP_SHIFT_RIGHT:
        return a >> b % 64;
    case PSC_OP_SHIFT_SIGNED:
        return (uint64_t)((int64_t)a >> b % 64);
    case PSC_OP_INSERT:
        return a ^ low_bytes(a ^ b, equation->size);
    case PSC_OP_COMPARE:
        return compare_flags(a, b, equation->size);
    case PSC_OP_ZERO_EXTEND:
        return low_bytes(a, equation->size);
    case PSC_OP_SIGN_EXTEND:
        return top_bit(a, equation->size) ? ~low_bytes(~a, equation->size) : low_bytes(a, equation->size);
    case PSC_OP_TEST:
        return result_flags(a, equation->size);
    default:
        return meets(a, equation->number);
    }
}

static uint8_t selected(const struct solver *solver, const struct psc_equation *equation)
{
    if (!solver->is_known[equation->c])
        return 0;
    return solver->values[equation->c] ? equation->a : equation->b;
}

static bool has_operands(const struct solver *solver, const struct psc_equation *equation)
{
    const bool is_binary = equation->code >= PSC_OP_ADD && equation->code <= PSC_OP_COMPARE;
    const bool is_unary = equation->code >= PSC_OP_ZERO_EXTEND && equation->code <= PSC_OP_CONDITION;
    return solver->is_known[equation->a] && (is_unary || (is_binary && solver->is_known[equation->b]));
}

static void solve_forwards(struct solver *solver, size_t index)
{
    const struct psc_equation *equation = &solver->path->equations[index];
    if (equation->code == PSC_OP_CONSTANT || equation->code == PSC_OP_MODULE_ADDRESS) {
        learn(solver, index, equation->number + (equation->code == PSC_OP_CONSTANT ? 0 : solver->bias));
    } else if (equation->code == PSC_OP_BRANCH) {
        learn(solver, equation->a, equation->number);
    } else if (equation->code == PSC_OP_SELECT && solver->is_known[selected(solver, equation)]) {
        learn(solver, index, solver->values[selected(solver, equation)]);
    } else if (has_operands(solver, equation)) {
        const uint64_t value = compute(equation, solver->values[equation->a], solver->values[equation->b]);
        if (equation->code != PSC_OP_TEST) /* which gives only some of the flags */
            learn(solver, index, value);
        else if (solver->is_known[index])
            solver->is_contradictory |= (solver->values[index] & RESULT_FLAGS) != value;
    }
}

/* From a known result to an operand, for the operations that lose nothing. */
static void solve_backwards(struct solver *solver, size_t index)
{
    const struct psc_equation *equation = &solver->path->equations[index];
    const struct psc_equation *source = &solver->path->equations[equation->a];
    const uint8_t known = solver->is_known[equation->a] ? equation->a : equation->b;
    const uint8_t other = known == equation->a ? equation->b : equation->a;
    const uint64_t result = solver->values[index],
                   value = solver->is_known[known] ? solver->values[known] : 0;

    if (equation->code == PSC_OP_SELECT)
        learn(solver, selected(solver, equation), result);
    else if (equation->code == PSC_OP_SIGN_EXTEND && source->code == PSC_OP_LOAD &&
             source->size <= equation->size)
        learn(solver, equation->a, low_bytes(result, source->size));
    else if (equation->code == PSC_OP_ZERO_EXTEND || equation->code == PSC_OP_LOAD)
        solver->is_contradictory |= low_bytes(result, equation->size) != result;
    else if (equation->code == PSC_OP_ADD && solver->is_known[known])
        learn(solver, other, result - value);
    else if (equation->code == PSC_OP_SUBTRACT && solver->is_known[known])
        learn(solver, other, known == equation->a ? value - result : value + result);
    else if (equation->code == PSC_OP_XOR && solver->is_known[known])
        learn(solver, other, result ^ value);
}

static void propagate(struct solver *solver)
{
    do {
        for (size_t i = 1; i < solver->path->count; i++)
            solve_forwards(solver, i);
        solver->has_changed = false;
        for (size_t i = solver->path->count; i-- > 1;)
            if (solver->is_known[i])
                solve_backwards(solver, i);
    } while (solver->has_changed && !solver->is_contradictory);
}

/* constant + factor * the value `root`, which is not known. */
struct linear {
    uint64_t constant, factor;
    uint8_t root;
};

static struct linear scale(struct linear form, uint64_t by)
{
    return (struct linear){form.constant * by, form.factor * by, form.root};
}

static struct linear linear_form(const struct solver *solver, const struct linear *forms, uint8_t index)
{
    const struct psc_equation *equation = &solver->path->equations[index];
    const struct linear a = forms[equation->a];
    struct linear b = forms[equation->b];
    if (solver->is_known[index])
        return (struct linear){.constant = solver->values[index]};
    if (equation->code == PSC_OP_SELECT && selected(solver, equation))
        return forms[selected(solver, equation)];
    if (equation->code == PSC_OP_SHIFT_LEFT && !b.factor)
        return scale(a, UINT64_C(1) << b.constant % 64);
    if (equation->code == PSC_OP_MULTIPLY && (!a.factor || !b.factor))
        return a.factor ? scale(a, b.constant) : scale(b, a.constant);
    if ((equation->code == PSC_OP_ADD || equation->code == PSC_OP_SUBTRACT) &&
        (!a.factor || !b.factor || (a.root == b.root && a.root))) {
        b = scale(b, equation->code == PSC_OP_ADD ? 1 : UINT64_MAX);
        return (struct linear){a.constant + b.constant, a.factor + b.factor, a.factor ? a.root : b.root};
    }
    return (struct linear){0, 1, index};
}

/* With a factor of 1, what is lost may be the pointer, and then nothing is known. */
static void find_lost_index(const struct solver *solver, struct psc_solution *solution)
{
    struct linear forms[PSC_MAX_EQUATIONS];
    forms[0] = (struct linear){0, 1, 0};
    for (unsigned i = 1; i <= solver->path->address; i++)
        forms[i] = linear_form(solver, forms, (uint8_t)i);
    const struct linear form = forms[solver->path->address];
    if (form.factor > 1 && form.factor <= UINT32_MAX) {
        solution->address = form.constant;
        solution->stride = form.factor;
    }
}

static void find_displacement(const struct solver *solver, struct psc_solution *solution)
{
    const struct psc_equation *equations = solver->path->equations;
    uint64_t sum = 0;
    for (uint8_t at = solver->path->address; at;) {
        const struct psc_equation *equation = &equations[at];
        if (equation->code == PSC_OP_SELECT) {
            at = selected(solver, equation);
            solution->has_displacement = at != 0;
        } else if (equation->code == PSC_OP_ADD && equations[equation->b].code == PSC_OP_CONSTANT) {
            sum += equations[equation->b].number;
            at = equation->a;
        } else if (equation->code == PSC_OP_ADD && solver->is_known[equation->b] &&
                   solver->values[equation->b] <= UINT16_MAX) {
            sum += solver->values[equation->b];
            at = equation->a;
            solution->has_displacement = true;
        } else {
            break;
        }
    }
    solution->displacement = (int64_t)sum;
}

/* Most of what a path implies still holds from the last time that it ran. The flags do not, as nearly every
 * instruction sets them; and their parity bit is as good as a coin. */
static uint8_t find_likelihood(const struct solver *solver, const struct psc_machine_state *state)
{
    const struct psc_equation *flags = &solver->path->equations[solver->path->registers[PSC_REG_FLAGS]];
    if (!(state->known >> PSC_REG_FLAGS & 1) || !has_operands(solver, flags))
        return 1;
    return flags->code == PSC_OP_COMPARE ? 4 : 2;
}

struct psc_solution psc_code_path_solve(const struct psc_code_path *path,
                                        const struct psc_machine_state *state)
{
    struct solver solver;
    solver.path = path;
    solver.bias = state->bias;
    solver.is_contradictory = false;
    memset(solver.is_known, 0, path->count);
    memset(solver.values, 0, path->count * sizeof *solver.values);
    for (uint64_t left = state->known; left; left &= left - 1) {
        const int reg = __builtin_ctzll(left);
        learn(&solver, path->registers[reg],
              state->values[reg] & (reg == PSC_REG_FLAGS ? COMPARE_FLAGS : UINT64_MAX));
    }
    propagate(&solver);

    struct psc_solution solution = {.is_possible = !solver.is_contradictory,
                                    .likelihood = find_likelihood(&solver, state),
                                    .has_address = solver.is_known[path->address],
                                    .has_value = solver.is_known[path->loaded],
                                    .address = solver.values[path->address],
                                    .value = solver.values[path->loaded]};
    if (!solution.has_address)
        find_lost_index(&solver, &solution);
    find_displacement(&solver, &solution);
    return solution;
}
