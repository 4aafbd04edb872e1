"""What results and reports share. The library's writers make their text, so it is the tool's too."""

from __future__ import annotations

import ctypes
import html
import json
from ctypes import byref
from typing import TYPE_CHECKING, Any, Iterable, Mapping

from ._library import AnyPath, c, choose, encode, libc
from ._structs import FORMATS, psc_output

if TYPE_CHECKING:
    import pandas

# The columns that say how far a value can be trusted.
STANDING = dict(unit="string", status="string", coverage="Float64", user_only="boolean", note="string")


def frame(rows: Iterable[Mapping[str, Any]], dtypes: Mapping[str, str]) -> pandas.DataFrame:
    """These keys of the rows as columns. The types do not depend on the rows, and None becomes null."""
    import pandas

    rows = list(rows)
    return pandas.DataFrame(
        {name: pandas.array([row.get(name) for row in rows], dtype=dtype) for name, dtype in dtypes.items()}
    )


class Report:
    warnings: list[str]
    """What may make it misleading."""

    _file_mode = 0o666

    def _write(self, stream: int, output: psc_output) -> None:
        raise NotImplementedError

    def _text(self, format: str, **options: object) -> str:
        buffer, size = ctypes.c_void_p(), ctypes.c_size_t()
        stream = libc.open_memstream(byref(buffer), byref(size))
        if not stream:
            raise MemoryError
        try:
            self._write(stream, psc_output(format=FORMATS[format], **options))  # writers flush
            return ctypes.string_at(buffer, size.value).decode()
        finally:
            libc.fclose(stream)
            libc.free(buffer)

    def to_dict(self) -> dict[str, Any]:
        """All of it, with the keys of the tool's JSON."""
        return dict(json.loads(self._text("json", details=True)))

    def save(self, path: AnyPath, format: str | None = None) -> None:
        """Write it in `format`, or else in the one that the extension names. A failure replaces no file."""
        chosen = choose(FORMATS, "format", format) if format else c.psc_format_of_path(encode(path))
        file = c.psc_file_new(encode(path), self._file_mode)
        try:
            self._write(c.psc_file_stream(file), psc_output(format=chosen))
            c.psc_file_commit(file)
        finally:
            c.psc_file_free(file)

    def __repr__(self) -> str:
        return self._text("table").rstrip("\n")


class ReportWithPage(Report):
    def to_html(self) -> str:
        """The interactive page, which needs no other file."""
        return self._text("html")

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and scripts apart from the notebook's.
        return (
            '<iframe title="perfscope" sandbox="allow-scripts allow-downloads" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical; overflow: auto" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )
