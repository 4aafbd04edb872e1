#include "support/testing.h"

#include "base/error.h"
#include "base/json.h"
#include "base/table.h"

#include <inttypes.h>
#include <math.h>

static struct capture capture;

static struct psc_text *begin(void)
{
    struct psc_text *text = psc_text_new(capture_begin(&capture));
    assert_made(text);
    return text;
}

static void expect(struct psc_text *text, const char *expected)
{
    assert_ok(psc_text_finish(text));
    char *written = capture_end(&capture);
    assert_string_equal(written, expected);
    free(written);
}

static void check_against_printf(uint64_t value)
{
    char ours[PSC_NUMBER_SIZE + 1], theirs[32];
    *psc_put_decimal(ours, value) = '\0';
    snprintf(theirs, sizeof theirs, "%" PRIu64, value);
    assert_string_equal(ours, theirs);
    *psc_put_hex(ours, value) = '\0';
    snprintf(theirs, sizeof theirs, "0x%" PRIx64, value);
    assert_string_equal(ours, theirs);
}

TEST(integers_match_printf)
{
    for (uint64_t value = 0; value < 10000; value++)
        check_against_printf(value * 10001); /* every group of four digits, in both halves */
    for (uint64_t power = 1; power <= UINT64_MAX / 10; power *= 10) {
        check_against_printf(10 * power - 1);
        check_against_printf(10 * power);
    }
    for (uint64_t i = 0, random = 1; i < 6400; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        check_against_printf(random >> i % 64);
    }
    check_against_printf(UINT64_MAX);
}

TEST(doubles_keep_every_digit_and_add_none)
{
    const double values[] = {0, 1234567890123, 0.1, 0.1 + 0.2, -2.5, 1e-7, 1e300, NAN, INFINITY};
    struct psc_text *text = begin();
    for (size_t i = 0; i < PSC_COUNT_OF(values); i++) {
        psc_json_number(text, values[i]);
        psc_text_char(text, ' ');
    }
    expect(text, "0 1234567890123 0.1 0.30000000000000004 -2.5 1e-07 1e+300 null null ");
}

TEST(numbers_are_decimal_or_hex_and_never_octal)
{
    uint64_t value;
    assert_true(psc_parse_u64("010", &value) && value == 10);
    assert_true(psc_parse_u64("0XfF", &value) && value == 255);
    const char *const bad[] = {"", "-1", " 1", "1 ", "0x", "18446744073709551616"};
    for (size_t i = 0; i < PSC_COUNT_OF(bad); i++)
        assert_false(psc_parse_u64(bad[i], &value));
}

TEST(csv_text_is_quoted_and_inert)
{
    const char *const cells[] = {"plain", "a;b", "a,b", "say \"x\"", "two\nlines", "=1+1", " @x", "-2;3", ""};
    struct psc_text *text = begin();
    for (size_t i = 0; i < PSC_COUNT_OF(cells); i++) {
        psc_csv_string(text, cells[i], ';');
        psc_text_char(text, '|');
    }
    expect(text, "plain|\"a;b\"|a,b|\"say \"\"x\"\"\"|\"two\nlines\"|'=1+1|' @x|\"'-2;3\"||");
}

TEST(json_and_xml_text_cannot_end_its_element)
{
    struct psc_text *text = begin();
    psc_json_string(text, "</script>\"\\\n");
    psc_xml_string(text, "<a b='c'>&\"\x01");
    expect(text, "\"\\u003c/script>\\\"\\\\\\u000a\"&#60;a b=&#39;c&#39;&#62;&#38;&#34;?");
}

TEST(only_valid_utf8_is_passed_on)
{
    struct psc_text *text = begin();
    psc_plain_string(text, "é€😀|\xff|\xc0\xaf|\xed\xa0\x80|\xe2\x82");
    expect(text, "é€😀|\uFFFD|\uFFFD\uFFFD|\uFFFD\uFFFD\uFFFD|\uFFFD\uFFFD");
    assert_int_equal(psc_plain_width("é€😀\xff"), 4);
}

TEST(output_longer_than_the_buffer_arrives_whole)
{
    enum { LENGTH = 3 * PSC_TEXT_BUFFER_SIZE };
    static char expected[2 * LENGTH + 1];
    memset(expected, '7', 2 * LENGTH);
    struct psc_text *text = begin();
    psc_text_bytes(text, expected, LENGTH);
    for (int i = 0; i < LENGTH / 3; i++)
        psc_text_printf(text, "%d", 777);
    expect(text, expected);
}

TEST(a_write_error_is_reported)
{
    FILE *full = fopen("/dev/full", "w");
    struct psc_text *text = psc_text_new(full);
    psc_text_string(text, "x");
    assert_fails(psc_text_finish(text), ENOSPC, "No space left");
    fclose(full);
}

static void write_table(const psc_output *given, const char *expected)
{
    struct psc_table table = {.columns = 3};
    const char *const words[] = {"name", "value", "note", "a,b"};
    for (size_t i = 0; i < PSC_COUNT_OF(words); i++)
        psc_table_string(&table, words[i]);
    psc_table_double(&table, -1.5);
    psc_table_string(&table, "");

    psc_output output;
    assert_ok(psc_output_read(&output, given));
    struct psc_text *text = begin();
    assert_ok(psc_table_write(&table, text, &output));
    expect(text, expected);
}

TEST(a_table_is_aligned_or_csv)
{
    write_table(NULL, "name  value  note\na,b    -1.5\n");
    write_table(PSC_OPTS(psc_output, .format = PSC_FORMAT_CSV), "name,value,note\n\"a,b\",-1.5,\n");
    write_table(PSC_OPTS(psc_output, .format = PSC_FORMAT_CSV, .delimiter = ';', .exclude_header = true),
                "a,b;-1.5;\n");
}

TEST(ambiguous_delimiters_are_refused)
{
    psc_output output;
    assert_fails(psc_output_read(&output, PSC_OPTS(psc_output, .delimiter = 'x')), EINVAL, "part of a value");
    assert_fails(psc_output_read(&output, PSC_OPTS(psc_output, .list_delimiter = ',')), EINVAL, "both ','");
}

TEST(messages_cannot_steer_a_terminal)
{
    struct psc_warnings warnings = {0};
    assert_ok(psc_warn(&warnings, "no file '%s'", "\033[2J\r"));
    assert_string_equal(psc_warnings_at(&warnings, 0), "no file '?[2J?'");
    psc_warnings_release(&warnings);

    psc_set_error(EINVAL, "bad name '%s'\n^", "\a \x7f");
    assert_string_equal(psc_last_error(), "bad name '? ?'\n^");
}

TEST(wide_controls_and_direction_marks_stay_text)
{
    char name[] = "a\xc2\x9b"
                  "2J\xe2\x80\xae"
                  "é\xe2\x80\xac";
    struct psc_text *text = begin();
    psc_plain_string(text, name);
    psc_json_string(text, name);
    psc_csv_string(text, name, ',');
    expect(text, "a?2J?é?\"a\\u009b2J\\u202eé\\u202c\"a?2J?é?");
    psc_text_make_plain(name);
    assert_string_equal(name, "a?2J?é?");
}

TEST(json_nests_in_each_layout)
{
    struct psc_json json = {.text = begin()};
    psc_json_begin_object(&json, NULL, PSC_JSON_LINES);
    psc_json_begin_array(&json, "none", PSC_JSON_LINES);
    psc_json_end(&json);
    psc_json_begin_object(&json, "row", PSC_JSON_INLINE);
    psc_json_put_hex(&json, "at", 255);
    psc_json_begin_array(&json, "cells", PSC_JSON_DENSE);
    psc_json_put_bool(&json, NULL, true);
    psc_json_put_null(&json, NULL);
    for (int i = 0; i < 3; i++)
        psc_json_end(&json);
    expect(json.text, "{\n  \"none\": [],\n  \"row\": {\"at\": \"0xff\", \"cells\": [true,null]}\n}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_match_printf),
        cmocka_unit_test(doubles_keep_every_digit_and_add_none),
        cmocka_unit_test(numbers_are_decimal_or_hex_and_never_octal),
        cmocka_unit_test(csv_text_is_quoted_and_inert),
        cmocka_unit_test(json_and_xml_text_cannot_end_its_element),
        cmocka_unit_test(only_valid_utf8_is_passed_on),
        cmocka_unit_test(output_longer_than_the_buffer_arrives_whole),
        cmocka_unit_test(a_write_error_is_reported),
        cmocka_unit_test(a_table_is_aligned_or_csv),
        cmocka_unit_test(ambiguous_delimiters_are_refused),
        cmocka_unit_test(messages_cannot_steer_a_terminal),
        cmocka_unit_test(wide_controls_and_direction_marks_stay_text),
        cmocka_unit_test(json_nests_in_each_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
