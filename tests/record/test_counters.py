"""Hardware events on the counters of other machines, for which programs/mock_pmu.c stands in."""

import json
import os

import pytest

from support.harness import SEAR, Sear, compile_program
from support.recording import MS, PERF_ENGINES, time_under, workload

each_engine = pytest.mark.parametrize("engine", PERF_ENGINES)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def counters(kind):
    library = compile_program("record/programs/mock_pmu.c", flags=["-O2", "-shared", "-fPIC"], name="mock_pmu.so")
    return {"LD_PRELOAD": str(library), "MOCK_PMU": kind, "ASAN_OPTIONS": "verify_asan_link_order=0"}


def counted(result):
    return {event["name"]: event for event in json.loads(result.stdout.splitlines()[-1])["counters"]}


@each_engine
def test_cpu_time_comes_from_the_clock_where_there_are_counters(sear, engine):
    sear("record", "--engine", engine, workload(), "first", 50, env=counters("plain"))
    assert sear.report()["quality"]["event"] == "cpu-clock"


@each_engine
@pytest.mark.parametrize("kind", ["plain", "apple"])
def test_cycles_are_a_metric_beside_cpu_time(sear, cpu_time, engine, kind):
    result = sear("record", "--engine", engine, "-e", "cycles", workload(), "first", 200, env=counters(kind))
    assert "never fired" not in result.stderr
    assert sear.report()["metric"]["name"] == "cycles"
    assert time_under(sear.folded(), "first") == cpu_time(200 * MS, rel=0.15)
    assert time_under(sear.folded("--metric", "cpu"), "first") == cpu_time(200 * MS, rel=0.15)


@each_engine
def test_a_counter_that_never_fires_is_named_and_cpu_time_is_kept(sear, cpu_time, engine):
    result = sear("record", "--engine", engine, "-e", "cycles", workload(), "first", 200, env=counters("silent"))
    assert "The event cycles opened, but never fired" in " ".join(result.stderr.split())
    assert time_under(sear.folded("--metric", "cpu"), "first") == cpu_time(200 * MS, rel=0.15)


@pytest.mark.parametrize("kind, works", [("plain", True), ("apple", True), ("silent", False)])
def test_stat_and_doctor_tell_whether_counters_work(sear, kind, works):
    cycles = counted(sear("stat", "--json", "-e", "cycles", workload(), "first", 20, env=counters(kind)))["cycles"]
    assert cycles["value"] > 15 * MS if works else cycles["value"] is None and "never counts" in cycles["reason"]
    findings = sear("doctor", env=counters(kind), status=None).stdout
    assert ("cycles can be sampled" if works else "never fire") in findings


@each_engine
def test_a_precise_clock_is_a_clock(sear, cpu_time, engine):
    sear("record", "--engine", engine, "-e", "cpu-clock:p,page-faults:pp", workload(), "first", 200)
    assert time_under(sear.folded(), "first") == cpu_time(200 * MS, rel=0.15)


@needs_root
def test_a_precise_counter_takes_the_engine_that_can_sample_it(sear):
    sear("record", "-e", "cycles:pp", workload(), "first", 100, env=counters("plain"))
    assert sear.report()["quality"]["engine"] == "perf" and time_under(sear.folded(), "first") > 80 * MS


@pytest.fixture
def hybrid_sear(sear):
    """The first CPU is a large core, and all others are small ones."""
    if os.cpu_count() < 2:
        pytest.skip("needs two CPUs")
    for name, number, cpus in [("cpu_core", 4, "0"), ("cpu_atom", 10, f"1-{os.cpu_count() - 1}")]:
        (sear.folder / "devices" / name).mkdir(parents=True)
        (sear.folder / "devices" / name / "type").write_text(f"{number}\n")
        (sear.folder / "devices" / name / "cpus").write_text(f"{cpus}\n")
    script = 'mount --bind devices /sys/bus/event_source/devices && exec "$@"'
    unshare = Sear(sear.folder, "unshare", env=counters("hybrid"))
    return lambda *words: unshare("-m", "sh", "-c", script, "-", SEAR, *words)


@needs_root
@each_engine
def test_an_event_of_one_type_of_core_works_on_those(sear, hybrid_sear, cpu_time, engine):
    script = f"taskset -c 0 {workload()} first 200; taskset -c 1 {workload()} second 200"
    result = hybrid_sear("record", "--engine", engine, "-e", "ref-cycles", "sh", "-c", script)
    assert f"Only 1 of the {os.cpu_count()} CPUs have the event ref-cycles" in result.stderr
    assert [time_under(sear.folded(), name) for name in ["first", "second"]] == [cpu_time(200 * MS, rel=0.15), 0]
    assert time_under(sear.folded("--metric", "cpu"), "second") == cpu_time(200 * MS, rel=0.15)


@needs_root
def test_so_does_it_in_stat(hybrid_sear):
    result = hybrid_sear("stat", "--json", "-e", "ref-cycles", workload(), "first", 20)
    assert counted(result)["ref-cycles"]["value"] > 15 * MS
