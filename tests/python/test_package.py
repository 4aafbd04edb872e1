"""The package as pip installs it, and its picture of the C library."""

import ctypes
import os
import re
import sys
from pathlib import Path


def test_it_runs_on_the_library_that_it_brought(psc, site, perfscope):
    assert Path(psc.__file__).parent == site / "perfscope"
    assert f"{site}/perfscope/libperfscope.so" in Path("/proc/self/maps").read_text()
    assert psc.__version__ in perfscope("--version").stdout.split()
    assert (site / f"perfscope-{psc.__version__}.dist-info/LICENSE").exists()
    assert (site / "perfscope/py.typed").exists()


def test_pip_compiles_the_library(source, ledger, run, tmp_path):
    """The minimal build, unoptimized, is the quickest to compile."""
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path, "--config-settings",
        "cmake=-DPERFSCOPE_MINIMAL=ON -DCMAKE_C_FLAGS_RELEASE=-O0", source / "bindings/python")
    code = f"import perfscope; print(ledger := perfscope.read('{ledger}')); ledger.profile()"
    done = run(sys.executable, "-c", code, cwd=tmp_path, status=1)
    assert "samples of page-faults" in done.stdout and "minimal build" in done.stderr


def test_it_also_runs_on_the_systems_library(site, build, run, tmp_path):
    (tmp_path / "perfscope").mkdir()
    for module in site.glob("perfscope/*.py"):
        (tmp_path / "perfscope" / module.name).write_bytes(module.read_bytes())
    run(sys.executable, "-c", "import perfscope", cwd=tmp_path, env={**os.environ, "LD_LIBRARY_PATH": build})


def test_counting_needs_neither_numpy_nor_pandas(script):
    code = "import sys\nwith perfscope.Counter('seconds') as one: pass\nprint(one.result(), sys.modules)"
    assert not re.search("numpy|pandas", script(code).stdout)


def test_structs_and_constants_are_those_of_the_headers(psc, source, run):
    structs = psc._structs
    claims = [f"PSC_FORMAT_{name.upper()} == {number}" for name, number in structs.FORMATS.items()]
    claims += [f"PSC_WEIGH_{name.upper()} == {number}" for name, number in structs.WEIGHTINGS.items()]
    claims += [f"PSC_EVERY_CPU == {structs.PSC_EVERY_CPU}", "PSC_SCHEDULE_APPEND == 0"]
    for name, struct in vars(structs).items():
        for field, kind in getattr(struct, "_fields_", []):
            member = field.rstrip("_")
            claims.append(f"offsetof(struct {name}, {member}) == {getattr(struct, field).offset}")
            claims.append(f"sizeof(((struct {name} *)0)->{member}) == {ctypes.sizeof(kind)}")
    assert len(claims) > 200
    code = "#include <perfscope/perfscope.h>\n" + "".join(f'_Static_assert({c}, "{c}");\n' for c in claims)
    run("cc", "-xc", "-fsyntax-only", "-I", source / "include", "-", input=code)


def test_calls_have_the_arguments_of_the_headers(psc, source):
    headers = "".join(path.read_text() for path in (source / "include/perfscope").glob("*.h"))
    for name, (_, *arguments) in psc._library.CALLS.items():
        declared = re.search(rf"^\w[\w ]* \**{name}\(([^)]*)\);", headers, re.M)[1]
        is_pointer = [] if declared == "void" else ["*" in part for part in declared.split(",")]
        assert [kind in (ctypes.c_void_p, ctypes.c_char_p) for kind in arguments] == is_pointer, name
