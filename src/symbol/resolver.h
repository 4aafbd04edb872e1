/*
 * Addresses to code, for one pass over a recording: give it the mapping and task records in order, and it
 * answers for the moment that it has reached. What it returns lasts as long as it does.
 */
#ifndef PSC_SYMBOL_RESOLVER_H
#define PSC_SYMBOL_RESOLVER_H

#include "symbol/module.h"
#include "symbol/spaces.h"

#include <perfscope/symbols.h>

/* The kinds of record that psc_resolver_update() needs, and the values that psc_resolver_stack() reads. */
#define PSC_RESOLVER_KINDS (PSC_RECORD_MAPPING | PSC_RECORD_TASK)
#define PSC_STACK_VALUES \
    (PSC_THREAD_ID | PSC_TIMESTAMP | PSC_LOGICAL_INSTRUCTION_POINTER | PSC_CALLCHAIN | PSC_USER_REGISTERS | \
     PSC_USER_STACK)

/* Whether a stack may end at a site. */
enum psc_site_origin {
    PSC_SITE_NOT_EXAMINED,
    PSC_SITE_THREAD_START,
    PSC_SITE_CALLED,
    PSC_SITE_UNKNOWN, /* its binary is missing */
};

/* One instruction of one module, wherever and by whomever it was mapped. */
struct psc_site {
    struct psc_module *module;
    uint64_t offset;
    psc_frame *frames; /* once psc_resolver_describe() has been called; the innermost first */
    uint32_t frame_count;
    bool is_fully_described;
    uint8_t origin;                 /* enum psc_site_origin */
    struct psc_unwind_rules *rules; /* how to unwind from here, once that has been needed */
};

enum { PSC_SITE_CACHE_BITS = 13 };

struct psc_cached_site {
    uint64_t address, version;
    uint32_t site_plus_one;
};

/* What is shown for a string of a binary: a function's name, or with `directory` a file's. */
struct psc_display_name {
    const char *original, *directory;
    bool is_stub;
    char *text;
};

struct psc_resolver {
    psc_symbols_options options;
    char *strings[4]; /* those of the options, and the kernel's release */
    struct psc_modules modules;
    struct psc_module *unknown, *unknown_kernel;
    struct psc_spaces spaces;
    PSC_ARRAY(struct psc_site) sites;
    struct psc_map site_index;
    PSC_ARRAY(struct psc_display_name) names;
    struct psc_map name_index;
    uint64_t time;           /* of the last sample, to choose among functions generated at one address */
    bool has_monotonic_time; /* as jitdump files do */
    bool is_live;

    /* What psc_resolver_stack() found: indexes into `sites`, the innermost first. */
    PSC_ARRAY(uint32_t) stack;
    bool is_stack_truncated;              /* it does not reach its thread's start */
    PSC_ARRAY(uint32_t) callchain_limits; /* for each event, where the kernel stopped walking */

    struct psc_cached_site cache[1 << PSC_SITE_CACHE_BITS];
};

struct psc_resolver *psc_resolver_new(const psc_recording *recording, const psc_symbols_options *options);

/* For unwinding on this machine while it records: it reads no generated code's files, and asks no server. */
struct psc_resolver *psc_resolver_new_live(void);
void psc_resolver_free(struct psc_resolver *resolver);

/* Takes any record, and ignores those that change no mapping. */
int psc_resolver_update(struct psc_resolver *resolver, const psc_sample *record);

/* The same in two steps: 1 and the change for psc_spaces_apply(), 0 if there is none, or -ENOMEM. */
int psc_resolver_read_change(struct psc_resolver *resolver, const psc_sample *record,
                             struct psc_space_change *change);

/* Forgets the mappings, to go through the recording again. Sites stay. */
void psc_resolver_rewind(struct psc_resolver *resolver);

/* The index in `into` of a site of another resolver of the same recording, or -ENOMEM. */
int64_t psc_resolver_import_site(struct psc_resolver *into, const struct psc_resolver *from, uint32_t site);

/* Why names were missing so far. */
static inline const struct psc_warnings *psc_resolver_warnings(const struct psc_resolver *resolver)
{
    return &resolver->modules.warnings;
}

/* The machine code around an address. */
struct psc_code {
    uint32_t site;             /* the same for this instruction in every process: a key for caches */
    const char *module;        /* its path, or a name such as "[unknown]" */
    uint64_t offset;           /* of the address in the module */
    const char *function;      /* demangled; NULL if it has no name */
    uint64_t start, size;      /* of the function, in the process; both 0 if they are not known */
    const uint8_t *bytes;      /* `size` of them, or NULL */
    struct psc_binary *binary; /* NULL unless the very file that ran was found */
};

/* 0 or a lack of resources: what is not known is no failure. */
int psc_resolver_code(struct psc_resolver *resolver, pid_t process, uint64_t address, struct psc_code *code);

/* The index of an address's site, or a lack of resources. Cheap: it opens no binary. */
int64_t psc_resolver_site(struct psc_resolver *resolver, pid_t process, uint64_t address);

/* Fills in the frames of a site. 0 or a lack of resources. */
int psc_resolver_describe(struct psc_resolver *resolver, uint32_t index);

/* The same, but without file and line unless inlined frames were asked for. The call above adds them. */
int psc_resolver_describe_caller(struct psc_resolver *resolver, uint32_t index);

/* Sets `resolver->stack` to the sampled instruction and its callers: at least one site. */
int psc_resolver_stack(struct psc_resolver *resolver, const psc_sample *sample);

/* The site of the sampled instruction alone, or -ENOMEM. */
int64_t psc_resolver_sampled_site(struct psc_resolver *resolver, const psc_sample *sample);

/* The slow path of psc_resolver_site_in(). */
int64_t psc_resolver_find_site(struct psc_resolver *resolver, const struct psc_space *space,
                               uint64_t address);

static inline bool psc_is_kernel_address(uint64_t address)
{
    return address >> 63;
}

/* As psc_resolver_site(), for the many addresses of a stack. */
static inline int64_t psc_resolver_site_in(struct psc_resolver *resolver, const struct psc_space *space,
                                           uint64_t address)
{
    const uint64_t hash = (address + (space->version << 20)) * 0x9e3779b97f4a7c15; /* once for each frame */
    struct psc_cached_site *cached = &resolver->cache[hash >> (64 - PSC_SITE_CACHE_BITS)];
    if (cached->address != address || cached->version != space->version || !cached->site_plus_one) {
        const int64_t site = psc_resolver_find_site(resolver, space, address);
        if (site < 0 || (space->jitdump && psc_module_is_generated(resolver->sites.items[site].module)))
            return site;
        *cached = (struct psc_cached_site){address, space->version, (uint32_t)site + 1};
    }
    return cached->site_plus_one - 1;
}

#endif
