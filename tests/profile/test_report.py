"""perfscope report and the filters: on a file made here, whose sums are known, and against perf report."""

import csv
import io
import json
import re
import struct
from collections import Counter

import pytest

TEXT = 0xFFFFFFFF81000000
FUNCTIONS = ["main", "parse", "solve", "pow", "pair<int, int>::swap.isra.0"]
THREADS = [(5, 5, b"server"), (5, 6, b"worker"), (9, 9, "a\x1b[2J\u202eb".encode())]
SECOND = 10**9

# Process, thread, CPU, second, milliseconds of CPU time, and the stack from its outermost function.
SAMPLES = [
    (5, 5, 0, 1, 100, ["main", "parse"]),
    (5, 5, 0, 2, 200, ["main", "solve", "pow"]),
    (5, 6, 1, 3, 400, ["main", "solve", "solve", "pow"]),
    (5, 6, 1, 4, 50, ["main", "parse", "pow"]),
    (9, 9, 0, 5, 250, ["main", "solve", FUNCTIONS[4]]),
]


def record(kind, body, trailer=(), misc=1):
    body += bytes(-len(body) % 8) + (struct.pack("<IIQQ", *trailer) if trailer else b"")
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def sample(process, thread, cpu, second, milliseconds, stack):
    chain = [TEXT + 0x100 * (FUNCTIONS.index(name) + 1) + 8 for name in reversed(stack)]
    return record(9, struct.pack(f"<QIIQQQQ{len(chain)}Q", chain[0], process, thread, second * SECOND, cpu,
                                 milliseconds * 10**6, len(chain), *chain))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds perf.data, a cpu-clock recording in pipe form, and the names of its functions."""
    path = tmp_path_factory.mktemp("made")
    (path / "kallsyms").write_text("".join(
        f"{TEXT + 0x100 * i:x} T {name}\n" for i, name in enumerate(["_text", *FUNCTIONS])))
    attr = struct.pack("<IIQQQQQ", 1, 64, 0, 1000, 1 | 2 | 4 | 32 | 128 | 256, 0, 1 << 18 | 1 << 10)
    records = [
        record(64, attr.ljust(64, b"\0")),
        record(1, struct.pack("<iIQQQ", -1, 0, TEXT, 0x1000, TEXT) + b"[kernel.kallsyms]_text\0", [0] * 4),
        *(record(3, struct.pack("<II", process, thread) + name + b"\0", (process, thread, 0, 0))
          for process, thread, name in THREADS),
        record(65, struct.pack("<Q", 1) + b"perfscope label 6 query\0"),
        *(sample(*values) for values in SAMPLES),
    ]
    (path / "perf.data").write_bytes(b"PERFILE2" + struct.pack("<Q", 16) + b"".join(records))
    return path


@pytest.fixture
def made(perfscope, folder):
    def command(line, *more, **options):
        return perfscope(*line.split(), *more, "--kallsyms", "kallsyms", cwd=folder, **options)

    return command


def ranking(text, key):
    """Each row's key, and its self and total in milliseconds."""
    return [(row[key], int(row["self"]) // 10**6, int(row["total"]) // 10**6)
            for row in csv.DictReader(io.StringIO(text))]


@pytest.mark.parametrize("options, key, rows", [
    ("--top 3", "function", [("pow", 650, 650), (FUNCTIONS[4], 250, 250), ("parse", 100, 150)]),
    ("--children --top 2", "function", [("main", 0, 1000), ("solve", 0, 850)]),
    ("--sort sym,total --percent-limit 70", "function", [("main", 0, 1000), ("solve", 0, 850)]),
    ("--percent-limit 25", "function", [("pow", 650, 650), (FUNCTIONS[4], 250, 250)]),
    ("--no-children", "function", [("pow", 650, 650), (FUNCTIONS[4], 250, 250), ("parse", 100, 100)]),
    ("--sort thread", "thread_id", [("6", 450, 450), ("5", 300, 300), ("9", 250, 250)]),
    ("--sort process", "process_id", [("5", 750, 750), ("9", 250, 250)]),
    ("--sort cpu", "cpu_id", [("0", 550, 550), ("1", 450, 450)]),
    ("--sort label", "label", [("", 550, 550), ("query", 450, 450)]),
    ("--sort comm --pid 5", "command", [("worker", 450, 450), ("server", 300, 300)]),
    ("--by-command --top 1", "command", [("worker", 450, 450)]),
    ("--sort dso", "module", [("[kernel]", 1000, 1000)]),
    ("--callers pow", "function", [("solve", 600, 600), ("parse", 50, 50)]),
    ("--callers parse", "function", [("main", 100, 150)]),
    ("--callers solve", "function", [("main", 0, 850), ("solve", 0, 400)]),
    ("--callees solve", "function", [("pow", 600, 600), ("solve", 0, 400), (FUNCTIONS[4], 250, 250)]),
])
def test_rows_add_up(made, options, key, rows):
    assert ranking(made(f"report --format csv {options}").stdout, key) == rows


@pytest.mark.parametrize("options, seconds", [
    (["--tid", "6,9"], [3, 4, 5]),
    (["--pid", "5", "-C", "0"], [1, 2]),
    (["--comm", "worker"], [3, 4]),
    (["--label", "query", "--time", "3.5,"], [4]),
    (["--label", ""], [1, 2, 5]),
    (["--time", "0%-30%"], [1, 2]),
    (["--symbols", "pair<int, int>::swap,parse"], [1, 5]),
    (["--symbols", "pow", "--dsos", "[kernel.kallsyms]", "--tid", "5"], [2]),
])
def test_every_command_takes_the_same_filters(made, options, seconds):
    rows = csv.DictReader(io.StringIO(made("export --values timestamp,symbol", *options).stdout))
    assert [int(row["timestamp"]) // SECOND for row in rows] == seconds
    assert made("script -F time", *options).stdout.split() == [f"{second}.000000:" for second in seconds]
    weight = sum(SAMPLES[second - 1][4] for second in seconds) * 10**6
    assert json.loads(made("report --format json", *options).stdout)["events"][0]["weight"] == weight
    folded = made("export --format folded", *options).stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == weight


def test_the_heading_has_cpu_time_wall_time_and_what_the_filters_left(made):
    table = made("report").stdout.splitlines()
    assert table[0] == "cpu-clock: 5 samples, 1.000 s of CPU time in 4.000 s of wall time"
    table = made("report --pid 5 --sort label").stdout.splitlines()
    assert table[0] == "cpu-clock: 4 of 5 samples, 0.750 s of CPU time in 3.000 s of wall time"
    assert [line.split(None, 3) for line in table[3:]] == [
        ["60.00%", "60.00%", "2", "query"], ["40.00%", "40.00%", "2", "[no label]"]]


@pytest.mark.parametrize("line", [
    "report", "report --stdio", "report -i perf.data", "report -n --stdio perf.data", "report -f -g none",
    "report --no-children perf.data", "report --sort comm,dso,sym perf.data", "report -s pid,symbol -t ;",
    "report --call-graph=none --no-inline --demangle -S pow -d [kernel]", "script", "script -i perf.data",
])
def test_perfs_command_lines_work(made, line):
    assert "pow" in made(line).stdout


@pytest.mark.parametrize("line, message", [
    ("report -g", "--callers FUNCTION"),
    ("report -g graph,0.5,caller", "--callers FUNCTION"),
    ("report --hierarchy", "--callees FUNCTION"),
    ("report -nb", "brstacksym"),
    ("report --vmlinux=x", "--kallsyms"),
    ("report --sort parent", "the keys are command"),
    ("report --no-children --callers pow", "without reading the stacks"),
    ("report --title x", "--title is for the page"),
    ("report --html x.html --top 3", "the page has all functions"),
    ("report --format json -t ;", "is for CSV"),
    ("report -o x.svg", "asks for the format svg"),
    ("export --by-command", "are for the formats"),
    ("export --format folded --samples-only", "are for CSV"),
    ("export", "change nothing in this CSV"),
])
def test_an_option_is_never_ignored(made, line, message):
    assert message in made(line, status=2).stderr


@pytest.mark.parametrize("command, name, start", [
    ("report", "a.json", b"{"), ("report", "a.csv", b"event,"), ("report", "a.html", b"<!"),
    ("report", "a.txt", b"cpu-clock:"), ("export", "a.svg", b"<"), ("export", "a.folded", b"main;"),
    ("export", "a.pb.gz", b"\x1f\x8b"), ("report --format csv", "b.json", b"event,"),
])
def test_the_extension_picks_the_format(made, tmp_path, command, name, start):
    made(command, "-o", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("line", ["report --sort comm", "script --show-task-events",
                                  "export --format folded --by-command"])
def test_a_threads_name_cannot_steer_the_terminal(made, line):
    assert "a?[2J?b" in made(line).stdout


def test_nor_can_a_message(made):
    done = made("report --callers", "\x1b[2J\u202e", status=1)
    assert "'?[2J?'" in done.stderr


@pytest.mark.parametrize("others, is_told", [(100, True), (5000, False)])
def test_a_missing_name_is_explained_if_it_matters(perfscope, folder, tmp_path, others, is_told):
    module = 0xFFFFFFFFC0000000
    (tmp_path / "perf.data").write_bytes(
        (folder / "perf.data").read_bytes()
        + record(1, struct.pack("<iIQQQ", -1, 0, module, 0x1000, 0) + b"/lib/modules/x.ko\0", [0] * 4)
        + record(9, struct.pack("<QIIQQQQ", module + 8, 5, 5, 6 * SECOND, 0, 1, 0))
        + sample(5, 5, 0, 7, 1, ["main"]) * others)
    done = perfscope("report", "--kallsyms", folder / "kallsyms", cwd=tmp_path)
    assert ("no names for /lib/modules/x.ko" in done.stderr) == is_told


def test_filters_that_leave_nothing_say_so(made):
    assert "from 1.000000 to 5.000000 seconds" in made("report --time 7,8").stderr
    assert "no sample is in that module or function" in made("script --symbols po").stderr


@pytest.mark.parametrize("ours, perfs, columns", [
    ("comm,dso", "comm,dso", ["command", "module"]),
    ("comm --cpu 1,3", "comm --cpu 1,3", ["command"]),
    ("module --time 346832.5,346833", "dso --time 346832.5,346833", ["module"]),
])
def test_samples_are_grouped_as_in_perf_report(data, perfscope, need, run, ours, perfs, columns):
    path = data / "data/recordings/snb-callchain.data"
    text = run(need("perf"), "report", "-f", "-i", path, "--stdio", "--no-children", "-g", "none",
               "-n", "-t", "|", "--sort", *perfs.split()).stdout
    theirs = Counter()
    for line in re.findall(r"^ *[\d.]+%.*", text, re.M):
        _, count, *names = (cell.strip() for cell in line.split("|"))
        theirs[tuple(names)] += int(count)
    found = Counter()
    for row in csv.DictReader(io.StringIO(perfscope("report", path, "-t,", "--sort", *ours.split()).stdout)):
        names = {"[idle]": "swapper", "[kernel]": "[kernel.kallsyms]"}
        key = tuple(names.get(row[name], re.sub(r"^(.*)\.ko$", r"[\1]", row[name].rsplit("/")[-1]
                                                if name == "module" else row[name])) for name in columns)
        found[key] += int(row["self_samples"])
    assert +found == theirs and len(theirs) > 3
