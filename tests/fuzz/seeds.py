"""The fuzzers' first inputs: the fixtures of other tests, and files made here in each target's layout."""

import ctypes
import gzip
import struct
import subprocess
from pathlib import Path

from formats.binary_profiles import cpu_profile, pprof_profile

TESTS = Path(__file__).resolve().parents[1]
STACK = 0x7000_0000


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def piece(data):
    return struct.pack("<H", len(data)) + data


def padded(data, unit=8):
    return data + bytes(-len(data) % unit)


def compile_seed(folder, name, *flags):
    subprocess.run(["clang", TESTS / "fuzz/programs/seed.cpp", "-O1", "-fno-exceptions", "-nostdlib", "-static",
                    f"-ffile-prefix-map={TESTS}=.", "-fdebug-compilation-dir=.",
                    "-Wl,-e,main,-z,noseparate-code,--eh-frame-hdr,--build-id", *flags, "-o", folder / name],
                   check=True)
    return (folder / name).read_bytes()


def sections_of(elf):
    """{name: (address, bytes)}"""
    table, count, names = struct.unpack_from("<40xQ12xHH", elf)
    headers = [struct.unpack_from("<I12xQQQ", elf, table + 64 * index) for index in range(count)]
    return {elf[headers[names][2] + name:].split(b"\0")[0].decode(): (address, elf[offset:offset + size])
            for name, address, offset, size in headers}


def with_go_table(folder, text):
    """A stripped program with the table of Go 1.20: a header, names, units, files, values and one function."""
    start, size = text[0], len(text[1])
    function = struct.pack("<14I", 0, 12, size, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0)
    parts = [b"main.pay\0", bytes(4), b"shop.go\0", b"\0\2\x20\4\x20\0", function]
    offsets = [72 + sum(map(len, parts[:index])) for index in range(len(parts))]
    (folder / "table").write_bytes(b"\xf1\xff\xff\xff\0\0\1\x08" + words(1, 1, start, *offsets) + b"".join(parts))
    subprocess.run(["objcopy", "--strip-all", "--add-section", ".gopclntab=table", "a.out", "go.out"], cwd=folder,
                   check=True)
    return (folder / "go.out").read_bytes()


def stack_of(text):
    """Frame pointers, each beside an address that follows a call."""
    start, code = text
    returns = [start + at + 5 for at, byte in enumerate(code) if byte == 0xE8] * 4
    return b"".join(words(STACK + 16 * (depth + 1), address) for depth, address in enumerate(returns))


def walk(elf, *left_out):
    found = {name: section for name, section in sections_of(elf).items() if name not in left_out}
    parts = [found.get(name, (0, b"")) for name in (".eh_frame", ".eh_frame_hdr", ".debug_frame", ".text")]
    parts.append((STACK, stack_of(found[".text"])))
    return b"".join(struct.pack("<I", address) + piece(data) for address, data in parts) + b"\0" + words(*[STACK] * 17)


def arm_walk(elf):
    """The same for Arm: frame records, each with an address that follows a bl."""
    found = sections_of(elf)
    start, code = found[".text"]
    returns = [start + at + 4 for at in range(0, len(code), 4) if code[at + 3] >> 2 == 0x25] * 4
    stack = b"".join(words(STACK + 16 * (depth + 1), address) for depth, address in enumerate(returns))
    parts = [found[".eh_frame"], found[".eh_frame_hdr"], (0, b""), found[".text"], (STACK, stack)]
    return (b"".join(struct.pack("<I", address) + piece(data) for address, data in parts) + b"\4"
            + words(*[STACK] * 30, returns[0], STACK, 0))


def plain_chunks(file):
    zstd = ctypes.CDLL("libzstd.so.1")
    result, at = file[:12], 12
    while at < len(file):
        kind, _, compression, stored, raw = struct.unpack_from("<HBBII", file, at)
        payload = file[at + 20:at + 20 + stored]
        if compression:
            plain = ctypes.create_string_buffer(raw)
            zstd.ZSTD_decompress(plain, ctypes.c_size_t(raw), payload, ctypes.c_size_t(stored))
            payload = plain.raw
        result += bytes([kind]) + piece(payload)
        at += 20 + stored
    return result


def gmon(text):
    start, bins = text[0], len(text[1]) // 4
    histogram = b"\0" + words(start, start + 4 * bins) + struct.pack("<II15sc", bins, 100, b"seconds", b"s")
    arcs = b"".join(b"\1" + words(start + at, start + 4 * bins - 8) + struct.pack("<I", 3) for at in (8, 40, 72))
    return b"gmon" + struct.pack("<I12x", 1) + histogram + b"\1\0" * bins + arcs


def perf_data(text, program):
    """As a file and as a pipe. Samples have an address, a thread, a time, a period, a chain, registers and a stack."""
    def record(kind, body):
        return struct.pack("<IHH", kind, 2, 8 + len(body)) + body

    attribute = struct.pack("<IIQQQQQ32xQI", 1, 128, 0, 10**6, 0x3127, 0, 1 << 18, 0x1C0, 256).ljust(128, b"\0")
    task, stack = struct.pack("<II", 7, 7), stack_of(text)
    records = record(3, task + padded(b"shop\0") + task + words(1))
    records += record(10, task + words(0x400000, 0x1000, 0, 0, 0, 0) + struct.pack("<II", 5, 2)
                      + padded(bytes(program) + b"\0") + task + words(2))
    for time, address in enumerate(range(text[0], text[0] + len(text[1]), 64), 3):
        records += record(9, words(address) + task + words(time, 10**6, 2, 2**64 - 512, address)
                          + words(2, STACK, STACK, address, len(stack)) + stack + words(len(stack)))
    records += record(68, b"") + record(4, struct.pack("<4I", 7, 1, 7, 1) + words(99) + task + words(99))
    header = b"PERFILE2" + words(104, 144, 104, 144, 248, len(records), 0, 0, 0, 0, 0, 0)
    return [header + attribute + words(0, 0) + records, b"PERFILE2" + words(16) + record(64, attribute) + records]


def jitdump():
    def record(kind, time, body):
        return struct.pack("<IIQ", kind, 16 + len(body), time) + body

    lines = words(0x1000, 2, 0x1000, 3) + b"cart.js\0" + words(0x1020, 4) + b"\xff\0"
    return (struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0) + record(2, 10, lines)
            + record(0, 20, words(1, 0x1000, 0x1000, 64, 1) + b"add\0" + bytes(64))
            + record(1, 90, words(1, 0x1200, 0x1000, 0x1200, 64, 1)))


def timer_ring(text, mappings):
    def record(kind, body, tid=7):
        return struct.pack("<IIqII", kind, len(body), 0, tid, 7) + padded(body)

    name, stack = padded(b"shop", 16), stack_of(text)
    sample = words(10**6, *[STACK] * 16, text[0] + 8, *[0] * 6, STACK, len(stack)) + stack + words(0, 0)
    return (piece(record(1, name + words(0)) + record(3, mappings) + record(4, sample))
            + piece(record(1, name + words(7 << 32 | 7), 8) + record(5, name, 8) + record(4, sample, 8)
                    + record(2, name + words(10**7), 8)))


def heap_ring(text):
    def record(kind, detail, argument, *rest):
        return words(0, kind | detail << 4 | argument << 12, *rest)

    def start(lane):
        return record(1, 0, 0, 1 << 32 | 1 + lane, 1) + record(2, lane, 2 << 24, text[0] + 8, text[0] + 80)

    return (piece(start(0) + record(4, 0, 0x100, 64 << 24) + record(5, 1, 0x100) + record(7, 0, 0))
            + piece(start(1) + record(4, 1, 0x200, 9000 << 24) + record(6, 0, 0x200) + record(5, 0, 0x100)
                    + record(1, 0, 0, 1 << 32 | 1, 2) + record(8, 0, 0)))


def zone_ring():
    def event(ticks, kind, payload):
        return words(ticks << 20 | payload << 2 | kind)

    def long_event(ticks, kind, data):
        return event(ticks, 0, len(data) << 4 | kind) + padded(data)

    site = padded(struct.pack("<IHH", 3, 4, 6) + b"loadshop.c")
    first = (event(1, 1, 2) + long_event(2, 2, b"text") + event(3, 1, 2) + event(4, 2, 0) + long_event(5, 4, b"")
             + long_event(6, 5, struct.pack("<Qd", 2, 1.5)) + long_event(7, 3, b"mark") + long_event(8, 4, b""))
    return piece(words(0, 0, len(site))) + piece(site) + piece(first) + piece(long_event(9, 1, words(1 << 40 | 1)))


def ssh_link():
    def frame(kind, stream, size, data=b""):
        return struct.pack("<BBI", kind, stream, size) + data

    news = b"\1\7\0\0\0\3\0\0\0\0\1denied\0sudo sysctl a=1\nsear doctor\nsear --heap\0"
    return (piece(b"Welcome\n@sear-ssh:send x86_64 gzip\nnoise@sear") + piece(b"-ssh:ready 1/1\n" + frame(2, 0, 9))
            + piece(frame(0, 3, 7, b"\1\0sear\0") + frame(0, 7, len(news), news))
            + piece(frame(1, 3, 0) + frame(3, 2, 0)))


def make_seeds(folder):
    """{target: [input, ...]}. Some inputs refer to a.out, which is left in `folder`: run the fuzzers there."""
    elves = [compile_seed(folder, "a.out", "-gdwarf-5"),
             compile_seed(folder, "old.out", "-gdwarf-4", "-gz", "-fno-asynchronous-unwind-tables"),
             compile_seed(folder, "framed.out", "-gdwarf-2", "-fno-omit-frame-pointer")]
    text = sections_of(elves[0])[".text"]
    mappings = b"400000-401000 r-xp 00000000 00:00 0 " + bytes(folder / "a.out") + b"\n"
    stored = (TESTS / "profile/version-1.sear").read_bytes()
    seeds = {"pprof": [pprof_profile()], "gperftools": [cpu_profile(), cpu_profile(4, "big", java=True)],
             "gmon": [gmon(text)], "perf-data": perf_data(text, folder / "a.out"), "sear": [stored]}
    for path in sorted([*TESTS.glob("formats/text/*/*"), *TESTS.glob("formats/structured/*/*")]):
        if path.suffix != ".folded" or path.parent.name == "folded":
            seeds.setdefault(path.parent.name, []).append(path.read_bytes())
    folded = seeds["folded"][0]
    seeds["detect"] = [inputs[0] for inputs in seeds.values()]
    seeds["detect"] += [gzip.compress(folded, mtime=0), folded.decode(errors="replace").encode("utf-16")]
    return seeds | {
        "sear-chunks": [plain_chunks(stored)],
        "ssh-mirror": [plain_chunks(stored)],
        "ssh-link": [ssh_link()],
        "walk": [*map(walk, elves), walk(elves[0], ".eh_frame_hdr"), walk(elves[2], ".eh_frame", ".eh_frame_hdr"),
                 arm_walk(compile_seed(folder, "arm.out", "--target=aarch64-linux-gnu", "-fuse-ld=lld"))],
        "elf": [*elves, with_go_table(folder, text)],
        "collapse": [flags + script for script in seeds["perf-script"] for flags in (b"\0", b"\x3f")],
        "flamegraph": [flags + piece(b"main->rgb(1,2,3)\n") + piece(b"main\thref=a&b\ttitle=<c>\n") + lines
                       for lines in seeds["folded"] for flags in (b"\0", b"\xbf")],
        "kallsyms": [b"ffffffff81000000 T _stext\nffffffff81000000 t start.cold\nffffffff81000200 T _etext\n"
                     b"ffffffffc0000100 t write\t[ext4]\nffffffffc0000000 t read\t[ext4]\n"],
        "symbol-name": [b"_ZN4shop4CartIiE3addERKSt6vectorIiSaIiEE.isra.0.cold", b"read@@GLIBC_2.2.5@plt",
                        b"_RNvCs1234_4shop3pay", b"shop::_$LT$T$GT$::pay::h0123456789abcdef",
                        b"int (*a::b<c, 1>::operator<<(d) const)(e)::{lambda()#1}::operator()() [clone .part.0]"],
        "jitdump": [jitdump()],
        "perf-map": [b"1000 40 Cart.add\n0x1020 0x100 LazyCompile:*pay shop.js:3\n1000 20 again\n"],
        "timer-ring": [timer_ring(text, mappings)],
        "heap-ring": [heap_ring(text)],
        "zone-ring": [zone_ring()],
        "jsonc": [b'\xef\xbb\xbf// tasks\n{"version": "2\\"", /* none */ "tasks": [{"a": -1.5, "b": [true,],},],}\n'],
    }
