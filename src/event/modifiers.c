/* What follows a name: perf's letters, as in ":upp", and libpfm4's words, as in ":c=1:i". */
#include "base/number.h"
#include "event/lookup.h"

#include <stdio.h>
#include <string.h>

static const char letters[] = "ukhUKpPDGHI";

/* Modifiers that are fields of the event's code, and their names in sysfs. */
static const struct {
    const char *modifier, *field;
} fields[] = {{"c", "cmask"}, {"e", "edge"},     {"i", "inv"},
              {"t", "any"},   {"intx", "in_tx"}, {"intxcp", "in_tx_cp"}};

struct settings {
    bool user, kernel, hypervisor, guest, host, exclude_idle, pinned, highest_precision;
    bool names_privilege;
    uint64_t precise_ip, period, frequency;
};

static void read_letter(struct settings *settings, char letter)
{
    settings->user |= psc_lower(letter) == 'u';
    settings->kernel |= psc_lower(letter) == 'k';
    settings->hypervisor |= letter == 'h';
    settings->guest |= letter == 'G';
    settings->host |= letter == 'H';
    settings->exclude_idle |= letter == 'I';
    settings->pinned |= letter == 'D';
    settings->highest_precision |= letter == 'P';
    settings->precise_ip += letter == 'p';
    settings->names_privilege |= settings->user || settings->kernel || settings->hypervisor;
}

static bool read_value(const char *word, const char *prefix, uint64_t *value)
{
    const char *rest = psc_after(word, prefix);
    return rest && psc_parse_u64(rest, value);
}

static bool read_counting_modifier(struct settings *settings, const char *word)
{
    uint64_t is_on;
    if (*word && !word[strspn(word, letters)]) {
        for (; *word; word++)
            read_letter(settings, *word);
        return true;
    }
    if (*word && strchr("ukh", psc_lower(*word)) && read_value(word + 1, "=", &is_on) && is_on <= 1) {
        settings->names_privilege = true;
        if (is_on)
            read_letter(settings, psc_lower(*word));
        return true;
    }
    return read_value(word, "precise=", &settings->precise_ip) ||
           read_value(word, "period=", &settings->period) || read_value(word, "freq=", &settings->frequency);
}

bool psc_is_counting_modifier(const char *word)
{
    return read_counting_modifier(&(struct settings){0}, word);
}

/* What to do in place of one of perf's modifiers that we do not have, or NULL. */
static const char *advice_for(const char *word)
{
    static const char *const advice[][2] = {
        {"W", "leave out the braces: events then share a group as far as they fit"},
        {"S", "name the counters to read with each sample, as in `record -e EVENT --counters LIST`"},
        {"b", "leave it out: counts are read without BPF"},
        {"R", "sample the event, with the value instruction_latency"},
    };
    for (size_t i = 0; i < PSC_COUNT_OF(advice); i++) {
        if (strstr(word, advice[i][0]) && strspn(word, "ukhpPDGHIWSbR") == strlen(word))
            return advice[i][1];
    }
    return NULL;
}

/* "c=2", Intel's "c2", or "i" alone. */
static int apply_field(struct psc_lookup *lookup, char *word)
{
    if (advice_for(word))
        return psc_lookup_fail(lookup, EINVAL, word, "perf's modifier '%.100s' is not taken here; %s", word,
                               advice_for(word));
    uint64_t value = 1;
    char *end = word + (word[0] && psc_is_digit(word[1]) ? 1 : strcspn(word, "="));
    if (*end && !psc_parse_u64(end + (*end == '='), &value))
        return psc_lookup_fail(lookup, EINVAL, word, "the modifier '%.100s' needs a decimal or 0x number",
                               word);
    *end = '\0';
    const char *field = word;
    for (size_t i = 0; i < PSC_COUNT_OF(fields); i++) {
        if (psc_same_name(word, fields[i].modifier))
            field = fields[i].field;
    }
    PSC_EACH (encoding, &lookup->event->encodings) {
        const bool is_generic = encoding->type != encoding->pmu->type;
        const int found = is_generic ? 0 : psc_set_field(lookup, encoding, field, value, word);
        if (found < 0)
            return found;
        if (!found)
            return psc_lookup_fail(
                lookup, EINVAL, word,
                "this event has no modifier '%.100s'; every event takes "
                "u, k, h, p, P, D, G, H and I, and native ones also the fields of their PMU, "
                "such as c=N, e and i",
                word);
    }
    return 0;
}

static void apply_settings(const struct settings *settings, struct psc_event_encoding *encoding)
{
    if (settings->names_privilege) {
        encoding->names_privilege = true;
        encoding->exclude_user = !settings->user;
        encoding->exclude_kernel = !settings->kernel;
        encoding->exclude_hypervisor = !settings->hypervisor;
    }
    if (settings->guest || settings->host) {
        encoding->exclude_guest = !settings->guest;
        encoding->exclude_host = !settings->host;
    }
    encoding->exclude_idle |= settings->exclude_idle;
    encoding->pinned |= settings->pinned;
    encoding->highest_precision |= settings->highest_precision;
    encoding->precise_ip = settings->precise_ip ? (int)settings->precise_ip : encoding->precise_ip;
    encoding->period = settings->period ? settings->period : encoding->period;
    encoding->frequency = settings->frequency ? settings->frequency : encoding->frequency;
}

void psc_read_counting_modifiers(const char *modifiers, struct psc_event_encoding *encoding)
{
    struct settings settings = {0};
    for (const char *at = modifiers; *at++; at += strcspn(at, ":")) {
        char word[PSC_MAX_NAME_LENGTH + 1];
        snprintf(word, sizeof word, "%.*s", (int)strcspn(at, ":"), at);
        read_counting_modifier(&settings, word);
    }
    apply_settings(&settings, encoding);
}

int psc_apply_modifiers(struct psc_lookup *lookup, char *modifiers)
{
    struct settings settings = {0};
    while (modifiers) {
        char *word = strsep(&modifiers, ":");
        if (!*word)
            return psc_lookup_fail(lookup, EINVAL, word, "a modifier is missing after the colon");
        if (!read_counting_modifier(&settings, word)) {
            if (lookup->event->per_nanosecond != 0)
                return psc_lookup_fail(lookup, EINVAL, word, "a time has no modifier '%.100s'", word);
            const int error = apply_field(lookup, word);
            if (error)
                return error;
        }
        if (settings.precise_ip > 3)
            return psc_lookup_fail(lookup, EINVAL, word, "the highest precision is 3, which is 'ppp'");
    }
    if (settings.names_privilege && !settings.user && !settings.kernel && !settings.hypervisor)
        return psc_lookup_fail(lookup, EINVAL, NULL, "it counts at no privilege level; add u or k");
    PSC_EACH (encoding, &lookup->event->encodings)
        apply_settings(&settings, encoding);
    return 0;
}
