"""Building, recording and reading small programs whose true stacks are known."""

import json
import re
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


class Profile:
    """The folded stacks of a recording, and what was said while they were made."""

    def __init__(self, done):
        self.stacks = [
            (line.rsplit(" ", 1)[0], int(line.rsplit(" ", 1)[1])) for line in done.stdout.splitlines()
        ]
        self.warnings = done.stderr

    def share(self, pattern):
        total = sum(weight for _, weight in self.stacks)
        return 100 * sum(weight for stack, weight in self.stacks if re.search(pattern, stack)) / total


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Each test has its own cache, and asks no server."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "DEBUGINFOD_URLS", "XDG_CACHE_HOME", "DEBUGINFOD_CACHE_PATH":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def make(run, need, tmp_path):
    def compile_program(name, *flags, compiler="cc", output="program", optional=False):
        done = run(
            need(compiler),
            "-O2",
            "-g",
            "-fno-optimize-sibling-calls",
            "-Wl,--build-id",
            f"-I{PROGRAMS}",
            PROGRAMS / name,
            "-o",
            output,
            "-pthread",
            *flags,
            status=None if optional else 0,
        )
        if done.returncode:
            pytest.skip(f"{compiler} cannot build with {' '.join(flags)}")
        return tmp_path / output

    return compile_program


@pytest.fixture
def record(perfscope, tmp_path):
    """Without the cache unless asked, so that a test sees the other ways of finding a file."""

    def record_command(*arguments, stacks=("-g",), cache=False, event=("-e", "cpu-clock:u", "-c", 250000)):
        record_command.done = perfscope(
            "record", *event, *stacks, *([] if cache else ["-N"]), "-o", "perf.data", *arguments
        )
        return tmp_path / "perf.data"

    return record_command


@pytest.fixture
def fold(perfscope):
    return lambda path, *options: Profile(
        perfscope("export", path, "--format", "folded", "--weight", "samples", *options)
    )


@pytest.fixture
def report(perfscope):
    return lambda path, *options: json.loads(perfscope("report", path, "--format", "json", *options).stdout)[
        "events"
    ][0]


@pytest.fixture
def start():
    """Starts a command that says when it is ready, and kills it after the test."""
    started = []

    def start_command(*command):
        started.append(subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True))
        assert started[-1].stdout.readline() == "ready\n"
        return started[-1]

    yield start_command
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def unshare(run, need):
    """The command that makes namespaces; skips where this user may not."""

    def command(*options):
        for prefix in [need("unshare")], [need("unshare"), "-r"]:
            if run(*prefix, *options, "true", status=None).returncode == 0:
                return [*prefix, *options]
        pytest.skip("namespaces are not allowed here")

    return command
