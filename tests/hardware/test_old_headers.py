"""The library builds with RHEL 8's kernel headers, whose perf_event_attr ends before sig_data."""

import json
import re
import shlex
from pathlib import Path

LATER = (
    "PERF_ATTR_SIZE_VER[789]|sig_data|config[34]|inherit_thread|remove_on_exec|sigtrap|PERF_FORMAT_LOST|"
    "PERF_COUNT_SW_CGROUP_SWITCHES|PERF_MEM_HOPS_\\w+|PERF_MEM_SNOOPX_PEER|PERF_MEM_LVLNUM_(CXL|IO|UNC)|"
    "PERF_SAMPLE_BRANCH_(PRIV_SAVE|COUNTERS)|PERF_RECORD_AUX_OUTPUT_HW_ID"
)


def test_each_user_of_the_abi_compiles(build, source, run, tmp_path):
    lines = Path("/usr/include/linux/perf_event.h").read_text().splitlines()
    definition = re.compile(rf"\s*(#define\s+|__u64\s+)?({LATER})\b")
    (tmp_path / "linux").mkdir()
    (tmp_path / "linux/perf_event.h").write_text("\n".join(s for s in lines if not definition.match(s)))
    assert "sig_data;" not in (tmp_path / "linux/perf_event.h").read_text()

    compiled = 0
    for unit in json.loads((build / "compile_commands.json").read_text()):
        file = Path(unit["file"])
        if file.is_relative_to(source / "src") and re.search(rf"ATTR_SIZE|{LATER}", file.read_text()):
            flags = [word for word in shlex.split(unit["command"]) if word.startswith(("-I", "-D", "-std"))]
            run("cc", "-fsyntax-only", "-Werror", "-isystem", tmp_path, *flags, file)
            compiled += 1
    assert compiled >= 3
