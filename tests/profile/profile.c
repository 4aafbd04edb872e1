/* Profiles of synthetic samples, whose functions come from a made-up list of kernel symbols. */
#include "profile/stack_tree.h"
#include "support/records.h"
#include "support/testing.h"

#include <sys/mman.h>

#define TEXT UINT64_C(0xffffffff81000000)

static const char kallsyms[] = "ffffffff81000000 T _text\n"
                               "ffffffff81000100 T a\n"
                               "ffffffff81000200 T b\n"
                               "ffffffff81000300 T c\n"
                               "ffffffff81000400 T =d;\"</script>&\x1b\xff\n";

static const psc_symbols_options names = {.size = sizeof names, .kallsyms = "kallsyms"};

#define OPTIONS(...) PSC_OPTS(psc_profile_options, .symbols = &names, __VA_ARGS__)

static void begin(struct fake *fake)
{
    const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN |
                                                        PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT,
                                         .freq = true,
                                         .sample_freq = 1000};
    const psc_mapping kernel = {.path = "[kernel.kallsyms]_text",
                                .address = TEXT,
                                .length = 0x1000,
                                .file_offset = TEXT,
                                .protection = PROT_EXEC,
                                .process_id = -1};
    write_file("kallsyms", kallsyms);
    fake_begin(fake, NULL);
    fake_event(fake, "cycles", attr);
    fake_event(fake, "misses", attr);
    fake_event(fake, "cycles", attr); /* as for a second type of core */
    assert_ok(psc_builder_add_mapping(fake->builder, &kernel, 0));
}

/* `stack` has a letter for each function, the outermost first. */
static void add(struct fake *fake, const char *stack, struct fake_sample sample)
{
    static uint64_t chain[4002] = {PERF_CONTEXT_KERNEL}, time;
    const size_t depth = strlen(stack);
    for (size_t i = 0; i < depth; i++)
        chain[depth - i] = TEXT + 0x100 * (uint64_t)(stack[i] - 'a' + 1) + 1 + time % 2;
    sample.misc = PERF_RECORD_MISC_KERNEL;
    sample.ip = chain[1];
    sample.time = ++time;
    sample.callchain = chain;
    sample.callchain_count = depth + 1;
    fake_sample(fake, sample);
}

static psc_recording *example(void)
{
    struct fake fake;
    begin(&fake);
    const psc_task named = {.change = PSC_TASK_NAME, .name = "worker", .process_id = 5, .thread_id = 5};
    const psc_task forked = {.change = PSC_TASK_FORK,
                             .process_id = 5,
                             .thread_id = 6,
                             .parent_process_id = 5,
                             .parent_thread_id = 5};
    assert_ok(psc_builder_add_task(fake.builder, &named, 0));
    assert_ok(psc_builder_add_task(fake.builder, &forked, 0));
    assert_ok(psc_builder_add_label(fake.builder, 6, 0, "query"));
    add(&fake, "ac", (struct fake_sample){.tid = 5, .period = 30, .weight = 7});
    add(&fake, "abab", (struct fake_sample){.tid = 5, .period = 10, .weight = 100});
    add(&fake, "ac", (struct fake_sample){.tid = 6, .period = 20, .weight = 3});
    add(&fake, "a", (struct fake_sample){.tid = 9, .period = 40, .weight = 5});
    add(&fake, "ab", (struct fake_sample){.event = 1, .tid = 5, .period = 2, .weight = 1});
    return fake_finish(&fake);
}

/* Frees `recording`, which the profile must outlive. */
static psc_profile *profile_of(psc_recording *recording, const psc_profile_options *options)
{
    psc_profile *profile = psc_profile_new(recording, options);
    assert_made(profile);
    psc_recording_free(recording);
    return profile;
}

static char *text_of(psc_recording *recording, const psc_profile_options *options, const psc_output *output)
{
    psc_profile *profile = profile_of(recording, options);
    struct capture capture;
    assert_ok(psc_profile_write(profile, capture_begin(&capture), output));
    psc_profile_free(profile);
    return capture_end(&capture);
}

static void assert_text(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

static char *folded(psc_recording *recording, const psc_profile_options *options)
{
    return text_of(recording, options, PSC_OPTS(psc_output, .format = PSC_FORMAT_FOLDED));
}

static void assert_function(const psc_function *function, const char *name, uint64_t self, uint64_t total)
{
    assert_string_equal(function->name, name);
    assert_int_equal(function->self, self);
    assert_int_equal(function->total, total);
}

TEST(functions_are_ranked_and_recursion_counts_once)
{
    psc_profile *profile = profile_of(example(), OPTIONS());
    assert_int_equal(psc_profile_event_at(profile, 0)->weight, 100);
    assert_int_equal(psc_profile_event_at(profile, 0)->function_count, 3);
    assert_function(psc_profile_function(profile, 0, 0), "c", 50, 50);
    assert_function(psc_profile_function(profile, 0, 1), "a", 40, 100);
    assert_function(psc_profile_function(profile, 0, 2), "b", 10, 10);
    assert_int_equal(psc_profile_function(profile, 0, 1)->total_samples, 4);
    assert_null(psc_profile_function(profile, 0, 3));

    assert_string_equal(psc_profile_event_at(profile, 1)->name, "misses");
    assert_function(psc_profile_function(profile, 1, 0), "b", 2, 2);
    assert_null(psc_profile_event_at(profile, 2));
    assert_null(psc_profile_function(profile, 2, 0));
    assert_null(psc_profile_warning(profile, 0));
    psc_profile_free(profile);
}

TEST(samples_weigh_their_period_one_or_their_latency)
{
    assert_text(folded(example(), OPTIONS(.event = "cycles")), "a 40\na;b;a;b 10\na;c 50\n");
    assert_text(folded(example(), OPTIONS(.event = "cycles", .weighting = PSC_WEIGH_SAMPLES)),
                "a 1\na;b;a;b 1\na;c 2\n");
    assert_text(folded(example(), OPTIONS(.event = "cycles", .weighting = PSC_WEIGH_LATENCY)),
                "a 5\na;b;a;b 100\na;c 10\n");
}

TEST(events_are_kept_apart)
{
    assert_text(folded(example(), OPTIONS()),
                "cycles;a 40\ncycles;a;b;a;b 10\ncycles;a;c 50\nmisses;a;b 2\n");
    assert_text(
        text_of(example(), OPTIONS(), PSC_OPTS(psc_output, .format = PSC_FORMAT_FOLDED, .select = "misses")),
        "a;b 2\n");
}

TEST(an_event_is_one_on_all_types_of_core)
{
    struct fake fake;
    begin(&fake);
    add(&fake, "a", (struct fake_sample){.event = 0, .period = 3});
    add(&fake, "a", (struct fake_sample){.event = 2, .period = 4});
    assert_text(folded(fake_finish(&fake), OPTIONS()), "a 7\n");
}

TEST(stacks_can_be_picked_by_label_and_split_by_command)
{
    assert_text(folded(example(), OPTIONS(.label = "query")), "a;c 20\n");
    assert_text(folded(example(), OPTIONS(.label = "", .event = "cycles")), "a 40\na;b;a;b 10\na;c 30\n");
    assert_text(folded(example(), OPTIONS(.event = "cycles", .by_command = true)),
                "[unnamed];a 40\nworker;a;b;a;b 10\nworker;a;c 50\n");
}

TEST(the_table_and_csv_show_the_top)
{
    assert_text(text_of(example(), OPTIONS(.event = "cycles"), PSC_OPTS(psc_output, .max_rows = 2)),
                "cycles: 4 samples, 100 events\n\n"
                "  self    total  samples  module    hottest line  function\n"
                "50.00%   50.00%        2  [kernel]                c\n"
                "40.00%  100.00%        1  [kernel]                a\n"
                "and 1 more, with 10.00%\n");
    assert_text(text_of(example(), OPTIONS(), PSC_OPTS(psc_output, .format = PSC_FORMAT_CSV, .max_rows = 1)),
                "event,function,module,self,total,unit,self_samples,total_samples,file,line,is_inlined\n"
                "cycles,c,[kernel],50,50,events,2,2,,,false\n"
                "misses,b,[kernel],2,2,events,1,1,,,false\n");
}

TEST(a_name_stays_text_in_every_format)
{
    const struct {
        psc_format format;
        const char *expected;
    } cases[] = {
        {PSC_FORMAT_TABLE, "=d;\"</script>&?\xef\xbf\xbd\n"},
        {PSC_FORMAT_FOLDED, "a;=d:\"</script>&?\xef\xbf\xbd 1\n"},
        {PSC_FORMAT_CSV, ",\"'=d;\"\"</script>&"},
        {PSC_FORMAT_JSON, "\"=d;\\\"\\u003c/script>&\\u001b"},
        {PSC_FORMAT_HTML, "\"=d;\\\"\\u003c/script>&\\u001b"},
        {PSC_FORMAT_SVG, ">=d;&#34;&#60;/script&#62;&#38;?"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct fake fake;
        begin(&fake);
        add(&fake, "ad", (struct fake_sample){.period = 1});
        char *text = text_of(fake_finish(&fake), OPTIONS(), PSC_OPTS(psc_output, .format = cases[i].format));
        assert_contains(text, cases[i].expected);
        free(text);
    }
}

TEST(boxes_of_the_flame_graph_are_as_wide_as_their_weight)
{
    /* The graph is 976 wide, after a margin of 12. */
    char *text =
        text_of(example(), OPTIONS(.event = "cycles"), PSC_OPTS(psc_output, .format = PSC_FORMAT_SVG));
    assert_contains(text, "<title>b (1 sample, 10.00%)</title><rect x=\"12.00\"");
    assert_contains(text, "<title>c (2 samples, 50.00%)</title><rect x=\"109.60\"");
    assert_contains(strstr(text, "<title>c"), "width=\"487.20\"");
    free(text);
}

TEST(a_very_deep_stack_is_whole)
{
    char stack[4001] = "";
    memset(stack, 'a', sizeof stack - 1);
    struct fake fake;
    begin(&fake);
    add(&fake, stack, (struct fake_sample){.period = 1});
    char *text = folded(fake_finish(&fake), OPTIONS());
    assert_int_equal(strlen(text), 4000 * strlen("a;") + strlen("1\n"));
    free(text);
}

TEST(a_callchain_at_the_kernels_limit_counts_as_truncated)
{
    char stack[PERF_MAX_STACK_DEPTH + 1] = "";
    memset(stack, 'a', PERF_MAX_STACK_DEPTH);
    struct fake fake;
    begin(&fake);
    add(&fake, stack, (struct fake_sample){.period = 1});
    add(&fake, stack + 1, (struct fake_sample){.period = 1});
    psc_profile *profile = profile_of(fake_finish(&fake), OPTIONS());
    assert_int_equal(psc_profile_event_at(profile, 0)->truncated, 1);
    assert_contains(psc_profile_warning(profile, 0), "1 of 2 stacks of cycles lack their outer callers");
    psc_profile_free(profile);
}

TEST(without_stacks_a_total_is_not_known)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_event(&fake, "cycles", (struct perf_event_attr){.sample_type = PERF_SAMPLE_IP, .sample_period = 1});
    fake_sample(&fake, (struct fake_sample){.ip = 1});
    char *text = text_of(fake_finish(&fake), NULL, NULL);
    assert_contains(text, "totals need a recording with call stacks");
    assert_contains(text, "100.00%      -  ");
    assert_contains(text, "100% of the samples are in code without a name");
    free(text);
}

TEST(many_random_stacks_each_keep_their_own_weight)
{
    enum { KINDS = 300, SAMPLES = 6000 };
    static char stacks[KINDS][41];
    unsigned weights[KINDS] = {0}, seed = 1;
    for (int i = 0; i < KINDS; i++) { /* a shared trunk, and then the number in binary */
        memset(stacks[i], 'c', (size_t)i % 30);
        for (int bit = 0; bit < 9; bit++)
            stacks[i][i % 30 + bit] = "ab"[i >> bit & 1];
    }
    struct fake fake;
    begin(&fake);
    for (int i = 0; i < SAMPLES; i++) {
        const int kind = i < KINDS ? i : rand_r(&seed) % KINDS;
        weights[kind] += (unsigned)i + 1;
        add(&fake, stacks[kind], (struct fake_sample){.tid = 1, .period = (uint64_t)i + 1});
    }

    char *text = folded(fake_finish(&fake), OPTIONS(.by_command = true));
    for (int i = 0; i < KINDS; i++) {
        char line[128] = "[unnamed]";
        for (const char *letter = stacks[i]; *letter; letter++)
            sprintf(line + strlen(line), ";%c", *letter);
        sprintf(line + strlen(line), " %u\n", weights[i]);
        assert_contains(text, line);
    }
    free(text);
}

TEST(more_stacks_than_are_remembered_lose_no_sample)
{
    enum { KINDS = 150000, DEPTH = 20 };
    struct psc_stack_tree tree = {0};
    assert_ok(psc_stack_tree_begin(&tree));
    for (uint32_t i = 0; i < 2 * KINDS; i++)
        assert_ok(psc_stack_tree_add(&tree, (uint32_t[DEPTH]){i % KINDS}, DEPTH, i % KINDS));
    assert_ok(psc_stack_tree_finish(&tree));

    assert_int_equal(tree.count, DEPTH + KINDS);
    for (size_t i = 0; i < tree.count; i++) {
        assert_int_equal(tree.items[i].samples, i < DEPTH ? 0 : 2);
        assert_int_equal(tree.items[i].weight, 2 * tree.items[i].site);
    }
    psc_stack_tree_release(&tree);
}

TEST(losses_are_shown)
{
    struct fake fake;
    begin(&fake);
    add(&fake, "a", (struct fake_sample){.period = 1});
    assert_ok(psc_builder_add_loss(fake.builder, 12, &(struct psc_record_origin){.time = 1}));
    char *text = text_of(fake_finish(&fake), OPTIONS(), NULL);
    assert_contains(text, "records lost: 12; times throttled: 0\n");
    free(text);
}

TEST(no_samples_is_no_error)
{
    for (psc_format format = PSC_FORMAT_TABLE; format <= PSC_FORMAT_HTML; format++) {
        struct fake fake;
        begin(&fake);
        char *text = text_of(fake_finish(&fake), NULL, PSC_OPTS(psc_output, .format = format));
        assert_int_equal(*text == '\0', format == PSC_FORMAT_FOLDED);
        free(text);
    }
}

static int try_profile(psc_recording *recording, const psc_profile_options *options)
{
    assert_null(psc_profile_new(recording, options));
    const int error = -errno;
    psc_recording_free(recording);
    return error;
}

TEST(what_is_not_there_is_an_error)
{
    assert_fails(try_profile(example(), OPTIONS(.event = "cycle")), ENOENT,
                 "the recording has cycles, misses");
    assert_fails(try_profile(example(), OPTIONS(.label = "quer")), ENOENT, "the label 'quer'");
    assert_fails(try_profile(example(), OPTIONS(.weighting = (psc_weighting)9)), EINVAL, "psc_weighting");
    assert_fails(try_profile(NULL, NULL), EINVAL, "no recording");

    struct fake fake;
    fake_begin(&fake, NULL);
    fake_sample(&fake, (struct fake_sample){.ip = 1});
    assert_fails(try_profile(fake_finish(&fake), OPTIONS(.weighting = PSC_WEIGH_LATENCY)), ENODATA,
                 "latency");

    begin(&fake);
    add(&fake, "a", (struct fake_sample){.period = INT64_MAX});
    add(&fake, "a", (struct fake_sample){.period = 1});
    assert_fails(try_profile(fake_finish(&fake), OPTIONS()), EOVERFLOW, "weigh by samples");
}

TEST(a_failed_write_is_reported)
{
    psc_profile *profile = profile_of(example(), OPTIONS());
    FILE *full = fopen("/dev/full", "we");
    assert_fails(psc_profile_write(profile, full, PSC_OPTS(psc_output, .format = PSC_FORMAT_PERF_DATA)),
                 EINVAL, "pprof");
    for (psc_format format = PSC_FORMAT_TABLE; format <= PSC_FORMAT_HTML; format++)
        assert_fails(psc_profile_write(profile, full, PSC_OPTS(psc_output, .format = format)), ENOSPC,
                     "space");
    fclose(full);
    psc_profile_free(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_ranked_and_recursion_counts_once),
        cmocka_unit_test(samples_weigh_their_period_one_or_their_latency),
        cmocka_unit_test(events_are_kept_apart),
        cmocka_unit_test(an_event_is_one_on_all_types_of_core),
        cmocka_unit_test(stacks_can_be_picked_by_label_and_split_by_command),
        cmocka_unit_test(the_table_and_csv_show_the_top),
        cmocka_unit_test(a_name_stays_text_in_every_format),
        cmocka_unit_test(boxes_of_the_flame_graph_are_as_wide_as_their_weight),
        cmocka_unit_test(a_very_deep_stack_is_whole),
        cmocka_unit_test(a_callchain_at_the_kernels_limit_counts_as_truncated),
        cmocka_unit_test(without_stacks_a_total_is_not_known),
        cmocka_unit_test(many_random_stacks_each_keep_their_own_weight),
        cmocka_unit_test(more_stacks_than_are_remembered_lose_no_sample),
        cmocka_unit_test(losses_are_shown),
        cmocka_unit_test(no_samples_is_no_error),
        cmocka_unit_test(what_is_not_there_is_an_error),
        cmocka_unit_test(a_failed_write_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
