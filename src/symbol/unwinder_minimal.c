/* The minimal build reads no ELF files, so its callchains are the kernel's. */
#include "symbol/unwinder.h"

#include "base/error.h"

static int refuse(void)
{
    return psc_fail(ENOTSUP, "the minimal build cannot unwind stacks");
}

bool psc_can_unwind(void)
{
    return false;
}

uint64_t psc_unwinder_register_mask(void)
{
    return 0;
}

struct psc_unwinder *psc_unwinder_new(void)
{
    refuse();
    return NULL;
}

void psc_unwinder_free(struct psc_unwinder *unwinder)
{
    (void)unwinder;
}

int psc_unwinder_add_mapping(struct psc_unwinder *unwinder, const psc_mapping *mapping)
{
    (void)unwinder, (void)mapping;
    return refuse();
}

int psc_unwinder_add_task(struct psc_unwinder *unwinder, const psc_task *task)
{
    (void)unwinder, (void)task;
    return refuse();
}

/* NOLINTBEGIN(readability-non-const-parameter): the full build writes there */
int psc_unwinder_unwind(struct psc_unwinder *unwinder, const struct psc_unwind_input *input,
                        uint64_t *addresses, size_t capacity)
{
    (void)unwinder, (void)input, (void)addresses, (void)capacity;
    return refuse();
}
/* NOLINTEND(readability-non-const-parameter) */
