/* The lines of samples in `perf script`, and the pass that gives them. */
#include "export/script.h"

#include "base/guard.h"
#include "base/options.h"
#include "export/tracepoints.h"
#include "recording/cursor.h"
#include "recording/fields.h"

#include <inttypes.h>

enum {
    SHOWN_KINDS = PSC_RECORD_CONTEXT_SWITCH | PSC_RECORD_TASK | PSC_RECORD_MAPPING | PSC_RECORD_LOSS,
};

static void write_registers(struct psc_text *text, const psc_registers *registers)
{
    if (!registers)
        return;
    psc_text_string(text, registers->is_32_bit ? " ABI:1 " : " ABI:2 ");
    for (uint64_t mask = registers->mask; mask; mask &= mask - 1) {
        const unsigned number = (unsigned)__builtin_ctzll(mask);
        const char *known = psc_register_name(registers->architecture, number);
        char name[PSC_NUMBER_SIZE];
        psc_snprintf(name, sizeof name, "%s", known ? known : "unknown");
        for (char *at = name; known && *at && registers->architecture == PSC_ARCHITECTURE_X86; at++)
            *at = (char)(*at >= 'a' ? *at - 'a' + 'A' : *at);
        psc_text_printf(text, "%5s:0x%" PRIx64 " ", name, registers->values[number]);
    }
}

static void write_page_size(struct psc_text *text, uint64_t size)
{
    const char *unit = "BKMG";
    for (; size >= 2048 && unit[1]; unit++)
        size /= 1024;
    if (size)
        psc_text_printf(text, " %" PRIu64 "%c", size, *unit);
    else
        psc_text_string(text, " N/A");
}

static void write_event_name(struct psc_script *script, const char *name)
{
    psc_text_repeat(script->text, ' ', script->event_width - strlen(name));
    psc_plain_string(script->text, name);
    psc_text_string(script->text, ": ");
}

static int write_data(struct psc_script *script, const psc_sample *sample)
{
    const unsigned fields = script->fields;
    int error = 0;
    if (fields & SCRIPT_TRACE && sample->raw)
        error = psc_tracepoint_write(script->tracepoints, script->text,
                                     psc_recording_attr(script->recording, sample->event_index)->config,
                                     *sample->raw);
    if (!error && fields & SCRIPT_ADDR)
        error = psc_script_write_address(script, sample);
    if (fields & SCRIPT_DATA_SRC)
        psc_script_write_data_source(script, psc_pass_cursor(script->pass)->decoder.data_source);
    if (fields & SCRIPT_WEIGHT)
        psc_text_printf(script->text, "%16" PRIu64, sample->weight);
    if (fields & SCRIPT_INS_LAT)
        psc_text_printf(script->text, "%16" PRIu16, sample->weight2);
    return error;
}

static int write_line(struct psc_script *script, const psc_sample *sample)
{
    const unsigned fields = script->fields = script->event_fields[sample->event_index];
    struct psc_text *text = script->text;
    if (!fields)
        return 0;
    psc_script_write_start(script, sample);
    if (fields & SCRIPT_PERIOD)
        psc_text_printf(text, "%10" PRIu64 " ", sample->period);
    if (fields & SCRIPT_EVENT)
        write_event_name(script, sample->event_name);
    int error = write_data(script, sample);
    if (!error && fields & SCRIPT_IP)
        error = psc_script_write_ip(script, sample);
    write_registers(text, fields & SCRIPT_IREGS ? sample->kernel_registers : NULL);
    write_registers(text, fields & SCRIPT_UREGS ? sample->user_registers : NULL);
    if (!error && fields & (SCRIPT_BRSTACK | SCRIPT_BRSTACKSYM))
        error = psc_script_write_branches(script, sample);
    if (fields & SCRIPT_PHYS_ADDR)
        psc_text_printf(text, "%16" PRIx64, sample->physical_memory_address);
    if (fields & SCRIPT_DATA_PAGE_SIZE)
        write_page_size(text, sample->data_page_size);
    if (fields & SCRIPT_CODE_PAGE_SIZE)
        write_page_size(text, sample->code_page_size);
    psc_text_char(text, '\n');
    return error;
}

struct count_key {
    const struct psc_script_count *counts;
    struct psc_script_count wanted;
};

static bool is_count(const void *key, uint32_t index)
{
    const struct count_key *both = key;
    return both->counts[index].id == both->wanted.id && both->counts[index].thread == both->wanted.thread;
}

/* How much a counter rose since its last reading. Each thread that inherits an event counts by itself. */
static int take_increase(struct psc_script *script, const struct psc_member_count *member, pid_t thread,
                         uint64_t *increase)
{
    const struct count_key key = {script->counts.items,
                                  {.id = member->id, .thread = member->event->attr.inherit ? thread : 0}};
    const uint32_t hash = psc_hash_u64(key.wanted.id, (uint32_t)key.wanted.thread);
    size_t index = psc_map_find(&script->count_index, hash, is_count, &key);
    if (index == PSC_MAP_NONE) {
        index = script->counts.count;
        if (psc_array_push(&script->counts, key.wanted) < 0 ||
            psc_map_add(&script->count_index, hash, index) < 0)
            return -ENOMEM;
    }
    uint64_t *last = &script->counts.items[index].count;
    *increase = member->count >= *last ? member->count - *last : member->count;
    *last = member->count;
    return 0;
}

/* Where counters were read into a sample, each that rose gets a line, with its increase as the period. */
static int write_sample(struct psc_script *script, const psc_sample *sample)
{
    const bool is_accepted = psc_pass_accepts(script->pass, sample);
    const struct perf_event_attr *attr = psc_recording_attr(script->recording, sample->event_index);
    if (!(attr->sample_type & PERF_SAMPLE_READ) || !(attr->read_format & PERF_FORMAT_ID))
        return is_accepted ? write_line(script, sample) : 0;

    const struct psc_record *stored = psc_cursor_record(psc_pass_cursor(script->pass));
    struct psc_member_count member;
    int error = 0;
    for (size_t i = 0; !error && psc_record_member_count(script->recording, stored, i, &member); i++) {
        psc_sample line = *sample;
        if (!member.event || (error = take_increase(script, &member, sample->thread_id, &line.period)))
            continue;
        line.event_index = member.event->index;
        line.event_name = member.event->name;
        if (is_accepted && line.period)
            error = write_line(script, &line);
    }
    return error;
}

static int write_lines(struct psc_script *script)
{
    if (script->options.header)
        psc_script_write_header(script);
    int error = 0;
    for (const psc_sample *record;
         !error && !script->text->error && (record = psc_pass_next(script->pass));) {
        if (record->kind == PSC_RECORD_SAMPLE)
            error = write_sample(script, record);
        else if (psc_pass_accepts(script->pass, record))
            psc_script_write_record(script, record);
    }
    return error;
}

static int open_pass(struct psc_script *script, unsigned fields)
{
    psc_pass_options pass;
    psc_symbols_options symbols;
    if (psc_options_read(&pass, script->options.pass) < 0 || psc_options_read(&symbols, pass.symbols) < 0)
        return psc_negative_errno();
    pass.symbols = &symbols;
    symbols.exclude_lines = !(fields & SCRIPT_SRCLINE);
    symbols.inlined_frames |= (script->recording->facts.available & PSC_USER_STACK) != 0;
    symbols.inlined_frames &= fields & SCRIPT_CALLCHAIN && !script->options.exclude_inlined;
    const struct psc_pass_needs needs = {
        .kinds = PSC_RECORD_SAMPLE | script->options.kinds, .values = PSC_ALL_VALUES, .has_resolver = true};
    if (!(script->pass = psc_pass_new(script->recording, &pass, &needs)))
        return psc_negative_errno();
    psc_pass_give_rejected(script->pass); /* their counters rise too */
    script->resolver = psc_pass_resolver(script->pass);
    return 0;
}

static int prepare(struct psc_script *script)
{
    if (script->options.kinds & ~(unsigned)SHOWN_KINDS ||
        (unsigned)script->options.time > PSC_SCRIPT_TIME_DELTA)
        return psc_fail(EINVAL, "the kinds of record or the kind of time are none that a script has");
    int error = psc_script_choose_fields(script);
    if (error)
        return error;
    unsigned fields = 0;
    PSC_EACH (event, &script->recording->events) {
        fields |= script->event_fields[event->index];
        if (strlen(event->name) > script->event_width)
            script->event_width = strlen(event->name);
    }
    error = open_pass(script, fields);
    if (!error && fields & SCRIPT_TRACE &&
        !(script->tracepoints = psc_tracepoints_new(script->recording, script->resolver)))
        return psc_negative_errno();
    return error;
}

/* The lines before damage in the recording are whole, and are written. */
static int write_script(struct psc_script *script, FILE *out)
{
    if (!(script->text = psc_text_new(out)))
        return psc_negative_errno();
    int error = write_lines(script);
    if (error) {
        psc_text_abandon(script->text);
        return error;
    }
    if ((error = psc_text_finish(script->text)) || (error = psc_pass_error(script->pass)))
        return error;
    return psc_pass_tell_warnings(script->pass, script->options.warn, script->options.warn_context);
}

int psc_recording_write_script(const psc_recording *recording, FILE *out, const psc_script_options *options)
{
    PSC_DEFER_CANCEL();
    if (!recording || !out)
        return psc_fail(EINVAL, "cannot write a script: the %s is NULL", recording ? "stream" : "recording");
    struct psc_script script = {.recording = recording};
    int error = psc_options_read(&script.options, options);
    if (!error && !(error = prepare(&script)))
        error = write_script(&script, out);
    psc_tracepoints_free(script.tracepoints);
    psc_pass_free(script.pass);
    psc_array_release(&script.counts);
    psc_map_release(&script.count_index);
    free(script.event_fields);
    return error;
}
