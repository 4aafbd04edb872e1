/* Address spaces: what forks share, and what they cost. */
#include "symbol/spaces.h"
#include "support/testing.h"
#include "symbol/module.h"

#include <malloc.h>

enum { PARENT = 1, PAGE = 4096, HUGE_PAGE = 2 << 20 };

static struct psc_module program, library, generated = {.kind = PSC_MODULE_ANONYMOUS};

static void map(struct psc_spaces *spaces, pid_t process, uint64_t start, uint64_t size,
                struct psc_module *module)
{
    assert_ok(
        psc_spaces_apply(spaces, &(struct psc_space_change){.process = process,
                                                            .is_anonymous = module == &generated,
                                                            .range = {start, start + size, 0, module}}));
}

static void fork_from(struct psc_spaces *spaces, pid_t parent, pid_t child)
{
    assert_ok(psc_spaces_apply(
        spaces, &(struct psc_space_change){.kind = PSC_SPACE_FORK, .process = child, .parent = parent}));
}

static const struct psc_module *module_at(const struct psc_spaces *spaces, pid_t process, uint64_t address)
{
    const struct psc_code_range *range = psc_space_range(psc_spaces_find(spaces, process), address);
    return range ? range->module : NULL;
}

TEST(a_change_after_a_fork_is_seen_by_one_process_only)
{
    enum { PROCESSES = 5, SIZE = 48 };
    struct psc_module *expected[PROCESSES][SIZE] = {{0}}, *const modules[] = {&program, &library, NULL};
    struct psc_spaces spaces = {0};
    unsigned seed = 1;
    for (int round = 0; round < 3000; round++) {
        const pid_t process = rand_r(&seed) % PROCESSES, parent = rand_r(&seed) % PROCESSES;
        const uint64_t start = (uint64_t)rand_r(&seed) % (SIZE - 4), size = 1 + (uint64_t)rand_r(&seed) % 4;
        if (round % 7 == 0 && parent != process) {
            fork_from(&spaces, parent, process);
            memcpy(expected[process], expected[parent], sizeof *expected);
        } else {
            map(&spaces, process, start, size, modules[round % 3]);
            for (uint64_t at = start; at < start + size; at++)
                expected[process][at] = modules[round % 3];
        }
        for (int i = 0; i < PROCESSES * SIZE; i++)
            assert_ptr_equal(module_at(&spaces, i / SIZE, i % SIZE), expected[i / SIZE][i % SIZE]);
    }
    psc_spaces_release(&spaces);
}

static size_t allocated_bytes(void)
{
    const struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

/* Each child maps something of its own, so that a copy on the first write would not do. */
static size_t cost_of(int mappings, int forks)
{
    struct psc_spaces spaces = {0};
    const size_t before = allocated_bytes();
    for (int i = 0; i < mappings; i++)
        map(&spaces, PARENT, (uint64_t)i * PAGE, PAGE, &library);
    for (int i = 1; i <= forks; i++) {
        fork_from(&spaces, PARENT, PARENT + i);
        map(&spaces, PARENT + i, (uint64_t)(i % mappings) * PAGE, PAGE, &program);
    }
    const size_t cost = allocated_bytes() - before;
    psc_spaces_release(&spaces);
    return cost;
}

TEST(memory_does_not_grow_as_forks_times_mappings)
{
    if (is_sanitized())
        skip_because("the sanitizer's allocator is not measured");
    const size_t small = cost_of(3000, 3000);
    assert_in_range(small, 1, 3000 * 3000 * sizeof(struct psc_code_range) / 20);
    assert_in_range(cost_of(30000, 30000), small, 20 * small);
}

TEST(anonymous_memory_hides_a_library_unless_it_is_huge_pages)
{
    struct psc_spaces spaces = {0};
    map(&spaces, PARENT, PAGE, PAGE, &program);
    map(&spaces, PARENT, HUGE_PAGE - PAGE, 3 * (uint64_t)HUGE_PAGE, &library);
    map(&spaces, PARENT, HUGE_PAGE, 2 * (uint64_t)HUGE_PAGE, &generated);
    assert_ptr_equal(module_at(&spaces, PARENT, HUGE_PAGE), &library);
    map(&spaces, PARENT, HUGE_PAGE, PAGE, &generated);
    assert_ptr_equal(module_at(&spaces, PARENT, HUGE_PAGE), &generated);
    psc_spaces_release(&spaces);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_after_a_fork_is_seen_by_one_process_only),
        cmocka_unit_test(memory_does_not_grow_as_forks_times_mappings),
        cmocka_unit_test(anonymous_memory_hides_a_library_unless_it_is_huge_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
