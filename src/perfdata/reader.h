/* Reading perf.data: the state that its parts share. */
#ifndef PSC_PERFDATA_READER_H
#define PSC_PERFDATA_READER_H

#include "host/host.h"
#include "perfdata/format.h"
#include "recording/record.h"

enum { MAX_FEATURE_SIZE = 64 << 20, MAX_PMUS = 4096 };

struct psc_reader {
    psc_recording *recording;
    psc_recording_options options;
    const char *name; /* for messages, with any quotes */
    struct psc_store input;
    bool awaits_end;                /* our opening notes have come, and the closing one has not */
    bool has_counts, has_aux_trace; /* what perf stores besides samples */

    /* From notes, for a file that never got its closing header. */
    char *architecture, *cpu_id;
    PSC_ARRAY(struct host_header_pmu) pmus; /* the names are owned */
};

/* Indexes the records in a range of the input. The recording then has them in its store. */
int psc_reader_scan(struct psc_reader *reader, uint64_t begin, uint64_t end);

/* Keeps what is whole: marks the recording and warns. Only the first reason is given. */
int psc_reader_cut(struct psc_reader *reader, const char *format, ...) PSC_PRINTF(2);

/* `attr` may be of any version. */
int psc_reader_add_event(struct psc_reader *reader, struct psc_span attr, struct psc_span ids);

bool psc_feature_is_kept(uint64_t feature);

/* One of perf's own records that describes the recording. Any other is ignored. */
int psc_reader_take_description(struct psc_reader *reader, const struct psc_record *record);

/* After the last record: the events' names, the machine and the counters. */
int psc_reader_finish_description(struct psc_reader *reader);
void psc_reader_release_description(struct psc_reader *reader);

#endif
