"""The C++ headers wrap every public call, and each compiles alone."""

import re


def test_every_public_call_is_wrapped(source, run, tmp_path):
    include = source / "include"
    run("gcc", "-xc", "-fsyntax-only", "-aux-info", tmp_path / "calls", "-I", include,
        include / "perfscope/perfscope.h")
    calls = set(re.findall(r"extern [^(]*\b(psc_\w+) \(", (tmp_path / "calls").read_text()))
    assert "psc_counter_start" in calls

    code = "".join(path.read_text() for path in include.glob("perfscope/*.hpp") if path.stem != "benchmark")
    used = set(re.findall(r"psc_\w+", re.sub(r"/\*.*?\*/", "", code, flags=re.S)))
    lengths = {call for call in calls if call.endswith("_count")}  # in C++ a list has size()
    assert sorted(calls - used - lengths) == []


def test_each_header_stands_alone_under_strict_warnings(source, run, need):
    """These include the others."""
    names = "catalog", "compare", "memory", "sampler"
    headers = [source / f"include/perfscope/{name}.hpp" for name in names]
    run(need("clang"), "-xc++", "-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow",
        "-Wconversion", "-Wold-style-cast", "-Werror", "-I", source / "include", *headers)
