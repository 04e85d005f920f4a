"""Programs that switch often: the kernel need not restart their sampling, and their time stays right."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.harness import ordinary_users_sear
from support.recording import (MS, PERF_ENGINES, detach, ended_afterwards, finish, recording, send_and_settle, service,
                               start_steal_meter, step, suspend, switching_program, time_under, workload)

each_engine = pytest.mark.parametrize("engine", PERF_ENGINES)
needs_whole_cpus = pytest.mark.skipif(os.geteuid() != 0, reason="only root may open events on whole CPUs")
ROUNDS = 50_000


@pytest.fixture(params=["own", "ordinary"])
def anyones_sear(request, sear, engine):
    if request.param == "own":
        yield sear
    elif engine == "bpf":
        pytest.skip("an ordinary user has no bpf engine")
    else:
        with ordinary_users_sear() as copy:
            yield copy


@contextmanager
def held_ping_pong(sear):
    process = subprocess.Popen([sear.copy_in(switching_program()), "thread", str(ROUNDS), "held"], text=True,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True,
                               **sear.popen_options)
    with ended_afterwards(process):
        process.stdout.readline()
        yield process


def record_attached_ping_pong(sear, *options):
    """What the program printed."""
    with held_ping_pong(sear) as target, recording(sear, *options, "-p", target.pid) as process:
        print(file=target.stdin, flush=True)
        output = target.stdout.readline()
        detach(process)
    return output


def assert_each_side_has_its_time(sear, output, stolen_ns):
    """Starting and ending add a little to what the program measured. A partner that ran for a period or two may have
    no time, and so no row, if the asker's samples have covered it."""
    threads = [thread for thread in sear.report()["threads"] if thread["name"] == "switches"]
    assert len(threads) <= 2
    for is_asker, measured in zip([True, False], map(int, output.split()[1:])):
        total = sum(thread["total"] for thread in threads if (thread["tid"] == thread["pid"]) == is_asker)
        assert measured - 12 * MS < total < measured + 12 * MS + stolen_ns


@each_engine
@pytest.mark.parametrize("partner", ["thread", "child", "program"])
def test_a_commands_threads_trade_their_events(anyones_sear, engine, partner):
    """No partner takes as many faults as a period. It gets samples only if it goes on with the asker's counter."""
    sear = anyones_sear
    sear("record", "--engine", engine, "-e", "page-faults/period=1000/",
         sear.copy_in(switching_program()), partner, 700, "faults")
    assert time_under(sear.folded(), "answer") > 0


@each_engine
@pytest.mark.parametrize("words", [[ROUNDS], [40, "naps"]], ids=["always", "at-times"])
def test_threads_that_trade_their_events_keep_their_own_time(anyones_sear, engine, words):
    sear, stolen = anyones_sear, start_steal_meter()
    output = sear("record", "--engine", engine, sear.copy_in(switching_program()), "thread", *words).stdout
    assert_each_side_has_its_time(sear, output, stolen())


@each_engine
def test_so_do_those_of_a_program_that_an_attached_process_starts(anyones_sear, engine):
    sear, stolen = anyones_sear, start_steal_meter()
    script = f"read go; {sear.copy_in(switching_program())} thread 40 naps; echo; read go"
    target = subprocess.Popen(["sh", "-c", script], text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              start_new_session=True, **sear.popen_options)
    with ended_afterwards(target), recording(sear, "--engine", engine, "-p", target.pid) as process:
        print(file=target.stdin, flush=True)
        output = target.stdout.readline() + target.stdout.readline()
        detach(process)
    assert_each_side_has_its_time(sear, output, stolen())


@each_engine
def test_attached_threads_keep_their_own_time(anyones_sear, engine):
    stolen = start_steal_meter()
    output = record_attached_ping_pong(anyones_sear, "--engine", engine)
    assert_each_side_has_its_time(anyones_sear, output, stolen())


@each_engine
def test_an_exec_during_a_pause_does_not_resume(sear, engine):
    with recording(sear, "--engine", engine, workload(), "serve", 0) as process:
        step(process, "first", 50)
        send_and_settle(process, signal.SIGUSR1)
        step(process, "child", 100)
        finish(process)
    stacks = sear.folded()
    assert time_under(stacks, "first") > 0 and time_under(stacks, "third") == 0


@each_engine
def test_the_command_is_our_child_and_does_not_see_its_parent_die(sear, engine):
    process = sear.start("record", "--engine", engine, "setpriv", "--pdeathsig", "KILL", "sh", "-c",
                         "sleep 0.3; echo $PPID")
    assert (int(process.communicate()[0]), process.returncode) == (process.pid, 0)


@each_engine
def test_nothing_from_before_the_exec_is_recorded(sear, engine):
    """The search through a long PATH takes several periods."""
    sear("record", "--engine", engine, "-F", 4000, "workload", "first", 20,
         env={"PATH": "/no/a:" * 15_000 + str(workload().parent)})
    for metric in ["cpu", "wall"]:
        stacks = sear.folded("--metric", metric)
        assert {frames[0] for frames in stacks} == {"workload"}
        assert not any("execvpe" in frame for frames in stacks for frame in frames)


def test_the_summary_states_the_cost_of_switches_on_attached_threads(sear):
    """A clock with a period stays on the threads, for root too."""
    record_attached_ping_pong(sear, "-e", "cpu-clock/period=1000000/")
    found = re.search(r"at ([\d,]+) context switches .* of the CPU time", " ".join(sear("report").stdout.split()))
    assert found and 2000 <= int(found[1].replace(",", "")) < 5 * ROUNDS


@needs_whole_cpus
@each_engine
def test_a_clock_on_whole_cpus_has_no_such_cost(sear, engine):
    record_attached_ping_pong(sear, "--engine", engine, "-e", "cpu-clock")
    assert "stopped and started" not in " ".join(sear("report").stdout.split())


def test_a_target_that_seldom_switches_has_no_such_note(user_sear):
    with service(user_sear.copy_in(workload()), **user_sear.popen_options) as target:
        with recording(user_sear, "-p", target.pid) as process:
            step(target, "first", 200)
            detach(process)
    assert "stopped and started" not in " ".join(user_sear("report").stdout.split())


@needs_whole_cpus
@each_engine
def test_a_clock_on_whole_cpus_samples_threads_shorter_than_its_period(sear, engine):
    """A timer of their own would never fire. No thread gets a whole period for its one sample."""
    stolen = start_steal_meter()
    with service() as target:
        step(target, "pool", 300)
        with recording(sear, "--engine", engine, "-F", 200, "-e", "cpu-clock", "-p", target.pid) as process:
            step(target, "wake", 1000)
            detach(process)
    assert time_under(sear.folded("--metric", "cpu"), "pool_member") > 10 * MS
    members = [thread["total"] for thread in sear.report("--metric", "cpu", "--limit", 0)["threads"]
               if thread["tid"] != target.pid]
    assert len(members) == 300 and sum(0.9 * MS < total < 4 * MS + stolen() for total in members) > 280


@contextmanager
def busy_stranger(sear, cpu):
    program = shutil.copy(workload(), sear.folder / "stranger")
    with ended_afterwards(subprocess.Popen(["taskset", "-c", str(cpu), program, "read", "600000"],
                                           start_new_session=True)) as process:
        yield process


def assert_no_trace_of_the_stranger(sear):
    assert "stranger" not in sear("convert", "--to", "firefox").stdout
    assert time_under(sear.folded("--metric", "cpu"), "read_zeros") == 0


@needs_whole_cpus
@each_engine
def test_other_processes_on_the_same_cpu_stay_out(sear, cpu_time, engine):
    cpu = min(os.sched_getaffinity(0))
    with busy_stranger(sear, cpu), service(preexec_fn=lambda: os.sched_setaffinity(0, [cpu])) as target:
        with recording(sear, "--engine", engine, "-e", "cpu-clock", "-p", target.pid) as process:
            used = step(target, "first", 200) + step(target, "thread", 200) + step(target, "child", 200)
            detach(process)
    assert_no_trace_of_the_stranger(sear)
    stacks = sear.folded("--metric", "cpu")
    assert [time_under(stacks, name) for name in ["first", "second", "third"]] == [cpu_time(200 * MS, rel=0.15)] * 3
    assert sum(stacks.values()) == cpu_time(used, rel=0.1)


@needs_whole_cpus
@each_engine
def test_a_child_whose_birth_was_lost_is_sampled_and_an_older_one_is_not(sear, engine):
    cpu = min(os.sched_getaffinity(0))
    stranger = shutil.copy(workload(), sear.folder / "stranger")
    script = f"$OLDER read 600000 & echo; read go; {workload()} map-code 6000; {workload()} sleep 0 serve 0; :"
    target = subprocess.Popen(["taskset", "-c", str(cpu), "sh", "-c", script], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, text=True, start_new_session=True,
                              env={**os.environ, "OLDER": stranger})
    with ended_afterwards(target):
        target.stdout.readline()
        with recording(sear, "--engine", engine, "-e", "cpu-clock", "-p", target.pid) as process:
            suspend(process)
            print(file=target.stdin, flush=True)
            target.stdout.readline()
            target.stdout.readline()
            send_and_settle(process, signal.SIGCONT)
            step(target, "first", 200)
            assert "mappings and exits were lost" in detach(process)
    assert_no_trace_of_the_stranger(sear)
    assert time_under(sear.folded("--metric", "cpu"), "first") > 120 * MS


@pytest.mark.skipif(os.geteuid() != 0, reason="an ordinary user may lock too little memory for more rings")
@each_engine
def test_many_threads_are_spread_over_more_rings(sear, engine):
    """At each exit, the kernel walks through the events of all the threads that share a ring."""
    def count_rings(threads):
        with service() as target:
            step(target, "pool", threads)
            with recording(sear, "--engine", engine, "-p", target.pid) as process:
                count = Path(f"/proc/{process.pid}/maps").read_text().count("[perf_event]")
                detach(process)
        (sear.folder / "profile.sear").unlink()
        return count

    assert count_rings(300) > count_rings(1)
