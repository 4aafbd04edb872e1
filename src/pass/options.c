#include "pass/options.h"

#include "base/error.h"
#include "base/options.h"

int psc_pass_settings_of_profile(struct psc_pass_settings *settings, const psc_profile_options *profile)
{
    psc_pass_options *pass = &settings->pass;
    if (psc_options_read(pass, profile->pass) < 0 ||
        psc_options_read(&settings->symbols, profile->symbols ? profile->symbols : pass->symbols) < 0)
        return psc_negative_errno();
    pass->symbols = &settings->symbols;
    if (profile->event)
        pass->event = profile->event;
    if (profile->label)
        pass->label = profile->label;
    if (profile->progress) {
        pass->progress = profile->progress;
        pass->progress_context = profile->progress_context;
    }
    return 0;
}

int psc_pass_settings_of_output(struct psc_pass_settings *settings, const psc_output *output)
{
    psc_profile_options profile;
    if (psc_options_read(&profile, output->profile) < 0)
        return psc_negative_errno();
    if (output->pass)
        profile.pass = output->pass;
    const int error = psc_pass_settings_of_profile(settings, &profile);
    if (!settings->pass.event)
        settings->pass.event = output->select;
    if (!settings->pass.progress) {
        settings->pass.progress = output->progress;
        settings->pass.progress_context = output->progress_context;
    }
    return error;
}
