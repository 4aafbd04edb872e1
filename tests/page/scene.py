"""Recordings whose every sample is made up, over the code of real binaries. Give records in time order."""

import subprocess

TIMER, CYCLES, PAGE_FAULTS, MEMORY_STORES = (1, 0), (0, 0), (1, 2), (4, 0x2cd)  # perf's type and config
ADDRESS, CALLCHAIN, DATA_SOURCE = 1 << 3, 1 << 5, 1 << 15
FORK, EXIT, NAME = range(3)
START = 5_000_000_000_123  # of the recording's clock, in nanoseconds
MS = 1_000_000
HARD_NAME = """</script><img src=x onerror="alert('a;b')">{{script}}<!--"""


def functions_of(binary, base):
    """The address and size of each function of a position-independent binary that is mapped at `base`."""
    listing = subprocess.run(["nm", "-CS", "--defined-only", binary], capture_output=True, text=True,
                             check=True)
    rows = (line.split(" ", 3) for line in listing.stdout.splitlines())
    return {
        row[3]: (base + int(row[0], 16), int(row[1], 16))
        for row in rows if len(row) == 4 and row[2] in "tTW"
    }


class Scene:
    def __init__(self, build, path):
        self.writer = subprocess.Popen([build / "tests/page/page_scene", path], stdin=subprocess.PIPE,
                                       text=True)
        self.path, self.stack_words = path, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.writer.stdin.close()
        assert self.writer.wait() == 0

    def say(self, *words):
        self.writer.stdin.write(" ".join(map(str, words)) + "\n")

    def event(self, name, kind, values=CALLCHAIN, precision=0, switches=False):
        self.say("event", *kind, values, precision, int(switches), name)

    def map(self, pid, base, binary):
        self.say("map", pid, base, 1 << 28, binary)

    def stack(self, addresses):
        """The outermost first. Gives the number by which samples name it."""
        self.say("stack", *reversed(addresses))
        self.stack_words += len(addresses) + 2
        return self.stack_words - len(addresses) - 2

    def record(self, kind, time, thread, *rest):
        """`thread` is two ids. A sample goes on with its stack, period, event, address and data source."""
        self.say(kind, START + time, *thread, *rest)
