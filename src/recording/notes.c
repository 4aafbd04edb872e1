#include "recording/notes.h"

#include "base/number.h"
#include "recording/builder.h"

enum { MAX_TEXT_LENGTH = 65000 }; /* what a record's 16-bit size leaves */

enum { MIN_NOTE_SIZE = 80 }; /* that of perf's struct for such a record: newer perfs warn of less */

static const char prefix[] = "perfscope ";

bool psc_note_read(const struct psc_record *record, struct psc_note *note)
{
    if (record->type != RECORD_NOTE)
        return false;
    struct psc_span body = psc_record_body(record);
    note->number = take_u64(&body);
    const char *line = take_string(&body, span_size(&body));
    if (strncmp(line, prefix, strlen(prefix)) != 0)
        return false;
    note->key = line + strlen(prefix);
    const char *space = strchr(note->key, ' ');
    note->text = space ? space + 1 : "";
    return space != NULL;
}

bool psc_note_is(const struct psc_note *note, const char *key)
{
    const size_t length = strlen(key);
    return strncmp(note->key, key, length) == 0 && note->key[length] == ' ';
}

static void put_note(struct psc_buffer *buffer, uint64_t number, const char *key, const char *text,
                     size_t limit)
{
    const size_t start = psc_buffer_begin_record(buffer, RECORD_NOTE, 0);
    psc_buffer_u64(buffer, number);
    psc_buffer_put(buffer, prefix, strlen(prefix));
    psc_buffer_put(buffer, key, strlen(key));
    psc_buffer_put(buffer, " ", 1);
    psc_buffer_put(buffer, text, strnlen(text, limit));
    const size_t size = buffer->count - start;
    psc_buffer_put(buffer, NULL, size < MIN_NOTE_SIZE ? MIN_NOTE_SIZE - size : 1);
    psc_buffer_end_record(buffer, start);
}

void psc_note_put(struct psc_buffer *buffer, uint64_t number, const char *key, const char *text)
{
    put_note(buffer, number, key, text, MAX_TEXT_LENGTH);
}

bool psc_note_read_label(const struct psc_record *record, struct psc_label_change *change)
{
    struct psc_note note;
    uint64_t thread_id;
    if (!psc_note_read(record, &note) || !psc_note_is(&note, "label") ||
        !psc_scan_u64(&note.text, &thread_id) || *note.text != ' ')
        return false;
    *change = (struct psc_label_change){note.number, (pid_t)thread_id, note.text + 1};
    return true;
}

void psc_note_put_label(struct psc_buffer *buffer, const struct psc_label_change *change)
{
    char key[sizeof "label " + PSC_NUMBER_SIZE] = "label ";
    *psc_put_decimal(key + strlen(key), (uint32_t)change->thread_id) = '\0';
    put_note(buffer, change->time, key, change->label ? change->label : "", PSC_MAX_LABEL_LENGTH);
}
