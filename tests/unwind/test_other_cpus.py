"""A perf.data of each CPU unwinds on any machine. The programs are real, but the samples are written here, after the
kernel's layouts, so that no emulator is needed. tests/arm has perf's own recordings."""

import struct
import subprocess
from dataclasses import dataclass

import pytest

from fuzz.seeds import padded, words
from support.harness import compile_program

STACK = 0x7000_0000
BUILD_ID = bytes(range(1, 21))
INTERRUPTED = ("app", "_start", "tabled", "untabled", "leaf")
HANDLING = (*INTERRUPTED, "trampoline", "handler")


@dataclass
class Program:
    path: object
    labels: dict
    start: int  # of its mapping

    def __getitem__(self, label):
        return self.start + self.labels[f"at_{label}"]


def build(cpu, start):
    path = compile_program(f"unwind/programs/frames_{cpu}.s", compiler="clang", flags=[
        f"--target={cpu}-linux-gnu", "-nostdlib", "-static-pie", "-fuse-ld=lld", "-Wno-unused-command-line-argument",
        f"-Wl,--no-rosegment,--build-id=0x{BUILD_ID.hex()}"])
    listing = subprocess.run(["llvm-nm", path], capture_output=True, text=True, check=True).stdout
    return Program(path, {name: int(value, 16) for value, _, name in map(str.split, listing.splitlines())}, start)


def arm_samples(at, signature=0):
    """perf's mask of registers; and the registers and the stack in the leaf, and in a handler that interrupts it."""
    def registers(link, sp, pc):
        return words(*[0] * 30, link, sp, pc)

    stack = words(0, 0, at["tabled"] | signature, 0, 0, 0) + words(0, at["start"] | signature, 0, 0)
    in_leaf = registers(at["untabled"], STACK, at["leaf"])
    # A siginfo_t, the start of a ucontext_t, and an mcontext_t, whose first word is a fault's address.
    signal_frame = padded(bytes(128 + 176) + words(0) + in_leaf, 16)
    return (1 << 33) - 1, [(in_leaf, stack), (registers(at["trampoline"], STACK - len(signal_frame), at["handler"]),
                                              signal_frame + stack)]


def x86_samples(at):
    def registers(sp, pc):
        return words(*[0] * 7, sp, pc, *[0] * 11)

    stack = words(at["untabled"], *[0] * 5, at["tabled"], *[0] * 3, at["start"])
    signal_frame = words(at["trampoline"]) + bytes(40) + words(*[0] * 15, STACK, at["leaf"])
    return 0xFF0FFF, [(registers(STACK, at["leaf"]), stack),
                      (registers(STACK - len(signal_frame), at["handler"]), signal_frame + stack)]


SAMPLES = {"aarch64": arm_samples, "x86_64": x86_samples}


def perf_data(architecture, program, mask, samples, by_inode=False):
    """A stream. A sample has an address, a thread, registers and a stack."""
    def record(kind, body, misc=2):
        return struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    task = struct.pack("<II", 7, 7)
    data = b"PERFILE2" + words(16)
    data += record(64, struct.pack("<IIQQQQQ32xQI", 1, 128, 0, 1, 0x3003, 0, 0, mask, 1024).ljust(128, b"\0"))
    if architecture:
        data += record(80, words(6) + struct.pack("<I12s", 12, architecture.encode()))
    data += record(3, task + padded(b"app\0"))
    identity = words(0, program.path.stat().st_ino, 0) if by_inode else struct.pack("<I", 20) + BUILD_ID
    path = bytes(program.path) if by_inode else b"/nowhere/app"
    data += record(10, task + words(program.start, 0x1000, 0) + identity + struct.pack("<II", 5, 2)
                   + padded(path + b"\0"), 2 if by_inode else 0x4002)
    for registers, stack in samples:
        data += record(9, words(program["leaf"]) + task + words(2) + registers + words(len(stack)) + stack
                       + words(len(stack)))
    return data


def stacks_of(sear, program, data):
    (sear.folder / "perf.data").write_bytes(data)
    return sear.folded("perf.data", "--debug-dir", program.path.parent)


@pytest.mark.parametrize("is_named", [True, False], ids=["named", "by the mask of registers"])
@pytest.mark.parametrize("cpu", SAMPLES)
def test_tables_code_and_signal_frames(sear, cpu, is_named):
    program = build(cpu, 0x5555_0000_0000)
    data = perf_data(cpu if is_named else None, program, *SAMPLES[cpu](program))
    assert stacks_of(sear, program, data) == {INTERRUPTED: 1, HANDLING: 1}


@pytest.mark.parametrize("address_bits", [39, 42, 48])
def test_signatures_of_any_width(sear, address_bits):
    program = build("aarch64", 0xAAAA << address_bits - 16)
    data = perf_data("aarch64", program, *arm_samples(program, signature=(1 << 55) - (1 << address_bits)))
    assert stacks_of(sear, program, data) == {INTERRUPTED: 1, HANDLING: 1}


def test_an_unknown_cpu_has_names_but_no_callers(sear):
    program = build("aarch64", 0x10000)
    data = perf_data("riscv64", program, *arm_samples(program))
    assert stacks_of(sear, program, data) == {("app", "[truncated]", "leaf"): 2}


def test_a_file_for_another_cpu_gives_no_names(sear):
    program = build("x86_64", 0x10000)
    assert stacks_of(sear, program, perf_data("x86_64", program, *x86_samples(program), True))[INTERRUPTED] == 1
    stacks = stacks_of(sear, program, perf_data("aarch64", program, *arm_samples(program), True))
    assert not {"leaf", "handler"} & {frame for frames in stacks for frame in frames}
    assert "is not built for aarch64" in sear("report", "perf.data").stdout
