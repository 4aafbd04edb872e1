"""Every syntax of a name, through perfscope encode."""

import collections
import csv
import json
import re

import pytest

ENABLED = 0x530000  # the bits that libpfm4 adds to an x86 code

# In the listing of 2012, and since renamed or removed by libpfm4.
GONE_FROM_SANDY_BRIDGE = {
    "BR_INST_EXEC:NONTAKEN_DIRECT_JUMP",
    "BR_INST_EXEC:NONTAKEN_INDIRECT_JUMP_NON_CALL_RET",
    "BR_MISP_EXEC:NONTAKEN_INDIRECT_JUMP_NON_CALL_RET",
    "BR_MISP_EXEC:NONTAKEN_RETURN_NEAR",
    "BR_MISP_EXEC:NONTAKEN_DIRECT_NEAR_CALL",
    "BR_MISP_EXEC:NONTAKEN_INDIRECT_NEAR_CALL",
    "BR_MISP_EXEC:ANY_RETURN_NEAR",
    "HW_INTERRUPTS:RECEIVED",
    "UOPS_DISPATCHED:CORE",
    "UOPS_DISPATCHED:STALL_CYCLES",
    "UOPS_DISPATCHED:THREAD",
    "UOPS_DISPATCHED_PORT:PORT_3_LD",
    "UOPS_DISPATCHED_PORT:PORT_3_STA",
}


def configs(encodings):
    return [(int(each["config"], 16), int(each["config1"], 16)) for each in encodings]


def test_a_vendors_name_gives_what_check_events_gives(ask, perfscope, x86_tables):
    (encoding,) = ask("encode", "--cpu", "snb", "LD_BLOCKS:ALL_BLOCK")
    expected = {
        "pmu": "cpu",
        "type": 4,
        "config": "0x1003",
        "config1": "0x0",
        "config2": "0x0",
        "exclude_user": False,
        "exclude_kernel": False,
        "precise_ip": 0,
        "codes": ["0x531003"],
    }
    assert {key: encoding[key] for key in expected} == expected
    table = perfscope("encode", "--cpu", "snb", "LD_BLOCKS:ALL_BLOCK").stdout
    for part in "0x531003", "snb::LD_BLOCKS:ALL_BLOCK:k=1:u=1:e=0:i=0:c=0:t=0", "Intel Sandy Bridge", "index":
        assert part in table


def test_the_sandy_bridge_listing(ask, data, x86_tables):
    names, selects, masks = [], [], set()
    for block in (data / "spec/native-events.txt").read_text().split("#" + "-" * 29)[1:]:
        table, event, code = re.search(
            r"PMU name : (\w+).*?Name : (\S+).*?Code : (\w+)", block, re.S
        ).groups()
        own = [f"{event}:{mask}" for mask in re.findall(r"^Umask-\d+ : \w+ : \w+ : \[(\w+)\]", block, re.M)]
        masks.update(own if table == "snb" else [])
        for name in set(own or [event]) - GONE_FROM_SANDY_BRIDGE:
            names.append(f"{table}::{name}")
            selects.append(None if table == "perf" else int(code, 16) & 0xFF)
    assert len(masks) == 340 and len(masks & GONE_FROM_SANDY_BRIDGE) == 13
    encodings = ask("encode", "--cpu", "snb", *names)
    assert [each["name"] for each in encodings] == names
    for name, select, (config, _) in zip(names, selects, configs(encodings)):
        assert select in (None, config & 0xFF), name


def test_the_encodings_that_perf_gives(ask, data):
    machines = collections.defaultdict(list)
    with open(data / "data/vectors/event_encodings.tsv") as vectors:
        for row in csv.DictReader(vectors, delimiter="\t"):
            machines[row.pop("machine")].append(row)
    assert sum(map(len, machines.values())) == 200
    for machine, rows in machines.items():
        encodings = ask("encode", "--sysfs", data / "data/sysfs" / machine, *(row["event"] for row in rows))
        found = [
            {"event": each["name"], **{key: str(each[key]) for key in list(rows[0])[1:]}}
            for each in encodings
        ]
        assert found == rows


VENDOR_NAMES = {
    "snb": {
        "ld_blocks.all_block": (0x1003, 0),
        "SNB::Ld_Blocks:U:All_Block": (0x1003, 0),
        "snb::LD_BLOCKS:ALL_BLOCK:k=1:u=1:e=0:i=0:c=0:t=0": (0x1003, 0),
        "LD_BLOCKS:ALL_BLOCK:c=3:e:i:t": (3 << 24 | 1 << 23 | 1 << 21 | 1 << 18 | 0x1003, 0),
        "LD_BLOCKS.ALL_BLOCK:C=3:I": (3 << 24 | 1 << 23 | 0x1003, 0),
        "cpu/ld_blocks.all_block,cmask=2/": (2 << 24 | 0x1003, 0),
        "MEM_TRANS_RETIRED:LATENCY_ABOVE_THRESHOLD:ldlat=30": (0x01CD, 30),
        "OFFCORE_RESPONSE_0:DMND_DATA_RD:DMND_RFO:ANY_RESPONSE": (0x01B7, 0x10003),
        "L1D:REPLACEMENT": (0x0151, 0),  # to perf, L1D and ITLB are generic events
        "ITLB:ITLB_FLUSH:u": (0x01AE, 0),
        "L1D:u": (0, 0),
        "r531003": (0x531003, 0),
    },
    "skx": {
        "cpu_clk_unhalted.thread": (0x003C, 0),
        "cpu_clk_unhalted.thread_any": (1 << 21 | 0x003C, 0),
        "cpu_clk_unhalted.ref_tsc": (0x0300, 0),
        "inst_retired.any:u": (0x00C0, 0),
        "mem_trans_retired.load_latency_gt_32": (0x01CD, 32),
        "uops_issued.any:c1": (1 << 24 | 0x010E, 0),
    },
    "spr": {
        "cpu_clk_unhalted.thread": (0x003C, 0),
        "topdown.slots": (0x0400, 0),
        "topdown.backend_bound_slots": (0x02A4, 0),
        "mem_load_retired.l3_miss": (0x20D1, 0),
    },
    "zen4": {
        "RETIRED_INSTRUCTIONS": (0xC0, 0),
        "ex_ret_brn_misp": (0xC3, 0),
        "op_cache_hit_miss.op_cache_miss": (2 << 32 | 0x048F, 0),
        "cpu/event=0x1a0,umask=1/": (1 << 32 | 0x01A0, 0),
    },
}


@pytest.mark.parametrize("cpu", VENDOR_NAMES)
def test_the_vendors_names_and_modifiers(ask, x86_tables, cpu):
    expected = VENDOR_NAMES[cpu]
    assert dict(zip(expected, configs(ask("encode", "--cpu", cpu, *expected)))) == expected


def test_privilege_and_precision_are_flags_and_not_bits(ask, x86_tables):
    names = "LD_BLOCKS:ALL_BLOCK:u", "r1003:kpp", "cpu/event=3,umask=0x10/up", "{r1003,r1003:p}:k"
    found = [
        (each["config"], each["exclude_user"], each["exclude_kernel"], each["precise_ip"], *each["codes"])
        for each in ask("encode", "--cpu", "snb", *names)
    ]
    assert found == [
        ("0x1003", False, True, 0, "0x511003"),
        ("0x1003", True, False, 2, "0x521003"),
        ("0x1003", False, True, 1, "0x511003"),
        ("0x1003", True, False, 0, "0x521003"),
        ("0x1003", True, False, 1, "0x521003"),
    ]


def test_generic_names_have_the_kernels_numbers(ask):
    expected = {
        "cpu-cycles": (0, 0),
        "BRANCHES": (0, 4),
        "idle-cycles-backend": (0, 8),
        "ref-cycles": (0, 9),
        "cs": (1, 3),
        "cgroup-switches": (1, 11),
        "l1-dcache-load-miss": (3, 0x10000),
        "LLC-prefetches": (3, 0x202),
        "dTLB-store-misses": (3, 0x10103),
        "mem:0x1000/8:w": (5, 0),
    }
    found = ask("encode", "--cpu", "snb", *expected)
    assert {each["name"]: (each["type"], int(each["config"], 16)) for each in found} == expected


def test_a_hybrid_cpu_has_an_encoding_for_each_core_type(ask, data):
    found = ask(
        "encode",
        "--sysfs",
        data / "data/sysfs/alderlake-hybrid-reconstructed",
        "instructions",
        "mem-loads",
        "PAPI_BR_CN",
        "cpu_atom/r3c/",
    )
    assert [(each["pmu"], each["cpus"], each["type"], int(each["config"], 16)) for each in found] == [
        ("cpu_core", "0-3", 0, 4 << 32 | 1),
        ("cpu_atom", "4-11", 0, 7 << 32 | 1),
        ("cpu_core", "0-3", 4, 0x01CD),
        ("cpu_atom", "4-11", 7, 0x05D0),
        ("cpu_core", "0-3", 4, 0x11C4),
        ("cpu_atom", "4-11", 7, 0x7EC4),
        ("cpu_atom", "4-11", 7, 0x3C),
    ]


def test_boxes_have_their_scale_unit_and_cpus(ask, data):
    (entry,) = ask(
        "explain", "--sysfs", data / "data/sysfs/skylake-server-reconstructed", "uncore_imc/cas_count_read/"
    )
    assert entry["unit"] == "MiB"
    assert [(each["type"], each["config"], each["cpus"], each["scale"]) for each in entry["encodings"]] == [
        (13, "0x304", "0,28", 64 / 2**20),
        (14, "0x304", "0,28", 64 / 2**20),
    ]


def test_a_tracepoint_has_the_number_in_tracefs(build, run, need):
    tracing = "/sys/kernel/tracing"
    script = f'mount -t tracefs none {tracing}; cat {tracing}/events/sched/sched_switch/id && "$@"'
    with_tracefs = [need("unshare"), "-m", "sh", "-c", script, "-"]
    if run(*with_tracefs, "true", status=None).returncode:
        pytest.skip("this user cannot mount tracefs")
    shown = run(
        *with_tracefs, build / "perfscope", "encode", "--format", "json", "sched:sched_switch:k"
    ).stdout
    number, encodings = shown.split("\n", 1)
    assert [(each["type"], int(each["config"], 16)) for each in json.loads(encodings)] == [(2, int(number))]


@pytest.mark.parametrize(
    "cpu, preset, code",
    [
        ("snb", "PAPI_TOT_CYC", ENABLED | 0x003C),
        ("skx", "papi_br_msp", ENABLED | 0x01C5),
        ("spr", "PAPI_BR_MSP", ENABLED | 0x11C5),
        ("lnl", "PAPI_TOT_INS", ENABLED | 0x00C0),
        ("zen4", "PAPI_TLB_DM", ENABLED | 0xFF45),
        ("pmuv3", "PAPI_L1_DCM", 0x03),
    ],
)
def test_a_preset_is_chosen_for_the_cpu(ask, cpu, preset, code):
    assert ask("encode", "--cpu", cpu, preset)[0]["codes"] == [hex(code)]


@pytest.mark.parametrize(
    "name, message",
    [
        ("cyles", "did you mean cycles?"),
        ("0x531003", "as in r531003"),
        ("cycles:x", "column 8: this event has no modifier 'x'"),
        ("{cycles,r1}:W", "leave out the braces"),
        ("cycles:pppp", "the highest precision is 3"),
        ("LD_BLOCKS", "a unit mask is missing; add it after a colon: DATA_UNKNOWN"),
        (
            "LD_BLOCKS:ALL_BLOK",
            "column 11: LD_BLOCKS has no unit mask or modifier 'ALL_BLOK'; did you mean ALL_BLOCK?",
        ),
        ("LD_BLOCKS:ALL_BLOCK:c=256", "column 22: a modifier's value is missing, or too wide"),
        ("skx::INST_RETIRED", "which is not this CPU"),
        ("cpu/umask=1,event=0x100/", "column 13: 0x100 is too wide for 'event', which has 8 bits"),
        ("cpu/evnt=1/", "column 5: the PMU cpu has no term 'evnt'; did you mean event?"),
        ("cpu/event=1", "column 4: this slash is never closed"),
        ("cpi/event=1/", "did you mean cpu?"),
        ("r10000000000000000", "column 2: a raw code has at most 64 bits"),
        ("{cycles,{r1}}", "column 9: groups cannot be nested"),
        ("cycles,,r1", "column 8: a name is missing"),
        ("mem:0x1001/8", "aligned"),
        ("PAPI_L1_DCW", "no event of this CPU"),
        ("power/energy-pkg/", "no PMU 'power'"),
    ],
)
def test_a_bad_name_points_at_the_place(perfscope, x86_tables, name, message):
    done = perfscope("encode", "--cpu", "snb", name, status=1)
    assert message in done.stderr and done.stdout == ""
