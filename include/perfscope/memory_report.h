/** @file
 * Which fields of which types the samples of a recording fell on, and what to change.
 *
 * A report never changes, so any number of threads may read it. All that it hands out lasts as long as
 * it does, and each call with an index gives NULL past the end. None of this is in the minimal build.
 */
#ifndef PERFSCOPE_MEMORY_REPORT_H
#define PERFSCOPE_MEMORY_REPORT_H

#include <perfscope/analyzer.h>
#include <perfscope/pass.h>
#include <perfscope/profile.h>

PSC_BEGIN_API

typedef struct psc_memory_report psc_memory_report;

/** Where the samples went. Each is on a field or unattributed. */
typedef struct psc_memory_facts {
    /** "pebs", "ibs", "timer", "page-faults", "watchpoint", "addresses" (any other event) or "mixed". */
    const char *method;
    uint64_t samples; /**< All that the recording has. */
    uint64_t lost;    /**< Those that it lacks. */

    uint64_t from_hardware; /**< On a field, by an address that came with the sample. */
    uint64_t reconstructed; /**< On a field, by an address that follows from the code and the registers. */
    uint64_t inferred;      /**< On a field, by its type or its array: the address was overwritten. */

    uint64_t unattributed; /**< The sum of the next three. */
    uint64_t no_access;    /**< The sample was not of an access to the program's data. */
    uint64_t unresolved;   /**< It may have been, but the field is in doubt. */
    uint64_t unregistered; /**< The address is known, but no instance or type is there. */

    uint32_t line_size; /**< Bytes of a cache line, as this report takes them. */
    /** The samples are of a timer: they tell time, not accesses. If the method is "pebs" or "ibs" all the
     * same, the recording has both, and the hardware's samples are only in each field's loads and stores. */
    bool measures_time;
    bool user_only; /**< The kernel was not sampled, so shares are of the time in user space. */
    uint8_t reserved[2];

    /** The samples judged to be waiting for memory, on a field or not. #PSC_UNKNOWN if the event cannot tell.
     */
    int64_t memory_bound;
    uint64_t confirmed;    /**< In a registered instance, and the code's own type agrees. */
    uint64_t contradicted; /**< In a registered instance, but counted for the other type that the code has. */
    uint64_t compiler_data; /**< Of `no_access`: saved registers, jump tables and the like, which are no
                               variables. */
} psc_memory_facts;

/** The loads, prefetches or stores of a field. What was not recorded is #PSC_UNKNOWN or NaN. */
typedef struct psc_access_figures {
    int64_t count;
    int64_t l1d_hits, l2_hits, l3_hits;
    int64_t mhb_hits; /**< The line was on its way already: Intel's LFB hit, AMD's "no MAB allocated". */
    int64_t local_ram_hits, remote_ram_hits;
    int64_t dtlb_hits; /**< Intel: hits in either level. */
    int64_t stlb_hits, tlb_misses;

    /* Means over the samples that have them. Latencies are in cycles. */
    double cache_latency;       /**< Intel: of the access. AMD: of the L1d miss, and 0 for a hit. */
    double instruction_latency; /**< Intel: to retirement. AMD: of the micro-op, to completion. */
    double dtlb_latency;
    double mhb_slots;
} psc_access_figures;

/** A member or a hole, over all instances of its type and tag. A sample goes to its first byte's. */
typedef struct psc_field {
    const char *name;
    size_t offset, size;
    uint64_t samples;
    const psc_access_figures *loads, *prefetches, *stores; /**< Never NULL. To modify is to store. */
    bool is_hole;                                          /**< Padding, or bytes that were not described. */
    uint8_t reserved[7];
    int64_t memory_bound; /**< Those of `samples` that waited for memory, or #PSC_UNKNOWN. */
    uint64_t doubtful;    /**< Further samples that may be this field's, and may be another's. */
} psc_field;

/** A line of source code. Calls that were inlined from system headers count for the line that made them. */
typedef struct psc_source_line {
    const char *function;     /**< Without parameters and template arguments. "[unknown]" without a symbol. */
    const char *inlined_into; /**< The function of the machine code, or NULL if that is `function`. */
    const char *module;
    const char *file; /**< NULL where it is not known. */
    uint32_t line;    /**< 0 where it is not known. */
    uint8_t reserved[4];
} psc_source_line;

/** The samples of one source line: on one field, or on none for one cause. */
typedef struct psc_source_samples {
    const psc_source_line *source;
    const char *cause; /**< Why they are on no field. NULL if they are on one. */
    uint64_t samples;
    int64_t memory_bound;
} psc_source_samples;

/** A function whose code touched a field. */
typedef struct psc_field_function {
    const char *name; /**< "[unknown]" without a symbol. */
    uint64_t samples;
} psc_field_function;

typedef struct psc_hot_instance {
    uint64_t address;
    uint64_t samples;
    int32_t process_id; /**< Or #PSC_EVERY_PROCESS. */
    uint8_t reserved[4];
} psc_hot_instance;

/** The instances of one type that have one tag. */
typedef struct psc_type_usage {
    const char *name; /**< "type", or "type::tag". */
    const char *type_name;
    const char *tag; /**< "" for none. */
    size_t size;
    uint64_t instances; /**< How many were registered. */
    uint64_t samples;

    int64_t memory_bound; /**< Those of `samples` that waited for memory, or #PSC_UNKNOWN. */
    int64_t working_set;  /**< Estimated bytes of the cache lines in use, or #PSC_UNKNOWN. */
    const char *file;     /**< Of its declaration. NULL where it is not known. */
    uint32_t line;
    uint32_t line_offset;     /**< How far into a cache line the sampled instances most often begin. */
    double line_offset_share; /**< The fraction of them that begin there. NaN if no address is known. */
    double mean_lines;        /**< How many cache lines one of them spans. NaN likewise. */
    bool is_scalar;           /**< A variable or the elements of an array, named after it: "double a[]". */
    uint8_t reserved[7];
} psc_type_usage;

/** A cache line that threads took from each other again and again. Both flags may be set. */
typedef struct psc_shared_line {
    uint64_t address;
    uint64_t samples;
    int64_t modified_hits; /**< Loads served by another core's modified copy, or #PSC_UNKNOWN. */
    int32_t process_id;    /**< Or #PSC_EVERY_PROCESS. */
    uint32_t threads;
    bool is_false_sharing; /**< A thread used the line but none of the bytes that another wrote. */
    bool is_true_sharing;  /**< A thread used bytes that another wrote. */
    uint8_t reserved[6];
} psc_shared_line;

/** What one thread did at one address of a shared line. */
typedef struct psc_line_access {
    const psc_type_usage *type; /**< NULL, as is `field`, where no type is known. */
    const psc_field *field;
    uint64_t reads, writes; /**< Seen in the registers of samples, whether these waited for them or not. */
    int64_t modified_hits;
    uint32_t offset; /**< In the line. */
    int32_t thread_id;
    const psc_source_line *source; /**< Where it was seen most often. A write goes before a read. */
    uint32_t width;                /**< In bytes, or 0 if that is not known. */
    uint8_t reserved[4];
} psc_line_access;

/** A change to the layout of a type. */
typedef struct psc_advice {
    const char *kind; /**< "reorder", "split" or "pad". */
    const psc_type_usage *type;
    const char *const *order; /**< The names of the members in their new order, and then NULL. */
    const char *declaration;  /**< The new source text. */
    const char *evidence;     /**< What was seen, in sentences. */
    double low, high;         /**< The expected saving, as fractions of the sampled time. */
} psc_advice;

typedef struct psc_memory_options {
    size_t size;
    const psc_pass_options *pass; /**< Which samples to read, and where their binaries are. */
    psc_analyzer *analyzer;       /**< Registered instances, which refine the result. Default: none. */
    uint8_t reserved[8];
} psc_memory_options;

/**
 * Give each sample to the field that it touched. Types come from the debug information of the sampled
 * code, so nothing need be registered, and the program may have ended.
 *
 * The recording needs data addresses, or a timer with user registers: the trigger "memory" gives one or
 * the other. EINVAL if it has neither or instances overlap, and ENOTSUP for a timer on an architecture
 * whose instructions this build cannot decode.
 */
psc_memory_report *psc_memory_report_new(const psc_recording *recording, const psc_memory_options *options);

/** The same with the instances of `analyzer`, which can be added to and used again afterwards. */
psc_memory_report *psc_analyzer_map(psc_analyzer *analyzer, const psc_recording *recording);

void psc_memory_report_free(psc_memory_report *report);

const psc_memory_facts *psc_memory_report_describe(const psc_memory_report *report);

/** What went wrong without being fatal, here or in the recording. */
const char *psc_memory_report_warning(const psc_memory_report *report, size_t index);
size_t psc_memory_report_warning_count(const psc_memory_report *report);

/** Each type and tag that has instances or samples. Those that waited longest for memory come first. */
const psc_type_usage *psc_memory_report_type(const psc_memory_report *report, size_t index);
size_t psc_memory_report_type_count(const psc_memory_report *report);

/** By psc_type_usage::name. ENOENT if there is none. */
const psc_type_usage *psc_memory_report_find_type(const psc_memory_report *report, const char *name);

/** Members and holes, by offset. */
const psc_field *psc_type_usage_field(const psc_type_usage *type, size_t index);
size_t psc_type_usage_field_count(const psc_type_usage *type);

/** By name. ENOENT if there is none. */
const psc_field *psc_type_usage_find_field(const psc_type_usage *type, const char *name);

/** The ten instances with the most samples, hottest first. */
const psc_hot_instance *psc_type_usage_instance(const psc_type_usage *type, size_t index);
size_t psc_type_usage_instance_count(const psc_type_usage *type);

/** Most samples first. */
const psc_field_function *psc_field_function_at(const psc_field *field, size_t index);
size_t psc_field_function_count(const psc_field *field);

/** The source lines that touched a field, most samples first. */
const psc_source_samples *psc_field_source(const psc_field *field, size_t index);
size_t psc_field_source_count(const psc_field *field);

/** The accesses that are on no field, by source line and cause, most samples first. */
const psc_source_samples *psc_memory_report_unplaced(const psc_memory_report *report, size_t index);
size_t psc_memory_report_unplaced_count(const psc_memory_report *report);

/** The greatest saving first. */
const psc_advice *psc_memory_report_advice(const psc_memory_report *report, size_t index);
size_t psc_memory_report_advice_count(const psc_memory_report *report);

/** Most samples first. */
const psc_shared_line *psc_memory_report_shared_line(const psc_memory_report *report, size_t index);
size_t psc_memory_report_shared_line_count(const psc_memory_report *report);

/** By thread, and then by offset. */
const psc_line_access *psc_shared_line_access(const psc_shared_line *line, size_t index);
size_t psc_shared_line_access_count(const psc_shared_line *line);

/**
 * Write as a table (the default), JSON, CSV or an HTML page.
 *
 * psc_output::select names the one type to write; CSV needs it if several are registered.
 * psc_output::max_rows limits the lists of functions, source lines, instances and shared lines; on a page
 * its default is 100. A table leaves out what has few samples, unless psc_output::details is set.
 */
int psc_memory_report_write(const psc_memory_report *report, FILE *out, const psc_output *output);

/** Write an HTML page on which the flame graph and functions of `profile`, unless NULL, follow the report. */
int psc_memory_report_write_page(const psc_memory_report *report, const psc_profile *profile, FILE *out,
                                 const psc_output *output);

PSC_END_API

#endif
