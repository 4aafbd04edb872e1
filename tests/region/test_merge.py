"""perfscope merge. The stored report must open in every later release."""

import csv
import json
import os
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("report-v1.json")


@pytest.fixture
def merged(perfscope):
    return lambda *paths: json.loads(perfscope("merge", "--format=json", *paths).stdout)


def values_of(report, name):
    [region] = [region for region in report["regions"] if region["name"] == name]
    return {value["name"]: value for value in region["values"]}


def subset(row, /, **expected):
    return {key: row[key] for key in expected} == expected


def test_totals_extremes_and_imbalance(merged):
    report = merged(STORED)
    assert [
        [region[key] for key in ("name", "calls", "threads", "processes")] for region in report["regions"]
    ] == [["exchange", 4, 1, 1], ["solve", 30, 4, 2]]
    solve = values_of(report, "solve")
    assert list(solve) == ["instructions", "seconds", "instructions-per-cycle", "branches"]
    assert subset(
        solve["instructions"],
        value=4000,
        status="scaled",
        coverage=0.5,
        user_only=True,
        min=90,
        max=400,
        process_min=1000,
        process_mean=2000,
        process_max=3000,
        imbalance=0.5,
        max_rank=1,
    )
    assert subset(solve["seconds"], value=2.5, min=0.125, max=0.5, imbalance=0.25)
    assert subset(solve["instructions-per-cycle"], value=4000 / 5000, status="scaled", process_max=1)
    assert subset(solve["branches"], value=None, status="unavailable", note="no such event", process_max=70)


def test_table_csv_and_warnings(perfscope):
    table = perfscope("merge", STORED).stdout
    assert "imbalance" in table and " 50.0% " in table and "warning: rank 1: the region 'exchange'" in table
    done = perfscope("merge", "--format=csv", STORED)
    row = list(csv.DictReader(done.stdout.splitlines()))[1]
    assert subset(row, region="solve", counter="instructions", value="4000", imbalance="0.5", max_rank="1")
    assert "rank 1: the region 'exchange'" in done.stderr


def test_merging_in_stages_or_after_an_editor_changes_nothing(merged, tmp_path):
    stored = json.loads(STORED.read_text())
    paths = [tmp_path / "0.json", tmp_path / "1.json"]
    for path, process in zip(paths, stored["processes"]):
        text = json.dumps({**stored, "processes": [{**process, "from_a_later_release": 1}]}, indent=2)
        path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    paths[0].write_text(json.dumps(merged(paths[0])))
    assert merged(*paths) == merged(STORED)


def test_a_value_that_only_some_processes_have_is_unknown(merged, tmp_path):
    stored = json.loads(STORED.read_text())
    del stored["processes"][0]["regions"][0]["values"][0]
    (tmp_path / "fewer.json").write_text(json.dumps(stored))
    solve = values_of(merged(tmp_path / "fewer.json"), "solve")
    assert subset(solve["instructions"], value=None, status="not counted", process_max=3000)
    assert solve["instructions-per-cycle"]["value"] is None


def test_a_process_that_never_ended_the_region_does_not_spoil_the_total(merged, run, build, tmp_path):
    for name, steps in ("stuck", ["+solve"]), ("done", ["+solve", 1000, "-solve"]):
        run(
            build / "tests/region/region_workload",
            *steps,
            cwd=tmp_path,
            env={**os.environ, "PERFSCOPE_EVENTS": "faults", "PERFSCOPE_OUTPUT": name},
        )
    faults = values_of(merged(tmp_path / "stuck", tmp_path / "done"), "solve")["faults"]
    assert faults["value"] == pytest.approx(1030, abs=30)
    assert values_of(merged(tmp_path / "stuck"), "solve")["faults"]["status"] == "not counted"


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"version": 1', '"version": 2', "version 2"),
        ("perfscope-regions", "other", "not a region report"),
        ("]}]}]}", "", "line 20"),
        ('"calls": 10', '"calls": -1', "solve is malformed"),
        ('"value": 1000', '"value": null', "do not agree"),
        ('"value": 1000', '"value": "many"', "numbers or null"),
        ('"status": "scaled"', '"status": "good"', "status or kind"),
        ('"pid": 101, "rank": 0', '"rank": 0', "pid"),
        ('"name": "exchange"', '"name": "solve"', "twice"),
        ('1.5, "unit": "s"', '1.5, "unit": "ms"', "unit or kind differs"),
    ],
)
def test_a_bad_report_names_the_cause(perfscope, tmp_path, old, new, message):
    (tmp_path / "bad.json").write_text(STORED.read_text().replace(old, new))
    done = perfscope("merge", tmp_path / "bad.json", status=1)
    assert message in done.stderr and done.stdout == ""


def test_bad_arguments(perfscope, tmp_path):
    assert "count twice" in perfscope("merge", STORED, STORED, status=1).stderr
    assert "No such file" in perfscope("merge", tmp_path / "missing", status=1).stderr
    assert "directory" in perfscope("merge", tmp_path, status=1).stderr
    assert "it is empty" in perfscope("merge", "/dev/null", status=1).stderr
    assert "line 1" in perfscope("merge", "/dev/zero", status=1).stderr
    with open(tmp_path / "huge", "wb") as huge:
        huge.truncate(257 << 20)
    assert "larger than 256 MiB" in perfscope("merge", tmp_path / "huge", status=1).stderr
    perfscope("merge", status=2)
    assert "--format" in perfscope("merge", STORED, "-o", tmp_path / "page.html", status=2).stderr


def test_two_ranks_under_mpirun(merged, run, need, build, tmp_path):
    environment = {**os.environ, "PERFSCOPE_EVENTS": "faults", "PERFSCOPE_OUTPUT": "rank-%r.json"}
    run(
        need("mpirun"),
        "--allow-run-as-root",
        "--oversubscribe",
        "-np",
        2,
        build / "tests/region/region_workload",
        "+solve",
        10000,
        "-solve",
        env=environment,
        cwd=tmp_path,
    )
    faults = values_of(merged(tmp_path / "rank-0.json", tmp_path / "rank-1.json"), "solve")["faults"]
    assert faults["value"] == pytest.approx(30000, rel=0.01)
    assert faults["imbalance"] == pytest.approx(1 / 3, abs=0.01)
    assert faults["max_rank"] == 1


def run_ranks(regions, steps_of_ranks, size, job):
    for rank, steps in steps_of_ranks.items():
        regions(*steps, output="run-%r.json", PMI_RANK=str(rank), PMI_SIZE=str(size), PMI_JOBID=job)


SOLVE = ["+solve", "-solve"]


@pytest.mark.parametrize("size, job, message", [(2, "", "of 2 ranks, and"), (4, "later", "the run 'later'")])
def test_two_runs_are_not_mixed(perfscope, regions, tmp_path, size, job, message):
    run_ranks(regions, dict.fromkeys(range(4), SOLVE), 4, job and "earlier")
    run_ranks(regions, dict.fromkeys(range(2), SOLVE), size, job)
    done = perfscope("merge", *sorted(tmp_path.glob("run-*.json")), status=1)
    assert "different runs" in done.stderr and message in done.stderr and "run-2.json" in done.stderr


def test_one_rank_twice_is_two_runs(perfscope, regions, tmp_path):
    for _ in range(2):
        regions(*SOLVE, output="%p.json", PMI_RANK="1")
    assert "both have rank 1" in perfscope("merge", *tmp_path.iterdir(), status=1).stderr


def test_missing_ranks_are_named_in_every_format(perfscope, regions, tmp_path):
    run_ranks(regions, dict.fromkeys([1, 5], SOLVE), 8, "job")
    for form in "table", "csv", "json":
        done = perfscope("merge", "--format", form, *tmp_path.iterdir())
        assert "ranks 0, 2-4, 6, 7 are missing (6 of 8)" in done.stdout


def test_a_rank_that_never_entered_counts_in_the_imbalance(merged, regions, tmp_path):
    run_ranks(regions, {0: ["+io", 1000, "-io"], 1: SOLVE, 2: SOLVE, 3: []}, 4, "job")
    report = merged(*tmp_path.iterdir())
    assert report["warnings"] == []
    for value in values_of(report, "io").values():
        assert subset(value, process_min=0, imbalance=pytest.approx(3), max_rank=0)


def test_a_child_that_reports_the_same_region_is_not_counted_twice(merged, regions, tmp_path):
    regions("+solve", "fork", "+solve", 5000, "-solve", "-solve")
    assert len(list(tmp_path.iterdir())) == 2
    faults = values_of(merged(*tmp_path.iterdir()), "solve")["faults"]
    assert 10000 <= faults["value"] < 14000


def test_the_wall_times_of_processes_that_ran_in_turn_add_up(merged, regions, tmp_path):
    for _ in range(3):
        regions("+solve", 100, "-solve", output="%p.json")
    seconds = values_of(merged(*tmp_path.iterdir()), "solve")["seconds"]
    assert seconds["value"] == pytest.approx(3 * seconds["process_mean"])


def test_threads_survive_a_merge_and_the_extension_picks_the_format(perfscope, regions, tmp_path):
    regions("+solve", "thread", "-solve")
    perfscope("merge", "-o", tmp_path / "again.json", tmp_path / "report.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "report.json").read_text()
    perfscope("merge", "-o", tmp_path / "r.csv", tmp_path / "report.json")
    assert (tmp_path / "r.csv").read_text().startswith("region,counter,value,")
    perfscope("merge", "--delimiter", ";", tmp_path / "report.json", status=2)


def test_reports_that_the_first_release_wrote(merged):
    report = merged(*sorted(STORED.parent.glob("release-0.1-rank-*.json")))
    faults = values_of(report, "solve")["faults"]
    assert faults["value"] == pytest.approx(3000, abs=10) and faults["max_rank"] == 1
    assert faults["all_threads"]["value"] is None and faults["own"]["value"] == faults["value"]
