#include "symbol/kernel_symbols.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MAX_MEGABYTES = 256, READ_SIZE = 64 * 1024, MAX_FUNCTION_SIZE = 1 << 20 };

static int read_all(struct psc_kernel_symbols *symbols, int file, const char *path)
{
    for (;;) {
        if (symbols->text.count > (size_t)MAX_MEGABYTES << 20)
            return psc_fail(EFBIG, "%s is larger than %d MiB", path, MAX_MEGABYTES);
        if (psc_array_reserve(&symbols->text, READ_SIZE) < 0)
            return -ENOMEM;
        const ssize_t size = read(file, symbols->text.items + symbols->text.count, READ_SIZE);
        if (size < 0 && errno != EINTR)
            return psc_fail(errno, "cannot read %s: %m", path);
        if (size == 0)
            break;
        symbols->text.count += size > 0 ? (size_t)size : 0;
    }
    memset(symbols->text.items + symbols->text.count, 0, 2); /* the last name, and its owner */
    return 0;
}

/* "ffffffffc0a01000 t xfs_alloc\t[xfs]". The owner is left after the name's NUL. */
static int add_line(struct psc_kernel_symbols *symbols, char *line)
{
    char *rest;
    const uint64_t address = strtoull(line, &rest, 16);
    if (!address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return 0;
    char *name = rest + 3;
    name[strcspn(name, "\t")] = '\0';
    if (strcmp(name, "_text") == 0)
        symbols->text_address = address;
    if (strcmp(name, "_stext") == 0)
        symbols->stext_address = address;
    if (!strchr("tTwW", rest[1]) || *name == '$')
        return 0;

    /* Of several names perf shows the last, which is __x64_sys_getpid and not __ia32_sys_getpid. */
    const size_t count = symbols->functions.entries.count;
    if (count && symbols->functions.entries.items[count - 1].function.start == address)
        symbols->functions.entries.count--;

    const uint8_t binding = rest[1] == 'T' ? STB_GLOBAL : rest[1] == 't' ? STB_LOCAL : STB_WEAK;
    return psc_array_push(
        &symbols->functions.entries,
        (struct psc_function_entry){
            {.start = address, .size = MAX_FUNCTION_SIZE, .name = name}, binding, .is_unsized = true});
}

static int parse(struct psc_kernel_symbols *symbols, const char *path)
{
    char *next = NULL;
    for (char *line = strtok_r(symbols->text.items, "\r\n", &next); line;
         line = strtok_r(NULL, "\r\n", &next)) {
        if (add_line(symbols, line) < 0)
            return -ENOMEM;
    }
    if (!symbols->functions.entries.count)
        return psc_fail(EACCES,
                        "%s shows no addresses (they need CAP_SYSLOG, or kernel.kptr_restrict=0 with "
                        "kernel.perf_event_paranoid at most 1)",
                        path);
    psc_function_table_finish(&symbols->functions);
    return 0;
}

int psc_kernel_symbols_read(struct psc_kernel_symbols *symbols, const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return psc_fail(errno, "cannot open %s: %m", path);
    int error = read_all(symbols, file, path);
    close(file);
    if (!error)
        error = parse(symbols, path);
    if (error)
        psc_kernel_symbols_release(symbols);
    return error;
}

void psc_kernel_symbols_release(struct psc_kernel_symbols *symbols)
{
    psc_array_release(&symbols->text);
    psc_array_release(&symbols->functions.entries);
}

const char *psc_kernel_function_owner(const struct psc_symbol *function)
{
    const char *after = function->name + strlen(function->name) + 1;
    return *after == '[' ? after : ""; /* else it is the address on the next line */
}
