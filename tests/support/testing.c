#include "support/testing.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void check_ok(bool ok, const char *expression, const char *file, int line)
{
    if (ok)
        return;
    print_error("%s failed: %s\n", expression, psc_last_error());
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text ? text : "(null)");
    _fail(file, line);
}

void check_near(double value, double expected, double tolerance, const char *file, int line)
{
    if (fabs(value - expected) <= tolerance)
        return;
    print_error("%.17g is not within %g of %.17g\n", value, tolerance, expected);
    _fail(file, line);
}

const char *find_test_data(const char *relative, const char *test)
{
    static char path[PATH_MAX];
    const char *root = getenv("PERFSCOPE_TEST_DATA");
    snprintf(path, sizeof path, "%s/%s", root ? root : "", relative);
    if (!root || access(path, R_OK) != 0) {
        print_message("SKIPPED %s: the public test data has no %s\n", test, relative);
        skip();
    }
    return path;
}

void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

char *read_file(const char *path)
{
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    struct capture capture;
    FILE *copy = capture_begin(&capture);
    for (int byte; (byte = getc(file)) != EOF;)
        putc(byte, copy);
    fclose(file);
    return capture_end(&capture);
}

FILE *capture_begin(struct capture *capture)
{
    capture->stream = open_memstream(&capture->text, &capture->size);
    assert_non_null(capture->stream);
    return capture->stream;
}

char *capture_end(struct capture *capture)
{
    assert_int_equal(fclose(capture->stream), 0);
    return capture->text;
}

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

char *map_fresh_pages(size_t count)
{
    char *pages = mmap(NULL, count * page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    madvise(pages, count * page_size(), MADV_NOHUGEPAGE);
    return pages;
}

/* A sanitizer's checks would fault in shadow pages too. */
__attribute__((no_sanitize("address", "thread"))) void touch_pages(char *pages, size_t count)
{
    const size_t size = page_size();
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * size] = 1;
}

void unmap_pages(char *pages, size_t count)
{
    munmap(pages, count * page_size());
}

static bool opens(struct perf_event_attr attr, pid_t pid, int cpu)
{
    attr.size = sizeof attr;
    const int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
    return fd >= 0 && close(fd) == 0;
}

bool machine_has_pmu(void)
{
    return opens((struct perf_event_attr){.config = PERF_COUNT_HW_INSTRUCTIONS, .exclude_kernel = 1}, 0, -1);
}

bool may_count_kernel(void)
{
    return opens((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, 0, -1);
}

bool may_count_cpus(void)
{
    return opens((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, -1, sched_getcpu());
}

bool is_sanitized(void)
{
    const char *sanitizers = getenv("PERFSCOPE_SANITIZE");
    return sanitizers && *sanitizers;
}

bool is_guest(void)
{
    return getenv("PERFSCOPE_GUEST") != NULL;
}
