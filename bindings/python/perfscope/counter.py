"""Counting events around a block of code."""

from __future__ import annotations

import ctypes
import dataclasses
from ctypes import byref
from typing import TYPE_CHECKING, Any, Iterable, Iterator, Literal, Mapping, Optional, Sequence

from . import _structs as structs
from ._library import AnyPath, Handle, c, encode, encode_list, encode_optional, messages, warn
from ._report import STANDING, Report, frame

if TYPE_CHECKING:
    import pandas


@dataclasses.dataclass(frozen=True)
class Value:
    """One event, time or metric, and how far it can be trusted."""

    value: float | None
    unit: str
    status: Literal["exact", "scaled", "not counted", "unavailable"]
    coverage: float | None
    user_only: bool
    this_thread_only: bool
    note: str


class Result(Report, Mapping[str, Optional[float]]):
    """What a counter measured, by name. A value that is not known is None, and `details` says why."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self.warnings = messages(c.psc_result_warning, handle)
        self.details = {name: value_of(known) for name, known in self.to_dict().items()}
        warn(self.warnings)

    def _write(self, stream: int, output: structs.psc_output) -> None:
        c.psc_result_write(self._handle, stream, byref(output))

    def __getitem__(self, name: str) -> float | None:
        return self.details[name].value

    def __iter__(self) -> Iterator[str]:
        return iter(self.details)

    def __len__(self) -> int:
        return len(self.details)

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each value."""
        rows = ({"counter": name, **dataclasses.asdict(value)} for name, value in self.details.items())
        return frame(rows, dict(counter="string", value="Float64", **STANDING, this_thread_only="boolean"))


def value_of(known: Mapping[str, Any]) -> Value:
    known = {"this_thread_only": False, **known}
    return Value(**{field.name: known[field.name] for field in dataclasses.fields(Value)})


def new_catalog(event_file: AnyPath | None, metrics: Mapping[str, str]) -> Handle:
    catalog = Handle(c.psc_catalog_new(None), c.psc_catalog_free)
    if event_file is not None:
        c.psc_catalog_load(catalog, encode(event_file))
    for name, formula in metrics.items():
        definition = structs.psc_metric_definition(formula=encode(formula))
        c.psc_catalog_define_metric(catalog, encode(name), byref(definition))
    return catalog


def id_array(ids: Sequence[int]) -> object:
    return (ctypes.c_int * len(ids))(*ids) if ids else None


class Counter:
    """Counts events, times and metrics during each `with` block.

    It observes the thread that first enters it, unless an argument names another target. `metrics` maps
    names to formulas, and they are counted too. The other arguments are the fields of `psc_config`.
    """

    def __init__(
        self,
        events: str | Iterable[str],
        *,
        metrics: Mapping[str, str] | None = None,
        event_file: AnyPath | None = None,
        existing_threads: bool = False,
        child_threads: bool = False,
        pids: Sequence[int] = (),
        tids: Sequence[int] = (),
        cpus: int | str | Iterable[int] | None = None,
        all_processes: bool = False,
        cgroup: AnyPath | None = None,
        exclude_user: bool = False,
        exclude_kernel: bool = False,
        strict: bool = False,
        keep_going: bool = False,
        accumulate: bool = False,
    ) -> None:
        catalog = new_catalog(event_file, metrics or {})
        config = structs.psc_config(
            catalog=catalog._as_parameter_,
            existing_threads=existing_threads,
            child_threads=child_threads,
            pids=id_array(pids),
            pid_count=len(pids),
            tids=id_array(tids),
            tid_count=len(tids),
            cpus=encode_list(cpus),
            all_processes=all_processes,
            cgroup=encode_optional(cgroup),
            exclude_user=exclude_user,
            exclude_kernel=exclude_kernel,
            strict=strict,
            keep_going=keep_going,
            accumulate=accumulate,
        )
        self._handle = Handle(c.psc_counter_new(byref(config)), c.psc_counter_free)
        for names in [events, *(metrics or {})]:
            c.psc_counter_add(self._handle, encode_list(names), 0)
        self._start, self._stop = c.psc_counter_start, c.psc_counter_stop

    def __enter__(self) -> Counter:
        self._start(self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop(self._handle)

    def result(self, per: float = 1) -> Result:
        """Of the latest block, or of all under `accumulate`. Events and times are divided by `per`."""
        return Result(Handle(c.psc_counter_result(self._handle, per), c.psc_result_free))

    def close(self) -> None:
        """Release the events now, and not only when the counter goes. The result stays readable."""
        c.psc_counter_close(self._handle)
