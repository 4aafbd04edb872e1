/* Opening two recordings, and checking that they can be compared. */
#include "compare/recordings.h"

#include "base/options.h"
#include "memory/method.h"

/* Without the modifiers for precision, and without :u, so that user-only against not is told as that. */
static size_t length_of_event(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon && !colon[1 + strspn(colon + 1, "pPu")] ? (size_t)(colon - name) : strlen(name);
}

static bool is_same_event(const char *a, const char *b)
{
    return length_of_event(a) == length_of_event(b) && strncmp(a, b, length_of_event(a)) == 0;
}

static const char *first_event(const struct psc_recorded_side *side)
{
    PSC_EACH (event, &side->profile->events) {
        if (event->summary.weight)
            return event->summary.name;
    }
    return "nothing";
}

static bool is_time(const struct psc_event_profile *event)
{
    return strcmp(event->summary.unit, "nanoseconds") == 0;
}

/* The first event that both have. Beside samples of memory accesses it is the timer, as in a memory report.
 */
static int choose_event(psc_comparison *comparison, struct psc_recorded_side *sides)
{
    const bool prefers_time = psc_recording_method(sides->recording) == PSC_METHOD_MIXED;
    size_t common = 0;
    PSC_EACH (before, &sides[PSC_BEFORE].profile->events) {
        PSC_EACH (after, &sides[PSC_AFTER].profile->events) {
            if (!before->summary.weight || !after->summary.weight ||
                !is_same_event(before->summary.name, after->summary.name))
                continue;
            if (common++ > 0 && !(prefers_time && is_time(before) && !is_time(sides->event)))
                continue;
            sides[PSC_BEFORE].event = before;
            sides[PSC_AFTER].event = after;
        }
    }
    if (sides->event)
        return common == 1
                   ? 0
                   : psc_warn(&comparison->warnings, "only %s is compared; choose another event with -e",
                              sides->event->summary.name);
    return psc_fail(
        ENODATA, "cannot compare '%s', which has samples of %s, with '%s', which has samples of %s%s",
        comparison->labels[PSC_BEFORE], first_event(&sides[PSC_BEFORE]), comparison->labels[PSC_AFTER],
        first_event(&sides[PSC_AFTER]), comparison->options.pass ? " that passes the filters" : "");
}

/* What is missing from a recording would pass for work that was not done. */
static int check_whole(psc_comparison *comparison, const psc_recording *recording)
{
    const psc_recording_facts *facts = psc_recording_describe(recording);
    if (facts->is_truncated)
        comparison->flaws[comparison->side] = "is cut or damaged; record it again";
    else if (facts->lost > facts->samples / 50)
        comparison->flaws[comparison->side] =
            "lost over 2% of its samples; record it again with a lower rate";
    return facts->lost ? psc_warn(&comparison->warnings, "%s lacks %ju samples, which were lost",
                                  comparison->labels[comparison->side], (uintmax_t)facts->lost)
                       : 0;
}

static int open_side(psc_comparison *comparison, struct psc_recorded_side *side)
{
    const char *path = comparison->labels[comparison->side], *warning;
    psc_pass_options pass;
    if (psc_options_read(&pass, comparison->options.pass) < 0)
        return psc_negative_errno();
    pass.size = sizeof pass;
    pass.event = comparison->options.events ? comparison->options.events : pass.event;
    if (!(side->recording = psc_recording_open(path)) ||
        !(side->profile = psc_profile_new(
              side->recording, PSC_OPTS(psc_profile_options, .pass = &pass, .rows_with_lines = 1))))
        return psc_fail(errno, "cannot compare '%s': %s", path, psc_last_error());
    int error = check_whole(comparison, side->recording);
    for (size_t i = 0; !error && (warning = psc_recording_warning(side->recording, i)); i++)
        error = psc_warn(&comparison->warnings, "%s: %s", path, warning);
    for (size_t i = 0; !error && (warning = psc_profile_warning(side->profile, i)); i++) {
        if (!strstr(warning,
                    "outer callers")) /* no row depends on them, and the flame graph says so itself */
            error = psc_warn(&comparison->warnings, "%s: %s", path, warning);
    }
    return error;
}

static const char *machine_of(psc_comparison *comparison, const psc_recording *recording)
{
    const psc_host_facts *host = psc_host_describe(psc_recording_host(recording));
    return host->cpu_count > 0 ? psc_comparison_format(comparison, "%s x%d", host->cpu_name, host->cpu_count)
                               : NULL;
}

static int check_sides(psc_comparison *comparison, const struct psc_recorded_side *sides)
{
    if (!psc_recording_describe(sides[PSC_BEFORE].recording)->method !=
            !psc_recording_describe(sides[PSC_AFTER].recording)->method &&
        psc_warn(&comparison->warnings,
                 "one was sampled through ptrace, which gives the kernel's time to its "
                 "callers, and the other was not") < 0)
        return -ENOMEM;
    return psc_comparison_check_machines(comparison, machine_of(comparison, sides[PSC_BEFORE].recording),
                                         machine_of(comparison, sides[PSC_AFTER].recording));
}

int psc_compare_recordings(psc_comparison *comparison)
{
    struct psc_recorded_side sides[PSC_SIDES] = {0};
    int error = 0;
    for (comparison->side = PSC_BEFORE; !error && comparison->side < PSC_SIDES; comparison->side++)
        error = open_side(comparison, &sides[comparison->side]);
    if (!error)
        error = choose_event(comparison, sides);
    if (!error)
        error = check_sides(comparison, sides);
    if (!error)
        error = psc_compare_add_recorded_rows(comparison, sides);
    for (size_t side = 0; side < PSC_SIDES; side++) {
        psc_profile_free(sides[side].profile);
        psc_recording_free(sides[side].recording);
    }
    return error;
}
