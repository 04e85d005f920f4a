"""Stacks and kernel names on Debian's kernel, whose structs, verifier and modules are not the host's."""

import pytest

from support.contents import addresses, module_offsets
from support.harness import compile_program
from support.recording import MS
from support.stacks import user_stacks, whole_time


def test_bpf_reaches_the_root_of_large_stacks(guest, sear):
    program = sear.copy_in(compile_program("stacks/programs/shapes.c", flags=["-O2", "-g", "-DWORK_MS=300"])).name
    guest(f"sear record --no-source -F 99 ./{program} deep large_frame alternate_stack thread")
    assert sear.report()["quality"]["engine"] == "bpf"
    stacks = user_stacks(sear)
    for path in [("_start", "run_deep", *["descend"] * 10000, "spin"), ("_start", "run_large_frame", "spin"),
                 ("_start", "run_alternate_stack", "on_signal", "spin"), ("start_thread", "thread_main", "spin")]:
        assert whole_time(stacks, *path) > 30 * MS, path[1]


@pytest.mark.parametrize("who", ["", "as_user"], ids=["asked_through_bpf", "from_kallsyms"])
def test_functions_of_kernel_modules(guest, sear, who):
    """The shared folder is served by the 9p modules."""
    guest(f"""
        echo 1 > /proc/sys/kernel/perf_event_paranoid
        {who} sear record --no-source -F 199 dd if=/dev/zero of=zeros bs=512 count=1000
        grep -E ' (_stext|vfs_write|p9_client_write)\\b' /proc/kallsyms > symbols
        grep '^9pnet ' /proc/modules > module
    """)
    assert sear.report()["quality"]["engine"] == ("perf" if who else "bpf")
    modules = {function["name"]: function["module"] for function in sear.report()["functions"]}
    assert modules["vfs_write"] == "[kernel]"
    assert modules["v9fs_file_write_iter"] == "[9p]"
    assert modules["p9_client_write"] == "[9pnet]"

    starts = {line.split()[2]: int(line.split()[0], 16) for line in (sear.folder / "symbols").read_text().splitlines()}
    bases = {"[kernel]": starts["_stext"], "[9pnet]": int((sear.folder / "module").read_text().split()[5], 16)}
    for function in ("vfs_write", "p9_client_write"):
        offsets = [offset for offset, name in module_offsets(sear, modules[function]) if name == function]
        assert 0 <= bases[modules[function]] + min(offsets) - starts[function] < 4096
    assert max(addresses((sear.folder / "profile.sear").read_bytes())) < 2**32
