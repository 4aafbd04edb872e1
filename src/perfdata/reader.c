/* Opening perf.data: the input, its header and its sections. */
#include "perfdata/reader.h"

#include "base/descriptor.h"
#include "base/guard.h"
#include "base/number.h"
#include "base/options.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_SIZE = 64 << 10, MAX_ATTR_SIZE = 4096, MAX_IDS_SIZE = 128 << 20 };

int psc_reader_cut(struct psc_reader *reader, const char *format, ...)
{
    if (reader->recording->facts.is_truncated)
        return 0;
    char reason[PSC_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    psc_vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    reader->recording->facts.is_truncated = true;
    return psc_warn(&reader->recording->warnings, "%s %s; what was whole has been read", reader->name,
                    reason);
}

static int refuse_header(const struct psc_reader *reader, uint64_t offset, const char *reason)
{
    return psc_fail(EBADMSG, "%s is cut short or damaged at offset %lu: %s", reader->name, offset, reason);
}

static int check_magic(const struct psc_reader *reader, const uint8_t *start, size_t size)
{
    if (size == 0)
        return psc_fail(EBADMSG, "%s is empty, where a perf.data recording was expected", reader->name);
    const uint64_t magic = size >= sizeof magic ? load_u64(start) : 0;
    if (magic == __builtin_bswap64(PERFDATA_MAGIC))
        return psc_fail(ENOTSUP, "%s was recorded on a big-endian machine, which perfscope cannot read",
                        reader->name);
    if (magic != PERFDATA_MAGIC)
        return psc_fail(EBADMSG,
                        "%s is not a perf.data recording: it does not start with PERFILE2 at offset 0",
                        reader->name);
    return 0;
}

/* A pipe can be read only once, and a recording is read many times. */
static int copy_stream(struct psc_reader *reader, FILE *in)
{
    uint8_t *block = psc_calloc(1, COPY_SIZE);
    int error = block ? 0 : -ENOMEM;
    reader->input.may_spill = true;
    while (!error && !feof(in)) {
        const size_t size = fread(block, 1, COPY_SIZE, in);
        if (ferror(in) && errno != EINTR)
            error = psc_fail(errno, "cannot read %s: %m", reader->name);
        else if (ferror(in))
            clearerr(in);
        if (!error && !reader->input.size && size >= sizeof(uint64_t))
            error = check_magic(reader, block, size); /* before an endless stream fills the disk */
        if (!error)
            error = psc_store_append(&reader->input, block, size);
        if (!error && reader->options.progress)
            reader->options.progress(reader->options.progress_context, reader->input.size, 0);
    }
    free(block);
    return error ? error : psc_store_seal(&reader->input);
}

static int open_input(struct psc_reader *reader, FILE *in)
{
    struct stat status = {0};
    if (fileno(in) >= 0 && fstat(fileno(in), &status) != 0)
        return psc_fail(errno, "cannot read %s: %m", reader->name);
    if (S_ISDIR(status.st_mode))
        return psc_fail(EISDIR,
                        "%s is a directory; if `perf record --threads` made it, record without that option",
                        reader->name);

    if (S_ISREG(status.st_mode)) /* a new file gets our group, which may have other members */
        reader->recording->shared_mode =
            status.st_mode & (status.st_gid == getegid() || status.st_mode & S_IROTH ? 0066 : 0);

    const off_t start = S_ISREG(status.st_mode) ? ftello(in) : -1;
    if (start < 0 || start >= status.st_size) {
        reader->recording->is_from_pipe = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
        return copy_stream(reader, in);
    }
    reader->input = (struct psc_store){.fd = psc_descriptor_copy(fileno(in)),
                                       .base = (uint64_t)start,
                                       .size = (uint64_t)(status.st_size - start)};
    return reader->input.fd < 0 ? psc_fail(-reader->input.fd, "cannot read %s: %m", reader->name) : 0;
}

static bool is_inside(const struct psc_reader *reader, struct psc_perfdata_section section)
{
    return section.offset <= reader->input.size && section.size <= reader->input.size - section.offset;
}

static int load_section(const struct psc_reader *reader, struct psc_perfdata_section section,
                        struct psc_buffer *buffer)
{
    buffer->count = 0;
    if (psc_array_reserve(buffer, section.size) < 0)
        return -ENOMEM;
    buffer->count = section.size;
    return psc_store_read(&reader->input, section.offset, buffer->items, section.size);
}

int psc_reader_add_event(struct psc_reader *reader, struct psc_span attr, struct psc_span ids)
{
    struct psc_evsel *event = psc_recording_add_event(reader->recording, attr.at, span_size(&attr));
    if (!event)
        return psc_negative_errno();
    while (span_size(&ids) >= sizeof(uint64_t)) {
        if (psc_recording_add_id(reader->recording, event, take_u64(&ids)) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* `id_bytes` adds up the lists of ids, which could otherwise all be the same huge one. */
static int read_event(struct psc_reader *reader, struct psc_perfdata_section entry, uint64_t *id_bytes)
{
    uint8_t attr[MAX_ATTR_SIZE];
    struct psc_perfdata_section list;
    const size_t attr_size = entry.size - sizeof list;
    int error = psc_store_read(&reader->input, entry.offset, attr, entry.size);
    if (error)
        return error;
    memcpy(&list, attr + attr_size, sizeof list);
    if (!is_inside(reader, list) || (*id_bytes += list.size) > reader->input.size || *id_bytes > MAX_IDS_SIZE)
        return refuse_header(reader, entry.offset + attr_size, "an event's ids do not fit into the file");

    struct psc_buffer ids = {0};
    error = load_section(reader, list, &ids);
    if (!error)
        error = psc_reader_add_event(reader, (struct psc_span){attr, attr + attr_size, false}, span_of(&ids));
    free(ids.items);
    return error;
}

static int read_events(struct psc_reader *reader, const struct psc_perfdata_header *header)
{
    if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct psc_perfdata_section) ||
        header->attr_size > MAX_ATTR_SIZE)
        return refuse_header(reader, offsetof(struct psc_perfdata_header, attr_size),
                             "no event has attributes of that size");
    if (!is_inside(reader, header->attrs))
        return refuse_header(reader, offsetof(struct psc_perfdata_header, attrs),
                             "its events lie past its end");
    uint64_t id_bytes = 0;
    int error = 0;
    for (uint64_t i = 0; !error && i < header->attrs.size / header->attr_size; i++) {
        const struct psc_perfdata_section entry = {header->attrs.offset + i * header->attr_size,
                                                   header->attr_size};
        error = read_event(reader, entry, &id_bytes);
    }
    return error;
}

/* Those that stay true of a copy that is sorted, filtered and uncompressed. */
bool psc_feature_is_kept(uint64_t feature)
{
    return (feature >= FEATURE_TRACING_DATA && feature <= FEATURE_GROUPS) || feature == FEATURE_CLOCK ||
           (feature >= FEATURE_CPU_CAPABILITIES && feature < PSC_FEATURE_COUNT);
}

/* A missing section is left for later: damage in the records before it says more. */
static int read_features(struct psc_reader *reader, const struct psc_perfdata_header *header,
                         uint64_t *missing_at)
{
    struct psc_perfdata_section entry = {header->data.offset + header->data.size, sizeof entry};
    for (unsigned feature = 0; feature < 8 * sizeof header->features; feature++) {
        if (!bit_of(header->features[feature / 64], feature % 64))
            continue;
        struct psc_perfdata_section section = {UINT64_MAX, 0};
        int error = is_inside(reader, entry)
                        ? psc_store_read(&reader->input, entry.offset, &section, sizeof section)
                        : 0;
        if (!is_inside(reader, section))
            *missing_at = *missing_at ? *missing_at : entry.offset;
        else if (psc_feature_is_kept(feature) && section.size <= MAX_FEATURE_SIZE)
            error = load_section(reader, section, &reader->recording->features[feature]);
        if (error)
            return error;
        entry.offset += sizeof entry;
    }
    return 0;
}

static int cut_as_unfinished(struct psc_reader *reader, uint64_t size)
{
    return psc_reader_cut(
        reader, "is truncated at offset %lu: its recorder failed, was killed, or is still running", size);
}

static int read_file_form(struct psc_reader *reader, const struct psc_perfdata_header *header)
{
    const uint64_t size = reader->input.size;
    if (bit_of(header->features[0], FEATURE_DIRECTORY))
        return psc_fail(ENOTSUP,
                        "%s is only a part of what `perf record --threads` wrote; record without that option",
                        reader->name);
    if (header->data.offset > size || header->data.offset < header->size)
        return refuse_header(reader, offsetof(struct psc_perfdata_header, data),
                             "its records lie outside it");

    const bool is_whole = header->data.size && is_inside(reader, header->data);
    uint64_t missing_at = 0;
    int error = read_events(reader, header);
    if (!error && is_whole)
        error = read_features(reader, header, &missing_at);
    if (!error && !header->data.size)
        error = cut_as_unfinished(reader, size);
    else if (!error && !is_whole)
        error = psc_reader_cut(reader, "is truncated at offset %lu, in the middle of its records", size);
    if (!error)
        error = psc_reader_scan(reader, header->data.offset,
                                is_whole ? header->data.offset + header->data.size : size);
    if (!error && missing_at)
        error = psc_reader_cut(reader,
                               "is truncated or damaged after its records: the section that offset %lu names "
                               "is not there",
                               missing_at);
    return error;
}

static int read_pipe_form(struct psc_reader *reader)
{
    const uint64_t size = reader->input.size;
    const int error = psc_reader_scan(reader, PIPE_HEADER_SIZE, size);
    return error || !reader->awaits_end ? error : cut_as_unfinished(reader, size);
}

static int read_recording(struct psc_reader *reader)
{
    struct psc_perfdata_header header = {0};
    const size_t size = reader->input.size < sizeof header ? reader->input.size : sizeof header;
    int error = psc_store_read(&reader->input, 0, &header, size);
    if (error || (error = check_magic(reader, (const uint8_t *)&header, size)))
        return error;

    if (header.size == PIPE_HEADER_SIZE && size >= PIPE_HEADER_SIZE)
        error = read_pipe_form(reader);
    else if (size < sizeof header)
        return refuse_header(reader, size, "it ends inside its header");
    else if (header.size != sizeof header)
        return refuse_header(reader, offsetof(struct psc_perfdata_header, size), "no header has that size");
    else
        error = read_file_form(reader, &header);
    if (error)
        return error;
    if (!reader->recording->events.count)
        return refuse_header(reader, header.size, "it describes no event");
    if ((error = psc_reader_finish_description(reader)) || (error = psc_recording_prepare(reader->recording)))
        return error;
    return psc_recording_seal(reader->recording);
}

static psc_recording *read_named(FILE *in, const char *name, const psc_recording_options *options)
{
    struct psc_reader reader = {.name = name, .input = PSC_EMPTY_STORE};
    int error = psc_options_read(&reader.options, options);
    if (!error)
        error = (reader.recording = psc_recording_new()) ? open_input(&reader, in) : -ENOMEM;
    if (!error)
        error = read_recording(&reader);
    psc_reader_release_description(&reader);
    psc_store_release(&reader.input);
    if (!error)
        return reader.recording;
    psc_recording_free(reader.recording);
    errno = -error;
    return NULL;
}

psc_recording *psc_recording_read(FILE *in, const psc_recording_options *options)
{
    PSC_DEFER_CANCEL();
    if (!in)
        return psc_fail_null(EINVAL, "cannot read a recording: the stream is NULL");
    return read_named(in, "the input", options);
}

psc_recording *psc_recording_open(const char *path)
{
    PSC_DEFER_CANCEL();
    if (!path)
        return psc_fail_null(EINVAL, "cannot open a recording: the path is NULL");
    FILE *in = fopen(path, "re");
    if (!in)
        return psc_fail_null(errno, "cannot open '%s': %m", path);
    char name[PSC_MESSAGE_SIZE / 2];
    snprintf(name, sizeof name, "'%.*s'", (int)sizeof name - 3, path);
    psc_recording *recording = read_named(in, name, NULL);
    const int error = errno;
    fclose(in);
    errno = error;
    return recording;
}
