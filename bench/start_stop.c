/* An empty start and stop, beside two bare reads of the same group and beside PAPI. */
#include "bare_group.h"

#include <papi.h>

static double time_counter(psc_counter *counter)
{
    const double start = seconds_now();
    for (int i = 0; i < PAIRS; i++) {
        check(psc_counter_start(counter) == 0);
        check(psc_counter_stop(counter) == 0);
    }
    return seconds_now() - start;
}

/* PAPI_NULL if PAPI cannot count here. */
static int open_papi(size_t count)
{
    int set = PAPI_NULL;
    bool is_open = PAPI_create_eventset(&set) == PAPI_OK;
    for (size_t i = 0; is_open && i < count; i++) {
        char name[64];
        snprintf(name, sizeof name, "perf::%s", event_names[i]);
        is_open = PAPI_add_named_event(set, name) == PAPI_OK;
    }
    return is_open ? set : PAPI_NULL;
}

static double time_papi(int set)
{
    long long values[MAX_EVENTS];
    const double start = seconds_now();
    for (int i = 0; i < PAIRS; i++) {
        check(PAPI_start(set) == PAPI_OK);
        check(PAPI_stop(set, values) == PAPI_OK);
    }
    return seconds_now() - start;
}

/* The same work as ours: two readings of events that stay on. */
static double time_papi_reads(int set)
{
    long long begin[MAX_EVENTS], end[MAX_EVENTS];
    check(PAPI_start(set) == PAPI_OK);
    const double start = seconds_now();
    for (int i = 0; i < PAIRS; i++) {
        check(PAPI_read(set, begin) == PAPI_OK);
        check(PAPI_read(set, end) == PAPI_OK);
    }
    const double seconds = seconds_now() - start;
    check(PAPI_stop(set, end) == PAPI_OK);
    return seconds;
}

static void compare(size_t count)
{
    const struct bare_group bare = open_bare_group(count);
    const int set = open_papi(count);
    psc_counter *counter = psc_counter_new(PSC_OPTS(psc_config, .exclude_kernel = true));
    for (size_t i = 0; i < count; i++)
        check(psc_counter_add(counter, event_names[i], PSC_SCHEDULE_APPEND) == 0);

    double floors[ROUNDS], ours[ROUNDS], papis[ROUNDS], papi_reads[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        floors[round] = time_bare_reads(&bare);
        ours[round] = time_counter(counter) / floors[round];
        papis[round] = set == PAPI_NULL ? 0 : time_papi(set) / floors[round];
        papi_reads[round] = set == PAPI_NULL ? 0 : time_papi_reads(set) / floors[round];
    }
    printf("An empty region with %zu event%s\n", count, count == 1 ? "" : "s");
    report("  two bare reads, in nanoseconds", 1e9 * median(floors, ROUNDS) / PAIRS);
    report_at_most("  start and stop / two bare reads", median(ours, ROUNDS), 1.05);
    if (set == PAPI_NULL) {
        puts("  PAPI cannot count these events here");
    } else {
        report("  two PAPI_read calls / two bare reads", median(papi_reads, ROUNDS));
        report("  PAPI's start and stop / two bare reads", median(papis, ROUNDS));
    }
    PAPI_cleanup_eventset(set);
    psc_counter_free(counter);
    close_bare_group(&bare);
}

int main(void)
{
    PAPI_library_init(PAPI_VER_CURRENT);
    compare(1);
    compare(MAX_EVENTS);
    return 0;
}
