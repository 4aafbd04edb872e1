#include "symbol/jit.h"

#include "base/utf8.h"
#include "symbol/dwarf_reader.h"

/* From tools/perf/Documentation/jitdump-specification.txt. */
enum { JITDUMP_MAGIC = 0x4A695444, JITDUMP_FLAGS_ARCH_TIMESTAMP = 1, RECORD_HEADER_SIZE = 16 };
enum { JIT_CODE_LOAD, JIT_CODE_MOVE, JIT_CODE_DEBUG_INFO };

static int compare_functions(const void *left, const void *right)
{
    const struct psc_jit_function *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->time > b->time) - (a->time < b->time);
}

static void finish(struct psc_jit *jit)
{
    if (jit->by_address.count)
        qsort(jit->by_address.items, jit->by_address.count, sizeof *jit->by_address.items, compare_functions);
    uint64_t reach = 0;
    PSC_EACH (function, &jit->by_address) {
        if (function->start + function->size > reach)
            reach = function->start + function->size;
        function->reach = reach;
    }
}

static char *skip_blanks(char *text)
{
    return text + strspn(text, " \t");
}

int psc_jit_read_map(struct psc_jit *jit, const char *path)
{
    const int error = psc_text_file_read(&jit->map, path, NULL);
    if (error)
        return error;
    size_t at = 0;
    for (char *line; (line = psc_text_file_line(&jit->map, &at));) {
        struct psc_jit_function function = {.time = at};
        char *rest =
            psc_read_hex(skip_blanks(psc_read_hex(skip_blanks(line), &function.start)), &function.size);
        function.name = skip_blanks(rest);
        if (function.size && function.name != rest && *function.name &&
            psc_array_push(&jit->by_address, function) < 0)
            return -ENOMEM;
    }
    finish(jit);
    return 0;
}

static struct psc_dwarf_reader dump_from(const struct psc_jit *jit, uint64_t offset)
{
    struct psc_dwarf_reader reader = {jit->dump.bytes, jit->dump.bytes + jit->dump.size, false};
    psc_dwarf_block(&reader, offset);
    return reader;
}

static int add_load(struct psc_jit *jit, struct psc_dwarf_reader record, struct psc_jit_function function)
{
    psc_dwarf_block(&record, 16); /* process, thread and virtual address */
    function.start = psc_dwarf_unsigned(&record, 8);
    function.size = psc_dwarf_unsigned(&record, 8);
    psc_dwarf_block(&record, 8); /* its number */
    function.name = psc_dwarf_string(&record);
    function.file_offset = (uint64_t)(psc_dwarf_block(&record, function.size).at - jit->dump.bytes);
    if (record.has_failed || !function.size)
        return 0;
    return psc_array_push(&jit->by_file_offset, function) < 0 ? -ENOMEM
                                                              : psc_array_push(&jit->by_address, function);
}

/* A collector moves young code, so the search from the latest entry is short. */
static int add_move(struct psc_jit *jit, struct psc_dwarf_reader record, uint64_t time)
{
    enum { MAX_SEARCHED = 1 << 16 };
    psc_dwarf_block(&record, 16);
    const uint64_t from = psc_dwarf_unsigned(&record, 8), to = psc_dwarf_unsigned(&record, 8);
    for (size_t i = 1; i <= jit->by_address.count && i <= MAX_SEARCHED && !record.has_failed; i++) {
        struct psc_jit_function function = jit->by_address.items[jit->by_address.count - i];
        if (function.start == from) {
            function.start = to;
            function.time = time;
            return psc_array_push(&jit->by_address, function);
        }
    }
    return 0;
}

static int read_records(struct psc_jit *jit, struct psc_dwarf_reader file)
{
    int error = 0;
    for (uint64_t lines = 0; !error;) {
        const uint64_t offset = (uint64_t)(file.at - jit->dump.bytes);
        const uint64_t kind = psc_dwarf_unsigned(&file, 4), size = psc_dwarf_unsigned(&file, 4);
        const uint64_t time = psc_dwarf_unsigned(&file, 8);
        const struct psc_dwarf_reader record = psc_dwarf_block(&file, size - RECORD_HEADER_SIZE);
        if (record.has_failed)
            break;
        if (kind == JIT_CODE_LOAD)
            error = add_load(jit, record, (struct psc_jit_function){.time = time, .lines = lines});
        else if (kind == JIT_CODE_MOVE)
            error = add_move(jit, record, time);
        if (kind == JIT_CODE_DEBUG_INFO || kind == JIT_CODE_LOAD) /* the lines come before their code */
            lines = kind == JIT_CODE_LOAD ? 0 : offset;
    }
    finish(jit);
    return error;
}

int psc_jit_read_dump(struct psc_jit *jit, const char *path)
{
    const int error = psc_image_map(&jit->dump, path);
    if (error)
        return error;
    struct psc_dwarf_reader header = dump_from(jit, 0);
    const uint64_t magic = psc_dwarf_unsigned(&header, 4);
    psc_dwarf_block(&header, 4); /* the version */
    const uint64_t size = psc_dwarf_unsigned(&header, 4);
    psc_dwarf_block(&header, 20); /* machine, padding, process and time */
    jit->has_monotonic_times = !(psc_dwarf_unsigned(&header, 8) & JITDUMP_FLAGS_ARCH_TIMESTAMP);
    if (magic != JITDUMP_MAGIC || header.has_failed)
        return psc_fail(ENOEXEC, "%s is not a jitdump file", path);
    return read_records(jit, dump_from(jit, size));
}

void psc_jit_release(struct psc_jit *jit)
{
    psc_array_release(&jit->map);
    psc_array_release(&jit->by_address);
    psc_array_release(&jit->by_file_offset);
    psc_image_close(&jit->dump);
}

/* How many of `functions` have at most `value` in the member at `member`, by which they are sorted. */
static size_t count_up_to(const struct psc_jit_function *functions, size_t count, size_t member,
                          uint64_t value)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        uint64_t key;
        memcpy(&key, (const char *)&functions[middle] + member, sizeof key);
        if (key <= value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

const struct psc_jit_function *psc_jit_at_address(const struct psc_jit *jit, uint64_t address, uint64_t time)
{
    const struct psc_jit_function *functions = jit->by_address.items, *best = NULL;
    size_t left =
        count_up_to(functions, jit->by_address.count, offsetof(struct psc_jit_function, start), address);
    while (left > 0 && functions[--left].reach > address) {
        const struct psc_jit_function *function = &functions[left];
        if (address - function->start >= function->size)
            continue;
        if (!best || (best->time > time ? function->time < best->time
                                        : function->time > best->time && function->time <= time))
            best = function;
    }
    return best;
}

const struct psc_jit_function *psc_jit_at_file_offset(const struct psc_jit *jit, uint64_t offset)
{
    const struct psc_jit_function *functions = jit->by_file_offset.items;
    const size_t count = count_up_to(functions, jit->by_file_offset.count,
                                     offsetof(struct psc_jit_function, file_offset), offset);
    return count && offset - functions[count - 1].file_offset < functions[count - 1].size
               ? &functions[count - 1]
               : NULL;
}

/* V8, known by how it fills the header's padding, adds the size of the ELF header that perf would write. */
static uint64_t line_address_bias(const struct psc_jit *jit)
{
    struct psc_dwarf_reader padding = dump_from(jit, 16);
    return psc_dwarf_unsigned(&padding, 4) == 0xdeadbeef ? sizeof(Elf64_Ehdr) : 0;
}

/* Node 20 writes freed memory where the file's name belongs. */
static bool is_file_name(const char *text)
{
    uint32_t code;
    for (size_t length; *text; text += length) {
        if (!(length = psc_utf8_decode(text, &code)) || psc_is_control(code))
            return false;
    }
    return true;
}

bool psc_jit_line(const struct psc_jit *jit, uint64_t offset, const char **file, uint32_t *line)
{
    const struct psc_jit_function *function = psc_jit_at_file_offset(jit, offset);
    if (!function || !function->lines)
        return false;
    struct psc_dwarf_reader table = dump_from(jit, function->lines + RECORD_HEADER_SIZE);
    if (psc_dwarf_unsigned(&table, 8) != function->start)
        return false;
    const uint64_t address = function->start + (offset - function->file_offset) + line_address_bias(jit);
    *file = NULL;
    for (uint64_t left = psc_dwarf_unsigned(&table, 8); left > 0; left--) {
        const uint64_t start = psc_dwarf_unsigned(&table, 8), number = psc_dwarf_unsigned(&table, 4);
        psc_dwarf_block(&table, 4); /* the column */
        const char *name = psc_dwarf_string(&table);
        if (table.has_failed || (start > address && *file))
            break;
        *line = (uint32_t)number;
        if (strcmp(name, "\xff") != 0) /* which repeats the last */
            *file = name;
    }
    if (*file && (!**file || !is_file_name(*file)))
        *file = NULL;
    return *file;
}
