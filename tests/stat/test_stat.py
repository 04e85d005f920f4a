"""sear stat."""

import json
import statistics
import subprocess

import pytest
from pytest import approx

from support.recording import MS, is_polling, service, start_steal_meter, step, wait_until, workload


def counters(text):
    return {counter["name"]: counter for counter in json.loads(text)["counters"]}


def stat(sear, *arguments, **options):
    sear("stat", "--json", "-o", "stat.json", *arguments, **options)
    return counters((sear.folder / "stat.json").read_text())


def test_it_agrees_with_perf_stat(sear):
    """Both count the same run, so load cannot part them: perf attaches to the command before its work begins."""
    script = """
        mkfifo control ack
        perf stat -x, -o perf.csv -e task-clock,page-faults -D -1 --control fifo:control,ack -p $(cat pid) &
        echo enable > control; read -r line < ack
        echo go > start; wait
    """
    subprocess.run(["mkfifo", "start"], cwd=sear.folder, check=True)
    work = f"exec {workload()} first 300 touch 30000 thread 100 child 100"
    process = sear.start("stat", "--json", "-o", "stat.json", "sh", "-c", f"echo $$ > pid; read -r go < start; {work}")
    wait_until(lambda: (sear.folder / "pid").exists() and (sear.folder / "pid").read_text(), "the command")
    subprocess.run(["sh", "-ec", script], cwd=sear.folder, check=True, timeout=60)
    assert process.communicate(timeout=60)[1] == "" and process.returncode == 0
    ours = counters((sear.folder / "stat.json").read_text())
    rows = [line.split(",") for line in (sear.folder / "perf.csv").read_text().splitlines() if "," in line]
    theirs = {row[2].split(":")[0]: float(row[0]) for row in rows}
    assert ours["task-clock"]["value"] == approx(theirs["task-clock"] * MS, rel=0.02)
    assert ours["page-faults"]["value"] == approx(theirs["page-faults"], rel=0.02)


def test_known_work_as_an_ordinary_user(user_sear):
    program, stolen = user_sear.copy_in(workload()), start_steal_meter()
    found = stat(user_sear, program, "first", 200, "sleep", 100)
    assert 150 * MS < found["task-clock"]["value"] < 250 * MS + stolen()
    assert found["user"]["value"] + found["system"]["value"] == approx(200 * MS, rel=0.15)
    assert found["elapsed"]["value"] >= 300 * MS and found["context-switches"]["value"] >= 1
    assert found["task-clock"]["ratio"]["value"] == approx(found["task-clock"]["value"] / found["elapsed"]["value"])


def test_peak_memory(sear):
    found = stat(sear, "dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1")
    assert 64 << 20 <= found["peak-memory"]["value"] < 96 << 20


def test_a_counter_has_a_value_or_a_reason(sear):
    found = stat(sear, "true")
    for name in ["cycles", "instructions", "cache-misses", "branch-misses"]:
        assert found[name]["value"] is not None or found[name]["reason"]
    text = sear("stat", "true").stderr
    assert ("Not counted: cycles" in text) == (found["cycles"]["value"] is None) and "peak-memory" in text


def test_repeats(sear):
    found = stat(sear, "-r", 4, "-e", "page-faults", "sh", "-c", "echo >> runs")
    assert (sear.folder / "runs").read_text() == "\n" * 4 and "task-clock" not in found
    values = found["elapsed"]["values"]
    assert len(values) == 4 and found["elapsed"]["value"] == approx(statistics.mean(values), abs=1)
    assert found["elapsed"]["stddev"] == approx(statistics.stdev(values))
    assert "mean of 2 runs" in sear("stat", "-r", 2, "true").stderr


def test_a_running_process(sear):
    with service() as target:
        step(target, "second", 100)
        process = sear.start("stat", "--json", "-p", target.pid)
        wait_until(lambda: is_polling(process), "counting to begin")
        stolen = start_steal_meter()
        used_ns = step(target, "first", 200)
        process.terminate()
        found = counters(process.communicate(timeout=60)[0])
        assert process.returncode == 0 and 0.75 * used_ns < found["task-clock"]["value"] < 1.25 * used_ns + stolen()
        assert stat(sear, "-p", target.pid, "-d", "50ms")["elapsed"]["value"] >= 50 * MS


def test_the_command_keeps_its_output_and_status(sear):
    result = sear("stat", "sh", "-c", "cat; exit 3", input="text", status=3)
    assert result.stdout == "text" and "exit 3:" in result.stderr
    sear("stat", "sh", "-c", "kill -9 $$", status=137)


@pytest.mark.parametrize("arguments, status, message", [
    (["no-such-command"], 127, "command not found"),
    (["-e", "page-fautls", "true"], 125, "page-faults"),
    (["-o", "missing/file", "touch", "ran"], 125, "missing/file"),
    (["-d", "1", "true"], 125, "-d needs -p"),
    ([], 2, "nothing to count"),
    (["-p", "2147483647"], 1, "No such process"),
])
def test_errors(sear, arguments, status, message):
    assert message in sear("stat", *arguments, status=status).stderr
    assert not (sear.folder / "ran").exists()
