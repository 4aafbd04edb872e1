/* An index of the deferred callchains, so that a sample finds its own wherever reading began. */
#include "recording/merge.h"

static int compare_cookies(const void *left, const void *right)
{
    const struct psc_deferred_callchain *a = left, *b = right;
    return (a->cookie > b->cookie) - (a->cookie < b->cookie);
}

/* `end` is the offset just past the record. One that is shorter than it says is left out. */
static int add_callchain(psc_recording *recording, const struct psc_record *record, uint64_t end)
{
    struct psc_span body = psc_record_body(record);
    struct psc_deferred_callchain chain = {.cookie = take_u64(&body)};
    chain.count = take_u64(&body);
    chain.offset = end - record->size + (uint64_t)(body.at - record->bytes);
    take_array(&body, chain.count, sizeof(uint64_t));
    return body.is_overrun ? 0 : psc_array_push(&recording->deferred, chain);
}

int psc_recording_index_deferred(psc_recording *recording)
{
    struct psc_merge merge;
    psc_merge_open(&merge, recording, &recording->store, &recording->extents);
    for (const struct psc_record *record; (record = psc_merge_next(&merge));) {
        if (record->type == RECORD_CALLCHAIN_DEFERRED &&
            add_callchain(recording, record, psc_window_offset(&merge.current.window)) < 0)
            psc_merge_fail(&merge, -ENOMEM);
    }
    psc_merge_release(&merge);
    if (recording->deferred.count)
        qsort(recording->deferred.items, recording->deferred.count, sizeof *recording->deferred.items,
              compare_cookies);
    return merge.error;
}

const struct psc_deferred_callchain *psc_recording_find_deferred(const psc_recording *recording,
                                                                 uint64_t cookie)
{
    const struct psc_deferred_callchain key = {.cookie = cookie};
    if (!recording->deferred.count)
        return NULL;
    return bsearch(&key, recording->deferred.items, recording->deferred.count, sizeof key, compare_cookies);
}
