"""perfscope annotate, checked against the program's source, objdump and addr2line."""

import csv
import io
import json
import os
import re
import shutil
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "orders.cpp"


def line_of(word):
    return next(i for i, text in enumerate(SOURCE.read_text().splitlines(), 1) if f"/* {word}" in text)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run, need):
    folder = tmp_path_factory.mktemp("annotate")
    shutil.copy(SOURCE, folder)
    run(need("g++"), "-O2", "-g", "orders.cpp", "-o", "orders", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def faults(folder, perfscope):
    done = perfscope("record", "-e", "page-faults", "-c", 1, "--", "./orders", cwd=folder, status=None)
    if done.returncode and "perf_event" in done.stderr:
        pytest.skip("page faults cannot be sampled here")
    assert done.returncode == 0, done.stderr
    return folder / "perf.data"


@pytest.fixture(scope="module", params=["perf_event", "ptrace"])
def timed(request, folder, build, run, forbidden):
    path = folder / f"{request.param}.data"
    runner = forbidden if request.param == "ptrace" else run
    runner(build / "perfscope", "record", "-e", "cpu-clock", "-o", path, "--", folder / "orders", "walk")
    return path


@pytest.fixture
def annotate(perfscope):
    def functions(*arguments, **options):
        done = perfscope("annotate", *arguments, "--format", "json", **options)
        return json.loads(done.stdout)["functions"]

    return functions


def test_page_faults_fall_on_the_lines_and_fields_that_took_them(annotate, faults):
    (function,) = annotate(faults, "open_books")
    lines = {line["line"]: line for line in function["lines"] if line["samples"] > 1}
    assert {number: (line["samples"], line["waited"], line["fields"]) for number, line in lines.items()} == {
        line_of("charges"): (300, 300, ["shop::Order.amount"]),
        line_of("unlinks"): (100, 100, ["shop::Order.next"]),
    }
    charges = lines[line_of("charges")]
    assert charges["share"] == pytest.approx(300 / function["samples"])
    assert "charge" in charges["inlined"] and charges["source"].endswith("/* charges */")


def test_a_system_headers_lines_follow_the_line_that_called_them(annotate, faults):
    (function,) = annotate(faults, "open_books")
    called = [line for line in function["lines"] if line["file"].startswith("/usr/")]
    assert called and {line["called-from"]["line"] for line in called} == {line_of("clears")}
    assert function["lines"][function["lines"].index(called[0]) - 1]["line"] == line_of("clears")


def test_instructions_and_lines_are_those_of_the_gnu_tools(annotate, faults, folder, run, need):
    (function,) = annotate(faults, "open_books")
    symbol = re.search(r"\S*open_books\S*", run("nm", folder / "orders").stdout).group()
    listing = run(need("objdump"), f"--disassemble={symbol}", "--no-show-raw-insn", folder / "orders").stdout
    addresses = [f"0x{address}" for address in re.findall(r"^ +([0-9a-f]+):", listing, re.M)]
    assert [instruction["address"] for instruction in function["instructions"]] == addresses
    places = run("addr2line", "-e", folder / "orders", *addresses).stdout.splitlines()
    expected = [int(re.search(r":(\d+)", place).group(1)) for place in places]
    assert [instruction["line"] for instruction in function["instructions"]] == expected


def test_a_timers_samples_are_credited_to_the_access_before_them(annotate, timed):
    (function,) = annotate(timed, "--top", 1)
    assert "shop::total<long>" in function["name"] and function["samples"] > 30
    instructions = function["instructions"]
    for rows in instructions, function["lines"]:
        assert sum(row["samples"] for row in rows) == function["samples"]
    loads = {i: row["accesses"][0] for i, row in enumerate(instructions) if row["accesses"]}
    assert {(access["kind"], access["type"], access["field"]) for access in loads.values()} == {
        ("read", "shop::Order", "next"),
        ("read", "shop::Order", "amount"),
    }
    for i, row in enumerate(instructions):
        assert row["waited"] == (instructions[i + 1]["samples"] if i in loads else 0)


def test_the_table_and_csv_show_the_same(perfscope, faults):
    table = perfscope("annotate", faults, "open_books").stdout
    assert re.search(rf"300( +7\d\.\d%){{2}} +orders.cpp:{line_of('charges')} .*Order.amount", table)
    assert re.search(r"100 +2\d\.\d% +2\d\.\d% +[0-9a-f]+ .* write shop::Order.next", table)
    rows = csv.DictReader(io.StringIO(perfscope("annotate", faults, "open_books", "--format", "csv").stdout))
    hot = {row["field"]: int(row["samples"]) for row in rows if int(row["samples"]) > 1}
    assert hot == {"amount": 300, "next": 100}


def test_a_long_function_is_folded_and_loses_no_sample(perfscope, annotate, faults):
    function = max(annotate(faults, "--top", 0, "--no-source"), key=lambda f: len(f["instructions"]))
    for details in [], ["--details"]:
        table = perfscope("annotate", faults, function["name"], "--top", 1, "--no-source", *details).stdout
        rows = table.split("access\n")[1].split("\n\n")[0].splitlines()
        assert sum(int(row[:7].strip() or 0) for row in rows) == function["samples"]
        assert (len(rows) == len(function["instructions"])) == bool(details)


@pytest.mark.parametrize("name", ["shop::open_books", "charge"])
def test_a_function_is_found_with_scopes_and_where_it_was_inlined(annotate, faults, name):
    assert [f["name"].split("(")[0] for f in annotate(faults, name)] == ["shop::open_books"]


@pytest.mark.parametrize("words", [["charge"], ["--stdio", "-s", "charge"], ["-iperf.data", "charge"]])
def test_perfs_spellings_work(annotate, faults, folder, words):
    assert ["open_books" in f["name"] for f in annotate(*words, cwd=folder)] == [True]


@pytest.mark.parametrize("name", ["books", "open", "vector", ""])
def test_part_of_a_name_is_not_a_name(perfscope, faults, name):
    done = perfscope("annotate", faults, name, status=1)
    assert f"no sample is in a function called '{name}'" in done.stderr


def test_source_that_has_moved_or_changed_is_found_or_reported(perfscope, faults, folder, tmp_path):
    original = folder / "orders.cpp"
    hostile = SOURCE.read_text().replace("*static_cast<volatile", "\x1b[2J\t").replace("\n", "\r\n")
    (tmp_path / "orders.cpp").write_bytes(b"\xef\xbb\xbf" + hostile.encode())
    original.rename(folder / "moved")
    try:
        assert "--source-dir" in perfscope("annotate", faults, "open_books").stderr
        table = perfscope("annotate", faults, "open_books", "--source-dir", tmp_path).stdout
        assert "?[2J" in table and "/* charges */ " in table and "\x1b" not in table
        shutil.copy(SOURCE, original)
        os.utime(original, (0, (folder / "orders").stat().st_mtime + 10))
        assert "is newer than" in perfscope("annotate", faults, "open_books").stderr
    finally:
        (folder / "moved").rename(original)


def test_without_the_binary_the_samples_are_still_shown(annotate, faults, tmp_path):
    functions = annotate(faults, "--symfs", tmp_path, "--top", 0, env=os.environ | {"HOME": str(tmp_path)})
    counts = [row["samples"] for function in functions for row in function["instructions"]]
    assert {300, 100} <= set(counts)
