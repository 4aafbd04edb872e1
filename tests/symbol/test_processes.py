"""Names for processes as they really are."""

import os
import shutil

import pytest

MOMENT = ["--", "sleep", 0.15]


def test_a_process_whose_main_thread_has_exited(make, start, record, fold):
    process = start(make("service.c"), "exit")
    assert fold(record("-p", process.pid, *MOMENT)).share(";serve_alone;.*service_loop") > 90


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["with an id", "without"])
def test_a_program_that_was_replaced_while_it_ran(make, start, record, fold, flags):
    process = start(make("service.c", *flags))
    os.replace(make("calls.c", output="new"), "program")
    assert fold(record("-p", process.pid, *MOMENT)).share("main;.*service_loop") > 90


def test_a_library_that_was_reinstalled_while_it_ran(make, start, record, fold, run):
    make("service.c", "-shared", "-fPIC", output="service.so")
    run("cc", "./service.so", "-o", "program")
    process = start("./program")
    os.replace(shutil.copy("service.so", "copy"), "service.so")
    path = record("-p", process.pid, *MOMENT)
    process.kill()
    process.wait()
    assert fold(path).share("service_loop") > 90


def test_a_deleted_program_keeps_its_names_after_it_ends(make, start, record, fold):
    process = start(make("service.c"))
    os.remove("program")
    path = record("-p", process.pid, *MOMENT, cache=True)
    process.kill()
    process.wait()
    assert fold(path).share("main;.*service_loop") > 90


def boxed(unshare, *arguments):
    os.mkdir("box")
    return [
        *unshare("-m"),
        "sh",
        "-c",
        'mount -t tmpfs none box && mv program box && exec box/program "$@"',
        "sh",
        *arguments,
    ]


def test_a_program_in_another_mount_namespace(make, start, record, fold, unshare):
    make("service.c")
    process = start(*boxed(unshare))
    assert fold(record("-p", process.pid, *MOMENT)).share("^_start;.*service_loop") > 90


def test_a_container_that_ends_with_the_recording(make, record, fold, unshare):
    make("service.c")
    assert fold(record("--", *boxed(unshare, "brief"), cache=True)).share("^_start;.*service_loop") > 70


def test_a_perf_map_in_a_container(make, record, fold, unshare):
    make("jit.c")
    path = record(
        "--",
        *unshare("-mpf"),
        "sh",
        "-c",
        "exec 3< program; mount -t tmpfs none /tmp && /dev/fd/3 linger",
        cache=True
    )
    assert fold(path).share("run_generated;JS:.first") > 60


def test_the_profiler_in_a_pid_namespace_with_the_outer_proc(make, run, fold, unshare, build):
    make("service.c")
    os.mkfifo("ready")
    run(
        *unshare("-pf"),
        "sh",
        "-c",
        './program > ready & read line < ready; "$0" record -e cpu-clock:u -g -N -p $! '
        "-o perf.data -- sleep 0.15",
        build / "perfscope"
    )
    assert fold("perf.data").share("^_start;.*service_loop") > 90


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-fuse-ld=lld"]], ids=str)
def test_code_that_was_moved_into_anonymous_memory(make, start, record, fold, flags):
    program = make("service.c", "-fno-toplevel-reorder", *flags, optional=True)
    assert fold(record("-d", "--", program, "brief", "move")).share("^_start;.*service_loop") > 90
    assert fold(record("-p", start(program, "move").pid, *MOMENT)).share("^_start;.*service_loop") > 90
