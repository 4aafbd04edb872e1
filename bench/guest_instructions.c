/*
 * On the emulated PMU: the instructions, kernel included, that measuring adds to an empty region, and
 * those that the two calls execute in all.
 */
#include "bench.h"

#include <math.h>
#include <papi.h>
#include <string.h>

enum { TRIES = 20 }; /* the least of them has no timer interrupt in it */

static psc_counter *counter;
static int papi_set = PAPI_NULL;
static long long papi_begin, papi_count;

static void nothing(void)
{
    __asm__ volatile("");
}

static void start_and_stop(void)
{
    psc_counter_start(counter);
    psc_counter_stop(counter);
    __asm__ volatile(""); /* no tail call, as in a program */
}

static void begin_and_end(void)
{
    psc_region_begin("empty");
    psc_region_end("empty");
    __asm__ volatile("");
}

static void papi_start_and_stop(void)
{
    PAPI_start(papi_set);
    PAPI_stop(papi_set, &papi_count);
    __asm__ volatile("");
}

static void papi_read_twice(void)
{
    PAPI_read(papi_set, &papi_begin);
    PAPI_read(papi_set, &papi_count);
    __asm__ volatile("");
}

static psc_counter *instruction_counter(void)
{
    psc_counter *made = psc_counter_new(NULL);
    check(made && psc_counter_add(made, "instructions", PSC_SCHEDULE_APPEND) == 0);
    return made;
}

static double count_of(psc_counter *finished)
{
    double count;
    check(psc_counter_read(finished, &count, 1) == 0);
    return count;
}

static __attribute__((noinline)) double executed_by(void (*volatile pair)(void))
{
    psc_counter *outer = instruction_counter();
    double least = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        psc_counter_start(outer);
        pair();
        psc_counter_stop(outer);
        least = fmin(least, count_of(outer));
    }
    psc_counter_free(outer);
    return least;
}

static double added_by_counter(void)
{
    counter = instruction_counter();
    double least = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        start_and_stop();
        least = fmin(least, count_of(counter));
    }
    return least;
}

static double added_by_region(void)
{
    setenv("PERFSCOPE_EVENTS", "instructions", 1);
    setenv("PERFSCOPE_OUTPUT", "/dev/null", 1);
    for (int i = 0; i < 1000; i++) /* the first calls also count other threads, until they prove too short */
        begin_and_end();
    psc_region_report *regions = psc_region_report_new();
    check(regions && psc_region_report_at(regions, 0));
    const double least = psc_region_value_at(psc_region_report_at(regions, 0), 0)->min;
    psc_region_report_free(regions);
    return least;
}

static double added_by_papi(void)
{
    check(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
          PAPI_set_domain(PAPI_DOM_ALL) == PAPI_OK);
    check(PAPI_create_eventset(&papi_set) == PAPI_OK && PAPI_add_event(papi_set, PAPI_TOT_INS) == PAPI_OK);
    double least = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        papi_start_and_stop();
        least = fmin(least, (double)papi_count);
    }
    return least;
}

static double added_by_papi_reads(void)
{
    double least = INFINITY;
    check(PAPI_start(papi_set) == PAPI_OK);
    for (int i = 0; i < TRIES; i++) {
        papi_read_twice();
        least = fmin(least, (double)(papi_count - papi_begin));
    }
    check(PAPI_stop(papi_set, &papi_count) == PAPI_OK);
    return least;
}

static void allow_user_reads(void)
{
    FILE *setting = fopen("/proc/sys/kernel/perf_user_access", "w");
    check(setting && fputs("1", setting) >= 0 && fclose(setting) == 0);
}

int main(void)
{
    const char *guest = getenv("PERFSCOPE_GUEST");
    if (!guest || strcmp(guest, "1") != 0) {
        puts("This benchmark runs on the emulated PMU: ./dev bench guest");
        return 0;
    }
    puts("Instructions that an empty region counts");
    report("  start and stop, by read()", added_by_counter());
    psc_counter_free(counter);
    allow_user_reads();
    report_at_most("  start and stop, by register", added_by_counter(), 60);
    report_at_most("  a named region, by register", added_by_region(), 150);
    report("  PAPI's start and stop", added_by_papi());
    report("  two PAPI_read calls", added_by_papi_reads());

    puts("Instructions that the two calls execute");
    const double harness = executed_by(nothing);
    report("  start and stop, by register", executed_by(start_and_stop) - harness);
    report("  a named region, by register", executed_by(begin_and_end) - harness);
    report("  PAPI's start and stop", executed_by(papi_start_and_stop) - harness);
    check(PAPI_start(papi_set) == PAPI_OK);
    report("  two PAPI_read calls", executed_by(papi_read_twice) - harness);
    check(PAPI_stop(papi_set, &papi_count) == PAPI_OK);
    psc_counter_free(counter);
    return 0;
}
