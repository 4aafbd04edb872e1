#include "cli.h"

static int run(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    return fail(
        "this is the minimal build, which reads no debug information; run `memory` with a full build");
}

const struct command memory_command = {
    .name = "memory",
    .summary = "show which types and fields the time went to (not in this minimal build)",
    .run = run,
};
