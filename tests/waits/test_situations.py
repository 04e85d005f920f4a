"""Hung and attached processes, short waits, pauses, and what is denied."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from support.recording import (ENGINES, MS, PERF_ENGINES, ended_afterwards, finish, recording, send_and_settle,
                               suspend, time_under, wait_until)
from support.waits import by_thread, locks_of, measurements, of_thread, running, sear_for, waited, waiting_program


def cycles(sear):
    deadlocks = sear.report("--view", "locks")["deadlocks"]
    return {frozenset((thread["name"], thread["lock"]) for thread in each["threads"]) for each in deadlocks}


CYCLES = {frozenset({("forward", "second_lock"), ("backward", "first_lock")}), frozenset({("selfish", "cache.mu")})}


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_a_process_that_is_hung_shows_where(engine):
    with sear_for(engine) as sear, running(sear.copy_in(waiting_program()), "deadlock", **sear.popen_options) as hung:
        start = time.monotonic_ns()
        sear("record", "--engine", engine, "-p", hung.pid, "-d", "1s")
        most = time.monotonic_ns() - start
        assert cycles(sear) == CYCLES
        stacks = waited(sear)
        recorded = by_thread(stacks)["waits"]
        assert 500 * MS < recorded < most
        for thread in ("forward", "backward", "bystander", "selfish"):
            assert time_under(of_thread(stacks, thread), "known_lock") == pytest.approx(recorded, rel=0.05)
        text = sear("report", "--view", "locks").stdout
        assert "waits for second_lock, held by backward" in text and "which it holds itself" in text
        assert hung.poll() is None


@pytest.mark.parametrize("engine", ["perf", "timer"])
def test_a_deadlock_is_in_the_file_while_it_lasts(sear, engine):
    with recording(sear, "--engine", engine, waiting_program(), "deadlock") as recorder:
        wait_until(lambda: cycles(sear) == CYCLES, "the deadlock", seconds=30)
        finish(recorder)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_convoy_is_no_deadlock(sear, engine):
    sear("record", "--engine", engine, waiting_program(), "convoy", 200)
    assert "cache.mu" in locks_of(sear) and not cycles(sear)


def test_a_stopped_process(sear):
    with running(waiting_program(), "idle", 1) as stopped:
        suspend(stopped)
        sear("record", "-p", stopped.pid, "-d", "600ms")
    assert by_thread(waited(sear, "--where", "syscall=stopped"))["waits"] == by_thread(waited(sear))["waits"] > 300 * MS


def test_every_one_of_many_threads_gets_a_snapshot(sear):
    with running(waiting_program(), "idle", 300) as pool:
        sear("record", "--engine", "perf", "-p", pool.pid, "-d", "1s")
    lock = locks_of(sear)["has_work"]
    assert lock["threads"] == lock["count"] == 300 and lock["wait"] > 300 * 0.95 * lock["max"] > 300 * 500 * MS


def test_a_pause_counts_for_nothing(sear):
    with recording(sear, "--paused", waiting_program(), "idle", 1) as recorder:
        assert recorder.stdout.readline() == "ready 1\n"
        time.sleep(0.6)
        start = time.monotonic_ns()
        send_and_settle(recorder, signal.SIGUSR1)
        time.sleep(0.3)
        send_and_settle(recorder, signal.SIGUSR1)
        resumed = time.monotonic_ns() - start
        time.sleep(0.6)
        finish(recorder)
    assert 300 * MS < locks_of(sear)["has_work"]["wait"] < resumed


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_short_waits_get_stacks_in_proportion_to_their_length(engine):
    with sear_for(engine) as sear:
        program = sear.copy_in(waiting_program())
        measured = measurements(sear("record", "--engine", engine, program, "short", 1500).stdout)
        stacks = waited(sear)
    total = sum(measured.values())
    assert sum(stacks.values()) == pytest.approx(total, rel=0.15)

    # On a busy machine, snapshots miss many. What they miss must stay without a stack.
    least = 0.75 if engine == "bpf" else 0.1
    for site, length in measured.items():
        assert least * length < time_under(stacks, site) < 1.25 * length + 0.05 * total, site

    # By count it would be a half. By length it is about 0.8, unless waits for a CPU lengthen both alike.
    longer, brief = (time_under(stacks, site) for site in ("longer_sleep", "brief_sleep"))
    assert longer / (longer + brief) > measured["longer_sleep"] / total - 0.2


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_a_lock_that_is_held_briefly(engine):
    with sear_for(engine) as sear:
        sear("record", "--engine", engine, sear.copy_in(waiting_program()), "contend", 1500)
        report = sear.report("--view", "locks")
    lock = report["locks"][0]
    assert lock["name"] == "cache.mu" and lock["count"] > 100 and lock["waiters"][0]["function"] == "hold_briefly"
    assert lock["holders"] and not report["deadlocks"]


@pytest.mark.parametrize("engine", ENGINES)
def test_no_call_is_cut_short(engine):
    """The program aborts at the first that is."""
    with sear_for(engine) as sear:
        sear("record", "--engine", engine, sear.copy_in(waiting_program()), "fragile", 100)
        stacks = waited(sear)
    assert time_under(stacks, "write") and time_under(stacks, "epoll_wait")


@pytest.mark.parametrize("engine", ["perf", "timer"])
def test_totals_only_where_snapshots_are_denied(user_sear, engine):
    result = user_sear("record", "--engine", engine, user_sear.copy_in(waiting_program()), "secretive", 600 * MS)
    stacks = waited(user_sear)
    assert not time_under(stacks, "known_sleep")
    assert time_under(stacks, "[unseen waits]") == pytest.approx(measurements(result.stdout)["known_sleep"], rel=0.15)
    assert "totals but no stacks" in result.stderr


def test_waits_go_on_after_records_were_lost(sear):
    """sear is stopped while the target fills the rings. What follows must have its stack again."""
    script = f"read go; {waiting_program()} ping-pong 20000; read go; sleep 0.3"
    with recording(sear, "--engine", "perf", "sh", "-c", script) as recorder:
        recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        while not recorder.stdout.readline().startswith("elapsed"):
            continue
        send_and_settle(recorder, signal.SIGCONT)
        assert "context switches were lost" in finish(recorder)
    assert 280 * MS < time_under(of_thread(waited(sear), "sleep"), "clock_nanosleep") < 600 * MS


def test_a_loss_is_noticed_on_a_cpu_that_stays_quiet(sear):
    """The kernel tells of a loss with the next record on the same CPU, and here there is none."""
    first, *others = os.sched_getaffinity(0)
    if not others:
        pytest.skip("it needs two CPUs")
    script = f"echo ready; read go; taskset -c {others[0]} {waiting_program()} ping-pong 20000; echo over; read go || :"
    with recording(sear, "--engine", "perf", "sh", "-c", script,
                   preexec_fn=lambda: os.sched_setaffinity(0, [first])) as recorder:
        recorder.stdout.readline()
        suspend(recorder)
        print(file=recorder.stdin, flush=True)
        assert "over\n" in iter(recorder.stdout.readline, "")
        send_and_settle(recorder, signal.SIGCONT)
        assert "context switches were lost" in finish(recorder)


def test_child_processes_and_what_they_exec(sear):
    sear("record", "sh", "-c", "sleep 0.3; exec sleep 0.2")
    assert 450 * MS < by_thread(waited(sear, "--where", "wait=sleep"))["sleep"] < 700 * MS
    assert by_thread(waited(sear, "--where", "wait=join"))["sh"] > 150 * MS


def test_a_wait_from_before_the_command_began_is_not_the_commands(sear):
    """A lease on the program's loader holds up exec, while the process is still a copy of sear."""
    headers = subprocess.check_output(["readelf", "-l", waiting_program()], text=True)
    shutil.copy(re.search(r"interpreter: (.*)]", headers)[1], sear.folder / "loader")
    # A fresh copy is in memory. Reading it from a busy disk would be a true wait in exec.
    program = sear.copy_in(waiting_program("-O2", "-g", "-Wl,--dynamic-linker=./loader"))
    with open(sear.folder / "loader", "rb") as loader:
        fcntl.fcntl(loader, fcntl.F_SETSIG, signal.SIGURG)  # which is ignored
        fcntl.fcntl(loader, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        recorder = sear.start("record", "--engine", "bpf", program, "short", 300, start_new_session=True)
        with ended_afterwards(recorder):
            wait_until(lambda: fcntl.fcntl(loader, fcntl.F_GETLEASE) != fcntl.F_WRLCK, "exec to open the loader")
            time.sleep(0.1)
            loader.close()
            finish(recorder)
    assert time_under(waited(sear), "longer_sleep") > 100 * MS
    assert sum(waited(sear, "--where", "syscall=execve").values()) < 20 * MS


def test_a_named_pipe_has_its_path(sear):
    subprocess.run(["mkfifo", sear.folder / "fifo"], check=True)
    sear("record", "sh", "-c", "sleep 0.3 > fifo & cat fifo")
    assert by_thread(waited(sear, "--where", "file=*/fifo", "--where", "file-kind=pipe"))["cat"] > 150 * MS


@pytest.mark.parametrize("engine", ENGINES)
def test_no_waits(sear, engine):
    sear("record", "--engine", engine, "--no-waits", "sleep", "0.05")
    report = sear.report("--view", "locks")
    assert [metric["name"] for metric in report["metrics"]] == ["cpu"] and report["locks"] == []
    assert "this profile has no waits" in sear("report", "--view", "locks").stdout
