#include "cache/keeper.h"

#include "base/descriptor.h"
#include "base/strset.h"
#include "cache/cache.h"
#include "recording/decode.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_HELD_FILES = 256 };

struct psc_keeper {
    struct psc_decoder decoder;
    struct psc_strset seen;
    struct psc_held_file files[MAX_HELD_FILES];
    int descriptors[MAX_HELD_FILES];
    size_t count;
};

struct psc_keeper *psc_keeper_new(void)
{
    return psc_calloc(1, sizeof(struct psc_keeper));
}

void psc_keeper_free(struct psc_keeper *keeper)
{
    if (!keeper)
        return;
    for (size_t i = 0; i < keeper->count; i++)
        psc_descriptor_close(keeper->descriptors[i]);
    psc_decoder_release(&keeper->decoder);
    psc_strset_release(&keeper->seen);
    free(keeper);
}

/* Takes `fd`. The file is that one, or if it is a folder, `name` within it. */
static void hold(struct psc_keeper *keeper, struct psc_held_file file, int fd, const char *name)
{
    if (fd < 0 || (fd = psc_descriptor_adopt(fd)) < 0)
        return;
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d%s", fd, name);
    keeper->descriptors[keeper->count] = fd;
    keeper->files[keeper->count++] = file;
}

static bool has_id(const char *path, const struct psc_build_id *id)
{
    struct psc_build_id found;
    return psc_build_id_of_file(path, 0, &found) && psc_build_id_equal(&found, id);
}

/* This machine's own system files will still be there. */
static void hold_binary(struct psc_keeper *keeper, const psc_mapping *mapping, struct psc_held_file file)
{
    if (has_id(mapping->path, &file.build_id)) {
        if (strncmp(mapping->path, "/usr/", strlen("/usr/")) != 0)
            hold(keeper, file, psc_open_regular(mapping->path), "");
        return;
    }
    const struct psc_mapped_file mapped = {mapping->path, psc_proc_id_with_memory(mapping->process_id),
                                           mapping->address, mapping->address + mapping->length};
    char path[PATH_MAX];
    for (unsigned i = 0; psc_mapped_file_path(&mapped, i, path); i++) {
        if (has_id(path, &file.build_id)) {
            hold(keeper, file, psc_open_regular(path), "");
            return;
        }
    }
}

/* Java writes its map only as it exits, so it is the folder that is held. */
static void hold_perf_map(struct psc_keeper *keeper, struct psc_held_file file)
{
    char folder[PATH_MAX], name[32];
    struct stat theirs, ours;
    const pid_t own_id = psc_proc_own_id(psc_proc_id(file.process));
    psc_format_path(folder, "/proc/%d/root/tmp", psc_proc_id_with_memory(file.process));
    if (!own_id || stat(folder, &theirs) < 0 ||
        (own_id == file.process && stat("/tmp", &ours) == 0 && ours.st_dev == theirs.st_dev &&
         ours.st_ino == theirs.st_ino))
        return;
    snprintf(name, sizeof name, "/perf-%d.map", own_id);
    hold(keeper, file, open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), name);
}

static void hold_jitdump(struct psc_keeper *keeper, const psc_mapping *mapping, struct psc_held_file file)
{
    char path[PATH_MAX];
    if (psc_format_path(path, "/proc/%d/root%s", psc_proc_id_with_memory(file.process), mapping->path) &&
        psc_is_trusted_jit_file(path))
        hold(keeper, file, psc_open_regular(path), "");
}

static int add_mapping(struct psc_keeper *keeper, const psc_mapping *mapping)
{
    struct psc_held_file file = {.kind = PSC_MODULE_FILE};
    if (mapping->build_id && mapping->build_id_size) {
        file.build_id = psc_build_id(mapping->build_id, mapping->build_id_size);
    } else if (psc_is_anonymous(mapping) || psc_is_jitdump(mapping->path)) {
        file.kind = psc_is_anonymous(mapping) ? PSC_MODULE_ANONYMOUS : PSC_MODULE_JITDUMP;
        file.process = mapping->process_id;
    } else {
        return 0;
    }

    char key[64];
    snprintf(key, sizeof key, "%d %d %s", file.kind, file.process, psc_build_id_text(&file.build_id).digits);
    if (psc_strset_find(&keeper->seen, key) != PSC_MAP_NONE)
        return 0;
    if (file.kind == PSC_MODULE_FILE)
        hold_binary(keeper, mapping, file);
    else if (file.kind == PSC_MODULE_JITDUMP)
        hold_jitdump(keeper, mapping, file);
    else
        hold_perf_map(keeper, file);
    return psc_strset_add(&keeper->seen, key) < 0 ? -ENOMEM : 0;
}

int psc_keeper_see(struct psc_keeper *keeper, const psc_recording *recording, const struct psc_record *record)
{
    struct psc_decoder *decoder = &keeper->decoder;
    if ((record->type != PERF_RECORD_MMAP2 && record->type != PERF_RECORD_MMAP) ||
        keeper->count == MAX_HELD_FILES)
        return 0;
    if (!decoder->recording && psc_decoder_init(decoder, recording) < 0)
        return -ENOMEM;
    decoder->kinds = PSC_RECORD_MAPPING;
    const int outcome = psc_decode_other(decoder, record);
    if (outcome != DECODE_DONE)
        return outcome < 0 ? outcome : 0;
    const psc_mapping *mapping = decoder->sample.mapping;
    return mapping->protection & PROT_EXEC && mapping->process_id > 0 ? add_mapping(keeper, mapping) : 0;
}

int psc_keeper_finish(struct psc_keeper *keeper, const psc_recording *recording)
{
    for (size_t i = 0; i < keeper->count; i++) {
        if (!psc_descriptor_is_ours(keeper->descriptors[i]))
            *keeper->files[i].path = '\0';
    }
    return psc_cache_binaries(recording, NULL, keeper->files, keeper->count);
}
