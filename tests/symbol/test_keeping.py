"""Recordings keep their names: the cache, archives and debuginfod."""

import http.server
import os
import re
import shutil
import stat
import threading
from pathlib import Path

import pytest

NAMED = "main;outer;hidden_work"


@pytest.fixture
def build_id(run):
    return lambda path: re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def split_debug_file(run, program):
    run("objcopy", "--only-keep-debug", program, "program.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program)


def test_names_and_lines_survive_a_rebuild(make, record, fold, run):
    split_debug_file(run, make("calls.c"))
    path = record("--", "./program", cache=True)
    split_debug_file(run, make("calls.c", "-DWORK=renamed"))
    assert fold(path, "--inline").share(NAMED + ";folded_in") > 90


def test_without_the_cache_a_rebuild_is_explained(make, record, fold):
    path = record("--", make("calls.c"))
    make("calls.c", "-DWORK=renamed")
    profile = fold(path)
    assert profile.share("hidden_work|renamed") == 0 and not Path(".debug").exists()
    assert re.search(
        "it has changed.*perfscope archive.*--debug-dir.*--symfs.*DEBUGINFOD_URLS", profile.warnings
    )


def test_the_cache_is_private(make, record):
    record("--", make("calls.c"), cache=True)
    paths = [path for path in [Path(".debug"), *Path(".debug").rglob("*")] if not path.is_symlink()]
    assert len(paths) > 3 and all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in paths)


def test_perf_shares_the_cache(make, record, fold, run, need):
    path = record("--", make("calls.c"), cache=True)
    os.remove("program")
    assert "hidden_work" in run(need("perf"), "script", "-i", path, "-F", "ip,sym").stdout

    run("perf", "record", "-e", "cpu-clock:u", "-o", "theirs.data", make("calls.c", "-DWORK=by_perf"))
    os.remove("program")
    assert fold("theirs.data").share("by_perf") > 90


@pytest.mark.parametrize("place, options", [(".debug", []), ("elsewhere", ["--debug-dir", "elsewhere"])])
def test_an_archive_has_what_another_machine_needs(make, record, fold, run, perfscope, place, options):
    split_debug_file(run, make("calls.c"))
    path = record("--", "./program")
    assert "tar xf perf.data.tar.gz" in perfscope("archive").stderr
    assert stat.S_IMODE(os.stat("perf.data.tar.gz").st_mode) == 0o600
    program = Path("program").read_bytes()
    for name in "program", "program.debug":
        os.remove(name)
    assert "no names for" in perfscope("archive", "-o", "second.tar.gz").stderr

    os.mkdir(place)
    run("tar", "xf", "perf.data.tar.gz", "-C", place)
    assert fold(path, "--inline", *options).share(NAMED + ";folded_in") > 90
    assert program in [file.read_bytes() for file in Path(place).rglob("elf")]


def test_an_archive_unpacks_over_a_cache_and_suits_perf(make, record, run, perfscope, need):
    path = record("--", make("calls.c"), cache=True)
    os.remove("program")
    perfscope("archive")
    run("tar", "xf", "perf.data.tar.gz", "-C", ".debug")
    shutil.rmtree(".debug")
    os.mkdir(".debug")
    run("tar", "xf", "perf.data.tar.gz", "-C", ".debug")
    assert "hidden_work" in run(need("perf"), "script", "-i", path, "-F", "ip,sym").stdout


@pytest.fixture
def server(run, monkeypatch):
    """A debuginfod server on loopback, which serves `files` and lists what it was asked in `requests`."""
    if "libdebuginfod.so.1" not in run("/sbin/ldconfig", "-p").stdout:
        pytest.skip("libdebuginfod is not installed")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests.append(self.path)
            body = httpd.files.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    httpd = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    httpd.files, httpd.requests, httpd.url = {}, [], f"http://127.0.0.1:{httpd.server_port}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=httpd.serve_forever, kwargs={"poll_interval": 0.01}).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()


@pytest.mark.parametrize("kinds", [["debuginfo", "executable"], ["debuginfo"]], ids=" and ".join)
def test_debuginfod_is_asked_only_when_it_is_set(
    make, record, fold, run, server, build_id, monkeypatch, kinds
):
    split_debug_file(run, make("calls.c"))
    for kind in kinds:
        file = "program.debug" if kind == "debuginfo" else "program"
        server.files[f"/buildid/{build_id('program')}/{kind}"] = Path(file).read_bytes()
    os.remove("program.debug")
    monkeypatch.setenv("DEBUGINFOD_URLS", server.url)
    path = record("--", "./program", cache=True)
    assert not server.requests  # recording never waits for a server

    shutil.rmtree(".debug")
    os.remove("program")
    with monkeypatch.context() as unset:
        unset.delenv("DEBUGINFOD_URLS")
        assert fold(path).share("hidden_work") == 0 and not server.requests
    assert fold(path, "--inline").share(NAMED + ";folded_in") > 90


def test_a_servers_wrong_file_is_not_believed(make, record, fold, server, build_id, monkeypatch):
    path = record("--", make("calls.c", "-s"))
    server.files[f"/buildid/{build_id('program')}/debuginfo"] = make(
        "calls.c", "-DWORK=wrong", output="other"
    ).read_bytes()
    monkeypatch.setenv("DEBUGINFOD_URLS", server.url)
    assert fold(path).share("wrong") == 0 and server.requests
