#include "support/testing.h"

#include "base/alloc.h"
#include "base/cpu_list.h"
#include "base/map.h"

TEST(an_array_keeps_its_items_as_it_grows_and_when_it_cannot)
{
    PSC_ARRAY(long) squares = {0};
    for (long i = 1; i <= 1000; i++)
        assert_ok(psc_array_push(&squares, i * i));
    assert_fails(psc_array_reserve(&squares, SIZE_MAX), ENOMEM, "out of memory");

    long sum = 0;
    PSC_EACH (square, &squares)
        sum += *square;
    assert_int_equal(sum, 1000L * 1001 * 2001 / 6);
    psc_array_release(&squares);
}

static bool is_third_of(const void *key, uint32_t index)
{
    return *(const uint64_t *)key == 3 * index;
}

TEST(a_map_finds_exactly_what_was_added_despite_collisions)
{
    struct psc_map map = {0};
    for (uint64_t index = 0; index < 1000; index++)
        assert_ok(psc_map_add(&map, psc_hash_u64(3 * index / 10, 0), index));
    for (uint64_t key = 0; key < 3000; key++)
        assert_int_equal(psc_map_find(&map, psc_hash_u64(key / 10, 0), is_third_of, &key),
                         key % 3 ? PSC_MAP_NONE : key / 3);
    psc_map_release(&map);
}

TEST(a_cpu_list_is_sorted_and_distinct)
{
    struct psc_cpu_list list = {0};
    assert_ok(psc_cpu_list_parse(&list, "7, 0,4-7\n"));
    assert_int_equal(list.count, 5);
    assert_memory_equal(list.items, ((int[]){0, 4, 5, 6, 7}), 5 * sizeof(int));
    assert_true(psc_cpu_list_has(&list, 5) && !psc_cpu_list_has(&list, 3));
    psc_array_release(&list);

    const char *const bad[] = {"1,", "3-1", "-1", "a", "1 2", "0-99999999999"};
    for (size_t i = 0; i < PSC_COUNT_OF(bad); i++)
        assert_fails(psc_cpu_list_parse(&list, bad[i]), EINVAL, "is not a CPU list");
}

TEST(a_warning_is_kept_once)
{
    struct psc_warnings warnings = {0};
    for (int i = 0; i < 4; i++)
        assert_ok(psc_warn(&warnings, "number %d", i % 2));
    assert_string_equal(psc_warnings_at(&warnings, 1), "number 1");
    assert_null(psc_warnings_at(&warnings, 2));
    psc_warnings_release(&warnings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_keeps_its_items_as_it_grows_and_when_it_cannot),
        cmocka_unit_test(a_map_finds_exactly_what_was_added_despite_collisions),
        cmocka_unit_test(a_cpu_list_is_sorted_and_distinct),
        cmocka_unit_test(a_warning_is_kept_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
