/* The text of the annotated lines. Each file is read once. */
#include "annotate/annotation.h"

#include "base/number.h"
#include "symbol/text_file.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_LINE_SIZE = 1024 };

struct wanted_line {
    struct psc_annotated_line *line;
    const struct psc_annotated_function *function;
};

static int compare_wanted(const void *left, const void *right)
{
    const struct psc_file_line *a = &((const struct wanted_line *)left)->line->origin.own;
    const struct psc_file_line *b = &((const struct wanted_line *)right)->line->origin.own;
    return a->file != b->file ? strcmp(a->file, b->file) : (a->line > b->line) - (a->line < b->line);
}

static int keep_text(psc_annotation *annotation, struct psc_annotated_line *line, const char *text)
{
    char kept[MAX_LINE_SIZE];
    psc_snprintf(kept, sizeof kept, "%.*s", (int)strcspn(text, "\r"), text);
    return (line->text = psc_pass_intern(annotation->pass, kept)) ? 0 : -ENOMEM;
}

static int read_lines(psc_annotation *annotation, const char *path, const struct wanted_line *wanted,
                      const struct wanted_line *end)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct psc_text_file file = {0};
    int error = psc_text_file_read(&file, path, NULL);
    if (error)
        return psc_is_out_of_resources(error) ? error
                                              : psc_warn(&annotation->warnings, "%s", psc_last_error());
    size_t at =
        strncmp(file.items, byte_order_mark, strlen(byte_order_mark)) == 0 ? strlen(byte_order_mark) : 0;
    const char *text;
    for (uint32_t number = 1; wanted < end && (text = psc_text_file_line(&file, &at)); number++)
        for (; !error && wanted < end && wanted->line->origin.own.line == number; wanted++)
            error = keep_text(annotation, wanted->line, text);
    psc_array_release(&file);
    return error;
}

/* Only a file that has samples is missed, and only the first of them is named. */
static int read_file(psc_annotation *annotation, const struct wanted_line *first,
                     const struct wanted_line *end, const char **missing)
{
    const char *file = first->line->origin.own.file, *module = first->function->module;
    char path[PATH_MAX];
    struct stat source, binary;
    if (!psc_find_source_file(annotation->options.source_directory, file, path, &source)) {
        for (; first < end && !*missing; first++)
            *missing = first->line->sampled.samples ? file : NULL;
        return 0;
    }
    const bool has_changed = strcmp(path, file) == 0 && !psc_is_system_header(file) &&
                             stat(module, &binary) == 0 && source.st_mtime > binary.st_mtime;
    if (has_changed &&
        psc_warn(&annotation->warnings,
                 "%s is newer than %s, so its lines may have moved since it was compiled", path, module) < 0)
        return -ENOMEM;
    return read_lines(annotation, path, first, end);
}

int psc_annotation_read_source(psc_annotation *annotation)
{
    PSC_ARRAY(struct wanted_line) wanted = {0};
    int error = 0;
    PSC_EACH (function, &annotation->functions)
        PSC_EACH (line, &function->lines)
            if (line->origin.own.file && !error)
                error = psc_array_push(&wanted, (struct wanted_line){line, function});
    if (wanted.count)
        qsort(wanted.items, wanted.count, sizeof *wanted.items, compare_wanted);
    const char *missing = NULL;
    for (size_t first = 0, end = 0; !error && first < wanted.count; first = end) {
        while (end < wanted.count &&
               wanted.items[end].line->origin.own.file == wanted.items[first].line->origin.own.file)
            end++;
        error = read_file(annotation, wanted.items + first, wanted.items + end, &missing);
    }
    psc_array_release(&wanted);
    if (error || !missing)
        return error;
    return psc_warn(&annotation->warnings,
                    "the source file %s is not here; name its directory with --source-dir", missing);
}
