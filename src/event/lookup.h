/* One name on its way through the sources that may know it. */
#ifndef PSC_EVENT_LOOKUP_H
#define PSC_EVENT_LOOKUP_H

#include "base/ascii.h"
#include "event/catalog.h"

struct psc_lookup {
    const psc_catalog *catalog;
    const psc_host *host;
    struct psc_event *event;
    const char *typed;
    const struct psc_pmu *only;         /* NULL, or the one core type that is asked */
    struct psc_event_origins *traces;   /* NULL unless they are wanted */
    bool is_terse;                      /* an unknown name gets no near matches */
    char text[PSC_MAX_NAME_LENGTH + 1]; /* a copy of `typed` that the parsers cut up */
};

/* A source returns FOUND after adding the encodings, 0 for a name that it does not know, or an error. */
enum { FOUND = 1 };

/* Fails with a message that quotes the name. `at` points into `text`; otherwise it gives no column. */
void psc_lookup_set_error(const struct psc_lookup *lookup, int code, const char *at, const char *format, ...)
    PSC_PRINTF(4);
#define psc_lookup_fail(...) (psc_lookup_set_error(__VA_ARGS__), psc_negative_errno())

/* The core types that are asked. NULL past the end. */
const struct psc_pmu *psc_lookup_core(const struct psc_lookup *lookup, size_t index);

/* A new encoding with the PMU's own type. NULL without memory. */
struct psc_event_encoding *psc_lookup_add(struct psc_lookup *lookup, const struct psc_pmu *pmu,
                                          uint64_t config);

/* Sets the unit unless there is one; adds to the note; gives the reason for having no encoding. */
int psc_lookup_unit(struct psc_lookup *lookup, const char *unit);
int psc_lookup_note(struct psc_lookup *lookup, const char *note);
int psc_lookup_unavailable(struct psc_lookup *lookup, const char *format, ...) PSC_PRINTF(2);

/* Of the latest encoding. `codes` may be NULL. */
int psc_lookup_trace(struct psc_lookup *lookup, const char *native, const struct psc_vendor_codes *codes);

/* A name without terms, from whichever source knows it. `name` may be cut up. */
int psc_find_name(struct psc_lookup *lookup, char *name);

/* Sources of plain names, without modifiers. */
int psc_find_defined(struct psc_lookup *lookup, const char *name);
int psc_find_generic(struct psc_lookup *lookup, const char *name);
int psc_find_preset(struct psc_lookup *lookup, const char *name);
int psc_find_alias(struct psc_lookup *lookup, const char *name);
int psc_find_architectural(struct psc_lookup *lookup, const char *name);

/* Whether `name`, up to any colon, is perf's word for a cache. Vendors call events so too: L1D, ITLB. */
bool psc_is_cache_word(const char *name);

/* Sources with a syntax of their own, modifiers included. `name` points into `text`. */
int psc_find_watchpoint(struct psc_lookup *lookup, char *name);
int psc_find_tracepoint(struct psc_lookup *lookup, char *name);
int psc_find_vendor(struct psc_lookup *lookup, char *name);

/* Where tracefs lists its events, or NULL if it is not mounted or is closed to this user. */
const char *psc_tracepoint_folder(void);

/* An event by its type and config, on each core type if it is a core event. */
int psc_lookup_add_typed(struct psc_lookup *lookup, uint32_t type, uint64_t config);

/* Whether `name` is the PMU's, or that of its family: "uncore_imc" or "imc" for "uncore_imc_0". */
bool psc_pmu_answers_to(const struct psc_pmu *pmu, const char *name);

/* Gives `encoding` the code that a name has on its PMU. FOUND, 0 or an error. */
int psc_lookup_on_pmu(struct psc_lookup *lookup, struct psc_event_encoding *encoding, const char *name);

/* Applies a list such as "event=0x3c,inv" or "mem-loads,ldlat=30" to one encoding. */
int psc_apply_terms(struct psc_lookup *lookup, struct psc_event_encoding *encoding, const char *terms);

/* Sets a field of the PMU's format. FOUND, 0 if there is no such field, or an error. */
int psc_set_field(struct psc_lookup *lookup, struct psc_event_encoding *encoding, const char *field,
                  uint64_t value, const char *at);

/* Applies modifiers such as "u:pp:c=1" to all encodings. */
int psc_apply_modifiers(struct psc_lookup *lookup, char *modifiers);

/* Applies "", ":MODIFIERS" or "/TERMS/MODIFIERS" to all encodings. */
int psc_apply_suffix(struct psc_lookup *lookup, char *suffix);

/* Whether a modifier is one of those that say how to count, which the kernel takes apart from the code. */
bool psc_is_counting_modifier(const char *word);

/* Applies a list of only such modifiers, each after a colon. */
void psc_read_counting_modifiers(const char *modifiers, struct psc_event_encoding *encoding);

/* The known names nearest to a mistyped one. Set `wanted` and leave the rest zero. */
struct psc_suggestions {
    const char *wanted;
    size_t count;
    struct {
        char name[128];
        size_t distance;
    } best[3];
    char text[512];
};

void psc_suggest(struct psc_suggestions *suggestions, const char *candidate);

/* "; did you mean a, b or c?", or `otherwise`. */
const char *psc_suggestions_text(struct psc_suggestions *suggestions, const char *otherwise);

#endif
