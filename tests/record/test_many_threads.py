"""Attaching to more threads than there are descriptors for."""

import os
import re
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from support.recording import (MS, PERF_ENGINES, detach, ended_afterwards, recording, send_and_settle, service,
                               start_steal_meter, step, suspend, switching_program, time_under, workload)
from support.waits import by_thread, waited

each_engine = pytest.mark.parametrize("engine", PERF_ENGINES)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may open events on whole CPUs")
CPUS = os.cpu_count()
THREADS = 400
OWN = 80 + 8 * CPUS


def limited_to(count):
    if count > resource.getrlimit(resource.RLIMIT_NOFILE)[1]:
        pytest.skip("the hard limit on descriptors is too low for this many CPUs")
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (min(count, 1024), count))}


@contextmanager
def pool_of(sear, threads):
    with service(sear.copy_in(workload()), **sear.popen_options) as target:
        step(target, "pool", threads)
        yield target


def check_5000_threads(sear, engine, limit):
    stolen = start_steal_meter()
    with pool_of(sear, 5000) as target:
        with recording(sear, "--engine", engine, "-p", target.pid, **limited_to(limit)) as process:
            used = step(target, "first", 300)
            in_pool = step(target, "wake", 100)
            detach(process)
    stacks = sear.folded()
    assert 0.85 * used < time_under(stacks, "first") < 1.15 * used + stolen()
    assert 0.95 * (used + in_pool) < sum(stacks.values()) < 1.2 * (used + in_pool) + stolen()


@needs_root
@each_engine
def test_root_takes_5000_threads_with_few_descriptors(sear, engine):
    check_5000_threads(sear, engine, 1024)


def test_a_user_takes_5000_threads_with_a_descriptor_for_each_cpu(user_sear):
    check_5000_threads(user_sear, "perf", 5000 * CPUS + OWN)


def record_a_life(sear, engine, limit):
    """The target works, starts a thread and a child, and sleeps, beside a stranger."""
    stranger = shutil.copy(workload(), sear.folder / "stranger")
    loop = f"while :; do {stranger} read 20 sleep 20; done"
    others = subprocess.Popen(["sh", "-c", loop], start_new_session=True, stdout=subprocess.DEVNULL)
    with ended_afterwards(others), pool_of(sear, THREADS) as target:
        with recording(sear, "--engine", engine, "-p", target.pid, **limited_to(limit)) as process:
            used = sum(step(target, name, 200) for name in ["first", "thread", "child"])
            began = time.monotonic_ns()
            step(target, "sleep", 300)
            slept = time.monotonic_ns() - began
            messages = " ".join(detach(process).split())
    assert "stranger" not in sear("convert", "--to", "firefox").stdout
    return used, slept, messages


def check_a_life(sear, cpu_time, engine, limit):
    used, slept, messages = record_a_life(sear, engine, limit)
    stacks = sear.folded()
    assert [time_under(stacks, name) for name in ["first", "second", "third"]] == [cpu_time(200 * MS, rel=0.15)] * 3
    assert sum(stacks.values()) == cpu_time(used, rel=0.1)
    assert time_under(stacks, "[truncated]") < 10 * MS
    return slept, messages


def assert_exact_waits(sear, slept):
    assert 299 * MS < time_under(waited(sear), "usleep") < slept
    assert set(by_thread(waited(sear))) == {"workload", "helper", "exe"}
    assert len(sear.report("--metric", "wait", "--limit", 0)["threads"]) > THREADS


@needs_root
@each_engine
def test_events_on_whole_cpus_follow_the_target_alone(sear, cpu_time, engine):
    slept, _ = check_a_life(sear, cpu_time, engine, 300 + OWN)
    assert_exact_waits(sear, slept)


@needs_root
@each_engine
def test_on_whole_cpus_a_child_whose_birth_was_lost_is_followed(sear, engine):
    """While sear is stopped, the first two programs fill the rings of switches and of mappings."""
    script = (f"read go; {switching_program()} thread 20000 >/dev/null; {workload()} map-code 6000; "
              f"{workload()} sleep 0 serve 0; :")
    target = subprocess.Popen(["taskset", "-c", str(min(os.sched_getaffinity(0))), "sh", "-c", script],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True)
    with ended_afterwards(target), pool_of(sear, THREADS) as crowd:
        with recording(sear, "--engine", engine, "-p", f"{target.pid},{crowd.pid}", **limited_to(300 + OWN)) as process:
            suspend(process)
            step(target, "go", 0)
            target.stdout.readline()
            send_and_settle(process, signal.SIGCONT)
            step(target, "second", 300)
            step(target, "first", 200)
            step(target, "sleep", 200)
            messages = " ".join(detach(process).split())
    assert "mappings and exits were lost" in messages and "context switches were lost" in messages
    assert time_under(sear.folded(), "first") > 160 * MS
    assert time_under(waited(sear), "usleep") > 199 * MS


@needs_root
def test_events_on_whole_cpus_leave_the_records_of_perf_as_they_are(sear):
    with pool_of(sear, THREADS) as target, recording(sear, "-p", target.pid, **limited_to(300 + OWN)) as process:
        subprocess.run(["perf", "record", "-q", "-B", "-N", "-e", "cpu-clock", "true"], cwd=sear.folder, check=True)
        detach(process)
    shown = subprocess.run(["perf", "script", "--show-mmap-events"], cwd=sear.folder, capture_output=True, text=True)
    assert shown.returncode == 0 and re.search(r"MMAP2 .* \w+:\w+ \d+ \d+\]: r-xp .*/true", shown.stdout), shown


def test_two_descriptors_for_each_thread_and_cpu_keep_exact_waits(user_sear, cpu_time):
    slept, messages = check_a_life(user_sear, cpu_time, "perf", 2 * THREADS * CPUS + OWN)
    assert "left out" not in messages
    assert_exact_waits(user_sear, slept)


def test_with_one_the_limit_for_waits_is_named(user_sear, cpu_time):
    _, messages = check_a_life(user_sear, cpu_time, "perf", THREADS * CPUS + OWN)
    assert re.search(r"Waits are left out: 401 threads on \d+ CPUs need [\d,.k]+ descriptors", messages), messages
    assert "wait" not in [metric["name"] for metric in user_sear.report()["metrics"]]


def test_with_fewer_the_limit_that_is_named_is_enough(user_sear):
    with pool_of(user_sear, THREADS) as target:
        refusal = user_sear("record", "-p", target.pid, "-d", "100ms", status=1, **limited_to(THREADS)).stderr
        needed = int(re.search(r"prlimit --nofile=(\d+)", refusal)[1])
        assert needed <= THREADS * CPUS + OWN
        with recording(user_sear, "-p", target.pid, **limited_to(needed)) as process:
            step(target, "first", 100)
            detach(process)
    assert time_under(user_sear.folded(), "first") > 80 * MS


def test_a_program_that_starts_during_a_pause_has_names(user_sear):
    """The one event of each thread tells of no mappings meanwhile."""
    program = user_sear.copy_in(workload())
    target = subprocess.Popen(["sh", "-c", f"read go; exec {program} sleep 0 serve 0"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, text=True, start_new_session=True, **user_sear.popen_options)
    with ended_afterwards(target), pool_of(user_sear, THREADS) as crowd:
        with recording(user_sear, "--paused", "-p", f"{target.pid},{crowd.pid}",
                       **limited_to(THREADS * CPUS + OWN)) as process:
            step(target, "go", 0)
            send_and_settle(process, signal.SIGUSR1)
            step(target, "first", 200)
            detach(process)
    assert time_under(user_sear.folded(), "first") > 170 * MS


@needs_root
def test_trace_takes_them_too(sear):
    with pool_of(sear, THREADS) as target:
        result = sear("trace", "-p", target.pid, "--", "sh", "-c", f"echo sleep 1 > /proc/{target.pid}/fd/0; sleep 0.3",
                      **limited_to(300 + OWN))
    assert "clock_nanosleep" in result.stdout + result.stderr
