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
    {" stat ", " -g --group ", "put the events in braces: -e '{cycles,instructions}'"},
    {" stat ", " -T --transaction ", "name the events, such as -e cpu/tx-start/,cpu/tx-abort/"},
    {" stat ", " --control ", "use -D and --timeout, or mark the code with named regions"},
    {" stat ", " --cputype ", "name the PMU with the event, as in cpu_core/cycles/"},
    {" stat ", " --filter ", "record the tracepoint, and filter what `perfscope export` gives"},
    {" stat ", " --for-each-cgroup ", "run stat -G once for each cgroup"},
    {" stat ", " --hybrid-merge ", "the core types are always added up"},
    {" stat ", " --no-merge ", "name each PMU with the event, as in uncore_imc_0/cas_count_read/"},
    {" stat ", " --interval-clear ", "use -I alone, or run stat under watch(1)"},
    {" stat ", " --iostat ", "load the vendor's tables with --event-file, and name its I/O metrics"},
    {" stat ", " --metric-no-group ", "a metric's events are grouped only where they fit"},
    {" stat ", " --metric-no-merge ", "put each metric in braces"},
    {" stat ", " --metric-only ", "-M shows the metrics without their events"},
    {" stat ", " --per-die ", "use --per-socket or --per-core"},
    {" stat ", " --per-node ", "use --per-socket, or -C with the CPUs of a node"},
    {" stat ", " --percore-show-thread ", "use -A"},
    {" stat ", " --quiet ", "use -o /dev/null"},
    {" stat ", " --scale ", "counts are always scaled"},
    {" stat ", " --no-scale ", "--details has each raw count"},
    {" stat ", " --smi-cost ", "use -e msr/smi/,msr/aperf/,cycles"},
    {" stat ", " --summary ", "add up the intervals, or count without -I"},
    {" stat ", " --no-csv-summary ", "intervals have no summary"},
    {" stat ", " --table ", "-r with --details has the count of each run"},
    {" stat ", " -b --bpf-prog --bpf-counters --bpf-attr-map ",
     "BPF is not used here; count BPF programs with perf or bpftool"},
    {" stat ", " --pfm-events ", "-e takes libpfm4's names"},
    {" stat ", " -u --uid ", "give the user's processes to -p, or its cgroup to -G"},
    {" stat ", " --per-cache --per-cluster ", "use --per-core, or -C with the CPUs that share it"},
    {" list ", " --cputype --unit ", "give the PMU's name as the pattern"},
    {" list ", " --no-desc ", "use --raw-dump, or choose columns from --format csv"},
    {" list ", " --debug ", "`perfscope explain NAME` tells more of a name"},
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
