/* The line on which each function has most of its own weight, or makes most of the calls in question. */
#include "profile/profile.h"

#include <string.h>

struct line_weight {
    uint32_t row, line;
    const char *file;
    uint64_t weight;
};

struct line_weights {
    struct line_weight *items;
    size_t count, capacity;
};

static int compare_lines(const void *left, const void *right)
{
    const struct line_weight *a = left, *b = right;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return a->file == b->file ? 0 : strcmp(a->file, b->file);
}

static int look_up_lines(struct psc_resolver *resolver, const struct psc_call_tree *source,
                         const struct psc_call_tree *ranked, struct line_weights *lines)
{
    PSC_EACH (leaf, &source->leaves) {
        if (!ranked->rows.items[leaf->row].wants_line)
            continue;
        const int error = psc_resolver_describe(resolver, leaf->site);
        if (error)
            return error;
        const psc_frame *frame = &resolver->sites.items[leaf->site].frames[leaf->frame];
        if (frame->file && psc_array_push(lines, (struct line_weight){leaf->row, frame->line, frame->file,
                                                                      leaf->weight}) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* The leaves of `source` are those of the rows of `ranked`. */
static int find_hottest(psc_profile *profile, const struct psc_call_tree *source,
                        struct psc_call_tree *ranked)
{
    struct line_weights lines = {0};
    const int error = look_up_lines(profile->resolver, source, ranked, &lines);
    if (lines.count)
        qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    PSC_EACH (line, &lines) {
        if (line > lines.items && compare_lines(line - 1, line) == 0)
            line->weight += line[-1].weight;
        struct psc_function_row *row = &ranked->rows.items[line->row];
        if (line->weight > row->hottest) {
            row->hottest = line->weight;
            row->function.file = line->file;
            row->function.line = line->line;
        }
    }
    psc_array_release(&lines);
    return error;
}

int psc_profile_find_lines(psc_profile *profile, struct psc_event_profile *event)
{
    const size_t wanted = profile->rows_with_lines ? profile->rows_with_lines : UINT32_MAX;
    const uint64_t least = wanted == UINT32_MAX || profile->callers_of ? 0 : event->summary.weight / 200;
    struct psc_call_tree *ranked = event->other.rows.count ? &event->other : &event->tree;
    for (size_t i = 0; i < event->ranking.count && i < wanted; i++) {
        const psc_function *function = event->ranking.items[i];
        ranked->rows.items[psc_row_index(ranked, function)].wants_line = function->self >= least;
    }
    if ((profile->keys & (PSC_KEY_FUNCTION | PSC_KEY_LINE)) != PSC_KEY_FUNCTION)
        return 0;
    return find_hottest(profile, ranked->calls.count ? ranked : &event->tree, ranked);
}
