/* The instance index against a linear search, over seeded random histories. */
#include "support/testing.h"

#include "memory/index.h"

enum { BASE = 0x10000, MAX_MODELLED = 6000 };

struct modelled {
    uint64_t start, end, from, until;
};

struct history {
    psc_analyzer *analyzer;
    const psc_type *types[3];
    struct modelled instances[MAX_MODELLED];
    size_t count;
    uint64_t random;
};

static uint64_t below(struct history *history, uint64_t limit)
{
    history->random = history->random * 6364136223846793005U + 1442695040888963407U;
    return (history->random >> 24) % limit;
}

static struct history *begin(uint64_t seed)
{
    struct history *history = calloc(1, sizeof *history);
    history->random = seed;
    history->analyzer = psc_analyzer_new();
    history->types[0] = psc_analyzer_add_type(history->analyzer, "byte", 1);
    history->types[1] = psc_analyzer_add_type(history->analyzer, "small", 24);
    history->types[2] = psc_analyzer_add_type(history->analyzer, "large", 200);
    return history;
}

static void end(struct history *history)
{
    psc_analyzer_free(history->analyzer);
    free(history);
}

static const struct modelled *first_meeting(const struct history *history, struct modelled area)
{
    for (const struct modelled *other = history->instances; other < history->instances + history->count;
         other++)
        if (other->start < area.end && area.start < other->end && other->from < area.until &&
            area.from < other->until)
            return other;
    return NULL;
}

/* Asks about the edges of every instance in space and time, in no order of time. */
static void compare(struct history *history)
{
    struct psc_instance_index index;
    assert_ok(psc_index_build(&index, history->analyzer, &history->analyzer->logs.items[0]));
    for (size_t i = 0; i < 4 * history->count; i++) {
        const struct modelled *near = &history->instances[below(history, history->count)];
        const uint64_t address = (below(history, 2) ? near->start : near->end) - below(history, 2);
        const uint64_t edge = below(history, 2) || near->until == UINT64_MAX ? near->from : near->until;
        const uint64_t time = edge - (edge ? below(history, 2) : 0);
        const struct modelled *expected =
            first_meeting(history, (struct modelled){address, address + 1, time, time + 1});
        const uint32_t found = psc_index_find(&index, address, time);
        assert_int_equal(found != PSC_NOWHERE, expected != NULL);
        if (expected) {
            assert_int_equal(index.entries[found].start, expected->start);
            assert_int_equal(psc_index_lifetime(&index, found).from, expected->from);
            assert_int_equal(psc_index_lifetime(&index, found).until, expected->until);
        }
    }
    psc_index_release(&index);
}

/* Returns whether it overlaps another. Such a one is only registered if `may_overlap`. */
static bool add_random(struct history *history, uint64_t range, bool has_times, bool may_overlap)
{
    const psc_type *type = history->types[below(history, 3)];
    const size_t count = below(history, 4) ? 1 : 1 + below(history, 9);
    const uint64_t start = BASE + below(history, range) + (below(history, 8) ? 0 : below(history, 4) << 61);
    const uint64_t from = has_times ? below(history, 50) : 0;
    const uint64_t until = has_times && below(history, 8) ? from + 1 + below(history, 10) : UINT64_MAX;
    const struct modelled instance = {start, start + count * psc_type_size(type), from, until};
    const bool overlaps = first_meeting(history, instance) != NULL;
    if (!overlaps || may_overlap) {
        assert_ok(psc_analyzer_annotate_at(history->analyzer, type, start, count,
                                           PSC_OPTS(psc_instance_options, .from = from, .until = until)));
        history->instances[history->count++] = instance;
    }
    return overlaps;
}

TEST(finds_what_a_linear_search_finds)
{
    for (uint64_t seed = 0; seed < 120; seed++) {
        struct history *history = begin(seed);
        const size_t attempts = seed < 2 ? 5000 : seed;
        for (int round = 0; round < (seed < 2 ? 1 : 2); round++) { /* the second adds to a sorted log */
            for (size_t i = 0; i < attempts; i++)
                add_random(history, 500 * attempts, seed % 2, false);
            compare(history);
        }
        end(history);
    }
}

TEST(refuses_exactly_the_histories_with_an_overlap)
{
    size_t refused = 0;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        struct history *history = begin(seed);
        for (int i = 0; i < 30; i++)
            add_random(history, 8000, seed % 2, false);
        const bool overlaps = add_random(history, 8000, seed % 2, true);
        assert_int_equal(psc_analyzer_check(history->analyzer), overlaps ? -EINVAL : 0);
        refused += overlaps;
        end(history);
    }
    assert_in_range(refused, 100, 900);
}

/* As an allocator would call it: each step frees what is in the way, or fills an empty place. */
static void allocate_or_free(struct history *history)
{
    psc_analyzer *analyzer = history->analyzer;
    const psc_type *type = history->types[below(history, 3)];
    const uint64_t start = BASE + 8 * below(history, 400);
    struct modelled instance = {start, start + psc_type_size(type), UINT64_MAX - 1, UINT64_MAX};
    const struct modelled *living = first_meeting(history, instance);
    if (living) {
        assert_ok(psc_analyzer_retire(analyzer, (void *)living->start));
        history->instances[living - history->instances].until = analyzer->last_time;
        return;
    }
    assert_ok(psc_analyzer_annotate(analyzer, type, (void *)start, 1, NULL));
    instance.from = 0;
    if (first_meeting(history, instance))
        instance.from = analyzer->last_time;
    history->instances[history->count++] = instance;
}

TEST(follows_retirement_and_reuse)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct history *history = begin(seed);
        for (int round = 0; round < 2; round++) {
            for (uint64_t i = 0; i < 5 * seed; i++)
                allocate_or_free(history);
            compare(history);
        }
        end(history);
    }
}

TEST(the_bit_tree_finds_a_member_from_far_away)
{
    struct psc_bit_tree tree;
    assert_ok(psc_bit_tree_init(&tree, 20000000));
    assert_int_equal(psc_bit_tree_at_or_before(&tree, 19999999), PSC_NOWHERE);
    psc_bit_tree_toggle(&tree, 3);
    psc_bit_tree_toggle(&tree, 1 << 24);
    assert_int_equal(psc_bit_tree_at_or_before(&tree, 19999999), 1 << 24);
    assert_int_equal(psc_bit_tree_at_or_before(&tree, (1 << 24) - 1), 3);
    assert_int_equal(psc_bit_tree_at_or_before(&tree, 2), PSC_NOWHERE);
    psc_bit_tree_toggle(&tree, 1 << 24);
    assert_int_equal(psc_bit_tree_at_or_before(&tree, 19999999), 3);
    psc_bit_tree_release(&tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_what_a_linear_search_finds),
        cmocka_unit_test(refuses_exactly_the_histories_with_an_overlap),
        cmocka_unit_test(follows_retirement_and_reuse),
        cmocka_unit_test(the_bit_tree_finds_a_member_from_far_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
