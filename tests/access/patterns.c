/* Ways in which C reaches a member. A comment of the form `name: ...` lists every member that the function
 * touches outside the stack, as `type/member`. The tests read these. Nothing here is run. */
#include <stddef.h>
#include <stdint.h>

#define SAMPLED __attribute__((noinline, used))

struct node {
    long key;
    struct node *left, *right;
    double weight;
};

struct row {
    uint64_t id;
    char name[20];
    uint32_t flags : 3, kind : 5;
    struct {
        short x, y;
    } place;
    struct node *tree;
    int *scores;
};

typedef struct {
    size_t count;
    struct row *rows;
    struct node *buckets[];
} table;

struct header {
    int references, kind;
};

struct blob {
    struct header header;
    long size;
};

struct text {
    struct header header;
    long length;
};

struct real {
    struct header header;
    double value;
};

struct link {
    struct link *next, *previous;
};

struct task {
    long priority, deadline;
    struct link link;
};

struct node *node_of(long key);
void opaque(void *pointer);
void *untyped_memory(void);

struct row rows[100];
struct node root, *newest;
long counts[64];
long done;
__thread struct node scratch;

static inline void *allocate(void)
{
    void *memory = untyped_memory();
    if (!memory)
        __builtin_trap();
    return memory;
}

struct text empty_text;
struct real one;

/* through_argument: node/weight */
SAMPLED double through_argument(const struct node *node)
{
    return node->weight;
}

/* through_members: row/tree node/left node/right node/key */
SAMPLED long through_members(const struct row *row)
{
    return row->tree->left->right->key;
}

/* down_a_list: node/right node/key */
SAMPLED long down_a_list(const struct node *node)
{
    long sum = 0;
    for (; node; node = node->right)
        sum += node->key;
    return sum;
}

/* down_a_tree: node/key node/left node/right */
SAMPLED const struct node *down_a_tree(const struct node *node, long key)
{
    while (node && node->key != key)
        node = key < node->key ? node->left : node->right;
    return node;
}

/* by_index: table/rows row/place.y */
SAMPLED int by_index(const table *all, unsigned i)
{
    return all->rows[i].place.y;
}

/* along_an_array: table/rows table/count row/id */
SAMPLED uint64_t along_an_array(const table *all)
{
    uint64_t product = 1;
    for (size_t i = 0; i < all->count; i++)
        product = product * 31 + all->rows[i].id;
    return product;
}

/* in_an_array_member: row/name */
SAMPLED char in_an_array_member(const struct row *row, size_t i)
{
    return row->name[i];
}

/* in_a_flexible_array: table/buckets node/key */
SAMPLED long in_a_flexible_array(const table *all, size_t i)
{
    return all->buckets[i - 1]->key;
}

/* bit_field: row/flags|kind */
SAMPLED unsigned bit_field(const struct row *row)
{
    return row->kind;
}

/* scalars_of_a_member: row/scores row.scores[] */
SAMPLED int scalars_of_a_member(const struct row *row, size_t i)
{
    return row->scores[i];
}

/* scalars_of_an_argument: samples[] */
SAMPLED double scalars_of_an_argument(const double *samples, size_t i)
{
    return samples[i];
}

/* after_a_call: node/weight */
SAMPLED double after_a_call(long key)
{
    return node_of(key)->weight;
}

/* after_an_indirect_call: node/key */
SAMPLED long after_an_indirect_call(struct node *(*find)(long))
{
    return find(1)->key + 1;
}

/* from_void: node/right */
SAMPLED struct node *from_void(void *context)
{
    const struct node *node = context;
    return node->right;
}

/* cast_down: blob/size */
SAMPLED long cast_down(const struct header *header)
{
    const struct blob *blob = (const struct blob *)header;
    return blob->size;
}

/* text_length: text/length */
SAMPLED long text_length(const struct header *header)
{
    return ((const struct text *)header)->length;
}

/* cast_to_a_float: real/value */
SAMPLED double cast_to_a_float(const struct header *header, double factor)
{
    return ((const struct real *)header)->value * factor;
}

/* never_guesses_a_cast: */
SAMPLED long never_guesses_a_cast(const struct header *header)
{
    return ((const struct text *)header)->length;
}

/* never_takes_a_payload_for_the_next: */
SAMPLED char never_takes_a_payload_for_the_next(const struct node *node)
{
    return ((const char *)(node + 1))[2];
}

/* to_the_next_record: blob/size */
SAMPLED long to_the_next_record(const struct blob *blob)
{
    return ((const struct blob *)((const char *)blob + blob->size))->size;
}

/* container_of: task/deadline */
SAMPLED long container_of(const struct link *link)
{
    const struct task *task = (const struct task *)((const char *)link - offsetof(struct task, link));
    return task->deadline;
}

/* never_guesses_a_container: */
SAMPLED long never_guesses_a_container(const struct link *link)
{
    return ((const struct task *)((const char *)link - offsetof(struct task, link)))->priority;
}

/* never_guesses_an_offset: */
SAMPLED long never_guesses_an_offset(const struct node *node, size_t offset)
{
    return *(const long *)((const char *)node + offset);
}

/* globals: row/id node/key counts[] done */
SAMPLED void globals(size_t i)
{
    counts[i] += (long)rows[i].id + root.key;
    __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
}

/* thread_local_variable: node/left node/key */
SAMPLED long thread_local_variable(void)
{
    return scratch.left->key;
}

/* on_the_stack: node/key */
SAMPLED long on_the_stack(void)
{
    struct row row;
    opaque(&row);
    return row.tree->key;
}

/* after_spills: node/left node/right node/key */
SAMPLED long after_spills(const struct node *node)
{
    const struct node *left = node->left;
#ifdef __x86_64__
    __asm__ volatile("" ::
                         : "rbx", "r12", "r13", "r14", "r15", "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9",
                           "r10", "r11", "memory");
#endif
    opaque(NULL);
    return left->right->key + node->right->key;
}

/* through_a_lost_variable: row/id */
SAMPLED uint64_t through_a_lost_variable(void)
{
    const struct row *all = allocate();
    uint64_t sum = 0;
    for (uint64_t i = 1; i < 1000; i++)
        sum += all[i * i % 1021].id;
    return sum;
}

/* after_storing_the_pointer: newest node/weight */
SAMPLED void after_storing_the_pointer(void)
{
    newest = untyped_memory();
    newest->weight = 2;
}

static struct totals {
    long hits, unused, misses;
} totals;

/* in_a_static_struct: totals/misses */
SAMPLED long in_a_static_struct(void)
{
    return ++totals.misses;
}

/* in_a_switch: node/key node/left node/right node/weight row/id row/tree */
SAMPLED long in_a_switch(const struct row *row, const struct node *node, int which)
{
    switch (which) {
    case 0:
        return node->key * 3;
    case 1:
        return node->left->key * 5;
    case 2:
        return node->right->key * 7;
    case 3:
        return (long)node->weight;
    case 4:
        return (long)row->id + 11;
    case 5:
        return row->tree->key * 13;
    default:
        return 0;
    }
}
