"""Real programs, recorded on the real kernel."""

import csv
import io
import os
import platform
import pwd
import re
import shutil
import subprocess
from pathlib import Path

import pytest

FRAME_POINTERS = "-fno-omit-frame-pointer"


@pytest.fixture(scope="module")
def folded(perfscope):
    def folded_stacks(path, *options):
        lines = perfscope("export", path, "--format", "folded", *options).stdout.splitlines()
        return [(stack, int(weight)) for stack, weight in (line.rsplit(" ", 1) for line in lines)]

    return folded_stacks


def share(stacks, pattern):
    matching = sum(weight for stack, weight in stacks if re.search(pattern, stack))
    return 100 * matching / sum(weight for _, weight in stacks)


@pytest.mark.parametrize("flags, stacks", [([FRAME_POINTERS], "fp"),
                                           (["-fomit-frame-pointer", "-no-pie"], "dwarf")])
def test_shares_of_60_30_and_10_are_found(make, record, report, folded, flags, stacks):
    path = record(make("shares.c", *flags), stacks=stacks)
    event, lines = report(path), folded(path)
    cases = ("sixty", "main", 60), ("thirty", "main;forty", 30), ("ten", "main;forty", 10)
    for name, callers, expected in cases:
        assert 100 * event["by_name"][name]["self"] / event["weight"] == pytest.approx(expected, abs=3)
        assert share(lines, f"(^|;){callers};{name}(;|$)") == pytest.approx(expected, abs=3)
    assert 100 * event["by_name"]["forty"]["total"] / event["weight"] == pytest.approx(40, abs=3)
    if stacks == "dwarf":
        assert share(lines, "^_start;") > 97


def test_callers_come_with_the_line_of_their_call(make, record, report):
    source = (Path(__file__).parent / "programs/shares.c").read_text().splitlines()
    path = record(make("shares.c", FRAME_POINTERS))
    [caller] = report(path, "--callers", "ten")["functions"]
    assert (caller["name"], source[caller["line"] - 1].strip()) == ("forty", "ten();")
    caller = report(path, "--callers", "work", "--inline")["functions"][0]
    assert (caller["name"], source[caller["line"] - 1]) == ("sixty", "FUNCTION(sixty, 6)")


def test_callchains_that_the_kernel_cut_are_counted(make, record, report, folded):
    limit = int(Path("/proc/sys/kernel/perf_event_max_stack").read_text())
    if limit != 127:
        pytest.skip("kernel.perf_event_max_stack is not the default")
    path = record(make("depths.c", "-O0"), event="page-faults:u", period=1)
    cut = sum(weight for stack, weight in folded(path) if stack.count(";") + 1 == limit)
    assert report(path)["truncated"] >= cut >= 7  # the loader has no frame pointers: its stacks are cut too


@pytest.mark.skipif(platform.machine() != "x86_64", reason="arm64's signal frames have no unwind tables")
def test_a_signal_handler_returns_to_a_named_function(make, record, folded):
    program = make("depths.c", "-static", "-Wl,--eh-frame-hdr")  # libc's own names, with no debug package
    path = record(program, stacks="dwarf", event="page-faults:u", period=1)
    assert share(folded(path), "^_start;.*;main;.*;__restore_rt;on_signal$") > 0


def test_stacks_in_the_dynamic_loader_are_whole(make, record, report):
    event = report(record(make("names.cpp", compiler="c++"), stacks="dwarf", event="page-faults:u", period=1))
    in_loader = sum(f["self_samples"] for f in event["functions"] if "/ld-" in f["module"])
    assert event["truncated"] < in_loader / 2


@pytest.fixture(scope="module")
def family(make):
    plugins = [make("plugin.c", "-shared", "-fPIC", f"-DNAME=in_{name}_plugin", output=f"{name}.so")
               for name in ("first", "second")]
    return make("family.c", "-ldl"), *plugins, make("names.cpp", compiler="c++")


def test_libraries_children_the_vdso_and_the_kernel_have_names(family, record, report, folded):
    program, first, second, child = family
    path = record(*family, stacks="dwarf", event="cpu-clock")
    event = report(path)
    for name, module in [("in_first_plugin", first), ("in_second_plugin", second),
                         ("in_forked_child", program), ("store::Index<unsigned long>::scan", child)]:
        assert event["by_name"][name]["module"] == str(module)
        assert event["by_name"][name]["self_samples"] > 30
    assert any(function["module"] == "[vdso]" and function["has_name"] for function in event["functions"])

    lines = folded(path, "--by-command")
    assert share(lines, "^family;_start;.*;main;reads_the_time;(__vdso_|__kernel_)?(time|clock_gettime)") > 1
    assert share(lines, "^names;_start;.*;main;store::") > 1
    with open("/proc/kallsyms") as kallsyms:
        if int(kallsyms.readline().split()[0], 16) and not event["user_only"]:
            assert share(lines, ";enters_the_kernel;.*(do_syscall_64|el0_svc)") > 1


def test_the_top_ten_are_those_of_perf_report(family, need, run, report, tmp_path):
    perf, path = need("perf"), tmp_path / "perf.data"
    event = ["cpu-clock"] if os.geteuid() == 0 else ["cpu-clock:u", "--user-callchains"]
    run(perf, "record", "-e", *event, "-F", 8000, "-g", "--no-buildid-cache", "-o", path, "--", *family)
    text = run(perf, "report", "-i", path, "--stdio", "--no-children", "-g", "none", "-t", "\t", "-F",
               "period,dso,sym").stdout
    rows = [[cell.strip() for cell in line.split("\t")] for line in re.findall("^[^#\n].*", text, re.M)]
    theirs = [(int(period), symbol[4:]) for period, module, symbol in rows if module != "[vdso]"]
    event = report(path)
    assert event["weight"] == sum(int(row[0]) for row in rows)

    # perf counts code without a name by the address, and we by the function. It names the vDSO only
    # from its cache.
    theirs = sorted((row for row in theirs if not re.match("0x|0{16}", row[1])), reverse=True)
    ours = [(function["self"], function["name"]) for function in event["functions"]
            if function["has_name"] and function["module"] != "[vdso]"]
    top = [row for row in ours if row[0]][:10]
    assert len(top) >= 5
    assert [weight for weight, _ in top] == [weight for weight, _ in theirs[:10]]
    # Depending on its build, perf adds a symbol's version or a function's parameters.
    assert set(top) <= {(weight, re.split(r"@@|\(", name)[0]) for weight, name in theirs}


@pytest.mark.parametrize("compiler, flags", [("c++", ["-gdwarf-4", "-gz"]), ("clang++", [])])
def test_lines_are_those_of_addr2line(make, record, perfscope, run, need, folded, compiler, flags):
    program = make("names.cpp", *flags, "-Wl,-z,noseparate-code", compiler=compiler)  # offsets are addresses
    path = record(program)
    text = perfscope("export", path, "--values", "symbol,source_line", "--samples-only", "--inline").stdout
    rows = {row["module_offset"]: row for row in csv.DictReader(io.StringIO(text))
            if row["module"] == str(program) and row["source_line"]}
    answers = run(need("addr2line"), "-e", program, *rows).stdout.splitlines()
    assert rows
    places = [f"{row['source_file']}:{row['source_line']}" for row in rows.values()]
    assert places == [answer.split(" (")[0] for answer in answers]
    assert share(folded(path, "--inline"), "::scan;store::Index<unsigned long>::step$") > 30
    assert share(folded(path, "--no-demangle"), "_ZN5store5IndexImE4scanEv$") > 50


@pytest.mark.parametrize("flags", [[], ["-C", "symbol-mangling-version=v0"]])
def test_rust_names(record, report, run, source, tmp_path, monkeypatch, flags):
    rustup = Path(pwd.getpwuid(os.geteuid()).pw_dir, ".rustup")  # tests have a HOME of their own
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(rustup)))
    if not shutil.which("rustc") or subprocess.run(["rustc", "-V"], capture_output=True).returncode:
        pytest.skip("rustc is not installed for this user")
    run("rustc", "-O", *flags, source / "tests/profile/programs/names.rs", "-o", tmp_path / "names")
    top = report(record(tmp_path / "names"))["functions"][0]
    assert top["name"] in ("names::store::scan", "names::store::scan::<30000000>")


def test_stripped_moved_and_rebuilt_programs(make, record, report, run, need, perfscope, tmp_path):
    program = make("names.cpp", "-Wl,-z,noseparate-code", compiler="c++")
    name = "store::Index<unsigned long>::scan"
    start = re.search(r"(\w+) . _ZN5store5IndexImE4scanEv", run(need("nm"), program).stdout)[1]
    build_id = re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", program).stdout)[1]
    debug_file = tmp_path / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug_file.parent.mkdir(parents=True)
    run(need("objcopy"), "--only-keep-debug", program, debug_file)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program)
    path = record(program)

    def top(*options):
        return report(path, *options)["functions"][0]

    assert top()["name"] == f"names+{int(start, 16):#x}"  # the whole function, by its unwind entry
    assert top("--debug-dir", tmp_path)["name"] == name
    assert top("--debug-dir", tmp_path)["file"].endswith("names.cpp")
    shutil.copy(debug_file, program.parent)
    assert top()["name"] == name

    shutil.copy(program, debug_file.with_suffix(""))
    shutil.copy(make("shares.c"), program)
    done = perfscope("export", path, "--format", "folded")
    assert "names+0x" in done.stdout and "sixty" not in done.stdout and "::scan" not in done.stdout
    assert done.stderr.count(f"no names for {program}: it has changed") == 1
    assert perfscope("export", path, "--values", "symbol").stderr.count("it has changed") == 1
    assert top("--debug-dir", tmp_path)["name"] == name


def test_a_debug_link_without_build_ids_must_have_the_right_checksum(make, record, report, run, need):
    program = make("names.cpp", "-Wl,--build-id=none", compiler="c++")
    debug_file = program.with_suffix(".debug")
    run(need("objcopy"), "--only-keep-debug", program, debug_file)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program)
    path = record(program)
    assert report(path)["functions"][0]["name"] == "store::Index<unsigned long>::scan"
    debug_file.write_bytes(debug_file.read_bytes().replace(b"4scan", b"4scam"))
    assert report(path)["functions"][0]["name"].startswith("names+0x")


def test_recordings_of_other_machines_add_up_and_borrow_no_names(data, perfscope, report):
    for name in "snb-callchain", "arm64-regs-stack", "zen2-zstd-regs-stack-switch", "skx-pipe-perf6.12":
        event = report(data / f"data/recordings/{name}.data", "--weight", "samples")
        assert sum(function["self"] for function in event["functions"]) == event["samples"]
        assert event["unnamed"] == event["samples"]


def test_latency_is_the_weight_that_perf_decodes(data, need, run, report):
    path = data / "data/recordings/skx-pebs-loads-weight-struct.data"
    weights = run(need("perf"), "script", "-f", "-i", path, "-F", "weight").stdout.split()
    assert report(path, "--weight", "latency")["weight"] == sum(map(int, weights)) > 0


def test_mistakes_are_named(data, perfscope, tmp_path):
    path = shutil.copy(data / "data/recordings/snb-callchain.data", tmp_path)
    assert "period, samples or latency" in perfscope("report", path, "--weight", "time", status=2).stderr
    assert "would destroy" in perfscope("report", path, "--html", path, status=2).stderr
    assert "folded, svg, pprof" in perfscope("export", path, "--by-command", status=2).stderr
    assert "the recording has cycles" in perfscope("report", path, "-e", "cycle", status=1).stderr
    page = tmp_path / "page.html"
    page.write_text("kept")
    done = perfscope("report", path, "--html", page, "--weight", "latency", status=1)
    assert "no sample has a latency" in done.stderr
    assert page.read_text() == "kept"


def test_the_examples(build, run, tmp_path):
    text = run(build / "examples/top_functions", cwd=tmp_path).stdout
    assert re.match(r"41538 primes\n *\d+\.\d% +count_primes\n", text)
    assert "count_primes" in (tmp_path / "flame-graph.svg").read_text()
    assert re.search(r"collatz_steps at .*symbols\.c:\d+\n", run(build / "examples/symbols").stdout)
