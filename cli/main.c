#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct command *const commands[] = {
    &stat_command,     &record_command,  &export_command,  &report_command, &script_command,
    &annotate_command, &memory_command,  &compare_command, &diff_command,   &archive_command,
    &list_command,     &explain_command, &encode_command,  &merge_command,  &doctor_command,
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

const struct command *running_command;

static void print_overview(FILE *out)
{
    fputs("usage: perfscope COMMAND [OPTION...]\n\n", out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`perfscope COMMAND --help` lists a command's options.\n", out);
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(commands[i]->name, argv[0]) == 0) {
            running_command = commands[i];
            return running_command->run(argc, argv);
        }
    }
    return usage_error("there is no command '%s'", argv[0]);
}

static int dispatch(int argc, char **argv)
{
    static char help_option[] = "--help";
    if (argc == 0) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "version") == 0) {
        printf("perfscope %s\n", psc_version());
        return 0;
    }
    if (strcmp(argv[0], "--help") != 0 && strcmp(argv[0], "-h") != 0 && strcmp(argv[0], "help") != 0)
        return run_command(argc, argv);
    if (argc > 1)
        return run_command(2, (char *[]){argv[1], help_option, NULL});
    print_overview(stdout);
    return 0;
}

int main(int argc, char **argv)
{
    const int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 && status == 0)
        return fail("cannot write the output: %s", strerror(errno));
    return status;
}
