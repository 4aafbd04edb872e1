/* An annotation takes two passes. The first ranks the functions. The second lists the instructions of those
 * at the top, and gives them their samples. Every string lasts as long as the pass. */
#ifndef PSC_ANNOTATE_ANNOTATION_H
#define PSC_ANNOTATE_ANNOTATION_H

#include "access/access.h"
#include "pass/pass.h"

#include <perfscope/annotation.h>

/* Shares are of weights, which are periods where the event has them. */
struct psc_sample_sum {
    uint64_t samples, weight;
};

struct psc_file_line {
    const char *file; /* NULL where it is not known */
    uint32_t line;
};

/* Where a system header's code was inlined, `caller` is the user's line that led to it; else it is `own`. */
struct psc_code_origin {
    struct psc_file_line own, caller;
    const char *inlined; /* the function that `own` is in, unless that is the annotated one */
};

struct psc_annotated_access {
    const char *type, *field; /* both NULL if they are not known; a scalar has no field */
    const char *variable;     /* a global, thread-local or stack variable; else NULL */
    const char *label;        /* the three in one, or else why they are not known */
    bool reads, writes;
};

struct psc_annotated_instruction {
    uint64_t address; /* as in the module's ELF file, where that was found */
    uint64_t offset;  /* from the function's start */
    const char *text; /* NULL if it was not decoded */
    struct psc_code_origin origin;
    struct psc_sample_sum sampled;
    struct psc_sample_sum waited; /* the samples that are about its accesses: a timer's come just after it */
    struct psc_annotated_access accesses[PSC_MAX_INSTRUCTION_ACCESSES];
    uint32_t access_count;
};

struct psc_annotated_line {
    struct psc_code_origin origin;
    const char *text; /* NULL if the file was not read */
    struct psc_sample_sum sampled, waited;
    PSC_ARRAY(const char *) fields; /* the labels of its typed accesses, the most waited for first */
};

struct psc_annotated_function {
    const char *name, *module;
    uint32_t event;
    uint64_t start; /* as an offset in the module */
    struct psc_sample_sum sampled;
    struct psc_sample_sum named; /* of those, the samples in code of the name that was asked for */
    bool is_chosen, is_listed;
    PSC_ARRAY(struct psc_annotated_instruction) instructions; /* by address */
    PSC_ARRAY(struct psc_annotated_line) lines;               /* by file and line */
};

/* Events of one name are one. */
struct psc_annotated_event {
    const psc_recorded_event *recorded;
    struct psc_sample_sum sampled;
    PSC_ARRAY(struct psc_annotated_function *) chosen; /* the hottest first */
    size_t omitted;                                    /* functions past the limit */
    uint64_t omitted_weight;
};

struct psc_annotation {
    psc_annotation_options options; /* only while it is made */
    struct psc_pass *pass;
    PSC_ARRAY(struct psc_annotated_event) events;
    uint32_t *event_indexes; /* into `events`, for each of the recording's */
    PSC_ARRAY(struct psc_annotated_function) functions;
    struct psc_map function_index;
    struct psc_warnings warnings;
};

static inline void psc_sample_sum_add(struct psc_sample_sum *sum, struct psc_sample_sum more)
{
    sum->samples += more.samples;
    sum->weight += more.weight;
}

static inline struct psc_sample_sum psc_sample_sum_of(const psc_sample *sample)
{
    return (struct psc_sample_sum){1, psc_sample_has(sample, PSC_PERIOD) ? sample->period : 1};
}

/* The function of a sample, which is added if it is new, and the sample's site. NULL after a failure. */
struct psc_annotated_function *psc_annotation_function_of(psc_annotation *annotation,
                                                          const psc_sample *sample, uint32_t *site);

/* The steps, in their order. Each returns 0 or a negative errno. */
int psc_annotation_rank(psc_annotation *annotation);
int psc_annotation_list_instructions(psc_annotation *annotation);
int psc_annotation_sum_lines(struct psc_annotated_function *function);
int psc_annotation_read_source(psc_annotation *annotation);

static inline bool psc_is_in_system_header(const struct psc_code_origin *origin)
{
    return origin->own.file != origin->caller.file || origin->own.line != origin->caller.line;
}

#endif
