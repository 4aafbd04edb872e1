/*
 * Loops whose accesses are known, for the timer method. Usage: workloads NAME FILE
 *
 * Registers the instances, prints the memory report as JSON, and saves the recording.
 * No loop touches a field named `cold...`.
 */
#include <perfscope/perfscope.h>

#include "running.h"

#include <stdatomic.h>
#include <string.h>

#define LOOP __attribute__((noinline))

enum { COUNT = 1 << 17, STEPS = 2 };

struct node {
    uint64_t cold_head, key;
    struct node *left, *right;
    uint64_t cold_tail[4];
};

struct slot {
    uint64_t key, value, cold[6];
};

struct link {
    struct link *next, *prev;
};

struct item {
    uint64_t cold_head;
    struct item *next;
    uint64_t value;
    struct link link;
    uint32_t cold_middle, next_index;
    uint64_t cold_tail[2];
};

struct counters {
    _Alignas(64) atomic_ulong first;
    atomic_ulong second;
};

psc_analyzer *analyzer;
uint32_t order[COUNT];
struct node *nodes;
struct slot *slots;
struct item *items, *position, *buckets[COUNT / 4];
uint64_t *keys, mask = 2 * COUNT - 1;
struct counters counters;
volatile uint64_t sink;

static void check(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", psc_last_error());
        exit(1);
    }
}

static void *make(const char *type_name, size_t count, bool one_by_one)
{
    const psc_type *type = psc_analyzer_load_type(analyzer, type_name);
    check(type != NULL);
    const size_t size = psc_type_size(type);
    char *memory = fresh_memory(count * size);
    for (size_t i = 0; i < count; i += one_by_one ? 1 : count)
        check(psc_analyzer_annotate(analyzer, type, memory + i * size, one_by_one ? 1 : count, NULL) == 0);
    return memory;
}

static void shuffle(void)
{
    for (uint32_t i = 0; i < COUNT; i++) {
        const uint32_t other = (uint32_t)(mix(i) % (i + 1));
        order[i] = order[other];
        order[other] = i;
    }
}

static struct node *grow(uint32_t first, uint32_t end)
{
    if (first == end)
        return NULL;
    const uint32_t middle = (first + end) / 2;
    struct node *node = &nodes[order[middle]];
    *node = (struct node){.key = middle, .left = grow(first, middle), .right = grow(middle + 1, end)};
    return node;
}

static void make_tree(void)
{
    nodes = make("node", COUNT, true);
    grow(0, COUNT);
}

LOOP struct node *loop_tree_branches(struct node *node, uint64_t key)
{
    while (node) {
        if (key < node->key)
            node = node->left;
        else if (key > node->key)
            node = node->right;
        else
            break;
    }
    return node;
}

LOOP struct node *loop_tree_selects(struct node *node, uint64_t key)
{
    while (node && node->key != key)
        node = key < node->key ? node->left : node->right;
    return node;
}

LOOP struct node *loop_tree_bound(struct node *node, uint64_t key)
{
    struct node *best = NULL;
    for (; node; node = *(node->key < key ? &node->right : &node->left))
        best = node->key < key ? best : node;
    return best;
}

static void make_table(void)
{
    slots = make("slot", mask + 1, false);
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t at = mix(i) & mask;
        while (slots[at].key)
            at = (at + 1) & mask;
        slots[at] = (struct slot){.key = mix(i), .value = i};
    }
}

LOOP uint64_t loop_hash_probes(const struct slot *table, uint64_t last, uint64_t key)
{
    for (uint64_t at = key & last; table[at].key; at = (at + 1) & last)
        if (table[at].key == key)
            return table[at].value;
    return 0;
}

typedef uint64_t key_slot;

static void make_keys(void)
{
    mask = 16 * COUNT - 1;
    keys = make("key_slot", mask + 1, false);
    for (uint64_t i = 0; i < 8 * COUNT; i++)
        keys[mix(i) & mask] = mix(i);
}

LOOP uint64_t loop_hash_keys(const key_slot *table, uint64_t last, uint64_t key)
{
    for (uint64_t hash = key;; hash++) {
        const key_slot found = table[hash & last];
        if (found == key || found == 0)
            return found;
    }
}

static void make_list(void)
{
    position = items = make("item", COUNT, true);
    for (uint32_t i = 0; i < COUNT; i++) {
        struct item *item = &items[order[i]], *next = &items[order[(i + 1) % COUNT]];
        item->next = next;
        item->link.next = &next->link;
        next->link.prev = &item->link;
        item->next_index = (uint32_t)(next - items);
    }
}

LOOP struct item *loop_list(struct item *item, int steps)
{
    while (item && steps-- > 0)
        item = item->next;
    return item;
}

LOOP struct item *loop_list_sum(struct item *item, int steps)
{
    uint64_t sum = 0;
    for (; steps-- > 0; item = item->next)
        sum += item->value;
    sink = sum;
    return item;
}

LOOP struct link *loop_list_intrusive(struct link *link, int steps)
{
    while (steps-- > 0)
        link = link->next;
    return link;
}

LOOP uint32_t loop_list_indexes(const struct item *all, uint32_t index, int steps)
{
    while (steps-- > 0)
        index = all[index].next_index;
    return index;
}

/* Chains of four, so that a quarter of the loads give NULL. */
static void make_chains(void)
{
    items = make("item", COUNT, true);
    for (uint32_t i = 0; i < COUNT; i++) {
        items[order[i]].next = buckets[i / 4];
        buckets[i / 4] = &items[order[i]];
    }
}

LOOP uint64_t loop_chains(const struct item *item)
{
    uint64_t length = 0;
    for (; item; item = item->next)
        length++;
    return length;
}

/* The same list in memory that is not registered, beside a registered copy of its first half's links. */
static void make_decoy(void)
{
    struct item *registered = make("item", COUNT, true);
    position = items = calloc(COUNT, sizeof *items);
    check(items != NULL);
    for (uint32_t i = 0; i < COUNT; i++)
        items[order[i]].next = &items[order[(i + 1) % COUNT]];
    for (uint32_t i = 0; i < COUNT / 8; i++)
        registered[i].next = items[i].next;
}

/* The array is gone, but was not retired. Its memory now holds numbers. */
static void make_reused(void)
{
    keys = make("slot", COUNT, false);
}

LOOP uint64_t loop_reused(const uint64_t *numbers, uint64_t index)
{
    return numbers[index % (8 * COUNT)];
}

/* After the run, the links move to a member that the loop never read. */
static void relink(void)
{
    for (uint32_t i = 0; i < COUNT; i++) {
        items[i].cold_head = (uintptr_t)items[i].next;
        items[i].next = NULL;
    }
}

#define STEP(name, statement) \
    static void step_##name(uint64_t turn) \
    { \
        (void)turn; \
        statement; \
    }

STEP(tree_branches, sink = (uintptr_t)loop_tree_branches(&nodes[order[COUNT / 2]], mix(turn) % COUNT))
STEP(tree_selects, sink = (uintptr_t)loop_tree_selects(&nodes[order[COUNT / 2]], mix(turn) % COUNT))
STEP(tree_bound, sink = (uintptr_t)loop_tree_bound(&nodes[order[COUNT / 2]], mix(turn) % COUNT))
STEP(hash_probes, sink = loop_hash_probes(slots, mask, mix(turn % (2 * COUNT))))
STEP(hash_keys, sink = loop_hash_keys(keys, mask, mix(turn)))
STEP(list, position = loop_list(position, STEPS + (int)(turn & 1)))
STEP(list_sum, position = loop_list_sum(position, STEPS + (int)(turn & 1)))
STEP(list_intrusive,
     position = (struct item *)((char *)loop_list_intrusive(&position->link, STEPS + (int)(turn & 1)) -
                                offsetof(struct item, link)))
STEP(list_indexes, sink = loop_list_indexes(items, (uint32_t)sink, STEPS + (int)(turn & 1)))
STEP(chains, sink = loop_chains(buckets[turn % (COUNT / 4)]))

STEP(reused, sink = loop_reused(keys, mix(turn)))
STEP(first, counters.first++)
STEP(second, counters.second++)

static void make_counters(void)
{
    check(psc_analyzer_annotate(analyzer, psc_analyzer_load_type(analyzer, "counters"), &counters, 1, NULL) ==
          0);
}

static const struct workload {
    const char *name;
    void (*prepare)(void);
    step_fn *step, *beside;
} workloads[] = {
    {"tree_branches", make_tree, step_tree_branches, NULL},
    {"tree_selects", make_tree, step_tree_selects, NULL},
    {"tree_bound", make_tree, step_tree_bound, NULL},
    {"hash_probes", make_table, step_hash_probes, NULL},
    {"hash_keys", make_keys, step_hash_keys, NULL},
    {"list", make_list, step_list, NULL},
    {"list_sum", make_list, step_list_sum, NULL},
    {"list_intrusive", make_list, step_list_intrusive, NULL},
    {"list_indexes", make_list, step_list_indexes, NULL},
    {"chains", make_chains, step_chains, NULL},
    {"decoy", make_decoy, step_list, NULL},
    {"reused", make_reused, step_reused, NULL},
    {"relinked", make_list, step_list, NULL},
    {"counters", make_counters, step_first, step_second},
};

/* The timer by name, so that a machine with PEBS or IBS tests it too. */
static psc_recording *sample(const struct workload *workload)
{
    psc_sampler *sampler = psc_sampler_new(NULL);
    check(sampler != NULL);
    check(psc_sampler_trigger(sampler, "cpu-clock", PSC_OPTS(psc_trigger, .frequency = 10000)) == 0);
    check(psc_sampler_values(sampler, PSC_LOGICAL_INSTRUCTION_POINTER | PSC_USER_REGISTERS) == 0);
    check(psc_sampler_start(sampler) == 0);
    if (workload->beside)
        run_together(workload->step, workload->beside);
    else
        run_alone(workload->step);
    check(psc_sampler_stop(sampler) == 0);
    psc_recording *recording = psc_sampler_result(sampler);
    check(recording != NULL);
    psc_sampler_free(sampler);
    return recording;
}

int main(int argc, char **argv)
{
    const struct workload *workload = workloads, *end = workloads + sizeof workloads / sizeof *workloads;
    while (argc == 3 && workload < end && strcmp(workload->name, argv[1]) != 0)
        workload++;
    if (argc != 3 || workload == end)
        return 2;

    analyzer = psc_analyzer_new();
    check(analyzer != NULL);
    shuffle();
    workload->prepare();
    psc_recording *recording = sample(workload);
    if (strcmp(workload->name, "relinked") == 0)
        relink();
    psc_memory_report *report = psc_analyzer_map(analyzer, recording);
    check(report != NULL);
    check(psc_memory_report_write(report, stdout, PSC_OPTS(psc_output, .format = PSC_FORMAT_JSON)) == 0);
    check(psc_recording_save(recording, argv[2]) == 0);
    return 0;
}
