"""
The page of a 10-minute recording of 16 busy threads: its size, and how long a browser takes to open it and to
answer a click. The samples are made up, over perfscope's own code. Usage: page.py [SAMPLES_A_SECOND]
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, Optional

import numpy

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests/page"))
from browser import Browser  # noqa: E402
from scene import CYCLES, NAME, START, Scene, functions_of  # noqa: E402

BUILD = ROOT / "build"
SECONDS, THREADS, STACKS, ROUNDS = 600, 16, 45_000, 5
FREQUENCY = 800  # thinning halves, and of this rate it leaves nearly all that a page may hold
BASE, PID, GIGAHERTZ = 0x5500_0000_0000, 1000, 3


def random_stacks(scene: Scene) -> Iterator[int]:
    """Walks through a call graph in which each function has four calls, one of them the usual one."""
    functions = [
        function for function in functions_of(BUILD / "perfscope", BASE).values() if function[1] >= 64
    ]
    calls = {
        caller: [(caller[0] + random.randrange(1, caller[1]), random.choice(functions)) for _ in range(4)]
        for caller in functions
    }
    for _ in range(STACKS):
        function, addresses = functions[0], []
        for call in random.choices(range(4), weights=(80, 14, 4, 2), k=random.randint(8, 30)):
            address, function = calls[function][call]
            addresses.append(address)
        leaf = functions[int(len(functions) ** random.random()) - 1]
        yield scene.stack([*addresses, function[0] + 1, leaf[0] + random.randrange(leaf[1])])


def record(path: Path, frequency: int) -> None:
    """The period differs from sample to sample, as on hardware. Stacks are as common as words (Zipf)."""
    random.seed(1)
    draw, interval, count = numpy.random.default_rng(1), 10**9 // frequency, frequency * THREADS
    with Scene(BUILD, path) as scene:
        scene.event("cycles", CYCLES)
        scene.map(PID, BASE, BUILD / "perfscope")
        for thread in range(THREADS):
            scene.record("task", 0, (PID, PID + thread), NAME, f"worker-{thread}")
        stacks, odds = list(random_stacks(scene)), 1 / numpy.arange(10, STACKS + 10)
        for second in range(SECONDS):
            picks = draw.choice(STACKS, count, p=odds / odds.sum()).tolist()
            periods = draw.normal(0.9 * GIGAHERTZ * interval, 0.03 * GIGAHERTZ * interval,
                                  count).astype(int).tolist()
            scene.writer.stdin.writelines(
                f"sample {START + second * 10**9 + i * interval // THREADS} {PID} {PID + i % THREADS} "
                f"{stacks[picks[i]]} {periods[i]}\n" for i in range(count))


def report(what: str, figure: float, target: Optional[float] = None) -> None:
    verdict = f"  target <= {target:<6g} {'met' if figure <= target else 'MISSED'}" if target else ""
    print(f"{what:64} {figure:8.3f}{verdict}", flush=True)


def seconds_of(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def milliseconds_to_answer(browser: Browser, action: Callable[[], None]) -> float:
    """From the button's release, as the browser stamps it, until the frame after it has been drawn."""
    browser.evaluate("""void (window.answered = new Promise(resolve => addEventListener("pointerup",
        up => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - up.timeStamp))),
        {once: true, capture: true})))""")
    before = browser.evaluate("location.hash")
    action()
    assert browser.evaluate("location.hash") != before
    return browser.evaluate("window.answered")


def use_page(browser: Browser, url: str) -> None:
    """Each click is the first of its kind after the page has opened."""
    clicks = {
        "a function": lambda: browser.click("#rows td button"),
        "a caller": lambda: browser.click("#function .callers button"),
        "a box of the graph": lambda: browser.click(".frame:nth-of-type(2)"),
        "reset zoom": lambda: browser.click("#reset-zoom"),
        "a thread": lambda: browser.click(".lane.tid button", "worker-3"),
        "show all": lambda: browser.click("#clear"),
        "a span of time": lambda: browser.drag(".chart", 0.1, 0.9),
        "invert": lambda: browser.click("#invert"),
        "a box of the inverted graph": lambda: browser.click(".frame.program"),
    }
    opening, answers = [], {name: [] for name in clicks}
    for _ in range(ROUNDS):
        opening.append(seconds_of(lambda: (browser.open(url), browser.paint())))
        for name, click in clicks.items():
            answers[name].append(milliseconds_to_answer(browser, click))
    assert not browser.errors()
    report("page: seconds to open", statistics.median(opening), 2)
    for name, milliseconds in answers.items():
        report(f"page: ms to answer a click on {name}", statistics.median(milliseconds), 100)


def main() -> None:
    frequency = int(sys.argv[1]) if len(sys.argv) > 1 else FREQUENCY
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        recording, page = Path(directory, "long.data"), Path(directory, "long.html")
        record(recording, frequency)
        command = [BUILD / "perfscope", "report", recording, "-o"]
        table, whole = (
            seconds_of(lambda: subprocess.run([*command, output], check=True, stderr=subprocess.DEVNULL))
            for output in (os.devnull, page))
        report("page: million samples in the recording", SECONDS * THREADS * frequency / 1e6)
        report("page: seconds to write", whole)
        report("page: time to write / that of the table", whole / table)
        report("page: megabytes", page.stat().st_size / 1e6, 10)
        browser = Browser("chromium", Path(directory, "browser"))
        try:
            use_page(browser, page.as_uri())
        finally:
            browser.close()


if __name__ == "__main__":
    main()
