"""Named regions, and their reports."""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import byref
from typing import TYPE_CHECKING

from ._library import AnyPath, Error, Handle, c, encode, messages, warn
from ._report import STANDING, Report, frame
from ._structs import psc_output

if TYPE_CHECKING:
    import pandas


prepared: set[int] = set()  # this process, once it has begun a region
os.register_at_fork(after_in_child=prepared.clear)


def prepare_process() -> None:
    """A worker that multiprocessing has forked ends by _exit(), and would write no report."""
    prepared.add(os.getpid())
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process() and multiprocessing.get_start_method() != "spawn":
        multiprocessing.util.Finalize(None, c.psc_region_flush, exitpriority=0)


class region:
    """Makes each `with` block one call of the region `name`. The report appears when the program exits."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = encode(name)

    def __enter__(self) -> None:
        if not prepared:
            prepare_process()
        c.psc_region_begin(self._name)

    def __exit__(self, *_: object) -> None:
        c.psc_region_end(self._name)


def flush_regions() -> None:
    """Write the report now, where it would go at exit: for a process that ends without exit handlers."""
    code = -c.psc_region_flush()
    if code:
        raise Error(code, f"cannot write the report of the regions: {os.strerror(code)}")


class RegionReport(Report):
    """The regions of one or more processes."""

    def __init__(self, pointer: int) -> None:
        self._handle = Handle(pointer, c.psc_region_report_free)
        self.warnings = messages(c.psc_region_report_warning, self._handle)
        warn(self.warnings)

    def _write(self, stream: int, output: psc_output) -> None:
        c.psc_region_report_write(self._handle, stream, byref(output))

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each region and value."""
        rows = (
            {**summary, **value, "region": summary["name"], "counter": value["name"]}
            for summary in self.to_dict()["regions"]
            for value in summary["values"]
        )
        spreads = [f"{of}_{figure}" for of in ("process", "thread") for figure in ("min", "mean", "max")]
        return frame(rows, {
            "region": "string",
            "counter": "string",
            "value": "Float64",
            **STANDING,
            **dict.fromkeys(["calls", "threads", "processes"], "Int64"),
            **dict.fromkeys(["min", "max", *spreads, "imbalance", "thread_imbalance"], "Float64"),
            "max_rank": "Int64",
        })


def region_report() -> RegionReport:
    """The calls that have ended in this process so far."""
    return RegionReport(c.psc_region_report_new())


def read_regions(path: AnyPath, *more: AnyPath) -> RegionReport:
    """Read JSON reports and combine them, as `perfscope merge` does."""
    paths = [encode(each) for each in (path, *more)]
    return RegionReport(c.psc_region_report_read((ctypes.c_char_p * len(paths))(*paths), len(paths)))
