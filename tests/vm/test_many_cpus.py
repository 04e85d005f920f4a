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


@pytest.mark.parametrize("who, limit", [("", 400), ("as_user", 16 * 40 + 200)], ids=["root", "user"])
def test_attaching_to_more_threads_than_there_are_descriptors_for(guest, sear, who, limit):
    """The target rests meanwhile, since under emulation each call to another CPU waits out a busy one's turn."""
    program = sear.copy_in(workload()).name
    guest(f"""
        echo 2 > /proc/sys/kernel/perf_event_paranoid
        user="{'setpriv --reuid 65534 --regid 65534 --clear-groups' if who else ''}"
        {{ until [ -e profile.sear ]; do sleep 0.2; done; echo first 1500; }} |
            $user ./{program} pool 40 serve 0 > ready &
        until [ -s ready ]; do sleep 0.2; done
        prlimit --nofile={limit} $user sear record -F 99 -p $!
    """)
    stacks = sear.folded()
    assert time_under(stacks, "first") > 0.5 * (sum(stacks.values()) - time_under(stacks, "[unsampled]")) > 100 * MS
    assert ("wait" in [metric["name"] for metric in sear.report()["metrics"]]) == (not who)
