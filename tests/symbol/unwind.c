/* Unwinding copies of this program's own stack, and putting stacks together from callchains. */
#include "support/records.h"
#include "support/testing.h"

#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PID = 7, STACK_SIZE = 48 * 1024, REGISTER_COUNT = 33 };

/* What the kernel would have put into a sample. */
static struct {
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack[STACK_SIZE / 8];
    size_t stack_size;
    uint64_t ip;
} snapshot;

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier): glibc's */

#ifdef __x86_64__
static const char architecture[] = "x86_64";
static const uint64_t register_mask = 0xff01ff;

static uint64_t copy_registers(const mcontext_t *context)
{
    static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < sizeof order / sizeof *order; i++)
        snapshot.registers[i] = (uint64_t)context->gregs[order[i]];
    snapshot.ip = (uint64_t)context->gregs[REG_RIP];
    return (uint64_t)context->gregs[REG_RSP];
}
#else
static const char architecture[] = "aarch64";
static const uint64_t register_mask = (UINT64_C(1) << REGISTER_COUNT) - 1;

static uint64_t copy_registers(const mcontext_t *context)
{
    memcpy(snapshot.registers, context->regs, sizeof context->regs);
    snapshot.registers[31] = context->sp;
    snapshot.ip = snapshot.registers[32] = context->pc;
    return context->sp;
}
#endif

__attribute__((noinline, no_sanitize_address)) static void take_snapshot(void)
{
    static ucontext_t context;
    getcontext(&context);
    const volatile uint64_t *from = (const uint64_t *)copy_registers(&context.uc_mcontext);
    size_t count = 0;
    for (; count < STACK_SIZE / 8 && from + count <= (const uint64_t *)__libc_stack_end; count++)
        snapshot.stack[count] = from[count];
    snapshot.stack_size = 8 * count;
}

static volatile size_t room_size = 100;

/* Its frame is found through a register that its callees have to preserve. */
__attribute__((noinline)) static void grows_its_frame(void)
{
    volatile char *room = alloca(room_size);
    room[0] = 1;
    take_snapshot();
}

static int compare_and_snap(const void *a, const void *b)
{
    grows_its_frame();
    return *(const char *)a - *(const char *)b;
}

__attribute__((noinline)) static void calls_through_libc(void)
{
    char letters[] = "ba";
    qsort(letters, 2, 1, compare_and_snap);
}

/* It has a frame pointer, and no unwind table. */
void bridge(void (*callback)(void));
#ifdef __x86_64__
__asm__(
    ".pushsection .text\n.type bridge,@function\nbridge: push %rbp\n mov %rsp,%rbp\n call *%rdi\n pop %rbp\n"
    " ret\n.size bridge,.-bridge\n.popsection");
#else
__asm__(".pushsection .text\n.type bridge,%function\nbridge: stp x29,x30,[sp,#-48]!\n mov x29,sp\n blr x0\n"
        " ldp x29,x30,[sp],#48\n ret\n.size bridge,.-bridge\n.popsection");
#endif

/* alloca() gives it a frame pointer, without which arm64 cannot find the end of the bridge's frame. */
__attribute__((noinline)) static void crosses_a_bridge(void)
{
    volatile char *room = alloca(room_size);
    room[0] = 1;
    bridge(take_snapshot);
}

static void on_signal(int number)
{
    (void)number;
    take_snapshot();
}

__attribute__((noinline)) static void is_interrupted(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
}

/* The names of the first sample's frames, each between slashes. */
static char *names_of(struct fake *fake, bool *is_truncated)
{
    psc_recording *recording = fake_finish(fake);
    psc_symbols *symbols = psc_symbols_new(recording, PSC_OPTS(psc_symbols_options, .exclude_lines = true));
    psc_cursor *cursor = psc_cursor_new(recording);
    const psc_stack *stack = psc_symbols_stack(symbols, psc_cursor_next(cursor));
    assert_made(stack);

    struct capture capture;
    fputc('/', capture_begin(&capture));
    for (size_t i = 0; i < stack->count; i++) {
        const psc_frame *frame = stack->frames[i];
        if (frame->function)
            fprintf(capture.stream, "%s/", frame->function);
        else
            fprintf(capture.stream, "%s%x/", frame->is_kernel ? "k" : "u", (unsigned)frame->module_offset);
    }
    *is_truncated = stack->is_truncated;
    psc_cursor_free(cursor);
    psc_symbols_free(symbols);
    psc_recording_free(recording);
    return capture_end(&capture);
}

static char *unwind_snapshot(size_t stack_size, bool *is_truncated)
{
    struct fake fake;
    fake_begin(&fake, &(struct fake_setup){.architecture = architecture});
    fake_event(&fake, "cpu-clock",
               (struct perf_event_attr){.sample_type =
                                            PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                        .sample_regs_user = register_mask,
                                        .sample_stack_user = STACK_SIZE});
    fake_own_mappings(&fake, PID);
    fake_sample(&fake, (struct fake_sample){.pid = PID,
                                            .time = 1,
                                            .ip = snapshot.ip,
                                            .user_registers = snapshot.registers,
                                            .stack = snapshot.stack,
                                            .stack_size = stack_size});
    return names_of(&fake, is_truncated);
}

TEST(unwinding_passes_through_libc_to_the_start)
{
    bool is_truncated;
    calls_through_libc();
    char *names = unwind_snapshot(snapshot.stack_size, &is_truncated);
    assert_contains(names, "/take_snapshot/grows_its_frame/compare_and_snap/");
    assert_contains(names, "/calls_through_libc/unwinding_passes_through_libc_to_the_start/");
    assert_contains(names, "/main/");
    assert_contains(names, "/_start/");
    assert_false(is_truncated);
    free(names);
}

TEST(unwinding_passes_through_a_signal)
{
    bool is_truncated;
    is_interrupted();
    char *names = unwind_snapshot(snapshot.stack_size, &is_truncated);
    assert_contains(names, "/take_snapshot/on_signal/");
    assert_contains(names, "/is_interrupted/unwinding_passes_through_a_signal/");
    assert_false(is_truncated);
    free(names);
}

TEST(a_frame_pointer_bridges_code_without_a_table)
{
    bool is_truncated;
    crosses_a_bridge();
    char *names = unwind_snapshot(snapshot.stack_size, &is_truncated);
    assert_contains(names,
                    "/take_snapshot/bridge/crosses_a_bridge/a_frame_pointer_bridges_code_without_a_table/");
    assert_false(is_truncated);
    free(names);
}

TEST(a_short_copy_gives_the_inner_frames_and_says_so)
{
    bool is_truncated;
    calls_through_libc();
    char *whole = unwind_snapshot(snapshot.stack_size, &is_truncated);
    for (size_t size = 8; size < 400; size += 96) {
        char *names = unwind_snapshot(size, &is_truncated);
        assert_true(is_truncated);
        assert_memory_equal(names, whole, strlen(names));
        free(names);
    }
    free(whole);
}

TEST(a_stack_of_garbage_ends)
{
    bool is_truncated;
    calls_through_libc();
    for (size_t i = 0; i < STACK_SIZE / 8; i++)
        snapshot.stack[i] = snapshot.ip;
    char *names = unwind_snapshot(STACK_SIZE, &is_truncated);
    assert_true(is_truncated);
    free(names);
}

static void assert_stack(uint16_t mode, uint64_t ip, const uint64_t *chain, size_t count,
                         const char *expected)
{
    struct fake fake;
    fake_begin(&fake, NULL);
    fake_sample(
        &fake,
        (struct fake_sample){
            .pid = PID, .time = 1, .misc = mode, .ip = ip, .callchain = chain, .callchain_count = count});
    const psc_mapping code = {.path = "//anon", .length = 0x1000, .protection = PROT_EXEC, .process_id = PID};
    assert_ok(psc_builder_add_mapping(fake.builder, &code, 0));
    bool is_truncated;
    char *names = names_of(&fake, &is_truncated);
    assert_string_equal(names, expected);
    free(names);
}

TEST(a_stack_has_the_sampled_instruction_once_and_then_the_calls)
{
    const uint64_t k = 0xffffffff00000000;
    const uint64_t chain[] = {PERF_CONTEXT_KERNEL, k + 0x10, k + 0x20, PERF_CONTEXT_USER, 0x30, 0x40};
    assert_stack(PERF_RECORD_MISC_KERNEL, k + 0x10, chain, 6, "/k10/k1f/u30/u3f/");
    assert_stack(PERF_RECORD_MISC_KERNEL, k + 0x10, chain + 3, 3, "/k10/u30/u3f/");
    assert_stack(PERF_RECORD_MISC_USER, 0x30, chain + 3, 3, "/u30/u3f/");
    assert_stack(PERF_RECORD_MISC_USER, 0x30, NULL, 0, "/u30/");

    /* A precise sample, whose interrupt came a little later: even after entering the kernel. */
    assert_stack(PERF_RECORD_MISC_USER, 0x2c, chain + 3, 3, "/u2c/u3f/");
    assert_stack(PERF_RECORD_MISC_USER, 0x2c, chain, 6, "/u2c/u3f/");

    /* A guest's addresses mean nothing in the process that runs it. */
    assert_stack(PERF_RECORD_MISC_GUEST_USER, 0x30, NULL, 0, "/u0/");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unwinding_passes_through_libc_to_the_start),
        cmocka_unit_test(unwinding_passes_through_a_signal),
        cmocka_unit_test(a_frame_pointer_bridges_code_without_a_table),
        cmocka_unit_test(a_short_copy_gives_the_inner_frames_and_says_so),
        cmocka_unit_test(a_stack_of_garbage_ends),
        cmocka_unit_test(a_stack_has_the_sampled_instruction_once_and_then_the_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
