/* A flame graph as a plain SVG picture, without script, so that it shows wherever an image does. */
#include "base/quote.h"
#include "export/flame_boxes.h"
#include "export/profile.h"

#include <inttypes.h>
#include <string.h>

static double width_of(const struct psc_event_profile *event, uint64_t weight)
{
    return PSC_FLAME_SPAN * psc_share(weight, event->summary.weight);
}

static bool is_drawn(const struct psc_event_profile *event, const struct psc_call *call)
{
    return width_of(event, call->total) >= PSC_FLAME_NARROWEST;
}

static size_t height_of(const struct psc_event_profile *event)
{
    size_t rows = 0;
    PSC_EACH (call, &event->tree.calls) {
        if (is_drawn(event, call) && call->depth >= rows)
            rows = call->depth + 1;
    }
    return PSC_FLAME_CAPTION + rows * PSC_FLAME_ROW + PSC_FLAME_MARGIN;
}

/* The kernel is blue, libraries are yellow, programs orange, and what has no name grey. */
static void write_colour(struct psc_text *text, const psc_function *function)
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

static void write_box(struct psc_text *text, const struct psc_event_profile *event,
                      const struct psc_call *call, double x, size_t y)
{
    const char *name = call->function ? call->function->name : "all";
    const struct psc_flame_box box = {x, width_of(event, call->total), y};
    psc_text_string(text, "<g><title>");
    psc_xml_string(text, name);
    psc_text_printf(text, " (%" PRIu64 " sample%s, %.2f%%)</title>", call->total_samples,
                    call->total_samples == 1 ? "" : "s", 100 * psc_share(call->total, event->summary.weight));
    psc_flame_begin_rectangle(text, box);
    write_colour(text, call->function);
    psc_flame_end_box(text, box, name);
}

static int write_graph(struct psc_text *text, const struct psc_event_profile *event, size_t top)
{
    uint64_t *next_start =
        psc_calloc(event->tree.max_depth + 2, sizeof *next_start); /* in each row, as a weight */
    if (!next_start)
        return -ENOMEM;
    psc_flame_begin_caption(text, top);
    psc_xml_string(text, event->summary.name);
    psc_text_printf(text, ": %" PRIu64 " samples, weighed in %s%s</text>\n", event->summary.samples,
                    event->summary.unit, event->summary.user_only ? ", user space only" : "");

    const size_t bottom = top + height_of(event) - PSC_FLAME_MARGIN;
    PSC_EACH (call, &event->tree.calls) {
        const uint64_t start = next_start[call->depth + 1] = next_start[call->depth];
        next_start[call->depth] += call->total;
        if (is_drawn(event, call))
            write_box(text, event, call, (double)PSC_FLAME_MARGIN + width_of(event, start),
                      bottom - (call->depth + 1) * PSC_FLAME_ROW);
    }
    free(next_start);
    return 0;
}

int psc_write_flame_graph(const struct psc_profile_view *view, struct psc_text *text,
                          const psc_output *output)
{
    size_t height = PSC_FLAME_TITLE + (view->count ? 0 : PSC_FLAME_MARGIN);
    PSC_EACH (event, view)
        height += height_of(event);
    psc_flame_begin_picture(text, height, output->title ? output->title : "Flame graph");
    psc_text_string(text, view->count ? "</text>\n" : ": no samples</text>\n");

    size_t top = PSC_FLAME_TITLE;
    PSC_EACH (event, view) {
        if (write_graph(text, event, top) < 0)
            return -ENOMEM;
        top += height_of(event);
    }
    psc_text_string(text, "</svg>\n");
    return 0;
}
