"""Loading the C library, calling it, and turning its failures into exceptions."""

from __future__ import annotations

import ctypes
import errno
import itertools
import os
import sys
import warnings
import weakref
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Iterable, Mapping, Union

from ._structs import psc_recorded_event, psc_recording_facts

AnyPath = Union[str, "os.PathLike[str]"]

SONAME = "libperfscope.so.1"
PACKAGE = Path(__file__).resolve().parent

# The result, and then the arguments. A failure is a negative `status`, or a NULL `new`.
status, new, ptr = object(), object(), c_void_p
CALLS: dict[str, tuple[Any, ...]] = {
    "psc_version": (c_char_p,),
    "psc_last_error": (c_char_p,),
    "psc_format_of_path": (c_int, c_char_p),
    "psc_file_new": (new, c_char_p, c_uint32),
    "psc_file_stream": (ptr, ptr),
    "psc_file_commit": (status, ptr),
    "psc_file_free": (None, ptr),
    "psc_values_parse": (status, c_char_p, ptr),
    "psc_values_name": (c_char_p, c_uint64),
    "psc_recording_read": (new, ptr, ptr),
    "psc_recording_free": (None, ptr),
    "psc_recording_describe": (POINTER(psc_recording_facts), ptr),
    "psc_recording_event": (POINTER(psc_recorded_event), ptr, c_size_t),
    "psc_recording_warning": (c_char_p, ptr, c_size_t),
    "psc_recording_export_mode": (c_uint32, ptr, ptr),
    "psc_recording_columns": (status, ptr, ptr, ptr),
    "psc_profile_new": (new, ptr, ptr),
    "psc_profile_free": (None, ptr),
    "psc_profile_warning": (c_char_p, ptr, c_size_t),
    "psc_profile_write": (status, ptr, ptr, ptr),
    "psc_memory_report_new": (new, ptr, ptr),
    "psc_memory_report_free": (None, ptr),
    "psc_memory_report_warning": (c_char_p, ptr, c_size_t),
    "psc_memory_report_write": (status, ptr, ptr, ptr),
    "psc_memory_report_write_page": (status, ptr, ptr, ptr, ptr),
    "psc_catalog_new": (new, ptr),
    "psc_catalog_free": (None, ptr),
    "psc_catalog_load": (status, ptr, c_char_p),
    "psc_catalog_define_metric": (status, ptr, c_char_p, ptr),
    "psc_counter_new": (new, ptr),
    "psc_counter_free": (None, ptr),
    "psc_counter_add": (status, ptr, c_char_p, c_int),
    "psc_counter_start": (status, ptr),
    "psc_counter_stop": (status, ptr),
    "psc_counter_close": (None, ptr),
    "psc_counter_result": (new, ptr, c_double),
    "psc_result_free": (None, ptr),
    "psc_result_warning": (c_char_p, ptr, c_size_t),
    "psc_result_write": (status, ptr, ptr, ptr),
    "psc_region_begin": (status, c_char_p),
    "psc_region_end": (status, c_char_p),
    "psc_region_flush": (c_int,),
    "psc_region_report_new": (new,),
    "psc_region_report_read": (new, ptr, c_size_t),
    "psc_region_report_free": (None, ptr),
    "psc_region_report_warning": (c_char_p, ptr, c_size_t),
    "psc_region_report_write": (status, ptr, ptr, ptr),
}

# These keep the GIL. Letting go of it inside what is measured would add the wait for its return, and it
# also keeps two threads from using one counter at once.
MEASURING_CALLS = ("psc_counter_", "psc_region_begin", "psc_region_end")


class Error(OSError):
    """A failure in the library. The message says what failed, why, and what to do."""

    def __str__(self) -> str:
        return str(self.strerror)


class PerfscopeWarning(UserWarning):
    """What went wrong without being fatal, such as lost samples or a missing binary."""


def check_status(result: int, *_: object) -> int:
    if result < 0:
        raise Error(-result, decode(c.psc_last_error()))
    return result


def check_new(result: int | None, *_: object) -> int:
    if result is None:
        raise Error(ctypes.get_errno(), decode(c.psc_last_error()))
    return result


class Library:
    """Has each of CALLS as an attribute."""

    def __init__(self) -> None:
        # pip puts the library into the package, and a checkout has it in build/. Else it is the system's.
        places = [PACKAGE / SONAME]
        if PACKAGE.match("bindings/python/perfscope"):
            places.append(PACKAGE.parents[2] / "build" / SONAME)
        path = next((str(place) for place in places if place.exists()), SONAME)
        try:
            self._without_gil = ctypes.CDLL(path, use_errno=True)
        except OSError as error:
            raise ImportError(f"{error}; `pip install ./bindings/python` builds the library too") from None
        self._with_gil = ctypes.PyDLL(path, use_errno=True)

    def __getattr__(self, name: str) -> Any:
        if name not in CALLS:
            raise AttributeError(name)
        library = self._with_gil if name.startswith(MEASURING_CALLS) else self._without_gil
        function: Any = getattr(library, name, None)
        if function is None:
            raise Error(errno.ENOTSUP, f"{library._name} lacks {name}: it is a minimal build, or an old one")
        result, *function.argtypes = CALLS[name]
        if result is status:
            function.restype, function.errcheck = c_int, check_status
        elif result is new:
            function.restype, function.errcheck = c_void_p, check_new
        else:
            function.restype = result
        setattr(self, name, function)
        return function


c = Library()

libc = ctypes.CDLL(None, use_errno=True)
libc.fopen.restype = libc.open_memstream.restype = c_void_p
libc.fclose.argtypes = libc.free.argtypes = [c_void_p]


class Handle:
    """A pointer from the library that is freed with this object. Calls take it as it is."""

    def __init__(self, pointer: int, free: Any) -> None:
        self._as_parameter_ = c_void_p(pointer)
        # Not at exit, when a daemon thread may still be using it.
        weakref.finalize(self, free, pointer).atexit = False


def version() -> str:
    return decode(c.psc_version())


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def encode(text: AnyPath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a NUL character")
    return encoded


def encode_optional(text: AnyPath | None) -> bytes | None:
    return None if text is None else encode(text)


def encode_list(items: object) -> bytes | None:
    """One item or several, as the library's lists have them."""
    if items is None:
        return None
    is_several = isinstance(items, Iterable) and not isinstance(items, str)
    words = [str(item) for item in items] if is_several else [str(items)]  # type: ignore[attr-defined]
    if not words:
        raise ValueError("a list is empty; give None for no list at all")
    return encode(",".join(words))


def choose(choices: Mapping[str, int], what: str, name: str) -> int:
    if name not in choices:
        raise ValueError(f"{what} is one of {', '.join(choices)}, not {name!r}")
    return choices[name]


def messages(message_at: Any, handle: Handle) -> list[str]:
    found = (message_at(handle, index) for index in itertools.count())
    return [decode(message) for message in itertools.takewhile(bool, found)]


def warn(texts: Iterable[str]) -> None:
    """Issues each as a warning about the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for text in texts:
        warnings.warn(text, PerfscopeWarning, stacklevel=level)
