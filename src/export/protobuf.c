#include "export/protobuf.h"

#include "base/alloc.h"
#include "base/utf8.h"

#include <limits.h>
#include <string.h>
#include <zlib.h>

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, MAX_VARINT_SIZE = 10 };

static bool has_room(struct psc_message *message, size_t size)
{
    message->is_incomplete |= psc_array_reserve(message, size) < 0;
    return !message->is_incomplete;
}

void psc_message_varint(struct psc_message *message, uint64_t value)
{
    if (!has_room(message, MAX_VARINT_SIZE))
        return;
    for (; value >= 0x80; value >>= 7)
        message->items[message->count++] = (uint8_t)(value | 0x80);
    message->items[message->count++] = (uint8_t)value;
}

void psc_message_number(struct psc_message *message, unsigned field, uint64_t value)
{
    psc_message_varint(message, field << 3 | WIRE_VARINT);
    psc_message_varint(message, value);
}

static void append(struct psc_message *message, const void *bytes, size_t size)
{
    if (size && has_room(message, size)) {
        memcpy(message->items + message->count, bytes, size);
        message->count += size;
    }
}

void psc_message_string(struct psc_message *message, unsigned field, const char *string)
{
    static const char replacement[] = PSC_REPLACEMENT_CHARACTER;
    struct psc_message valid = {0};
    while (*string) {
        const size_t size = psc_utf8_decode(string, NULL);
        append(&valid, size ? string : replacement, size ? size : strlen(replacement));
        string += size ? size : 1;
    }
    psc_message_move(message, field, &valid);
    psc_array_release(&valid);
}

void psc_message_move(struct psc_message *message, unsigned field, struct psc_message *part)
{
    message->is_incomplete |= part->is_incomplete;
    psc_message_varint(message, field << 3 | WIRE_BYTES);
    psc_message_varint(message, part->count);
    append(message, part->items, part->count);
    part->count = 0;
}

int psc_message_write_gzip(const struct psc_message *message, struct psc_text *text)
{
    enum { WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    if (message->count > INT_MAX)
        return psc_fail(EFBIG, "the profile is larger than the 2 GiB that a protocol buffer may be");
    z_stream stream = {.next_in = message->items, .avail_in = (uInt)message->count};
    if (message->is_incomplete ||
        deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return psc_fail_memory();

    for (int status = Z_OK; status == Z_OK;) {
        stream.next_out = (Bytef *)psc_text_reserve(text, PSC_TEXT_BUFFER_SIZE);
        stream.avail_out = PSC_TEXT_BUFFER_SIZE;
        status = deflate(&stream, Z_FINISH);
        text->next = (char *)stream.next_out;
    }
    deflateEnd(&stream);
    return 0;
}
