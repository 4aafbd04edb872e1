#include "annotate/annotation.h"

#include "base/options.h"
#include "base/strset.h"

enum { DEFAULT_MAX_FUNCTIONS = 5 };

_Static_assert(sizeof(psc_annotation_options) == 40, "options have no implicit padding");

static int add_events(psc_annotation *annotation, const psc_recording *recording)
{
    struct psc_strset names = {0};
    const psc_recorded_event *event;
    const size_t count = psc_recording_describe(recording)->event_count;
    int error =
        (annotation->event_indexes = psc_calloc(count, sizeof *annotation->event_indexes)) ? 0 : -ENOMEM;
    for (size_t i = 0; !error && (event = psc_recording_event(recording, i)); i++) {
        const int64_t index = psc_strset_add(&names, event->name);
        annotation->event_indexes[i] = (uint32_t)index;
        if (index < 0)
            error = (int)index;
        else if ((size_t)index == annotation->events.count)
            error = psc_array_push(&annotation->events, (struct psc_annotated_event){.recorded = event});
    }
    psc_strset_release(&names);
    return error;
}

static int fill(psc_annotation *annotation, const psc_recording *recording)
{
    const struct psc_pass_needs needs = {
        .kinds = PSC_RECORD_SAMPLE, .values = UINT64_MAX, .has_resolver = true};
    if (!(annotation->pass = psc_pass_new(recording, annotation->options.pass, &needs)))
        return psc_negative_errno();
    int error = add_events(annotation, recording);
    if (error || (error = psc_annotation_rank(annotation)) || (error = psc_pass_rewind(annotation->pass)) ||
        (error = psc_annotation_list_instructions(annotation)))
        return error;
    PSC_EACH (function, &annotation->functions)
        if ((error = psc_annotation_sum_lines(function)))
            return error;
    if (!annotation->options.exclude_source && (error = psc_annotation_read_source(annotation)))
        return error;
    return psc_pass_warnings(annotation->pass, &annotation->warnings);
}

psc_annotation *psc_annotation_new(const psc_recording *recording, const psc_annotation_options *options)
{
    if (!recording)
        return psc_fail_null(EINVAL, "cannot annotate a recording: it is NULL");
    psc_annotation *annotation = psc_calloc(1, sizeof *annotation);
    if (!annotation)
        return NULL;
    int error = psc_options_read(&annotation->options, options);
    if (!annotation->options.max_functions)
        annotation->options.max_functions = DEFAULT_MAX_FUNCTIONS;
    if (!error && !(error = fill(annotation, recording)))
        return annotation;
    psc_annotation_free(annotation);
    errno = -error;
    return NULL;
}

void psc_annotation_free(psc_annotation *annotation)
{
    if (!annotation)
        return;
    PSC_EACH (function, &annotation->functions) {
        PSC_EACH (line, &function->lines)
            psc_array_release(&line->fields);
        psc_array_release(&function->lines);
        psc_array_release(&function->instructions);
    }
    PSC_EACH (event, &annotation->events)
        psc_array_release(&event->chosen);
    psc_array_release(&annotation->functions);
    psc_array_release(&annotation->events);
    free(annotation->event_indexes);
    psc_map_release(&annotation->function_index);
    psc_warnings_release(&annotation->warnings);
    psc_pass_free(annotation->pass);
    free(annotation);
}

const char *psc_annotation_warning(const psc_annotation *annotation, size_t index)
{
    return annotation ? psc_warnings_at(&annotation->warnings, index) : NULL;
}

size_t psc_annotation_warning_count(const psc_annotation *annotation)
{
    return annotation ? annotation->warnings.count : 0;
}
