/* One ELF file in memory. Neither its path nor its contents are trusted. */
#ifndef PSC_SYMBOL_IMAGE_H
#define PSC_SYMBOL_IMAGE_H

#include "symbol/build_id.h"

#include <perfscope/sample.h>

#include <gelf.h>

/* Zero is a closed one. It holds no descriptor. */
struct psc_image {
    Elf *elf;
    uint8_t *bytes;
    size_t size;
    char *path; /* where it was found; NULL if it came from memory */
    struct psc_build_id build_id;
    uint64_t inode;
    uint32_t generation; /* of the inode; 0 if the file system does not say */
};

/* A descriptor to read a regular file by, or a negative errno. It never blocks on a FIFO or opens a device.
 */
int psc_open_regular(const char *path);

int psc_image_open(struct psc_image *image, const char *path);

/* The same for a file that is not ELF. */
int psc_image_map(struct psc_image *image, const char *path);

/* A copy of this process's vDSO. */
int psc_image_open_vdso(struct psc_image *image);

/* The MiniDebugInfo inside `outer`. Without any, or if it is damaged, `image` stays closed. */
int psc_image_open_mini_debug(struct psc_image *image, const struct psc_image *outer);
void psc_image_close(struct psc_image *image);

/* The section of that name, if the file holds its contents. Fills `header`. */
Elf_Scn *psc_image_section(const struct psc_image *image, const char *name, GElf_Shdr *header);

/* Its bytes, unpacked; none if there is no such section. 0 or -ENOMEM. */
int psc_image_contents(const struct psc_image *image, const char *name, psc_bytes *contents);

/* ELF's number for the machine that we run on. */
uint16_t psc_own_machine(void);

/* Whether an error is this process running short, which fails the call, and not a fact about a file. */
bool psc_is_out_of_resources(int error);

#endif
