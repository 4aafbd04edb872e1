/* Opening one encoding at one place, and saying why the kernel refused it. */
#ifndef PSC_TARGET_OPEN_H
#define PSC_TARGET_OPEN_H

#include "kernel/syscall.h"
#include "target/target.h"

struct psc_open_request {
    const psc_config *config;
    const char *name; /* for messages */
    const struct psc_event_encoding *encoding;
    struct psc_target_place place;
    int group_fd;                /* -1 for a leader */
    struct perf_event_attr attr; /* after a successful open: what the kernel took */
    bool stays_precise;          /* `precise_ip` is not lowered to 0 */
    bool omits_name;             /* the message of a refusal is its cause alone */
    bool kernel_refused;         /* set by a successful open that had to leave the kernel out */
};

/*
 * Fills `attr` from the other fields: the event, the exclusions and inheritance, and for a leader
 * `disabled`, `pinned` and `enable_on_exec`. The caller adds its read format and sampling settings.
 */
void psc_request_prepare(struct psc_open_request *request);

/*
 * Returns a descriptor, or a negative errno with a message that names the cause and the remedy.
 * Unless the config is strict, it goes user-only where the kernel is out of bounds. It also lowers
 * `precise_ip` as far as needed, and does without the newer settings on kernels that lack them.
 */
int psc_request_open(struct psc_open_request *request);

/* Whether one of a hybrid CPU's core types lacks a generic event that another has. */
bool psc_core_type_lacks(const struct psc_event *event, const struct psc_event_encoding *encoding);

/* Whether an opened event fires only in the kernel, which it excludes: it would always read 0. */
bool psc_request_cannot_fire(const struct psc_open_request *request);

/* Whether a failure to open is the process's or the target's, which `keep_going` must not pass over. */
bool psc_refusal_is_fatal(int error);

/* Why a value is user-only after `kernel_refused`, and why it is unavailable if it cannot fire. */
extern const char psc_user_only_note[], psc_cannot_fire_note[];

#endif
