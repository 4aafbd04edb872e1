"""Google Benchmark's counters, from a program that sees only the public headers."""

import json
import math

import pytest


@pytest.fixture(scope="module")
def done(build, run):
    return run(build / "tests/benchmark/benchmark_faults", "--benchmark_format=json")


def rows(done, mistyped=False):
    return [row for row in json.loads(done.stdout)["benchmarks"] if ("mistyped" in row["name"]) == mistyped]


def test_events_are_per_iteration_with_threads_and_pauses(done):
    assert len(rows(done)) == 6
    for row in rows(done):
        assert row["page-faults"] == pytest.approx(8, abs=0.25), row["name"]


def test_a_metric_is_not_divided_or_added_up(done):
    for row in rows(done):
        assert 0.001 < row["cpus-utilized"] <= row["threads"] + ("worker" in row["name"]) + 0.5


def test_unknown_is_never_zero(done):
    for row in rows(done):
        assert row["instructions"] > 0 or (math.isnan(row["instructions"]) and "instructions:" in done.stderr)


def test_a_mistyped_name_fails_its_benchmark(done):
    assert "page-faults" in rows(done, mistyped=True)[0]["error_message"]
