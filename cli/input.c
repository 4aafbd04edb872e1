#include "input.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char reading_label[] = "reading", working_label[] = "working";

static void print_warning(void *context, const char *message)
{
    (void)context;
    end_progress();
    warning(message);
}

void begin_request(struct request *request)
{
    *request = (struct request){
        .reading = {.size = sizeof request->reading,
                    .progress = show_progress,
                    .progress_context = reading_label,
                    .max_threads = PSC_EVERY_CPU},
        .symbols = {.size = sizeof request->symbols},
        .pass = {.size = sizeof request->pass,
                 .symbols = &request->symbols,
                 .progress = show_progress,
                 .progress_context = working_label,
                 .max_threads = PSC_EVERY_CPU},
        .profile = {.size = sizeof request->profile, .pass = &request->pass},
        .output = {.size = sizeof request->output, .profile = &request->profile, .warn = print_warning},
    };
}

static psc_weighting parse_weighting(const char *text)
{
    if (strcmp(text, "period") == 0)
        return PSC_WEIGH_PERIOD;
    if (strcmp(text, "samples") == 0)
        return PSC_WEIGH_SAMPLES;
    if (strcmp(text, "latency") != 0)
        exit(usage_error("--weight takes period, samples or latency, not '%s'", text));
    return PSC_WEIGH_LATENCY;
}

static bool take_filter_option(psc_pass_options *pass, int option)
{
    if (option == 'e')
        pass->event = optarg;
    else if (option == OPTION_LABEL)
        pass->label = optarg;
    else if (option == OPTION_TID)
        append_to_list(&pass->tids, optarg);
    else if (option == OPTION_PID)
        append_to_list(&pass->pids, optarg);
    else if (option == OPTION_COMM || option == 'c')
        append_to_list(&pass->commands, optarg);
    else if (option == OPTION_CPU || option == 'C')
        append_to_list(&pass->cpus, optarg);
    else if (option == OPTION_MODULE)
        append_to_list(&pass->modules, optarg);
    else if (option == OPTION_FUNCTION)
        append_to_list(&pass->functions, optarg);
    else if (option == OPTION_TIME)
        pass->time = optarg;
    else
        return false;
    return true;
}

bool take_input_option(struct request *request, int option)
{
    if (option == 'i')
        request->input = optarg;
    else if (option == 'o')
        request->path = optarg;
    else if (option == OPTION_THREADS)
        request->pass.max_threads = request->reading.max_threads =
            (uint32_t)parse_number("--threads", optarg, 1, INT32_MAX);
    else if (option == OPTION_MAX_DECOMPRESSED_SIZE)
        request->reading.max_decompressed_size =
            parse_number("--max-decompressed-size", optarg, 1, UINT64_MAX);
    else if (option == OPTION_WEIGHT)
        request->profile.weighting = parse_weighting(optarg);
    else if (option == OPTION_BY_COMMAND)
        request->profile.by_command = true;
    else if (option == OPTION_TITLE)
        request->output.title = optarg;
    else if (option == OPTION_INLINE || option == OPTION_NO_INLINE)
        request->symbols.inlined_frames = option == OPTION_INLINE;
    else if (option == OPTION_DEMANGLE || option == OPTION_NO_DEMANGLE)
        request->symbols.exclude_demangling = option == OPTION_NO_DEMANGLE;
    else if (option == OPTION_SYMFS)
        request->symbols.symfs = optarg;
    else if (option == OPTION_DEBUG_DIRECTORY)
        request->symbols.debug_directory = optarg;
    else if (option == OPTION_KALLSYMS)
        request->symbols.kallsyms = optarg;
    else
        return take_filter_option(&request->pass, option);
    return true;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int take_input_name(struct request *request, int argc, char **argv)
{
    if (argc - optind + (request->input != NULL) > 1)
        return usage_error("%s takes one recording", argv[0]);
    if (optind < argc)
        request->input = argv[optind];
    if (!request->input && access(request->input = "perf.data", F_OK) != 0)
        return usage_error("name the recording to %s; there is no perf.data here", argv[0]);
    if (is_same_file(strcmp(request->input, "-") == 0 ? "/dev/stdin" : request->input, request->path))
        return usage_error("the output is the recording itself, which the %s would destroy", argv[0]);
    return 0;
}

void take_format_of_path(struct request *request, const char *allowed)
{
    const psc_format format = psc_format_of_path(request->path);
    if (request->output.format || format == PSC_FORMAT_DEFAULT || format == PSC_FORMAT_TABLE)
        return; /* any text fits a .txt file */
    if (!strstr(allowed, format_name(format)))
        exit(usage_error("the name '%s' asks for the format %s, and %s writes %s; choose one with --format",
                         request->path, format_name(format), running_command->name, allowed));
    request->output.format = format;
}

/* Giving a growing array's pages back, and faulting in new ones, stops every thread. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

psc_recording *read_input(const struct request *request)
{
    keep_freed_memory();
    const bool is_standard = strcmp(request->input, "-") == 0;
    FILE *in = is_standard ? stdin : fopen(request->input, "re");
    if (!in) {
        fail("cannot open '%s': %s", request->input, strerror(errno));
        return NULL;
    }
    psc_recording *recording = psc_recording_read(in, &request->reading);
    if (!is_standard)
        fclose(in);
    end_progress();
    if (!recording)
        fail("%s: %s", is_standard ? "standard input" : request->input, psc_last_error());
    return recording;
}

int fail_in_request(void)
{
    return errno == EINVAL ? usage_error("%s", psc_last_error()) : fail_in_library();
}

int close_rows(struct destination *destination, int error)
{
    const int status = error ? fail_in_request() : 0;
    const int closed = close_destination(destination, error == -EBADMSG ? 0 : status);
    return status ? status : closed;
}

static void warn_of_no_samples(const psc_recording *recording, const char *name)
{
    const uint64_t values = psc_recording_describe(recording)->values;
    char message[512];
    snprintf(
        message, sizeof message,
        "%.200s holds no samples of %.100s, only %s; the event did not occur, or less often than its period",
        name, psc_recording_event(recording, 0)->name,
        values & PSC_CONTEXT_SWITCH ? "context switches, mappings and tasks" : "mappings and tasks");
    warning(message);
}

int finish_input(psc_recording *recording, const struct request *request, int status)
{
    const psc_recording_facts *facts = psc_recording_describe(recording);
    for (size_t i = 0; psc_recording_warning(recording, i); i++)
        warning(psc_recording_warning(recording, i));
    if (!facts->samples && !facts->lost && !psc_recording_warning(recording, 0))
        warn_of_no_samples(recording, strcmp(request->input, "-") == 0 ? "the input" : request->input);
    if (facts->lost) {
        char message[128];
        snprintf(message, sizeof message, "%" PRIu64 " samples were lost while this was recorded",
                 facts->lost);
        warning(message);
    }
    if (facts->is_truncated)
        status = EXIT_FAILURE;
    psc_recording_free(recording);
    return status;
}
