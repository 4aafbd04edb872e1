/* Writing protocol buffers. A failure to grow sticks, until psc_message_write_gzip() reports it. */
#ifndef PSC_EXPORT_PROTOBUF_H
#define PSC_EXPORT_PROTOBUF_H

#include "base/text.h"

/* A PSC_ARRAY of bytes. Zero is an empty message. */
struct psc_message {
    uint8_t *items;
    size_t count, capacity;
    bool is_incomplete;
};

/* One item of a packed list. */
void psc_message_varint(struct psc_message *message, uint64_t value);

void psc_message_number(struct psc_message *message, unsigned field, uint64_t value);

/* Bytes that are not UTF-8 become U+FFFD, or strict readers would refuse the whole message. */
void psc_message_string(struct psc_message *message, unsigned field, const char *string);

/* Appends `part`, a message or a packed list, and empties it for its next use. */
void psc_message_move(struct psc_message *message, unsigned field, struct psc_message *part);

int psc_message_write_gzip(const struct psc_message *message, struct psc_text *text);

#endif
