#include "ptrace/tasks.h"

#include "base/number.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

static size_t position_of(const struct psc_traced_tasks *tasks, pid_t thread)
{
    size_t low = 0, high = tasks->threads.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (tasks->threads.items[middle]->tracee.thread < thread)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct psc_traced_thread *psc_tasks_find(const struct psc_traced_tasks *tasks, pid_t thread)
{
    const size_t at = position_of(tasks, thread);
    return at < tasks->threads.count && tasks->threads.items[at]->tracee.thread == thread
               ? tasks->threads.items[at]
               : NULL;
}

static int record_change(const struct psc_traced_tasks *tasks, const struct psc_traced_thread *thread,
                         psc_task_change change)
{
    const pid_t process = thread->process->id, id = thread->tracee.thread;
    const pid_t parent = id == process ? thread->stat.parent : process;
    const bool has_name = change == PSC_TASK_NAME || change == PSC_TASK_EXEC;
    const psc_task task = {.name = has_name ? thread->stat.name : NULL,
                           .change = change,
                           .process_id = process,
                           .thread_id = id,
                           .parent_process_id = parent,
                           .parent_thread_id = parent};
    return psc_builder_add_task(tasks->builder, &task, tasks->time);
}

static void skip_past_time(struct psc_traced_thread *thread)
{
    struct psc_task_schedstat schedstat;
    if (psc_read_schedstat(&thread->files, &schedstat))
        thread->sampled_time = schedstat.cpu_time;
}

int psc_tasks_refresh(struct psc_traced_tasks *tasks, struct psc_traced_thread *thread)
{
    const struct psc_task_stat before = thread->stat;
    thread->has_ended = !psc_read_stat(&thread->files, &thread->stat);
    if (thread->has_ended)
        return 0;
    struct psc_traced_process *process = thread->process;
    if (!thread->stat.program || thread->stat.program == process->program)
        return strcmp(before.name, thread->stat.name) != 0 ? record_change(tasks, thread, PSC_TASK_NAME) : 0;

    if (process->program && process->thread_count > 1) /* any of them may have taken the leader's place */
        skip_past_time(thread);
    process->program = thread->stat.program;
    psc_mappings_forget(&process->mappings);
    return record_change(tasks, thread, PSC_TASK_EXEC);
}

static void free_thread(struct psc_traced_thread *thread)
{
    psc_proc_task_close(&thread->files);
    free(thread);
}

static int add_thread(struct psc_traced_tasks *tasks, struct psc_traced_process *process, pid_t id,
                      bool is_new)
{
    if (psc_tasks_find(tasks, id))
        return 0;
    struct psc_traced_thread *thread = psc_calloc(1, sizeof *thread);
    if (!thread || psc_array_reserve(&tasks->threads, 1) < 0) {
        free(thread);
        return -ENOMEM;
    }
    *thread = (struct psc_traced_thread){.process = process,
                                         .files = {process->id, id, -1, -1},
                                         .tracee.thread = id,
                                         .last_running = tasks->tick,
                                         .is_newborn = is_new};
    if (!psc_read_stat(&thread->files, &thread->stat)) {
        free_thread(thread);
        return 0;
    }
    if (!is_new)
        skip_past_time(thread);
    struct psc_traced_thread **slot = tasks->threads.items + position_of(tasks, id);
    memmove(slot + 1, slot, (size_t)((char *)(tasks->threads.items + tasks->threads.count++) - (char *)slot));
    *slot = thread;
    process->thread_count++;
    const int error = is_new && tasks->tick ? record_change(tasks, thread, PSC_TASK_FORK) : 0;
    return error ? error : record_change(tasks, thread, PSC_TASK_NAME);
}

static int add_threads(struct psc_traced_tasks *tasks, struct psc_traced_process *process, bool are_new)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process->id);
    DIR *listing = opendir(path);
    if (!listing)
        return 0;
    int error = 0;
    for (const struct dirent *entry; !error && (entry = readdir(listing));) {
        uint64_t id;
        if (psc_parse_u64(entry->d_name, &id))
            error = add_thread(tasks, process, (pid_t)id, are_new);
    }
    closedir(listing);
    return error;
}

static struct psc_traced_process *find_or_add_process(struct psc_traced_tasks *tasks, pid_t id)
{
    PSC_EACH (process, &tasks->processes) {
        if ((*process)->id == id)
            return *process;
    }
    struct psc_traced_process *process = psc_calloc(1, sizeof *process);
    if (!process || psc_array_push(&tasks->processes, process) < 0) {
        free(process);
        return NULL;
    }
    process->id = id;
    return process;
}

int psc_tasks_add_target(struct psc_traced_tasks *tasks, pid_t process_id, pid_t thread, bool is_new)
{
    struct psc_traced_process *process = find_or_add_process(tasks, process_id);
    if (!process)
        return -ENOMEM;
    process->has_chosen_threads = thread && (process->has_chosen_threads || process->thread_count == 0);
    return thread ? add_thread(tasks, process, thread, is_new) : add_threads(tasks, process, is_new);
}

static int add_children(struct psc_traced_tasks *tasks, pid_t process, pid_t thread)
{
    char path[64], word[16];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", process, thread);
    FILE *children = fopen(path, "re");
    if (!children)
        return 0;
    int error = 0;
    for (uint64_t id; !error && fscanf(children, "%15s", word) == 1 && psc_parse_u64(word, &id);) {
        struct psc_task_stat stat;
        if (!psc_tasks_find(tasks, (pid_t)id) && psc_read_process_stat((pid_t)id, &stat) &&
            stat.start_time >= tasks->start_time)
            error = psc_tasks_add_target(tasks, (pid_t)id, 0, true);
    }
    fclose(children);
    return error;
}

static int drop_ended_threads(struct psc_traced_tasks *tasks)
{
    size_t kept = 0;
    int error = 0;
    PSC_EACH (slot, &tasks->threads) {
        struct psc_traced_thread *thread = *slot;
        if (!thread->has_ended || thread->tracee.state != PSC_TRACEE_DETACHED) {
            tasks->threads.items[kept++] = thread;
            continue;
        }
        if (!error)
            error = record_change(tasks, thread, PSC_TASK_EXIT);
        thread->process->thread_count--;
        free_thread(thread);
    }
    tasks->threads.count = kept;
    return error;
}

static void free_process(struct psc_traced_process *process)
{
    psc_mappings_forget(&process->mappings);
    free(process);
}

static void drop_ended_processes(struct psc_traced_tasks *tasks)
{
    size_t kept = 0;
    PSC_EACH (process, &tasks->processes) {
        if ((*process)->thread_count > 0)
            tasks->processes.items[kept++] = *process;
        else
            free_process(*process);
    }
    tasks->processes.count = kept;
}

int psc_tasks_discover(struct psc_traced_tasks *tasks)
{
    int error = drop_ended_threads(tasks);
    drop_ended_processes(tasks);
    if (!tasks->follows_children)
        return error;
    for (size_t i = 0; !error && i < tasks->processes.count; i++) {
        if (!tasks->processes.items[i]->has_chosen_threads)
            error = add_threads(tasks, tasks->processes.items[i], true);
    }
    if (!error && tasks->follows_orphans)
        error = add_children(tasks, getpid(), getpid());
    for (size_t i = 0; !error && i < tasks->threads.count; i++)
        error =
            add_children(tasks, tasks->threads.items[i]->process->id, tasks->threads.items[i]->tracee.thread);
    return error;
}

void psc_tasks_release(struct psc_traced_tasks *tasks)
{
    PSC_EACH (thread, &tasks->threads)
        free_thread(*thread);
    PSC_EACH (process, &tasks->processes)
        free_process(*process);
    psc_array_release(&tasks->threads);
    psc_array_release(&tasks->processes);
}
