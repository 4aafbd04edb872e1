"""The library's Arrow streams: owning them, and handing them to other libraries."""

from __future__ import annotations

import ctypes
import sys
import threading
from typing import Any

from ._library import Error, decode
from ._structs import ArrowArrayStream

CAPSULE_NAME = b"arrow_array_stream"

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Owner:
    """Releases an Arrow struct when it goes, unless a consumer has moved the struct's content away."""

    def __init__(self, struct: Any) -> None:
        self.struct = struct

    def __del__(self) -> None:
        if self.struct.release:
            self.struct.release(self.struct)


def check(stream: ArrowArrayStream, code: int) -> None:
    if code:
        raise Error(code, decode(stream.get_last_error(stream)))


class Capsules:
    """Keeps each stream for as long as a consumer has its capsule.

    A capsule's destructor would do that, but one written with ctypes destroys the exception that a
    failing consumer is raising at that moment. So the streams of dropped capsules are swept up later.
    """

    def __init__(self) -> None:
        self._lent: list[tuple[object, Owner]] = []
        self._lock = threading.Lock()

    def lend(self, owner: Owner) -> object:
        self.sweep()
        capsule = new_capsule(ctypes.addressof(owner.struct), CAPSULE_NAME, None)
        with self._lock:
            self._lent.append((capsule, owner))
        return capsule

    def sweep(self) -> None:
        # The garbage collector can call this from inside itself.
        if self._lock.acquire(blocking=False):
            try:
                unshared = (object(),)
                self._lent = [loan for loan in self._lent if references(loan) > references(unshared)]
            finally:
                self._lock.release()


def references(holder: tuple[object, ...]) -> int:
    return sys.getrefcount(holder[0])


capsules = Capsules()
