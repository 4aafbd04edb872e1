#include "sample/child_labels.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/guard.h"
#include "region/shared_labels.h"

#include <perfscope/label.h>

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

enum { SECOND = 1000000000 };

struct psc_child_thread {
    pid_t process, thread;
    uint64_t since;
    uint32_t slot;
    bool has_regions;
};

/* It lasts as long as the process, and the lock is that of its making, `slots` and `gone_since`. */
static struct {
    pthread_mutex_t lock;
    int fd;
    char address[96]; /* for PSC_RECORDER_VARIABLE */
    struct psc_shared_header *_Atomic header;
    const struct psc_shared_slot *slots[PSC_SHARED_SLOTS];
    uint64_t gone_since[PSC_SHARED_SLOTS];
} file = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The file is sparse, and sealed so that no child can cut it under our mappings. */
static int create_file(const char *name)
{
    PSC_MUTE_WRITE_SIGNALS();
    const int fd = psc_descriptor_adopt(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (fd < 0)
        return fd;
    if (ftruncate(fd, (off_t)(1 + PSC_SHARED_SLOTS) * PSC_SHARED_STRIDE) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return fd;
    psc_descriptor_close(fd);
    return psc_negative_errno();
}

static int share_file(void)
{
    PSC_DEFER_CANCEL();
    uint64_t token = psc_now(CLOCK_REALTIME);
    (void)!getrandom(&token, sizeof token, GRND_NONBLOCK);
    char name[48];
    snprintf(name, sizeof name, "perfscope-labels-%016" PRIx64, token);
    const int fd = create_file(name);
    if (fd < 0)
        return psc_fail(-fd, "cannot make room for the labels of other programs: %m");
    snprintf(file.address, sizeof file.address, "/proc/%d/fd/%d:%s", getpid(), fd, name);
    struct psc_shared_header *header = mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (header == MAP_FAILED) {
        psc_descriptor_close(fd);
        return psc_fail_memory();
    }
    header->version = PSC_SHARED_LABELS_VERSION;
    header->pid_namespace = psc_pid_namespace();
    file.fd = fd;
    file.header = header;
    return 0;
}

const char *psc_label_follow_children(void)
{
    pthread_mutex_lock(&file.lock);
    const int error = file.header ? 0 : share_file();
    pthread_mutex_unlock(&file.lock);
    if (error)
        errno = -error;
    return error ? NULL : file.address;
}

bool psc_child_labels_are_followed(void)
{
    return file.header;
}

bool psc_child_labels_are_in_use(void)
{
    return file.header && file.header->generation;
}

/* The threads that have slots */

static off_t offset_of(uint32_t slot)
{
    return (off_t)(1 + slot) * PSC_SHARED_STRIDE;
}

static bool map_slot(uint32_t slot)
{
    pthread_mutex_lock(&file.lock);
    if (!file.slots[slot] && psc_descriptor_is_ours(file.fd)) {
        void *memory = mmap(NULL, sizeof **file.slots, PROT_READ, MAP_SHARED, file.fd, offset_of(slot));
        file.slots[slot] = memory == MAP_FAILED ? NULL : memory;
    }
    const bool is_mapped = file.slots[slot];
    pthread_mutex_unlock(&file.lock);
    return is_mapped;
}

/* A slot is emptied for another thread once the last samples of its own have surely been read. */
static void free_slots_of_ended_threads(const struct psc_child_labels *labels, uint64_t now)
{
    pthread_mutex_lock(&file.lock);
    PSC_EACH (child, &labels->threads) {
        struct psc_slot_owner *owner = &file.header->owners[child->slot];
        uint64_t *gone_since = &file.gone_since[child->slot];
        if (owner->since != child->since || tgkill(child->process, child->thread, 0) == 0 || errno != ESRCH)
            continue;
        *gone_since = *gone_since ? *gone_since : now;
        if (now - *gone_since < SECOND || !psc_descriptor_is_ours(file.fd) ||
            fallocate(file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of(child->slot),
                      PSC_SHARED_STRIDE) != 0)
            continue;
        *gone_since = 0;
        owner->since = 0;
        owner->state = SLOT_FREE;
        file.header->generation++;
    }
    pthread_mutex_unlock(&file.lock);
}

static int compare_threads(const void *a, const void *b)
{
    const struct psc_child_thread *one = a, *other = b;
    if (one->process != other->process)
        return one->process < other->process ? -1 : 1;
    if (one->thread != other->thread)
        return one->thread < other->thread ? -1 : 1;
    return (one->since > other->since) - (one->since < other->since);
}

static int refresh(struct psc_child_labels *labels, uint64_t time)
{
    if (time >= labels->next_sweep) {
        labels->next_sweep = time + SECOND / 2;
        free_slots_of_ended_threads(labels, time);
    }
    const uint64_t generation = file.header->generation;
    if (generation == labels->generation)
        return 0;
    labels->threads.count = 0;
    for (uint32_t slot = 0; slot < PSC_SHARED_SLOTS; slot++) {
        const struct psc_slot_owner *owner = &file.header->owners[slot];
        const uint32_t state = owner->state;
        if (state >= SLOT_OF_LABELS && map_slot(slot) &&
            psc_array_push(&labels->threads,
                           (struct psc_child_thread){owner->process, owner->thread, owner->since, slot,
                                                     state == SLOT_OF_REGIONS}) < 0)
            return -ENOMEM;
    }
    if (labels->threads.count)
        qsort(labels->threads.items, labels->threads.count, sizeof *labels->threads.items, compare_threads);
    labels->generation = generation;
    return 0;
}

struct sources {
    const struct psc_child_thread *of[SHARED_KINDS];
};

/* Where one thread alone enters regions, the others work for it, as they do in the report of the regions. */
static struct sources find_sources(const struct psc_child_labels *labels, pid_t process, pid_t thread,
                                   uint64_t time)
{
    size_t low = 0;
    for (size_t high = labels->threads.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (labels->threads.items[middle].process < process)
            low = middle + 1;
        else
            high = middle;
    }
    const struct psc_child_thread *own = NULL, *entering = NULL;
    bool is_alone = true;
    for (size_t i = low; i < labels->threads.count && labels->threads.items[i].process == process; i++) {
        const struct psc_child_thread *child = &labels->threads.items[i];
        if (child->since > time)
            continue;
        own = child->thread == thread ? child : own; /* after an exec, it has a second slot */
        is_alone &= !child->has_regions || !entering || entering->thread == child->thread;
        entering = child->has_regions ? child : entering;
    }
    return (struct sources){{is_alone && !(own && own->has_regions) ? entering : own, own}};
}

/* Reading a slot */

/* The text that the thread had at `time`. False if that part of its history has been overwritten. */
static bool find_text(const struct psc_shared_slot *slot, enum psc_shared_kind kind, uint64_t time,
                      uint32_t *text)
{
    const uint64_t count = atomic_load_explicit(&slot->count, memory_order_acquire);
    const uint64_t oldest = count >= PSC_SHARED_CHANGES ? count - PSC_SHARED_CHANGES + 1 : 0;
    uint64_t low = oldest; /* in the end, the first that is later; overwritten ones all look later */
    for (uint64_t high = count; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        if (atomic_load_explicit(&slot->changes[middle % PSC_SHARED_CHANGES].time, memory_order_acquire) <=
            time)
            low = middle + 1;
        else
            high = middle;
    }
    *text = 0;
    if (low > oldest)
        *text = atomic_load_explicit(&slot->changes[(low - 1) % PSC_SHARED_CHANGES].texts[kind],
                                     memory_order_acquire);
    const uint64_t since = atomic_load_explicit(&slot->count, memory_order_acquire) - low;
    return (low > oldest || oldest == 0) && since + 1 < PSC_SHARED_CHANGES;
}

/* Appends it to `label`, and returns the new end; or NULL if it has been overwritten. */
static char *append_text(const struct psc_shared_slot *slot, enum psc_shared_kind kind, uint64_t time,
                         const char *label, char *end)
{
    uint32_t text;
    if (!find_text(slot, kind, time, &text))
        return NULL;
    if (!text)
        return end;
    if (end > label)
        end = stpcpy(end, PSC_LABEL_SEPARATOR);
    for (uint32_t at = text - 1, i = 1; i < PSC_MAX_SHARED_TEXT; at++, i++, end++) {
        if (!(*end =
                  atomic_load_explicit(&slot->texts[kind][at % PSC_SHARED_TEXT_SIZE], memory_order_acquire)))
            break;
    }
    *end = '\0';
    return slot->written[kind] - (text - 1) <= PSC_SHARED_TEXT_SIZE ? end : NULL;
}

int psc_child_labels_apply(struct psc_child_labels *labels, struct psc_builder *builder, pid_t process,
                           pid_t thread, uint64_t time)
{
    if (!psc_child_labels_are_in_use())
        return 0;
    int error = refresh(labels, time);
    if (error)
        return error;
    const struct sources sources = find_sources(labels, process, thread, time);
    char label[2 * PSC_MAX_SHARED_TEXT + sizeof PSC_LABEL_SEPARATOR], *end = label;
    *label = '\0';
    for (int kind = 0; end && kind < SHARED_KINDS; kind++) {
        if (sources.of[kind])
            end =
                append_text(file.slots[sources.of[kind]->slot], (enum psc_shared_kind)kind, time, label, end);
    }
    if (!end) {
        labels->forgotten++;
        *label = '\0';
    }
    const char *recorded = psc_labels_get(&labels->recorded, thread);
    if (strcmp(label, recorded ? recorded : "") == 0)
        return 0;
    error = psc_labels_set(&labels->recorded, thread, label);
    return error ? error : psc_builder_add_label(builder, thread, time, label);
}

int psc_child_labels_finish(const struct psc_child_labels *labels, struct psc_builder *builder)
{
    char message[PSC_MESSAGE_SIZE];
    snprintf(message, sizeof message,
             "%" PRIu64 " samples lack their region or label, which changed too often before they were read; "
             "name longer pieces of work",
             labels->forgotten);
    const int error = labels->forgotten ? psc_builder_warn(builder, message) : 0;
    if (error || !file.header || !file.header->refused)
        return error;
    snprintf(message, sizeof message,
             "the samples of %" PRIu64
             " threads lack their regions and labels: those run as another user or in "
             "another PID namespace, or there were more than %d at once",
             (uint64_t)file.header->refused, PSC_SHARED_SLOTS);
    return psc_builder_warn(builder, message);
}

void psc_child_labels_release(struct psc_child_labels *labels)
{
    psc_array_release(&labels->threads);
    psc_labels_release(&labels->recorded);
    *labels = (struct psc_child_labels){0};
}
