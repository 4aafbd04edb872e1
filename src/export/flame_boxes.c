#include "export/flame_boxes.h"

#include "base/quote.h"

#include <string.h>

enum { MAX_LABEL = 160 };

static const double character_width = 6.7;

void psc_flame_begin_picture(struct psc_text *text, size_t height, const char *title)
{
    psc_text_printf(
        text,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 0 %d %zu\" "
        "font-family=\"ui-monospace, Menlo, Consolas, monospace\" font-size=\"11\" fill=\"#1f2328\">\n"
        "<rect width=\"100%%\" height=\"100%%\" rx=\"6\" fill=\"#fbfbfc\"/>\n"
        "<text x=\"%d\" y=\"26\" font-family=\"sans-serif\" font-size=\"16\" font-weight=\"bold\">",
        PSC_FLAME_WIDTH, height, PSC_FLAME_WIDTH, height, PSC_FLAME_MARGIN);
    psc_xml_string(text, title);
}

void psc_flame_begin_caption(struct psc_text *text, size_t top)
{
    psc_text_printf(text, "<text x=\"%d\" y=\"%zu\" fill=\"#59636e\">", PSC_FLAME_MARGIN, top + 18);
}

void psc_flame_begin_rectangle(struct psc_text *text, struct psc_flame_box box)
{
    psc_text_printf(text, "<rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"", box.x,
                    box.y, box.width > 2 ? box.width - 0.8 : box.width, PSC_FLAME_ROW - 1);
}

/* As much of `name` as fits in `room` characters. */
static void write_label(struct psc_text *text, const char *name, size_t room)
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

void psc_flame_end_box(struct psc_text *text, struct psc_flame_box box, const char *name)
{
    psc_text_string(text, "\"/>");
    if (box.width > 6 + 3 * character_width) {
        psc_text_printf(text, "<text x=\"%.2f\" y=\"%zu\">", box.x + 4, box.y + 13);
        write_label(text, name, (size_t)((box.width - 6) / character_width));
        psc_text_string(text, "</text>");
    }
    psc_text_string(text, "</g>\n");
}
