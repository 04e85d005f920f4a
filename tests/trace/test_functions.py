"""--function, on a C++ program that returns, throws, recurses and jumps."""

import os
import re
import subprocess

import pytest

from support.harness import Sear, compile_program
from support.recording import MS, time_under
from support.tracing import (attached, bins, callers, calls_program, functions_program, has_breakpoints, holding,
                             play_scene, traced)

NAMES = ["shop::price", "validate", "descend", "forward", "nothing", "twice", "libc:getppid"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    sear = Sear(tmp_path_factory.mktemp("shop"))
    options = [f"--function={name}" for name in NAMES]
    sear.result = sear("trace", *options, "--log", "--hist", "arg0", functions_program())
    sear.calls = traced(sear)
    return sear


def test_counts_are_exact_with_threads_and_children(shop):
    assert {name: call["count"] for name, call in shop.calls.items()} == {
        "shop::price": 200, "shop::validate": 100, "shop::descend": 300, "shop::forward": 1, "shop::nothing": 100,
        "shop::twice<int>": 100, "shop::twice<long>": 100, "getppid": 100}
    assert callers(shop.calls["shop::price"]) == {"main": 100, "browse": 100}
    assert bins(shop.calls["shop::nothing"], "latency") and bins(shop.calls["shop::twice<long>"], "arg0") == {2: 100}
    assert re.search(r"shop::price\(70, .*\) = 71 <", shop.result.stderr)


def test_exceptions_still_work(shop):
    assert shop.result.stdout == "caught 25\n"
    unfinished = {name: call["unfinished"] for name, call in shop.calls.items() if call["unfinished"]}
    assert unfinished == {"shop::validate": 25}


def test_a_tail_call_is_part_of_the_call(shop):
    assert shop.calls["shop::forward"]["max"] >= 200 * MS


def test_calls_are_spans_and_recursion_counts_once(shop):
    zones = {zone["name"]: zone for zone in shop.report("--view", "zones")["zones"]}
    for name in ("shop::price", "shop::descend"):
        assert all(zones[name][key] == shop.calls[name][key] for key in ("count", "total", "max"))
    assert shop.calls["shop::descend"]["total"] == shop.calls["shop::descend"]["max"]


def test_slower_than_gives_the_stacks_inside_slow_calls(sear):
    summary = sear("trace", "--function", "shop::price", "--slower-than", "190ms", functions_program()).stderr
    assert "shop::restock" in summary and traced(sear)["shop::price"]["count"] == 200
    stacks = sear.folded("--metric", "wall", "--zone", "shop::price", "--slower-than", "190ms")
    assert time_under(stacks, "shop::restock") >= 150 * MS and not time_under(stacks, "shop::forward")


@pytest.mark.parametrize("engine", ["perf", "timer"])
def test_calls_have_their_callers_beside_the_other_engines(sear, engine):
    sear("trace", "--engine", engine, "--function", "shop::price", functions_program())
    assert callers(traced(sear)["shop::price"]) == {"main": 100, "browse": 100}


def test_a_program_that_a_script_starts(sear):
    program = functions_program()
    sear("trace", "--function", f"{program}:bank::price", "sh", "-c", '"$0" & "$0"; wait', program)
    assert traced(sear)["bank::price"]["count"] == 200


def test_attaching_puts_probes_in_that_process_alone_and_takes_them_out(sear):
    """The program's file is gone by then, as after an upgrade."""
    copy = sear.copy_in(calls_program())
    with holding(sear, "shares", 400, "hold", "shares", 40, program=copy) as target, \
            holding(sear, "shares", 400, program=copy) as other:
        copy.unlink()
        with attached(sear, target, "--function", "log_request", "--function", "libc:write"):
            assert has_breakpoints(target.pid) and not has_breakpoints(other.pid)
            play_scene(target)
            play_scene(other)
        assert not has_breakpoints(target.pid)
        play_scene(target)
    calls = traced(sear)
    assert {name: (call["count"], call["unfinished"]) for name, call in calls.items()} == {
        "log_request": (300, 0), "write": (400, 0)}
    assert callers(calls["log_request"]) == {"shares": 300}


def test_a_deleted_program_at_a_low_address(sear):
    """/proc/PID/maps pads such addresses with zeros, and /proc/PID/map_files does not."""
    copy = sear.copy_in(compile_program("trace/programs/calls.c", flags=("-O2", "-g", "-no-pie")))
    with holding(sear, "shares", 400, program=copy) as target:
        copy.unlink()
        with attached(sear, target, "--function", "log_request"):
            play_scene(target)
    assert traced(sear)["log_request"]["count"] == 300


@pytest.mark.parametrize("name, parts", [
    ("price", ["ambiguous", "shop::price", "bank::price"]),
    ("shop::valdate", ["no function", "shop::validate"]),
    ("tally", ["inlined", "shop::checkout"]),
    ("strlen", ["chooses a version"]),
    ("missing.so:f", ["cannot read missing.so"]),
    ("/(/", ["regular expression"])])
def test_what_cannot_be_traced_is_refused_with_candidates(sear, name, parts):
    result = sear("trace", "--function", name, functions_program(), status=125)
    assert all(part in result.stderr for part in parts) and not result.stdout


def test_a_go_function_is_refused_with_the_reason(sear):
    root = subprocess.check_output(["go", "env", "GOROOT"], text=True).strip()
    errors = sear("trace", "--function", "main.main", f"{root}/bin/gofmt", status=125).stderr
    assert "Go moves" in errors


@pytest.mark.skipif(os.path.exists("/sys/bus/event_source/devices/kprobe"), reason="this kernel has kprobes")
def test_it_says_what_the_kernel_lacks(sear):
    assert "CONFIG_KPROBES" in sear("trace", "--kernel-function", "vfs_read", "true", status=125).stderr
