"""Stacks are true, or else are counted as cut."""

import platform

import pytest

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is x86 code")
METHODS = pytest.mark.parametrize("stacks", [["-g"], ["--call-graph", "dwarf"]], ids=["recording", "reading"])
FRAME_POINTERS = ["--call-graph", "fp"]


def cut_share(event):
    return 100 * event["truncated"] / event["samples"]


@METHODS
@pytest.mark.parametrize("what, stack", [
    ("bridge", "^_start;.*;main;caller;bridge;callback"),
    pytest.param("leaf", "^_start;.*;main;caller;bare_leaf$", marks=x86_only),
    ("signal", "^_start;.*;main;caller;.*;on_signal;callback"),
    ("thread", ";in_thread;callback"),
    ("vdso", "^_start;.*;main;caller;read_clock"),
])
def test_hard_stacks_reach_their_start(make, record, fold, report, stacks, what, stack):
    path = record("--", make("frames.c", "-fomit-frame-pointer"), what, stacks=stacks)
    assert fold(path).share(stack) > 90
    assert cut_share(report(path)) < 3


@pytest.mark.parametrize("flags", [
    ["-fno-asynchronous-unwind-tables", "-gz"],  # only a compressed .debug_frame
    ["-static"],  # no .eh_frame_hdr
], ids=" ".join)
def test_every_form_of_table_is_read(make, record, fold, flags):
    path = record("--", make("calls.c", "-fomit-frame-pointer", *flags, optional=True))
    assert fold(path).share("^_start;.*;main;outer;hidden_work") > 90


@x86_only
@METHODS
def test_a_32_bit_program_has_its_callers(make, record, fold, run, stacks):
    program = make("bare.c", "-m32", "-nostdlib", "-static", "-fomit-frame-pointer")
    try:
        run(program)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    assert fold(record("--", program, stacks=stacks)).share("^_start;outer;inner$") > 90


def test_frame_pointers_lead_on_past_the_copy(make, record, fold):
    path = record("--", make("frames.c", "-fno-omit-frame-pointer"), "deep")
    assert fold(path).share(r";main;caller(;recurse){100};callback") > 90


@x86_only
def test_a_stack_deeper_than_the_copy_is_cut_and_invents_nothing(make, record, fold, report):
    path = record("--", make("frames.c", "-fomit-frame-pointer"), "deep")
    assert fold(path).share(r"^(recurse;)+callback") > 90
    assert cut_share(report(path)) > 90


@x86_only
@pytest.mark.parametrize("what", ["bridge", "thread"])
def test_frame_pointer_stacks_are_whole_only_with_frame_pointers(make, record, report, what):
    whole = report(record("--", make("frames.c", "-fno-omit-frame-pointer"), what, stacks=FRAME_POINTERS))
    assert cut_share(whole) < 10
    short = report(record("--", make("frames.c", "-fomit-frame-pointer"), what, stacks=FRAME_POINTERS))
    assert cut_share(short) > 90


def test_python_stacks_reach_the_entry(record, fold, need):
    script = "import asyncio, json, decimal; [json.loads(json.dumps([{'a': [i]}] * 999)) for i in range(150)]"
    profile = fold(record("--", need("/usr/bin/python3"), "-c", script))
    assert profile.share("^(_start|_dl_start_user|ld-[^;]*)(;|$)") >= 99
    assert profile.share("_PyEval_EvalFrameDefault") > 80


def test_the_default_rate_leaves_room_for_deep_stacks_in_a_small_ring(make, record, fold):
    """One MiB is what an ordinary user may lock for each CPU of a machine with 16."""
    program = make("frames.c", "-fomit-frame-pointer")
    path = record("-m", "1M", "--", program, "large", event=["-e", "cpu-clock:u"])
    assert fold(path).share("^_start;.*;main;caller;large_frame;callback") > 90


def test_a_large_buffer_that_is_never_touched_cuts_only_the_first_stacks(make, record, fold):
    program = make("frames.c", "-fomit-frame-pointer", "-fno-stack-clash-protection")
    path = record("--", program, "untouched", event=["-e", "cpu-clock:u"])
    assert fold(path).share("^_start;.*;main;caller;untouched_frame;callback") > 30


def test_callers_in_a_new_library_are_found_without_perf_events(make, forbidden, fold, build):
    make("plugin.c", "-shared", "-fPIC", "-fomit-frame-pointer", output="plugin.so")
    forbidden(build / "perfscope", "record", "-g", "-N", make("plugin_host.c", "-fomit-frame-pointer"))
    profile = fold("perf.data")
    assert profile.share("^_start;.*;main;plugin_entry;callback") == profile.share("callback") > 0


@x86_only
def test_stacks_pass_through_trampolines_like_pythons(make, record, fold):
    program = make("trampolines.c", "-O1", "-fomit-frame-pointer", output="python")
    assert fold(record("--", program)).share("^_start;.*;main(;evaluate;[^;]+){3};evaluate") > 90


@pytest.mark.parametrize("stacks", [["-g"], FRAME_POINTERS], ids=" ".join)
def test_callers_that_the_kernel_defers_are_joined_to_their_samples(make, run, build, fold, stacks):
    program = make("calls.c", "-O0")
    shim = make("defer.c", "-D_GNU_SOURCE", "-shared", "-fPIC", output="defer.so")
    command = [build / "perfscope", "record", "-N", "-e", "cpu-clock:u", *stacks, program]
    if run("env", f"LD_PRELOAD={shim}", *command, status=None).returncode:
        run(*command)
        pytest.skip("before Linux 6.19 the kernel defers no callchains")
    assert fold("perf.data").share(";main;outer;hidden_work") > 90


def test_go_stacks_reach_their_goroutine(run, need, record, fold, report, tmp_path):
    (tmp_path / "main.go").write_text("""package main
var sum int
//go:noinline
func leaf() { for i := 0; i < 1000; i++ { sum += i } }
//go:noinline
func middle() { for i := 0; i < 60000; i++ { leaf() } }
func main() { middle() }
""")
    run(need("go"), "build", "-o", "program", "main.go")
    path = record("--", "./program")
    assert fold(path).share("^runtime.goexit[^;]*;runtime.main;main.main;main.middle") > 80
    assert cut_share(report(path)) < 15


@x86_only
@pytest.mark.parametrize("damage", [
    "0x05, 0xff, 0xff, 0xff, 0x3f, 0x01",  # a rule for register 134,217,727
    ", ".join(["0x0a"] * 2000),  # rows remembered without end
    "0x0f, 0xff, 0xff, 0x03",  # an expression longer than its entry
], ids=["register", "rows", "expression"])
def test_a_damaged_table_is_refused_in_little_memory(make, record, run, build, tmp_path, damage):
    (tmp_path / "damaged.c").write_text(f"""#include "burn.h"
KEEP void damaged(void) {{ __asm__(".cfi_escape {damage}"); BURN(30) }}
int main(void) {{ damaged(); }}
""")
    path = record("--", make(tmp_path / "damaged.c"), stacks=["--call-graph", "dwarf"])
    done = run("sh", "-c", 'ulimit -d 400000; exec "$@"', "sh", build / "perfscope", "report", path)
    assert "damaged" in done.stdout
    assert "the unwind table of" in done.stderr and "program is damaged" in done.stderr
