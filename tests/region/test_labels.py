"""A recording made from outside knows the program's regions and labels."""

import csv
import json
from collections import Counter

import pytest

SHARES = {"solve": 3, "solve > assemble": 2, "solve > assemble > row 7": 1, "row 7": 1, "child": 2}


@pytest.fixture(scope="module")
def recording(perfscope, build, tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "perf.data"
    program = build / "tests/region/region_labelled"
    perfscope("record", "-e", "cpu-clock", "-F", 2000, "-o", path, "--", program)
    return path


def time_by_label(perfscope, *arguments):
    times = Counter()
    text = perfscope("export", "--values", "period,label", *arguments).stdout
    for row in csv.DictReader(text.splitlines()):
        times[row["label"]] += int(row["period"] or 0)
    return times


def test_nested_regions_labels_workers_and_children(perfscope, recording):
    times = time_by_label(perfscope, recording)
    assert times.pop("") > 0
    shares = {label: sum(SHARES.values()) * time / sum(times.values()) for label, time in times.items()}
    assert {label: shares.get(label) for label in SHARES} == pytest.approx(SHARES, abs=0.8)


def test_reading_the_events_is_not_in_the_region(perfscope, build, environment, tmp_path):
    program = build / "tests/region/region_labelled"
    done = perfscope("record", "-e", "cpu-clock", "-F", 1000, "--", program, "empty",
                     env=environment(events="faults,task-clock"), cwd=tmp_path)
    labels = perfscope("export", "--values", "label", tmp_path / "perf.data").stdout
    assert labels.count("many") < 0.4 * float(done.stdout)
    [region] = json.loads((tmp_path / "report.json").read_text())["regions"]
    assert region["calls"] == 100000 and region["values"][0]["value"] < 30  # the labels fill 128 pages


def test_a_region_includes_those_inside_it(perfscope, recording):
    assert set(time_by_label(perfscope, recording, "--label", "assemble")) == {
        "solve > assemble",
        "solve > assemble > row 7",
    }
    of_a_prefix = perfscope("export", "--label", "solv", "--values", "label", recording, status=None)
    assert of_a_prefix.stdout.count("\n") < 2


def test_a_recorder_that_is_gone_does_no_harm(regions, tmp_path):
    victim = tmp_path / "data"
    victim.write_bytes(bytes(200000))
    regions("+a", "-a", PERFSCOPE_RECORDER=f"{victim}:perfscope-labels-0")
    assert victim.read_bytes() == bytes(200000) and (tmp_path / "report.json").exists()
