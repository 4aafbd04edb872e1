/* perf.data out and in again: whole, cut, damaged, and on a disk that fails. */
#include "support/records.h"
#include "support/testing.h"

#include "perfdata/format.h"
#include "perfdata/perfdata.h"
#include "recording/record.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SAMPLE_SIZE = 64 }; /* of the default event's, without a callchain */

static char *as_csv(const psc_recording *recording)
{
    return recording_text(recording, PSC_OPTS(psc_output, .all_columns = true,
                                              .values = PSC_LABEL | PSC_EVENT_NAME | PSC_WEIGHT));
}

static size_t size_of(const char *path)
{
    struct stat status;
    assert_ok(stat(path, &status));
    return status.st_size;
}

/* NULL if it does not open. */
static psc_recording *from_bytes(const void *bytes, size_t size)
{
    FILE *in = fmemopen((void *)bytes, size, "r");
    psc_recording *recording = psc_recording_read(in, NULL);
    fclose(in);
    return recording;
}

static char *in_pipe_form(const psc_recording *recording, size_t *size)
{
    struct capture capture;
    assert_ok(psc_recording_write(recording, capture_begin(&capture),
                                  PSC_OPTS(psc_output, .format = PSC_FORMAT_PERF_DATA)));
    char *bytes = capture_end(&capture);
    *size = capture.size;
    return bytes;
}

static void add_samples(struct fake *fake, uint64_t first, uint64_t count)
{
    for (uint64_t time = first; time < first + count; time++)
        fake_sample(fake, (struct fake_sample){.time = time, .tid = 1});
}

static psc_recording *plain_recording(uint64_t samples)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    add_samples(&fake, 1, samples);
    return fake_finish(&fake);
}

static uint64_t random_word(unsigned *seed)
{
    return (uint64_t)rand_r(seed) << 40 ^ (uint64_t)rand_r(seed) << 20 ^ rand_r(seed);
}

static void add_random_record(struct fake *fake, unsigned *seed)
{
    uint64_t words[24];
    for (size_t i = 0; i < PSC_COUNT_OF(words); i++)
        words[i] = random_word(seed);
    const uint64_t time = 1 + words[0] % 500;
    const pid_t thread = (pid_t)(words[1] % 3);
    if (words[2] % 8 == 0)
        assert_ok(
            psc_builder_add_label(fake->builder, thread, time, words[3] % 2 ? "a,\"b\"\n" : "\xc3\xa9"));
    else if (words[2] % 8 == 1)
        assert_ok(
            psc_builder_add_loss(fake->builder, words[3] % 9, &(struct psc_record_origin){.time = time}));
    else
        fake_sample(fake, (struct fake_sample){.event = words[3] % fake->event_count,
                                               .tid = thread,
                                               .time = time,
                                               .ip = words[4],
                                               .addr = words[5],
                                               .period = words[6],
                                               .weight = words[7],
                                               .data_src = words[8],
                                               .transaction = words[9],
                                               .phys_addr = words[10],
                                               .read = (uint64_t[]){words[11], 1},
                                               .read_count = 2,
                                               .callchain = words,
                                               .callchain_count = words[12] % 8,
                                               .raw = words,
                                               .raw_size = 68,
                                               .branches = words,
                                               .branch_count = words[13] % 8,
                                               .user_registers = words,
                                               .kernel_registers = words,
                                               .stack = words,
                                               .stack_size = 8 * (words[14] % 4)});
}

static psc_recording *random_recording(unsigned seed)
{
    static const uint32_t pmus[] = {PERF_TYPE_RAW, PERF_TYPE_SOFTWARE, FAKE_IBS_OP_TYPE, FAKE_IBS_FETCH_TYPE};
    const struct fake_setup setup = {.cpu_id = seed % 2 ? "AuthenticAMD,25,1,1" : NULL,
                                     .options.values = 1 + seed};
    struct fake fake;
    fake_begin(&fake, &setup);
    for (unsigned i = 0, count = 1 + seed % 3; i < count; i++)
        fake_counted_event(&fake, (const char *[]){"one", "two,2", "three"}[i],
                           (struct perf_event_attr){.type = pmus[rand_r(&seed) % 4],
                                                    .sample_period = 1 + rand_r(&seed) % 99,
                                                    .precise_ip = rand_r(&seed) % 4,
                                                    .sample_type = random_word(&seed) &
                                                                   (PERF_SAMPLE_MAX - 1) &
                                                                   ~(PERF_SAMPLE_AUX | PERF_SAMPLE_WEIGHT),
                                                    .read_format = PERF_FORMAT_ID,
                                                    .sample_regs_user = rand_r(&seed) & 0xffff,
                                                    .sample_regs_intr = rand_r(&seed) & 0xff});
    assert_ok(psc_builder_add_counter(
        fake.builder, &(struct psc_builder_counter){.name = "one", .unit = "J", .scale = 0.1}));
    assert_ok(psc_builder_warn(fake.builder, "the precision was lowered"));
    for (int i = rand_r(&seed) % 60; i > 0; i--)
        add_random_record(&fake, &seed);
    return fake_finish(&fake);
}

static void expect_same(const psc_recording *made, psc_recording *opened)
{
    assert_made(opened);
    assert_memory_equal(psc_recording_describe(made), psc_recording_describe(opened),
                        sizeof(psc_recording_facts));
    assert_string_equal(psc_recording_warning(opened, 0), psc_recording_warning(made, 0));
    assert_null(psc_recording_warning(opened, 1));
    for (size_t i = 0; psc_recording_event(made, i); i++) {
        assert_int_equal(psc_recording_event(opened, i)->mechanism, psc_recording_event(made, i)->mechanism);
        assert_int_equal(psc_recording_event(opened, i)->precise_ip,
                         psc_recording_event(made, i)->precise_ip);
    }
    char *before = as_csv(made), *after = as_csv(opened);
    assert_string_equal(after, before);
    free(before);
    free(after);
    psc_recording_free(opened);
}

TEST(any_recording_survives_both_forms)
{
    for (unsigned seed = 0; seed < 150; seed++) {
        psc_recording *made = random_recording(seed);
        assert_ok(psc_recording_save(made, "round.data"));
        expect_same(made, psc_recording_open("round.data"));
        size_t size;
        char *bytes = in_pipe_form(made, &size);
        expect_same(made, from_bytes(bytes, size));
        free(bytes);
        psc_recording_free(made);
    }
}

TEST(mappings_and_tasks_survive)
{
    const psc_mapping mapping = {.path = "/bin/db",
                                 .build_id = (const uint8_t *)"0123456789abcdef",
                                 .build_id_size = 16,
                                 .address = 0x1000,
                                 .length = 0x2000,
                                 .file_offset = 0x3000,
                                 .protection = 5,
                                 .flags = 2,
                                 .process_id = 8,
                                 .thread_id = 9};
    struct fake fake;
    fake_begin(&fake, NULL);
    add_samples(&fake, 1, 1);
    assert_ok(psc_builder_add_mapping(fake.builder, &mapping, 0));
    assert_ok(psc_builder_add_task(fake.builder, &(psc_task){"db", PSC_TASK_EXEC, 8, 9, 0, 0, {0}}, 2));
    assert_ok(psc_builder_add_task(fake.builder, &(psc_task){NULL, PSC_TASK_FORK, 10, 11, 8, 9, {0}}, 3));
    psc_recording *made = fake_finish(&fake);
    assert_ok(psc_recording_save(made, "tasks.data"));
    psc_recording_free(made);

    psc_recording *opened = psc_recording_open("tasks.data");
    psc_cursor *cursor = psc_cursor_new(opened);
    psc_cursor_select(cursor, PSC_RECORD_MAPPING | PSC_RECORD_TASK);
    const psc_mapping *found = psc_cursor_next(cursor)->mapping;
    assert_string_equal(found->path, mapping.path);
    assert_memory_equal(found->build_id, mapping.build_id, 16);
    assert_memory_equal(&found->build_id_size, &mapping.build_id_size,
                        sizeof mapping - offsetof(psc_mapping, build_id_size));
    const psc_task *task = psc_cursor_next(cursor)->task;
    assert_true(task->change == PSC_TASK_EXEC && strcmp(task->name, "db") == 0 && task->thread_id == 9);
    task = psc_cursor_next(cursor)->task;
    assert_true(task->process_id == 10 && task->thread_id == 11 && task->parent_process_id == 8 &&
                task->parent_thread_id == 9);
    psc_cursor_free(cursor);
    psc_recording_free(opened);
}

static double add_one(void *context, const double *inputs, size_t count)
{
    (void)context, (void)count;
    return inputs[0] + 1;
}

static psc_recording *recording_with_metrics(void)
{
    psc_catalog *catalog = psc_catalog_new(NULL);
    assert_ok(psc_catalog_define_metric(
        catalog, "rate",
        PSC_OPTS(psc_metric_definition,
                 .formula = "max(-0.5, 'page-faults' / seconds) if 'page-faults' > 1 else 7")));
    assert_ok(psc_catalog_define_metric(
        catalog, "called", PSC_OPTS(psc_metric_definition, .inputs = "page-faults", .compute = add_one)));
    const struct psc_builder_counter counters[] = {
        {.name = "rate", .kind = PSC_KIND_METRIC, .catalog = catalog},
        {.name = "called", .kind = PSC_KIND_METRIC, .catalog = catalog},
        {.name = "page-faults", .is_hidden = true},
        {.name = "seconds", .kind = PSC_KIND_TIME, .scale = 1e-9, .is_hidden = true},
    };
    struct fake fake;
    fake_begin(&fake, &(struct fake_setup){.options.values = PSC_COUNTER});
    fake_counted_event(
        &fake, "page-faults",
        (struct perf_event_attr){.sample_period = 1,
                                 .sample_type = PERF_SAMPLE_READ,
                                 .read_format = PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING});
    for (size_t i = 0; i < PSC_COUNT_OF(counters); i++)
        assert_ok(psc_builder_add_counter(fake.builder, &counters[i]));
    psc_catalog_free(catalog);
    fake_sample(&fake, (struct fake_sample){.read = (uint64_t[]){1, 1000000000, 1}, .read_count = 3});
    fake_sample(&fake, (struct fake_sample){.read = (uint64_t[]){10, 4000000000, 1}, .read_count = 3});
    return fake_finish(&fake);
}

TEST(a_formula_survives_a_file_and_a_callback_survives_a_filter)
{
    psc_recording *made = recording_with_metrics(), *filtered = psc_recording_filter_label(made, "");
    psc_recording_free(made);
    assert_ok(psc_recording_save(filtered, "metrics.data"));
    psc_recording *opened = psc_recording_open("metrics.data");
    char *before = recording_text(filtered, NULL), *after = recording_text(opened, NULL);
    assert_string_equal(before, "mode,counter_rate,counter_called\nuser,7,2\nuser,2.5,11\n");
    assert_string_equal(after, "mode,counter_rate,counter_called\nuser,7,\nuser,2.5,\n");
    assert_contains(psc_recording_warning(opened, 0), "the metric 'called' has no values");
    free(before);
    free(after);
    psc_recording_free(filtered);
    psc_recording_free(opened);
}

/* Ten samples in file form. `*first` is the offset of the first. */
static char *ten_samples(size_t *size, size_t *first)
{
    psc_recording *recording = plain_recording(10);
    assert_ok(psc_recording_save(recording, "ten.data"));
    psc_recording_free(recording);
    char *bytes = read_file("ten.data");
    *size = size_of("ten.data");
    *first = ((const struct psc_perfdata_header *)bytes)->data.offset;
    while (load_u32((uint8_t *)bytes + *first) != PERF_RECORD_SAMPLE)
        *first += psc_record_size((uint8_t *)bytes + *first);
    return bytes;
}

TEST(a_file_cut_anywhere_yields_what_is_whole)
{
    size_t size, first;
    char *bytes = ten_samples(&size, &first);
    for (size_t length = 0; length < size; length++) {
        psc_recording *recording = from_bytes(bytes, length);
        if (length < ((const struct psc_perfdata_header *)bytes)->data.offset) {
            assert_null(recording);
            assert_contains(psc_last_error(), length ? "offset" : "empty");
            continue;
        }
        assert_made(recording);
        const size_t whole = length < first ? 0 : (length - first) / SAMPLE_SIZE;
        assert_int_equal(psc_recording_describe(recording)->samples, whole < 10 ? whole : 10);
        assert_true(psc_recording_describe(recording)->is_truncated);
        assert_contains(psc_recording_warning(recording, 0), "truncated");
        psc_recording_free(recording);
    }
    free(bytes);
}

TEST(our_pipe_form_is_known_to_be_cut_even_between_records)
{
    psc_recording *made = plain_recording(10);
    size_t size;
    char *bytes = in_pipe_form(made, &size);
    uint64_t samples = 0;
    for (size_t length = PIPE_HEADER_SIZE; length < size;) {
        samples += load_u32((uint8_t *)bytes + length) == PERF_RECORD_SAMPLE;
        length += psc_record_size((uint8_t *)bytes + length);
        if (!samples)
            continue;
        psc_recording *opened = from_bytes(bytes, length);
        assert_int_equal(psc_recording_describe(opened)->samples, samples);
        assert_int_equal(psc_recording_describe(opened)->is_truncated, length < size);
        psc_recording_free(opened);
    }
    assert_int_equal(samples, 10);
    free(bytes);
    psc_recording_free(made);
}

TEST(damage_is_reported_with_its_offset)
{
    size_t size, first;
    char *bytes = ten_samples(&size, &first), offset[32];
    snprintf(offset, sizeof offset, "offset %zu:", first + 4 * SAMPLE_SIZE);
    for (const uint16_t *wrong = (const uint16_t[]){0, 7, 16, UINT16_MAX, 1}; *wrong != 1; wrong++) {
        memcpy(bytes + first + 4 * SAMPLE_SIZE + offsetof(struct perf_event_header, size), wrong,
               sizeof *wrong);
        psc_recording *recording = from_bytes(bytes, size);
        assert_int_equal(psc_recording_describe(recording)->samples, 4);
        assert_true(psc_recording_describe(recording)->is_truncated);
        assert_contains(psc_recording_warning(recording, 0), offset);
        psc_recording_free(recording);
    }
    free(bytes);
}

TEST(unknown_records_and_samples_of_unknown_events_are_skipped)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_event(&fake, "one", (struct perf_event_attr){.sample_period = 1});
    fake_event(&fake, "two", (struct perf_event_attr){.sample_period = 1});
    fake_record(&fake, 50, 0, "a kernel to come", 16, (struct psc_record_origin){.time = 1});
    fake_record(&fake, 200, 0, "a perf to come..", 16, (struct psc_record_origin){0});
    fake_record(&fake, PERF_RECORD_SAMPLE, 0, &(uint64_t){99}, 8, (struct psc_record_origin){0});
    add_samples(&fake, 2, 3);
    psc_recording *made = fake_finish(&fake);
    assert_ok(psc_recording_save(made, "unknown.data"));
    psc_recording *opened = psc_recording_open("unknown.data");
    char *csv = recording_text(opened, PSC_OPTS(psc_output, .values = PSC_TIMESTAMP));
    assert_string_equal(csv, "mode,timestamp\nuser,2\nuser,3\nuser,4\n");
    assert_contains(psc_recording_warning(opened, 0), "1 samples belong to no event");
    assert_false(psc_recording_describe(opened)->is_truncated);
    free(csv);
    psc_recording_free(made);
    psc_recording_free(opened);
}

static void expect_refusal(const char *path, int code, const char *reason)
{
    assert_null(psc_recording_open(path));
    assert_int_equal(errno, code);
    assert_contains(psc_last_error(), reason);
}

TEST(what_is_not_a_recording_is_refused_with_the_reason)
{
    write_file("text.csv", "mode,timestamp\n");
    write_file("swapped.data", "2ELIFREP and so on");
    expect_refusal("text.csv", EBADMSG, "'text.csv' is not a perf.data recording");
    expect_refusal("swapped.data", ENOTSUP, "big-endian");
    expect_refusal("/dev/zero", EBADMSG, "not a perf.data recording");
    expect_refusal("missing.data", ENOENT, "cannot open 'missing.data'");
    expect_refusal(".", EISDIR, "is a directory");
    expect_refusal(NULL, EINVAL, "NULL");
}

TEST(a_file_that_shrinks_ends_the_cursor_with_an_error)
{
    psc_recording *made = plain_recording(5000);
    assert_ok(psc_recording_save(made, "shrinks.data"));
    psc_recording *opened = psc_recording_open("shrinks.data");
    psc_cursor *cursor = psc_cursor_new(opened);
    assert_non_null(psc_cursor_next(cursor));
    assert_ok(truncate("shrinks.data", 100));
    while (psc_cursor_next(cursor))
        continue;
    assert_fails(psc_cursor_error(cursor), EIO, "shrunk");
    psc_cursor_free(cursor);
    psc_recording_free(opened);
    psc_recording_free(made);
}

static void begin_streaming(struct fake *fake, const char *path)
{
    fake_begin(fake, &(struct fake_setup){.cpu_id = "AuthenticAMD,25,17,1",
                                          .options = {.values = PSC_LABEL, .max_bytes = 100}});
    assert_ok(psc_perfdata_stream(fake->builder, path, &(struct psc_perfdata_options){0}));
    fake_event(fake, "memory", (struct perf_event_attr){.type = FAKE_IBS_OP_TYPE, .sample_period = 16});
    assert_ok(psc_builder_add_label(fake->builder, 1, 2, "late"));
    add_samples(fake, 1, 2);
    assert_ok(psc_builder_end_round(fake->builder, 3));
}

TEST(a_file_that_was_never_finished_has_its_rounds_names_and_labels)
{
    struct fake fake;
    begin_streaming(&fake, "growing.data");
    psc_recording *early = psc_recording_open("growing.data");
    char *csv = recording_text(early, NULL);
    assert_string_equal(csv, "mode,label\nuser,\nuser,late\n");
    assert_contains(psc_recording_warning(early, 0), "killed");
    assert_string_equal(psc_recording_event(early, 0)->name, "memory");
    assert_int_equal(psc_recording_event(early, 0)->mechanism, PSC_MECHANISM_IBS_OP);

    add_samples(&fake, 3, 20000);
    psc_recording_free(fake_finish(&fake));
    psc_recording *late = psc_recording_open("growing.data");
    assert_int_equal(psc_recording_describe(late)->samples, 20002);
    assert_null(psc_recording_warning(late, 0));
    struct stat status;
    assert_true(stat("growing.data", &status) == 0 && (status.st_mode & 0777) == 0600);
    free(csv);
    psc_recording_free(early);
    psc_recording_free(late);
}

TEST(a_failed_write_leaves_the_old_file)
{
    write_file("old.data", "precious");
    psc_recording *recording = plain_recording(5000);
    struct fake fake;
    begin_streaming(&fake, "old.data");
    add_samples(&fake, 3, 1000);

    struct rlimit before;
    assert_ok(getrlimit(RLIMIT_FSIZE, &before));
    signal(SIGXFSZ, SIG_IGN);
    assert_ok(setrlimit(RLIMIT_FSIZE, &(struct rlimit){8192, before.rlim_max}));
    const int saved = psc_recording_save(recording, "old.data");
    const psc_recording *streamed = psc_builder_finish(fake.builder);
    assert_ok(setrlimit(RLIMIT_FSIZE, &before));
    assert_fails(saved, EFBIG, "cannot write the recording");
    assert_null(streamed);
    psc_builder_free(fake.builder);
    char *text = read_file("old.data");
    assert_string_equal(text, "precious");
    free(text);
    psc_recording_free(recording);
}

TEST(a_long_stream_goes_to_the_temporary_directory)
{
    psc_recording *made = plain_recording(50000);
    size_t size;
    char *bytes = in_pipe_form(made, &size);
    setenv("TMPDIR", "missing", 1);
    assert_null(from_bytes(bytes, size));
    assert_contains(psc_last_error(), "set TMPDIR");

    assert_ok(mkdir("missing", 0700));
    psc_recording *opened = from_bytes(bytes, size), *copy = psc_recording_filter_label(opened, "");
    assert_ok(rmdir("missing")); /* its files have no names */
    unsetenv("TMPDIR");
    assert_int_equal(psc_recording_describe(copy)->last_time, 50000);
    assert_int_equal(psc_recording_describe(copy)->samples, 50000);
    free(bytes);
    psc_recording_free(made);
    psc_recording_free(opened);
    psc_recording_free(copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_recording_survives_both_forms),
        cmocka_unit_test(mappings_and_tasks_survive),
        cmocka_unit_test(a_formula_survives_a_file_and_a_callback_survives_a_filter),
        cmocka_unit_test(a_file_cut_anywhere_yields_what_is_whole),
        cmocka_unit_test(our_pipe_form_is_known_to_be_cut_even_between_records),
        cmocka_unit_test(damage_is_reported_with_its_offset),
        cmocka_unit_test(unknown_records_and_samples_of_unknown_events_are_skipped),
        cmocka_unit_test(what_is_not_a_recording_is_refused_with_the_reason),
        cmocka_unit_test(a_file_that_shrinks_ends_the_cursor_with_an_error),
        cmocka_unit_test(a_file_that_was_never_finished_has_its_rounds_names_and_labels),
        cmocka_unit_test(a_failed_write_leaves_the_old_file),
        cmocka_unit_test(a_long_stream_goes_to_the_temporary_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
