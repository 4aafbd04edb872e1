"""Count CPU events in Python, and read perf recordings as typed columns.

    samples = perfscope.read("perf.data").to_pandas()

    with perfscope.Counter("seconds,page-faults") as counter:
        work()
    print(counter.result())
"""

from ._library import Error, PerfscopeWarning, version
from .counter import Counter, Result, Value
from .recording import MemoryReport, Profile, Recording, read
from .regions import RegionReport, flush_regions, read_regions, region, region_report

__version__ = version()

__all__ = [
    "Counter",
    "Error",
    "MemoryReport",
    "PerfscopeWarning",
    "Profile",
    "Recording",
    "RegionReport",
    "Result",
    "Value",
    "flush_regions",
    "read",
    "read_regions",
    "region",
    "region_report",
]
