"""The library that a child inherits as a descriptor reaches it, or else is left out without a word from its loader."""

import os
import shutil
import subprocess

import pytest

from portable.roots import PORTABLE
from support.harness import Sear, compile_program, ordinary_users_sear
from support.preloading import MODES, assert_work_was_seen, program

MODE = "timer and exact heap"


@pytest.fixture
def sear():
    """As this user, in a folder that others can reach."""
    with ordinary_users_sear() as copy:
        copy.folder.chmod(0o755)
        shutil.copy(program("child"), copy.folder)
        yield Sear(copy.folder, PORTABLE)


def command(sear, steps):
    if "changes-user" in steps and os.geteuid() != 0:
        pytest.skip("only root can change its user")
    shutil.copy(compile_program("portable/programs/leaver.c", flags=["-static"]), sear.folder / "static")
    return ["record", "--quiet", *MODES[MODE], compile_program("portable/programs/leaver.c"), *steps.split(), "./child"]


@pytest.mark.parametrize("steps", ["closes execs", "marks execs", "closes system", "spawns-closing-each",
                                   "spawns-closing-all", "closes spawns-closing-all", "changes-user execs"])
def test_the_child_is_followed(sear, steps):
    result = sear(*command(sear, steps))
    assert result.stdout.startswith("/proc/self/fd/") and not result.stderr
    assert_work_was_seen(sear, MODE)


@pytest.mark.parametrize("steps", ["reuses execs", "reuses system", "reuses spawns-closing-all",
                                   "changes-user closes execs", "hands-over ./static closes execs"])
def test_the_child_is_left_out(sear, steps):
    result = sear(*command(sear, steps))
    assert result.stdout.strip() in ("nothing", "") and not result.stderr
    assert "cannot load its library" in " ".join(note["text"] for note in sear.report()["notes"])


@pytest.mark.parametrize("steps, has_library", [("outlives execs", True), ("outlives closes execs", False),
                                                ("outlives closes spawns-closing-all", False)])
def test_a_child_that_outlives_sear_starts_in_silence(sear, steps, has_library):
    recorder = sear.start(*command(sear, steps), stdin=subprocess.PIPE)
    assert recorder.wait(60) == 0
    output, errors = recorder.communicate("\n", timeout=60)
    assert output.startswith("/proc/self/fd/" if has_library else "nothing") and not errors


def test_a_spawn_still_closes_the_programs_own_descriptors(sear):
    (sear.folder / "child").write_text("#!/bin/sh\nls /proc/$$/fd\n")
    inherited = {int(word) for word in sear(*command(sear, "spawns-closing-all")).stdout.split()}
    assert not inherited & {5, 999} and len([fd for fd in inherited if fd >= 900]) == 1


@pytest.mark.parametrize("steps, has_library", [("execs", True), ("closes execs", False), ("marks execs", False),
                                                ("spawns-closing-each", False), ("spawns-closing-all", False)])
def test_a_library_that_nobody_asked_for_is_closed_when_the_program_says_so(user_sear, steps, has_library):
    (user_sear.folder / "child").write_text("#!/bin/sh\necho $LD_PRELOAD\n")
    (user_sear.folder / "child").chmod(0o755)
    portable = Sear(user_sear.folder, user_sear.copy_in(PORTABLE), **user_sear.popen_options)
    leaver = user_sear.copy_in(compile_program("portable/programs/leaver.c"))
    result = portable("record", "--quiet", leaver, *steps.split(), "./child")
    assert result.stdout.startswith("/proc/self/fd/") == has_library and not result.stderr


def test_no_child_can_change_the_library(sear):
    result = sear("record", "--engine", "timer", "sh", "-c", 'echo 1<> "$LD_PRELOAD"; head -c 4 "$LD_PRELOAD"')
    assert result.stdout == "\x7fELF"
