/* The options of a pass, gathered from those of a profile or a writer. */
#ifndef PSC_PASS_OPTIONS_H
#define PSC_PASS_OPTIONS_H

#include <perfscope/profile.h>

/* A copy of the user's options. `pass.symbols` points to `symbols`, so that a reader can adjust both. */
struct psc_pass_settings {
    psc_pass_options pass;
    psc_symbols_options symbols;
};

/* `profile` and `output` have been through psc_options_read(). */
int psc_pass_settings_of_profile(struct psc_pass_settings *settings, const psc_profile_options *profile);
int psc_pass_settings_of_output(struct psc_pass_settings *settings, const psc_output *output);

#endif
