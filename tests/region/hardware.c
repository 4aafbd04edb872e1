/* Hardware events in a region around threads. The emulated PMU runs this too. */
#include "regions.h"

enum { WORKERS = 3 };

static __attribute__((noinline)) void *compute(void *argument)
{
    for (volatile int i = 0; i < 3000000; i++)
        continue;
    return argument;
}

static void count_a_team(void)
{
    psc_region_begin("alone");
    compute(NULL);
    psc_region_end("alone");
    psc_region_begin("team");
    run_threads(WORKERS, compute);
    compute(NULL);
    psc_region_end("team");

    const double one = value_now("alone", "instructions:u")->total->value;
    const psc_region_value *team = value_now("team", "instructions:u");
    assert_true(one > 3 * 3000000);
    assert_near(team->own->value / one, 1, 0.1);
    assert_near(team->total->value / one, WORKERS + 1, 0.2);
}

TEST(the_instructions_of_all_threads_are_counted)
{
    if (!machine_has_pmu())
        skip_because("this machine has no PMU");
    run_in_child(count_a_team, "instructions:u,seconds");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_instructions_of_all_threads_are_counted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
