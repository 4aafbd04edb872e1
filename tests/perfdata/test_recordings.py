"""Real recordings from many machines, against their published counts."""

import re
from collections import Counter


def test_the_counts_are_the_published_ones(each_recording):
    recording = each_recording
    kinds = Counter(recording.kinds)
    assert len(recording.samples) == recording.sample_count
    assert sum(row["is_throttle"] == "true" for row in recording.rows) == kinds["THROTTLE"]
    assert sum(row["is_unthrottle"] == "true" for row in recording.rows) == kinds["UNTHROTTLE"]
    switches = sum(bool(row["context_switch_is_in"]) for row in recording.rows)
    assert switches == kinds["SWITCH"] + kinds["SWITCH_CPU_WIDE"]
    assert sum(bool(row["cgroup_path"]) for row in recording.rows) == kinds["CGROUP"]
    assert sum(row["loss_count"] != "0" for row in recording.rows) == kinds["LOST"] + kinds["LOST_SAMPLES"]
    times = [int(row["timestamp"]) for row in recording.samples]
    assert times == sorted(times)


def test_the_script_has_a_line_for_each_sample(each_recording, perfscope):
    records = [f"--show-{kind}-events" for kind in ("switch", "task", "mmap", "lost")]
    text = perfscope("script", each_recording.path, "-F", "+misc", *records).stdout
    lines = [line for line in text.split("\n") if line and line[0] != "\t" and "PERF_RECORD_" not in line]
    if "READ" in each_recording.fields:  # a line for each counter
        assert len(lines) >= each_recording.sample_count
    else:
        assert len(lines) == each_recording.sample_count


def test_the_manual_says_truly_which_columns_real_recordings_fill(recordings, source):
    filled = {
        re.sub(r"^(counter|user_register)_.*", r"\1_NAME", column)
        for recording in recordings.values()
        for row in recording.rows
        for column, value in row.items()
        if value
    }
    table = re.findall(
        r"^\| `(\w+)` \|.*\| ([a-z, ]+) \|$", (source / "docs/sample-csv.md").read_text(), re.M
    )
    assert {column for column, proof in table if "recordings" in proof} == filled
