/* One ELF file in memory. Neither its path nor its contents are trusted. */
#ifndef PSC_SYMBOL_IMAGE_H
#define PSC_SYMBOL_IMAGE_H

#include "symbol/build_id.h"

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* Zero is a closed one. It holds no descriptor. */
struct psc_image {
    Elf *elf;
    uint8_t *bytes;
    size_t size;
    struct psc_build_id build_id;
    uint64_t inode;
    uint32_t generation; /* of the inode; 0 if the file system does not say */
};

/* Refuses all but regular ELF files, and never blocks on a FIFO or opens a device. */
int psc_image_open(struct psc_image *image, const char *path);

/* A copy of this process's vDSO. */
int psc_image_open_vdso(struct psc_image *image);
void psc_image_close(struct psc_image *image);

/* The section of that name, if the file holds its contents. Fills `header`. */
Elf_Scn *psc_image_section(const struct psc_image *image, const char *name, GElf_Shdr *header);

/* Whether an error is this process running short, which fails the call, and not a fact about a file. */
bool psc_is_out_of_resources(int error);

#endif
