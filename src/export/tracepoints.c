#include "export/tracepoints.h"

#include "base/quote.h"
#include "recording/recording.h"

#include <pthread.h>
#include <traceevent/event-parse.h>

/* libtraceevent trusts the 16-bit offsets and lengths in the data, so it gets a copy with room for any. */
enum { COPY_SIZE = 3 << 16 };

struct psc_tracepoints {
    struct tep_handle *formats;
    struct trace_seq line;
    uint8_t copy[COPY_SIZE];
};

static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER; /* its parser's state is global */

static const char *take_name(struct psc_span *data)
{
    return take_string(data, data->at ? strnlen((const char *)data->at, span_size(data)) + 1 : 1);
}

/* A format that cannot be parsed leaves its event without one. */
static void take_formats(struct tep_handle *formats, struct psc_span *data, const char *system)
{
    for (uint32_t count = take_u32(data); count && !data->is_overrun; count--) {
        const uint64_t size = take_u64(data);
        const uint8_t *format = take_array(data, size, 1);
        if (format && system)
            tep_parse_event(formats, (const char *)format, size, system);
    }
}

/* The start of a trace-cmd file, as recording/tracing.c writes it. */
static void read_formats(struct tep_handle *formats, struct psc_span data)
{
    take_name(&data); /* the magic and the version */
    const uint8_t *order_and_size = take_array(&data, 2, 1);
    tep_set_long_size(formats, order_and_size && order_and_size[1] == 4 ? 4 : 8);
    take_u32(&data);              /* the page size */
    for (int i = 0; i < 2; i++) { /* header_page and header_event */
        take_name(&data);
        take_array(&data, take_u64(&data), 1);
    }
    take_formats(formats, &data, "ftrace");
    for (uint32_t systems = take_u32(&data); systems && !data.is_overrun; systems--)
        take_formats(formats, &data, take_name(&data));
}

static char *name_function(void *context, unsigned long long *address, char **module)
{
    struct psc_resolver *resolver = context;
    struct psc_code code;
    *module = NULL;
    if (psc_resolver_code(resolver, PSC_KERNEL_PROCESS, *address, &code) < 0 || !code.function)
        return NULL;
    *address = code.start;
    union {
        const char *given;
        char *taken; /* and only read */
    } name = {code.function};
    return name.taken;
}

struct psc_tracepoints *psc_tracepoints_new(const psc_recording *recording, struct psc_resolver *resolver)
{
    struct psc_tracepoints *tracepoints = psc_calloc(1, sizeof *tracepoints);
    if (!tracepoints)
        return NULL;
    trace_seq_init(&tracepoints->line);
    if (!(tracepoints->formats = tep_alloc()) ||
        tep_set_function_resolver(tracepoints->formats, name_function, resolver) < 0) {
        psc_tracepoints_free(tracepoints);
        return psc_fail_null(ENOMEM, "out of memory");
    }
    pthread_mutex_lock(&parser_lock);
    read_formats(tracepoints->formats, span_of(&recording->features[FEATURE_TRACING_DATA]));
    pthread_mutex_unlock(&parser_lock);
    return tracepoints;
}

void psc_tracepoints_free(struct psc_tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    trace_seq_destroy(&tracepoints->line);
    tep_free(tracepoints->formats);
    free(tracepoints);
}

int psc_tracepoint_write(struct psc_tracepoints *tracepoints, struct psc_text *text, uint64_t id,
                         psc_bytes raw)
{
    if (raw.size < sizeof(uint16_t) || load_u16(raw.data) != id ||
        !tep_find_event(tracepoints->formats, (int)id)) {
        psc_text_string(text, "[the recording lacks this tracepoint's format]");
        return 0;
    }
    memcpy(tracepoints->copy, raw.data, raw.size);
    struct tep_record record = {.data = tracepoints->copy, .size = (int)raw.size};
    struct trace_seq *line = &tracepoints->line;
    trace_seq_reset(line);
    tep_print_event(tracepoints->formats, line, &record, "%s", TEP_PRINT_INFO);
    trace_seq_terminate(line);
    memset(tracepoints->copy, 0, raw.size);
    if (line->state != TRACE_SEQ__GOOD)
        return psc_fail_memory();
    psc_plain_string(text, line->buffer);
    return 0;
}
