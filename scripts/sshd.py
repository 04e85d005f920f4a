"""An sshd on loopback with keys of its own, and accounts on it that are only folders. Nothing reads ~/.ssh."""

import os
import shlex
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

HOST = "testhost"

SERVER_CONFIG = """ListenAddress 127.0.0.1:{port}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/authorized_keys
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
MaxStartups 100
AcceptEnv TEST_ACCOUNT
SetEnv HOME={folder}
ForceCommand exec sh {folder}/login
"""

# The account's file `profile` may change HOME or SHELL, or set `wrapper`.
LOGIN = """echo $PPID >> "$TEST_ACCOUNT/logins"
export HOME="$TEST_ACCOUNT/home" TMPDIR="$TEST_ACCOUNT/tmp" SHELL=/bin/sh
cd "$HOME"
. "$TEST_ACCOUNT/profile"
exec $wrapper $SHELL -c "$SSH_ORIGINAL_COMMAND"
"""

CLIENT_CONFIG = """Host *
HostName 127.0.0.1
Port {port}
IdentityFile {folder}/key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {server}/known_hosts
GlobalKnownHostsFile /dev/null
KexAlgorithms curve25519-sha256
SetEnv TEST_ACCOUNT={folder}
"""


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Account:
    """With `environment`, ssh logs in here under any name."""

    def __init__(self, server: Path, port: int, folder: Path):
        self.folder, self.home, self.tmp = folder, folder / "home", folder / "tmp"
        for path in self.home, self.tmp, folder / "bin":
            path.mkdir(parents=True)
        for name in "profile", "logins":
            (folder / name).touch()
        shutil.copy(server / "key", folder)
        (folder / "config").write_text(CLIENT_CONFIG.format(port=port, folder=folder, server=server))
        self.ssh = folder / "bin" / "ssh"
        self.ssh.write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {shlex.quote(str(folder / "config"))} "$@"\n')
        self.ssh.chmod(0o755)
        self.environment = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "SSH_ASKPASS_REQUIRE": "never"}

    def configure(self, lines: str) -> None:
        """Lines of ssh_config, which come before the others."""
        config = self.folder / "config"
        config.write_text(f"{lines}\n{config.read_text()}")

    def on_login(self, lines: str) -> None:
        with open(self.folder / "profile", "a") as profile:
            print(lines, file=profile)

    def logins(self) -> list[int]:
        """The sshd process of each connection so far."""
        return [int(line) for line in (self.folder / "logins").read_text().split()]

    def files(self) -> list[Path]:
        return sorted(path for top in (self.home, self.tmp) for path in top.rglob("*") if not path.is_dir())

    def processes(self) -> dict[int, str]:
        """{pid: name} of all that its logins have started, and that still runs."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if f"TEST_ACCOUNT={self.folder}".encode() in (entry / "environ").read_bytes().split(b"\0"):
                    found[int(entry.name)] = (entry / "comm").read_text().strip()
            except OSError:
                pass
        return found


@contextmanager
def sshd(folder: Path) -> Iterator[Callable[[Path], Account]]:
    """Gives a function that makes an account in a new folder."""
    for name in "host_key", "key":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    port = free_port()
    shutil.copy(folder / "key.pub", folder / "authorized_keys")
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host_key.pub').read_text()}")
    (folder / "config").write_text(SERVER_CONFIG.format(port=port, folder=folder))
    (folder / "login").write_text(LOGIN)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
    server = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", folder / "config", "-E", folder / "log"])
    try:
        while not is_listening(port):
            assert server.poll() is None, (folder / "log").read_text()
            time.sleep(0.01)
        yield lambda place: Account(folder, port, place)
    finally:
        server.terminate()
        server.wait()
