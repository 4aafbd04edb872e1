#include "symbol/running_code.h"

#include "symbol/elf_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool map_file_of(const struct psc_running_code *code, const psc_mapping *mapping,
                        struct psc_elf_file *file)
{
    const struct psc_mapped_file mapped = {mapping->path, code->proc_id, mapping->address,
                                           mapping->address + mapping->length};
    char path[PATH_MAX];
    for (unsigned i = 0; mapping->inode && psc_mapped_file_path(&mapped, i, path); i++) {
        if (psc_elf_file_map(file, path, mapping->inode))
            return true;
    }
    return false;
}

/* Makes `mapping` the part of a code segment that it covers, if any. `base` is where the file's start is, or
 * 0. */
static bool place_in_code(const struct psc_elf_file *file, uint64_t base, psc_mapping *mapping)
{
    const uint64_t page_mask = (uint64_t)getpagesize() - 1, end = mapping->address + mapping->length;
    uint64_t at = PSC_ELF_MEMBER(file, 0, Ehdr, e_phoff), bias = 0;
    for (uint64_t left = PSC_ELF_MEMBER(file, 0, Ehdr, e_phnum); left > 0;
         left--, at += PSC_ELF_SIZE(file, Phdr)) {
        if (PSC_ELF_MEMBER(file, at, Phdr, p_type) != PT_LOAD)
            continue;
        const uint64_t address = PSC_ELF_MEMBER(file, at, Phdr, p_vaddr),
                       offset = PSC_ELF_MEMBER(file, at, Phdr, p_offset);
        if (base)
            bias = base - (address - offset);
        base = 0;
        const uint64_t start = (bias + address) & ~page_mask;
        if (!(PSC_ELF_MEMBER(file, at, Phdr, p_flags) & PF_X) || end <= start ||
            mapping->address >= bias + address + PSC_ELF_MEMBER(file, at, Phdr, p_filesz))
            continue;
        mapping->address = mapping->address > start ? mapping->address : start;
        mapping->length = end - mapping->address;
        mapping->file_offset = offset + (mapping->address - bias - address);
        return true;
    }
    return false;
}

/* A program at a fixed address may have had its first page moved too. */
static void assume_program(struct psc_running_code *code)
{
    char link[32];
    struct stat status;
    snprintf(link, sizeof link, "/proc/%d/exe", code->proc_id);
    const ssize_t length = readlink(link, code->head_path, sizeof code->head_path - 1);
    if (length <= 0 || stat(link, &status) < 0)
        return;
    code->head_path[length] = '\0';
    code->head = (psc_mapping){.path = code->head_path, .inode = status.st_ino};
}

static void restore_file(struct psc_running_code *code, psc_mapping *mapping)
{
    struct psc_elf_file file;
    if (!code->head.path)
        assume_program(code);
    if (!map_file_of(code, &code->head, &file))
        return;
    if (place_in_code(&file, code->head.address, mapping)) {
        mapping->path = code->head.path;
        mapping->inode = code->head.inode;
        mapping->device_major = code->head.device_major;
        mapping->device_minor = code->head.device_minor;
    }
    psc_elf_file_unmap(&file);
}

void psc_running_code_see(struct psc_running_code *code, psc_mapping *mapping)
{
    if (psc_is_anonymous(mapping) && mapping->protection & PROT_EXEC) {
        restore_file(code, mapping);
        return;
    }
    /* lld maps a small file's first page once for each segment. */
    const bool is_same_file = mapping->inode == code->head.inode && mapping->address > code->head.address &&
                              code->head.address &&
                              mapping->address - code->head.address <= (uint64_t)1 << 20;
    if (!mapping->inode || mapping->file_offset || is_same_file)
        return;
    code->head = *mapping;
    code->head.path = code->head_path;
    snprintf(code->head_path, sizeof code->head_path, "%s", mapping->path);
}

/* Only root can open a library that has been deleted, but its first page is still in the process. */
static bool read_from_memory(const struct psc_running_code *code, struct psc_build_id *id)
{
    char path[32];
    uint8_t page[4096];
    snprintf(path, sizeof path, "/proc/%d/mem", code->proc_id);
    const int memory = open(path, O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        return false;
    const ssize_t size = pread(memory, page, sizeof page, (off_t)code->head.address);
    close(memory);
    return size > 0 && psc_build_id_of_elf(page, (size_t)size, id);
}

void psc_running_code_identify(struct psc_running_code *code, psc_mapping *mapping)
{
    struct psc_elf_file file;
    bool is_found;
    if (map_file_of(code, mapping, &file)) {
        is_found = psc_build_id_of_elf(file.bytes, file.size, &code->build_id);
        psc_elf_file_unmap(&file);
    } else {
        is_found =
            mapping->inode && mapping->inode == code->head.inode && read_from_memory(code, &code->build_id);
    }
    if (is_found) {
        mapping->build_id = code->build_id.bytes;
        mapping->build_id_size = code->build_id.size;
    }
}
