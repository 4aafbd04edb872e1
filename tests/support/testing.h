/* What the C tests share. Each starts in an empty directory of its own, which it may fill. */
#ifndef PSC_TESTING_H
#define PSC_TESTING_H

#include <perfscope/perfscope.h>

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* `./dev test` lists these lines at its end. */
#define skip_because(reason) \
    do { \
        print_message("SKIPPED %s: %s\n", __func__, reason); \
        skip(); \
    } while (0)

#define assert_ok(call) check_ok((call) == 0, #call, __FILE__, __LINE__)
#define assert_made(pointer) check_ok((pointer) != NULL, #pointer, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
#define assert_near(value, expected, tolerance) check_near(value, expected, tolerance, __FILE__, __LINE__)

/* The call returns -`code`, and its message holds `part`. */
#define assert_fails(call, code, part) \
    do { \
        assert_int_equal(call, -(code)); \
        assert_contains(psc_last_error(), part); \
    } while (0)

void check_ok(bool ok, const char *expression, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);
void check_near(double value, double expected, double tolerance, const char *file, int line);

/* A path in the public test data, such as "data/sysfs", valid until the next call. Skips without it. */
#define test_data(relative) find_test_data(relative, __func__)
const char *find_test_data(const char *relative, const char *test);

void write_file(const char *path, const char *text);

/* The caller frees it. */
char *read_file(const char *path);

/* Collects what is written to `stream`. */
struct capture {
    FILE *stream;
    char *text;
    size_t size;
};

FILE *capture_begin(struct capture *capture);

/* The caller frees it. */
char *capture_end(struct capture *capture);

/* Memory in which the first write to each page is exactly one page fault. */
char *map_fresh_pages(size_t count);
void touch_pages(char *pages, size_t count);
void unmap_pages(char *pages, size_t count);

/* Asked of the kernel directly, not of the library. */
bool machine_has_pmu(void);
bool may_count_kernel(void);
bool may_count_cpus(void);

/* Whether this is the emulated machine of `./dev test guest`. */
bool is_guest(void);

/* Their shadow memory has page faults of its own. */
bool is_sanitized(void);

#endif
