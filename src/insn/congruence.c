/* The step by which each value varies, which tells an index into an array of structs from an offset in one.
 */
#include "insn/ssa.h"

#define NOT_YET UINT64_MAX /* a stride: the value comes round a loop that has not been run */

enum { MAX_PASSES = 16, MAX_MAGNITUDE = 1 << 30 };

static const struct psc_congruence anything = {.stride = 1};

uint64_t psc_gcd(uint64_t a, uint64_t b)
{
    while (b) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

struct psc_congruence psc_ssa_congruence(const struct psc_ssa *ssa, struct psc_ssa_value value)
{
    const struct psc_congruence of_def = ssa->defs.items[value.def].congruence;
    return (struct psc_congruence){of_def.base + value.offset, of_def.stride, of_def.is_pair};
}

static struct psc_congruence join(struct psc_congruence a, struct psc_congruence b, bool heads_loop)
{
    const uint64_t stride = psc_gcd(psc_gcd(a.stride, b.stride), psc_magnitude(a.base - b.base));
    const bool is_pair = !heads_loop && stride && !a.stride && !b.stride;
    return (struct psc_congruence){is_pair && b.base < a.base ? b.base : a.base, stride, is_pair};
}

static struct psc_congruence of_phi(const struct psc_ssa *ssa, const struct psc_def *phi)
{
    struct psc_congruence all = {.stride = NOT_YET};
    for (uint32_t i = 0; i < phi->input_count; i++) {
        const struct psc_congruence one =
            psc_ssa_congruence(ssa, ssa->inputs.items[phi->first_input + i].value);
        if (all.stride == NOT_YET)
            all = one;
        else if (one.stride != NOT_YET)
            all = join(all, one, phi->heads_loop);
    }
    return all;
}

static struct psc_congruence of_mask(struct psc_congruence a, int64_t mask)
{
    const uint64_t lowest_bit = (uint64_t)mask & (0 - (uint64_t)mask), bits = a.stride | (uint64_t)a.base;
    const uint64_t alignment = bits & (0 - bits);
    return (struct psc_congruence){0, lowest_bit > alignment ? lowest_bit : alignment,
                                   lowest_bit == (uint64_t)mask && lowest_bit >= alignment};
}

static struct psc_congruence of_def(const struct psc_ssa *ssa, const struct psc_def *def)
{
    const struct psc_congruence a = psc_ssa_congruence(ssa, def->a), b = psc_ssa_congruence(ssa, def->b);
    if (def->kind == PSC_DEF_PHI)
        return of_phi(ssa, def);
    if (a.stride == NOT_YET || b.stride == NOT_YET)
        return anything;
    switch (def->kind) {
    case PSC_DEF_BIT:
        return (struct psc_congruence){0, 1, true};
    case PSC_DEF_CLOBBERED:
        return a;
    case PSC_DEF_ADD:
        return (struct psc_congruence){a.base + b.base, psc_gcd(a.stride, b.stride), false};
    case PSC_DEF_SUBTRACT:
        return (struct psc_congruence){a.base - b.base, psc_gcd(a.stride, b.stride), false};
    case PSC_DEF_MULTIPLY:
        if (a.is_pair)
            return (struct psc_congruence){(a.base + (def->number < 0 ? (int64_t)a.stride : 0)) * def->number,
                                           a.stride * psc_magnitude(def->number), true};
        /* Where an index starts says nothing of the member, and may be far outside the array. */
        return (struct psc_congruence){a.stride == 1 ? 0 : a.base * def->number,
                                       a.stride * psc_magnitude(def->number), false};
    case PSC_DEF_AND:
        return of_mask(a, def->number);
    case PSC_DEF_ZERO_EXTEND:
    case PSC_DEF_SIGN_EXTEND:
        if (def->number < 4)
            return a.is_pair && a.base >= 0 && a.base + (int64_t)a.stride < 128 ? a : of_mask(a, 0x7f);
        return a.stride == 1 && !a.is_pair ? anything : a; /* an index does not overflow */
    default:
        return anything;
    }
}

void psc_ssa_find_congruences(struct psc_ssa *ssa)
{
    PSC_EACH (def, &ssa->defs)
        def->congruence = (struct psc_congruence){.stride = NOT_YET};
    for (int i = 0; i < PSC_DEF_FIRST_FREE; i++)
        ssa->defs.items[i].congruence = (struct psc_congruence){.stride = i != PSC_DEF_ZERO};
    bool has_changed = true;
    for (int pass = 0; has_changed && pass <= MAX_PASSES; pass++) {
        has_changed = false;
        for (size_t i = PSC_DEF_FIRST_FREE; i < ssa->defs.count; i++) {
            struct psc_def *def = &ssa->defs.items[i];
            struct psc_congruence next = pass == MAX_PASSES && def->heads_loop ? anything : of_def(ssa, def);
            if (next.stride > MAX_MAGNITUDE || psc_magnitude(next.base) > MAX_MAGNITUDE)
                next = anything;
            has_changed |= next.stride != def->congruence.stride || next.base != def->congruence.base;
            def->congruence = next;
        }
    }
}
