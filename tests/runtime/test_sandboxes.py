"""A program that sandboxes itself is not killed for a system call of ours, and is recorded as far as it allows."""

import subprocess

import pytest

from support.preloading import assert_work_was_seen, plugin, program, record_unharmed

OMISSION = "seccomp filter forbids"


@pytest.mark.parametrize("sandbox", ["parser", "parser_with_a_plugin", "unseen", "maps_nothing", "judges_arguments"])
def test_all_is_recorded(sear, mode, sandbox):
    assert OMISSION not in record_unharmed(sear, mode, program("sandboxes"), sandbox, plugin())
    assert_work_was_seen(sear, mode)
    assert not any("[truncated]" in frames for frames in sear.folded() if "spin" in frames)


@pytest.mark.parametrize("sandbox", ["starts_a_thread", "forks", "handles_no_signal", "no_thread_handles_a_signal",
                                     "launcher", "uses_a_shell"])
def test_the_timer_holds_back_and_says_so(sear, mode, sandbox):
    sandboxes = program("sandboxes")
    rest = [f"{sandboxes} work"] if sandbox == "uses_a_shell" else [sandboxes, "work"]
    notes = record_unharmed(sear, mode, sandboxes, sandbox, *rest)
    assert_work_was_seen(sear, mode, sampled=False)
    assert OMISSION in notes or "timer" not in mode
    assert "--heap left out" not in notes


def test_a_fiber_has_its_time_and_its_bytes(sear, mode):
    record_unharmed(sear, mode, program("sandboxes"), "runs_a_fiber")
    assert_work_was_seen(sear, mode)


def test_strict_mode_takes_the_clock_away(sear, mode):
    assert OMISSION in record_unharmed(sear, mode, program("sandboxes"), "strict")


def test_a_child_that_landlock_keeps_from_the_library_starts_without_it(sear, mode):
    command = [program("sandboxes"), "landlock", "/usr/bin/true"]
    if subprocess.run(command).returncode == 77:
        pytest.skip("this kernel has no Landlock")
    assert "left out" in record_unharmed(sear, mode, *command)
