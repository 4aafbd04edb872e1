"""Counters and regions around Python code."""

import json
import threading

import pytest

PAGES = 5000
SLACK = 200  # the interpreter's own faults

WORK = f"""
import mmap
def fault_pages():
    with mmap.mmap(-1, {PAGES} * mmap.PAGESIZE, mmap.MAP_PRIVATE) as pages:
        pages.madvise(mmap.MADV_NOHUGEPAGE)
        for offset in range(0, len(pages), mmap.PAGESIZE):
            pages[offset] = 1
"""
work = {}
exec(WORK, work)
fault_pages = work["fault_pages"]


def is_about(count, calls):
    return calls * PAGES <= count <= calls * PAGES + SLACK


def test_a_counter_counts_its_block_alone(psc):
    counter = psc.Counter(["page-faults", "seconds"], metrics={"twice": "2 * 'page-faults'"})
    for _ in range(2):
        with counter:
            fault_pages()
        fault_pages()
    counter.close()
    result = counter.result()
    assert list(result) == ["page-faults", "seconds", "twice"]
    assert is_about(result["page-faults"], 1) and result["twice"] == 2 * result["page-faults"]
    assert counter.result(per=4)["page-faults"] == result["page-faults"] / 4
    assert result.details["seconds"].unit == "s" and result.details["seconds"].status == "exact"
    assert result.to_pandas().value.tolist() == list(result.values())


def test_an_exception_stops_the_counter_and_goes_on(psc):
    counter = psc.Counter("page-faults", accumulate=True)
    for _ in range(2):
        with pytest.raises(KeyError), counter:
            fault_pages()
            raise KeyError
        fault_pages()
    assert is_about(counter.result()["page-faults"], 2)


def test_other_threads_are_counted_or_owned_up_to(psc):
    def count(**options):
        with psc.Counter("page-faults", **options) as counter:
            thread = threading.Thread(target=lambda: [fault_pages() for _ in range(4)])
            thread.start()
            thread.join()
        return counter.result()

    assert is_about(count(child_threads=True)["page-faults"], 4)
    with pytest.warns(psc.PerfscopeWarning, match="thread"):
        assert count().details["page-faults"].this_thread_only


def test_an_unknown_name_gets_near_matches(psc):
    with pytest.raises(psc.Error, match="page-faults"):
        psc.Counter("page-fualts")


def test_without_perf_events_unknown_is_none(script, build):
    code = WORK + """
with perfscope.Counter("page-faults,cycles", keep_going=True) as counter:
    fault_pages()
result = counter.result()
print(result["page-faults"], result["cycles"], result.details["cycles"].status)
"""
    faults, *cycles = script(code, prefix=[build / "tests/forbid_perf"]).stdout.split()
    assert is_about(float(faults), 1) and cycles == ["None", "unavailable"]


def test_regions_are_reported_at_exit_and_can_be_merged(psc, script, tmp_path):
    code = WORK + """
import json
with perfscope.region("outer"):
    for _ in range(2):
        with perfscope.region("größe"):
            fault_pages()
    fault_pages()
print(json.dumps(perfscope.region_report().to_dict()))
"""
    for name in "ab":
        done = script(code, PERFSCOPE_OUTPUT=f"{name}.json", PERFSCOPE_EVENTS="page-faults")
        assert [region["calls"] for region in json.loads(done.stdout)["regions"]] == [2, 1]
    table = psc.read_regions(tmp_path / "a.json", tmp_path / "b.json").to_pandas().set_index("region")
    assert table.calls.to_dict() == {"größe": 4, "outer": 2} and table.processes.tolist() == [2, 2]
    assert is_about(table.value["größe"], 4) and is_about(table.value["outer"], 6)
    assert table.max_rank.isna().all()


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_workers_of_multiprocessing_report_their_regions(psc, script, tmp_path, method):
    code = f"""
import concurrent.futures, multiprocessing
with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("{method}")) as pool:
    list(pool.map(exec, ["import perfscope\\nwith perfscope.region('job'): pass"] * 5))
"""
    script(code, PERFSCOPE_OUTPUT="worker-%p.json", PERFSCOPE_EVENTS="seconds")
    assert psc.read_regions(*tmp_path.glob("worker-*.json")).to_pandas().calls.tolist() == [5]
