"""Fresh output of valgrind, gperftools, gprof, Go and Node.js, on programs whose calls are known."""

import os
import re
import shutil
import subprocess

import pytest
from pytest import approx

from support.exporting import check_exports
from support.harness import PROGRAM_CACHE, TESTS, compile_program

SOURCE = "formats/programs/shapes.cpp"
HEAVY = ("main", "shapes::heavy<long>")
LIGHT = ("main", "shapes::light")
SPINS_FOR_SAMPLING = [2_000_000, 150]


def run(sear, *command, **variables):
    return subprocess.run([str(word) for word in command], cwd=sear.folder, env={**os.environ, **variables},
                          check=True, capture_output=True, text=True).stdout


def from_main(stacks):
    return {stack[stack.index("main"):]: value for stack, value in stacks.items() if "main" in stack}


def under(stacks, path):
    return sum(value for stack, value in from_main(stacks).items() if stack[:len(path)] == path)


def self_costs(report):
    return {function["name"]: function["self"] for function in report["functions"]}


def annotated_cost(text, name):
    return int(re.search(rf"^ *([\d,]+) .*:{re.escape(name)}", text, re.MULTILINE)[1].replace(",", ""))


@pytest.mark.parametrize("options", [
    [],
    ["--dump-instr=yes", "--collect-jumps=yes", "--cache-sim=yes", "--separate-callers=2"],
    ["--compress-strings=no", "--compress-pos=no", "--separate-recs=1", "--demangle=no"],
])
def test_callgrind(sear, options):
    run(sear, "valgrind", "--tool=callgrind", "--callgrind-out-file=out", *options, compile_program(SOURCE), 10000)
    assert sear("convert", "out").stderr == ""
    header = dict(re.findall(r"^(events|totals): (.*)", (sear.folder / "out").read_text(), re.MULTILINE))
    report = sear.report("out")
    totals = {metric["name"]: metric["total"] for metric in report["metrics"]}
    assert [totals[event] for event in header["events"].split()] == [int(total) for total in header["totals"].split()]

    stacks = from_main(sear.folded("out"))
    assert stacks[*HEAVY, "shapes::spin"] == 3 * stacks[*LIGHT, "shapes::spin"]
    calls = self_costs(sear.report("out", "--metric", "calls"))
    assert (calls["shapes::spin"], calls["shapes::descend"]) == (4, 6)
    assert "call tree is an estimate" in sear("report", "out").stdout
    assert "shapes.cpp:" in sear("report", "out", "--view", "lines").stdout
    if not options:
        annotated = run(sear, "callgrind_annotate", "--auto=no", "out")
        assert self_costs(report)["shapes::spin"] == annotated_cost(annotated, "shapes::spin(")
        check_exports(sear, "out")


def test_callgrind_dumps_in_one_file(sear):
    run(sear, "valgrind", "--tool=callgrind", "--callgrind-out-file=out", "--combine-dumps=yes",
        "--dump-before=shapes::light*", compile_program(SOURCE), 10000)
    totals = [int(total) for total in re.findall(r"^totals: (\d+)", (sear.folder / "out").read_text(), re.MULTILINE)]
    assert len(totals) > 1 and sear.report("out")["total"] == sum(totals)
    assert sear("convert", "out").stderr == ""


def test_cachegrind(sear):
    run(sear, "valgrind", "--tool=cachegrind", "--cachegrind-out-file=out", compile_program(SOURCE), 10000)
    summary = re.search(r"^summary: (.*)", (sear.folder / "out").read_text(), re.MULTILINE)[1]
    report = sear.report("out")
    assert [metric["total"] for metric in report["metrics"]] == [int(total) for total in summary.split()]
    assert self_costs(report)["shapes::spin"] > 4 * 10000
    assert "estimate" not in sear("report", "out").stdout


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_gperftools_cpu(sear, linking):
    program = sear.copy_in(compile_program(SOURCE, flags=["-O2", "-g", linking, "-Wl,--no-as-needed", "-lprofiler"]))
    run(sear, program, *SPINS_FOR_SAMPLING, CPUPROFILE="out", CPUPROFILE_FREQUENCY="250")
    stacks = sear.folded("out")
    total = sum(stacks.values())
    assert from_main(stacks)[*HEAVY, "shapes::inlined", "shapes::spin"] == approx(0.75 * total, rel=0.25)
    assert sear.report("out")["samples"] * 4_000_000 == total
    check_exports(sear, "out")

    # Another build at the same path must not lend its names.
    moved = shutil.move(program, sear.folder / "moved")
    shutil.copy(compile_program(SOURCE, flags=["-O0", "-g", linking]), program)
    os.utime(sear.folder / "out", (0, 0))
    assert not from_main(sear.folded("out")) and "--binary" in sear("report", "out").stdout
    assert under(sear.folded("out", "--binary", moved), HEAVY) == under(stacks, HEAVY)


def test_gperftools_heap(sear):
    program = compile_program(SOURCE, flags=["-O2", "-g", "-Wl,--no-as-needed", "-ltcmalloc"])
    run(sear, program, 1, HEAPPROFILE="out")
    assert sear("convert", "out.0001.heap").stderr == ""
    assert under(sear.folded("out.0001.heap"), ("main", "shapes::keep_memory")) == 123456
    assert under(sear.folded("out.0001.heap", "--metric", "alloc_objects"), ("main", "shapes::keep_memory")) == 1


@pytest.mark.parametrize("flags", [["-O2", "-pie"], ["-O0", "-no-pie"]])
def test_gprof(sear, flags):
    program = compile_program(SOURCE, flags=["-g", "-pg", *flags])
    run(sear, program, *SPINS_FOR_SAMPLING)
    arguments = ["gmon.out", "--binary", program]
    flat = run(sear, "gprof", "--brief", "--flat-profile", program)
    seconds = float(re.search(r"^ *\S+ +\S+ +(\S+) .*shapes::spin", flat, re.MULTILINE)[1])
    assert self_costs(sear.report(*arguments))["shapes::spin"] == approx(seconds * 1e9, abs=0.02e9)
    stacks = sear.folded(*arguments)
    assert under(stacks, HEAVY) == approx(3 * under(stacks, LIGHT), abs=0.04e9) and under(stacks, HEAVY)
    calls = sear.folded(*arguments, "--metric", "calls")
    assert calls[*HEAVY, "shapes::inlined", "shapes::spin"] == 3
    assert (calls[*LIGHT, "shapes::spin"], calls["main", "shapes::descend"]) == (1, 6)
    assert "call tree is an estimate" in sear("report", *arguments).stdout
    check_exports(sear, *arguments)

    assert "--binary PROGRAM" in sear("convert", "gmon.out", status=2).stderr
    assert "not written by" in sear("convert", "gmon.out", "--binary", compile_program(SOURCE), status=1).stderr
    shutil.copy(program, sear.folder / "a.out")
    whole = (sear.folder / "gmon.out").read_bytes()
    assert sear("convert", "-", input=whole, text=False).stdout == sear("convert", *arguments, text=False).stdout
    assert b"at offset" in sear("convert", "-", input=whole[:-3], text=False).stderr


def test_go(sear):
    """On a busy machine Go's signal for preemption would take the samples that are due at the same time."""
    run(sear, "go", "run", TESTS / "formats/programs/go_shapes.go", GOCACHE=str(PROGRAM_CACHE / "go"),
        GODEBUG="asyncpreemptoff=1")
    report = sear.report("cpu.pb.gz", "--where", "phase=spin")
    assert report["metric"] == {"name": "cpu", "unit": "nanoseconds"}
    assert report["functions"][0]["name"] == "main.(*Wheel).Spin" and report["total"] == report["samples"] * 10**7
    check_exports(sear, "cpu.pb.gz")
    for name in ("heap.pb.gz", "heap.txt"):
        assert sear("convert", name).stderr == ""
        assert self_costs(sear.report(name, "--metric", "inuse_space"))["main.keepMemory"] == approx(8 << 20, rel=0.01)


def test_node(sear):
    (sear.folder / "work.js").write_text("""
        const end = process.cpuUsage().user + 250000;
        function spin() { let n = 0; while (process.cpuUsage().user < end) for (let i = 0; i < 1e5; i++) n += i; }
        function keep() { return Array.from({length: 50000}, (_, index) => ({index})); }
        const start = process.hrtime.bigint();
        spin();
        const spun = process.hrtime.bigint() - start;
        globalThis.kept = keep();
        console.log(String(spun));
    """)
    # At its usual interval of 512 KiB, Node now and then takes no sample in keep().
    spun = run(sear, "node", "--cpu-prof", "--cpu-prof-name=cpu", "--heap-prof", "--heap-prof-name=heap",
               "--heap-prof-interval=4096", "work.js")
    stacks = sear.folded("cpu", "--metric", "sampled-time")
    assert sum(value for stack, value in stacks.items() if "spin" in stack) == approx(int(spun), rel=0.5)
    assert "work.js:3" in sear("report", "cpu", "--view", "lines", "--focus-call", "spin").stdout
    assert sum(value for stack, value in sear.folded("heap").items() if "keep" in stack) > 1_000_000
