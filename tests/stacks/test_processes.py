"""Stacks and names hold while programs and libraries come, go and change."""

import os
import shutil
from pathlib import Path

import pytest

from support.harness import compile_program
from support.recording import ENGINES, MS, PERF_ENGINES
from support.stacks import false_calls, truncated_share, user_stacks, whole_time

ENOUGH_OF_THE_WORK = 12 * MS


def host():
    return compile_program("stacks/programs/host.c")


def plugin(name, *flags):
    frame_bytes = {"alpha": 136, "omega": 264}[name]
    flags = ["-O2", "-g", "-shared", "-fPIC", f"-DNAME={name}", f"-DFRAME_BYTES={frame_bytes}", *flags]
    return compile_program("stacks/programs/plugin.c", flags=flags, name=f"lib{name}.so")


def record(sear, engine, *command):
    result = sear("record", "--engine", engine, "--no-source", "--", *command)
    return user_stacks(sear), result.stdout.split()


def assert_both_plugins_ran(stacks, printed):
    for name, used in zip(("alpha", "omega"), printed[1::2], strict=True):
        assert ENOUGH_OF_THE_WORK < whole_time(stacks, "main", "load", "plugin_main", name) < int(used) + 20 * MS


@pytest.mark.parametrize("engine", ENGINES)
def test_libraries_at_a_reused_address(sear, engine):
    stacks, printed = record(sear, engine, host(), "load", plugin("alpha"), "load", plugin("omega"))
    assert printed[0] == printed[2]
    assert_both_plugins_ran(stacks, printed)


@pytest.mark.parametrize("engine", ENGINES)
def test_exec_starts_a_new_thread_with_new_code(sear, engine):
    shapes = compile_program("stacks/programs/shapes.c")
    record(sear, engine, host(), "spin", "-", "exec", shapes, "tiny")
    stacks = sear.folded()
    assert whole_time(stacks, "host", "_start", "main", "host_spin") > ENOUGH_OF_THE_WORK
    assert whole_time(stacks, "shapes", "_start", "main", "run_tiny") > ENOUGH_OF_THE_WORK


@pytest.mark.parametrize("engine", [engine for engine in ENGINES if engine != "bpf"])
def test_a_program_that_deletes_itself(user_sear, engine):
    """Without privileges, so /proc/PID/map_files is no help."""
    program = user_sear.copy_in(host())
    stacks, _ = record(user_sear, engine, program, "remove", program, "spin", "-", "sleep", 400)
    assert not program.exists()
    assert whole_time(stacks, "_start", "main", "host_spin") > ENOUGH_OF_THE_WORK


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("replace", ["rm -f lib.so; cp", "cp"], ids=["replaced", "overwritten"])
def test_a_library_rebuilt_during_the_run(sear, engine, flag, replace):
    steps = [f"{replace} {plugin(name, flag)} lib.so; {host()} load ./lib.so sleep 400" for name in ("alpha", "omega")]
    assert_both_plugins_ran(*record(sear, engine, "sh", "-c", "; ".join(steps)))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_file_replaced_before_it_could_be_opened_lends_no_names(sear, engine, flag):
    """sear is stopped meanwhile, so it finds only the second library, which never ran."""
    script = (f"cp {plugin('alpha', flag)} lib.so; kill -STOP $PPID; {host()} load ./lib.so; "
              f"rm lib.so; cp {plugin('omega', flag)} lib.so; kill -CONT $PPID")
    record(sear, engine, "sh", "-c", script)
    names = [function["name"] for function in sear.report()["functions"]]
    assert "omega" not in names
    assert "alpha" in names or any(name.startswith("lib.so+0x") for name in names)


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_registers_from_before_an_exec_name_nothing_in_the_new_program(sear, engine):
    plain, padded = (compile_program("stacks/programs/relay.c", flags=["-O2", "-static", *flags])
                     for flags in ([], ["-DPADDED"]))
    stacks, _ = record(sear, engine, plain, padded, "1500")
    assert whole_time(stacks, "main", "execl")
    assert not [frames for frames in stacks if "never_called" in frames]


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_a_program_in_another_mount_and_pid_namespace(sear, engine):
    if os.geteuid() != 0:
        pytest.skip("making namespaces needs root")
    (sear.folder / "private").mkdir()
    shutil.copy(plugin("omega"), sear.folder / "private/lib.so")
    script = ("mount -t tmpfs none private && "
              f"cp {plugin('alpha')} private/lib.so && {host()} load private/lib.so sleep 400")
    stacks, _ = record(sear, engine, "unshare", "--mount", "--pid", "--fork", "sh", "-c", script)
    assert whole_time(stacks, "main", "load", "plugin_main", "alpha") > ENOUGH_OF_THE_WORK


@pytest.mark.parametrize("engine", ENGINES)
def test_generated_code_is_crossed_and_named_from_a_late_map(sear, engine):
    stacks, (perf_map,) = record(sear, engine, host(), "jit", "-")
    Path(perf_map).unlink()
    calls = {"jit": "jit_outer|.*(printf|open|close|puts|map|sleep|getpid).*", "jit_outer": "jit_inner",
             "jit_inner": "called_back", "called_back": ""}
    assert not false_calls(stacks, calls, {"jit": "main"})
    assert whole_time(stacks, "main", "jit", "jit_outer") > ENOUGH_OF_THE_WORK / 2
    assert truncated_share(stacks) < 0.1


@pytest.mark.parametrize("engine", ENGINES)
def test_generated_code_is_crossed_though_no_sample_falls_in_it(sear, engine):
    stacks, (perf_map,) = record(sear, engine, host(), "jit", "spin")
    Path(perf_map).unlink()
    spinning = {frames[:frames.index("host_spin")][-4:] for frames in stacks if "host_spin" in frames}
    assert spinning == {("main", "jit", "jit_outer", "jit_inner")}
