"""Wakers on each kernel, and waits under Yama."""

import pytest

from support.harness import Sear, compile_program
from support.recording import MS, time_under
from support.waits import by_thread, locks_of, waited, waiting_program
from support.wakers import SOURCE, WAKERS, wrong_wakers
from vm.guest import Guest, boot


def record_wakers(guest, scenes):
    guest(f"ip link set lo up; sear record --engine bpf --no-source -F 19 {compile_program(SOURCE)} {' '.join(scenes)}")


@pytest.mark.needs_bpf
def test_tasks_are_wakers_and_interrupts_are_not(guest, sear):
    """A thread of the kernel is a task too, and can be seen from here."""
    wakers = {**WAKERS, "terminal": "kworker/*"}
    record_wakers(guest, wakers)
    assert wrong_wakers(sear, wakers) == []


@pytest.mark.needs_bpf
def test_the_kernels_threads_for_interrupts_are_no_wakers(guest, kernel):
    with boot(kernel.name, cpus=2, options="threadirqs") as machine:
        threaded, wakers = Guest(machine), {"soft_in_user": None, "tcp": None, "pipe": "pipe"}
        record_wakers(threaded, wakers)
        assert wrong_wakers(Sear(threaded.folder), wakers) == []


@pytest.mark.needs_bpf
def test_a_locks_waker_and_holder(guest, sear):
    guest(f"ip link set lo up; sear record --engine bpf -F 49 {waiting_program()} kinds {3000 * MS}")
    assert "locker" in by_thread(waited(sear, "--where", "waker=holder"))
    assert "sleep_holding" in locks_of(sear)["cache.mu"]["holders"][0]["stack"]


def test_under_yama_descendants_have_stacks_and_strangers_have_totals(guest, sear):
    sear.copy_in(waiting_program())
    result = guest(f"""
        echo 2 > /proc/sys/kernel/perf_event_paranoid
        echo 1 > /proc/sys/kernel/yama/ptrace_scope
        as_user sear record -F 49 -o orphan.sear ./waits orphan {500 * MS}
        as_user sh -c 'sleep 60 & sleep 0.5; sear record -p $! -d 500ms; kill $!'
    """)
    assert time_under(waited(sear, "orphan.sear"), "known_sleep") > 450 * MS
    assert time_under(waited(sear), "[unseen waits]") > 450 * MS
    assert result.stderr.count("totals but no stacks") == 1 and "ptrace_scope" in result.stderr
