#include "export/tracepoints.h"

#include "base/quote.h"
#include "export/tracepoint_format.h"
#include "recording/recording.h"

#include <pthread.h>
#include <traceevent/event-parse.h>

/* libtraceevent trusts the offsets and lengths in formats and data, so it gets a copy with room for any. */
enum { COPY_SIZE = 4 << 16 };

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

/* An event with damaged fields has no format. With a damaged print format, its fields print by name. */
static void take_formats(struct tep_handle *formats, struct psc_span *data, const char *system)
{
    for (uint32_t count = take_u32(data); count && !data->is_overrun; count--) {
        const uint64_t size = take_u64(data);
        const uint8_t *bytes = take_array(data, size, 1);
        char *format = bytes && system ? strndup((const char *)bytes, size) : NULL;
        const size_t length = format ? psc_sound_format_length(format) : 0;
        if (length)
            tep_parse_event(formats, format, length, system);
        free(format);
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

/* The argument that says how many elements `__print_hex()` or `__print_array()` prints, or NULL. */
static const struct tep_print_arg *count_of(const struct tep_print_arg *argument)
{
    if (argument->type == TEP_PRINT_HEX || argument->type == TEP_PRINT_HEX_STR)
        return argument->hex.size;
    return argument->type == TEP_PRINT_INT_ARRAY ? argument->int_array.count : NULL;
}

static bool do_arrays_fit(struct tep_event *event, const struct tep_record *record)
{
    for (const struct tep_print_arg *argument = event->print_fmt.args; argument; argument = argument->next) {
        const struct tep_print_arg *count = count_of(argument);
        unsigned long long value;
        if (count && count->type == TEP_PRINT_FIELD &&
            tep_read_number_field(tep_find_any_field(event, count->field.name), record->data, &value) == 0 &&
            value > (unsigned)record->size)
            return false;
    }
    return true;
}

int psc_tracepoint_write(struct psc_tracepoints *tracepoints, struct psc_text *text, uint64_t id,
                         psc_bytes raw)
{
    struct tep_event *event = raw.size >= sizeof(uint16_t) && load_u16(raw.data) == id
                                  ? tep_find_event(tracepoints->formats, (int)id)
                                  : NULL;
    if (!event) {
        psc_text_string(text, "[this tracepoint's format is missing or damaged]");
        return 0;
    }
    memcpy(tracepoints->copy, raw.data, raw.size);
    struct tep_record record = {.data = tracepoints->copy, .size = (int)raw.size};
    struct trace_seq *line = &tracepoints->line;
    trace_seq_reset(line);
    if (((unsigned)event->flags & TEP_EVENT_FL_FAILED) || do_arrays_fit(event, &record))
        tep_print_event(tracepoints->formats, line, &record, "%s", TEP_PRINT_INFO);
    else
        trace_seq_puts(line, "[damaged: an array is longer than its sample]");
    trace_seq_terminate(line);
    memset(tracepoints->copy, 0, raw.size);
    if (line->state != TRACE_SEQ__GOOD)
        return psc_fail_memory();
    psc_plain_string(text, line->buffer);
    return 0;
}
