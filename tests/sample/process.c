/* A sampler without a target: the whole process, with threads that come and go. */
#include "base/clock.h"
#include "sampling.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

enum { PAGES = 200 };

static void run_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    assert_ok(pthread_create(&thread, NULL, body, argument));
    pthread_join(thread, NULL);
}

static void *fault_pages(void *pages)
{
    fault(*(struct pages *)pages);
    return NULL;
}

static pthread_barrier_t gate;

static void *fault_after_gate(void *pages)
{
    pthread_barrier_wait(&gate);
    return fault_pages(pages);
}

static void check_coverage(const psc_config *config, size_t expected_of_others)
{
    struct pages own = fresh_pages(PAGES), existing = fresh_pages(PAGES), later = fresh_pages(PAGES),
                 forked = fresh_pages(PAGES);
    pthread_t thread;
    pthread_barrier_init(&gate, NULL, 2);
    assert_ok(pthread_create(&thread, NULL, fault_after_gate, &existing));
    psc_sampler *sampler = fault_sampler(config, NULL, 0);
    assert_ok(psc_sampler_start(sampler));
    assert_ok(psc_sampler_join(sampler)); /* which must not sample it twice */
    fault(own);
    pthread_barrier_wait(&gate);
    pthread_join(thread, NULL);
    run_thread(fault_pages, &later);
    const pid_t child = fork();
    if (child == 0) {
        fault(forked);
        _exit(0);
    }
    assert_child_succeeds(child);
    assert_ok(psc_sampler_stop(sampler));

    assert_int_equal(samples_in(sampler, own), PAGES);
    assert_int_equal(samples_in(sampler, existing), expected_of_others);
    assert_int_equal(samples_in(sampler, later), expected_of_others);
    assert_int_equal(samples_in(sampler, forked), expected_of_others);
    psc_sampler_free(sampler);
}

TEST(existing_threads_later_ones_and_children_are_sampled)
{
    check_coverage(NULL, PAGES);
}

TEST(one_setting_narrows_it_to_the_calling_thread)
{
    check_coverage(CALLING_THREAD, 0);
}

TEST(with_few_descriptors_every_existing_thread_is_still_sampled)
{
    enum { THREADS = 30 };
    struct rlimit original;
    getrlimit(RLIMIT_NOFILE, &original);
    const rlim_t limit = 110 + 8 * (rlim_t)sysconf(_SC_NPROCESSORS_ONLN);
    struct pages pages = fresh_pages(THREADS), each[THREADS], later = fresh_pages(PAGES);
    pthread_t threads[THREADS];
    pthread_barrier_init(&gate, NULL, THREADS + 1);
    for (size_t i = 0; i < THREADS; i++) {
        each[i] = (struct pages){pages.start + i * (size_t)getpagesize(), 1};
        assert_ok(pthread_create(&threads[i], NULL, fault_after_gate, &each[i]));
    }
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, original.rlim_max}));
    psc_sampler *sampler = fault_sampler(NULL, NULL, 0);
    assert_ok(psc_sampler_start(sampler));
    assert_ok(setrlimit(RLIMIT_NOFILE, &original));
    pthread_barrier_wait(&gate);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    run_thread(fault_pages, &later);
    assert_ok(psc_sampler_stop(sampler));

    assert_int_equal(samples_in(sampler, pages), THREADS);
    assert_int_equal(samples_in(sampler, later), PAGES);
    assert_true(has_warning(sampler, "raise ulimit -n"));
    psc_sampler_free(sampler);
}

static cpu_set_t allowed_cpus;

/* The nth of those allowed, round and round. */
static void move_to_cpu(int nth)
{
    int cpu = -1;
    for (int left = nth % CPU_COUNT(&allowed_cpus); left >= 0; left -= CPU_ISSET(cpu, &allowed_cpus) != 0)
        cpu++;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    assert_ok(sched_setaffinity(0, sizeof one, &one));
}

static int free_cpus(void **state)
{
    (void)state;
    return sched_setaffinity(0, sizeof allowed_cpus, &allowed_cpus);
}

static void *do_nothing(void *argument)
{
    return argument;
}

TEST(starting_threads_does_not_cost_their_creator_its_samples)
{
    enum { ROUNDS = 400, PERIOD = 100 };
    const struct pages pages = fresh_pages(PERIOD / 2);
    move_to_cpu(0); /* where the kernel would swap the two threads' events */
    psc_sampler *sampler = psc_sampler_new(NULL);
    assert_ok(psc_sampler_trigger(sampler, "page-faults", PSC_OPTS(psc_trigger, .period = PERIOD)));
    assert_ok(psc_sampler_start(sampler));
    for (int i = 0; i < ROUNDS; i++) {
        fault(pages);
        run_thread(do_nothing, NULL);
    }
    assert_ok(psc_sampler_stop(sampler));
    assert_in_range(psc_sampler_status(sampler)->samples, ROUNDS / 2,
                    is_sanitized() ? INT32_MAX : ROUNDS / 2 + 2);
    psc_sampler_free(sampler);
}

static void *spin_for(void *nanoseconds)
{
    const uint64_t end = psc_now(CLOCK_THREAD_CPUTIME_ID) + *(uint64_t *)nanoseconds;
    while (psc_now(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
    }
    return NULL;
}

/* The share that the warning gives, or 0 without one. */
static long unsampled_percent(psc_sampler *sampler)
{
    static const char start[] = "short threads left about ";
    psc_recording *recording = psc_sampler_result(sampler);
    long percent = 0;
    const char *warning;
    for (size_t i = 0; (warning = psc_recording_warning(recording, i)); i++) {
        if (strncmp(warning, start, strlen(start)) == 0)
            percent = strtol(warning + strlen(start), NULL, 10);
    }
    psc_recording_free(recording);
    return percent;
}

TEST(time_in_threads_shorter_than_a_period_is_counted)
{
    uint64_t nanoseconds = 2000000;
    psc_sampler *sampler = psc_sampler_new(NULL);
    assert_ok(psc_sampler_trigger(sampler, "cpu-clock", PSC_OPTS(psc_trigger, .period = 4 * nanoseconds)));
    assert_ok(psc_sampler_start(sampler));
    for (int i = 0; i < 50; i++) {
        spin_for(&nanoseconds);
        run_thread(spin_for, &nanoseconds);
    }
    assert_ok(psc_sampler_stop(sampler));
    assert_in_range(unsampled_percent(sampler), 38, 68); /* half, and what the main thread leaves */
    assert_true(has_warning(sampler, "50 threads ended"));

    nanoseconds = 50000000;
    assert_ok(psc_sampler_start(sampler));
    run_thread(spin_for, &nanoseconds);
    assert_ok(psc_sampler_stop(sampler));
    assert_int_equal(unsampled_percent(sampler), 0);
    psc_sampler_free(sampler);
}

TEST(events_in_threads_shorter_than_a_period_are_counted)
{
    if (is_sanitized())
        skip_because("a sanitizer adds page faults");
    struct pages own = fresh_pages(180), short_of_a_period = fresh_pages(60);
    psc_sampler *sampler = psc_sampler_new(NULL);
    assert_ok(psc_sampler_trigger(sampler, "page-faults", PSC_OPTS(psc_trigger, .period = 100)));
    move_to_cpu(0);
    assert_ok(psc_sampler_start(sampler));
    for (int i = 0; i < 100; i++) {
        fault(own);
        run_thread(fault_pages, &short_of_a_period);
    }
    assert_ok(psc_sampler_stop(sampler));
    assert_in_range(unsampled_percent(sampler), 25, 26);
    assert_true(has_warning(sampler, "100 of them before their first sample"));
    psc_sampler_free(sampler);
}

TEST(counters_are_the_threads_totals_on_whichever_cpu_it_runs)
{
    const struct pages pages = fresh_pages(PAGES);
    psc_sampler *sampler = fault_sampler(NULL, PSC_OPTS(psc_sampler_options, .counters = "minor-faults"), 0);
    for (int run = 0; run < 2; run++) {
        assert_ok(psc_sampler_start(sampler));
        for (int i = 0; i < 4; i++) {
            move_to_cpu(i);
            fault(pages);
        }
        assert_ok(psc_sampler_stop(sampler));

        /* A fault counts as minor after its sample, so one may be outstanding on each CPU. */
        double samples = 0;
        psc_cursor *cursor = result_cursor(sampler);
        EACH_SAMPLE (sample, cursor)
            assert_near(sample->counters->values[0]->value, samples++, 4);
        assert_true(samples >= 4 * PAGES);
        psc_cursor_free(cursor);
    }
    psc_sampler_free(sampler);
}

/* Whether each sample in `pages` lies in code that the recording has mapped for its process by then. */
static size_t samples_with_mapping(psc_sampler *sampler, struct pages pages)
{
    static psc_mapping mappings[1000];
    size_t mapping_count = 0, count = 0;
    psc_cursor *cursor = result_cursor(sampler);
    psc_cursor_select(cursor, PSC_RECORD_SAMPLE | PSC_RECORD_MAPPING);
    EACH_SAMPLE (sample, cursor) {
        if (sample->mapping && mapping_count < 1000)
            mappings[mapping_count++] = *sample->mapping;
        bool is_mapped = false;
        for (size_t i = 0; is_in(sample, pages) && i < mapping_count; i++)
            is_mapped |= mappings[i].process_id == sample->process_id &&
                         sample->logical_instruction_pointer - mappings[i].address < mappings[i].length;
        count += is_mapped;
    }
    psc_cursor_free(cursor);
    return count;
}

static void *load_plugin(void *library)
{
    *(void **)library = dlopen(PLUGIN, RTLD_NOW);
    return NULL;
}

static void check_plugin(const psc_config *config)
{
    const struct pages page = fresh_pages(1);
    psc_sampler *sampler = fault_sampler(config, NULL, PSC_LOGICAL_INSTRUCTION_POINTER);
    assert_ok(psc_sampler_start(sampler));
    usleep(20000); /* past the look that every run begins with */
    void *library;
    void (*touch)(char *page);
    run_thread(load_plugin, &library);
    assert_non_null(library);
    *(void **)&touch = dlsym(library, "plugin_touch");
    touch(page.start);
    assert_ok(psc_sampler_stop(sampler));
    dlclose(library);
    assert_int_equal(samples_with_mapping(sampler, page), 1);
    psc_sampler_free(sampler);
}

TEST(code_that_another_thread_loads_has_its_mapping)
{
    check_plugin(NULL);
    check_plugin(CALLING_THREAD);
}

TEST(a_child_that_started_between_open_and_start_has_its_mappings)
{
    if (access("/proc/thread-self/children", R_OK) != 0)
        skip_because("this kernel does not list a thread's children");
    const struct pages pages = fresh_pages(PAGES);
    psc_sampler *sampler = fault_sampler(NULL, NULL, PSC_LOGICAL_INSTRUCTION_POINTER);
    assert_ok(psc_sampler_open(sampler));
    int ends[2];
    assert_ok(pipe(ends));
    const pid_t child = fork();
    if (child == 0) {
        if (read(ends[0], &(char){0}, 1) == 1)
            fault(pages);
        _exit(0);
    }
    assert_ok(psc_sampler_start(sampler));
    assert_int_equal(write(ends[1], "", 1), 1);
    assert_child_succeeds(child);
    assert_ok(psc_sampler_stop(sampler));
    assert_int_equal(samples_with_mapping(sampler, pages), PAGES);
    psc_sampler_free(sampler);
}

TEST(settings_that_a_sampler_has_no_use_for_are_refused)
{
    assert_null(psc_sampler_new(PSC_OPTS(psc_config, .accumulate = true)));
    assert_contains(psc_last_error(), "cannot `accumulate`");
    assert_null(psc_sampler_new(PSC_OPTS(psc_config, .max_groups = 1)));
    assert_contains(psc_last_error(), "are for counters");
    assert_null(psc_sampler_new(PSC_OPTS(psc_config, .calling_thread = true, .existing_threads = true)));
    assert_contains(psc_last_error(), "more than one target");
}

int main(void)
{
    sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(existing_threads_later_ones_and_children_are_sampled),
        cmocka_unit_test(one_setting_narrows_it_to_the_calling_thread),
        cmocka_unit_test(with_few_descriptors_every_existing_thread_is_still_sampled),
        cmocka_unit_test_teardown(starting_threads_does_not_cost_their_creator_its_samples, free_cpus),
        cmocka_unit_test(time_in_threads_shorter_than_a_period_is_counted),
        cmocka_unit_test_teardown(events_in_threads_shorter_than_a_period_are_counted, free_cpus),
        cmocka_unit_test_teardown(counters_are_the_threads_totals_on_whichever_cpu_it_runs, free_cpus),
        cmocka_unit_test(code_that_another_thread_loads_has_its_mapping),
        cmocka_unit_test(a_child_that_started_between_open_and_start_has_its_mappings),
        cmocka_unit_test(settings_that_a_sampler_has_no_use_for_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
