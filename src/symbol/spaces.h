/* The executable mappings of every process, as they are at one moment of a recording. */
#ifndef PSC_SYMBOL_SPACES_H
#define PSC_SYMBOL_SPACES_H

#include "base/alloc.h"
#include "base/map.h"
#include "symbol/range_tree.h"

#include <sys/types.h>

enum { PSC_KERNEL_PROCESS = -1 };

struct psc_space {
    pid_t process;
    uint64_t version; /* no other space, nor this one at another time, has the same */
    struct psc_range_node *ranges;
    const struct psc_module *program; /* the first file that it mapped */
    struct psc_module *jitdump;       /* the file in which it describes the code that it generates */
};

/* Zero is an empty set. */
struct psc_spaces {
    PSC_ARRAY(struct psc_space) all;
    struct psc_map by_process;
    uint64_t last_version;
};

struct psc_space_change {
    uint64_t time;
    enum { PSC_SPACE_MAP, PSC_SPACE_FORK, PSC_SPACE_EXEC } kind;
    pid_t process, parent;
    bool is_anonymous; /* the range has no file, whether or not it holds code */
    struct psc_code_range range;
};

int psc_spaces_apply(struct psc_spaces *spaces, const struct psc_space_change *change);

/* Forgets every process, and may be used again. */
void psc_spaces_release(struct psc_spaces *spaces);

/* An empty space for a process that is not known. Valid until the next change. */
const struct psc_space *psc_spaces_find(const struct psc_spaces *spaces, pid_t process);

static inline const struct psc_code_range *psc_space_range(const struct psc_space *space, uint64_t address)
{
    const struct psc_code_range *range = psc_range_tree_next(space->ranges, address);
    return range && range->start <= address ? range : NULL;
}

#endif
