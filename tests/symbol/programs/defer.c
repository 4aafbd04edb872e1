/* Preloaded into a recorder, it asks the kernel to defer user callchains, as perf's `fp,defer` does. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/syscall.h>

enum { ARGUMENTS = 6, FLAGS_WORD = 5, FIRST_DEFER_BIT = 38 };

long syscall(long number, ...)
{
    long arguments[ARGUMENTS];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < ARGUMENTS; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);

    union {
        struct perf_event_attr attr;
        uint64_t words[FLAGS_WORD + 1];
    } copy;
    if (number == SYS_perf_event_open) {
        copy.attr = *(struct perf_event_attr *)arguments[0];
        if (copy.attr.sample_type & PERF_SAMPLE_CALLCHAIN)
            copy.words[FLAGS_WORD] |= UINT64_C(3) << FIRST_DEFER_BIT;
        arguments[0] = (long)&copy;
    }
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return next(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}
