/* Folded stacks: "outermost;...;innermost weight", one a line. */
#include "base/utf8.h"
#include "export/profile.h"

#include <string.h>

/* The start of the line for the call at hand: each name with a semicolon after it. */
struct path {
    PSC_ARRAY(char) text;
    size_t *ends; /* of the text, at each depth */
    char **names; /* of the rows, as they are written; made when first needed */
};

/* The format has no quoting, so a semicolon in a name, as in Rust's [u8; 4], becomes a colon. */
static char *make_plain(const char *name)
{
    char *copy = psc_calloc(strlen(name) + 1, sizeof PSC_REPLACEMENT_CHARACTER), *end = copy;
    while (copy && *name) {
        uint32_t code;
        const size_t length = psc_utf8_decode(name, &code);
        if (!length)
            end = stpcpy(end, PSC_REPLACEMENT_CHARACTER);
        else if (code == ';' || psc_is_control(code))
            *end++ = code == ';' ? ':' : '?';
        else
            end = mempcpy(end, name, length);
        name += length ? length : 1;
    }
    return copy;
}

/* `*plain` keeps the name as it is written. */
static int append_name(struct path *path, char **plain, const char *name)
{
    if (!*plain && !(*plain = make_plain(name)))
        return -ENOMEM;
    const size_t length = strlen(*plain);
    if (psc_array_reserve(&path->text, length + 1) < 0 || !path->text.items)
        return -ENOMEM;
    *(char *)mempcpy(path->text.items + path->text.count, *plain, length) = ';';
    path->text.count += length + 1;
    return 0;
}

static int write_calls(const struct psc_event_profile *event, struct path *path, struct psc_text *text,
                       bool with_event_name)
{
    const struct psc_call_tree *tree = &event->tree;
    if (with_event_name && append_name(path, &path->names[tree->rows.count], event->summary.name) < 0)
        return -ENOMEM;
    path->ends[0] = path->text.count;
    for (size_t i = 1; i < tree->calls.count && !text->error; i++) {
        const struct psc_call *call = &tree->calls.items[i];
        path->text.count = path->ends[call->depth - 1];
        if (append_name(path, &path->names[psc_row_index(tree, call->function)], call->function->name) < 0)
            return -ENOMEM;
        path->ends[call->depth] = path->text.count;
        if (!call->self)
            continue;
        psc_text_bytes(text, path->text.items, path->text.count - 1);
        psc_text_char(text, ' ');
        psc_text_decimal(text, call->self);
        psc_text_char(text, '\n');
    }
    return 0;
}

static int write_event(const struct psc_event_profile *event, struct psc_text *text, bool with_event_name)
{
    const size_t name_count = event->tree.rows.count + 1;
    struct path path = {.ends = psc_calloc(event->tree.max_depth + 1, sizeof *path.ends),
                        .names = psc_calloc(name_count, sizeof *path.names)};
    const int error = path.ends && path.names ? write_calls(event, &path, text, with_event_name) : -ENOMEM;
    for (size_t i = 0; path.names && i < name_count; i++)
        free(path.names[i]);
    free(path.names);
    free(path.ends);
    psc_array_release(&path.text);
    return error;
}

int psc_write_folded(const struct psc_profile_view *view, struct psc_text *text)
{
    PSC_EACH (event, view) {
        if (write_event(event, text, view->count > 1) < 0)
            return -ENOMEM;
    }
    return 0;
}
