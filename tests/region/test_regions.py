"""The report that a program with named regions leaves at its exit."""

import csv
import json
import os
import socket
import sys

import pytest

STRAY_FAULTS = 60


def files_in(path):
    return sorted(entry.name for entry in path.iterdir())


def test_two_lines_and_no_set_up(build, run):
    table = run(build / "examples/regions").stderr.splitlines()
    assert table[0].split()[:5] == ["region", "calls", "threads", "counter", "total"]
    assert [line.split()[:4] for line in table[1:] if line[:1].isalpha()] == [
        ["fill", "3", "1", "seconds"],
        ["sort", "3", "1", "seconds"],
        ["whole", "1", "1", "seconds"],
    ]


def test_the_json_report_is_written_where_the_program_started(regions, tmp_path):
    assert regions("+a", 100, "-a", "chdir", "+a", 300, "-a").stderr == ""
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["format"], report["version"]) == ("perfscope-regions", 1)
    [region] = report["regions"]
    faults = region["values"][0]
    assert (region["name"], region["calls"], faults["name"], faults["status"]) == ("a", 2, "faults", "exact")
    assert 100 <= faults["min"] <= 100 + STRAY_FAULTS and 300 <= faults["max"] <= 300 + STRAY_FAULTS
    assert faults["value"] == faults["min"] + faults["max"]
    assert report["processes"][0]["rank"] is None


def test_names_stay_text(regions, tmp_path):
    name = '=1+1,"é"\n<b>'
    regions(f"+{name}", f"-{name}")
    regions(f"+{name}", f"-{name}", output="report.csv")
    regions(f"+{name}", f"-{name}", output="report.txt")
    assert json.loads((tmp_path / "report.json").read_text("utf-8"))["regions"][0]["name"] == name
    assert next(csv.DictReader((tmp_path / "report.csv").open(encoding="utf-8")))["region"] == f"'{name}"
    assert (tmp_path / "report.txt").read_text("utf-8").splitlines()[1].startswith(name.replace("\n", "?"))


def test_bytes_that_are_not_utf8_keep_names_apart(regions, tmp_path):
    names = [b"gr\xf6\xdfe", b"gr\xfc\xdfe", "größe €😀".encode() + b"\xe2\x82"]
    regions(*[os.fsdecode(sign + name) for name in names for sign in (b"+", b"-")])
    written = {region["name"] for region in json.loads((tmp_path / "report.json").read_bytes())["regions"]}
    assert written == {name.decode(errors="backslashreplace") for name in names}


def test_a_region_in_an_exit_handler_is_reported(regions, tmp_path):
    regions("atexit", "+a", "-a")
    report = json.loads((tmp_path / "report.json").read_text())
    assert [(region["name"], region["calls"]) for region in report["regions"]] == [("a", 1), ("clean-up", 1)]


def test_unbalanced_calls_get_a_warning(regions):
    assert "cannot end the region 'a'" in regions("-a", output="").stderr
    assert "'b' leaves out 1 call" in regions("+a", "+b", "-a", output="").stderr


@pytest.mark.skipif(
    bool(os.environ.get("PERFSCOPE_SANITIZE")), reason="Python cannot load a sanitized library"
)
@pytest.mark.parametrize("library", ["libperfscope.so", "tests/region/libregion_plugin.so"])
def test_a_thread_outlives_the_library(build, run, library):
    script = """if True:
        import ctypes, _ctypes, sys, threading, os
        def use():
            library = ctypes.CDLL(sys.argv[1])
            library.psc_region_begin(b"loaded")
            library.psc_region_end(b"loaded")
            _ctypes.dlclose(library._handle)
        thread = threading.Thread(target=use)
        thread.start()
        thread.join()
        while os.path.exists(f"/proc/self/task/{thread.native_id}"):
            pass
        """
    assert run(sys.executable, "-c", script, build / library).stderr.count("\nloaded ") == 1


def test_placeholders(regions, tmp_path):
    regions("+a", "-a", output="%h-%r-100%%-%p.json", PMI_RANK="12")
    [name] = files_in(tmp_path)
    process = json.loads((tmp_path / name).read_text())["processes"][0]
    assert name == f"{socket.gethostname()}-12-100%-{process['pid']}.json"


def test_ranks_and_forked_children_do_not_overwrite_each_other(regions, tmp_path):
    regions("+a", "-a", "fork", "+b", "-b")
    regions("+a", "-a", "fork", PMI_RANK="3")
    reports = {name: json.loads((tmp_path / name).read_text()) for name in files_in(tmp_path)}
    names = {name: [region["name"] for region in report["regions"]] for name, report in reports.items()}
    assert (names.pop("report.json"), names.pop("report.3.json")) == (["a", "b"], ["a"])
    [child] = names
    assert (child, names[child]) == (f"report.{reports[child]['processes'][0]['pid']}.json", ["b"])


@pytest.mark.parametrize(
    "setting, message",
    [
        ({"events": "page-fualts"}, "PERFSCOPE_EVENTS: "),
        ({"output": "report%q"}, "'%q'"),
        ({"output": "report%"}, "'%'"),
        ({"PERFSCOPE_REGIONS": "of"}, "on or off"),
        ({"PERFSCOPE_INTERVAL": "soon"}, "seconds, or off"),
    ],
)
def test_a_bad_setting_is_reported_at_exit(regions, tmp_path, setting, message):
    assert message in regions("+a", "-a", **setting).stderr
    assert files_in(tmp_path) == []


@pytest.mark.parametrize("output", ["missing/report.json", "/dev/full", "x" * 5000])
def test_a_report_that_cannot_be_written_goes_to_standard_error(regions, output):
    lines = regions("+kept", "-kept", output=output).stderr.splitlines()
    assert lines[0].startswith("perfscope: cannot ") and lines[2].startswith("kept ")


def test_the_off_switch_leaves_no_report(regions, tmp_path):
    assert regions("+a", "-a", "-b", PERFSCOPE_REGIONS="off").stderr == "" and files_in(tmp_path) == []


@pytest.mark.skipif(bool(os.environ.get("PERFSCOPE_SANITIZE")), reason="a sanitizer adds page faults")
def test_every_format_has_all_the_threads_of_an_openmp_loop(build, run, environment, tmp_path):
    program = build / "tests/region/region_openmp"
    if not program.exists():
        pytest.skip("the compiler has no OpenMP")
    for name in "r.json", "r.csv", "r.txt":
        run(program, env=environment(name, "page-faults"), cwd=tmp_path)
    whole, quarter = pytest.approx(16384, rel=0.01), pytest.approx(4096, rel=0.04)

    report = json.loads((tmp_path / "r.json").read_text())
    [faults] = report["regions"][0]["values"]
    assert (faults["value"], faults["all_threads"]["value"]) == (whole, whole)
    assert faults["own"]["value"] == quarter
    assert faults["status"] == "exact" and faults["thread_imbalance"] < 0.03
    threads = report["processes"][0]["regions"][0]["by_thread"]
    assert [thread["values"]["page-faults"]["value"] for thread in threads] == [quarter] * 4

    [row] = csv.DictReader((tmp_path / "r.csv").open())
    assert [float(row[key]) for key in ("value", "all_threads", "own")] == [whole, whole, quarter]
    assert [float(share.split("=")[1]) for share in row["by_thread"].split(";")] == [quarter] * 4

    table, threads = (tmp_path / "r.txt").read_text().split("Threads of 'first touch':\n")
    assert [float(cell) for cell in table.splitlines()[1].split()[5:10]] == [whole] * 3 + [quarter, whole]
    assert [float(line.split()[-1]) for line in threads.splitlines()[1:]] == [quarter] * 4


def test_csv_has_the_warnings(regions, tmp_path):
    regions("+a", "-a", "+open", output="report.csv")
    assert "'open' leaves out" in next(csv.DictReader((tmp_path / "report.csv").open()))["warnings"]
