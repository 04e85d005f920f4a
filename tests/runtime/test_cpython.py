"""CPython's own tests of threads, signals, forks and subprocesses give the same results under sear as without it."""

import subprocess
import sys
from xml.etree import ElementTree

from support.harness import SEAR
from support.preloading import MODES

MODULES = ["test_thread", "test_threading", "test_threadsignals", "test_signal", "test_fork1", "test_wait4",
           "test_subprocess", "test_posix", "test_faulthandler"]

# By their own account these depend on the machine's load.
BY_CHANCE = ["test_stress_*", "test_itimer_virtual", "test_itimer_prof"]


def start(folder, *recorder):
    folder.mkdir()
    ignored = [word for pattern in BY_CHANCE for word in ("--ignore", pattern)]
    command = [*recorder, sys.executable, "-m", "test", "--junit-xml", "results.xml", *ignored, *MODULES]
    with open(folder / "log", "w") as log:
        return subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                start_new_session=True)


def results_in(folder):
    """For each test: "skipped", "failure", "error" or nothing."""
    return {case.get("name"): [part.tag for part in case if not part.tag.startswith("system-")]
            for case in ElementTree.parse(folder / "results.xml").iter("testcase")}


def test_the_results_are_the_same(sear):
    """They mostly sleep, so all run at once."""
    runs = {"alone": start(sear.folder / "alone")}
    runs |= {mode: start(sear.folder / mode, SEAR, "record", *options, "--") for mode, options in MODES.items()}
    statuses = {name: process.wait() for name, process in runs.items()}

    expected = results_in(sear.folder / "alone")
    assert sum(not result for result in expected.values()) > 600
    for mode in MODES:
        log = (sear.folder / mode / "log").read_text(errors="replace")
        assert results_in(sear.folder / mode) == expected and statuses[mode] == statuses["alone"], log
        assert "unreliable" not in log
        assert len(sear.report("--view", "processes", "--limit", 0, f"{mode}/profile.sear")["processes"]) > 100
