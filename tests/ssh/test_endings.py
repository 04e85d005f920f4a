"""Signals, the terminal and a lost connection, as docs/recording.md and docs/ssh.md have them."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from sshd import HOST
from support.recording import finish, recording, service, status_field, step, time_under, wait_until, workload

# It and its child each await an interrupt. After a line of input, it tells whether another has come.
COUNTER = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
is_child = not os.fork()
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
if is_child:
    sys.exit(print("child interrupted"))
os.wait()
print("got", input(), "and", len(signal.sigpending() & {signal.SIGINT}), "more")
sys.exit(7)
"""

# It leaves its group, as timeout(1) does. A hang-up stays pending.
LONER = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
os.setpgid(0, 0)
print(os.getpid(), flush=True)
signal.pause()
"""


def has_samples_of(sear, function):
    return f";{function}" in sear("convert", "--to", "folded", status=None).stdout


def ssh_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def sears_on(host):
    return [pid for pid, name in host.processes().items() if name == "sear"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_our_group_reaches_the_command_and_spares_ssh(sear, host, number):
    with recording(sear, "--ssh", HOST, workload(), "serve", 0) as process:
        step(process, "first", 30)
        os.killpg(process.pid, number)
        process.wait(60)
        finish(process, 128 + number)
    assert sear.report()["quality"]["finished"] and time_under(sear.folded(), "first")


def test_an_interrupt_leaves_a_running_target(sear, host):
    with service() as target, recording(sear, "--ssh", HOST, "-p", target.pid) as process:
        step(target, "first", 30)
        process.send_signal(signal.SIGINT)
        finish(process)
        assert step(target, "sleep", 0) >= 0 and time_under(sear.folded(), "first")


def test_sigusr1_resumes(sear, host):
    with recording(sear, "--ssh", HOST, "--paused", workload(), "serve", 0) as process:
        step(process, "first", 30)
        process.send_signal(signal.SIGUSR1)
        wait_until(lambda: step(process, "second", 30) and has_samples_of(sear, "second"), "samples")
        finish(process)
    assert not has_samples_of(sear, "first")


def test_control_c_reaches_the_whole_job_once(sear, host, terminal):
    terminal.start("record", "--ssh", HOST, "/usr/bin/python3", "-c", COUNTER).expect("ready\nready")
    terminal.press("C-c").expect("child interrupted")
    terminal.press("typed", "Enter")
    assert "got typed and 0 more" in terminal.finish(7) and sear.report()["quality"]["finished"]


def test_control_c_twice_leaves_the_command_running(sear, host, terminal):
    script = "trap 'echo interrupted' INT; sleep 600 & echo ready; while :; do wait; done"
    terminal.start("record", "--ssh", HOST, "sh", "-c", script).expect("ready")
    terminal.press("C-c").expect("interrupted")
    time.sleep(0.15)
    terminal.press("C-c")
    terminal.finish(130)
    assert "the command runs on" in terminal.errors() and sear.report()["quality"]["finished"]
    assert "sleep" in host.processes().values() and not sears_on(host)


@pytest.mark.parametrize("key, status", [("Enter", 0), ("C-c", 130)])
def test_ssh_can_prompt(sear, host, terminal, key, status):
    subprocess.run(["ssh-keygen", "-q", "-p", "-a", "1", "-P", "", "-N", "sesame", "-f", host.folder / "key"],
                   check=True, capture_output=True)
    terminal.start("record", "--ssh", HOST, "sh", "-c", "echo ready; read line; echo got $line").expect("passphrase")
    terminal.press("sesame", key)
    if not status:
        terminal.expect("ready")
        terminal.press("typed", "Enter").expect("got typed")
    assert "sesame" not in terminal.finish(status) and (sear.folder / "profile.sear").exists() == (not status)


def test_a_signal_while_connecting_ends_ssh(sear, host):
    host.on_login("cat >/dev/null; exit")
    process = sear.start("record", "--ssh", HOST, "true")
    wait_until(host.logins, "the login")
    ssh = ssh_of(process)
    process.terminate()
    finish(process, 128 + signal.SIGTERM)
    assert not Path(f"/proc/{ssh}").exists() and not [*sear.folder.iterdir()]


@pytest.mark.parametrize("victim, status, message", [
    ("ssh", 125, "lost the connection"), ("sshd", 125, "lost the connection"), ("sear", -9, ""),
    ("recorder", 125, "ended unexpectedly, with status 137")])
def test_a_cut_keeps_the_profile_and_ends_sear_there(sear, host, victim, status, message):
    script = f"trap 'touch hung-up; exit' HUP; {workload()} first 60000 & wait"
    with recording(sear, "--ssh", HOST, "sh", "-c", script) as process:
        wait_until(lambda: has_samples_of(sear, "first"), "samples")
        (recorder,) = [pid for pid in sears_on(host) if int(status_field(pid, "PPid")) in sears_on(host)]
        os.kill({"ssh": ssh_of(process), "sshd": host.logins()[0], "sear": process.pid, "recorder": recorder}[victim],
                signal.SIGKILL)
        errors = finish(process, status)
    assert message in errors and ("is in profile.sear" in errors) == (victim != "sear")
    assert not sear.report()["quality"]["finished"] and has_samples_of(sear, "first")
    if victim == "recorder":
        wait_until(lambda: not sears_on(host), "sear to end there")
        assert "workload" in host.processes().values()
    else:
        wait_until(lambda: not host.processes(), "all to end there")
        assert [path.name for path in host.files()][1:] == ["hung-up"]


@pytest.mark.parametrize("target", ["attached", "nohup"])
def test_a_cut_spares_a_running_target_and_a_command_under_nohup(sear, host, target):
    with service() as running:
        arguments = ["-p", running.pid] if target == "attached" else ["sleep", 600]
        with recording(sear, "--ssh", HOST, *arguments,
                       preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
            os.kill(ssh_of(process), signal.SIGKILL)
            finish(process, 1 if target == "attached" else 125)
        wait_until(lambda: not sears_on(host), "sear to end there")
        assert step(running, "first", 1) and ("sleep" in host.processes().values()) == (target == "nohup")


@pytest.mark.parametrize("hangup", [signal.SIG_DFL, signal.SIG_IGN], ids=["plain", "nohup"])
def test_a_cut_hangs_up_a_command_in_a_group_of_its_own_unless_under_nohup(sear, host, hangup):
    with recording(sear, "--ssh", HOST, "/usr/bin/python3", "-c", LONER,
                   preexec_fn=lambda: signal.signal(signal.SIGHUP, hangup)) as process:
        command = int(process.stdout.readline())
        os.kill(ssh_of(process), signal.SIGKILL)
        finish(process, 125)
    wait_until(lambda: not sears_on(host), "sear to end there")
    assert int(status_field(command, "ShdPnd"), 16) >> (signal.SIGHUP - 1) & 1 == (hangup == signal.SIG_DFL)


def test_control_c_twice_gives_up_on_a_silent_host(sear, host):
    with recording(sear, "--ssh", HOST, "sleep", 600) as process:
        os.kill(host.logins()[0], signal.SIGSTOP)
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.3)
        os.kill(host.logins()[0], signal.SIGCONT)
        assert "does not answer" in finish(process, 130)
    wait_until(lambda: not host.processes(), "all to end there")


def test_a_full_disk_ends_the_recording_and_not_the_command(sear, host):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with recording(sear, "--ssh", HOST, workload(), "serve", 0, preexec_fn=limit) as process:
        assert "cannot write profile.sear" in process.stderr.readline()
        assert step(process, "first", 10)
        finish(process, 125)
