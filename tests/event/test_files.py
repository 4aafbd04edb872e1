"""Event files as they are published, and as people save them."""

import json

import pytest

CLEAN = "loads,0x81d0\nstores,33488\noffcore,0x1b7,0x10001\nfaulty,2,0,1\n"
MEANING = {
    "loads": (4, 0x81D0, 0),
    "stores": (4, 0x82D0, 0),
    "offcore": (4, 0x1B7, 0x10001),
    "faulty": (1, 2, 0),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="events.csv"):
        path = tmp_path / name
        text = content if isinstance(content, (str, bytes)) else json.dumps(content, indent=1)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return save


def meanings(encodings):
    return {
        each["name"]: (each["type"], int(each["config"], 16), int(each["config1"], 16)) for each in encodings
    }


FORMS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac, no last line end": CLEAN.replace("\n", "\r")[:-1],
    "spaces and blank lines": "\n" + CLEAN.replace(",", " ,\t\u00a0").replace("\n", " \n\n ,,\n"),
    "comments": '# a "stray quote; here\n// more\n' + CLEAN.replace("\n", " # a remark, or two\n"),
    "header": "Event Name,Config,config1,TYPE\n" + CLEAN,
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and a comma": "name\tconfig\tconfig1\ttype\tdescription\n"
    + CLEAN.replace(",", "\t")[:-1]
    + "\ta, b\n",
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "other columns": ",type,remark,config,name,config1\n"
    '0,,"two\nlines",0X81D0,loads,\n1,4,#1,33488,stores,\n'
    "2,cpu,,0x1b7,offcore,0x10001\n3,1,,2,faulty,\n",
    "through pandas": "name,config,config1,type\nloads,33232,,\nstores,33488,,4.0\noffcore,439,65537.0,\n"
    "faulty,2,,1.0\n",
    "twice the same": CLEAN + CLEAN,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_csv_file_means_the_same(ask, saved, form):
    assert meanings(ask("encode", "--cpu", "gnr", "--event-file", saved(FORMS[form]), *MEANING)) == MEANING


@pytest.mark.parametrize(
    "content",
    [
        'loads,0x81d0\nshare,loads / cycles\nrest,"sum(1, -share)"\n',
        "name;formula;config\r\nrest;sum(1, -share);\r\nshare;loads / cycles\r\nloads;;0x81d0\r\n",
        [
            {"MetricName": "rest", "MetricExpr": "sum(1, -share)"},
            {"MetricName": "share", "MetricExpr": "loads / cycles"},
            {"EventName": "loads", "EventCode": "0xd0", "UMask": 129},
        ],
    ],
    ids=["plain", "header", "json"],
)
def test_a_file_defines_metrics(ask, saved, content):
    (entry,) = ask("explain", "--cpu", "gnr", "--event-file", saved(content, "metrics"), "rest")
    assert entry["formula"] == "sum(1, -share)"
    assert meanings(entry["encodings"]) == {"loads": (4, 0x81D0, 0), "cycles": (0, 0, 0)}


def event(name="A.B", **fields):
    return {"EventName": name, "EventCode": "0x01", **fields}


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.csv", "a,1\nb,81d0\n", ", line 2: the config '81d0' is not a decimal or 0x number"),
        ("a.csv", "a,0100\n", ", line 1: the config '0100' could be hex, octal or decimal"),
        ("a.csv", "a,5.3E+06\n", ", line 1: the config '5.3E+06' is not"),
        ("a.csv", "a,0x10000000000000000\n", ", line 1: the config '0x10000000000000000' is not"),
        ("a.csv", "a,1,0,#DIV/0!\n", ", line 1: the type '#DIV/0!' is not"),
        ("a.csv", "a,1,0,n/a\n", ", line 1: the type 'n/a' is not"),
        ("a.csv", "a,1\r\n\r\nA,2\r\n", ", line 3: 'A' has another meaning on line 1"),
        ("a.csv", "My events\na,1\n", ", line 1: 'My events' has no config"),
        ("a.csv", "a,1,2,4,5\n", ", line 1: the row has 5 cells"),
        ("a.csv", 'a,1\nb,"2\nc,3\n', ", line 2: a quote is never closed"),
        ("a.csv", "a,ratio(cycles, 2)\n", ", line 1: cells follow the formula of 'a'"),
        ("a.csv", "name,code,umask\na,1,2\n", ", line 1: the column 'umask' is unknown"),
        ("a.csv", "name;config;scale\na;1;0,5\n", ", line 2: the scale '0,5' is not"),
        ("a.csv", "name,config\n", " defines no event or metric"),
        ("a.csv", CLEAN.encode("utf-16"), " holds NUL bytes, as UTF-16"),
        ("a.json", "// mine\n[]", ", line 1: this is not valid JSON"),
        ("a.json", '[\n{"EventName": "a",\n', ", line 3: this is not valid JSON"),
        ("a.json", [event(), event("C", CounterMask="256")], ", line 7: CounterMask of 'C' is too wide"),
        ("a.json", [event(UMask="many")], ", line 3: UMask of 'A.B' is not a decimal or 0x number"),
        ("a.json", [event(" A ")], ", line 3: the name ' A ' starts or ends with a space"),
        ("a.json", [{"ArchStdEvent": "L1D_CACHE"}], " only refers to Arm's standard events"),
    ],
    ids=range(21),
)
def test_a_bad_file_gets_its_line_and_cause(perfscope, saved, name, content, message):
    path = saved(content, name)
    assert (
        f"{path}{message}" in perfscope("encode", "--cpu", "gnr", "--event-file", path, "cs", status=1).stderr
    )


def intel(name, code, mask, **fields):
    """An entry in the shape of Intel's perfmon tables, which spell out every field."""
    zeros = dict.fromkeys(
        ["UMaskExt", "MSRIndex", "MSRValue", "CounterMask", "Invert", "EdgeDetect", "Equal"], "0"
    )
    return {
        "EventCode": code,
        "UMask": mask,
        "EventName": name,
        "BriefDescription": "Counts " + name,
        "Counter": "0,1,2,3",
        "Errata": "null",
        **zeros,
        **fields,
    }


INTEL = [
    (intel("INST_RETIRED.ANY", "0x00", "0x01", Counter="Fixed counter 0"), 0x00C0, 0),
    (intel("INST_RETIRED.PREC_DIST", "0x00", "0x01", Counter="Fixed counter 0"), 0x0100, 0),
    (intel("CPU_CLK_UNHALTED.THREAD", "0x00", "0x02", Counter="Fixed counter 1"), 0x003C, 0),
    (intel("CPU_CLK_UNHALTED.REF_TSC", "0x00", "0x03", Counter="Fixed counter 2"), 0x0300, 0),
    (intel("TOPDOWN.SLOTS", "0x00", "0x04", Counter="Fixed counter 3"), 0x0400, 0),
    (
        intel(
            "OCR.DEMAND_RFO.L3_MISS", "0x2A,0x2B", "0x01", MSRIndex="0x1a6,0x1a7", MSRValue="0xFE7F8000002"
        ),
        0x012A,
        0xFE7F8000002,
    ),
    (
        intel("MEM_TRANS_RETIRED.LOAD_LATENCY_GT_128", "0xcd", "0x01", MSRIndex="0x3F6", MSRValue="0x80"),
        0x01CD,
        128,
    ),
    (intel("FRONTEND_RETIRED.L2_MISS", "0xc6", "0x03", MSRIndex="0x3F7", MSRValue="0x13"), 0x03C6, 0x13),
    (
        intel("RS.EMPTY_COUNT", "0xa5", "0x07", CounterMask="12", Invert="1", EdgeDetect="1"),
        12 << 24 | 1 << 23 | 1 << 18 | 0x07A5,
        0,
    ),
    (intel("WIDE.MASK", "0xd1", "0x80", UMaskExt="0x01", Equal="1"), 1 << 40 | 1 << 36 | 0x80D1, 0),
]


def test_intels_table_for_a_cpu_that_libpfm4_lacks(ask, saved):
    filler = [intel(f"FILLER.N{i}", hex(1 + i % 255), hex(i // 255)) for i in range(2000)]
    table = saved(
        {"Header": {"Version": "1.0"}, "Events": [entry for entry, _, _ in INTEL] + filler}, "core.json"
    )
    listed = ask("list", "--cpu", "gnr", "--event-file", table, "counts ")
    expected = {entry["EventName"]: (4, config, config1) for entry, config, config1 in INTEL}
    expected.update({f"FILLER.N{i}": (4, 1 + i % 255 | i // 255 << 8, 0) for i in range(2000)})
    ours = [entry for entry in listed if entry["name"] in expected]  # a newer libpfm4 adds its own
    assert meanings(entry["encodings"][0] for entry in ours) == expected


def test_intels_folder_loads_with_its_tables_of_bits(ask, saved, tmp_path):
    saved({"Events": [intel("A.B", "0x3c", "1")]}, "chip_core.json")
    saved({"Events": [{"MATRIX_REQUEST": "READ", "MATRIX_VALUE": "0x0001"}]}, "chip_matrix.json")
    saved({"Events": [{"BitName": "SCALAR_DOUBLE", "BitIndex": "0"}]}, "chip_fp_arith_inst.json")
    assert meanings(ask("encode", "--cpu", "gnr", "--event-file", tmp_path, "A.B")) == {"A.B": (4, 0x13C, 0)}


def test_intels_tables_go_to_their_own_core_types(ask, saved):
    big = saved({"Events": [intel("TOPDOWN.SLOTS", "0", "4"), intel("A.B", "0x11", "1")]}, "big.json")
    small = saved(
        {"Events": [intel("CPU_CLK_UNHALTED.CORE", "0", "2"), intel("A.B", "0x22", "2")]}, "small.json"
    )
    found = ask("encode", "--cpu", "lnl", "--event-file", big, "--event-file", small, "a.b")
    assert [(each["pmu"], each["config"]) for each in found] == [("cpu_core", "0x111"), ("cpu_atom", "0x222")]


def test_perfs_tables_for_amd(ask, saved, data):
    table = saved(
        [
            event("core", EventCode="0x1a0", UMask="0x1e"),
            event("l3", EventCode="0x04", UMask="0xff", EnAllCores="0x1", ThreadMask="0x3", Unit="L3PMC"),
        ]
    )
    found = ask("encode", "--sysfs", data / "data/sysfs/zen4-reconstructed", "--event-file", table, "core,l3")
    assert meanings(found) == {"core": (4, 1 << 32 | 0x1EA0, 0), "l3": (12, 3 << 56 | 1 << 47 | 0xFF04, 0)}


def test_perfs_tables_for_arm(ask, saved):
    formula = "STALL_SLOT / (4 if strcmp_cpuid_str(0x410fd490) ^ 1 else 5)"
    table = saved(
        [
            event("STALL_SLOT", EventCode="0x403F"),
            {"ArchStdEvent": "L1D_CACHE"},
            {"ArchStdEvent": "stalled", "MetricExpr": formula, "ScaleUnit": "100%"},
        ]
    )
    (entry,) = ask("explain", "--cpu", "arm_n2", "--event-file", table, "stalled")
    assert entry["unit"] == "%" and meanings(entry["encodings"]) == {"STALL_SLOT": (4, 0x403F, 0)}


def test_a_group_of_metrics_stands_for_its_members(ask, saved):
    def names(*arguments):
        return [entry["name"] for entry in ask("explain", "--cpu", "gnr", *arguments)]

    groups = {"a": "Mine;Flops", "b": "Mine2", "c": "TopdownL1;mine"}
    table = saved([{"MetricName": name, "MetricExpr": "1", "MetricGroup": groups[name]} for name in groups])
    assert names("--event-file", table, "Mine,flops,TopdownL1") == ["a", "c", "flops", "c"]
    assert names("TopdownL1") == ["retiring", "bad-speculation", "frontend-bound", "backend-bound"]


def test_an_arm_core_may_have_only_standard_events(ask, saved):
    standard, core = saved([event("L1D_CACHE")], "common.json"), saved(
        [{"ArchStdEvent": "L1D_CACHE"}], "core.json"
    )
    assert ask("encode", "--cpu", "pmuv3", "--event-file", standard, "--event-file", core, "L1D_CACHE")
