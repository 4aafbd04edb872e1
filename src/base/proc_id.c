#include "base/proc_id.h"

#include "base/sysfile.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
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

/* How many PID namespaces we are inside that of /proc. The first test is the quick one. */
static size_t own_depth(void)
{
    char self[16] = "";
    if (readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid())
        return 0;
    pid_t ids[MAX_NAMESPACES];
    const size_t count = read_ids("self", ids);
    return count ? count - 1 : 0;
}

pid_t psc_proc_id(pid_t task)
{
    pid_t ids[MAX_NAMESPACES];
    if (task <= 0 || own_depth() == 0)
        return task > 0 ? task : 0;
    if (task == getpid() || task == gettid())
        return read_ids(task == getpid() ? "self" : "thread-self", ids) ? ids[0] : 0;

    int handle = (int)syscall(SYS_pidfd_open, task, 0);
    if (handle < 0) /* O_EXCL is PIDFD_THREAD, of Linux 6.9 */
        handle = (int)syscall(SYS_pidfd_open, task, O_EXCL);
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
