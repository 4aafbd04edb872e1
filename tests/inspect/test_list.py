"""perfscope list."""

import csv
import io
import json

import pytest


@pytest.mark.parametrize(
    "cpu, table", [("snb", "snb"), ("skx", "skx"), ("spr", "spr"), ("zen4", "amd64_fam19h_zen4")]
)
def test_every_listed_name_encodes(ask, x86_tables, cpu, table):
    everything = ask("list", "--all", "--cpu", cpu)
    assert {entry["pmu"] for entry in everything if not entry["available"]} <= {"preset", "metric"}
    listed = ask("list", "--cpu", cpu)
    assert listed == [entry for entry in everything if entry["available"]]
    assert sum(entry["pmu"] == table for entry in listed) > 300
    encodings = ask("encode", "--cpu", cpu, *(entry["name"] for entry in listed))
    assert encodings == [encoding for entry in listed for encoding in entry["encodings"]]
    for entry in listed:
        assert entry["pmu"] != table or entry["encodings"][0]["native"].startswith(table + "::"), entry[
            "name"
        ]


def test_an_event_has_what_showevtinfo_shows(ask, perfscope, x86_tables):
    (entry,) = ask("list", "--cpu", "snb", "ld_blocks.all_block")
    assert (entry["name"], entry["pmu"], entry["code"]) == ("LD_BLOCKS:ALL_BLOCK", "snb", "0x3")
    assert entry["description"].startswith("Blocking loads")
    assert [(mask["name"], mask["code"]) for mask in entry["unit_masks"]] == [("ALL_BLOCK", "0x10")]
    assert {each["name"]: each["takes_number"] for each in entry["modifiers"]} == {
        "k": False,
        "u": False,
        "e": False,
        "i": False,
        "c": True,
        "t": False,
    }
    details = perfscope("list", "--cpu", "snb", "--details", "offcore_response_0:any_request").stdout
    for part in "0x1b7", "ANY_REQUEST (0x8fff, default, same as DMND_DATA_RD:", "c=N: counter-mask":
        assert part in details


@pytest.mark.parametrize(
    "pattern, names",
    [
        ("M??OR-faults", ["minor-faults", "major-faults"]),
        ("waited for STORAGE", ["major-faults"]),
        ("watts", []),
    ],
)
def test_a_search(ask, pattern, names):
    assert [entry["name"] for entry in ask("list", "--cpu", "pmuv3", pattern)] == names


def test_whether_a_name_opens_here(ask, perfscope):
    assert ask("list", "page-fault?")[0]["opens"] is True
    (cycles,) = ask("list", "cpu-cycle?")
    counted = perfscope("stat", "-e", "cycles,page-faults", "--format", "json", "--", "true").stderr
    assert (
        cycles["opens"]
        == (json.loads(counted.splitlines()[-1])["cycles"] is not None)
        != bool(cycles["problem"])
    )
    assert ask("list", "--cpu", "snb", "cpu-cycle?")[0]["opens"] is None


def test_csv_and_the_table_have_the_same_names_as_json(ask, perfscope, tmp_path):
    names = [entry["name"] for entry in ask("list", "--cpu", "pmuv3")]
    rows = list(csv.DictReader(io.StringIO(perfscope("list", "--cpu", "pmuv3", "--format", "csv").stdout)))
    assert [row["name"] for row in rows] == names and all(None not in row for row in rows)
    perfscope("list", "--cpu", "pmuv3", "-o", tmp_path / "table")
    _, table = (tmp_path / "table").read_text().split("\n\n")
    assert [line.split()[0] for line in table.splitlines()] == ["name", *names]


def test_the_whole_list_begins_with_the_detected_models(perfscope, x86_tables):
    heading, _ = perfscope("list", "--cpu", "skx").stdout.split("\n\n")
    lines = heading.splitlines()
    assert lines[0] == "Detected PMU models:" and "cpu" in lines[-1].split()
    assert any(line.split()[:4] == ["skx", "Intel", "Skylake", "X:"] and "core PMU" in line for line in lines)
    assert perfscope("list", "--cpu", "skx", "cycles").stdout.startswith("name ")


def test_the_classes_and_several_patterns_of_perf_list(ask, perfscope):
    assert {entry["pmu"] for entry in ask("list", "hw", "sw")} == {"hardware", "software"}
    assert {entry["pmu"] for entry in ask("list", "hwcache")} == {"cache"}
    assert "cpu" in {entry["pmu"] for entry in ask("list", "--cpu", "spr", "pmu")} - {"software", "hardware"}
    assert json.loads(perfscope("list", "-j", "sw").stdout) == ask("list", "sw")


def test_a_glob_names_several_pmus(ask, data):
    tree = data / "data/sysfs/skylake-server-reconstructed"
    encodings = ask("encode", "--sysfs", tree, "uncore_imc_*/cas_count_read/")
    assert [encoding["pmu"] for encoding in encodings] == ["uncore_imc_0", "uncore_imc_1"]


@pytest.mark.parametrize(
    "arguments", [["list", "a" * 5000], ["encode"], ["explain", "--format", "svg", "cycles"]]
)
def test_usage_errors(perfscope, arguments):
    assert perfscope(*arguments, status=2).stdout == ""


def test_the_example_of_metrics(build, run):
    values = json.loads(run(build / "examples/metrics").stdout)
    values.pop("caveats", None)  # for an ordinary user
    assert list(values) == ["faults-per-page", "microseconds-per-fault", "memory-per-second"]
    assert 0 < values["faults-per-page"] < 1.2 and min(values.values()) > 0
