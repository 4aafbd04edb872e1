/* Time order, labels, filters, the memory cap, the live callback, and what only the API gives. */
#include "sheet.h"

#include "base/alloc.h"
#include "recording/fields.h"
#include "recording/recording.h"

#include <pthread.h>

static size_t count_records(const psc_recording *recording, unsigned kinds)
{
    psc_cursor *cursor = psc_cursor_new(recording);
    psc_cursor_select(cursor, kinds);
    size_t count = 0;
    while (psc_cursor_next(cursor))
        count++;
    count = psc_cursor_error(cursor) ? SIZE_MAX : count;
    psc_cursor_free(cursor);
    return count;
}

static void expect_csv(const psc_recording *recording, const psc_output *output, const char *expected)
{
    char *csv = recording_text(recording, output);
    assert_string_equal(csv, expected);
    free(csv);
}

/* The instruction pointer is the sample's place in the input. */
static psc_recording *shuffled_recording(unsigned seed, size_t count)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    uint64_t clocks[8] = {0};
    for (size_t i = 0, ring = 0; i < count; i++) {
        if (rand_r(&seed) % (1 + seed % 40 * count / 200) == 0)
            ring = rand_r(&seed) % PSC_COUNT_OF(clocks);
        clocks[ring] += rand_r(&seed) % 4;
        fake_sample(
            &fake, (struct fake_sample){.time = clocks[ring] + (count % 4 ? rand_r(&seed) % 2 : 0), .ip = i});
    }
    return fake_finish(&fake);
}

TEST(records_come_by_time_and_then_as_they_arrived)
{
    for (unsigned seed = 1; seed <= 40; seed++) {
        const size_t count = 10 * seed * seed; /* up to several mixed runs */
        psc_recording *recording = shuffled_recording(seed, count);
        psc_cursor *cursor = psc_cursor_new(recording);
        psc_recording_free(recording); /* the cursor keeps it */
        uint64_t last = 0, seen = 0;
        for (const psc_sample *sample; (sample = psc_cursor_next(cursor)); seen++) {
            const uint64_t place = 1 + sample->timestamp * count + sample->logical_instruction_pointer;
            assert_true(place > last);
            last = place;
        }
        assert_null(psc_cursor_next(cursor));
        assert_int_equal(psc_cursor_error(cursor), 0);
        assert_int_equal(seen, count);
        psc_cursor_free(cursor);
    }
}

TEST(the_index_stays_small_however_often_time_falls)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    for (uint64_t time = 1; time <= 50000; time++)
        fake_sample(&fake, (struct fake_sample){.time = time ^ 1});
    psc_recording *recording = fake_finish(&fake);
    assert_true(recording->extents.count * sizeof(struct psc_extent) <
                psc_recording_describe(recording)->bytes / 1000);
    psc_recording_free(recording);
}

static void *count_samples(void *recording)
{
    return count_records(recording, PSC_RECORD_SAMPLE) == 5000 ? recording : NULL;
}

TEST(threads_may_read_one_recording_at_once)
{
    psc_recording *made = shuffled_recording(7, 5000);
    assert_ok(psc_recording_save(made, "shared.data"));
    psc_recording *recordings[] = {made, psc_recording_open("shared.data")};
    pthread_t threads[4];
    for (size_t i = 0; i < PSC_COUNT_OF(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, count_samples, recordings[i % 2]));
    for (size_t i = 0; i < PSC_COUNT_OF(threads); i++) {
        void *result;
        assert_ok(pthread_join(threads[i], &result));
        assert_non_null(result);
    }
    psc_recording_free(recordings[0]);
    psc_recording_free(recordings[1]);
}

TEST(a_record_that_is_shorter_than_it_or_its_event_says_is_refused)
{
    const uint64_t header = PERF_RECORD_SAMPLE | (uint64_t)PERF_RECORD_MISC_USER << 32;
    const uint64_t whole[] = {header | UINT64_C(32) << 48, 1, 0, 10};
    const uint64_t without_time[] = {header | UINT64_C(24) << 48, 1, 0};
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_event(&fake, "event", (struct perf_event_attr){.sample_period = 1});
    for (size_t size = 0; size < sizeof whole; size++)
        assert_fails(psc_builder_append(fake.builder, whole, size), EBADMSG, "cut short");
    assert_fails(psc_builder_append(fake.builder, without_time, sizeof without_time), EBADMSG, "its event");
    assert_ok(psc_builder_append(fake.builder, whole, sizeof whole));
    psc_recording *recording = fake_finish(&fake);
    expect_csv(recording, PSC_OPTS(psc_output, .values = PSC_TIMESTAMP), "mode,timestamp\nuser,10\n");
    psc_recording_free(recording);
}

/* The labels arrive after the samples that they describe. */
static psc_recording *labelled_recording(void)
{
    struct fake fake;
    fake_begin(&fake, &(struct fake_setup){.options.values = PSC_TIMESTAMP | PSC_LABEL});
    for (uint64_t time = 10; time <= 60; time += 10)
        fake_sample(&fake, (struct fake_sample){.tid = time == 30 ? 2 : 1, .time = time});
    assert_ok(psc_builder_add_label(fake.builder, 1, 15, "scan"));
    assert_ok(psc_builder_add_label(fake.builder, 1, 35, NULL));
    assert_ok(psc_builder_add_label(fake.builder, 1, 45, "scan"));
    assert_ok(psc_builder_add_label(fake.builder, 2, 5, "=join, \"b\""));
    assert_ok(psc_builder_add_task(fake.builder, &(psc_task){.change = PSC_TASK_FORK, .thread_id = 1}, 55));
    return fake_finish(&fake);
}

TEST(a_label_holds_from_its_time_and_for_its_thread)
{
    psc_recording *recording = labelled_recording();
    expect_csv(recording, NULL,
               "mode,timestamp,label\nuser,10,\nuser,20,scan\nuser,30,\"'=join, "
               "\"\"b\"\"\"\nuser,40,\nuser,50,scan\n"
               "user,60,\n");
    psc_recording_free(recording);
}

static bool is_late(void *limit, const psc_sample *sample)
{
    return sample->timestamp > *(uint64_t *)limit;
}

TEST(each_row_has_its_own_cells_however_threads_and_cpus_alternate)
{
    struct capture expected;
    FILE *out = capture_begin(&expected);
    struct fake fake;
    fake_begin(&fake, NULL);
    unsigned seed = 1;
    for (uint64_t time = 99990000; time < 100010000; time += 2) {
        const uint32_t process = rand_r(&seed) % 2, thread = 1024 * (rand_r(&seed) % 3),
                       cpu = 1024 * (rand_r(&seed) % 3);
        const bool is_user = rand_r(&seed) % 2, is_exact = rand_r(&seed) % 2, has_address = rand_r(&seed) % 2;
        const uint16_t misc = (is_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL) |
                              (is_exact ? PERF_RECORD_MISC_EXACT_IP : 0);
        fake_sample(&fake, (struct fake_sample){.misc = misc,
                                                .pid = process,
                                                .tid = thread,
                                                .cpu = cpu,
                                                .time = time,
                                                .ip = time,
                                                .addr = has_address ? 16 : 0});
        fprintf(out, "%s,%lu,%u,%u,%u,%#lx,%s,%s\n", is_user ? "user" : "kernel", time, cpu, process, thread,
                time, is_exact ? "true" : "false", has_address ? "0x10" : "");
    }
    psc_recording *recording = fake_finish(&fake);
    char *text = capture_end(&expected);
    const uint64_t values = PSC_TIMESTAMP | PSC_CPU_ID | PSC_THREAD_ID | PSC_LOGICAL_INSTRUCTION_POINTER |
                            PSC_LOGICAL_MEMORY_ADDRESS;
    expect_csv(recording, PSC_OPTS(psc_output, .values = values, .exclude_header = true), text);
    free(text);
    psc_recording_free(recording);
}

TEST(a_filter_keeps_the_chosen_samples_and_all_else)
{
    psc_recording *all = labelled_recording();
    psc_recording *scans = psc_recording_filter_label(all, "scan"),
                  *plain = psc_recording_filter_label(all, "");
    psc_recording *late = psc_recording_filter(scans, is_late, &(uint64_t){20});
    assert_null(psc_recording_filter_label(all, NULL));
    assert_int_equal(errno, EINVAL);
    psc_recording_free(all);

    expect_csv(scans, NULL, "mode,timestamp,label\nuser,20,scan\nuser,50,scan\n");
    expect_csv(late, NULL, "mode,timestamp,label\nuser,50,scan\n");
    assert_int_equal(psc_recording_describe(plain)->samples, 3);
    assert_int_equal(psc_recording_describe(scans)->first_time, 20);
    assert_int_equal(psc_recording_event(late, 0)->samples, 1);
    assert_int_equal(count_records(late, PSC_RECORD_TASK), 1);
    psc_recording_free(scans);
    psc_recording_free(plain);
    psc_recording_free(late);
}

TEST(samples_past_the_cap_count_as_lost)
{
    struct fake fake;
    fake_begin(&fake, &(struct fake_setup){.options.max_bytes = 4096});
    for (uint64_t time = 1; time <= 1000; time++)
        fake_sample(&fake, (struct fake_sample){.time = time});
    for (int i = 0; i < 10; i++)
        assert_ok(psc_builder_add_loss(fake.builder, 5, &(struct psc_record_origin){.time = 1001}));
    psc_recording *recording = fake_finish(&fake);
    const psc_recording_facts *facts = psc_recording_describe(recording);
    assert_in_range(facts->bytes, 3900, 4096 + 64);
    assert_int_equal(facts->samples + facts->lost, 1050);
    assert_contains(psc_recording_warning(recording, 0), "limit of 4096 bytes");

    psc_cursor *cursor = psc_cursor_new(recording);
    psc_cursor_select(cursor, PSC_RECORD_LOSS);
    uint64_t lost = 0;
    for (const psc_sample *record; (record = psc_cursor_next(cursor));)
        lost += record->loss->count;
    assert_int_equal(lost, facts->lost);
    psc_cursor_free(cursor);
    psc_recording_free(recording);
}

TEST(samples_that_perf_filtered_out_are_not_lost)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_record(&fake, PERF_RECORD_LOST_SAMPLES, 1 << 15, (uint64_t[]){37}, 8, (struct psc_record_origin){0});
    psc_recording *recording = fake_finish(&fake);
    assert_int_equal(psc_recording_describe(recording)->lost, 0);
    expect_csv(recording, PSC_OPTS(psc_output, .values = PSC_TIMESTAMP), "mode,timestamp\n");
    psc_recording_free(recording);
}

TEST(perfs_closing_count_of_losses_is_not_added_twice)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_record(&fake, PERF_RECORD_LOST, 0, (uint64_t[]){1, 30}, 16, (struct psc_record_origin){.time = 1});
    fake_record(&fake, PERF_RECORD_LOST_SAMPLES, 0, (uint64_t[]){2}, 8,
                (struct psc_record_origin){.time = 2});
    fake_record(&fake, PERF_RECORD_LOST_SAMPLES, 0, (uint64_t[]){37}, 8, (struct psc_record_origin){0});
    psc_recording *recording = fake_finish(&fake);
    assert_int_equal(psc_recording_describe(recording)->lost, 39);
    expect_csv(recording, PSC_OPTS(psc_output, .values = PSC_TIMESTAMP),
               "mode,timestamp,loss_count\n,1,30\n,2,2\n,,7\n");
    expect_csv(recording, PSC_OPTS(psc_output, .samples_only = true, .exclude_header = true), "");
    psc_recording_free(recording);
}

static void print_sample(void *stream, const psc_sample *sample)
{
    fprintf(stream, "%lu%s ", sample->timestamp, sample->label ? sample->label : "");
}

TEST(a_callback_gets_time_order_and_labels_across_rounds)
{
    struct capture seen;
    struct fake fake;
    fake_begin(&fake,
               &(struct fake_setup){
                   .options = {.discard = true, .consume = print_sample, .context = capture_begin(&seen)}});
    fake_sample(&fake, (struct fake_sample){.time = 8});
    fake_sample(&fake, (struct fake_sample){.time = 14}); /* written while the round was under way */
    fake_sample(&fake, (struct fake_sample){.time = 5});
    assert_ok(psc_builder_end_round(fake.builder, 10));
    fputs("| ", seen.stream);
    fake_sample(&fake, (struct fake_sample){.time = 11});
    assert_ok(psc_builder_add_label(fake.builder, 0, 12, "a"));
    psc_recording *recording = fake_finish(&fake);
    char *text = capture_end(&seen);
    assert_string_equal(text, "5 8 | 11 14a ");
    assert_int_equal(psc_recording_describe(recording)->samples, 4);
    assert_int_equal(count_records(recording, ~0U), 0);
    free(text);
    psc_recording_free(recording);
}

static void check_branches(const psc_branch_stack *stack)
{
    assert_int_equal(stack->count, 2);
    const psc_branch *first = stack->branches[0], *second = stack->branches[1];
    assert_true(first->from == 0x10 && first->to == 0x20 && first->cycles == 7 &&
                first->type == PERF_BR_CALL);
    assert_true(first->is_mispredicted.yes && first->is_in_transaction.yes && first->speculation == 3);
    assert_true(!second->is_mispredicted.yes && !second->is_mispredicted.no && second->cycles == PSC_UNKNOWN);
    assert_true(second->is_transaction_abort.yes && second->counters == 1 && stack->hardware_index == 0);
}

TEST(branches_stacks_and_raw_data_reach_the_cursor)
{
    const uint64_t chain[] = {PERF_CONTEXT_KERNEL, 1, 2, PERF_CONTEXT_USER, 3};
    const uint64_t branches[] = {0x10, 0x20, 1 | 4 | 7 << 4 | PERF_BR_CALL << 20 | 3 << 24, 0x30, 0x40, 8};
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_event(&fake, "all",
               (struct perf_event_attr){
                   .sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |
                                  PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT,
                   .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | PSC_PERF_SAMPLE_BRANCH_COUNTERS,
                   .sample_regs_user = 1 << 7});
    fake_sample(&fake, (struct fake_sample){.callchain = chain,
                                            .callchain_count = 5,
                                            .raw = "raw",
                                            .raw_size = 4,
                                            .branches = branches,
                                            .branch_count = 2,
                                            .user_registers = (uint64_t[]){0x7ff0},
                                            .stack = "a stack",
                                            .stack_size = 8,
                                            .weight = 99});
    fake_sample(&fake, (struct fake_sample){.weight = 98});
    psc_recording *recording = fake_finish(&fake);
    psc_cursor *cursor = psc_cursor_new(recording);

    const psc_sample *sample = psc_cursor_next(cursor);
    uint64_t value = 0;
    assert_true(sample->callchain->count == 3 && sample->callchain->kernel_count == 2);
    check_branches(sample->branch_stack);
    assert_string_equal((const char *)sample->raw->data, "raw");
    assert_string_equal((const char *)sample->user_stack->data, "a stack");
    assert_true(psc_registers_get(sample->user_registers, "SP", &value) && value == 0x7ff0 &&
                sample->weight == 99);
    assert_false(psc_registers_get(sample->user_registers, "ax", &value));

    sample = psc_cursor_next(cursor);
    assert_true(!sample->user_stack && !sample->user_registers && sample->weight == 98);
    assert_false(psc_sample_has(sample, PSC_USER_STACK) || psc_sample_has(sample, PSC_PERIOD));
    psc_cursor_free(cursor);
    psc_recording_free(recording);
}

TEST(a_list_longer_than_its_sample_ends_the_cursor_with_the_offset)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_event(&fake, "event",
               (struct perf_event_attr){.sample_type = PERF_SAMPLE_READ, .read_format = PERF_FORMAT_GROUP});
    fake_sample(&fake, (struct fake_sample){.read = (uint64_t[]){1, 5}, .read_count = 2}); /* 48 bytes */
    fake_sample(&fake, (struct fake_sample){.read = (uint64_t[]){UINT64_C(1) << 61, 5}, .read_count = 2});
    psc_recording *recording = fake_finish(&fake);
    psc_cursor *cursor = psc_cursor_new(recording);
    assert_non_null(psc_cursor_next(cursor));
    assert_null(psc_cursor_next(cursor));
    assert_null(psc_cursor_next(cursor));
    assert_fails(psc_cursor_error(cursor), EBADMSG, "offset 48");
    psc_cursor_free(cursor);
    psc_recording_free(recording);
}

TEST(values_and_registers_are_found_by_name)
{
    uint64_t values = 0;
    for (uint64_t value = 1; value & PSC_ALL_VALUES; value <<= 1) {
        assert_ok(psc_values_parse(psc_values_name(value), &values));
        assert_int_equal(values, value);
    }
    assert_ok(psc_values_parse(" timestamp, thread_id,", &values));
    assert_int_equal(values, PSC_TIMESTAMP | PSC_THREAD_ID);
    assert_fails(psc_values_parse("timestmp", &values), EINVAL, "did you mean timestamp");
    assert_fails(psc_values_parse("process_id", &values), EINVAL, "ask for 'thread_id'");
    assert_fails(psc_values_parse(",", &values), EINVAL, "empty");
    assert_fails(psc_values_parse(NULL, &values), EINVAL, "empty");

    assert_int_equal(psc_register_number(PSC_ARCHITECTURE_X86, "R10"), 18);
    assert_int_equal(psc_register_number(PSC_ARCHITECTURE_ARM64, "x30"), 30);
    assert_fails(psc_register_number(PSC_ARCHITECTURE_ARM64, "ax"), ENOENT, "x0 to x29");
    assert_null(psc_register_name(PSC_ARCHITECTURE_X86, 64));
}

TEST(only_ibs_is_asked_for_raw_data)
{
    assert_int_equal(psc_values_sample_type(PSC_DATA_ACCESS_WIDTH | PSC_CPU_ID, PSC_MECHANISM_PEBS),
                     PERF_SAMPLE_CPU);
    assert_int_equal(psc_values_sample_type(PSC_DATA_ACCESS_WIDTH, PSC_MECHANISM_IBS_OP), PERF_SAMPLE_RAW);
    assert_int_equal(psc_values_sample_type(PSC_DATA_ACCESS_WIDTH, PSC_MECHANISM_IBS_FETCH), 0);
    assert_int_equal(psc_values_sample_type(PSC_DATA_ACCESS_LATENCY, PSC_MECHANISM_PEBS),
                     PERF_SAMPLE_WEIGHT_STRUCT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_by_time_and_then_as_they_arrived),
        cmocka_unit_test(the_index_stays_small_however_often_time_falls),
        cmocka_unit_test(threads_may_read_one_recording_at_once),
        cmocka_unit_test(a_record_that_is_shorter_than_it_or_its_event_says_is_refused),
        cmocka_unit_test(a_label_holds_from_its_time_and_for_its_thread),
        cmocka_unit_test(each_row_has_its_own_cells_however_threads_and_cpus_alternate),
        cmocka_unit_test(a_filter_keeps_the_chosen_samples_and_all_else),
        cmocka_unit_test(samples_past_the_cap_count_as_lost),
        cmocka_unit_test(samples_that_perf_filtered_out_are_not_lost),
        cmocka_unit_test(perfs_closing_count_of_losses_is_not_added_twice),
        cmocka_unit_test(a_callback_gets_time_order_and_labels_across_rounds),
        cmocka_unit_test(branches_stacks_and_raw_data_reach_the_cursor),
        cmocka_unit_test(a_list_longer_than_its_sample_ends_the_cursor_with_the_offset),
        cmocka_unit_test(values_and_registers_are_found_by_name),
        cmocka_unit_test(only_ibs_is_asked_for_raw_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
