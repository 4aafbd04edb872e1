#include "region/output.h"

#include "base/number.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int psc_region_output_choose(struct region_output *output)
{
    const char *pattern = secure_getenv("PERFSCOPE_OUTPUT");
    if (!pattern || !*pattern)
        return 0;
    for (const char *at = strchr(pattern, '%'); at; at = strchr(at + 2, '%')) {
        if (!at[1] || !strchr("hpr%", at[1]))
            return psc_fail(
                EINVAL, "PERFSCOPE_OUTPUT has '%.2s', which stands for nothing; use %%h, %%p, %%r or %%%%",
                at);
    }
    char directory[PATH_MAX]; /* the program may change it before it exits */
    if (*pattern != '/' && getcwd(directory, sizeof directory) &&
        !(output->directory = psc_strprintf("%s/", directory)))
        return -ENOMEM;
    output->pattern = psc_strdup(pattern);
    return output->pattern ? 0 : -ENOMEM;
}

void psc_region_output_release(struct region_output *output)
{
    free(output->pattern);
    free(output->directory);
    *output = (struct region_output){0};
}

struct path {
    char text[PATH_MAX + 1]; /* what does not fit is cut, which leaves it too long for the kernel */
    bool has_pid, has_rank;
};

static PSC_PRINTF(2) void append(struct path *path, const char *format, ...)
{
    const size_t length = strlen(path->text);
    va_list arguments;
    va_start(arguments, format);
    psc_vsnprintf(path->text + length, sizeof path->text - length, format, arguments);
    va_end(arguments);
}

static void expand(struct path *path, const char *pattern, const char *end, const struct process *process)
{
    for (const char *at = pattern; at < end; at++) {
        const int placeholder = *at == '%' ? *++at : '\0';
        if (placeholder == 'h')
            append(path, "%s", process->host);
        else if (placeholder == 'p')
            append(path, "%" PRId64, process->pid);
        else if (placeholder == 'r')
            append(path, "%" PRId64, process->rank < 0 ? 0 : process->rank);
        else
            append(path, "%c", *at);
        path->has_pid |= placeholder == 'p';
        path->has_rank |= placeholder == 'r';
    }
}

/* The last dot of the file's name and what follows it, or "". */
static const char *extension_of(const char *pattern)
{
    const char *dot = strrchr(pattern, '.');
    return dot && !strpbrk(dot, "/%") ? dot : pattern + strlen(pattern);
}

/* Processes that would overwrite each other's file get their rank or id before the extension. */
static void make_path(struct path *path, const struct region_output *output, const struct process *process,
                      bool is_forked)
{
    const char *extension = extension_of(output->pattern);
    append(path, "%s", output->directory ? output->directory : "");
    expand(path, output->pattern, extension, process);
    const size_t stem = strlen(path->text);
    append(path, "%s", extension);

    struct stat status;
    const bool is_stream = strncmp(path->text, "/dev/std", strlen("/dev/std")) == 0 ||
                           (stat(path->text, &status) == 0 && !S_ISREG(status.st_mode));
    if (is_stream || path->has_pid)
        return;
    path->text[stem] = '\0';
    if (process->rank > 0 && !path->has_rank)
        append(path, ".%" PRId64, process->rank);
    if (is_forked)
        append(path, ".%" PRId64, process->pid);
    append(path, "%s", extension);
}

static psc_format format_for(const char *pattern)
{
    const char *extension = extension_of(pattern);
    if (strcmp(extension, ".txt") == 0)
        return PSC_FORMAT_TABLE;
    return strcmp(extension, ".csv") == 0 ? PSC_FORMAT_CSV : PSC_FORMAT_JSON;
}

static int write_file(const struct region_output *output, const psc_region_report *report, bool is_forked)
{
    struct path path = {0};
    make_path(&path, output, &report->processes.items[0], is_forked);
    psc_file *file = psc_file_new(path.text, 0666);
    if (!file)
        return psc_negative_errno();
    int error = psc_region_report_write(report, psc_file_stream(file),
                                        PSC_OPTS(psc_output, .format = format_for(output->pattern)));
    if (!error)
        error = psc_file_commit(file);
    psc_file_free(file);
    return error;
}

void psc_region_output_write(const struct region_output *output, const psc_region_report *report,
                             bool is_forked)
{
    if (output->pattern && write_file(output, report, is_forked) == 0)
        return;
    if (output->pattern)
        fprintf(stderr, "perfscope: %s\n", psc_last_error());
    psc_region_report_write(report, stderr, NULL);
}
