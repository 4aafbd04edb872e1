/* What samples hold, on the real kernel. */
#include "base/clock.h"
#include "sampling.h"

#include <link.h>
#include <sched.h>
#include <sys/mman.h>

static void spin(uint64_t nanoseconds)
{
    const uint64_t end = psc_now(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;
    while (psc_now(CLOCK_THREAD_CPUTIME_ID) < end) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
}

static uint64_t return_address;

__attribute__((noinline, no_sanitize("address"))) static void store_with_a_frame(char *page)
{
    return_address = (uintptr_t)__builtin_return_address(0);
    getppid(); /* so that it is no leaf, which may go without a frame */
    *(volatile char *)page = 1;
    getppid();
}

static const psc_sample *first_in(psc_cursor *cursor, struct pages pages)
{
    EACH_SAMPLE (sample, cursor) {
        if (is_in(sample, pages))
            return sample;
    }
    fail_msg("no sample lies in the pages");
    abort();
}

TEST(callchains_name_the_caller_down_to_the_chosen_depth)
{
    const struct pages page = fresh_pages(1);
    psc_sampler *sampler = fault_sampler(NULL, PSC_OPTS(psc_sampler_options, .callchain_depth = 2), 0);
    assert_ok(psc_sampler_start(sampler));
    store_with_a_frame(page.start);
    assert_ok(psc_sampler_stop(sampler));

    psc_cursor *cursor = result_cursor(sampler);
    const psc_sample *sample = first_in(cursor, page);
    assert_int_equal(sample->callchain->count, 2);
    assert_int_equal(sample->callchain->addresses[0], sample->logical_instruction_pointer);
    assert_int_equal(sample->callchain->addresses[1], return_address);
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
}

TEST(the_stack_copy_starts_at_the_stack_pointer)
{
    volatile uint64_t marker = 0x1122334455667788;
    const struct pages page = fresh_pages(1);
    psc_sampler *sampler = fault_sampler(
        NULL, PSC_OPTS(psc_sampler_options, .user_registers = "sp", .user_stack_size = 1021), 0);
    sample_faults(sampler, page);

    psc_cursor *cursor = result_cursor(sampler);
    const psc_sample *sample = first_in(cursor, page);
    uint64_t sp;
    assert_true(psc_registers_get(sample->user_registers, "sp", &sp));
    assert_int_equal(__builtin_popcountll(sample->user_registers->mask), 1);
    assert_int_equal(sample->user_stack->size, 1024);
    if (!is_sanitized()) { /* which moves variables off the stack */
        assert_in_range((uintptr_t)&marker - sp, 0, 1016);
        assert_memory_equal(sample->user_stack->data + ((uintptr_t)&marker - sp), &(uint64_t){marker}, 8);
    }
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
}

TEST(counters_and_metrics_are_read_at_each_sample)
{
    psc_catalog *catalog = psc_catalog_new(NULL);
    assert_ok(psc_catalog_define_metric(catalog, "twice",
                                        PSC_OPTS(psc_metric_definition, .formula = "2 * 'minor-faults'")));
    const struct pages pages = fresh_pages(1000);
    psc_sampler *sampler = psc_sampler_new(PSC_OPTS(psc_config, .catalog = catalog, .calling_thread = true));
    psc_catalog_free(catalog);
    assert_ok(psc_sampler_trigger(sampler, "page-faults", PSC_OPTS(psc_trigger, .period = 100)));
    assert_ok(
        psc_sampler_configure(sampler, PSC_OPTS(psc_sampler_options, .counters = "faults,twice,seconds")));
    sample_faults(sampler, pages);
    sample_faults(sampler, pages); /* which counts from 0 again */

    psc_cursor *cursor = result_cursor(sampler);
    double faults = 0, seconds = 0;
    EACH_SAMPLE (sample, cursor) {
        const psc_value *const *values = sample->counters->values;
        faults += 100;
        assert_int_equal(sample->counters->count, 3);
        assert_string_equal(values[1]->name, "twice");
        assert_near(values[0]->value, faults, 1); /* the members may see the fault after the trigger */
        assert_near(values[1]->value, 2 * (faults - 1), 2);
        assert_true(values[2]->value > seconds && values[2]->value < 10);
        seconds = values[2]->value;
    }
    assert_near(faults, 1000, 0);
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
    free_pages(pages);
}

/* Of the first sample after a run of 100 faults and 20 ms, and how long that second run took. */
struct restart {
    double faults, nanoseconds, elapsed;
};

static struct restart restart(psc_sampler *sampler)
{
    const struct pages pages = fresh_pages(100);
    assert_ok(psc_sampler_start(sampler));
    fault(pages);
    spin(20000000);
    assert_ok(psc_sampler_stop(sampler));
    const uint64_t start = psc_now(CLOCK_MONOTONIC);
    sample_faults(sampler, pages);

    psc_cursor *cursor = result_cursor(sampler);
    const psc_sample *first = psc_cursor_next(cursor);
    const psc_value *const *values = first->counters->values;
    const struct restart found = {values[0]->value, values[first->counters->count - 1]->value,
                                  (double)(first->timestamp - start)};
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
    free_pages(pages);
    return found;
}

static void check_restart_of_times(const psc_config *config)
{
    for (const char *const *list = (const char *[]){"nanoseconds", "faults,nanoseconds", NULL}; *list;
         list++) {
        const struct restart found =
            restart(fault_sampler(config, PSC_OPTS(psc_sampler_options, .counters = *list), 0));
        assert_true(found.nanoseconds > 0 && found.nanoseconds < found.elapsed + 1e6); /* on two clocks */
    }
}

TEST(times_begin_again_at_a_restart_as_counts_do)
{
    check_restart_of_times(NULL);
    check_restart_of_times(CALLING_THREAD);
}

TEST(with_child_threads_counts_go_on_as_times_do)
{
    cpu_set_t original, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one); /* each CPU has totals of its own */
    psc_sampler *sampler = fault_sampler(PSC_OPTS(psc_config, .calling_thread = true, .child_threads = true),
                                         PSC_OPTS(psc_sampler_options, .counters = "faults,nanoseconds"), 0);
    if (psc_sampler_open(sampler) < 0) {
        assert_contains(psc_last_error(), "Linux 6.12");
        psc_sampler_free(sampler);
        skip_because("this kernel reads no counters into the samples of child threads");
    }
    assert_ok(sched_getaffinity(0, sizeof original, &original) || sched_setaffinity(0, sizeof one, &one));
    const struct restart found = restart(sampler);
    assert_ok(sched_setaffinity(0, sizeof original, &original));
    assert_true(found.faults >= 100 && found.nanoseconds > 10e6);
}

TEST(several_triggers_keep_their_own_rates)
{
    const struct pages pages = fresh_pages(1000);
    psc_sampler *sampler = psc_sampler_new(CALLING_THREAD);
    assert_ok(psc_sampler_trigger(sampler, "page-faults", PSC_OPTS(psc_trigger, .period = 100)));
    assert_ok(psc_sampler_trigger(sampler, "minor-faults", PSC_OPTS(psc_trigger, .period = 250)));
    assert_ok(psc_sampler_trigger(sampler, "task-clock", PSC_OPTS(psc_trigger, .frequency = 1000)));
    assert_ok(psc_sampler_start(sampler));
    fault(pages);
    spin(50000000);
    assert_ok(psc_sampler_stop(sampler));

    static const uint64_t periods[] = {100, 250, 1000000};
    size_t counts[3] = {0};
    psc_cursor *cursor = result_cursor(sampler);
    EACH_SAMPLE (sample, cursor) {
        assert_in_range(sample->event_index, 0, 2);
        assert_string_equal(sample->event_name, psc_sampler_source(sampler, sample->event_index)->event);
        assert_int_equal(sample->period, periods[sample->event_index]);
        counts[sample->event_index]++;
    }
    assert_int_equal(counts[0], 10);
    assert_int_equal(counts[1], 4);
    assert_in_range(counts[2], 25, 150);
    psc_cursor_free(cursor);

    psc_recording *recording = psc_sampler_result(sampler);
    assert_int_equal(psc_recording_describe(recording)->values,
                     PSC_TIMESTAMP | PSC_PERIOD | PSC_THREAD_ID | PSC_LOGICAL_INSTRUCTION_POINTER);
    psc_recording_free(recording);
    psc_sampler_free(sampler);
    free_pages(pages);
}

TEST(timestamps_are_on_the_chosen_clock)
{
    static const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW,
                                       CLOCK_REALTIME,  CLOCK_BOOTTIME,  CLOCK_TAI};
    const struct pages page = fresh_pages(1);
    for (psc_clock clock = PSC_CLOCK_DEFAULT; clock <= PSC_CLOCK_TAI; clock++) {
        psc_sampler *sampler = fault_sampler(NULL, PSC_OPTS(psc_sampler_options, .clock = clock), 0);
        const uint64_t before = psc_now(clocks[clock]);
        sample_faults(sampler, page);
        psc_cursor *cursor = result_cursor(sampler);
        assert_in_range(first_in(cursor, page)->timestamp, before, psc_now(clocks[clock]));
        psc_cursor_free(cursor);
        psc_sampler_free(sampler);
    }
}

TEST(a_clock_period_below_the_kernels_floor_is_raised_openly)
{
    psc_sampler *sampler = psc_sampler_new(NULL);
    assert_ok(psc_sampler_trigger(sampler, "cpu-clock", PSC_OPTS(psc_trigger, .period = 4000)));
    assert_ok(psc_sampler_open(sampler));
    assert_int_equal(psc_sampler_source(sampler, 0)->period, 10000);
    assert_true(has_warning(sampler, "10000 instead of 4000"));
    assert_int_equal(psc_sampler_source(sampler, 0)->user_only, !may_count_kernel());
    assert_int_equal(has_warning(sampler, "user space only"), !may_count_kernel());
    psc_sampler_free(sampler);
}

TEST(context_switches_are_recorded_when_asked_for)
{
    psc_sampler *sampler = fault_sampler(NULL, NULL, PSC_CONTEXT_SWITCH);
    assert_ok(psc_sampler_start(sampler));
    for (int i = 0; i < 5; i++)
        usleep(2000);
    assert_ok(psc_sampler_stop(sampler));

    psc_cursor *cursor = result_cursor(sampler);
    psc_cursor_select(cursor, PSC_RECORD_CONTEXT_SWITCH);
    size_t out = 0, in = 0;
    EACH_SAMPLE (record, cursor) {
        out += record->context_switch->is_out;
        in += record->context_switch->is_in;
    }
    assert_true(out >= 5);
    assert_int_equal(in, out);
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
}

TEST(the_cgroup_of_a_sample_has_its_path)
{
    const struct pages page = fresh_pages(1);
    psc_sampler *sampler = fault_sampler(NULL, NULL, PSC_CGROUP);
    sample_faults(sampler, page);
    psc_cursor *cursor = result_cursor(sampler);
    psc_sampler_free(sampler);

    psc_cursor_select(cursor, PSC_RECORD_CGROUP | PSC_RECORD_SAMPLE);
    const psc_sample *record = psc_cursor_next(cursor);
    if (record->kind != PSC_RECORD_CGROUP) {
        psc_cursor_free(cursor);
        skip_because("the cgroup file system is not mounted");
    }
    char *cgroups = read_file("/proc/self/cgroup");
    assert_contains(cgroups, record->cgroup->path);
    const uint64_t id = record->cgroup->id;
    assert_int_equal(first_in(cursor, page)->cgroup_id, id);
    free(cgroups);
    psc_cursor_free(cursor);
}

/* The program is the first object, and its loaded note is the oracle. */
static int find_own_build_id(struct dl_phdr_info *object, size_t size, void *id)
{
    (void)size;
    static const char header[] = "\x03\0\0\0GNU";
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        const char *start = (const char *)(object->dlpi_addr + segment->p_vaddr);
        const char *note =
            segment->p_type == PT_NOTE ? memmem(start, segment->p_memsz, header, sizeof header) : NULL;
        if (note)
            *(const char **)id = note + sizeof header;
    }
    return 1;
}

static bool covers(const psc_sample *record, const void *address)
{
    return record->mapping && (uintptr_t)address - record->mapping->address < record->mapping->length;
}

TEST(mappings_and_names_from_before_and_after_the_start_are_recorded)
{
    const char *build_id = NULL;
    dl_iterate_phdr(find_own_build_id, &build_id);
    psc_sampler *sampler = fault_sampler(NULL, NULL, 0);
    assert_ok(psc_sampler_start(sampler));
    const struct pages later = fresh_pages(3);
    assert_ok(psc_sampler_stop(sampler));

    psc_cursor *cursor = result_cursor(sampler);
    psc_cursor_select(cursor, PSC_RECORD_MAPPING | PSC_RECORD_TASK);
    bool has_program = false, has_later = false, has_name = false;
    EACH_SAMPLE (record, cursor) {
        has_later |= covers(record, later.start) && record->timestamp > 0;
        has_name |= record->task && record->task->thread_id == gettid() &&
                    strcmp(record->task->name, "test_sample_val") == 0;
        if (!covers(record, (const void *)(uintptr_t)spin))
            continue;
        has_program = true;
        assert_contains(record->mapping->path, "/test_sample_values");
        assert_true(record->mapping->protection & PROT_EXEC);
        assert_int_equal(record->mapping->build_id != NULL, build_id != NULL);
        if (build_id)
            assert_memory_equal(record->mapping->build_id, build_id, record->mapping->build_id_size);
    }
    assert_true(has_program && has_later && has_name);
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
}

TEST(memory_samples_a_timer_with_the_registers_where_there_is_no_hardware)
{
    if (machine_has_pmu())
        skip_because("this machine may sample memory in hardware");
    psc_sampler *sampler = psc_sampler_new(PSC_OPTS(psc_config, .exclude_kernel = true));
    assert_ok(psc_sampler_trigger(sampler, "memory", NULL));
    assert_ok(psc_sampler_configure(sampler, PSC_OPTS(psc_sampler_options, .user_registers = "sp")));
    assert_ok(psc_sampler_start(sampler));
    spin(30000000);
    assert_ok(psc_sampler_stop(sampler));

    const psc_source *source = psc_sampler_source(sampler, 0);
    assert_string_equal(source->trigger, "memory");
    assert_string_equal(source->event, "cpu-clock");
    assert_int_equal(source->frequency, 10000);
    assert_true(psc_sampler_status(sampler)->samples > 100);
    psc_cursor *cursor = result_cursor(sampler);
    EACH_SAMPLE (sample, cursor) {
        uint64_t ip;
        assert_true(psc_registers_get(sample->user_registers, "ip", &ip) ||
                    psc_registers_get(sample->user_registers, "pc", &ip));
        assert_int_equal(ip, sample->logical_instruction_pointer);
        assert_true(__builtin_popcountll(sample->user_registers->mask) >= 20);
    }
    psc_cursor_free(cursor);
    psc_sampler_free(sampler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callchains_name_the_caller_down_to_the_chosen_depth),
        cmocka_unit_test(the_stack_copy_starts_at_the_stack_pointer),
        cmocka_unit_test(counters_and_metrics_are_read_at_each_sample),
        cmocka_unit_test(times_begin_again_at_a_restart_as_counts_do),
        cmocka_unit_test(with_child_threads_counts_go_on_as_times_do),
        cmocka_unit_test(several_triggers_keep_their_own_rates),
        cmocka_unit_test(timestamps_are_on_the_chosen_clock),
        cmocka_unit_test(a_clock_period_below_the_kernels_floor_is_raised_openly),
        cmocka_unit_test(context_switches_are_recorded_when_asked_for),
        cmocka_unit_test(the_cgroup_of_a_sample_has_its_path),
        cmocka_unit_test(mappings_and_names_from_before_and_after_the_start_are_recorded),
        cmocka_unit_test(memory_samples_a_timer_with_the_registers_where_there_is_no_hardware),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
