"""Recordings that end badly, or never begin."""

import fcntl
import os
import resource
import signal
import sys
import termios
import time

import pytest
from pytest import approx

from support.recording import (ENGINES, MS, finish, long_enough, recording, send_and_settle, step, suspend, time_under,
                               wait_until, workload)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("ending, number, status", [("exit", 42, 42), ("die", signal.SIGSEGV.value, 139),
                                                    ("die", signal.SIGKILL.value, 137)])
def test_the_target_fails(sear, cpu_time, engine, ending, number, status):
    length = long_enough(engine, 100)
    sear("record", "--engine", engine, workload(), "first", length, ending, number, status=status)
    assert time_under(sear.folded(), "first") == cpu_time(length * MS, rel=0.2)
    assert sear.report()["quality"]["finished"]


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGINT),
                                          (os.kill, signal.SIGTERM), (os.kill, signal.SIGHUP)])
def test_a_signal_ends_the_command_and_finishes_the_profile(sear, cpu_time, send, number):
    with recording(sear, workload(), "serve", 0) as process:
        step(process, "first", 100)
        send(process.pid, number)
        assert process.wait(60) == 128 + number
    assert time_under(sear.folded(), "first") == cpu_time(100 * MS, rel=0.2)
    assert sear.report()["quality"]["finished"]


def test_ctrl_c_on_a_terminal_reaches_the_command_once(sear):
    counter = ("import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [2]); print(flush=True); signal.sigwait([2]); "
               "print(signal.sigtimedwait([2], 0.5))")
    keyboard, terminal = os.openpty()
    with recording(sear, sys.executable, "-c", counter,
                   preexec_fn=lambda: fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        os.write(keyboard, b"\x03")
        time.sleep(0.1)
        process.send_signal(signal.SIGCONT)
        assert process.stdout.readline() == "None\n"
        finish(process)
    os.close(keyboard)
    os.close(terminal)


def test_a_second_interrupt_leaves_a_command_that_ignores_them(sear):
    with recording(sear, workload(), "serve", 0) as process:
        step(process, "ignore", signal.SIGINT.value)
        send_and_settle(process, signal.SIGINT)
        time.sleep(0.15)
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert step(process, "first", 1) > 0
    assert sear.report()["quality"]["finished"]


@pytest.mark.parametrize("engine", ENGINES)
def test_sear_is_killed(sear, cpu_time, engine):
    with recording(sear, "--engine", engine, workload(), "serve", 0) as process:
        used = step(process, "first", long_enough(engine, 200))
        wait_until(lambda: time_under(sear.folded(), "first") > 0.85 * used, "the samples and their names", seconds=10)
        process.kill()
        process.wait()
        assert step(process, "second", 20) > 0
    assert time_under(sear.folded(), "first") == cpu_time(used, rel=0.15)
    assert not sear.report()["quality"]["finished"]


def test_samples_that_are_lost_are_counted_and_their_time_kept(sear, cpu_time):
    with recording(sear, "--engine", "perf", workload(), "serve", 0) as process:
        suspend(process)
        used = step(process, "first", 500)
        process.send_signal(signal.SIGCONT)
        finish(process)
    report = sear.report()
    assert report["quality"]["lost"] > 200
    assert report["quality"]["lost"] + report["samples"] == approx(used / MS, rel=0.1)
    assert report["total"] == cpu_time(used, rel=0.1)


def test_mappings_are_read_again_after_a_loss(sear, cpu_time):
    script = f"read line; {workload()} map-code 6000 >&2; exec {workload()} sleep 0 serve 0"
    with recording(sear, "--engine", "perf", "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                   script) as process:
        suspend(process)
        process.stdin.write("\n")
        process.stdin.flush()
        process.stdout.readline()
        send_and_settle(process, signal.SIGCONT)
        step(process, "first", 200)
        assert "were lost" in finish(process)
    assert time_under(sear.folded(), "first") == cpu_time(200 * MS, rel=0.15)


def test_a_full_disk_at_the_start(sear):
    result = sear("record", "-o", "/dev/full", workload(), "first", 20, status=125)
    assert "/dev/full" in result.stderr and "No space left on device" in result.stderr
    assert int(result.stdout) >= 20 * MS


def test_a_file_that_can_grow_no_further(sear):
    with recording(sear, workload(), "serve", 0) as process:
        step(process, "first", 100)
        wait_until(lambda: time_under(sear.folded(), "first"), "the first samples")
        size = (sear.folder / "profile.sear").stat().st_size
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size + 10, size + 10))
        step(process, "second", 50)
        assert "profile.sear: File too large" in process.stderr.readline()
        assert step(process, "third", 10) > 0
        finish(process, status=125)
    assert time_under(sear.folded(), "first") > 0


@pytest.mark.parametrize("command, status, message", [
    ("no-such-program", 127, "cannot run no-such-program: command not found"),
    ("./absent", 127, "No such file"),
    ("./plain", 126, "Permission denied"),
    ("./our-script", 127, "interpreter was not found"),
    ("our-script", 127, "write ./our-script"),
    ("reprot", 127, "Did you mean `sear report`?"),
])
def test_a_command_that_cannot_run_leaves_the_earlier_profile(sear, command, status, message):
    (sear.folder / "profile.sear").write_text("earlier")
    (sear.folder / "plain").write_text("")
    (sear.folder / "our-script").write_text("#!/no/such/shell\n")
    (sear.folder / "our-script").chmod(0o755)
    assert message in sear(command, status=status).stderr
    assert (sear.folder / "profile.sear").read_text() == "earlier"
    assert sorted(path.name for path in sear.folder.iterdir()) == ["our-script", "plain", "profile.sear"]


@pytest.mark.parametrize("options, message", [
    (["-o", "absent/out.sear"], "absent/out.sear: No such file"),
    (["-o", "%x.sear"], "unknown field '%x'"),
    (["-o", "end%"], "unknown field '%'"),
    (["-e", "page-fault"], "Did you mean page-faults?"),
    (["-e", "faults,faults"], "named twice"),
    (["--engine", "turbo"], "unknown engine 'turbo'"),
    (["--label", "alone"], "expected KEY=VALUE"),
    (["-F", "0"], "-F"),
    (["-d", "0"], "above 0"),
    (["--delay", "5"], "unit"),
    (["-p", "12,x"], "'x' is not a process id"),
    (["-p", "1", "--cgroup", "x"], "cannot be combined"),
    (["--cgroup", "no/such/group"], "no such cgroup"),
])
def test_a_bad_request_does_not_run_the_command(sear, options, message):
    assert message in sear("record", *options, "touch", "ran", status=125).stderr
    assert not list(sear.folder.iterdir())


def test_nothing_to_record(sear):
    assert "nothing to record" in sear("record", status=2).stderr


def test_a_hardware_event_is_recorded_or_explained(sear):
    result = sear("record", "-e", "instructions", workload(), "first", 50, status=None)
    if result.returncode:
        assert result.returncode == 125 and "no hardware counter" in result.stderr
    else:
        assert time_under(sear.folded("--metric", "instructions"), "first") > 1_000_000


@pytest.mark.parametrize("options, reason", [
    (["-F", "1"], "too little to sample at 1 Hz"),
    (["--paused"], "paused throughout"),
    (["--delay", "1m"], "before the delay was over"),
    (["-e", "alignment-faults"], "alignment-faults did not occur"),
])
def test_a_run_without_samples_says_why(sear, options, reason):
    assert reason in sear("record", *options, "true").stderr
    assert reason in " ".join(sear("report").stdout.split())
