#include "sample/label.h"

#include "base/clock.h"
#include "region/shared_labels.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WORDS = sizeof(union psc_label_text) / sizeof(uint64_t),
    SPARE_HISTORIES = 256,
    GRACE_NANOSECONDS = 1000000000, /* how long an ended thread's samples may wait in a ring */
};

#define BEING_WRITTEN UINT64_MAX

/* One cache line, under a sequence lock whose sequence is the time. */
struct change {
    _Atomic uint64_t time;
    _Atomic uint64_t words[WORDS];
};

/* Never freed, since readers take no lock: a later thread takes it over. */
struct history {
    _Atomic uint64_t count; /* of all changes; the latest PSC_LABEL_HISTORY are here */
    _Atomic uint64_t first; /* the first change of `thread` */
    _Atomic pid_t thread;
    uint64_t ended_at; /* 0 while the thread lives; under the registry's lock */
    struct history *next;
    _Alignas(64) struct change changes[PSC_LABEL_HISTORY];
};

struct labelled_thread {
    pid_t thread;
    const struct history *history;
    uint64_t found; /* the time of the change that was found last */
};

static struct {
    pthread_once_t once;
    int error; /* of setting up */
    bool has_key;
    pthread_key_t key;    /* for its destructor */
    pthread_mutex_t lock; /* of threads that begin and end */
    struct history *_Atomic histories;
    _Atomic uint64_t generation;
    _Atomic unsigned readers;
} registry = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct history *own_history;

static void write_change(struct change *change, uint64_t time, const union psc_label_text *label)
{
    /* The releases pair with the acquires of read_change(): who sees a new word sees a new time. */
    atomic_store_explicit(&change->time, BEING_WRITTEN, memory_order_relaxed);
    for (size_t i = 0; i < WORDS; i++)
        atomic_store_explicit(&change->words[i], label->words[i], memory_order_release);
    atomic_store_explicit(&change->time, time, memory_order_release);
}

static void append(struct history *history, const union psc_label_text *label)
{
    const uint64_t now = psc_now(CLOCK_MONOTONIC);
    uint64_t at = atomic_load_explicit(&history->count, memory_order_relaxed);

    /* Unobserved, a thread stays on one cache line. */
    if (atomic_load_explicit(&registry.readers, memory_order_relaxed) == 0 &&
        at > atomic_load_explicit(&history->first, memory_order_relaxed))
        at--;
    write_change(&history->changes[at % PSC_LABEL_HISTORY], now, label);
    atomic_store_explicit(&history->count, at + 1, memory_order_release); /* for psc_label_find() */
}

static void lock_registry(void)
{
    pthread_mutex_lock(&registry.lock);
}

static void unlock_registry(void)
{
    pthread_mutex_unlock(&registry.lock);
}

static void end_history(void *argument)
{
    struct history *history = argument;
    own_history = NULL;
    append(history, &(union psc_label_text){0});
    lock_registry();
    history->ended_at = psc_now(CLOCK_MONOTONIC);
    unlock_registry();
}

/* Only the forking thread lives on, under a new id. */
static void adopt_in_child(void)
{
    for (struct history *history = registry.histories; history; history = history->next) {
        history->thread = history == own_history ? gettid() : 0;
        history->ended_at = history != own_history;
    }
    registry.generation++;
    unlock_registry();
}

static void set_up_registry(void)
{
    registry.error = pthread_key_create(&registry.key, end_history);
    registry.has_key = !registry.error;
    if (!registry.error)
        registry.error = pthread_atfork(lock_registry, unlock_registry, adopt_in_child);
}

/* After dlclose, an ending thread must not call into code that is gone. */
__attribute__((destructor)) static void withdraw_key(void)
{
    if (registry.has_key)
        pthread_key_delete(registry.key);
}

/* An earlier one of the same id, so that each id has one; else the oldest that can be spared. */
static struct history *find_spare_history(pid_t thread)
{
    struct history *oldest = NULL;
    size_t ended = 0;
    for (struct history *history = registry.histories; history; history = history->next) {
        if (history->thread == thread)
            return history;
        ended += history->ended_at != 0;
        if (history->ended_at && (!oldest || history->ended_at < oldest->ended_at))
            oldest = history;
    }
    const bool is_needed = oldest && registry.readers && ended < SPARE_HISTORIES &&
                           psc_now(CLOCK_MONOTONIC) - oldest->ended_at < GRACE_NANOSECONDS;
    return is_needed ? NULL : oldest;
}

/* Mapped, so that it takes memory only as far as it gets used. */
static struct history *add_history(void)
{
    struct history *history =
        mmap(NULL, sizeof *history, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (history == MAP_FAILED)
        return NULL;
    history->next = registry.histories;
    registry.histories = history;
    return history;
}

static int begin_history(void)
{
    pthread_once(&registry.once, set_up_registry);
    if (registry.error)
        return psc_fail(registry.error, "cannot set up labels: %m");

    const pid_t thread = gettid();
    lock_registry();
    struct history *history = find_spare_history(thread);
    if (!history)
        history = add_history();
    if (history && history->thread != thread) {
        history->thread = thread;
        history->first = history->count;
        registry.generation++;
    }
    if (history)
        history->ended_at = 0;
    unlock_registry();

    if (!history)
        return psc_fail_memory();
    if (pthread_setspecific(registry.key, history) != 0) {
        end_history(history);
        return psc_fail_memory();
    }
    own_history = history;
    return 0;
}

int psc_label_set(const char *label)
{
    if (!own_history) {
        const int error = begin_history();
        if (error)
            return error;
    }
    union psc_label_text copy = {0};
    const size_t length = label ? strnlen(label, PSC_LABEL_MAX + 1) : 0;
    if (label && length <= PSC_LABEL_MAX)
        memcpy(copy.text, label, length);
    append(own_history, &copy);
    psc_shared_labels_set_label(copy.text);

    if (length > PSC_LABEL_MAX)
        return psc_fail(ENAMETOOLONG,
                        "the label \"%.20s...\" is longer than %d bytes; use a name or a number", label,
                        PSC_LABEL_MAX);
    return 0;
}

void psc_label_reader_begin(struct psc_label_reader *reader)
{
    *reader = (struct psc_label_reader){.is_reading = true};
    registry.readers++;
}

void psc_label_reader_end(struct psc_label_reader *reader)
{
    if (reader->is_reading)
        registry.readers--;
    reader->is_reading = false;
    psc_array_release(&reader->threads);
}

static int compare_threads(const void *first, const void *second)
{
    const struct labelled_thread *a = first, *b = second;
    return a->thread - b->thread;
}

int psc_label_reader_refresh(struct psc_label_reader *reader)
{
    const uint64_t generation = registry.generation;
    if (generation == reader->generation)
        return 0;

    reader->threads.count = 0;
    for (const struct history *history = registry.histories; history; history = history->next) {
        if (psc_array_push(&reader->threads, (struct labelled_thread){history->thread, history, 0}) < 0)
            return -ENOMEM;
    }
    if (reader->threads.count)
        qsort(reader->threads.items, reader->threads.count, sizeof *reader->threads.items, compare_threads);
    reader->generation = generation;
    return 0;
}

static uint64_t time_of(const struct history *history, uint64_t index)
{
    return atomic_load_explicit(&history->changes[index % PSC_LABEL_HISTORY].time, memory_order_acquire);
}

/* The time of the change; BEING_WRITTEN unless it stayed as it was while it was read. */
static uint64_t read_change(const struct history *history, uint64_t index, union psc_label_text *label)
{
    const struct change *change = &history->changes[index % PSC_LABEL_HISTORY];
    const uint64_t time = time_of(history, index);
    for (size_t i = 0; i < WORDS; i++)
        label->words[i] = atomic_load_explicit(&change->words[i], memory_order_acquire);
    return time_of(history, index) == time ? time : BEING_WRITTEN;
}

/*
 * The last change up to `time`, or else the oldest. Changes that are overwritten meanwhile look later
 * than any sample. They lead the search to one that is overwritten too, never to a wrong one.
 */
static uint64_t search(const struct history *history, uint64_t first, uint64_t count, uint64_t time)
{
    uint64_t low = count - first > PSC_LABEL_HISTORY ? count - PSC_LABEL_HISTORY : first, high = count - 1;
    if (time_of(history, high) <= time)
        return high;
    while (low < high) {
        const uint64_t middle = high - (high - low) / 2;
        if (time_of(history, middle) <= time)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

enum psc_label_finding psc_label_find(struct psc_label_reader *reader, pid_t thread, uint64_t *time,
                                      union psc_label_text *label)
{
    if (reader->threads.count == 0)
        return LABEL_NO_NEWS;
    struct labelled_thread *entry =
        bsearch(&(struct labelled_thread){.thread = thread}, reader->threads.items, reader->threads.count,
                sizeof *entry, compare_threads);
    if (!entry)
        return LABEL_NO_NEWS;

    const struct history *history = entry->history;
    const uint64_t first = history->first, count = history->count;
    const uint64_t since =
        count > first ? read_change(history, search(history, first, count, *time), label) : BEING_WRITTEN;
    if (history->thread != thread || (since > *time && history->count - first >= PSC_LABEL_HISTORY)) {
        entry->found = 0;
        return LABEL_FORGOTTEN;
    }
    if (since > *time || since == entry->found)
        return LABEL_NO_NEWS;
    entry->found = *time = since;
    return LABEL_CHANGED;
}
