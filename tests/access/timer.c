/* The access behind a timer's samples, on whichever architecture this runs. The address that the registers
 * give must lie in the very member that the debug information names. */
#include "support/testing.h"

#include "access/access.h"
#include "pass/pass.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ORDERS = 1 << 12, MIN_SAMPLES = 20, MAX_ROUNDS = 40 };

struct order {
    struct order *next;
    char note[40];
    long amount;
    int quantity[4];
    struct {
        long credit, debit;
    } account;
};

static struct order *orders;
static volatile long result;

static __attribute__((noinline)) void book(long *balance)
{
    *(volatile long *)balance += 3;
}

static __attribute__((noinline)) long total(struct order *order)
{
    long sum = 0;
    for (; order; order = order->next) {
        sum += order->amount + order->quantity[sum & 3];
        book(&order->account.debit);
    }
    return sum;
}

static void work(void)
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;)
        for (int i = 0; i < 16; i++)
            result = total(orders);
}

static int make_orders(void **state)
{
    (void)state;
    orders = calloc(ORDERS, sizeof *orders);
    for (size_t i = 1; orders && i < ORDERS; i++)
        orders[(i - 1) * 2053 % ORDERS] =
            (struct order){.next = &orders[i * 2053 % ORDERS], .amount = (long)i};
    return !orders;
}

static int free_orders(void **state)
{
    (void)state;
    free(orders);
    return 0;
}

static psc_recording *sample_self(void)
{
    psc_sampler *sampler = psc_sampler_new(NULL);
    assert_made(sampler);
    assert_ok(psc_sampler_trigger(sampler, "cpu-clock", PSC_OPTS(psc_trigger, .frequency = 4000)));
    assert_ok(
        psc_sampler_values(sampler, PSC_LOGICAL_INSTRUCTION_POINTER | PSC_USER_REGISTERS | PSC_USER_STACK));
    assert_ok(psc_sampler_configure(sampler,
                                    PSC_OPTS(psc_sampler_options, .user_stack_size = PSC_ACCESS_STACK_SIZE)));
    assert_ok(psc_sampler_start(sampler));
    work();
    assert_ok(psc_sampler_stop(sampler));
    psc_recording *recording = psc_sampler_result(sampler);
    psc_sampler_free(sampler);
    return recording;
}

static psc_recording *trace_child(void)
{
    const pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        work();
        _exit(0);
    }
    waitpid(child, NULL, WUNTRACED);
    psc_tracer *tracer = psc_tracer_new(
        PSC_OPTS(psc_config, .pids = &child, .pid_count = 1), PSC_OPTS(psc_trigger, .frequency = 4000),
        PSC_LOGICAL_INSTRUCTION_POINTER | PSC_USER_REGISTERS | PSC_USER_STACK,
        PSC_OPTS(psc_sampler_options, .user_stack_size = PSC_ACCESS_STACK_SIZE));
    kill(child, SIGCONT);
    assert_made(tracer);
    for (siginfo_t event = {0}; !event.si_pid || event.si_code == CLD_TRAPPED;) {
        assert_ok(psc_tracer_run(tracer, 10));
        event.si_pid = 0;
        assert_ok(waitid(P_PID, child, &event, WEXITED | WNOHANG | WNOWAIT));
    }
    assert_ok(psc_tracer_stop(tracer));
    assert_int_equal(waitpid(child, NULL, 0), child);
    psc_recording *recording = psc_tracer_result(tracer);
    psc_tracer_free(tracer);
    return recording;
}

/* Whether it was an access to an order, with its address. */
static bool check_access(const struct psc_access *access)
{
    const uint64_t from_first = access->address - (uintptr_t)orders, offset = from_first % sizeof *orders;
    if (!access->has_address || access->stride || from_first >= ORDERS * sizeof *orders)
        return false;
    const char *expected = offset == offsetof(struct order, next)            ? "next"
                           : offset == offsetof(struct order, amount)        ? "amount"
                           : offset == offsetof(struct order, account.debit) ? "account.debit"
                                                                             : "quantity";
    assert_non_null(access->data.type);
    assert_string_equal(access->data.type->name, "order");
    assert_string_equal(psc_data_type_member(access->data.type, access->data.offset), expected);
    assert_string_equal(psc_data_type_member(access->data.type, offset), expected);
    return true;
}

static size_t check_samples(const psc_recording *recording)
{
    struct psc_pass *pass =
        psc_pass_new(recording, NULL, &(struct psc_pass_needs){PSC_RECORD_SAMPLE, UINT64_MAX, true});
    assert_made(pass);
    struct psc_access_finder *finder = psc_access_finder_new(psc_pass_resolver(pass), true);
    assert_made(finder);
    size_t checked = 0;
    for (const psc_sample *sample; (sample = psc_pass_next(pass));) {
        struct psc_candidates candidates = {0};
        if (sample->mode == PSC_MODE_USER)
            assert_ok(psc_access_before(finder, sample, &candidates));
        if (candidates.count == 1 && candidates.items[0].has_access)
            checked += check_access(&candidates.items[0].access);
    }
    psc_access_finder_free(finder);
    psc_pass_free(pass);
    return checked;
}

static bool report_has_orders(const psc_recording *recording)
{
    psc_memory_report *report = psc_memory_report_new(recording, NULL);
    assert_made(report);
    struct capture capture;
    assert_ok(psc_memory_report_write(report, capture_begin(&capture),
                                      PSC_OPTS(psc_output, .format = PSC_FORMAT_JSON)));
    char *text = capture_end(&capture);
    const bool has_orders = strstr(text, "\"order\"") && strstr(text, "\"account.debit\"");
    free(text);
    psc_memory_report_free(report);
    return has_orders;
}

/* Records until there are enough samples, however busy the machine is. */
static void check_method(psc_recording *(*record)(void))
{
    if (is_sanitized())
        skip_because("a sanitizer adds accesses of its own");
    size_t checked = 0;
    bool is_reported = false;
    for (int round = 0; round < MAX_ROUNDS && (checked < MIN_SAMPLES || !is_reported); round++) {
        psc_recording *recording = record();
        assert_made(recording);
        checked += check_samples(recording);
        is_reported = is_reported || report_has_orders(recording);
        psc_recording_free(recording);
    }
    print_message("%zu accesses lay in the member that was named\n", checked);
    assert_true(checked >= MIN_SAMPLES && is_reported);
}

TEST(the_kernels_timer_gives_members_and_their_addresses)
{
    check_method(sample_self);
}

TEST(so_does_ptrace)
{
    check_method(trace_child);
}

int main(void)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernels_timer_gives_members_and_their_addresses),
        cmocka_unit_test(so_does_ptrace),
    };
    return cmocka_run_group_tests(tests, make_orders, free_orders);
}
