import os

import pytest


@pytest.fixture(scope="session")
def evaluate(build, run):
    """Each name's value on made-up counts, or the text that says why it has none."""

    def evaluate_names(names, cpu, *files, smt=0, sysfs=""):
        environment = os.environ | {"LIBPFM_ENCODE_INACTIVE": "1"}
        done = run(
            build / "tests/metric/evaluate", cpu, sysfs, smt, *files, input=" ".join(names), env=environment
        )
        lines = done.stdout.splitlines()
        assert len(lines) == len(names) and "stored wrongly" not in done.stdout
        return {
            name: line if line.startswith("unavailable") else float(line) for name, line in zip(names, lines)
        }

    return evaluate_names
