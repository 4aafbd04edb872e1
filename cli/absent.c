#include "absent.h"

#include "cli.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *commands, *options; /* each between spaces */
    const char *advice;
} absent[] = {
    {" record ", " -s --stat -n --no-samples --running-time ",
     "count with `perfscope stat`, or add --counters"},
    {" record ", " -S --snapshot --aux-sample --kcore --vmlinux ",
     "hardware traces are not recorded; use perf for them"},
    {" record ", " -r --realtime --affinity --aio --threads --mmap-flush --no-buffering ",
     "against losses, raise -m, or run perfscope under chrt"},
    {" record ", " -u --uid ", "name the user's processes with -p \"$(pgrep -d, -u USER)\", or use -G"},
    {" record ", " --per-thread ", "name threads with -t, or leave out new ones with -i"},
    {" record ", " --group ", "write the group as -e '{a,b}:S', or use --counters"},
    {" record ", " --filter --setup-filter --exclude-perf ",
     "record everything, and filter with the options of report and export"},
    {" record ",
     " --overwrite --switch-output --switch-output-event --switch-max-files --max-size --control "
     "--tail-synthesize ",
     "bound the recording with -D and a command such as `sleep 10`, and its size with -F or -z"},
    {" record ", " --timestamp-filename ", "put %p, %h or %r into the name after -o"},
    {" record ", " --off-cpu --off-cpu-thresh ", "use --switch-events, or -e context-switches -g"},
    {" record ", " --user-callchains ", "use -g with --all-user"},
    {" record ", " --no-period --no-timestamp ", "choose what a sample holds with --values"},
    {" record ", " --sample-mem-info --data-mmap ", "use -d"},
    {" record ", " --latency ", "use --switch-events"},
    {" record ", " --clang-path --clang-opt ",
     "BPF programs are not loaded; sample a tracepoint or a probe with -e"},
    {" record ", " --debuginfod ", "set DEBUGINFOD_URLS when you read the recording"},
    {" record ", " --dry-run ", "check an event with `perfscope explain`"},
    {" record ", " --namespaces --synth --proc-map-timeout --num-thread-synthesize --timestamp-boundary ",
     "leave it out: what is recorded about tasks and mappings is fixed"},
    {" report ",
     " -G --inverted --hierarchy -p --parent -x --exclude-other --ignore-callees --max-stack "
     "--show-ref-call-graph ",
     "follow the calls with --callers FUNCTION and --callees FUNCTION, or in the page of --html FILE"},
    {" report ", " --tui --gtk --samples ", "browse the page that --html FILE writes"},
    {" report ", " -b --branch-stack --branch-history --total-cycles ",
     "list the branches with `perfscope script -F brstacksym`"},
    {" report ", " --mem-mode ", "use `perfscope memory`, or --weight latency"},
    {" report ", " -F --fields -w --column-widths --pretty --show-total-period --full-source-path ",
     "choose the rows with --sort; --format csv has every column"},
    {" report ", " -T ", "use --sort thread"},
    {" report ", " --tasks --mmaps ", "use `perfscope script --show-task-events --show-mmap-events`"},
    {" report ", " --header --header-only -I --show-info --stats ",
     "the heading counts the samples, and `perfscope script --header` describes the machine"},
    {" report ", " --group --group-sort-idx --skip-empty ",
     "each event with samples has its own table; choose one with -e"},
    {" report ", " --show-cpu-utilization ", "use --sort module, where the kernel has a row"},
    {" report ", " -U --hide-unresolved --symbol-filter ", "use --dsos or --symbols"},
    {" report ", " --percentage ",
     "shares are of the samples that pass the filters; the heading counts both"},
    {" report ", " --socket-filter ", "give the socket's CPUs to --cpu"},
    {" report ", " --time-quantum --ns ", "choose a span with --time, or in the page of --html FILE"},
    {" report ",
     " -M --disassembler-style --asm-raw --source --objdump --prefix --prefix-strip --percent-type ",
     "use `perfscope annotate`"},
    {" report ", " --raw-trace ", "print tracepoints with `perfscope script`"},
    {" report ", " --stdio-color --disable-order ", "leave it out: the report is plain text"},
    {" script ", " -s --script -g --gen-script -l --list --dlfilter --dlarg --list-dlfilters ",
     "read the samples in Python with perfscope.read(), or as CSV from `perfscope export`"},
    {" script ", " -a --all-cpus ", "record first, with `perfscope record -a`"},
    {" script ", " --header-only -I --show-info ", "use --header"},
    {" script ", " --per-event-dump ", "run script once for each event, with -e and -o"},
    {" script ", " --stop-bt ", "use --max-stack"},
    {" script ", " --addr-range ", "use --symbols or --dsos"},
    {" script ",
     " -L --Latency --show-bpf-events --show-cgroup-events --show-namespace-events "
     "--show-round-events --show-text-poke-events --show-kernel-path -d --debug-mode "
     "--dump-unsorted-raw-trace ",
     "use perf script, which reads the same file"},
    {" report script ", " -D --dump-raw-trace ",
     "`perfscope export --all-columns` has every value of each sample"},
    {" report script ",
     " --itrace --call-trace --call-ret-trace --insn-trace --xed --graph-function --max-blocks "
     "--stitch-lbr ",
     "hardware traces are not decoded; use perf for them"},
    {" report script ", " -k --vmlinux --ignore-vmlinux -m --modules --demangle-kernel ",
     "the kernel's names come from its kallsyms; give a copy as --kallsyms"},
    {" report script ", " --guestmount --guestvmlinux --guestkallsyms --guestmodules --guest-code ",
     "record inside the guest"},
    {" report script ", " --switch-on --switch-off --show-on-off-events ", "use --time, or --label"},
    {" report script ", " -v --verbose -q --quiet ", "leave it out: warnings always go to standard error"},
};

void refuse_absent_option(const char *option)
{
    char command[64], name[64];
    const int length = (int)strcspn(option, "= ");
    snprintf(command, sizeof command, " %s ", running_command->name);
    snprintf(name, sizeof name, " %.*s ", length, option);
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++) {
        if (strstr(absent[i].commands, command) && strstr(absent[i].options, name))
            exit(usage_error("%s does not have perf's option %.*s; %s", running_command->name, length, option,
                             absent[i].advice));
    }
}
