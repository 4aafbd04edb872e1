#include "symbol/build_id.h"

#include "symbol/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MAX_NOTE_BYTES = 64 * 1024 };

struct psc_build_id psc_build_id(const void *bytes, size_t size)
{
    struct psc_build_id id = {.size = (uint8_t)(size < sizeof id.bytes ? size : sizeof id.bytes)};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

bool psc_build_id_equal(const struct psc_build_id *a, const struct psc_build_id *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

struct psc_build_id_text psc_build_id_text(const struct psc_build_id *id)
{
    struct psc_build_id_text text = {{0}};
    for (size_t i = 0; i < 2 * (size_t)id->size; i++)
        text.digits[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static bool find_in_notes(const uint8_t *notes, size_t size, size_t alignment, struct psc_build_id *id)
{
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= size && at < MAX_NOTE_BYTES;) {
        memcpy(&note, notes + at, sizeof note);
        const size_t name = at + sizeof note, content = round_up(name + note.n_namesz, alignment);
        if (content + note.n_descsz > size)
            return false;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" && note.n_descsz &&
            memcmp(notes + name, "GNU", sizeof "GNU") == 0) {
            *id = psc_build_id(notes + content, note.n_descsz);
            return true;
        }
        at = round_up(content + note.n_descsz, alignment);
    }
    return false;
}

/* Some linkers put notes of both alignments into one segment, so what the header claims is no help. */
static bool find_in_part(const struct psc_elf_file *file, uint64_t offset, uint64_t size,
                         struct psc_build_id *id)
{
    return offset <= file->size && size <= file->size - offset &&
           (find_in_notes(file->bytes + offset, size, 4, id) ||
            find_in_notes(file->bytes + offset, size, 8, id));
}

static bool find_in_segments(const struct psc_elf_file *file, struct psc_build_id *id)
{
    uint64_t at = PSC_ELF_MEMBER(file, 0, Ehdr, e_phoff);
    for (uint64_t left = PSC_ELF_MEMBER(file, 0, Ehdr, e_phnum); left > 0; left--) {
        if (PSC_ELF_MEMBER(file, at, Phdr, p_type) == PT_NOTE &&
            find_in_part(file, PSC_ELF_MEMBER(file, at, Phdr, p_offset),
                         PSC_ELF_MEMBER(file, at, Phdr, p_filesz), id))
            return true;
        at += PSC_ELF_SIZE(file, Phdr);
    }
    return false;
}

static bool find_in_sections(const struct psc_elf_file *file, struct psc_build_id *id)
{
    uint64_t at = PSC_ELF_MEMBER(file, 0, Ehdr, e_shoff);
    for (uint64_t left = PSC_ELF_MEMBER(file, 0, Ehdr, e_shnum); left > 0; left--) {
        if (PSC_ELF_MEMBER(file, at, Shdr, sh_type) == SHT_NOTE &&
            find_in_part(file, PSC_ELF_MEMBER(file, at, Shdr, sh_offset),
                         PSC_ELF_MEMBER(file, at, Shdr, sh_size), id))
            return true;
        at += PSC_ELF_SIZE(file, Shdr);
    }
    return false;
}

/* The kernel reads segments. Those of a debug file may point at nothing, and Go's leave the id out. */
bool psc_build_id_of_elf(const uint8_t *bytes, size_t size, struct psc_build_id *id)
{
    const struct psc_elf_file file = {bytes, size};
    return psc_is_elf(&file) && (find_in_segments(&file, id) || find_in_sections(&file, id));
}

bool psc_build_id_of_file(const char *path, uint64_t inode, struct psc_build_id *id)
{
    struct psc_elf_file file;
    if (!psc_elf_file_map(&file, path, inode))
        return false;
    const bool found = psc_build_id_of_elf(file.bytes, file.size, id);
    psc_elf_file_unmap(&file);
    return found;
}

bool psc_build_id_of_kernel(struct psc_build_id *id)
{
    uint8_t notes[4096];
    const int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const ssize_t size = read(fd, notes, sizeof notes);
    close(fd);
    return size > 0 && find_in_notes(notes, (size_t)size, 4, id);
}
