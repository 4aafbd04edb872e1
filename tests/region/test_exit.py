"""The report must survive any end of the program, and harm neither it nor another's report."""

import json
import os
import resource
import signal
import subprocess

import pytest

sanitized = pytest.mark.skipif(bool(os.environ.get("PERFSCOPE_SANITIZE")), reason="a sanitizer's own exit")


def calls_in(path):
    return {region["name"]: region["calls"] for region in json.loads(path.read_text())["regions"]}


@pytest.fixture
def start(workload, environment, tmp_path):
    """Starts the workload, and lets it get to its step `wait`."""

    def start_steps(*steps, **settings):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process = subprocess.Popen([workload, *steps], env=environment(**settings), cwd=tmp_path, **pipes)
        assert process.stdout.readline() == b"waiting\n"
        return process

    return start_steps


def test_a_handler_of_sigterm_can_write_the_report(start, tmp_path):
    process = start("flush-on-sigterm", "+a", "-a", "+a", "-a", "+open", "wait")
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert calls_in(tmp_path / "report.json") == {"a": 2, "open": 0}


def test_a_killed_job_leaves_the_report_that_it_saved_last(start, tmp_path):
    process = start("+a", "-a", "+a", "-a", "wait", PERFSCOPE_INTERVAL="0")
    process.kill()
    process.wait()
    assert os.listdir(tmp_path) == ["report.json"] and calls_in(tmp_path / "report.json") == {"a": 2}
    assert "while the process ran" in json.loads((tmp_path / "report.json").read_text())["warnings"][0]


def test_the_last_report_replaces_those_saved_before(regions, tmp_path):
    regions("+a", "-a", "flush", "+a", "-a", "+b", "-b", PERFSCOPE_INTERVAL="0")
    assert os.listdir(tmp_path) == ["report.json"] and calls_in(tmp_path / "report.json") == {"a": 2, "b": 1}
    assert json.loads((tmp_path / "report.json").read_text())["warnings"] == []
    assert regions("+a", "-a", "flush", output="").stderr.count("\na ") == 1


def test_a_forked_worker_that_leaves_by__exit(regions, tmp_path):
    regions("fork", "+a", "-a", "_exit")
    [unasked] = tmp_path.iterdir()
    assert calls_in(unasked) == {"a": 1}
    regions("fork", "+a", "-a", "+a", "-a", "flush", "_exit", output="asked.json")
    assert [calls_in(path) for path in tmp_path.glob("asked*")] == [{"a": 2}, {"a": 2}]


@sanitized
def test_exit_in_a_signal_handler(regions):
    for _ in range(8):
        assert "\na " in regions("+a", "-a", "exit-soon", "reports", output="").stderr


@sanitized
def test_exit_in_a_handler_that_interrupts_malloc_does_not_hang(regions):
    stderr = regions("+a", "thread", "-a", "exit-soon", "allocate", output="").stderr
    assert "\na " in stderr or "interrupted the memory allocator" in stderr


@pytest.mark.parametrize("output", ["", "/dev/stdout"])
def test_the_report_comes_after_the_hosts_output(run, workload, environment, tmp_path, output):
    with open(tmp_path / "log", "w") as log:
        run(workload, "print", "+kept", "-kept", env=environment(output), stdout=log, stderr=log)
    text = (tmp_path / "log").read_text()
    assert text.startswith("the host's own output\n") and "kept" in text


def test_a_limit_on_the_size_of_files_raises_no_signal(run, workload, environment, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = run(workload, "print", "+kept", "-kept", env=environment(), cwd=tmp_path, preexec_fn=limit)
    assert done.stdout == "the host's own output\n" and os.listdir(tmp_path) == []
    assert "report.json': File too large" in done.stderr and "\nkept " in done.stderr


def test_pipes_without_a_reader(run, regions, workload, environment, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert "nothing reads from it" in regions("+a", "-a", output="fifo").stderr
    reader, writer = os.pipe()
    os.close(reader)
    assert run(workload, "print", "+a", "-a", env=environment(""), stderr=writer).stdout


@sanitized
def test_a_file_that_took_the_number_of_standard_error_is_left_alone(regions, tmp_path):
    regions("daemon", "+kept", "-kept", output="")
    assert (tmp_path / "data.txt").read_text() == "the host's data\n"
    [report] = tmp_path.glob("perfscope-regions.*.txt")
    assert "\nkept " in report.read_text()


@sanitized
def test_a_host_that_has_used_all_descriptors_gets_its_report(regions, tmp_path):
    stderr = regions("+a", "-a", "descriptors").stderr
    assert "\na " in stderr or calls_in(tmp_path / "report.json") == {"a": 1}


def test_a_relative_name_is_taken_from_where_the_program_started(regions, tmp_path):
    regions("chdir", "+a", "-a")
    assert calls_in(tmp_path / "report.json") == {"a": 1}


def test_programs_that_share_a_name_all_keep_their_reports(regions, start, tmp_path):
    for name in "first", "second":
        regions(f"+{name}", f"-{name}")
    (tmp_path / "report.json").chmod(0o600)
    processes = [start(f"+{name}", f"-{name}", "wait") for name in ("third", "fourth")]
    for process in processes:
        process.communicate(b"\n")
    assert {path.name: list(calls_in(path)) for path in tmp_path.iterdir()} == {
        "report.json.old.1": ["first"],
        "report.json.old": ["second"],
        "report.json": ["third"],
        f"report.{processes[1].pid}.json": ["fourth"],
    }
    assert (tmp_path / "report.json").stat().st_mode & 0o777 == 0o600


@sanitized
@pytest.mark.parametrize("events, expected", [("faults", "\nwork "), ("fualts", "PERFSCOPE_EVENTS: ")])
def test_neither_cancellation_nor_a_typo_ends_a_cpp_program(run, build, environment, events, expected):
    assert expected in run(build / "tests/region/region_scoped", env=environment("", events)).stderr
