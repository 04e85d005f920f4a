"""The command's arguments, input, output and status are as they would be here."""

import fcntl
import os
import random
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from sshd import HOST
from support.recording import ended_afterwards, finish, time_under, wait_until, workload

WORDS = ["two words", "", "it's", '"', "$HOME", "`id`", "!!", "a\nb", "\\", "\\'", "*", "~", "-x", "é\udcff", ";", "%h"]

NOISE = "echo Welcome; printf 'no end of line'"
RC_FILES = {"bash": ".bashrc", "zsh": ".zshenv", "fish": ".config/fish/config.fish", "tcsh": ".tcshrc"}

WINDOW = 1 << 20


@contextmanager
def with_stalled_reader(sear, script):
    """sear, and the pipe of its stdout, which is full of zeros from the start."""
    read_fd, write_fd = os.pipe()
    os.write(write_fd, bytes(fcntl.fcntl(write_fd, fcntl.F_GETPIPE_SZ)))
    process = sear.start("record", "--ssh", HOST, "sh", "-c", script, stdout=write_fd, start_new_session=True)
    os.close(write_fd)
    with open(read_fd, "rb") as reader, ended_afterwards(process):
        yield process, reader


def await_end_of_ssh(process, host):
    wait_until(host.logins, "the login")
    wait_until(lambda: not Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text(), "ssh to end")


@pytest.mark.parametrize("shell", RC_FILES)
def test_arguments_arrive_exactly_through_any_noisy_shell(sear, new_host, shell):
    new_host.home = new_host.home.rename(new_host.home.with_name("a home"))
    (new_host.folder / "home").mkdir()
    rc_file = new_host.home / RC_FILES[shell]
    rc_file.parent.mkdir(parents=True, exist_ok=True)
    rc_file.write_text(f"{NOISE}\n")
    new_host.on_login(f"HOME='{new_host.home}' SHELL={shutil.which(shell)}; export BASH_ENV=\"$HOME/.bashrc\"")
    assert "Welcome" in subprocess.run([new_host.ssh, HOST, "true"], capture_output=True, text=True).stdout
    result = sear("record", "-q", "--ssh", HOST, "printf", r"%s\0", *WORDS)
    assert result.stdout.split("\0") == [*WORDS, ""] and result.stderr == ""
    assert len([*new_host.home.glob(".cache/sear/*")]) == 1


def test_a_command_line_longer_than_a_shell_could_pass(sear, host):
    words = ["x" * 100_000] * 12
    assert sear("record", "--ssh", HOST, "printf", "%s", *words).stdout == "".join(words)


def test_streams_are_binary_and_apart(sear, host):
    data = random.Random(1).randbytes(5 << 20) + b"\n~.\n@sear-ssh:ready\n"
    result = sear("record", "-q", "--ssh", HOST, "sh", "-c", "tee copy; tac copy >&2", input=data, text=False)
    assert result.stdout == data and result.stderr == b"\n".join(reversed(data.split(b"\n")[:-1])) + b"\n"


def test_joined_streams_keep_their_order_and_the_summary_comes_last(sear, host):
    script = "for i in $(seq 300); do echo $i; echo $i >&2; done"
    lines = sear("record", "--ssh", HOST, "sh", "-c", script, stderr=subprocess.STDOUT).stdout.splitlines()
    assert lines[:600] == [str(i) for i in range(1, 301) for _ in "12"] and "wrote profile.sear" in lines[-1]


def test_the_profile_on_stdout(sear, host):
    result = sear("record", "-q", "--ssh", HOST, "-o", "-", "sh", "-c", f"{workload()} first 50 >/dev/null; echo out",
                  text=False)
    assert result.stderr == b"out\n" and not [*sear.folder.iterdir()]
    (sear.folder / "profile.sear").write_bytes(result.stdout)
    assert sear.report()["quality"]["finished"] and time_under(sear.folded(), "first")


def test_a_reader_that_goes_gives_sigpipe(sear, host):
    process = sear.start("record", "--ssh", HOST, "yes")
    assert process.stdout.readline() == "y\n"
    process.stdout.close()
    assert process.wait(60) == 128 + signal.SIGPIPE and sear.report()["quality"]["finished"]


def test_output_that_cannot_be_written_is_an_error(sear, host):
    with open("/dev/full", "w") as full:
        assert "No space left" in sear("record", "--ssh", HOST, "echo", "lost", stdout=full, status=125).stderr


@pytest.mark.parametrize("streams, script", [(["stdout", "stderr"], "echo lost"), (["stderr"], "echo lost >&2")])
def test_so_it_is_on_stderr(sear, host, streams, script):
    with open("/dev/full", "w") as full:
        sear("record", "-q", "--ssh", HOST, "sh", "-c", script, status=125, **dict.fromkeys(streams, full))


def test_an_io_error_is_excused_only_on_a_terminal(sear, host):
    with open("/proc/self/mem", "wb") as unmapped:
        assert "Input/output error" in sear("record", "--ssh", HOST, "echo", "lost", stdout=unmapped, status=125).stderr
    master_fd, terminal_fd = os.openpty()
    os.close(master_fd)
    with open(terminal_fd, "wb") as hung_up:
        sear("record", "--ssh", HOST, "echo", "lost", stdout=hung_up)


def test_unread_input_and_output_hold_up_neither_the_profile_nor_a_signal(sear, host):
    with open("/dev/zero") as zeros, ended_afterwards(sear.start(
            "record", "--ssh", HOST, "sh", "-c", f"yes & exec {workload()} second 60000", stdin=zeros,
            start_new_session=True)) as process:
        wait_until(lambda: "second" in sear("convert", "--to", "folded", status=None).stdout, "samples")
        process.terminate()
        wait_until(lambda: "workload" not in host.processes().values(), "the command to end")
        finish(process, 128 + signal.SIGTERM)


def test_signals_end_a_run_with_more_unread_output_than_can_be_sent(sear, host):
    with with_stalled_reader(sear, f"head -c {WINDOW + 100} /dev/zero; touch written; exec sleep 600") as (process, _):
        wait_until((host.home / "written").exists, "the output")
        wait_until(lambda: process.terminate() or process.poll() is not None, "sear to end")
    # The last signal may come when sear no longer watches for it.
    assert process.returncode in (128 + signal.SIGTERM, -signal.SIGTERM) and sear.report()["quality"]["finished"]
    wait_until(lambda: not host.processes(), "all to end there")


def test_output_that_the_status_has_overtaken_still_arrives(sear, host):
    with with_stalled_reader(sear, f"yes | head -c {WINDOW + 100}; touch written; exit 3") as (process, reader):
        wait_until((host.home / "written").exists, "the output")
        wait_until(lambda: [*host.processes().values()].count("sear") == 1, "the recorder to end")
        assert reader.read().lstrip(b"\0") == b"y\n" * (WINDOW // 2 + 50)
        finish(process, 3)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_drops_unread_output_is_in_the_status(sear, host, number):
    with with_stalled_reader(sear, "echo unread") as (process, _):
        await_end_of_ssh(process, host)
        process.send_signal(number)
        finish(process, 128 + number)
    assert sear.report()["quality"]["finished"]


def test_what_the_host_prints_after_sear_has_ended_is_dropped(sear, host):
    (host.folder / "wrapper").write_text('"$@"; echo Session closed.\n')
    host.on_login(f'wrapper="sh {host.folder}/wrapper"')
    with with_stalled_reader(sear, "echo whole") as (process, reader):
        await_end_of_ssh(process, host)
        assert reader.read().lstrip(b"\0") == b"whole\n"
        finish(process)


def test_without_a_command_input_is_left_alone(sear, host):
    (sear.folder / "lines").write_text("one\n")
    with open(sear.folder / "lines") as lines, ended_afterwards(
            subprocess.Popen(["sleep", "60"], start_new_session=True)) as target:
        sear("record", "--ssh", HOST, "-p", target.pid, "-d", "100ms", stdin=lines)
        assert lines.read() == "one\n"


@pytest.mark.parametrize("script, status", [("exit 255", 255), ("kill -KILL $$", 137)])
def test_the_status_is_the_commands(sear, host, script, status):
    assert "wrote profile.sear" in sear("record", "--ssh", HOST, "sh", "-c", script, status=status).stderr


@pytest.mark.parametrize("arguments, status, message", [
    (["absent"], 127, f"on {HOST}: cannot run absent"), (["/dev/null"], 126, "Permission denied"),
    (["-e", "nonsense", "true"], 125, "nonsense"), (["-p", 2**31 - 1], 1, "no such process"),
    (["--label", "bare", "true"], 125, "bad label"), (["--cgroup", "absent"], 1, "no such cgroup"),
    (["-o", "absent/profile.sear", "touch", "ran"], 125, "cannot write absent/")])
def test_a_recording_that_never_begins_leaves_the_earlier_one(sear, host, arguments, status, message):
    (sear.folder / "profile.sear").write_text("earlier")
    assert message in sear("record", "--ssh", HOST, *arguments, status=status).stderr
    assert [path.read_text() for path in sear.folder.iterdir()] == ["earlier"] and len(host.files()) == 1


def test_what_the_command_leaves_running_is_not_awaited_and_can_write(sear, host):
    sear("record", "--ssh", HOST, "sh", "-c", "mkfifo go; (cat go; echo late; echo late >&2; touch lived) &")
    assert "sear" not in host.processes().values()
    (host.home / "go").write_text("")
    wait_until(lambda: not host.processes(), "all to end")
    assert (host.home / "lived").exists()
