"""What the end-to-end tests share."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def source():
    return Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build():
    return Path(os.environ["PERFSCOPE_BUILD"])


@pytest.fixture(scope="session")
def data():
    """The public test data: recordings, sysfs trees, vectors and the acceptance programs."""
    path = Path(os.environ["PERFSCOPE_TEST_DATA"])
    if not os.access(path / "data", os.R_OK):
        pytest.skip("the public test data is not there")
    return path


@pytest.fixture(scope="session")
def run():
    """Runs a command and checks its exit status; status=None accepts any."""

    def run_command(*command, status=0, **options):
        options = dict(text=True, timeout=240, stdout=subprocess.PIPE, stderr=subprocess.PIPE) | options
        done = subprocess.run([str(word) for word in command], **options)
        assert status is None or done.returncode == status, f"status {done.returncode}: {done.stderr}"
        return done

    return run_command


@pytest.fixture(scope="session")
def perfscope(build, run):
    return lambda *arguments, **options: run(build / "perfscope", *arguments, **options)


@pytest.fixture(scope="session")
def forbidden(build, run):
    """Like `run`, where a seccomp filter refuses perf_event_open."""
    return lambda *command, **options: run(build / "tests/forbid_perf", *command, **options)


@pytest.fixture(scope="session")
def need():
    """The path of a program that serves as an oracle; skips without it."""
    return lambda program: shutil.which(program) or pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="session")
def ask(perfscope):
    """The JSON of list, explain or encode."""
    return lambda *arguments: json.loads(perfscope(*arguments, "--format", "json").stdout)


@pytest.fixture(scope="session")
def x86_tables():
    if os.uname().machine != "x86_64":
        pytest.skip("libpfm4 has Intel's and AMD's tables only on x86-64")
