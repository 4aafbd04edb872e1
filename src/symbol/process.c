#include "symbol/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A memfd may hold a whole program, which then has a build id. */
bool psc_is_anonymous(const psc_mapping *mapping)
{
    static const char *const prefixes[] = {"//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
                                           "[anon",  "[heap]",         "[stack",    "/memfd:"};
    if (mapping->build_id && mapping->build_id_size)
        return false;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(mapping->path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return !*mapping->path || strstr(mapping->path, "/libhugetlbfs.tmp.");
}

int psc_undeleted_length(const char *path)
{
    static const char mark[] = " (deleted)";
    const size_t length = strnlen(path, PATH_MAX), mark_length = sizeof mark - 1;
    const bool is_marked = length > mark_length && strcmp(path + length - mark_length, mark) == 0;
    return (int)(is_marked ? length - mark_length : length);
}

bool psc_mapped_file_path(const struct psc_mapped_file *file, unsigned attempt, char path[PATH_MAX])
{
    if (attempt == 0)
        snprintf(path, PATH_MAX, "/proc/%d/root%.*s", file->proc_id, psc_undeleted_length(file->path),
                 file->path);
    else if (attempt == 1)
        snprintf(path, PATH_MAX, "/proc/%d/exe", file->proc_id);
    else /* only for those with CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE */
        snprintf(path, PATH_MAX, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, file->proc_id, file->start,
                 file->end);
    return file->proc_id && attempt < 3;
}
