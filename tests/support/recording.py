"""What the tests of recording share: a program with known work, and ways to steer it while sear watches."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from support.harness import compile_program

# Those that are built on perf events can attach, and sample other events.
PERF_ENGINES = ["bpf", "perf"]
ENGINES = [*PERF_ENGINES, "timer"]

MS = 1_000_000


def workload():
    return compile_program("record/programs/workload.c")


def switching_program():
    return compile_program("record/programs/switches.c")


def long_enough(engine, milliseconds):
    """The timer charges time at the next tick that finds the thread running, which on a busy machine can be 30 ms of
    its CPU time later. So it gets more work, for the same relative margin."""
    return milliseconds * 3 if engine == "timer" else milliseconds


def start_steal_meter():
    """Returns a function that gives the time that a hypervisor has taken from this machine's CPUs since. Perf's clocks
    count that time and a thread's own does not, so a figure from the former may be higher by as much."""
    def total():
        return int(Path("/proc/stat").read_text().split()[8]) * 1000 * MS // os.sysconf("SC_CLK_TCK")

    before = total()
    return lambda: total() - before


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.02)


def time_under(stacks, frame):
    return sum(value for frames, value in stacks.items() if frame in frames)


def status_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{name}:"))


def is_polling(process):
    return "poll" in Path(f"/proc/{process.pid}/wchan").read_text()


def settle(process):
    """Returns once sear has gone round its loop, and so has acted on all that happened before."""
    sleeps = int(status_field(process.pid, "voluntary_ctxt_switches"))
    wait_until(lambda: int(status_field(process.pid, "voluntary_ctxt_switches")) > sleeps + 2, "sear to act")
    wait_until(lambda: is_polling(process), "sear to rest")


def send_and_settle(process, number):
    process.send_signal(number)
    wait_until(lambda: not int(status_field(process.pid, "ShdPnd"), 16) >> (number - 1) & 1, "the signal to be read")
    settle(process)


def suspend(process):
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_field(process.pid, "State") == "T", "the process to stop")


def step(process, name, number):
    """Has a serving workload do one step, and returns the CPU time that it took."""
    process.stdin.write(f"{name} {number}\n")
    process.stdin.flush()
    return int(process.stdout.readline())


@contextmanager
def ended_afterwards(process):
    """Kills the group of a process that was started with start_new_session, so that a failed test leaves nothing."""
    try:
        yield process
    finally:
        try:
            os.killpg(process.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        process.wait()


@contextmanager
def service(program=None, **options):
    """A serving workload that sear did not start."""
    process = subprocess.Popen([program or workload(), "serve", "0"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                               text=True, start_new_session=True, **options)
    with ended_afterwards(process):
        step(process, "sleep", 0)
        yield process


@contextmanager
def recording(sear, *arguments, **options):
    """`sear record ARGUMENTS`, from the moment that it has begun."""
    process = sear.start("record", *arguments, stdin=subprocess.PIPE, start_new_session=True, **options)
    with ended_afterwards(process):
        wait_until(lambda: (sear.folder / "profile.sear").exists() or process.poll() is not None, "the recording")
        yield process


def finish(process, status=0):
    """Closes sear's stdin, which ends a workload that it launched, waits, and returns its messages."""
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == status and "Sanitizer" not in errors, f"status {process.returncode}\n{errors}"
    return errors


def detach(process):
    process.send_signal(signal.SIGINT)
    return finish(process)
