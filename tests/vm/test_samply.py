"""Fresh output of samply, which needs perf_event_paranoid lowered. It is not in Debian; conda-forge has it."""

import shutil
import subprocess

import pytest
from pytest import approx

from support.exporting import check_exports
from support.harness import PROGRAM_CACHE, compile_program


@pytest.fixture(scope="module")
def samply():
    installed = PROGRAM_CACHE / "samply" / "bin" / "samply"
    if shutil.which("samply"):
        return shutil.which("samply")
    if not installed.exists():
        if not shutil.which("micromamba"):
            pytest.skip("needs samply on PATH, or micromamba to install it")
        subprocess.run(["micromamba", "create", "-qy", "-p", installed.parents[1], "-c", "conda-forge", "samply=0.13"],
                       check=True)
    return installed


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_addresses_are_named_from_the_binaries(guest, sear, samply, linking):
    program = compile_program("formats/programs/shapes.cpp", flags=["-O2", "-g", linking])
    guest(f"""
        echo 1 > /proc/sys/kernel/perf_event_paranoid
        HOME=/run {samply} record --save-only --rate 200 --output out.json.gz -- {program} 100000000
    """)
    stacks = sear.folded("out.json.gz", "--thread", "shapes")

    def under(*path):
        return sum(value for stack, value in stacks.items() if ";".join(path) in ";".join(stack))

    heavy = under("main", "shapes::heavy<long>", "shapes::inlined", "shapes::spin")
    light = under("main", "shapes::light", "shapes::spin")
    assert light and heavy == approx(0.75 * (heavy + light), rel=0.25)
    check_exports(sear, "out.json.gz")
