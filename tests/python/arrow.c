/* The Arrow stream as a C consumer sees it, from records whose bits are set by hand. */
#include "support/records.h"
#include "support/testing.h"

#define BIT(number) (UINT64_C(1) << (number))

struct reader {
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
};

/* Finishes the recording and frees it, which the stream must survive. */
static void open_reader(struct reader *reader, struct fake *fake, const psc_output *output)
{
    psc_recording *recording = fake_finish(fake);
    *reader = (struct reader){0};
    assert_ok(psc_recording_columns(recording, output, &reader->stream));
    psc_recording_free(recording);
    assert_ok(reader->stream.get_schema(&reader->stream, &reader->schema));
    assert_string_equal(reader->schema.format, "+s");
}

/* Returns its rows, or 0 at the end. */
static int64_t next_batch(struct reader *reader)
{
    if (reader->batch.release)
        reader->batch.release(&reader->batch);
    assert_ok(reader->stream.get_next(&reader->stream, &reader->batch));
    return reader->batch.release ? reader->batch.length : 0;
}

static void close_reader(struct reader *reader)
{
    reader->stream.release(&reader->stream);
    reader->schema.release(&reader->schema);
    if (reader->batch.release)
        reader->batch.release(&reader->batch);
    assert_true(!reader->stream.release && !reader->schema.release && !reader->batch.release);
}

static struct ArrowArray *column(const struct reader *reader, const char *name, const char *format)
{
    int64_t i = 0;
    while (strcmp(reader->schema.children[i]->name, name) != 0)
        assert_true(++i < reader->schema.n_children);
    assert_string_equal(reader->schema.children[i]->format, format);
    assert_int_equal(reader->batch.children[i]->length, reader->batch.length);
    return reader->batch.children[i];
}

static bool bit(const struct ArrowArray *array, size_t buffer, size_t row)
{
    return ((const uint8_t *)array->buffers[buffer])[row / 8] >> row % 8 & 1;
}

static uint64_t number(const struct ArrowArray *array, size_t row)
{
    assert_true(!array->null_count || bit(array, 0, row));
    return ((const uint64_t *)array->buffers[1])[row];
}

static void expect_text(const struct ArrowArray *array, size_t row, const char *expected)
{
    assert_true(bit(array, 0, row));
    const int32_t *offsets =
        (const int32_t *)array->dictionary->buffers[1] + ((const int32_t *)array->buffers[1])[row];
    assert_int_equal(offsets[1] - offsets[0], strlen(expected));
    assert_memory_equal((const char *)array->dictionary->buffers[2] + offsets[0], expected, strlen(expected));
}

TEST(addresses_keep_all_bits_and_unknowns_are_null)
{
    const uint64_t chain[] = {PERF_CONTEXT_USER, 0x10, 0x20};
    struct fake fake;
    struct reader reader;
    fake_begin(&fake, NULL);
    fake_sample(&fake, (struct fake_sample){
                           .time = 1, .addr = UINT64_MAX - 8, .callchain = chain, .callchain_count = 3});
    assert_ok(psc_builder_add_loss(fake.builder, 7, &(struct psc_record_origin){.time = 2}));
    fake_sample(&fake,
                (struct fake_sample){.time = 3, .misc = PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_EXACT_IP});
    open_reader(&reader, &fake, PSC_OPTS(psc_output, .all_columns = true));
    assert_int_equal(next_batch(&reader), 3);

    const struct ArrowArray *address = column(&reader, "logical_memory_address", "L");
    assert_int_equal(number(address, 0), UINT64_MAX - 8);
    assert_true(address->null_count == 2 && !bit(address, 0, 1) && !bit(address, 0, 2));
    const struct ArrowArray *exact = column(&reader, "is_instruction_pointer_exact", "b");
    assert_true(bit(exact, 0, 0) && !bit(exact, 1, 0) && !bit(exact, 0, 1) && bit(exact, 1, 2));
    const struct ArrowArray *mode = column(&reader, "mode", "i"), *loss = column(&reader, "loss_count", "L");
    expect_text(mode, 0, "user");
    assert_false(bit(mode, 0, 1));
    expect_text(mode, 2, "kernel");
    assert_true(number(loss, 0) == 0 && number(loss, 1) == 7);
    const struct ArrowArray *chains = column(&reader, "callchain", "+L");
    assert_memory_equal(chains->buffers[1], ((int64_t[]){0, 2, 2, 2}), 4 * sizeof(int64_t));
    assert_true(number(chains->children[0], 0) == 0x10 && number(chains->children[0], 1) == 0x20);
    assert_int_equal(next_batch(&reader), 0);
    close_reader(&reader);
}

TEST(counts_are_integers_and_what_is_scaled_is_real)
{
    const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_READ,
                                         .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID};
    struct fake fake;
    struct reader reader;
    fake_begin(&fake, NULL);
    fake_counted_event(&fake, "cycles", attr);
    fake_counted_event(&fake, "energy", attr);
    assert_ok(psc_builder_add_counter(fake.builder,
                                      &(struct psc_builder_counter){.name = "energy", .scale = 0.25}));
    assert_ok(psc_builder_add_counter(fake.builder, &(struct psc_builder_counter){.name = "cycles"}));
    fake_sample(&fake, (struct fake_sample){.read = (uint64_t[]){2, BIT(60) + 1, 1, 10, 2}, .read_count = 5});
    fake_sample(&fake, (struct fake_sample){.read = (uint64_t[]){1, 70, 1}, .read_count = 3});
    open_reader(&reader, &fake, PSC_OPTS(psc_output, .all_columns = true));
    assert_int_equal(next_batch(&reader), 2);
    assert_int_equal(number(column(&reader, "counter_cycles", "L"), 0), BIT(60) + 1);
    const struct ArrowArray *energy = column(&reader, "counter_energy", "g");
    assert_true(*(const double *)energy->buffers[1] == 2.5 && bit(energy, 0, 0) && !bit(energy, 0, 1));
    close_reader(&reader);
}

TEST(text_is_unchanged_but_for_bytes_that_are_not_utf8)
{
    static const char *const labels[] = {"=a,\"b\"", "x\xfe", "x\xff"};
    struct fake fake;
    struct reader reader;
    fake_begin(&fake, NULL);
    for (uint32_t i = 0; i < 3; i++) {
        fake_sample(&fake, (struct fake_sample){.tid = i + 1, .time = 10});
        assert_ok(psc_builder_add_label(fake.builder, (pid_t)i + 1, 5, labels[i]));
    }
    open_reader(&reader, &fake, PSC_OPTS(psc_output, .values = PSC_LABEL));
    assert_int_equal(next_batch(&reader), 3);
    const struct ArrowArray *label = column(&reader, "label", "i");
    expect_text(label, 0, labels[0]);
    expect_text(label, 1, "x\xef\xbf\xbd");
    expect_text(label, 2, "x\xef\xbf\xbd");
    assert_int_equal(label->dictionary->length, 2);
    close_reader(&reader);
}

/* Room is first made for the samples alone, and here most rows are losses. */
TEST(batches_grow_and_end_at_their_limit)
{
    enum { ROWS = 1000, LIMIT = 450 };
    struct fake fake;
    struct reader reader;
    fake_begin(&fake, NULL);
    for (uint64_t row = 0; row < ROWS; row++) {
        if (row % 100 == 0)
            fake_sample(&fake, (struct fake_sample){.time = row + 1, .addr = row + 1});
        else
            assert_ok(psc_builder_add_loss(fake.builder, row, &(struct psc_record_origin){.time = row + 1}));
    }
    open_reader(&reader, &fake, PSC_OPTS(psc_output, .all_columns = true, .max_rows = LIMIT));
    for (size_t row = 0; row < ROWS; row++) {
        if (row % LIMIT == 0)
            assert_int_equal(next_batch(&reader), ROWS - row < LIMIT ? ROWS - row : LIMIT);
        assert_int_equal(number(column(&reader, "loss_count", "L"), row % LIMIT), row % 100 ? row : 0);
        assert_int_equal(bit(column(&reader, "logical_memory_address", "L"), 0, row % LIMIT), row % 100 == 0);
    }
    assert_int_equal(next_batch(&reader), 0);
    close_reader(&reader);
}

TEST(a_column_that_was_moved_out_outlives_the_rest)
{
    struct fake fake;
    struct reader reader;
    fake_begin(&fake, NULL);
    fake_sample(&fake, (struct fake_sample){.time = 1});
    open_reader(&reader, &fake, PSC_OPTS(psc_output, .all_columns = true));
    assert_int_equal(next_batch(&reader), 1);
    struct ArrowArray *source = column(&reader, "mode", "i"), moved = *source;
    source->release = NULL;
    close_reader(&reader);
    expect_text(&moved, 0, "user");
    moved.release(&moved);
}

TEST(the_rows_before_damage_arrive)
{
    struct fake fake;
    struct reader reader;
    struct ArrowArray rest;
    fake_begin(&fake, NULL);
    fake_event(&fake, "event",
               (struct perf_event_attr){.sample_type = PERF_SAMPLE_READ, .read_format = PERF_FORMAT_GROUP});
    fake_sample(&fake, (struct fake_sample){.read = (uint64_t[]){1, 5}, .read_count = 2}); /* 48 bytes */
    fake_sample(&fake, (struct fake_sample){.read = (uint64_t[]){BIT(61), 5}, .read_count = 2});
    open_reader(&reader, &fake, PSC_OPTS(psc_output, .all_columns = true));
    assert_int_equal(next_batch(&reader), 1);
    assert_int_equal(reader.stream.get_next(&reader.stream, &rest), EBADMSG);
    assert_contains(reader.stream.get_last_error(&reader.stream), "offset 48");
    close_reader(&reader);
}

TEST(a_refused_request_leaves_nothing_to_release)
{
    struct fake fake;
    struct ArrowArrayStream stream;
    fake_begin(&fake, NULL);
    fake_sample(&fake, (struct fake_sample){0});
    psc_recording *recording = fake_finish(&fake);
    assert_fails(psc_recording_columns(recording, PSC_OPTS(psc_output, .values = BIT(63)), &stream), EINVAL,
                 "does not know");
    assert_null(stream.release);
    assert_fails(psc_recording_columns(NULL, NULL, &stream), EINVAL, "recording is NULL");
    assert_fails(psc_recording_columns(recording, NULL, NULL), EINVAL, "stream is NULL");
    psc_recording_free(recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_keep_all_bits_and_unknowns_are_null),
        cmocka_unit_test(counts_are_integers_and_what_is_scaled_is_real),
        cmocka_unit_test(text_is_unchanged_but_for_bytes_that_are_not_utf8),
        cmocka_unit_test(batches_grow_and_end_at_their_limit),
        cmocka_unit_test(a_column_that_was_moved_out_outlives_the_rest),
        cmocka_unit_test(the_rows_before_damage_arrive),
        cmocka_unit_test(a_refused_request_leaves_nothing_to_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
