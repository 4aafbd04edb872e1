/* Recording a failure for psc_last_error(), and collecting what went wrong without being fatal. */
#ifndef PSC_BASE_ERROR_H
#define PSC_BASE_ERROR_H

#include <errno.h>
#include <stddef.h>

#define PSC_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum { PSC_MESSAGE_SIZE = 1024 };

/* Sets errno and the thread's message. An argument may be psc_last_error(), and %m names `code`. */
void psc_set_error(int code, const char *format, ...) PSC_PRINTF(2);

/* Never 0 or positive, so that the static analyzer follows a failure as one. */
static inline int psc_negative_errno(void)
{
    const int code = -errno;
    return code < 0 ? code : -EIO;
}

/* `return psc_fail(EINVAL, "what failed: why; what to do")`, or psc_fail_null() for a pointer. */
#define psc_fail(code, ...) (psc_set_error(code, __VA_ARGS__), psc_negative_errno())
#define psc_fail_null(code, ...) (psc_set_error(code, __VA_ARGS__), NULL)
#define psc_fail_memory() psc_fail(ENOMEM, "out of memory")

/* Distinct messages, in the order of their arrival. Zero is an empty list. */
struct psc_warnings {
    char **items;
    size_t count, capacity;
};

int psc_warn(struct psc_warnings *warnings, const char *format, ...) PSC_PRINTF(2);
int psc_warnings_append(struct psc_warnings *warnings, const struct psc_warnings *more);
void psc_warnings_release(struct psc_warnings *warnings);

/* NULL past the end: the public `psc_x_warning(x, index)` calls pass this on. */
const char *psc_warnings_at(const struct psc_warnings *warnings, size_t index);

#endif
