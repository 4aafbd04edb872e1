/* A recording's binaries as a gzipped tar file, laid out as a cache is. */
#include <perfscope/cache.h>

#include "base/guard.h"
#include "base/strset.h"
#include "cache/needed_files.h"

#include <inttypes.h>
#include <tar.h>
#include <time.h>

#define ZLIB_CONST
#include <zlib.h>

enum { BLOCK_SIZE = 512, GZIP_WINDOW_BITS = 15 + 16, PIECE_SIZE = 1 << 16 };

/* POSIX's ustar header. */
struct header {
    char name[100], mode[8], owner[8], group[8], size[12], time[12], checksum[8], type, link[100];
    char magic[TMAGLEN], version[TVERSLEN], rest[247];
};

struct archive {
    struct psc_file_sink sink;
    FILE *out;
    z_stream packer;
    struct psc_strset names;
    int count;
    uint8_t packed[PIECE_SIZE];
};

static int pack(struct archive *archive, const void *bytes, size_t size, int flush)
{
    z_stream *packer = &archive->packer;
    packer->next_in = bytes;
    do {
        const size_t piece = size < PIECE_SIZE - packer->avail_in ? size : PIECE_SIZE - packer->avail_in;
        packer->avail_in += (uInt)piece;
        size -= piece;
        packer->next_out = archive->packed;
        packer->avail_out = sizeof archive->packed;
        deflate(packer, flush);
        const size_t made = sizeof archive->packed - packer->avail_out;
        if (fwrite(archive->packed, 1, made, archive->out) != made)
            return psc_fail(errno, "cannot write the archive: %m");
    } while (size || packer->avail_in || !packer->avail_out);
    return 0;
}

/* Real folders where a cache has links, so that unpacking follows those that are there and makes none. */
static void name_member(const struct psc_needed_file *file, char name[PATH_MAX])
{
    if (!file->build_id) {
        psc_format_path(name, "%s/%s", file->folder, file->name);
        return;
    }
    const struct psc_build_id_text id = psc_build_id_text(file->build_id);
    psc_format_path(name, ".build-id/%.2s/%s/%s", id.digits, id.digits + 2, file->name);
}

static bool wants(struct psc_file_sink *sink, const struct psc_needed_file *file)
{
    char name[PATH_MAX];
    name_member(file, name);
    return psc_strset_find(&((struct archive *)sink)->names, name) == PSC_MAP_NONE;
}

/* From 8 GiB on, the size is in GNU tar's binary form. */
static void fill_header(struct header *header, const char *name, uint64_t size)
{
    *header = (struct header){
        .mode = "0000600", .owner = "0000000", .group = "0000000", .type = REGTYPE, .magic = TMAGIC};
    memcpy(header->version, TVERSION, TVERSLEN);
    memcpy(header->name, name, strnlen(name, sizeof header->name));
    snprintf(header->time, sizeof header->time, "%011" PRIo64, (uint64_t)time(NULL) & 077777777777);
    snprintf(header->size, sizeof header->size, "%011" PRIo64, size & 077777777777);
    for (size_t i = 0; size >> 33 && i < sizeof header->size; i++)
        header->size[i] = (char)(i == 0 ? 0x80 : i < 4 ? 0 : size >> 8 * (11 - i));

    unsigned sum = 0;
    memset(header->checksum, ' ', sizeof header->checksum);
    for (size_t i = 0; i < sizeof *header; i++)
        sum += ((const uint8_t *)header)[i];
    snprintf(header->checksum, sizeof header->checksum, "%06o", sum & 0777777);
}

static const uint8_t zeros[2 * BLOCK_SIZE];

static int add(struct psc_file_sink *sink, const struct psc_needed_file *file, psc_bytes contents)
{
    _Static_assert(sizeof(struct header) == BLOCK_SIZE, "a header is one block");
    struct archive *archive = (struct archive *)sink;
    char name[PATH_MAX];
    struct header header;
    name_member(file, name);
    fill_header(&header, name, contents.size);
    archive->count++;
    int error = psc_strset_add(&archive->names, name) < 0 ? -ENOMEM
                                                          : pack(archive, &header, sizeof header, Z_NO_FLUSH);
    if (!error)
        error = pack(archive, contents.data, contents.size, Z_NO_FLUSH);
    return error ? error : pack(archive, zeros, -contents.size % BLOCK_SIZE, Z_NO_FLUSH);
}

static int write_members(struct psc_resolver *resolver, const psc_recording *recording, FILE *out)
{
    struct archive *archive = psc_calloc(1, sizeof *archive);
    if (!archive)
        return -ENOMEM;
    archive->sink = (struct psc_file_sink){wants, add, .wants_system_debug_files = true};
    archive->out = out;
    int error = deflateInit2(&archive->packer, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                             Z_DEFAULT_STRATEGY) == Z_OK
                    ? psc_each_needed_file(resolver, recording, &archive->sink)
                    : psc_fail_memory();
    if (!error)
        error = pack(archive, zeros, sizeof zeros, Z_FINISH);
    if (!error && fflush(out) != 0)
        error = psc_fail(errno, "cannot write the archive: %m");
    const int count = archive->count;
    deflateEnd(&archive->packer);
    psc_strset_release(&archive->names);
    free(archive);
    return error ? error : count;
}

int psc_recording_write_archive(const psc_recording *recording, FILE *out, const psc_symbols_options *options,
                                psc_warning_fn *warn, void *context)
{
    PSC_DEFER_CANCEL();
    if (!out)
        return psc_fail(EINVAL, "no stream was given for the archive");
    struct psc_resolver *resolver = psc_resolver_new(recording, options);
    if (!resolver)
        return psc_negative_errno();
    const int result = write_members(resolver, recording, out);
    for (size_t i = 0; result >= 0 && warn && psc_warnings_at(psc_resolver_warnings(resolver), i); i++)
        warn(context, psc_warnings_at(psc_resolver_warnings(resolver), i));
    psc_resolver_free(resolver);
    return result;
}
