"""The commands that `sear doctor` prints do mend what they are printed for, on Debian's kernel."""

import re

import pytest

from support.recording import MS
from support.waits import waited


@pytest.mark.parametrize("title, before", [
    ("perf events", ""), ("kernel stacks", ""), ("whole machine", ""), ("kernel names", "kptr_restrict=2"),
    ("attaching", "yama.ptrace_scope=1")])
def test_the_fix_for_a_host_works(guest, title, before):
    def doctor():
        return guest("as_user sear doctor").stdout

    if before:
        name, value = before.split("=")
        guest(f"echo {value} > /proc/sys/kernel/{name.replace('.', '/')}")
    command = re.search(rf"NO   {title} .*\n.*\n +host, for now +sudo (sysctl .*)", doctor())[1]
    guest(command)
    assert f"ok   {title} " in doctor()


def test_root_gets_the_engine_that_the_doctor_names(guest, sear):
    """With its waits, and with a note if it is not the best there is."""
    text = guest("sear doctor; sear record --no-source -F 99 sleep 1").stdout
    assert f"The best engine allowed here is {guest.machine.best_engine}" in text
    assert sear.report()["quality"]["engine"] == guest.machine.best_engine
    assert sum(waited(sear, "--where", "wait=sleep").values()) > 900 * MS
    assert ("The bpf engine would add" in sear("report").stdout) == (guest.machine.best_engine != "bpf")


@pytest.mark.parametrize("who", ["", "as_user"], ids=["root", "user"])
def test_a_kernel_too_old_for_bpf_is_named_as_the_cause(guest, who):
    if guest.machine.best_engine == "bpf":
        pytest.skip("this kernel is new enough for BPF")
    assert re.search(r"NO   BPF .*too old.*\n.*\n +Use Linux 5.17 or later", guest(f"{who} sear doctor").stdout)
    for command in ("record --engine bpf", "trace"):
        assert "Linux 5.17 or later" in guest(f"{who} sear {command} touch ran", status=125).stderr
    assert not list(guest.folder.iterdir())
