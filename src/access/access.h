/* The memory access behind a sample, and the type and member that it touched. Everything comes from the
 * code, its debug information and the sampled registers; the program's memory is never read. */
#ifndef PSC_ACCESS_ACCESS_H
#define PSC_ACCESS_ACCESS_H

#include "access/data_type.h"
#include "symbol/resolver.h"

enum psc_storage {
    PSC_STORAGE_POINTER, /* reached through a pointer: usually the heap */
    PSC_STORAGE_GLOBAL,
    PSC_STORAGE_THREAD,
    PSC_STORAGE_STACK,
};

/* Why an access has no type. */
enum psc_untyped {
    PSC_TYPED,
    PSC_UNTYPED_NO_DEBUG_INFO,   /* the function has none, or only line tables */
    PSC_UNTYPED_NO_VARIABLE,     /* no typed variable leads to the pointer */
    PSC_UNTYPED_VOID,            /* it was loaded from a `void *` */
    PSC_UNTYPED_CAST,            /* the access does not fit the type that the pointer was declared with */
    PSC_UNTYPED_CONFLICT,        /* the pointer has different types on different paths */
    PSC_UNTYPED_VARIABLE_OFFSET, /* the offset in the struct is computed at run time */
    PSC_UNTYPED_INCOMPLETE,      /* the type is declared, but defined nowhere in the module */
    PSC_UNTYPED_SPILL,           /* a stack slot of the compiler's: a saved register, a temporary */
    PSC_UNTYPED_CONSTANT,        /* data of the compiler's or linker's: a literal, a jump table, the GOT */
};

/* A phrase for a report, such as "no debug information". */
const char *psc_untyped_text(enum psc_untyped cause);

struct psc_data_ref {
    /* The outermost type, but the user's own where a library's node or wrapper holds it. NULL if unknown. */
    const struct psc_data_type *type;
    uint64_t offset;       /* in an array member with an unknown index: that of its first element */
    uint64_t other_offset; /* differs where one instruction serves two members, such as left and right */
    const struct psc_data_type *outer; /* that node or wrapper, or else `type` */
    uint64_t outer_offset;
    const char *variable; /* the global, thread-local or stack variable; else NULL */
    uint8_t storage;      /* enum psc_storage */
    uint8_t cause;        /* enum psc_untyped */
    bool is_indexed;      /* in an array member, so the address less `offset` is not the instance's start */
    bool is_declared;     /* a variable has this type right here; otherwise data flow brought it */
};

struct psc_access {
    uint64_t instruction;     /* in the process; with `is_in_callee`, the call */
    uint64_t own_instruction; /* always the one that accesses */
    struct psc_data_ref data;
    uint32_t width; /* in bytes; for a block, its length, or 0 if that is not constant */
    bool reads, writes, is_atomic, is_prefetch;
    bool is_block;  /* rep movs, memcpy and the like: it starts at `data.offset`, and `address` is within */
    bool has_index; /* its address has an index register */
    bool is_chase;  /* what it loads is its own next pointer, as in `p = p->next` */
    int32_t displacement; /* the constant in its address */
    bool is_in_callee;    /* typed by the argument that the caller passed */

    /* With a stride, the address is `address` plus an unknown multiple of it: the index was overwritten. */
    bool has_address, has_value;
    uint64_t address, stride;
    uint64_t value; /* what it loaded. After `p = p->next`, it stands in for the lost address */

    /* Of a neighbour: how many instructions before the sample it ran, or 0 if it is only in the same loop. */
    uint32_t distance;
    bool is_conditional; /* of a neighbour: the loop can go round without it */
};

enum { PSC_MAX_CANDIDATES = 8, PSC_MAX_NEIGHBOURS = 24 };

/* One instruction that may have run just before a sample. The registers have ruled out the others. */
struct psc_candidate {
    uint8_t index; /* the same for this candidate in every sample of the site; below PSC_MAX_CANDIDATES */
    bool has_access;
    bool enters_loop; /* it runs once for each run of the loop that the sampled instruction heads */
    /* How much likelier these registers are if it did run than by chance: 1, 2, 4 or more. A candidate
     * that did not run is ruled out in the other samples, so the mixture over a site can be estimated. */
    uint8_t likelihood;
    struct psc_access access;
};

/* No candidates with `is_decoded` means that the sample follows no access. */
struct psc_candidates {
    bool is_decoded; /* false if the code is missing or is not understood */
    uint32_t site;   /* counts from 0; samples with the same one have the same candidates, types and all */
    size_t count;
    struct psc_candidate items[PSC_MAX_CANDIDATES];
};

struct psc_neighbours {
    size_t count;
    struct psc_access items[PSC_MAX_NEIGHBOURS];
};

/* Keeps what it has worked out for each sampled function. What it hands out lasts as long as it does. */
struct psc_access_finder;

/* Borrows the resolver, which must have seen the records before each sample, and must outlive the finder.
 * Without types it reads no debug information, and finds only addresses. */
struct psc_access_finder *psc_access_finder_new(struct psc_resolver *resolver, bool with_types);
void psc_access_finder_free(struct psc_access_finder *finder);

/* Whether this build decodes that architecture's instructions. */
bool psc_access_can_decode(psc_architecture architecture);

/* How much of the user stack a sample needs for the caller of memcpy and the like to be found. A callchain
 * does not do, as a leaf function without a frame hides its caller. */
enum { PSC_ACCESS_STACK_SIZE = 64 };

/* The calls below return 0, or a negative errno if this process runs out of resources. */

/* For a timer's sample in user mode, which comes after the instruction that was waited for. Without user
 * registers there are types but no addresses. */
int psc_access_before(struct psc_access_finder *finder, const psc_sample *sample,
                      struct psc_candidates *candidates);

/* For a sample that names the instruction itself: PEBS, IBS, a page fault. The sample's data address is used
 * if it has one. There are two candidates if the instruction is a copy and the sample does not say which
 * side it is about. */
int psc_access_at(struct psc_access_finder *finder, const psc_sample *sample,
                  struct psc_candidates *candidates);

/* The accesses around a timer's sample, other than to spill slots: first those that surely ran before it,
 * the nearest first; then the rest of its loop, with what the small functions called there do to their
 * arguments. Each has an address where the registers still give it. */
int psc_access_neighbours(struct psc_access_finder *finder, const psc_sample *sample,
                          struct psc_neighbours *neighbours);

/* Calls `visit` for each typed access in the functions that have had samples, until it returns other than 0.
 * They have no addresses. `function` counts from 0; `loop` is 0 outside loops, else the same for the
 * accesses of one innermost loop of that function. */
int psc_access_each(struct psc_access_finder *finder,
                    int (*visit)(void *context, const struct psc_access *access, uint32_t function,
                                 uint32_t loop),
                    void *context);

enum { PSC_MAX_INSTRUCTION_ACCESSES = 2 };

struct psc_disassembly {
    uint32_t length; /* 0 if there is no instruction that this build decodes */
    char text[200];
    uint64_t target; /* of a direct jump or call, else 0 */
    uint32_t access_count;
    struct psc_access accesses[PSC_MAX_INSTRUCTION_ACCESSES];
};

/* The instruction at one of a module's own addresses. */
int psc_access_disassemble(struct psc_access_finder *finder, struct psc_binary *binary, uint64_t address,
                           struct psc_disassembly *out);

#endif
