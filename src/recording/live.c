#include "recording/live.h"

#include "recording/cursor.h"

struct psc_live *psc_live_new(const psc_recording *recording, const struct psc_builder_options *options)
{
    struct psc_live *live = psc_calloc(1, sizeof *live);
    if (!live)
        return NULL;
    live->options = *options;
    live->store = PSC_EMPTY_STORE;
    if (psc_decoder_init(&live->decoder, recording) < 0) {
        psc_live_free(live);
        return NULL;
    }
    if (options->kinds)
        live->decoder.kinds = options->kinds;
    return live;
}

void psc_live_free(struct psc_live *live)
{
    if (!live)
        return;
    psc_decoder_release(&live->decoder);
    psc_store_release(&live->store);
    free(live->extents.items);
    free(live);
}

int psc_live_add(struct psc_live *live, const struct psc_record *record)
{
    return psc_record_keep(record, &live->store, &live->extents);
}

int psc_live_deliver(struct psc_live *live, uint64_t time)
{
    struct psc_store store = live->store;
    struct psc_extents extents = live->extents;
    live->store = PSC_EMPTY_STORE;
    live->extents = (struct psc_extents){0};

    struct psc_merge merge;
    psc_extents_sort(&extents);
    psc_merge_open(&merge, live->decoder.recording, &store, &extents);
    for (const struct psc_record *record; (record = psc_merge_next(&merge));) {
        const psc_sample *sample = NULL;
        if (record->time <= time)
            sample = psc_decode_merged(&live->decoder, &merge);
        else if (psc_live_add(live, record) < 0)
            psc_merge_fail(&merge, -ENOMEM);
        if (sample)
            live->options.consume(live->options.context, sample);
    }
    psc_merge_release(&merge);
    psc_store_release(&store);
    free(extents.items);
    return merge.error;
}
