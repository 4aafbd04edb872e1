/*
 * The making of a memory report. One pass turns the samples into the accesses that their registers show.
 * The steps after it, declared at the end in the order in which they run, work on those.
 */
#ifndef PSC_MEMORY_MAPPER_H
#define PSC_MEMORY_MAPPER_H

#include "access/access.h"
#include "memory/index.h"
#include "memory/method.h"
#include "memory/order.h"
#include "memory/report.h"
#include "pass/pass.h"

/* How the addresses of a site or type are spread over memory. */
struct psc_spread {
    double bytes;     /* the working set of one thread; NaN if it is not known */
    double miss_rate; /* from 0 to 1: how much of the time spent there is taken for waiting */
    bool is_stream;   /* it goes through memory in order */
};

/* One instruction's access to one member of one type, as the code has it. */
struct psc_access_site {
    uint32_t code; /* the resolver's site of the instruction */
    uint32_t width;
    struct psc_data_ref data;
    uint64_t stride;
    bool reads, writes, is_atomic, is_prefetch, is_block, is_from_hardware, has_index;

    bool distrusts_instances; /* its own type contradicts those that are registered at its addresses */
    uint32_t type;            /* in the report, for an address in no instance; PSC_NOWHERE for none */
    uint32_t type_if_lost;    /* the same where the address is not known */
    uint64_t offset, offset_if_lost;
    struct psc_spread spread;
    double owed; /* what is left over from counting fractions of samples as waiting */
};

/* What an observation's address is. */
enum psc_address_kind {
    PSC_ADDRESS_LOST,
    PSC_ADDRESS_VALUE, /* only the value that was loaded */
    PSC_ADDRESS_NEAR,  /* like NEXT, but only somewhere in that instance: the pointer is moved before its use
                        */
    PSC_ADDRESS_BASE,  /* that of some element of the array */
    PSC_ADDRESS_NEXT,  /* in `p = p->next`, that of the same access the next time round */
    PSC_ADDRESS_EXACT,
};

enum psc_access_role {
    PSC_ROLE_CANDIDATE, /* the sample may have waited for it */
    PSC_ROLE_BEFORE,    /* it ran shortly before; the nearest comes first */
    PSC_ROLE_IN_LOOP,   /* it runs each time round the sample's loop */
    PSC_ROLE_SOMETIMES,
};

enum { PSC_MAX_ACCESS_SITES = 1 << 24, PSC_NO_CHOICE = 62, PSC_IN_DOUBT = 63 };

/* An access that the registers of a sample show. */
struct psc_observation {
    uint64_t address;
    uint32_t instance; /* its position in the index, or PSC_NOWHERE */
    unsigned site : 24;
    unsigned address_kind : 3, role : 2;
    unsigned is_in_every_process : 1; /* which index `instance` is of */
    unsigned is_contended : 1;        /* other threads keep taking its cache line */
    unsigned is_modified_hit : 1;
};

/* A sample that shows at least one access. */
struct psc_observed_sample {
    uint64_t time;
    uint32_t first; /* of its observations, which end where the next sample's begin */
    unsigned thread : 22;
    unsigned is_repeat : 1;     /* the thread has not moved since its last sample */
    unsigned choice : 6;        /* the observation that it waited for, counted from `first` */
    unsigned is_concurrent : 1; /* another thread was running */
    unsigned is_waiting : 1;
    unsigned is_from_hardware : 1;
};

struct psc_undecoded_sample {
    uint32_t code, weight;
};

/* Of all the samples of timers. */
struct psc_timer_totals {
    uint64_t samples, time;
    bool periods_differ;
};

struct psc_mapper_thread {
    pid_t process_id, thread_id;
    uint32_t process; /* the first thread of its process */
    uint32_t log;     /* its process's in the analyzer, or PSC_MAP_NONE */
    uint64_t last_time;
    uint32_t last_state; /* a hash of its registers */
};

/* Several instructions lead to a sampled one, and the registers of a sample left these. */
struct psc_join_sample {
    uint32_t join, sample;
    uint8_t likelihoods[PSC_MAX_CANDIDATES]; /* by the candidate's index; 0 if it is ruled out */
    uint8_t choices[PSC_MAX_CANDIDATES];     /* its observation, or PSC_NO_CHOICE for no access */
    uint8_t loop_entries;                    /* a bit for each candidate */
};

/* The samples of one type on lines that are falsely shared, and what the threads there contend for. */
struct psc_false_sharing {
    uint64_t waiting;
    uint64_t buffered;        /* of those: plain accesses to what the thread itself writes */
    uint64_t beside;          /* further samples, of other instructions in the loops that use the lines */
    const char *variables[2]; /* the first two that were seen; NULL for memory behind a pointer */
    bool is_within;           /* the members of one instance, and not just neighbouring instances */
    bool is_in_array;         /* the elements of one member */
};

/* What the steps know of a type in the report, beyond what that shows. */
struct psc_type_state {
    const struct psc_data_type *declared; /* NULL if no code has shown it */
    struct psc_spread spread;
    uint64_t first_start, spacing;  /* all known instances begin a multiple of `spacing` from the first */
    uint32_t starts[PSC_LINE_SIZE]; /* how many were seen at each offset in a cache line */
    uint64_t start_count;
    bool lacks_addresses; /* some of its samples do */

    struct psc_false_sharing false_sharing;
};

/* Where an observation is. */
struct psc_place {
    uint32_t type; /* PSC_NOWHERE for nowhere */
    uint64_t offset;
    uint64_t other_offset; /* differs if it may be either */
    uint64_t start;        /* of the instance; 0 if that is not known */
};

struct psc_code_source {
    const psc_source_line *line; /* NULL until it is needed */
    const char *function;        /* of the machine code, in full */
};

struct psc_mapper {
    psc_analyzer *analyzer; /* NULL if nothing is registered */
    psc_memory_report *report;
    struct psc_pass *pass;
    struct psc_access_finder *finder;
    enum psc_method method;
    bool is_paired; /* a timer's samples are counted, and those of PEBS or IBS only add their figures */
    bool has_snoops;

    PSC_ARRAY(struct psc_access_site) sites;
    PSC_ARRAY(struct psc_observation) observations;
    PSC_ARRAY(struct psc_observed_sample) samples; /* in the order of time */
    PSC_ARRAY(struct psc_stat_values) stats;       /* for each of `samples`, if there are data sources */
    PSC_ARRAY(uint32_t) weights;                   /* for each of `samples`, unless all count once */
    uint32_t *outcomes; /* for each of `samples`: its own in the report plus 1, or 0 */
    PSC_ARRAY(struct psc_mapper_thread) threads;
    PSC_ARRAY(struct psc_join_sample) joins;
    PSC_ARRAY(struct psc_undecoded_sample) undecoded;

    PSC_ARRAY(struct psc_instance_index) indexes; /* one for each of the analyzer's logs */
    struct psc_instance_log restored;             /* the caller's, with what was archived */
    uint32_t every_process;                       /* the log of PSC_EVERY_PROCESS, or PSC_MAP_NONE */

    PSC_ARRAY(struct psc_type_state) types; /* for each in the report */
    PSC_ARRAY(uint64_t) hot_lines;          /* sorted keys of the lines that stay in the cache */
    PSC_ARRAY(struct psc_code_source) sources;
    struct psc_map source_map;
};

static inline struct psc_observation *psc_observations_of(const struct psc_mapper *mapper,
                                                          const struct psc_observed_sample *sample)
{
    return mapper->observations.items + sample->first;
}

static inline struct psc_observation *psc_observations_end(const struct psc_mapper *mapper,
                                                           const struct psc_observed_sample *sample)
{
    const bool is_last = sample + 1 == mapper->samples.items + mapper->samples.count;
    return mapper->observations.items + (is_last ? mapper->observations.count : sample[1].first);
}

#define PSC_EACH_OBSERVATION(seen, mapper, sample) \
    for (struct psc_observation * (seen) = psc_observations_of(mapper, sample), \
                                  *end_of_##seen = psc_observations_end(mapper, sample); \
         (seen) < end_of_##seen; (seen)++)

/* NULL if the sample waited for no access, or it is in doubt for which. */
static inline struct psc_observation *psc_chosen(const struct psc_mapper *mapper,
                                                 const struct psc_observed_sample *sample)
{
    return sample->choice < PSC_NO_CHOICE ? psc_observations_of(mapper, sample) + sample->choice : NULL;
}

static inline bool psc_is_counted(const struct psc_mapper *mapper, const struct psc_observed_sample *sample)
{
    return !mapper->is_paired || !sample->is_from_hardware;
}

/* How many samples it counts for in a share of the time, which may be none. As evidence, it is always one. */
static inline uint32_t psc_weight_of(const struct psc_mapper *mapper,
                                     const struct psc_observed_sample *sample)
{
    return mapper->weights.count ? mapper->weights.items[sample - mapper->samples.items] : 1;
}

/* The same as psc_chosen(), but NULL for a sample that is not counted. */
static inline struct psc_observation *psc_waited_for(const struct psc_mapper *mapper,
                                                     const struct psc_observed_sample *sample)
{
    return psc_is_counted(mapper, sample) ? psc_chosen(mapper, sample) : NULL;
}

static inline struct psc_access_site *psc_site_of(const struct psc_mapper *mapper,
                                                  const struct psc_observation *seen)
{
    return &mapper->sites.items[seen->site];
}

/* For an observation that is in an instance. */
static inline uint32_t psc_log_of(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                                  const struct psc_observation *seen)
{
    return seen->is_in_every_process ? mapper->every_process : mapper->threads.items[sample->thread].log;
}

/* For a loop that is at sample `at`: registered instances are met in random order, and each is a cache miss.
 * Unless it is inlined first, gcc drops the call as one without effect. */
__attribute__((always_inline)) static inline void psc_prefetch_instance(const struct psc_mapper *mapper,
                                                                        size_t at, size_t step)
{
    if (mapper->indexes.count == 0 || at + 12 * step >= mapper->samples.count)
        return;
    const struct psc_observed_sample *sample = &mapper->samples.items[at + 12 * step];
    const struct psc_observation *seen = psc_observations_of(mapper, sample);
    if (seen->instance != PSC_NOWHERE)
        __builtin_prefetch(&mapper->indexes.items[psc_log_of(mapper, sample, seen)].entries[seen->instance]);
}

/* Tells cache lines apart, also those of different processes. */
static inline uint64_t psc_line_key(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                                    const struct psc_observation *seen)
{
    const uint64_t process =
        seen->is_in_every_process ? 0 : mapper->threads.items[sample->thread].process + 1;
    return seen->address / PSC_LINE_SIZE ^ process << 42;
}

struct psc_place psc_place_of(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                              const struct psc_observation *seen);

/* The same if it is in a registered instance, whatever the code says. */
struct psc_place psc_instance_place(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                                    const struct psc_observation *seen);

/* How much of the time spent on this access is waiting for its data, from 0 to 1. */
double psc_miss_rate(const struct psc_mapper *mapper, const struct psc_observed_sample *sample,
                     const struct psc_observation *seen);

/* NULL if resources ran out. It is valid until the next call, and its strings are the report's. */
const struct psc_code_source *psc_source_of(struct psc_mapper *mapper, uint32_t code);

/* The steps. Each returns 0 or a negative errno. */
int psc_mapper_collect(struct psc_mapper *mapper);
int psc_mapper_find_instances(struct psc_mapper *mapper);
int psc_mapper_place(struct psc_mapper *mapper);
int psc_mapper_estimate_working_sets(struct psc_mapper *mapper);
int psc_mapper_resolve_joins(struct psc_mapper *mapper);
int psc_mapper_find_sharing(struct psc_mapper *mapper);
int psc_mapper_find_waiting(struct psc_mapper *mapper);
int psc_mapper_count(struct psc_mapper *mapper);
int psc_mapper_rank_instances(struct psc_mapper *mapper);
int psc_mapper_advise(struct psc_mapper *mapper);
int psc_mapper_list_counted(struct psc_mapper *mapper);

/* Ends the pass, which leaves each sample's period where its weight is to be. */
int psc_mapper_weigh(struct psc_mapper *mapper, const struct psc_timer_totals *totals);

/* Before the pass, so that an overlap is refused at once. */
int psc_mapper_index_instances(struct psc_mapper *mapper);

#endif
