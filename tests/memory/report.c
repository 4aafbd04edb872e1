/* Mapping and the report: on constructed PEBS samples, and on the kernel's page faults and watchpoints. */
#include "mapping.h"

#include "base/clock.h"
#include "memory/analyzer.h"

#include <asm/perf_regs.h>
#include <inttypes.h>
#include <math.h>

enum { OTHER_PROCESS = INT32_MAX };

#define LOAD (PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(SNOOP, NONE))
#define L1_LOAD \
    (LOAD | PERF_MEM_S(LVL, L1) | PERF_MEM_S(TLB, HIT) | PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, L2))
#define RAM_LOAD (LOAD | PERF_MEM_S(LVL, REM_RAM1) | PERF_MEM_S(TLB, MISS) | PERF_MEM_S(TLB, L2))
#define MODIFIED_LOAD \
    (PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, L3) | PERF_MEM_S(SNOOP, HITM))
#define STORE (PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, L1))

static struct fixture *begin_pebs(struct fixture *fixture)
{
    fake_begin(&fixture->fake, NULL);
    fake_event(&fixture->fake, "mem-loads",
               (struct perf_event_attr){.type = PERF_TYPE_RAW,
                                        .config = 0x1cd,
                                        .precise_ip = 2,
                                        .sample_period = 1,
                                        .use_clockid = 1,
                                        .clockid = CLOCK_MONOTONIC,
                                        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |
                                                       PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT});
    return fixture;
}

/* By default an L1 load by this process, now. */
static void add_samples(struct fixture *fixture, int count, struct fake_sample sample)
{
    const uint64_t time = sample.time;
    sample.pid = sample.pid ? sample.pid : (uint32_t)getpid();
    sample.data_src = sample.data_src ? sample.data_src : L1_LOAD;
    while (count-- > 0) {
        sample.time = time ? time : psc_now(CLOCK_MONOTONIC);
        fake_sample(&fixture->fake, sample);
    }
    usleep(1); /* what follows is later, however coarse the clock */
}

#define ADD(count, ...) add_samples(fixture, count, (struct fake_sample){__VA_ARGS__})
#define NODES(address, count, ...) \
    assert_ok(psc_analyzer_annotate_at(fixture->analyzer, fixture->node, address, count, \
                                       PSC_OPTS(psc_instance_options, __VA_ARGS__)))
#define SAMPLES(type, name) field_of(fixture, type, name)->samples

TEST(every_sample_is_on_a_field_or_accounted_for)
{
    struct fixture *fixture = begin_pebs(*state);
    NODES(0x1000, 2, .tag = NULL);
    ADD(1, .addr = 0xfff);
    ADD(2, .addr = 0x1000);
    ADD(3, .addr = 0x100f);
    ADD(4, .addr = 0x102f);
    ADD(5, .addr = 0x1030);
    ADD(7, .addr = 0);
    assert_ok(psc_builder_add_loss(fixture->fake.builder, 11, &(struct psc_record_origin){0}));
    const psc_memory_facts *facts = map_fake(fixture);
    assert_string_equal(facts->method, "pebs");
    assert_int_equal(SAMPLES("BinaryTreeNode", "value"), 2);
    assert_int_equal(SAMPLES("BinaryTreeNode", "left_child"), 3);
    assert_int_equal(SAMPLES("BinaryTreeNode", "right_child"), 4);
    assert_contains(written(fixture, NULL), "Samples: 22, of which 13 unattributed; 11 lost\n"
                                            "   9  41%  on a field, address from hardware\n"
                                            "   6  27%  no type or instance there\n"
                                            "   7  32%  no memory access\n");
}

TEST(tags_split_a_type_and_the_busiest_comes_first)
{
    struct fixture *fixture = begin_pebs(*state);
    NODES(0x1000, 1, .tag = "root");
    NODES(0x2000, 5, .tag = "leaf");
    NODES(0x3000, 1, .tag = "");
    NODES(0x4000, 2, .tag = "leaf");
    ADD(1, .addr = 0x1000);
    ADD(2, .addr = 0x2018);
    ADD(2, .addr = 0x4018);
    map_fake(fixture);
    const psc_type_usage *first = psc_memory_report_type(fixture->report, 0);
    assert_string_equal(first->name, "BinaryTreeNode::leaf");
    assert_int_equal(first->instances, 7);
    assert_int_equal(first->samples, 4);
    assert_string_equal(psc_memory_report_type(fixture->report, 1)->tag, "root");
    assert_string_equal(psc_memory_report_type(fixture->report, 2)->name, "BinaryTreeNode");
    assert_null(psc_memory_report_type(fixture->report, 3));

    assert_fails(
        psc_memory_report_write(fixture->report, stdout, PSC_OPTS(psc_output, .format = PSC_FORMAT_CSV)),
        EINVAL, "psc_output.select");
    assert_fails(psc_memory_report_write(fixture->report, stdout, PSC_OPTS(psc_output, .select = "Tree")),
                 ENOENT, "'Tree'");
    assert_null(strstr(written(fixture, PSC_OPTS(psc_output, .select = "BinaryTreeNode::root")), "leaf"));
}

TEST(instances_belong_to_a_process)
{
    struct fixture *fixture = begin_pebs(*state);
    NODES(0x1000, 1, .tag = "mine", .process_id = getpid());
    NODES(0x1000, 1, .tag = "theirs", .process_id = OTHER_PROCESS);
    NODES(0x1000, 9, .tag = "shared", .process_id = PSC_EVERY_PROCESS);
    ADD(1, .addr = 0x1000);
    ADD(2, .addr = 0x1000, .pid = OTHER_PROCESS);
    ADD(4, .addr = 0x1000, .pid = OTHER_PROCESS - 1);
    ADD(8, .addr = 0x1018);
    map_fake(fixture);
    assert_int_equal(SAMPLES("BinaryTreeNode::mine", "value"), 1);
    assert_int_equal(SAMPLES("BinaryTreeNode::theirs", "value"), 2);
    assert_int_equal(SAMPLES("BinaryTreeNode::shared", "value"), 12);
}

TEST(samples_of_only_other_processes_bring_a_warning)
{
    struct fixture *fixture = begin_pebs(*state);
    NODES(0x1000, 1, .tag = NULL);
    ADD(3, .addr = 0x1000, .pid = OTHER_PROCESS);
    assert_int_equal(map_fake(fixture)->unregistered, 3);
    assert_contains(written(fixture, NULL), "Warning: no sampled process has registered instances");
}

TEST(a_reused_address_goes_to_whoever_lived_there)
{
    struct fixture *fixture = begin_pebs(*state);
    ADD(1, .addr = 0x1008);
    NODES(0x1000, 1, .tag = "old");
    ADD(2, .addr = 0x1008);
    assert_ok(psc_analyzer_retire(fixture->analyzer, (void *)0x1000));
    assert_ok(psc_analyzer_retire(fixture->analyzer, (void *)0x1000));
    ADD(4, .addr = 0x1008);
    NODES(0x1008, 1, .tag = "new");
    ADD(8, .addr = 0x1008);
    ADD(16, .addr = 0x2000);
    NODES(0x2000, 1, .tag = "late");
    assert_int_equal(map_fake(fixture)->unregistered, 4);
    assert_int_equal(SAMPLES("BinaryTreeNode::old", "left_child"), 3);
    assert_int_equal(SAMPLES("BinaryTreeNode::new", "value"), 8);
    assert_int_equal(SAMPLES("BinaryTreeNode::late", "value"), 16);
    assert_contains(written(fixture, NULL), "matched no living instance, such as that of 0x1000");
}

TEST(the_retired_leave_memory_and_still_get_their_samples)
{
    enum { LIVING = 1000, GENERATIONS = 100 };
    struct fixture *fixture = begin_pebs(*state);
    for (uintptr_t generation = 0; generation < GENERATIONS; generation++) {
        for (uintptr_t address = 0x1000; address < 0x1000 + 32 * LIVING; address += 32) {
            assert_true(generation == 0 || psc_analyzer_retire(fixture->analyzer, (void *)address) == 0);
            NODES(address, 1, .tag = generation % 2 ? "odd" : "even");
        }
        ADD(1, .addr = 0x1000 + 32 * generation + (generation % 2 ? 8 : 16));
    }
    assert_in_range(fixture->analyzer->logs.items[0].entries.count, LIVING, 25 * LIVING);
    assert_int_equal(map_fake(fixture)->unattributed, 0);
    assert_int_equal(SAMPLES("BinaryTreeNode::odd", "left_child"), GENERATIONS / 2);
    assert_int_equal(SAMPLES("BinaryTreeNode::even", "right_child"), GENERATIONS / 2);
}

TEST(the_hottest_instances_are_found_in_arrays_and_outside)
{
    struct fixture *fixture = begin_pebs(*state);
    NODES(0x1000, UINT64_C(1) << 40, .tag = NULL);
    NODES(0x100, 1, .tag = NULL);
    for (int i = 0; i < 30; i++)
        ADD(1 + i, .addr = 0x1008 + 24 * (UINT64_C(1) << i));
    ADD(29, .addr = 0x110);
    map_fake(fixture);
    const psc_type_usage *type = psc_memory_report_type(fixture->report, 0);
    assert_int_equal(psc_type_usage_instance(type, 0)->address, 0x1000 + 24 * (UINT64_C(1) << 29));
    assert_int_equal(psc_type_usage_instance(type, 0)->samples, 30);
    assert_int_equal(psc_type_usage_instance(type, 1)->address, 0x100);
    assert_int_equal(psc_type_usage_instance(type, 9)->samples, 22);
    assert_null(psc_type_usage_instance(type, 10));
}

TEST(fields_name_the_functions_that_touch_them)
{
    struct fixture *fixture = begin_pebs(*state);
    fake_own_mappings(&fixture->fake, getpid());
    NODES(0x1000, 1, .tag = NULL);
    ADD(2, .addr = 0x1000, .ip = (uintptr_t)psc_analyzer_map);
    ADD(2, .addr = 0x1000, .ip = (uintptr_t)psc_analyzer_map + 1);
    ADD(5, .addr = 0x1000, .ip = (uintptr_t)psc_analyzer_new);
    ADD(1, .addr = 0x1008, .ip = 8);
    map_fake(fixture);
    const psc_field *value = field_of(fixture, "BinaryTreeNode", "value");
    assert_string_equal(psc_field_function_at(value, 0)->name, "psc_analyzer_new");
    assert_string_equal(psc_field_function_at(value, 1)->name, "psc_analyzer_map");
    assert_int_equal(psc_field_function_at(value, 1)->samples, 4);
    assert_contains(written(fixture, NULL), "  value                         5  psc_analyzer_new  ");
    assert_contains(written(fixture, NULL), "  left_child                    1  [unknown]\n");
    assert_null(strstr(written(fixture, PSC_OPTS(psc_output, .max_rows = 1)), "psc_analyzer_map"));
}

TEST(the_table_shows_holes_and_cache_lines)
{
    struct fixture *fixture = begin_pebs(*state);
    psc_type *type = psc_analyzer_add_type(fixture->analyzer, "wide", 200);
    assert_ok(psc_type_add_member(type, "a", 0, 4));
    assert_ok(psc_type_add_member(type, "b", 64, 130));
    assert_ok(psc_analyzer_annotate_at(fixture->analyzer, type, 0x1000, 1, NULL));
    ADD(3, .addr = 0x1004, .data_src = PERF_MEM_S(OP, NA));
    map_fake(fixture);
    assert_contains(written(fixture, NULL), "DataType wide (200B) {\n"
                                            "                              samples\n"
                                            "    0:   a (4B)                     0\n"
                                            "    4:   /* unknown */ (60B)        3\n"
                                            "         --- cache line 1 ---\n"
                                            "   64:   b (130B)                   0\n"
                                            "         --- cache line 3 began 2B ago ---\n"
                                            "  194:   /* unknown */ (6B)         0\n"
                                            "}\n");
}

TEST(intel_s_figures_have_intel_s_columns)
{
    struct fixture *fixture = begin_pebs(*state);
    NODES(0x1000, 1, .tag = NULL);
    ADD(3, .addr = 0x1000, .weight = 5 | UINT64_C(10) << 32);
    ADD(1, .addr = 0x1000, .data_src = RAM_LOAD, .weight = 400 | UINT64_C(420) << 32);
    ADD(2, .addr = 0x1000, .data_src = STORE, .weight = UINT64_C(7) << 32);
    map_fake(fixture);
    const char *table = written(fixture, NULL);
    assert_contains(
        table,
        "samples | count | cache  instr. | L1d  LFB  L2  L3 | local  remote | hit  miss | count |  instr.\n");
    assert_contains(
        table,
        "      6 |     4 |   104     113 |   3    0   0   0 |     0       1 |   3     1 |     2 |       7\n");
    assert_contains(written(fixture, PSC_OPTS(psc_output, .format = PSC_FORMAT_CSV)),
                    "name,offset,size,samples,loads-count,loads-latency-cache,loads-latency-instruction,"
                    "loads-cache-hits-l1d,loads-cache-hits-l2,loads-cache-hits-l3,loads-cache-hits-mhb,"
                    "loads-ram-local,loads-ram-remote,loads-tlb-dtlb,loads-tlb-stlb,loads-tlb-miss,"
                    "software-prefetches-count,");
    const char *csv = written(
        fixture, PSC_OPTS(psc_output, .format = PSC_FORMAT_CSV, .delimiter = ';', .exclude_header = true));
    assert_ptr_equal(strstr(csv, "value;0;8;6;4;103.75;112.5;3;0;0;0;0;1;3;;1;0;;;0;0;0;0;0;0;0;;0;2;7\n"),
                     csv);
    assert_true(isnan(field_of(fixture, "BinaryTreeNode", "left_child")->loads->cache_latency));
}

#ifdef __x86_64__
__asm__(".type load_left, @function\nload_left: mov 8(%rdi), %rax\nafter_load: ret\n.size load_left, . - "
        "load_left");
extern const char load_left[], after_load[];
#endif

#ifdef __x86_64__
static void add_timer(struct fixture *fixture, uint64_t values)
{
    fake_event(&fixture->fake, "cpu-clock",
               (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                        .sample_period = 100000,
                                        .use_clockid = 1,
                                        .clockid = CLOCK_MONOTONIC,
                                        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER | values,
                                        .sample_regs_user = 1 << PERF_REG_X86_DI});
    fake_own_mappings(&fixture->fake, getpid());
}
#endif

/* 40 samples of 40 ms in all, so that each millisecond is one. */
TEST(a_timer_s_samples_count_by_their_cpu_time)
{
#ifdef __x86_64__
    struct fixture *fixture = *state;
    const uintptr_t ip = (uintptr_t)after_load;
    fake_begin(&fixture->fake, NULL);
    add_timer(fixture, PERF_SAMPLE_PERIOD);
    NODES(0x1000, 1, .tag = "short");
    NODES(0x2000, 1, .tag = "long");
    ADD(20, .ip = ip, .period = 250000, .user_registers = (uint64_t[]){0x1000});
    ADD(5, .ip = ip, .period = 4000000, .user_registers = (uint64_t[]){0x2000});
    ADD(10, .misc = PERF_RECORD_MISC_KERNEL, .period = 1200000);
    ADD(5, .ip = 0x10, .period = 600000, .user_registers = (uint64_t[]){0});
    const psc_memory_facts *facts = map_fake(fixture);
    const psc_type_usage *first = psc_memory_report_type(fixture->report, 0),
                         *second = psc_memory_report_type(fixture->report, 1);
    assert_string_equal(first->tag, "long");
    assert_int_equal(first->samples, 20);
    assert_int_equal(psc_type_usage_find_field(first, "left_child")->loads->count, 20);
    assert_int_equal(psc_type_usage_instance(first, 0)->samples, 20);
    assert_int_equal(second->samples, 5);
    assert_int_equal(facts->no_access, 12);
    assert_int_equal(facts->unresolved, 3);
    assert_int_equal(facts->samples, 40);
#else
    (void)state;
    skip_because("the load is written in x86-64 assembly");
#endif
}

/* Random addresses take 17 of 21 steps one way once in 140 times. A stream this slow would not wait. */
TEST(a_few_steps_that_mostly_agree_are_no_stream)
{
#ifdef __x86_64__
    struct fixture *fixture = *state;
    fake_begin(&fixture->fake, NULL);
    add_timer(fixture, 0);
    NODES(0x1000, 10000000, .tag = NULL);
    const uint64_t start = psc_now(CLOCK_MONOTONIC);
    uint64_t node = 0;
    for (uint64_t i = 0; i < 22; i++) {
        node = i % 5 == 4 ? node - 17000 : node + 50000;
        ADD(1, .ip = (uintptr_t)after_load, .time = start + i * 2000000,
            .user_registers = (uint64_t[]){0x1000 + 24 * node});
    }
    assert_int_equal(map_fake(fixture)->memory_bound, 22);
#else
    (void)state;
    skip_because("the load is written in x86-64 assembly");
#endif
}

TEST(beside_a_timer_the_hardware_adds_its_figures_and_no_samples)
{
#ifdef __x86_64__
    struct fixture *fixture = begin_pebs(*state);
    add_timer(fixture, 0);
    NODES(0x1000, 1, .tag = NULL);
    ADD(7, .event = 1, .ip = (uintptr_t)after_load, .user_registers = (uint64_t[]){0x1000});
    ADD(3, .addr = 0x1008, .ip = (uintptr_t)load_left, .data_src = RAM_LOAD, .weight = 400);
    ADD(2, .addr = 0);
    const psc_memory_facts *facts = map_fake(fixture);
    const psc_field *left = field_of(fixture, "BinaryTreeNode", "left_child");
    assert_string_equal(facts->method, "pebs");
    assert_true(facts->measures_time && facts->samples == 7 && facts->unattributed == 0);
    assert_true(left->samples == 7 && left->loads->count == 3 && left->loads->cache_latency == 400);
    assert_null(strstr(written(fixture, NULL), "added up"));
#else
    (void)state;
    skip_because("the load is written in x86-64 assembly");
#endif
}

TEST(names_stay_text_in_every_format)
{
    struct fixture *fixture = begin_pebs(*state);
    psc_type *type = psc_analyzer_add_type(fixture->analyzer, "a\"</script>\n", 8);
    assert_ok(psc_type_add_member(type, "=1,2", 0, 8));
    assert_ok(psc_analyzer_annotate_at(fixture->analyzer, type, 0x1000, 1, NULL));
    map_fake(fixture);
    assert_contains(written(fixture, NULL), "DataType a\"</script>? (8B)");
    assert_contains(written(fixture, PSC_OPTS(psc_output, .format = PSC_FORMAT_CSV)), "\n\"'=1,2\",0,8,0,");
    assert_contains(written(fixture, PSC_OPTS(psc_output, .format = PSC_FORMAT_HTML)),
                    "\"a\\\"\\u003c/script>");
}

/* The samples come in turn, four times round. */
#define TAKE_TURNS(...) \
    for (int round = 0; round < 4; round++) \
    add_each(fixture, (struct fake_sample[]){__VA_ARGS__, {0}})

static void add_each(struct fixture *fixture, const struct fake_sample *samples)
{
    while (samples->addr)
        add_samples(fixture, 1, *samples++);
}

TEST(sharing_is_false_true_or_none)
{
    struct fixture *fixture = begin_pebs(*state);
    NODES(0x1000, 100, .tag = NULL);
    ADD(10, .addr = 0x1000, .tid = 1, .data_src = STORE); /* the hardware saw the transfers */
    ADD(4, .addr = 0x1008, .tid = 2, .data_src = MODIFIED_LOAD);
    ADD(1, .addr = 0x1008, .tid = 2);
    TAKE_TURNS({.addr = 0x1040, .tid = 1, .data_src = STORE}, {.addr = 0x1040, .tid = 2});
    TAKE_TURNS({.addr = 0x1080, .tid = 1, .data_src = STORE}, {.addr = 0x1080, .tid = 2},
               {.addr = 0x10b8, .tid = 3});
    TAKE_TURNS({.addr = 0x10c0, .tid = 1}, {.addr = 0x10c8, .tid = 2}); /* no writer */
    TAKE_TURNS({.addr = 0x1100, .tid = 1, .data_src = STORE},
               {.addr = 0x1108, .tid = 4, .pid = OTHER_PROCESS});
    TAKE_TURNS({.addr = 0x9000, .tid = 1, .data_src = STORE}, {.addr = 0x9008, .tid = 2}); /* no instance */
    ADD(9, .addr = 0x1140, .tid = 1, .data_src = STORE); /* one after the other */
    ADD(9, .addr = 0x1148, .tid = 2, .data_src = STORE);
    map_fake(fixture);
    const char *table = written(fixture, NULL);
    assert_contains(
        table, "Cache line 0x1000: false sharing by 2 threads, 15 samples\n"
               "  thread  offset  type            field       reads  writes  modified hits  source\n"
               "       1       0  BinaryTreeNode  value           0      10              0  [unknown]\n"
               "       2       8  BinaryTreeNode  left_child      5       0              4  [unknown]\n");
    assert_contains(table, "Cache line 0x1040: true sharing by 2 threads, 8 samples\n");
    assert_contains(table, "Cache line 0x1080: false and true sharing by 3 threads, 12 samples\n");
    assert_int_equal(psc_memory_report_shared_line(fixture->report, 0)->modified_hits, 4);
    assert_null(psc_memory_report_shared_line(fixture->report, 3));
}

TEST(a_neighbour_that_is_not_registered_shares)
{
    struct fixture *fixture = begin_pebs(*state);
    NODES(0x2000, 1, .tag = NULL);
    TAKE_TURNS({.addr = 0x2000, .tid = 1}, {.addr = 0x2030, .tid = 2, .data_src = STORE});
    map_fake(fixture);
    const psc_shared_line *line = psc_memory_report_shared_line(fixture->report, 0);
    assert_non_null(line);
    assert_int_equal(line->address, 0x2000);
    assert_null(psc_shared_line_access(line, 1)->field);
}

TEST(a_line_can_have_very_many_threads)
{
    enum { THREADS = 30000 };
    struct fixture *fixture = begin_pebs(*state);
    NODES(0x1000, 1, .tag = NULL);
    for (uint32_t i = 0; i < 2 * THREADS; i++)
        fake_sample(
            &fixture->fake,
            (struct fake_sample){
                .pid = getpid(), .tid = 1 + i % THREADS, .time = 1 + i, .addr = 0x1000, .data_src = STORE});
    map_fake(fixture);
    const psc_shared_line *line = psc_memory_report_shared_line(fixture->report, 0);
    assert_non_null(line);
    assert_int_equal(line->threads, THREADS);
    assert_true(line->is_true_sharing && !line->is_false_sharing);
}

static void assert_not_mapped(struct fixture *fixture, int code, const char *part)
{
    psc_recording *recording = fake_finish(&fixture->fake);
    assert_fails(psc_analyzer_map(fixture->analyzer, recording) ? 0 : -errno, code, part);
    psc_recording_free(recording);
}

TEST(what_cannot_be_mapped_says_why)
{
    struct fixture *fixture = *state;
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .sample_period = 1, .sample_type = PERF_SAMPLE_IP};
    fake_begin(&fixture->fake, NULL);
    fake_event(&fixture->fake, "cpu-clock", attr);
    assert_not_mapped(fixture, EINVAL, "trigger \"memory\"");

    attr.sample_type |= PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = 1;
    fake_begin(&fixture->fake, &(struct fake_setup){.architecture = "riscv64"});
    fake_event(&fixture->fake, "cpu-clock", attr);
    assert_not_mapped(fixture, ENOTSUP, "x86-64");

    NODES(0x1000, 2, .tag = NULL);
    NODES(0x1010, 1, .tag = NULL);
    assert_not_mapped(begin_pebs(fixture), EINVAL, "overlap");

    assert_ok(psc_analyzer_retire(fixture->analyzer, (void *)0x1000));
    fake_begin(&fixture->fake, NULL);
    fake_event(&fixture->fake, "page-faults",
               (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                        .config = PERF_COUNT_SW_PAGE_FAULTS,
                                        .sample_period = 1,
                                        .sample_type = PERF_SAMPLE_ADDR});
    assert_not_mapped(fixture, EINVAL, "another clock");
}

static psc_sampler *address_sampler(const char *trigger)
{
    psc_sampler *sampler = psc_sampler_new(NULL);
    assert_made(sampler);
    assert_ok(psc_sampler_trigger(sampler, trigger, PSC_OPTS(psc_trigger, .period = 1)));
    assert_ok(psc_sampler_values(sampler, PSC_LOGICAL_MEMORY_ADDRESS | PSC_LOGICAL_INSTRUCTION_POINTER));
    return sampler;
}

static const psc_memory_facts *stop_and_map(struct fixture *fixture, psc_sampler *sampler)
{
    assert_ok(psc_sampler_stop(sampler));
    psc_recording *recording = psc_sampler_result(sampler);
    psc_sampler_free(sampler);
    return map_recording(fixture, recording);
}

TEST(page_faults_map_with_the_lifetimes_of_a_real_run)
{
    struct fixture *fixture = *state;
    const size_t page = (size_t)getpagesize();
    char *pages = map_fresh_pages(30);
    psc_type *type = psc_analyzer_add_type(fixture->analyzer, "page", page);
    assert_ok(psc_type_add_member(type, "bytes", 0, page));
    psc_sampler *sampler = address_sampler("page-faults");
    assert_ok(psc_sampler_start(sampler));
    assert_ok(psc_analyzer_annotate(fixture->analyzer, type, pages, 30, "first"));
    touch_pages(pages, 10);
    assert_ok(psc_analyzer_retire(fixture->analyzer, pages));
    touch_pages(pages + 10 * page, 5);
    assert_ok(psc_analyzer_annotate(fixture->analyzer, type, pages, 30, "second"));
    touch_pages(pages + 15 * page, 15);
    assert_string_equal(stop_and_map(fixture, sampler)->method, "page-faults");
    unmap_pages(pages, 30);
    assert_int_equal(SAMPLES("page::first", "bytes"), 10);
    assert_int_equal(SAMPLES("page::second", "bytes"), 15);
    assert_int_equal(field_of(fixture, "page::first", "bytes")->stores->count, PSC_UNKNOWN);
}

TEST(watchpoints_map)
{
    static volatile uint64_t node[3];
    struct fixture *fixture = *state;
    char name[64];
    snprintf(name, sizeof name, "mem:%#" PRIxPTR "/8:w", (uintptr_t)&node[1]);
    NODES((uintptr_t)node, 1, .tag = NULL);
    psc_sampler *sampler = address_sampler(name);
    if (psc_sampler_start(sampler) < 0) {
        psc_sampler_free(sampler);
        skip_because(psc_last_error());
    }
    for (int i = 0; i < 50; i++)
        node[1] = node[2] = 1;
    assert_string_equal(stop_and_map(fixture, sampler)->method, "watchpoint");
    assert_int_equal(field_of(fixture, "BinaryTreeNode", "left_child")->stores->count, 50);
    assert_int_equal(SAMPLES("BinaryTreeNode", "right_child"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_ANALYZER(every_sample_is_on_a_field_or_accounted_for),
        WITH_ANALYZER(tags_split_a_type_and_the_busiest_comes_first),
        WITH_ANALYZER(instances_belong_to_a_process),
        WITH_ANALYZER(samples_of_only_other_processes_bring_a_warning),
        WITH_ANALYZER(a_reused_address_goes_to_whoever_lived_there),
        WITH_ANALYZER(the_retired_leave_memory_and_still_get_their_samples),
        WITH_ANALYZER(the_hottest_instances_are_found_in_arrays_and_outside),
        WITH_ANALYZER(fields_name_the_functions_that_touch_them),
        WITH_ANALYZER(the_table_shows_holes_and_cache_lines),
        WITH_ANALYZER(intel_s_figures_have_intel_s_columns),
        WITH_ANALYZER(a_timer_s_samples_count_by_their_cpu_time),
        WITH_ANALYZER(a_few_steps_that_mostly_agree_are_no_stream),
        WITH_ANALYZER(beside_a_timer_the_hardware_adds_its_figures_and_no_samples),
        WITH_ANALYZER(names_stay_text_in_every_format),
        WITH_ANALYZER(sharing_is_false_true_or_none),
        WITH_ANALYZER(a_neighbour_that_is_not_registered_shares),
        WITH_ANALYZER(a_line_can_have_very_many_threads),
        WITH_ANALYZER(what_cannot_be_mapped_says_why),
        WITH_ANALYZER(page_faults_map_with_the_lifetimes_of_a_real_run),
        WITH_ANALYZER(watchpoints_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
