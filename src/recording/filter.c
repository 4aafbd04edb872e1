#include "base/guard.h"
#include "recording/cursor.h"
#include "recording/labels.h"

static int copy_records(psc_recording *copy, psc_cursor *cursor, psc_filter_fn *keep, void *context)
{
    struct psc_record own = {0};
    for (const struct psc_record *record; (record = psc_merge_next(&cursor->merge));) {
        const psc_sample *sample = psc_decode_merged(&cursor->decoder, &cursor->merge);
        if (cursor->merge.error)
            break;
        if (record->type == RECORD_FINISHED_ROUND ||
            (record->type == PERF_RECORD_SAMPLE && !(sample && keep(context, sample))))
            continue;
        psc_record_open(copy, record->bytes, &own);
        psc_recording_count(copy, &own);
        const int error = psc_record_keep(&own, &copy->store, &copy->extents);
        if (error)
            return error;
    }
    return cursor->merge.error ? cursor->merge.error : psc_recording_seal(copy);
}

psc_recording *psc_recording_filter(const psc_recording *recording, psc_filter_fn *keep, void *context)
{
    PSC_DEFER_CANCEL();
    if (!recording || !keep)
        return psc_fail_null(EINVAL, "cannot filter: the %s is NULL", recording ? "predicate" : "recording");
    psc_recording *copy = psc_recording_copy_description(recording);
    psc_cursor *cursor = copy ? psc_cursor_new(recording) : NULL;
    if (cursor)
        copy->store.may_spill = recording->store.fd >= 0; /* what was too big for memory may still be */
    const int error = cursor ? copy_records(copy, cursor, keep, context) : psc_negative_errno();
    psc_cursor_free(cursor);
    if (!error)
        return copy;
    psc_recording_free(copy);
    errno = -error;
    return NULL;
}

static bool has_label(void *label, const psc_sample *sample)
{
    return psc_label_matches(sample->label, *(const char **)label);
}

psc_recording *psc_recording_filter_label(const psc_recording *recording, const char *label)
{
    if (!label)
        return psc_fail_null(EINVAL, "cannot filter: the label is NULL; \"\" stands for none");
    return psc_recording_filter(recording, has_label, &label);
}
