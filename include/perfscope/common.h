/** @file
 * What every call shares: errors, option structs and the version.
 *
 * A call that returns `int` gives 0 or a negative errno. One that returns a pointer gives NULL and
 * sets `errno`. Either way psc_last_error() then says what failed, why, and what to do.
 *
 * Every `psc_x_free` accepts NULL. A handle is used by one thread at a time unless its header says
 * otherwise. Structs that the library hands out may grow at the end: reach them through the pointer
 * that you were given, and never copy or index them.
 */
#ifndef PERFSCOPE_COMMON_H
#define PERFSCOPE_COMMON_H

#include <perfscope/for_each.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PSC_VERSION_MAJOR 0
#define PSC_VERSION_MINOR 2
#define PSC_VERSION_PATCH 0

/** @cond */
#ifdef __cplusplus
#define PSC_BEGIN_API \
    _Pragma("GCC visibility push(default)") extern "C" \
    {
#define PSC_END_API \
    } \
    _Pragma("GCC visibility pop")
#else
#define PSC_BEGIN_API _Pragma("GCC visibility push(default)")
#define PSC_END_API _Pragma("GCC visibility pop")
#endif
/** @endcond */

/**
 * A pointer to an options struct that lives until the end of the enclosing block (C only).
 *
 * Options start with their own size, so that a compiled program works with older and newer
 * libraries. Zero is the default of every field, and NULL means all defaults. Setting a field that
 * the installed library does not know, `reserved` included, fails with E2BIG. The library copies
 * what it needs, so strings and arrays only have to outlive the call.
 */
#define PSC_OPTS(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

PSC_BEGIN_API

/** The version of the library in use, as "major.minor.patch". */
const char *psc_version(void);

/** The message of the calling thread's latest failure, or "". Valid until its next library call. */
const char *psc_last_error(void);

/** A yes or no that may be unknown: then both members are false. Test `flag.yes` or `flag.no`. */
typedef struct psc_flag {
    bool yes, no;
} psc_flag;

/** The value of a signed count, size or latency that is not known. */
enum { PSC_UNKNOWN = -1 };

/** Told how far long work has come. `total` is 0 where it is not known. */
typedef void psc_progress_fn(void *context, uint64_t done, uint64_t total);

PSC_END_API

#endif
