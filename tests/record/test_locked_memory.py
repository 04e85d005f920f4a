"""An ordinary user's rings leave room for the memory that the program locks."""

import subprocess

import pytest

from support.harness import compile_program
from support.large_machine import sear_on_large_machine


def ring_waits(sear, *flags):
    program = sear.copy_in(compile_program("record/programs/ring_waits.c", flags=["-O2", *flags]))
    if subprocess.run([program, "0"], capture_output=True).returncode == 2:
        pytest.skip("this kernel or sandbox allows no io_uring")
    return program


@pytest.mark.parametrize("cpus", [16, 24])
def test_any_program_can_use_io_uring_and_sampling_gives_nothing_up(cpus):
    with sear_on_large_machine(cpus) as sear:
        result = sear("record", "sh", "-c", f"{ring_waits(sear, '-s')} 1; exit")
        assert result.stdout == "0\n" and "Little memory" not in result.stderr


def test_with_more_cpus_the_rings_shrink_for_a_program_that_names_it():
    with sear_on_large_machine(48) as sear:
        result = sear("record", ring_waits(sear), 1)
        assert result.stdout == "0\n" and "Little memory" in result.stderr


def test_deep_stacks_interrupt_none_of_its_waits():
    with sear_on_large_machine(2) as sear:
        assert sear("record", ring_waits(sear), 3000).stdout == "0\n"
