"""`perfscope doctor`, the tool's frame, and an example."""

import csv
import glob
import io
import json
import os

import pytest


def test_every_format_has_the_same_findings(perfscope):
    findings = json.loads(perfscope("doctor", "--format", "json").stdout)
    rows = list(csv.DictReader(io.StringIO(perfscope("doctor", "--format", "csv").stdout)))
    table = perfscope("doctor").stdout
    assert {row["name"]: row["verdict"] for row in rows} == {one["name"]: one["verdict"] for one in findings}
    assert all(one["name"] in table and one["detail"] for one in findings)
    assert os.uname().release in findings[0]["detail"]


@pytest.mark.parametrize("command", [["doctor"], ["list", "task-clock"], ["encode", "cs"]])
def test_the_extension_picks_the_format(perfscope, tmp_path, command):
    perfscope(*command, "-o", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())[0]["name"]
    assert "cannot write the format" in perfscope(*command, "-o", tmp_path / "out.svg", status=2).stderr


def test_where_perf_event_open_is_forbidden_each_capability_names_its_method(forbidden, build):
    report = forbidden(build / "perfscope", "doctor", "--verify", "--format", "json").stdout
    findings = {one["name"]: one for one in json.loads(report)}
    methods = {name: one["method"] for name, one in findings.items()}
    assert "perf_event_open" not in methods.values()
    assert methods["CPU time"] == "CPU-time clock"
    assert methods["software events"] == methods["context switches"] == "getrusage"
    assert methods["sampling"] == methods["memory sampling"] == "ptrace timer"
    assert findings["verify page-faults"]["measured"] == pytest.approx(4096, rel=0.01)
    assert findings["hardware events"]["verdict"] == "unavailable"
    assert "--cap-add PERFMON" in findings["hardware events"]["detail"]


@pytest.mark.parametrize("name, evidence", [
    ("energy", "/sys/bus/event_source/devices/power/events/energy-pkg"),
    ("tracepoints", "/sys/kernel/*/events/sched"),
    ("hardware events", "/sys/bus/event_source/devices/*/events/*cycles"),
])
def test_what_the_machine_lacks_is_unavailable(perfscope, name, evidence):
    if glob.glob(evidence) or glob.glob(evidence.replace("/*/", "/debug/*/")):
        pytest.skip(f"this machine has {name}")
    findings = json.loads(perfscope("doctor", "--format", "json").stdout)
    assert [one["verdict"] for one in findings if one["name"] == name] == ["unavailable"]


def test_an_interrupted_command_gets_the_time_it_needs_to_end(perfscope, tmp_path):
    script = 'trap "" INT TERM; kill -INT $PPID; sleep 3; touch saved; exit 7'
    perfscope("stat", "-e", "page-faults", "--", "sh", "-c", script, cwd=tmp_path, status=7)
    assert (tmp_path / "saved").exists()


def test_verify_finds_the_hot_field(perfscope, build):
    if os.uname().machine != "x86_64" or build.name == "minimal":
        pytest.skip("memory samples without a PMU need x86-64 and the full build")
    # On real hardware some generic event may rightly be found wrong, so the status is left open.
    findings = json.loads(perfscope("doctor", "--verify", "--format", "json", status=None).stdout)
    (memory,) = [one for one in findings if one["name"] == "verify memory samples"]
    assert memory["verdict"] == "ok", memory["detail"]
    assert memory["measured"] >= 0.9 * memory["expected"] > 0


@pytest.mark.parametrize("arguments, message", [
    ([], "usage"),
    (["frobnicate"], "no command 'frobnicate'"),
    (["doctor", "--frob"], "'--frob' is not an option of doctor"),
    (["doctor", "-x"], "'-x' is not an option of doctor"),
    (["doctor", "--format"], "needs a value"),
    (["doctor", "--format", "svg"], "one of table, csv, json"),
])
def test_a_usage_error_exits_with_2(perfscope, arguments, message):
    assert message in perfscope(*arguments, status=2).stderr


def test_a_full_disk_exits_with_1(perfscope):
    assert "No space left" in perfscope("doctor", "-o", "/dev/full", status=1).stderr


def test_the_example_of_access_patterns_compares_two_passes_and_writes_samples(build, run, tmp_path):
    lines = run(build / "examples/access_patterns", tmp_path / "samples.csv").stdout.splitlines()
    names = [line.split()[0] for line in lines if line]
    assert "task-clock" in names
    assert ("instructions" in names) != ("no PMU" in lines[0])

    rows = list(csv.DictReader((tmp_path / "samples.csv").open()))
    assert f"Wrote {len(rows)} " in lines[-1] and rows
    assert all(int(row["logical_instruction_pointer"], 16) > 0 for row in rows)
