/* What an analyzer holds: types, and for each process a log of the instances that came and went. */
#ifndef PSC_MEMORY_ANALYZER_H
#define PSC_MEMORY_ANALYZER_H

#include "base/alloc.h"
#include "base/map.h"
#include "recording/store.h"

#include <perfscope/analyzer.h>

enum {
    PSC_MAX_NAME = 4096, /* bytes, of a type, member or tag */
    PSC_MAX_MEMBERS = 65536,
    PSC_MAX_PROCESSES = 1 << 22, /* as many as Linux can have */
};

struct psc_type {
    const psc_analyzer *analyzer;
    char *name;
    size_t size;
    size_t tag_count;   /* how many tagged types it has, counting the one without a tag */
    size_t members_end; /* of the member that lies last */
    PSC_ARRAY(psc_member *) members;
    void *by_offset, *by_name; /* tsearch() trees over `members` */
    bool is_unsorted;          /* `members` is put in order when it is next read */
    bool is_from_dwarf;
};

/* A type with a tag, which may be "": one block of the report. */
struct psc_tagged_type {
    const psc_type *type;
    char *tag;
    uint64_t instances; /* all that were ever registered */
};

#define PSC_RETIREMENT UINT32_MAX

/* An instance, an array of them or, with PSC_RETIREMENT for a type, the end of one. */
struct psc_log_entry {
    uint64_t start;
    uint32_t tagged; /* index of its tagged type */
    uint32_t detail; /* most entries share detail 0: one instance, for ever */
};

struct psc_log_detail {
    uint64_t count;
    uint64_t from, until;
    bool from_if_reused; /* `from` is the time of the call, which counts only after another instance */
};

struct psc_address_range {
    uint64_t start, end;
};

/* Entries with the same start stay in the order of their arrival. */
struct psc_instance_log {
    int32_t process_id; /* 0 for the caller */
    bool has_times;
    PSC_ARRAY(struct psc_log_entry) entries;
    PSC_ARRAY(struct psc_log_detail) details;

    /* What is left of the entries that went to the archive. */
    PSC_ARRAY(struct psc_address_range) vacated; /* sorted and apart; covers all memory that they held */
    uint64_t stray_retirements, first_stray;
};

/* The caller's retired instances, packed. They move to a temporary file once they are many. */
struct psc_instance_archive {
    struct psc_store store;
    pid_t owner;        /* a forked child must not append to its parent's file */
    size_t next_size;   /* of the log, at which to archive again */
    size_t retirements; /* in the log */
    int error;          /* of a write that lost instances */
};

struct psc_analyzer {
    PSC_ARRAY(psc_type *) types;
    PSC_ARRAY(struct psc_tagged_type) tagged;
    PSC_ARRAY(struct psc_instance_log) logs; /* the caller's comes first */
    struct psc_instance_archive archive;
    struct psc_map type_map, tagged_map, log_map;
    uint32_t last_tagged;
    uint64_t last_time; /* of the calls that read the clock; 0 until something is retired */
};

/* A type that is in no analyzer yet. */
psc_type *psc_type_new(const char *name, size_t size);
void psc_type_free(psc_type *type);

/* Takes `type`, and frees it on failure. */
psc_type *psc_analyzer_adopt(psc_analyzer *analyzer, psc_type *type);

/* EINVAL unless `name` can name a `what`. */
int psc_check_name(const char *what, const char *name);

/* The index of a process in `logs`, or PSC_MAP_NONE. */
uint32_t psc_analyzer_find_log(const psc_analyzer *analyzer, int32_t process_id);

/* 0, -ENOMEM or -E2BIG. */
int psc_log_append(struct psc_instance_log *log, struct psc_log_entry entry,
                   const struct psc_log_detail *detail);
void psc_log_release(struct psc_instance_log *log);

#endif
