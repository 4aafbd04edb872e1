/* Every main path, once for each of its allocations and system calls, with that one failing. */
#include "support/testing.h"

#include "base/error.h"
#include "injector.h"

#include <dirent.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 64 };

/* A path ends in success, in a reported failure, or with a wrong answer that nothing reported. */
enum outcome { DONE, FAILED, WRONG };

static const char no_message[] = "no call has failed";
static char *pages;
static FILE *sink;

/* The test's own calls are wrapped too, but happen while nothing is injected. */
static long count_entries(const char *path)
{
    DIR *directory = opendir(path);
    long count = 0;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

/* A joined thread stays listed for a moment. */
static long count_threads(long expected)
{
    for (int i = 0; i < 1000 && count_entries("/proc/self/task") != expected; i++)
        usleep(1000);
    return count_entries("/proc/self/task");
}

/* Leaked memory is LeakSanitizer's to find, as the program exits. */
static void fail_each_call(enum outcome (*path)(void))
{
    if (path() != DONE)
        fail_msg("without any fault: %s", psc_last_error());
    const long descriptors = count_entries("/proc/self/fd"), mappings = open_mappings();
    const long threads = count_threads(3 /* this one, and two dots */);

    long nth = 0, failures = 0;
    for (const char *call = ""; call;) {
        psc_set_error(0, no_message);
        inject_fault(++nth);
        const enum outcome outcome = path();
        call = end_fault();

        const char *complaint = NULL;
        if (outcome == WRONG || (outcome == FAILED && !call))
            complaint = "a wrong result";
        else if (outcome == FAILED && strcmp(psc_last_error(), no_message) == 0)
            complaint = "a failure without a message";
        else if (count_entries("/proc/self/fd") != descriptors)
            complaint = "a leaked descriptor";
        else if (open_mappings() != mappings)
            complaint = "a leaked mapping";
        else if (count_threads(threads) != threads)
            complaint = "a leaked thread";
        if (complaint)
            fail_msg("failing call %ld (%s) gave %s; last message: %s", nth, call, complaint,
                     psc_last_error());
        failures += outcome == FAILED;
    }
    print_message("%ld calls, of which %ld ended the path\n", nth - 1, failures);
    assert_true(failures > 0);
}

static void fault_pages(void)
{
    madvise(pages, PAGES * (size_t)sysconf(_SC_PAGESIZE), MADV_DONTNEED);
    touch_pages(pages, PAGES);
}

/* Reading the machine takes hundreds of calls, so only its own path fails them. */
static psc_catalog *catalog;

static enum outcome name_events(void)
{
    psc_catalog *own = psc_catalog_new(NULL);
    psc_listing *listing = NULL;
    const bool ok =
        own && psc_catalog_define_event(own, "mine", PSC_OPTS(psc_event_definition, .config = 0x1234)) == 0 &&
        psc_catalog_define_metric(own, "rate",
                                  PSC_OPTS(psc_metric_definition, .formula = "mine / (1 + seconds)")) == 0 &&
        (listing = psc_catalog_encode(own, "seconds,mine:u,software/config=2/")) &&
        psc_listing_write(listing, sink, NULL) == 0;
    const bool is_right = ok && psc_listing_count(listing) == 3;
    psc_listing_free(listing);
    psc_catalog_free(own);
    return !ok ? FAILED : is_right ? DONE : WRONG;
}

/* For another CPU, since libpfm4's thousands of names for this one only repeat the same calls. */
static enum outcome explain_events(void)
{
    psc_host *host = psc_host_new(PSC_OPTS(psc_host_options, .cpu = "snb"));
    psc_catalog *own = host ? psc_catalog_new(host) : NULL;
    psc_listing *listing = own ? psc_catalog_explain(own, "cycles") : NULL;
    const bool ok = listing && psc_listing_write(listing, sink, NULL) == 0;
    const bool is_right = ok && psc_listing_count(listing) == 1;
    psc_listing_free(listing);
    psc_catalog_free(own);
    psc_host_free(host);
    return !ok ? FAILED : is_right ? DONE : WRONG;
}

static enum outcome list_events(void)
{
    psc_listing *listing = psc_catalog_list(catalog, PSC_OPTS(psc_list_options, .pattern = "page-fault?"));
    const bool ok =
        listing && psc_listing_write(listing, sink, PSC_OPTS(psc_output, .format = PSC_FORMAT_JSON)) == 0;
    const bool is_right = ok && psc_listing_count(listing) > 0;
    psc_listing_free(listing);
    return !ok ? FAILED : is_right ? DONE : WRONG;
}

static enum outcome count_with(const psc_config *config)
{
    psc_result *result = NULL;
    psc_counter *counter = psc_counter_new(config);
    bool ok = counter &&
              psc_counter_add(counter, "page-faults,{task-clock,minor-faults},cpus-utilized",
                              PSC_SCHEDULE_APPEND) == 0 &&
              psc_counter_start(counter) == 0;
    fault_pages();
    ok = ok && psc_counter_stop(counter) == 0 && (result = psc_counter_result(counter, 1));
    for (psc_format format = PSC_FORMAT_TABLE; ok && format <= PSC_FORMAT_JSON; format++)
        ok = psc_result_write(result, sink, PSC_OPTS(psc_output, .format = format)) == 0;

    const psc_value *faults = ok ? psc_result_at(result, 0) : NULL;
    const bool is_right = ok && (faults->status == PSC_VALUE_EXACT ? faults->value >= PAGES : *faults->note);
    psc_result_free(result);
    psc_counter_free(counter);
    return !ok ? FAILED : is_right ? DONE : WRONG;
}

static enum outcome count_this_thread(void)
{
    return count_with(PSC_OPTS(psc_config, .catalog = catalog, .pause_at_stop = true));
}

static enum outcome count_all_threads(void)
{
    return count_with(
        PSC_OPTS(psc_config, .catalog = catalog, .existing_threads = true, .child_threads = true));
}

static void *run_region(void *outcome)
{
    if (psc_region_begin("outer") == 0 && psc_region_end("outer") == 0)
        *(enum outcome *)outcome = DONE;
    else
        *(enum outcome *)outcome = *psc_last_error() ? FAILED : WRONG;
    return NULL;
}

static enum outcome count_regions(void)
{
    pthread_t thread;
    enum outcome outcome = FAILED;
    const long mappings = open_mappings();
    if (pthread_create(&thread, NULL, run_region, &outcome) == 0)
        pthread_join(thread, NULL);
    if (open_mappings() != mappings) /* a thread that could not be added up waits for the next report */
        psc_region_report_free(psc_region_report_new());
    if (outcome != DONE)
        psc_set_error(EIO, "the thread had its own message");
    return outcome;
}

static enum outcome report_regions(void)
{
    psc_region_report *report = psc_region_report_new();
    const bool ok = report && psc_region_report_write(report, sink, NULL) == 0;
    psc_region_report_free(report);
    return ok ? DONE : FAILED;
}

static psc_recording *sample_faults(const psc_sampler_options *options)
{
    psc_recording *recording = NULL;
    psc_sampler *sampler = psc_sampler_new(PSC_OPTS(psc_config, .catalog = catalog));
    const bool ok = sampler &&
                    psc_sampler_trigger(sampler, "page-faults", PSC_OPTS(psc_trigger, .period = 1)) == 0 &&
                    psc_sampler_values(sampler, PSC_LOGICAL_MEMORY_ADDRESS | PSC_LOGICAL_INSTRUCTION_POINTER |
                                                    PSC_CALLCHAIN | PSC_LABEL) == 0 &&
                    psc_sampler_configure(sampler, options) == 0 && psc_sampler_start(sampler) == 0;
    fault_pages();
    if (ok && psc_sampler_stop(sampler) == 0)
        recording = psc_sampler_result(sampler);
    psc_sampler_free(sampler);
    return recording;
}

/* Takes over `recording`. It must hold the faults, or own up to what it lacks. */
static enum outcome check_recording(psc_recording *recording)
{
    const bool ok = recording && psc_recording_write(recording, sink, NULL) == 0;
    const psc_recording_facts *facts = ok ? psc_recording_describe(recording) : NULL;
    const bool is_right = ok && (facts->samples + facts->lost >= PAGES || facts->is_truncated);
    psc_recording_free(recording);
    return !ok ? FAILED : is_right ? DONE : WRONG;
}

static enum outcome sample_into_memory(void)
{
    return check_recording(
        sample_faults(PSC_OPTS(psc_sampler_options, .counters = "minor-faults", .ring_pages = 32)));
}

static enum outcome sample_into_a_file(void)
{
    return check_recording(
        sample_faults(PSC_OPTS(psc_sampler_options, .path = "direct.data", .ring_pages = 32)));
}

static psc_recording *faults;

static bool is_on_the_pages(void *context, const psc_sample *sample)
{
    return sample->logical_memory_address - (uintptr_t)context < PAGES * (size_t)sysconf(_SC_PAGESIZE);
}

static enum outcome filter_save_and_open(void)
{
    psc_recording *kept = psc_recording_filter(faults, is_on_the_pages, pages);
    const bool is_saved = kept && psc_recording_save(kept, "saved.data") == 0;
    psc_recording_free(kept);
    return is_saved ? check_recording(psc_recording_open("saved.data")) : FAILED;
}

static enum outcome read_columns(void)
{
    const psc_output *output = PSC_OPTS(psc_output, .values = PSC_CALLCHAIN | PSC_SYMBOL | PSC_EVENT_NAME);
    struct ArrowArrayStream stream;
    struct ArrowSchema schema = {0};
    struct ArrowArray batch = {0};
    if (psc_recording_columns(faults, output, &stream) < 0)
        return FAILED;
    const bool ok = stream.get_schema(&stream, &schema) == 0 && stream.get_next(&stream, &batch) == 0;
    const bool is_right = ok ? batch.length >= PAGES : stream.get_last_error(&stream) != NULL;
    if (batch.release)
        batch.release(&batch);
    if (schema.release)
        schema.release(&schema);
    stream.release(&stream);
    return !is_right ? WRONG : ok ? DONE : FAILED;
}

static enum outcome load_event_files(void)
{
    psc_catalog *own = psc_catalog_new(psc_catalog_host(catalog));
    const bool ok = own && psc_catalog_load(own, "events.csv") == 0 &&
                    psc_catalog_load(own, "events.json") == 0 && psc_catalog_check(own, "per_second") == 0 &&
                    psc_catalog_check(own, "FROM.JSON") == 0;
    psc_catalog_free(own);
    return ok ? DONE : FAILED;
}

static enum outcome merge_regions(void)
{
    psc_region_report *merged = psc_region_report_read((const char *[]){"regions.json"}, 1);
    const bool ok =
        merged && psc_region_report_write(merged, sink, PSC_OPTS(psc_output, .format = PSC_FORMAT_CSV)) == 0;
    const bool is_right = ok && psc_region_report_find(merged, "outer");
    psc_region_report_free(merged);
    return !ok ? FAILED : is_right ? DONE : WRONG;
}

static enum outcome write_profiles(const psc_recording *recording, const psc_symbols_options *symbols,
                                   psc_format last)
{
    psc_profile *profile = psc_profile_new(recording, PSC_OPTS(psc_profile_options, .symbols = symbols));
    bool ok = profile != NULL;
    for (psc_format format = PSC_FORMAT_TABLE; ok && format <= last; format++)
        ok = psc_profile_write(profile, sink,
                               PSC_OPTS(psc_output, .format = format, .embeds_source = true)) == 0;
    const bool is_right = ok && psc_profile_event_at(profile, 0)->samples == PAGES;
    psc_profile_free(profile);
    return !ok ? FAILED : is_right ? DONE : WRONG;
}

static enum outcome name_whole_stacks(void)
{
    return write_profiles(faults, PSC_OPTS(psc_symbols_options, .exclude_lines = true), PSC_FORMAT_TABLE);
}

/* Its stacks stay out of libc, whose debug information takes long to inflate, and would be for every call. */
static psc_recording *shallow_faults;

static enum outcome build_profiles(void)
{
    return write_profiles(shallow_faults, PSC_OPTS(psc_symbols_options, .inlined_frames = true),
                          PSC_FORMAT_HTML);
}

static enum outcome annotate_code(void)
{
    psc_annotation *annotation = psc_annotation_new(faults, NULL);
    bool ok = annotation != NULL;
    for (psc_format format = PSC_FORMAT_TABLE; ok && format <= PSC_FORMAT_JSON; format++)
        ok = psc_annotation_write(annotation, sink, PSC_OPTS(psc_output, .format = format)) == 0;
    psc_annotation_free(annotation);
    return ok ? DONE : FAILED;
}

struct whole_page {
    char first;
    char rest[4095];
};

static enum outcome analyze_memory(void)
{
    psc_memory_report *report = NULL;
    psc_analyzer *analyzer = psc_analyzer_new();
    psc_type *type = analyzer ? psc_analyzer_load_type(analyzer, "whole_page") : NULL;
    bool ok = type &&
              psc_analyzer_annotate(analyzer, type, (struct whole_page *)pages, PAGES / 2, "low") == 0 &&
              (report = psc_analyzer_map(analyzer, faults));
    const psc_format formats[] = {PSC_FORMAT_TABLE, PSC_FORMAT_CSV, PSC_FORMAT_JSON, PSC_FORMAT_HTML};
    for (size_t i = 0; ok && i < sizeof formats / sizeof *formats; i++)
        ok = psc_memory_report_write(report, sink, PSC_OPTS(psc_output, .format = formats[i])) == 0;

    const uint64_t expected = PAGES / 2 * sizeof(struct whole_page) / (size_t)sysconf(_SC_PAGESIZE);
    const bool is_right = ok && psc_memory_report_type(report, 0)->samples == expected;
    psc_memory_report_free(report);
    psc_analyzer_free(analyzer);
    return !ok ? FAILED : is_right ? DONE : WRONG;
}

static int set_up(void **state)
{
    (void)state;
    pages = map_fresh_pages(PAGES);
    sink = fopen("/dev/null", "w");
    assert_made(catalog = psc_catalog_new(NULL));

    psc_recording *all = sample_faults(NULL);
    assert_made(all);
    assert_made(faults = psc_recording_filter(all, is_on_the_pages, pages));
    psc_recording_free(all);
    assert_made(all = sample_faults(PSC_OPTS(psc_sampler_options, .callchain_depth = 2)));
    assert_made(shallow_faults = psc_recording_filter(all, is_on_the_pages, pages));
    psc_recording_free(all);

    write_file("events.csv", "name,config,formula\nmine,0x1234,\nper_second,,mine / seconds\n");
    write_file("events.json",
               "[{\"EventName\": \"FROM.JSON\", \"EventCode\": \"0x3c\", \"UMask\": \"0x01\"}]");
    setenv("PERFSCOPE_EVENTS", "page-faults,seconds", 1);
    setenv("PERFSCOPE_OUTPUT", "at-exit.json", 1);
    assert_int_equal(count_regions(), DONE);
    psc_region_report *report = psc_region_report_new();
    FILE *file = fopen("regions.json", "w");
    assert_ok(psc_region_report_write(report, file, PSC_OPTS(psc_output, .format = PSC_FORMAT_JSON)));
    psc_region_report_free(report);
    return fclose(file);
}

static void test_path(void **state)
{
    fail_each_call((enum outcome(*)(void)) * state);
}

#define PATH(path) \
    { \
#path, test_path, NULL, NULL, (void *)(path) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        PATH(name_events),        PATH(explain_events),     PATH(list_events),
        PATH(load_event_files),   PATH(count_this_thread),  PATH(count_all_threads),
        PATH(count_regions),      PATH(report_regions),     PATH(merge_regions),
        PATH(sample_into_memory), PATH(sample_into_a_file), PATH(filter_save_and_open),
        PATH(name_whole_stacks),  PATH(build_profiles),     PATH(annotate_code),
        PATH(analyze_memory),     PATH(read_columns),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
