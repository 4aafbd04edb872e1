/*
 * evaluate CPU SYSFS SMT [FILE...] computes the names on standard input for that machine, and prints a line
 * for each: its value, or why there is none. An event's count follows from its code alone, as in made_up.py.
 */
#include "event/event.h"
#include "metric/saved.h"

#include <perfscope/event.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static int64_t smt;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
int64_t __wrap_psc_smt_is_active(void);
int64_t __wrap_psc_tsc_frequency(void);
bool __wrap_psc_has_persistent_memory(void);

int64_t __wrap_psc_smt_is_active(void)
{
    return smt;
}

int64_t __wrap_psc_tsc_frequency(void)
{
    return 2000000000;
}

bool __wrap_psc_has_persistent_memory(void)
{
    return false;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static double count_of_code(uint64_t code, uint64_t extra)
{
    enum { ANY_THREAD = 1 << 21, ONE_THREAD_ACTIVE = 0x23c, SLOTS = 0x400 };
    if (code == SLOTS)
        return count_of_code(0x8000, 0) + count_of_code(0x8100, 0) + count_of_code(0x8200, 0) +
               count_of_code(0x8300, 0);
    if (code == ONE_THREAD_ACTIVE && !smt)
        return count_of_code(0x13c, 0);
    if (code & ANY_THREAD)
        return 2 * count_of_code(code - ANY_THREAD, extra);
    const bool is_large =
        code == 0x3c || code == 0x76 || code == 0x11 || (code >= 0x8000 && code <= 0x8300 && !(code & 0xff));
    return (double)((code % 99991 * 7919 + extra % 99991 * 104729) % 99991 + (is_large ? 1000000 : 1000));
}

static psc_value count(const psc_catalog *catalog, const char *name)
{
    static char note[512];
    psc_value value = {.note = "", .coverage = 1, .status = PSC_VALUE_EXACT};
    struct psc_event event;
    const bool is_known = psc_event_resolve_tersely(catalog, name, &event) == 0;
    if (!is_known || event.unavailable) {
        snprintf(note, sizeof note, "%s: %s", name, is_known ? event.unavailable : psc_last_error());
        value = (psc_value){.note = note, .value = NAN, .status = PSC_VALUE_UNAVAILABLE};
    } else if (event.per_nanosecond != 0) {
        value.value = 3e9 * event.per_nanosecond;
    } else {
        psc_listing *listing = psc_catalog_encode(catalog, name);
        const psc_encoding *first = psc_listing_at(listing, 0)->encodings[0];
        const bool is_generic = first->type == 0 || first->type == 3;
        const uint64_t code =
            is_generic && first->code_count ? first->codes[0] & ~UINT64_C(0x530000) : first->config;
        value.value =
            count_of_code(code, first->config1) + 7 * first->exclude_user + 13 * first->exclude_kernel;
        psc_listing_free(listing);
    }
    psc_event_release(&event);
    return value;
}

static psc_value compute(const psc_catalog *catalog, const struct psc_metric *metric)
{
    psc_value inputs[PSC_MAX_METRIC_INPUTS], result;
    for (size_t i = 0; i < psc_metric_input_count(metric); i++)
        inputs[i] = count(catalog, psc_metric_input(metric, i));
    psc_metric_evaluate(metric, inputs, &result);
    return result;
}

static void print(psc_value value)
{
    if (value.status == PSC_VALUE_UNAVAILABLE)
        printf("unavailable: %s\n", value.note);
    else
        printf("%.17g\n", value.value);
}

/* What is stored in a recording has to give the same value. */
static void print_metric(const psc_catalog *catalog, const char *name)
{
    struct psc_metric *metric = psc_metric_new(catalog, name);
    char *formula = NULL;
    if (!metric || psc_metric_save(metric, &formula) < 0) {
        printf("unavailable: %s\n", psc_last_error());
    } else {
        const psc_value value = compute(catalog, metric);
        struct psc_metric *restored = formula ? psc_metric_restore(name, formula) : NULL;
        if (formula && !isnan(value.value) && (!restored || compute(catalog, restored).value != value.value))
            printf("stored wrongly: %s\n", name);
        else
            print(value);
        psc_metric_free(restored);
    }
    free(formula);
    psc_metric_free(metric);
}

int main(int argc, char **argv)
{
    smt = strcmp(argv[3], "1") == 0;
    psc_host *host =
        psc_host_new(PSC_OPTS(psc_host_options, .cpu = argv[1], .sysfs = *argv[2] ? argv[2] : NULL));
    psc_catalog *catalog = host ? psc_catalog_new(host) : NULL;
    int error = catalog ? 0 : -1;
    for (int i = 4; !error && i < argc; i++)
        error = psc_catalog_load(catalog, argv[i]);
    if (error)
        fprintf(stderr, "%s\n", psc_last_error());
    for (char name[PSC_MAX_NAME_LENGTH]; !error && scanf("%1000s", name) == 1;) {
        if (psc_catalog_has_metric(catalog, name))
            print_metric(catalog, name);
        else
            print(count(catalog, name));
    }
    psc_catalog_free(catalog);
    psc_host_free(host);
    return error != 0;
}
