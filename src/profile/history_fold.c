/* From a history's stacks of sites to stacks of source lines. Only the sites of kept samples are named. */
#include "profile/history.h"

#include "profile/trie.h"

#include <string.h>

struct folding {
    struct psc_history *history;
    struct psc_resolver *resolver;
    struct psc_trie trie;
    struct psc_history_nodes nodes; /* of places */
    struct psc_map place_index;
    uint32_t *new_nodes;    /* for each of sites: first whether it is in use, then its node of places */
    uint32_t *first_places; /* for each site, plus 1: where its places begin in the next */
    PSC_ARRAY(uint32_t) site_places; /* the outermost frame first */
};

static size_t mark_used_nodes(const struct psc_history *history, uint32_t *is_used)
{
    size_t count = 0;
    memset(is_used, 0, history->nodes.count * sizeof *is_used);
    PSC_EACH (track, &history->tracks) {
        PSC_EACH (kept, &track->kept)
            is_used[kept->node] = true;
    }
    for (size_t i = history->nodes.count; i-- > 1;) {
        count += is_used[i];
        is_used[history->nodes.items[i].parent] |= is_used[i];
    }
    return count;
}

struct function_key {
    const struct psc_history_function *functions;
    const struct psc_history_function *wanted;
};

static bool is_function(const void *context, uint32_t index)
{
    const struct function_key *key = context;
    const struct psc_history_function *a = &key->functions[index], *b = key->wanted;
    return a->start == b->start && a->module == b->module && a->has_name == b->has_name &&
           a->is_inlined == b->is_inlined && (!a->has_name || strcmp(a->name, b->name) == 0);
}

static uint32_t hash_of(const struct psc_history_function *function)
{
    const bool needs_name = function->has_name && !function->start;
    return psc_hash_u64(function->start, needs_name ? psc_hash_bytes(function->name, strlen(function->name))
                                                    : function->module);
}

static uint32_t find_function(const struct psc_history *history, const struct psc_history_function *function)
{
    return psc_map_find(&history->function_index, hash_of(function), is_function,
                        &(struct function_key){history->functions.items, function});
}

static struct psc_history_function function_of_row(const struct psc_function_row *row, uint32_t module)
{
    const psc_function *own = &row->function;
    return (struct psc_history_function){own->name,          row->start,    module,
                                         psc_code_kind(own), own->has_name, own->is_inlined};
}

uint32_t psc_history_find_function(const struct psc_history *history, const struct psc_function_row *row)
{
    const struct psc_history_function function =
        function_of_row(row, psc_strset_find(&history->modules, row->function.module));
    return find_function(history, &function);
}

static int64_t add_function(struct psc_history *history, const struct psc_history_function *function)
{
    if (psc_array_push(&history->functions, *function) < 0 ||
        psc_map_add(&history->function_index, hash_of(function), history->functions.count - 1) < 0)
        return -ENOMEM;
    return (int64_t)history->functions.count - 1;
}

/* A function that shows as more than 0.00% belongs in the table, even if none of its stacks was kept. */
static int add_rare_functions(struct psc_history *history, const struct psc_event_profile *event)
{
    PSC_EACH (row, &event->tree.rows) {
        if (row->function.total < event->summary.weight / 20000 ||
            psc_history_find_function(history, row) != PSC_MAP_NONE)
            continue;
        const int64_t module = psc_strset_add(&history->modules, row->function.module);
        const struct psc_history_function function = function_of_row(row, (uint32_t)module);
        if (module < 0 || add_function(history, &function) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int64_t function_of(struct psc_history *history, const psc_frame *frame)
{
    const int64_t module = psc_strset_add(&history->modules, frame->module);
    struct psc_history_function function = {
        .name = frame->function,
        .start = frame->function && frame->is_inlined ? 0 : frame->module_offset - frame->function_offset,
        .module = (uint32_t)module,
        .kind = psc_code_kind(&(psc_function){.module = frame->module, .is_kernel = frame->is_kernel}),
        .has_name = frame->function != NULL,
        .is_inlined = frame->is_inlined};
    const uint32_t index = find_function(history, &function);
    if (module < 0 || index != PSC_MAP_NONE)
        return module < 0 ? module : index;
    if (!function.name) {
        char *label = psc_frame_label(frame);
        function.name = label ? psc_strset_intern(&history->names, label) : NULL;
        free(label);
    }
    return function.name ? add_function(history, &function) : -ENOMEM;
}

struct place_key {
    const struct psc_history_place *places;
    struct psc_history_place wanted;
};

static bool is_place(const void *context, uint32_t index)
{
    const struct place_key *key = context;
    return memcmp(&key->places[index], &key->wanted, sizeof key->wanted) == 0;
}

static int64_t place_of(struct folding *folding, const psc_frame *frame)
{
    struct psc_history *history = folding->history;
    const int64_t function = function_of(history, frame);
    const int64_t file = frame->file ? psc_strset_add(&history->files, frame->file) : 0;
    if (function < 0 || file < 0)
        return -ENOMEM;
    const struct psc_history_place place = {(uint32_t)function, (uint32_t)file, frame->line};
    const uint32_t hash = psc_hash_u64((uint64_t)place.function << 32 | place.line, place.file);
    const uint32_t index = psc_map_find(&folding->place_index, hash, is_place,
                                        &(struct place_key){history->places.items, place});
    if (index != PSC_MAP_NONE)
        return index;
    if (psc_array_push(&history->places, place) < 0 ||
        psc_map_add(&folding->place_index, hash, history->places.count - 1) < 0)
        return -ENOMEM;
    return (int64_t)history->places.count - 1;
}

/* Moves `*at` to its call of `place`, which may be the failure to find one. */
static int descend(struct folding *folding, uint32_t *at, int64_t place)
{
    const struct psc_history_node call = {*at, (uint32_t)place};
    const int is_new = place < 0 ? -ENOMEM : psc_trie_descend(&folding->trie, at, call.key);
    return is_new > 0 ? psc_array_push(&folding->nodes, call) : is_new;
}

static int describe_site(struct folding *folding, uint32_t index)
{
    const int error = psc_resolver_describe(folding->resolver, index);
    if (error)
        return error;
    const struct psc_site *site = &folding->resolver->sites.items[index];
    folding->first_places[index] = (uint32_t)folding->site_places.count + 1;
    for (size_t i = site->frame_count; i-- > 0;) {
        const int64_t place = place_of(folding, &site->frames[i]);
        if (place < 0 || psc_array_push(&folding->site_places, (uint32_t)place) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int fold_node(struct folding *folding, uint32_t index)
{
    const struct psc_history_node node = folding->history->nodes.items[index];
    uint32_t *at = &folding->new_nodes[index];
    *at = folding->new_nodes[node.parent];
    if (node.key & PSC_CONTEXT_SITE) {
        const char *command = folding->history->names.strings.items[node.key & ~PSC_CONTEXT_SITE];
        return descend(folding, at, place_of(folding, &(psc_frame){.module = "", .function = command}));
    }
    int error = folding->first_places[node.key] ? 0 : describe_site(folding, node.key);
    for (size_t i = 0; !error && i < folding->resolver->sites.items[node.key].frame_count; i++)
        error = descend(folding, at, folding->site_places.items[folding->first_places[node.key] - 1 + i]);
    return error;
}

/* In preorder a subtree is a range, and the page needs no links to walk it. */
static int put_in_preorder(struct folding *folding)
{
    struct psc_history *history = folding->history;
    const struct psc_history_node *nodes = folding->nodes.items;
    const size_t count = folding->nodes.count;
    struct {
        uint32_t descendants, position, next_free;
    } *order = psc_calloc(count, sizeof *order);
    history->nodes.count = 0;
    if (!order || psc_array_reserve(&history->nodes, count) < 0) {
        free(order);
        return -ENOMEM;
    }
    for (size_t i = count; i-- > 1;)
        order[nodes[i].parent].descendants += order[i].descendants + 1;
    order[0].next_free = 1;
    for (size_t i = 1; i < count; i++) {
        order[i].position = order[nodes[i].parent].next_free;
        order[i].next_free = order[i].position + 1;
        order[nodes[i].parent].next_free += order[i].descendants + 1;
        history->nodes.items[order[i].position] =
            (struct psc_history_node){order[nodes[i].parent].position, nodes[i].key};
    }
    history->nodes.count = count;
    PSC_EACH (track, &history->tracks) {
        PSC_EACH (kept, &track->kept)
            kept->node = order[folding->new_nodes[kept->node]].position;
    }
    free(order);
    return 0;
}

static int fold(struct folding *folding)
{
    struct psc_history *history = folding->history;
    if (!(folding->new_nodes = psc_calloc(history->nodes.count, sizeof *folding->new_nodes)) ||
        !(folding->first_places =
              psc_calloc(folding->resolver->sites.count, sizeof *folding->first_places)) ||
        psc_trie_begin(&folding->trie) < 0 ||
        psc_array_push(&folding->nodes, (struct psc_history_node){0}) < 0 ||
        psc_strset_add(&history->files, "") < 0)
        return -ENOMEM;

    const size_t frames_per_site = folding->resolver->options.inlined_frames ? 2 : 1;
    while (frames_per_site * mark_used_nodes(history, folding->new_nodes) > PSC_MAX_HISTORY_NODES &&
           psc_tracks_thin(&history->tracks))
        continue;
    folding->new_nodes[0] = 0;
    int error = 0;
    for (uint32_t i = 1; !error && i < history->nodes.count; i++)
        error = folding->new_nodes[i] ? fold_node(folding, i) : 0;
    for (size_t i = 0; !error && i < history->event_count; i++)
        error = add_rare_functions(history, &history->events[i]);
    return error ? error : put_in_preorder(folding);
}

int psc_history_fold(struct psc_history *history)
{
    struct folding folding = {.history = history, .resolver = psc_pass_resolver(history->pass)};
    const int error = fold(&folding);
    psc_trie_release(&folding.trie);
    psc_array_release(&folding.nodes);
    psc_map_release(&folding.place_index);
    free(folding.new_nodes);
    free(folding.first_places);
    psc_array_release(&folding.site_places);
    return error;
}
