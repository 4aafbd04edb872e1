#include "symbol/binary.h"

#include <link.h>
#include <string.h>

static int read_segments(struct psc_binary *binary)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    if (gelf_getehdr(binary->image.elf, &header)) {
        binary->machine = header.e_machine;
        binary->entry_point = header.e_entry;
    }

    /* The kernel loads no file with more. */
    for (int i = 0; i < PN_XNUM && gelf_getphdr(binary->image.elf, i, &segment); i++) {
        const bool is_in_file = segment.p_offset <= binary->image.size &&
                                segment.p_filesz <= binary->image.size - segment.p_offset;
        if (segment.p_type == PT_LOAD && is_in_file &&
            psc_array_push(&binary->segments,
                           (struct psc_segment){segment.p_offset, segment.p_filesz, segment.p_vaddr}) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Takes `image`, whatever happens. */
static struct psc_binary *binary_new(struct psc_image *image, const char *path,
                                     const struct psc_search_paths *search)
{
    struct psc_binary *binary = psc_calloc(1, sizeof *binary);
    if (!binary) {
        psc_image_close(image);
        return NULL;
    }
    binary->image = *image;
    if (search)
        binary->search = *search;
    binary->path = psc_strdup(path);
    if (!binary->path || read_segments(binary) < 0) {
        psc_binary_free(binary);
        errno = ENOMEM;
        return NULL;
    }
    return binary;
}

struct psc_binary *psc_binary_open(const char *path, const struct psc_search_paths *search)
{
    struct psc_image image = {0};
    if (strcmp(path, "[vdso]") == 0)
        return psc_image_open_vdso(&image) < 0 ? NULL : binary_new(&image, path, search);

    char *rooted = psc_strprintf("%s%s", search && search->root ? search->root : "", path);
    if (!rooted)
        return NULL;
    const int error = psc_image_open(&image, rooted);
    free(rooted);
    errno = -error;
    return error ? NULL : binary_new(&image, path, search);
}

struct psc_binary *psc_binary_open_by_id(const struct psc_build_id *id, const struct psc_search_paths *search)
{
    struct psc_image image = {0};
    /* The layouts of distributions' packages and of perf's cache. */
    static const char *const suffixes[] = {"", "/elf", "/vdso"};
    for (size_t i = 0; i < PSC_COUNT_OF(suffixes); i++) {
        if (psc_open_by_build_id(&image, id, suffixes[i], search) < 0)
            return NULL;
    }
    if (!image.elf)
        return psc_fail_null(ENOENT, "no file has the build id %s", psc_build_id_text(id).digits);
    return binary_new(&image, "", search);
}

void psc_binary_free(struct psc_binary *binary)
{
    if (!binary)
        return;
    dwarf_cfi_end(binary->unwind_tables);
    dwarf_end(binary->dwarf);
    dwarf_end(binary->shared_dwarf);
    psc_image_close(&binary->shared);
    psc_image_close(&binary->debug);
    psc_image_close(&binary->image);
    psc_array_release(&binary->segments);
    psc_array_release(&binary->functions.entries);
    free(binary->path);
    free(binary);
}

struct paths {
    char **items;
    size_t count, capacity;
};

static int collect_path(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct paths *paths = context;
    if (paths->count && !strchr(module->dlpi_name, '/'))
        return 0; /* the vDSO */
    if (psc_array_reserve(paths, 1) < 0)
        return -ENOMEM;
    char *path = psc_strdup(paths->count ? module->dlpi_name : "/proc/self/exe");
    if (!path)
        return -ENOMEM;
    paths->items[paths->count++] = path;
    return 0;
}

int psc_each_own_module(int (*visit)(const char *path, void *context), void *context)
{
    /* Collected first, so that the loader's lock is not held while files are read. */
    struct paths paths = {0};
    int result = dl_iterate_phdr(collect_path, &paths);
    PSC_EACH (path, &paths) {
        if (result == 0)
            result = visit(*path, context);
        free(*path);
    }
    psc_array_release(&paths);
    return result;
}

const uint8_t *psc_binary_bytes(const struct psc_binary *binary, uint64_t address, uint64_t size)
{
    PSC_EACH (segment, &binary->segments) {
        const uint64_t distance = address - segment->address;
        if (distance < segment->size && size <= segment->size - distance)
            return binary->image.bytes + segment->offset + distance;
    }
    return NULL;
}

bool psc_binary_address(const struct psc_binary *binary, uint64_t file_offset, uint64_t *address)
{
    PSC_EACH (segment, &binary->segments) {
        if (file_offset - segment->offset < segment->size) {
            *address = segment->address + (file_offset - segment->offset);
            return true;
        }
    }
    return false;
}

/* The address that the signed 32-bit distance stored at `where` leads to from `base`, or 0. */
static uint64_t follow(const struct psc_binary *binary, uint64_t where, uint64_t base)
{
    int32_t distance;
    const uint8_t *bytes = psc_binary_bytes(binary, where, sizeof distance);
    if (!bytes)
        return 0;
    memcpy(&distance, bytes, sizeof distance);
    return base + (uint64_t)distance;
}

/*
 * Stripping leaves .eh_frame_hdr, a sorted table of (function, unwind entry), and each entry gives its
 * function's size. Every linker writes the same encoding; any other is not read.
 */
static bool find_in_unwind_table(const struct psc_binary *binary, uint64_t address,
                                 struct psc_symbol *function)
{
    enum { COUNT = 8, ROWS = 12, ROW_SIZE = 8, ENTRY_START = 8, ENTRY_SIZE = 12 };
    GElf_Shdr section;
    if (!psc_image_section(&binary->image, ".eh_frame_hdr", &section))
        return false;
    const uint64_t table = section.sh_addr;
    const uint8_t *encoding = psc_binary_bytes(binary, table, ROWS);
    if (!encoding || memcmp(encoding, "\x01\x1b\x03\x3b", 4) != 0)
        return false;

    uint64_t low = 0, high = (uint32_t)follow(binary, table + COUNT, 0);
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (follow(binary, table + ROWS + middle * ROW_SIZE, table) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    const uint64_t row = table + ROWS + (low - 1) * ROW_SIZE, entry = follow(binary, row + 4, table);
    *function = (struct psc_symbol){.start = follow(binary, row, table),
                                    .size = (uint32_t)follow(binary, entry + ENTRY_SIZE, 0)};
    return follow(binary, entry + ENTRY_START, entry + ENTRY_START) == function->start &&
           address - function->start < function->size;
}

static int read_functions(struct psc_binary *binary)
{
    GElf_Shdr header;
    const bool is_stripped = !psc_image_section(&binary->image, ".symtab", &header);
    const int error = is_stripped ? psc_binary_seek_debug_file(binary) : 0;
    if (error)
        return error;

    binary->functions.entries.count = 0;
    errno = 0; /* for libelf, a section that it has no memory for is simply not there */
    if (psc_function_table_add_image(&binary->functions, &binary->image) < 0 ||
        (is_stripped && psc_function_table_add_image(&binary->functions, &binary->debug) < 0))
        return -ENOMEM;
    if (errno == ENOMEM)
        return psc_fail_memory();
    psc_function_table_finish(&binary->functions);
    binary->has_read_functions = true;
    return 0;
}

int psc_binary_function(struct psc_binary *binary, uint64_t address, struct psc_symbol *function)
{
    const int error = binary->has_read_functions ? 0 : read_functions(binary);
    if (error)
        return error;
    const struct psc_symbol *named = psc_function_table_find(&binary->functions, address);
    if (named) {
        *function = *named;
        return 1;
    }
    if (!find_in_unwind_table(binary, address, function))
        return 0;

    /* A signal handler returns to a function that nobody called, whose entry begins a byte early. */
    named = function->size > 1 ? psc_function_table_find(&binary->functions, function->start + 1) : NULL;
    if (named && address == function->start)
        function->name = named->name;
    return 1;
}
