/* Addresses to names, with synthetic records that describe this very program. */
#include "support/records.h"
#include "support/testing.h"
#include "symbol/demangle.h"
#include "symbol/resolver.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PID = 7, CHILD = 8, BASE = 0x10000000, LENGTH = 0x4000000 };

static int inner_line, outer_line;

__attribute__((noinline)) static uint64_t place_of_call(int *line, int number)
{
    *line = number;
    return (uintptr_t)__builtin_return_address(0) - 1;
}

__attribute__((always_inline)) static inline uint64_t inner(void)
{
    return place_of_call(&inner_line, __LINE__);
}

static volatile uint64_t last_place;

__attribute__((noinline)) static uint64_t outer(void)
{
    last_place = (outer_line = __LINE__, inner());
    return last_place;
}

static psc_symbols *symbols_of(struct fake *fake, const psc_symbols_options *options)
{
    psc_recording *recording = fake_finish(fake);
    psc_symbols *symbols = psc_symbols_new(recording, options);
    assert_made(symbols);
    psc_recording_free(recording);
    return symbols;
}

static psc_symbols *own_symbols(const psc_symbols_options *options)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_own_mappings(&fake, PID);
    return symbols_of(&fake, options);
}

static const psc_stack *resolve(psc_symbols *symbols, pid_t process, uint64_t time, uint64_t address)
{
    const psc_sample sample = {.kind = PSC_RECORD_SAMPLE,
                               .values = PSC_TIMESTAMP | PSC_THREAD_ID,
                               .process_id = process,
                               .timestamp = time};
    const psc_stack *stack = psc_symbols_resolve(symbols, &sample, address);
    assert_made(stack);
    return stack;
}

static const psc_frame *frame_at(psc_symbols *symbols, uint64_t address)
{
    return resolve(symbols, PID, 1, address)->frames[0];
}

/* Where outer() is in this program's file. */
static uint64_t offset_of_outer(void)
{
    psc_symbols *symbols = own_symbols(NULL);
    const uint64_t offset = frame_at(symbols, (uintptr_t)outer)->module_offset;
    psc_symbols_free(symbols);
    return offset;
}

static void begin(struct fake *fake)
{
    fake_begin(fake, NULL);
    fake_event(fake, "cpu-clock",
               (struct perf_event_attr){.sample_type = PERF_SAMPLE_IP, .sample_period = 1});
}

static void add_mapping(struct fake *fake, uint64_t time, psc_mapping mapping)
{
    mapping.address = mapping.address ? mapping.address : BASE;
    mapping.length = mapping.length ? mapping.length : LENGTH;
    mapping.protection = mapping.protection ? mapping.protection : PROT_EXEC;
    mapping.process_id = mapping.thread_id = mapping.process_id ? mapping.process_id : PID;
    assert_ok(psc_builder_add_mapping(fake->builder, &mapping, time));
}

static psc_symbols *symbols_of_mapping(psc_mapping mapping, const psc_symbols_options *options)
{
    struct fake fake;
    begin(&fake);
    add_mapping(&fake, 0, mapping);
    return symbols_of(&fake, options);
}

static struct psc_image own_image(void)
{
    struct psc_image image = {0};
    assert_ok(psc_image_open(&image, "/proc/self/exe"));
    const struct psc_image identity = {
        .build_id = image.build_id, .inode = image.inode, .generation = image.generation};
    psc_image_close(&image);
    return identity;
}

TEST(an_address_has_a_function_a_file_and_a_line)
{
    psc_symbols *symbols = own_symbols(NULL);
    const uint64_t address = outer();
    const psc_stack *stack = resolve(symbols, PID, 1, address);
    const psc_frame *frame = stack->frames[0];
    assert_int_equal(stack->count, 1);
    assert_string_equal(frame->function, "outer");
    assert_int_equal(frame->function_offset, address - (uintptr_t)outer);
    assert_contains(frame->module, "test_symbol_symbols");
    assert_contains(frame->file, "symbols.c");
    assert_int_equal(frame->line, inner_line);
    psc_symbols_free(symbols);
}

TEST(an_inlined_call_can_have_its_own_frame)
{
    psc_symbols *symbols = own_symbols(PSC_OPTS(psc_symbols_options, .inlined_frames = true));
    const psc_stack *stack = resolve(symbols, PID, 1, outer());
    assert_int_equal(stack->count, 2);
    assert_string_equal(stack->frames[0]->function, "inner");
    assert_int_equal(stack->frames[0]->line, inner_line);
    assert_true(stack->frames[0]->is_inlined);
    assert_string_equal(stack->frames[1]->function, "outer");
    assert_int_equal(stack->frames[1]->line, outer_line);
    assert_false(stack->frames[1]->is_inlined);
    psc_symbols_free(symbols);
}

TEST(a_plt_entry_is_named_after_its_target)
{
    struct psc_binary *binary = psc_binary_open("/proc/self/exe", NULL);
    GElf_Shdr plt;
    const bool has_plt = psc_image_section(&binary->image, ".plt.sec", &plt) ||
                         psc_image_section(&binary->image, ".plt", &plt);
    psc_binary_free(binary);
    if (!has_plt)
        skip_because("this program has no PLT");

    psc_symbols *symbols = symbols_of_mapping((psc_mapping){.path = "/proc/self/exe"}, NULL);
    int found = 0;
    for (uint64_t offset = 0; offset < plt.sh_size; offset++) {
        const char *name = frame_at(symbols, BASE + plt.sh_offset + offset)->function;
        found += name && strcmp(name, "mkfifo@plt") == 0;
    }
    assert_int_equal(found, 16);
    psc_symbols_free(symbols);
}

TEST(the_code_of_a_function_is_what_runs)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_own_mappings(&fake, PID);
    psc_recording *recording = fake_finish(&fake);
    struct psc_resolver *resolver = psc_resolver_new(recording, NULL);
    psc_cursor *cursor = psc_cursor_new(recording);
    psc_cursor_select(cursor, PSC_RESOLVER_KINDS);
    for (const psc_sample *record; (record = psc_cursor_next(cursor));)
        assert_ok(psc_resolver_update(resolver, record));

    struct psc_code code;
    assert_ok(psc_resolver_code(resolver, PID, outer(), &code));
    assert_string_equal(code.function, "outer");
    assert_int_equal(code.start, (uintptr_t)outer);
    assert_true(code.start + code.size > outer());
    assert_memory_equal(code.bytes, (const void *)(uintptr_t)outer, code.size);
    psc_cursor_free(cursor);
    psc_resolver_free(resolver);
    psc_recording_free(recording);
}

TEST(mappings_follow_time_fork_and_exec_in_any_order_of_asking)
{
    struct fake fake;
    begin(&fake);
    const psc_task fork = {
        .change = PSC_TASK_FORK, .process_id = CHILD, .thread_id = CHILD, .parent_process_id = PID};
    const psc_task exec = {.change = PSC_TASK_EXEC, .process_id = CHILD, .thread_id = CHILD, .name = "new"};
    add_mapping(&fake, 10, (psc_mapping){.path = "/absent/first"});
    assert_ok(psc_builder_add_task(fake.builder, &fork, 20));
    add_mapping(&fake, 30, (psc_mapping){.path = "/absent/second"});
    assert_ok(psc_builder_add_task(fake.builder, &exec, 40));
    add_mapping(&fake, 50, (psc_mapping){.path = "/absent/data", .protection = PROT_READ});
    psc_symbols *symbols = symbols_of(&fake, NULL);

    const struct {
        pid_t process;
        uint64_t time;
        const char *module;
    } cases[] = {
        {PID, 35, "/absent/second"}, {PID, 5, "[unknown]"},       {CHILD, 35, "/absent/first"},
        {PID, 15, "/absent/first"},  {CHILD, 45, "[unknown]"},    {CHILD, 15, "[unknown]"},
        {PID, 55, "[unknown]"},      {PID, 45, "/absent/second"},
    };
    for (size_t i = 0; i < PSC_COUNT_OF(cases); i++)
        assert_string_equal(resolve(symbols, cases[i].process, cases[i].time, BASE)->frames[0]->module,
                            cases[i].module);
    psc_symbols_free(symbols);
}

TEST(overlapping_ranges_agree_with_a_plain_array)
{
    enum { SIZE = 64 };
    static struct psc_module modules[3];
    struct {
        struct psc_module *module;
        uint64_t offset;
    } expected[SIZE] = {{0}};
    struct psc_spaces spaces = {0};
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct psc_code_range range = {.start = (uint64_t)rand_r(&seed) % SIZE,
                                       .offset = (uint64_t)rand_r(&seed)};
        range.end = range.start + 1 + (uint64_t)rand_r(&seed) % (round % 8 ? 3 : SIZE);
        range.module = round % 4 ? &modules[round % 3] : NULL;
        assert_ok(psc_spaces_apply(&spaces, &(struct psc_space_change){.process = PID, .range = range}));

        for (uint64_t at = 0; at < SIZE; at++) {
            if (at >= range.start && at < range.end) {
                expected[at].module = range.module;
                expected[at].offset = range.offset + at - range.start;
            }
            const struct psc_code_range *found = psc_space_range(psc_spaces_find(&spaces, PID), at);
            assert_ptr_equal(found ? found->module : NULL, expected[at].module);
            assert_true(!found || found->offset + at - found->start == expected[at].offset);
        }
    }
    psc_spaces_release(&spaces);
}

static void assert_nameless(psc_mapping mapping, const char *cause)
{
    const uint64_t offset = offset_of_outer();
    psc_symbols *symbols = symbols_of_mapping(mapping, NULL);
    for (uint64_t at = offset; at < offset + 2; at++) {
        const psc_frame *frame = frame_at(symbols, BASE + at);
        assert_null(frame->function);
        assert_null(frame->file);
        assert_string_equal(frame->module, mapping.path);
        assert_int_equal(frame->module_offset, at);
    }
    assert_contains(psc_symbols_warning(symbols, 0), mapping.path);
    assert_contains(psc_symbols_warning(symbols, 0), cause);
    assert_null(psc_symbols_warning(symbols, 1));
    psc_symbols_free(symbols);
}

TEST(a_file_gives_names_only_if_it_is_the_one_that_ran)
{
    struct psc_image own = own_image();
    psc_mapping mapping = {
        .path = "/proc/self/exe", .build_id = own.build_id.bytes, .build_id_size = own.build_id.size};
    psc_symbols *symbols = symbols_of_mapping(mapping, NULL);
    assert_string_equal(frame_at(symbols, BASE + offset_of_outer())->function, "outer");
    assert_null(psc_symbols_warning(symbols, 0));
    psc_symbols_free(symbols);

    own.build_id.bytes[3] ^= 1;
    assert_nameless(mapping, "it has changed");
    assert_nameless((psc_mapping){.path = "/proc/self/exe", .inode = own.inode + 1}, "not the file that ran");
    assert_nameless((psc_mapping){.path = "/absent/program"}, "No such file");
    if (own.generation && own.generation != UINT32_MAX)
        assert_nameless((psc_mapping){.path = "/proc/self/exe",
                                      .inode = own.inode,
                                      .inode_generation = own.generation + 1},
                        "not the file that ran");
}

TEST(a_warning_holds_no_control_characters)
{
    psc_symbols *symbols = symbols_of_mapping((psc_mapping){.path = "/absent\x1b[2J\n"}, NULL);
    assert_null(frame_at(symbols, BASE)->function);
    assert_contains(psc_symbols_warning(symbols, 0), "/absent?[2J?: cannot open /absent?[2J?: No such file");
    psc_symbols_free(symbols);
}

TEST(names_that_cannot_be_checked_come_with_a_warning)
{
    psc_symbols *symbols =
        symbols_of_mapping((psc_mapping){.path = "/proc/self/exe", .inode = own_image().inode}, NULL);
    assert_string_equal(frame_at(symbols, BASE + offset_of_outer())->function, "outer");
    assert_contains(psc_symbols_warning(symbols, 0), "no build id");
    psc_symbols_free(symbols);
}

static void assert_local_file_is_nameless(const char *name, const char *cause)
{
    char *path = realpath(name, NULL);
    assert_nameless((psc_mapping){.path = path}, cause);
    free(path);
}

TEST(only_regular_elf_files_are_read)
{
    assert_ok(mkfifo("fifo", 0600));
    assert_local_file_is_nameless("fifo", "not a regular file");
    assert_local_file_is_nameless(".", "not a regular file");
    assert_nameless((psc_mapping){.path = "/dev/null"}, "not a regular file");
    assert_nameless((psc_mapping){.path = "/proc/self/status"}, "too short");

    write_file("sparse", "text");
    assert_ok(truncate("sparse", 1 << 20));
    assert_local_file_is_nameless("sparse", "not a little-endian ELF file");
    if (truncate("sparse", (off_t)65 << 30) == 0)
        assert_local_file_is_nameless("sparse", "larger than 64 GiB");
}

TEST(a_symfs_holds_the_files_of_another_machine)
{
    assert_ok(mkdir("root", 0700));
    assert_ok(symlink("/proc/self/exe", "root/program"));
    psc_symbols *symbols = symbols_of_mapping((psc_mapping){.path = "/program", .inode = 1},
                                              PSC_OPTS(psc_symbols_options, .symfs = "root"));
    assert_string_equal(frame_at(symbols, BASE + offset_of_outer())->function, "outer");
    psc_symbols_free(symbols);

    struct fake fake;
    begin(&fake);
    psc_recording *recording = fake_finish(&fake);
    assert_null(psc_symbols_new(recording, PSC_OPTS(psc_symbols_options, .symfs = "rot")));
    assert_contains(psc_last_error(), "cannot use rot as symfs");
    psc_recording_free(recording);
}

TEST(kernel_names_survive_a_move_of_the_kernel_but_not_of_a_module)
{
    write_file("kallsyms", "ffffffff92000000 T _text\r\n"
                           "ffffffff92000100 T __ia32_sys_getpid\r\n"
                           "ffffffff92000100 T __x64_sys_getpid\r\n"
                           "ffffffff92000200 D jiffies\r\n"
                           "ffffffffc0000000 t nat_in\t[nf_nat]\r\n"
                           "ffffffffc0100000 t xfs_read\t[xfs]");
    const uint64_t text = 0xffffffff81000000, nat = 0xffffffffc0000000, ext4 = 0xffffffffc0100000;
    struct fake fake;
    begin(&fake);
    add_mapping(
        &fake, 0,
        (psc_mapping){
            .path = "[kernel.kallsyms]_text", .address = text, .file_offset = text, .process_id = -1});
    add_mapping(&fake, 0,
                (psc_mapping){.path = "/lib/nf-nat.ko.xz", .address = nat, .length = 4096, .process_id = -1});
    add_mapping(&fake, 0, (psc_mapping){.path = "[ext4]", .address = ext4, .length = 4096, .process_id = -1});
    psc_symbols *symbols = symbols_of(&fake, PSC_OPTS(psc_symbols_options, .kallsyms = "kallsyms"));

    const psc_frame *frame = frame_at(symbols, text + 0x110);
    assert_string_equal(frame->function, "__x64_sys_getpid");
    assert_string_equal(frame->module, "[kernel]");
    assert_int_equal(frame->function_offset, 0x10);
    assert_true(frame->is_kernel);
    assert_string_equal(frame_at(symbols, nat + 8)->function, "nat_in");
    assert_null(frame_at(symbols, ext4 + 8)->function);
    assert_contains(psc_symbols_warning(symbols, 0), "[ext4]: it is no longer loaded");
    psc_symbols_free(symbols);
}

TEST(another_kernel_or_hidden_addresses_give_no_names)
{
    const uint64_t text = 0xffffffff81000000;
    const psc_mapping kernel = {.path = "[kernel.kallsyms]_text",
                                .address = text,
                                .file_offset = text,
                                .process_id = -1,
                                .build_id = (const uint8_t *)"another",
                                .build_id_size = 7};
    psc_symbols *symbols = symbols_of_mapping(kernel, NULL);
    assert_null(frame_at(symbols, text + 0x1000)->function);
    assert_contains(psc_symbols_warning(symbols, 0), "another kernel");
    psc_symbols_free(symbols);

    write_file("hidden", "0000000000000000 T _text\n0000000000000000 T schedule\n");
    symbols = symbols_of_mapping(kernel, PSC_OPTS(psc_symbols_options, .kallsyms = "hidden"));
    assert_null(frame_at(symbols, text)->function);
    assert_contains(psc_symbols_warning(symbols, 0), "CAP_SYSLOG");
    psc_symbols_free(symbols);
}

static void assert_demangled(const char *name, const char *expected)
{
    char *text = psc_demangle(name);
    assert_string_equal(text, expected);
    free(text);
}

TEST(names_are_demangled)
{
    assert_demangled("_ZN2db4TreeIiE4findEi", "db::Tree<int>::find");
    assert_demangled("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    assert_demangled("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
    assert_demangled("memcpy@@GLIBC_2.14", "memcpy");
    assert_demangled("_Znot a name", "_Znot a name");
}

TEST(a_name_that_would_expand_without_end_stays_mangled)
{
    /* Each argument is a pair of the one before, so that the last has 2^30 leaves. */
    char name[512] = "_Z1fI1pIiiE";
    for (int i = 1; i < 30; i++) {
        const char last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        snprintf(name + strlen(name), 32, "S0_IS%c_S%c_E", last, last);
    }
    snprintf(name + strlen(name), 32, "Evv");
    assert_demangled(name, name);
    assert_demangled("_Z1fI1pIiiES0_IS1_S1_EEvv", "f<p<int, int>, p<p<int, int>, p<int, int> > >");
}

TEST(csv_has_the_columns_that_were_asked_for)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_own_mappings(&fake, PID);
    fake_sample(&fake, (struct fake_sample){.pid = PID, .time = 1, .ip = outer()});
    fake_sample(&fake, (struct fake_sample){.pid = PID, .time = 2, .ip = 1});
    psc_recording *recording = fake_finish(&fake);

    char expected[64],
        *text = recording_text(recording, PSC_OPTS(psc_output, .values = PSC_SYMBOL | PSC_SOURCE_LINE));
    assert_contains(text, ",module,module_offset,function,function_offset,source_file,source_line\n");
    snprintf(expected, sizeof expected, ",outer,%d,", (int)(outer() - (uintptr_t)outer));
    assert_contains(text, expected);
    snprintf(expected, sizeof expected, "symbols.c,%d\nuser,,,,,,\n", inner_line);
    assert_contains(text, expected);
    free(text);

    text = recording_text(recording, PSC_OPTS(psc_output, .values = PSC_SOURCE_LINE));
    assert_contains(text, "mode,source_file,source_line\n");
    free(text);
    psc_recording_free(recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_has_a_function_a_file_and_a_line),
        cmocka_unit_test(an_inlined_call_can_have_its_own_frame),
        cmocka_unit_test(a_plt_entry_is_named_after_its_target),
        cmocka_unit_test(the_code_of_a_function_is_what_runs),
        cmocka_unit_test(mappings_follow_time_fork_and_exec_in_any_order_of_asking),
        cmocka_unit_test(overlapping_ranges_agree_with_a_plain_array),
        cmocka_unit_test(a_file_gives_names_only_if_it_is_the_one_that_ran),
        cmocka_unit_test(a_warning_holds_no_control_characters),
        cmocka_unit_test(names_that_cannot_be_checked_come_with_a_warning),
        cmocka_unit_test(only_regular_elf_files_are_read),
        cmocka_unit_test(a_symfs_holds_the_files_of_another_machine),
        cmocka_unit_test(kernel_names_survive_a_move_of_the_kernel_but_not_of_a_module),
        cmocka_unit_test(another_kernel_or_hidden_addresses_give_no_names),
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(a_name_that_would_expand_without_end_stays_mangled),
        cmocka_unit_test(csv_has_the_columns_that_were_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
