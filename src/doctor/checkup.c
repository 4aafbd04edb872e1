#include "doctor/checkup.h"

#include "base/guard.h"
#include "base/number.h"
#include "base/options.h"
#include "event/event.h"

#include <math.h>
#include <string.h>

const psc_host_facts *psc_checkup_facts(const psc_checkup *checkup)
{
    return psc_host_describe(psc_catalog_host(checkup->catalog));
}

void psc_checkup_note(psc_checkup *checkup, const char *name, psc_verdict verdict, const char *method,
                      const char *format, ...)
{
    struct psc_detail detail;
    va_list arguments;
    va_start(arguments, format);
    psc_vsnprintf(detail.text, sizeof detail.text, format, arguments);
    va_end(arguments);

    const psc_finding finding = {
        .name = psc_strset_intern(&checkup->strings, name),
        .detail = psc_strset_intern(&checkup->strings, detail.text),
        .method = psc_strset_intern(&checkup->strings, method),
        .verdict = verdict,
        .expected = NAN,
        .measured = NAN,
    };
    checkup->is_incomplete |= !finding.name || !finding.detail || !finding.method ||
                              psc_array_push(&checkup->findings, finding) < 0;
}

void psc_checkup_note_failure(psc_checkup *checkup, const char *name)
{
    psc_checkup_note(checkup, name, PSC_VERDICT_UNAVAILABLE, "", "%s", psc_last_error());
}

void psc_checkup_note_counts(psc_checkup *checkup, double expected, double measured)
{
    if (checkup->is_incomplete)
        return;
    psc_finding *latest = &checkup->findings.items[checkup->findings.count - 1];
    latest->expected = expected;
    latest->measured = measured;
}

void psc_detail_add(struct psc_detail *detail, const char *separator, const char *format, ...)
{
    char piece[PSC_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    psc_vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);

    const size_t length = strlen(detail->text);
    for (const char *at = detail->text; *piece && (at = strstr(at, piece)); at++) {
        const char after = at[strlen(piece)];
        if ((at == detail->text || at[-1] == ' ') && (!after || after == *separator))
            return;
    }
    psc_snprintf(detail->text + length, sizeof detail->text - length, "%s%s", length ? separator : "", piece);
}

const char *psc_method_of_value(const psc_value *value)
{
    return value->source == PSC_FROM_DEFAULT ? PSC_BY_PERF : psc_value_source_name(value->source);
}

static int examine(psc_checkup *checkup, const psc_checkup_options *options)
{
    checkup->catalog = psc_catalog_retain(options->catalog);
    if (!checkup->catalog)
        return psc_negative_errno();
    psc_describe_machine(checkup);
    psc_check_capabilities(checkup);
    if (options->verify)
        psc_verify_events(checkup);
    return checkup->is_incomplete ? psc_fail_memory() : 0;
}

psc_checkup *psc_checkup_new(const psc_checkup_options *options)
{
    PSC_DEFER_CANCEL();
    psc_checkup_options chosen;
    if (psc_options_read(&chosen, options) < 0)
        return NULL;
    psc_checkup *checkup = psc_calloc(1, sizeof *checkup);
    if (checkup && examine(checkup, &chosen) < 0) {
        psc_checkup_free(checkup);
        return NULL;
    }
    return checkup;
}

const psc_finding *psc_checkup_at(const psc_checkup *checkup, size_t index)
{
    return checkup && index < checkup->findings.count ? &checkup->findings.items[index] : NULL;
}

size_t psc_checkup_count(const psc_checkup *checkup)
{
    return checkup ? checkup->findings.count : 0;
}

void psc_checkup_free(psc_checkup *checkup)
{
    if (!checkup)
        return;
    psc_catalog_free(checkup->catalog);
    psc_array_release(&checkup->findings);
    psc_strset_release(&checkup->strings);
    free(checkup);
}
