/* A flame graph as a plain SVG picture, without script, so that it shows wherever an image does. */
#include "base/quote.h"
#include "export/profile.h"

#include <inttypes.h>
#include <string.h>

enum { WIDTH = 1000, MARGIN = 12, ROW = 19, TITLE = 30, CAPTION = 28, MAX_LABEL = 160 };

static const double character_width = 6.7, narrowest_box = 1;

static double width_of(const struct psc_event_profile *event, uint64_t weight)
{
    return (WIDTH - 2 * MARGIN) * psc_share(weight, event->summary.weight);
}

static bool is_drawn(const struct psc_event_profile *event, const struct psc_call *call)
{
    return width_of(event, call->total) >= narrowest_box;
}

static size_t height_of(const struct psc_event_profile *event)
{
    size_t rows = 0;
    PSC_EACH (call, &event->tree.calls) {
        if (is_drawn(event, call) && call->depth >= rows)
            rows = call->depth + 1;
    }
    return CAPTION + rows * ROW + MARGIN;
}

/* The kernel is blue, libraries are yellow, programs orange, and what has no name grey. */
static void write_colour(struct text *text, const psc_function *function)
{
    static const uint8_t colours[][3] = {
        [CODE_PROGRAM] = {245, 150, 100}, [CODE_LIBRARY] = {240, 205, 110}, [CODE_KERNEL] = {140, 185, 235}};
    const enum psc_code_kind kind = function ? psc_code_kind(function) : CODE_NONE;
    if (kind == CODE_NONE || !function->has_name) {
        psc_text_string(text, "#d9dce1");
        return;
    }
    const uint8_t *base = colours[kind];
    const int shade = (int)(psc_hash_bytes(function->name, strlen(function->name)) % 30) - 15;
    psc_text_printf(text, "#%02x%02x%02x", base[0] + shade / 2, base[1] + shade, base[2] + shade);
    if (function->is_inlined)
        psc_text_string(text, "\" fill-opacity=\".6");
}

/* As much of `name` as fits in `room` characters. */
static void write_label(struct text *text, const char *name, size_t room)
{
    if (psc_plain_width(name) <= room) {
        psc_xml_string(text, name);
        return;
    }
    char start[MAX_LABEL];
    size_t size = room - 1 < sizeof start ? room - 1 : sizeof start - 1;
    while (size > 0 && (name[size] & 0xc0) == 0x80)
        size--;
    memcpy(start, name, size);
    start[size] = '\0';
    psc_xml_string(text, start);
    psc_text_string(text, "&#8230;");
}

static void write_box(struct text *text, const struct psc_event_profile *event, const struct psc_call *call,
                      double x, size_t y)
{
    const char *name = call->function ? call->function->name : "all";
    const double width = width_of(event, call->total);
    psc_text_string(text, "<g><title>");
    psc_xml_string(text, name);
    psc_text_printf(text,
                    " (%" PRIu64 " sample%s, %.2f%%)</title>"
                    "<rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"",
                    call->total_samples, call->total_samples == 1 ? "" : "s",
                    100 * psc_share(call->total, event->summary.weight), x, y,
                    width > 2 ? width - 0.8 : width, ROW - 1);
    write_colour(text, call->function);
    psc_text_string(text, "\"/>");
    if (width > 6 + 3 * character_width) {
        psc_text_printf(text, "<text x=\"%.2f\" y=\"%zu\">", x + 4, y + 13);
        write_label(text, name, (size_t)((width - 6) / character_width));
        psc_text_string(text, "</text>");
    }
    psc_text_string(text, "</g>\n");
}

static int write_graph(struct text *text, const struct psc_event_profile *event, size_t top)
{
    uint64_t *next_start =
        psc_calloc(event->tree.max_depth + 2, sizeof *next_start); /* in each row, as a weight */
    if (!next_start)
        return -ENOMEM;
    psc_text_printf(text, "<text x=\"%d\" y=\"%zu\" fill=\"#59636e\">", MARGIN, top + 18);
    psc_xml_string(text, event->summary.name);
    psc_text_printf(text, ": %" PRIu64 " samples, weighed in %s%s</text>\n", event->summary.samples,
                    event->summary.unit, event->summary.user_only ? ", user space only" : "");

    const size_t bottom = top + height_of(event) - MARGIN;
    PSC_EACH (call, &event->tree.calls) {
        const uint64_t start = next_start[call->depth + 1] = next_start[call->depth];
        next_start[call->depth] += call->total;
        if (is_drawn(event, call))
            write_box(text, event, call, (double)MARGIN + width_of(event, start),
                      bottom - (call->depth + 1) * ROW);
    }
    free(next_start);
    return 0;
}

int psc_write_flame_graph(const struct psc_profile_view *view, struct text *text, const psc_output *output)
{
    size_t height = TITLE + (view->count ? 0 : MARGIN);
    PSC_EACH (event, view)
        height += height_of(event);
    psc_text_printf(
        text,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 0 %d %zu\" "
        "font-family=\"ui-monospace, Menlo, Consolas, monospace\" font-size=\"11\" fill=\"#1f2328\">\n"
        "<rect width=\"100%%\" height=\"100%%\" rx=\"6\" fill=\"#fbfbfc\"/>\n"
        "<text x=\"%d\" y=\"26\" font-family=\"sans-serif\" font-size=\"16\" font-weight=\"bold\">",
        WIDTH, height, WIDTH, height, MARGIN);
    psc_xml_string(text, output->title ? output->title : "Flame graph");
    psc_text_string(text, view->count ? "</text>\n" : ": no samples</text>\n");

    size_t top = TITLE;
    PSC_EACH (event, view) {
        if (write_graph(text, event, top) < 0)
            return -ENOMEM;
        top += height_of(event);
    }
    psc_text_string(text, "</svg>\n");
    return 0;
}
