/* Reading and making binary records, at any alignment and without trusting a length. */
#ifndef PSC_RECORDING_BYTES_H
#define PSC_RECORDING_BYTES_H

#include "base/alloc.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t load_u64(const uint8_t *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint32_t load_u32(const uint8_t *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint16_t load_u16(const uint8_t *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint32_t bits_of(uint64_t word, unsigned first, unsigned count)
{
    return (uint32_t)(word >> first & ((UINT64_C(1) << count) - 1));
}

static inline int8_t bit_of(uint64_t word, unsigned bit)
{
    return (int8_t)(word >> bit & 1);
}

static inline size_t round_up_to_8(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* Bytes being taken apart. Past their end it yields zeros and NULL, and `is_overrun` sticks. */
struct psc_span {
    const uint8_t *at, *end;
    bool is_overrun;
};

static inline size_t span_size(const struct psc_span *span)
{
    return (size_t)(span->end - span->at);
}

static inline const uint8_t *take_array(struct psc_span *span, uint64_t count, size_t item_size)
{
    const uint8_t *start = span->at;
    if (count > span_size(span) / item_size) {
        *span = (struct psc_span){span->end, span->end, true};
        return NULL;
    }
    if (count) /* an absent span is NULL, to which not even 0 may be added */
        span->at += count * item_size;
    return start;
}

static inline uint64_t take_u64(struct psc_span *span)
{
    const uint8_t *at = take_array(span, 1, sizeof(uint64_t));
    return at ? load_u64(at) : 0;
}

static inline uint32_t take_u32(struct psc_span *span)
{
    const uint8_t *at = take_array(span, 1, sizeof(uint32_t));
    return at ? load_u32(at) : 0;
}

/* A field of `size` bytes that holds a string and its NUL. Never NULL. */
static inline const char *take_string(struct psc_span *span, size_t size)
{
    const uint8_t *at = take_array(span, size, 1);
    if (at && memchr(at, '\0', size))
        return (const char *)at;
    span->is_overrun = true;
    return "";
}

/* Bytes being put together: a PSC_ARRAY. A failed allocation sticks until psc_buffer_status(). */
struct psc_buffer {
    uint8_t *items;
    size_t count, capacity;
    bool is_incomplete;
};

/* Zeros for a NULL `bytes`. */
void psc_buffer_put(struct psc_buffer *buffer, const void *bytes, size_t size);
void psc_buffer_u64(struct psc_buffer *buffer, uint64_t value);
void psc_buffer_u32(struct psc_buffer *buffer, uint32_t value);

/* With its NUL, and padded to a multiple of 8. */
void psc_buffer_string(struct psc_buffer *buffer, const char *string, size_t max_length);

/* Returns where the record starts, for psc_buffer_end_record(), which pads it and fills in its size. */
size_t psc_buffer_begin_record(struct psc_buffer *buffer, uint32_t type, uint16_t misc);
void psc_buffer_end_record(struct psc_buffer *buffer, size_t start);

/* 0 or -ENOMEM. */
int psc_buffer_status(const struct psc_buffer *buffer);

static inline struct psc_span span_of(const struct psc_buffer *buffer)
{
    return (struct psc_span){buffer->items, buffer->items ? buffer->items + buffer->count : NULL, false};
}

#endif
