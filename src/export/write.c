#include "export/write.h"

#include "base/quote.h"
#include "pass/columns.h"
#include "perfdata/perfdata.h"
#include "recording/fields.h"

static int write_csv(const psc_recording *recording, FILE *out, const psc_output *output)
{
    const uint64_t values = output->values ? output->values : psc_recording_describe(recording)->values;
    if (values & ~PSC_ALL_VALUES)
        return psc_fail(EINVAL, "cannot write the sample values 0x%lx: this library does not know them",
                        values & ~PSC_ALL_VALUES);
    if (values & PSC_PROVIDED_VALUES)
        return psc_write_provided_csv(recording, out, output, values);
    return psc_csv_write(recording, out, output, NULL, 0);
}

int psc_recording_write(const psc_recording *recording, FILE *out, const psc_output *output)
{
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
        return write_csv(recording, out, &options);
    case PSC_FORMAT_PERF_DATA:
        return psc_perfdata_write(recording, out, &options);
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
