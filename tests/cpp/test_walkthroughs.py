import csv
import json
import os
import re

import pytest


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="memory samples without a PMU need x86-64")
def test_the_example_counts_samples_and_analyzes(build, run, tmp_path):
    done = run(build / "examples/walkthroughs", cwd=tmp_path)
    step = float(re.search(r"task-clock per step: ([\d.e-]+)", done.stdout)[1])
    assert json.loads((tmp_path / "results.json").read_text())["task-clock"] == pytest.approx(step, rel=1e-4)
    node = json.loads((tmp_path / "memory.json").read_text())["types"][0]
    samples = {member["name"]: member["samples"] for member in node["members"]}
    assert samples["next"] > 0 and samples["payload"] == 0 and "next" in (tmp_path / "node.csv").read_text()
    assert "walkthroughs" in done.stderr

    rows = list(csv.DictReader((tmp_path / "samples.csv").open(), delimiter=";"))
    assert rows and all(int(row["timestamp"]) > 0 and row["cpu_id"] for row in rows)
