/* The loops over lists. */
#include "support/testing.h"

static psc_result *three_values(void)
{
    psc_counter *counter = psc_counter_new(NULL);
    assert_ok(psc_counter_add(counter, "seconds,milliseconds,nanoseconds", PSC_SCHEDULE_APPEND));
    assert_ok(psc_counter_start(counter));
    assert_ok(psc_counter_stop(counter));
    psc_result *result = psc_counter_result(counter, 1);
    psc_counter_free(counter);
    return result;
}

TEST(a_loop_visits_each_item_in_order)
{
    static const char *const names[] = {"seconds", "milliseconds", "nanoseconds"};
    psc_result *result = three_values();
    const psc_value *value;
    size_t seen = 0;
    psc_result_for_each (value, result)
        assert_string_equal(value->name, names[seen++ % 3]);
    assert_int_equal(seen, 3);
    assert_null(value);
    psc_result_free(result);
}

TEST(loops_nest_and_break_leaves_the_item)
{
    psc_result *result = three_values();
    const psc_value *outer, *inner;
    size_t pairs = 0;
    psc_result_for_each (outer, result) {
        psc_result_for_each (inner, result) {
            if (inner == outer)
                break;
            pairs++;
        }
        assert_ptr_equal(inner, outer);
    }
    assert_int_equal(pairs, 0 + 1 + 2);
    psc_result_free(result);
}

TEST(a_zeroed_value_is_no_measurement)
{
    assert_string_equal(psc_status_name((psc_value){0}.status), "not counted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_visits_each_item_in_order),
        cmocka_unit_test(loops_nest_and_break_leaves_the_item),
        cmocka_unit_test(a_zeroed_value_is_no_measurement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
