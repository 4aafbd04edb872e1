"""Samples in pandas and as an Arrow stream."""

import csv
import ctypes
import gc
import io
import os

import numpy
import pytest

REAL = """skx-pebs-loads-weight-struct snb-callchain arm64-regs-lost zen2-zstd-regs-stack-cgroup
skl-switch-namespaces-pipe skl-group throttle-pipe""".split()


def parse(cell, dtype):
    """A CSV cell as the column of that type must have it."""
    if not cell:
        return None
    if dtype == "object":
        return [int(address, 16) for address in cell.split(";")]
    parsers = {"category": str, "boolean": {"true": True, "false": False}.get, "Float64": float}
    return parsers[dtype](cell) if dtype in parsers else int(cell, 0)


def cells(column):
    if column.dtype == "object":
        return [None if chain is None else chain.tolist() or None for chain in column]
    return [None if is_null else cell for cell, is_null in zip(column.tolist(), column.isna().tolist())]


def assert_same(frame, text):
    header, *rows = csv.reader(io.StringIO(text))
    assert list(frame.columns) == header and len(frame) == len(rows) > 0
    for name, expected in zip(header, zip(*rows)):
        dtype = str(frame[name].dtype)
        assert cells(frame[name]) == [parse(cell, dtype) for cell in expected], name


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", REAL)
def test_every_cell_is_that_of_the_csv(psc, perfscope, data, name):
    path = data / f"data/recordings/{name}.data"
    assert_same(psc.read(path).to_pandas(), perfscope("export", path).stdout)
    wide = perfscope("export", path, "--values=weight,event_name", "--all-columns", "--samples-only").stdout
    assert_same(psc.read(path, "weight,event_name", all_columns=True, samples_only=True).to_pandas(), wide)


def test_types_do_not_depend_on_the_rows(psc, ledger):
    frame = psc.read(ledger, all_columns=True).to_pandas()
    with pytest.warns(psc.PerfscopeWarning, match="passes the filters"):
        empty = psc.read(ledger, all_columns=True, tid=1).to_pandas()
    types = frame.dtypes.map(str)
    assert len(empty) == 0 and types.equals(empty.dtypes.map(str))
    assert set(types[types.index.str.endswith(("_address", "n_pointer", "timestamp"))]) == {"UInt64"}
    assert set(types[types.index.str.contains("is_|_hit|_miss$")]) == {"boolean"}
    assert frame.physical_memory_address.isna().all() and frame.data_access_is_l1d_hit.isna().all()


def test_symbols_and_addresses_are_those_of_the_program(psc, ledger, perfscope):
    frame = psc.read(ledger, symbols=True).to_pandas()
    gc.collect()  # the recording, the stream and the batch are gone
    deposits, audits = frame[frame.function == "deposit"], frame[frame.function == "audit"]
    assert (len(deposits), len(audits)) == (300, 100)
    assert set(numpy.diff(deposits.logical_memory_address.to_numpy("uint64"))) == {2 * 65536}
    assert deposits.source_file.str.endswith("ledger.c").all()
    assert list(frame.function.cat.categories) == sorted(frame.function.dropna().unique())
    values = ["logical_memory_address", "symbol", "source_line", "address_origin"]
    exported = perfscope("export", ledger, "--values", ",".join(values)).stdout
    assert_same(psc.read(ledger, values).to_pandas(), exported)


def test_filters_choose_rows(psc, data):
    path = data / "data/recordings/snb-callchain.data"
    whole = psc.read(path).to_pandas()
    threads = whole.thread_id.unique()[:2]
    chosen = psc.read(path, tid=threads, cpu=range(2)).to_pandas()
    expected = whole[whole.thread_id.isin(threads) & (whole.cpu_id < 2)]
    assert len(chosen) > 0 and chosen.timestamp.tolist() == expected.timestamp.tolist()


def test_what_is_missing_is_a_warning_about_the_callers_line(psc, ledger, data, tmp_path):
    with pytest.warns(psc.PerfscopeWarning, match="the value weight is not in this recording") as caught:
        psc.read(ledger, "timestamp,weight")
    assert caught[0].filename == __file__
    with pytest.warns(psc.PerfscopeWarning, match=r"\d+ samples were lost"):
        assert psc.read(data / "data/recordings/x86-lbr-lost.data").lost > 0
    whole = (data / "data/recordings/throttle-pipe.data").read_bytes()
    (tmp_path / "cut.data").write_bytes(whole[:len(whole) * 9 // 10 + 3])
    with pytest.warns(psc.PerfscopeWarning):
        cut = psc.read(tmp_path / "cut.data", samples_only=True)
    assert cut.is_truncated and len(cut.to_pandas()) == cut.sample_count > 0


def test_bad_input_names_its_cause(psc, ledger, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.data"):
        psc.read(tmp_path / "absent.data")
    with pytest.raises(psc.Error, match="perf.data"):
        psc.read(__file__)
    with pytest.raises(psc.Error, match="timestamp"):
        psc.read(ledger, "timestmap")
    with pytest.raises(psc.Error, match="cycles"):
        psc.read(ledger, event="cycles").to_pandas()
    with pytest.raises(ValueError, match="empty"):
        psc.read(ledger, tid=[])
    with pytest.raises(ValueError, match="NUL"):
        psc.read(f"{ledger}\0.old")


def stream_of(psc, capsule):
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"arrow_array_stream")
    return psc._structs.ArrowArrayStream.from_address(address)


def test_a_capsule_outlives_its_recording_and_gives_batches(psc, ledger):
    recording = psc.read(ledger, samples_only=True, batch_size=150)
    capsule, total = recording.__arrow_c_stream__(), recording.sample_count
    del recording
    gc.collect()
    stream, batch, lengths = stream_of(psc, capsule), psc._structs.ArrowArray(), []
    while stream.get_next(stream, batch) == 0 and batch.release:
        lengths.append(batch.length)
        batch.release(batch)
    assert lengths == [min(150, total - done) for done in range(0, total, 150)]


def test_capsules_that_nobody_reads_are_released(psc, ledger):
    psc.read(ledger)
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        recording = psc.read(ledger)
        recording.__arrow_c_stream__()
    del recording
    assert len(os.listdir("/proc/self/fd")) == before


def test_pyarrow_takes_the_stream(psc, ledger):
    pyarrow = pytest.importorskip("pyarrow", "15", reason="pyarrow is not installed; Debian does not have it")
    recording = psc.read(ledger, symbols=True, all_columns=True, batch_size=100)
    table = pyarrow.table(recording)
    table.validate(full=True)
    assert table["logical_memory_address"].to_pylist() == cells(recording.to_pandas().logical_memory_address)
