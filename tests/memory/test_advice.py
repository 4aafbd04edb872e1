"""Advice is pasted in as it is printed. The compiler then says where the members lie."""

import json
import os
import platform

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are made for x86-64")
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="sharing needs two CPUs")


@pytest.fixture
def report_on(perfscope, source, run, need, tmp_path):
    def measure(name, declaration=None, file="layouts.c"):
        (tmp_path / "advised.h").write_text(declaration or "")
        advised = [f'-DADVISED="{tmp_path}/advised.h"'] if declaration else []
        run(need("gcc" if file.endswith(".c") else "g++"), "-O2", "-g", "-pthread", "-D_GNU_SOURCE",
            f"-D{name}", *advised, source / "tests/memory" / file, "-o", tmp_path / "program")
        done = perfscope("memory", "-e", "cpu-clock:u", "-F", 10000, "--format", "json",
                         "--", tmp_path / "program", 15)
        return json.loads(done.stdout)

    return measure


def layout(report):
    [found] = [entry for entry in report["types"] if entry["name"] == "node"]
    return found["size"], {member["name"]: member["offset"] for member in found["members"]}


@pytest.mark.parametrize("name, hot", [("ROWS", {"price", "quantity", "discount"}),
                                       ("GRAPH", {"degree", "edges"})])
def test_members_that_are_used_together_come_to_share_a_line(name, hot, report_on):
    before = report_on(name)
    [advice] = before["advice"]
    assert (advice["kind"], advice["type"], set(advice["order"][:len(hot)])) == ("reorder", "node", hot)
    assert 0 < advice["saving"]["low"] < advice["saving"]["high"] < 1
    after = report_on(name, advice["declaration"])
    size, offsets = layout(after)
    assert size <= layout(before)[0] and all(offsets[member] < 64 for member in hot)
    assert after["advice"] == []


def test_a_list_is_promised_no_saving(report_on):
    report = report_on("LIST")
    assert report["types"][0]["name"] == "node"
    assert all(advice["saving"]["low"] == 0 for advice in report["advice"])


def test_what_a_scan_skips_is_split_off(report_on):
    [advice] = report_on("PARTICLES")["advice"]
    assert (advice["kind"], advice["order"][:2]) == ("split", ["x", "speed"])
    after = report_on("PARTICLES", advice["declaration"])
    assert layout(after)[0] == 8 and after["advice"] == []


def test_bit_fields_alignment_and_a_flexible_array_are_kept(report_on):
    [advice] = report_on("RECORDS")["advice"]
    assert advice["order"][0] == "header" and advice["order"][-1] == "text"
    for kept in "is_open : 1;\n    unsigned int priority : 7;", "(*done)(struct node *);", "char text[];":
        assert kept in advice["declaration"]
    after = report_on("RECORDS", advice["declaration"])
    offsets = layout(after)[1]
    assert offsets["lanes"] % 32 == 0 and offsets["weight"] < 64 and after["advice"] == []


def test_a_class_keeps_its_base_first(report_on):
    report = report_on("CLASS", file="derived.cpp")
    [advice] = report["advice"]
    assert "node : public Entity {" in advice["declaration"] and "std::string name;" in advice["declaration"]
    assert "{lambda" in report["types"][0]["members"][-2]["lines"][0]["function"]
    after = report_on("CLASS", advice["declaration"], file="derived.cpp")
    assert layout(after)[1]["price"] < 64 and after["advice"] == []


@pytest.mark.parametrize("name", ["GOOD", "SYSTEM"])
def test_nothing_is_advised_for_a_good_layout_or_a_system_type(name, report_on):
    report = report_on(name)
    assert report["types"][0]["memory-bound"] > 0.2 * report["samples"]
    assert report["advice"] == []


@needs_two_cpus
def test_what_one_thread_writes_is_not_put_beside_what_another_reads(report_on):
    report = report_on("NEIGHBOURS")
    assert report["types"][0]["name"] == "node"
    assert report["advice"] == []


@needs_two_cpus
def test_an_array_of_atomics_is_padded_without_changing_their_type(report_on):
    [advice] = report_on("ATOMICS", file="derived.cpp")["advice"]
    assert advice["kind"] == "pad"
    assert advice["declaration"] == "struct { alignas(64) std::atomic<unsigned long> value; } counts[];\n"


@needs_two_cpus
def test_members_that_different_threads_write_are_padded_apart(report_on):
    [advice] = report_on("TRAFFIC")["advice"]
    assert (advice["kind"], advice["order"]) == ("pad", ["received", "sent"])
    after = report_on("TRAFFIC", advice["declaration"])
    assert layout(after)[1]["sent"] == 64 and after["advice"] == []
