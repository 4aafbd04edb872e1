"""The public headers, and the symbols that the libraries show to their host."""

import re

import pytest

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]


@pytest.fixture(scope="module")
def headers(source):
    return sorted((source / "include/perfscope").glob("*.h"))


def symbols(run, *arguments):
    lines = run("nm", "--defined-only", "--extern-only", "--format=posix", *arguments).stdout.splitlines()
    return {words[0].split("@")[0] for words in map(str.split, lines) if len(words) > 2 and words[1] != "A"}


@pytest.mark.parametrize("compiler", [["gcc", "-xc", "-std=c11"], ["clang", "-xc++", "-std=c++17"]])
def test_each_header_stands_alone(source, headers, run, need, compiler):
    need(compiler[0])
    run(*compiler, *STRICT, "-Wno-unused-function", "-I", source / "include", *headers)


def test_no_public_struct_has_implicit_padding(source, run):
    """Compilers leave garbage there, which a later library would take for a new field."""
    run("gcc", "-xc", *STRICT, "-Wpadded", "-I", source / "include", source / "include/perfscope/perfscope.h")


def test_the_umbrella_includes_every_header(source, headers):
    umbrella = (source / "include/perfscope/perfscope.h").read_text()
    included = set(re.findall(r"<perfscope/(\S+)>", umbrella))
    assert included == {path.name for path in headers} - {"perfscope.h"}


def test_exactly_the_declared_calls_are_exported(source, build, run, tmp_path):
    run("gcc", "-xc", "-fsyntax-only", "-aux-info", tmp_path / "declared", "-I", source / "include",
        source / "include/perfscope/perfscope.h")
    declared = set(re.findall(r"extern [^(]*\b(psc_\w+) \(", (tmp_path / "declared").read_text()))
    assert "psc_counter_start" in declared
    assert symbols(run, "--dynamic", build / "libperfscope.so") == declared


def test_the_static_library_keeps_to_its_prefix(build, run):
    names = symbols(run, build / "libperfscope.a")
    assert "psc_counter_start" in names
    assert [name for name in names if not name.startswith("psc_")] == []


def test_the_library_never_ends_its_host_or_takes_its_signals(build, run):
    listed = run("nm", "--undefined-only", "--print-file-name", build / "libperfscope.a").stdout
    needed = set(re.findall(r":(\w+)\.c\.o: +U (\w+)", listed))
    assert {name for _, name in needed} & {"read", "__read_chk"}
    forbidden = {"exit", "_exit", "abort", "__assert_fail", "signal", "sigaction", "setenv", "getenv",
                 "setlocale", "pfm_terminate", "stdout", "puts", "printf", "perror"}
    assert {(file, name) for file, name in needed if name in forbidden} == {
        ("save", "sigaction"),  # only asks whether a handler may be running
        ("save", "stdout"),  # flushes it, so that the report of regions comes after the host's output
        ("process_copy", "sigaction"),  # in a copy of the process, never in the host
    }
