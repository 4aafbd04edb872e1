/* Finding a binary's DWARF where gdb does. libdwfl's search would open any path that it is given. */
#include "symbol/binary.h"
#include "symbol/process.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static const char *root_of(const struct psc_binary *binary)
{
    return binary->search.root ? binary->search.root : "";
}

static void cut_to_folder(char *path)
{
    char *slash = strrchr(path, '/');
    memcpy(slash ? slash : path, slash ? "" : ".", slash ? 1 : 2);
}

/* The folder that held a binary when it ran, which /proc/self/exe and other links do not show. */
static void find_own_folder(const struct psc_binary *binary, char folder[PATH_MAX])
{
    if (binary->search.root || !realpath(binary->path, folder))
        snprintf(folder, PATH_MAX, "%s", binary->path);
    cut_to_folder(folder);
}

/* What leads to the root of the binary's file system: the symfs, or a container's /proc/PID/root. */
static void find_root(const struct psc_binary *binary, char root[PATH_MAX])
{
    const char *found = binary->image.path;
    const char *end =
        found && strncmp(found, "/proc/", strlen("/proc/")) == 0 ? strstr(found, "/root/") : NULL;
    if (end && !binary->search.root)
        psc_format_path(root, "%.*s/root", (int)(end - found), found);
    else
        psc_format_path(root, "%s", root_of(binary));
}

static int follow_debug_link(struct psc_binary *binary, const char *root)
{
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(binary->image.elf, &checksum);
    const struct psc_build_id *id = &binary->image.build_id;
    if (!name)
        return 0;

    char folder[PATH_MAX];
    find_own_folder(binary, folder);
    const char *const places[][3] = {{root, folder, "/.debug"},
                                     {root, PSC_SYSTEM_DEBUG_DIRECTORY, folder},
                                     {binary->search.debug_directory, "", ""},
                                     {binary->search.debug_directory, folder, ""},
                                     {root, folder, ""}};
    struct psc_image *debug = &binary->debug;
    int error = 0;
    for (size_t i = 0; i < PSC_COUNT_OF(places) && !error && !debug->elf; i++) {
        if (places[i][0])
            error = psc_try_path(debug, id, "%s%s%s/%s", places[i][0], places[i][1], places[i][2], name);
        /* Without build ids, only the link's checksum tells the right file from a stale one. */
        if (debug->elf && (debug->inode == binary->image.inode ||
                           (!id->size && crc32_z(0, debug->bytes, debug->size) != checksum)))
            psc_image_close(debug);
    }
    return error;
}

int psc_binary_seek_debug_file(struct psc_binary *binary)
{
    if (binary->has_sought_debug_file)
        return 0;
    char root[PATH_MAX];
    find_root(binary, root);
    const struct psc_search_paths search = {*root ? root : NULL, binary->search.debug_directory, true};
    int error = psc_search_by_id(&binary->debug, &binary->image.build_id, PSC_FILE_DEBUG, &search);
    if (!error && !binary->debug.elf)
        error = follow_debug_link(binary, root);
    binary->has_sought_debug_file = !error;
    return error;
}

int psc_binary_fetch_debug_file(struct psc_binary *binary)
{
    int error = psc_binary_seek_debug_file(binary);
    if (!error && !binary->has_fetched_debug_file)
        error = psc_fetch_by_id(&binary->debug, &binary->image.build_id, PSC_FILE_DEBUG, &binary->search);
    binary->has_fetched_debug_file = !error;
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

static bool has_section(const struct psc_image *image, const char *name)
{
    GElf_Shdr header;
    return psc_image_section(image, name, &header);
}

static bool has_dwarf(const struct psc_image *image)
{
    return has_section(image, ".debug_info") || has_section(image, ".zdebug_info");
}

static int begin_dwarf(Elf *elf, Dwarf **dwarf)
{
    errno = 0;
    *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!*dwarf)
        return errno == ENOMEM ? psc_fail_memory() : 0;
    dwarf_new_oom_handler(*dwarf, escape_from_libdw);
    return 0;
}

/*
 * libdw also looks for .dwo files beside the binary, if it is given a descriptor to learn the folder from.
 * Both compilers write .debug_gnu_pubnames when they split.
 */
static int begin_own_dwarf(struct psc_binary *binary, const struct psc_image *image)
{
    const bool is_split = image->path && has_section(image, ".debug_gnu_pubnames");
    const int file = is_split ? psc_open_regular(image->path) : -ENOENT;
    if (file < 0)
        return psc_is_out_of_resources(file) ? file : begin_dwarf(image->elf, &binary->dwarf);

    struct stat status;
    if (!binary->split_elf && fstat(file, &status) == 0 && status.st_ino == image->inode)
        binary->split_elf = elf_begin(file, ELF_C_READ_MMAP_PRIVATE, NULL);
    const int error = begin_dwarf(binary->split_elf ? binary->split_elf : image->elf, &binary->dwarf);
    elf_cntl(binary->split_elf, ELF_C_FDDONE);
    close(file);
    return error;
}

static int note_missing(struct psc_binary *binary, const char *name)
{
    if (!binary->missing_dwarf)
        binary->missing_dwarf = psc_strdup(name);
    return binary->missing_dwarf ? 0 : -ENOMEM;
}

/* DWARF 5's form of dwz's link. The supplementary file itself has one too, with the same checksum. */
static int read_supplement_link(const struct psc_image *image, const char **path, struct psc_build_id *id)
{
    psc_bytes contents;
    const int error = psc_image_contents(image, ".debug_sup", &contents);
    if (error || !contents.size)
        return error;
    struct psc_dwarf_reader reader = {contents.data, contents.data + contents.size, false};
    psc_dwarf_block(&reader, 3); /* the version, and whether this is the supplementary file */
    *path = psc_dwarf_string(&reader);
    const struct psc_dwarf_reader checksum = psc_dwarf_block(&reader, psc_dwarf_uleb(&reader));
    *id = psc_build_id(checksum.at, (size_t)(checksum.end - checksum.at));
    return 0;
}

static int try_shared(struct psc_image *shared, const struct psc_build_id *id, const char *prefix,
                      const char *folder, const char *name)
{
    char path[PATH_MAX];
    const char *unused;
    if (shared->elf || !prefix || !psc_format_path(path, "%s%s/%s", prefix, folder, name))
        return 0;
    int error = psc_image_open(shared, path);
    if (!error)
        error = read_supplement_link(shared, &unused, &shared->build_id);
    if (error || !psc_build_id_equal(&shared->build_id, id))
        psc_image_close(shared);
    return psc_is_out_of_resources(error) ? error : 0;
}

/* A relative name counts from the file that holds the link, wherever the links to that file are. */
static int find_shared(struct psc_binary *binary, const struct psc_image *dwarf_file, const char *name,
                       const struct psc_build_id *id)
{
    char root[PATH_MAX], folder[PATH_MAX] = "";
    struct psc_image *shared = &binary->shared;
    int error = 0;
    find_root(binary, root);
    if (*name != '/' && dwarf_file->path && realpath(dwarf_file->path, folder)) {
        cut_to_folder(folder);
        error = try_shared(shared, id, "", folder, name);
    }
    if (*name != '/')
        find_own_folder(binary, folder);
    if (!error)
        error = try_shared(shared, id, root, folder, name);

    /* Distributions' names lead into /usr/lib/debug/.dwz, which may have been unpacked elsewhere. */
    const char *tail = strstr(name, "/.dwz/");
    for (unsigned i = 0; !error && psc_search_directory(&binary->search, i, folder); i++) {
        error = tail ? try_shared(shared, id, folder, "", tail) : 0;
        if (!error) {
            const struct psc_build_id_text text = psc_build_id_text(id);
            psc_format_path(root, "%.2s/%s/debug", text.digits, text.digits + 2);
            error = try_shared(shared, id, folder, "/.build-id", root);
        }
    }
    if (!error)
        error = psc_search_by_id(shared, id, PSC_FILE_DEBUG, &binary->search);
    return error ? error : psc_fetch_by_id(shared, id, PSC_FILE_DEBUG, &binary->search);
}

/* If we do not supply the file that dwz made, libdw opens its path unchecked: then use no DWARF at all. */
static int attach_shared_dwarf(struct psc_binary *binary, const struct psc_image *dwarf_file)
{
    const char *name = NULL;
    const void *id_bytes = NULL;
    const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &name, &id_bytes);
    struct psc_build_id id = psc_build_id(id_bytes, id_size > 0 ? (size_t)id_size : 0);
    int error = id.size ? 0 : read_supplement_link(dwarf_file, &name, &id);
    if (!error && !(id.size && *name))
        return 0;

    if (!error)
        error = find_shared(binary, dwarf_file, name, &id);
    if (!error)
        error = begin_dwarf(binary->shared.elf, &binary->shared_dwarf);
    if (binary->shared_dwarf) {
        dwarf_setalt(binary->dwarf, binary->shared_dwarf);
        return 0;
    }
    if (!error)
        error = note_missing(binary, name);
    dwarf_end(binary->dwarf);
    binary->dwarf = NULL;
    return error;
}

static int open_dwarf(struct psc_binary *binary)
{
    const struct psc_image *dwarf_file = has_dwarf(&binary->image) ? &binary->image : &binary->debug;
    int error = dwarf_file == &binary->debug ? psc_binary_fetch_debug_file(binary) : 0;
    if (!error && has_dwarf(dwarf_file))
        error = begin_own_dwarf(binary, dwarf_file);
    return error || !binary->dwarf ? error : attach_shared_dwarf(binary, dwarf_file);
}

int psc_binary_dwarf(struct psc_binary *binary, Dwarf **dwarf)
{
    const int error = binary->has_sought_dwarf ? 0 : open_dwarf(binary);
    binary->has_sought_dwarf = !error;
    *dwarf = binary->dwarf;
    return error;
}

/* libdw would wait for ever on a FIFO. These are the paths that it tries. */
static bool is_safe_to_seek(const struct psc_binary *binary, const char *directory, const char *name)
{
    char folder[PATH_MAX] = "", path[PATH_MAX];
    const char *origin = has_dwarf(&binary->image) ? binary->image.path : binary->debug.path;
    if (origin && realpath(origin, folder))
        cut_to_folder(folder);
    const char *const places[][2] = {{"", ""}, {folder, ""}, {"", directory}, {folder, directory}};
    struct stat status;
    for (size_t i = 0; i < PSC_COUNT_OF(places); i++) {
        if (psc_format_path(path, "%s/%s/%s", places[i][0], places[i][1], name) && stat(path, &status) == 0 &&
            !S_ISREG(status.st_mode))
            return false;
    }
    return true;
}

int psc_binary_full_unit(struct psc_binary *binary, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
    uint8_t type = 0;
    if (!name || dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton)
        return 0;

    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    Dwarf_Die split = {0};
    if (is_safe_to_seek(binary, directory ? directory : "", name))
        dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    if (!split.addr)
        return note_missing(binary, name);
    dwarf_new_oom_handler(dwarf_cu_getdwarf(split.cu), escape_from_libdw);
    *unit = split;
    return 0;
}
