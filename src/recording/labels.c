#include "recording/labels.h"

#include "region/shared_labels.h"

bool psc_label_matches(const char *label, const char *wanted)
{
    const size_t length = strlen(wanted), gap = strlen(PSC_LABEL_SEPARATOR);
    for (const char *part = label ? label : "";; part += gap) {
        if (strncmp(part, wanted, length) == 0 &&
            (!part[length] || strncmp(part + length, PSC_LABEL_SEPARATOR, gap) == 0))
            return true;
        if (!(part = strstr(part, PSC_LABEL_SEPARATOR)))
            return false;
    }
}

struct thread_key {
    const struct psc_thread_label *threads;
    pid_t thread_id;
};

static bool is_thread(const void *key, uint32_t index)
{
    const struct thread_key *wanted = key;
    return wanted->threads[index].thread_id == wanted->thread_id;
}

static uint32_t hash_of(pid_t thread_id)
{
    return psc_hash_u64((uint32_t)thread_id, 0);
}

static struct psc_thread_label *find(const struct psc_labels *labels, pid_t thread_id)
{
    const struct thread_key key = {labels->threads.items, thread_id};
    const uint32_t index = psc_map_find(&labels->map, hash_of(thread_id), is_thread, &key);
    return index == PSC_MAP_NONE ? NULL : &labels->threads.items[index];
}

int psc_labels_set(struct psc_labels *labels, pid_t thread_id, const char *label)
{
    struct psc_thread_label *thread = find(labels, thread_id);
    if (!thread && !*label)
        return 0;
    if (!thread) {
        if (psc_array_push(&labels->threads, (struct psc_thread_label){.thread_id = thread_id}) < 0 ||
            psc_map_add(&labels->map, hash_of(thread_id), labels->threads.count - 1) < 0)
            return -ENOMEM;
        thread = &labels->threads.items[labels->threads.count - 1];
    }
    thread->text.count = 0;
    psc_buffer_put(&thread->text, label, *label ? strlen(label) + 1 : 0);
    return psc_buffer_status(&thread->text);
}

const char *psc_labels_get(const struct psc_labels *labels, pid_t thread_id)
{
    const struct psc_thread_label *thread = find(labels, thread_id);
    return thread && thread->text.count ? (const char *)thread->text.items : NULL;
}

void psc_labels_release(struct psc_labels *labels)
{
    PSC_EACH (thread, &labels->threads)
        free(thread->text.items);
    psc_array_release(&labels->threads);
    psc_map_release(&labels->map);
}
