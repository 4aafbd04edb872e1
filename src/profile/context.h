/* Whose a stack is, as far as the profile's keys ask. It stands as the outermost site of the stack. */
#ifndef PSC_PROFILE_CONTEXT_H
#define PSC_PROFILE_CONTEXT_H

#include "base/alloc.h"
#include "base/map.h"

#include <sys/types.h>

/* Marks a site as an index into the contexts. */
#define PSC_CONTEXT_SITE (UINT32_C(1) << 31)

/* What no key asks for is NULL or PSC_UNKNOWN. The strings are from psc_pass_intern(). */
struct psc_context {
    const char *command, *label;
    pid_t process, thread;
    int32_t cpu;
};

/* Zero is an empty set. */
struct psc_contexts {
    struct psc_context *items;
    size_t count, capacity;
    struct psc_map index;
};

/* The site that stands for `context`, or -ENOMEM. */
int64_t psc_context_site(struct psc_contexts *contexts, const struct psc_context *context);
void psc_contexts_release(struct psc_contexts *contexts);

#endif
