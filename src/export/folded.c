/* Folded stacks: "outermost;...;innermost weight", one a line. */
#include "base/quote.h"
#include "export/profile.h"

#include <string.h>

/* The format has no quoting, so a semicolon in a name, as in Rust's [u8; 4], becomes a colon. */
static int write_name(struct text *text, const char *name)
{
    if (!strchr(name, ';')) {
        psc_plain_string(text, name);
        return 0;
    }
    char *copy = psc_strdup(name);
    if (!copy)
        return -ENOMEM;
    for (char *semicolon = copy; (semicolon = strchr(semicolon, ';'));)
        *semicolon = ':';
    psc_plain_string(text, copy);
    free(copy);
    return 0;
}

static int write_line(struct text *text, const char *const *names, size_t count, uint64_t weight)
{
    for (size_t i = 0; i < count; i++) {
        if (write_name(text, names[i]) < 0)
            return -ENOMEM;
        psc_text_char(text, i + 1 < count ? ';' : ' ');
    }
    psc_text_decimal(text, weight);
    psc_text_char(text, '\n');
    return 0;
}

static int write_event(const struct psc_event_profile *event, struct text *text, bool with_event_name)
{
    const char **names = psc_calloc(event->tree.max_depth + 1, sizeof *names);
    if (!names)
        return -ENOMEM;
    const size_t first = with_event_name ? 0 : 1;
    int error = 0;
    PSC_EACH (call, &event->tree.calls) {
        names[call->depth] = call->function ? call->function->name : event->summary.name;
        if (call->self)
            error = write_line(text, names + first, call->depth + 1 - first, call->self);
        if (error || text->error)
            break;
    }
    free(names);
    return error;
}

int psc_write_folded(const struct psc_profile_view *view, struct text *text)
{
    PSC_EACH (event, view) {
        if (write_event(event, text, view->count > 1) < 0)
            return -ENOMEM;
    }
    return 0;
}
