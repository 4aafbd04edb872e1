/* Walking a whole stack. libdwfl's unwinder looks every rule up anew, and holds one process at a time. */
#ifndef PSC_SYMBOL_UNWIND_H
#define PSC_SYMBOL_UNWIND_H

#include "symbol/resolver.h"
#include "symbol/unwind_step.h"
#include "symbol/unwinder.h"

/*
 * Appends the sites of `frame` and of its callers to `resolver->stack`, at most `capacity`, and returns their
 * number or a lack of resources. Unless `addresses` is NULL it gets the same frames, as a callchain.
 */
int psc_unwind(struct psc_resolver *resolver, const struct psc_space *space, struct psc_unwind_frame *frame,
               const struct psc_unwind_input *input, uint64_t *addresses, size_t capacity);

/* Sets a site's `origin`, if that has not been done. 0 or a lack of resources. */
int psc_site_find_origin(struct psc_resolver *resolver, struct psc_site *site);

#endif
