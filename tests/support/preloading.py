"""What the tests of the preloaded libraries share."""

import subprocess

from support.harness import compile_program
from support.recording import MS, time_under

MODES = {
    "timer": ["--engine", "timer"],
    "heap": ["--heap"],
    "timer and exact heap": ["--engine", "timer", "--heap=exact"],
}

KEPT_SIZE = 1_000_000


def program(name, *flags, **options):
    """Binding a symbol on first use would take more stack than some of these have."""
    return compile_program(f"runtime/programs/{name}.c", flags=["-O2", "-g", "-Wl,-z,now", *flags], **options)


def plugin():
    return program("plugin", "-shared", "-fPIC")


def record_unharmed(sear, mode, *command, **options):
    """Runs the command alone and under sear, with the same results. Returns sear's notes."""
    command = [str(word) for word in command]
    alone = subprocess.run(command, **sear._options(options))
    assert alone.returncode == 0, alone.stderr
    recorded = sear("record", "--quiet", *MODES[mode], "--", *command, **options)
    assert (recorded.stdout, recorded.stderr) == (alone.stdout, alone.stderr)
    return " ".join(note["text"] for note in sear.report()["notes"])


def assert_work_was_seen(sear, mode, sampled=True, caller="work"):
    """The function work() of expect.h ran once."""
    if sampled:
        assert time_under(sear.folded(), "spin") > 10 * MS
    if "heap" in mode:
        assert time_under(sear.folded("--metric", "live-bytes"), caller) == KEPT_SIZE
