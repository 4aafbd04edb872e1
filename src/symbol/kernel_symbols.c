#include "symbol/kernel_symbols.h"

#include <string.h>

enum { MAX_FUNCTION_SIZE = 1 << 20 };

static void note_landmark(struct psc_kernel_symbols *symbols, const char *name, uint64_t address)
{
    if (strcmp(name, "_text") == 0)
        symbols->text_address = address;
    else if (strcmp(name, "_stext") == 0)
        symbols->stext_address = address;
    else if (strcmp(name, "_etext") == 0)
        symbols->etext_address = address;
}

/* "ffffffffc0a01000 t xfs_alloc\t[xfs]". The owner is left after the name's NUL. */
static int add_line(struct psc_kernel_symbols *symbols, char *line)
{
    uint64_t address;
    char *rest = psc_read_hex(line, &address);
    if (!address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return 0;
    char *name = rest + 3;
    *strchrnul(name, '\t') = '\0';
    if (name[0] == '_' && name[1] != '_')
        note_landmark(symbols, name, address);
    const char type = rest[1];
    if (((type | 0x20) != 't' && (type | 0x20) != 'w') || *name == '$')
        return 0;

    /* Of several names perf shows the last, which is __x64_sys_getpid and not __ia32_sys_getpid. */
    const size_t count = symbols->functions.entries.count;
    if (count && symbols->functions.entries.items[count - 1].function.start == address)
        symbols->functions.entries.count--;

    return psc_array_push(
        &symbols->functions.entries,
        (struct psc_function_entry){{.start = address, .size = MAX_FUNCTION_SIZE, .name = name},
                                    .binding = type == 'T'   ? STB_GLOBAL
                                               : type == 't' ? STB_LOCAL
                                                             : STB_WEAK,
                                    .is_unsized = true});
}

static int parse(struct psc_kernel_symbols *symbols, const char *path)
{
    size_t at = 0;
    for (char *line; (line = psc_text_file_line(&symbols->text, &at));) {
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

int psc_kernel_symbols_read(struct psc_kernel_symbols *symbols, const char *path, bool is_whole)
{
    int error = psc_text_file_read(&symbols->text, path, is_whole ? NULL : " _etext\n");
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
    *symbols = (struct psc_kernel_symbols){0};
}

const char *psc_kernel_function_owner(const struct psc_symbol *function)
{
    const char *after = function->name + strlen(function->name) + 1;
    return *after == '[' ? after : ""; /* else it is the address on the next line */
}
