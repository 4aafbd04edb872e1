"""A perf.data file: its samples as columns, its profile and its memory report."""

from __future__ import annotations

import ctypes
import os
import weakref
from ctypes import byref, pointer
from typing import TYPE_CHECKING, Any, Iterable, Iterator, Literal, Mapping

from . import _structs as structs
from ._arrow import Owner, capsules
from ._library import AnyPath, Handle, c, choose, decode, encode, encode_list, encode_optional, libc
from ._library import messages, warn
from ._report import ReportWithPage, frame
from ._structs import FORMATS, psc_output

if TYPE_CHECKING:
    import pandas

TABLE_ROWS = 20


def read(
    path: AnyPath,
    values: str | Iterable[str] | None = None,
    *,
    symbols: bool = False,
    all_columns: bool = False,
    samples_only: bool = False,
    batch_size: int | None = None,
    event: str | None = None,
    label: str | None = None,
    tid: int | str | Iterable[int] | None = None,
    pid: int | str | Iterable[int] | None = None,
    comm: str | Iterable[str] | None = None,
    cpu: int | str | Iterable[int] | None = None,
    time: str | None = None,
    inline: bool = False,
    demangle: bool = True,
    symfs: AnyPath | None = None,
    debug_dir: AnyPath | None = None,
    kallsyms: AnyPath | None = None,
    max_decompressed_size: int = 0,
) -> Recording:
    """Open a perf.data file, of perfscope's or of perf's.

    `symbols` adds the columns for module, function, file and line. `batch_size` is the most rows in a
    batch of the Arrow stream. The other arguments are the options of `perfscope export`.
    """
    if batch_size is not None and not 0 < batch_size < 2**32:
        raise ValueError(f"batch_size is a number of rows from 1 to 2**32 - 1, not {batch_size}")
    asked = 0 if values is None else parse_values(values)
    names = structs.psc_symbols_options(
        symfs=encode_optional(symfs),
        debug_directory=encode_optional(debug_dir),
        kallsyms=encode_optional(kallsyms),
        inlined_frames=inline,
        exclude_demangling=not demangle,
    )
    choice = structs.psc_pass_options(
        symbols=pointer(names),
        event=encode_optional(event),
        label=encode_optional(label),
        tids=encode_list(tid),
        pids=encode_list(pid),
        commands=encode_list(comm),
        cpus=encode_list(cpu),
        time=encode_optional(time),
        max_threads=structs.PSC_EVERY_CPU,
    )
    handle = open_recording(path, max_decompressed_size)
    facts = c.psc_recording_describe(handle).contents
    warn(missing_values(asked, facts.available))
    if symbols:
        asked = (asked or facts.values) | parse_values("symbol,source_line")
    columns = {"values": asked, "all_columns": all_columns, "samples_only": samples_only}
    return Recording(os.fspath(path), handle, choice, columns, batch_size or 0)


def open_recording(path: AnyPath, max_decompressed_size: int) -> Handle:
    options = structs.psc_recording_options(max_decompressed_size=max_decompressed_size)
    stream = libc.fopen(encode(path), b"re")
    if not stream:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), os.fspath(path))
    try:
        return Handle(c.psc_recording_read(stream, byref(options)), c.psc_recording_free)
    finally:
        libc.fclose(stream)


def parse_values(names: str | Iterable[str]) -> int:
    mask = ctypes.c_uint64()
    c.psc_values_parse(encode_list(names), byref(mask))
    return mask.value


def missing_values(asked: int, available: int) -> Iterator[str]:
    without_column = parse_values("branch_stack,user_stack,raw")
    available |= parse_values("symbol,source_line,address_origin")
    if asked & parse_values("address_origin"):
        available |= parse_values("logical_memory_address")
    for value in (1 << bit for bit in range(asked.bit_length())):
        if asked & value & (without_column | ~available):
            cause = "has no column" if value & without_column else "is not in this recording"
            yield f"the value {decode(c.psc_values_name(value))} {cause}"


# One for all streams, since a consumer may keep a stream for longer than anything here lives.
warn_of_stream = structs.psc_warning_fn(lambda _, message: warn([decode(message)]))


class Recording:
    """What `read` returns. Its filters hold for the columns, the profile and the memory report alike."""

    def __init__(
        self,
        path: str,
        handle: Handle,
        choice: structs.psc_pass_options,
        columns: Mapping[str, int],
        batch_size: int,
    ) -> None:
        self._handle, self._choice, self._columns, self._batch_size = handle, choice, columns, batch_size
        weakref.finalize(self, capsules.sweep).atexit = False
        facts = c.psc_recording_describe(handle).contents
        events = (c.psc_recording_event(handle, index).contents for index in range(facts.event_count))
        self.path = path
        self.events: list[str] = list(dict.fromkeys(decode(event.name) for event in events))
        self.sample_count: int = facts.samples
        self.lost: int = facts.lost
        self.is_truncated: bool = facts.is_truncated
        self.warnings = messages(c.psc_recording_warning, handle)
        if self.lost:
            self.warnings.append(f"{self.lost} samples were lost while this was recorded")
        warn(self.warnings)

    def __repr__(self) -> str:
        return f"<perfscope.Recording {self.path!r}: {self.sample_count} samples of {', '.join(self.events)}>"

    def _open_stream(self, **options: object) -> Owner:
        stream = Owner(structs.ArrowArrayStream())
        output = psc_output(pass_=pointer(self._choice), **self._columns, **options)
        c.psc_recording_columns(self._handle, byref(output), byref(stream.struct))
        return stream

    def to_pandas(self) -> pandas.DataFrame:
        """The rows and columns of `perfscope export`, with nullable types."""
        from ._pandas import to_frame

        told: list[str] = []
        tell = structs.psc_warning_fn(lambda _, message: told.append(decode(message)))
        stream = self._open_stream(warn=tell)
        samples = to_frame(stream.struct)
        warn(told)
        return samples

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The same for pyarrow, Polars and DuckDB. Each call begins at the first row."""
        return capsules.lend(self._open_stream(warn=warn_of_stream, max_rows=self._batch_size))

    def profile(
        self,
        sort: str | Iterable[str] | None = None,
        *,
        weight: Literal["period", "samples", "latency"] | None = None,
        callers: str | None = None,
        callees: str | None = None,
    ) -> Profile:
        """Where the samples fell. The arguments are the options of `perfscope report`."""
        options = structs.psc_profile_options(
            pass_=pointer(self._choice),
            keys=encode_list(sort),
            weighting=choose(structs.WEIGHTINGS, "weight", weight) if weight else 0,
            callers_of=encode_optional(callers),
            callees_of=encode_optional(callees),
        )
        return Profile(self, self._new_profile(options))

    def _new_profile(self, options: structs.psc_profile_options) -> Handle:
        return Handle(c.psc_profile_new(self._handle, byref(options)), c.psc_profile_free)

    def memory(self) -> MemoryReport:
        """Which types and fields the samples fell on, as `perfscope memory` shows them."""
        options = structs.psc_memory_options(pass_=pointer(self._choice))
        handle = Handle(c.psc_memory_report_new(self._handle, byref(options)), c.psc_memory_report_free)
        return MemoryReport(self, handle)


class Analysis(ReportWithPage):
    def __init__(self, recording: Recording, handle: Handle, warnings: list[str]) -> None:
        self._recording, self._handle, self.warnings = recording, handle, warnings
        self._title = encode(os.path.basename(recording.path))
        table = psc_output(format=FORMATS["table"])
        self._file_mode = c.psc_recording_export_mode(recording._handle, byref(table))
        warn(warning for warning in warnings if warning not in recording.warnings)


class Profile(Analysis):
    """The functions that the samples fell in. A notebook shows it as the page with the flame graph."""

    def __init__(self, recording: Recording, handle: Handle) -> None:
        super().__init__(recording, handle, messages(c.psc_profile_warning, handle))

    def _write(self, stream: int, output: psc_output) -> None:
        if output.format == FORMATS["html"]:
            output.title = self._title
        c.psc_profile_write(self._handle, stream, byref(output))

    def __repr__(self) -> str:
        return self._text("table", max_rows=TABLE_ROWS).rstrip("\n")

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each event and function, the heaviest first. Shares are fractions of their event."""
        rows = [
            {
                **row,
                "event": event["name"],
                "unit": event["unit"],
                "function": row["name"],
                "self_share": row["self"] / event["weight"] if event["weight"] else None,
                "total_share": row["total"] / event["weight"] if event["weight"] else None,
            }
            for event in self.to_dict()["events"]
            for row in event["functions"]
        ]
        keys = dict(command="string", process_id="Int32", thread_id="Int32", cpu_id="Int32", label="string")
        return frame(rows, {
            "event": "string",
            **{key: dtype for key, dtype in keys.items() if rows and key in rows[0]},
            **dict.fromkeys(["function", "module"], "string"),
            **dict.fromkeys(["self_share", "total_share"], "Float64"),
            **dict.fromkeys(["self", "total"], "UInt64"),
            "unit": "string",
            **dict.fromkeys(["self_samples", "total_samples"], "Int64"),
            "file": "string",
            "line": "Int32",
            **dict.fromkeys(["has_name", "is_inlined", "is_kernel"], "boolean"),
        })


def flatten(prefix: str, figures: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, figure in figures.items():
        name = prefix + key.replace("-", "_")
        if isinstance(figure, dict):
            yield from flatten(name + "_", figure)
        elif not isinstance(figure, list):
            yield name, figure


class MemoryReport(Analysis):
    """The types and fields that the samples fell on. A notebook shows it as the page with the layouts."""

    def __init__(self, recording: Recording, handle: Handle) -> None:
        super().__init__(recording, handle, messages(c.psc_memory_report_warning, handle))

    def _write(self, stream: int, output: psc_output) -> None:
        if output.format != FORMATS["html"]:
            c.psc_memory_report_write(self._handle, stream, byref(output))
            return
        output.title = self._title
        recording = self._recording
        profile = recording._new_profile(structs.psc_profile_options(pass_=pointer(recording._choice)))
        c.psc_memory_report_write_page(self._handle, profile, stream, byref(output))

    @property
    def advice(self) -> list[dict[str, Any]]:
        """Changes to layouts, the greatest saving first, with the keys of the tool's JSON."""
        return list(self.to_dict()["advice"])

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each member or hole of each type, the costliest type first."""
        rows = []
        for kind in self.to_dict()["types"]:
            for member in kind["members"]:
                row = {"type": kind["name"], **dict(flatten("", member))}
                rows.append({"member": row.pop("name"), **row})
        dtypes = {
            **dict.fromkeys(["type", "member"], "string"),
            **dict.fromkeys(["offset", "size", "samples", "memory_bound", "doubtful"], "Int64"),
            "is_hole": "boolean",
        }
        # The figures of loads and stores depend on the CPU's vendor.
        figures = [name for row in rows[:1] for name in row if name.startswith(("load", "software", "store"))]
        return frame(rows, dtypes | dict.fromkeys(figures, "Float64"))
