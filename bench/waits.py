"""What recording waits costs, against the same recording with --no-waits, and how well known waits come out.

    waits.py [accuracy|idle|programs]...

Run it as root on a quiet machine. `programs` takes about four minutes, and the others 20 seconds each.
"""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from measure import QUICK, ROOT, SEAR, Command, figure, run, scratch
from record import programs, sear_output, trial

ENGINES = ["bpf", "perf"]
REPEATS = 1 if QUICK else 5
IDLE_THREADS = 2000
PROGRAM = ROOT / "tests/waits/programs/waits.cpp"


def recorder(engine: str, *options: str) -> list[str]:
    return [str(SEAR), "record", "--engine", engine, *options]


def scene(command: Command, folder: Path) -> dict[str, int]:
    """What the program measured itself."""
    run(command, stdout=folder / "measured", cwd=folder)
    return {name: int(value) for name, value in map(str.split, (folder / "measured").read_text().splitlines())}


def measure_accuracy(engine: str, folder: Path) -> None:
    measured = scene([*recorder(engine), "./waits", "kinds", str(10**9)], folder)
    for thread, site in {"sleeper": "known_sleep", "pipe": "known_read", "locker": "known_lock"}.items():
        found = json.loads(sear_output(folder, "report", "--json", "--metric", "wait", "--thread", thread,
                                       "--focus-subtree", site))["total"]
        figure(f"{engine}: error of the wait in {site}", 100 * abs(found / measured[thread] - 1), "%", at_most=5)
    walls = json.loads(sear_output(folder, "report", "--json", "--metric", "wall"))["threads"]
    errors = [abs(thread["total"] / measured[f"{thread['name']}.life"] - 1)
              for thread in walls if f"{thread['name']}.life" in measured]
    figure(f"{engine}: worst error of a thread's wall time", 100 * max(errors), "%", at_most=2,
           detail=f"of {len(errors)} threads")


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def measure_idle(engine: str, folder: Path) -> None:
    seconds = 1 if QUICK else 8
    with subprocess.Popen([*recorder(engine), "./waits", "idle", str(IDLE_THREADS)], cwd=folder, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout and process.stdout.readline()
        time.sleep(1.5)
        before = cpu_seconds(process.pid)
        time.sleep(seconds)
        used = cpu_seconds(process.pid) - before
        process.communicate()
    figure(f"{engine}: recorder's share of a core, {IDLE_THREADS:,} idle threads", 100 * used / seconds, "%", at_most=2)


def measure_programs(engine: str, folder: Path) -> None:
    """Noise only adds time, so the fastest runs are compared. openssl runs for a set time, and so is left out."""
    for name, command in programs().items():
        if name == "openssl":
            continue
        recorders = [recorder(engine, "--"), recorder(engine, "--no-waits", "--")]
        pairs = [[trial(each, shlex.join(command), folder) for each in recorders] for _ in range(REPEATS)]
        slowed, plain = (min(pair[side].target_wall for pair in pairs) for side in (0, 1))
        more, less = (min(pair[side].recorder.cpu for pair in pairs) for side in (0, 1))
        figure(f"{engine}, {name}: waits slow it by", 100 * (slowed / plain - 1), "%", at_most=1,
               detail=f"{slowed:.2f} s; --no-waits {plain:.2f} s; the recorder used {1e3 * (more - less):.0f} ms more")


PARTS: dict[str, Callable[[str, Path], None]] = {
    "accuracy": measure_accuracy, "idle": measure_idle, "programs": measure_programs}

if __name__ == "__main__":
    with scratch() as scratch_folder:
        run(["g++", "-O2", "-g", "-pthread", PROGRAM, "-o", "waits"], cwd=scratch_folder)
        for part in sys.argv[1:] or PARTS:
            for engine_name in ENGINES:
                PARTS[part](engine_name, scratch_folder)
