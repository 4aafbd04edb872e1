"""perfscope stat, from the outside."""

import csv
import json
import os
import signal
import subprocess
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
