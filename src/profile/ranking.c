/* From the tree of calls to each function's self and total weight, and their order. */
#include "profile/profile.h"

#include <string.h>

static int sum_functions(struct psc_event_profile *event)
{
    struct psc_function_row **path = psc_calloc(event->max_depth, sizeof *path);
    if (!path)
        return -ENOMEM;
    size_t depth = 0;
    for (size_t i = 1; i < event->calls.count; i++) {
        const struct psc_call *call = &event->calls.items[i];
        while (depth >= call->depth && depth > 0)
            path[--depth]->active--;
        struct psc_function_row *row = path[depth++] =
            &event->rows.items[psc_row_index(event, call->function)];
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

int psc_compare_functions(const psc_function *a, const psc_function *b)
{
    const int order = a == b ? 0 : strcmp(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

static int compare_ranks(const void *left, const void *right)
{
    const psc_function *a = *(const psc_function *const *)left, *b = *(const psc_function *const *)right;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return psc_compare_functions(a, b);
}

int psc_profile_rank(struct psc_event_profile *event)
{
    if (sum_functions(event) < 0)
        return -ENOMEM;
    PSC_EACH (row, &event->rows) {
        if (!row->is_command && psc_array_push(&event->ranking, &row->function) < 0)
            return -ENOMEM;
    }
    if (event->ranking.count)
        qsort(event->ranking.items, event->ranking.count, sizeof *event->ranking.items, compare_ranks);
    event->summary.function_count = event->ranking.count;
    return 0;
}
