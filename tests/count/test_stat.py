"""perfscope stat, from the outside."""

import csv
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

# What loading and ending the workload may add to its own faults; under a sanitizer that is a lot.
START_UP = 4000 if os.environ.get("PERFSCOPE_SANITIZE") else 1000


@pytest.fixture
def workload(build):
    return build / "tests/count/count_workload"


@pytest.fixture
def counts(perfscope):
    return lambda *arguments, **options: json.loads(
        perfscope("stat", "--format", "json", *arguments, **options).stderr
    )


def may_count_cpus():
    return os.geteuid() == 0 or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 0


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_page_faults_agree_with_perf(counts, run, need, workload):
    theirs = run(need("perf"), "stat", "-x,", "-e", "page-faults", workload, 50000).stderr
    expected = int(theirs.splitlines()[-1].split(",")[0])
    assert expected >= 50000
    ours = counts("-e", "page-faults", "--", workload, 50000)
    assert ours["page-faults"] == pytest.approx(expected, rel=0.02)


def test_children_are_counted(counts, workload):
    assert 20000 <= counts("-e", "faults", workload, "fork", 10000)["faults"] <= 20000 + 2 * START_UP


def test_the_default_table_and_the_exit_status(perfscope):
    done = perfscope("stat", "sh", "-c", "echo out; exit 7", status=7)
    assert done.stdout == "out\n"
    for name in "task-clock", "page-faults", "cycles", "instructions-per-cycle", "seconds":
        assert f" {name}" in done.stderr
    for part in " cpus-utilized", " user_time", " system_time", "K/sec":
        assert part in done.stderr
    perfscope("stat", "sh", "-c", "kill -9 $$", status=137)
    assert "cannot run './no-such-command'" in perfscope("stat", "./no-such-command", status=127).stderr


def test_each_detail_level_adds_what_perf_adds(counts):
    levels = [set(counts(*["-d"] * level, "true")) for level in range(4)]
    assert {"L1-dcache-loads", "L1-dcache-load-misses", "LLC-loads", "LLC-load-misses"} <= levels[1] - levels[
        0
    ]
    assert {"L1-icache-load-misses", "dTLB-load-misses", "iTLB-loads"} <= levels[2] - levels[1]
    assert {"L1-dcache-prefetches", "L1-dcache-prefetch-misses"} == levels[3] - levels[2]


def test_csv_goes_to_a_file(perfscope, workload, tmp_path):
    path = tmp_path / "counts.csv"
    done = perfscope(
        "stat",
        "-e",
        "faults",
        "-e",
        "task-clock",
        "--format=csv",
        "--delimiter=;",
        "-o",
        path,
        workload,
        1000,
    )
    assert done.stderr == ""
    assert path.read_text().startswith("counter;value;unit;status;coverage")
    faults, clock = csv.DictReader(path.open(), delimiter=";")
    assert 1000 <= int(faults["value"]) <= 1000 + START_UP
    assert (faults["status"], faults["coverage"], clock["unit"]) == ("exact", "1", "ns")


def test_an_unavailable_event_is_null_unless_nothing_is_left(perfscope, counts, tmp_path):
    never = "context-switches:u"
    assert counts("-e", f"faults,{never}", "true")[never] is None
    details = json.loads(perfscope("stat", "--details", "-o", "-", "-e", f"faults,{never}", "true").stdout)
    assert (details[never]["status"], details[never]["value"]) == ("unavailable", None)
    assert "only in the kernel" in details[never]["note"]
    assert details["faults"]["raw"] == details["faults"]["value"] > 0

    marker = tmp_path / "ran"
    assert f"cannot count '{never}'" in perfscope("stat", "-e", never, "touch", marker, status=1).stderr
    perfscope("stat", "--strict", "-e", f"faults:u,{never}", "touch", marker, status=1)
    assert not marker.exists()


def test_a_failure_leaves_the_old_file(perfscope, tmp_path):
    path = tmp_path / "counts"
    path.write_text("old")
    assert "page-faults" in perfscope("stat", "-e", "page-fault", "-o", path, "true", status=1).stderr
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]


def test_repeats_give_the_mean_and_its_standard_error(counts, perfscope, workload, tmp_path):
    script = f'echo >>"$1"; exec {workload} $((10000 * $(wc -l <"$1")))'
    faults = counts("-r3", "--details", "-e", "faults", "sh", "-c", script, "sh", tmp_path / "runs")["faults"]
    assert 20000 <= faults["value"] <= 20500 + START_UP
    assert faults["spread"] == pytest.approx(10000 / 3**0.5, rel=0.02)
    assert "+-" in perfscope("stat", "-r2", "-e", "task-clock", "true").stderr


def test_intervals_add_up(perfscope, workload):
    script = f"{workload} 3000; sleep 0.3; {workload} 3000"
    done = perfscope("stat", "-I50", "-e", "faults", "--format=csv", "sh", "-c", script)
    rows = [row for row in csv.DictReader(done.stderr.splitlines()) if row["counter"] == "faults"]
    times = [float(row["elapsed"]) for row in rows]
    assert len(times) >= 3 and times == sorted(times) and times[-1] >= 0.3
    assert 6000 <= sum(int(row["value"] or 0) for row in rows) <= 6500 + 2 * START_UP
    assert all(row["status"] == ("exact" if row["value"] else "not counted") for row in rows)


def test_intervals_reach_their_file_at_once(build, tmp_path):
    path = tmp_path / "log"
    with subprocess.Popen(
        [build / "perfscope", "stat", "-I20", "-e", "faults", "-o", path, "cat"], stdin=subprocess.PIPE
    ) as stat:
        wait_for(lambda: path.exists() and "faults" in path.read_text())
    assert stat.returncode == 0


def test_an_unwritable_file_loses_nothing(perfscope, tmp_path):
    marker = tmp_path / "ran"
    for options in [], ["-I10"]:
        done = perfscope("stat", *options, "-o", tmp_path / "missing/counts", "touch", marker, status=1)
        assert "cannot create" in done.stderr and not marker.exists()
    full = perfscope("stat", "-e", "faults", "-o", "/dev/full", "true", status=1).stderr
    assert "No space left" in full and " faults" in full


def test_zero_repeats_until_interrupted(perfscope, tmp_path):
    script = 'echo >>"$1"; [ $(wc -l <"$1") -lt 4 ] || { kill -INT $PPID; exec sleep 60; }'
    done = perfscope("stat", "-r0", "-e", "faults", "sh", "-c", script, "sh", tmp_path / "runs", status=None)
    assert "+-" in done.stderr and (tmp_path / "runs").read_text() == "\n" * 4


def test_failed_runs_are_left_out(counts, workload, tmp_path):
    script = f'echo >>"$1"; [ $(wc -l <"$1") != 2 ] || exit 3; exec {workload} 10000'
    result = counts("-r4", "-e", "faults", "sh", "-c", script, "sh", tmp_path / "runs", status=3)
    caveat = result["caveats"]["faults"]
    assert len(caveat["runs"]) == 3 and min(caveat["runs"]) >= 10000
    assert result["faults"] == pytest.approx(sum(caveat["runs"]) / 3)
    assert "1 of 4 runs failed" in caveat["note"] and os.uname().nodename in caveat["machine"]


def test_the_extension_picks_the_format(perfscope, tmp_path):
    for name in "a.json", "a.csv", "a.txt":
        perfscope("stat", "-e", "faults", "-o", tmp_path / name, "true")
    assert json.loads((tmp_path / "a.json").read_text())["faults"] > 0
    perfscope("stat", "-e", "faults", "--append", "-o", tmp_path / "a.csv", "true")
    assert [row["counter"] for row in csv.DictReader((tmp_path / "a.csv").open())] == ["faults"] * 2
    assert " seconds" in (tmp_path / "a.txt").read_text()


def test_user_and_system_time_make_up_the_time_on_the_cpu(counts):
    spin = "import time\nwhile time.process_time() < 0.2: sum(range(100000))"
    result = counts(sys.executable, "-c", spin)
    assert 0.2e9 <= result["user_time"] + result["system_time"] < 0.3e9
    assert result["user_time"] > 2 * result["system_time"]
    assert result["cpus-utilized"] == pytest.approx(result["task-clock"] / 1e9 / result["seconds"])


def test_faults_and_switches_in_the_kernel_are_counted_for_any_user(counts):
    """read() touches the buffer first, so these faults happen in the kernel."""
    no_huge_pages = (
        "import ctypes, os, sys; ctypes.CDLL(None).prctl(41, 1, 0, 0, 0); os.execvp('sh', sys.argv[1:])"
    )
    script = (
        "dd if=/dev/zero of=/dev/null bs=64M count=1 status=none; for i in 1 2 3 4 5; do sleep 0.001; done"
    )
    result = counts("-e", "faults,cs", sys.executable, "-c", no_huge_pages, "sh", "-c", script)
    assert result["faults"] >= 2**26 / os.sysconf("SC_PAGESIZE") and result["cs"] >= 10


@pytest.mark.parametrize("wrapper", [[], ["env"], ["sh", "-c", '"$@"; true', "sh"]])
def test_an_exec_that_drops_the_events_is_noticed(counts, tmp_path, wrapper):
    """Root may read every file, but loses the events of one that is set-uid to somebody else."""
    program = shutil.copy(shutil.which("awk"), tmp_path / "awk")
    if os.geteuid() == 0:
        os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755 if os.geteuid() == 0 else 0o111)
    if os.geteuid() == 0 and os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("the file system ignores set-uid")
    rounds = 5000000 if "sh" in wrapper else 1  # the drop in a descendant shows only by its CPU time
    events = "task-clock,faults,alignment-faults"
    result = counts("--details", "-e", events, *wrapper, program, f"BEGIN {{ while (i < {rounds}) i++ }}")
    assert result["alignment-faults"]["status"] == "not counted"
    assert "set-uid" in result["alignment-faults"]["note"]
    assert result["task-clock"]["source"] == result["faults"]["source"] == "wait4"
    assert result["faults"]["value"] > 50


def test_an_ordinary_exec_or_a_new_name_is_no_drop(counts):
    script = "printf 'renamed ' >/proc/self/comm; true; (true); exec env true"
    for command in ["sh", "-c", script], ["sh", "-c", script.split(";")[0]]:
        assert (
            counts("--details", "-e", "alignment-faults", *command)["alignment-faults"]["status"] == "exact"
        )


def test_without_perf_events(forbidden, build, workload):
    def stat(*arguments):
        return forbidden(build / "perfscope", "stat", "--details", *arguments).stderr

    idle, busy = (json.loads(stat(workload, "fork", pages)) for pages in (1, 20001))
    assert busy["page-faults"]["value"] - idle["page-faults"]["value"] == pytest.approx(
        40000, abs=START_UP / 2.5
    )
    for name in "page-faults", "task-clock", "context-switches":
        assert (busy[name]["status"], busy[name]["source"]) == ("exact", "wait4")
    assert busy["cycles"]["status"] == "unavailable" and "--cap-add PERFMON" in busy["cycles"]["note"]

    lines = stat("-I50", "-e", "faults", "sh", "-c", f"sleep 0.3 | {workload} 5000 stdin; true").splitlines()
    laps = [json.loads(line)["faults"] for line in lines]
    assert sum(lap["value"] for lap in laps if lap["source"] == "/proc") >= 5000
    assert sum(lap["value"] for lap in laps) <= 5500 + START_UP


def shape(text):
    """perf's lines with each number reduced to its digits after the point."""
    text = re.sub("[KMG]/sec", "/sec", text.replace('"(null)"', '""').replace(":u", ""))
    text = re.sub(r"(?<![\w-])\d+(\.\d+)?", lambda found: "0" + re.sub(r"\d", "0", found[1] or ""), text)
    return [line for line in text.splitlines() if line]


@pytest.mark.parametrize("style", ["-x;", "-j"])
@pytest.mark.parametrize(
    "arguments",
    [
        "-e task-clock,faults,duration_time true",
        "-r2 -e task-clock,faults true",
        "-e faults true",
        "-a -A -e cpu-clock,faults true",
        "-a --per-core -e cpu-clock,faults true",
        "-a --per-socket -e cpu-clock,faults true",
        "-a -I100 --interval-count 2 -e cpu-clock,faults",
    ],
)
def test_perfs_formats_have_perfs_shape(perfscope, run, need, style, arguments):
    if arguments.startswith("-a") and not may_count_cpus():
        assert "perf_event_paranoid" in perfscope("stat", style, *arguments.split(), status=1).stderr
        return
    if not run(need("perf"), "--version").stdout.startswith("perf version 6.1."):
        pytest.skip("other versions of perf differ in digits and keys")
    theirs = run("perf", "stat", style, *arguments.split()).stderr
    assert shape(perfscope("stat", style, *arguments.split()).stderr) == shape(theirs)


def test_the_parts_of_a_split_count(perfscope, workload):
    if not may_count_cpus():
        pytest.skip("it needs the right to count whole CPUs")
    cpu = max(os.sched_getaffinity(0))
    done = perfscope(
        "stat", "-aA", "-r2", "-e", "faults", "--format=csv", "taskset", "-c", cpu, workload, 20000
    )
    rows = {row["part"]: row for row in csv.DictReader(done.stderr.splitlines())}
    assert len(rows) == os.cpu_count()
    assert float(rows[f"CPU{cpu}"]["value"]) >= 20000 and rows[f"CPU{cpu}"]["spread"]


def test_each_thread_by_its_name(perfscope):
    done = perfscope(
        "stat", "--per-thread", "-p", os.getpid(), "-e", "faults", "--format=json", "--timeout=1"
    )
    name = Path("/proc/self/comm").read_text().strip()
    assert json.loads(done.stderr.splitlines()[0])["part"] == f"{name}-{os.getpid()}"


def test_the_options_that_shape_a_run(perfscope, counts, workload, tmp_path):
    assert counts("-i", "-e", "faults", workload, "fork", 10000)["faults"] < 10000 + START_UP
    assert counts("-D", 60000, "-e", "faults,ns", workload, 10000)["faults"] is None
    assert counts("--timeout", 10, "-e", "faults,seconds", "sleep", 200)["seconds"] < 100
    assert set(counts("-n", "true")) == {"seconds", "user_time", "system_time"}
    assert counts("--all-user", "--details", "-e", "faults", "true")["faults"]["user_only"]
    assert re.search(r"\b1\d,\d\d\d +faults", perfscope("stat", "-B", "-e", "faults", workload, 10000).stderr)
    done = perfscope("stat", "-r2", "--pre", "echo a", "--post", "echo c", "echo", "b")
    assert done.stdout.split() == ["a", "b", "c"] * 2
    assert "--pre failed" in perfscope("stat", "--pre", "false", "true", status=1).stderr


def test_each_of_perfs_lines_runs(perfscope, data, workload, tmp_path):
    lines = re.findall("^stat .*", (data / "cases/perf-lines.txt").read_text(), re.M)
    assert lines
    for line in lines:
        words = shlex.split(re.sub(r"\./w( \d+)?", f"{workload} 1", line).replace("PID", str(os.getpid())))
        if "-a" not in words or may_count_cpus():
            assert perfscope(*words, cwd=tmp_path).stderr or (tmp_path / "o.txt").read_text(), line


def test_a_pattern_names_tracepoints(perfscope, counts):
    assert "no tracepoint matches" in perfscope("stat", "-e", "no-such:*", "true", status=1).stderr
    folder = Path("/sys/kernel/tracing/events/sched")
    if not os.access(folder, os.R_OK):
        pytest.skip("tracefs is not mounted, or not readable")
    expected = {f"sched:{path.name}" for path in folder.glob("sched_process_*")}
    assert set(counts("-e", "sched:sched_process_*", "true")) - {"caveats"} == expected


def attach(build, *arguments):
    """Starts stat with intervals, and returns once the first one shows that it is counting."""
    command = [build / "perfscope", "stat", "-I20", "-e", "faults", "--format=json", *map(str, arguments)]
    stat = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    assert "elapsed" in json.loads(stat.stderr.readline())
    return stat


def rest_of(stat):
    total = sum(json.loads(line)["faults"] or 0 for line in stat.stderr)
    assert stat.wait() == 0
    return total


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_a_running_task_is_counted_until_it_ends(build, workload, option):
    target = subprocess.Popen([workload, "stdin", "5000"], stdin=subprocess.PIPE)
    stat = attach(build, option, target.pid)
    target.communicate()
    assert 5000 <= rest_of(stat) <= 5000 + START_UP


def test_an_interrupt_ends_the_count(build):
    stat = attach(build, "-p", os.getpid())
    stat.send_signal(signal.SIGINT)
    assert rest_of(stat) >= 0


def test_cpus(perfscope, counts, workload):
    if not may_count_cpus():
        assert "perf_event_paranoid" in perfscope("stat", "-a", "-e", "faults", "true", status=1).stderr
        return
    cpu = min(os.sched_getaffinity(0))
    assert counts("-a", "-e", "faults", workload, 5000)["faults"] >= 5000
    one = counts("-C", cpu, "-e", "faults,cpu-clock,ns", "taskset", "-c", cpu, workload, 20000)
    assert one["faults"] >= 20000
    assert 0 < one["cpu-clock"] <= 1.01 * one["ns"]


def test_a_cgroup(counts, workload):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    if not roots or not may_count_cpus() or not os.access(roots[0], os.W_OK):
        pytest.skip("it needs root and a writable cgroup2 mount")
    group = Path(roots[0]) / f"perfscope-test-{os.getpid()}"
    group.mkdir()
    try:
        script = f"{workload} 20000; echo $$ >{group}/cgroup.procs; exec {workload} 5000"
        assert 5000 <= counts("-G", group, "-e", "faults", "sh", "-c", script)["faults"] <= 5000 + START_UP
    finally:
        wait_for(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "nothing to observe"),
        (["-r2", "-I10", "true"], "cannot be combined"),
        (["-r2", "-a"], "repeats a command"),
        (["-r-1", "true"], "-r"),
        (["--format=table", "--details", "true"], "--details is for"),
        (["--format=json", "--delimiter=;", "true"], "--delimiter is for"),
        (["-o", "counts.svg", "true"], "cannot write the format"),
        (["-x,", "--format=csv", "true"], "perf's formats"),
        (["-B", "--format=csv", "true"], "-B is for"),
        (["--append", "true"], "needs a file"),
        (["--interval-count=2", "true"], "needs -I"),
        (["-A", "true"], "need -a"),
        (["--per-thread", "true"], "needs -p"),
        (["-n", "-e", "faults", "true"], "counts no events"),
        (["--per-node", "-a", "true"], "use --per-socket"),
        (["record", "true"], "perfscope compare"),
        (["-G", "a,b", "true"], "one cgroup"),
        (["-g", "true"], "in braces"),
        (["--format=svg", "true"], "table, csv, json"),
    ],
)
def test_usage_errors(perfscope, arguments, message):
    assert message in perfscope("stat", *arguments, status=2).stderr


def test_the_examples(build, run):
    """They use plain memory, in which huge pages may make the faults few."""
    assert 0 < json.loads(run(build / "examples/count").stdout.splitlines()[-1])["page-faults"] < 1.2
    lines = run(build / "examples/count_threads").stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == ["thread 0", "thread 1", "thread 2", "thread 3", "all"]
    faults = [int(line.split()[-3]) for line in lines]
    assert faults[4] == sum(faults[:4]) and min(faults) > 0
    live = [int(line.split()[-3]) for line in run(build / "examples/count_live").stdout.splitlines()]
    assert len(live) == 4 and live == sorted(live) and live[-1] > live[0]
