"""A child that cannot load a library of sear's starts as it would without it."""

import os
import shutil
import subprocess

import pytest

from support.harness import NOBODY, ordinary_users_sear
from support.preloading import MODES, assert_work_was_seen, program, record_unharmed

WAYS = ["execve", "execv", "execvp", "execvpe", "execl", "execlp", "execle", "fexecve", "execveat", "syscall",
        "posix_spawn", "posix_spawnp", "system"]
OMISSION = "cannot load its library"


def musl_child():
    return program("child", compiler="musl-gcc")


def foreign_child(sear):
    """Its loader is a static program that prints LD_PRELOAD, and is neither glibc's nor musl's."""
    shutil.copy(program("loader", "-static-pie", "-nostdlib", "-fno-stack-protector"), sear.folder / "loader")
    return program("child", "-Wl,--dynamic-linker=./loader")


def start(sear, way, child):
    """The command that starts a copy of the child, which the functions that search find on the path."""
    shutil.copy(child, sear.folder / "the-child")
    name = "the-child" if way.endswith(("p", "pe")) else "./the-child"
    return [program("starter"), way, name], {"env": {"PATH": f"/nowhere:{sear.folder}:{os.environ['PATH']}"}}


@pytest.mark.parametrize("way", WAYS)
def test_a_child_with_a_foreign_loader_does_not_get_the_library(sear, way):
    command, options = start(sear, way, foreign_child(sear))
    assert OMISSION in record_unharmed(sear, "timer and exact heap", *command, **options)


@pytest.mark.parametrize("way", WAYS)
def test_any_other_child_is_followed(sear, way):
    command, options = start(sear, way, program("child"))
    assert "libsear-heap.so" in sear("record", *MODES["timer and exact heap"], *command, **options).stdout
    assert_work_was_seen(sear, "timer and exact heap")


def test_a_script_for_a_foreign_interpreter_keeps_the_users_preload(sear, mode):
    script = sear.folder / "script"
    script.write_text(f"#!{foreign_child(sear)}\n")
    script.chmod(0o755)
    empty = sear.folder / "empty.so"
    subprocess.run(["gcc", "-shared", "-nostdlib", "-xc", "/dev/null", "-o", empty], check=True)
    record_unharmed(sear, mode, "sh", "-c", f"LD_PRELOAD=${{LD_PRELOAD:+$LD_PRELOAD:}}{empty} ./script work")


def test_a_musl_child_of_a_static_program_is_followed(sear, mode):
    result = sear("record", *MODES[mode], "env", program("starter", "-static"), "execv", musl_child())
    assert "libsear-" in result.stdout and OMISSION in result.stderr
    assert_work_was_seen(sear, mode)


def test_a_command_with_a_foreign_loader_is_refused(sear, mode):
    assert "C library that sear does not know" in sear("record", *MODES[mode], foreign_child(sear), status=125).stderr


@pytest.mark.parametrize("loader, compiler", [("/lib64/ld-linux-x86-64.so.2", "gcc"),
                                              ("/lib/ld-musl-x86_64.so.1", "musl-gcc")])
def test_a_loader_is_known_under_another_name(sear, loader, compiler):
    shutil.copy(loader, sear.folder / "loader")
    child = program("child", "-Wl,--dynamic-linker=./loader", compiler=compiler)
    assert "libsear-" in sear("record", *MODES["timer"], "env", child, "work").stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
def test_a_child_that_may_not_read_the_library_prints_no_complaint(mode):
    with ordinary_users_sear(user=0) as private:
        command = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "sh", "-c", "env true"]
        assert OMISSION in record_unharmed(private, mode, *command)


@pytest.mark.parametrize("setting", ["--block-signal", "--ignore-signal"])
def test_a_child_inherits_the_reserved_signal_as_its_parent_set_it(sear, setting):
    record_unharmed(sear, "timer", "env", f"{setting}=61", "env", "--list-signal-handling", "true")
