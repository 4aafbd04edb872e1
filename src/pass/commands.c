#include "pass/commands.h"

struct thread_key {
    const struct psc_thread_command *threads;
    pid_t thread;
};

static bool is_thread(const void *key, uint32_t index)
{
    const struct thread_key *wanted = key;
    return wanted->threads[index].thread == wanted->thread;
}

static uint32_t hash_of(pid_t thread)
{
    return psc_hash_u64((uint32_t)thread, 0);
}

static struct psc_thread_command *find(const struct psc_commands *commands, pid_t thread)
{
    const struct thread_key key = {commands->threads.items, thread};
    const uint32_t index = psc_map_find(&commands->by_thread, hash_of(thread), is_thread, &key);
    return index == PSC_MAP_NONE ? NULL : &commands->threads.items[index];
}

const char *psc_commands_get(const struct psc_commands *commands, pid_t thread)
{
    const struct psc_thread_command *found = find(commands, thread);
    return found ? found->command : NULL;
}

int psc_commands_update(struct psc_commands *commands, const psc_task *task, const char *name)
{
    if (task->change == PSC_TASK_EXIT)
        return 0; /* a thread is still sampled while it ends */
    if (!name || !*name)
        name = psc_commands_get(commands, name ? -1 : task->parent_thread_id);

    struct psc_thread_command *known = find(commands, task->thread_id);
    if (known) {
        known->command = name;
        return 0;
    }
    if (psc_array_push(&commands->threads, (struct psc_thread_command){task->thread_id, name}) < 0)
        return -ENOMEM;
    return psc_map_add(&commands->by_thread, hash_of(task->thread_id), commands->threads.count - 1);
}

void psc_commands_release(struct psc_commands *commands)
{
    psc_array_release(&commands->threads);
    psc_map_release(&commands->by_thread);
}
