"""`record` where perf_event_open is forbidden."""

import subprocess

import pytest


@pytest.fixture
def programs(build):
    return build / "tests/ptrace/ptrace_programs"


@pytest.fixture
def record(forbidden, build, tmp_path):
    return lambda *words, **options: forbidden(build / "perfscope", "record", *words, cwd=tmp_path, **options)


@pytest.fixture
def stacks(perfscope, tmp_path):
    """The seconds of CPU time by stack."""

    def read():
        lines = perfscope("export", "--format", "folded", "perf.data", cwd=tmp_path).stdout.splitlines()
        return {tuple(line.rpartition(" ")[0].split(";")): int(line.split()[-1]) / 1e9 for line in lines}

    return read


def seconds_in(stacks, function):
    return sum(seconds for stack, seconds in stacks.items() if function in stack)


def test_threads_get_their_shares_and_their_callers(record, stacks, programs, perfscope, tmp_path):
    assert "ptrace" in record("-g", programs, "shares").stderr
    found = stacks()
    total = sum(found.values())
    assert total == pytest.approx(1, abs=0.05)
    for function, share in ("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1):
        assert seconds_in(found, function) / total == pytest.approx(share, abs=0.03)
    assert all("main" in stack for stack in found if "ten" in stack)
    assert "ptrace" in perfscope("report", "perf.data", cwd=tmp_path).stdout


def test_children_orphans_plugins_and_exec_are_followed(record, stacks, programs, run, need, tmp_path):
    record(programs, "family", programs.parent / "libptrace_plugin.so")
    found = stacks()
    functions = "in_child", "in_orphan", "in_plugin", "before_exec", "after_exec"
    for function in functions:
        assert seconds_in(found, function) == pytest.approx(0.1, abs=0.04), function
    by_perf = run(need("perf"), "script", "-f", "-F", "ip,sym", cwd=tmp_path).stdout
    assert all(function in by_perf for function in functions)


def test_a_program_behaves_as_it_does_alone(record, run, programs):
    run(programs, "behave", status=42)
    record("-F", 10000, programs, "behave", status=42)


def test_exec_among_running_threads_does_not_hang(record, programs):
    record("-F", 10000, programs, "execs", 60, timeout=60)


def test_the_program_outlives_the_tool(record, programs):
    assert record(programs, "outlive", status=-9).stdout == "still running\n"


def test_a_sleeping_program_is_never_stopped(record):
    script = "sleep 0.05; grep ^vol /proc/$$/status; sleep 0.3; grep ^vol /proc/$$/status"
    before, after = (int(line.split()[1]) for line in record("sh", "-c", script).stdout.splitlines())
    assert after - before < 15  # each of the 300 ticks would be one


def test_a_running_process(record, stacks, programs):
    with subprocess.Popen([programs, "shares"]) as process:
        done = record("-p", process.pid, status=None)
    if "ptrace_scope" in done.stderr:
        pytest.skip("kernel.yama.ptrace_scope forbids attaching to another's child")
    assert done.returncode == 0 and 0.3 < seconds_in(stacks(), "sixty") < 0.65


def test_time_without_samples_is_shown(record, perfscope, tmp_path):
    record("sh", "-c", "i=0; while [ $i -lt 2000 ]; do (:); i=$((i + 1)); done")
    assert "no samples" in perfscope("report", "perf.data", cwd=tmp_path).stdout


@pytest.mark.parametrize("words", [("-e", "page-faults"), ("-a",)])
def test_what_a_timer_cannot_do_gets_the_fix(record, tmp_path, words):
    assert "perf_event_open" in record(*words, "touch", "ran", status=1).stderr
    assert not list(tmp_path.iterdir())
