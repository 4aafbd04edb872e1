#include "base/ascii.h"
#include "event/event.h"

#include <string.h>

static const char spaces[] = " \t\r\n";

struct list_parser {
    struct psc_name_list *list;
    const char *text, *at;
    unsigned group_count;
};

static int refuse(const struct list_parser *parser, const char *cause)
{
    return psc_fail(EINVAL, "event list '%.300s', column %td: %s", parser->text,
                    parser->at - parser->text + 1, cause);
}

static char peek(struct list_parser *parser)
{
    parser->at += strspn(parser->at, spaces);
    return *parser->at;
}

/* Up to a comma or brace that is not among the terms between two slashes, less the trailing spaces. */
static size_t name_length(const char *name)
{
    bool is_in_terms = false;
    size_t length = 0;
    for (; name[length] && (is_in_terms || !strchr(",{}", name[length])); length++) {
        const bool starts_length =
            !is_in_terms && psc_after(name, "mem:") && name[length] == '/' && psc_is_digit(name[length + 1]);
        is_in_terms ^= name[length] == '/' && !starts_length;
    }
    while (length > 0 && strchr(spaces, name[length - 1]))
        length--;
    return length;
}

static int parse_name(struct list_parser *parser, unsigned group)
{
    if (peek(parser) == '{')
        return refuse(parser, "groups cannot be nested");
    const size_t length = name_length(parser->at);
    if (!length)
        return refuse(parser, "a name is missing");
    if (length > PSC_MAX_NAME_LENGTH)
        return psc_fail(ENAMETOOLONG, "the name '%.40s...' is longer than %d bytes", parser->at,
                        PSC_MAX_NAME_LENGTH);
    char *name = psc_strndup(parser->at, length);
    if (!name || psc_array_push(parser->list, (struct listed_name){name, group}) < 0) {
        free(name);
        return -ENOMEM;
    }
    parser->at += length;
    return 0;
}

/* Only a group's leader can be pinned, so the other members do not get a 'D'. */
static int append_modifiers(struct listed_name *member, const char *modifiers, size_t length, bool is_leader)
{
    const size_t used = strlen(member->name);
    char *longer = psc_calloc(used + length + 2, 1);
    if (!longer)
        return -ENOMEM;
    char *end = stpcpy(longer, member->name);
    *end++ = ':';
    for (size_t i = 0; i < length; i++) {
        if (modifiers[i] != 'D' || is_leader)
            *end++ = modifiers[i];
    }
    if (end == longer + used + 1)
        longer[used] = '\0';
    free(member->name);
    member->name = longer;
    return 0;
}

static int parse_group(struct list_parser *parser)
{
    const size_t first = parser->list->count;
    int error;
    parser->group_count++;
    do {
        parser->at++;
        error = parse_name(parser, parser->group_count);
    } while (!error && peek(parser) == ',');
    if (error || *parser->at != '}')
        return error ? error : refuse(parser, "expected a comma or the group's closing brace");
    parser->at++;
    if (peek(parser) != ':')
        return 0;
    const size_t length = name_length(++parser->at);
    if (!length || length > PSC_MAX_NAME_LENGTH)
        return refuse(parser, "expected modifiers, such as u");
    for (size_t i = first; !error && i < parser->list->count; i++)
        error = append_modifiers(&parser->list->items[i], parser->at, length, i == first);
    parser->at += length;
    return error;
}

int psc_name_list_parse(struct psc_name_list *list, const char *text)
{
    *list = (struct psc_name_list){0};
    if (!text)
        return psc_fail(EINVAL, "the list of events is missing");
    struct list_parser parser = {.list = list, .text = text, .at = text};
    int error;
    for (;; parser.at++) {
        error = peek(&parser) == '{' ? parse_group(&parser) : parse_name(&parser, 0);
        if (error || peek(&parser) != ',')
            break;
    }
    if (!error && *parser.at)
        error = refuse(&parser, *parser.at == '}' ? "this brace closes no group" : "expected a comma");
    if (error)
        psc_name_list_release(list);
    return error;
}

void psc_name_list_release(struct psc_name_list *list)
{
    PSC_EACH (item, list)
        free(item->name);
    psc_array_release(list);
}
