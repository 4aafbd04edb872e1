/* Any bytes as a recording, through a profile to every format. */
#include <perfscope/perfscope.h>

#include <stdlib.h>

static void write_everything(const psc_recording *recording, bool by_command, FILE *out)
{
    /* Neither place holds anything, so that the result does not depend on the machine's files. */
    const psc_symbols_options *symbols =
        PSC_OPTS(psc_symbols_options, .symfs = "/proc/self/fdinfo", .kallsyms = "/dev/null");
    psc_profile *profile = psc_profile_new(
        recording, PSC_OPTS(psc_profile_options, .symbols = symbols, .by_command = by_command));
    for (psc_format format = PSC_FORMAT_TABLE; profile && format <= PSC_FORMAT_HTML; format++) {
        if (psc_profile_write(profile, out, PSC_OPTS(psc_output, .format = format)) < 0)
            abort();
    }
    psc_profile_free(profile);

    psc_annotation *annotation = psc_annotation_new(
        recording, PSC_OPTS(psc_annotation_options, .pass = PSC_OPTS(psc_pass_options, .symbols = symbols)));
    for (psc_format format = PSC_FORMAT_TABLE; annotation && format <= PSC_FORMAT_JSON; format++) {
        if (psc_annotation_write(annotation, out, PSC_OPTS(psc_output, .format = format)) < 0)
            abort();
    }
    psc_annotation_free(annotation);

    /* libtraceevent, which prints the field trace, does not stand damaged formats. */
    const unsigned kinds = PSC_RECORD_CONTEXT_SWITCH | PSC_RECORD_TASK | PSC_RECORD_MAPPING | PSC_RECORD_LOSS;
    psc_recording_write_script(recording, out,
                               PSC_OPTS(psc_script_options,
                                        .pass = PSC_OPTS(psc_pass_options, .symbols = symbols),
                                        .fields = "-trace,+misc", .kinds = kinds, .header = true));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *in = fmemopen((void *)(uintptr_t)data, size, "r"), *out = fopen("/dev/null", "we");
    if (!in || !out)
        abort();
    psc_recording *recording =
        psc_recording_read(in, PSC_OPTS(psc_recording_options, .max_decompressed_size = 1 << 20));
    if (recording)
        write_everything(recording, size / 8 % 2, out);
    psc_recording_free(recording);
    fclose(in);
    fclose(out);
    return 0;
}
