/* The headers of an ELF file of either class, for the builds and moments that have no ELF library. */
#ifndef PSC_SYMBOL_ELF_FILE_H
#define PSC_SYMBOL_ELF_FILE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct psc_elf_file {
    const uint8_t *bytes;
    size_t size;
};

bool psc_is_elf(const struct psc_elf_file *file);

/* False, with no message, unless it is a regular ELF file with that inode. An inode of 0 matches any. */
bool psc_elf_file_map(struct psc_elf_file *file, const char *path, uint64_t inode);
void psc_elf_file_unmap(const struct psc_elf_file *file);

/* 0 outside the file. */
uint64_t psc_elf_number(const struct psc_elf_file *file, uint64_t offset, size_t size);

#define PSC_ELF_IS_64_BIT(file) ((file)->bytes[EI_CLASS] != ELFCLASS32)
#define PSC_ELF_SIZE(file, header) (PSC_ELF_IS_64_BIT(file) ? sizeof(Elf64_##header) : sizeof(Elf32_##header))

/* A member of the header at `offset`. */
#define PSC_ELF_MEMBER(file, offset, header, member) \
    (PSC_ELF_IS_64_BIT(file) ? psc_elf_number(file, (offset) + offsetof(Elf64_##header, member), \
                                              sizeof((Elf64_##header){0}.member)) \
                             : psc_elf_number(file, (offset) + offsetof(Elf32_##header, member), \
                                              sizeof((Elf32_##header){0}.member)))

#endif
