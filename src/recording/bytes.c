#include "recording/bytes.h"

#include "kernel/abi.h"

void psc_buffer_put(struct psc_buffer *buffer, const void *bytes, size_t size)
{
    if (!size || buffer->is_incomplete)
        return;
    if (psc_array_reserve(buffer, size) < 0) {
        buffer->is_incomplete = true;
        return;
    }
    if (bytes)
        memcpy(buffer->items + buffer->count, bytes, size);
    else
        memset(buffer->items + buffer->count, 0, size);
    buffer->count += size;
}

void psc_buffer_u64(struct psc_buffer *buffer, uint64_t value)
{
    psc_buffer_put(buffer, &value, sizeof value);
}

void psc_buffer_u32(struct psc_buffer *buffer, uint32_t value)
{
    psc_buffer_put(buffer, &value, sizeof value);
}

void psc_buffer_string(struct psc_buffer *buffer, const char *string, size_t max_length)
{
    const size_t length = strnlen(string, max_length);
    psc_buffer_put(buffer, string, length);
    psc_buffer_put(buffer, NULL, round_up_to_8(length + 1) - length);
}

size_t psc_buffer_begin_record(struct psc_buffer *buffer, uint32_t type, uint16_t misc)
{
    const size_t start = buffer->count;
    const struct perf_event_header header = {.type = type, .misc = misc};
    psc_buffer_put(buffer, &header, sizeof header);
    return start;
}

void psc_buffer_end_record(struct psc_buffer *buffer, size_t start)
{
    const size_t unpadded = buffer->count - start;
    const uint16_t size = (uint16_t)round_up_to_8(unpadded);
    psc_buffer_put(buffer, NULL, round_up_to_8(unpadded) - unpadded);
    if (!buffer->is_incomplete)
        memcpy(buffer->items + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

int psc_buffer_status(const struct psc_buffer *buffer)
{
    return buffer->is_incomplete ? psc_fail_memory() : 0;
}
