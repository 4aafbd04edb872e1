/* Events that are defined by a call, and lists of names. */
#include "event/event.h"
#include "hosts.h"

#define EVENT(...) PSC_OPTS(psc_event_definition, __VA_ARGS__)

TEST(a_defined_event_takes_any_case_modifiers_and_terms)
{
    psc_catalog *catalog = catalog_of("gnr", NULL);
    assert_ok(psc_catalog_define_event(
        catalog, "My.Loads",
        EVENT(.config = 0xd0, .config1 = 7, .terms = "umask=0x81", .unit = "B", .scale = 64)));
    struct psc_event event;
    assert_ok(psc_event_resolve(catalog, "MY:loads:c=2:up", &event));
    const struct psc_event_encoding *encoding = event.encodings.items;
    assert_int_equal(event.encodings.count, 1);
    assert_int_equal(encoding->config, 2 << 24 | 0x81d0);
    assert_int_equal(encoding->config1, 7);
    assert_true(encoding->exclude_kernel && !encoding->exclude_user && encoding->precise_ip == 1);
    assert_near(encoding->scale, 64, 0);
    assert_string_equal(event.unit, "B");
    psc_event_release(&event);
    assert_int_equal(config_of(catalog, "cpu/my.loads,umask=0x82/", 0), 0x82d0);
    psc_catalog_free(catalog);
}

TEST(a_definition_hides_a_built_in_name_and_an_earlier_one)
{
    psc_catalog *catalog = catalog_of("adl", NULL);
    assert_ok(psc_catalog_define_event(catalog, "cycles", EVENT(.config = 1)));
    assert_ok(psc_catalog_define_event(catalog, "CYCLES", EVENT(.config = 2, .pmu = "cpu_atom")));
    assert_int_equal(config_of(catalog, "cycles", 0), 1);
    assert_int_equal(config_of(catalog, "cycles", 1), 2);
    psc_catalog_free(catalog);
}

TEST(a_defined_event_is_counted)
{
    enum { SOFTWARE = 1, PAGE_FAULTS = 2, PAGES = 100 };
    psc_catalog *catalog = psc_catalog_new(NULL);
    assert_made(catalog);
    assert_ok(psc_catalog_define_event(
        catalog, "doubled", EVENT(.has_type = true, .type = SOFTWARE, .config = PAGE_FAULTS, .scale = 2)));
    psc_counter *counter = psc_counter_new(PSC_OPTS(psc_config, .catalog = catalog));
    psc_catalog_free(catalog);
    assert_made(counter);
    assert_ok(psc_counter_add(counter, "doubled,page-faults", PSC_SCHEDULE_GROUP));
    char *pages = map_fresh_pages(PAGES);
    assert_ok(psc_counter_start(counter));
    touch_pages(pages, PAGES);
    assert_ok(psc_counter_stop(counter));
    psc_result *result = psc_counter_result(counter, 1);
    assert_made(result);
    assert_true(psc_result_at(result, 1)->value >= PAGES);
    assert_near(psc_result_at(result, 0)->value, 2 * psc_result_at(result, 1)->value, 0);
    psc_result_free(result);
    psc_counter_free(counter);
    unmap_pages(pages, PAGES);
}

TEST(a_wrong_definition_is_refused)
{
    psc_catalog *catalog = catalog_of("pmuv3", NULL);
    assert_fails(psc_catalog_define_event(catalog, "a,b", EVENT(.config = 1)), EINVAL, "comma");
    assert_fails(psc_catalog_define_event(catalog, "a ", EVENT(.config = 1)), EINVAL, "space");
    assert_fails(psc_catalog_define_event(catalog, NULL, EVENT(.config = 1)), EINVAL, "needs a name");
    assert_fails(psc_catalog_define_event(catalog, "a", EVENT(.type = 1)), EINVAL, "has_type");
    assert_fails(psc_catalog_define_event(catalog, "a", EVENT(.pmu = "cpu", .has_type = true)), EINVAL,
                 "not both");
    assert_fails(psc_catalog_check(catalog, "a"), ENOENT, "unknown event 'a'");

    assert_ok(psc_catalog_define_event(catalog, "itself", EVENT(.terms = "itself")));
    assert_fails(psc_catalog_check(catalog, "itself"), ENOENT, "no event or term 'itself'");
    psc_catalog_free(catalog);
}

TEST(no_catalog_means_this_machine)
{
    assert_ok(psc_catalog_check(NULL, "cycles:u"));
    assert_ok(psc_catalog_check(NULL, "gigahertz"));
    assert_fails(psc_catalog_check(NULL, "gigahetz"), ENOENT, "did you mean gigahertz");
    assert_fails(psc_catalog_check(NULL, NULL), EINVAL, "missing");
}

TEST(a_name_may_be_as_long_as_the_limit)
{
    psc_catalog *catalog = catalog_of("pmuv3", NULL);
    char name[PSC_MAX_NAME_LENGTH + 2] = "";
    memset(name, 'x', PSC_MAX_NAME_LENGTH);
    assert_ok(psc_catalog_define_event(catalog, name, EVENT(.config = 9)));
    assert_int_equal(config_of(catalog, name, 0), 9);
    name[PSC_MAX_NAME_LENGTH] = 'x';
    assert_fails(psc_catalog_define_event(catalog, name, EVENT(.config = 9)), ENAMETOOLONG, "1024");
    assert_fails(psc_catalog_check(catalog, name), ENAMETOOLONG, "1024");
    psc_catalog_free(catalog);
}

TEST(a_list_keeps_terms_whole_and_hands_a_groups_modifiers_down)
{
    static const struct {
        const char *name;
        unsigned group;
    } expected[] = {{"a", 0}, {"b:uD", 1}, {"cpu/x=1,y=2/:u", 1}, {"mem:0x10/8:w", 0}, {"c", 2}};
    struct psc_name_list list;
    assert_ok(psc_name_list_parse(&list, " a , {b,cpu/x=1,y=2/}:uD,mem:0x10/8:w,{c}"));
    assert_int_equal(list.count, PSC_COUNT_OF(expected));
    for (size_t i = 0; i < list.count; i++) {
        assert_string_equal(list.items[i].name, expected[i].name);
        assert_int_equal(list.items[i].group, expected[i].group);
    }
    psc_name_list_release(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_defined_event_takes_any_case_modifiers_and_terms),
        cmocka_unit_test(a_definition_hides_a_built_in_name_and_an_earlier_one),
        cmocka_unit_test(a_defined_event_is_counted),
        cmocka_unit_test(a_wrong_definition_is_refused),
        cmocka_unit_test(no_catalog_means_this_machine),
        cmocka_unit_test(a_name_may_be_as_long_as_the_limit),
        cmocka_unit_test(a_list_keeps_terms_whole_and_hands_a_groups_modifiers_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
