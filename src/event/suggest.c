/* Near matches for a mistyped name. */
#include "event/lookup.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST = sizeof((struct psc_suggestions *)NULL)->best[0].name - 1 };

static char fold(char character)
{
    return strchr("-_.: ", character) ? '-' : psc_lower(character);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How many characters have to be inserted, deleted, changed or swapped with a neighbour. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST + 1];
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1, above[j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

static size_t copy_folded(char *folded, const char *name)
{
    size_t length = 0;
    for (; name[length] && length < LONGEST; length++)
        folded[length] = fold(name[length]);
    folded[length] = '\0';
    return length;
}

/* SIZE_MAX if they are not alike. A name that merely holds the wanted one comes after all typos. */
static size_t distance_between(const char *wanted, const char *candidate)
{
    char a[LONGEST + 1], b[LONGEST + 1];
    const size_t a_length = copy_folded(a, wanted), b_length = copy_folded(b, candidate);
    const size_t tolerance = smaller(a_length / 4 + (a_length > 2), 4);
    if (a_length <= b_length + tolerance && b_length <= a_length + tolerance) {
        const size_t distance = edit_distance(a, a_length, b, b_length);
        if (distance <= tolerance)
            return distance;
    }
    return a_length >= 4 && strstr(b, a) ? tolerance + b_length - a_length : SIZE_MAX;
}

void psc_suggest(struct psc_suggestions *suggestions, const char *candidate)
{
    const size_t room = PSC_COUNT_OF(suggestions->best);
    const size_t distance = distance_between(suggestions->wanted, candidate);
    if (distance == SIZE_MAX || strlen(candidate) > LONGEST)
        return;
    size_t place = 0;
    for (size_t i = 0; i < suggestions->count; i++) {
        if (psc_same_name(suggestions->best[i].name, candidate))
            return;
        place += suggestions->best[i].distance <= distance;
    }
    if (place == room)
        return;
    suggestions->count = smaller(suggestions->count + 1, room);
    memmove(&suggestions->best[place + 1], &suggestions->best[place],
            (suggestions->count - 1 - place) * sizeof *suggestions->best);
    suggestions->best[place].distance = distance;
    memcpy(suggestions->best[place].name, candidate, strlen(candidate) + 1);
}

const char *psc_suggestions_text(struct psc_suggestions *suggestions, const char *otherwise)
{
    if (!suggestions->count)
        return otherwise;
    char *end = stpcpy(suggestions->text, "; did you mean ");
    for (size_t i = 0; i < suggestions->count; i++) {
        end = stpcpy(end, suggestions->best[i].name);
        end = stpcpy(end, i + 1 == suggestions->count ? "?" : i + 2 == suggestions->count ? " or " : ", ");
    }
    return suggestions->text;
}
