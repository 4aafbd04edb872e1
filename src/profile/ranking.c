/* From the tree of calls to each function's self and total weight, and their order. */
#include "profile/profile.h"

#include "pass/filter.h"

#include <string.h>

bool psc_is_called(const struct psc_function_row *row, const char *name)
{
    const char *own = row->function.name;
    const size_t length = psc_source_name_length(own);
    return !row->is_command && (strcmp(own, name) == 0 || (strncmp(own, name, length) == 0 && !name[length]));
}

/* A frame of the stack that is being walked. */
struct level {
    const struct psc_function_row *row;
    struct psc_function_row *credited; /* NULL for none */
};

/* The row whose weight a call adds to: NULL for none. */
static const struct psc_function_row *choose_row(const psc_profile *focus,
                                                 const struct psc_function_row *caller,
                                                 const struct psc_function_row *callee)
{
    if (!focus)
        return callee;
    if (focus->callers_of)
        return psc_is_called(callee, focus->callers_of) ? caller : NULL;
    return caller && psc_is_called(caller, focus->callees_of) ? callee : NULL;
}

/* `sums` has the rows of `tree`, or a copy. With `focus`, only the calls to or from its function count. */
static int sum_calls(const struct psc_call_tree *tree, struct psc_call_tree *sums, const psc_profile *focus)
{
    struct level *path = psc_calloc(tree->max_depth + 1, sizeof *path);
    if (!path)
        return -ENOMEM;
    size_t depth = 0;
    for (size_t i = 1; i < tree->calls.count; i++) {
        const struct psc_call *call = &tree->calls.items[i];
        for (; depth >= call->depth && depth > 0; depth--) {
            if (path[depth].credited)
                path[depth].credited->active--;
        }
        const struct psc_function_row *callee = &tree->rows.items[psc_row_index(tree, call->function)];
        const struct psc_function_row *chosen = choose_row(focus, path[depth].row, callee);
        struct psc_function_row *row = chosen ? &sums->rows.items[chosen - tree->rows.items] : NULL;
        path[++depth] = (struct level){callee, row};
        if (!row)
            continue;
        row->function.self += call->self;
        row->function.self_samples += call->self_samples;
        if (row->active++ == 0) {
            row->function.total += call->total;
            row->function.total_samples += call->total_samples;
        }
    }
    free(path);
    return 0;
}

static int copy_rows(struct psc_call_tree *copy, const struct psc_call_tree *tree)
{
    PSC_EACH (row, &tree->rows) {
        if (psc_array_push(&copy->rows, (struct psc_function_row){.function = row->function}) < 0)
            return -ENOMEM;
    }
    return 0;
}

int psc_compare_functions(const psc_function *a, const psc_function *b)
{
    const int order = a == b ? 0 : strcmp(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

static int compare_self_first(const void *left, const void *right)
{
    const psc_function *a = *(const psc_function *const *)left, *b = *(const psc_function *const *)right;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return psc_compare_functions(a, b);
}

static int compare_total_first(const void *left, const void *right)
{
    const psc_function *a = *(const psc_function *const *)left, *b = *(const psc_function *const *)right;
    return a->total == b->total ? compare_self_first(left, right) : a->total > b->total ? -1 : 1;
}

int psc_profile_rank(const psc_profile *profile, struct psc_event_profile *event)
{
    const bool has_focus = profile->callers_of || profile->callees_of;
    if (has_focus &&
        (copy_rows(&event->other, &event->tree) < 0 || sum_calls(&event->tree, &event->other, profile) < 0))
        return -ENOMEM;
    if (sum_calls(&event->tree, &event->tree, NULL) < 0 || sum_calls(&event->other, &event->other, NULL) < 0)
        return -ENOMEM;

    const struct psc_call_tree *ranked = event->other.rows.count ? &event->other : &event->tree;
    PSC_EACH (row, &ranked->rows) {
        if (!row->is_command && row->function.total_samples &&
            psc_array_push(&event->ranking, &row->function) < 0)
            return -ENOMEM;
    }
    const bool by_total = profile->by_total || has_focus;
    if (event->ranking.count)
        qsort(event->ranking.items, event->ranking.count, sizeof *event->ranking.items,
              by_total ? compare_total_first : compare_self_first);
    const double least = (double)profile->min_percent / 100 * (double)event->summary.weight;
    PSC_EACH (row, &event->ranking)
        event->rows_above_limit += (double)(by_total ? (*row)->total : (*row)->self) >= least;
    event->summary.function_count = event->ranking.count;
    return 0;
}
