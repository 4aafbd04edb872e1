#include "export/write.h"

#include "base/guard.h"
#include "base/quote.h"
#include "export/sample_csv.h"
#include "export/sample_layout.h"
#include "perfdata/perfdata.h"
#include "recording/recording.h"

static bool is_csv(psc_format format)
{
    return format == PSC_FORMAT_DEFAULT || format == PSC_FORMAT_CSV;
}

static bool has_kernel_samples(const psc_recording *recording)
{
    PSC_EACH (event, &recording->events) {
        if (event->facts.samples && !event->facts.user_only)
            return true;
    }
    return false;
}

/* A profile shows kernel code that has no name by its address. */
static bool is_private(const psc_recording *recording, const psc_output *output)
{
    const uint64_t addresses =
        PSC_LOGICAL_INSTRUCTION_POINTER | PSC_CALLCHAIN | PSC_LOGICAL_MEMORY_ADDRESS | PSC_SYMBOL;
    const uint64_t secrets = PSC_USER_REGISTERS | PSC_KERNEL_REGISTERS | PSC_PHYSICAL_MEMORY_ADDRESS |
                             PSC_PHYSICAL_INSTRUCTION_POINTER;
    if (!is_csv(output->format))
        return output->format == PSC_FORMAT_PERF_DATA || has_kernel_samples(recording);
    const uint64_t values = psc_sample_layout_values(recording, output);
    return values & recording->facts.available & secrets ||
           (values & addresses && has_kernel_samples(recording));
}

mode_t psc_recording_export_mode(const psc_recording *recording, const psc_output *output)
{
    psc_output options;
    if (!recording || psc_output_read(&options, output) < 0)
        return 0600;
    return is_private(recording, &options) ? 0600 | recording->shared_mode : 0666;
}

static int write_perf_data(const psc_recording *recording, FILE *out, const psc_output *output)
{
    if (output->pass || output->select)
        return psc_fail(EINVAL, "perf.data is written whole; choose its samples with psc_recording_filter()");
    return psc_perfdata_write(recording, out, output);
}

int psc_recording_write(const psc_recording *recording, FILE *out, const psc_output *output)
{
    PSC_DEFER_CANCEL();
    if (!recording || !out)
        return psc_fail(EINVAL, "cannot write a recording: the %s is NULL",
                        recording ? "stream" : "recording");
    psc_output options;
    const int error = psc_output_read(&options, output);
    if (error)
        return error;

    switch (options.format) {
    case PSC_FORMAT_DEFAULT:
    case PSC_FORMAT_CSV:
        return psc_csv_write(recording, out, &options);
    case PSC_FORMAT_PERF_DATA:
        return write_perf_data(recording, out, &options);
    case PSC_FORMAT_FOLDED:
    case PSC_FORMAT_SVG:
    case PSC_FORMAT_PPROF:
    case PSC_FORMAT_HTML:
        return psc_write_analysis(recording, out, &options);
    default:
        return psc_fail(EINVAL,
                        "a recording can be written as CSV, perf.data, folded stacks, SVG, pprof or HTML");
    }
}
