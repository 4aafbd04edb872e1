"""perfscope export, on files that are made here: by hand, by perfscope record and by perf."""

import csv
import ctypes
import io
import os
import pty
import re
import resource
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pandas
import pytest

IP, TID, TIME, CALLCHAIN, CGROUP = 1, 2, 4, 32, 1 << 21
SAMPLE_ID_ALL = 1 << 18
AWKWARD_PATHS = ['/a,b', '/say "hi"', "/x;y|z", "/line\nbreak", "/caf\u00e9"]


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def head():
    """Pipe form, with one event: page faults at a period of 1."""
    attr = struct.pack("<IIQQQQQ", 1, 64, 2, 1, IP | TID | TIME | CALLCHAIN | CGROUP, 0, SAMPLE_ID_ALL)
    return b"PERFILE2" + struct.pack("<Q", 16) + record(64, attr.ljust(64, b"\0"))


def sample(when, chain=()):
    return record(
        9, struct.pack(f"<QIIQQ{len(chain)}QQ", 0x401000, 7, 8, when, len(chain), *chain, 55), misc=2
    )


def cgroup(when, path):
    name = path.encode() + b"\0"
    return record(19, struct.pack("<Q", 55) + name + bytes(-len(name) % 8) + struct.pack("<IIQ", 7, 8, when))


def compressed(data, piece=60000):
    zstd = ctypes.CDLL("libzstd.so.1")
    out = ctypes.create_string_buffer(len(data) + 1000)
    size = zstd.ZSTD_compress(out, ctypes.c_size_t(len(out)), data, ctypes.c_size_t(len(data)), 1)
    return [record(81, out[at:min(at + piece, size)]) for at in range(0, size, piece)]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def made(tmp_path):
    def make(*records):
        (tmp_path / "made.data").write_bytes(head() + b"".join(records))
        return tmp_path / "made.data"

    return make


@pytest.mark.parametrize("between, inside", [(",", ";"), (";", "|"), ("\t", ",")])
def test_pandas_finds_every_cell_in_its_column(perfscope, made, between, inside):
    path = made(sample(2**63 + 1, [0x10, 0x20]), *[cgroup(i + 1, p) for i, p in enumerate(AWKWARD_PATHS)])
    text = perfscope("export", path, "--delimiter", between, "--list-delimiter", inside).stdout
    frame = pandas.read_csv(io.StringIO(text), sep=between)
    assert list(frame.columns) == [
        "mode",
        "timestamp",
        "period",
        "process_id",
        "thread_id",
        "logical_instruction_pointer",
        "is_instruction_pointer_exact",
        "callchain",
        "cgroup_id",
        "cgroup_cgroup_id",
        "cgroup_path",
    ]
    assert list(frame.cgroup_path[:-1]) == AWKWARD_PATHS
    assert list(frame.timestamp) == [1, 2, 3, 4, 5, 2**63 + 1]
    assert list(frame.thread_id) == [8] * 6
    last = frame.iloc[-1]
    assert (last["mode"], last.callchain.split(inside), last.cgroup_id) == ("user", ["0x10", "0x20"], 55)


def test_values_choose_columns_and_rows(perfscope, made):
    path = made(cgroup(1, "=cmd()"), sample(2))
    assert perfscope("export", path, "--values", "thread_id,timestamp").stdout == (
        "mode,timestamp,process_id,thread_id\nuser,2,7,8\n"
    )
    assert perfscope("export", path, "--values", "cgroup").stdout.splitlines()[1] == ",,55,'=cmd()"
    assert len(rows(perfscope("export", path, "--samples-only").stdout)) == 1
    done = perfscope("export", path, "--values", "cpu_id,event_name,raw")
    assert done.stdout == "mode,cpu_id,event_name\nuser,,page-faults\n"
    assert "cpu_id is not in this recording" in done.stderr and "raw has no CSV column" in done.stderr


@pytest.mark.parametrize("name", ["release-0.1.data", "release-0.1-pipe.data"])
def test_files_of_release_0_1_open_whole(perfscope, name):
    """That release wrote them. rate is 7 up to one fault, and then the faults a second: 10 in 4."""
    path = Path(__file__).with_name(name)
    assert perfscope("export", path).stdout == (
        "mode,timestamp,process_id,thread_id,callchain,counter_page-faults,counter_rate,loss_count\n"
        "user,100,5,5,0x401000;0x400801,1,7,0\n"
        "user,200,5,5,0x401000,10,2.5,0\n"
        ",300,0,0,,,,3\n"
    )
    found = rows(perfscope("export", path, "--values", "label,event_name", "--comm", "server").stdout)
    assert [(row["event_name"], row["label"]) for row in found[:2]] == [
        ("page-faults", ""), ("page-faults", 'scan, "all"')]


def test_a_csv_of_several_events_names_the_event(perfscope, data):
    path = data / "data/recordings/skl-group.data"
    assert {row["event_name"] for row in rows(perfscope("export", path).stdout)} == {
        "cache-references", "branch-misses"}
    assert "event_name" in rows(perfscope("export", path, "--values", "timestamp").stdout)[0]
    assert "event_name" not in rows(perfscope("export", data / "data/recordings/skl-lbr.data").stdout)[0]


@pytest.mark.parametrize("records, message", [
    ([], "holds no samples of page-faults, only mappings and tasks"),
    ([record(75, bytes(8))], "the counts of `perf stat record`"),
    ([record(71, struct.pack("<Q", 16) + bytes(32)), bytes(16)], "a hardware trace"),
])
def test_a_file_without_samples_says_what_it_holds(perfscope, made, records, message):
    assert message in perfscope("export", made(*records)).stderr


def test_deferred_callchains_are_joined_to_their_samples(perfscope, made):
    kernel, deferred = 2**64 - 128, 2**64 - 640

    def user_part(when, cookie, *addresses):
        count = len(addresses)
        return record(22, struct.pack(f"<QQ{count}QIIQ", cookie, count, *addresses, 7, 8, when))

    path = made(sample(1, [kernel, 0xA, deferred, 77]), sample(2, [kernel, 0xB, deferred, 77]),
                user_part(3, 77, 0x1, 0x2), sample(4, [kernel, 0xC, deferred, 78]), user_part(5, 78, 0x3),
                sample(6, [kernel, 0xD, deferred, 79]))
    chains = [row["callchain"] for row in rows(perfscope("export", path).stdout)]
    assert chains == ["0xa;0x1;0x2", "0xb;0x1;0x2", "0xc;0x3", "0xd"]


@pytest.mark.parametrize("name, values, source_mode, mode", [
    ("bdw-regs-stack", "user_registers", 0o600, 0o600),
    ("bdw-regs-stack", "user_registers", 0o640, 0o640),
    ("bdw-regs-stack", "logical_instruction_pointer", 0o600, 0o600),
    ("bdw-regs-stack", "timestamp,thread_id", 0o600, 0o644),
    ("skx-lbr-throttle", "logical_instruction_pointer", 0o600, 0o644),  # of user space alone
])
def test_an_export_with_secrets_is_as_private_as_its_recording(perfscope, data, tmp_path, name, values,
                                                               source_mode, mode):
    source, target = tmp_path / "perf.data", tmp_path / "out.csv"
    shutil.copyfile(data / f"data/recordings/{name}.data", source)
    source.chmod(source_mode)
    for _ in range(2):  # the second time it replaces a file that all may read
        perfscope("export", source, "--values", values, "-o", target, umask=0o022)
        assert target.stat().st_mode & 0o777 == mode
        target.chmod(0o644)


def test_a_pipe_always_has_the_loss_column(perfscope, made):
    done = perfscope("export", "-", "--values", "timestamp", input=made(sample(2)).read_bytes(), text=False)
    assert done.stdout == b"mode,timestamp,loss_count\nuser,2,0\n"


@pytest.mark.parametrize(
    "options, message",
    [
        (["--values", "timestmp"], "did you mean timestamp"),
        (["--delimiter", ",,"], "one character"),
        (["--delimiter", "x"], "cannot be a CSV delimiter"),
        (["--list-delimiter", ","], "must differ"),
        (["--format", "json"], "--format takes"),
        (["-o", "made.data"], "recording itself"),
    ],
)
def test_a_usage_error_says_what_is_wrong(perfscope, made, tmp_path, options, message):
    assert message in perfscope("export", made(sample(1)), *options, status=2, cwd=tmp_path).stderr


def test_a_cut_file_gives_its_whole_rows_and_fails(perfscope, made, tmp_path):
    done = perfscope("export", made(sample(1), sample(2)[:-3]), "-o", tmp_path / "out.csv", status=1)
    assert f"offset {len(head() + sample(1))}" in done.stderr
    assert len(rows((tmp_path / "out.csv").read_text())) == 1


def test_damage_inside_a_sample_gives_the_rows_before_it_and_fails(perfscope, made, tmp_path):
    lying = sample(2)[:32] + struct.pack("<Q", 1000) + sample(2)[40:]
    done = perfscope("export", made(sample(1), lying, sample(3)), "-o", tmp_path / "out.csv", status=1)
    assert f"damaged at offset {len(head() + sample(1))}" in done.stderr
    assert len(rows((tmp_path / "out.csv").read_text())) == 1


def test_a_failure_leaves_the_output_as_it_was(perfscope, made, tmp_path):
    (tmp_path / "out.csv").write_text("precious")
    done = perfscope("export", tmp_path / "out.csv", "--format", "csv", "-o", made(), status=1)
    assert "not a perf.data recording" in done.stderr and (tmp_path / "made.data").read_bytes() == head()
    assert "No space left" in perfscope("export", made(sample(1)), "-o", "/dev/full", status=1).stderr


@pytest.fixture
def zstd(perfscope, made, build):
    if re.search("PERFSCOPE_MINIMAL:BOOL=(ON|TRUE)", (build / "CMakeCache.txt").read_text()):
        assert "has no zstd" in perfscope("export", made(*compressed(sample(1))), status=1).stderr
        pytest.skip("the minimal build refuses compressed recordings")


def test_records_may_straddle_compressed_pieces(perfscope, made, zstd):
    pieces = compressed(b"".join(sample(when, range(when % 5)) for when in range(9000, 2, -1)), piece=1000)
    path = made(sample(1), *[piece + record(68, b"") for piece in pieces], sample(2))
    assert [int(row["timestamp"]) for row in rows(perfscope("export", path).stdout)] == list(range(1, 9001))
    assert (
        "limit of 1000 bytes" in perfscope("export", path, "--max-decompressed-size", 1000, status=1).stderr
    )
    assert "damaged at offset" in perfscope("export", made(record(81, b"not zstd")), status=1).stderr


def test_a_decompression_bomb_is_refused_in_little_memory(perfscope, made, zstd):
    def cap_memory():
        if not os.environ["PERFSCOPE_SANITIZE"]:  # a sanitizer reserves terabytes
            resource.setrlimit(resource.RLIMIT_AS, (128 << 20, 128 << 20))

    bomb = compressed(record(99, bytes(32760)) * 256) * 2000  # 16 GiB
    assert (
        "decompresses to more than"
        in perfscope("export", made(*bomb), status=1, preexec_fn=cap_memory).stderr
    )


def test_long_work_shows_progress_on_a_terminal(perfscope, made, tmp_path):
    path = made(sample(1) * 10000)
    terminal, device = pty.openpty()
    with subprocess.Popen(
        ["sh", "-c", f"head -c 300000 {path}; sleep 0.5; tail -c +300001 {path}"], stdout=subprocess.PIPE
    ) as source:
        perfscope(
            "export",
            "-",
            "--values",
            "timestamp",
            "-o",
            tmp_path / "out.csv",
            stdin=source.stdout,
            stderr=device,
        )
    os.write(device, b".")
    assert b"reading" in os.read(terminal, 4096)


@pytest.fixture(scope="module")
def faults(perfscope, build, tmp_path_factory):
    """The faults of the example program, with all that the kernel gives an ordinary user."""
    folder = tmp_path_factory.mktemp("faults")
    values = (
        "timestamp,thread_id,cpu_id,stream_id,period,logical_instruction_pointer,logical_memory_address,"
        "data_page_size,code_page_size,data_source,data_access_latency,kernel_registers"
    )
    perfscope(
        "record",
        "-e",
        "minor-faults:u",
        "-c",
        1,
        "--values",
        values,
        "-o",
        "faults.data.out",
        "--",
        build / "examples/read_recording",
        cwd=folder,
    )
    return folder / "faults.data.out"


def test_perf_script_agrees_on_what_we_recorded(faults, perfscope, run, need):
    done = run(
        need("perf"),
        "script",
        "-i",
        faults,
        "--ns",
        "-F",
        "tid,cpu,time,period,addr,ip,iregs,data_page_size,code_page_size",
    )
    sizes = {"N/A": "", "4K": "4096", "16K": "16384", "64K": "65536", "2M": "2097152"}
    ours = rows(perfscope("export", faults, "--samples-only").stdout)
    assert done.stderr == "" and len(ours) == len(done.stdout.splitlines()) > 100
    for row, line in zip(ours, done.stdout.splitlines()):
        tid, cpu, when, period, address, ip, _, *registers, data_size, code_size = line.split()
        assert [row[key] for key in ("thread_id", "cpu_id", "timestamp", "period")] == [
            tid,
            str(int(cpu[1:-1])),
            str(int(re.sub(r"\D", "", when))),
            period,
        ]
        assert (row["logical_memory_address"], row["logical_instruction_pointer"]) == (
            "0x" + address,
            "0x" + ip,
        )
        assert (row["data_page_size"], row["code_page_size"]) == (sizes[data_size], sizes[code_size])
        assert [f"{key[16:]}:{int(row[key]):#x}" for key in row if "_register_" in key] == [
            register.lower() for register in registers
        ]


@pytest.mark.parametrize(
    "command", [["report", "--stdio", "-s", "sym"], ["script", "-F", "ip,sym"], ["mem", "report", "--stdio"]]
)
def test_perf_opens_our_files_with_symbols(faults, run, need, command):
    done = run(need("perf"), *command, "-i", faults)
    assert re.search(r" (main|record_faults)\b", done.stdout) and done.stderr == ""


def test_perf_reads_our_pipe_form(perfscope, run, need):
    piped = perfscope("record", "-e", "page-faults:u", "-c", 1, "-o", "-", "--", "true", text=False).stdout
    done = run(need("perf"), "script", "-i", "-", "-F", "comm,event", input=piped, text=False)
    ours = rows(perfscope("export", "-", input=piped, text=False).stdout.decode())
    assert done.stdout.split() == [b"true", b"page-faults:u:"] * len(ours) and ours and done.stderr == b""


def test_perf_opens_our_recording_of_a_tracepoint(build, run, need, tmp_path):
    event = "syscalls:sys_enter_close"
    with_tracefs = ["unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "-"]
    if run(*with_tracefs, "test", "-r", "/sys/kernel/tracing/events/syscalls", status=None).returncode:
        pytest.skip("this user cannot mount tracefs")
    run(
        *with_tracefs,
        build / "perfscope",
        "record",
        "-e",
        event,
        "--values",
        "raw",
        "-o",
        tmp_path / "t.data",
        "--",
        "true",
    )
    done = run(need("perf"), "script", "-i", tmp_path / "t.data")
    assert re.search(event + r": fd: 0x0+3\n", done.stdout) and done.stderr == ""


def test_a_killed_recorder_leaves_what_is_whole(build, perfscope, tmp_path):
    path = tmp_path / "killed.data"
    with subprocess.Popen(
        [
            build / "perfscope",
            "record",
            "-e",
            "page-faults:u",
            "-c",
            "1",
            "-o",
            path,
            "--",
            shutil.which("cat"),
        ],
        stdin=subprocess.PIPE,
    ) as recorder:
        deadline = time.monotonic() + 60
        while "user" not in perfscope("export", path, status=None).stdout and time.monotonic() < deadline:
            time.sleep(0.1)
        recorder.kill()
    done = perfscope("export", path, status=1)
    assert "killed" in done.stderr and rows(done.stdout)


def test_the_example_prints_a_row_for_each_page(build, run, tmp_path):
    done = run(build / "examples/read_recording", cwd=tmp_path)
    addresses = [int(line.split(";")[2], 16) for line in done.stdout.splitlines()[1:]]
    assert addresses == [addresses[0] + i * resource.getpagesize() for i in range(100)]
    assert re.search(r"mapped: .*/read_recording\n", done.stderr)


def test_the_manual_has_each_column_under_its_value(perfscope, made, source):
    manual = (source / "docs/sample-csv.md").read_text()
    table = [row for row in re.findall(r"^\| `(\w+)` \| `?(\w*)`? *\|", manual, re.M) if "NAME" not in row[0]]
    values = re.findall(
        r"\b[a-z_]+\b",
        "".join(
            re.findall(
                r"^  .*\n",
                perfscope("export", "--help").stdout.split("Values:")[1].split("\n\n")[0] + "\n",
                re.M,
            )
        ),
    )
    values = set(values) - {"symbol", "source_line", "address_origin"}
    path = made(sample(1))

    def header(*options):
        return perfscope("export", path, *options).stdout.splitlines()[0].split(",")

    assert header("--all-columns", "--values", ",".join(values)) == [column for column, _ in table]
    for value in values:
        assert header("--values", value)[1:] == [column for column, own in table if own == value]
