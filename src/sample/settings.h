/* A sampler's options, checked and in the kernel's terms. */
#ifndef PSC_SAMPLE_SETTINGS_H
#define PSC_SAMPLE_SETTINGS_H

#include "event/event.h"

#include <perfscope/sampler.h>

struct psc_sample_settings {
    psc_sampler_options options; /* of its strings only `path` is kept, made absolute */
    uint64_t implied_values;
    uint64_t user_registers, kernel_registers, branch_filter;
    uint64_t general_registers; /* all that the host can sample */
    clockid_t clock;
    struct psc_name_list counters;
};

int psc_settings_read(struct psc_sample_settings *settings, const psc_sampler_options *given,
                      const psc_catalog *catalog);
void psc_settings_release(struct psc_sample_settings *settings);

/* Whether callchains are to come from a copy of the stack, which is unwound at once and not kept. */
bool psc_settings_unwinds(const struct psc_sample_settings *settings, uint64_t values);

#endif
