/* From a function's instructions to its source lines. */
#include "annotate/annotation.h"

#include <string.h>

/* Unknown lines come last. */
static int compare_lines(struct psc_file_line a, struct psc_file_line b)
{
    if (a.file != b.file)
        return a.file && b.file ? strcmp(a.file, b.file) : a.file ? -1 : 1;
    return (a.line > b.line) - (a.line < b.line);
}

/* A user's line is followed by those of the system's headers that it brought in. */
static int compare_origins(const struct psc_code_origin *a, const struct psc_code_origin *b)
{
    int order = compare_lines(a->caller, b->caller);
    order = order ? order : psc_is_in_system_header(a) - psc_is_in_system_header(b);
    return order ? order : compare_lines(a->own, b->own);
}

static int compare_instructions(const void *left, const void *right)
{
    const struct psc_annotated_instruction *a = *(const struct psc_annotated_instruction *const *)left;
    const struct psc_annotated_instruction *b = *(const struct psc_annotated_instruction *const *)right;
    const int order = compare_origins(&a->origin, &b->origin);
    if (order || a->waited.weight == b->waited.weight)
        return order ? order : a < b ? -1 : 1;
    return a->waited.weight > b->waited.weight ? -1 : 1;
}

static int add_field(struct psc_annotated_line *line, const char *label)
{
    PSC_EACH (field, &line->fields)
        if (*field == label)
            return 0;
    return psc_array_push(&line->fields, label);
}

/* The line of that origin, which is the last or is added after it. NULL for lack of memory. */
static struct psc_annotated_line *reach_line(struct psc_annotated_function *function,
                                             const struct psc_code_origin *origin)
{
    const struct psc_code_origin *last =
        function->lines.count ? &function->lines.items[function->lines.count - 1].origin : NULL;
    const bool is_new = !last || compare_origins(last, origin) != 0;
    const bool lacks_caller =
        psc_is_in_system_header(origin) && (!last || compare_lines(last->caller, origin->caller) != 0);
    const struct psc_annotated_line caller = {.origin = {.own = origin->caller, .caller = origin->caller}};
    if ((lacks_caller && psc_array_push(&function->lines, caller) < 0) ||
        (is_new && psc_array_push(&function->lines, (struct psc_annotated_line){.origin = *origin}) < 0))
        return NULL;
    return &function->lines.items[function->lines.count - 1];
}

static int add_instruction(struct psc_annotated_function *function,
                           const struct psc_annotated_instruction *instruction)
{
    struct psc_annotated_line *line = reach_line(function, &instruction->origin);
    if (!line)
        return -ENOMEM;
    psc_sample_sum_add(&line->sampled, instruction->sampled);
    psc_sample_sum_add(&line->waited, instruction->waited);
    for (uint32_t i = 0; i < instruction->access_count; i++)
        if (instruction->accesses[i].type && add_field(line, instruction->accesses[i].label) < 0)
            return -ENOMEM;
    return 0;
}

int psc_annotation_sum_lines(struct psc_annotated_function *function)
{
    const size_t count = function->instructions.count;
    const struct psc_annotated_instruction **sorted = psc_calloc(count, sizeof(void *));
    if (!sorted)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &function->instructions.items[i];
    qsort(sorted, count, sizeof(void *), compare_instructions);
    int error = 0;
    for (size_t i = 0; i < count && !error; i++)
        error = add_instruction(function, sorted[i]);
    free(sorted);
    return error;
}
