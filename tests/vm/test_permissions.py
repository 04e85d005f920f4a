"""At each setting of the kernel, what `sear doctor` says is what a recording then does."""

import re

import pytest

from support.recording import time_under, workload


def lacks(text):
    return {title.strip() for title in re.findall(r"^  NO   (.{18})", text, re.MULTILINE)}


def kernel_functions(sear):
    return {function["name"] for function in sear.report()["functions"] if function["module"] == "[kernel]"}


@pytest.mark.parametrize("paranoid, engine, expected", [
    (-1, "perf", set()),
    (0, "perf", set()),
    (1, "perf", {"whole machine"}),
    (2, "perf", {"whole machine", "kernel stacks", "kernel names"}),
    (3, "timer", {"whole machine", "kernel stacks", "kernel names", "perf events"})])
def test_the_doctor_at_each_paranoid_level(guest, paranoid, engine, expected):
    text = guest(f"echo {paranoid} > /proc/sys/kernel/perf_event_paranoid; as_user sear doctor").stdout
    assert f"The best engine allowed here is {engine}" in text
    assert lacks(text) - {"hardware counters", "locked memory"} == expected | {"BPF"}


def test_the_fix_that_a_failed_recording_prints_works(guest):
    for options, level in [("--engine perf true", 2), ("-a -d 10ms", 0)]:
        errors = guest(f"as_user sear record {options}", status=125 if level else 1).stderr
        assert f"this needs {level} or less" in errors and "/etc/sysctl.d/" in errors
        guest(re.search(r"For now: +sudo (sysctl .*)", errors)[1] + f"\nas_user sear record {options}")


@pytest.mark.parametrize("who, level, is_named",
                         [("as_user", 0, True), ("as_user", 1, False), ("", 1, True), ("", 2, False)])
def test_kptr_restrict(guest, sear, who, level, is_named):
    result = guest(f"""
        echo 1 > /proc/sys/kernel/perf_event_paranoid
        echo {level} > /proc/sys/kernel/kptr_restrict
        {who} sear doctor
        {who} sear record --no-source -F 199 ./{sear.copy_in(workload()).name} read 200
    """)
    assert ("kernel names" not in lacks(result.stdout)) == is_named
    assert ("kptr_restrict" not in sear("report").stdout) == is_named
    assert "vfs_read" in kernel_functions(sear) if is_named else kernel_functions(sear) == {"[kernel]"}
    assert time_under(sear.folded(), "read_zeros") > 0


@pytest.mark.parametrize("scope", [0, 1, 2])
def test_yama(guest, scope):
    """Scope 3 cannot be undone without a reboot."""
    guest(f"echo {scope} > /proc/sys/kernel/yama/ptrace_scope")
    for_user, for_root = guest("as_user sear doctor").stdout, guest("sear doctor").stdout
    assert f"ptrace_scope is {scope}" in for_user
    assert ("attaching" in lacks(for_user)) == (scope > 0) and "attaching" not in lacks(for_root)


@pytest.mark.needs_bpf
def test_the_capabilities_that_the_doctor_names_give_bpf(guest, sear):
    guest("""
        echo 2 > /proc/sys/kernel/perf_event_paranoid
        as_user sear doctor | grep -q 'setcap CAP_BPF,CAP_PERFMON=ep'
        as_user --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon sear record --no-source -F 99 true
    """)
    assert sear.report()["quality"]["engine"] == "bpf"
