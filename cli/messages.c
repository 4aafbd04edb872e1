/* Everything that the tool says on standard error. */
#include "cli.h"

#include <perfscope/path.h>

#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static bool is_progress_showing;

void end_progress(void)
{
    if (is_progress_showing)
        fputs("\r\033[K", stderr);
    is_progress_showing = false;
}

void show_progress(void *label, uint64_t done, uint64_t total)
{
    static double next_time;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;

    if (next_time == 0)
        next_time = now + 0.3; /* short work stays silent */
    if (now < next_time)
        return;
    next_time = now + 0.1;
    if (!isatty(STDERR_FILENO))
        return;

    if (total)
        fprintf(stderr, "\r%s: %.0f%%\033[K", (const char *)label, 100.0 * (double)done / (double)total);
    else
        fprintf(stderr, "\r%s: %.1f MB\033[K", (const char *)label, (double)done / 1e6);
    is_progress_showing = true;
}

static void say(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static void say(const char *format, va_list arguments)
{
    char text[8192]; /* it may quote a file's name or an argument, which must not steer the terminal */
    vsnprintf(text, sizeof text, format, arguments);
    psc_text_make_plain(text);
    end_progress();
    fprintf(stderr, "perfscope: %s\n", text);
}

int fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

int fail_in_library(void)
{
    return fail("%s", psc_last_error());
}

int usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    if (running_command)
        fprintf(stderr, "Try `perfscope %s --help`.\n", running_command->name);
    else
        fputs("Try `perfscope --help`.\n", stderr);
    return EXIT_USAGE;
}

void warning(const char *message)
{
    fail("warning: %s", message);
}
