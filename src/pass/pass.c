#include "pass/internal.h"

#include "base/options.h"
#include "recording/cursor.h"

enum { CHANGE_KINDS = PSC_RECORD_MAPPING | PSC_RECORD_TASK };

static int open_cursor(struct psc_pass *pass)
{
    psc_cursor_free(pass->cursor);
    pass->held = pass->change = NULL;
    if (!(pass->cursor = psc_cursor_new(pass->recording)))
        return psc_negative_errno();
    psc_cursor_select(pass->cursor, pass->needs.kinds | (pass->resolver ? CHANGE_KINDS : PSC_RECORD_TASK));
    psc_cursor_limit(pass->cursor, pass->needs.values | pass->filter->values);
    psc_cursor_report_progress(pass->cursor, pass->progress, pass->progress_context);
    psc_pass_set_slice(pass, 0, UINT64_MAX);
    return 0;
}

static struct psc_pass *allocate(const psc_recording *recording, const struct psc_pass_needs *needs)
{
    struct psc_pass *pass = psc_calloc(1, sizeof *pass);
    if (pass)
        *pass = (struct psc_pass){
            .recording = psc_recording_retain(recording), .needs = *needs, .filter = &pass->own_filter};
    return pass;
}

/* Returns `pass`, or frees it after a failure. */
static struct psc_pass *start(struct psc_pass *pass, const struct psc_symbols_options *symbols)
{
    if (!pass->error && pass->needs.has_resolver &&
        !(pass->resolver = psc_resolver_calls.create(pass->recording, symbols)))
        pass->error = psc_negative_errno();
    const int error = pass->error ? pass->error : open_cursor(pass);
    if (!error)
        return pass;
    psc_pass_free(pass);
    errno = -error;
    return NULL;
}

struct psc_pass *psc_pass_new(const psc_recording *recording, const psc_pass_options *options,
                              const struct psc_pass_needs *needs)
{
    if (!recording)
        return psc_fail_null(EINVAL, "no recording was given");
    psc_pass_options chosen;
    struct psc_pass *pass = psc_options_read(&chosen, options) < 0 ? NULL : allocate(recording, needs);
    if (!pass)
        return NULL;
    pass->progress = chosen.progress;
    pass->progress_context = chosen.progress_context;
    pass->max_threads = chosen.max_threads;
    pass->error = psc_filter_init(&pass->own_filter, recording, &chosen);
    pass->needs.has_resolver |= chosen.modules || chosen.functions;
    return start(pass, chosen.symbols);
}

struct psc_pass *psc_pass_new_like(const struct psc_pass *pass, const struct psc_pass_needs *needs)
{
    struct psc_pass *helper = allocate(pass->recording, needs);
    if (!helper)
        return NULL;
    helper->filter = pass->filter;
    return start(helper, pass->resolver ? psc_resolver_calls.options(pass->resolver) : NULL);
}

struct psc_pass *psc_pass_new_helper(const struct psc_pass *pass)
{
    return psc_pass_new_like(pass, &pass->needs);
}

uint64_t psc_pass_filtered_values(const struct psc_pass *pass)
{
    return pass->filter->values;
}

void psc_pass_free(struct psc_pass *pass)
{
    if (!pass)
        return;
    psc_cursor_free(pass->cursor);
    if (pass->resolver)
        psc_resolver_calls.free(pass->resolver);
    psc_commands_release(&pass->commands);
    psc_strset_release(&pass->strings);
    psc_filter_release(&pass->own_filter);
    psc_warnings_release(&pass->helpers_warnings);
    psc_recording_free(pass->recording);
    free(pass);
}

void psc_pass_set_slice(struct psc_pass *pass, uint64_t first_time, uint64_t last_time)
{
    pass->first_time = first_time;
    pass->last_time = last_time;
    psc_cursor_skip_to(pass->cursor, first_time);
}

static int apply_change(struct psc_pass *pass)
{
    const psc_sample *record = pass->change;
    pass->change = NULL;
    if (record->kind == PSC_RECORD_TASK) {
        const char *name = record->task->name;
        if ((name && !(name = psc_pass_intern(pass, name))) ||
            psc_commands_update(&pass->commands, record->task, name) < 0)
            return -ENOMEM;
    }
    return pass->resolver ? psc_resolver_calls.update(pass->resolver, record) : 0;
}

static bool passes_filter(struct psc_pass *pass, const psc_sample *record)
{
    const struct psc_filter *filter = pass->filter;
    if (!psc_filter_accepts(filter, record,
                            filter->commands.count ? psc_pass_command(pass, record->thread_id) : NULL))
        return false;
    if (record->kind != PSC_RECORD_SAMPLE || !(filter->modules || filter->functions))
        return true;
    const psc_frame *frame = psc_resolver_calls.sampled_frame(pass->resolver, record);
    if (!frame)
        pass->error = psc_negative_errno();
    return frame && psc_filter_accepts_frame(filter, frame);
}

bool psc_pass_accepts(struct psc_pass *pass, const psc_sample *record)
{
    const bool is_accepted =
        !pass->filter->values || record->kind & CHANGE_KINDS || passes_filter(pass, record);
    pass->sample_count += is_accepted && record->kind == PSC_RECORD_SAMPLE;
    return is_accepted;
}

void psc_pass_give_rejected(struct psc_pass *pass)
{
    pass->gives_rejected = true;
}

const psc_sample *psc_pass_next(struct psc_pass *pass)
{
    while (!pass->error && !(pass->change && (pass->error = apply_change(pass)))) {
        const psc_sample *record = pass->held ? pass->held : psc_cursor_next(pass->cursor);
        if (!record) {
            pass->error = psc_cursor_error(pass->cursor);
            break;
        }
        const uint64_t time = psc_cursor_time(pass->cursor);
        pass->held = time > pass->last_time ? record : NULL;
        if (pass->held)
            break;
        if (record->kind & CHANGE_KINDS)
            pass->change = record;
        if (time >= pass->first_time && record->kind & pass->needs.kinds &&
            (pass->gives_rejected || psc_pass_accepts(pass, record)))
            return record;
    }
    return NULL;
}

int psc_pass_error(const struct psc_pass *pass)
{
    return pass->error;
}

int psc_pass_rewind(struct psc_pass *pass)
{
    psc_commands_release(&pass->commands);
    if (pass->resolver)
        psc_resolver_calls.rewind(pass->resolver);
    return pass->error = open_cursor(pass);
}

const psc_recording *psc_pass_recording(const struct psc_pass *pass)
{
    return pass->recording;
}

struct psc_resolver *psc_pass_resolver(const struct psc_pass *pass)
{
    return pass->resolver;
}

const psc_cursor *psc_pass_cursor(const struct psc_pass *pass)
{
    return pass->cursor;
}

const char *psc_pass_known_command(const struct psc_pass *pass, pid_t thread)
{
    return psc_commands_get(&pass->commands, thread);
}

const char *psc_pass_command(const struct psc_pass *pass, pid_t thread)
{
    const char *command = psc_commands_get(&pass->commands, thread);
    return command ? command : thread == 0 ? "[idle]" : "[unnamed]";
}

const char *psc_pass_intern(struct psc_pass *pass, const char *text)
{
    return psc_strset_intern(&pass->strings, text);
}

void psc_pass_widen_times(const struct psc_pass *pass, uint64_t *first_time, uint64_t *last_time)
{
    const struct psc_record_totals *totals = &pass->recording->totals;
    const psc_recording_facts *facts = &pass->recording->facts;
    if (pass->filter->values & ~(PSC_EVENT_NAME | PSC_LOGICAL_INSTRUCTION_POINTER) || !*last_time)
        return;
    *first_time =
        totals->first_time && totals->first_time < facts->first_time ? totals->first_time : facts->first_time;
    *last_time = totals->last_time > facts->last_time ? totals->last_time : facts->last_time;
}

static int warn_of_no_samples(const struct psc_pass *pass, struct psc_warnings *warnings)
{
    const psc_recording_facts *facts = psc_recording_describe(pass->recording);
    if (pass->sample_count || !facts->samples || !pass->filter->values ||
        !(pass->needs.kinds & PSC_RECORD_SAMPLE))
        return 0;
    if (pass->filter->values == PSC_LABEL)
        return psc_warn(warnings,
                        "no sample has that label; export --values label shows those that there are");
    if (pass->filter->values == PSC_LOGICAL_INSTRUCTION_POINTER)
        return psc_warn(warnings, "no sample is in that module or function; give names as report shows them");
    if (pass->filter->values == PSC_TIMESTAMP)
        return psc_warn(warnings, "no sample is in that span of time; they are from %.6f to %.6f seconds",
                        (double)facts->first_time / 1e9, (double)facts->last_time / 1e9);
    return psc_warn(
        warnings,
        "none of the %lu samples passes the filters; report --sort process,thread shows whose they are",
        facts->samples);
}

static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

int psc_pass_warnings(const struct psc_pass *pass, struct psc_warnings *warnings)
{
    const size_t before = warnings->count;
    if (psc_warnings_append(warnings, &pass->helpers_warnings) < 0 ||
        (pass->resolver && psc_warnings_append(warnings, psc_resolver_calls.warnings(pass->resolver)) < 0))
        return -ENOMEM;
    if (warnings->count > before) /* the order in which threads met the binaries is chance */
        qsort(warnings->items + before, warnings->count - before, sizeof *warnings->items, compare_strings);
    return warn_of_no_samples(pass, warnings);
}

int psc_pass_tell_warnings(const struct psc_pass *pass, psc_warning_fn *warn, void *context)
{
    struct psc_warnings warnings = {0};
    const int error = warn ? psc_pass_warnings(pass, &warnings) : 0;
    for (size_t i = 0; warn && !error && i < warnings.count; i++)
        warn(context, warnings.items[i]);
    psc_warnings_release(&warnings);
    return error;
}
