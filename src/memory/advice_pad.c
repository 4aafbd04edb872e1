/* Advice against false sharing: a cache line for what each thread writes. */
#include "memory/advice.h"

/* Members go together if the same threads write them. Those that nobody writes are one such class. */
static bool is_same_class(const struct psc_movable *a, const struct psc_movable *b)
{
    const bool has_several = (a->writers & (a->writers - 1)) != 0;
    return a->writers == b->writers && (!a->writers || (!has_several && a->users == b->users) || a == b);
}

/* The first member of its class. One that was not seen in use stays behind the member before it. */
static uint64_t rank_by_class(const struct psc_movable *part, const void *context)
{
    const struct psc_layout_plan *plan = context;
    const struct psc_movable *first = plan->parts.items;
    while (part > first && !part->users)
        part--;
    while (first < part && (!first->users || !is_same_class(first, part)))
        first++;
    return part->users ? 1 + (uint64_t)(first - plan->parts.items) : 0;
}

static void separate_classes(struct psc_layout_plan *plan)
{
    psc_plan_sort(plan, rank_by_class, plan);
    uint64_t class = 0;
    PSC_EACH (slot, &plan->order) {
        struct psc_movable *part = *slot;
        const uint64_t rank = rank_by_class(part, plan);
        if (part->users && !part->members->is_base && !part->members->is_vtable_pointer) {
            part->begins_line = rank != class;
            class = rank;
        }
    }
}

static void align_instances(struct psc_layout_plan *plan)
{
    PSC_EACH (part, &plan->parts) {
        if (!part->members->is_base && !part->members->is_vtable_pointer) {
            part->begins_line = true;
            return;
        }
    }
}

/* An access that is no longer contended still takes some time, most of all an atomic one. A plain store that
 * waits also holds up the instructions around it. */
int psc_advise_padding(struct psc_layout_plan *plan)
{
    const struct psc_false_sharing *sharing = &plan->state.false_sharing;
    const double waiting = (double)sharing->waiting, low = 0.45 * (waiting - (double)sharing->buffered);
    /* A library's type cannot change, but the program's variables of it can move apart. */
    const bool is_scalar = plan->declared->is_scalar, is_library = plan->declared->is_system && !is_scalar;
    if (!psc_is_worth_advice(plan, low, waiting) ||
        (is_library && (sharing->is_within || sharing->is_in_array || !sharing->variables[0])))
        return 0;
    if (sharing->is_within)
        separate_classes(plan);
    else if (!is_scalar && !sharing->is_in_array)
        align_instances(plan);

    const char *what = is_scalar              ? "it and its neighbours"
                       : sharing->is_within   ? "different members"
                       : sharing->is_in_array ? "different elements of a member"
                                              : "neighbouring instances";
    const char *doubt = 2 * sharing->buffered > sharing->waiting
                            ? " The stores are plain ones, whose cost some CPUs hide: measure the change."
                            : "";
    const char *allocation =
        sharing->variables[0] ? "" : " Memory from malloc() would need aligned_alloc(64, ...).";
    char *evidence = psc_strprintf(
        "Threads use %s in one cache line while another writes there, and %.0f%% of the time is "
        "spent on that line.%s%s",
        what, 100 * waiting / (double)plan->mapper->report->facts.samples, doubt, allocation);
    char *declaration = is_scalar    ? psc_plan_declare_padded_scalar(plan)
                        : is_library ? psc_plan_declare_padded_variables(plan)
                                     : psc_plan_declare(plan, plan->order.count);
    return psc_plan_advise(plan, "pad", declaration, evidence, low, waiting + 0.5 * (double)sharing->beside);
}
