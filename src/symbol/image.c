#include "symbol/image.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <lzma.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_GIGABYTES = 64, MAX_SECTIONS = 1 << 20, MAX_MINI_DEBUG_SIZE = 256 << 20 };

bool psc_is_out_of_resources(int error)
{
    return error == -ENOMEM || error == -EMFILE || error == -ENFILE;
}

/* libelf allocates for every section at once, and a huge count is kept in the first section's size. */
static bool has_too_many_sections(const struct psc_image *image)
{
    const bool is_64_bit = image->bytes[EI_CLASS] == ELFCLASS64;
    const uint64_t offset =
        is_64_bit ? ((const Elf64_Ehdr *)image->bytes)->e_shoff : ((const Elf32_Ehdr *)image->bytes)->e_shoff;
    return offset && offset < image->size && (image->size - offset) / sizeof(Elf64_Shdr) > MAX_SECTIONS &&
           !(is_64_bit ? ((const Elf64_Ehdr *)image->bytes)->e_shnum
                       : ((const Elf32_Ehdr *)image->bytes)->e_shnum);
}

/*
 * The kernel runs a program whatever its identification and section table say, and packers spoil them to keep
 * tools out. Our copy of the header is private, so it can be mended for libelf.
 */
static void mend_header(struct psc_image *image)
{
    Elf64_Ehdr *header = (Elf64_Ehdr *)image->bytes;
    if ((header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64) ||
        header->e_phentsize != sizeof(Elf64_Phdr))
        return;
    header->e_ident[EI_CLASS] = ELFCLASS64;
    header->e_ident[EI_DATA] = ELFDATA2LSB;
    header->e_ident[EI_VERSION] = EV_CURRENT;
    if (!header->e_shoff || header->e_shoff >= image->size ||
        header->e_shnum > (image->size - header->e_shoff) / sizeof(Elf64_Shdr))
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
}

static int parse(struct psc_image *image, const char *path)
{
    if (image->size < sizeof(Elf64_Ehdr))
        return psc_fail(ENOEXEC, "%s is too short to be an ELF file", path);
    mend_header(image);
    if (memcmp(image->bytes, ELFMAG, SELFMAG) != 0 || image->bytes[EI_DATA] != ELFDATA2LSB)
        return psc_fail(ENOEXEC, "%s is not a little-endian ELF file", path);
    if (has_too_many_sections(image))
        return psc_fail(ENOEXEC, "%s has more than %d sections", path, MAX_SECTIONS);

    elf_version(EV_CURRENT);
    errno = 0;
    image->elf = elf_memory((char *)image->bytes, image->size);
    if (!image->elf && errno == ENOMEM)
        return psc_fail_memory();
    if (!image->elf || elf_kind(image->elf) != ELF_K_ELF)
        return psc_fail(ENOEXEC, "%s is a damaged ELF file", path);

    psc_build_id_of_elf(image->bytes, image->size, &image->build_id);
    return 0;
}

/* Writable and private, because libelf unpacks compressed sections by editing their headers. */
static int map(struct psc_image *image, int file, size_t size, const char *path)
{
    const int flags = MAP_PRIVATE | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0);
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0);
    if (bytes == MAP_FAILED)
        return psc_fail(errno, "cannot map %s: %m", path);
    image->bytes = bytes;
    image->size = size;
    return 0;
}

static int check_status(const struct stat *status, const char *path)
{
    if (!S_ISREG(status->st_mode))
        return psc_fail(ENOEXEC, "%s is not a regular file", path);
    if (status->st_size > (off_t)MAX_GIGABYTES << 30)
        return psc_fail(EFBIG, "%s is larger than %d GiB", path, MAX_GIGABYTES);
    return 0;
}

static int map_file(struct psc_image *image, int file, const char *path)
{
    struct stat status;
    if (fstat(file, &status) < 0)
        return psc_fail(errno, "cannot read %s: %m", path);
    const int error = check_status(&status, path);
    if (error)
        return error;
    if (!status.st_size)
        return psc_fail(ENOEXEC, "%s is empty, and so too short to hold anything", path);

    long generation = 0; /* file systems store an int or a long */
    (void)ioctl(file, FS_IOC_GETVERSION, &generation);
    image->inode = status.st_ino;
    image->generation = (uint32_t)generation;
    return map(image, file, (size_t)status.st_size, path);
}

static int parse_or_close(struct psc_image *image, const char *path)
{
    const int error = parse(image, path);
    if (error)
        psc_image_close(image);
    return error;
}

int psc_open_regular(const char *path)
{
    /* Merely opening a device can act on it, so look first. */
    struct stat status;
    if (stat(path, &status) < 0)
        return psc_fail(errno, "cannot open %s: %m", path);
    const int error = check_status(&status, path);
    if (error)
        return error;
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return file < 0 ? psc_fail(errno, "cannot open %s: %m", path) : file;
}

int psc_image_map(struct psc_image *image, const char *path)
{
    const int file = psc_open_regular(path);
    if (file < 0)
        return file;
    int error = map_file(image, file, path);
    close(file);
    if (!error && !(image->path = psc_strdup(path)))
        error = -ENOMEM;
    if (error)
        psc_image_close(image);
    return error;
}

int psc_image_open(struct psc_image *image, const char *path)
{
    const int error = psc_image_map(image, path);
    return error ? error : parse_or_close(image, path);
}

int psc_image_open_vdso(struct psc_image *image)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return psc_fail(ENOENT, "this process has no vDSO");

    const size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    const int error = map(image, -1, size, "the vDSO");
    if (error)
        return error;
    memcpy(image->bytes, header, size);
    return parse_or_close(image, "the vDSO");
}

/* The mapping is as large as the limit, but only the pages that are written cost memory. */
int psc_image_open_mini_debug(struct psc_image *image, const struct psc_image *outer)
{
    psc_bytes packed;
    int error = psc_image_contents(outer, ".gnu_debugdata", &packed);
    if (error || !packed.size || (error = map(image, -1, MAX_MINI_DEBUG_SIZE, "MiniDebugInfo")))
        return error;
    uint64_t memory_limit = MAX_MINI_DEBUG_SIZE;
    size_t read = 0, size = 0;
    const lzma_ret result = lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.data, &read, packed.size,
                                                      image->bytes, &size, image->size);
    if (result != LZMA_OK || !size || mremap(image->bytes, image->size, size, 0) == MAP_FAILED) {
        psc_image_close(image);
        return result == LZMA_MEM_ERROR ? psc_fail_memory() : 0;
    }
    image->size = size;
    error = parse_or_close(image, "MiniDebugInfo");
    return psc_is_out_of_resources(error) ? error : 0;
}

uint16_t psc_own_machine(void)
{
#ifdef __aarch64__
    return EM_AARCH64;
#else
    return EM_X86_64;
#endif
}

void psc_image_close(struct psc_image *image)
{
    const int saved = errno;
    elf_end(image->elf);
    if (image->bytes)
        munmap(image->bytes, image->size);
    free(image->path);
    *image = (struct psc_image){0};
    errno = saved;
}

Elf_Scn *psc_image_section(const struct psc_image *image, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!image->elf || elf_getshdrstrndx(image->elf, &names) < 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(image->elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

int psc_image_contents(const struct psc_image *image, const char *name, psc_bytes *contents)
{
    GElf_Shdr header;
    Elf_Scn *section = psc_image_section(image, name, &header);
    errno = 0;
    const bool is_readable =
        section && (!(header.sh_flags & SHF_COMPRESSED) || elf_compress(section, 0, 0) >= 0);
    const Elf_Data *data = is_readable ? elf_getdata(section, NULL) : NULL;
    *contents = data && data->d_buf ? (psc_bytes){data->d_buf, data->d_size} : (psc_bytes){0};
    return !data && errno == ENOMEM ? psc_fail_memory() : 0;
}
