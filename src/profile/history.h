/*
 * A profile with time: which stack each thread had when, under which label, and when it was on a CPU. It is
 * what the page needs to answer for any choice of these. Its size is bounded: in a long recording, one stack
 * stands for several consecutive samples.
 */
#ifndef PSC_PROFILE_HISTORY_H
#define PSC_PROFILE_HISTORY_H

#include "base/strset.h"
#include "profile/profile.h"

enum { PSC_MAX_KEPT_SAMPLES = 500000, PSC_MAX_HISTORY_NODES = 400000 };

/* One sample, which stands for `count` of them. It was drawn from those by weight. */
struct psc_kept_sample {
    uint32_t tick; /* its time */
    uint32_t node; /* its stack */
    uint32_t tag;
    uint32_t count;
    uint64_t weight; /* of all */
};

enum psc_track_kind {
    PSC_TRACK_SAMPLES,
    PSC_TRACK_RUNNING, /* from context switches: weights are nanoseconds on a CPU, which end at their tick */
    PSC_TRACK_LOST,
    PSC_TRACK_THROTTLED,
};

struct psc_track_key {
    enum psc_track_kind kind;
    uint32_t event, thread, label; /* indexes; label 0 is none */
};

/* In time order. Its sums of counts and weights are exact. */
struct psc_track {
    struct psc_track_key key;
    uint32_t stride; /* how many samples a kept one stands for */
    PSC_ARRAY(struct psc_kept_sample) kept;
};

/* Zero is an empty set. */
struct psc_tracks {
    struct psc_track *items;
    size_t count, capacity;
    struct psc_map index;
    size_t kept_count;
    uint64_t draws;
};

struct psc_history_thread {
    pid_t process, thread;
    uint64_t start, end;    /* of its life, within the history */
    uint64_t running_since; /* while reading; 0 if it is off the CPU */
    uint64_t last_sample;   /* while reading: the time of its latest sample of cycles */
    bool has_samples;
};

/* Functions are told apart as in the profile. */
struct psc_history_function {
    const char *name;
    uint64_t start;
    uint32_t module;
    enum psc_code_kind kind;
    bool has_name, is_inlined;
};

/* A line of a function. File 0 is none. */
struct psc_history_place {
    uint32_t function, file, line;
};

/* A stack: a place and the stack of its caller. The first is empty, and each comes before its callees. */
struct psc_history_node {
    uint32_t parent;
    uint32_t key; /* while reading, a site or PSC_CONTEXT_SITE with the name of a command; then a place */
};

struct psc_history_nodes {
    struct psc_history_node *items;
    size_t count, capacity;
};

/* Gives each sample, in time order, a number to carry. */
typedef uint32_t psc_sample_tag_fn(void *context, const psc_sample *sample);

struct psc_history {
    /* Set these and leave the rest zero. */
    const psc_profile *profile;
    const struct psc_event_profile *events; /* those of the profile that are wanted */
    size_t event_count;
    psc_sample_tag_fn *tag_of; /* may be NULL */
    void *tag_context;

    struct psc_pass *pass;
    uint64_t start, end;
    uint64_t tick;     /* in nanoseconds: a power of ten */
    double clock_rate; /* cycles a nanosecond, or 0 if the samples do not tell */
    PSC_ARRAY(struct psc_history_thread) threads;
    struct psc_tracks tracks;
    struct psc_history_nodes nodes; /* in preorder */
    PSC_ARRAY(struct psc_history_place) places;
    PSC_ARRAY(struct psc_history_function) functions;
    struct psc_map function_index;
    struct psc_strset labels, modules, files, names;
};

/* Reads the profile's recording again, and leaves the profile as it is. Release even after a failure. */
int psc_history_read(struct psc_history *history);
void psc_history_release(struct psc_history *history);

/* Nanoseconds on a CPU for each unit of the event's weight, or NaN if the event does not tell. */
double psc_history_time_scale(const struct psc_history *history, const struct psc_event_profile *event);

/* The index of the row's function, or PSC_MAP_NONE. */
uint32_t psc_history_find_function(const struct psc_history *history, const struct psc_function_row *row);

/* The last step of reading: from the stacks of sites to those of places. */
int psc_history_fold(struct psc_history *history);

/*
 * Adds a sample to its track. 1 if it is kept: then `*kept` is valid until the next call, and the caller
 * fills in its node and tag. Else 0 or -ENOMEM.
 */
int psc_tracks_add(struct psc_tracks *tracks, struct psc_track_key key, uint32_t tick, uint64_t weight,
                   struct psc_kept_sample **kept);

/* Halves the fullest tracks until a quarter of the kept samples is gone. False if none can go. */
bool psc_tracks_thin(struct psc_tracks *tracks);
void psc_tracks_release(struct psc_tracks *tracks);

#endif
