"""perfscope script, against perf script."""

import random
import re
import struct

import pytest

# Those in which perf 6.1 neither borrows names from this machine's kernel nor invents an event's name.
WHOLE = """arm64-branch-hw-index arm64-three-events armv7 atom-i686 hsw-pebs-lost-samples rpl-hybrid skl-group
skx-lbr-throttle skx-pebs-loads-weight-struct snb-callchain snb-hw-sw-throttle""".split()
RECORDS = "--show-switch-events --show-task-events --show-mmap-events --show-lost-events"
WITH_TRACEFS = ["unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "-"]


@pytest.fixture(scope="session")
def perf(need, run):
    if not run(need("perf"), "--version").stdout.startswith("perf version 6.1."):
        pytest.skip("other versions of perf have other column widths")
    return need("perf")


@pytest.fixture
def both(perf, run, perfscope):
    def script(path, *options):
        theirs = run(perf, "script", "-f", "--no-itrace", "-i", path, *options).stdout
        assert theirs
        return perfscope("script", "-i", path, *options).stdout.split("\n"), theirs.split("\n")

    return script


@pytest.mark.parametrize("name, options", [(name, "") for name in WHOLE] + [
    ("skx-pebs-loads-weight-struct", "-F +pid,+misc,-period --ns --comms kstaled"),
    ("skx-pebs-loads-weight-struct", "-F time,addr,weight --deltatime -C 28"),
    ("skx-pebs-loads-weight-struct", "-F raw:comm,time --reltime"),
    ("skx-pebs-loads-weight-struct", "--dsos [kernel.kallsyms]"),
    ("skl-lbr", "-F ip,brstack"),
    ("arm64-branch-hw-index", "-F ip,dso,brstacksym"),
    ("bdw-regs-stack", "-G -F ip,uregs"),
    ("arm64-regs-stack", "-G -F ip,uregs"),
    ("snb-callchain", "--max-stack 3 -F comm,ip,sym"),
    ("skl-pt-switch-cpu-wide", f"{RECORDS} -F comm,pid,tid,time,misc"),
    ("snb-hw-sw-throttle", RECORDS),
    ("x86-lbr-lost", f"{RECORDS} -F comm,tid,cpu,time"),
])
def test_recordings_of_real_hardware_print_as_in_perf(data, both, name, options):
    ours, theirs = both(data / f"data/recordings/{name}.data", *options.split())
    assert ours == theirs


def made_file(path, sample_type, samples):
    """File form, with one raw event and no names."""
    attr = struct.pack("<IIQQQ", 4, 64, 0x1CD, 1, sample_type).ljust(64, b"\0") + bytes(16)
    body = b"".join(struct.pack("<IHH", 9, 2, 8 + len(sample)) + sample for sample in samples)
    head = struct.pack("<8s8Q", b"PERFILE2", 104, len(attr), 104, len(attr), 104 + len(attr), len(body), 0, 0)
    path.write_bytes(head.ljust(104, b"\0") + attr + body)
    return path


def test_data_sources_and_page_sizes_have_perfs_words(both, tmp_path):
    choose = random.Random(1).choice

    def bits(count, shift):
        return (choose([0] + [1 << i for i in range(count)]) | choose([0, 0, 2, 4]) % (1 << count)) << shift

    words = [bits(5, 0) | bits(14, 5) | bits(5, 19) | bits(2, 24) | bits(7, 26) | choose(range(16)) << 33
             | choose([0, 1]) << 37 | bits(2, 38) | bits(3, 40) | choose([0, 0, 0, 1, 2, 3, 4]) << 43
             for _ in range(400)]
    samples = [struct.pack("<5Q", 8 << 32 | 7, word, 0xABC000, choose([0, 4096, 2 << 20, 1 << 30]), 4096)
               for word in words]
    path = made_file(tmp_path / "made.data", 2 | 1 << 15 | 1 << 19 | 1 << 22 | 1 << 23, samples)
    ours, theirs = both(path, "-F", "phys_addr,data_page_size,code_page_size")
    assert ours == theirs
    ours, theirs = both(path, "-F", "data_src")
    assert [line[:99].rstrip() for line in ours] == [line.rstrip() for line in theirs]  # perf cuts there


def in_program(lines):
    """Where a function has several names, as in the C library, perf may choose another."""
    return [line for line in lines if not re.search(r"/usr/lib|/lib64|\[vdso\]", line)]


@pytest.mark.parametrize("stacks", ["fp", "dwarf"])
def test_a_program_has_the_frames_that_perf_finds(make, record, both, stacks):
    path = record(make("shares.c", "-fno-omit-frame-pointer"), stacks=stacks, period=5000000)
    ours, theirs = both(path, "--no-inline", "--symbols", "sixty,thirty", "--max-stack", 2)
    assert in_program(ours) == in_program(theirs) and len(ours) > 10


def test_each_counter_of_a_group_has_its_own_line(perf, run, both, make, tmp_path):
    done = run(perf, "record", "-N", "-e", "{cpu-clock:u,page-faults:u}:S", "-c", 2000000, "-o",
               tmp_path / "s.data", make("shares.c"), status=None)
    if done.returncode:
        pytest.skip("perf cannot record here")
    ours, theirs = both(tmp_path / "s.data", "-F", "tid,time,period,event,ip")
    assert ours == theirs and any("page-faults" in line for line in ours)


@pytest.fixture
def record_tracepoints(build, run, tmp_path):
    if run(*WITH_TRACEFS, "test", "-r", "/sys/kernel/tracing/events/sched", status=None).returncode:
        pytest.skip("this user cannot mount tracefs")

    def record(events):
        done = run(*WITH_TRACEFS, build / "perfscope", "record", "-R", "-o", tmp_path / "t.data",
                   "-e", events, "sleep", "0.01", status=None)
        if done.returncode and "perf_event_open" in done.stderr:
            pytest.skip("tracepoints cannot be opened here")
        return tmp_path / "t.data"

    return record


def test_tracepoints_print_by_their_formats(record_tracepoints, both):
    ours, theirs = both(record_tracepoints("sched:sched_switch,sched:sched_process_exit"))
    assert ours == theirs and any("comm=sleep" in line for line in ours)


@pytest.mark.parametrize("sound, damaged, shown", [
    (b"flags(REC->prev_state", b"flags(REC->prev_stXte", "[FAILED TO PARSE] prev_comm=sleep"),
    (b"REC->prev_pid", b"REC->prev_pid/0", "[FAILED TO PARSE] prev_comm=sleep"),
    (b'"R", ', b'"R"\\ ', "[FAILED TO PARSE] prev_comm=sleep"),
    (b"prev_comm[16]", b"prev_comm[\xff6]", "[this tracepoint's format is missing or damaged]"),
    (b'" }) : "R"', b'" }) : "R"', "prev_comm=sleep prev_pid="),
    (b"REC->prev_comm, REC->prev_pid, REC->prev_prio", b"__print_hex(REC->prev_comm,REC->prev_pid), 0,0",
     "[damaged: an array is longer than its sample]"),
])
def test_a_damaged_tracepoint_is_named_as_such(record_tracepoints, perfscope, sound, damaged, shown):
    path = record_tracepoints("sched:sched_switch")
    content = path.read_bytes()
    at = content.index(sound)
    # Spaces that follow give up their room, so that the file's sizes stay right.
    rest = content[at + len(sound):].replace(b", ", b",", len(damaged) - len(sound))
    path.write_bytes(content[:at] + damaged + rest)
    assert shown in perfscope("script", path).stdout


@pytest.mark.parametrize("options, status, message", [
    ("-F comm,flags", 2, "there is no field 'flags'"),
    ("-F comm,+pid", 2, "give all a + or -, or none"),
    ("-F kernel:comm", 2, "no type of event"),
    ("-F ip,symoff", 2, "symoff needs the field sym"),
    ("-F +cpu", 1, "record with --sample-cpu"),
    ("--gen-script python", 2, "perfscope.read()"),
    ("--itrace=b", 2, "hardware traces are not decoded"),
])
def test_what_cannot_be_printed_is_refused(data, perfscope, options, status, message):
    done = perfscope("script", data / "data/recordings/skl-group.data", *options.split(), status=status)
    assert message in done.stderr and done.stdout == ""


def test_the_header_has_only_lines_that_perf_has(data, both):
    ours, theirs = both(data / "data/recordings/skl-group.data", "--header")
    assert "# os release : 4.14.18" in ours
    assert all(any(line.startswith(own) for line in theirs) for own in ours)
