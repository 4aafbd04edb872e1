#include "perfdata/writer.h"

#include "base/stream.h"
#include "perfdata/description_out.h"
#include "perfdata/pack.h"
#include "recording/record.h"

enum { MAX_RECORD_SIZE = UINT16_MAX & ~7, FEATURE_COMPRESSED = 27 };

static int fail_to_write(void)
{
    return errno == EBADF
               ? psc_fail(EBADF, "cannot write the recording: its descriptor is closed, or only for reading")
               : psc_fail(errno, "cannot write the recording: %m");
}

static int put_bytes(struct psc_perfdata_writer *writer, const void *records, size_t size)
{
    writer->size += size;
    if (writer->queue) {
        psc_buffer_put(writer->queue, records, size);
        return psc_buffer_status(writer->queue);
    }
    return !size || fwrite(records, 1, size, writer->out) == size ? 0 : fail_to_write();
}

int psc_writer_put_records(struct psc_perfdata_writer *writer, const void *records, size_t size)
{
    if (!writer->packer)
        return put_bytes(writer, records, size);
    writer->unpacked_size += size;
    writer->packed.count = 0;
    const int error = psc_packer_put(writer->packer, records, size, &writer->packed);
    return error ? error : put_bytes(writer, writer->packed.items, writer->packed.count);
}

void psc_writer_release(struct psc_perfdata_writer *writer)
{
    psc_packer_free(writer->packer);
    psc_array_release(&writer->packed);
}

/* psc_put_feature(), with the one section that depends on how the file is written. */
static bool put_feature(struct psc_buffer *out, const struct psc_perfdata_writer *writer,
                        const psc_recording *recording, unsigned feature)
{
    enum { VERSION = 0, ZSTD = 1 };
    if (feature != FEATURE_COMPRESSED)
        return psc_put_feature(out, recording, feature);
    const uint32_t ratio = writer->size ? (uint32_t)(writer->unpacked_size / writer->size) : 0;
    const uint32_t fields[] = {VERSION, ZSTD, (uint32_t)writer->compression_level, ratio,
                               PSC_MAX_PACKED_INPUT};
    if (writer->packer)
        psc_buffer_put(out, fields, sizeof fields);
    return writer->packer != NULL;
}

/* Writes the buffer and releases it. */
static int put_buffer(struct psc_perfdata_writer *writer, struct psc_buffer *buffer)
{
    int error = psc_buffer_status(buffer);
    if (!error)
        error = put_bytes(writer, buffer->items, buffer->count);
    psc_array_release(buffer);
    return error;
}

static void put_file_head(struct psc_buffer *out, struct psc_perfdata_header *header,
                          const psc_recording *recording)
{
    struct psc_perfdata_section ids = {sizeof *header, 0};
    *header = (struct psc_perfdata_header){.magic = PERFDATA_MAGIC, .size = sizeof *header};
    header->attr_size = PSC_PERF_ATTR_SIZE + sizeof ids;
    header->attrs.offset = ids.offset + recording->ids.count * sizeof(uint64_t);
    header->attrs.size = recording->events.count * header->attr_size;
    header->data.offset = header->attrs.offset + header->attrs.size;

    psc_buffer_put(out, header, sizeof *header);
    PSC_EACH (event, &recording->events)
        psc_buffer_put(out, event->ids.items, event->ids.count * sizeof(uint64_t));
    PSC_EACH (event, &recording->events) {
        ids = (struct psc_perfdata_section){ids.offset + ids.size, event->ids.count * sizeof(uint64_t)};
        psc_buffer_put(out, &event->attr, PSC_PERF_ATTR_SIZE);
        psc_buffer_put(out, &ids, sizeof ids);
    }
}

static void put_tracing_record(struct psc_buffer *out, const struct psc_buffer *section)
{
    const size_t start = psc_buffer_begin_record(out, RECORD_TRACING_DATA, 0);
    psc_buffer_u32(out, (uint32_t)round_up_to_8(section->count));
    psc_buffer_end_record(out, start);
    psc_buffer_put(out, section->items, section->count);
    psc_buffer_put(out, NULL, round_up_to_8(section->count) - section->count);
}

static void put_build_id_records(struct psc_buffer *out, const struct psc_buffer *section)
{
    struct psc_span table = span_of(section);
    while (span_size(&table) >= RECORD_HEADER_SIZE && psc_record_size(table.at) >= RECORD_HEADER_SIZE) {
        const size_t size = psc_record_size(table.at);
        const uint8_t *entry = take_array(&table, size, 1);
        if (!entry || size > MAX_RECORD_SIZE)
            return;
        const size_t start =
            psc_buffer_begin_record(out, RECORD_BUILD_ID, load_u16(entry + sizeof(uint32_t)));
        psc_buffer_put(out, entry + RECORD_HEADER_SIZE, size - RECORD_HEADER_SIZE);
        psc_buffer_end_record(out, start);
    }
}

/* A section that no record can hold is left out. */
static void put_feature_record(struct psc_buffer *out, const struct psc_perfdata_writer *writer,
                               const psc_recording *recording, unsigned feature)
{
    struct psc_buffer section = {0};
    const bool is_there = put_feature(&section, writer, recording, feature);
    out->is_incomplete |= section.is_incomplete;
    if (is_there && feature == FEATURE_TRACING_DATA) {
        put_tracing_record(out, &section);
    } else if (is_there && feature == FEATURE_BUILD_ID) {
        put_build_id_records(out, &section);
    } else if (is_there && RECORD_HEADER_SIZE + sizeof(uint64_t) + section.count <= MAX_RECORD_SIZE) {
        const size_t start = psc_buffer_begin_record(out, RECORD_FEATURE, 0);
        psc_buffer_u64(out, feature);
        psc_buffer_put(out, section.items, section.count);
        psc_buffer_end_record(out, start);
    }
    free(section.items);
}

static int put_pipe_head(struct psc_buffer *out, const struct psc_perfdata_writer *writer,
                         const psc_recording *recording)
{
    psc_buffer_u64(out, PERFDATA_MAGIC);
    psc_buffer_u64(out, PIPE_HEADER_SIZE);
    PSC_EACH (event, &recording->events) {
        const size_t size = event->ids.count * sizeof(uint64_t);
        if (RECORD_HEADER_SIZE + PSC_PERF_ATTR_SIZE + size > MAX_RECORD_SIZE)
            return psc_fail(E2BIG,
                            "'%s' was opened %zu times, which is more than perf's pipe form can say; "
                            "write to a regular file",
                            event->name, event->ids.count);
        const size_t start = psc_buffer_begin_record(out, RECORD_ATTR, 0);
        psc_buffer_put(out, &event->attr, PSC_PERF_ATTR_SIZE);
        psc_buffer_put(out, event->ids.items, size);
        psc_buffer_end_record(out, start);
    }
    for (unsigned feature = 0; feature < PSC_FEATURE_COUNT; feature++)
        put_feature_record(out, writer, recording, feature);
    return 0;
}

int psc_writer_begin(struct psc_perfdata_writer *writer, FILE *out, const psc_recording *recording)
{
    writer->out = out;
    writer->is_pipe_form = writer->queue || !psc_stream_can_rewind(out);
    if (writer->compression_level && !(writer->packer = psc_packer_new(writer->compression_level)))
        return psc_negative_errno();
    struct psc_buffer head = {0};
    if (!writer->is_pipe_form) {
        put_file_head(&head, &writer->header, recording);
    } else if (put_pipe_head(&head, writer, recording) < 0) {
        free(head.items);
        return -E2BIG;
    }
    psc_put_opening_notes(&head, recording);
    return put_buffer(writer, &head);
}

static int put_sections(struct psc_perfdata_writer *writer, const psc_recording *recording)
{
    struct psc_perfdata_section sections[PSC_FEATURE_COUNT];
    size_t count = 0;
    struct psc_buffer bodies = {0};
    for (unsigned feature = 0; feature < PSC_FEATURE_COUNT; feature++) {
        const size_t start = bodies.count;
        if (put_feature(&bodies, writer, recording, feature)) {
            sections[count++] = (struct psc_perfdata_section){start, bodies.count - start};
            writer->header.features[0] |= UINT64_C(1) << feature;
        }
    }
    for (size_t i = 0; i < count; i++)
        sections[i].offset += writer->size + count * sizeof *sections;
    const int error = put_bytes(writer, sections, count * sizeof *sections);
    if (!error)
        return put_buffer(writer, &bodies);
    free(bodies.items);
    return error;
}

int psc_writer_end(struct psc_perfdata_writer *writer, const psc_recording *recording)
{
    struct psc_buffer notes = {0};
    psc_put_closing_notes(&notes, recording);
    int error = put_buffer(writer, &notes);
    if (!error && !writer->is_pipe_form) {
        writer->header.data.size = writer->size - writer->header.data.offset;
        error = put_sections(writer, recording);
        if (!error && (fseeko(writer->out, 0, SEEK_SET) != 0 ||
                       fwrite(&writer->header, sizeof writer->header, 1, writer->out) != 1 ||
                       fseeko(writer->out, (off_t)writer->size, SEEK_SET) != 0))
            error = fail_to_write();
    }
    return error || writer->queue || fflush(writer->out) == 0 ? error : fail_to_write();
}
