#include "sample/recorder.h"

#include "base/file.h"
#include "cache/keeper.h"
#include "perfdata/perfdata.h"
#include "recording/recording.h"
#include "sample/callchains.h"
#include "target/own_threads.h"

#include <sys/stat.h>

struct psc_recorder {
    const struct psc_sample_settings *settings;
    struct psc_builder *builder;
    struct psc_callchains *callchains; /* NULL unless it unwinds */
    struct psc_keeper *keeper;         /* NULL unless it caches binaries */
    uint64_t values;
};

/* By the end of exit(), the program has destroyed what its callback uses. */
static void call_back(void *context, const psc_sample *sample)
{
    const struct psc_recorder *recorder = context;
    const psc_sampler_options *options = &recorder->settings->options;
    if (!psc_process_is_exiting())
        options->callback(options->callback_context, sample);
}

static int rewrite(void *context, const psc_recording *recording, struct psc_record *record)
{
    const struct psc_recorder *recorder = context;
    const int error = recorder->keeper ? psc_keeper_see(recorder->keeper, recording, record) : 0;
    return error || !recorder->callchains ? error
                                          : psc_callchains_rewrite(recorder->callchains, recording, record);
}

static int open_output(struct psc_builder *builder, const psc_sampler_options *options)
{
    const struct psc_perfdata_options output = {
        .patience_ms = options->wait_for_reader ? 0 : PSC_PATIENCE_MS,
        .compression_level = options->compression_level,
        .keeps_old = options->keep_old_file,
    };
    if (options->path)
        return psc_perfdata_stream(builder, options->path, &output);
    return options->stream ? psc_perfdata_pipe(builder, options->stream, &output) : 0;
}

struct psc_recorder *psc_recorder_new(const psc_host *host, const struct psc_sample_settings *settings,
                                      uint64_t values)
{
    const psc_sampler_options *options = &settings->options;
    struct psc_recorder *recorder = psc_calloc(1, sizeof *recorder);
    if (!recorder)
        return NULL;
    recorder->settings = settings;
    recorder->values = values;
    if ((psc_settings_unwinds(settings, values) && !(recorder->callchains = psc_callchains_new())) ||
        (options->cache_binaries && !(recorder->keeper = psc_keeper_new()))) {
        psc_recorder_free(recorder);
        return NULL;
    }
    recorder->builder = psc_builder_new(&(struct psc_builder_options){
        .host = host,
        .values = values,
        .max_bytes = options->memory_limit,
        .discard = options->callback_only,
        .consume = options->callback ? call_back : NULL,
        .rewrite = recorder->callchains || recorder->keeper ? rewrite : NULL,
        .context = recorder,
        .kinds = PSC_RECORD_SAMPLE | PSC_RECORD_LOSS,
    });
    int error = recorder->builder ? psc_builder_add_memory_nodes(recorder->builder) : psc_negative_errno();
    if (!error)
        error = open_output(recorder->builder, options);
    if (!error)
        return recorder;
    psc_recorder_free(recorder);
    errno = -error;
    return NULL;
}

void psc_recorder_free(struct psc_recorder *recorder)
{
    if (!recorder)
        return;
    psc_builder_free(recorder->builder);
    psc_keeper_free(recorder->keeper);
    psc_callchains_free(recorder->callchains);
    free(recorder);
}

int psc_recorder_add_event(struct psc_recorder *recorder, const struct psc_builder_event *event)
{
    struct perf_event_attr attr = *event->attr;
    struct psc_builder_event stored = *event;
    stored.attr = &attr;
    const uint64_t kept =
        recorder->values & PSC_USER_REGISTERS ? attr.sample_regs_user & ~event->unwinding_registers : 0;
    const int error = recorder->callchains ? psc_callchains_add_event(recorder->callchains, &attr, kept) : 0;
    return error ? error : psc_builder_add_event(recorder->builder, &stored);
}

struct psc_builder *psc_recorder_builder(const struct psc_recorder *recorder)
{
    return recorder->builder;
}

/* Records that went into a file are read back. Those that went into a pipe are gone. */
static int cache_binaries(const struct psc_recorder *recorder, const psc_recording *recording)
{
    const char *path = recorder->settings->options.path;
    struct stat status;
    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return psc_keeper_finish(recorder->keeper, recording);
    psc_recording *stored = psc_recording_open(path);
    const int error = stored ? psc_keeper_finish(recorder->keeper, stored) : psc_negative_errno();
    psc_recording_free(stored);
    return error;
}

psc_recording *psc_recorder_finish(struct psc_recorder *recorder)
{
    psc_recording *recording = psc_builder_finish(recorder->builder);
    if (recording && recorder->keeper && cache_binaries(recorder, recording) < 0)
        psc_warn(&recording->warnings, "%s", psc_last_error()); /* the recording is whole even without this */
    return recording;
}
