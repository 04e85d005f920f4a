"""Recording processes that are already running."""

import os
import resource
import signal
import subprocess
import time

import pytest

from support.harness import is_sanitized
from support.recording import (MS, PERF_ENGINES, detach, finish, recording, send_and_settle, service, start_steal_meter,
                               status_field, step, suspend, time_under, wait_until, workload)

each_engine = pytest.mark.parametrize("engine", PERF_ENGINES)


@each_engine
def test_ctrl_c_detaches_and_the_service_runs_on(sear, cpu_time, engine):
    with service() as target:
        step(target, "first", 100)
        with recording(sear, "--engine", engine, "-p", target.pid) as process:
            used = step(target, "thread", 150) + step(target, "child", 150)
            detach(process)
        assert step(target, "first", 1) > 0
    stacks = sear.folded()
    assert time_under(stacks, "first") == 0
    assert time_under(stacks, "second") == cpu_time(150 * MS, rel=0.15)
    assert time_under(stacks, "third") == cpu_time(150 * MS, rel=0.15)
    assert sum(stacks.values()) == cpu_time(used, rel=0.1)


@each_engine
def test_several_processes_until_they_exit(sear, engine):
    """No clock is left to hold their samples against, so those may include what the hypervisor took."""
    with service() as one, service() as other:
        with recording(sear, "--engine", engine, "-p", f"{one.pid},{other.pid},{one.pid}") as process:
            stolen = start_steal_meter()
            step(one, "first", 100)
            one.stdin.close()
            one.wait()
            step(other, "second", 100)
            other.stdin.close()
            finish(process)
    totals = {thread["pid"]: thread["total"] for thread in sear.report()["threads"]}
    assert totals.keys() == {one.pid, other.pid}
    assert all(85 * MS < total < 115 * MS + stolen() for total in totals.values()), totals
    assert 170 * MS < time_under(sear.folded(), "main") < 230 * MS + stolen()


@each_engine
def test_a_process_that_exits_while_samples_are_lost_keeps_its_time(sear, engine):
    with service() as target:
        with recording(sear, "--engine", engine, "-F", 4000, "-p", target.pid) as process:
            suspend(process)
            used = step(target, "first", 1000)
            target.stdin.close()
            target.wait()
            process.send_signal(signal.SIGCONT)
            finish(process)
    report = sear.report()
    assert report["quality"]["lost"] > 1000
    assert report["total"] > 0.9 * used


def test_a_command_sets_the_duration_and_is_not_recorded(sear, cpu_time):
    with service() as target:
        with recording(sear, "-p", target.pid, "--", workload(), "third", 50, "serve", 0, "exit", 6) as process:
            step(target, "first", 100)
            finish(process, status=6)
    stacks = sear.folded()
    assert time_under(stacks, "first") == cpu_time(100 * MS, rel=0.15) and time_under(stacks, "third") == 0


def test_an_idle_process_for_a_duration(sear):
    with service() as target:
        assert "never ran on a CPU" in sear("record", "-p", target.pid, "-d", "200ms").stderr


def test_an_ordinary_user_attaches_to_its_own_process(user_sear, cpu_time):
    with service(user_sear.copy_in(workload()), **user_sear.popen_options) as target:
        step(target, "read", 100)
        with recording(user_sear, "-p", target.pid, "--paused") as process:
            step(target, "read", 100)
            send_and_settle(process, signal.SIGUSR1)
            used = step(target, "read", 150) + step(target, "first", 150)
            detach(process)
    stacks = user_sear.folded()
    assert sum(stacks.values()) == cpu_time(used, rel=0.1)
    assert time_under(stacks, "first") == cpu_time(150 * MS, rel=0.2)


def check_2000_threads(sear, engine):
    """A thread's exit goes on after its events have ended, and takes the longer the more threads share their rings."""
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard_limit < 2100 * (3 * os.cpu_count() + 2):
        pytest.skip("the hard limit on descriptors is too low for this many CPUs")
    stolen = start_steal_meter()
    with service(sear.copy_in(workload()), **sear.popen_options) as target:
        step(target, "pool", 2000)
        with recording(sear, "--engine", engine, "-p", target.pid,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard_limit))) as process:
            used = step(target, "wake", 300)
            detach(process)
    report = sear.report("--limit", 0)
    assert sum(thread["total"] > 0 for thread in report["threads"]) > 1900
    assert 0.95 * used < report["total"] < 1.2 * used + stolen()


@each_engine
def test_2000_threads_under_a_low_soft_limit(sear, engine):
    check_2000_threads(sear, engine)


def test_2000_threads_of_an_ordinary_user(user_sear):
    check_2000_threads(user_sear, "perf")


@each_engine
def test_threads_born_during_the_attach_are_sampled_once(sear, engine):
    with service() as target:
        step(target, "pool", 0)
        step(target, "grow", 400)
        time.sleep(0.15)
        with recording(sear, "--engine", engine, "-p", target.pid) as process:
            wait_until(lambda: status_field(target.pid, "Threads") == "401", "the whole pool")
            step(target, "wake", 4000)
            detach(process)
    assert sum(thread["tid"] != target.pid for thread in sear.report("--limit", 0)["threads"]) == 400
    sampled = sear.report("--limit", 0, "--focus-call", "pool_member")["threads"]  # a host's pauses are [unsampled]
    assert sum(thread["total"] > 6.9 * MS for thread in sampled) < 8
    assert time_under(sear.folded(), "pool_member") > 400 * 2.5 * MS


def test_memory_stays_flat_while_processes_come_and_go(sear):
    if is_sanitized():
        pytest.skip("AddressSanitizer holds on to freed memory")
    with recording(sear, workload(), "serve", 0) as process:
        def resident_after(count):
            step(process, "brief-processes", count)
            step(process, "sleep", 1200)
            return int(status_field(process.pid, "RssAnon")) * 1024

        # A busy moment adds spare blocks to the queue, once. A leak shows in every stretch.
        sizes = [resident_after(3000), resident_after(7000)]
        if sizes[1] - sizes[0] >= 7000 * 600:
            sizes.append(resident_after(7000))
        assert sizes[-1] - sizes[-2] < 7000 * 600
        finish(process)


def test_a_process_that_is_gone(sear):
    child = subprocess.Popen(["true"])
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert f"process {child.pid}: it has exited" in sear("record", "-p", child.pid, status=1).stderr
    child.wait()
    assert "no such process" in sear("record", "-p", child.pid, status=1).stderr
    assert not list(sear.folder.iterdir())


def test_the_process_of_another_user(user_sear):
    if os.geteuid() != 0:
        pytest.skip("only root can start processes as two users")
    with service() as target:
        errors = user_sear("record", "-p", target.pid, status=1).stderr
    assert "belongs to another user" in errors and "sudo" in errors
