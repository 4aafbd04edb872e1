"""perfscope record and the sampling examples, with perf as the judge of the files."""

import csv
import io
import os
import re
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

PAGE = os.sysconf("SC_PAGESIZE")


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def workload(build):
    return build / "tests/sample/sample_workload"


@pytest.fixture
def perf(need, run):
    return lambda *arguments, **options: run(need("perf"), *arguments, **options).stdout


@pytest.fixture
def rows(perfscope):
    def export(*arguments, file="perf.data", status=0):
        text = perfscope("export", file, "--samples-only", *arguments, status=status).stdout
        return list(csv.DictReader(io.StringIO(text)))

    return export


@pytest.fixture
def background():
    """Starts commands, and ends those that a failed test leaves."""
    started = []

    def start(*command):
        started.append(
            subprocess.Popen(
                [str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def wait_for_samples(path="perf.data", size=30000):
    deadline = time.monotonic() + 60
    while not os.path.exists(path) or os.path.getsize(path) < size:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def share(report, name):
    return sum(float(line.split("%")[0]) for line in report.splitlines() if "%" in line and name in line)


def reported_samples(message):
    return int(re.search(r"recorded (\d+) samples", message)[1])


def test_every_fault_is_there_for_us_and_for_perf(perfscope, perf, rows, workload):
    done = perfscope("record", "-e", "page-faults", "-d", "--", workload, 5000, 0, 7, status=7)
    expected = [int(done.stdout, 16) + i * PAGE for i in range(5000)]
    assert "and lost 0;" in done.stderr
    assert os.stat("perf.data").st_mode & 0o777 == 0o600

    ours = [int(row["logical_memory_address"], 16) for row in rows()]
    assert [address for address in ours if expected[0] <= address <= expected[-1]] == expected
    script = [line.split() for line in perf("script", "-F", "comm,addr,ip,sym").splitlines()]
    assert len(script) == len(ours) == reported_samples(done.stderr)
    touched = [(words[0], words[-1]) for words in script if expected[0] <= int(words[1], 16) <= expected[-1]]
    assert touched == [("sample_workload", "touch_pages")] * 5000
    assert share(perf("mem", "report", "--stdio", "--sort", "sym"), "touch_pages") > 50


def test_the_default_event_finds_a_child_thread_and_its_caller(perfscope, perf, workload):
    done = perfscope("record", "-g", "--", workload, 0, 150)
    has_pmu = "cycles" in perf("evlist")
    assert ("no PMU, so cpu-clock" in done.stderr) != has_pmu
    assert share(perf("report", "--stdio", "--no-children", "-g", "none", "--sort", "sym"), "spin") > 50
    assert share(perf("report", "--stdio", "--children", "-g", "none", "--sort", "sym"), "run_thread") > 50


def test_perf_unwinds_the_copied_stacks(perfscope, perf, workload):
    perfscope("record", "-e", "cpu-clock", "-F", 500, "--call-graph", "dwarf,2048", "--", workload, 0, 80)
    assert "sample_stack_user: 2048" in perf("evlist", "-v")
    assert re.search(r"spin\n\s+\w+ run_thread\n", perf("script", "-F", "ip,sym", "--no-inline"))


def test_flags_reach_the_file(perfscope, perf, rows, workload):
    perfscope(
        "record",
        "-e",
        "page-faults",
        "-e",
        "minor-faults/period=250/",
        "-c",
        100,
        "-k",
        "CLOCK_MONOTONIC_RAW",
        "-m",
        "256K",
        "--values",
        "cpu_id,period",
        "--user-regs=sp",
        "-o",
        "flags.data",
        "--",
        workload,
        3000,
        0,
    )
    events = perf("evlist", "-v", "-i", "flags.data").splitlines()
    assert [re.search(r"sample_freq }: (\d+)", line)[1] for line in events] == ["100", "250"]
    assert all("clockid: 4" in line for line in events)
    table = rows(file="flags.data")
    assert {"period", "cpu_id", "user_register_sp"} <= set(table[0])
    assert {row["period"] for row in table} == {"100", "250"}


def test_counters_are_columns(perfscope, perf, rows, workload):
    done = perfscope(
        "record", "-e", "page-faults", "-c", 100, "--counters", "faults", "--", workload, 3000, 0, status=None
    )
    if "need Linux 6.12" in done.stderr:
        pytest.skip("this kernel reads no counters into the samples of child threads")
    assert max(int(row["counter_faults"]) for row in rows()) >= 3000 // os.cpu_count() - 100
    assert "touch_pages" in perf("script", "-F", "ip,sym")


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_a_pipe_carries_only_the_records(perfscope, perf, workload, output):
    done = perfscope("record", "-e", "page-faults", "-o", output, "--", workload, 300, 0, text=False)
    assert done.stderr.count(b"0x") == 1
    script = perf("script", "-i", "-", "-F", "ip,sym", input=done.stdout, text=False)
    assert script.count(b"touch_pages") in range(300, 305)


def test_a_failed_recording_lets_the_command_finish(build, background, perfscope):
    script = "sleep 0.6; echo finished > mark; exit 5"
    recorder = background(build / "perfscope", "record", "-o", "-", "--", "sh", "-c", script)
    recorder.stdout.close()
    assert recorder.wait(60) == 1
    assert "Broken pipe" in recorder.stderr.read()
    assert Path("mark").read_text() == "finished\n"


def test_an_interrupt_ends_the_wait_for_a_fifos_reader(build, background):
    os.mkfifo("fifo")
    recorder = background(build / "perfscope", "record", "-o", "fifo", "--", "touch", "ran")
    while len(os.listdir(f"/proc/{recorder.pid}/task")) < 2:
        time.sleep(0.01)
    recorder.terminate()
    assert recorder.wait(60) != 0
    assert os.listdir() == ["fifo"]


def test_an_interrupt_leaves_a_valid_file_of_a_running_process(build, background, perf, rows, workload):
    target = background(workload, 0, 100000)
    target.stdout.readline()
    recorder = background(build / "perfscope", "record", "-e", "cpu-clock", "-p", target.pid)
    wait_for_samples()
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(60) == 0
    assert target.poll() is None
    target.kill()

    assert len(rows()) == reported_samples(recorder.stderr.read())
    assert share(perf("report", "--stdio", "--sort", "sym"), "spin") > 50
    assert re.search(r"<[0-9a-f]{40}>.*sample_workload", perf("script", "--show-mmap-events", "-F", "pid"))


def test_an_interrupt_reaches_the_command(build, background, rows, workload):
    recorder = background(build / "perfscope", "record", "-e", "cpu-clock", "--", workload, 0, 100000)
    wait_for_samples()
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(60) == 128 + signal.SIGINT
    assert len(rows()) == reported_samples(recorder.stderr.read()) > 100


def test_a_killed_recorder_leaves_what_is_whole(build, background, rows, workload):
    target = background(workload, 0, 100000)
    target.stdout.readline()
    recorder = background(build / "perfscope", "record", "-e", "cpu-clock", "-p", target.pid)
    wait_for_samples()
    recorder.kill()
    recorder.wait()
    target.kill()
    assert len(rows(status=1)) > 100


def test_a_killed_recorder_is_noticed_behind_a_pipe(build, background, rows, workload):
    target = background(workload, 0, 100000)
    target.stdout.readline()
    recorder = background(
        "sh",
        "-c",
        'exec "$@" > perf.data',
        "-",
        build / "perfscope",
        "record",
        "-e",
        "cpu-clock",
        "-o",
        "-",
        "-p",
        target.pid,
    )
    wait_for_samples()
    recorder.kill()
    recorder.wait()
    target.kill()
    assert len(rows(status=1)) > 100


def test_recording_ends_when_the_target_dies(build, background, rows, workload):
    target = background(workload, 0, 100000)
    target.stdout.readline()
    recorder = background(build / "perfscope", "record", "-e", "cpu-clock", "-p", target.pid)
    wait_for_samples()
    target.kill()
    assert recorder.wait(60) == 0
    assert {row["process_id"] for row in rows()} == {str(target.pid)}


def test_all_cpus_have_kernel_symbols(perfscope, perf, workload):
    done = perfscope("record", "-a", "-e", "cpu-clock", "--", workload, 20000, 20, status=None)
    with open("/proc/kallsyms") as symbols:
        if done.returncode or not any(int(line.split()[0], 16) for line in symbols if " T " in line):
            assert not done.returncode or "perf_event_paranoid" in done.stderr
            pytest.skip("this user may not observe whole CPUs and the kernel")
    script = perf("script", "-F", "comm,cpu,ip,sym,dso")
    assert re.search(r"sample_workload .* \w*(fault|page|folio)\w* \(\[kernel.kallsyms\]\)", script)


def test_a_cgroup_on_chosen_cpus(perfscope, rows, workload):
    with open("/proc/self/cgroup") as lines:
        own = next(line.split(":", 2)[2].strip() for line in lines if re.match(r"0::|.*perf_event.*:", line))
    cpu = min(os.sched_getaffinity(0))
    done = perfscope(
        "record",
        "-e",
        "page-faults",
        "-G",
        own,
        "-C",
        cpu,
        "-d",
        "--",
        "taskset",
        "-c",
        cpu,
        workload,
        500,
        0,
        status=None,
    )
    if done.returncode:
        assert re.search("perf_event_paranoid|cgroup", done.stderr)
        pytest.skip("this user cannot observe a cgroup")
    table = rows()
    assert {row["cpu_id"] for row in table} == {str(cpu)}
    pages = {hex(int(done.stdout, 16) + i * PAGE) for i in range(500)}
    assert pages <= {row["logical_memory_address"] for row in table}


def test_perf_reads_labels_and_threads_that_joined_late(run, build, perf):
    run(build / "tests/sample/sample_late_thread")
    script = perf("script", "-F", "event,ip,sym").splitlines()
    for event in "page-faults", "minor-faults":
        assert sum(event in line and line.endswith(" touch_pages") for line in script) in range(100, 103)


def test_notes_and_labels_are_as_long_as_perfs_struct(run, build):
    """Newer versions of perf warn of each HEADER_EVENT_TYPE record that is shorter."""
    header_event_type, size_of_struct = 65, 8 + 8 + 64
    run(build / "tests/sample/sample_late_thread")
    file = Path("perf.data").read_bytes()
    at, data_size = struct.unpack_from("<QQ", file, 40)
    end, notes = at + data_size, []
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", file, at)
        if kind == header_event_type:
            notes.append(file[at:at + size])
        at += size
    assert any(b"perfscope label " in note for note in notes)
    assert min(map(len, notes)) >= size_of_struct


@pytest.fixture
def record_tracepoints(build, need, run):
    script = 'mount -t tracefs none /sys/kernel/tracing; exec "$@"'
    with_tracefs = [need("unshare"), "-m", "sh", "-c", script, "-"]
    if run(*with_tracefs, "test", "-r", "/sys/kernel/tracing/events/sched", status=None).returncode:
        pytest.skip("this user cannot mount tracefs in a namespace of its own")
    return lambda *arguments: run(*with_tracefs, build / "perfscope", "record", *arguments)


def test_a_tracepoint_has_its_fields_in_perf(record_tracepoints, perf):
    record_tracepoints(
        "-e", "sched:sched_process_exit,sched:sched_process_fork", "--", "sh", "-c", "/bin/true; /bin/true; :"
    )
    assert perf("script", "-F", "event,trace").count("sched_process_exit: comm=true") == 2
    assert all(re.search(r" \[\d+\] ", line) for line in perf("script").splitlines())  # the CPU


def test_a_tracepoint_that_counts_nanoseconds_gives_a_sample_for_each_hit(
    record_tracepoints, perf, rows, workload
):
    record_tracepoints("-e", "sched:sched_stat_runtime", "--", workload, 0, 20)
    runtimes = re.findall(r" runtime=(\d+)", perf("script", "-F", "event,trace"))
    assert [row["period"] for row in rows()] == runtimes != []


def test_a_pattern_stands_for_its_tracepoints(record_tracepoints, perf):
    record_tracepoints("-e", "sched:sched_process_ex*", "--", "true")
    events = perf("script", "-F", "event").split()
    assert sorted(events) == ["sched:sched_process_exec:", "sched:sched_process_exit:"]


def test_throttling_has_rows_and_a_warning(record_tracepoints, perfscope, workload):
    done = record_tracepoints(
        "-e", "sched:sched_stat_runtime", "-c", 2, "--values", "throttle", "--", workload, 0, 20
    )
    pauses = [
        row["is_throttle"] for row in csv.DictReader(io.StringIO(perfscope("export", "perf.data").stdout))
    ]
    assert f"paused the sampling {pauses.count('true')} times" in done.stderr


def test_a_frequency_past_the_kernels_limit_is_lowered_as_in_perf(perfscope, perf):
    with open("/proc/sys/kernel/perf_event_max_sample_rate") as setting:
        limit = int(setting.read())
    done = perfscope("record", "-e", "cpu-clock", "-F", limit + 1, "-k", 4, "true")
    lowered = int(re.search(r"sampling at (\d+) Hz", done.stderr)[1])
    assert limit // 2 < lowered <= limit  # the kernel may lower it at any time
    assert re.search(f"sample_freq }}: {lowered},.*clockid: 4", perf("evlist", "-v"))


def test_the_previous_file_stays_as_old(perfscope, rows, workload):
    Path("perf.data").write_text("precious")
    perfscope("record", "-e", "page-faults", "--", workload, 100, 0)
    assert Path("perf.data.old").read_text() == "precious"
    assert len(rows()) > 100


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_leaves_only_the_new_file_and_the_old(build, background, rows, workload, number):
    Path("perf.data").write_text("precious")
    target = background(workload, 0, 100000)
    recorder = background(build / "perfscope", "record", "-e", "cpu-clock", "-p", target.pid)
    wait_for_samples()
    recorder.send_signal(number)
    recorder.wait(60)
    assert sorted(os.listdir()) == ["perf.data", "perf.data.old"]
    assert len(rows(status=int(number == signal.SIGKILL))) > 100


def test_a_recording_that_was_pushed_aside_is_kept(perfscope, rows, workload):
    script = f"{workload} 500 0; until rm perf.data; do sleep 0.02; done; echo other > perf.data"
    done = perfscope("record", "-e", "page-faults", "--", "sh", "-c", script, status=1)
    assert Path("perf.data").read_text() == "other\n"
    assert len(rows(file=re.search("kept as '(.*)'", done.stderr)[1])) > 500


def test_the_output_takes_rank_host_and_pid(perfscope):
    perfscope("record", "-o", "%r-%h-%p.data", "true", env=os.environ | {"OMPI_COMM_WORLD_RANK": "3"})
    assert [re.sub(r"\d+.data", "", name) for name in os.listdir()] == [f"3-{os.uname().nodename}-"]


def test_perf_c2c_finds_the_memory_nodes(perfscope, perf, workload):
    perfscope("record", "-e", "page-faults", "-d", "--sample-cpu", "--", workload, 100, 0)
    assert "Total records" in perf("c2c", "report", "--stdio")


@pytest.mark.parametrize("output", ["perf.data", "-"])
def test_compressed_recordings_open_in_perf(perfscope, perf, workload, output):
    flags = ["-z", "-e", "page-faults", "-o", output]
    done = perfscope("record", *flags, workload, 20000, 0, text=False, status=None)
    if b"minimal build" in done.stderr:
        pytest.skip("the minimal build has no zstd")
    content = done.stdout if output == "-" else Path(output).read_bytes()
    assert len(content) < 20000 * 32 / 3
    assert perfscope("export", "-", input=content, text=False).stdout.count(b"\n") > 20000
    script = perf("script", "-i", output, "-F", "ip,sym", input=content, text=False)
    assert script.count(b"touch_pages") in range(20000, 20005)


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("--all-user", "exclude_kernel: 1"),
        ("--switch-events", "context_switch: 1"),
        ("--sample-cpu -T -P", "CPU"),
        ("-D 1", "inherit: 1, (?!.*enable_on_exec)"),
        ("-i", "disabled: 1, (?!inherit)"),
        ("-I", "REGS_INTR"),
        ("-g --kernel-callchains", "exclude_callchain_user: 1"),
        ("-B --buildid-all --buildid-mmap --no-bpf-event", "build_id: 1"),
        ("--call-graph dwarf --call-graph fp,9", r"CALLCHAIN\|PERIOD,.* sample_max_stack: 9"),
    ],
)
def test_perfs_flags_do_what_they_do_there(perfscope, perf, flags, expected):
    done = perfscope("record", "-q", "-e", "cpu-clock", *flags.split(), "sleep", 0.2 if "-D" in flags else 0)
    assert done.stderr == ""
    assert re.search(expected, perf("evlist", "-v"))


def test_perfs_command_lines_give_files_that_perf_reads(perfscope, perf, data, workload):
    Path("w").write_text(f"#!/bin/sh\nexec {workload} 100 20\n")
    os.chmod("w", 0o755)
    lines = (data / "cases/perf-lines.txt").read_text().splitlines()
    for words in (line.split() for line in lines if line.startswith("record ")):
        done = perfscope(*words, status=None)
        is_forbidden = "-a" in words and "perf_event_paranoid" in done.stderr
        if not is_forbidden and "minimal build" not in done.stderr:
            assert done.returncode == 0, (words, done.stderr)
            assert perf("evlist"), words


def test_each_option_of_perf_is_taken_or_refused_with_advice(perfscope, run, need):
    usage = run(need("perf"), "record", "-h", status=None)
    names = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", usage.stdout + usage.stderr, re.M)
    assert len(names) > 50
    for option in filter(None, sum(names, ())):
        said = perfscope("record", option, "--help", "--help", status=None).stderr
        assert "is not an option" not in said, option


def test_a_group_with_s_reads_its_members_into_the_leaders_samples(perfscope, rows, workload):
    events = "{faults/period=100,name=leader/,minor-faults}:Su"
    done = perfscope("record", "-i", "-e", events, "--", workload, 1000, 0)
    table = rows()
    assert len(table) == reported_samples(done.stderr) >= 10
    assert [round(int(row["counter_minor-faults:u"]) / 100) for row in table[:10]] == list(range(1, 11))


@pytest.mark.parametrize("runner", ["run", "forbidden"])
def test_a_command_that_ends_within_the_delay_gives_an_empty_recording(request, build, rows, runner):
    run = request.getfixturevalue(runner)
    done = run(build / "perfscope", "record", "-D", 60000, "sh", "-c", "exit 5", status=5)
    assert "within the delay" in done.stderr
    assert rows() == []


def test_without_a_pmu_cycles_become_the_clock(perfscope, perf):
    done = perfscope("record", "-e", "cycles:upp,page-faults,cpu-cycles/period=99999/upp", "true")
    events = perf("evlist").split()
    if "no PMU, so cpu-clock" not in done.stderr:
        assert "cycles" in events[0]
    else:
        assert events == ["cpu-clock:u", "page-faults", "cpu-clock/period=99999/u"]


def test_an_exec_that_drops_the_events_is_told(perfscope, workload):
    if os.getuid() == 0:
        pytest.skip("root can read every program")
    Path("unreadable").write_bytes(workload.read_bytes())
    os.chmod("unreadable", 0o111)
    assert "'unreadable' has no samples" in perfscope("record", "env", "./unreadable", 0, 10).stderr


def test_a_command_that_cannot_run_leaves_no_file(perfscope, tmp_path):
    perfscope("record", "./missing", status=127)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["-c", "1", "-F", "1", "true"], 2, "exclude each other"),
        (["-c", "0", "true"], 2, "-c"),
        (["--all-user", "--all-kernel", "true"], 2, "exclude each other"),
        (["-i", "-a", "true"], 2, "-i needs"),
        (["-g", "--overwrite", "true"], 2, "--overwrite; bound the recording"),
        (["-u", "root", "true"], 2, "pgrep"),
        (["-gs", "true"], 2, "-s; count with"),
        (["--kernel-callchains", "true"], 2, "goes with -g"),
        (["-e", "cpu-clock/call-graph=dwarf/", "true"], 2, "give -g or --call-graph"),
        (["-e", "faults,{cpu-clock,faults}:S", "true"], 2, "--counters"),
        (["-e", "cpu-clock", "--strict-freq", "-F", "2000000000", "true"], 1, "perf_event_max_sample_rate"),
        (["-m", "9G", "true"], 2, "up to 1G"),
        (["-k", "coarse", "true"], 2, "monotonic_raw"),
        (["--call-graph", "guess", "true"], 2, "dwarf"),
        (["--values", "timestmp", "true"], 2, "timestamp"),
        (["--values", "mode,timestamp", "true"], 2, "without asking"),
        ([], 2, "nothing to observe"),
        (["-e", "cpu-clok", "true"], 1, "cpu-clock"),
        (["-e", "cpu-clock", "-b", "true"], 1, "branch stacks"),
        (["-e", "cpu-clock", "--call-graph", "lbr", "true"], 1, "branch stacks"),
        (["-j", "calls", "true"], 1, "any_call"),
        (["-o", "missing/perf.data", "true"], 1, "missing/perf.data"),
        (["-o", "/dev/full", "true"], 1, "No space left"),
        (["./missing"], 127, "cannot run"),
    ],
)
def test_a_failure_names_its_cause_and_keeps_the_old_file(perfscope, tmp_path, arguments, status, message):
    (tmp_path / "perf.data").write_text("precious")
    assert message in perfscope("record", *arguments, status=status).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.skipif(bool(os.environ.get("PERFSCOPE_SANITIZE")), reason="a sanitizer adds page faults")
def test_the_sampling_example_gives_a_row_for_each_hundred_faults(run, build):
    table = list(csv.DictReader(io.StringIO(run(build / "examples/sample_region").stdout)))
    addresses = [int(row["logical_memory_address"], 16) for row in table]
    assert len(addresses) == 10
    assert addresses[-1] - addresses[-2] == 100 * PAGE


def test_the_labels_example_splits_the_work_of_its_threads(run, build):
    counts = dict(line.split() for line in run(build / "examples/sample_labels").stdout.splitlines())
    assert int(counts["build"]) in range(4 * 300, 4 * 340)
    assert int(counts["probe"]) in range(4 * 100, 4 * 140)


def test_the_callback_example_sees_every_write(run, build):
    assert run(build / "examples/sample_live").stdout == "even pages: 500, odd pages: 0, lost: 0\n"
