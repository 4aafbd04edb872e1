#include "symbol/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool psc_is_elf(const struct psc_elf_file *file)
{
    return file->size >= EI_NIDENT && memcmp(file->bytes, ELFMAG, SELFMAG) == 0;
}

bool psc_elf_file_map(struct psc_elf_file *file, const char *path, uint64_t inode)
{
    struct stat status; /* first, since merely opening a device can have effects */
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || (inode && status.st_ino != inode))
        return false;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    const bool has_size = fstat(fd, &status) == 0;
    void *bytes = has_size ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    close(fd);
    if (bytes == MAP_FAILED)
        return false;
    *file = (struct psc_elf_file){bytes, (size_t)status.st_size};
    if (psc_is_elf(file))
        return true;
    psc_elf_file_unmap(file);
    return false;
}

void psc_elf_file_unmap(const struct psc_elf_file *file)
{
    munmap((void *)(uintptr_t)file->bytes, file->size);
}

uint64_t psc_elf_number(const struct psc_elf_file *file, uint64_t offset, size_t size)
{
    uint64_t value = 0;
    if (offset <= file->size && size <= file->size - offset)
        memcpy(&value, file->bytes + offset, size);
    return value;
}
