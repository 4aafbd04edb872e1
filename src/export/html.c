#include "export/html.h"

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
    const struct psc_page_section *items;
    size_t count;
    const char *title;
};

static bool is_slot(const char *slot, const char *name)
{
    return strncmp(slot, name, strlen(name)) == 0;
}

static int fill_slot(const struct page *page, const char *slot, struct text *text)
{
    const bool is_style = is_slot(slot, "{{style}}"), is_script = is_slot(slot, "{{script}}");
    if (is_slot(slot, "{{title}}")) {
        psc_xml_string(text, page->title);
    } else if (is_style || is_script) {
        psc_text_string(text, is_style ? page_style : page_script);
        PSC_EACH (section, page) {
            const char *source = is_style ? section->style : section->script;
            psc_text_string(text, source ? source : "");
        }
    } else {
        PSC_EACH (section, page) {
            const int error = section->write(section->context, text);
            if (error)
                return error;
        }
    }
    return 0;
}

int psc_write_page(const struct psc_page_section *sections, size_t count, const char *title,
                   struct text *text)
{
    const struct page page = {sections, count, title ? title : "Profile"};
    const char *rest = page_html;
    for (const char *slot; (slot = strstr(rest, "{{")); rest = slot + strcspn(slot, "}") + 2) {
        psc_text_bytes(text, rest, (size_t)(slot - rest));
        const int error = fill_slot(&page, slot, text);
        if (error)
            return error;
    }
    psc_text_string(text, rest);
    return 0;
}
