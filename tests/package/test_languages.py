"""C++, Google Benchmark and Fortran, with the installed package. The programs are mostly the manual's own."""

import errno
import json
import math
import os
import re
import shutil

import pytest


@pytest.fixture(scope="module")
def installed(build, run, tmp_path_factory):
    """The environment of somebody who uses it."""
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", build, "--prefix", prefix)
    libraries = next(prefix.rglob("libperfscope.so")).parent
    return {**os.environ, "PKG_CONFIG_PATH": libraries / "pkgconfig", "LD_LIBRARY_PATH": libraries,
            "CMAKE_PREFIX_PATH": prefix}


@pytest.fixture
def example(source, installed, run, tmp_path):
    """Builds and runs a page's program with the page's first command."""

    def build_and_run(page, number=0, arguments="", **variables):
        text = (source / "docs" / page).read_text()
        command = re.search(r"```sh\n(.*?)\n```", text, re.S)[1]
        program = re.findall(r"```(?:cpp|fortran)\n(.*?)```", text, re.S)[number]
        (tmp_path / re.search(r"\w+\.(cpp|f90)", command)[0]).write_text(program)
        return run("sh", "-ec", f"{command} {arguments}", env=installed | variables, cwd=tmp_path)

    return build_and_run


def pages_of(size):
    """The fewest page faults that touching so many bytes can take."""
    with open("/sys/kernel/mm/transparent_hugepage/enabled") as setting:
        return 1 if "[always]" in setting.read() else size // os.sysconf("SC_PAGESIZE")


def test_counting_from_cpp(example, tmp_path):
    printed = dict(re.findall(r"(\S+) = (\S+)", example("cpp.md").stdout))
    stored = json.loads((tmp_path / "result.json").read_text())
    assert pages_of(40_000_000) <= float(printed["page-faults"]) == stored["page-faults"] < 10_000
    assert (printed["instructions"] == "nan") == (stored["instructions"] is None)


def test_sampling_from_cpp_outlives_a_mistyped_event_of_regions(example, tmp_path):
    done = example("cpp.md", 1, PERFSCOPE_EVENTS="page-fualts")
    assert re.findall(r"(\w+): \d+ samples in solve", done.stdout) == ["small", "large"]
    assert "did you mean page-faults" in done.stderr and "<svg" in (tmp_path / "flame.svg").read_text()


def test_google_benchmark(example):
    done = example("google-benchmark.md", arguments="--benchmark_format=json --benchmark_min_time=0.01")
    rows = json.loads(done.stdout)["benchmarks"]
    assert [row["threads"] for row in rows] == [1, 2]
    for row in rows:
        assert pages_of(40 << 20) <= row["page-faults"] < 10_400
        assert row["instructions"] > 0 or math.isnan(row["instructions"])


def test_fortran_with_openmp(example, need, tmp_path):
    need("gfortran")
    example("fortran.md", arguments=">log", PERFSCOPE_OUTPUT="/dev/stdout", PERFSCOPE_EVENTS="page-faults")
    own_output, report = (tmp_path / "log").read_text().split("\n", 1)
    assert float(own_output) == 2048 * 2048 * 2049 / 2
    [region] = json.loads(report)["regions"]
    assert region["name"] == "fill" and pages_of(32 << 20) <= region["values"][0]["value"] < 8300


def test_fortran_with_cmake_openmp_and_mpi(source, installed, perfscope, run, need, tmp_path):
    project = shutil.copytree(source / "tests/package/fortran", tmp_path / "project")
    run("cmake", "-B", "out", "-G", "Ninja", env=installed | {"FC": need("mpifort")}, cwd=project)
    run("cmake", "--build", "out", cwd=project)
    settings = {"PERFSCOPE_OUTPUT": "run-%r.json", "PERFSCOPE_EVENTS": "page-faults"}
    mpirun = "--allow-run-as-root --oversubscribe --mca btl self,vader --mca pml ob1 -np 2".split()
    done = run(need("mpirun"), *mpirun, "out/solver", env=installed | settings, cwd=project)
    assert re.fullmatch(f"0\n-{errno.ENAMETOOLONG} .*label.*\n", done.stdout)

    merged = json.loads(perfscope("merge", "--format", "json", *project.glob("run-*.json")).stdout)
    regions = {region["name"]: region for region in merged["regions"]}
    calls = {name: region["calls"] for name, region in regions.items()}
    assert calls == {"touch": 2, "part 0": 2000, "part 1": 2000, "part 2": 2000}
    assert pages_of(6000 * 4096) <= regions["touch"]["values"][0]["all_threads"]["value"] < 6200
