/** @file
 * Telling perfscope what lives where: the layouts of types, and the instances of each.
 *
 * A memory report finds types in the debug information by itself. Registering adds tags, and covers code
 * that has no debug information. None of this is in the minimal build.
 */
#ifndef PERFSCOPE_ANALYZER_H
#define PERFSCOPE_ANALYZER_H

#include <perfscope/common.h>

PSC_BEGIN_API

/** Types and their instances. */
typedef struct psc_analyzer psc_analyzer;

/** A layout. It belongs to its analyzer. */
typedef struct psc_type psc_type;

/** A range of a type's bytes. */
typedef struct psc_member {
    const char *name;
    size_t offset, size;
} psc_member;

psc_analyzer *psc_analyzer_new(void);

/** Also releases the types. Reports stay valid. */
void psc_analyzer_free(psc_analyzer *analyzer);

/** Begin a type of `size` bytes with no members. EEXIST if the name is taken. */
psc_type *psc_analyzer_add_type(psc_analyzer *analyzer, const char *name, size_t size);

/**
 * Add a type as this program's debug information lays it out, looking in the executable and then in
 * the libraries that it has loaded.
 *
 * `name` is a struct, class, union or typedef: "node", "struct node" or "db::Tree<int>::Node".
 * Outer scopes and template arguments may be left out where that is not ambiguous. Nested
 * structs are opened ("link.next"), arrays and unions are one member each, and members that share
 * bytes are joined ("dirty|pinned"). Virtual bases are one member together.
 *
 * Fails with ENODATA without debug information, ENOENT if there is no such type, and ENOTUNIQ if
 * several layouts have the name.
 */
psc_type *psc_analyzer_load_type(psc_analyzer *analyzer, const char *name);

/** The same, from the executable, library or debug file at `path`. */
psc_type *psc_analyzer_load_type_from(psc_analyzer *analyzer, const char *name, const char *path);

/** The type that was added or loaded as `name`. ENOENT if there is none. */
psc_type *psc_analyzer_find_type(psc_analyzer *analyzer, const char *name);

/** As an offset: just after the member that lies last so far. */
#define PSC_NEXT_OFFSET SIZE_MAX

/** Name, offset and size for psc_type_add_member(): `PSC_MEMBER(struct node, key)`. */
#define PSC_MEMBER(type, member) #member, offsetof(type, member), sizeof(((type *)0)->member)

/**
 * Describe `size` bytes at `offset`. Members may come in any order, and bytes that none covers are
 * reported as holes. EINVAL if it is empty, passes the type's end or overlaps another; EEXIST if the
 * name is taken.
 */
int psc_type_add_member(psc_type *type, const char *name, size_t offset, size_t size);

size_t psc_type_size(const psc_type *type);

/** The members by offset, and NULL past the end. Valid until another is added. */
const psc_member *psc_type_member(const psc_type *type, size_t index);
size_t psc_type_member_count(const psc_type *type);

/**
 * Register `count` adjacent instances at `address` in this process. An array costs the same whatever
 * its length. Instances with a `tag` are reported apart, as "type::tag"; NULL or "" is no tag.
 *
 * The first instance at an address counts from the beginning, so it may be registered after the run.
 * One that reuses the memory of a retired instance counts from this call.
 *
 * The call only appends to a list, so that it disturbs a measurement little. Overlaps are found by
 * psc_analyzer_check() and psc_analyzer_map().
 */
int psc_analyzer_annotate(psc_analyzer *analyzer, const psc_type *type, const void *address, size_t count,
                          const char *tag);

/**
 * From now on, the instance or whole array that was registered at `address` in this process is gone.
 * Call it before the memory is freed. If nothing was registered there, the report has a warning.
 *
 * Now and then the call packs the retired instances away, beyond a few megabytes into a nameless file in
 * $TMPDIR, so that the analyzer's memory follows the living ones.
 */
int psc_analyzer_retire(psc_analyzer *analyzer, const void *address);

/** As a process: memory that all of them have at the same address, such as a shared buffer pool. */
#define PSC_EVERY_PROCESS (-1)

/** Whose instances are, and when. Times are in nanoseconds on the clock of the recording. */
typedef struct psc_instance_options {
    size_t size;
    const char *tag;
    uint64_t from;      /**< The first moment of their life. Default: as for psc_analyzer_annotate(). */
    uint64_t until;     /**< The first moment after it. Default: until retired. */
    int32_t process_id; /**< Default: the process that calls psc_analyzer_map(). */
    uint8_t reserved[4];
} psc_instance_options;

/** Register instances of any process and time, as for a recording that was read from a file. */
int psc_analyzer_annotate_at(psc_analyzer *analyzer, const psc_type *type, uint64_t address, size_t count,
                             const psc_instance_options *options);

/** EINVAL, naming both, if two instances hold the same byte of a process at the same time. */
int psc_analyzer_check(psc_analyzer *analyzer);

PSC_END_API

#endif
