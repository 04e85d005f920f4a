"""Events that threads trade, and clocks on whole CPUs, on other kernels."""

import pytest

from support.recording import MS, PERF_ENGINES, switching_program, time_under, workload

each_engine = pytest.mark.parametrize("engine", PERF_ENGINES)


@each_engine
def test_a_commands_programs_trade_their_events(guest, sear, engine):
    guest(f"sear record --engine {engine} -F 99 -e page-faults/period=500/ {switching_program()} program 300 faults")
    assert time_under(sear.folded(), "answer") > 0


@each_engine
def test_threads_that_trade_their_events_keep_their_own_time(guest, sear, engine):
    """The partner may exit without a final time, and its last moments then go to the first thread. That one also
    starts the program, before it reads its clock."""
    output = guest(f"sear record --engine {engine} -F 199 {switching_program()} thread 20000").stdout
    report, partners = sear.report(), int(output.split()[2])
    rest = report["run"]["user"] + report["run"]["system"] - partners
    threads = sorted(report["threads"], key=lambda thread: thread["tid"])
    assert [thread["total"] for thread in threads] == pytest.approx([rest, partners], abs=125 * MS)


@each_engine
def test_an_exec_from_a_second_thread_counts_once(guest, sear, engine):
    guest(f"sear record --engine {engine} -F 199 {workload()} exec-from-thread 1000")
    report = sear.report()
    assert report["total"] == pytest.approx(report["run"]["user"] + report["run"]["system"], rel=0.15)


@pytest.mark.parametrize("who, engine", [("", "bpf"), ("", "perf"), ("as_user", "perf")])
def test_a_clock_on_whole_cpus_keeps_to_the_target(guest, sear, who, engine):
    """The target's threads are shorter than a period. Root's stranger shares their CPU. With small rings, a user's
    clock would stay on the threads."""
    program = sear.copy_in(workload()).name
    guest(f"""
        echo 0 > /proc/sys/kernel/perf_event_paranoid
        prlimit --memlock=unlimited --pid $$
        cp {program} stranger
        taskset -c 0 ./stranger first 600000 &
        status=0
        {who} sh -c '{{ until [ -e profile.sear ]; do sleep 0.1; done; echo wake 5000 child 500; }} |
                         taskset -c 0 ./{program} pool 100 serve 0 &
                     until [ "$(ls /proc/$!/task | wc -l)" = 101 ]; do sleep 0.1; done
                     sear record --engine {engine} -F 49 -p $!' || status=$?
        kill $!
        exit $status
    """)
    stacks = sear.folded()
    assert {frames[0] for frames in stacks} == {"workload", "exe"}
    assert time_under(stacks, "pool_member") > 0 and time_under(stacks, "third") > 0
