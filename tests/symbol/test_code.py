"""Names and lines from every form that code comes in."""

import csv
import os
import platform
import re
import shutil
import struct
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "programs" / "calls.c"


def test_the_hottest_line_is_the_innermost(make, record, report):
    line = 1 + next(i for i, text in enumerate(SOURCE.read_text().splitlines()) if "the hottest line" in text)
    function = report(record("--", make("calls.c")))["functions"][0]
    assert (function["name"], function["line"]) == ("hidden_work", line)


def test_minidebuginfo_names_a_stripped_program(make, record, fold, run, need):
    program = make("calls.c")
    run("objcopy", "--only-keep-debug", "--remove-section=.debug*", program, "mini")
    run(need("xz"), "mini")
    run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", program)
    assert fold(record("--", program)).share("main;outer;hidden_work") > 90


def test_a_stripped_program_says_what_would_name_it(make, record, fold):
    assert re.search(
        "program is stripped.*--debug-dir.*DEBUGINFOD_URLS",
        fold(record("--", make("calls.c", "-s"))).warnings,
    )


def test_a_packaged_program_names_its_debug_package(record, fold, run, need):
    gzip = os.path.realpath(need("gzip"))
    if run(need("dpkg-query"), "-s", "gzip-dbgsym", status=None).returncode == 0:
        pytest.skip("gzip's debug package is installed")
    Path("noise").write_bytes(os.urandom(1 << 20))
    assert "install gzip-dbgsym" in fold(record("--", gzip, "noise")).warnings


@pytest.mark.parametrize("compiler, version", [("cc", 5), ("cc", 4), ("clang", 5)])
def test_split_dwarf_gives_inlined_calls(make, record, fold, run, tmp_path, compiler, version):
    (tmp_path / "built").mkdir()
    make(
        "calls.c",
        "-c",
        "-gsplit-dwarf",
        f"-gdwarf-{version}",
        "-fno-inline-functions",
        f"-fdebug-prefix-map={tmp_path}=.",
        compiler=compiler,
        output="built/calls.o",
    )
    run(compiler, "built/calls.o", "-o", "program")
    path = record("--", "./program")
    assert fold(path, "--inline").share("hidden_work;folded_in") > 90

    os.remove("built/calls.dwo")
    os.mkfifo("built/calls.dwo")
    without = fold(path, "--inline")
    assert without.share("hidden_work") > 90 and "calls.dwo" in without.warnings


@pytest.mark.parametrize(
    "link, place, options",
    [
        ("{here}/common.debug", "common.debug", []),
        ("../shared/common.debug", "shared/common.debug", []),  # from the debug file, not from the program
        ("/usr/lib/debug/.dwz/none/common.debug", "store/.dwz/none/common.debug", []),
        ("../shared/common.debug", "shared/common.debug", ["-5"]),
    ],
)
def test_dwz_files_are_found_where_gdb_finds_them(
    make, record, fold, run, need, tmp_path, link, place, options
):
    program, twin = make("calls.c"), make("calls.c", "-DWORK=other", output="twin")
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    run(need("dwz"), *options, "-m", place, "-M", link.format(here=tmp_path), program, twin)
    for folder in ".debug", "store":
        (tmp_path / folder).mkdir(exist_ok=True)
    run("objcopy", "--only-keep-debug", program, ".debug/program.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=.debug/program.debug", program)
    path = record("--", program)
    assert fold(path, "--inline", "--debug-dir", "store").share("hidden_work;folded_in") > 90

    os.remove(place)
    assert "common.debug" in fold(path, "--inline").warnings


def test_inlined_functions_keep_their_scopes(make, record, fold):
    profile = fold(record("--", make("scopes.cpp", compiler="c++")), "--inline")
    for scope in (
        r"\(anonymous namespace\)::Reader",
        r"\(anonymous namespace\)::Writer",
        r"both::\{lambda[^;]*",
    ):
        assert 25 < profile.share(rf"both;{scope}::operator\(\)") < 42


@pytest.mark.parametrize("count", [40, 900])
def test_very_long_names_are_demangled(make, record, fold, tmp_path, count):
    types = [f"a_rather_long_policy_type_{i}" for i in range(count)]
    (tmp_path / "long.cpp").write_text(
        '#include "burn.h"\n'
        + "".join(f"struct {name} {{}};\n" for name in types)
        + f"""
template <class... T> KEEP void solver() {{ BURN(30) }}
int main() {{ solver<{", ".join(types)}>(); }}
"""
    )
    assert (
        fold(record("--", make(tmp_path / "long.cpp", compiler="c++"))).share(f"solver<{', '.join(types)}>")
        > 80
    )


@pytest.mark.parametrize(
    "offset, form, values",
    [
        (40, "<Q", [0]),  # no section table
        (40, "<Q", [1 << 40]),  # one past the end
        (60, "<H", [0xFFF0]),  # too many sections
        (5, "BB", [2, 0]),  # a wrong byte order and version
    ],
)
def test_headers_that_only_the_kernel_accepts(make, record, fold, offset, form, values):
    program = make("calls.c", "-rdynamic", "-fomit-frame-pointer")
    with open(program, "r+b") as file:
        file.seek(offset)
        file.write(struct.pack(form, *values))
    assert fold(record("--", program)).share(";main;outer;") > 90


@pytest.mark.parametrize(
    "flags",
    [
        ["-fuse-ld=lld"],
        ["-fuse-ld=mold"],
        ["-Wl,-z,noseparate-code"],
        ["-static-pie"],
        ["-no-pie", "-Wl,-Ttext-segment=0x10000000,-z,max-page-size=0x200000"],
        ["-Wl,--build-id=0x1234abcd"],
        ["-Wl,--build-id=0x" + "ab" * 32],
    ],
    ids=" ".join,
)
def test_unusual_layouts(make, record, fold, flags):
    assert (
        fold(record("--", make("calls.c", *flags, optional=True))).share("^_start;.*main;outer;hidden_work")
        > 90
    )


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the calls are found in x86 code")
@pytest.mark.parametrize(
    "function, flags",
    [
        ("getpid", []),
        ("getpid", ["-Wl,-z,now"]),
        ("getpid", ["-fcf-protection", "-Wl,-z,ibtplt"]),
        ("getpid", ["-fuse-ld=lld"]),
        ("getpid", ["-fuse-ld=mold"]),
        ("getpid", ["-m32"]),
        ("getppid", []),
        ("getppid", ["-fuse-ld=mold"]),
        ("picked", []),
        ("picked", ["-static"]),
        ("picked", ["-fuse-ld=lld"]),
    ],
    ids=str,
)
def test_every_form_of_stub_has_its_name_and_caller(make, record, fold, run, function, flags):
    program = make("stubs.c", f"-DCALL={function}", "-fPIC", "-no-pie", *flags, optional=True)
    main = run("objdump", "--disassemble=main", program).stdout
    stub = re.findall(r"call +([0-9a-f]+)", main)[-1]
    assert (
        fold(record("--", program, event=["-e", f"mem:0x{stub}:x:u"])).share(f";main;{function}@plt$") == 100
    )


def remove_maps(output):
    for path in re.findall(r"^/tmp/perf-\d+\.map$", output, re.M):
        os.remove(path)


def test_a_perf_map_names_generated_code_and_is_kept(make, record, fold):
    path = record("--", make("jit.c"), "fork", cache=True)
    remove_maps(record.done.stdout)
    profile = fold(path)
    assert 25 < profile.share(r"main;run_generated;JS:\*first a@b.js:1$") < 75
    assert 25 < profile.share("main;run_generated;second$") < 75


def test_generated_code_without_a_map_says_how_to_get_one(make, record, fold):
    assert "--perf-basic-prof" in fold(record("--", make("jit.c"), "silent")).warnings


def test_a_jitdump_tells_functions_at_one_address_apart(make, record, report):
    path = record("--", make("jit.c"), "dump")
    for dump in Path().glob("jit-*.dump"):
        dump.write_bytes(dump.read_bytes() + b"\0\0\0\0\xff\0\0\0cut")
    event = report(path)
    top = {(function["name"], function["file"], function["line"]) for function in event["functions"][:2]}
    assert top == {("JS:*first a@b.js:1", "script.x", 10), ("second", "script.x", 20)}
    assert event["functions"][1]["self_samples"] > event["samples"] / 4


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(record, fold, need, flag):
    script = """function hotJs(n) {
    let s = 0; for (let i = 0; i < n; i++) s = (s + Math.imul(i, i) ^ (s >>> 3)) | 0; return s }
for (let k = 0; k < 100; k++) hotJs(1000000); console.log(`/tmp/perf-${process.pid}.map`)"""
    profile = fold(record("--", need("node"), flag, "-e", script))
    if flag == "--perf-basic-prof":
        remove_maps(record.done.stdout)
    assert profile.share("^_start;.*hotJs[^;]*$") > 20


def test_java(record, fold, need):
    Path("J.java").write_text(
        """public class J {
static long hotJava(int n) { long s = 0; for (int i = 0; i < n; i++) s = s * 31 + (i ^ (s >>> 7)); return s; }
public static void main(String[] a) {
    long t = 0; for (int k = 0; k < 300; k++) t += hotJava(1000000);
    System.out.println(t + "\\n/tmp/perf-" + ProcessHandle.current().pid() + ".map"); } }"""
    )
    if not shutil.which("javac"):
        pytest.skip("javac is not installed")
    profile = fold(
        record(
            "--",
            need("java"),
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:+DumpPerfMapAtExit",
            "-XX:+PreserveFramePointer",
            "J.java",
            event=["-e", "cpu-clock:u", "-c", 1000000],
        )
    )
    remove_maps(record.done.stdout)
    assert profile.share(r"JavaMain;.*J\.(hotJava|main)[^;]*$") > 10


def test_what_perf_names_has_a_name(record, perfscope, run, need):
    script = "import json, zlib; [zlib.compress(json.dumps([{'a': [i]}] * 999).encode()) for i in range(60)]"
    path = record("--", need("/usr/bin/python3"), "-c", script, stacks=[], event=["-e", "cpu-clock"])
    theirs = [
        line.split(None, 1)
        for line in run(need("perf"), "script", "-i", path, "-F", "ip,sym").stdout.splitlines()
    ]
    named = {int(address, 16) for address, name in theirs if name != "[unknown]"}
    table = perfscope(
        "export", path, "--samples-only", "--values", "logical_instruction_pointer,symbol"
    ).stdout
    rows = csv.DictReader(table.splitlines())
    ours = {int(row["logical_instruction_pointer"], 16) for row in rows if row["function"]}
    assert len(named) > 50 and named <= ours
