/* An event's mapped page, and the instructions that a reader in user space executes. */
#include "kernel.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <ucontext.h>

enum { COUNTER_WIDTH = 48, TIME_SHIFT = 31, TIME_MULT = 1 << 30 }; /* two ticks to a nanosecond */

/* Linux starts a counter this far below zero, so that it overflows after half its range. */
static const uint64_t COUNTER_BIAS = BIT(COUNTER_WIDTH - 1) - 1;

/* Days of uptime, so that ticks times TIME_MULT does not fit in 64 bits. */
static uint64_t time_stamp_counter(void)
{
    return BIT(50) + 2 * scripted.now;
}

/* As in Linux, the page goes stale until the event is next scheduled in or out. */
void scripted_update_page(const struct scripted_event *event)
{
    struct perf_event_mmap_page *page = event->page;
    if (!page || !scripted.machine.allows_user_reads || !event->pmu->core)
        return;
    page->lock += 2;
    page->cap_user_rdpmc = page->cap_user_time = 1;
    page->pmc_width = COUNTER_WIDTH;
    page->index = 0;
    for (uint32_t i = 0; event->is_on_pmu && !page->index; i++)
        page->index = scripted.events[i] == event ? i + 1 : 0;
    page->offset = (int64_t)(event->is_on_pmu ? event->count + COUNTER_BIAS : event->count);
    page->time_enabled = event->time_enabled;
    page->time_running = event->time_running;
    page->time_mult = TIME_MULT;
    page->time_shift = TIME_SHIFT;
    page->time_offset = -(time_stamp_counter() / 2);
}

#ifdef __x86_64__
static bool is_trapping;
static void (*before_rdpmc)(void);
static struct sigaction old_action;

static uint64_t read_counter(uint32_t number)
{
    if (before_rdpmc)
        before_rdpmc();
    const struct scripted_event *event = scripted_event_at(number);
    return event && event->page ? (event->count - (uint64_t)event->page->offset) & (BIT(COUNTER_WIDTH) - 1)
                                : 0;
}

/* The C library's clocks execute it too, and get the real one. */
static uint64_t read_time_stamp(const char *instruction)
{
    extern const char __executable_start[], etext[]; /* NOLINT: the linker's names */
    if (instruction >= __executable_start && instruction < etext)
        return time_stamp_counter();
    prctl(PR_SET_TSC, PR_TSC_ENABLE);
    const uint64_t ticks = __builtin_ia32_rdtsc();
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    return ticks;
}

static void emulate(int number, siginfo_t *info, void *context)
{
    (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const char *instruction = (const char *)registers[REG_RIP];
    const bool is_rdpmc = memcmp(instruction, "\x0f\x33", 2) == 0,
               is_rdtscp = memcmp(instruction, "\x0f\x01\xf9", 3) == 0;
    if (!is_rdpmc && !is_rdtscp && memcmp(instruction, "\x0f\x31", 2) != 0) {
        sigaction(number, &old_action, NULL); /* a real fault, which now happens again */
        return;
    }
    const uint64_t value =
        is_rdpmc ? read_counter((uint32_t)registers[REG_RCX]) : read_time_stamp(instruction);
    registers[REG_RAX] = (uint32_t)value;
    registers[REG_RDX] = (greg_t)(value >> 32);
    registers[REG_RIP] += 2 + is_rdtscp;
}

bool scripted_trap_rdpmc(void (*before)(void))
{
    FILE *setting = fopen("/sys/bus/event_source/devices/cpu/rdpmc", "r");
    const bool is_always_allowed = setting && getc(setting) == '2';
    if (setting)
        fclose(setting);
    const struct sigaction action = {.sa_sigaction = emulate, .sa_flags = SA_SIGINFO};
    before_rdpmc = before;
    if (!is_trapping && !is_always_allowed)
        is_trapping = sigaction(SIGSEGV, &action, &old_action) == 0;
    return is_trapping && prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0;
}

void scripted_stop_trapping(void)
{
    if (!is_trapping)
        return;
    prctl(PR_SET_TSC, PR_TSC_ENABLE);
    sigaction(SIGSEGV, &old_action, NULL);
    is_trapping = false;
}
#else
bool scripted_trap_rdpmc(void (*before)(void))
{
    (void)before;
    return false;
}

void scripted_stop_trapping(void) {}
#endif
