"""The vendors' metric files against Python's reading of them, and our top-down against theirs."""

import json
import math
import re
from pathlib import Path

import pytest
from made_up import SECONDS, TSC_FREQUENCY, count

FIXED = {
    "inst_retired.any": 0xC0,
    "cpu_clk_unhalted.thread": 0x3C,
    "cpu_clk_unhalted.thread_any": 0x20003C,
    "instructions": 0xC0,
    "slots": 0x400,
}
CLASSES = [
    "retiring",
    "bad-spec",
    "fe-bound",
    "be-bound",
    "heavy-ops",
    "br-mispredict",
    "fetch-lat",
    "mem-bound",
]
INTEL_CLASSES = [
    "retiring",
    "bad_speculation",
    "frontend_bound",
    "backend_bound",
    "heavy_operations",
    "branch_mispredicts",
    "fetch_latency",
    "memory_bound",
]
FIXED |= {f"topdown-{name}": 0x8000 + 0x100 * i for i, name in enumerate(CLASSES)}
FIXED |= {f"perf_metrics.{name}": 0x8000 + 0x100 * i for i, name in enumerate(INTEL_CLASSES)}
FIELDS = {"cmask": 24, "c": 24, "edge": 18, "e": 18, "inv": 23, "i": 23, "umask": 8}
FUNCTIONS = {"min": min, "max": max, "d_ratio": lambda a, b: a / b}


class NotOfTheCore(Exception):
    pass


class Files:
    """The core events and the metrics of some files."""

    def __init__(self, paths, smt=0, midr=0):
        self.paths, self.smt, self.midr, self.events, self.metrics = paths, smt, midr, {}, {}
        for file in [
            file for path in paths for file in (sorted(path.glob("*.json")) if path.is_dir() else [path])
        ]:
            content = json.loads(file.read_text())
            for entry in (
                content if isinstance(content, list) else content.get("Events", content.get("Metrics", []))
            ):
                if "Formula" in entry or "MetricExpr" in entry:
                    standard = self.metrics.get(entry.get("ArchStdEvent"), {})
                    self.metrics[entry.get("MetricName") or entry["ArchStdEvent"]] = standard | entry
                elif "EventName" in entry and "Unit" not in entry:
                    self.events[entry["EventName"].lower()] = entry

    def code(self, name):
        if name in FIXED:
            return FIXED[name], 0
        if name not in self.events:
            raise NotOfTheCore(name)
        keys = "EventCode UMask CounterMask EdgeDetect Invert AnyThread MSRValue".split()
        code, mask, least, edge, invert, both, extra = (
            int(self.events[name].get(key, "0").split(",")[0], 0) for key in keys
        )
        code = code if self.midr else code & 0xFF | code >> 8 << 32
        return code | mask << 8 | edge << 18 | both << 21 | invert << 23 | least << 24, extra

    def count(self, text):
        name, *words = re.split("[,:/]+", text.lower().removeprefix("cpu/").rstrip("/"))
        (code, extra), levels = self.code(name), 0
        for word in words:
            key, value = re.fullmatch(r"([a-z_]+)=?(\d\w*)?", word).groups("1")
            if key in FIELDS:
                code = code & ~((1 if key[0] in "ei" else 0xFF) << FIELDS[key]) | int(value, 0) << FIELDS[key]
            elif key in ("ocr_msr_val", "offcore_rsp"):
                extra = int(value, 0)
            elif key == "percore":
                raise NotOfTheCore(text)
            else:
                levels = {"k": 7, "sup": 7, "u": 13, "user": 13, "perf_metrics": 0}[key]
        return count(code, extra, self.smt) + levels

    def value_of_word(self, word):
        constants = {
            "duration_time": SECONDS,
            "#smt_on": self.smt,
            "#system_tsc_freq": TSC_FREQUENCY,
            "#core_wide": 0,
            "#has_pmem": 0,
            "#num_cpus_online": 4,
            "#slots": 5 if self.midr == 0x410FD490 else 8,
        }
        if word in self.metrics:
            return self.perf_value(word)
        return constants[word.lower()] if word.lower() in constants else self.count(word)

    def perf_value(self, name):
        def translate(match):
            word = re.sub(r"\\(.)", r"\1", match[0].replace("@", "/"))
            return word if word in (*FUNCTIONS, "if", "else") else f"value({word!r})"

        formula = re.sub(r"has_event\([^)]*\)", "0", self.metrics[name]["MetricExpr"])
        formula = re.sub(
            r"strcmp_cpuid_str\((\w+)\)", lambda match: str(int(int(match[1], 0) == self.midr)), formula
        )
        if name.startswith("tma_"):
            formula = re.sub(r"\bTSC\b", str(TSC_FREQUENCY * SECONDS), formula)
        return eval(
            re.sub(r"(?<![\w.])[#A-Za-z](\\.|[\w.:@])*", translate, formula),
            FUNCTIONS | {"value": self.value_of_word},
        )

    def intel_value(self, name):
        entry = self.metrics[name]
        # Top-down divides this "frequency" by the time, so it is the ticks of the interval.
        ticks = TSC_FREQUENCY * (SECONDS if entry["Category"] == "TMA" else 1)
        constants = {
            "HYPERTHREADING_ON": self.smt,
            "THREADS_PER_CORE": 1 + self.smt,
            "SYSTEM_TSC_FREQ": ticks,
            "20": 20,
            "DURATIONTIMEINMILLISECONDS": 1000 * SECONDS,
            "system.sockets[0].cpus.count * system.socket_count": 4,
        }
        words = {each["Alias"]: f"value({each['Name']!r})" for each in entry["Events"]}
        words |= {
            each["Alias"]: str(constants.get(each["Name"], "value('uncore')")) for each in entry["Constants"]
        }
        formula = re.sub(r"\w+", lambda match: words.get(match[0], match[0]), entry["Formula"])
        return eval(formula, FUNCTIONS | {"value": self.count, "DURATIONTIMEINSECONDS": SECONDS})

    def values(self):
        """Of the metrics that need only core events."""
        values = {}
        for name, entry in self.metrics.items():
            scale = float(re.match(r"[\d.]+(e-?\d+)?", entry.get("ScaleUnit", "1"))[0])
            try:
                values[name] = self.intel_value(name) if "Formula" in entry else self.perf_value(name) * scale
            except NotOfTheCore:
                pass
            except ZeroDivisionError:
                values[name] = math.nan
        return values


INTEL = ["perfmon/sapphirerapids_core.json", "perfmon/sapphirerapids_metrics.json"]
N2_V2 = ["pmu-events/arm64", "pmu-events/arm64/arm/neoverse-n2-v2"]
MIDRS = {"arm_n2": 0x410FD490, "arm_v2": 0x410FD4F0, "arm_v1": 0x410FD400}


def tables(data, path):
    """Intel's files are public test data. `./dev test` unpacks perf's from Debian's linux-source-6.12."""
    folder = Path(__file__).resolve().parents[2] / "build" if path.startswith("pmu-events") else data / "data"
    if not (folder / path).exists():
        pytest.skip(f"there is no {folder / path}")
    return folder / path


def load(data, cpu, paths, smt):
    return Files([tables(data, path) for path in paths], smt, MIDRS.get(cpu, 0))


@pytest.mark.parametrize(
    "cpu, paths, smt, share",
    [
        ("spr", INTEL, 1, (259, 308)),
        ("spr", [INTEL[0], "perfmon/sapphirerapids_metrics_perf.json"], 0, (19, 58)),
        ("spr", ["pmu-events/x86/sapphirerapids"], 1, (247, 297)),
        ("zen4", ["pmu-events/x86/amdzen4"], 0, (48, 73)),
        ("arm_v2", N2_V2, 0, (45, 45)),
    ],
)
def test_each_formula_of_core_events_has_the_vendors_value(evaluate, data, cpu, paths, smt, share):
    files = load(data, cpu, paths, smt)
    expected = files.values()
    assert evaluate(list(expected), cpu, *files.paths, smt=smt) == pytest.approx(expected, nan_ok=True)
    assert (len(expected), len(files.metrics)) == share


LEVEL_1 = ["retiring", "bad-speculation", "frontend-bound", "backend-bound"]
LEVEL_2 = """heavy-operations light-operations branch-mispredicts machine-clears
             fetch-latency fetch-bandwidth memory-bound core-bound""".split()
ZEN_LEVEL_2 = {
    "zen4": """retiring_microcode retiring_fastpath
               bad_speculation_mispredicts bad_speculation_pipeline_restarts
               frontend_bound_latency frontend_bound_bandwidth backend_bound_memory backend_bound_cpu""",
    "zen5": """retiring_from_microcode retiring_from_fastpath
               bad_speculation_from_mispredicts bad_speculation_from_pipeline_restarts
               frontend_bound_by_latency frontend_bound_by_bandwidth
               backend_bound_by_memory backend_bound_by_cpu""",
}


def check_top_down(evaluate, files, cpu, names):
    """`names` maps ours to the vendor's. We show no part below 0, which made-up counts can give."""
    expected = {ours: files.perf_value(theirs) / (100 if files.midr else 1) for ours, theirs in names.items()}
    for name in LEVEL_2[1::2]:
        if name in expected:
            expected[name] = max(expected[name], 0)
    assert evaluate(list(names), cpu, *files.paths, smt=files.smt) == pytest.approx(expected)


@pytest.mark.parametrize(
    "cpu, folder, smt",
    [
        ("snb", "sandybridge", 0),
        ("ivb", "ivybridge", 1),
        ("hsw", "haswell", 1),
        ("bdw", "broadwell", 0),
        ("skx", "skylakex", 0),
        ("skx", "skylakex", 1),
        ("icx", "icelakex", 1),
        ("spr", "sapphirerapids", 1),
    ],
)
def test_top_down_is_intels(evaluate, data, cpu, folder, smt):
    files = load(data, cpu, [f"pmu-events/x86/{folder}"], smt)
    check_top_down(
        evaluate, files, cpu, {name: "tma_" + name.replace("-", "_") for name in LEVEL_1 + LEVEL_2}
    )


@pytest.mark.parametrize("cpu", ZEN_LEVEL_2)
def test_top_down_is_amds(evaluate, data, cpu):
    files = load(data, cpu, [f"pmu-events/x86/amd{cpu}"], 0)
    files.paths = []  # whose `retiring` would hide ours
    check_top_down(
        evaluate,
        files,
        cpu,
        {name: name.replace("-", "_") for name in LEVEL_1} | dict(zip(LEVEL_2, ZEN_LEVEL_2[cpu].split())),
    )


@pytest.mark.parametrize("cpu", MIDRS)
def test_top_down_is_arms(evaluate, data, cpu):
    files = load(data, cpu, [N2_V2[0], "pmu-events/arm64/arm/neoverse-v1"] if cpu == "arm_v1" else N2_V2, 0)
    files.paths = [tables(data, "pmu-events/arm64/common-and-microarch.json")]  # in place of sysfs
    check_top_down(evaluate, files, cpu, {name: name.replace("-", "_") for name in LEVEL_1})


def test_a_formula_for_the_big_cores_counts_only_there(ask, data):
    folder = tables(data, "pmu-events/x86/alderlake")
    (entry,) = ask("explain", "--cpu", "adl", "--event-file", folder, "tma_frontend_bound")
    assert {each["pmu"] for each in entry["encodings"]} == {"cpu_core"}


def test_arms_own_formulas_stay_in_the_standards_group(ask, data):
    files = [word for path in N2_V2 for word in ("--event-file", tables(data, path))]
    entries = ask("explain", "--cpu", "arm_v2", *files, "TopdownL1")
    assert {entry["name"] for entry in entries} == {name.replace("-", "_") for name in LEVEL_1}
    assert {entry["unit"] for entry in entries} == {"percent of slots"}
