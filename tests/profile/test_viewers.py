"""What other programs make of our output: pprof and an XML parser."""

import gzip
import json
import os
import re
from xml.etree import ElementTree

import pytest

HARD_NAME = """</script><img src=x onerror="alert('a;b')">{{script}}<!--"""


@pytest.fixture(scope="module")
def recording(make, record, run, need):
    program = make("shares.c", "-fno-omit-frame-pointer")
    run(need("objcopy"), "--redefine-sym", f"ten={HARD_NAME}", program)
    return record(program)


@pytest.fixture
def pprof(perfscope, run, need, tmp_path):
    def open_in_pprof(recording, options, *pprof_options):
        path = tmp_path / "profile.pb.gz"
        perfscope("export", recording, "--format", "pprof", "-o", path, *options)
        return run(need("go"), "tool", "pprof", "-symbolize=none", *pprof_options, path).stdout

    return open_in_pprof


def test_pprof_shows_the_same_top(recording, report, pprof):
    event = report(recording)
    text = pprof(recording, [], "-top", "-unit=ns")
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(.*)$", text, re.M)
    assert "Type: cpu-clock:u" in text and "File: shares" in text
    assert "PeriodType: cpu-clock:u nanoseconds\nPeriod: 250000\n" in pprof(recording, [], "-raw")
    assert rows[:3] == [(str(f["self"]), str(f["total"]), f["name"]) for f in event["functions"][:3]]

    text = pprof(recording, ["--inline", "--by-command"], "-traces", "-lines")
    place = r".*shares\.c:\d+"
    assert re.search(rf"comm: +shares\n.* work {place} \(inline\)\n +sixty {place}\n +main ", text)


def test_strings_for_pprof_are_utf_8(make, record, run, need, perfscope, tmp_path):
    program = make("shares.c")
    symbol = os.fsdecode(b"\xc3\xa9\xff\xf0\x9f\x94\xa5\xe2\x82")
    run(need("objcopy"), "--redefine-sym", f"sixty={symbol}", program)
    perfscope("export", record(program), "--format", "pprof", "-o", tmp_path / "profile")
    name = "\u00e9\ufffd\U0001f525\ufffd\ufffd".encode()
    assert bytes([len(name)]) + name in gzip.decompress((tmp_path / "profile").read_bytes())


def test_pprof_has_a_sample_type_for_each_event(data, perfscope, pprof):
    path = data / "data/recordings/arm64-three-events.data"
    events = json.loads(perfscope("report", path, "--format", "json").stdout)["events"]
    assert len(events) > 1
    for event in events:
        assert f"of {event['weight']} total" in pprof(path, [], "-top", f"-sample_index={event['name']}")


def test_the_flame_graph_is_xml(recording, perfscope):
    text = perfscope("export", recording, "--format", "svg", "--title", HARD_NAME).stdout
    root = ElementTree.fromstring(text)
    boxes = {box[0].text.rsplit(" (", 1)[0]: float(box[1].get("width")) for box in root.findall("{*}g")}
    assert root.find("{*}text").text == HARD_NAME
    assert 100 * boxes[HARD_NAME] / boxes["all"] == pytest.approx(10, abs=3)
