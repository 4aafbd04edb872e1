#include "symbol/binary.h"

#include "symbol/process.h"
#include "symbol/source.h"

#include <link.h>
#include <string.h>

/* The kernel loads what there is of a segment that reaches past the end of the file. */
static int add_segment(struct psc_binary *binary, struct psc_segment segment)
{
    if (segment.offset >= binary->image.size)
        return 0;
    if (segment.size > binary->image.size - segment.offset)
        segment.size = binary->image.size - segment.offset;
    return psc_array_push(&binary->segments, segment);
}

static int read_segments(struct psc_binary *binary)
{
    GElf_Phdr segment;
    /* The kernel loads no file with more. */
    for (int i = 0; i < PN_XNUM && gelf_getphdr(binary->image.elf, i, &segment); i++) {
        if (segment.p_type == PT_GNU_EH_FRAME)
            binary->eh_frame_header = segment.p_vaddr;
        if (segment.p_type == PT_LOAD &&
            add_segment(binary, (struct psc_segment){segment.p_offset, segment.p_filesz, segment.p_vaddr,
                                                     segment.p_flags & PF_X}) < 0)
            return -ENOMEM;
    }

    /* The files that `perf inject --jit` makes may have sections only. */
    GElf_Shdr text;
    if (binary->segments.count || !psc_image_section(&binary->image, ".text", &text))
        return 0;
    return add_segment(binary, (struct psc_segment){text.sh_offset, text.sh_size, text.sh_addr, true});
}

struct psc_binary *psc_binary_new(struct psc_image *image, const char *path,
                                  const struct psc_search_paths *search)
{
    struct psc_binary *binary = psc_calloc(1, sizeof *binary);
    if (!binary) {
        psc_image_close(image);
        return NULL;
    }
    GElf_Ehdr header = {0};
    GElf_Shdr section;
    gelf_getehdr(image->elf, &header);
    *binary = (struct psc_binary){.image = *image,
                                  .entry_point = header.e_entry,
                                  .machine = header.e_machine,
                                  .word_size = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8,
                                  .is_go = psc_image_section(image, ".note.go.buildid", &section) ||
                                           psc_image_section(image, ".go.buildinfo", &section)};
    if (search)
        binary->search = *search;
    binary->path = psc_strndup(path, (size_t)psc_undeleted_length(path));
    if (!binary->path || read_segments(binary) < 0) {
        psc_binary_free(binary);
        errno = ENOMEM;
        return NULL;
    }
    return binary;
}

struct psc_binary *psc_binary_open(const char *path, const struct psc_search_paths *search)
{
    struct psc_image image = {0};
    if (strcmp(path, "[vdso]") == 0)
        return psc_image_open_vdso(&image) < 0 ? NULL : psc_binary_new(&image, path, search);

    char *rooted = psc_strprintf("%s%s", search && search->root ? search->root : "", path);
    if (!rooted)
        return NULL;
    const int error = psc_image_open(&image, rooted);
    free(rooted);
    errno = -error;
    return error ? NULL : psc_binary_new(&image, path, search);
}

bool psc_binary_place_code(struct psc_binary *binary, uint64_t file_offset, uint64_t length)
{
    GElf_Phdr segment;
    for (int i = 0; binary->segments.count && i < PN_XNUM && gelf_getphdr(binary->image.elf, i, &segment);
         i++) {
        for (uint64_t page = 4096; segment.p_type == PT_LOAD && segment.p_flags & PF_X && page <= 65536;
             page *= 4) {
            const uint64_t start = segment.p_vaddr & -page;
            if (((segment.p_vaddr + segment.p_memsz + page - 1) & -page) - start != length)
                continue;
            binary->segments.items[0] = (struct psc_segment){file_offset, length, start, true};
            binary->segments.count = 1;
            binary->has_no_code = true;
            return true;
        }
    }
    return false;
}

void psc_binary_free(struct psc_binary *binary)
{
    if (!binary)
        return;
    psc_source_index_free(binary->source);
    dwarf_end(binary->dwarf);
    dwarf_end(binary->shared_dwarf);
    elf_end(binary->split_elf);
    psc_image_close(&binary->mini_debug);
    psc_image_close(&binary->shared);
    psc_image_close(&binary->debug);
    psc_image_close(&binary->image);
    psc_array_release(&binary->eh_frame.index);
    psc_array_release(&binary->debug_frame.index);
    psc_array_release(&binary->plt.sections);
    psc_array_release(&binary->plt.slots);
    psc_array_release(&binary->segments);
    psc_array_release(&binary->functions.entries);
    psc_array_release(&binary->functions.ifuncs);
    free(binary->missing_dwarf);
    free(binary->path);
    free(binary);
}

struct paths {
    char **items;
    size_t count, capacity;
};

static int collect_path(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct paths *paths = context;
    if (paths->count && !strchr(module->dlpi_name, '/'))
        return 0; /* the vDSO */
    if (psc_array_reserve(paths, 1) < 0)
        return -ENOMEM;
    char *path = psc_strdup(paths->count ? module->dlpi_name : "/proc/self/exe");
    if (!path)
        return -ENOMEM;
    paths->items[paths->count++] = path;
    return 0;
}

int psc_each_own_module(int (*visit)(const char *path, void *context), void *context)
{
    /* Collected first, so that the loader's lock is not held while files are read. */
    struct paths paths = {0};
    int result = dl_iterate_phdr(collect_path, &paths);
    PSC_EACH (path, &paths) {
        if (result == 0)
            result = visit(*path, context);
        free(*path);
    }
    psc_array_release(&paths);
    return result;
}

const uint8_t *psc_binary_bytes_from(const struct psc_binary *binary, uint64_t address, uint64_t *size)
{
    PSC_EACH (segment, &binary->segments) {
        const uint64_t distance = address - segment->address;
        if (distance < segment->size && !binary->has_no_code) {
            *size = segment->size - distance;
            return binary->image.bytes + segment->offset + distance;
        }
    }
    *size = 0;
    return NULL;
}

const uint8_t *psc_binary_bytes(const struct psc_binary *binary, uint64_t address, uint64_t size)
{
    uint64_t available;
    const uint8_t *bytes = psc_binary_bytes_from(binary, address, &available);
    return size <= available ? bytes : NULL;
}

/* Segments may share bytes of the file. It is code that is asked about. */
bool psc_binary_address(const struct psc_binary *binary, uint64_t file_offset, uint64_t *address)
{
    const struct psc_segment *found = NULL;
    PSC_EACH (segment, &binary->segments) {
        if (file_offset - segment->offset < segment->size &&
            (!found || (segment->is_code && !found->is_code)))
            found = segment;
    }
    if (found)
        *address = found->address + (file_offset - found->offset);
    return found;
}
