/* Finding a binary's DWARF. libdwfl's search would ask debuginfod servers and open any path it is given. */
#include "symbol/binary.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

static const char system_directory[] = "/usr/lib/debug";

static const char *root_of(const struct psc_search_paths *search)
{
    return search && search->root ? search->root : "";
}

/* Unless `image` is open already, opens the file at a path if it has that build id. 0 or a shortage. */
PSC_PRINTF(3)
static int try_path(struct psc_image *image, const struct psc_build_id *id, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (image->elf || length < 0 || length >= PATH_MAX)
        return 0;

    const int error = psc_image_open(image, path);
    if (!error && !psc_build_id_equal(&image->build_id, id))
        psc_image_close(image);
    return psc_is_out_of_resources(error) ? error : 0;
}

int psc_open_by_build_id(struct psc_image *image, const struct psc_build_id *id, const char *suffix,
                         const struct psc_search_paths *search)
{
    if (id->size < 2)
        return 0;
    const struct psc_build_id_text text = psc_build_id_text(id);
    const char *const directories[][2] = {
        {"", search ? search->debug_directory : NULL},
        {root_of(search), system_directory},
        {"", system_directory},
    };
    int error = 0;
    for (size_t i = 0; i < PSC_COUNT_OF(directories) && !error; i++) {
        if (directories[i][1])
            error = try_path(image, id, "%s%s/.build-id/%.2s/%s%s", directories[i][0], directories[i][1],
                             text.digits, text.digits + 2, suffix);
    }
    return error;
}

/* The folder that holds a binary, which /proc/self/exe and other links do not show. */
static void find_folder(const struct psc_binary *binary, char folder[PATH_MAX])
{
    if (binary->search.root || !realpath(binary->path, folder))
        snprintf(folder, PATH_MAX, "%s", binary->path);
    char *slash = strrchr(folder, '/');
    memcpy(slash ? slash : folder, slash ? "" : ".", slash ? 1 : 2);
}

/* The places where gdb looks for the file that .gnu_debuglink names. */
static int follow_debug_link(struct psc_binary *binary)
{
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(binary->image.elf, &checksum);
    const struct psc_build_id *id = &binary->image.build_id;
    if (!name)
        return 0;

    char folder[PATH_MAX];
    find_folder(binary, folder);
    const char *root = root_of(&binary->search);
    int error = try_path(&binary->debug, id, "%s%s/.debug/%s", root, folder, name);
    if (!error)
        error = try_path(&binary->debug, id, "%s%s%s/%s", root, system_directory, folder, name);
    if (!error && binary->search.debug_directory)
        error = try_path(&binary->debug, id, "%s/%s", binary->search.debug_directory, name);
    if (!error)
        error = try_path(&binary->debug, id, "%s%s/%s", root, folder, name);

    /* Without build ids, only the link's checksum tells the right file from a stale one. */
    if (!id->size && binary->debug.elf && crc32_z(0, binary->debug.bytes, binary->debug.size) != checksum)
        psc_image_close(&binary->debug);
    return error;
}

int psc_binary_seek_debug_file(struct psc_binary *binary)
{
    if (binary->has_sought_debug_file)
        return 0;
    int error = psc_open_by_build_id(&binary->debug, &binary->image.build_id, ".debug", &binary->search);
    if (!error) /* perf's cache */
        error = psc_open_by_build_id(&binary->debug, &binary->image.build_id, "/debug", &binary->search);
    if (!error && !binary->debug.elf)
        error = follow_debug_link(binary);
    binary->has_sought_debug_file = !error;
    return error;
}

static _Thread_local jmp_buf *escape;

__attribute__((noreturn)) static void escape_from_libdw(void)
{
    longjmp(*escape, 1);
}

int psc_with_dwarf(int (*work)(void *context), void *context)
{
    jmp_buf here;
    jmp_buf *const outer = escape;
    escape = &here;
    if (setjmp(here) != 0) {
        escape = outer;
        return psc_fail_memory();
    }
    const int result = work(context);
    escape = outer;
    return result;
}

static bool has_dwarf(const struct psc_image *image)
{
    GElf_Shdr header;
    return psc_image_section(image, ".debug_info", &header) ||
           psc_image_section(image, ".zdebug_info", &header);
}

static int begin_dwarf(const struct psc_image *image, Dwarf **dwarf)
{
    errno = 0;
    *dwarf = image->elf ? dwarf_begin_elf(image->elf, DWARF_C_READ, NULL) : NULL;
    if (!*dwarf)
        return errno == ENOMEM ? psc_fail_memory() : 0;
    dwarf_new_oom_handler(*dwarf, escape_from_libdw);
    return 0;
}

/* If we do not supply the file that dwz made, libdw opens its path unchecked: then use no DWARF at all. */
static int attach_shared_dwarf(struct psc_binary *binary)
{
    const char *path;
    const void *id_bytes;
    const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &path, &id_bytes);
    if (id_size <= 0)
        return 0;

    const struct psc_build_id id = psc_build_id(id_bytes, (size_t)id_size);
    char folder[PATH_MAX] = "";
    if (*path != '/')
        find_folder(binary, folder);
    int error = psc_open_by_build_id(&binary->shared, &id, ".debug", &binary->search);
    if (!error)
        error = try_path(&binary->shared, &id, "%s%s/%s", root_of(&binary->search), folder, path);
    if (!error)
        error = begin_dwarf(&binary->shared, &binary->shared_dwarf);

    if (binary->shared_dwarf) {
        dwarf_setalt(binary->dwarf, binary->shared_dwarf);
    } else {
        dwarf_end(binary->dwarf);
        binary->dwarf = NULL;
    }
    return error;
}

static int open_dwarf(struct psc_binary *binary)
{
    const bool is_separate = !has_dwarf(&binary->image);
    int error = is_separate ? psc_binary_seek_debug_file(binary) : 0;
    if (!error)
        error = begin_dwarf(has_dwarf(&binary->debug) && is_separate ? &binary->debug : &binary->image,
                            &binary->dwarf);
    return error || !binary->dwarf ? error : attach_shared_dwarf(binary);
}

int psc_binary_dwarf(struct psc_binary *binary, Dwarf **dwarf)
{
    const int error = binary->has_sought_dwarf ? 0 : open_dwarf(binary);
    binary->has_sought_dwarf = !error;
    *dwarf = binary->dwarf;
    return error;
}
