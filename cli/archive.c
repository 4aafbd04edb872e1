#include "input.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

/* It can hold the kernel's addresses, and programs that others may not read. */
static int write_archive(const psc_recording *recording, const struct request *request)
{
    const bool is_standard = strcmp(request->path, "-") == 0;
    struct destination destination = {.stream = stdout};
    if (!is_standard && !(destination.file = psc_file_new(request->path, 0600)))
        return fail_in_library();
    if (!is_standard)
        destination.stream = psc_file_stream(destination.file);

    const int count = psc_recording_write_archive(recording, destination.stream, &request->symbols,
                                                  request->output.warn, NULL);
    const int status = close_destination(&destination, count < 0 ? fail_in_library() : 0);
    if (status || is_standard)
        return status;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s", request->path);
    psc_text_make_plain(name);
    fprintf(stderr,
            "perfscope: packed %d files; copy the archive with the recording, and there run\n"
            "  mkdir -p ~/.debug && tar xf %s -C ~/.debug\n",
            count, name);
    return 0;
}

static int run_archive(int argc, char **argv)
{
    static const struct option options[] = {
        {"input", required_argument, NULL, 'i'},
        {"output", required_argument, NULL, 'o'},
        {"symfs", required_argument, NULL, OPTION_SYMFS},
        {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIRECTORY},
        {"kallsyms", required_argument, NULL, OPTION_KALLSYMS},
        {"max-decompressed-size", required_argument, NULL, OPTION_MAX_DECOMPRESSED_SIZE},
        {0}};
    struct request request;
    begin_request(&request);
    for (int option; (option = next_option(argc, argv, "i:o:", options)) != -1;)
        take_input_option(&request, option);
    const int status = take_input_name(&request, argc, argv);
    if (status)
        return status;

    char path[PATH_MAX + sizeof ".tar.gz"];
    snprintf(path, sizeof path, "%.*s.tar.gz", PATH_MAX,
             strcmp(request.input, "-") ? request.input : "perf.data");
    if (!request.path)
        request.path = path;
    if (strcmp(request.path, "-") == 0 && isatty(STDOUT_FILENO))
        return usage_error("an archive is not for a terminal; name a file with -o");
    psc_recording *recording = read_input(&request);
    return recording ? finish_input(recording, &request, write_archive(recording, &request)) : 1;
}

const struct command archive_command = {
    .name = "archive",
    .summary = "pack the binaries that another machine needs to name a recording's samples",
    .help =
        "usage: perfscope archive [OPTION...] [FILE]\n"
        "\n"
        "Packs the sampled binaries, their debug files, the kernel's symbols and any perf maps. Unpack the\n"
        "archive into ~/.debug on the other machine, or anywhere and give that folder as --debug-dir.\n"
        "\n"
        "  -i, --input FILE       the recording; default: perf.data\n"
        "  -o, --output FILE      the gzipped tar file; default: the recording's name with .tar.gz\n"
        "      --symfs DIR        look for the recorded binaries under this directory\n"
        "      --debug-dir DIR    look for debug files in DIR/.build-id before /usr/lib/debug\n"
        "      --kallsyms FILE    a copy of the recording kernel's /proc/kallsyms\n"
        "      --max-decompressed-size BYTES\n"
        "                         default: 256 MiB plus 1,000 times the compressed size\n",
    .run = run_archive,
};
