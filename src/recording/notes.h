/*
 * What perf.data has no place for, as lines of text among the records.
 *
 * A note is a HEADER_EVENT_TYPE record: a number and a string, which every perf since 3.11 skips
 * without a word. The string is "perfscope KEY TEXT". Being records, notes need no memory while a
 * file is written, and they outlive a recorder that is killed before it can write its closing header.
 */
#ifndef PSC_RECORDING_NOTES_H
#define PSC_RECORDING_NOTES_H

#include "recording/record.h"

/*
 * The number of the "version" note, which comes first. Files without one are of version 1, in which a
 * metric's "formula" is a list of steps. A reader passes over the notes that it does not know, so only a
 * change in the meaning of a note raises this.
 */
enum { PSC_NOTES_VERSION = 2 };

struct psc_note {
    uint64_t number;
    const char *key; /* up to a space */
    const char *text;
};

/* False for any other record. */
bool psc_note_read(const struct psc_record *record, struct psc_note *note);
bool psc_note_is(const struct psc_note *note, const char *key);
void psc_note_put(struct psc_buffer *buffer, uint64_t number, const char *key, const char *text);

struct psc_label_change {
    uint64_t time;
    pid_t thread_id;
    const char *label;
};

bool psc_note_read_label(const struct psc_record *record, struct psc_label_change *change);
void psc_note_put_label(struct psc_buffer *buffer, const struct psc_label_change *change);

#endif
