#include "sample/snapshot.h"

#include "base/descriptor.h"
#include "base/number.h"
#include "base/proc_id.h"
#include "base/sysfile.h"
#include "symbol/running_code.h"
#include "target/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINE_SIZE = PATH_MAX + 256, DONE = 1, YOUNG_TASKS = 64 };

struct walk {
    const struct psc_snapshot *snapshot;
    pid_t process, listed;   /* its id for us, and in /proc */
    pid_t first_id, last_id; /* of the young processes; ids wrap around */
    struct psc_running_code *code;
    uint64_t kernel_start, kernel_end;
    const char *kernel_symbol;
};

/* Tasks come and go, and most are not ours to read. Only a lack of memory or descriptors is a failure. */
static int failure_to_open(const char *path)
{
    if (errno != ENOMEM && errno != EMFILE && errno != ENFILE)
        return 0;
    return psc_fail(errno, "cannot read %s: %m", path);
}

/* It runs beside the host, which may close the descriptor and use its number at any time. */
static ssize_t read_if_ours(void *fd, char *bytes, size_t size)
{
    return psc_descriptor_is_ours(*(int *)fd) ? read(*(int *)fd, bytes, size) : -1;
}

/* Until `visit` gives DONE or fails. */
static int each_line(const char *path, int (*visit)(struct walk *, char *line), struct walk *walk)
{
    int fd = psc_descriptor_adopt(open(path, O_RDONLY | O_CLOEXEC));
    FILE *file = fd < 0 ? NULL : fopencookie(&fd, "r", (cookie_io_functions_t){.read = read_if_ours});
    if (fd < 0)
        errno = -fd;
    int outcome = file ? 0 : failure_to_open(path);
    char line[LINE_SIZE];
    while (file && !outcome && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        outcome = visit(walk, line);
    }
    if (file)
        fclose(file);
    psc_descriptor_close(fd);
    return outcome == DONE ? 0 : outcome;
}

static int each_task(const char *path, int (*visit)(const struct walk *, pid_t id), const struct walk *walk)
{
    DIR *listing = opendir(path);
    if (!listing)
        return failure_to_open(path);
    int error = 0;
    for (const struct dirent *entry; !error && (entry = readdir(listing));) {
        uint64_t id;
        if (psc_parse_u64(entry->d_name, &id))
            error = visit(walk, (pid_t)id);
    }
    closedir(listing);
    return error;
}

/* Reads a number, and moves past the character after it. */
static uint64_t next_number(char **text, int base)
{
    const uint64_t value = strtoull(*text, text, base);
    *text += **text != '\0';
    return value;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
static bool parse_mapping(char *line, psc_mapping *mapping)
{
    mapping->address = next_number(&line, 16);
    mapping->length = next_number(&line, 16) - mapping->address;
    if (strcspn(line, " ") != 4)
        return false;
    mapping->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                          (line[2] == 'x' ? PROT_EXEC : 0);
    mapping->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    line += 4;
    mapping->file_offset = next_number(&line, 16);
    mapping->device_major = (uint32_t)next_number(&line, 16);
    mapping->device_minor = (uint32_t)next_number(&line, 16);
    mapping->inode = next_number(&line, 10);
    line += strspn(line, " ");
    mapping->path = *line ? line : "//anon"; /* as the kernel calls it */
    return true;
}

static int add_mapping(struct walk *walk, char *line)
{
    psc_mapping mapping = {.process_id = walk->process, .thread_id = walk->process};
    if (!parse_mapping(line, &mapping))
        return 0;
    psc_running_code_see(walk->code, &mapping);
    const bool is_code = mapping.protection & PROT_EXEC;
    if (!is_code && !(walk->snapshot->has_data_mappings && mapping.protection))
        return 0;

    uint64_t time = 0;
    if (is_code && walk->snapshot->scanned) {
        const int is_new = psc_rescan_note(walk->snapshot->scanned, &mapping, walk->snapshot->now, &time);
        if (is_new <= 0)
            return is_new;
    }

    if (is_code)
        psc_running_code_identify(walk->code, &mapping);
    return psc_builder_add_mapping(walk->snapshot->builder, &mapping, time);
}

int psc_snapshot_mappings(const struct psc_snapshot *snapshot, pid_t process)
{
    struct psc_running_code code = {.proc_id = psc_proc_id_with_memory(process)};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", code.proc_id);
    return each_line(path, add_mapping,
                     &(struct walk){.snapshot = snapshot, .process = process, .code = &code});
}

static int add_name(const struct walk *walk, pid_t thread, pid_t listed, uint64_t time)
{
    char name[64];
    if (!thread || psc_sysfile_read(name, sizeof name, "/proc/%d/task/%d/comm", walk->listed, listed) < 0)
        return 0;
    const psc_task task = {
        .name = name, .change = PSC_TASK_NAME, .process_id = walk->process, .thread_id = thread};
    return psc_builder_add_task(walk->snapshot->builder, &task, time);
}

int psc_snapshot_thread(const struct psc_snapshot *snapshot, pid_t process, pid_t thread, uint64_t time)
{
    const struct walk walk = {.snapshot = snapshot, .process = process, .listed = psc_proc_id(process)};
    return add_name(&walk, thread, psc_proc_id(thread), time);
}

static int add_thread(const struct walk *walk, pid_t listed)
{
    return add_name(walk, psc_proc_our_id(listed), listed, 0);
}

/* "ID:CONTROLLERS:PATH". The lines of version 1 come first, and win. A cgroup's id is its inode. */
static int add_cgroup(struct walk *walk, char *line)
{
    char *controllers = strchr(line, ':'), *path = controllers ? strchr(controllers + 1, ':') : NULL;
    if (!path)
        return 0;
    *path++ = '\0';
    if (controllers[1] && !strstr(controllers, "perf_event"))
        return 0;

    const int fd = psc_cgroup_open(&(psc_config){.cgroup = path});
    struct stat status;
    const bool is_known = fd >= 0 && fstat(fd, &status) == 0;
    if (fd >= 0)
        close(fd);
    if (!is_known)
        return DONE;
    const int error = psc_builder_add_cgroup(walk->snapshot->builder, &(psc_cgroup){status.st_ino, path}, 0);
    return error ? error : DONE;
}

/* An outer /proc also lists other namespaces' processes, whose ids may be the same as ours. */
static int add_process(const struct walk *all, pid_t listed)
{
    struct walk walk = {.snapshot = all->snapshot, .process = psc_proc_our_id(listed), .listed = listed};
    if (!walk.process || psc_proc_id(walk.process) != listed)
        return 0;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", listed);
    int error = each_task(path, add_thread, &walk);
    if (!error)
        error = psc_snapshot_mappings(walk.snapshot, walk.process);
    snprintf(path, sizeof path, "/proc/%d/cgroup", listed);
    if (!error && walk.snapshot->has_cgroups)
        error = each_line(path, add_cgroup, &walk);
    return error;
}

int psc_snapshot_process(const struct psc_snapshot *snapshot, pid_t process)
{
    const struct walk walk = {.snapshot = snapshot};
    return process == -1 ? each_task("/proc", add_process, &walk) : add_process(&walk, psc_proc_id(process));
}

/* "LOAD LOAD LOAD RUNNING/ALL LATEST" */
pid_t psc_latest_task(void)
{
    char text[128];
    char *last = psc_sysfile_read(text, sizeof text, "/proc/loadavg") < 0 ? NULL : strrchr(text, ' ');
    return last ? (pid_t)next_number(&last, 10) : 0;
}

static int add_process_if_young(const struct walk *all, pid_t listed)
{
    const pid_t id = psc_proc_our_id(listed);
    const bool is_young = (uint32_t)(id - all->first_id) <= (uint32_t)(all->last_id - all->first_id);
    return is_young ? add_process(all, listed) : 0;
}

int psc_snapshot_young_processes(const struct psc_snapshot *snapshot, pid_t latest)
{
    const struct walk walk = {
        .snapshot = snapshot, .first_id = latest - YOUNG_TASKS, .last_id = psc_latest_task()};
    return each_task("/proc", add_process_if_young, &walk);
}

static int add_descendants(const struct psc_snapshot *snapshot, pid_t listed);

/* "PID PID ..." */
static int add_children(struct walk *walk, char *line)
{
    int error = 0;
    for (pid_t child; !error && (child = (pid_t)next_number(&line, 10));) {
        error = add_process(walk, child);
        if (!error)
            error = add_descendants(walk->snapshot, child);
    }
    return error;
}

static int add_children_of_thread(const struct walk *parent, pid_t thread)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", parent->listed, thread);
    return each_line(path, add_children, &(struct walk){.snapshot = parent->snapshot});
}

static int add_descendants(const struct psc_snapshot *snapshot, pid_t listed)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", listed);
    return each_task(path, add_children_of_thread, &(struct walk){.snapshot = snapshot, .listed = listed});
}

int psc_snapshot_descendants(const struct psc_snapshot *snapshot, pid_t process)
{
    return add_descendants(snapshot, psc_proc_id(process));
}

/* "ADDRESS TYPE NAME", in the order of the addresses. Hidden ones are 0. */
static int find_kernel_text(struct walk *walk, char *line)
{
    const uint64_t address = next_number(&line, 16);
    if (*line != 'T' && *line != 't')
        return 0;
    if (strcmp(line + 1, " _text") == 0 || strcmp(line + 1, " _stext") == 0) {
        walk->kernel_start = address;
        walk->kernel_symbol = line[3] == 's' ? "[kernel.kallsyms]_stext" : "[kernel.kallsyms]_text";
    }
    return walk->kernel_start || !address ? DONE : 0;
}

static psc_mapping kernel_mapping(const char *path, uint64_t address, uint64_t length)
{
    return (psc_mapping){
        .path = path,
        .address = address,
        .length = length,
        .protection = PROT_READ | PROT_EXEC,
        .flags = MAP_PRIVATE,
        .process_id = -1,
    };
}

/* "NAME SIZE USERS DEPENDENCIES STATE 0xADDRESS" */
static int add_module(struct walk *walk, char *line)
{
    char *size = strchr(line, ' '), *address = strstr(line, " 0x"), name[128];
    if (!size || !address)
        return 0;
    snprintf(name, sizeof name, "[%.*s]", (int)(size - line), line);
    const psc_mapping mapping = kernel_mapping(name, next_number(&address, 16), next_number(&size, 10));
    if (mapping.address > walk->kernel_start && mapping.address < walk->kernel_end)
        walk->kernel_end = mapping.address;
    return mapping.address ? psc_builder_add_mapping(walk->snapshot->builder, &mapping, 0) : 0;
}

int psc_snapshot_kernel(const struct psc_snapshot *snapshot)
{
    /* The end of the text is at the far end of a slow file, so it is taken to reach the next module. */
    struct walk walk = {.snapshot = snapshot, .kernel_end = UINT64_MAX};
    int error = each_line("/proc/kallsyms", find_kernel_text, &walk);
    if (!error && walk.kernel_start)
        error = each_line("/proc/modules", add_module, &walk);
    if (error || !walk.kernel_start)
        return error;

    psc_mapping text =
        kernel_mapping(walk.kernel_symbol, walk.kernel_start, walk.kernel_end - walk.kernel_start);
    text.file_offset = walk.kernel_start; /* where perf expects the address of the symbol in the name */
    struct psc_build_id id;
    if (psc_build_id_of_kernel(&id)) {
        text.build_id = id.bytes;
        text.build_id_size = id.size;
    }
    return psc_builder_add_mapping(snapshot->builder, &text, 0);
}
