/* Writing and averaging results, with values made by hand. */
#include "counting.h"

#include "count/result.h"

static psc_result *example(double faults)
{
    psc_result *result = psc_result_new(4, 0);
    assert_made(result);
    psc_value *values = result->values;
    values[0] =
        (psc_value){"faults", "", "", faults, 1, NAN, (uint64_t)faults, PSC_VALUE_EXACT, .user_only = true};
    values[1] =
        (psc_value){"cpu/a=1,b=2/", "", "turns", 12345678901234, 0.25, NAN, 7, .status = PSC_VALUE_SCALED};
    values[2] = (psc_value){"=\"x\"", "", "no PMU", NAN, 0, NAN, .status = PSC_VALUE_UNAVAILABLE};
    values[3] = (psc_value){
        "seconds", "s", "", 0.123456789, 1, NAN, 123456789, PSC_VALUE_EXACT, .kind = PSC_KIND_TIME};
    return result;
}

static void assert_written(const psc_output *options, const char *expected)
{
    psc_result *result = example(10);
    struct capture capture;
    assert_ok(psc_result_write(result, capture_begin(&capture), options));
    char *text = capture_end(&capture);
    assert_string_equal(text, expected);
    free(text);
    psc_result_free(result);
}

TEST(json_is_one_line_with_null_for_the_unknown_and_caveats)
{
    assert_written(
        PSC_OPTS(psc_output, .format = PSC_FORMAT_JSON),
        "{\"faults\": 10, \"cpu/a=1,b=2/\": 12345678901234, \"=\\\"x\\\"\": null, "
        "\"seconds\": 0.123456789, \"caveats\": {"
        "\"faults\": {\"status\": \"exact\", \"coverage\": 1, \"user_only\": true, \"note\": \"\"}, "
        "\"cpu/a=1,b=2/\": {\"status\": \"scaled\", \"coverage\": 0.25, \"user_only\": false, "
        "\"note\": \"turns\"}, "
        "\"=\\\"x\\\"\": {\"status\": \"unavailable\", \"coverage\": 0, \"user_only\": false, "
        "\"note\": \"no PMU\"}}}\n");
}

TEST(csv_has_the_standing_and_keeps_names_as_text)
{
    assert_written(PSC_OPTS(psc_output, .format = PSC_FORMAT_CSV),
                   "counter,value,unit,status,coverage,user_only,spread,note\n"
                   "faults,10,,exact,1,true,,\n"
                   "\"cpu/a=1,b=2/\",12345678901234,,scaled,0.25,false,,turns\n"
                   "\"'=\"\"x\"\"\",,,unavailable,0,false,,no PMU\n"
                   "seconds,0.123456789,s,exact,1,false,,\n");
}

TEST(the_table_has_footnotes)
{
    assert_written(NULL, "            10     faults        (user only)\n"
                         "12345678901234     cpu/a=1,b=2/  (scaled from 25.0% of the time) [1]\n"
                         "   unavailable     =\"x\"          [2]\n"
                         "      0.123457  s  seconds\n"
                         "\n"
                         "[1] turns\n"
                         "[2] no PMU\n");
}

TEST(a_failed_write_and_a_wrong_format_are_errors)
{
    psc_result *result = example(10);
    FILE *full = fopen("/dev/full", "w");
    assert_fails(psc_result_write(result, full, NULL), ENOSPC, "write");
    assert_fails(psc_result_write(result, full, PSC_OPTS(psc_output, .format = PSC_FORMAT_SVG)), EINVAL,
                 "CSV or JSON");
    fclose(full);
    psc_result_free(result);
}

TEST(a_mean_has_its_standard_error_and_the_worst_standing)
{
    psc_result *runs[] = {example(10), example(20), example(60)};
    runs[1]->values[1] = (psc_value){"cpu/a=1,b=2/", "", "starved", NAN, .status = PSC_VALUE_NOT_COUNTED};
    psc_result *mean = psc_result_mean(runs, 3);
    assert_near(exact(mean, "faults"), 30, 0);
    assert_near(value_of(mean, "faults")->spread, sqrt((400 + 100 + 900) / 2.0 / 3), 1e-12);
    assert_unknown(psc_result_at(mean, 1), PSC_VALUE_NOT_COUNTED, "starved");
    psc_result_free(mean);

    runs[2]->values[0].name = "other";
    assert_null(psc_result_mean(runs, 3));
    assert_contains(psc_last_error(), "run 2");
    for (size_t i = 0; i < 3; i++)
        psc_result_free(runs[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_one_line_with_null_for_the_unknown_and_caveats),
        cmocka_unit_test(csv_has_the_standing_and_keeps_names_as_text),
        cmocka_unit_test(the_table_has_footnotes),
        cmocka_unit_test(a_failed_write_and_a_wrong_format_are_errors),
        cmocka_unit_test(a_mean_has_its_standard_error_and_the_worst_standing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
