/* Finding the registered instance that each observed address was in. */
#include "memory/mapper.h"

#include "memory/archive.h"

enum { BATCH_SIZE = 64 };

int psc_mapper_index_instances(struct psc_mapper *mapper)
{
    psc_analyzer *analyzer = mapper->analyzer;
    mapper->every_process = analyzer ? psc_analyzer_find_log(analyzer, PSC_EVERY_PROCESS) : PSC_MAP_NONE;
    if (!analyzer)
        return 0;
    if (psc_array_reserve(&mapper->indexes, analyzer->logs.count) < 0)
        return -ENOMEM;
    PSC_EACH (log, &analyzer->logs) {
        const int error = psc_index_build(&mapper->indexes.items[mapper->indexes.count++], analyzer, log);
        if (error < 0)
            return error;
    }
    return 0;
}

static bool has_address(const struct psc_observation *seen)
{
    return seen->address_kind >= PSC_ADDRESS_BASE;
}

static int restore_archived(struct psc_mapper *mapper)
{
    struct psc_address_at_time *wanted = psc_calloc(mapper->observations.count, sizeof *wanted);
    size_t count = 0;
    if (!wanted)
        return -ENOMEM;
    PSC_EACH (sample, &mapper->samples)
        PSC_EACH_OBSERVATION (seen, mapper, sample)
            if (has_address(seen) && mapper->threads.items[sample->thread].log == 0)
                wanted[count++] = (struct psc_address_at_time){seen->address, sample->time};
    const int error = psc_archive_restore(mapper->analyzer, wanted, count, &mapper->restored);
    free(wanted);
    psc_index_release(&mapper->indexes.items[0]);
    return error < 0 ? error
                     : psc_index_build(&mapper->indexes.items[0], mapper->analyzer, &mapper->restored);
}

/* Observations of one process, which are searched for side by side. */
struct batch {
    uint32_t log;
    size_t count;
    struct psc_observation *observations[BATCH_SIZE];
    uint64_t addresses[BATCH_SIZE], times[BATCH_SIZE];
};

static void flush(struct psc_mapper *mapper, struct batch *batch)
{
    uint32_t positions[BATCH_SIZE];
    if (batch->count == 0)
        return;
    struct psc_instance_index *index = &mapper->indexes.items[batch->log];
    psc_index_search(index, batch->addresses, positions, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        struct psc_observation *seen = batch->observations[i];
        seen->instance = psc_index_settle(index, positions[i], batch->addresses[i], batch->times[i]);
        seen->is_in_every_process = seen->instance != PSC_NOWHERE && batch->log == mapper->every_process;
    }
    batch->count = 0;
}

static void search(struct psc_mapper *mapper, bool in_every_process)
{
    struct batch batch = {.count = 0};
    PSC_EACH (sample, &mapper->samples) {
        const uint32_t log =
            in_every_process ? mapper->every_process : mapper->threads.items[sample->thread].log;
        PSC_EACH_OBSERVATION (seen, mapper, sample) {
            if (log == PSC_MAP_NONE || !has_address(seen) || seen->instance != PSC_NOWHERE)
                continue;
            if (batch.count == BATCH_SIZE || batch.log != log)
                flush(mapper, &batch);
            batch.log = log;
            batch.observations[batch.count] = seen;
            batch.addresses[batch.count] = seen->address;
            batch.times[batch.count++] = sample->time;
        }
    }
    flush(mapper, &batch);
}

/* A process's own instances come before those of every process. */
int psc_mapper_find_instances(struct psc_mapper *mapper)
{
    if (!mapper->analyzer)
        return 0;
    const struct psc_instance_archive *archive = &mapper->analyzer->archive;
    const int error = archive->store.size > 0 || archive->error ? restore_archived(mapper) : 0;
    if (error < 0)
        return error;
    search(mapper, false);
    if (mapper->every_process != PSC_MAP_NONE)
        search(mapper, true);
    return 0;
}

struct psc_place psc_instance_place(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                                    const struct psc_observation *seen)
{
    const struct psc_log_entry *entry =
        &mapper->indexes.items[psc_log_of(mapper, sample, seen)].entries[seen->instance];
    const uint64_t distance = seen->address - entry->start, size = psc_entry_stride(mapper->analyzer, entry);
    const uint64_t offset = distance < size ? distance : distance % size;
    return (struct psc_place){entry->tagged, offset, offset, seen->address - offset};
}
