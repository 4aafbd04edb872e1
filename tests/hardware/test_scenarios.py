"""Whole jobs on each scripted machine: each works, or gives the true cause and the remedy.

Every scripted event counts once a nanosecond and takes a sample each millisecond, and a job works for
12 ms on each core type. docs/evidence.md shows TABLE and NOTES.
"""

import csv
import io
import json
import os
import re
from dataclasses import dataclass, field

import pytest

MILLISECONDS = 12

MACHINES = {
    "Skylake": "skx 6.12",
    "Ice Lake server": "icx 6.12",
    "Sapphire Rapids": "spr 6.12",
    "Alder Lake": "adl 6.12",
    "Alder Lake, no E-cores": "adl 6.12 no-e-cores",
    "Zen 1, Linux 6.1": "zen1 6.1",
    "Zen 1": "zen1 6.12",
    "Zen 1, `swfilt`": "zen1 6.15",
    "Zen 2": "zen2 6.12",
    "Zen 2, `swfilt`": "zen2 6.15",
    "Zen 4": "zen4 6.12",
    "Zen 4, `swfilt`": "zen4 6.15",
    "Zen 5": "zen5 6.12",
    "Zen 5, `swfilt`": "zen5 6.15",
    "Neoverse N1": "arm_n1 6.12",
    "Neoverse V2": "arm_v2 6.12",
    "big.LITTLE, Linux 6.1": "pmuv3 6.1",
    "Ice Lake guest, no PEBS": "icx 6.12 guest",
}

# A cell is for both users, or for root and then for an ordinary user.
TABLE = """\
| Machine | `stat` | `stat -d` | Counter | Top-down | `record -g` | Sampler | Loads | `memory` |
|---|---|---|---|---|---|---|---|---|
| Skylake | yes | yes | yes | yes | yes | part e | part f | yes |
| Ice Lake server | yes | yes | yes | yes | yes | part e | part f | yes |
| Sapphire Rapids | yes | yes | yes | yes | yes | part e | yes g | yes |
| Alder Lake | yes | part a | yes | yes | yes | part e | yes g | yes |
| Alder Lake, no E-cores | yes | yes | yes | yes | yes | part e | yes g | yes |
| Zen 1, Linux 6.1 | yes | part b | yes | no d | yes | part i | no i | timer i |
| Zen 1 | yes | part b | yes | no d | yes | yes / part h | yes / no h | yes / timer h |
| Zen 1, `swfilt` | yes | part b | yes | no d | yes | yes | yes | yes |
| Zen 2 | yes | part b | yes | no d | yes | yes / part h | yes / no h | yes / timer h |
| Zen 2, `swfilt` | yes | part b | yes | no d | yes | yes | yes | yes |
| Zen 4 | yes | part b | yes | yes | yes | yes / part h | yes / no h | yes / timer h |
| Zen 4, `swfilt` | yes | part b | yes | yes | yes | yes | yes | yes |
| Zen 5 | yes | part b | yes | yes | yes | yes / part h | yes / no h | yes / timer h |
| Zen 5, `swfilt` | yes | part b | yes | yes | yes | yes | yes | yes |
| Neoverse N1 | yes | yes | yes | no d | yes | part j | no l | timer j |
| Neoverse V2 | yes | yes | yes | yes | yes | part j | no l | timer j |
| big.LITTLE, Linux 6.1 | yes | yes | yes | no d | yes | part j | no l | timer j |
| Ice Lake guest, no PEBS | yes | part c | yes | no d | yes | part k | no l | timer k |
"""

# The words in which perfscope gives each cause and its remedy.
NOTES = {
    "a": ("counted only on the cores of cpu_core", "`taskset` keeps a program on those"),
    "b": ("the PMU 'cpu' has no such event", "AMD counts the L3 cache on the PMU amd_l3"),
    "c": ("it needs a register that the hypervisor does not pass on", "use a bare-metal instance"),
    "d": ("events that count issue slots, which this CPU lacks or its hypervisor hides",
          "instructions-per-cycle and the miss ratios come nearest"),
    "e": ("only PEBS on memory accesses has that", "sample 'mem-loads' or 'memory'"),
    "f": ("this CPU's PEBS does not measure that",
          "it takes Sapphire Rapids, Alder Lake or later, or AMD's IBS"),
    "g": ("has precision 2 instead of 3", "its PMU gives it no more"),
    "h": ("before Linux 6.14 IBS cannot leave out the kernel",
          "run `sudo sysctl kernel.perf_event_paranoid=1`"),
    "i": ("before Linux 6.2 IBS samples only whole CPUs", "sample all processes (-a), or use a newer kernel"),
    "j": ("this machine has neither", "that takes Intel's PEBS or AMD's IBS"),
    "k": ("this virtual machine has no PEBS", "use a bare-metal instance"),
    "l": ("it takes Intel's PEBS, which this machine does not offer",
          "the trigger 'memory' picks the best way"),
}

ROWS = [[cell.strip() for cell in line.strip("|").split("|")] for line in TABLE.splitlines()]
JOBS = ROWS[0][1:]
TOP_DOWN = "retiring,bad-speculation,frontend-bound,backend-bound"
HARDWARE = re.compile("cycle|instructions|branch|cache|L1|LLC|retiring|speculation|bound")


@dataclass
class Outcome:
    word: str
    messages: list = field(default_factory=list)

    def __str__(self):
        letters = set()
        for message in self.messages:
            found = {key for key, (cause, remedy) in NOTES.items() if cause in message and remedy in message}
            assert found, f"no known cause and remedy: {message}"
            letters |= found
        assert letters or self.word == "yes", "something is missing, and nothing says why"
        return " ".join([self.word, *sorted(letters)])


class Machine:
    def __init__(self, words, build, run, directory):
        self.programs, self.run, self.directory = build / "tests/hardware", run, directory
        self.environment = os.environ | {"SCRIPTED_MACHINE": words, "TMPDIR": str(directory)}
        self.is_ordinary = "ordinary" in words
        self.core_types = 2 if words.startswith(("adl", "pmuv3")) and "no-e-cores" not in words else 1

    def start(self, program, *arguments, status=0):
        options = dict(env=self.environment, cwd=self.directory, status=status)
        return self.run(self.programs / program, *arguments, **options)

    def perfscope(self, *arguments):
        return self.start("scripted_perfscope", *arguments)

    def judge_counts(self, text, checks_values=True):
        values = {name: value for name, value in json.loads(text).items() if HARDWARE.search(name)}
        outcome = Outcome("yes" if any(value["value"] is not None for value in values.values()) else "no")
        for name, value in values.items():
            core_types = 1 if "only on the cores" in value["note"] else self.core_types
            if value["value"] is None or core_types < self.core_types:
                outcome.messages.append(value["note"])
            if value["value"] is not None and checks_values:
                expected = 1 if value["kind"] == "metric" else core_types * MILLISECONDS * 1e6
                assert value["value"] == pytest.approx(expected), name
                assert value["user_only"] == self.is_ordinary, name
        if outcome.messages and outcome.word == "yes":
            outcome.word = "part"
        return outcome

    def stat(self, *options, checks_values=True):
        self.perfscope("stat", *options, "--format", "json", "--details", "-o", "counts", "true")
        return self.judge_counts((self.directory / "counts").read_text(), checks_values)

    def judge_samples(self, text, warnings, *wanted):
        """Each of `wanted` is the end of the names of columns, of which one must be filled."""
        rows = list(csv.DictReader(io.StringIO(text)))
        assert len(rows) >= self.core_types * MILLISECONDS
        filled = {name for row in rows for name, cell in row.items() if cell}
        is_whole = all(any(name.endswith(ending) for name in filled) for ending in wanted)
        assert any("user space only" in line for line in warnings) == self.is_ordinary
        word = "yes" if is_whole else "timer" if "user_register_sp" in filled else "part"
        return Outcome(word, [line for line in warnings if "user space only" not in line])

    def record(self):
        said = self.perfscope("record", "-g", "-o", "perf.data", "true").stderr
        text = self.perfscope("export", "perf.data", "--values", "callchain,event_name").stdout
        assert "cycles" in text
        warnings = [line for line in said.splitlines() if "warning" in line]
        return self.judge_samples(text, warnings, "callchain")

    def sample(self, job, *wanted):
        done = self.start("scripted_jobs", job, status=None)
        assert done.returncode in (0, 1), done.stderr
        if done.returncode:
            return Outcome("no", [done.stderr])
        return self.judge_samples(done.stdout, done.stderr.splitlines(), *wanted)

    def do(self, job):
        access = ("logical_memory_address", "is_l1d_hit", ("cache_access_latency", "cache_miss_latency"))
        return {
            "`stat`": self.stat,
            "`stat -d`": lambda: self.stat("-d"),
            "Counter": lambda: self.judge_counts(self.start("scripted_jobs", "counter").stdout),
            "Top-down": lambda: self.stat("-e", "task-clock," + TOP_DOWN, checks_values=False),
            "`record -g`": self.record,
            "Sampler": lambda: self.sample("sampler", "timestamp", "_pointer", "cpu_id", "is_l1d_hit"),
            "Loads": lambda: self.sample("loads", *access, "retirement_latency"),
            "`memory`": lambda: self.sample("memory", *access),
        }[job]()


@pytest.mark.parametrize("user", ["root", "ordinary"])
@pytest.mark.parametrize("row", ROWS[2:], ids=lambda row: row[0])
def test_each_job(build, run, x86_tables, tmp_path, row, user):
    machine = Machine(f"{MACHINES[row[0]]} {user}", build, run, tmp_path)
    expected = [cell.split(" / ")[0 if user == "root" else -1] for cell in row[1:]]
    assert {job: str(machine.do(job)) for job in JOBS} == dict(zip(JOBS, expected))


@pytest.mark.parametrize("name, user", [("Skylake", "root"), ("Zen 4", "ordinary")])
def test_doctor_finds_the_row_of_its_machine(build, run, x86_tables, tmp_path, name, user):
    machine = Machine(f"{MACHINES[name]} {user} free-running", build, run, tmp_path)
    # Scripted counts have nothing to do with the known loops, which are therefore found wrong.
    report = machine.start("scripted_perfscope", "doctor", "--verify", "--format", "json", status=1).stdout
    findings = [one for one in json.loads(report) if one["name"].startswith("scenario ")]
    (row,) = [row for row in ROWS if row[0] == name]
    assert len(findings) == len(JOBS)
    for job, cell, finding in zip(JOBS, row[1:], findings):
        word, *letters = cell.split(" / ")[0 if user == "root" else -1].split()
        verdict = {"yes": "ok", "no": "unavailable"}.get(word, "limited")
        assert finding["verdict"] == verdict or (job, finding["verdict"]) == ("Top-down", "wrong"), finding
        assert all(words in finding["detail"] for letter in letters for words in NOTES[letter]), finding


def test_a_region_counts_a_preset_of_several_events(build, run, tmp_path):
    machine = Machine("spr 6.12", build, run, tmp_path)
    machine.environment |= {"PERFSCOPE_EVENTS": "PAPI_DP_OPS", "PERFSCOPE_OUTPUT": "regions.json"}
    machine.start("scripted_jobs", "region")
    (value,) = json.loads((tmp_path / "regions.json").read_text())["regions"][0]["values"]
    assert (value["value"], value["min"]) == (2 * MILLISECONDS * 1e6 * (1 + 2 + 4 + 8), None)


def test_perf_and_we_take_the_callers_from_an_lbr_call_stack(build, run, need, x86_tables, tmp_path):
    """The scripted branch is a call from scripted_run, while its frame pointers lead to scripted_boot."""
    machine = Machine("skx 6.12", build, run, tmp_path)
    machine.perfscope("record", "-N", "--call-graph", "lbr", "-o", "perf.data", "true")
    ours = machine.perfscope("export", "--values", "callchain,logical_instruction_pointer").stdout
    rows = list(csv.DictReader(io.StringIO(ours)))
    assert len(rows) == MILLISECONDS
    assert all(row["callchain"].split(";") == [row["logical_instruction_pointer"]] * 2 for row in rows)

    theirs = run(need("perf"), "script", "-F", "ip,sym", cwd=tmp_path).stdout
    assert re.findall(r"scripted_\w+", theirs) == ["scripted_run"] * 2 * MILLISECONDS
    # perf puts the branches behind the kernel's mark of user space, so the user part must be asked for.
    attributes = run(need("perf"), "evlist", "-v", cwd=tmp_path).stdout
    assert "CALL_STACK" in attributes and "exclude_callchain_user" not in attributes
    # With this feature, `perf report` would show branches instead of callers.
    header_branch_stack = 15
    features = int.from_bytes((tmp_path / "perf.data").read_bytes()[72:80], "little")
    assert not features >> header_branch_stack & 1


def test_the_manual_shows_the_table(source):
    page = (source / "docs/evidence.md").read_text()
    assert [row[0] for row in ROWS[2:]] == list(MACHINES)
    assert f"\n\n{TABLE}\n" in page
    notes = "".join(f"| {key} | {cause} | {remedy} |\n" for key, (cause, remedy) in NOTES.items())
    assert notes + "\n" in page
