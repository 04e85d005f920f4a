"""An ordinary user's recordings with the locked memory that each CPU has on a large machine, and attaching to thousands
of threads, beside perf.

Run it as root on a quiet machine with kernel.perf_event_paranoid at 2. It takes about two minutes.
"""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from measure import BUILD, QUICK, ROOT, SEAR, compare, figure, run
from record import ROOTS, programs, report

AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "HOME=."]
SEAR_RECORD = ["./sear", "record", "-q"]
PERF_RECORD = ["perf", "record", "-q", "-N", "-F", "999", "--call-graph", "dwarf,65528"]
THREADS = 500 if QUICK else 5000


def as_user_of(cpus: int) -> list[str]:
    return ["prlimit", f"--memlock={(8 << 20) * (os.cpu_count() or 1) // cpus}", *AS_USER]


def whole_in_perf(folder: Path) -> float:
    run([*AS_USER, "perf", "script", "--no-inline", "--max-stack", "4096", "-F", "comm,ip,sym"], stdout=folder / "text",
        cwd=folder)
    stacks = (folder / "text").read_text(errors="replace").strip().split("\n\n")
    return 100 * sum(any(f" {root}" in stack for root in ROOTS) for stack in stacks) / len(stacks)


def show_stacks(name: str, folder: Path, at_least: float, detail: str = "") -> None:
    quality = report(folder)["quality"]
    taken = quality["complete"] + quality["truncated"] + quality["lost"]
    figure(f"{name}: whole stacks", 100 * quality["complete"] / taken, "%", at_least=at_least,
           detail=f"of {taken:,}, {quality['lost']} lost{detail}")


def measure_stacks(cpus: int, folder: Path) -> None:
    *words, source = programs()["clang++"]
    command, user = shlex.join([*words, Path(shutil.copy(source, folder)).name]), as_user_of(cpus)
    run([*user, *PERF_RECORD, "sh", "-c", command], cwd=folder)
    peer = f"; perf {whole_in_perf(folder):.1f}%"
    run([*user, *SEAR_RECORD, "sh", "-c", f"exec {command}"], cwd=folder)
    show_stacks(f"{cpus} CPUs, clang++", folder, 99, peer)
    run([*user, *SEAR_RECORD, "sh", "-c", f"for n in $(seq $(nproc)); do {command} -o $n.o & done; wait"], cwd=folder)
    show_stacks(f"{cpus} CPUs, one on every core", folder, 99)
    run([*user, "sh", "-c", f"{command} & exec {shlex.join(SEAR_RECORD)} -p $!"], cwd=folder)
    show_stacks(f"{cpus} CPUs, with -p", folder, 90)


def measure_library(folder: Path) -> None:
    """What the preloaded library adds, where it has the most to do."""
    user = as_user_of(16)
    for name, count, command in [("process", 1000, ["sh", "-c", "for n in $(seq 1000); do /bin/true; done"]),
                                 ("thread", 5000, ["./workload", "brief-threads", "5000"])]:
        times = compare({engine: [*user, *SEAR_RECORD, "--engine", engine, *command] for engine in ["auto", "perf"]},
                        cwd=folder)
        figure(f"the library's cost for a {name}", 1e6 * (times["auto"].wall - times["perf"].wall) / count, "us",
               detail=f"{times['auto'].wall:.2f} s; with --engine perf {times['perf'].wall:.2f} s")


def measure_attach(folder: Path) -> None:
    limit = ["prlimit", f"--nofile={2 * THREADS * (os.cpu_count() or 1)}"]
    with subprocess.Popen([*AS_USER, "./workload", "pool", str(THREADS), "serve", "0"], cwd=folder,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        assert target.stdout and target.stdout.readline()
        for who, user in [("root", limit), ("a user", [*limit, *AS_USER])]:
            times = compare({name: [*user, *recorder, "-o", f"{name}-{who}", "-p", str(target.pid), "--", "true"]
                             for name, recorder in [("sear", SEAR_RECORD), ("perf", PERF_RECORD)]}, 3, folder)
            figure(f"{who}: -p on {THREADS:,} threads, over perf", times["sear"].wall / times["perf"].wall,
                   "x", at_most=1, detail=f"{times['sear'].wall:.2f} s; perf {times['perf'].wall:.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for path in [SEAR, BUILD / "libsear-runtime.so"]:
            shutil.copy(path, folder)
        run(["gcc", "-O2", "-pthread", ROOT / "tests/record/programs/workload.c", "-o", "workload"], cwd=folder)
        for cpus in [16, 64]:
            measure_stacks(cpus, folder)
        measure_library(folder)
        measure_attach(folder)


if __name__ == "__main__":
    main()
