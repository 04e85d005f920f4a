"""How sear gets to the host, and what it leaves there."""

import os
import shutil
import subprocess

import pytest

from sshd import HOST, free_port
from support.harness import BUILD, SEAR, Sear
from support.recording import finish, wait_until

PORTABLE = BUILD / "portable" / "sear"
CPU = os.uname().machine
needs_mounts = pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount")


def greet(sear, **options):
    assert sear("record", "-q", "--ssh", HOST, "echo", "hello", **options).stdout == "hello\n"


def the_copy(host, folder=None):
    (copy,) = host.files()
    assert copy.parent == (folder or host.home / ".cache" / "sear") and copy.read_bytes() == PORTABLE.read_bytes()
    assert copy.stat().st_mode & 0o777 == copy.parent.stat().st_mode & 0o777 == 0o700
    return copy


def with_tools(host, **scripts):
    """Programs that come first in the host's PATH."""
    (host.folder / "tools").mkdir()
    for name, script in scripts.items():
        (host.folder / "tools" / name).write_text(f"#!/bin/sh\n{script}\n")
        (host.folder / "tools" / name).chmod(0o755)
    host.on_login(f'PATH="{host.folder}/tools:$PATH"')


def with_mounts(host, commands):
    (host.folder / "mounts").write_text(f'set -e\n{commands}\ncd /\nexec "$@"\n')
    host.on_login(f'wrapper="unshare --mount sh {host.folder}/mounts"')


def test_it_is_sent_once_over_one_connection(sear, new_host):
    new_host.on_login("umask 002")
    assert sear("record", "-q", "--ssh", HOST, "sh", "-c", "umask").stdout == "0002\n"
    first = the_copy(new_host).stat()
    greet(sear)
    assert the_copy(new_host).stat().st_ino == first.st_ino and len(new_host.logins()) == 2
    assert not new_host.processes()


@pytest.mark.parametrize("damage", ["cut", "changed"])
def test_a_damaged_copy_is_replaced(sear, host, damage):
    copy, content = the_copy(host), PORTABLE.read_bytes()
    copy.unlink()
    copy.write_bytes(content[:len(content) // 2] if damage == "cut" else content[:-1] + b"\xff")
    copy.chmod(0o700)
    assert sear("record", "-q", "--ssh", HOST, "true").stderr == ""
    the_copy(host)


@pytest.mark.parametrize("folder_mode, file_mode", [(0o770, 0o700), (0o707, 0o700), (0o700, 0o720), (0o700, 0o702)],
                         ids=oct)
def test_a_copy_that_others_may_write_is_not_run(sear, host, folder_mode, file_mode):
    copy = the_copy(host)
    copy.unlink()
    copy.write_text("#!/bin/sh\ntouch ran\n")
    copy.chmod(file_mode)
    copy.parent.chmod(folder_mode)
    greet(sear)
    the_copy(host)


def test_other_versions_and_abandoned_transfers_go(sear, new_host):
    folder = new_host.home / ".cache" / "sear"
    folder.mkdir(parents=True)
    old, abandoned, arriving, unrelated = (folder / name for name in [
        f"sear-{CPU}-0123", f"sear-{CPU}-0123.aaaaaa", f"sear-{CPU}-4567.bbbbbb", "notes"])
    for path in old, abandoned, arriving, unrelated:
        path.touch()
    os.utime(abandoned, (0, 0))
    greet(sear)
    arriving.unlink()
    unrelated.unlink()
    the_copy(new_host)


def test_runs_at_once_share_the_folder(sear, new_host):
    for run in [sear.start("record", "--ssh", HOST, "-o", f"{number}.sear", "true") for number in range(3)]:
        finish(run)
    the_copy(new_host)


def test_a_cut_transfer_leaves_nothing(sear, new_host):
    (sear.folder / "profile.sear").write_text("earlier")
    with_tools(new_host, head=f'{shutil.which("head")} -c 500000; kill $(cat "$TEST_ACCOUNT/logins")')
    assert "while sending sear" in sear("record", "--ssh", HOST, "true", status=125).stderr
    wait_until(lambda: not new_host.processes(), "the host's shell to end")
    assert not [*new_host.home.iterdir(), *new_host.tmp.iterdir()]
    assert [path.read_text() for path in sear.folder.iterdir()] == ["earlier"]


def test_with_only_busybox_and_no_gzip(sear, new_host):
    tools = new_host.folder / "tools"
    tools.mkdir()
    for name in "sh uname id mkdir chmod mktemp head cat wc ls rm rmdir echo".split():
        (tools / name).symlink_to(shutil.which("busybox"))
    new_host.on_login(f"PATH={tools} SHELL={tools}/sh")
    greet(sear)
    first = the_copy(new_host).stat()
    greet(sear)
    assert the_copy(new_host).stat().st_mtime_ns == first.st_mtime_ns


def test_without_a_home(sear, new_host):
    new_host.on_login('HOME="$HOME/missing"')
    greet(sear)
    the_copy(new_host, new_host.tmp / f"sear-{os.geteuid()}")
    assert not [*new_host.home.iterdir()]


@needs_mounts
@pytest.mark.parametrize("options", ["ro", "noexec", "size=1m"])
def test_a_home_that_cannot_hold_it(sear, new_host, options):
    with_mounts(new_host, f'mount -t tmpfs -o {options} none "$HOME"')
    result = sear("record", "-q", "--ssh", HOST, "ls", "-A", new_host.home)
    assert (result.stdout, result.stderr) == ("", "")
    the_copy(new_host, new_host.tmp / "sear-0")


@needs_mounts
def test_a_folder_of_another_user_or_a_link_is_not_used(sear, host):
    theirs, linked = host.home / ".cache" / "sear", host.folder / "linked"
    name = the_copy(host).name
    (theirs / name).unlink()
    linked.mkdir()
    for folder in theirs, linked:
        (folder / name).write_text(f"#!/bin/sh\ntouch {host.folder}/ran\n")
        (folder / name).chmod(0o755)
    os.chown(theirs, 54321, 54321)
    (host.tmp / "sear-0").symlink_to(linked)
    with_mounts(host, "mount -t tmpfs -o noexec none /var/tmp; mount -t tmpfs -o ro none /dev/shm")
    errors = sear("record", "--ssh", HOST, "true", status=125).stderr
    assert "cannot be stored and run" in errors and str(theirs) in errors and "XDG_CACHE_HOME" in errors
    assert not (host.folder / "ran").exists() and len([*theirs.iterdir(), *linked.iterdir()]) == 2


def test_where_the_file_to_send_is_found(sear, host):
    (sear.folder / "bin").mkdir()
    installed = Sear(sear.folder, shutil.copy(SEAR, sear.folder / "bin"))
    assert "Run `make portable`" in installed("--ssh", HOST, "true", status=125).stderr and not host.logins()
    (sear.folder / "lib/sear/portable").mkdir(parents=True)
    shutil.copy(PORTABLE, sear.folder / f"lib/sear/portable/sear-{CPU}")
    greet(installed)
    greet(Sear(sear.folder, sear.copy_in(PORTABLE)))
    the_copy(host)


@pytest.mark.skipif(CPU != "x86_64", reason="the other CPU is Arm")
def test_another_cpu_gets_its_own_file(sear, new_host):
    (sear.folder / "portable").mkdir()
    built = Sear(sear.folder, shutil.copy(PORTABLE, sear.folder / "portable"))
    with_tools(new_host, uname="echo Linux aarch64", gzip=f'{shutil.which("gzip")} -dc > "$TEST_ACCOUNT/sent"; kill $$')
    assert "`make portable ARCH=aarch64`" in built("--ssh", HOST, "true", status=125).stderr

    for_arm = PORTABLE.read_bytes()[:18] + b"\xb7\0 and so on"
    (sear.folder / "portable-aarch64").mkdir()
    (sear.folder / "portable-aarch64" / "sear").write_bytes(for_arm)
    (new_host.folder / "tools" / "wc").write_text('#!/bin/sh\nkill $(tail -n 1 "$TEST_ACCOUNT/logins"); echo 0\n')
    (new_host.folder / "tools" / "wc").chmod(0o755)
    built("--ssh", HOST, "true", status=125)
    assert (new_host.folder / "sent").read_bytes() == for_arm


def test_another_system_is_named(sear, new_host):
    with_tools(new_host, uname="echo Darwin arm64")
    assert "runs Darwin arm64" in sear("--ssh", HOST, "-p", 1, status=1).stderr and not new_host.files()


def test_an_account_that_runs_no_commands(sear, new_host):
    new_host.on_login("echo This account is closed.; exit 3")
    errors = sear("--ssh", HOST, "true", status=125).stderr
    assert "status 3" in errors and "This account is closed." in errors


def test_when_ssh_fails_or_is_missing(sear, new_host):
    new_host.configure(f"Port {free_port()}")
    errors = sear("--ssh", HOST, "true", status=125).stderr
    assert "Connection refused" in errors and f"cannot connect to {HOST}" in errors
    assert "cannot run ssh" in sear("--ssh", HOST, "true", status=125, env={"PATH": "/absent"}).stderr
    assert not [*sear.folder.iterdir()]


def test_a_host_is_never_an_option(sear, new_host):
    assert "is not a host" in sear("--ssh", "-oProxyCommand=touch ran", "true", status=125).stderr
    assert not [*sear.folder.iterdir()]


def test_the_users_configuration_holds_but_cannot_break_it(sear, host):
    host.configure(f"RequestTTY force\nRemoteCommand tmux\nControlPath {host.folder}/c\nControlMaster auto\n"
                   "ControlPersist 60")
    try:
        greet(sear)
        greet(sear)
        assert len(host.logins()) == 2 and len(set(host.logins())) == 1
    finally:
        subprocess.run([host.ssh, "-O", "exit", HOST], capture_output=True)
