"""Recording a launched command: where its time goes, and that it runs as it would without us."""

import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from support.harness import NOBODY, ordinary_users_sear
from support.recording import (ENGINES, MS, PERF_ENGINES, detach, ended_afterwards, finish, long_enough, recording,
                               send_and_settle, settle, start_steal_meter, step, time_under, wait_until, workload)


def record_steps(sear, engine, *steps, **options):
    """The folded stacks, and the CPU time that the workload itself measured."""
    result = sear("record", "--engine", engine, sear.copy_in(workload()), *steps, **options)
    return sear.folded(), sum(map(int, result.stdout.split()))


def kernel_is_hidden_from_users():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) == 2


@pytest.mark.parametrize("engine", ENGINES)
def test_known_split(sear, cpu_time, engine):
    """On one CPU, so that the host of a virtual machine cannot hold up sear alone, and make it lose samples."""
    cpu, tenth = max(os.sched_getaffinity(0)), long_enough(engine, 100)
    stacks, used = record_steps(sear, engine, "first", 6 * tenth, "second", 3 * tenth, "third", tenth,
                                preexec_fn=lambda: os.sched_setaffinity(0, [cpu]))
    total = sum(stacks.values())
    for name, share in [("first", 0.6), ("second", 0.3), ("third", 0.1)]:
        assert time_under(stacks, name) / total == approx(share, abs=0.03)
    assert total - time_under(stacks, "[unsampled]") == cpu_time(used, rel=0.05)
    assert all(frames[:2] == ("workload", "_start") and "main" in frames for frames in stacks if "first" in frames)
    quality = sear.report()["quality"]
    assert (quality["engine"], quality["finished"], quality["lost"]) == (engine, True, 0)


@pytest.mark.parametrize("engine", ENGINES)
def test_threads_and_children_are_followed(sear, cpu_time, engine):
    length = long_enough(engine, 200)
    stacks, used = record_steps(sear, engine, "thread", length, "child", length)
    assert time_under(stacks, "helper") == cpu_time(length * MS, rel=0.15)
    assert time_under(stacks, "third") == cpu_time(length * MS, rel=0.15)
    assert sum(stacks.values()) == cpu_time(used, rel=0.1)
    assert len({thread["pid"] for thread in sear.report()["threads"] if thread["total"]}) == 2


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_exec_from_a_second_thread_counts_once(sear, cpu_time, engine):
    stacks, _ = record_steps(sear, engine, "exec-from-thread", 150)
    assert 75 * MS < time_under(stacks, "second") < 175 * MS  # a host's pause leaves some of it unsampled
    assert sum(stacks.values()) == cpu_time(300 * MS, rel=0.15)


def test_exec_from_a_second_thread_counts_once_on_the_timer(sear):
    stacks, _ = record_steps(sear, "timer", "exec-from-thread", 450)
    assert sum(stacks.values()) == approx(900 * MS, rel=0.1)


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_threads_shorter_than_a_period_are_counted(sear, engine):
    stolen = start_steal_meter()
    stacks, used = record_steps(sear, engine, "brief-threads", 800)
    assert 0.75 * used < sum(stacks.values()) < 1.25 * used + stolen()


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_short_processes_are_counted_with_their_exits(sear, engine):
    stolen = start_steal_meter()
    stacks, used = record_steps(sear, engine, "brief-processes", 400)
    assert 0.97 * used < sum(stacks.values()) < 1.3 * used + stolen()


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_kernel_time_has_stacks_for_root(sear, cpu_time, engine):
    if os.geteuid() != 0:
        pytest.skip("only root may sample the kernel")
    stacks, used = record_steps(sear, engine, "read", 300)
    assert time_under(stacks, "read_zeros") == cpu_time(used, rel=0.1)
    assert time_under(stacks, "vfs_read") > 0.8 * used
    assert sear.report()["quality"]["kernel"]


def test_kernel_time_is_unsampled_for_an_ordinary_user(user_sear):
    if not kernel_is_hidden_from_users():
        pytest.skip("needs perf_event_paranoid 2")
    stolen = start_steal_meter()
    stacks, used = record_steps(user_sear, "perf", "read", 300, "thread", 100)
    assert 255 * MS < stacks["workload", "[unsampled]"] < 345 * MS + stolen()
    assert 0.9 * used < sum(stacks.values()) < 1.1 * used + stolen()
    assert not user_sear.report()["quality"]["kernel"]


def test_little_locked_memory():
    """As a user of its own, since the tests that run beside it would use up the allowance of theirs."""
    if not kernel_is_hidden_from_users():
        pytest.skip("needs perf_event_paranoid 2")
    with ordinary_users_sear(NOBODY - 1) as sear:
        result = sear("record", "--engine", "perf", sear.copy_in(workload()), "first", 400,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
        stacks = sear.folded()
    assert "so 64 KiB of each stack is copied, only 500 times a second" in result.stderr
    assert time_under(stacks, "main") > 0.8 * 400 * MS
    assert time_under(stacks, "[truncated]") < 10 * MS


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_rate(sear, engine):
    sear("record", "--engine", engine, "-F", 200, "-g", "--call-graph", "dwarf", workload(), "first", 300)
    assert sear.report()["samples"] == approx(60, rel=0.2)


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_each_event_is_a_metric(sear, cpu_time, engine):
    """The burst of faults fits a ring, however late the recorder is. Each CPU counts towards a period of its own."""
    sear("record", "--engine", engine, "-e", "page-faults/period=250/,task-clock",
         workload(), "touch", 5000, "first", 200)
    report = sear.report()
    assert report["metric"] == {"name": "page-faults/period=250/", "unit": "count"}
    assert report["samples"] == approx(20, abs=3)
    assert time_under(sear.folded(), "touch_pages") == approx(5000, abs=750)
    for metric in ["task-clock", "cpu"]:
        assert time_under(sear.folded("--metric", metric), "first") == cpu_time(200 * MS, rel=0.15)


@pytest.mark.parametrize("engine", PERF_ENGINES)
@pytest.mark.parametrize("pages", [0, 1000, 60000])
def test_an_event_by_frequency_adds_up_to_its_count(sear, engine, pages):
    """The kernel's periods overshoot by thousands. A program takes about a hundred faults to start."""
    sear("record", "--engine", engine, "-e", "faults", workload(), "touch", pages)
    assert pages < sum(sear.folded("--metric", "faults").values()) < pages + 200


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_an_attached_event_by_frequency_goes_to_its_code(sear, engine):
    target = subprocess.Popen([workload(), "serve", "0"], text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              start_new_session=True)
    with ended_afterwards(target):
        step(target, "touch", 1)
        with recording(sear, "--engine", engine, "-e", "faults", "-p", target.pid) as process:
            for _ in range(10):
                step(target, "touch", 40000)
            detach(process)
    stacks = sear.folded("--metric", "faults")
    assert time_under(stacks, "touch_pages") > 200_000
    assert time_under(stacks, "touch_pages") + time_under(stacks, "[unsampled]") == approx(400_000, abs=20)


@pytest.mark.parametrize("engine", ENGINES)
def test_pausing(sear, cpu_time, engine):
    with recording(sear, "--engine", engine, "--paused", workload(), "serve", 0) as process:
        step(process, "first", 100)
        send_and_settle(process, signal.SIGUSR1)
        used = step(process, "thread", 200)
        send_and_settle(process, signal.SIGUSR1)
        step(process, "child", 100)
        finish(process)
    stacks = sear.folded()
    assert time_under(stacks, "first") == time_under(stacks, "third") == 0
    assert sum(stacks.values()) == cpu_time(used, rel=0.15)


@pytest.mark.parametrize("engine", ENGINES)
def test_delay_and_duration(sear, cpu_time, engine):
    with recording(sear, "--engine", engine, "--delay", "700ms", "-d", "1500ms",
                   workload(), "first", 20, "serve", 0, "exit", 5) as process:
        time.sleep(0.7)
        process.stdout.readline()
        settle(process)
        used = step(process, "second", 50)
        wait_until(lambda: sear.report()["quality"]["finished"], "the end of the recording")
        assert step(process, "third", 20) > 0
        finish(process, status=5)
    stacks = sear.folded()
    assert time_under(stacks, "first") == time_under(stacks, "third") == 0
    assert sum(stacks.values()) == cpu_time(used, rel=0.3)
    assert sear.report()["run"]["elapsed"] >= 2200 * MS


def test_the_command_inherits_what_it_would_without_us(sear):
    def prepare():
        resource.setrlimit(resource.RLIMIT_NOFILE, (500, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    for command in [["grep", "^Sig[BI]", "/proc/self/status"], ["cat", "/proc/self/limits", "-"],
                    ["ls", "/proc/self/fd"], ["env"]]:
        options = {"input": "from stdin\n", "preexec_fn": prepare, "env": dict(os.environ)}
        alone = subprocess.run(command, text=True, capture_output=True, **options)
        recorded = sear("record", "--engine", "perf", "-q", *command, **options)
        # Any command may have zones, so it gets a variable and a descriptor for them.
        output = re.sub(r"^(SEAR_ZONES=.*|900)\n", "", recorded.stdout, flags=re.M)
        assert (output, recorded.stderr) == (alone.stdout, "")


def test_status_survives_an_ignored_sigchld(sear):
    sear("record", workload(), "exit", 9, status=9, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))


def test_the_earlier_profile_is_kept(sear):
    sear("record", workload(), "first", 30)
    earlier = (sear.folder / "profile.sear").read_bytes()
    sear("record", "true")
    assert (sear.folder / "profile.sear.old").read_bytes() == earlier
    assert sorted(path.name for path in sear.folder.iterdir()) == ["profile.sear", "profile.sear.old"]


def test_output_name_and_labels(sear):
    result = sear("record", "-o", "%h-%r-%p-100%%.sear", "--label", "build=night", "sh", "-c",
                  f"echo $$; exec {workload()} first 30", env={"PMI_RANK": "7"})
    name = f"{socket.gethostname()}-7-{result.stdout.split()[0]}-100%.sear"
    assert sear.report(name, "--where", "build=night", "--where", "rank=7")["total"] > 0


def test_output_to_a_pipe(sear):
    profile = sear("record", "-o", "-", workload(), "first", 50, text=False).stdout
    assert b";first" in sear("convert", "-", input=profile, text=False).stdout
    assert not list(sear.folder.iterdir())


@pytest.mark.parametrize("option, embedded", [((), True), (("--no-source",), False)])
def test_source_is_embedded_unless_refused(sear, option, embedded):
    source = shutil.copy(Path(__file__).parent / "programs/workload.c", sear.folder)
    subprocess.run(["gcc", "-O2", "-g", "-pthread", source, "-o", sear.folder / "gone"], check=True)
    sear("record", *option, "./gone", "first", 60)
    os.unlink(source)
    os.unlink(sear.folder / "gone")
    assert ("spin(milliseconds * 1000, 1000001)" in sear("annotate", "first").stdout) == embedded


def test_the_bare_form(sear):
    result = sear("-o", "run.sear", workload(), "first", 100, "exit", 3, status=3)
    assert len(result.stdout.split()) == 1
    for part in ["workload", "exit 3", "spin", "run.sear", "run.html"]:
        assert part in result.stderr
    assert (sear.folder / "run.html").read_text().lower().startswith("<!doctype html")


def test_the_bare_form_makes_no_page_beside_a_device(sear):
    assert "spin" in sear("-o", "/dev/null", workload(), "first", 50).stderr
    assert not list(sear.folder.iterdir()) and not Path("/dev/null.html").exists()


def test_the_bare_form_suggests_a_subcommand(sear):
    assert "Did you mean `sear report`?" in sear("reprot", status=127).stderr
    assert "Did you mean" not in sear("./reprot", status=127).stderr


def test_the_bare_form_gives_the_summary_though_the_page_cannot_be_written(sear):
    (sear.folder / "profile.html").mkdir()
    errors = sear(workload(), "first", 50, status=125).stderr
    assert "whole stacks" in errors and "profile.html: Is a directory" in errors
