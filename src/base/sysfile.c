#include "base/sysfile.h"

#include "base/guard.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int psc_sysfile_read(char *text, size_t size, const char *path_format, ...)
{
    PSC_DEFER_CANCEL();
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    const int path_length = vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    text[0] = '\0';
    if (path_length < 0 || (size_t)path_length >= sizeof path)
        return -ENAMETOOLONG;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return psc_negative_errno();
    ssize_t length = TEMP_FAILURE_RETRY(read(fd, text, size - 1));
    const int error = length < 0 ? psc_negative_errno() : 0;
    close(fd);
    if (error)
        return error;

    while (length > 0 && strchr(" \t\r\n", text[length - 1])) /* matches a NUL too */
        length--;
    text[length] = '\0';
    return 0;
}

int64_t psc_sysfile_number(const char *path, int64_t fallback)
{
    char text[32], *end;
    if (psc_sysfile_read(text, sizeof text, "%s", path) < 0)
        return fallback;
    const int64_t number = strtoll(text, &end, 10);
    return end != text && *end == '\0' ? number : fallback;
}
