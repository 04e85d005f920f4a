"""sear on a terminal of its own, through tmux."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from support.harness import SEAR

# The shell stays, so that the terminal can be examined after sear has gone.
SCRIPT = """trap : INT QUIT; ulimit -c 0; stty -g > modes-before
{before} sh -c 'echo $$ > pid; exec "$@"' - {command} 2> errors
status=$?; stty -g > modes-after; echo "status $status."; read -r line
"""


class Terminal:
    def __init__(self, folder, socket):
        self.folder = folder
        self.socket = socket

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True, cwd=self.folder, timeout=60).stdout

    def start(self, *arguments, size=(80, 24), before="", program=SEAR, **variables):
        """`before` is shell text, such as a command and a pipe."""
        environment = {"LC_ALL": "C.UTF-8", "TERM": "screen-256color", "NO_COLOR": "", **variables}
        command = shlex.join(["env", *(f"{name}={value}" for name, value in environment.items()), str(program),
                              *map(str, arguments)])
        (self.folder / "script").write_text(SCRIPT.format(before=before, command=command))
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.folder, "sh", "script")
        return self

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def expect(self, *patterns, without=None):
        """Waits until the screen matches every regex, and not `without`. Returns it."""
        deadline, pause = time.monotonic() + 60, 0.005
        while True:
            screen = self.screen()
            if all(re.search(pattern, screen, re.M) for pattern in patterns):
                if not without or not re.search(without, screen, re.M):
                    return screen
            has_ended = re.search(r"status \d+\.", screen)
            assert not has_ended and time.monotonic() < deadline, f"{patterns}, not {without}\n{screen}{self.errors()}"
            time.sleep(pause)
            pause = min(2 * pause, 0.2)

    def press(self, *keys):
        """Keys as tmux names them; other words are typed."""
        self.tmux("send-keys", "--", *keys)
        return self

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)
        return self

    def errors(self):
        path = self.folder / "errors"
        return path.read_text(errors="replace") if path.exists() else ""

    def finish(self, status=0):
        """Waits for the exit, checks that the terminal is as it was, and returns the screen."""
        screen = self.expect(r"status \d+\.")
        assert f"status {status}." in screen and "Sanitizer" not in self.errors(), screen + self.errors()
        assert (self.folder / "modes-after").read_text() == (self.folder / "modes-before").read_text()
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}") == "0 1 0\n"
        return screen

    def quit(self):
        self.press("Q")
        return self.finish()


@contextmanager
def terminal_in(folder):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="sear-tmux-", dir="/tmp") as name:
        terminal = Terminal(Path(folder), os.path.join(name, "socket"))
        try:
            yield terminal
        finally:
            subprocess.run(["tmux", "-S", terminal.socket, "kill-server"], capture_output=True)
