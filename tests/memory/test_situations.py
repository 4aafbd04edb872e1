"""`perfscope memory` on programs that were not edited for it. The answers follow from how they are made."""

import json
import os
import platform
import signal
import subprocess

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are made for x86-64")
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="sharing needs two CPUs")
MIB = 1 << 20
FREQUENCY = 2000 if os.environ.get("TEST_PREFIX") else 5000  # through ptrace, a sample stops its thread


@pytest.fixture(scope="module")
def compile_with(source, run, need, tmp_path_factory):
    def compile_file(compiler, name, level="-O2"):
        path = tmp_path_factory.mktemp("programs") / name.split(".")[0]
        run(need(compiler), level, "-g", "-pthread", "-D_GNU_SOURCE", "-DNDEBUG",
            source / "tests/memory" / name, "-o", path)
        return path

    return compile_file


@pytest.fixture(scope="module")
def program(compile_with):
    return compile_with("gcc", "situations.c")


@pytest.fixture(scope="module")
def containers(compile_with):
    if not os.path.exists("/usr/include/readerwriterqueue"):
        pytest.skip("libreaderwriterqueue-dev is not installed")
    return compile_with("g++", "containers.cpp")


def has_samples(report):
    return report["samples"] >= 300


def has_overlap(report):
    return sum(line["samples"] for line in report["sharing"]) >= 10


@pytest.fixture
def measure(perfscope, program, tmp_path):
    """A busy machine gives fewer samples through ptrace, and less overlap. Then the program runs longer."""

    def report_of(name, program=program, is_enough=has_samples):
        for tenths in 2 if FREQUENCY < 5000 else 1, 8, 32:
            done = perfscope("memory", "-F", FREQUENCY, "--format", "json", "--save", tmp_path / "perf.data",
                             "--", program, name, env=os.environ | {"RUN_TENTHS": str(tenths)})
            if is_enough(report := json.loads(done.stdout)):
                break
            if is_enough is has_overlap and FREQUENCY < 5000 and os.getloadavg()[0] > 2 * os.cpu_count():
                pytest.skip("this machine is too busy for the tracer to see two threads run at once")
        return report

    return report_of


def members(report, name):
    [found] = [entry for entry in report["types"] if entry["name"] == name]
    return {member["name"]: member for member in found["members"]}


def shared_members(line):
    return {access["member"] for access in line["accesses"]}


@pytest.mark.parametrize("name, type_name, member, function", [
    ("after_call", "row", "quantity", "quantity_of"),
    ("assignment", "row", "text", "assign"),
    ("library_copy", "row", "text", "copy_text"),
    ("library_comparison", "row", "text", "has_text"),
    ("before_join", "order", "amount", "sum_orders"),
    ("scatter", "slot", "key", "put"),
    ("scatter_atomic", "slot", "key", "put"),
])
def test_the_member_that_misses_has_the_waiting(name, type_name, member, function, measure):
    report = measure(name)
    first, field = report["types"][0], members(report, type_name)[member]
    assert first["name"] == type_name
    assert field["memory-bound"] > 0.8 * report["memory-bound"] > 0.1 * report["samples"]
    assert field["lines"][0]["function"] == function
    assert field["lines"][0]["file"].endswith("situations.c")
    assert (name, first["working-set"]) == ("after_call", None) or MIB / 8 < first["working-set"] < 200 * MIB


def test_a_large_tree_waits_although_most_visits_are_to_its_top(measure, compile_with):
    report = measure("large_tree", compile_with("gcc", "situations.c", "-O0"),
                     lambda report: report["samples"] >= 4000)
    key = members(report, "node")["key"]
    assert key["memory-bound"] > 0.3 * key["samples"] > 20


def test_a_member_that_is_never_read_gets_nothing(measure):
    report = measure("lost_address")
    assert members(report, "slot")["entry"]["memory-bound"] > 0.8 * report["memory-bound"] > 0
    links = [member for entry in report["types"] for member in entry["members"] if member["name"] == "older"]
    assert not any(member["loads"]["count"] for member in links)


def test_the_element_of_a_deque_is_not_taken_for_a_link(measure, containers):
    report = measure("deque", containers)
    assert members(report, "std::_List_iterator<Row>")["_M_node"]["memory-bound"] > 0.2 * report["samples"]
    assert report["advice"] == []
    assert not any(member["samples"] > 5 for entry in report["types"] for member in entry["members"]
                   if member["name"].endswith(("_M_next", "_M_prev")))


@pytest.mark.parametrize("name, type_name, size", [("small_tree", "node", 4096),
                                                   ("scatter_small", "slot", 16384)])
def test_what_fits_the_cache_is_not_blamed(name, type_name, size, measure):
    report = measure(name)
    assert report["memory-bound"] < 0.05 * report["samples"]
    assert report["advice"] == []
    assert all(entry["working-set"] <= 2 * size for entry in report["types"] if entry["name"] == type_name)


def test_cache_lines_are_drawn_where_the_instances_lie(perfscope, measure, tmp_path):
    report = measure("straddling")
    assert json.loads(perfscope("memory", "--format", "json", tmp_path / "perf.data").stdout) == report
    table = perfscope("memory", tmp_path / "perf.data").stdout
    assert table.index("is spent waiting") < table.index(".first") < table.index("DataType record")
    assert "--- cache line 1 began 8B ago ---\n  56:   last" in table
    assert "Instances begin 16B into a cache line, and span 2." in table


@needs_two_cpus
@pytest.mark.parametrize("name, accesses", [
    ("reader_and_writer", {("mask", "masked", False), ("rows", "store", True)}),
    ("two_counters", {("received", "receive", True), ("sent", "send", True)}),
])
def test_false_sharing_has_the_lines_of_both_threads(name, accesses, measure):
    report = measure(name, is_enough=has_overlap)
    line = report["sharing"][0]
    assert (line["false-sharing"], line["true-sharing"], line["threads"]) == (True, False, 2)
    assert {(one["member"], one["function"], one["writes"] > 0) for one in line["accesses"]} == accesses


@needs_two_cpus
def test_one_counter_is_true_sharing_which_padding_does_not_cure(measure):
    report = measure("one_counter", is_enough=has_overlap)
    line = report["sharing"][0]
    assert (line["false-sharing"], line["true-sharing"], shared_members(line)) == (False, True, {"sent"})
    assert report["advice"] == []


@needs_two_cpus
def test_a_padded_queue_truly_shares_its_ends(measure, containers):
    report = measure("queue", containers, has_overlap)
    ends = [line for line in report["sharing"] if shared_members(line) & {"front.value", "tail.value"}]
    assert any(line["true-sharing"] for line in ends)
    assert all(any(access["writes"] for access in line["accesses"]) for line in report["sharing"])
    assert report["advice"] == []


@needs_two_cpus
@pytest.mark.parametrize("name", ["serial", "reader_and_padded_writer", "reader_and_seldom_writer"])
def test_sharing_needs_overlap_and_evidence(name, measure):
    report = measure(name)
    assert [line for line in report["sharing"] if shared_members(line) & {"mask", "sent", "received"}] == []
    assert report["advice"] == []


def test_threads_on_one_cpu_share_nothing(perfscope, program, need):
    one = min(os.sched_getaffinity(0))
    done = perfscope("memory", "-F", FREQUENCY, "--format", "json", "--", need("taskset"), "-c", one, program,
                     "in_turns")
    assert json.loads(done.stdout)["sharing"] == []


def test_code_without_debug_information_is_shown_by_function(program, measure, run, need, tmp_path):
    run(need("strip"), "--strip-debug", program, "-o", tmp_path / "bare")
    report = measure("straddling", tmp_path / "bare")
    first = report["unplaced"][0]
    assert (first["function"], first["cause"]) == ("add_ends", "no debug information")
    assert any("bare" in warning and "-g" in warning for warning in report["warnings"])


def test_a_running_process(perfscope, program):
    with subprocess.Popen([program, "straddling", "for ever"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            for seconds in 0.2, 2, 20:
                done = perfscope("memory", "--format", "json", "-p", process.pid, "--", "sleep", seconds,
                                 status=None)
                if "ptrace_scope" in done.stderr:
                    pytest.skip("Yama lets no process trace its sibling")
                if (report := json.loads(done.stdout))["samples"] > 30:
                    break
        finally:
            process.kill()
    assert report["types"][0]["name"] == "record"


def test_a_reader_that_leaves_early_causes_no_error_message(build):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([build / "perfscope", "memory", "--", "true"], stdout=writer,
                          stderr=subprocess.PIPE, text=True, timeout=60)
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE and "pipe" not in done.stderr
