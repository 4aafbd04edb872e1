/* One HTML file that needs nothing else, made of sections. */
#ifndef PSC_EXPORT_HTML_H
#define PSC_EXPORT_HTML_H

#include "base/quote.h"
#include "export/profile.h"

/*
 * A section's style and script are real files. perfscope_embed(page/x.css) in CMakeLists.txt lets C write
 *
 *     static const char style[] = {
 *     #include "x.css.inc"
 *     };
 *
 * Styles may use the colours and classes of page/page.css. Scripts run after all sections exist and may
 * use the helpers of page/page.js. Text from users goes through psc_xml_string() or psc_json_string().
 */
struct psc_page_section {
    const char *style, *script;                           /* either may be NULL */
    int (*write)(const void *context, struct text *text); /* its elements: usually <section class="card"> */
    const void *context;
};

/* `title` may be NULL. */
int psc_write_page(const struct psc_page_section *sections, size_t count, const char *title,
                   struct text *text);

/* The flame graph, functions, threads and losses. `view` must outlive the section. */
struct psc_page_section psc_profile_section(const struct psc_profile_view *view);

#endif
