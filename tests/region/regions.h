/* What the tests of named regions share. A process has one set of regions, so each test gets a process. */
#ifndef PSC_TESTS_REGIONS_H
#define PSC_TESTS_REGIONS_H

#include "count/counting.h"

#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline void run_in_child(void (*body)(void), const char *events)
{
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        setenv("PERFSCOPE_EVENTS", events, 1);
        setenv("PERFSCOPE_OUTPUT", "/dev/null", 1);
        alarm(200);
        body();
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

#define REGION_TEST_WITH(name, events) \
    static void name##_body(void); \
    TEST(name) \
    { \
        run_in_child(name##_body, events); \
    } \
    static void name##_body(void)

#define REGION_TEST(name) REGION_TEST_WITH(name, "seconds,task-clock,page-faults,cpus-utilized")

/* From a fresh report, which lasts as long as the process. */
static inline const psc_region *region_now(const char *name)
{
    const psc_region *region = psc_region_report_find(psc_region_report_new(), name);
    assert_made(region);
    return region;
}

static inline const psc_region_value *value_now(const char *region, const char *name)
{
    const psc_region_value *value = psc_region_value_find(region_now(region), name);
    assert_made(value);
    return value;
}

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void spin(double seconds)
{
    const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
        continue;
}

/* Within 1%; a sanitizer's records add faults in proportion, and for each thread. It also makes calls so
 * costly that only some are measured, and the rest extrapolated. */
#define assert_about(value, expected) \
    assert_near(value, (double)(expected) * (is_sanitized() ? 3.4 : 1.005), \
                (double)(expected) * (is_sanitized() ? 2.6 : 0.005))

static inline void run_threads(size_t count, void *(*body)(void *))
{
    pthread_t threads[count];
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, body, (void *)i), 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

#endif
