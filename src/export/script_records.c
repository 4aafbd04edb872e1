/* How each line of `perf script` starts, the lines of records other than samples, and the header. */
#include "export/script.h"

#include "recording/cursor.h"

#include <inttypes.h>
#include <sys/mman.h>

static void write_command(struct psc_script *script, const psc_sample *record, pid_t thread)
{
    char number[PSC_NUMBER_SIZE];
    const char *command = psc_pass_known_command(script->pass, thread);
    if (record->task && record->task->name && record->task->thread_id == thread)
        command = record->task->name; /* the pass takes it after this line */
    else if (record->task && record->task->change == PSC_TASK_FORK && record->task->thread_id == thread)
        command = psc_pass_known_command(script->pass, record->task->parent_thread_id);
    if (!command) {
        psc_snprintf(number, sizeof number, ":%d", thread);
        command = thread ? number : "swapper";
    }
    if (!(script->fields & SCRIPT_CALLCHAIN) && strlen(command) < 16)
        psc_text_repeat(script->text, ' ', 16 - strlen(command));
    psc_plain_string(script->text, command);
    psc_text_char(script->text, ' ');
}

static void write_misc(struct psc_text *text, const psc_sample *record)
{
    static const char *const modes[] = {"", "K", "U", "H", "G", "g"};
    const psc_context_switch *change = record->context_switch;
    const char *more = change && change->is_out ? change->is_preempt ? "Sp" : "S"
                       : record->task && record->task->change == PSC_TASK_EXEC         ? "E"
                       : record->mapping && !(record->mapping->protection & PROT_EXEC) ? "M"
                                                                                       : "";
    psc_text_printf(text, "%s%-*s", modes[record->mode], record->mode ? 5 : 6, more);
}

static void write_time(struct psc_script *script, uint64_t time)
{
    if (script->options.time) {
        const uint64_t origin = script->time_origin ? script->time_origin : time;
        script->time_origin = script->options.time == PSC_SCRIPT_TIME_DELTA ? time : origin;
        time = time > origin ? time - origin : 0;
    }
    const bool is_fine = script->options.nanoseconds;
    psc_text_printf(script->text, "%5" PRIu64 ".%0*" PRIu64 ": ", time / 1000000000, is_fine ? 9 : 6,
                    time % 1000000000 / (is_fine ? 1 : 1000));
}

/* A record that its recorder made up has the ids 0, and perf still takes the command from its contents. */
void psc_script_write_start(struct psc_script *script, const psc_sample *record)
{
    const unsigned fields = script->fields;
    const pid_t named = record->task      ? record->task->thread_id
                        : record->mapping ? record->mapping->thread_id
                                          : record->thread_id;
    if (fields & SCRIPT_COMM)
        write_command(script, record, named);
    if (fields & SCRIPT_PID && fields & SCRIPT_TID)
        psc_text_printf(script->text, "%5d/%-5d ", record->process_id, record->thread_id);
    else if (fields & (SCRIPT_PID | SCRIPT_TID))
        psc_text_printf(script->text, "%5d ", fields & SCRIPT_PID ? record->process_id : record->thread_id);
    if (fields & SCRIPT_CPU)
        psc_text_printf(script->text, "[%03d] ", (int)record->cpu_id);
    if (fields & SCRIPT_MISC)
        write_misc(script->text, record);
    if (fields & SCRIPT_TIME)
        write_time(script, record->timestamp);
}

static void write_switch(struct psc_text *text, const psc_context_switch *change, bool is_cpu_wide)
{
    psc_text_printf(text, "SWITCH%s %-11s", is_cpu_wide ? "_CPU_WIDE" : "",
                    change->is_in        ? "IN"
                    : change->is_preempt ? "OUT preempt"
                                         : "OUT");
    if (is_cpu_wide)
        psc_text_printf(text, "  %s pid/tid: %5d/%-5d", change->is_in ? "prev" : "next", change->process_id,
                        change->thread_id);
}

static void write_task(struct psc_text *text, const psc_task *task)
{
    if (!task->name) {
        psc_text_printf(text, "%s(%d:%d):(%d:%d)", task->change == PSC_TASK_FORK ? "FORK" : "EXIT",
                        task->process_id, task->thread_id, task->parent_process_id, task->parent_thread_id);
        return;
    }
    psc_text_string(text, task->change == PSC_TASK_EXEC ? "COMM exec: " : "COMM: ");
    psc_plain_string(text, task->name);
    psc_text_printf(text, ":%d/%d", task->process_id, task->thread_id);
}

static void write_mapping(struct psc_text *text, const psc_mapping *mapping, const struct psc_record *stored)
{
    const bool is_long = stored->type == PERF_RECORD_MMAP2;
    const uint32_t protection = mapping->protection;
    psc_text_printf(text, "MMAP%s %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, is_long ? "2" : "",
                    mapping->process_id, mapping->thread_id, mapping->address, mapping->length,
                    mapping->file_offset);
    if (is_long && psc_record_misc(stored) & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const struct psc_build_id id = psc_build_id(mapping->build_id, mapping->build_id_size);
        psc_text_printf(text, " <%s>", psc_build_id_text(&id).digits);
    } else if (is_long) {
        psc_text_printf(text, " %02x:%02x %" PRIu64 " %" PRIu64, mapping->device_major, mapping->device_minor,
                        mapping->inode, mapping->inode_generation);
    }
    if (is_long)
        psc_text_printf(text, "]: %c%c%c%c ", protection & PROT_READ ? 'r' : '-',
                        protection & PROT_WRITE ? 'w' : '-', protection & PROT_EXEC ? 'x' : '-',
                        mapping->flags & MAP_SHARED ? 's' : 'p');
    else
        psc_text_string(text, protection & PROT_EXEC ? "]: x " : "]: r ");
    psc_plain_string(text, mapping->path);
}

void psc_script_write_record(struct psc_script *script, const psc_sample *record)
{
    const struct psc_record *stored = psc_cursor_record(psc_pass_cursor(script->pass));
    if (record->loss && stored->type != PERF_RECORD_LOST)
        return;
    script->fields = script->event_fields[record->event_index];
    psc_script_write_start(script, record);
    psc_text_string(script->text, "PERF_RECORD_");
    if (record->context_switch)
        write_switch(script->text, record->context_switch, stored->type == PERF_RECORD_SWITCH_CPU_WIDE);
    else if (record->task)
        write_task(script->text, record->task);
    else if (record->mapping)
        write_mapping(script->text, record->mapping, stored);
    else if (record->loss)
        psc_text_printf(script->text, "LOST lost %" PRIu64, record->loss->count);
    psc_text_char(script->text, '\n');
}

static void write_fact(struct psc_text *text, const char *title, const char *fact)
{
    if (!fact || !*fact)
        return;
    psc_text_printf(text, "# %s", title);
    psc_plain_string(text, fact);
    psc_text_char(text, '\n');
}

void psc_script_write_header(struct psc_script *script)
{
    const psc_host_facts *host = psc_host_describe(psc_recording_host(script->recording));
    psc_text_string(script->text, "# ========\n");
    write_fact(script->text, "os release : ", host->kernel);
    write_fact(script->text, "arch : ", host->architecture);
    if (host->cpu_count > 0)
        psc_text_printf(script->text, "# nrcpus online : %" PRId32 "\n", host->cpu_count);
    write_fact(script->text, "cpudesc : ", host->cpu_name);
    PSC_EACH (event, &script->recording->events)
        write_fact(script->text, "event : name = ", event->name);
    psc_text_string(script->text, "# ========\n#\n");
}
