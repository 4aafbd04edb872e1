/* Writing a finished recording as perf.data. */
#include "perfdata/perfdata.h"

#include "perfdata/writer.h"
#include "recording/merge.h"
#include "recording/notes.h"

enum { ROUND_SIZE = 256 << 10 };

/* perf holds records in memory until the end of a round lets it go on. */
static int end_round(struct psc_perfdata_writer *writer, struct psc_buffer *round)
{
    psc_buffer_end_record(round, psc_buffer_begin_record(round, RECORD_FINISHED_ROUND, 0));
    const size_t size = round->count;
    round->count = 0;
    return psc_buffer_status(round) < 0 ? -ENOMEM : psc_writer_put_records(writer, round->items, size);
}

static int put_records(struct psc_perfdata_writer *writer, const psc_recording *recording,
                       const psc_output *output)
{
    struct psc_merge merge;
    psc_merge_open(&merge, recording, &recording->store, &recording->extents);
    merge.progress = output->progress;
    merge.progress_context = output->progress_context;

    struct psc_buffer round = {0};
    int error = 0;
    for (const struct psc_record *record; !error && (record = psc_merge_next(&merge));) {
        struct psc_label_change change;
        if (psc_note_read_label(record, &change))
            psc_note_put_label(&round, &change); /* anew, in the form of this version */
        else if (record->type != RECORD_FINISHED_ROUND)
            psc_buffer_put(&round, record->bytes, record->size);
        if (round.count >= ROUND_SIZE)
            error = end_round(writer, &round);
    }
    if (!error)
        error = merge.error ? merge.error : end_round(writer, &round);
    psc_merge_release(&merge);
    free(round.items);
    return error;
}

int psc_perfdata_write(const psc_recording *recording, FILE *out, const psc_output *output)
{
    struct psc_perfdata_writer writer = {0};
    int error = psc_writer_begin(&writer, out, recording);
    if (!error)
        error = put_records(&writer, recording, output);
    return error ? error : psc_writer_end(&writer, recording);
}

int psc_recording_save(const psc_recording *recording, const char *path)
{
    if (!recording)
        return psc_fail(EINVAL, "cannot save: the recording is NULL");
    psc_file *file = psc_file_new(path, 0600);
    if (!file)
        return psc_negative_errno();
    int error = psc_perfdata_write(recording, psc_file_stream(file), &(psc_output){0});
    if (!error)
        error = psc_file_commit(file);
    psc_file_free(file);
    return error;
}
