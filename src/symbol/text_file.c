#include "symbol/text_file.h"

#include "base/alloc.h"
#include "base/number.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { MAX_MEGABYTES = 1024, READ_SIZE = 64 * 1024 };

static bool has_reached(const struct psc_text_file *text, size_t fresh, const char *last)
{
    const size_t span = fresh + strlen(last) < text->count ? fresh + strlen(last) : text->count;
    return memmem(text->items + text->count - span, span, last, strlen(last));
}

static int read_all(struct psc_text_file *text, int file, const char *path, const char *last)
{
    for (;;) {
        if (text->count > (size_t)MAX_MEGABYTES << 20)
            return psc_fail(EFBIG, "%s is larger than %d MiB", path, MAX_MEGABYTES);
        if (psc_array_reserve(text, READ_SIZE + 2) < 0)
            return -ENOMEM;
        const ssize_t size = read(file, text->items + text->count, READ_SIZE);
        if (size < 0 && errno != EINTR)
            return psc_fail(errno, "cannot read %s: %m", path);
        if (size == 0)
            return 0;
        text->count += size > 0 ? (size_t)size : 0;
        if (size > 0 && last && has_reached(text, (size_t)size, last))
            break;
    }
    while (text->count && text->items[text->count - 1] != '\n')
        text->count--;
    return 0;
}

int psc_text_file_read(struct psc_text_file *text, const char *path, const char *last)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return psc_fail(errno, "cannot open %s: %m", path);
    text->count = 0;
    const int error = read_all(text, file, path, last);
    close(file);
    if (error)
        psc_array_release(text);
    else
        memset(text->items + text->count, 0, 2);
    return error;
}

char *psc_text_file_line(const struct psc_text_file *text, size_t *at)
{
    if (*at >= text->count)
        return NULL;
    char *line = text->items + *at, *end = memchr(line, '\n', text->count - *at);
    if (!end)
        end = text->items + text->count;
    *at = (size_t)(end + 1 - text->items);
    *end = '\0';
    if (end > line && end[-1] == '\r')
        end[-1] = '\0';
    return line;
}

static bool is_file(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && status->st_size > 0;
}

bool psc_find_source_file(const char *directory, const char *file, char path[PATH_MAX], struct stat *status)
{
    for (const char *end = file; directory && end; end = strchr(end + 1, '/')) {
        psc_snprintf(path, PATH_MAX, "%s/%s", directory, end + (*end == '/'));
        if (is_file(path, status))
            return true;
    }
    psc_snprintf(path, PATH_MAX, "%s", file);
    return is_file(path, status);
}

/* strtoull() would take most of the time of reading kallsyms. */
char *psc_read_hex(char *text, uint64_t *value)
{
    static const uint8_t digits_plus_one[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    uint64_t number = 0;
    for (text += text[0] == '0' && text[1] == 'x' ? 2 : 0; digits_plus_one[(uint8_t)*text]; text++)
        number = number << 4 | (digits_plus_one[(uint8_t)*text] - 1U);
    *value = number;
    return text;
}
