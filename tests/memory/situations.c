/* Ordinary patterns on which a timer's samples mislead. It knows nothing of perfscope.
 * Usage: situations NAME [for ever] */
#include "running.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { BYTES = 32 << 20 };

static void *table;
static volatile uint64_t sink;

struct row {
    uint64_t id;
    char text[496];
    uint64_t quantity;
};

APART static struct row *row_of(struct row *rows, uint64_t key)
{
    return rows + key % (BYTES / sizeof *rows);
}

APART static uint64_t quantity_of(struct row *rows, uint64_t key)
{
    return row_of(rows, key)->quantity;
}

static void after_call(uint64_t turn)
{
    sink = quantity_of(table, mix(turn + sink));
}

APART static void assign(struct row *to, const struct row *from)
{
    *to = *from;
}

static void assignment(uint64_t turn)
{
    static struct row copy;
    assign(&copy, row_of(table, mix(turn)));
}

APART static char copy_text(const struct row *row, size_t length)
{
    static char text[sizeof row->text];
    memcpy(text, row->text, length);
    return text[length / 2];
}

static void library_copy(uint64_t turn)
{
    sink = (uint64_t)copy_text(row_of(table, mix(turn + sink)), 48);
}

APART static bool has_text(const struct row *row, const char *text, size_t length)
{
    return memcmp(row->text, text, length) == 0;
}

static void library_comparison(uint64_t turn)
{
    sink = has_text(row_of(table, mix(turn + sink)), "no row has this text", 20);
}

struct order {
    uint64_t id, amount;
    char note[48];
};

struct index_entry {
    uint32_t status, position;
};

/* The addition is followed by an instruction that the test of `status` also leads to. */
APART static uint64_t sum_orders(const struct index_entry *entry, size_t count, const struct order *orders,
                                 uint32_t salt)
{
    uint64_t sum = 0;
    for (const struct index_entry *end = entry + count; entry < end; entry++)
        if (entry->status == 1)
            sum += orders[entry->position ^ salt].amount;
    return sum;
}

static void before_join(uint64_t turn)
{
    enum { ENTRIES = 1024, ORDERS = BYTES / sizeof(struct order) };
    static struct index_entry entries[ENTRIES];
    for (uint32_t i = 0; turn == 0 && i < ENTRIES; i++)
        entries[i] = (struct index_entry){i % 100 != 0, mix(i) % ORDERS};
    if (turn % 64 == 0)
        sink = sum_orders(entries, ENTRIES, table, mix(turn) % ORDERS);
}

struct entry {
    struct entry *older; /* never read, but it holds the same values as the slots */
    uint64_t key, value;
};

struct slot {
    struct entry *entry;
    uint64_t key;
    char more[48];
};

APART static struct slot *slot_of(struct slot *slots, uint64_t key)
{
    return &slots[key % (BYTES / sizeof *slots)];
}

APART static struct entry *look_up(struct slot *slots, uint64_t key)
{
    return slot_of(slots, key)->entry;
}

static void lost_address(uint64_t turn)
{
    static struct entry entries[256];
    for (size_t i = 0; turn == 0 && i < BYTES / sizeof(struct slot); i++) {
        entries[i % 256].older = &entries[(i + 1) % 256];
        slot_of(table, i)->entry = &entries[mix(i) % 256];
    }
    sink = look_up(table, mix(turn + sink))->value;
}

struct statistics {
    uint64_t rows, bytes, last;
} statistics;

APART static void put(struct slot *slot, uint64_t key, bool is_atomic)
{
    slot->key = key;
    if (is_atomic) {
        __atomic_fetch_add(&statistics.rows, 1, __ATOMIC_RELAXED);
    } else {
        statistics.rows++;
        statistics.bytes += 16;
        statistics.last = key;
    }
}

static void scatter(uint64_t turn)
{
    put((struct slot *)table + mix(turn) % (BYTES / sizeof(struct slot)), turn, false);
}

static void scatter_atomic(uint64_t turn)
{
    put((struct slot *)table + mix(turn) % (BYTES / sizeof(struct slot)), turn, true);
}

static void scatter_small(uint64_t turn)
{
    put((struct slot *)table + mix(turn) % 256, turn, true);
}

struct node {
    uint64_t key;
    struct node *left, *right;
    uint64_t value;
};

APART static uint64_t find(const struct node *node, uint64_t key)
{
    while (node->key != key) {
        if (key < node->key) {
            node = node->left;
            __asm__(""); /* a branch, and no conditional move */
        } else {
            node = node->right;
        }
    }
    return node->value;
}

static void search_tree(uint64_t turn, uint64_t count)
{
    struct node *nodes = table;
    for (uint64_t key = 1; turn == 0 && key < count; key++)
        nodes[key] = (struct node){key, &nodes[key - (key & -key) / 2], &nodes[key + (key & -key) / 2], key};
    sink = find(&nodes[count / 2], 1 + mix(turn) % (count - 1));
}

static void small_tree(uint64_t turn)
{
    search_tree(turn, 128);
}

static void large_tree(uint64_t turn)
{
    search_tree(turn, BYTES / sizeof(struct node));
}

struct record {
    long first, middle[6], last;
};

APART static long add_ends(const volatile struct record *record)
{
    return record->first + record->last;
}

static void straddling(uint64_t turn)
{
    sink = (uint64_t)add_ends((struct record *)((char *)table + 16) + mix(turn) % (BYTES / 64 - 1));
}

struct shared {
    _Alignas(128) uint64_t mask;
    uint64_t rows;
    atomic_ulong received, sent;
    _Alignas(128) uint64_t rows_apart;
} shared = {.mask = 1023};

APART static void store(uint64_t *place, uint64_t value)
{
    *place = value;
}

APART static uint64_t masked(const struct shared *from, uint64_t number)
{
    return number & from->mask;
}

static void read_mask(uint64_t turn)
{
    masked(&shared, turn);
}

static void write_rows(uint64_t turn)
{
    store(&shared.rows, mix(mix(mix(turn))));
}

static void write_rows_apart(uint64_t turn)
{
    store(&shared.rows_apart, mix(mix(mix(turn))));
}

static void write_rows_seldom(uint64_t turn)
{
    if (turn % (1 << 20) == 0)
        store(&shared.rows, turn);
    sink = mix(turn);
}

static void receive(uint64_t turn)
{
    shared.received += turn;
}

static void send(uint64_t turn)
{
    shared.sent += turn;
}

static void *send_alone(void *unused)
{
    run_alone(send);
    return unused;
}

static void serial(uint64_t turn)
{
    pthread_t thread;
    if (turn == 0 && pthread_create(&thread, NULL, send_alone, NULL) == 0)
        pthread_join(thread, NULL);
    receive(turn);
}

static void in_turns(uint64_t turn)
{
    pthread_t thread;
    if (turn == 0)
        pthread_create(&thread, NULL, send_alone, NULL);
    receive(turn);
}

#define ALONE(step) \
    { \
#step, step, NULL \
    }

static const struct situation {
    const char *name;
    step_fn *step, *beside;
} situations[] = {
    ALONE(after_call),
    ALONE(assignment),
    ALONE(library_copy),
    ALONE(library_comparison),
    ALONE(before_join),
    ALONE(lost_address),
    ALONE(scatter),
    ALONE(scatter_atomic),
    ALONE(scatter_small),
    ALONE(small_tree),
    ALONE(large_tree),
    ALONE(straddling),
    ALONE(serial),
    ALONE(in_turns),
    {"reader_and_writer", read_mask, write_rows},
    {"reader_and_padded_writer", read_mask, write_rows_apart},
    {"reader_and_seldom_writer", read_mask, write_rows_seldom},
    {"two_counters", receive, send},
    {"one_counter", send, send},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof situations / sizeof *situations; i++) {
        const struct situation *situation = &situations[i];
        if (strcmp(situation->name, argv[1]) != 0)
            continue;
        if (situation->beside) {
            run_together(situation->step, situation->beside);
        } else {
            table = fresh_memory(BYTES);
            do
                run_alone(situation->step);
            while (argc > 2 && write(STDOUT_FILENO, "\n", 1) == 1);
        }
        return 0;
    }
    return 2;
}
