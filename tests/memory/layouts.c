/*
 * Programs whose layouts can be improved, and some whose layouts cannot. Compile with -DNAME for one of them.
 * With -DADVISED='"FILE"', the declaration in that file takes the place of the program's own.
 * Usage: layouts PERCENT, of the usual amount of work.
 */
#include "running.h"

#include <sys/stat.h>

#define WORK __attribute__((noinline))

struct node;

struct header {
    uint32_t kind;
};

#if defined ADVISED
#include ADVISED
#elif defined TREE
struct node {
    uint64_t key;
    char value[112];
    struct node *left, *right;
    char more[56];
};
#elif defined LIST
struct node {
    struct node *next;
    char name[100];
    unsigned is_open : 1, priority : 7;
    void (*done)(struct node *);
    char notes[72];
    uint32_t weight;
    char text[];
};
#elif defined RECORDS
struct node {
    struct header header;
    char name[100];
    unsigned is_open : 1, priority : 7;
    void (*done)(struct node *);
    _Alignas(32) float lanes[8];
    char notes[72];
    uint32_t weight;
    char more[80];
    char text[];
};
#elif defined ROWS
struct node {
    uint64_t price;
    char comment[120];
    uint32_t quantity;
    char address[124];
    uint16_t discount;
    char more[126];
};
#elif defined GRAPH
struct node {
    uint32_t degree;
    char label[124];
    uint32_t edges[4];
    char attributes[112];
};
#elif defined GOOD
struct node {
    uint64_t key;
    struct node *left, *right;
    char value[168];
};
#elif defined PARTICLES
struct node {
    float x;
    double mass, charge;
    char name[40];
    float speed;
    double history[7];
};
#elif defined FILTER
struct node {
    uint64_t id;
    uint32_t day;
    char comment[44];
    int64_t amount;
};
#elif defined COUNTERS || defined TRAFFIC
struct node {
    _Atomic uint64_t received;
    _Atomic uint64_t sent;
};
#elif defined WORKERS
struct node {
    volatile uint64_t sum;
    volatile uint64_t count;
};
#elif defined READER
struct node {
    volatile uint64_t limit;
    volatile uint64_t last;
};
#elif defined NEIGHBOURS
struct node {
    volatile uint64_t limit;
    char name[120];
    volatile uint64_t hits;
    char more[120];
};
#endif

static uint64_t percent;
volatile uint64_t sink;

#define make_array(count) ((struct node *)fresh_memory((count) * sizeof(struct node)))

#if defined TREE || defined GOOD
enum { COUNT = 1 << 18 };

static struct node *grow(struct node *nodes, uint64_t first, uint64_t end)
{
    const uint64_t middle = (first + end) / 2;
    if (first == end)
        return NULL;
    struct node *node = &nodes[middle * 40503 % COUNT];
    node->key = middle;
    node->left = grow(nodes, first, middle);
    node->right = grow(nodes, middle + 1, end);
    return node;
}

WORK static uint64_t find(const struct node *node, uint64_t key)
{
    while (node->key != key)
        node = key < node->key ? node->left : node->right;
    return node->key;
}

static void run(void)
{
    const struct node *root = grow(make_array(COUNT), 0, COUNT);
    for (uint64_t i = 0; i < 15000 * percent; i++)
        sink = find(root, mix(i + sink) % COUNT);
}
#elif defined LIST
enum { COUNT = 1 << 18 };

WORK static uint64_t walk(const struct node *node, uint64_t steps)
{
    uint64_t sum = 0;
    for (; steps > 0; steps--, node = node->next)
        sum += node->priority ? node->weight : 1;
    return sum;
}

static void run(void)
{
    static struct node *nodes[COUNT];
    for (uint64_t i = 0; i < COUNT; i++) {
        const uint64_t other = mix(i) % (i + 1);
        nodes[i] = nodes[other];
        nodes[other] = calloc(1, sizeof **nodes);
    }
    for (uint64_t i = 0; i < COUNT; i++) {
        nodes[i]->next = nodes[(i + 1) % COUNT];
        nodes[i]->priority = mix(i) % 2;
    }
    sink = walk(nodes[0], 60000 * percent);
}
#elif defined ROWS
enum { COUNT = 1 << 18 };

WORK static uint64_t total(const struct node *rows, uint64_t lookups)
{
    uint64_t sum = 0;
    for (uint64_t i = 0; i < lookups; i++) {
        const struct node *row = &rows[mix(i) % COUNT];
        sum += row->price * row->quantity - row->discount;
    }
    return sum;
}

static void run(void)
{
    sink = total(make_array(COUNT), 300000 * percent);
}
#elif defined RECORDS
enum { COUNT = 1 << 17 };

static void run(void)
{
    const struct node *records = make_array(COUNT);
    for (uint64_t i = 0; i < 300000 * percent; i++) {
        const struct node *record = &records[mix(i) % COUNT];
        sink = record->header.kind + record->priority * record->weight;
    }
}
#elif defined SYSTEM
enum { COUNT = 1 << 18 };

APART static void look_at(const struct stat *file)
{
    sink = file->st_dev + (uint64_t)file->st_ctime;
}

static void run(void)
{
    const struct stat *files = fresh_memory(COUNT * sizeof *files);
    for (uint64_t i = 0; i < 300000 * percent; i++)
        look_at(&files[mix(i) % COUNT]);
}
#elif defined GRAPH
enum { COUNT = 1 << 18 };

WORK static uint64_t wander(const struct node *nodes, uint64_t steps)
{
    uint32_t at = 0;
    for (uint64_t i = 0; i < steps; i++)
        at = nodes[at].edges[(uint32_t)mix(i) % nodes[at].degree];
    return at;
}

static void run(void)
{
    struct node *nodes = make_array(COUNT);
    for (uint64_t i = 0; i < 4 * COUNT; i++) {
        nodes[i / 4].degree = 3 + mix(i) % 2;
        nodes[i / 4].edges[i % 4] = mix(i) % COUNT;
    }
    sink = wander(nodes, 40000 * percent);
}
#elif defined PARTICLES
enum { COUNT = 1 << 20 };

WORK static void move(struct node *particles)
{
    for (size_t i = 0; i < COUNT; i++)
        particles[i].x += particles[i].speed;
}

static void run(void)
{
    struct node *particles = make_array(COUNT);
    for (uint64_t i = 0; i < percent; i++)
        move(particles);
}
#elif defined FILTER
enum { COUNT = 1 << 21 };

WORK static int64_t total(const struct node *orders, uint32_t day)
{
    int64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++)
        sum += orders[i].day <= day ? orders[i].amount : 0;
    return sum;
}

static void run(void)
{
    const struct node *orders = make_array(COUNT);
    for (uint32_t day = 0; day < percent; day++)
        sink = (uint64_t)total(orders, day);
}
#elif defined COUNTERS
static struct node *traffic;

static void *count(void *side)
{
    for (uint64_t i = 0; side && i < 300000 * percent; i++)
        traffic->sent++;
    for (uint64_t i = 0; !side && i < 300000 * percent; i++)
        traffic->received++;
    return NULL;
}

static void run(void)
{
    traffic = make_array(1);
    run_threads(count, NULL, (void *)1);
}
#elif defined TRAFFIC
static struct node *traffic;

/* As COUNTERS, but until the threads have overlapped for long enough. */
static void receive(uint64_t turn)
{
    traffic->received += turn;
}

static void send(uint64_t turn)
{
    traffic->sent += turn;
}

static void run(void)
{
    traffic = make_array(1);
    run_together(receive, send);
}
#elif defined WORKERS
static struct node *workers;

static void *add(void *number)
{
    struct node *own = &workers[(uintptr_t)number];
    for (uint64_t i = 0; i < 1500000 * percent; i++) {
        own->sum += mix(i);
        own->count++;
    }
    return NULL;
}

static void run(void)
{
    workers = make_array(2);
    run_threads(add, NULL, (void *)1);
}
#elif defined READER
static struct node *settings;

static void *read_or_write(void *is_writer)
{
    struct node *shared = settings;
    const uint64_t count = 1000000 * percent;
    uint64_t sum = 0;
    for (uint64_t i = 0; is_writer && i < count; i++)
        shared->last = mix(mix(i));
    for (uint64_t i = 0; !is_writer && i < count; i++)
        sum += mix(mix(i + shared->limit));
    return (void *)sum;
}

static void run(void)
{
    settings = make_array(1);
    run_threads(read_or_write, NULL, (void *)1);
}
#elif defined NEIGHBOURS
enum { COUNT = 1 << 18 };
static struct node *entries;

/* Both threads use both members, and only one of them is written. */
static void read_entry(uint64_t turn)
{
    const struct node *entry = &entries[mix(turn) % COUNT];
    (void)(entry->hits + entry->limit);
}

static void count_hit(uint64_t turn)
{
    struct node *entry = &entries[mix(~turn) % COUNT];
    entry->hits += entry->limit;
}

static void run(void)
{
    entries = make_array(COUNT);
    run_together(read_entry, count_hit);
}
#else
static void run(void)
{
    abort();
}
#endif

int main(int argc, char **argv)
{
    percent = argc > 1 ? strtoull(argv[1], NULL, 10) : 100;
    run();
    return 0;
}
