"""The timer method on real loops, from both compilers. objdump says which samples follow an access."""

import csv
import json
import os
import platform
import re
from collections import Counter

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the timer method needs x86-64")

TOUCHED = {
    "tree_branches": {"key", "left", "right"},
    "tree_selects": {"key", "left", "right"},
    "tree_bound": {"key", "left", "right"},
    "hash_probes": {"key", "value"},
    "hash_keys": {"value"},
    "list": {"next"},
    "list_sum": {"next", "value"},
    "list_intrusive": {"link.next"},
    "list_indexes": {"next_index"},
    "chains": {"next"},
}


@pytest.fixture(scope="module", params=["gcc", "clang"])
def program(request, source, build, run, need, tmp_path_factory):
    path = tmp_path_factory.mktemp(request.param) / "workloads"
    run(need(request.param), "-O2", "-g", "-fno-pie", "-no-pie", "-pthread", "-D_GNU_SOURCE",
        "-I", source / "include",
        source / "tests/memory/workloads.c", "-L", build, f"-Wl,-rpath,{build}", "-lperfscope", "-o", path)
    return path


@pytest.fixture(scope="module")
def after_access(program, run, need):
    """The addresses, in the loops, that can come next after an access or after its fused branch."""
    listing = run(need("objdump"), "-d", "--no-show-raw-insn", program).stdout
    found = set()
    for body in re.findall(r"<loop_[\w.]+>:\n(.*?)\n\n", listing, re.S):
        code = [(int(at, 16), text) for at, text in re.findall(r"(?m)^ *(\w+):\t(.*)$", body)]
        for (_, text), (following, next_text), (later, _) in zip(code, code[1:], code[2:] + [(0, "")]):
            if "(%" not in text or re.search(r"lea|nop|%rsp|%rip", text):
                continue
            found.add(following)
            if re.match("cmp|test", text) and re.match("j(?!mp)", next_text):
                found |= {later, int(next_text.split()[1], 16)}
    return found


@pytest.fixture
def measure(program, run, tmp_path):
    return lambda name: json.loads(run(program, name, tmp_path / "perf.data").stdout)


@pytest.fixture
def export(perfscope, tmp_path):
    def rows(values):
        done = perfscope("export", tmp_path / "perf.data", "--samples-only", "--values", values)
        return list(csv.DictReader(done.stdout.splitlines()))

    return rows


def by_member_and_line(report):
    """A struct within another is the same answer: `link.next` of an item is `next` of a link."""
    first = report["types"][0]
    return Counter({(member["name"].split(".")[-1], line["line"]): line["samples"]
                    for member in first["members"] for line in member["lines"]})


@pytest.mark.parametrize("name", TOUCHED)
def test_samples_after_an_access_land_on_its_field(name, measure, export, after_access, perfscope, tmp_path):
    report = measure(name)
    sampled = [int(row["logical_instruction_pointer"], 16) for row in export("logical_instruction_pointer")]
    following = sum(address in after_access for address in sampled)
    members = report["types"][0]["members"]
    right = sum(member["samples"] for member in members if member["name"] in TOUCHED[name])
    assert (report["method"], report["measures"]) == ("timer", "time")
    placed = sum(entry["samples"] for entry in report["types"])
    assert report["samples"] == len(sampled) == placed + report["unattributed"]
    assert following > 100
    assert right >= 0.9 * following
    assert not any(member["samples"] for member in members if member["name"].startswith("cold"))

    # The types that the code alone gives agree with those found by address.
    if name != "hash_keys":
        unregistered = json.loads(perfscope("memory", "--format", "json", tmp_path / "perf.data").stdout)
        by_code = by_member_and_line(unregistered)
        assert report["registrations"]["contradicted"] == 0
        assert (by_code & by_member_and_line(report)).total() >= 0.99 * by_code.total() > 0


def test_a_list_that_is_not_registered_is_known_by_its_type(measure):
    report = measure("decoy")
    assert {member["name"] for member in report["types"][0]["members"] if member["samples"]} == {"next"}
    assert report["registrations"] == {"confirmed": 0, "contradicted": 0}


def test_what_memory_holds_after_the_run_does_not_matter(measure):
    members = measure("relinked")["types"][0]["members"]
    assert {member["name"] for member in members if member["samples"]} == {"next"}


def test_a_registration_that_the_code_contradicts_is_not_believed(measure):
    report = measure("reused")
    assert report["types"][0]["is-scalar"]
    assert [entry["samples"] for entry in report["types"] if entry["name"] == "slot"] == [0]
    assert any("registered as 'slot'" in warning for warning in report["warnings"])


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="sharing needs two CPUs")
def test_a_default_sampler_finds_false_sharing_and_its_addresses(measure, export, program, run, need):
    line = measure("counters")["sharing"][0]
    assert (line["false-sharing"], line["true-sharing"], line["threads"]) == (True, False, 2)
    assert line["modified-hits"] is None
    places = {(access["member"], access["offset"]) for access in line["accesses"]}
    assert places == {("first", 0), ("second", 8)}

    start = int(re.search(r"(\w+) B counters\n", run(need("nm"), program).stdout)[1], 16)
    rows = export("address_origin")
    assert {row["address_origin"] for row in rows} == {"", "reconstructed"}
    assert all(bool(row["logical_memory_address"]) == bool(row["address_origin"]) for row in rows)
    addresses = [row["logical_memory_address"] for row in rows]
    assert addresses.count(hex(start)) > 20 and addresses.count(hex(start + 8)) > 20
