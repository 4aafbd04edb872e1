"""The analyzer against other tools: compilers' layouts, and perf's decoding of PEBS."""

import ctypes
import errno
import platform
import re
from collections import defaultdict
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_uint64, c_void_p

import pytest

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the timer method needs x86-64")


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Member = structure(name=c_char_p, offset=c_size_t, size=c_size_t)
Instances = structure(size=c_size_t, tag=c_char_p, start=c_uint64, until=c_uint64, process_id=c_int32)
COUNTS = "count l1d l2 l3 mhb local remote dtlb stlb miss".split()
Figures = structure(**dict.fromkeys(COUNTS, ctypes.c_int64), latency=ctypes.c_double)
Field = structure(name=c_char_p, offset=c_size_t, size=c_size_t, samples=c_uint64, loads=POINTER(Figures))


class Handle(c_void_p):
    """Stays a pointer when a call returns it."""


@pytest.fixture(scope="module")
def psc(build):
    library = ctypes.CDLL(str(build / "libperfscope.so"), use_errno=True)
    for name in ("analyzer_new", "analyzer_add_type", "analyzer_load_type_from", "analyzer_map",
                 "recording_open", "memory_report_type"):
        getattr(library, "psc_" + name).restype = Handle
    library.psc_type_member.restype = POINTER(Member)
    library.psc_type_usage_field.restype = POINTER(Field)
    library.psc_last_error.restype = c_char_p
    return library


def load(psc, name, path):
    loaded = psc.psc_analyzer_load_type_from(psc.psc_analyzer_new(), name.encode(), bytes(path))
    if not loaded:
        raise OSError(ctypes.get_errno(), psc.psc_last_error().decode())
    members = []
    while member := psc.psc_type_member(loaded, c_size_t(len(members))):
        members.append((member[0].name.decode(), member[0].offset, member[0].size))
    return members


@pytest.mark.parametrize("command", ["g++ -g", "g++ -gdwarf-4 -fdebug-types-section", "clang++ -g",
                                     "clang++ -gdwarf-4 -gsplit-dwarf"])
def test_classes_are_laid_out_as_the_compiler_has_them(command, psc, source, run, need, tmp_path):
    compiler, *flags = command.split()
    program = tmp_path / "classes"
    run(need(compiler), *flags, "-c", source / "tests/memory/classes.cpp", "-o", f"{program}.o")
    run(need(compiler), f"{program}.o", "-o", program)
    expected = defaultdict(list)
    for line in run(program).stdout.splitlines():
        name, member, offset, size = line.split(";")
        expected[name].append((member, int(offset), int(size)))
    for name, members in expected.items():
        assert [member for member in load(psc, name, program) if "_vptr" not in member[0]] == members
    with pytest.raises(OSError, match="give its namespace") as failure:
        load(psc, "Twin", program)
    assert failure.value.errno == errno.ENOTUNIQ


def compile_c(run, need, tmp_path, flags, *texts):
    for i, text in enumerate(texts):
        (tmp_path / f"{i}.c").write_text(text)
    run(need("gcc"), *flags, "-shared", "-fPIC", *sorted(tmp_path.glob("*.c")), "-o", tmp_path / "types.so")
    return tmp_path / "types.so"


def test_an_opaque_handle_leads_to_its_definition(psc, run, need, tmp_path):
    path = compile_c(run, need, tmp_path, ["-gdwarf-2"], "typedef struct engine handle; handle *used;",
                     "struct engine { char a; int b : 3, c : 9; } defined;")
    assert load(psc, "handle", path) == [("a", 0, 1), ("b|c", 1, 2)]


def test_without_debug_information_the_error_says_to_add_g(psc, run, need, tmp_path):
    with pytest.raises(OSError, match="no debug information; add -g, or describe the type") as failure:
        load(psc, "node", compile_c(run, need, tmp_path, [], "struct node { int a; } node;"))
    assert failure.value.errno == errno.ENODATA


def test_missing_split_files_and_unlinked_objects_are_named_as_the_cause(psc, run, need, tmp_path):
    (tmp_path / "node.c").write_text("struct node { int a; } node;")
    run(need("gcc"), "-g", "-gsplit-dwarf", "-fPIC", "-c", tmp_path / "node.c", "-o", tmp_path / "node.o")
    run(need("gcc"), "-shared", tmp_path / "node.o", "-o", tmp_path / "node.so")
    (tmp_path / "node.dwo").unlink()
    with pytest.raises(OSError, match=r"\.dwo files that are missing"):
        load(psc, "node", tmp_path / "node.so")
    with pytest.raises(OSError, match="it is not linked"):
        load(psc, "node", tmp_path / "node.o")


def test_a_type_that_doubles_forty_times_is_refused_quickly(psc, run, need, tmp_path):
    text = "struct s0 { char c; };" + "".join(f"struct s{i + 1} {{ struct s{i} a, b; }};" for i in range(40))
    with pytest.raises(OSError) as failure:
        load(psc, "s40", compile_c(run, need, tmp_path, ["-g"], text + "struct s40 *used;"))
    assert failure.value.errno == errno.E2BIG


def test_the_skylake_recording_gives_what_perf_decodes(psc, data, run, need):
    path = data / "data/recordings/skx-pebs-loads-weight-struct.data"
    script = run(need("perf"), "script", "-f", "-i", path, "-F", "pid,addr,data_src,weight").stdout
    pattern = r"(?m)^ *(\d+) +(\w+) +\w+ \|OP LOAD\|LVL (\w+).*\|TLB [^|]*(hit|miss)\|.* (\d+) *$"
    samples = re.findall(pattern, script)
    assert len(samples) == 14

    # Each sampled cache line becomes an instance with four fields; the kernel's are every process's.
    analyzer = psc.psc_analyzer_new()
    line = psc.psc_analyzer_add_type(analyzer, b"line", c_size_t(64))
    by_field = [[] for _ in range(4)]
    for i in range(4):
        assert psc.psc_type_add_member(line, b"f%d" % i, c_size_t(16 * i), c_size_t(16)) == 0
    for pid, address, level, tlb, weight in samples:
        address = int(address, 16)
        by_field[address % 64 // 16].append((level, tlb, int(weight)))
        options = Instances(size=ctypes.sizeof(Instances), process_id=-1 if address >> 63 else int(pid))
        start = c_uint64(address & ~63)
        assert psc.psc_analyzer_annotate_at(analyzer, line, start, c_size_t(1), byref(options)) == 0
    report = psc.psc_analyzer_map(analyzer, psc.psc_recording_open(bytes(path)))
    assert report, psc.psc_last_error()

    usage = psc.psc_memory_report_type(report, c_size_t(0))
    for i, expected in enumerate(by_field):
        loads = psc.psc_type_usage_field(usage, c_size_t(i))[0].loads[0]
        levels, tlbs, weights = zip(*expected)
        assert loads.count == len(expected)
        hits = [levels.count(name) for name in ("L1", "LFB", "L2", "L3")]
        assert [loads.l1d, loads.mhb, loads.l2, loads.l3] == hits
        assert (loads.local, loads.remote) == (0, 0)
        assert (loads.dtlb, loads.miss) == (tlbs.count("hit"), tlbs.count("miss"))
        assert loads.latency == sum(weights) / len(weights)


@pytest.fixture(scope="module")
def tree(build, run, tmp_path_factory):
    page = tmp_path_factory.mktemp("tree") / "tree.html"
    return run(build / "examples/binary_tree", page).stdout, page


@needs_x86
def test_the_example_finds_the_hot_fields(tree):
    samples = {name: int(count) for name, count in re.findall(r"\d+:   (\w+) \(\d+B\) +(\d+)", tree[0])}
    assert samples["key"] > 20 and samples["left"] + samples["right"] > 0
    assert samples["payload"] == samples["version"] == 0
    assert re.search(r"\n  key +\d+  find", tree[0])


@needs_x86
def test_the_example_of_false_sharing_is_cured_by_padding(build, run):
    example = build / "examples/false_sharing"
    for _ in range(30):  # the scheduler may keep both threads on one CPU
        if "Cache line" in (table := run(example).stdout):
            break
    line = table.split("false sharing by 2 threads")[1]
    assert set(re.findall(r"traffic +(\w+)", line)) == {"received", "sent"}
    assert "No cache line is shared" in run(example, "--padded").stdout
