/* Source text for the page. Only the lines near those with samples go in. */
#include "export/page.h"

#include "symbol/text_file.h"

#include <string.h>

enum { CONTEXT_LINES = 6, LONGEST_LINE = 400, LARGEST_FILE = 64 << 20 };

struct sampled_line {
    const char *file, *module;
    uint64_t number;
};

struct sampled_lines {
    struct sampled_line *items;
    size_t count, capacity;
};

static int compare_lines(const void *left, const void *right)
{
    const struct sampled_line *a = left, *b = right;
    const int order = strcmp(a->file, b->file);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

static int add_line(struct sampled_lines *lines, const char *file, const char *module, uint32_t number)
{
    return file && *file && number ? psc_array_push(lines, (struct sampled_line){file, module, number}) : 0;
}

static int list_lines(struct sampled_lines *lines, const struct psc_history *history,
                      const psc_memory_report *report)
{
    PSC_EACH (place, &history->places) {
        const char *module = history->modules.strings.items[history->functions.items[place->function].module];
        if (add_line(lines, history->files.strings.items[place->file], module, place->line) < 0)
            return -ENOMEM;
    }
    for (size_t i = 0; report && i < report->outcomes.count; i++) {
        const psc_source_line *source = report->outcomes.items[i].source;
        if (add_line(lines, source->file, source->module, source->line) < 0)
            return -ENOMEM;
    }
    if (lines->count)
        qsort(lines->items, lines->count, sizeof *lines->items, compare_lines);
    return 0;
}

/* An object with the text of each line under its number. `sampled` up to `end` are those of the file. */
static void write_lines(struct psc_json *json, const struct psc_text_file *text,
                        const struct sampled_line *sampled, const struct sampled_line *end)
{
    size_t at = 0;
    char *line;
    psc_json_begin_object(json, "lines", PSC_JSON_DENSE);
    for (uint64_t number = 1; (line = psc_text_file_line(text, &at)); number++) {
        while (sampled < end && sampled->number + CONTEXT_LINES < number)
            sampled++;
        if (sampled == end || number + CONTEXT_LINES < sampled->number)
            continue;
        char key[PSC_NUMBER_SIZE];
        *psc_put_decimal(key, number) = '\0';
        line[strnlen(line, LONGEST_LINE)] = '\0';
        psc_json_put_string(json, key, line);
    }
    psc_json_end(json);
}

/* A file that cannot be read is left out, and the page says so. */
static int write_file(struct psc_json *json, const char *directory, const struct sampled_line *first,
                      const struct sampled_line *end)
{
    struct stat source, binary;
    struct psc_text_file text = {0};
    char path[PATH_MAX];
    if (!psc_find_source_file(directory, first->file, path, &source) || source.st_size > LARGEST_FILE)
        return 0;
    const int error = psc_text_file_read(&text, path, NULL);
    if (error)
        return error == -ENOMEM ? error : 0;
    psc_json_begin_object(json, NULL, PSC_JSON_DENSE);
    psc_json_put_string(json, "file", first->file);
    psc_json_put_bool(json, "is_newer",
                      stat(first->module, &binary) == 0 && source.st_mtime > binary.st_mtime);
    write_lines(json, &text, first, end);
    psc_json_end(json);
    psc_array_release(&text);
    return 0;
}

int psc_write_page_sources(struct psc_json *json, const struct psc_history *history,
                           const psc_memory_report *report, const char *directory)
{
    struct sampled_lines lines = {0};
    int error = list_lines(&lines, history, report);
    psc_json_begin_array(json, "sources", PSC_JSON_LINES);
    for (size_t first = 0, next = 0; !error && first < lines.count; first = next) {
        while (next < lines.count && strcmp(lines.items[next].file, lines.items[first].file) == 0)
            next++;
        error = write_file(json, directory, lines.items + first, lines.items + next);
    }
    psc_json_end(json);
    psc_array_release(&lines);
    return error;
}
