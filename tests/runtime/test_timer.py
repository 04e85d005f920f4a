"""The timer engine: when it is chosen, and that the target behaves as it would without it."""

import shutil
import subprocess

import pytest

from support.denial import BPF, PERF_EVENT_OPEN, where_calls_fail
from support.harness import BUILD, SEAR, Sear, compile_program
from support.recording import MS, time_under


def habits(*flags):
    return compile_program("runtime/programs/habits.c", flags=["-O2", "-g", *flags])


def assert_burn_was_sampled(sear):
    assert time_under(sear.folded(), "burn") > 100 * MS
    assert sear.report()["quality"]["truncated"] <= 1


@pytest.mark.parametrize("habit", ["blocks_all_signals", "resets_and_takes_every_signal", "works_in_a_handler",
                                   "has_its_own_profiling_timer", "closes_descriptors_then_forks",
                                   "moves_large_blocks", "resets_every_signal_in_other_ways", "waits_for_every_signal",
                                   "jumps_back_to_an_open_mask", "is_interrupted_by_every_signal"])
def test_the_target_is_sampled_and_does_not_notice(sear, habit):
    subprocess.run([habits(), habit], check=True)
    sear("record", "--engine", "timer", habits(), habit)
    assert_burn_was_sampled(sear)


def test_threads_have_the_names_that_they_were_given(sear):
    sear("record", "--engine", "timer", habits(), "names_its_threads")
    assert {thread["name"] for thread in sear.report("--view", "threads")["threads"]} == {"first", "other"}


def test_the_reserved_signal_still_kills(sear):
    sear("record", "--engine", "timer", "sh", "-c", "kill -61 $$", status=128 + 61)


def test_a_target_that_scribbles_on_its_rings_does_not_harm_the_recorder(sear):
    sear("record", "--engine", "timer", habits(), "scribbles")
    assert sear.report()["quality"]["finished"]
    assert time_under(sear.folded(), "burn") > 50 * MS


def test_auto_falls_back_to_it_and_says_what_would_be_better(sear):
    where_calls_fail(sear, PERF_EVENT_OPEN)("record", habits(), "burn")
    assert_burn_was_sampled(sear)
    summary = sear("report").stdout
    assert "(engine timer" in summary and "The perf engine would add" in summary


def test_auto_falls_back_to_perf_where_bpf_does_not_load(sear):
    where_calls_fail(sear, BPF)("record", habits(), "burn")
    summary = sear("report").stdout
    assert "(engine perf" in summary and "The bpf engine would add" in summary


def test_what_it_cannot_do_is_an_error_with_a_way_out(sear):
    errors = where_calls_fail(sear, PERF_EVENT_OPEN)("record", habits("-static"), "burn", status=125).stderr
    assert "statically linked" in errors and "perf engine" in errors
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as running:
        assert "a command that sear starts" in sear("record", "--engine", "timer", "-p", running.pid, status=1).stderr


def test_says_that_it_leaves_out_another_pid_namespace(sear):
    command = ["unshare", "--user", "--pid", "--fork", habits(), "burn"]
    assert "in another pid namespace" in sear("record", "--engine", "timer", *command).stderr


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_works_with_sanitizers(sear, sanitizer):
    sear("record", "--engine", "timer", "setarch", "-R", habits(f"-fsanitize={sanitizer}"), "burn")
    assert time_under(sear.folded(), "main") > 100 * MS
    assert time_under(sear.folded(), "burn") > 100 * MS


def test_a_debugger_sees_no_signal_of_ours(sear):
    result = sear("record", "--engine", "timer", "gdb", "-nx", "-batch", "-ex", "run", "--args", habits(), "burn")
    assert "exited normally" in result.stdout and "under a debugger" in result.stderr


def test_keeps_the_users_preload_and_runs_from_a_folder_with_spaces(sear):
    folder = sear.folder / "my tools"
    folder.mkdir()
    for path in (SEAR, BUILD / "libsear-runtime.so"):
        shutil.copy(path, folder)
    script = f"grep -q libresolv /proc/$$/maps && exec {habits()} burn"
    environment = {"LD_PRELOAD": "libresolv.so.2", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    Sear(sear.folder, folder / "sear")("record", "--engine", "timer", "sh", "-c", script, env=environment)
    assert_burn_was_sampled(sear)
