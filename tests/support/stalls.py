"""Runs a failed test again if the machine stalled during it.

The host of a virtual machine can stop a CPU for 0.1 s and report no steal. The thread that was running is charged that
time, and gets no sample for it, so no margin that would catch a wrong result can bear it."""

import subprocess
import tempfile
import time

import pytest
from _pytest.runner import runtestprotocol

from support.harness import compile_program

MOST_RUNS = 3


class StallWatch:
    """A plug-in of pytest."""

    def __init__(self):
        self.times = tempfile.NamedTemporaryFile("r")
        with open(self.times.name, "a") as output:
            self.process = subprocess.Popen([compile_program("support/programs/stall_watch.c")], stdin=subprocess.PIPE,
                                            stdout=output)
        self.repeated = []

    def has_stalled_since(self, start_ns):
        return any(int(line) > start_ns for line in self.times.readlines())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item, nextitem):
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for run in range(1, MOST_RUNS + 1):
            start_ns = time.monotonic_ns()
            reports = runtestprotocol(item, nextitem=nextitem, log=False)
            failures = [report.longreprtext for report in reports if report.failed]
            errors = [line for text in failures for line in text.splitlines() if line.startswith("E ")]
            is_finding = any("Sanitizer" in line for line in errors)
            if not failures or is_finding or run == MOST_RUNS or not self.has_stalled_since(start_ns):
                break
            self.repeated.append(f"{item.nodeid}: {''.join(errors[:1])[1:200].strip()}")
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def pytest_terminal_summary(self, terminalreporter):
        for name in self.repeated:
            terminalreporter.write_line(f"run again, since the machine stalled: {name}")

    def pytest_unconfigure(self):
        self.process.kill()
        self.process.communicate()
        self.times.close()
