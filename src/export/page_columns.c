/* The page's stacks and samples. Each column is written whole, since like numbers compress best together. */
#include "export/page.h"

#include "export/protobuf.h"

#include <zlib.h>

static void put_places(struct psc_message *bytes, const struct psc_history *history)
{
    PSC_EACH (place, &history->places)
        psc_message_varint(bytes, place->function);
    PSC_EACH (place, &history->places)
        psc_message_varint(bytes, place->file);
    PSC_EACH (place, &history->places)
        psc_message_varint(bytes, place->line);
}

/* A node's parent is given as the steps up from the node before it. */
static void put_nodes(struct psc_message *bytes, const struct psc_history_nodes *nodes)
{
    for (uint32_t i = 1; i < nodes->count; i++) {
        uint32_t steps = 0;
        for (uint32_t at = i - 1; at != nodes->items[i].parent; at = nodes->items[at].parent)
            steps++;
        psc_message_varint(bytes, steps);
    }
    for (size_t i = 1; i < nodes->count; i++)
        psc_message_varint(bytes, nodes->items[i].key);
}

enum { SAMPLE_COLUMNS = 5 };

static void put_samples(struct psc_message *bytes, const struct psc_tracks *tracks, size_t column)
{
    PSC_EACH (track, tracks) {
        uint32_t tick = 0;
        PSC_EACH (kept, &track->kept) {
            const uint64_t row[SAMPLE_COLUMNS] = {kept->tick - tick, kept->node, kept->tag, kept->count,
                                                  kept->weight};
            psc_message_varint(bytes, row[column]);
            tick = kept->tick;
        }
    }
}

static void write_base64(struct psc_text *text, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0, count = 0;
    for (size_t i = 0; i < size; i++) {
        bits = (bits & 0xff) << 8 | bytes[i];
        for (count += 8; count >= 6; count -= 6)
            psc_text_char(text, digits[bits >> (count - 6) & 63]);
    }
    if (count) /* browsers need no padding */
        psc_text_char(text, digits[bits << (6 - count) & 63]);
}

int psc_write_history_columns(struct psc_text *text, const struct psc_history *history)
{
    enum { LEVEL = 5 }; /* the higher ones take far longer, and gain little */
    struct psc_message bytes = {0};
    put_places(&bytes, history);
    put_nodes(&bytes, &history->nodes);
    for (size_t column = 0; column < SAMPLE_COLUMNS; column++)
        put_samples(&bytes, &history->tracks, column);

    uLongf size = compressBound(bytes.count);
    uint8_t *packed = bytes.is_incomplete ? NULL : psc_calloc(size, 1);
    const bool is_packed = packed && compress2(packed, &size, bytes.items, bytes.count, LEVEL) == Z_OK;
    if (is_packed)
        write_base64(text, packed, size);
    free(packed);
    free(bytes.items);
    return is_packed ? 0 : psc_fail_memory();
}
