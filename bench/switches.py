"""How much recording slows a program that does nothing but switch, beside the plain run and beside perf.

    switches.py [launched|attached|exits]...

Run it as root on a quiet machine. It takes about two minutes. The rows of an ordinary user need perf_event_paranoid 2.
"""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from measure import BUILD, QUICK, ROOT, figure, run

REPEATS = 1 if QUICK else 3
ROUNDS = 5000 if QUICK else 30_000
THREADS = 2000
AS_USER = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
PERF = "perf record"
SEAR_RECORD = ["./sear", "record", "-q", "-o", "result"]


@dataclass(frozen=True)
class Tool:
    words: list[str]
    is_root: bool = True
    has_waits: bool = False


def recorders(engines: list[str], is_root: bool = True) -> dict[str, Tool]:
    tools = {PERF: Tool(["perf", "record", "-q", "-g", "-N", "-B", "-F", "999", "-o", "result"], is_root)}
    for engine in engines:
        words = [*SEAR_RECORD, "--engine", engine]
        tools[engine] = Tool(words, is_root, has_waits=True)
        tools[f"{engine} --no-waits"] = Tool([*words, "--no-waits"], is_root)
    return tools


def start(words: list[str], tool: Tool) -> "subprocess.Popen[str]":
    return subprocess.Popen(words if tool.is_root else [*AS_USER, *words], stdin=subprocess.PIPE, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def tell(process: "subprocess.Popen[str]", line: str) -> int:
    """The first number of the answer."""
    assert process.stdin and process.stdout
    print(line, file=process.stdin, flush=True)
    return int(process.stdout.readline().split()[0])


def launched(tool: Tool, scene: list[str]) -> int:
    with start([*tool.words, *scene], tool) as process:
        output = process.communicate()[0]
    assert process.returncode == 0, f"{tool.words} gave status {process.returncode}"
    return int(output.split()[0])


def while_attached(tool: Tool, target: "subprocess.Popen[str]", line: str, settling_seconds: float) -> int:
    if not tool.words:
        return tell(target, line)
    pids = [str(target.pid), *Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text().split()]
    with start([*tool.words, "-p", ",".join(pids)], tool) as recorder:
        while not Path("result").exists():
            assert recorder.poll() is None, f"{tool.words} gave status {recorder.returncode}"
            time.sleep(0.01)
        time.sleep(settling_seconds)
        answer = tell(target, line)
        recorder.send_signal(signal.SIGINT)
    return answer


def attached(tool: Tool, scene: list[str]) -> int:
    with start(scene, tool) as target:
        assert target.stdout and target.stdout.readline()
        elapsed_ns = while_attached(tool, target, "go", 0.15)
        target.communicate()
    return elapsed_ns


def exits(tool: Tool, scene: list[str]) -> int:
    with start(scene, tool) as target:
        tell(target, f"pool {THREADS}")
        return while_attached(tool, target, "wake 300", 0.5)


def measure(title: str, trial: Callable[[Tool, list[str]], int], scene: list[str], tools: Mapping[str, Tool],
            limit: Callable[[Tool, float], float | None] = lambda tool, perfs: None) -> None:
    """Noise only adds time, so the fastest runs are compared. `limit` is given perf's slowdown."""
    tools = {"alone": Tool([]), **tools}
    times: dict[str, list[int]] = {name: [] for name in tools}
    for _ in range(REPEATS):
        for name, tool in tools.items():
            for path in Path().glob("result*"):
                path.unlink()
            times[name].append(trial(tool, scene))
    each = {name: min(values) for name, values in times.items()}
    alone = each.pop("alone")
    for name, value in each.items():
        is_judged = not name.startswith(PERF) and PERF in each
        figure(f"{title}: {name}", value / alone, "x",
               at_most=limit(tools[name], each[PERF] / alone) if is_judged else None,
               detail=f"{value / each[PERF]:.2f} of perf's" if is_judged else f"alone {alone / 1e6:.0f} ms")


def ping_pong(partner: str, *words: str) -> list[str]:
    return ["./switches", partner, str(ROUNDS // 6 if "apart" in words else ROUNDS), *words]


def fixed_limit(tool: Tool, _: float) -> float:
    return 1.7 if tool.has_waits else 1.3


def perfs_limit(_: Tool, perfs: float) -> float:
    return round(1.2 * perfs, 2)


def measure_launched() -> None:
    measure("launched, threads", launched, ping_pong("thread"), recorders(["bpf", "perf", "timer"]), fixed_limit)
    measure("launched, threads, user", launched, ping_pong("thread"), recorders(["perf", "timer"], False), fixed_limit)
    for partner in ("child", "program"):
        measure(f"launched, with a {partner}", launched, ping_pong(partner), recorders(["bpf"]), fixed_limit)
    measure("launched, on two CPUs", launched, ping_pong("thread", "apart"), recorders(["bpf"]))
    measure("launched, threads", launched, ping_pong("thread"), {
        "-e page-faults,task-clock": Tool([*SEAR_RECORD, "-e", "page-faults,task-clock"]),
        "sear stat": Tool(["./sear", "stat"]),
        "perf stat": Tool(["perf", "stat"]),
        "sear trace": Tool(["./sear", "trace", "-o", "result"])})


def measure_attached() -> None:
    for name, words in {"threads": ["held"], "a new thread": ["late"], "on two CPUs": ["held", "apart"]}.items():
        scene = ping_pong("thread", *words)
        measure(f"attached, {name}", attached, scene, recorders(["bpf", "perf"]), perfs_limit)
        tools = recorders(["perf"], False)
        tools[f"{PERF} --switch-events"] = Tool([*tools[PERF].words, "--switch-events"], False)
        measure(f"attached, {name}, user", attached, scene, tools, perfs_limit)
    measure("attached, threads", attached, ping_pong("thread", "held"),
            {"as an agent": Tool([*SEAR_RECORD, "-F", "99", "--no-waits"])})


def measure_exits() -> None:
    """The CPU time of threads that each work for 0.3 ms and exit."""
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    for who, tools in {"": recorders(["bpf"]), ", user": recorders(["perf"], False)}.items():
        measure(f"attached, {THREADS:,} exits{who}", exits, ["./workload", "serve", "0"],
                {name: tool for name, tool in tools.items() if "--no-waits" not in name})


PARTS = {"launched": measure_launched, "attached": measure_attached, "exits": measure_exits}

if __name__ == "__main__":
    # An ordinary user may not be able to reach the build.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        os.chdir(folder)
        for built in [BUILD / "sear", *BUILD.glob("libsear*.so")]:
            shutil.copy(built, folder)
        for program in ("switches", "workload"):
            run(["gcc", "-O2", "-g", "-pthread", ROOT / f"tests/record/programs/{program}.c", "-o", program])
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
