"""--heap, on programs whose allocations are known."""

import subprocess

import pytest

from support.harness import compile_program
from support.recording import ENGINES, time_under

METRICS = ["alloc-count", "alloc-bytes", "temporary-count", "peak-bytes", "live-bytes"]
ALLOCATORS = {"glibc": [], "jemalloc": ["-l:libjemalloc.so.2"], "tcmalloc": ["-ltcmalloc_minimal"]}
LEAKED = 300 * 3000


def blocks(*flags):
    return compile_program("heap/programs/blocks.c", flags=["-O2", "-g", *flags])


def record(sear, *steps, flags=(), options=("--heap=exact",), **run_options):
    return sear("record", *options, blocks(*flags), *steps, **run_options)


def figures(sear, *functions, metrics=METRICS):
    """For each function, its total in each metric."""
    stacks = [sear.folded("--metric", metric) for metric in metrics]
    totals = [[time_under(each, function) for each in stacks] for function in functions]
    return totals if len(totals) > 1 else totals[0]


def findings(sear):
    return {finding["kind"]: finding for finding in sear.report()["findings"]}


@pytest.mark.parametrize("engine, allocator",
                         [(engine, "glibc") for engine in ENGINES] + [("perf", "jemalloc"), ("perf", "tcmalloc")])
def test_exact_figures(sear, engine, allocator):
    record(sear, "temporaries", "leak", "hold", "family", flags=ALLOCATORS[allocator],
           options=["--heap=exact", "--engine", engine])
    assert figures(sear, "temporaries", "leak", "hold", "family") == [
        [1000, 100_000, 1000, 0, 0],
        [300, LEAKED, 0, LEAKED, LEAKED],
        [50, 5_000_000, 1, 5_000_000, 0],
        [7, 111_118, 1, 0, 111_111],
    ]
    stacks = sear.folded("--metric", "live-bytes", "--merge-threads")
    assert [(frames[0], *frames[-2:]) for frames in stacks if "leak" in frames] == [("_start", "main", "leak")]


def test_the_view_has_every_metric_of_each_function(sear):
    record(sear, "temporaries", "leak", "hold")
    rows = sear.report("--view", "heap")["heap"]
    assert [(row["name"], [row[metric] for metric in METRICS]) for row in rows if row["name"] != "main"][:3] == [
        ("hold", [50, 5_000_000, 1, 5_000_000, 0]),
        ("leak", [300, LEAKED, 0, LEAKED, LEAKED]),
        ("temporaries", [1000, 100_000, 1000, 0, 0]),
    ]
    assert sear.report("--view", "heap", "--sort", "alloc-count", "--limit", 1)["heap"][0]["name"] == "temporaries"
    sear("record", "true")
    assert "This profile has no heap" in sear("report", "--view", "heap").stdout


def test_as_an_ordinary_user(user_sear):
    user_sear("record", "--heap=exact", user_sear.copy_in(blocks()), "leak")
    assert figures(user_sear, "leak", metrics=["live-bytes"]) == [LEAKED]


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_form_of_new(sear, allocator):
    flags = ["-O2", "-g", "-Wl,--no-as-needed", *ALLOCATORS[allocator]]
    sear("record", "--heap=exact", compile_program("heap/programs/objects.cpp", flags=flags))
    assert figures(sear, "every_form", metrics=["alloc-count", "alloc-bytes", "live-bytes"]) == [5, 2086, 50]


def test_a_program_keeps_its_own_new(sear):
    sear("record", "--heap=exact", compile_program("heap/programs/objects.cpp", flags=["-O2", "-g", "-DOWN_NEW"]))
    assert figures(sear, "every_form", metrics=["alloc-count", "live-bytes"]) == [5, 50 + 16]
    assert not any("pass_on_new" in frames for frames in sear.folded("--metric", "alloc-count"))


def test_blocks_that_other_threads_free(sear):
    record(sear, "hand_over", "threads")
    assert figures(sear, "produce", metrics=["alloc-count", "live-bytes"]) == [200_000, 0]
    stacks = sear.folded("--metric", "alloc-bytes", "--merge-threads")
    assert [value for frames, value in stacks.items() if frames[-1] == "short_life"] == [300_000]
    assert figures(sear, "short_life", metrics=["live-bytes"]) == [0]


@pytest.mark.parametrize("flags", [[], ["-O0"]])
def test_whole_stacks(sear, flags):
    record(sear, "twins", "deep", "fiber", flags=flags)
    stacks = sear.folded("--metric", "alloc-bytes", "--merge-threads")
    assert {frames[-5:]: value for frames, value in stacks.items() if "shared_leaf" in frames} == {
        ("main", "twins", "with_array", "left", "shared_leaf"): 100,
        ("main", "twins", "with_array", "right", "shared_leaf"): 100_000,
    }
    assert [(frames[0], frames.count("descend")) for frames in stacks if "descend" in frames] == [("_start", 10001)]
    assert time_under(stacks, "leak") == LEAKED and not time_under(stacks, "[truncated]")


@pytest.mark.parametrize("engine", ["perf", "timer"])
def test_libraries_that_take_each_others_place(sear, engine):
    steps = []
    for name, size in [("alpha", 1000), ("omega", 3000), ("alpha", 1000)]:
        flags = ["-O2", "-g", "-shared", "-fPIC", f"-DNAME={name}", f"-DSIZE={size}"]
        steps += ["load", compile_program("heap/programs/plugin.c", flags=flags, name=f"{name}.so")]
    record(sear, *steps, options=["--heap=exact", "--engine", engine])
    stacks = sear.folded("--metric", "alloc-bytes", "--merge-threads")
    assert {(frames[0], *frames[-3:]): value for frames, value in stacks.items() if "plugin_main" in frames} == {
        ("_start", "load", "plugin_main", "alpha"): 2000, ("_start", "load", "plugin_main", "omega"): 3000}


@pytest.mark.parametrize("option", ["--heap=exact", "--heap=1"])
def test_children_leak_apart_and_peak_in_turn(sear, option):
    record(sear, "children", options=[option])
    leak, parent = figures(sear, "leak", "children", metrics=["live-bytes", "peak-bytes"])
    assert leak == [3 * LEAKED, LEAKED] and parent[0] == 3 * LEAKED + 5000


@pytest.mark.parametrize("engine", ["perf", "timer"])
def test_exec_releases_the_heap(sear, engine):
    record(sear, "leak", "exec", "hold", "family", options=["--heap=exact", "--engine", engine])
    assert figures(sear, "leak", "hold", "family", metrics=["alloc-count", "peak-bytes", "live-bytes"]) == [
        [300, 0, 0], [50, 5_000_000, 0], [7, 0, 111_111]]


def test_samples_estimate_large_sites(sear):
    """At 8 KiB a sample, the margins are over seven standard errors."""
    record(sear, "small_blocks", "mixed_blocks", options=["--heap=8192"])
    small, mixed = figures(sear, "small_blocks", "mixed_blocks")
    assert small == [pytest.approx(value, rel=0.05) for value in (4_000_000, 256_000_000, 4_000_000, 0, 0)]
    assert mixed[1:] == [pytest.approx(209_900_000, rel=0.05), mixed[0], 2_000_000, 0]
    assert sear.report("--metric", "alloc-bytes")["samples"] < 40_000


def test_a_killed_target_keeps_its_last_allocation(sear):
    record(sear, "leak", "crash", status=137)
    assert figures(sear, "leak", metrics=["live-bytes"]) == [LEAKED]


@pytest.mark.parametrize("engine", ["perf", "timer"])
def test_a_full_ring_makes_the_target_wait(sear, engine):
    errors = record(sear, "small_blocks", options=["--heap=exact", "--engine", engine]).stderr
    assert time_under(sear.folded(), "small_blocks") > 0
    assert figures(sear, "small_blocks", metrics=["alloc-count", "live-bytes"]) == [4_000_000, 0]
    assert "unreliable" not in errors


def test_the_target_outlasts_a_stalled_recorder(sear):
    assert "unreliable" in record(sear, "stop_recorder", "small_blocks", "continue_recorder").stderr


def test_the_target_outlives_the_recorder(sear):
    assert record(sear, "leak", "kill_recorder", "small_blocks", "done", status=-9).stdout == "done\n"
    assert figures(sear, "leak", metrics=["live-bytes", "peak-bytes"]) == [LEAKED, LEAKED]


def test_a_later_program_does_not_wait_for_a_recorder_that_has_died(sear):
    """Waiting it out takes over 20 naps."""
    assert int(record(sear, "kill_recorder", "small_blocks", "count_a_childs_naps", status=-9).stdout) < 10


def test_a_scribbled_ring_does_not_harm_the_recorder(sear):
    steps = ["stop_recorder", *["twins", "temporaries"] * 20, "scribble", "continue_recorder", "leak"]
    assert "unreliable" in record(sear, *steps).stderr
    assert sear.report()["quality"]["finished"]


def test_findings_and_the_summary(sear):
    record(sear, "leak", "small_blocks", options=["--heap=1024"])
    found = findings(sear)
    assert found["leak"]["function"] == "leak" and found["leak"]["value"] == pytest.approx(LEAKED, rel=0.1)
    assert found["allocation"]["function"] == "small_blocks" and "alloc-count" in found["allocation"]["next"]
    summary = sear("report").stdout
    assert "Heap (estimated from samples)" in summary and "64 B on average" in summary

    record(sear, "hold", "temporaries")
    assert not {"leak", "allocation"} & findings(sear).keys()


def test_what_cannot_be_profiled_is_refused(sear):
    assert "statically linked" in record(sear, "leak", flags=["-static"], status=125).stderr
    assert "neither 'exact' nor a number" in record(sear, "leak", options=["--heap=all"], status=125).stderr
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as running:
        assert "a command that sear starts" in sear("record", "--heap", "-p", running.pid, status=1).stderr
