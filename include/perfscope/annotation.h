/** @file
 * The samples of functions by source line and by instruction, with the type and field that each instruction
 * accesses. Not in the minimal build.
 *
 * An annotation never changes, so any number of threads may write it at once.
 */
#ifndef PERFSCOPE_ANNOTATION_H
#define PERFSCOPE_ANNOTATION_H

#include <perfscope/output.h>
#include <perfscope/pass.h>
#include <perfscope/recording.h>

PSC_BEGIN_API

typedef struct psc_annotation psc_annotation;

typedef struct psc_annotation_options {
    size_t size;
    const psc_pass_options *pass; /**< Which samples, and where their binaries are. */

    /**
     * Only the functions of this name, and those that it was inlined into. A C++ name may leave out its
     * scopes, template arguments and parameters. Default: any.
     */
    const char *function;

    const char *source_directory; /**< Look for source files here, before where they were compiled. */
    uint32_t max_functions;       /**< Of each event, those with the most samples. Default: 5. */
    bool exclude_source;          /**< Read no source files. Lines still have their numbers. */
    uint8_t reserved[3];
} psc_annotation_options;

/**
 * Read `recording`, which may be freed afterwards, the binaries that it names, and their source files.
 *
 * Fails with ENOENT if no sample is in the function asked for.
 */
psc_annotation *psc_annotation_new(const psc_recording *recording, const psc_annotation_options *options);
void psc_annotation_free(psc_annotation *annotation);

/** Why names, lines, source text or instructions are missing. NULL past the end. */
const char *psc_annotation_warning(const psc_annotation *annotation, size_t index);
size_t psc_annotation_warning_count(const psc_annotation *annotation);

/**
 * Write a table (the default), JSON, or CSV with a row for each instruction. The table folds the cold parts
 * of a long function, unless psc_output::details is set.
 */
int psc_annotation_write(const psc_annotation *annotation, FILE *out, const psc_output *output);

PSC_END_API

#endif
