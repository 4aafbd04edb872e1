"""Real recordings from many machines, against perf."""

import re
from collections import Counter
from pathlib import Path

import pytest

FIRST_CONTEXT_MARKER = 2**64 - 4095

# perf script's name for a field of the sample, and the pattern of what it prints, in the order of its line.
PERF_FIELDS = [
    ("TID", "pid,tid", r"(?P<process_id>-?\d+)/(?P<thread_id>-?\d+)"),
    ("CPU", "cpu", r"\[(?P<cpu_id>-?\d+)\]"),
    ("TIME", "time", r"(?P<timestamp>\d+\.\d{9}):"),
    ("IP", "period", r"(?P<period>\d+)"),
    ("ADDR", "addr", r"(?P<logical_memory_address>[0-9a-f]+)"),
    ("WEIGHT_STRUCT", "weight", r"(?P<weight>\d+)"),
    ("IP", "ip", r"(?P<logical_instruction_pointer>[0-9a-f]+)"),
    ("REGS_USER", "uregs", r"(?:ABI:\d)?(?P<registers>.*)"),
    ("BRANCH_STACK", "brstack", r"(?P<branches>.*)"),
]


@pytest.fixture
def perf_script(need, run):
    def script(path, *options):
        is_piped = Path(path).read_bytes()[8] == 16
        with open(path, "rb") as file:
            return run(
                need("perf"),
                "script",
                "-f",
                "--no-itrace",
                "-i",
                "-" if is_piped else path,
                *options,
                stdin=file,
                errors="replace",
            ).stdout

    return script


def as_perf_prints(row, branches):
    registers = [
        f"{name[14:]}:{int(value):#x}" for name, value in row.items() if "user_reg" in name and value
    ]
    return {
        **row,
        "cpu_id": row["cpu_id"] or "-1",
        "registers": registers,
        "branches": branches.split(),
        "logical_memory_address": row["logical_memory_address"] or "0x0",
    }


def normalised(name, text):
    if name == "registers":
        return text.lower().split()
    if name == "branches":
        return ["/".join(branch.split("/")[:6]) for branch in text.split()]
    return "0x" + text if name.startswith("logical") else str(int(text.replace(".", "")))


def perf_callchains(dump):
    chains = []
    for block in re.findall(r"^\.\.\. (?:FP )?chain: nr:\d+\n((?:\.{5} +\d+: [0-9a-f]{16}\n)*)", dump, re.M):
        addresses = [int(line[-16:], 16) for line in block.splitlines()]
        chains.append(";".join(hex(address) for address in addresses if address < FIRST_CONTEXT_MARKER))
    return chains


def test_each_sample_equals_perf_scripts(each_recording, perf_script, run, build, tmp_path):
    """A file that is too new for Debian's perf is given to it as our copy, which has the same records."""
    recording, copy = each_recording, tmp_path / "copy.data"
    branches = run(build / "tests/perfdata/print_branches", recording.path, copy).stdout.splitlines()
    path = recording.path if recording.suits_perf_6_1 else copy
    fields = [field for field in PERF_FIELDS if field[0] in recording.fields]
    pattern = re.compile(r"\s*" + r"\s*".join(field[2] for field in fields) + r"\s*")
    lines = perf_script(path, "--ns", "-G", "-F", ",".join(field[1] for field in fields)).splitlines()
    theirs = [
        {key: normalised(key, text) for key, text in pattern.fullmatch(line).groupdict().items()}
        for line in lines
    ]
    if "READ" in recording.fields:  # perf prints a line for each counter, with its increase as the period
        theirs = list({row["timestamp"]: {**row, "period": None} for row in theirs}.values())

    assert len(theirs) == len(recording.samples)
    for row, own_branches, expected in zip(recording.samples, branches, theirs):
        ours = as_perf_prints(row, own_branches)
        assert {key: None if value is None else ours[key] for key, value in expected.items()} == expected
    if "CALLCHAIN" in recording.fields and recording.path.stem != "cfl-lbr-callstack":
        assert [row["callchain"] for row in recording.samples] == perf_callchains(
            perf_script(path, "-D", "-G", "-F", "tid")
        )


def test_an_lbr_call_stack_has_the_callers_that_perf_finds(recordings, perf_script):
    """perf begins the user part at the start of the function, where we know the instruction."""
    recording = recordings["cfl-lbr-callstack"]
    dump = perf_script(recording.path, "-D", "-G", "-F", "tid")
    blocks = re.findall(r"^\.\.\. LBR call chain: nr:\d+\n((?:\.{5} +\d+: [0-9a-f]{16}\n)*)", dump, re.M)
    theirs = [[int(line[-16:], 16) for line in block.splitlines()] for block in blocks]
    ours = [[int(address, 16) for address in row["callchain"].split(";")] for row in recording.samples]

    def user_callers(chains):
        return list(filter(None, ([address for address in chain if address < 2**63][1:] for chain in chains)))

    assert len(user_callers(theirs)) == 21 and user_callers(ours) == user_callers(theirs)


def test_counters_are_the_sums_of_perfs_increases(recordings, perf_script, run, build, tmp_path):
    recording = recordings["zen2-read-format-lost"]
    run(build / "tests/perfdata/print_branches", recording.path, tmp_path / "copy.data")
    lines = perf_script(tmp_path / "copy.data", "-G", "-F", "period,event").splitlines()
    totals = Counter()
    for increase, event in map(str.split, lines):
        totals[event[:-1]] += int(increase)
    assert len(totals) > 1
    for event, total in totals.items():
        assert (
            sum({row["sample_id"]: int(row["counter_" + event]) for row in recording.samples}.values())
            == total
        )


@pytest.mark.parametrize(
    "name", ["skx-pebs-loads-weight-struct", "rpl-hybrid", "zen2-zstd-regs-stack-switch"]
)
def test_perf_sees_no_difference_in_our_copy(recordings, name, perf_script, run, build, tmp_path):
    run(build / "tests/perfdata/print_branches", recordings[name].path, tmp_path / "copy.data")
    fields = ["-G", "-F", "comm,tid,time,event,ip,sym,dso"]
    assert perf_script(tmp_path / "copy.data", *fields) == perf_script(recordings[name].path, *fields)
