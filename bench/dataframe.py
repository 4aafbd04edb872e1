"""A million samples into a DataFrame: perfscope.read() against `perfscope export` and pandas.read_csv()."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Callable

import pandas

import perfscope

TOOL = Path(__file__).resolve().parents[1] / "build/perfscope"
VALUES = "timestamp,thread_id,cpu_id,logical_instruction_pointer,logical_memory_address"
ROUNDS = 7
TARGET = 10

MILLION_FAULTS = """
import mmap
pages = mmap.mmap(-1, 10_000 * mmap.PAGESIZE, mmap.MAP_PRIVATE)
pages.madvise(mmap.MADV_NOHUGEPAGE)
for _ in range(100):
    pages[::mmap.PAGESIZE]
    pages.madvise(mmap.MADV_DONTNEED)
"""


def by_columns() -> pandas.DataFrame:
    return perfscope.read("faults.data").to_pandas()


# The two ways through CSV leave the addresses as text, which spares them the slowest step.
def by_file() -> pandas.DataFrame:
    subprocess.run([TOOL, "export", "faults.data", "-o", "faults.csv"], check=True, stderr=DEVNULL)
    return pandas.read_csv("faults.csv")


def by_pipe() -> pandas.DataFrame:
    with subprocess.Popen([TOOL, "export", "faults.data"], stdout=PIPE, stderr=DEVNULL) as export:
        return pandas.read_csv(export.stdout)


def seconds(read: Callable[[], pandas.DataFrame]) -> float:
    start = time.perf_counter()
    frame = read()
    elapsed = time.perf_counter() - start
    del frame
    return elapsed


def main() -> None:
    record = [str(TOOL), "record", "-e", "page-faults:u", "-c", "1", "--values", VALUES, "-o", "faults.data"]
    subprocess.run([*record, "--", sys.executable, "-c", MILLION_FAULTS], check=True)
    warnings.simplefilter("ignore")  # `record` has told of any loss
    ours, theirs = by_columns(), by_file()
    if ours.shape != theirs.shape or ours.timestamp.tolist() != theirs.timestamp.tolist():
        sys.exit("benchmark failed: the two DataFrames differ")
    rows, columns = ours.shape
    del ours, theirs

    rounds = [(seconds(by_columns), min(seconds(by_file), seconds(by_pipe))) for _ in range(ROUNDS)]
    ratio = statistics.median(through_csv / direct for direct, through_csv in rounds)
    verdict = "met" if ratio >= TARGET else "MISSED"
    print(f"{rows} samples in {columns} columns")
    print(f"{'  milliseconds':64} {1000 * statistics.median(direct for direct, _ in rounds):8.3f}")
    print(f"{'  speed / that of export and read_csv':64} {ratio:8.3f}  target >= {TARGET:<6} {verdict}")


main()
