"""Stacks and kernel names on Debian's kernels, whose structs, verifier and modules are not the host's."""

import pytest

from support.contents import addresses, module_offsets
from support.harness import compile_program
from support.recording import MS
from support.stacks import user_stacks, whole_time


@pytest.mark.needs_bpf
def test_bpf_reaches_the_root_of_large_stacks(guest, sear):
    program = sear.copy_in(compile_program("stacks/programs/shapes.c", flags=["-O2", "-g", "-DWORK_MS=300"])).name
    guest(f"sear record --no-source -F 99 ./{program} deep large_frame alternate_stack thread")
    assert sear.report()["quality"]["engine"] == "bpf"
    stacks = user_stacks(sear)
    for path in [("_start", "run_deep", *["descend"] * 10000, "spin"), ("_start", "run_large_frame", "spin"),
                 ("_start", "run_alternate_stack", "on_signal", "spin"), ("start_thread", "thread_main", "spin")]:
        assert whole_time(stacks, *path) > 30 * MS, path[1]


@pytest.mark.parametrize("who", ["", "as_user"], ids=["root", "user"])
def test_functions_of_kernel_modules(guest, sear, who):
    """The 9p modules serve the shared folder. Root asks for names through BPF if it can; a user reads kallsyms."""
    guest(f"""
        echo 1 > /proc/sys/kernel/perf_event_paranoid
        {who} sear record --no-source -F 199 dd if=/dev/zero of=zeros bs=512 count=300 oflag=direct
        grep -E ' (_stext|vfs_write|p9_client_rpc)\\b' /proc/kallsyms > symbols
        grep '^9pnet ' /proc/modules > module
    """)
    assert sear.report()["quality"]["engine"] == ("perf" if who else guest.machine.best_engine)
    modules = {function["name"]: function["module"] for function in sear.report()["functions"]}
    assert modules["vfs_write"] == "[kernel]"
    assert {module for name, module in modules.items() if name.startswith("v9fs_")} == {"[9p]"}
    assert modules["p9_client_rpc"] == "[9pnet]"

    starts = {line.split()[2]: int(line.split()[0], 16) for line in (sear.folder / "symbols").read_text().splitlines()}
    bases = {"[kernel]": starts["_stext"], "[9pnet]": int((sear.folder / "module").read_text().split()[5], 16)}
    for function in ("vfs_write", "p9_client_rpc"):
        offsets = [offset for offset, name in module_offsets(sear, modules[function]) if name == function]
        assert 0 <= bases[modules[function]] + min(offsets) - starts[function] < 4096
    assert max(addresses((sear.folder / "profile.sear").read_bytes())) < 2**32
