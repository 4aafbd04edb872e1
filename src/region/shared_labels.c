#include "region/shared_labels.h"

#include "base/clock.h"
#include "base/guard.h"

#include <perfscope/label.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(sizeof(struct psc_shared_header) <= PSC_SHARED_STRIDE, "it must fit");
_Static_assert(sizeof(struct psc_shared_slot) <= PSC_SHARED_STRIDE, "it must fit");

enum { KNOWN_TEXTS = 256 };

struct writer {
    struct psc_shared_slot *slot;
    struct psc_slot_owner *owner;
    uint64_t count;
    uint32_t written[SHARED_KINDS], texts[SHARED_KINDS];
    struct known_text {
        uint64_t key;
        uint32_t text;
    } known[KNOWN_TEXTS];
};

static struct {
    pthread_once_t once;
    char path[64], link[96];
    struct psc_shared_header *header; /* NULL without a recorder */
    pthread_key_t key;                /* for its destructor */
} recorder = {.once = PTHREAD_ONCE_INIT};

static _Thread_local struct writer *own_writer;
static _Thread_local bool has_tried;

uint64_t psc_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

/* The recorder may be gone, or on another host, and the path then that of any file. Its name is random. */
static void *map_part(size_t part, size_t size)
{
    PSC_DEFER_CANCEL();
    char link[sizeof recorder.link] = "";
    if (readlink(recorder.path, link, sizeof link - 1) < 0 || strcmp(link, recorder.link) != 0)
        return NULL;
    const int fd = open(recorder.path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    void *memory =
        fcntl(fd, F_GET_SEALS) == (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
            ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)(part * PSC_SHARED_STRIDE))
            : MAP_FAILED;
    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

static void add_change(struct writer *writer)
{
    /* The releases pair with the acquires in child_labels.c: who sees a new word sees the count before it. */
    struct psc_shared_change *change = &writer->slot->changes[writer->count % PSC_SHARED_CHANGES];
    atomic_store_explicit(&change->time, psc_now(CLOCK_MONOTONIC), memory_order_release);
    for (int kind = 0; kind < SHARED_KINDS; kind++)
        atomic_store_explicit(&change->texts[kind], writer->texts[kind], memory_order_release);
    atomic_store_explicit(&writer->slot->count, ++writer->count, memory_order_release);
}

static void end_writer(void *argument)
{
    struct writer *writer = argument;
    own_writer = NULL;
    munmap(writer->slot, sizeof *writer->slot);
    free(writer);
}

/* As in the process itself, a forked child keeps the label, and starts without regions. */
static void start_again_in_child(void)
{
    PSC_KEEP_ERRNO();
    struct writer *inherited = own_writer;
    char label[64] = "";
    for (size_t i = 0; inherited && inherited->texts[SHARED_LABEL] && i + 1 < sizeof label; i++)
        label[i] = inherited->slot
                       ->texts[SHARED_LABEL][(inherited->texts[SHARED_LABEL] - 1 + i) % PSC_SHARED_TEXT_SIZE];
    if (inherited) {
        end_writer(inherited);
        pthread_setspecific(recorder.key, NULL);
    }
    has_tried = false;
    if (*label)
        psc_shared_labels_set_label(label);
}

static void find_recorder(void)
{
    PSC_KEEP_ERRNO();
    const char *value = secure_getenv(PSC_RECORDER_VARIABLE), *colon = value ? strchr(value, ':') : NULL;
    if (!colon || (size_t)(colon - value) >= sizeof recorder.path || strlen(colon) > 64)
        return;
    memcpy(recorder.path, value, (size_t)(colon - value));
    stpcpy(stpcpy(stpcpy(recorder.link, "/memfd:"), colon + 1), " (deleted)");
    struct psc_shared_header *header = map_part(0, sizeof *header);
    if (header && header->version == PSC_SHARED_LABELS_VERSION &&
        pthread_atfork(NULL, NULL, start_again_in_child) == 0 &&
        pthread_key_create(&recorder.key, end_writer) == 0)
        recorder.header = header;
    else if (header)
        munmap(header, sizeof *header);
}

/* After dlclose, an ending thread must not call into code that is gone. */
static __attribute__((destructor(101))) void withdraw_key(void)
{
    if (recorder.header)
        pthread_key_delete(recorder.key);
}

bool psc_shared_labels_are_wanted(void)
{
    pthread_once(&recorder.once, find_recorder);
    return recorder.header;
}

static struct psc_slot_owner *claim_owner(void)
{
    for (struct psc_slot_owner *owner = recorder.header->owners;
         owner < recorder.header->owners + PSC_SHARED_SLOTS; owner++) {
        uint32_t state = SLOT_FREE;
        if (owner->state == SLOT_FREE && atomic_compare_exchange_strong(&owner->state, &state, SLOT_CLAIMED))
            return owner;
    }
    return NULL;
}

static void announce(struct psc_slot_owner *owner, enum psc_slot_state state)
{
    owner->state = state;
    recorder.header->generation++;
}

static void claim_slot(void)
{
    has_tried = true;
    if (!psc_shared_labels_are_wanted())
        return;
    PSC_KEEP_ERRNO();
    struct psc_slot_owner *owner =
        recorder.header->pid_namespace == psc_pid_namespace() ? claim_owner() : NULL;
    struct writer *writer = owner ? calloc(1, sizeof *writer) : NULL;
    if (writer &&
        (writer->slot = map_part(1 + (size_t)(owner - recorder.header->owners), sizeof *writer->slot))) {
        writer->owner = owner;
        owner->process = getpid();
        owner->thread = gettid();
        owner->since = psc_now(CLOCK_MONOTONIC);
        announce(owner, SLOT_OF_LABELS);
        pthread_setspecific(recorder.key, writer);
        own_writer = writer;
        return;
    }
    free(writer);
    if (owner)
        owner->state = SLOT_FREE;
    recorder.header->refused++;
}

static struct writer *get_writer(void)
{
    if (!has_tried)
        claim_slot();
    return own_writer;
}

/* The room is announced first, so that a reader can tell that an older text has been overwritten. */
static void put_text(struct writer *writer, enum psc_shared_kind kind, const char *text, size_t size)
{
    const uint32_t start = writer->written[kind];
    writer->written[kind] += (uint32_t)size;
    atomic_store_explicit(&writer->slot->written[kind], writer->written[kind], memory_order_release);
    for (uint32_t i = 0; i < size; i++)
        atomic_store_explicit(&writer->slot->texts[kind][(start + i) % PSC_SHARED_TEXT_SIZE], text[i],
                              memory_order_release);
}

void psc_shared_labels_set_label(const char *label)
{
    struct writer *writer = get_writer();
    if (!writer)
        return;
    writer->texts[SHARED_LABEL] = *label ? writer->written[SHARED_LABEL] + 1 : 0;
    if (*label)
        put_text(writer, SHARED_LABEL, label, strlen(label) + 1);
    add_change(writer);
}

void psc_shared_labels_prepare(void)
{
    enum { CHANGES_AHEAD = 64 };
    const struct writer *writer = get_writer();
    if (!writer)
        return;
    const volatile struct psc_shared_slot *slot = writer->slot;
    const uint32_t written = writer->written[SHARED_REGIONS];
    (void)atomic_load(&slot->changes[(writer->count + CHANGES_AHEAD) % PSC_SHARED_CHANGES].time);
    (void)atomic_load(&slot->texts[SHARED_REGIONS][(written + PSC_MAX_SHARED_TEXT) % PSC_SHARED_TEXT_SIZE]);
}

bool psc_shared_labels_recall_regions(uint64_t key)
{
    struct writer *writer = get_writer();
    if (!writer)
        return true;
    const struct known_text *known = &writer->known[key % KNOWN_TEXTS];
    if (key &&
        (known->key != key || writer->written[SHARED_REGIONS] - known->text > PSC_SHARED_TEXT_SIZE / 2))
        return false;
    writer->texts[SHARED_REGIONS] = key ? known->text : 0;
    add_change(writer);
    return true;
}

void psc_shared_labels_set_regions(uint64_t key, const char *const *names, unsigned count)
{
    struct writer *writer = own_writer;
    writer->texts[SHARED_REGIONS] = writer->written[SHARED_REGIONS] + 1;
    writer->known[key % KNOWN_TEXTS] = (struct known_text){key, writer->texts[SHARED_REGIONS]};
    size_t size = 0;
    unsigned fitting = 0;
    while (fitting < count &&
           (size += strlen(names[fitting]) + strlen(PSC_LABEL_SEPARATOR)) < PSC_MAX_SHARED_TEXT)
        fitting++;
    for (count = fitting; count-- > 0;) {
        put_text(writer, SHARED_REGIONS, names[count], strlen(names[count]));
        put_text(writer, SHARED_REGIONS, count ? PSC_LABEL_SEPARATOR : "",
                 count ? strlen(PSC_LABEL_SEPARATOR) : 1);
    }
    if (writer->owner->state == SLOT_OF_LABELS)
        announce(writer->owner, SLOT_OF_REGIONS);
    add_change(writer);
}
