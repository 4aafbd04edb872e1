/* Options that several commands take. */
#include "cli.h"

#include "absent.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LONG_OPTIONS = 64 };

static void *resize(void *memory, size_t size)
{
    memory = realloc(memory, size);
    if (!memory)
        exit(fail("out of memory"));
    return memory;
}

/* Memory that lasts as long as the program, and stays reachable for a leak checker. */
static void *allocate_for_good(size_t size)
{
    static void **newest;
    void **block = resize(NULL, sizeof *block + size);
    *block = newest;
    newest = block;
    return block + 1;
}

/* `argument` is the word that getopt has finished with, if any. */
static _Noreturn void refuse_option(const char *argument)
{
    const char letter[] = {'-', (char)optopt, '\0'};
    const char *option = strncmp(argument, "--", 2) == 0 ? argument : letter;
    refuse_absent_option(option);
    exit(usage_error("'%s' is not an option of %s", option, running_command->name));
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    struct option with_help[MAX_LONG_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    for (size_t i = 0; options && options[i].name && i < MAX_LONG_OPTIONS; i++)
        with_help[i + 1] = options[i];

    /* A leading ':' keeps getopt quiet, and tells a missing value from an unknown option. */
    char all_letters[128];
    const bool stops_at_command = letters[0] == '+';
    snprintf(all_letters, sizeof all_letters, "%s:h%s", stops_at_command ? "+" : "",
             letters + stops_at_command);

    const int before = optind;
    const int option = getopt_long(argc, argv, all_letters, with_help, NULL);
    if (option == 'h') {
        fputs(running_command->help, stdout);
        exit(0);
    }
    if (option == ':')
        exit(usage_error("the option '%s' needs a value", argv[optind - 1]));
    if (option == '?')
        refuse_option(optind > before ? argv[optind - 1] : "");
    return option;
}

uint64_t parse_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
    char *end;
    errno = 0;
    const uint64_t number = strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
    if (*text < '0' || *text > '9' || *end || errno || number < min || number > max)
        exit(usage_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, min,
                         max, text));
    return number;
}

char parse_delimiter(const char *option, const char *text)
{
    if (strcmp(text, "\\t") == 0 || strcmp(text, "tab") == 0)
        return '\t';
    if (strlen(text) != 1)
        exit(usage_error("%s takes one character, or 'tab', not '%s'", option, text));
    return text[0];
}

const char *format_name(psc_format format)
{
    static const char *const names[] = {
        [PSC_FORMAT_TABLE] = "table",       [PSC_FORMAT_CSV] = "csv",
        [PSC_FORMAT_JSON] = "json",         [PSC_FORMAT_FOLDED] = "folded",
        [PSC_FORMAT_SVG] = "svg",           [PSC_FORMAT_PPROF] = "pprof",
        [PSC_FORMAT_HTML] = "html",         [PSC_FORMAT_PERF_DATA] = "perf.data",
        [PSC_FORMAT_MARKDOWN] = "markdown",
    };
    return names[format];
}

psc_format parse_format(const char *text, const char *allowed)
{
    for (psc_format format = PSC_FORMAT_TABLE; format <= PSC_FORMAT_MARKDOWN; format++) {
        if (strcmp(text, format_name(format)) == 0 && strstr(allowed, text))
            return format;
    }
    exit(usage_error("--format takes one of %s, not '%s'", allowed, text));
}

psc_format format_for_path(psc_format chosen, const char *path, const char *allowed)
{
    const psc_format format = chosen || !path ? chosen : psc_format_of_path(path);
    if (format && !strstr(allowed, format_name(format)))
        exit(usage_error(
            "%s cannot write the format of '%s'; choose another extension, or give --format with one of %s",
            running_command->name, path, allowed));
    return format;
}

void append_to_list(const char **list, const char *text)
{
    const size_t size = (*list ? strlen(*list) : 0) + strlen(text) + 2;
    char *joined = allocate_for_good(size);
    snprintf(joined, size, "%s%s%s", *list ? *list : "", *list ? "," : "", text);
    *list = joined;
}

bool take_catalog_option(struct catalog_options *options, int option)
{
    switch (option) {
    case OPTION_EVENT_FILE:
        if (options->event_file_count == MAX_EVENT_FILES)
            exit(usage_error("--event-file can be given at most %d times", MAX_EVENT_FILES));
        options->event_files[options->event_file_count++] = optarg;
        return true;
    case OPTION_CPU_MODEL:
        options->host.cpu = optarg;
        return true;
    case OPTION_SYSFS:
        options->host.sysfs = optarg;
        return true;
    case OPTION_KERNEL:
        options->host.kernel = optarg;
        return true;
    default:
        return false;
    }
}

psc_catalog *open_catalog(const struct catalog_options *options)
{
    psc_host_options machine = options->host;
    machine.size = sizeof machine;
    psc_host *host = psc_host_new(&machine);
    psc_catalog *catalog = host ? psc_catalog_new(host) : NULL;
    psc_host_free(host);

    for (size_t i = 0; catalog && i < options->event_file_count; i++) {
        if (psc_catalog_load(catalog, options->event_files[i]) < 0) {
            psc_catalog_free(catalog);
            return NULL;
        }
    }
    return catalog;
}

static void append_ids(const pid_t **ids, size_t *count, const char *option, char *text)
{
    pid_t *all = allocate_for_good((*count + strlen(text) + 1) * sizeof *all);
    if (*ids)
        memcpy(all, *ids, *count * sizeof *all);
    for (const char *id; (id = strsep(&text, ","));)
        all[(*count)++] = (pid_t)parse_number(option, id, 1, INT32_MAX);
    *ids = all;
}

bool take_target_option(psc_config *config, int option)
{
    static bool wants_all_cpus;
    switch (option) {
    case 'p':
        append_ids(&config->pids, &config->pid_count, "--pid", optarg);
        break;
    case 't':
        append_ids(&config->tids, &config->tid_count, "--tid", optarg);
        break;
    case 'a':
        wants_all_cpus = true;
        break;
    case 'C':
        append_to_list(&config->cpus, optarg);
        break;
    case 'G':
        config->cgroup = optarg;
        break;
    default:
        return false;
    }
    const bool names_tasks = config->pids || config->tids;
    if (names_tasks && (wants_all_cpus || config->cgroup))
        exit(usage_error("--pid and --tid cannot be combined with --all-cpus or --cgroup"));
    config->all_processes = !names_tasks && !config->cgroup;
    return true;
}
