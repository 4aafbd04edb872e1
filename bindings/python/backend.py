"""Builds the wheel for pip (PEP 517): the package, with the checkout's C library inside it.

`pip install --config-settings library=PATH` takes a libperfscope.so that is built already, and
`--config-settings cmake=OPTIONS` passes options to CMake.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
TAG = f"py3-none-linux_{os.uname().machine}"

METADATA = """\
Metadata-Version: 2.1
Name: perfscope
Version: {version}
Summary: Count CPU events in Python, and read perf recordings as typed columns
License: MIT
Requires-Python: >=3.9
Provides-Extra: pandas
Requires-Dist: pandas>=1.3; extra == "pandas"
"""

WHEEL = f"""\
Wheel-Version: 1.0
Generator: perfscope
Root-Is-Purelib: false
Tag: {TAG}
"""


def library_version() -> str:
    header = (CHECKOUT / "include/perfscope/common.h").read_text()
    return ".".join(re.findall(r"#define PSC_VERSION_\w+ (\d+)", header))


def build_library(options: str) -> bytes:
    if not shutil.which("cmake"):
        sys.exit("perfscope is built with CMake, which is missing; `./dev build` installs all that it needs")
    with tempfile.TemporaryDirectory() as build:
        configure = ["-S", str(CHECKOUT), "-B", build, "-DCMAKE_BUILD_TYPE=Release"]
        configure += ["-DCMAKE_C_FLAGS_RELEASE=-O2 -DNDEBUG", *shlex.split(options)]
        make = ["--build", build, "--target", "perfscope_shared", "-j", str(len(os.sched_getaffinity(0)))]
        if subprocess.call(["cmake", *configure]) or subprocess.call(["cmake", *make]):
            sys.exit("perfscope's C library did not build; `./dev build` installs all that it needs")
        return Path(build, "libperfscope.so").read_bytes()


def metadata_files() -> dict[str, bytes]:
    return {
        "METADATA": METADATA.format(version=library_version()).encode(),
        "WHEEL": WHEEL.encode(),
        "LICENSE": (CHECKOUT / "LICENSE").read_bytes(),
    }


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    folder = Path(metadata_directory, f"perfscope-{library_version()}.dist-info")
    folder.mkdir()
    for name, content in metadata_files().items():
        (folder / name).write_bytes(content)
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    settings = config_settings or {}
    sources = [*sorted(HERE.glob("perfscope/*.py")), HERE / "perfscope/py.typed"]
    files = {f"perfscope/{path.name}": path.read_bytes() for path in sources}
    files["perfscope/libperfscope.so.1"] = (
        (CHECKOUT / settings["library"]).read_bytes()
        if "library" in settings
        else build_library(settings.get("cmake", ""))
    )
    stem = f"perfscope-{library_version()}"
    files |= {f"{stem}.dist-info/{name}": content for name, content in metadata_files().items()}
    record = f"{stem}.dist-info/RECORD"
    files[record] = ("".join(record_line(*file) for file in files.items()) + f"{record},,\n").encode()

    wheel_name = f"{stem}-{TAG}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel_name), "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content)
    return wheel_name
