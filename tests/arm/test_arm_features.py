"""Waits, the heap, zones, annotation and tracing, on Arm."""

import hashlib
import json

import pytest

from arm.cross import ARM_BUILD, SIGNED, cross_compile
from portable.parts import assert_parts_are_whole
from support.harness import ROOT
from support.preloading import assert_work_was_seen
from support.recording import MS, time_under
from support.stacks import whole_time
from support.tracing import bins, callers, traced
from support.waits import by_thread, locks_of, waited
from support.zones import zones_of


@pytest.mark.parametrize("engine", ["bpf", "timer"])
def test_waits_have_whole_stacks_without_the_link_register(guest, sear, engine):
    guest(f"sear record --engine {engine} -F 49 --no-source {cross_compile(sear, 'arm/programs/contended.c', SIGNED)}")
    stacks = waited(sear)
    assert whole_time(stacks, "contended", "_start", "main", "sleep_holding", "syscall") > 1000 * MS, stacks
    assert whole_time(stacks, "locker", "want_mutex", "pthread_mutex_lock") > 1000 * MS, stacks
    assert "sleep_holding" in locks_of(sear)["guard"]["holders"][0]["stack"]
    if engine == "bpf":
        assert "locker" in by_thread(waited(sear, "--where", "waker=contended"))


def test_the_heap_has_exact_figures(guest, sear):
    guest(f"sear record --engine perf -F 49 --heap=exact {cross_compile(sear, 'heap/programs/blocks.c', SIGNED)} "
          "temporaries leak hold")
    counts = sear.folded("--metric", "alloc-count", "--merge-threads")
    assert [time_under(counts, function) for function in ("temporaries", "leak", "hold")] == [1000, 300, 50]
    assert [(frames[0], *frames[-2:]) for frames in counts if "leak" in frames] == [("_start", "main", "leak")]


@pytest.mark.parametrize("name, case", [("strains", "fills_a_small_stack"), ("strains", "runs_a_small_fiber"),
                                        ("sandboxes", "judges_arguments")])
def test_the_preloaded_library_does_no_harm(guest, sear, name, case):
    program = cross_compile(sear, f"runtime/programs/{name}.c", SIGNED, "-Wl,-z,now")
    guest(f"sear record --engine timer --heap -F 49 --no-waits --no-source {program} {case}")
    assert_work_was_seen(sear, "timer and heap")


def test_a_musl_program_has_whole_stacks_under_the_timer_and_the_heap(guest, sear):
    program = cross_compile(sear, "portable/programs/parts.c", compiler="musl")
    guest(f"sear record --engine timer --heap=exact -F 49 --no-waits --no-source {program}")
    assert_parts_are_whole(sear, True)


def test_zones_keep_time(guest, sear):
    library = ARM_BUILD / "objects" / "libsear.a"
    version = hashlib.sha256(library.read_bytes()).hexdigest()
    program = cross_compile(sear, "zones/programs/zoned.c", f"-DLIBSEAR={version}", f"-I{ROOT}/include", library)
    guest(f"sear record --engine perf -F 49 {program} shapes")
    zones = zones_of(sear)
    assert zones["outer"]["count"] == 10
    assert 2 * MS <= zones["job"]["min"] < 1000 * MS  # it lasts 2 ms by the kernel's clock


def test_annotation_disassembles_on_both_machines(guest, sear):
    guest(f"sear record --engine perf {cross_compile(sear, 'stacks/programs/shapes.c', SIGNED, '-DWORK_MS=400')} tiny")
    annotation = json.loads(guest("sear annotate --json --asm tiny_outer").stdout)
    assert annotation["functions"] == json.loads(sear("annotate", "--json", "--asm", "tiny_outer").stdout)["functions"]
    rows = annotation["functions"][0]["instructions"]
    assert sum(row["total"] for row in rows) == annotation["total"] > 0
    text = guest("sear annotate --asm tiny_outer").stdout
    assert "x29, x30" in text and [line for line in text.splitlines() if " bl " in line and "tiny_inner" in line]


def test_tracing_counts_functions_and_system_calls(guest, sear):
    program = cross_compile(sear, "trace/programs/functions.cpp", SIGNED)
    guest(f"sear trace --syscall getppid --function shop::price --function descend --function twice "
          f"--hist arg0 {program}")
    calls = traced(sear)
    assert {name: call["count"] for name, call in calls.items()} == {
        "shop::price": 200, "shop::descend": 300, "shop::twice<int>": 100, "shop::twice<long>": 100, "getppid": 100}
    assert not [name for name, call in calls.items() if call["unfinished"]]
    assert callers(calls["shop::price"]) == {"main": 100, "browse": 100}
    assert bins(calls["shop::twice<long>"], "arg0") == {2: 100}
