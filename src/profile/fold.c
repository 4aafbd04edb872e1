/* From the tree of sites to that of functions. Deep stacks need no recursion. */
#include "profile/profile.h"

#include "profile/trie.h"

#include <string.h>

/* A call while the tree grows. Each comes after its parent. */
struct branch {
    uint32_t parent, row;
    uint32_t size;  /* of its subtree */
    uint32_t place; /* in the finished order: at first, counted from its parent's */
    struct psc_call call;
};

struct folding {
    psc_profile *profile;
    const struct psc_stack_tree *stacks;
    struct psc_call_tree *tree;
    unsigned keys;
    uint64_t unnamed;
    struct psc_map row_index;
    struct psc_trie trie; /* of the branches */
    PSC_ARRAY(struct branch) branches;
    uint32_t *branch_of;    /* each stack */
    uint32_t *context_of;   /* each stack, if the keys ask for it; else NULL */
    uint32_t *row_of_site;  /* plus 1, for its outermost frame; not used with contexts */
    uint32_t *leaf_of_site; /* plus 1: the latest */
    uint64_t *total_of;     /* each stack, with those under it, in a ranking of callers; else NULL */
};

struct row_key {
    const struct psc_function_row *rows;
    struct psc_function_row row;
    bool has_line;
};

static bool is_same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool is_row(const void *key, uint32_t index)
{
    const struct row_key *wanted = key;
    const struct psc_function_row *a = &wanted->rows[index], *b = &wanted->row;
    return a->start == b->start && a->is_command == b->is_command && a->context == b->context &&
           a->function.is_inlined == b->function.is_inlined && a->function.has_name == b->function.has_name &&
           is_same_text(a->function.module, b->function.module) &&
           (!a->function.has_name || is_same_text(a->function.name, b->function.name)) &&
           (!wanted->has_line ||
            (a->function.line == b->function.line && is_same_text(a->function.file, b->function.file)));
}

/* The part of a frame that the keys ask for. All inlined copies of a function are one. */
static struct psc_function_row make_row(unsigned keys, const psc_frame *frame, bool is_command)
{
    struct psc_function_row row = {.function = {.name = "",
                                                .module = "",
                                                .process_id = PSC_UNKNOWN,
                                                .thread_id = PSC_UNKNOWN,
                                                .cpu_id = PSC_UNKNOWN},
                                   .is_command = is_command};
    if (keys & PSC_KEY_MODULE) {
        row.function.module = frame->module;
        row.function.is_kernel = frame->is_kernel;
    }
    if (keys & PSC_KEY_FUNCTION) {
        row.function.name = frame->function;
        row.function.has_name = frame->function != NULL;
        row.function.is_inlined = frame->is_inlined;
        if (!frame->function || !(frame->is_inlined || is_command))
            row.start = frame->module_offset - frame->function_offset;
    }
    if (keys & PSC_KEY_LINE) {
        row.function.file = frame->file;
        row.function.line = frame->line;
    }
    return row;
}

static uint32_t hash_of_row(const struct psc_function_row *row)
{
    const psc_function *function = &row->function;
    const char *text = function->has_name && !row->start ? function->name
                       : function->file                  ? function->file
                                                         : function->module;
    return psc_hash_u64(row->start + ((uint64_t)function->line << 32),
                        psc_hash_u64(row->context, psc_hash_bytes(text, strlen(text))));
}

/* A thread or process goes by the name that it had last. */
static void set_context(psc_function *function, const psc_profile *profile, uint32_t site)
{
    const struct psc_context *context = &profile->contexts.items[site & ~PSC_CONTEXT_SITE];
    function->command = context->command;
    function->label = context->label;
    function->process_id = context->process;
    function->thread_id = context->thread;
    function->cpu_id = context->cpu;
    if (!context->command && profile->keys & (PSC_KEY_THREAD | PSC_KEY_PROCESS))
        function->command = psc_pass_command(
            profile->pass, profile->keys & PSC_KEY_THREAD ? context->thread : context->process);
}

/* The index of the frame's row, or -ENOMEM. `context` is a site, or 0. */
static int64_t row_of(struct folding *folding, const psc_frame *frame, uint32_t context, bool is_command)
{
    struct psc_call_tree *tree = folding->tree;
    struct row_key key = {tree->rows.items, make_row(folding->keys, frame, is_command),
                          folding->keys & PSC_KEY_LINE};
    key.row.context = context;
    const uint32_t hash = hash_of_row(&key.row);
    const uint32_t index = psc_map_find(&folding->row_index, hash, is_row, &key);
    if (index != PSC_MAP_NONE)
        return index;

    if (psc_array_reserve(&tree->rows, 1) < 0 || psc_map_add(&folding->row_index, hash, tree->rows.count) < 0)
        return -ENOMEM;
    if (!key.row.function.name && !(key.row.function.name = key.row.label = psc_frame_label(frame)))
        return -ENOMEM;
    if (context)
        set_context(&key.row.function, folding->profile, context);
    tree->rows.items[tree->rows.count] = key.row;
    return (int64_t)tree->rows.count++;
}

/* Moves `*at` to the call of a row from there. `row` may be the failure to find one. */
static int descend(struct folding *folding, uint32_t *at, int64_t row)
{
    const uint32_t parent = *at;
    const int state = row < 0 ? -ENOMEM : psc_trie_descend(&folding->trie, at, (uint32_t)row);
    if (state <= 0)
        return state;
    const uint32_t depth = folding->branches.items[parent].call.depth + 1;
    return psc_array_push(&folding->branches, (struct branch){parent, (uint32_t)row, 1, .call.depth = depth});
}

static int add_context(struct folding *folding, uint32_t index, uint32_t site)
{
    const psc_profile *profile = folding->profile;
    if (folding->context_of) {
        folding->context_of[index] = site;
        return 0;
    }
    if (!profile->by_command)
        return 0;
    const psc_frame frame = {.module = "",
                             .function = profile->contexts.items[site & ~PSC_CONTEXT_SITE].command};
    return descend(folding, &folding->branch_of[index], row_of(folding, &frame, 0, true));
}

static int add_frames(struct folding *folding, uint32_t *at, uint32_t index, uint32_t context)
{
    const struct psc_site *site = &folding->profile->resolver->sites.items[index];
    uint32_t *known = &folding->row_of_site[index];
    const int64_t outermost = *known && !context
                                  ? (int64_t)*known - 1
                                  : row_of(folding, &site->frames[site->frame_count - 1], context, false);
    *known = (uint32_t)(outermost + 1);
    int error = descend(folding, at, outermost);
    for (size_t i = site->frame_count - 1; i > 0 && !error; i--)
        error = descend(folding, at, row_of(folding, &site->frames[i - 1], context, false));
    return error;
}

static int add_leaf(struct folding *folding, uint32_t row, uint32_t site, uint64_t weight)
{
    struct psc_call_tree *tree = folding->tree;
    uint32_t *latest = &folding->leaf_of_site[site];
    if (*latest && tree->leaves.items[*latest - 1].row == row) {
        tree->leaves.items[*latest - 1].weight += weight;
        return 0;
    }
    *latest = (uint32_t)tree->leaves.count + 1;
    return psc_array_push(&tree->leaves, (struct psc_leaf){row, site, 0, weight});
}

/* Notes from where the function in question was called, if it is among the frames of the stack's last site.
 */
static int add_call_sites(struct folding *folding, uint32_t index)
{
    const struct psc_stack_node *stack = &folding->stacks->items[index];
    const uint32_t frame_count = folding->profile->resolver->sites.items[stack->site].frame_count;
    const struct branch *branches = folding->branches.items, *callee = &branches[folding->branch_of[index]];
    for (uint32_t frame = 1; frame <= frame_count && callee->parent;
         frame++, callee = &branches[callee->parent]) {
        const bool is_inlined = frame < frame_count;
        const struct psc_leaf call = {branches[callee->parent].row,
                                      is_inlined ? stack->site : folding->stacks->items[stack->parent].site,
                                      is_inlined ? frame : 0, folding->total_of[index]};
        if (psc_is_called(&folding->tree->rows.items[callee->row], folding->profile->callers_of) &&
            psc_array_push(&folding->tree->leaves, call) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_stack(struct folding *folding, uint32_t index)
{
    const struct psc_stack_node *stack = &folding->stacks->items[index];
    uint32_t *at = &folding->branch_of[index];
    *at = folding->branch_of[stack->parent];
    if (stack->site & PSC_CONTEXT_SITE)
        return add_context(folding, index, stack->site);

    const uint32_t context =
        folding->context_of ? folding->context_of[index] = folding->context_of[stack->parent] : 0;
    struct psc_resolver *resolver = folding->profile->resolver;
    int error = 0;
    if (!folding->row_of_site[stack->site])
        error = folding->profile->rows_with_lines && !(folding->keys & PSC_KEY_LINE)
                    ? psc_resolver_describe_caller(resolver, stack->site)
                    : psc_resolver_describe(resolver, stack->site);
    if (error || (error = add_frames(folding, at, stack->site, context)) ||
        (folding->total_of && (error = add_call_sites(folding, index))) || !stack->samples)
        return error;

    struct branch *branch = &folding->branches.items[*at];
    const psc_frame *frame = &resolver->sites.items[stack->site].frames[0];
    branch->call.self += stack->weight;
    branch->call.self_samples += stack->samples;
    folding->unnamed += frame->function ? 0 : stack->samples;
    return folding->total_of ? 0 : add_leaf(folding, branch->row, stack->site, stack->weight);
}

static int sum_stacks(struct folding *folding)
{
    const struct psc_stack_tree *stacks = folding->stacks;
    if (!(folding->total_of = psc_calloc(stacks->count, sizeof *folding->total_of)))
        return -ENOMEM;
    for (size_t i = stacks->count; i-- > 1;) {
        folding->total_of[i] += stacks->items[i].weight;
        folding->total_of[stacks->items[i].parent] += folding->total_of[i];
    }
    return 0;
}

static int grow_tree(struct folding *folding)
{
    const size_t count = folding->stacks->count, site_count = folding->profile->resolver->sites.count;
    if (psc_trie_begin(&folding->trie) < 0 || (folding->profile->callers_of && sum_stacks(folding) < 0) ||
        !(folding->branch_of = psc_calloc(count, sizeof *folding->branch_of)) ||
        !(folding->row_of_site = psc_calloc(site_count, sizeof *folding->row_of_site)) ||
        !(folding->leaf_of_site = psc_calloc(site_count, sizeof *folding->leaf_of_site)) ||
        (folding->keys & PSC_CONTEXT_KEYS &&
         !(folding->context_of = psc_calloc(count, sizeof *folding->context_of))) ||
        psc_array_push(&folding->branches, (struct branch){.size = 1}) < 0)
        return -ENOMEM;
    for (uint32_t i = 1; i < count; i++) {
        const int error = add_stack(folding, i);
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
        branch->call.function = &folding->tree->rows.items[branch->row].function;
        parent->call.total += branch->call.total;
        parent->call.total_samples += branch->call.total_samples;
        parent->size += branch->size;
    }
    return 0;
}

static int compare_rows(const void *left, const void *right)
{
    return psc_compare_functions(*(const psc_function *const *)left, *(const psc_function *const *)right);
}

/* Lists the branches but the first in the order of their rows' names: a counting sort. */
static int sort_branches(const struct folding *folding, uint32_t *sorted)
{
    const struct psc_call_tree *tree = folding->tree;
    const psc_function **rows = psc_calloc(tree->rows.count, sizeof *rows);
    uint32_t *next = rows ? psc_calloc(tree->rows.count, sizeof *next) : NULL;
    if (!next) {
        free(rows);
        return -ENOMEM;
    }
    for (size_t i = 0; i < tree->rows.count; i++)
        rows[i] = &tree->rows.items[i].function;
    qsort(rows, tree->rows.count, sizeof *rows, compare_rows);
    for (uint32_t i = 1; i < folding->branches.count; i++)
        next[folding->branches.items[i].row]++;
    for (uint32_t i = 0, start = 0; i < tree->rows.count; i++) {
        uint32_t *own = &next[psc_row_index(tree, rows[i])];
        const uint32_t count = *own;
        *own = start;
        start += count;
    }
    for (uint32_t i = 1; i < folding->branches.count; i++)
        sorted[next[folding->branches.items[i].row]++] = i;
    free(rows);
    free(next);
    return 0;
}

/* Each call comes after its caller and after the subtrees of the siblings whose names come first. */
static int order_calls(struct folding *folding)
{
    struct psc_call_tree *tree = folding->tree;
    struct branch *branches = folding->branches.items;
    const size_t count = folding->branches.count;
    uint32_t *sorted = psc_calloc(2 * count, sizeof *sorted);
    if (!sorted || sort_branches(folding, sorted) < 0 || psc_array_reserve(&tree->calls, count) < 0) {
        free(sorted);
        return -ENOMEM;
    }
    uint32_t *taken = sorted + count; /* by the callees of each so far */
    for (size_t i = 0; i + 1 < count; i++) {
        struct branch *branch = &branches[sorted[i]];
        branch->place = 1 + taken[branch->parent];
        taken[branch->parent] += branch->size;
    }
    free(sorted);
    for (size_t i = 0; i < count; i++) {
        branches[i].place += branches[branches[i].parent].place;
        tree->calls.items[branches[i].place] = branches[i].call;
        if (branches[i].call.depth > tree->max_depth)
            tree->max_depth = branches[i].call.depth;
    }
    tree->calls.count = count;
    return 0;
}

static int fold(psc_profile *profile, struct psc_event_profile *event, struct psc_call_tree *tree,
                unsigned keys)
{
    struct folding folding = {.profile = profile, .stacks = &event->stacks, .tree = tree, .keys = keys};
    int error = grow_tree(&folding);
    free(folding.branch_of);
    free(folding.context_of);
    free(folding.row_of_site);
    free(folding.leaf_of_site);
    free(folding.total_of);
    psc_map_release(&folding.row_index);
    psc_trie_release(&folding.trie);
    if (!error)
        error = order_calls(&folding);
    psc_array_release(&folding.branches);
    event->summary.unnamed = folding.unnamed;
    return error;
}

int psc_profile_fold(psc_profile *profile, struct psc_event_profile *event)
{
    const int error = fold(profile, event, &event->tree, PSC_FUNCTION_KEYS);
    return error || profile->keys == PSC_FUNCTION_KEYS ? error
                                                       : fold(profile, event, &event->other, profile->keys);
}
