/* The calls behind list, explain and encode. */
#include "event/hosts.h"

#include <pthread.h>

TEST(a_listing_outlives_its_catalog)
{
    psc_catalog *catalog = catalog_of("zen2", NULL);
    psc_listing *listing = psc_catalog_explain(catalog, "cache-misses:u,seconds,gigahertz");
    psc_catalog_free(catalog);
    assert_made(listing);
    assert_int_equal(psc_listing_count(listing), 3);
    assert_null(psc_listing_at(listing, 3));
    const psc_entry *misses = psc_listing_at(listing, 0);
    assert_string_equal(misses->encodings[0]->pmu, "cpu");
    assert_int_equal(misses->encodings[0]->codes[0], 0x510964);
    assert_contains(misses->note, "level 2");
    assert_false(misses->opens.yes || misses->opens.no);
    assert_int_equal(psc_listing_at(listing, 1)->kind, PSC_KIND_TIME);
    assert_string_equal(psc_listing_at(listing, 2)->encodings[0]->event, "cycles");
    assert_fails(psc_listing_write(listing, stdout, PSC_OPTS(psc_output, .format = PSC_FORMAT_HTML)), EINVAL,
                 "table, CSV or JSON");
    psc_listing_free(listing);
}

TEST(a_probe_agrees_with_the_kernel)
{
    assert_ok(psc_catalog_probe(NULL, "page-faults"));
    assert_ok(psc_catalog_probe(NULL, "cpus-utilized"));
    assert_int_equal(psc_catalog_probe(NULL, "cycles") == 0, machine_has_pmu());
    assert_int_equal(psc_catalog_probe(NULL, "context-switches") == 0, may_count_kernel());
    assert_fails(psc_catalog_probe(NULL, "page-fault"), ENOENT, "did you mean page-faults");

    psc_listing *listing =
        psc_catalog_list(NULL, PSC_OPTS(psc_list_options, .pattern = "page-f*", .exclude_probes = true));
    assert_made(listing);
    assert_false(psc_listing_at(listing, 0)->opens.yes || psc_listing_at(listing, 0)->opens.no);
    psc_listing_free(listing);
}

static void *encode(void *catalog)
{
    return psc_catalog_encode(catalog, "perf::PERF_COUNT_SW_PAGE_FAULTS,instructions-per-cycle");
}

TEST(threads_share_a_catalog)
{
    psc_catalog *catalog = psc_catalog_new(NULL);
    assert_made(catalog);
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, encode, catalog), 0);
    for (size_t i = 0; i < 4; i++) {
        void *listing;
        assert_int_equal(pthread_join(threads[i], &listing), 0);
        assert_non_null(listing);
        assert_int_equal(psc_listing_at(listing, 0)->encodings[0]->config, 2);
        psc_listing_free(listing);
    }
    psc_catalog_free(catalog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listing_outlives_its_catalog),
        cmocka_unit_test(a_probe_agrees_with_the_kernel),
        cmocka_unit_test(threads_share_a_catalog),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
