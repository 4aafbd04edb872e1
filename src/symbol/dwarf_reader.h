/* Reading DWARF's encodings from bytes that are not trusted. Past the end every value is 0. */
#ifndef PSC_SYMBOL_DWARF_READER_H
#define PSC_SYMBOL_DWARF_READER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct psc_dwarf_reader {
    const uint8_t *at, *end;
    bool has_failed;
};

static inline void psc_dwarf_reject(struct psc_dwarf_reader *reader)
{
    reader->at = reader->end;
    reader->has_failed = true;
}

/* Moves past `size` bytes, and returns a reader for them. */
static inline struct psc_dwarf_reader psc_dwarf_block(struct psc_dwarf_reader *reader, uint64_t size)
{
    const uint8_t *start = reader->at;
    if (size > (uint64_t)(reader->end - start)) {
        psc_dwarf_reject(reader);
        return *reader;
    }
    reader->at += size;
    return (struct psc_dwarf_reader){start, reader->at, reader->has_failed};
}

static inline uint64_t psc_dwarf_unsigned(struct psc_dwarf_reader *reader, size_t size)
{
    uint64_t value = 0;
    const struct psc_dwarf_reader bytes = psc_dwarf_block(reader, size);
    if (!bytes.has_failed)
        memcpy(&value, bytes.at, size);
    return value;
}

static inline int64_t psc_sign_extend(uint64_t value, unsigned bits)
{
    return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline int64_t psc_dwarf_signed(struct psc_dwarf_reader *reader, size_t size)
{
    return psc_sign_extend(psc_dwarf_unsigned(reader, size), 8 * (unsigned)size);
}

static inline uint64_t psc_dwarf_uleb(struct psc_dwarf_reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = psc_dwarf_unsigned(reader, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    psc_dwarf_reject(reader);
    return 0;
}

static inline int64_t psc_dwarf_sleb(struct psc_dwarf_reader *reader)
{
    const uint8_t *start = reader->at;
    const uint64_t value = psc_dwarf_uleb(reader);
    return reader->has_failed ? 0 : psc_sign_extend(value, 7 * (unsigned)(reader->at - start));
}

static inline const char *psc_dwarf_string(struct psc_dwarf_reader *reader)
{
    const char *text = (const char *)reader->at;
    psc_dwarf_block(reader, strnlen(text, (size_t)(reader->end - reader->at)) + 1);
    return reader->has_failed ? "" : text;
}

#endif
