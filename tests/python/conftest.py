import importlib
import os
import sys

import pytest


@pytest.fixture(scope="session")
def site(source, build, run, tmp_path_factory):
    """Where pip has installed the package, with the library of this build."""
    target = tmp_path_factory.mktemp("site")
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-compile", "--target", target,
        "--config-settings", f"library={build}/libperfscope.so", source / "bindings/python")
    return target


@pytest.fixture(scope="session")
def psc(site):
    """The installed package. `perfscope` is the tool."""
    sys.path.insert(0, str(site))
    return importlib.import_module("perfscope")


@pytest.fixture
def script(site, run, tmp_path):
    """Runs Python code in a process of its own."""

    def run_script(code, *, prefix=(), **variables):
        environment = {**os.environ, "PYTHONPATH": site, **variables}
        return run(*prefix, sys.executable, "-c", f"import perfscope\n{code}", env=environment, cwd=tmp_path)

    return run_script


@pytest.fixture(scope="session")
def ledger(build, perfscope, tmp_path_factory):
    """Every page fault of ledger.c."""
    path = tmp_path_factory.mktemp("ledger") / "ledger.data"
    values = "logical_memory_address,logical_instruction_pointer,thread_id"
    perfscope("record", "-e", "page-faults:u", "-c", "1", "--values", values, "-o", path, "--",
              build / "tests/python/python_ledger")
    return path
