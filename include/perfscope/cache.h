/** @file
 * Keeping the binaries that a recording sampled, so that it still has its names after a rebuild or on another
 * machine.
 */
#ifndef PERFSCOPE_CACHE_H
#define PERFSCOPE_CACHE_H

#include <perfscope/output.h>
#include <perfscope/symbols.h>

#include <stdio.h>

PSC_BEGIN_API

typedef struct psc_cache_options {
    size_t size;
    const char *directory; /**< Default: `$HOME/.debug`, where perf and perfscope look by themselves. */
    uint64_t max_bytes;    /**< Of what perfscope has put there. Default: 2 GiB. */
    uint8_t reserved[8];
} psc_cache_options;

/**
 * Copy the files that name the samples of `recording` into the cache, where only this user can read them:
 * binaries by build id, the kernel's symbols, perf maps and jitdump files. Call it soon after recording.
 *
 * To stay within the limit it removes the files that it has used least recently, and never those that perf
 * put there. If a file is too large for that, the others are kept and the call fails with `EFBIG`. In the
 * minimal build it does nothing.
 */
int psc_recording_cache_binaries(const psc_recording *recording, const psc_cache_options *options);

/**
 * Write a gzipped tar archive of the same files, with their debug files. On another machine it is unpacked
 * into
 * `~/.debug`, or into psc_symbols_options::debug_directory. `options` say where to find the files here;
 * `warn` is told of those that are missing. Both may be NULL. Returns the number of files. The minimal build
 * fails with `ENOTSUP`.
 */
int psc_recording_write_archive(const psc_recording *recording, FILE *out, const psc_symbols_options *options,
                                psc_warning_fn *warn, void *context);

PSC_END_API

#endif
