"""The C structs that the package uses, under their C names.

Options start with their size, and what the library hands out only grows at the end, so each struct stops
after the last field that is needed here. A test compares every offset with the C compiler's.
"""

from __future__ import annotations

from ctypes import CFUNCTYPE, POINTER, Structure, sizeof
from ctypes import c_bool, c_char, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

psc_warning_fn = CFUNCTYPE(None, c_void_p, c_char_p)


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Options(Structure):
    def __init__(self, **chosen: object) -> None:
        super().__init__(size=sizeof(self), **chosen)


class psc_recording_options(Options):
    _fields_ = [("size", c_size_t), ("max_decompressed_size", c_uint64)]


class psc_recording_facts(Structure):
    _fields_ = [
        *fields(c_uint64, "values available samples lost throttled first_time last_time bytes"),
        ("event_count", c_size_t),
        ("clock", c_int32),
        ("is_truncated", c_bool),
    ]


class psc_recorded_event(Structure):
    _fields_ = [("name", c_char_p)]


class psc_symbols_options(Options):
    _fields_ = [
        ("size", c_size_t),
        *fields(c_char_p, "symfs debug_directory kallsyms"),
        *fields(c_bool, "inlined_frames exclude_lines exclude_demangling"),
    ]


class psc_pass_options(Options):
    _fields_ = [
        ("size", c_size_t),
        ("symbols", POINTER(psc_symbols_options)),
        *fields(c_char_p, "event label tids pids commands cpus time"),
        *fields(c_void_p, "progress progress_context"),
        ("max_threads", c_uint32),
    ]


class psc_profile_options(Options):
    _fields_ = [
        ("size", c_size_t),
        *fields(c_void_p, "symbols event label progress progress_context"),
        ("weighting", c_int),
        ("by_command", c_bool),
        ("pass_", POINTER(psc_pass_options)),
        *fields(c_char_p, "keys callers_of callees_of"),
    ]


class psc_memory_options(Options):
    _fields_ = [("size", c_size_t), ("pass_", POINTER(psc_pass_options))]


class psc_output(Options):
    _fields_ = [
        ("size", c_size_t),
        ("values", c_uint64),
        *fields(c_char_p, "select title"),
        *fields(c_void_p, "progress progress_context profile"),
        ("warn", psc_warning_fn),
        ("warn_context", c_void_p),
        ("max_rows", c_uint32),
        ("format", c_int),
        *fields(c_char, "delimiter list_delimiter"),
        *fields(c_bool, "exclude_header details all_columns samples_only"),
        ("pass_", POINTER(psc_pass_options)),
    ]


class psc_config(Options):
    _fields_ = [
        ("size", c_size_t),
        ("catalog", c_void_p),
        ("cpus", c_char_p),
        ("pids", POINTER(c_int)),
        ("pid_count", c_size_t),
        ("tids", POINTER(c_int)),
        ("tid_count", c_size_t),
        ("cgroup", c_char_p),
        ("debug", c_void_p),
        ("cgroup_fd", c_int),
        *fields(c_uint32, "thread_slots max_groups max_group_size"),
        *fields(c_bool, "all_processes existing_threads child_threads start_on_exec exclude_user"),
        *fields(c_bool, "exclude_kernel exclude_hypervisor exclude_idle exclude_guest exclude_host"),
        *fields(c_bool, "pinned strict keep_going accumulate"),
    ]


class psc_metric_definition(Options):
    _fields_ = [("size", c_size_t), ("formula", c_char_p)]


class ArrowSchema(Structure):
    pass


ArrowSchema._fields_ = [
    *fields(c_char_p, "format name metadata"),
    *fields(c_int64, "flags n_children"),
    ("children", POINTER(POINTER(ArrowSchema))),
    ("dictionary", POINTER(ArrowSchema)),
    ("release", CFUNCTYPE(None, POINTER(ArrowSchema))),
    ("private_data", c_void_p),
]


class ArrowArray(Structure):
    pass


ArrowArray._fields_ = [
    *fields(c_int64, "length null_count offset n_buffers n_children"),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(ArrowArray))),
    ("dictionary", POINTER(ArrowArray)),
    ("release", CFUNCTYPE(None, POINTER(ArrowArray))),
    ("private_data", c_void_p),
]


class ArrowArrayStream(Structure):
    pass


ArrowArrayStream._fields_ = [
    ("get_schema", CFUNCTYPE(c_int, POINTER(ArrowArrayStream), POINTER(ArrowSchema))),
    ("get_next", CFUNCTYPE(c_int, POINTER(ArrowArrayStream), POINTER(ArrowArray))),
    ("get_last_error", CFUNCTYPE(c_char_p, POINTER(ArrowArrayStream))),
    ("release", CFUNCTYPE(None, POINTER(ArrowArrayStream))),
    ("private_data", c_void_p),
]

FORMATS = {"table": 1, "csv": 2, "json": 3, "folded": 4, "svg": 5, "pprof": 6, "html": 7}
WEIGHTINGS = {"samples": 1, "period": 2, "latency": 3}
PSC_EVERY_CPU = 2**32 - 1
