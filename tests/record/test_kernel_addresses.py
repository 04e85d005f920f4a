"""No recording, import, page or export tells where the kernel lies."""

import bisect
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from support.contents import addresses, embedded_profiles, module_offsets, unpack
from support.harness import SEAR, TESTS
from support.recording import PERF_ENGINES
from support.service import Server

IN_THE_KERNEL = ["dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=50000", "status=none"]
BASE, MODULE, BPF = 0xffffffff9b200000, 0xffffffffc0345000, 0xffffffffc0789000
TEXT_SIZE = 128 << 20

# In hex or decimal, but not as the operand of an instruction.
ADDRESS_AS_TEXT = rb"(?<![ \[]0x)(?<![0-9a-f])(?<!-0x)ffff[0-9a-f]{12}|1844674\d{13}"


def assert_holds_only_offsets(sear, path):
    """Returns those of the locations."""
    for name in ["folded", "svg", "callgrind", "speedscope", "firefox", "chrome", "csv", "pprof", "html", "sear"]:
        sear("convert", path, "--to", name, "-o", "export")
        content = (sear.folder / "export").read_bytes()
        content = embedded_profiles(content)[0] if name == "html" else content
        assert not re.search(ADDRESS_AS_TEXT, unpack(content)), name
        if name == "pprof":  # as a varint, but not the -1 that ends a mapping
            assert not re.search(rb"(?!\xff{9})[\x80-\xff]{5}\xff{4}\x01", unpack(content))
        if name in ("html", "sear"):
            assert max(addresses(content)) < TEXT_SIZE
    return set(addresses(content))


def kernel_functions():
    lines = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    functions = sorted((int(address, 16), name) for address, kind, name, *_ in lines if kind in "tTwW")
    if not functions[-1][0]:
        pytest.skip("the kernel hides its addresses from this user")
    return functions


@pytest.mark.parametrize("engine", PERF_ENGINES)
def test_a_recording_holds_offsets_from_the_start_of_the_text(sear, engine):
    functions = kernel_functions()
    sear("--no-open", "--engine", engine, *IN_THE_KERNEL)
    for content in [(sear.folder / "profile.sear").read_bytes(),
                    *embedded_profiles((sear.folder / "profile.html").read_bytes())]:
        assert max(addresses(content)) < TEXT_SIZE
    assert_holds_only_offsets(sear, "profile.sear")

    base = next(address for address, name in functions if name == "_stext")
    starts = [address for address, _ in functions]
    found = [(offset, name) for offset, name in module_offsets(sear, "[kernel]")
             if offset and name in ("vfs_read", "read_zero")]
    assert found
    for offset, name in found:
        assert functions[bisect.bisect(starts, base + offset) - 1][1].partition(".")[0] == name


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount another list over /proc/kallsyms")
@pytest.mark.parametrize("is_hidden", [True, False], ids=["hidden", "far from the base"])
def test_code_without_a_base_has_no_address(sear, is_hidden):
    """With its base moved away, all of the kernel is like a BPF program."""
    lines = [f"{0 if is_hidden else address - (name == '_stext') * 2 * TEXT_SIZE:016x} T {name}\n"
             for address, name in sorted(kernel_functions(), key=lambda each: each[1] != "_stext")]
    (sear.folder / "list").write_text("".join(lines))
    if subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("no mount namespace can be made here")
    subprocess.run(["unshare", "-m", "sh", "-c", 'mount --bind list /proc/kallsyms && exec "$@"', "-", SEAR, "record",
                    "-q", "--engine", "perf", *IN_THE_KERNEL], cwd=sear.folder, check=True)
    assert max(addresses((sear.folder / "profile.sear").read_bytes())) < TEXT_SIZE
    offsets, names = map(set, zip(*module_offsets(sear, "[kernel]")))
    assert offsets == {0}
    assert names == {"[kernel]"} if is_hidden else {"vfs_read", "ksys_read"} <= names
    assert ("hides their addresses" in sear("report").stdout) == is_hidden


def perf_data(tells_base):
    """As perf writes it to a pipe, from another machine."""
    def record(kind, misc, body):
        body += bytes(-len(body) % 8)
        return struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    def mapping(start, size, offset, path):
        return record(1, 1, struct.pack("<iiQQQ", -1, 0, start, size, offset) + path + b"\0")

    ip, tid, chain, period, in_kernel = 1, 2, 32, 256, 2**64 - 128
    attributes = struct.pack("<IIQQQ", 1, 64, 0, 1000, ip | tid | chain | period).ljust(64, b"\0")
    base = BASE if tells_base else 0
    return (b"PERFILE2" + struct.pack("<Q", 16) + record(64, 0, attributes + bytes(8)) +
            mapping(base, 2**64 - 1 - base, base, b"[kernel.kallsyms]_text") +
            mapping(MODULE, 0x4000, 0, b"/lib/modules/ext4.ko") +
            b"".join(record(9, 1, struct.pack("<QIIQQQQQ", leaf, 7, 7, 1000, 3, in_kernel, leaf, BASE + 0x5001))
                     for leaf in (BASE + 0x123456, MODULE + 0x120, BPF + 0x10)))


@pytest.mark.parametrize("tells_base, caller, leaves", [
    (True, "[kernel]+0x5000", {"[kernel]+0x123456", "ext4.ko+0x120", "[kernel]"}),
    (False, "[kernel]+0x0", {"[kernel]+0x11e456", "ext4.ko+0x120", "[kernel]+0x0"}),
])
def test_perf_data(sear, tells_base, caller, leaves):
    (sear.folder / "perf.data").write_bytes(perf_data(tells_base))
    assert {stack[-2:] for stack in sear.folded("perf.data")} == {(caller, leaf) for leaf in leaves}
    assert_holds_only_offsets(sear, "perf.data")


@pytest.mark.parametrize("text, offsets, leaves", [
    (f"a 1 1.0: 1 cycles:\n\t{MODULE + 0x120:x} ext4_read+0x1 ([ext4])\n\t{BPF:x} [unknown] ([kernel.kallsyms])\n"
     f"\t{BASE + 0x5040:x} [unknown] ([kernel.kallsyms])\n\t{BASE + 0x1010:x} vfs_read+0x1 ([kernel.kallsyms])\n"
     "\t894812ebc0312874 [unknown] ([kernel.kallsyms])\n\n",
     {0x120, 0, 0x4040, 0x10}, ("vfs_read", "[kernel.kallsyms]+0x4040", "[kernel.kallsyms]+0x0", "ext4_read")),
    (f"main;0x{BASE + 0x10:x};[unknown <{BASE + 0x2020:x}>];vmlinux+0x{BASE + 0x30:x};0x401000 1\n",
     {0}, ("[kernel]+0x10", "[unknown <2020>]", "vmlinux+0x30", "0x401000")),
], ids=["perf script", "folded"])
def test_other_imports(sear, text, offsets, leaves):
    (sear.folder / "input").write_text(text)
    assert assert_holds_only_offsets(sear, "input") == offsets
    assert [stack[-4:] for stack in sear.folded("input")] == [leaves]


def test_a_file_that_has_real_addresses_opens_whole_and_passes_none_on(sear):
    """It was converted from the text of `perf script` and from perf_data() above."""
    path = TESTS / "profile/kernel-addresses.sear"
    assert max(addresses(path.read_bytes())) > BASE and f"{BASE + 0x123456:x}".encode() in unpack(path.read_bytes())
    assert sear.report(path, "--metric", "cpu")["total"] == 3000
    assert any(stack[0] == "a" and "vfs_read" in stack for stack in sear.folded(path, "--metric", "cycles"))
    assert_holds_only_offsets(sear, path)
    sear("symbolize", path, "-o", "named.sear")
    sear("diff", path, "named.sear", "-o", "diff.html")
    with Server(sear) as server:
        stored = server.request("GET", f"/api/v1/profiles/{server.upload(path.read_bytes())['id']}/data").body
    for content in [stored, (sear.folder / "named.sear").read_bytes(),
                    *embedded_profiles((sear.folder / "diff.html").read_bytes())]:
        assert max(addresses(content)) < TEXT_SIZE and b"ffffffff" not in unpack(content)
