"""What libsear writes reaches the profile, and nothing that goes wrong harms the program or the recorder."""

import json
import re
import resource
import signal

import pytest

from support.harness import is_sanitized
from support.recording import ENGINES, MS, PERF_ENGINES, finish, recording, time_under
from support.zones import ask, counts_of, zoned, zones_of

SHAPES = {"outer": 10, "inner": 30, "dynamic 0": 5, "dynamic 1": 5, "[frame]": 9, "first": 1, "second": 1, "recurse": 7,
          "timed": 1, "job": 5, "work": 1, "short thread": 100, "fork": 1, "child": 1, "exit": 1}


def check_shapes(sear, result):
    zones = zones_of(sear)
    assert {name: zone["count"] for name, zone in zones.items()} == SHAPES
    assert "zone" not in result.stderr.replace("zoned", "")
    least, most = map(int, result.stdout.split())
    assert least - 2000 <= zones["timed"]["total"] <= most + 2000
    return zones


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_records_zones(sear, engine):
    check_shapes(sear, sear("record", "--engine", engine, zoned(), "shapes"))


def test_an_ordinary_user_records_zones(user_sear):
    check_shapes(user_sear, user_sear("record", user_sear.copy_in(zoned()), "shapes"))


def test_a_static_program_behind_a_shell(sear):
    zones = check_shapes(sear, sear("record", "sh", "-c", f"{zoned('-static')} shapes; true"))
    assert {instance["text"] for instance in zones["outer"]["slowest"]} == {f"level {n}" for n in range(10)}
    assert zones["inner"]["slowest"][0]["text"] == "one; <two>\x1b"
    assert "\x1b" not in sear("report", "--view", "zones", "--zone", "inner").stdout
    assert zones["outer"]["file"].endswith("zoned.c") and zones["outer"]["line"] > 0
    assert zones["outer"]["self"] == zones["outer"]["total"] - sum(
        zones[name]["total"] for name in ("inner", "dynamic 0", "dynamic 1"))
    assert zones["job"]["min"] >= 2 * MS and zones["work"]["slowest"][0]["thread"] == "worker"
    assert zones["exit"]["slowest"][0]["unfinished"]

    stacks = sear.folded("--metric", "zone", "--merge-threads")
    assert {("outer", "inner"), ("outer", "dynamic 1"), ("recurse",) * 5, ("job",), ("work",)} <= set(stacks)
    assert ("job", "job") not in stacks and time_under(stacks, "outer") == zones["outer"]["total"]

    events = json.loads(sear("convert", "--to", "chrome").stdout)["traceEvents"]
    assert [value for event in events if event["ph"] == "C" for value in event["args"].values()] == [
        n * 1.5 for n in range(10)]
    assert any(event.get("name") == "halfway" for event in events)


def test_bad_nesting_warns_and_the_capture_goes_on(sear):
    messages = sear("record", zoned(), "misnest").stderr
    assert "1 zone ('second') ended after the enclosing zone" in messages
    assert "1 zone ('forgotten') never ended" in messages
    assert "1 zone end matched no open zone" in messages
    assert counts_of(sear) == {"first": 1, "second": 1, "around": 1, "after": 1}
    assert "bad nesting" in sear("report", "--view", "zones").stdout


def test_the_slow_instances_show_why_they_are_slow(sear, cpu_time):
    sear("record", zoned(), "tail")
    request = zones_of(sear)["request"]
    assert {instance["text"] for instance in request["slowest"][:2]} == {"first slow", "second slow"}
    assert request["p50"] < 100 * MS < 460 * MS < request["max"]
    assert request["cpu"] == cpu_time(320 * MS, rel=0.3) and request["wait"] > 700 * MS

    for bound in "p99", "450ms":
        slow = ("--zone", "request", "--slower-than", bound)
        assert counts_of(sear, *slow) == {"request": 2, "miss": 2}
        stacks = sear.folded(*slow)
        assert time_under(stacks, "rare_work") > 60 * MS and time_under(stacks, "usual_work") <= 2 * MS
    stacks = sear.folded("--metric", "wall", *slow)
    assert time_under(stacks, "rare_sleep") == pytest.approx(800 * MS, rel=0.25)
    assert counts_of(sear, "--zone", "request", "--where", "text=first*") == {"request": 1, "miss": 1}
    assert not re.search(r"With --metric.*\bcpu ", sear("report", *slow).stdout), "it is the metric shown"

    assert "request" in sear("report", "--zone", "reqest", status=1).stderr
    assert "needs --zone" in sear("report", "--slower-than", "p99", status=2).stderr
    assert "not a percentile" in sear("report", "--zone", "request", "--slower-than", "p101", status=2).stderr
    suggestion = re.search(r"^> sear (.*)", sear("report", "--view", "zones").stdout, re.M)
    assert "rare_sleep" in sear(*suggestion[1].split()).stdout


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_short_waits_count_in_their_own_zone(sear, engine):
    sear("record", "--engine", engine, zoned(), "naps")
    zones = zones_of(sear)
    assert zones["nap"]["split"] == "measured" and zones["nap"]["wait"] > 0.7 * zones["nap"]["total"]
    assert zones["awake"]["cpu"] >= 0.9 * 500 * 100_000
    blocked = sear.folded("--zone", "awake", "--metric", "wait", "--where", "wait=sleep")
    assert sum(blocked.values()) < 1 * MS


@pytest.mark.parametrize("engine", ENGINES)
def test_the_program_pauses_and_resumes(sear, engine):
    sear("record", "--paused", "--engine", engine, zoned(), "pauses")
    assert counts_of(sear) == {"across": 1, "during": 1}
    stacks = sear.folded()
    assert time_under(stacks, "measured") > 60 * MS
    assert time_under(stacks, "set_up") + time_under(stacks, "tear_down") == 0


def test_a_burst_is_kept_whole_and_small(sear):
    sear("record", "--no-source", zoned(), "flood", 900_000)
    assert counts_of(sear) == {"flood": 450_000, "drop": 450_000}
    assert (sear.folder / "profile.sear").stat().st_size < 6 * 900_000


def test_signal_handlers_may_have_zones(sear):
    result = sear("record", zoned(), "signals")
    counts = counts_of(sear)
    dropped = re.search(r"([\d,]+) zone events? could not be kept", result.stderr)
    assert counts.pop("handler") + (int(dropped[1].replace(",", "")) if dropped else 0) == int(result.stdout)
    assert counts == {"flood": 200_000, "drop": 200_000} and "nesting" not in result.stderr


def test_the_program_runs_on_while_the_recorder_stalls(sear):
    with recording(sear, zoned(), "serve") as process:
        ask(process, 0)
        process.send_signal(signal.SIGSTOP)
        for line in 3_000_000, "resume", "resume":
            ask(process, line)
        process.send_signal(signal.SIGCONT)
        ask(process, "resume")
        messages = finish(process)
    counts = counts_of(sear)
    dropped = int(re.search(r"([\d,]+) zone events could not be kept", messages)[1].replace(",", ""))
    assert "nesting" not in messages and counts["flood"] > 400_000
    assert 0 <= counts["flood"] + counts["drop"] + dropped - 3_000_000 <= 1500  # the texts


def test_the_program_runs_on_when_the_recorder_dies(sear):
    with recording(sear, zoned(), "serve") as process:
        ask(process, 0)
        process.kill()
        for line in 3_000_000, "resume", 10:
            ask(process, line)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_scribbled_ring_does_not_crash_the_recorder(sear, seed):
    result = sear("record", "--engine", "perf", zoned(), "scribble", seed)
    assert int(result.stdout) == 3 and "damaged" in result.stderr
    assert sear.report("--view", "zones")["quality"]["finished"]


def test_many_threads_under_a_limit_on_address_space(sear):
    if is_sanitized():
        pytest.skip("a sanitized sear needs terabytes of address space")
    limit = 1000 << 20
    sear("record", zoned(), "crowd", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)))
    assert counts_of(sear) == {"crowd": 300_199}
