"""perfscope compare, on commands and files whose difference is known."""

import json
import os
import shutil
import signal
import xml.etree.ElementTree as ElementTree

import pytest


@pytest.fixture
def workload(build):
    return build / "tests/compare/compare_workload"


@pytest.fixture
def compare(perfscope, tmp_path):
    def rows(*arguments, status=0):
        done = perfscope("compare", "--format", "json", *arguments, status=status, cwd=tmp_path)
        return {row["name"]: row for row in json.loads(done.stdout)["rows"]}

    return rows


def commands(workload, before, after):
    return "--run", f"{workload} {before}", "--run", f"{workload} {after}", "--max-pairs", 12


def test_commands_and_their_regions(compare, workload):
    events = "-e", "page-faults,peak-memory"
    rows = compare(*commands(workload, 3000, 9000), *events, "--fail-above", 50, status=3)
    assert rows["page-faults"]["after"] - rows["page-faults"]["before"] == pytest.approx(6000, rel=0.2)
    region = rows["fill: page-faults"]
    assert region["change"] == pytest.approx(2, abs=0.1)
    assert region["low"] <= region["change"] <= region["high"]
    assert region["verdict"] == "worse" and region["fails"]
    grown = rows["peak-memory"]["after"] - rows["peak-memory"]["before"]
    assert grown == pytest.approx(6000 * os.sysconf("SC_PAGESIZE"), rel=0.25)


def test_the_gate_passes_what_is_better_or_small(compare, workload):
    for after, verdict in (1000, "better"), (2200, "worse"):
        rows = compare(*commands(workload, 2000, after), "-e", "page-faults", "--fail-above", "20%")
        assert rows["fill: page-faults"]["verdict"] == verdict


def test_the_default_rows(compare, workload):
    rows = compare(*commands(workload, 1000, 2000))
    assert list(rows)[:3] == ["time", "cpu-time", "peak-memory"]
    assert rows["fill: page-faults"]["change"] == pytest.approx(1, abs=0.1)


def test_a_failed_run_ends_the_comparison(perfscope):
    done = perfscope("compare", "--run", "true", "--run", "echo no $((6 * 7)) >&2; exit 3", status=1)
    assert "exit status 3" in done.stderr and "no 42" in done.stderr and not done.stdout


def test_a_preparation_runs_before_every_run_and_is_not_measured(compare, workload, tmp_path):
    rows = compare("--pre", f"{workload} 500; touch ready", "--run", "rm ready", "--run", "rm ready",
                   "--max-pairs", 3, "-e", "page-faults")
    assert list(rows) == ["page-faults"] and rows["page-faults"]["before"] < 500


def test_an_interrupt_gives_the_pairs_that_were_complete(perfscope, tmp_path):
    """The tenth run is the second of the fourth pair, after the two that warm up."""
    command = "echo >>runs; test $(wc -l <runs) != 10 || kill -INT $PPID $$"
    done = perfscope("compare", "--run", command, "--run", command, status=128 + signal.SIGINT, cwd=tmp_path,
                     env={**os.environ, "TMPDIR": tmp_path},
                     preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert "3 pairs of runs in random order, until interrupted" in done.stdout
    assert os.listdir(tmp_path) == ["runs"]


def test_commands_of_which_nothing_can_be_counted_are_refused(forbidden, build):
    done = forbidden(build / "perfscope", "compare", "-e", "cycles", "--run=true", "--run=true", status=1)
    assert "cannot compare cycles" in done.stderr


def test_too_few_runs_are_unsure_and_say_what_to_do(compare):
    row = compare("--run", "true", "--run", "true", "--max-pairs", 2)["time"]
    assert row["verdict"] == "unsure" and row["low"] is None and "limit on pairs" in row["note"]


@pytest.mark.parametrize("form", [(), ("--details",)])
def test_stat_results_keep_their_runs(perfscope, compare, workload, tmp_path, form):
    for name, pages in ("a", 2000), ("b", 4000):
        perfscope("stat", "-r", 5, "-e", "page-faults", *form, "-o", f"{name}.json", workload, pages,
                  cwd=tmp_path)
    row = compare("a.json", "b.json")["page-faults"]
    assert row["verdict"] == "worse" and row["after"] - row["before"] == pytest.approx(2000, rel=0.2)


def test_runs_that_failed_are_not_compared_and_pass_no_gate(perfscope, compare, tmp_path):
    for command in "true", "false":
        perfscope("stat", "-r", 3, "-e", "task-clock", "-o", f"{command}.json", command, status=None,
                  cwd=tmp_path)
    row = compare("true.json", "false.json", "--fail-above", 5, status=1)["task-clock"]
    assert row["verdict"] == "unsure" and "after has only runs that failed" in row["note"]
    assert row["unit"] == "ns"


def save_runs(path, **series):
    caveats = {name: {"runs": runs} for name, runs in series.items() if runs}
    values = {name: runs and runs[0] for name, runs in series.items()}
    path.write_text(json.dumps({**values, "caveats": caveats}))


def test_the_rows_of_files_can_be_chosen(perfscope, compare, tmp_path):
    unchanged = {"faults": [7] * 5, "cycles": None}
    save_runs(tmp_path / "a", seconds=[1] * 5, **unchanged, **{"cpus-utilized": [0.9] * 5})
    save_runs(tmp_path / "b", seconds=[2] * 5, **unchanged, **{"cpus-utilized": [0.45] * 5})
    assert list(compare("a", "b", "--fail-above", 5, status=3)) == ["seconds", "faults"]
    assert list(compare("a", "b", "--fail-above", 5, "-e", "faults,cycles")) == ["faults", "cycles"]
    assert "'secnds'" in perfscope("compare", "a", "b", "-e", "faults,secnds", status=1, cwd=tmp_path).stderr


def test_files_allow_for_drift_in_times_alone(perfscope, compare, tmp_path):
    save_runs(tmp_path / "a", seconds=[100] * 10, faults=[100] * 10)
    save_runs(tmp_path / "b", seconds=[103] * 10, faults=[103] * 10)
    rows = compare("a", "b")
    assert rows["faults"]["verdict"] == "worse"
    assert rows["seconds"]["verdict"] == "unsure" and "--run" in rows["seconds"]["note"]
    assert "seconds may be" in perfscope("compare", "a", "b", "--fail-above", 5, cwd=tmp_path).stdout


def test_a_count_loses_no_more_than_all(compare, tmp_path):
    save_runs(tmp_path / "a", switches=[0, 0, 30])
    save_runs(tmp_path / "b", switches=[0, 0, 0])
    row = compare("a", "b")["switches"]
    assert (row["before"], row["after"], row["change"], row["low"]) == (10, 0, -1, -1)


def test_what_is_not_comparable_is_said(perfscope, compare, tmp_path):
    def save(name, **standing):
        caveats = {"faults": {"runs": [99, 100, 101, 100, 100], **standing}}
        text = "\ufeff" + json.dumps({"faults": 100, "once": 5, "caveats": caveats})
        (tmp_path / name).write_text(text, encoding="utf-8")

    save("a", machine="here")
    save("b", machine="there", user_only=True)
    rows = compare("a", "b")
    assert rows["faults"]["verdict"] == "unsure" and rows["faults"]["change"] is None
    assert "user only" in rows["faults"]["note"]
    assert rows["once"]["verdict"] == "unsure" and "stat -r" in rows["once"]["note"]
    assert "different machines" in perfscope("compare", "a", "b", cwd=tmp_path).stdout


def test_region_reports(run, compare, workload, tmp_path):
    for name, pages in ("a", 2000), ("b", 3000), ("c", 2000):
        run(workload, pages, env={**os.environ, "PERFSCOPE_OUTPUT": f"{name}.json"}, cwd=tmp_path)
    row = compare("a.json", "b.json")["fill: page-faults"]
    assert row["verdict"] == "worse" and row["low"] < 0.5 < row["high"]
    assert compare("a.json", "c.json")["fill: page-faults"]["verdict"] in ("same", "unsure")


def test_a_region_that_was_called_once_gets_a_verdict(run, compare, workload, tmp_path):
    for name, pages in ("a", 2000), ("b", 3000):
        run(workload, pages, env={**os.environ, "PERFSCOPE_OUTPUT": f"{name}.json"}, cwd=tmp_path)
        report = tmp_path / f"{name}.json"
        report.write_text(report.read_text().replace('"calls": 10', '"calls": 1'))
    (row,) = compare("a.json", "b.json", "-e", "page-faults").values()
    assert row["verdict"] == "worse" and row["low"] < 0.5 < row["high"]


def test_a_side_without_names_or_without_its_end_makes_no_false_rows(perfscope, compare, workload, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        program = shutil.copy(workload, tmp_path / name / "program")
        perfscope("record", "-N", "-e", "cpu-clock", "-o", f"{name}.data", program, 0, 0, cwd=tmp_path,
                  env={**os.environ, "HOME": tmp_path})
    os.remove(tmp_path / "a/program")
    done = perfscope("compare", "a.data", "b.data", "--format=json", cwd=tmp_path,
                     env={**os.environ, "HOME": tmp_path})
    rows = {row["name"]: row for row in json.loads(done.stdout)["rows"]}
    assert "steady" not in rows and rows["program"]["after"] > 0 and "as a whole" in done.stderr

    whole = (tmp_path / "b.data").read_bytes()
    (tmp_path / "cut.data").write_bytes(whole[:len(whole) // 2 + 1])
    assert "after is cut" in compare("b.data", "cut.data")["[total]"]["note"]


def test_recordings_by_function_and_as_a_flame_graph(perfscope, compare, workload, tmp_path):
    for milliseconds in 100, 400:
        perfscope("record", "-e", "cpu-clock", "-F", 2000, workload, 0, milliseconds, cwd=tmp_path)
    rows = compare()
    assert rows["varying"]["verdict"] == "worse" and rows["varying"]["low"] < 3 < rows["varying"]["high"]
    assert rows["steady"]["verdict"] == "unsure" and rows["steady"]["low"] < 0 < rows["steady"]["high"]

    perfscope("diff", "-o", "change.svg", cwd=tmp_path)
    groups = ElementTree.parse(tmp_path / "change.svg").findall("{*}g")
    boxes = {group[0].text.split()[0]: group[1] for group in groups}
    red, _, blue = bytes.fromhex(boxes["varying"].get("fill")[1:])
    assert red > blue + 50
    ratio = float(boxes["varying"].get("width")) / float(boxes["steady"].get("width"))
    assert ratio == pytest.approx(2.5, rel=0.2)


@pytest.mark.parametrize("machine, method", [("skx", "pebs"), ("zen4", "ibs")])
def test_memory_recordings_measure_time_beside_the_hardware(build, run, x86_tables, tmp_path, machine,
                                                            method):
    def scripted(*arguments):
        return run(build / "tests/hardware/scripted_perfscope", *arguments, cwd=tmp_path,
                   env=os.environ | {"SCRIPTED_MACHINE": f"{machine} 6.12 root"}).stdout

    scripted("record", "-N", "-e", "memory", "-o", "a.data", "true")
    scripted("record", "-N", "-e", "memory", "-c", "100000", "-o", "alone.data", "true")
    for name, measures in ("a.data", "time"), ("alone.data", "accesses"):
        report = json.loads(scripted("memory", "--format", "json", name))
        assert (report["method"], report["measures"]) == (method, measures)
    total = json.loads(scripted("compare", "--format", "json", "a.data", "a.data"))["rows"][0]
    assert (total["name"], total["unit"]) == ("[total]", "ns")


def test_markdown_keeps_names_as_text(perfscope, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"x | <b>@y\n": 1}))
    perfscope("compare", "a.json", "a.json", "-o", "out.md", cwd=tmp_path)
    rows = [line for line in (tmp_path / "out.md").read_text().splitlines() if line.startswith("|")]
    assert len(rows) == 3 and all(row.count("|") == 7 for row in rows)
    assert "<b>" not in rows[2] and "@" not in rows[2]


@pytest.mark.parametrize(
    "text, cause",
    [("counter,value\n", "stat -r"), ("[1]", "a list"), ('{"a": "b"}', "no count"), ('{"z": 1}', "common")],
)
def test_bad_files_are_refused_with_the_cause(perfscope, tmp_path, text, cause):
    (tmp_path / "good").write_text('{"a": 1}')
    (tmp_path / "bad").write_text(text)
    assert cause in perfscope("compare", "good", "bad", status=1, cwd=tmp_path).stderr
