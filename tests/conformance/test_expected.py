"""Stacks and weights match the reference tools', once both sides spell names alike. perf script is compared through
`sear collapse`, in a module of its own."""

import csv
import gzip
import re
from collections import Counter, defaultdict
from decimal import ROUND_HALF_UP, Decimal

from support.corpus import for_each_entry
from support.harness import parse_folded

# inferno-collapse-sample hides stacks that end in these.
WAITING_CALLS = {
    "__psynch_cvwait", "__select", "__semwait_signal", "__ulock_wait", "__wait4", "__workq_kernreturn", "kevent",
    "mach_msg_trap", "read", "semaphore_wait_trap",
}


def respell(stacks, spell):
    respelled = Counter()
    for stack, value in stacks.items():
        respelled[tuple(spell(frame) for frame in stack)] += value
    return dict(respelled)


def from_inferno(frame):
    """No module, offset or mark of inlining, and no `_` where Rust's mangling needed one."""
    if "`0x" in frame:
        return frame.replace("`", "+")
    frame = re.sub(r"^[^`]*`|\+0x[0-9a-f]+$|_\[i\]$", "", frame)
    return re.sub(r"::_(?=[{<])", "::", frame)


def compare_dtrace(sear, entry, expected):
    """inferno cuts what looks like a C++ name at its last `(` or `<`, and leaves the kernel's addresses absolute."""
    ours = sear.folded(entry.path)
    page = min(re.findall(r"unix`0x(f{4}\w{9})", entry.expected), default="0")
    theirs = respell(expected, lambda frame: re.sub(
        r"(?<=^unix\+)0xf{4}\w{12}", lambda found: hex(int(found[0], 16) - int(f"{page}000", 16)), from_inferno(frame)))
    whole = {frame for stack in theirs for frame in stack}
    return respell(ours, lambda frame: frame if frame in whole else re.sub(r"(::.*)[(<].*", r"\1", frame)), theirs


def repeated_leaves(path):
    """Where several leaf rows of `sample` have one stack: {(thread, leaf, their sum): the last one's count}."""
    graph = path.read_text().split("Call graph:")[1].split("Total number in stack")[0]
    rows = re.findall(r"^    ([ +!:|]*)(\d+) (.*?)(?:  .*)?$", graph, re.MULTILINE)
    stack, counts = [], defaultdict(list)
    for (indent, count, name), (next_indent, _, _) in zip(rows, rows[1:] + [("", "", "")]):
        stack[len(indent) // 2:] = [name]
        if len(next_indent) <= len(indent):
            counts[tuple(stack)].append(int(count))
    return {(stack[0], stack[-1], sum(each)): each[-1] for stack, each in counts.items() if len(each) > 1}


def compare_sample(sear, entry, expected):
    """Of several rows for one stack, inferno keeps only the last."""
    ours = {stack: value for stack, value in sear.folded(entry.path).items() if stack[-1] not in WAITING_CALLS}
    theirs, last_rows = respell(expected, from_inferno), repeated_leaves(entry.path)
    return {stack: last_rows.get((stack[0], stack[-1], value), value) for stack, value in ours.items()}, theirs


def compare_vtune(sear, entry, expected):
    """inferno keeps the row "Total", and rounds each row to milliseconds."""
    ours = {
        ("Total", *stack): (Decimal(value) / 10**6).quantize(1, ROUND_HALF_UP)
        for stack, value in sear.folded(entry.path).items()
    }
    return ours, respell(expected, from_inferno)


def repeated_rows(path):
    """The stacks that have several rows in a Visual Studio call tree."""
    stack, rows = [], Counter()
    for level, name, *_ in list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))[1:]:
        stack[int(level):] = [name]
        rows[tuple(stack[1:])] += 1
    return {stack for stack, count in rows.items() if count > 1}


def compare_vsprof(sear, entry, expected):
    """inferno takes some of the callees' calls from their caller's, and keeps only the last of two rows for one stack.
    So it has true counts for the other leaves alone."""
    ours = {stack[1:]: value for stack, value in sear.folded("--metric", "calls", entry.path).items()}
    untrue = {stack[:-1] for stack in ours} | repeated_rows(entry.path)
    assert all(value <= ours[stack] for stack, value in expected.items())
    return [{stack: value for stack, value in side.items() if stack not in untrue} for side in (ours, expected)]


def compare_xctrace(sear, entry, expected):
    """inferno counts rows, keeps parameter lists, and leaves addresses absolute."""
    xml = entry.path.read_bytes()
    xml = (gzip.decompress(xml) if xml.startswith(b"\x1f\x8b") else xml).decode()
    bases = dict(re.findall(r'<binary [^>]*?name="([^"]*)"[^>]*?load-addr="(\w+)"', xml))

    def absolute(frame):
        module, _, offset = frame.rpartition("+")
        return hex(int(bases[module], 16) + int(offset, 16)) if module in bases else frame

    report = sear.report(entry.path)
    period = report["total"] / report["samples"]
    ours = {stack: value / period for stack, value in sear.folded("--merge-threads", entry.path).items()}
    return respell(ours, absolute), respell(expected, lambda frame: re.sub(r"\(.*\)$", "", from_inferno(frame)))


COMPARISONS = {
    "inferno-collapse-dtrace": compare_dtrace,
    "inferno-collapse-sample": compare_sample,
    "inferno-collapse-vtune": compare_vtune,
    "inferno-collapse-vsprof": compare_vsprof,
    "inferno-collapse-xctrace": compare_xctrace,
    "pprofutils": lambda sear, entry, expected: (sear.folded(entry.path), expected),
}


@for_each_entry(lambda entry: entry.expected_name != "-" and entry.format != "perf-script")
def test_stacks_and_weights_match(sear, entry):
    tool = re.match(r"[\w-]+", entry.expected_options)[0]
    ours, theirs = COMPARISONS[tool](sear, entry, parse_folded(entry.expected))
    assert theirs and ours == theirs
