"""What the host sends is foreign. Here a script stands in for ssh, and plays it back."""

import shutil
import struct
from pathlib import Path

import pytest

from sshd import HOST
from support.contents import unpack
from support.harness import TESTS
from support.places import split_off_debug_file, tool
from support.recording import time_under, workload

DATA, END = 0, 1
INPUT, OUTPUT, ERRORS, PROFILE, LOG, NEWS, STATUS = range(2, 9)
BEGAN, ENDED, FAILED = 1, 2, 3


def frame(stream, data=b"", kind=DATA):
    return struct.pack("<BBI", kind, stream, len(data)) + data


def news(kind, rest=b""):
    return frame(NEWS, struct.pack("<BI", kind, 0) + rest)


def whole_session(profile):
    return (news(BEGAN) + frame(PROFILE, profile) + news(ENDED) + frame(OUTPUT, kind=END) + frame(ERRORS, kind=END)
            + frame(STATUS, b"\0"))


@pytest.fixture
def play(sear, new_host):
    greeting = f"@sear-ssh:ready {sear('--version').stdout.split()[1]}/2\n".encode()
    new_host.ssh.write_text(f"#!/bin/sh\nread offer; cat {new_host.folder}/played; exec cat >/dev/null\n")

    def run(content, *arguments, greeting=greeting, **options):
        (new_host.folder / "played").write_bytes(greeting + content)
        return sear("--ssh", HOST, *arguments, "program", **options)

    return run


def recorded(sear, *command):
    return sear("record", "--no-source", "-o", "-", *command, text=False).stdout


def test_a_modules_path_is_not_followed(sear, play):
    program = sear.copy_in(workload())
    tool("strip", program)
    profile = recorded(sear, program, "first", 50)
    shutil.copy(workload(), program)
    play(whole_session(profile))
    assert not time_under(sear.folded(), "first")
    sear("symbolize")
    assert time_under(sear.folded(), "first")


def test_only_source_that_a_debug_file_here_names_is_embedded(sear, play):
    """Two builds with one ID, from two copies of the source. The host's profile has frames of both kinds."""
    source = (TESTS / "record/programs/workload.c").read_text()
    for name in "private", "public":
        (sear.folder / f"{name}.c").write_text(source.replace("1000001);", f"1000001); /* {name} */"))
        tool("gcc", "-O2", "-g", "-pthread", "-Wl,--build-id=0x0123456789abcdef", f"{name}.c", "-o", name,
             cwd=sear.folder)
    program = Path(shutil.copy(sear.folder / "private", sear.folder / "workload"))
    (sear.folder / "named.sear").write_bytes(recorded(sear, program, "first", 50))
    tool("strip", program)
    (sear.folder / "unnamed.sear").write_bytes(recorded(sear, program, "first", 50))
    sear("convert", "named.sear", "unnamed.sear", "-o", "both.sear")
    split_off_debug_file(sear.folder / "public", sear.folder / "debug" / "public.debug")

    play(whole_session((sear.folder / "both.sear").read_bytes()), "--debug-dir", "debug")
    content = unpack((sear.folder / "profile.html").read_bytes())
    assert b"/private.c" in content and b"/* private */" not in content and b"/* public */" in content


@pytest.mark.parametrize("content, message", [
    (b"You have new mail.\n", "something other than sear"), (frame(INPUT, b"x"), "something other than sear"),
    (news(9), "a message is damaged"), (news(BEGAN) + frame(PROFILE, b"not a profile"), "not a .sear file"),
    (news(BEGAN) + frame(STATUS, b"\0") + frame(OUTPUT, kind=END) + frame(ERRORS, kind=END), "ended unexpectedly"),
    (news(FAILED, b"\0\x1b]0;title\a\0\0") + whole_session(b""), "?]0;title?")])
def test_nonsense_is_an_error(play, content, message):
    assert message in play(content, status=125).stderr


@pytest.mark.parametrize("ended", [OUTPUT, ERRORS])
def test_a_cut_between_the_status_and_the_end_of_the_output_is_a_loss(sear, play, ended):
    content = (news(BEGAN) + frame(PROFILE, recorded(sear, "true")) + news(ENDED) + frame(STATUS, b"\0")
               + frame(ended, kind=END))
    assert "lost the connection" in play(content, status=125).stderr


@pytest.mark.parametrize("greeting, message", [
    (b"@sear-ssh:ready 0.0/0\n", "`make portable` again"), (b"@sear-ssh:send ../../etc/passwd cat\n", "not offered")])
def test_so_is_a_wrong_greeting(play, greeting, message):
    assert message in play(b"", greeting=greeting, status=125).stderr
