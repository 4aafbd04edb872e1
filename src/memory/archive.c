#include "memory/archive.h"

#include "base/guard.h"
#include "memory/index.h"

#include <unistd.h>

enum {
    LEAST_BATCH = 16384, /* entries: sorting them stays in the cache */
    MAX_VACATED = 65536,
    MAX_PACKED_SIZE = 5 * 10,

    /* free() and malloc() at once give the same address back. Both lives are then archived as one. */
    REUSE_NANOSECONDS = 2000,
};

struct retired {
    uint64_t start, tagged, count, from, until;
};

void psc_archive_init(struct psc_instance_archive *archive)
{
    *archive = (struct psc_instance_archive){.store = PSC_EMPTY_STORE, .next_size = LEAST_BATCH};
    archive->store.may_spill = true;
}

static void put_uleb128(struct psc_buffer *buffer, uint64_t number)
{
    uint8_t bytes[10];
    size_t size = 0;
    for (; number > 0x7f; number >>= 7)
        bytes[size++] = (uint8_t)(number | 0x80);
    bytes[size++] = (uint8_t)number;
    psc_buffer_put(buffer, bytes, size);
}

static uint64_t take_uleb128(struct psc_window *window)
{
    uint64_t number = 0;
    for (unsigned shift = 0; window->at < window->limit && shift < 64; shift += 7) {
        number |= (uint64_t)(*window->at & 0x7f) << shift;
        if (*window->at++ < 0x80)
            break;
    }
    return number;
}

/* Start and birth are given by the bits in which they differ from the last one's. A count of 0 ends a batch.
 */
static void pack(struct psc_buffer *buffer, const struct retired *retired, struct retired *last)
{
    put_uleb128(buffer, retired->count);
    put_uleb128(buffer, retired->start ^ last->start);
    put_uleb128(buffer, retired->tagged);
    put_uleb128(buffer, retired->from ^ last->from);
    put_uleb128(buffer, retired->until - retired->from);
    *last = *retired;
}

static void unpack(struct psc_window *window, struct retired *retired)
{
    retired->count = take_uleb128(window);
    retired->start ^= take_uleb128(window);
    retired->tagged = take_uleb128(window);
    retired->from ^= take_uleb128(window);
    retired->until = retired->from + take_uleb128(window);
}

static int append(struct psc_instance_log *log, const struct retired *life)
{
    return psc_log_append(log, (struct psc_log_entry){.start = life->start, .tagged = (uint32_t)life->tagged},
                          &(struct psc_log_detail){life->count, life->from, life->until, false});
}

static struct retired life_at(const struct psc_instance_index *index, uint32_t position)
{
    const struct psc_log_entry *entry = &index->entries[position];
    const struct psc_lifetime life = psc_index_lifetime(index, position);
    return (struct retired){entry->start, entry->tagged, psc_entry_count(index, entry), life.from,
                            life.until};
}

/* `entry` retires an instance. Whether the very next call, at once, registered the same again. */
static bool is_undone(const struct psc_instance_log *log, const struct psc_log_entry *before,
                      const struct psc_log_entry *entry)
{
    const struct psc_log_entry *after = entry + 1;
    const struct psc_log_detail *old = &log->details.items[before->detail],
                                *new = &log->details.items[after->detail];
    return before->start == entry->start && after->start == entry->start &&
           after->detail == entry->detail + 1 && before->tagged == after->tagged && new->from_if_reused &&
           old->count == new->count &&
           old->until ==
               UINT64_MAX &&new->from - log->details.items[entry->detail].until <= REUSE_NANOSECONDS;
}

static int join_lives(struct psc_instance_log *log)
{
    struct psc_log_entry *entries = log->entries.items;
    size_t kept = 0;
    if (psc_sort_entries(entries, log->entries.count) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < log->entries.count; i++) {
        if (entries[i].tagged == PSC_RETIREMENT && kept > 0 && i + 1 < log->entries.count &&
            is_undone(log, &entries[kept - 1], &entries[i]))
            i++;
        else
            entries[kept++] = entries[i];
    }
    log->entries.count = kept;
    return 0;
}

static int compare_starts(const void *left, const void *right)
{
    const struct psc_address_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Closes ever wider gaps until few ranges remain. An instance in such a gap then counts from its call. */
static void merge_vacated(struct psc_instance_log *log)
{
    struct psc_address_range *ranges = log->vacated.items;
    if (!ranges)
        return;
    qsort(ranges, log->vacated.count, sizeof *ranges, compare_starts);
    for (uint64_t gap = 0; gap == 0 || log->vacated.count > MAX_VACATED; gap = 2 * gap + 16) {
        struct psc_address_range *last = ranges;
        PSC_EACH (range, &log->vacated) {
            if (range->start > last->end && range->start - last->end > gap)
                *++last = *range;
            else if (range->end > last->end)
                last->end = range->end;
        }
        log->vacated.count = (size_t)(last + 1 - ranges);
    }
}

static int copy_vacated(struct psc_instance_log *to, const struct psc_instance_log *from)
{
    PSC_EACH (range, &from->vacated)
        if (psc_array_push(&to->vacated, *range) < 0)
            return -ENOMEM;
    return 0;
}

static int vacate(struct psc_instance_log *log, uint64_t start, uint64_t end)
{
    struct psc_address_range *last = log->vacated.count ? &log->vacated.items[log->vacated.count - 1] : NULL;
    if (last && last->start <= start && end <= last->end)
        return 0;
    return psc_array_push(&log->vacated, (struct psc_address_range){start, end});
}

/* The living go to `kept`, and the retired to `packed`. */
static int divide(const struct psc_instance_index *index, struct psc_instance_log *kept,
                  struct psc_buffer *packed, struct retired *last)
{
    int error = copy_vacated(kept, index->log);
    for (uint32_t i = 0; i < index->count && error == 0; i++) {
        if (index->entries[i].tagged == PSC_RETIREMENT)
            continue;
        const struct retired life = life_at(index, i);
        if (life.until > index->analyzer->last_time) {
            error = append(kept, &life);
        } else {
            pack(packed, &life, last);
            error = vacate(kept, life.start, psc_entry_end(index, &index->entries[i]));
        }
    }
    merge_vacated(kept);
    pack(packed, &(struct retired){0}, last);
    return error < 0 ? error : psc_buffer_status(packed);
}

static int store(struct psc_instance_archive *archive, const struct psc_buffer *packed)
{
    int error = psc_store_append(&archive->store, packed->items, packed->count);
    if (error == 0 && archive->store.fd >= 0)
        error = psc_store_seal(&archive->store);
    archive->owner = getpid();
    if (archive->store.fd >= 0)
        archive->error = error;
    else if (error < 0)
        archive->store.may_spill = false; /* no file can be made, so the next batch stays in memory */
    return error;
}

/* A log that cannot be archived stays as it is. If it has an overlap, mapping will say so. */
static void archive_retired(psc_analyzer *analyzer, struct psc_instance_log *log)
{
    struct psc_instance_index index = {0};
    struct psc_instance_log kept = {.has_times = true};
    struct psc_buffer packed = {0};
    if (join_lives(log) == 0 && psc_index_build(&index, analyzer, log) == 0 &&
        divide(&index, &kept, &packed, &(struct retired){0}) == 0 &&
        store(&analyzer->archive, &packed) == 0) {
        kept.stray_retirements = index.stray_retirements;
        kept.first_stray = index.first_stray;
        psc_log_release(log);
        *log = kept;
    } else {
        psc_log_release(&kept);
    }
    psc_array_release(&packed);
    psc_index_release(&index);
}

static int fail_for_loss(const struct psc_instance_archive *archive)
{
    return psc_fail(-archive->error,
                    "cannot keep the retired instances in a temporary file: %m; set TMPDIR to a "
                    "directory with room");
}

int psc_archive_note_retirement(psc_analyzer *analyzer)
{
    struct psc_instance_archive *archive = &analyzer->archive;
    struct psc_instance_log *log = &analyzer->logs.items[0];
    if (++archive->retirements < log->entries.count / 4 || log->entries.count < archive->next_size)
        return 0;
    if (archive->error == 0 && (archive->store.fd < 0 || archive->owner == getpid())) {
        PSC_DEFER_CANCEL();
        PSC_KEEP_ERRNO();
        archive_retired(analyzer, log);
    }
    archive->retirements = 0;
    archive->next_size = 2 * log->entries.count + log->vacated.count + LEAST_BATCH;
    return archive->error < 0 ? fail_for_loss(archive) : 0;
}

static int compare_wanted(const void *left, const void *right)
{
    const struct psc_address_at_time *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

/* The first from `low` on that is not before `key`. */
static size_t lower_bound(const struct psc_address_at_time *wanted, size_t low, size_t high, uint64_t address,
                          uint64_t time)
{
    const struct psc_address_at_time key = {address, time};
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (compare_wanted(&wanted[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_wanted(const struct psc_address_at_time *wanted, size_t count, const struct retired *life,
                      uint64_t end)
{
    size_t at = lower_bound(wanted, 0, count, life->start, life->from);
    while (at < count && wanted[at].address < end) {
        if (wanted[at].time >= life->from && wanted[at].time < life->until)
            return true;
        at =
            lower_bound(wanted, at, count, wanted[at].address + (wanted[at].time >= life->until), life->from);
    }
    return false;
}

static int restore_wanted(const psc_analyzer *analyzer, const struct psc_address_at_time *wanted,
                          size_t count, struct psc_instance_log *log)
{
    struct psc_window window;
    struct retired life = {0};
    int error = 0;
    psc_window_open(&window, &analyzer->archive.store, 0, analyzer->archive.store.size);
    while (error == 0 && psc_window_remaining(&window) > 0 &&
           (error = psc_window_fill(&window, MAX_PACKED_SIZE)) == 0) {
        unpack(&window, &life);
        if (life.count > 0 && life.tagged < analyzer->tagged.count &&
            is_wanted(wanted, count, &life,
                      life.start + life.count * analyzer->tagged.items[life.tagged].type->size))
            error = append(log, &life);
    }
    psc_window_release(&window);
    return error;
}

int psc_archive_restore(const psc_analyzer *analyzer, struct psc_address_at_time *wanted, size_t count,
                        struct psc_instance_log *log)
{
    const struct psc_instance_log *own = &analyzer->logs.items[0];
    if (analyzer->archive.error < 0)
        return fail_for_loss(&analyzer->archive);
    if (count > 1)
        qsort(wanted, count, sizeof *wanted, compare_wanted);
    log->stray_retirements = own->stray_retirements;
    log->first_stray = own->first_stray;
    int error = copy_vacated(log, own);
    if (error == 0)
        error = restore_wanted(analyzer, wanted, count, log);
    for (size_t i = 0; i < own->entries.count && error == 0; i++)
        error = psc_log_append(log, own->entries.items[i], &own->details.items[own->entries.items[i].detail]);
    return error;
}
