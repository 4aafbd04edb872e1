"""Whole programs under the timer: how many accesses get a type, and whether it is that of the object there.
The programs themselves say where their objects are."""

import bisect
import os
import re
from pathlib import Path

import pytest
from accesses import parse

HERE = Path(__file__).parent
ROW = [(0, "id"), (8, "name"), (56, "price"), (64, "quantity"), (68, None)]

# A row follows its key, and that the links or counts of its node.
LAYOUTS = {
    "std::_Rb_tree_node<std::pair<const long, Row>>": {"first": 32, "second.price": 32 + 8 + 56},
    "_Hash_node": {"first": 8, "second.price": 8 + 8 + 56},
    "std::_List_node<Row>": {"price": 16 + 56},
    "std::optional<Row>": {"price": 56},
    "std::_Sp_counted_ptr_inplace": {"price": 16 + 56},
    "btree_node": {"slots[0].first": 16, "slots[1].second.price": 16 + 80 + 8 + 56},
}

PYTHON = """
import gc, random, time
gc.disable()
count = 40000
kinds = {"Float": [i + 0.5 for i in range(count)], "Long": [1000 + i for i in range(count)],
         "Unicode|ASCII": [f"k{i}" for i in range(count)], "Tuple": [(i, i) for i in range(count)]}
for name, objects in kinds.items():
    random.shuffle(objects)
    print("".join(f"{name} {id(o)} {o.__sizeof__()}\\n" for o in objects), end="")
floats, longs, texts, tuples = kinds.values()
index = dict(zip(texts, tuples))
end = time.process_time() + 0.6
while time.process_time() < end:
    sum(floats), max(longs), sorted(texts), sorted(floats), [index[text][1] for text in texts]
"""

LUA = """
local rows, sum = {}, 0
for i = 1, 50000 do rows["k" .. i] = {x = i, y = i / 2} end
while os.clock() < 0.4 do
  for key, row in pairs(rows) do sum = sum + row.x + rows[key].y end
  collectgarbage()
end
"""


@pytest.fixture
def sample(build, perfscope, run, tmp_path):
    """The output of a command, and the accesses before its samples."""

    def record(*command):
        done = perfscope("record", "-e", "cpu-clock", "--call-graph", "dwarf,64", "-F", 4000, "-o",
                         tmp_path / "perf.data", "--", *command)
        return done.stdout, parse(run(build / "tests/access/list_accesses", tmp_path / "perf.data").stdout)

    return record


def typed_share(accesses):
    data = [a for a in accesses if "compiler's" not in a.cause]
    assert len(data) > 100
    weights = [1 / int(a.candidates) for a in data]
    return sum(weight for weight, a in zip(weights, data) if a.type) / sum(weights)


class Objects:
    def __init__(self, found):
        self.all = sorted(found)
        self.starts = [start for start, _, _ in self.all]

    def at(self, access):
        """The kind of the object that an access is in, and the offset there."""
        address = int(access.address, 16)
        start, size, kind = self.all[bisect.bisect(self.starts, address) - 1]
        return (kind, address - start) if 0 <= address - start < size else (None, 0)


def is_right(access, kind, offset):
    if kind == "key":
        return access.member.endswith("first")
    member = [name for start, name in ROW if start <= offset][-1]
    return (kind, access.type, access.member) == ("row", "Row", member)


@pytest.mark.parametrize("compiler", ["g++ -O2", "clang++ -O2"])
def test_containers_show_the_users_own_fields(build, sample, run, need, tmp_path, compiler):
    libraries = run(need("pkg-config"), "--libs", "absl_flat_hash_map", status=None).stdout.split()
    if not libraries:
        pytest.skip("Abseil is not installed")
    name, *flags = compiler.split()
    program = tmp_path / "containers"
    flags += ["-g", "-std=c++17", "-DNDEBUG"]
    run(need(name), *flags, HERE / "containers.cpp", *libraries, "-o", program)
    for holder, offsets in LAYOUTS.items():
        listed = run(build / "tests/access/list_accesses", "--layout", holder, program).stdout
        layout = dict(line.split("\t") for line in listed.splitlines())
        assert {name: int(layout.get(name, -1)) for name in offsets} == offsets, holder

    output, accesses = sample(program)
    last_built = max(i for i, a in enumerate(accesses) if "all_is_built" in a.function)
    accesses = accesses[last_built:]
    assert typed_share(accesses) >= 0.9

    places = [line.split() for line in output.splitlines()]
    objects = Objects((int(address, 16), 8 if kind == "key" else 72, kind) for kind, address in places)
    sure = [a for a in accesses if a.type and a.candidates == "1" and a.address != "0"]
    both = [a for a in sure if objects.at(a)[0] or a.type == "Row"]
    wrong = [a for a in both if not is_right(a, *objects.at(a))]
    assert len(both) > 50 and len(wrong) <= len(both) / 100, wrong[:5]


def need_debug_file(run, program):
    found = re.search(r"Build ID: (..)(\w+)", run("readelf", "-n", program).stdout)
    if not found or not os.path.exists("/usr/lib/debug/.build-id/{}/{}.debug".format(*found.groups())):
        pytest.skip(f"the debug package of {program} is not installed")


def test_pythons_objects_get_their_own_types(sample, run, need):
    need_debug_file(run, need("/usr/bin/python3"))
    output, accesses = sample("/usr/bin/python3", "-c", PYTHON)
    assert typed_share(accesses) >= 0.9

    places = [line.split() for line in output.splitlines()]
    objects = Objects((int(address), int(size), kind) for kind, address, size in places)
    last_built = max(i for i, a in enumerate(accesses) if "PyUnicode_JoinArray" in a.function)
    both = [a for a in accesses[last_built:] if a.type and a.candidates == "1" and objects.at(a)[0]]
    both = [a for a in both if "[]" not in a.type]
    wrong = [a for a in both if not re.search(rf"Py(Var)?Object|{objects.at(a)[0]}", a.type)]
    wrong += [a for a in both if a.member != "ob_item" and int(a.offset) != objects.at(a)[1]]
    assert len(both) > 50 and len(wrong) <= len(both) / 100, wrong[:5]


def test_lua_is_typed_through_its_unions(sample, run, need):
    need_debug_file(run, need("lua5.4"))
    _, accesses = sample("lua5.4", "-e", LUA)
    assert typed_share(accesses) >= 0.9
    assert {"Table", "TString", "Node"} <= {a.type for a in accesses}
