"""The type of every access in patterns.c, however it is compiled. Its comments say what each touches."""

import os
import re
from pathlib import Path

import pytest
from accesses import members, parse

HERE = Path(__file__).parent
SOURCES = [HERE / "patterns.c", HERE / "patterns_other.c"]
COMMENTS = re.findall(r"^/\* (\w+):(.*) \*/$", SOURCES[0].read_text(), re.M)
EXPECTED = {name: set(rest.split()) for name, rest in COMMENTS}
ARM64 = "aarch64-linux-gnu-gcc"

BUILDS = [
    *[f"{compiler} -O{level}" for compiler in ("gcc", "clang") for level in "0123"],
    "gcc -Os -fno-omit-frame-pointer",
    "gcc -O2 -flto -rdynamic",
    "gcc -O2 -fno-pie -no-pie",
    "gcc -O2 -fPIC -shared",
    "gcc -O2 -gdwarf-4",
    "gcc -O2 -gsplit-dwarf",
    "clang -O2 -flto -rdynamic",
    "clang -O2 -fno-pie -no-pie",
    "clang -O2 -fPIC -shared -gdwarf-4",
    *[f"{ARM64} -O{level}" for level in "023"],
    f"{ARM64} -O2 -march=armv8.3-a -mbranch-protection=standard -fPIC -ftls-model=initial-exec -shared",
    "clang --target=aarch64-linux-gnu -O2",
]


@pytest.fixture
def accesses_of(build, run, need, tmp_path):
    def compile_and_list(command, after=lambda program: None):
        compiler, *flags = command.split()
        lister = build / "tests/access/list_accesses"
        if "aarch64" in command and os.uname().machine != "aarch64":
            need(ARM64)
            lister = lister.with_name("list_accesses_arm64")
            if not lister.exists():
                pytest.skip("Capstone is not installed")
        program = tmp_path / "patterns"
        run(need(compiler), "-g", *flags, *SOURCES, "-o", program, cwd=tmp_path)
        symbols = [line.split() for line in run("nm", program).stdout.splitlines()]
        after(program)
        return parse(run(lister, program, *[s[0] for s in symbols if s[-1] in EXPECTED]).stdout)

    return compile_and_list


def found_in(accesses):
    found = {name: set() for name in EXPECTED}
    for access in accesses:
        if access.storage != "stack":
            found[access.function] |= members(access)
    return found


def differences(found):
    return "; ".join(f"{name}: {sorted(found[name])}" for name in found if found[name] != EXPECTED[name])


@pytest.mark.parametrize("command", BUILDS)
def test_each_function_touches_what_its_source_says(accesses_of, command):
    accesses = accesses_of(command)
    found = found_in(accesses)
    assert not differences(found), differences(found)
    on_stack = [a for a in accesses if a.function == "on_the_stack" and a.type]
    assert ("row", "tree", "stack") in {(a.type, a.member, a.storage) for a in on_stack}
    assert {a.storage for a in accesses if a.function == "globals" and a.type} - {"stack"} == {"global"}
    assert "thread" in {a.storage for a in accesses if a.function == "thread_local_variable"}


def test_debug_information_can_be_separate_and_shared_by_dwz(accesses_of, run, need):
    def separate(program):
        debug, twin = program.with_suffix(".debug"), program.with_suffix(".twin")
        for path in debug, twin:
            run("objcopy", "--only-keep-debug", program, path)
        run(need("dwz"), "-m", program.with_suffix(".shared"), debug, twin)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)

    found = found_in(accesses_of("gcc -O2", separate))
    assert not differences(found), differences(found)


@pytest.mark.parametrize("flag", ["-g0", "-g1"])
def test_without_variables_the_cause_is_named(accesses_of, flag):
    accesses = [a for a in accesses_of(f"gcc -O2 {flag}") if a.storage == "pointer"]
    assert len(accesses) > len(EXPECTED)
    assert {a.cause for a in accesses} == {"no debug information"}


def test_what_is_not_known_has_its_cause(accesses_of):
    causes = {a.function: a.cause for a in accesses_of("gcc -O2")}
    assert "cast" in causes["never_guesses_a_container"]
    assert "run time" in causes["never_guesses_an_offset"]


@pytest.mark.parametrize(
    "command", ["g++ patterns.cpp", "clang++ -fstandalone-debug patterns.cpp", "gfortran patterns.f90"]
)
def test_other_languages(build, run, need, tmp_path, command):
    compiler, *flags, name = command.split()
    comments = re.findall(r"^(?:/\*|    !) (\w+):(.*?)(?: \*/)?$", (HERE / name).read_text(), re.M)
    expected = {function: set(rest.split()) for function, rest in comments}
    run(need(compiler), *flags, "-O2", "-g", "-fPIC", "-shared", HERE / name, "-o", "patterns", cwd=tmp_path)
    symbols = [line.split() for line in run("nm", tmp_path / "patterns").stdout.splitlines()]
    found = {}
    for symbol in symbols:
        function = symbol[-1].removeprefix("__patterns_MOD_")
        if function in expected:
            listed = run(build / "tests/access/list_accesses", tmp_path / "patterns", symbol[0])
            accesses = parse(listed.stdout)
            own = [a for a in accesses if a.storage != "stack" and not (a.type or "").startswith("std::")]
            found[function] = set().union(*map(members, own))
    assert found == expected
