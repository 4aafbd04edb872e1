#include <perfscope/perfscope.hpp>

#include <algorithm>
#include <filesystem>
#include <vector>

extern "C" {
#include "support/testing.h"
}

namespace {

constexpr size_t pages = 500;

struct page {
    char first_byte;
    char rest[4095];
};

template <class Call> perfscope::error thrown_by(Call call)
{
    try {
        call();
    } catch (const perfscope::error &error) {
        return error;
    }
    return {0, "nothing was thrown"};
}

perfscope::recording sample_faults(char *memory)
{
    perfscope::sampler sampler;
    sampler.trigger("page-faults", perfscope::period(1));
    sampler.values(PSC_LOGICAL_MEMORY_ADDRESS);
    sampler.start();
    touch_pages(memory, pages);
    sampler.stop();
    return sampler.result().filter([&](const psc_sample &sample) {
        return sample.logical_memory_address - reinterpret_cast<uintptr_t>(memory) < pages * sizeof(page);
    });
}

TEST(a_result_is_a_range_with_lookup)
{
    perfscope::catalog catalog;
    catalog.define("twice", "2 * 'page-faults'");
    psc_config config{};
    config.catalog = catalog.get();
    config.keep_going = true;
    perfscope::counter counter(config);
    counter.add({"page-faults", "twice"});
    counter.add("instructions");

    char *memory = map_fresh_pages(pages);
    counter.start();
    touch_pages(memory, pages);
    counter.stop();

    const perfscope::result result = counter.result(pages);
    std::vector<std::string> names;
    for (const psc_value &value : result)
        names.emplace_back(value.name);
    assert_true((names == std::vector<std::string>{"page-faults", "twice", "instructions"}));
    assert_near(*result.value("page-faults"), 1, 0.02);
    assert_near(result["twice"].value, 2 * pages, 0.04 * pages);
    assert_int_equal(result.value("instructions").has_value(), machine_has_pmu());
    assert_contains(result.to_string(perfscope::csv(';')).c_str(), "counter;value");
    assert_contains(result.to_string(perfscope::json()).c_str(), "{\"page-faults\"");
}

TEST(a_failure_is_an_exception_with_code_and_message)
{
    perfscope::counter counter;
    const perfscope::error unknown = thrown_by([&] { counter.add("page-fualts"); });
    assert_true(unknown.code() == std::errc::no_such_file_or_directory);
    assert_contains(unknown.what(), "page-faults");
    assert_contains(thrown_by([] { perfscope::recording("missing.data").facts(); }).what(), "missing.data");
}

TEST(a_recording_is_a_range_that_can_be_filtered_and_saved)
{
    sample_faults(map_fresh_pages(pages)).write("faults.data", perfscope::as(PSC_FORMAT_PERF_DATA));
    using std::filesystem::perms;
    assert_true(std::filesystem::status("faults.data").permissions() ==
                (perms::owner_read | perms::owner_write));

    const perfscope::recording recording("faults.data");
    assert_int_equal(std::distance(recording.begin(), recording.end()), pages);
    assert_int_equal(recording.facts().samples, pages);
    const auto refuse = [](const psc_sample &) -> bool {
        throw perfscope::error(EDOM, "from the predicate");
    };
    assert_string_equal(thrown_by([&] { recording.filter(refuse); }).what(), "from the predicate");
}

TEST(a_report_is_a_range_of_types_and_fields)
{
    char *memory = map_fresh_pages(pages);
    perfscope::analyzer analyzer;
    auto layout = analyzer.add_type("page", sizeof(page)).add(PSC_MEMBER(page, first_byte)).add("rest", 4095);
    analyzer.annotate(layout, memory, pages);

    std::vector<uint64_t> samples;
    for (const psc_type_usage &type : analyzer.map(sample_faults(memory))) {
        for (const psc_field &field : perfscope::fields(type))
            samples.push_back(field.samples);
    }
    assert_true((samples == std::vector<uint64_t>{pages, 0}));
}

TEST(the_extension_of_a_file_picks_its_format)
{
    perfscope::counter counter;
    counter.add("seconds");
    counter.start();
    const perfscope::result result = counter.result();
    const auto starts_with = [&](const char *path, psc_output options, const std::string &start) {
        result.write(path, options);
        const std::unique_ptr<char, void (*)(void *)> text(read_file(path), std::free);
        return std::string(text.get()).rfind(start, 0) == 0;
    };
    assert_true(starts_with("results.json", {}, "{\"seconds\": "));
    assert_true(starts_with("results.csv", {}, "counter,value,"));
    assert_true(starts_with("named.json", perfscope::csv(), "counter,value,"));
}

TEST(a_region_that_cannot_begin_does_not_throw)
{
    static_assert(std::is_nothrow_constructible_v<perfscope::region, const char *>);
    const perfscope::region nameless(nullptr);
    assert_contains(psc_last_error(), "name");
}

TEST(a_region_ends_with_its_scope_however_that_is_left)
{
    setenv("PERFSCOPE_OUTPUT", "regions.json", 1);
    for (int i = 0; i < 3; i++) {
        thrown_by([] {
            const perfscope::region region("scoped");
            perfscope::counter().stop();
        });
    }
    psc_region_report *report = perfscope::check(psc_region_report_new());
    assert_int_equal(psc_region_report_find(report, "scoped")->calls, 3);
    psc_region_report_free(report);
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_result_is_a_range_with_lookup),
        cmocka_unit_test(a_failure_is_an_exception_with_code_and_message),
        cmocka_unit_test(a_recording_is_a_range_that_can_be_filtered_and_saved),
        cmocka_unit_test(a_report_is_a_range_of_types_and_fields),
        cmocka_unit_test(the_extension_of_a_file_picks_its_format),
        cmocka_unit_test(a_region_ends_with_its_scope_however_that_is_left),
        cmocka_unit_test(a_region_that_cannot_begin_does_not_throw),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
