"""What depends on the number of CPUs: an ordinary user's locked memory, and the descriptors that attaching takes."""

import pytest
from pytest import approx

from support.harness import compile_program
from support.recording import MS, time_under, workload

pytestmark = pytest.mark.many_cpus


def test_the_default_locked_memory_gives_a_user_the_full_rate_and_whole_stacks(guest, sear):
    """Emulated CPUs take long turns, so samples are lost here that a real machine would keep."""
    program = sear.copy_in(compile_program("record/programs/depths.c")).name
    result = guest(f"""
        echo 2 > /proc/sys/kernel/perf_event_paranoid
        grep -q 'Max locked memory *8388608 *8388608' /proc/self/limits
        as_user sear record --no-source -o full.sear true
        as_user sear record --no-source -F 199 ./{program} 3000
    """)
    assert "Little memory" not in result.stderr and sear.report("full.sear")["quality"]["rate_hz"] == 999
    stacks = sear.folded()
    assert sear.report()["quality"]["engine"] == "perf"
    assert time_under(stacks, "[truncated]") < 0.05 * time_under(stacks, "main")
    assert time_under(stacks, "descend") / time_under(stacks, "main") == approx(0.5, abs=0.3)


@pytest.mark.parametrize("who, limit", [("", 1024), ("as_user", 16 * 300 + 200)], ids=["root", "user"])
def test_attaching_to_more_threads_than_there_are_descriptors_for(guest, sear, who, limit):
    program = sear.copy_in(workload()).name
    guest(f"""
        echo 2 > /proc/sys/kernel/perf_event_paranoid
        user="{'setpriv --reuid 65534 --regid 65534 --clear-groups' if who else ''}"
        $user ./{program} pool 300 first 600000 > ready &
        target=$!
        trap 'kill $target' EXIT
        until [ -s ready ]; do sleep 0.2; done
        prlimit --nofile={limit} $user sear record -F 99 -d 2s -p $target
    """)
    stacks = sear.folded()
    assert time_under(stacks, "first") + time_under(stacks, "[unsampled]") == approx(sum(stacks.values()), rel=0.05)
    assert time_under(stacks, "first") > 300 * MS
