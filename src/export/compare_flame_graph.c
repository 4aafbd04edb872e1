/* A differential flame graph. A box is as wide as both sides together, so that what went away still shows. */
#include "export/compare.h"
#include "export/flame_boxes.h"

#include "base/quote.h"

#include <math.h>

static uint64_t weight_of(const struct psc_compared_call *call)
{
    return call->weights[PSC_BEFORE] + call->weights[PSC_AFTER];
}

static double width_of(const struct psc_compared_tree *tree, uint64_t weight)
{
    return PSC_FLAME_SPAN * (double)weight / (double)weight_of(tree->calls.items);
}

/* Red grew and blue shrank. Up to three standard deviations of sampling stay grey, since boxes are many. */
static void write_colour(struct psc_text *text, const struct psc_compared_call *call)
{
    const double balance =
        ((double)call->weights[PSC_AFTER] - (double)call->weights[PSC_BEFORE]) / (double)weight_of(call);
    if (fabs(balance) * sqrt((double)(call->samples[PSC_BEFORE] + call->samples[PSC_AFTER])) < 3) {
        psc_text_string(text, "#e3e5e8");
        return;
    }
    const int pale = 225 - (int)(120 * sqrt(fabs(balance)));
    psc_text_printf(text, "#%02x%02x%02x", balance > 0 ? 250 : pale, pale + (balance > 0 ? 0 : 20),
                    balance > 0 ? pale : 250);
}

static void write_box(struct psc_text *text, const struct psc_compared_call *call, struct psc_flame_box box)
{
    psc_text_string(text, "<g><title>");
    psc_xml_string(text, call->name);
    psc_text_printf(text, " (%ju samples before, %ju after", (uintmax_t)call->samples[PSC_BEFORE],
                    (uintmax_t)call->samples[PSC_AFTER]);
    if (call->weights[PSC_BEFORE])
        psc_text_printf(text, ", %+.1f%%",
                        100 * ((double)call->weights[PSC_AFTER] / (double)call->weights[PSC_BEFORE] - 1));
    psc_text_string(text, ")</title>");
    psc_flame_begin_rectangle(text, box);
    write_colour(text, call);
    psc_flame_end_box(text, box, call->name);
}

int psc_write_differential_flame_graph(const psc_comparison *comparison, struct psc_text *text,
                                       const psc_output *output)
{
    const struct psc_compared_tree *tree = &comparison->calls;
    if (tree->calls.count == 0)
        return psc_fail(EINVAL, "cannot draw a flame graph: only recordings have stacks");
    uint64_t *next_start =
        psc_calloc(tree->calls.count, sizeof *next_start); /* above each box, as a weight */
    if (!next_start)
        return -ENOMEM;
    size_t rows = 0;
    PSC_EACH (call, &tree->calls) {
        if (width_of(tree, weight_of(call)) >= PSC_FLAME_NARROWEST && call->depth >= rows)
            rows = call->depth + 1;
    }
    const size_t bottom = PSC_FLAME_TITLE + PSC_FLAME_CAPTION + rows * PSC_FLAME_ROW;
    psc_flame_begin_picture(text, bottom + PSC_FLAME_MARGIN, output->title ? output->title : "What changed");
    psc_text_string(text, "</text>\n");
    psc_flame_begin_caption(text, PSC_FLAME_TITLE);
    psc_text_string(text, "red grew, blue shrank, grey is within the noise of sampling; "
                          "the width is before and after together");
    psc_text_string(text,
                    tree->lacks_callers ? "; many stacks lack their outer callers</text>\n" : "</text>\n");
    for (size_t i = 0; i < tree->calls.count; i++) {
        const struct psc_compared_call *call = &tree->calls.items[i];
        if (call->depth) {
            next_start[i] = next_start[call->caller];
            next_start[call->caller] += weight_of(call);
        }
        const struct psc_flame_box box = {PSC_FLAME_MARGIN + width_of(tree, next_start[i]),
                                          width_of(tree, weight_of(call)),
                                          bottom - (call->depth + 1) * PSC_FLAME_ROW};
        if (box.width >= PSC_FLAME_NARROWEST)
            write_box(text, call, box);
    }
    free(next_start);
    psc_text_string(text, "</svg>\n");
    return 0;
}
