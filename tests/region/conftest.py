import os

import pytest


@pytest.fixture
def environment():
    def with_settings(output="report.json", events="faults,seconds", **variables):
        return {**os.environ, "PERFSCOPE_EVENTS": events, "PERFSCOPE_OUTPUT": output, **variables}

    return with_settings


@pytest.fixture
def workload(build):
    return build / "tests/region/region_workload"


@pytest.fixture
def regions(workload, environment, run, tmp_path):
    """Runs the workload's steps in the test's folder."""
    return lambda *steps, **settings: run(workload, *steps, env=environment(**settings), cwd=tmp_path)
