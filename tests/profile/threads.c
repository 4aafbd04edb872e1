/* Opening and reading a recording on several threads gives what one thread gives. */
#include "recording/record.h"
#include "support/records.h"
#include "support/testing.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define TEXT UINT64_C(0xffffffff81000000)

enum { SAMPLES = 40000, FUNCTIONS = 8, RINGS = 3, BURST = 500 };

/* Stack contents that look like a row of records, so that a thread's guess of where one begins is wrong. */
static uint64_t decoy[16];

static void add_sample(struct fake *fake, unsigned index, unsigned *seed)
{
    const unsigned ring = index / BURST % RINGS, round = index / (BURST * RINGS);
    uint64_t chain[8] = {PERF_CONTEXT_KERNEL};
    const size_t depth = 1 + (size_t)rand_r(seed) % 6;
    for (size_t i = 1; i <= depth; i++)
        chain[i] = TEXT + 0x100 * (1 + (uint64_t)rand_r(seed) % FUNCTIONS) + 8;
    fake_sample(fake, (struct fake_sample){.event = index % 7 == 0,
                                           .misc = PERF_RECORD_MISC_KERNEL,
                                           .pid = 5,
                                           .tid = 5 + ring,
                                           .ip = chain[1],
                                           .time = 10 + (uint64_t)round * BURST + index % BURST,
                                           .period = 1 + index % 5,
                                           .callchain = chain,
                                           .callchain_count = depth + 1,
                                           .stack = decoy,
                                           .stack_size = round % 2 ? sizeof decoy : 0});
}

/* Rings whose times overlap and tie, and threads that change their names and labels as it goes. */
static void save_example(const char *path)
{
    const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN |
                                                        PERF_SAMPLE_PERIOD | PERF_SAMPLE_STACK_USER,
                                         .sample_period = 1};
    const psc_mapping kernel = {.path = "[kernel.kallsyms]_text",
                                .address = TEXT,
                                .length = 0x1000,
                                .file_offset = TEXT,
                                .protection = PROT_EXEC,
                                .process_id = -1};
    for (size_t i = 0; i < sizeof decoy / sizeof *decoy; i++)
        decoy[i] = UINT64_C(8) << 48 | RECORD_FINISHED_ROUND;
    write_file("kallsyms", "ffffffff81000000 T _text\nffffffff81000100 T a\nffffffff81000300 T b\n"
                           "ffffffff81000500 T c\nffffffff81000700 T d\n");
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_event(&fake, "cycles", attr);
    fake_event(&fake, "misses", attr);
    assert_ok(psc_builder_add_mapping(fake.builder, &kernel, 0));
    unsigned seed = 1;
    for (unsigned i = 0; i < SAMPLES; i++) {
        const uint64_t time = 10 + i / RINGS;
        const char name[] = {(char)('A' + i / 3000), '\0'};
        const psc_task task = {.change = PSC_TASK_NAME, .name = name, .process_id = 5, .thread_id = 6};
        if (i % 3000 == 0) {
            assert_ok(psc_builder_add_task(fake.builder, &task, time));
            assert_ok(psc_builder_add_label(fake.builder, 7, time, name));
        }
        add_sample(&fake, i, &seed);
    }
    psc_recording *recording = fake_finish(&fake);
    assert_true(psc_recording_describe(recording)->bytes > 5 << 20); /* or there would be one part */
    assert_ok(psc_recording_save(recording, path));
    psc_recording_free(recording);
}

static psc_recording *open_with(const char *path, uint32_t threads)
{
    FILE *in = fopen(path, "re");
    assert_made(in);
    psc_recording *recording =
        psc_recording_read(in, PSC_OPTS(psc_recording_options, .max_threads = threads));
    assert_made(recording);
    fclose(in);
    return recording;
}

static char *text_with(const char *path, uint32_t threads, psc_format format)
{
    psc_recording *recording = open_with(path, threads);
    const psc_pass_options pass = {.size = sizeof pass,
                                   .symbols = PSC_OPTS(psc_symbols_options, .kallsyms = "kallsyms"),
                                   .max_threads = threads};
    struct capture capture;
    FILE *out = capture_begin(&capture);
    const psc_recording_facts *facts = psc_recording_describe(recording);
    fprintf(out, "%lu %lu %lu %lu %s\n", facts->samples, facts->bytes, facts->first_time, facts->last_time,
            facts->is_truncated ? psc_recording_warning(recording, 0) : "");
    if (format == PSC_FORMAT_JSON) {
        psc_profile *profile = psc_profile_new(
            recording, PSC_OPTS(psc_profile_options, .pass = &pass, .keys = "command,label,function"));
        assert_ok(psc_profile_write(profile, out, PSC_OPTS(psc_output, .format = format)));
        psc_profile_free(profile);
    } else {
        const uint64_t values = PSC_TIMESTAMP | PSC_THREAD_ID | PSC_LABEL | PSC_SYMBOL;
        assert_ok(psc_recording_write(
            recording, out, PSC_OPTS(psc_output, .format = format, .values = values, .pass = &pass)));
    }
    psc_recording_free(recording);
    return capture_end(&capture);
}

/* Returns the number of lines. */
static size_t assert_same_on_threads(const char *path, psc_format format)
{
    char *expected = text_with(path, 1, format);
    for (uint32_t threads = 2; threads <= 5; threads += 3) {
        char *text = text_with(path, threads, format);
        assert_true(strcmp(text, expected) == 0);
        free(text);
    }
    size_t lines = 0;
    for (const char *at = expected; *at; at++)
        lines += *at == '\n';
    free(expected);
    return lines;
}

TEST(output_is_the_same_for_any_number_of_threads)
{
    save_example("whole.data");
    assert_int_equal(assert_same_on_threads("whole.data", PSC_FORMAT_CSV), 2 + SAMPLES);
    assert_true(assert_same_on_threads("whole.data", PSC_FORMAT_FOLDED) > 1000);
    assert_true(assert_same_on_threads("whole.data", PSC_FORMAT_JSON) > 100);
}

TEST(threads_that_read_past_damage_add_nothing)
{
    static const char zeros[4096];
    save_example("damaged.data");
    const int fd = open("damaged.data", O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(fd, zeros, sizeof zeros, 3 << 20), sizeof zeros);
    close(fd);
    psc_recording *one = open_with("damaged.data", 1), *five = open_with("damaged.data", 5);
    assert_true(psc_recording_describe(five)->is_truncated);
    assert_in_range(psc_recording_describe(five)->samples, SAMPLES / 4, SAMPLES * 3 / 4);
    assert_int_equal(psc_recording_describe(five)->samples, psc_recording_describe(one)->samples);
    assert_string_equal(psc_recording_warning(five, 0), psc_recording_warning(one, 0));
    psc_recording_free(one);
    psc_recording_free(five);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_is_the_same_for_any_number_of_threads),
        cmocka_unit_test(threads_that_read_past_damage_add_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
