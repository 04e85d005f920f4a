"""sear with its default settings, and with each library, on a real threaded service under load."""

import hashlib
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.preloading import MODES
from support.recording import ended_afterwards, time_under, wait_until

CLIENTS, ROUNDS, BATCH = 4, 100, 200


def connect(path):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(path))
    return connection


def converse(path, client):
    """A digest of all that the service answers."""
    digest = hashlib.sha256()
    with connect(path) as connection, connection.makefile("rb") as answers:
        for turn in range(ROUNDS):
            keys = [f"key-{client}-{(turn * 7 + i) % 500}" for i in range(BATCH)]
            stores = "".join(f"add {key} 0 0 1 noreply\r\n0\r\nincr {key} {turn} noreply\r\n" for key in keys)
            connection.sendall(f"{stores}get {' '.join(keys)}\r\n".encode())
            while (line := answers.readline()) != b"END\r\n":
                assert line
                digest.update(line)
    return digest.hexdigest()


def serve(start, path):
    """Starts memcached, loads it and ends it. Returns its answers, its output and its exit status."""
    command = ["memcached", "--threads=4", f"--unix-socket={path}", "--user=root"]
    with ended_afterwards(start(command)) as process:
        wait_until(lambda: socket.socket(socket.AF_UNIX).connect_ex(str(path)) == 0, "the service")
        with ThreadPoolExecutor(CLIENTS) as pool:
            answers = list(pool.map(lambda client: converse(path, client), range(CLIENTS)))
        process.send_signal(signal.SIGTERM)
        output = process.communicate(timeout=120)[0]
        return answers, output, process.returncode


@pytest.mark.parametrize("user", ["root", "ordinary"])
@pytest.mark.parametrize("settings", ["default", *MODES])
def test_memcached_answers_as_it_does_alone(sear, user_sear, user, settings):
    if user == "root" and os.geteuid() != 0:
        pytest.skip("this is not root")
    recorder = sear if user == "root" else user_sear
    alone = serve(lambda command: subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True),
                  user_sear.folder / "alone")
    recorded = serve(lambda command: recorder.start("--no-open", *MODES.get(settings, []), "--", *command,
                                                    start_new_session=True), user_sear.folder / "recorded")
    assert recorded == alone and alone[2] == 0
    stacks = recorder.folded()
    assert time_under(stacks, "event_base_loop") > time_under(stacks, "mc-worker") / 20
    assert (recorder.folder / "profile.html").exists()
