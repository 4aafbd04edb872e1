/* Putting the page together: its template, and the data that goes into the slots. */
#include "export/page.h"

#include "base/guard.h"

#include <string.h>

static const char page_html[] = {
#include "page.html.inc"
};
static const char page_style[] = {
#include "page.css.inc"
};
static const char page_script[] = {
#include "page.js.inc"
};

struct page {
    const psc_output *output;
    const struct psc_memory_view *memory; /* may be NULL */
    struct psc_history history;           /* without a profile, zero */
    size_t next_counted;                  /* of the memory report's samples */
};

/* 0 for a sample that the memory report did not count; else its outcome and whether it waited, plus 1. */
static uint32_t memory_tag_of(void *context, const psc_sample *sample)
{
    struct page *page = context;
    const psc_memory_report *report = page->memory->report;
    const struct psc_counted_sample *counted = report->counted.items;
    size_t *next = &page->next_counted;
    while (*next < report->counted.count && counted[*next].time < sample->timestamp)
        ++*next;
    if (*next == report->counted.count || counted[*next].time != sample->timestamp ||
        counted[*next].thread_id != sample->thread_id)
        return 0;
    counted += (*next)++;
    return 2U * counted->outcome + counted->is_waiting + 1;
}

static void write_outcomes(struct psc_json *json, const psc_memory_report *report)
{
    psc_json_begin_array(json, "outcomes", PSC_JSON_DENSE);
    PSC_EACH (outcome, &report->outcomes) {
        psc_json_begin_object(json, NULL, PSC_JSON_DENSE);
        psc_json_put_string(json, "type", outcome->type ? outcome->type->name : NULL);
        psc_json_put_unsigned(json, "offset", outcome->field ? outcome->field->offset : 0);
        psc_json_put_string(json, "cause", outcome->cause);
        psc_json_put_string(json, "function", outcome->source->function);
        psc_json_put_string(json, "inlined-into", outcome->source->inlined_into);
        psc_json_put_string(json, "module", outcome->source->module);
        psc_json_put_string(json, "file", outcome->source->file);
        psc_json_put_unsigned(json, "line", outcome->source->line);
        psc_json_end(json);
    }
    psc_json_end(json);
}

static int write_profile(const struct page *page, struct psc_text *text)
{
    struct psc_json json = {.text = text};
    psc_text_string(text, "<script type=\"application/json\" id=\"profile-data\">");
    psc_json_begin_object(&json, NULL, PSC_JSON_DENSE);
    psc_write_history_members(&json, &page->history);
    const psc_memory_report *report = page->memory ? page->memory->report : NULL;
    if (report)
        write_outcomes(&json, report);
    int error = 0;
    if (page->output->embeds_source)
        error = psc_write_page_sources(&json, &page->history, report, page->output->source_directory);
    if (error)
        return error;
    psc_json_end(&json);
    psc_text_string(text, "</script>\n<script type=\"text/plain\" id=\"profile-columns\">");
    error = psc_write_history_columns(text, &page->history);
    psc_text_string(text, "</script>\n");
    return error;
}

static void write_memory(const struct psc_memory_view *memory, struct psc_text *text)
{
    psc_text_string(text, "<script type=\"application/json\" data-meaning=\"");
    psc_xml_string(text, psc_method_meaning(memory->report));
    psc_text_string(text, "\" data-verdict=\"");
    psc_memory_write_verdict(memory);
    psc_text_string(text, "\" id=\"memory-data\">");
    psc_memory_write_json(memory);
    psc_text_string(text, "</script>\n");
}

static bool is_slot(const char *slot, const char *name)
{
    return strncmp(slot, name, strlen(name)) == 0;
}

static int fill_slot(const struct page *page, const char *slot, struct psc_text *text)
{
    const char *usual_title = page->memory ? "Memory accesses" : "Profile";
    if (is_slot(slot, "{{title}}"))
        psc_xml_string(text, page->output->title ? page->output->title : usual_title);
    else if (is_slot(slot, "{{style}}"))
        psc_text_string(text, page_style);
    else if (is_slot(slot, "{{script}}"))
        psc_text_string(text, page_script);
    else if (is_slot(slot, "{{memory}}") && page->memory)
        write_memory(page->memory, text);
    else if (is_slot(slot, "{{profile}}") && page->history.profile)
        return write_profile(page, text);
    return 0;
}

static int fill_template(const struct page *page, struct psc_text *text)
{
    const char *rest = page_html;
    for (const char *slot; (slot = strstr(rest, "{{")); rest = slot + strcspn(slot, "}") + 2) {
        psc_text_bytes(text, rest, (size_t)(slot - rest));
        const int error = fill_slot(page, slot, text);
        if (error)
            return error;
    }
    psc_text_string(text, rest);
    return 0;
}

int psc_write_page(const struct psc_profile_view *profile, const struct psc_memory_view *memory,
                   const psc_output *output, struct psc_text *text)
{
    PSC_DEFER_CANCEL();
    struct page page = {.output = output, .memory = memory};
    if (profile)
        page.history = (struct psc_history){profile->profile, profile->items, profile->count,
                                            memory ? memory_tag_of : NULL, .tag_context = &page};
    int error = profile ? psc_history_read(&page.history) : 0;
    if (!error)
        error = fill_template(&page, text);
    psc_history_release(&page.history);
    return error;
}
