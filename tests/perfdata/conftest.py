"""Real recordings from many machines, as the CSV gives them."""

import csv
import io
import re

import pytest

NAMES = """
adl-hybrid-zstd-regs-stack adl-tracepoints-raw arm64-branch-hw-index arm64-regs-lost arm64-regs-stack
arm64-three-events arm64-zstd armv7 atom-i686 bdw-regs-stack cfl-lbr-callstack cml-zstd2-regs-stack-pipe
cml-zstd2 glp-sample-aux hsw-lbr-linux6.8 hsw-pebs-lost-samples rpl-hybrid skl-group skl-lbr
skl-pt-switch-cpu-wide skl-switch-namespaces-pipe skl-switch-namespaces skx-lbr-throttle
skx-pebs-loads-weight-struct skx-pipe-perf6.12 snb-callchain snb-hw-sw-throttle snb-raw-callchain-lbr
throttle-pipe x86-lbr-lost zen2-read-format-lost zen2-zstd-regs-stack-cgroup zen2-zstd-regs-stack-switch
zen4-lbr-spec""".split()


class Recording:
    def __init__(self, path, line, perfscope):
        cells = [cell.strip() for cell in line.split("|")]
        self.path = path
        self.kinds = {kind: int(count) for kind, count in re.findall(r"(\w+) (\d+)", cells[5])}
        self.fields = cells[6].split()
        self.sample_count = int(cells[7].split()[0])
        self.suits_perf_6_1 = cells[8].startswith("yes")
        text = perfscope("export", path, "--all-columns", "--values", "weight,event_name").stdout
        self.rows = list(csv.DictReader(io.StringIO(text)))
        self.samples = [row for row in self.rows if row["event_name"]]


@pytest.fixture(scope="session")
def recordings(data, perfscope):
    lines = (data / "data/SOURCES.md").read_text().splitlines()
    table = {line.split()[1][:-5]: line for line in lines if re.match(r"\| \S+\.data \|", line)}
    assert sorted(table) == sorted(NAMES)
    return {name: Recording(data / f"data/recordings/{name}.data", table[name], perfscope) for name in NAMES}


@pytest.fixture(params=NAMES)
def each_recording(request, recordings):
    return recordings[request.param]
