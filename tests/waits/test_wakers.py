"""A wait that a task ends has that task as its waker. One that an interrupt ends has none."""

import pytest

from support.harness import compile_program
from support.wakers import SOURCE, WAKERS, wrong_wakers


@pytest.mark.parametrize("engine", ["bpf"])
def test_tasks_are_wakers_and_interrupts_are_not(sear, engine):
    sear("record", "--engine", engine, "-F", 49, compile_program(SOURCE), *WAKERS)
    assert wrong_wakers(sear, WAKERS) == []
