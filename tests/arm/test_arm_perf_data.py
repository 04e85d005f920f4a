"""Recordings by perf itself, each read on the other kind of machine."""

from arm.cross import ARM_DEBIAN, SIGNED, cross_compile
from formats.test_perf_data import CLOCK, DWARF, HEAVY, SPINS, build, ending_in, record
from stacks.test_shapes import CALLED_BACK, CALLS, SCENARIOS
from support.harness import parse_folded
from support.stacks import TRUNCATED, false_calls, truncated_share, user_stacks, whole_time

# Without /tmp, perf leaves out the vDSO.
PERF = "mkdir -p /tmp; HOME=$PWD perf record --no-bpf-event --call-graph dwarf,16384"

# On a CPU with SVE, perf also asks for the vector length, which the kernel gives only with hardware events.
CYCLES = "-e cycles:u -c 4000000"
TIMER = "-e cpu-clock:u -F 299 --user-regs=" + ",".join([*(f"x{number}" for number in range(30)), "lr", "sp", "pc"])


def from_main(stacks, function):
    return {frames[frames.index("main"):] for frames in stacks if function in frames and frames[0] == "_start"}


def test_an_arm_recording_unwinds_on_the_host(guest, sear):
    """perf copies each binary into ~/.debug, which is all that the host is given."""
    program = cross_compile(sear, "stacks/programs/shapes.c", SIGNED, "-DWORK_MS=400")
    guest(f"{PERF} {TIMER} --buildid-all {program} {' '.join(SCENARIOS)}; chmod -R a+rX .")
    on_arm = parse_folded(guest("HOME=/none sear convert --to folded perf.data").stdout)
    (sear.folder / program).unlink()
    given = ["perf.data", "--debug-dir", ".debug"]

    stacks = user_stacks(sear, *given)
    assert not false_calls(stacks, CALLS, CALLED_BACK)
    assert truncated_share(stacks) < 0.02, [frames for frames in stacks if frames[0] == TRUNCATED]
    assert not [name for name, path in SCENARIOS.items() if not whole_time(stacks, *path)]
    assert ("main", "run_tiny", "tiny_outer", "tiny_inner") in from_main(stacks, "tiny_inner")
    assert from_main(stacks, "inlined_leaf") == {("main", "run_inlined", "inlined_middle", "inlined_leaf")}
    assert ("main", "run_signal", "wait_for_signal", "__kernel_rt_sigreturn", "on_signal",
            "spin") in from_main(stacks, "on_signal")
    assert whole_time(stacks, "main", "run_plt", "strlen@plt")
    assert sear.folded(*given) == sear.folded("perf.data", env={"HOME": str(sear.folder)}) == on_arm


def test_an_arm_stream_unwinds_with_a_copy_of_the_root(guest, sear):
    program = cross_compile(sear, "stacks/programs/shapes.c", SIGNED, "-DWORK_MS=400")
    # The kernel reads a build ID only from the page cache, which files on the shared folder bypass.
    guest(f"cp {program} /run; {PERF} {CYCLES} --buildid-mmap -o - /run/shapes libc > perf.data")
    stacks = user_stacks(sear, "perf.data", "--debug-dir", ".", "--debug-dir", ARM_DEBIAN / "root")
    assert not false_calls(stacks, CALLS, CALLED_BACK)
    assert whole_time(stacks, "_start", "main", "run_libc", "compare")

    # The host has a libc.so.6 too, but not that one.
    without = user_stacks(sear, "perf.data", "--debug-dir", ".")
    assert {frames[0] for frames in without if "compare" in frames} == {TRUNCATED}


def test_the_hosts_recording_unwinds_on_arm(guest, sear):
    program = sear.copy_in(build("-O2", "-fomit-frame-pointer", "-static"))
    record(sear.folder, *CLOCK, "--call-graph", DWARF, program, *SPINS)
    on_arm = parse_folded(guest("sear convert --to folded perf.data").stdout)
    assert ending_in(on_arm, HEAVY) == ending_in(sear.folded("perf.data"), HEAVY) > 0
    assert {frames[1] for frames in on_arm if frames[-len(HEAVY):] == HEAVY} == {"_start"}
