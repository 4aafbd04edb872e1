#include "base/alloc.h"
#include "metric/saved.h"
#include "metrics.h"

#include <math.h>

static const psc_value counts[] = {
    COUNT("cycles", 600),   COUNT("instructions", 200), COUNT("branch-misses", 5),
    COUNT("ref-cycles", 7), COUNT("cpu/event=1/", 3),   COUNT("seconds", 0.5),
    COUNT("faults", 0),     COUNT("cycles:u", 400),     {0},
};

static int define(psc_catalog *catalog, const char *name, const char *formula)
{
    return psc_catalog_define_metric(catalog, name, PSC_OPTS(psc_metric_definition, .formula = formula));
}

static psc_value value_of(const char *formula, const psc_value *inputs)
{
    psc_catalog *catalog = catalog_of("arm_n2", NULL);
    assert_ok(define(catalog, "m", formula));
    const psc_value value = compute(catalog, "m", inputs);
    psc_catalog_free(catalog);
    return value;
}

TEST(formulas_follow_arithmetic)
{
    static const struct {
        const char *formula;
        double value;
    } cases[] = {
        {"1 + 2 * 3 - 4 / 8", 6.5},
        {"(1 + 2) * -3", -9},
        {"100 / 10 / 5 - 1 - 1", 0},
        {".5 + 1e-6 * 2E6 + 0x10 + 7 % 4", 21.5},
        {"cycles/instructions", 3},
        {"cycles-instructions", 400},
        {"cycles - cycles:u", 200},
        {"'branch-misses' * `ref-cycles` + \"cpu/event=1/\"", 38},
        {"cpu@event\\=1@ / duration_time", 6},
        {"ratio(cycles, 6) + d_ratio(1, 4)", 100.25},
        {"sum(1, 2, cycles) + min(4, 3, 5) + max(1, 2) + abs(1 - 3)", 610},
        {"'cycles-per-instruction' * 2", 6},
        {"(2 >= 2) + 2 * (1 > = 2) + 4 * (cycles <= 599 + 1) + 8 * (3 <= 2)", 5},
        {"1 if cycles > instructions else 2", 1},
        {"1 if cycles < 1 | faults & 1 else 2 if 1 ^ faults else 3", 2},
        {"no_such_event if has_event(no_such_event) else #num_cpus * source_count(cycles)", 4},
        {"strcmp_cpuid_str(0x410fd490) + 2 * strcmp_cpuid_str(0x410fd493) + 4 * strcmp_cpuid_str(0x410fd0c0)",
         1},
    };
    for (size_t i = 0; i < PSC_COUNT_OF(cases); i++) {
        const psc_value value = value_of(cases[i].formula, counts);
        if (value.status != PSC_VALUE_EXACT || fabs(value.value - cases[i].value) > 1e-12)
            fail_msg("%s is %g", cases[i].formula, value.value);
    }
}

TEST(dividing_by_zero_is_unknown)
{
    static const char *const formulas[] = {"cycles / faults", "d_ratio(1, faults)", "1 % faults",
                                           "0 * (1 / 0)",     "min(1, 1 / faults)", "1 / (1 / faults)"};
    for (size_t i = 0; i < PSC_COUNT_OF(formulas); i++) {
        const psc_value value = value_of(formulas[i], counts);
        assert_true(isnan(value.value));
        assert_int_equal(value.status, PSC_VALUE_NOT_COUNTED);
        assert_contains(value.note, "divides by zero");
    }
}

TEST(a_metric_has_the_worst_standing_of_its_inputs)
{
    static const psc_value inputs[] = {
        COUNT("r1", 8, .user_only = true, .note = "a warning"),
        {.name = "r2", .value = 2, .status = PSC_VALUE_SCALED, .coverage = 0.25, .note = "took turns"},
        {.name = "r3", .value = NAN, .status = PSC_VALUE_NOT_COUNTED, .note = "never ran"},
        {.name = "r4", .value = NAN, .status = PSC_VALUE_UNAVAILABLE, .note = "no PMU"},
        {0},
    };
    psc_value value = value_of("r1 + 1", inputs);
    assert_true(value.status == PSC_VALUE_EXACT && value.user_only);
    assert_string_equal(value.note, "a warning");
    value = value_of("r1 / r2", inputs);
    assert_true(value.status == PSC_VALUE_SCALED && value.value == 4 && value.coverage == 0.25);
    assert_string_equal(value.note, "took turns");
    value = value_of("r2 + 0 * r3", inputs);
    assert_true(value.status == PSC_VALUE_NOT_COUNTED && isnan(value.value));
    value = value_of("r3 + r4 + r1", inputs);
    assert_true(value.status == PSC_VALUE_UNAVAILABLE && isnan(value.value));
    assert_string_equal(value.note, "no PMU");
    value = value_of("r1 / #no_such_fact", inputs);
    assert_int_equal(value.status, PSC_VALUE_UNAVAILABLE);
    assert_contains(value.note, "no_such_fact");
}

TEST(a_bad_formula_points_at_the_place)
{
    static const char *const cases[][2] = {
        {"1 + * 2", "column 5, at \"* 2\""},
        {"(1 + 2", "column 7, at the end"},
        {"1 + 2)", "column 6"},
        {"cycles instructions", "column 8"},
        {"2 * 'cycles", "column 5"},
        {"1 + sqrt(4)", "column 5, at \"sqrt(4)\": unknown function"},
        {"ratio(1)", "two arguments"},
        {"1,5 * cycles", "column 2"},
        {"1 if cycles", "expected 'else'"},
        {"1e999", "not a number"},
    };
    psc_catalog *catalog = catalog_of("pmuv3", NULL);
    for (size_t i = 0; i < PSC_COUNT_OF(cases); i++)
        assert_fails(define(catalog, "m", cases[i][0]), EINVAL, cases[i][1]);
    assert_fails(psc_catalog_check(catalog, "m"), ENOENT, "unknown event 'm'");
    assert_ok(define(catalog, "m", "1 + cyles"));
    assert_fails(psc_catalog_check(catalog, "m"), ENOENT,
                 "column 5: unknown event 'cyles'; did you mean cycles");
    psc_catalog_free(catalog);
}

/* "ref" is a raw code and "branch" a cache event, so two of these could pass for differences. */
TEST(a_name_with_a_dash_is_never_taken_for_a_difference)
{
    static const char *const cases[][2] = {
        {"cycles / ref-cycles", "column 10: a name with a dash needs quotes; write 'ref-cycles'"},
        {"branch-instructions-1", "write 'branch-instructions'"},
        {"L1-dcache-loads * 2", "needs quotes"},
        {"1 / instructions-per-cycle", "write 'instructions-per-cycle'"},
    };
    psc_catalog *catalog = catalog_of("pmuv3", NULL);
    for (size_t i = 0; i < PSC_COUNT_OF(cases); i++) {
        assert_ok(define(catalog, "m", cases[i][0]));
        assert_fails(psc_catalog_check(catalog, "m"), EINVAL, cases[i][1]);
    }
    psc_catalog_free(catalog);
}

TEST(a_cycle_is_refused_and_leaves_the_earlier_definitions)
{
    psc_catalog *catalog = catalog_of("skx", NULL);
    assert_fails(define(catalog, "a", "A + 1"), ELOOP, "a -> a");
    assert_ok(define(catalog, "a", "b\u00a0+ 1"));
    assert_ok(define(catalog, "b", "c * 2"));
    assert_ok(define(catalog, "c", "cycles"));
    assert_fails(define(catalog, "c", "a"), ELOOP, "c -> a -> b -> c");
    assert_near(compute(catalog, "a", counts).value, 1201, 0);

    /* The built-in backend-bound goes on using the built-in retiring. */
    assert_ok(define(catalog, "retiring", "'backend-bound'"));
    assert_ok(psc_catalog_check(catalog, "retiring"));
    psc_catalog_free(catalog);
}

static double weigh(void *calls, const double *inputs, size_t count)
{
    ++*(int *)calls;
    return count == 3 ? inputs[0] + 10 * inputs[1] + 100 * inputs[2] : NAN;
}

TEST(a_callback_gets_its_inputs_in_order_and_only_known_ones)
{
    int calls = 0;
    psc_catalog *catalog = catalog_of("pmuv3", NULL);
    assert_ok(psc_catalog_define_metric(catalog, "weighed",
                                        PSC_OPTS(psc_metric_definition, .compute = weigh, .context = &calls,
                                                 .inputs = "instructions,cycles-per-instruction,cycles")));
    assert_ok(define(catalog, "more", "1 + weighed + weighed"));
    assert_near(compute(catalog, "more", counts).value, 1 + 2 * (200 + 30 + 60000), 0);
    assert_int_equal(calls, 1);
    const psc_value idle[] = {COUNT("cycles", 1), COUNT("instructions", 0), {0}};
    assert_int_equal(compute(catalog, "weighed", idle).status, PSC_VALUE_NOT_COUNTED);
    assert_int_equal(calls, 1);
    assert_fails(psc_catalog_define_metric(catalog, "x", PSC_OPTS(psc_metric_definition, .compute = weigh)),
                 EINVAL, "inputs and a function");
    psc_catalog_free(catalog);
}

/* `before` so many times, "1", and `after` as often. */
static int define_repeated(psc_catalog *catalog, const char *before, const char *after, int times)
{
    struct capture formula;
    FILE *out = capture_begin(&formula);
    for (int i = 0; i <= 2 * times; i++)
        fputs(i < times ? before : i == times ? "1" : after, out);
    char *text = capture_end(&formula);
    const int error = define(catalog, "m", text);
    free(text);
    return error;
}

TEST(a_formula_may_reach_each_limit_and_not_pass_it)
{
    psc_catalog *catalog = catalog_of("pmuv3", NULL);
    assert_ok(define_repeated(catalog, "(", ")", PSC_MAX_FORMULA_DEPTH));
    assert_fails(define_repeated(catalog, "abs(", ")", PSC_MAX_FORMULA_DEPTH + 1), E2BIG, "100 deep");
    assert_ok(define_repeated(catalog, " ", "", PSC_MAX_FORMULA_LENGTH - 1));
    assert_fails(define_repeated(catalog, " ", "", PSC_MAX_FORMULA_LENGTH), E2BIG, "262144 bytes");
    assert_fails(define_repeated(catalog, "1+", "", PSC_MAX_METRIC_STEPS), E2BIG, "4096");
    assert_ok(define_repeated(catalog, "cycles+", "", PSC_MAX_METRIC_STEPS / 2 - 1));
    assert_near(compute(catalog, "m", counts).value, 2047 * 600 + 1, 0);

    char sum[8 * (PSC_MAX_METRIC_INPUTS + 1)] = "r0";
    for (int i = 1; i <= PSC_MAX_METRIC_INPUTS; i++) {
        if (i == PSC_MAX_METRIC_INPUTS)
            assert_ok(define(catalog, "most", sum));
        snprintf(sum + strlen(sum), 8, "+r%x", i);
    }
    assert_ok(define(catalog, "m", sum));
    assert_ok(psc_catalog_check(catalog, "most"));
    assert_fails(psc_catalog_check(catalog, "m"), E2BIG, "256 events");
    psc_catalog_free(catalog);
}

TEST(a_metric_that_is_used_twice_is_computed_once)
{
    psc_catalog *catalog = catalog_of("pmuv3", NULL);
    assert_ok(define(catalog, "m0", "cycles"));
    for (int i = 1; i <= PSC_MAX_FORMULA_DEPTH; i++) {
        char name[16], formula[32];
        snprintf(name, sizeof name, "m%d", i);
        snprintf(formula, sizeof formula, "m%d + m%d", i - 1, i - 1);
        assert_ok(define(catalog, name, formula));
    }
    assert_near(compute(catalog, "m100", counts).value, ldexp(600, 100), 0);
    assert_fails(define(catalog, "m101", "m100"), E2BIG, "100 deep");
    psc_catalog_free(catalog);
}

TEST(a_metric_is_stored_as_a_formula_of_events)
{
    psc_catalog *catalog = catalog_of("skx", NULL);
    assert_ok(define(catalog, "m", "2 * (1 - 'instructions-per-cycle') if #num_cpus > 0 else branches"));
    struct psc_metric *metric = psc_metric_new(catalog, "m");
    char *text;
    assert_ok(psc_metric_save(metric, &text));
    assert_string_equal(text, "2 * (1 - 'instructions' / 'cycles')");
    free(text);
    psc_metric_free(metric);
    psc_catalog_free(catalog);
}

TEST(a_metric_that_version_0_1_stored_is_read)
{
    struct psc_metric *metric = psc_metric_restore("m", "input cycles\nnumber 4\ndivide 0 1\nend");
    psc_value result;
    assert_made(metric);
    assert_string_equal(psc_metric_input(metric, 0), "cycles");
    psc_metric_evaluate(metric, &(psc_value)COUNT("cycles", 10), &result);
    assert_near(result.value, 2.5, 0);
    psc_metric_free(metric);
    assert_null(psc_metric_restore("m", "divide 0 1\nend"));
    assert_null(psc_metric_restore("m", "#smt_on"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_follow_arithmetic),
        cmocka_unit_test(dividing_by_zero_is_unknown),
        cmocka_unit_test(a_metric_has_the_worst_standing_of_its_inputs),
        cmocka_unit_test(a_bad_formula_points_at_the_place),
        cmocka_unit_test(a_name_with_a_dash_is_never_taken_for_a_difference),
        cmocka_unit_test(a_cycle_is_refused_and_leaves_the_earlier_definitions),
        cmocka_unit_test(a_callback_gets_its_inputs_in_order_and_only_known_ones),
        cmocka_unit_test(a_formula_may_reach_each_limit_and_not_pass_it),
        cmocka_unit_test(a_metric_that_is_used_twice_is_computed_once),
        cmocka_unit_test(a_metric_is_stored_as_a_formula_of_events),
        cmocka_unit_test(a_metric_that_version_0_1_stored_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
