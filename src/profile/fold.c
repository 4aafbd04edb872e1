/* From the tree of sites to that of functions. Deep stacks need no recursion. */
#include "profile/profile.h"

#include <string.h>

/* A call while the tree grows. Each comes after its parent. */
struct branch {
    uint32_t parent, row;
    uint32_t size;      /* of its subtree */
    uint32_t next_free; /* the place in the finished order for its next callee */
    struct psc_call call;
};

struct line_weight {
    uint32_t row, line;
    const char *file;
    uint64_t weight;
};

struct folding {
    psc_profile *profile;
    struct psc_event_profile *event;
    struct map row_index, branch_index;
    PSC_ARRAY(struct branch) branches;
    PSC_ARRAY(struct line_weight) lines;
    uint32_t *branch_of; /* each stack */
};

struct row_key {
    const struct psc_function_row *rows;
    struct psc_function_row row;
};

static bool is_same_text(const char *a, const char *b)
{
    return a == b || strcmp(a, b) == 0;
}

static bool is_row(const void *key, uint32_t index)
{
    const struct row_key *wanted = key;
    const struct psc_function_row *a = &wanted->rows[index], *b = &wanted->row;
    return a->start == b->start && a->is_command == b->is_command &&
           a->function.is_inlined == b->function.is_inlined && a->function.has_name == b->function.has_name &&
           is_same_text(a->function.module, b->function.module) &&
           (!a->function.has_name || is_same_text(a->function.name, b->function.name));
}

/* The index of the frame's function, or -ENOMEM. All inlined copies of a function are one. */
static int64_t row_of(struct folding *folding, const psc_frame *frame, bool is_command)
{
    struct psc_event_profile *event = folding->event;
    struct row_key key = {event->rows.items,
                          {.function = {.name = frame->function,
                                        .module = frame->module,
                                        .has_name = frame->function != NULL,
                                        .is_inlined = frame->is_inlined,
                                        .is_kernel = frame->is_kernel},
                           .is_command = is_command}};
    uint32_t hash;
    if (frame->function && (frame->is_inlined || is_command)) {
        hash = psc_hash_bytes(frame->function, strlen(frame->function));
    } else {
        key.row.start = frame->module_offset - frame->function_offset;
        hash = psc_hash_u64(key.row.start, psc_hash_bytes(frame->module, strlen(frame->module)));
    }
    const uint32_t index = psc_map_find(&folding->row_index, hash, is_row, &key);
    if (index != PSC_MAP_NONE)
        return index;

    if (psc_array_reserve(&event->rows, 1) < 0 ||
        psc_map_add(&folding->row_index, hash, event->rows.count) < 0)
        return -ENOMEM;
    if (!frame->function && !(key.row.function.name = key.row.label = psc_frame_label(frame)))
        return -ENOMEM;
    event->rows.items[event->rows.count] = key.row;
    return (int64_t)event->rows.count++;
}

struct branch_key {
    const struct branch *branches;
    uint32_t parent, row;
};

static bool is_branch(const void *key, uint32_t index)
{
    const struct branch_key *wanted = key;
    return wanted->branches[index].parent == wanted->parent && wanted->branches[index].row == wanted->row;
}

/* Moves `*at` to the call of the frame's function from there. */
static int descend(struct folding *folding, uint32_t *at, const psc_frame *frame, bool is_command)
{
    const int64_t row = row_of(folding, frame, is_command);
    if (row < 0)
        return -ENOMEM;
    const struct branch_key key = {folding->branches.items, *at, (uint32_t)row};
    const uint32_t hash = psc_hash_u64((uint64_t)key.parent << 32 | key.row, 0);
    *at = psc_map_find(&folding->branch_index, hash, is_branch, &key);
    if (*at != PSC_MAP_NONE)
        return 0;

    const struct branch branch = {key.parent, key.row, 1,
                                  .call.depth = key.branches[key.parent].call.depth + 1};
    *at = (uint32_t)folding->branches.count;
    if (psc_map_add(&folding->branch_index, hash, folding->branches.count) < 0)
        return -ENOMEM;
    return psc_array_push(&folding->branches, branch);
}

static int add_stack(struct folding *folding, const struct psc_stack_node *stack, uint32_t *at)
{
    *at = folding->branch_of[stack->parent];
    if (stack->site & PSC_COMMAND_SITE) {
        const char *name = folding->profile->threads.names.items[stack->site & ~PSC_COMMAND_SITE];
        return descend(folding, at, &(psc_frame){.module = "", .function = name}, true);
    }

    struct psc_resolver *resolver = folding->profile->resolver;
    const struct psc_site *site = &resolver->sites.items[stack->site];
    int error = psc_resolver_describe(resolver, stack->site);
    for (size_t i = site->frame_count; i > 0 && !error; i--)
        error = descend(folding, at, &site->frames[i - 1], false);
    if (error || !stack->samples)
        return error;

    struct branch *branch = &folding->branches.items[*at];
    const psc_frame *frame = &site->frames[0];
    branch->call.self += stack->weight;
    branch->call.self_samples += stack->samples;
    folding->event->summary.unnamed += frame->function ? 0 : stack->samples;
    if (!frame->file)
        return 0;
    return psc_array_push(&folding->lines,
                          (struct line_weight){branch->row, frame->line, frame->file, stack->weight});
}

static int grow_tree(struct folding *folding)
{
    const struct psc_event_profile *event = folding->event;
    folding->branch_of = psc_calloc(event->stacks.count, sizeof *folding->branch_of);
    if (!folding->branch_of ||
        psc_array_push(&folding->branches, (struct branch){.size = 1, .next_free = 1}) < 0)
        return -ENOMEM;
    for (size_t i = 1; i < event->stacks.count; i++) {
        const int error = add_stack(folding, &event->stacks.items[i], &folding->branch_of[i]);
        if (error)
            return error;
    }

    for (size_t i = folding->branches.count; i-- > 0;) {
        struct branch *branch = &folding->branches.items[i],
                      *parent = &folding->branches.items[branch->parent];
        branch->call.total += branch->call.self;
        branch->call.total_samples += branch->call.self_samples;
        if (i == 0)
            break;
        branch->call.function = &event->rows.items[branch->row].function;
        parent->call.total += branch->call.total;
        parent->call.total_samples += branch->call.total_samples;
        parent->size += branch->size;
    }
    return 0;
}

static int compare_siblings(const void *left, const void *right)
{
    const struct branch *a = *(struct branch *const *)left, *b = *(struct branch *const *)right;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    return psc_compare_functions(a->call.function, b->call.function);
}

/* Sorted by parent, each branch is reached after its parent has its place, and takes the next one below. */
static int order_calls(struct folding *folding)
{
    struct psc_event_profile *event = folding->event;
    const size_t count = folding->branches.count;
    if (psc_array_reserve(&event->calls, count) < 0)
        return -ENOMEM;
    struct branch **sorted = psc_calloc(count, sizeof *sorted);
    if (!sorted)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &folding->branches.items[i];
    qsort(sorted + 1, count - 1, sizeof *sorted, compare_siblings);

    for (size_t i = 0; i < count; i++) {
        struct branch *branch = sorted[i], *parent = &folding->branches.items[branch->parent];
        const uint32_t place = i ? parent->next_free : 0;
        parent->next_free += branch->size;
        branch->next_free = place + 1;
        event->calls.items[place] = branch->call;
        if (branch->call.depth > event->max_depth)
            event->max_depth = branch->call.depth;
    }
    event->calls.count = count;
    free(sorted);
    return 0;
}

static int compare_lines(const void *left, const void *right)
{
    const struct line_weight *a = left, *b = right;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return a->file == b->file ? 0 : strcmp(a->file, b->file);
}

static void find_hottest_lines(struct folding *folding)
{
    if (!folding->lines.count)
        return;
    qsort(folding->lines.items, folding->lines.count, sizeof *folding->lines.items, compare_lines);
    PSC_EACH (line, &folding->lines) {
        if (line > folding->lines.items && compare_lines(line - 1, line) == 0)
            line->weight += line[-1].weight;
        struct psc_function_row *row = &folding->event->rows.items[line->row];
        if (line->weight > row->hottest) {
            row->hottest = line->weight;
            row->function.file = line->file;
            row->function.line = line->line;
        }
    }
}

int psc_profile_fold(psc_profile *profile, struct psc_event_profile *event)
{
    struct folding folding = {.profile = profile, .event = event};
    int error = grow_tree(&folding);
    free(folding.branch_of);
    psc_map_release(&folding.row_index);
    psc_map_release(&folding.branch_index);
    if (!error)
        error = order_calls(&folding);
    if (!error)
        find_hottest_lines(&folding);
    psc_array_release(&folding.branches);
    psc_array_release(&folding.lines);
    return error;
}
