"""Building, recording and reporting small programs."""

import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def make(run, need, tmp_path_factory):
    """Compiles a file of programs/ by a relative path, as makefiles do, and returns the result's path."""

    def compile_program(name, *flags, compiler="cc", output=None):
        program = tmp_path_factory.mktemp("program") / (output or Path(name).stem)
        run(need(compiler), "-O2", "-g", "-fno-optimize-sibling-calls", "-Wl,--build-id", f"programs/{name}",
            "-o", program, *flags, cwd=Path(__file__).parent)
        return program

    return compile_program


@pytest.fixture(scope="session")
def record(perfscope, tmp_path_factory):
    """User space only by default: on a busy machine the scheduler takes a share of its own."""

    def record_command(*command, stacks="fp", event="cpu-clock:u", period=250000):
        path = tmp_path_factory.mktemp("recording") / "perf.data"
        perfscope("record", "-N", "-e", event, "-c", period, "--call-graph", stacks, "-o", path,
                  "--", *command)
        return path

    return record_command


@pytest.fixture(scope="session")
def report(perfscope):
    """The first event of the JSON report, with its functions by name too, and the report's warnings."""

    def report_recording(path, *options):
        whole = json.loads(perfscope("report", path, "--format", "json", *options).stdout)
        event = whole["events"][0]
        by_name = {function["name"]: function for function in reversed(event["functions"])}
        return {**event, "by_name": by_name, "warnings": whole["warnings"]}

    return report_recording
