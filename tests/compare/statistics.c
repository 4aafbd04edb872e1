/* The statistics on made-up noise, where the truth is known. Every run has the same seeds. */
#include "support/testing.h"

#include "compare/quantiles.h"
#include "compare/runs.h"
#include "compare/sources.h"

#include <math.h>

enum noise { NORMAL, SKEWED, DRIFTING, OUTLIERS, NOISES };
enum { TRIALS = 200 };

struct world {
    enum noise noise;
    double factor; /* after against before */
    size_t rows, clock;
    unsigned short random[3];
};

static double gaussian(struct world *world)
{
    const double radius = sqrt(-2 * log(1 - erand48(world->random)));
    return radius * cos(2 * M_PI * erand48(world->random));
}

static double draw(struct world *world, bool is_after)
{
    const double base = (is_after ? world->factor : 1) * (1 + 0.03 * gaussian(world));
    const double time = (double)world->clock;
    switch (world->noise) {
    case SKEWED:
        return base * (1 - 0.1 * log(1 - erand48(world->random)));
    case DRIFTING: /* the machine slows down, in waves */
        return base * (1 + time / 100 + 0.2 * sin(time / 15));
    case OUTLIERS:
        return base * (erand48(world->random) < 0.1 ? 2 + 8 * erand48(world->random) : 1);
    default:
        return base;
    }
}

static int run(void *context, bool is_after, psc_comparison *comparison)
{
    static const char *const names[] = {"a", "b", "c"};
    struct world *world = context;
    world->clock++;
    for (size_t i = 0; i < world->rows; i++)
        assert_ok(psc_comparison_add(
            comparison,
            &(psc_value){.name = names[i], .value = draw(world, is_after), .status = PSC_VALUE_EXACT}));
    return 0;
}

struct outcome {
    int alarms,
        misses; /* trials in which some row said better or worse, and some interval missed the truth */
    size_t runs;
};

static struct outcome repeat(enum noise noise, double factor, size_t rows, uint32_t max_pairs)
{
    struct outcome outcome = {0};
    struct world world = {noise, factor, rows, 0, {1, 2, (unsigned short)(3 + noise)}};
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        psc_comparison *comparison = psc_comparison_new(
            "before", "after", PSC_OPTS(psc_compare_options, .max_pairs = max_pairs, .time_limit = 1e6));
        world.clock = 0;
        assert_ok(psc_comparison_run(comparison, run, &world, trial * 0x9e3779b97f4a7c15));
        bool is_alarm = false, is_miss = false;
        for (size_t i = 0; i < rows; i++) {
            const psc_change *row = psc_comparison_row(comparison, i);
            is_alarm |= row->verdict == PSC_CHANGE_WORSE || row->verdict == PSC_CHANGE_BETTER;
            is_miss |= !(row->low <= factor - 1 && factor - 1 <= row->high);
        }
        outcome.alarms += is_alarm;
        outcome.misses += is_miss;
        outcome.runs += world.clock;
        psc_comparison_free(comparison);
    }
    return outcome;
}

/* From the printed tables of the four tests. */
TEST(critical_values_are_those_of_the_tables)
{
    assert_near(psc_normal_quantile(0.05), 1.960, 0.001);
    assert_near(psc_student_quantile(0.05, 1), 12.706, 0.001);
    assert_near(psc_student_quantile(0.05, 2), 4.303, 0.001);
    assert_near(psc_student_quantile(0.01, 9), 3.250, 0.001);
    assert_int_equal(psc_signed_rank_bound(0.05, 5), 0);
    assert_int_equal(psc_signed_rank_bound(0.05, 10), 8 + 1);
    assert_int_equal(psc_signed_rank_bound(0.01, 30), 109 + 1);
    assert_in_range(psc_signed_rank_bound(0.05, 100), 1950, 1955 + 1); /* the approximation is cautious */
    assert_int_equal(psc_rank_sum_bound(0.05, 3, 3), 0);
    assert_int_equal(psc_rank_sum_bound(0.05, 10, 10), 23 + 1);
    assert_int_equal(psc_rank_sum_bound(0.05, 8, 20), 41 + 1);
}

TEST(equal_sides_raise_at_most_five_false_alarms_in_a_hundred)
{
    int alarms = 0;
    for (enum noise noise = NORMAL; noise < NOISES; noise++) {
        const int here = repeat(noise, 1, 3, 100).alarms + repeat(noise, 1, 1, 5).alarms;
        assert_in_range(here, 0, 2 * TRIALS * 8 / 100); /* 5%, and what chance adds to so few trials */
        alarms += here;
    }
    print_message("%d false alarms in %d trials\n", alarms, NOISES * 2 * TRIALS);
    assert_in_range(alarms, 0, NOISES * 2 * TRIALS * 5 / 100);
}

TEST(intervals_cover_the_truth_although_runs_stop_early)
{
    int misses = 0;
    for (enum noise noise = NORMAL; noise < NOISES; noise++) {
        const struct outcome outcome = repeat(noise, 1.15, 3, 200);
        assert_in_range(outcome.runs, 0, TRIALS * 2 * 170);
        assert_int_equal(outcome.alarms, TRIALS);
        misses += outcome.misses + repeat(noise, 0.97, 1, 30).misses;
    }
    print_message("%d misses in %d trials\n", misses, NOISES * 2 * TRIALS);
    assert_in_range(misses, 1, NOISES * 2 * TRIALS * 5 / 100);
}

TEST(five_percent_is_found_in_every_kind_of_noise)
{
    for (enum noise noise = NORMAL; noise < NOISES; noise++)
        assert_in_range(repeat(noise, 1.05, 1, 150).alarms, TRIALS * 9 / 10, TRIALS);
}

static int count_unpaired_misses(enum noise noise, size_t count)
{
    struct world world = {noise, 1.2, 1, 0, {4, 5, (unsigned short)count}};
    int misses = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double before[12], after[12];
        for (size_t i = 0; i < count; i++) {
            before[i] = draw(&world, false);
            after[i] = draw(&world, true);
        }
        struct psc_estimate estimate;
        assert_ok(psc_estimate_runs((struct psc_runs){before, count}, (struct psc_runs){after, count}, 0,
                                    0.05, &estimate));
        misses += !(estimate.low <= 0.2 && 0.2 <= estimate.high);
    }
    return misses;
}

TEST(intervals_of_runs_that_are_not_paired_cover_the_truth)
{
    int misses = 0;
    for (size_t count = 3; count <= 12; count += 3)
        misses += count_unpaired_misses(NORMAL, count) + count_unpaired_misses(SKEWED, count) +
                  count_unpaired_misses(OUTLIERS, count);
    assert_in_range(misses, 1, 4 * 3 * TRIALS * 5 / 100);
}

/* Each file was made at a speed of the machine of its own, which none of its runs shows. */
TEST(files_of_a_machine_that_drifts_raise_few_false_alarms)
{
    enum { RUNS = 20 };
    struct world world = {NORMAL, 1, 1, 0, {6, 7, 8}};
    int alarms = 0;
    for (int trial = 0; trial < 5 * TRIALS; trial++) {
        double runs[2][RUNS];
        for (size_t side = 0; side < 2; side++) {
            const double speed = 1 + 0.015 * gaussian(&world);
            for (size_t i = 0; i < RUNS; i++)
                runs[side][i] = speed * draw(&world, false);
        }
        struct psc_estimate estimate;
        assert_ok(psc_estimate_runs((struct psc_runs){runs[0], RUNS}, (struct psc_runs){runs[1], RUNS},
                                    PSC_SERIES_DRIFT, 0.05, &estimate));
        alarms += estimate.low > 0 || estimate.high < 0;
    }
    assert_in_range(alarms, 1, 5 * TRIALS * 5 / 100);
}

static int run_exactly(void *context, bool is_after, psc_comparison *comparison)
{
    (void)context;
    const psc_value values[] = {
        {.name = "more", .value = is_after ? 1100 : 1000, .status = PSC_VALUE_EXACT},
        {.name = "equal", .value = 7, .status = PSC_VALUE_EXACT},
        {.name = "from nothing", .value = is_after ? 3 : 0, .status = PSC_VALUE_EXACT},
        {.name = "instructions-per-cycle",
         .value = is_after ? 2 : 1,
         .kind = PSC_KIND_METRIC,
         .status = PSC_VALUE_EXACT},
        {.name = "mixed", .value = 5, .user_only = is_after, .status = PSC_VALUE_EXACT},
        {.name = "unknown", .value = NAN, .note = "no PMU"},
    };
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        assert_ok(psc_comparison_add(comparison, &values[i]));
    return 0;
}

TEST(each_row_gets_its_verdict)
{
    psc_comparison *comparison =
        psc_compare_runs(run_exactly, NULL, PSC_OPTS(psc_compare_options, .fail_above = 0.05));
    assert_made(comparison);
    const psc_change_verdict expected[] = {PSC_CHANGE_WORSE,  PSC_CHANGE_SAME,   PSC_CHANGE_WORSE,
                                           PSC_CHANGE_BETTER, PSC_CHANGE_UNSURE, PSC_CHANGE_UNSURE};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        assert_int_equal(psc_comparison_row(comparison, i)->verdict, expected[i]);
        assert_int_equal(psc_comparison_row(comparison, i)->fails, expected[i] == PSC_CHANGE_WORSE);
    }
    assert_near(psc_comparison_row(comparison, 0)->change, 0.1, 1e-12);
    assert_true(psc_comparison_row(comparison, 0)->after == 1100);
    assert_contains(psc_comparison_row(comparison, 4)->note, "after is user only");
    assert_contains(psc_comparison_row(comparison, 5)->note, "no PMU");
    assert_contains(comparison->method, "12 pairs");
    assert_fails(psc_comparison_add(comparison, &(psc_value){.name = "late"}), EINVAL, "within a run");
    psc_comparison_free(comparison);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(critical_values_are_those_of_the_tables),
        cmocka_unit_test(equal_sides_raise_at_most_five_false_alarms_in_a_hundred),
        cmocka_unit_test(intervals_cover_the_truth_although_runs_stop_early),
        cmocka_unit_test(five_percent_is_found_in_every_kind_of_noise),
        cmocka_unit_test(intervals_of_runs_that_are_not_paired_cover_the_truth),
        cmocka_unit_test(files_of_a_machine_that_drifts_raise_few_false_alarms),
        cmocka_unit_test(each_row_gets_its_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
