/* What sysfs says about a PMU: the fields of its format, and the events that it names. */
#include "base/number.h"
#include "event/lookup.h"
#include "event/names.h"

#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FILE_SIZE = 512 };

bool psc_pmu_answers_to(const struct psc_pmu *pmu, const char *name)
{
    if (strpbrk(name, "*?")) /* as in perf's uncore_imc_* */
        return fnmatch(name, pmu->name, FNM_CASEFOLD) == 0;
    const char *rest = psc_after(pmu->name, name), *bare = psc_after(pmu->name, "uncore_");
    if (!rest && bare)
        rest = psc_after(bare, name);
    if (!rest || !*name)
        return false;
    return !*rest || (rest[0] == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

/* Reads FOLDER/NAME+SUFFIX. Most names in sysfs are in lower case, whatever the manuals print. */
static bool read_named(const psc_host *host, const struct psc_pmu *pmu, const char *folder, const char *name,
                       const char *suffix, char text[FILE_SIZE])
{
    char path[NAME_MAX + 32];
    if (!*name || strpbrk(name, "./") || strlen(name) > NAME_MAX)
        return false;
    snprintf(path, sizeof path, "%s/%s%s", folder, name, suffix);
    if (psc_pmu_read(host, pmu, path, text, FILE_SIZE))
        return true;
    bool has_capitals = false;
    for (char *at = path; *at; at++) {
        has_capitals |= *at != psc_lower(*at);
        *at = psc_lower(*at);
    }
    return has_capitals && psc_pmu_read(host, pmu, path, text, FILE_SIZE);
}

/* The word that "config", "config1" or "config2" at `*text` names, or NULL. */
static uint64_t *scan_word(struct psc_event_encoding *encoding, const char **text)
{
    const char *rest = psc_after(*text, "config");
    if (!rest)
        return NULL;
    *text = rest + (*rest == '1' || *rest == '2');
    return *rest == '1' ? &encoding->config1 : *rest == '2' ? &encoding->config2 : &encoding->config;
}

/* The bits of a list such as "0-7,32-35", or 0 if it is malformed. */
static uint64_t parse_bits(const char *text)
{
    uint64_t mask = 0, first, last;
    do {
        if (!psc_scan_u64(&text, &first))
            return 0;
        last = first;
        if (*text == '-' && (text++, !psc_scan_u64(&text, &last)))
            return 0;
        if (first > last || last > 63)
            return 0;
        mask |= UINT64_MAX >> (63 - last) & UINT64_MAX << first;
    } while (*text++ == ',');
    return text[-1] ? 0 : mask;
}

int psc_set_field(struct psc_lookup *lookup, struct psc_event_encoding *encoding, const char *field,
                  uint64_t value, const char *at)
{
    char format[FILE_SIZE];
    if (!read_named(lookup->host, encoding->pmu, "format", field, "", format))
        return 0;
    const char *rest = format;
    uint64_t *word = scan_word(encoding, &rest);
    const uint64_t mask = word && *rest == ':' ? parse_bits(rest + 1) : 0;
    if (!mask)
        return psc_lookup_fail(lookup, ENOTSUP, at, "cannot set '%s', which %s places in '%s'", field,
                               encoding->pmu->name, format);
    const int width = __builtin_popcountll(mask);
    if (width < 64 && value >> width)
        return psc_lookup_fail(
            lookup, ERANGE, at, "%#jx is too wide for '%s', which has %d bit%s: at most %#jx",
            (uintmax_t)value, field, width, width == 1 ? "" : "s", (uintmax_t)(UINT64_MAX >> (64 - width)));
    *word &= ~mask;
    for (uint64_t left = mask; left; left &= left - 1, value >>= 1)
        *word |= value & 1 ? left & -left : 0;
    return FOUND;
}

struct term {
    const char *key, *value; /* `value` is NULL without a '=' */
    const char *at;
};

static char *trim(char *text)
{
    text += strspn(text, " ");
    for (size_t end = strlen(text); end > 0 && text[end - 1] == ' '; end--)
        text[end - 1] = '\0';
    return text;
}

/* Cuts the next term off `*list`, which is a copy of `original` that starts at `copy`. */
static struct term next_term(char **list, const char *copy, const char *original)
{
    char *value = strsep(list, ","), *key = trim(strsep(&value, "="));
    return (struct term){key, value ? trim(value) : NULL, original + (key - copy)};
}

static int suggest_file(void *suggestions, const char *name)
{
    if (!strchr(name, '.'))
        psc_suggest(suggestions, name);
    return 0;
}

static int append_name(void *list, const char *name)
{
    const size_t used = strlen(list);
    snprintf((char *)list + used, FILE_SIZE - used, " %s", name);
    return 0;
}

static int refuse_term(struct psc_lookup *lookup, const struct psc_pmu *pmu, const struct term *term)
{
    struct psc_suggestions near = {.wanted = term->key};
    char fields[FILE_SIZE] = "; its terms are: config config1 config2 name period freq";
    psc_pmu_each_file(lookup->host, pmu, "format", suggest_file, &near);
    psc_pmu_each_file(lookup->host, pmu, "events", suggest_file, &near);
    psc_pmu_each_file(lookup->host, pmu, "format", append_name, fields);
    return psc_lookup_fail(lookup, ENOENT, term->at, "the PMU %s has no %s '%.100s'%s", pmu->name,
                           term->value ? "term" : "event or term", term->key,
                           psc_suggestions_text(&near, fields));
}

static int rename_event(struct psc_lookup *lookup, const struct term *term)
{
    const char *name = term->value ? term->value : "";
    size_t length = strlen(name);
    if (length >= 2 && strchr("'\"", name[0]) && name[length - 1] == name[0]) {
        name++;
        length -= 2;
    }
    if (!length)
        return psc_lookup_fail(lookup, EINVAL, term->at, "the term 'name' needs a value");
    free(lookup->event->name);
    lookup->event->name = psc_strndup(name, length);
    return lookup->event->name ? FOUND : -ENOMEM;
}

/* FOUND, 0 for a key that is no field and no setting, or an error. */
static int set_term(struct psc_lookup *lookup, struct psc_event_encoding *encoding, const struct term *term)
{
    if (psc_same_name(term->key, "name"))
        return rename_event(lookup, term);
    uint64_t value = 1;
    if (term->value && !psc_parse_u64(term->value, &value))
        return psc_lookup_fail(lookup, EINVAL, term->at,
                               "'%.100s' needs a decimal or 0x number of at most 64 bits, not '%.100s'",
                               term->key, term->value);
    const int found = psc_set_field(lookup, encoding, term->key, value, term->at);
    if (found)
        return found;
    const char *rest = term->key;
    uint64_t *word = scan_word(encoding, &rest);
    if (psc_same_name(term->key, "period"))
        word = &encoding->period;
    else if (psc_same_name(term->key, "freq"))
        word = &encoding->frequency;
    else if (!word || *rest)
        return 0;
    if (!term->value)
        return psc_lookup_fail(lookup, EINVAL, term->at, "the term '%s' needs a value", term->key);
    *word = value;
    return FOUND;
}

/* An event that sysfs names. A term that it leaves open with '?' has to be among `given`. */
static int apply_alias(struct psc_lookup *lookup, struct psc_event_encoding *encoding, const char *name,
                       const char *given)
{
    char text[FILE_SIZE];
    if (!read_named(lookup->host, encoding->pmu, "events", name, "", text))
        return 0;
    for (char *list = text; list;) {
        const struct term term = next_term(&list, text, text);
        const bool is_open = term.value && strcmp(term.value, "?") == 0;
        if (is_open && !strstr(given, term.key))
            return psc_lookup_fail(lookup, EINVAL, NULL, "'%s' needs a value for '%s': write %s/%s,%s=N/",
                                   name, term.key, encoding->pmu->name, name, term.key);
        const int found = is_open || !*term.key ? FOUND : set_term(lookup, encoding, &term);
        if (found <= 0)
            return found ? found : refuse_term(lookup, encoding->pmu, &term);
    }
    if (read_named(lookup->host, encoding->pmu, "events", name, ".scale", text)) {
        encoding->scale = psc_strtod(text, NULL);
        if (!isfinite(encoding->scale) || encoding->scale <= 0)
            return psc_lookup_fail(lookup, EINVAL, NULL, "sysfs gives '%s' the scale '%s'", name, text);
    }
    if (read_named(lookup->host, encoding->pmu, "events", name, ".unit", text) &&
        psc_lookup_unit(lookup, text) < 0)
        return -ENOMEM;
    return FOUND;
}

/* A term without a value may name an event: of this PMU in sysfs, or any other that the PMU can count. */
static int apply_event(struct psc_lookup *lookup, struct psc_event_encoding *encoding, const char *name,
                       const char *given)
{
    const int found = apply_alias(lookup, encoding, name, given);
    return found ? found : psc_lookup_on_pmu(lookup, encoding, name);
}

static bool is_field(const struct psc_lookup *lookup, const struct psc_pmu *pmu, const char *key)
{
    char format[FILE_SIZE];
    return read_named(lookup->host, pmu, "format", key, "", format);
}

/* Events go first, wherever they stand, so that the other terms replace what they set. */
static int apply_pass(struct psc_lookup *lookup, struct psc_event_encoding *encoding, const char *terms,
                      bool wants_events)
{
    char copy[PSC_MAX_NAME_LENGTH + 1];
    if (snprintf(copy, sizeof copy, "%s", terms) >= (int)sizeof copy)
        return psc_lookup_fail(lookup, ENAMETOOLONG, NULL, "its terms are over %d bytes",
                               PSC_MAX_NAME_LENGTH);
    const char *event = NULL;
    for (char *list = *trim(copy) ? copy : NULL; list;) {
        const struct term term = next_term(&list, copy, terms);
        if (!*term.key)
            return psc_lookup_fail(lookup, EINVAL, term.at, "a term is missing");
        if (wants_events != (!term.value && !is_field(lookup, encoding->pmu, term.key)))
            continue;
        const int found =
            wants_events ? apply_event(lookup, encoding, term.key, terms) : set_term(lookup, encoding, &term);
        if (found <= 0)
            return found ? found : refuse_term(lookup, encoding->pmu, &term);
        if (wants_events && event)
            return psc_lookup_fail(lookup, EINVAL, term.at,
                                   "'%.100s' and '%.100s' are two events; name each "
                                   "between slashes of its own",
                                   event, term.key);
        event = term.key;
    }
    return 0;
}

int psc_apply_terms(struct psc_lookup *lookup, struct psc_event_encoding *encoding, const char *terms)
{
    const int error = apply_pass(lookup, encoding, terms, true);
    return error ? error : apply_pass(lookup, encoding, terms, false);
}

/* The core types are one family, and so are boxes that differ in their number. */
static bool are_one_family(const struct psc_pmu *a, const struct psc_pmu *b)
{
    size_t stem = strlen(a->name);
    while (stem > 0 && psc_is_digit(a->name[stem - 1]))
        stem--;
    if (a->kind == PMU_CORE || b->kind == PMU_CORE)
        return a->kind == b->kind;
    return strncmp(a->name, b->name, stem) == 0 && psc_is_digit(b->name[stem]);
}

static int add_alias(struct psc_lookup *lookup, const struct psc_pmu *pmu, const char *name)
{
    char text[FILE_SIZE];
    if (!read_named(lookup->host, pmu, "events", name, "", text))
        return 0;
    const struct psc_pmu *first =
        lookup->event->encodings.count ? lookup->event->encodings.items[0].pmu : NULL;
    if (first && !are_one_family(first, pmu))
        return psc_lookup_fail(lookup, EINVAL, NULL, "several PMUs have it; write %s/%s/ or %s/%s/",
                               first->name, name, pmu->name, name);
    struct psc_event_encoding *encoding = psc_lookup_add(lookup, pmu, 0);
    return encoding ? apply_alias(lookup, encoding, name, "") : -ENOMEM;
}

int psc_find_alias(struct psc_lookup *lookup, const char *name)
{
    const struct psc_pmu *pmu;
    int result = 0;
    for (size_t i = 0; result >= 0 && (pmu = psc_lookup_core(lookup, i)); i++)
        result = add_alias(lookup, pmu, name);
    const bool asks_others = !lookup->only && !lookup->event->encodings.count;
    for (size_t i = 0; asks_others && result >= 0 && (pmu = psc_host_pmu_at(lookup->host, i)); i++)
        result = pmu->kind == PMU_CORE ? 0 : add_alias(lookup, pmu, name);
    return result < 0 ? result : lookup->event->encodings.count > 0;
}

struct alias_walk {
    const psc_host *host;
    const struct psc_pmu *pmu;
    name_fn *visit;
    void *context;
};

static int visit_alias(void *context, const char *file)
{
    const struct alias_walk *walk = context;
    char terms[FILE_SIZE], name[2 * NAME_MAX + 3];
    if (!read_named(walk->host, walk->pmu, "events", file, "", terms))
        return 0;
    snprintf(name, sizeof name, "%s/%s/", walk->pmu->name, file);
    return walk->visit(walk->context,
                       &(struct psc_known_name){.name = name, .pmu = walk->pmu->name, .description = terms});
}

int psc_each_alias(const psc_catalog *catalog, name_fn *visit, void *context)
{
    struct alias_walk walk = {catalog->host, NULL, visit, context};
    int result = 0;
    for (size_t i = 0; !result && (walk.pmu = psc_host_pmu_at(catalog->host, i)); i++)
        result = psc_pmu_each_file(catalog->host, walk.pmu, "events", visit_alias, &walk);
    return result;
}
