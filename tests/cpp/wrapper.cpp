#include <perfscope/perfscope.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <thread>
#include <vector>

#include <sys/stat.h>
#include <unistd.h>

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

perfscope::recording sample_faults(char *memory, uint64_t values = 0)
{
    perfscope::sampler sampler;
    sampler.trigger("page-faults", perfscope::period(1));
    sampler.values(PSC_LOGICAL_MEMORY_ADDRESS | values);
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
    for (auto [name, value] : result) {
        names.emplace_back(name);
        assert_true(name != "twice" || value == result["twice"].value);
    }
    for (const auto &value : result)
        assert_int_equal(perfscope::is_known(value), !std::isnan(value.value));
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
    analyzer.add_type("page", sizeof(page)).add(PSC_MEMBER(page, first_byte)).add("rest", 4095);
    analyzer.annotate("page", memory, pages);
    assert_int_equal(analyzer.find_type("page").members()[1].offset, 1);
    assert_contains(thrown_by([&] { analyzer.annotate("no_such_type", memory); }).what(), "no_such_type");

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
    {
        const perfscope::region region(std::string("a name that was ") + "put together");
    }
    const perfscope::region_report report;
    assert_int_equal(report["scoped"].calls, 3);
    assert_int_equal(report["a name that was put together"].calls, 1);
    assert_int_equal(perfscope::threads(report["scoped"])[0].calls, 3);
    assert_string_equal(perfscope::values(report["scoped"])[0].total->name, "seconds");

    report.write("mine.json");
    const auto stored = perfscope::region_report::read({"mine.json"});
    assert_true(perfscope::find(stored["scoped"], "seconds").total->value ==
                perfscope::find(report["scoped"], "seconds").total->value);
}

TEST(parts_means_and_warnings_outlive_what_they_came_from)
{
    psc_config config{};
    config.thread_slots = 2;
    perfscope::counter counter(config);
    counter.add("page-faults");
    for (size_t slot = 0; slot < 2; slot++) {
        std::thread([&] {
            char *memory = map_fresh_pages(pages);
            counter.start(slot);
            touch_pages(memory, slot ? pages : 0);
            counter.stop(slot);
        }).join();
    }
    const std::vector<perfscope::result> parts = counter.result().parts();
    assert_int_equal(parts.at(1).scope().slot, 1);
    assert_near(parts[1]["page-faults"].value, pages, 0.05 * pages);

    perfscope::result mean = perfscope::mean(parts);
    assert_near(mean["page-faults"].value, pages / 2.0, 0.05 * pages);
    mean.add_warning("the fan was off");
    assert_string_equal(mean.warnings().back().c_str(), "the fan was off");
    assert_contains(mean.begin()->note, "the fan was off");
}

TEST(a_catalog_lists_names_and_computes_metrics_by_a_function)
{
    perfscope::counter counter = [] {
        perfscope::catalog catalog;
        catalog.define("plus-one", "page-faults", [](const double *inputs) { return inputs[0] + 1; });
        catalog.define("refused", "page-faults", [](const double *) -> double { throw std::exception(); });
        assert_true(catalog.knows("plus-one") && !catalog.knows("plus-two") &&
                    catalog.can_count("page-faults"));
        assert_int_equal(catalog.encode("page-faults").begin()->encodings[0]->config, 2);
        psc_config config{};
        config.catalog = catalog.get();
        return perfscope::counter(config);
    }();
    counter.add("page-faults,plus-one,refused");
    counter.start();
    const perfscope::result lap = counter.lap();
    assert_true(lap["plus-one"].value == lap["page-faults"].value + 1 && !lap.value("refused"));
    assert_int_equal(perfscope::this_host().page_size, sysconf(_SC_PAGESIZE));
}

TEST(values_add_up_over_several_calls)
{
    const auto recorded = [](void (*choose)(perfscope::sampler &)) {
        perfscope::sampler sampler;
        sampler.trigger("page-faults");
        choose(sampler);
        sampler.start();
        sampler.stop();
        assert_string_equal(sampler.sources()[0].trigger, "page-faults");
        return sampler.result().facts().values;
    };
    const uint64_t by_default = recorded([](perfscope::sampler &) {});
    assert_int_equal(recorded([](auto &sampler) { sampler.add_values(PSC_CPU_ID); }),
                     by_default | PSC_CPU_ID);
    assert_int_equal(recorded([](auto &sampler) {
                         sampler.values(PSC_TIMESTAMP);
                         sampler.add_values(PSC_CPU_ID);
                     }),
                     perfscope::parse_values("timestamp,cpu_id"));
}

TEST(labels_nest_and_a_long_one_is_cut_between_characters)
{
    char *memory = map_fresh_pages(6);
    const std::string fitting(PSC_LABEL_MAX - 1, 'x');
    std::map<std::string, int> faults;
    perfscope::sampler sampler;
    sampler.trigger("page-faults", perfscope::period(1));
    sampler.values(PSC_LABEL | PSC_LOGICAL_MEMORY_ADDRESS);
    sampler.configure({}, [&](const psc_sample &sample) {
        if (sample.logical_memory_address - reinterpret_cast<uintptr_t>(memory) < 6 * sizeof(page))
            faults[sample.label ? sample.label : ""]++;
    });
    sampler.start();
    {
        const perfscope::label outer("outer");
        {
            const perfscope::label inner(fitting + "é");
            touch_pages(memory, 1);
        }
        touch_pages(memory, 3);
    }
    touch_pages(memory, 6);
    sampler.stop();
    assert_true((faults == std::map<std::string, int>{{fitting, 1}, {"outer", 2}, {"", 3}}));
}

TEST(what_a_consumer_throws_comes_out_of_stop)
{
    perfscope::sampler sampler;
    sampler.trigger("page-faults", perfscope::period(1));
    sampler.configure({}, [](const psc_sample &) { throw perfscope::error(EDOM, "from the consumer"); });
    sampler.start();
    touch_pages(map_fresh_pages(3), 3);
    assert_string_equal(thrown_by([&] { sampler.stop(); }).what(), "from the consumer");
}

TEST(a_profile_and_symbols_name_the_function)
{
    const perfscope::recording recording =
        sample_faults(map_fresh_pages(pages), PSC_LOGICAL_INSTRUCTION_POINTER);
    const auto functions = perfscope::profile(recording).functions();
    assert_string_equal(functions[0].name, "touch_pages");
    assert_int_equal(functions[0].self_samples, pages);
    assert_true(thrown_by([&] { functions[functions.size()]; }).code() == std::errc::result_out_of_range);
    perfscope::symbols symbols(recording);
    assert_string_equal(perfscope::frames(symbols.stack(*recording.begin()))[0].function, "touch_pages");
}

TEST(an_export_with_registers_is_private)
{
    using std::filesystem::perms;
    umask(022);
    sample_faults(map_fresh_pages(pages), PSC_USER_REGISTERS).write("registers.txt");
    assert_true(std::filesystem::status("registers.txt").permissions() ==
                (perms::owner_read | perms::owner_write));
}

TEST(two_functions_can_be_compared)
{
    const auto touching = [](size_t count) {
        return [count] {
            perfscope::counter counter;
            counter.add("page-faults");
            char *memory = map_fresh_pages(count);
            counter.start();
            touch_pages(memory, count);
            counter.stop();
            unmap_pages(memory, count);
            return counter.result();
        };
    };
    const psc_change change = perfscope::compare_runs(touching(100), touching(200)).rows()[0];
    assert_int_equal(change.verdict, PSC_CHANGE_WORSE);
    assert_near(change.change, 1, 0.1);
    const auto refuse = []() -> perfscope::result { throw perfscope::error(EDOM, "from the run"); };
    assert_string_equal(thrown_by([&] { perfscope::compare_runs(refuse, refuse); }).what(), "from the run");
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
        cmocka_unit_test(parts_means_and_warnings_outlive_what_they_came_from),
        cmocka_unit_test(a_catalog_lists_names_and_computes_metrics_by_a_function),
        cmocka_unit_test(values_add_up_over_several_calls),
        cmocka_unit_test(labels_nest_and_a_long_one_is_cut_between_characters),
        cmocka_unit_test(what_a_consumer_throws_comes_out_of_stop),
        cmocka_unit_test(a_profile_and_symbols_name_the_function),
        cmocka_unit_test(an_export_with_registers_is_private),
        cmocka_unit_test(two_functions_can_be_compared),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
