/* A program that checks nothing passes on the NULL of an earlier failure. */
#include "support/testing.h"

TEST(a_null_handle_is_an_error_or_empty)
{
    assert_null(psc_host_describe(psc_catalog_host(NULL)));
    assert_fails(psc_catalog_define_event(NULL, "a", PSC_OPTS(psc_event_definition, .config = 1)), EINVAL,
                 "NULL");
    assert_fails(psc_catalog_define_metric(NULL, "a", PSC_OPTS(psc_metric_definition, .formula = "1")),
                 EINVAL, "NULL");
    assert_true(psc_catalog_load(NULL, "events.csv") < 0);
    assert_fails(psc_catalog_check(NULL, NULL), EINVAL, "missing");
    assert_fails(psc_catalog_probe(NULL, NULL), EINVAL, "missing");
    assert_null(psc_catalog_encode(NULL, NULL));
    assert_null(psc_catalog_explain(NULL, NULL));

    assert_int_equal(psc_listing_count(NULL), 0);
    assert_null(psc_listing_at(NULL, 0));
    assert_fails(psc_listing_write(NULL, stdout, NULL), EINVAL, "NULL");
    assert_null(psc_checkup_at(NULL, 0));
    assert_fails(psc_checkup_write(NULL, stdout, NULL), EINVAL, "NULL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_null_handle_is_an_error_or_empty)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
