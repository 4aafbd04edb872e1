"""perfscope explain. The codes are those of the drivers in Linux 6.12."""

import shutil

import pytest

ENABLED = 0x530000


@pytest.fixture(scope="module")
def explain(ask):
    return lambda *arguments: {entry["name"]: entry for entry in ask("explain", *arguments)}


def native(entry):
    (encoding,) = entry["encodings"]
    return (encoding["native"], *(int(code, 16) for code in encoding["codes"]))


def test_a_raw_code_gives_its_name_back(explain, perfscope, x86_tables):
    expected = {
        "r531003": "LD_BLOCKS:ALL_BLOCK",
        "r1003:u": "LD_BLOCKS:ALL_BLOCK",
        "r151": "L1D:REPLACEMENT",
        "r2d31003": "LD_BLOCKS:ALL_BLOCK:c=2:i",
        "r0303": "LD_BLOCKS:0x3",
        "rfe": "",
    }
    found = {name: native(entry)[0] for name, entry in explain("--cpu", "snb", *expected).items()}
    assert found == expected
    assert "LD_BLOCKS:ALL_BLOCK" in perfscope("explain", "--cpu", "snb", "r531003").stdout


def test_the_privilege_bits_of_a_raw_code_get_a_warning(explain):
    entries = explain("--cpu", "gnr", "r51003c", "r51003c:u", "r53003c", "r3c")
    assert ["ignores" in entry["note"] for entry in entries.values()] == [True, False, False, False]
    assert {"cycles", "PAPI_TOT_CYC"} <= set(entries["r3c"]["same_as"])


FAMILY_10H_IN_2011 = {
    "cycles": ("CPU_CLK_UNHALTED", 0x530076),
    "instructions": ("RETIRED_INSTRUCTIONS", 0x5300C0),
    "cache-references": ("INSTRUCTION_CACHE_FETCHES", 0x530080),
    "cache-misses": ("INSTRUCTION_CACHE_MISSES", 0x530081),
    "branches": ("RETIRED_BRANCH_INSTRUCTIONS", 0x5300C2),
    "branch-misses": ("RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", 0x5300C3),
    "bus-cycles": ("",),
    "stalled-cycles-frontend": ("DECODER_EMPTY", 0x5300D0),
    "stalled-cycles-backend": ("DISPATCH_STALLS", 0x5300D1),
    "l1-dcache-loads": ("DATA_CACHE_ACCESSES", 0x530040),
    "l1-dcache-load-miss": ("DATA_CACHE_MISSES:1", 0x530141),
    "l1-dcache-stores": ("DATA_CACHE_REFILLS:SYSTEM", 0x530142),
    "l1-dcache-store-misses": ("",),
    "PAPI_TOT_CYC": ("CPU_CLK_UNHALTED", 0x530076),
    "PAPI_TOT_INS": ("RETIRED_INSTRUCTIONS", 0x5300C0),
    "PAPI_BR_INS": ("RETIRED_BRANCH_INSTRUCTIONS", 0x5300C2),
    "PAPI_BR_MSP": ("RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", 0x5300C3),
    "PAPI_STL_ICY": ("DECODER_EMPTY", 0x5300D0),
    "PAPI_RES_STL": ("DISPATCH_STALLS", 0x5300D1),
}


def test_amd_family_10h(explain):
    entries = explain("--cpu", "amd64_fam10h_barcelona", "--kernel", "3.0", *FAMILY_10H_IN_2011)
    assert {name: native(entry) for name, entry in entries.items()} == FAMILY_10H_IN_2011
    assert entries["bus-cycles"]["opens"] is False and "no native event" in entries["bus-cycles"]["problem"]
    assert "loads and stores" in entries["l1-dcache-loads"]["note"]
    for entry in explain("--cpu", "fam10h", "PAPI_L1_DCR,PAPI_L1_LDM,PAPI_L1_DCW,PAPI_L1_STM").values():
        assert not entry["available"] and "no event" in entry["problem"]


@pytest.mark.parametrize(
    "name, last_bad, bad_code, warning, first_good, good_codes",
    [
        ("branches", "2.6.35.14", 0x00C4, "taken", "2.6.36", [0x00C2]),
        ("branch-misses", "2.6.35", 0x00C5, "taken", "2.6.36", [0x00C3]),
        ("iTLB-load-misses", "2.6.37", 0x0085, "unit mask", "2.6.38", [0x0385]),
        ("dTLB-load-misses", "2.6.37", 0x0046, "unit mask", "2.6.38-rc1", [0x0746]),
        ("cache-references", "4.7.10", 0x0080, "instruction cache", "4.8", [0x077D]),
        ("cache-misses", "4.7", 0x0081, "instruction cache", "4.8", [0x077E]),
        ("L1-dcache-stores", "4.4.302", 0x0142, "not stores", "4.5", []),
    ],
)
def test_the_kernels_that_were_wrong(explain, name, last_bad, bad_code, warning, first_good, good_codes):
    for kernel in "2.6.31", last_bad:
        bad = explain("--cpu", "fam10h", "--kernel", kernel, name)[name]
        assert native(bad)[1] == ENABLED | bad_code and warning in bad["note"]
    good = explain("--cpu", "fam10h", "--kernel", first_good, name)[name]
    assert list(native(good)[1:]) == [ENABLED | code for code in good_codes]
    assert warning not in good["note"] and hex(ENABLED | bad_code) in good["history"]


# For each name: its codes without the enable bits, and part of its warning.
MEANINGS = {
    "fam10h": {"L1-icache-prefetches": ([0x014B], "software prefetches")},
    "zen1": {"stalled-cycles-frontend": ([0x0287], ""), "stalled-cycles-backend": ([0x0187], "")},
    "zen2": {"cache-misses": ([0x0964], "level 2"), "stalled-cycles-backend": ([], "")},
    "zen3": {"stalled-cycles-frontend": ([0x00A9], ""), "ref-cycles": ([], ""), "LLC-loads": ([], "")},
    "zen4": {"ref-cycles": ([0x100000120], ""), "dTLB-loads": ([0xFF45], "miss the first level")},
    "zen5": {"L1-dcache-loads": ([0x0040], "loads and stores")},
    "snb": {"cache-misses": ([0x412E], ""), "stalled-cycles-backend": ([0x18001B1], "front end")},
    "ivb": {"dTLB-load-misses": ([0x8108], ""), "stalled-cycles-backend": ([], "")},
    "hsw": {"LLC-load-misses": ([0x01B7, 0x3FB8400001], "")},
    "skx": {
        "iTLB-loads": ([0x2085], "misses can exceed"),
        "L1-dcache-load-misses": ([0x0151], "also for stores"),
    },
    "icx": {"iTLB-loads": ([], ""), "ref-cycles": ([0x0300], "")},
    "spr": {"L1-dcache-load-misses": ([0xE124], ""), "LLC-loads": ([0x012A, 0x10001], "")},
    "srf": {"L1-icache-loads": ([0x0380], "")},
    "pmuv3": {"cache-misses": ([0x03], "level 1"), "branch-misses": ([0x10], "abandoned")},
}


@pytest.mark.parametrize("cpu", MEANINGS)
def test_what_a_generic_name_counts(explain, cpu):
    for name, entry in explain("--cpu", cpu, *MEANINGS[cpu]).items():
        codes, warning = MEANINGS[cpu][name]
        enabled = [ENABLED if cpu != "pmuv3" else 0, 0]
        assert list(native(entry)[1:]) == [code | bits for code, bits in zip(codes, enabled)], name
        assert warning in entry["note"] and bool(warning) == bool(entry["note"]), name


def test_sysfs_overrules_the_table(explain, data, tmp_path):
    for machine in "zen2", "neoverse-n1":
        shutil.copytree(
            data / f"data/sysfs/{machine}-reconstructed", tmp_path / machine, copy_function=shutil.copyfile
        )
    for folder in tmp_path.glob("**"):
        folder.chmod(0o700)

    (tmp_path / "zen2/cpu/events/cache-misses").write_text("event=0x43,umask=0x48\n")
    entry = explain("--cpu", "zen2", "--sysfs", tmp_path / "zen2", "cache-misses")["cache-misses"]
    assert native(entry)[1] == 0x534843 and entry["note"] == ""

    (tmp_path / "neoverse-n1/armv8_pmuv3_0/events/br_retired").rename(
        tmp_path / "neoverse-n1/armv8_pmuv3_0/events/pc_write_retired"
    )
    entries = explain("--sysfs", tmp_path / "neoverse-n1", "branches", "PAPI_BR_INS")
    assert (
        native(entries["branches"]) == ("PC_WRITE_RETIRED", 0x0C) and not entries["PAPI_BR_INS"]["available"]
    )


def test_the_example(build, run):
    lines = run(build / "examples/events").stdout.splitlines()
    assert lines[0].startswith("cache-misses on Zen 2 is l2_cache_req_stat.ic_dc_miss_in_l2 (0x530964): ")
    assert lines[1] == "page-faults: can be counted here"
    assert float(lines[-1].split()[1]) > 0 and lines[-1].endswith(" MiB")
