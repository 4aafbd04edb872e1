/* The commands that the minimal build lacks. */
#include "cli.h"

static int refuse(int argc, char **argv)
{
    (void)argc;
    return fail("this is the minimal build, which reads no symbols or JSON; run `%s` with a full build",
                argv[0]);
}

#define LACKING(which) \
    const struct command which##_command = { \
        .name = #which, .summary = "(not in this minimal build)", .run = refuse}

LACKING(report);
LACKING(script);
LACKING(annotate);
LACKING(memory);
LACKING(compare);
LACKING(diff);
