#include "record_absent.h"

#include "cli.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *names; /* each between spaces */
    const char *advice;
} absent[] = {
    {" -s --stat -n --no-samples --running-time ", "count with `perfscope stat`, or add --counters"},
    {" -S --snapshot --aux-sample --kcore --vmlinux ", "hardware traces are not recorded; use perf for them"},
    {" -r --realtime --affinity --aio --threads --mmap-flush --no-buffering ",
     "against losses, raise -m, or run perfscope under chrt"},
    {" -u --uid ", "name the user's processes with -p \"$(pgrep -d, -u USER)\", or use -G"},
    {" --per-thread ", "name threads with -t, or leave out new ones with -i"},
    {" --group ", "write the group as -e '{a,b}:S', or use --counters"},
    {" --filter --setup-filter --exclude-perf ",
     "record everything, and filter with the options of report and export"},
    {" --overwrite --switch-output --switch-output-event --switch-max-files --max-size --control "
     "--tail-synthesize ",
     "bound the recording with -D and a command such as `sleep 10`, and its size with -F or -z"},
    {" --timestamp-filename ", "put %p, %h or %r into the name after -o"},
    {" --off-cpu --off-cpu-thresh ", "use --switch-events, or -e context-switches -g"},
    {" --user-callchains ", "use -g with --all-user"},
    {" --no-period --no-timestamp ", "choose what a sample holds with --values"},
    {" --sample-mem-info --data-mmap ", "use -d"},
    {" --latency ", "use --switch-events"},
    {" --clang-path --clang-opt ", "BPF programs are not loaded; sample a tracepoint or a probe with -e"},
    {" --debuginfod ", "set DEBUGINFOD_URLS when you read the recording"},
    {" --dry-run ", "check an event with `perfscope explain`"},
    {" --namespaces --synth --proc-map-timeout --num-thread-synthesize --timestamp-boundary ",
     "leave it out: what is recorded about tasks and mappings is fixed"},
};

void refuse_absent_record_option(const char *argument)
{
    if (!argument || argument[0] != '-')
        return;
    char name[64];
    const size_t length = argument[1] == '-' ? strcspn(argument, "= ") : 2;
    snprintf(name, sizeof name, " %.*s ", (int)length, argument);
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++) {
        if (strstr(absent[i].names, name))
            exit(usage_error("record does not have perf's option %.*s; %s", (int)length, argument,
                             absent[i].advice));
    }
}

void refuse_absent_event_term(const char *events)
{
    static const char *const terms[] = {"call-graph=", "stack-size=", "max-stack="};
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++) {
        if (strstr(events, terms[i]))
            exit(usage_error("record does not have perf's term %s; give -g or --call-graph, for all events",
                             terms[i]));
    }
}
