"""Who ended a wait, on Arm."""

from arm.cross import cross_compile
from support.wakers import SOURCE, WAKERS, wrong_wakers


def test_tasks_are_wakers_and_interrupts_are_not(guest, sear):
    wakers = {**WAKERS, "terminal": "kworker/*"}
    guest(f"busybox ip link set lo up; sear record --engine bpf --no-source -F 19 {cross_compile(sear, SOURCE)} "
          + " ".join(wakers))
    assert wrong_wakers(sear, wakers) == []
