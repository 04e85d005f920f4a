"""QEMU gives the Arm guest a cycle counter, so here a hardware event goes through a kernel's real driver."""

import pytest
from pytest import approx

from arm.cross import cross_compile
from support.recording import MS, time_under


@pytest.mark.parametrize("engine", ["bpf", "perf"])
def test_cycles_have_the_stacks_of_cpu_time(guest, sear, engine):
    program = cross_compile(sear, "record/programs/workload.c")
    result = guest(f"sear record --engine {engine} -F 99 --no-source -e cycles {program} first 1500 second 500")
    assert "never fired" not in result.stderr
    cycles, time = sear.folded(), sear.folded("--metric", "cpu")
    assert sear.report()["metric"]["name"] == "cycles" and sear.report()["quality"]["event"] == "cpu-clock"
    assert time_under(cycles, "first") / time_under(cycles, "main") == approx(0.75, abs=0.12)
    assert time_under(time, "first") == approx(1500 * MS, rel=0.25)


def test_the_doctor_sees_the_counter_fire(guest):
    assert "cycles can be sampled" in guest("sear doctor", status=None).stdout
