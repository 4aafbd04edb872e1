"""One browser for all tests, and the recordings that they look at."""

import json
import shutil
from pathlib import Path

import pytest

from browser import Browser
from scene import EXIT, FORK, HARD_NAME, MS, NAME, TIMER, Scene, functions_of

PROGRAM_BASE, LIBRARY_BASE = 1 << 40, 2 << 40


@pytest.fixture(scope="session")
def chromium(need, tmp_path_factory):
    browser = Browser(need("chromium"), tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.errors() == []


@pytest.fixture(scope="session")
def program(run, need, tmp_path_factory):
    """It has a copy, libjson.so, that stands for a library."""
    path = tmp_path_factory.mktemp("program") / "app"
    run(need("c++"), "-std=c++17", "-g", "-fPIE", "-pie", "-fcf-protection=none", "-o", path,
        Path(__file__).with_name("program.cpp"))
    run(need("objcopy"), "--redefine-sym", f"odd_name={HARD_NAME}", path)
    shutil.copy(path, path.with_name("libjson.so"))
    return path


@pytest.fixture(scope="session")
def code(program):
    """An address in each function, by its name. Those of the library begin with "json:"."""
    names = {name: address for name, (address, _) in functions_of(program, PROGRAM_BASE).items()}
    names["method"] = next(address for name, address in names.items() if "insert_or_assign" in name)
    names["odd"] = names[HARD_NAME]
    library = {f"json:{name}": address - PROGRAM_BASE + LIBRARY_BASE for name, address in names.items()}
    return names | library


@pytest.fixture(scope="session")
def stage(build, program, tmp_path_factory):
    """Begins a scene, in which the processes 100 and 200 have the program and the library."""

    def begin(name="cpu-clock", kind=TIMER, **options):
        scene = Scene(build, tmp_path_factory.mktemp("scene") / "scene.data")
        scene.event(name, kind, **options)
        for pid in (100, 200):
            scene.map(pid, PROGRAM_BASE, program)
            scene.map(pid, LIBRARY_BASE, program.with_name("libjson.so"))
        return scene

    return begin


@pytest.fixture(scope="session")
def server(stage, code):
    """
    A second of three threads, with a sample for each millisecond on a CPU. 1,600 in all:

        solver 101   1,000  the first half under the label "load", the second under "step > solve"
        waiter 102     100  every tenth millisecond
        helper 200     500  another process, which lives from 250 to 750 ms

    The thread 100 and three more never run.
    """
    solver, waiter, helper = (100, 101), (100, 102), (200, 200)
    with stage() as scene:
        def stacks(*texts):
            return [scene.stack([code[name] + 1 for name in text.split()]) for text in texts]

        loading = stacks("main parse", "main parse parse_number", "main parse json:walk",
                         "main parse json:walk")
        solving = stacks("main solve", "main solve method", "main solve walk walk walk parse",
                         "main solve walk")
        waiting, helping = stacks("main odd", "main walk json:parse")
        for tid, name in enumerate(["server", "solver", "waiter", "idle", "idle", "idle"], 100):
            scene.record("task", 0, (100, tid), NAME, name)
        for ms in range(1000):
            if ms in (0, 500):
                scene.record("label", ms * MS, solver, "step > solve" if ms else "load")
            if ms in (250, 750):
                scene.record("task", ms * MS, helper, FORK if ms == 250 else EXIT)
            scene.record("sample", ms * MS + 1, solver, (loading if ms < 500 else solving)[ms % 4], MS)
            if ms % 10 == 0:
                scene.record("sample", ms * MS + 2, waiter, waiting, MS)
            if 250 <= ms < 750:
                scene.record("sample", ms * MS + 3, helper, helping, MS)
        scene.record("task", 1000 * MS, solver, EXIT)
    return scene.path


@pytest.fixture(scope="session")
def page_of(perfscope, tmp_path_factory):
    def make_page(recording, *options, command="report"):
        path = tmp_path_factory.mktemp("page") / "page.html"
        perfscope(command, recording, "--html", path, *options)
        return path

    return make_page


@pytest.fixture(scope="session")
def server_page(page_of, server):
    return page_of(server)


@pytest.fixture
def page(browser, server_page):
    browser.open(server_page.as_uri())
    return browser


@pytest.fixture(scope="session")
def report(perfscope):
    """The first event of the command line's report."""
    return lambda *arguments: json.loads(perfscope("report", *arguments, "--format", "json").stdout)["events"
                                                                                                     ][0]
