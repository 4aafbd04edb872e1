/* The parts of an SVG flame graph. */
#ifndef PSC_EXPORT_FLAME_BOXES_H
#define PSC_EXPORT_FLAME_BOXES_H

#include "base/text.h"

enum {
    PSC_FLAME_WIDTH = 1000,
    PSC_FLAME_MARGIN = 12,
    PSC_FLAME_SPAN = PSC_FLAME_WIDTH - 2 * PSC_FLAME_MARGIN,
    PSC_FLAME_NARROWEST = 1,
    PSC_FLAME_ROW = 19,
    PSC_FLAME_TITLE = 30,
    PSC_FLAME_CAPTION = 28,
};

struct psc_flame_box {
    double x, width;
    size_t y;
};

/* These two leave a text element open. */
void psc_flame_begin_picture(struct psc_text *text, size_t height, const char *title);
void psc_flame_begin_caption(struct psc_text *text, size_t top);

/* Within a group. The colour goes between the two. */
void psc_flame_begin_rectangle(struct psc_text *text, struct psc_flame_box box);
void psc_flame_end_box(struct psc_text *text, struct psc_flame_box box, const char *name);

#endif
