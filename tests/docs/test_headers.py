"""The public headers keep their own rules."""

import ctypes
import re
from pathlib import Path

API = "".join(path.read_text() for path in (Path(__file__).resolve().parents[2] / "include").glob("*/*.h"))
LISTS = re.findall(r"^const \w+ \*(psc_\w+)\([^()]*, size_t \w+\);", API, re.M)


def count_of(accessor):
    return accessor.removesuffix("_at") + "_count"


def test_each_list_has_a_count_and_a_loop():
    assert "psc_result_at" in LISTS
    assert [name for name in LISTS if f"size_t {count_of(name)}(" not in API] == []
    assert [name for name in LISTS if f"PSC_FOR_EACH(item, {name}," not in API] == []


def test_the_lists_of_a_null_handle_are_empty(build):
    library = ctypes.CDLL(build / "libperfscope.so")
    zero = ctypes.c_size_t(0)
    for name in LISTS:
        library_at, library_count = getattr(library, name), getattr(library, count_of(name))
        library_at.restype, library_count.restype = ctypes.c_void_p, ctypes.c_size_t
        assert (library_at(None, zero, zero), library_count(None, zero)) == (None, 0), name


def test_testing_a_flag_does_not_compile(run, source):
    def compiles(condition):
        code = f"#include <perfscope/host.h>\nint f(psc_flag flag) {{ return {condition} ? 1 : 0; }}"
        command = ["gcc", "-xc", "-fsyntax-only", "-I", source / "include", "-"]
        return run(*command, input=code, status=None).returncode == 0

    assert compiles("flag.yes")
    assert not compiles("flag")
