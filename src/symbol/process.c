#include "symbol/process.h"

#include "base/sysfile.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_NAMESPACES = 33, STATUS_SIZE = 4096 };

/* The ids of a task in each PID namespace, from that of /proc inwards. Returns their number. */
static size_t read_ids(const char *task, pid_t ids[MAX_NAMESPACES])
{
    char status[STATUS_SIZE];
    char *at = psc_sysfile_read(status, sizeof status, "/proc/%s/status", task) < 0
                   ? NULL
                   : strstr(status, "\nNSpid:");
    size_t count = 0;
    for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t' && count < MAX_NAMESPACES;)
        ids[count++] = (pid_t)strtol(at, &at, 10);
    return count;
}

static size_t read_ids_of(pid_t id, pid_t ids[MAX_NAMESPACES])
{
    char task[16];
    snprintf(task, sizeof task, "%d", id);
    return read_ids(task, ids);
}

/* How many PID namespaces we are inside that of /proc. */
static size_t own_depth(void)
{
    pid_t ids[MAX_NAMESPACES];
    const size_t count = read_ids("self", ids);
    return count ? count - 1 : 0;
}

pid_t psc_proc_id(pid_t process)
{
    if (process <= 0 || own_depth() == 0)
        return process > 0 ? process : 0;
    const int handle = (int)syscall(SYS_pidfd_open, process, 0);
    if (handle < 0)
        return 0;
    char text[STATUS_SIZE];
    const int error = psc_sysfile_read(text, sizeof text, "/proc/self/fdinfo/%d", handle);
    close(handle);
    const char *line = error ? NULL : strstr(text, "\nPid:");
    const long id = line ? strtol(line + strlen("\nPid:"), NULL, 10) : 0;
    return id > 0 ? (pid_t)id : 0;
}

static bool has_memory(pid_t id)
{
    char size[32];
    return psc_sysfile_read(size, sizeof size, "/proc/%d/statm", id) == 0 && *size != '0';
}

pid_t psc_proc_id_with_memory(pid_t process)
{
    const pid_t leader = psc_proc_id(process);
    if (!leader || has_memory(leader))
        return leader;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", leader);
    DIR *threads = opendir(path);
    if (!threads)
        return 0;
    pid_t found = leader;
    for (const struct dirent *entry; found == leader && (entry = readdir(threads));) {
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread > 0 && has_memory(thread))
            found = thread;
    }
    closedir(threads);
    return found;
}

pid_t psc_proc_own_id(pid_t id)
{
    pid_t ids[MAX_NAMESPACES];
    const size_t count = read_ids_of(id, ids);
    return count ? ids[count - 1] : 0;
}

pid_t psc_proc_our_id(pid_t id)
{
    pid_t ids[MAX_NAMESPACES];
    const size_t depth = own_depth();
    if (depth == 0)
        return id;
    return read_ids_of(id, ids) > depth ? ids[depth] : 0;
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
