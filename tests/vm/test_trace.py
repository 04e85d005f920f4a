"""sear trace on Debian's kernels: the whole machine, a cgroup, tracepoints and the kernel's functions."""

import re

import pytest

from support.tracing import bins, callers, calls_program, traced


def skipped_probes(sear):
    found = re.search(r"([\d,]+) probes were skipped by the kernel", sear("report").stdout)
    return int(found[1].replace(",", "")) if found else 0


@pytest.mark.needs_bpf
def test_the_whole_machine_with_tracepoints(guest, sear):
    guest(f"""sear trace -q -a --syscall write,execve --tracepoint sched_process_exec,syscalls:sys_enter_write \\
                  --hist arg1 --log=calls.log -- {calls_program()} family 20""")
    calls, log = traced(sear, "--process", "calls"), (guest.folder / "calls.log").read_text()
    hits = calls["syscalls:sys_enter_write"]["count"]
    assert calls["write"]["count"] == 60 and 60 - skipped_probes(sear) <= hits <= 60
    assert hits == 60 or guest.machine.version >= (7, 0)
    assert callers(calls["syscalls:sys_enter_write"]) == {"log_request": hits}
    assert len(re.findall(r'calls\[[\d/]+\] write\(3</.*/svc.log>, "GET\\n", 4\) = 4', log)) == 60
    assert re.search(r'calls\[\d+\] sched:sched_process_exec\(filename="/.*/calls", pid=\d+', log)
    assert re.search(r"sys_enter_write\(fd=3, buf=0x\w+, count=4\)", log) and "calls.log" not in log


@pytest.mark.needs_bpf
def test_functions_of_the_kernel_and_the_program_in_a_cgroup(guest, sear):
    program = calls_program()
    guest(f"""mkdir -p /sys/fs/cgroup/traced/child
              sear trace -q -F 99 --cgroup traced --kernel-function vfs_write --function {program}:log_request \\
                  --hist arg2 -- sh -c '{program} shares 70
                      echo $$ > /sys/fs/cgroup/traced/child/cgroup.procs; exec {program} shares 40'""")
    calls = traced(sear, "--process", "calls")
    assert (calls["vfs_write"]["count"], calls["log_request"]["count"]) == (40, 30)
    assert bins(calls["vfs_write"], "arg2") == {4: 40} and not calls["vfs_write"]["unfinished"]
    assert callers(calls["vfs_write"]) == {"log_request": 30, "log_reply": 10}
    stacks = sear.folded("--metric", "calls", "--where", "call=vfs_write", "--process", "calls")
    assert all(frames[-2:] == ("ksys_write", "vfs_write") for frames in stacks) and stacks


@pytest.mark.needs_bpf
def test_threads_that_preempt_one_another_lose_no_system_call(guest, sear):
    guest(f"sear trace -q --syscall write {calls_program()} crowd 3000")
    write = traced(sear)["write"]
    assert (write["count"], write["bytes"], write["errors"], write["unfinished"]) == (12000, 48000, 0, 0)


@pytest.mark.needs_bpf
def test_without_tracefs_the_calls_that_linux_7_skips_are_owned_up_to(guest, sear):
    guest(f"unshare -m sh -ec 'umount /sys/kernel/tracing; sear trace -q --syscall write {calls_program()} crowd 3000'")
    missing = 12000 - traced(sear)["write"]["count"]
    assert 0 <= missing <= skipped_probes(sear)
    assert not missing or guest.machine.version >= (7, 0) and "mount -t tracefs" in sear("report").stdout


@pytest.mark.needs_bpf
def test_threads_that_preempt_one_another_in_a_functions_probe(guest, sear):
    """On a private stack, which they would share, the programs miscount and can crash the kernel."""
    guest(f"sear trace -q -F 19 --function log_request {calls_program()} crowd 600")
    call = traced(sear)["log_request"]
    assert (call["count"], call["unfinished"]) == (2400, 0)
    assert sorted(traced(sear, "--thread", thread["tid"])["log_request"]["count"]
                  for thread in sorted(sear.report()["threads"], key=lambda thread: thread["tid"])[1:]) == [600] * 4


def test_an_unknown_tracepoint_lists_candidates(guest):
    assert "sched:sched_switch" in guest("sear trace --tracepoint sched:sched_swich true", status=125).stderr
