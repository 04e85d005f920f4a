"""What the structured importers make of cut, damaged and hostile files."""

import json
import re

import pytest

from formats.binary_profiles import cpu_profile, message, pprof_profile
from support.harness import TESTS

FIXTURES = TESTS / "formats/structured"


def short_id(value):
    return re.sub(r"\W+", " ", str(value))[:24]


def convert(sear, content, *options, status=0):
    (sear.folder / "input").write_bytes(content.encode() if isinstance(content, str) else content)
    return sear("convert", "input", *options, status=status)


def changed(name, old, new):
    text = (FIXTURES / name).read_text()
    assert old in text
    return text.replace(old, new, 1)


def cut_before(name, marker):
    text = (FIXTURES / name).read_text()
    return text[:text.index(marker)]


@pytest.mark.parametrize("content, folded, place", [
    (cut_before("chrome/slices.json", '"pid": "gpu"'), "frame;layout 5500\n", "line 8, offset"),
    (cut_before("speedscope/frames-last.json", '"type": "C"'), "sampler;[frame 0];[frame 1] 20000000\n", "line 5,"),
    (cut_before("firefox/gecko.json", '"frameTable": {"schema": {"location": 0}'), ";tick 2\n", "line 13,"),
    (cut_before("xctrace-xml/references.xml", "<sentinel"), "Cart<int>::add 2000000\n", "line 13,"),
    (cut_before("callgrind/shared-callee.out", "fn=(3)\n"), "main;Shop::sell 10\n", "line 32"),
    (cpu_profile()[:100], "0x1021;0x1010 20000000\n", "offset 100"),
    (pprof_profile()[:-3], "main;Cart::add;copy 3000\n", "offset"),
], ids=short_id)
def test_a_cut_file_gives_what_it_holds(sear, content, folded, place):
    result = convert(sear, content)
    assert folded in result.stdout
    assert "warning: input: cut short" in result.stderr and place in result.stderr
    assert not sear.report("input")["quality"]["finished"]


@pytest.mark.parametrize("content, warning", [
    (changed("chrome/slices.json", '{"ph": "i"', '{"ph"; "i"'), r"line 12, offset \d+: not JSON from here on"),
    (changed("chrome/slices.json", '"ts": 16', '"ts": 1e40'), r"skipped 1 events.* line 12, "),
    (changed("chrome/slices.json", '"ph": "E", "name": "frame"', '"ph": "i", "name": "x"') + '{"ph":"E","ts":0}]',
     "2 begin or end events have no partner"),
    (changed("chrome/chunks.json", "\n]}", "\n]}\nDone."), "line 13, .*what follows the JSON is ignored"),
    (changed("speedscope/frames-last.json", ', {"type": "C", "frame": 2, "at": 20}', ""), "line 4, .*never closed"),
    (changed("firefox/shared-tables.json", "75", "750"), "version, 750, is newer"),
    (changed("callgrind/shared-callee.out", "totals: 435", "totals: 500"), "line 46: .* 500, but the costs sum to 435"),
    (changed("callgrind/threads-and-cycle.out", "5 10\n", "5 ten\n"), "line 10: not a line of costs"),
    (changed("xctrace-xml/references.xml", "<sentinel/>", "<sentinel>"), "line 13, .*mismatched tag"),
], ids=short_id)
def test_a_fault_after_some_samples_is_a_warning(sear, content, warning):
    result = convert(sear, content)
    assert result.stdout and re.search(warning, result.stderr), result.stderr


@pytest.mark.parametrize("content, error", [
    (changed("speedscope/fractions.json", "[0, 1]", "[0, 9]"), "line 1, .*frame 9 is used, but not defined"),
    (changed("speedscope/fractions.json", "0.1, ", ""), "line 2, .*3 samples but 2 weights"),
    (changed("speedscope/frames-last.json", '"at": 7', '"at": 1'), "line 4, .*event 3 .* out of order"),
    (changed("speedscope/frames-last.json", '"C", "frame": 2', '"C", "frame": 0'), "line 5, .*not the innermost"),
    (changed("firefox/tables-by-thread.json", "[null, 0, 1]", "[null, 1, 1]"), "line 7, .*stack 1 has a prefix"),
    (changed("firefox/tables-by-thread.json", "[1, 2, 1]", "[1, 2, 3]"), "line 4, .*sample 2 has stack 3"),
    (changed("chrome/chunks.json", '"parent": 1', '"parent": 3'), "line 1, .*its own ancestor"),
    (changed("chrome/stack-frames.json", '"root"}', '"root", "parent": 11}'), "line 4, .*its own ancestor"),
    (changed("xctrace-xml/references.xml", '<backtrace ref="8"', '<backtrace ref="80"'), "line 12: .*id 80"),
    (changed("callgrind/threads-and-cycle.out", "1 1\n", f"1 {2**62}\n" * 2), "line 6: .*63 bits"),
    (pprof_profile() + message(2, message(1, 99), message(2, 1), message(2, 1)), r"offset \d+: location 99 is not"),
    (pprof_profile() + message(2, message(1, 1), message(2, 1)), r"offset \d+: a sample has 1 values for 2"),
    (pprof_profile() + message(1, message(1, 99)), r"offset \d+: a string is not in the string table"),
], ids=short_id)
def test_a_file_that_contradicts_itself_is_refused_with_the_place(sear, content, error):
    result = convert(sear, content, status=1)
    assert re.search(f"^sear: input: {error}", result.stderr), result.stderr


ENTITY_BOMB = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))


@pytest.mark.parametrize("content, error", [
    pytest.param('{"traceEvents": ' + "[" * 20000, "limit of 10000 levels", id="json nesting"),
    pytest.param("<trace-query-result>" + "<a>" * 20000, "limit of 10000 levels", id="xml nesting"),
    pytest.param(f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITY_BOMB}]><trace-query-result>&e12;</trace-query-result>',
                 "declares entities", id="entities"),
    pytest.param(cpu_profile()[:48] + (2**40).to_bytes(8, "little"), "offset 40: a stack is deeper", id="depth"),
    pytest.param("events:" + " a" * 300 + "\nfn=f\n", "limit of 256", id="events"),
    pytest.param(json.dumps({"traceEvents": [], "samples": [{"name": f"event {n}"} for n in range(257)]}),
                 "more metrics than the limit of 256", id="metrics"),
])
def test_limits(sear, content, error):
    assert error in convert(sear, content, status=1).stderr


@pytest.mark.parametrize("start", ['{"traceEvents": ["', '<trace-query-result><a b="'])
def test_an_endless_value_is_refused(sear, start):
    assert "limit of 64 MiB" in convert(sear, start + "x" * (130 << 20), status=1).stderr


def test_a_call_graph_with_countless_paths_stays_small_and_exact(sear):
    """40 levels of 2 functions, each of which calls both below it: 2 to the power of 40 paths."""
    lines = ["events: Ir"]
    for level in range(40):
        for side in "ab":
            lines += [f"fn={side}{level}", "1 1000001"]
            lines += [f"cfn={callee}{level + 1}\ncalls=1 1\n1 {500000 * (39 - level)}"
                      for callee in "ab" * (level < 39)]
    assert len(convert(sear, "\n".join(lines)).stdout.splitlines()) < 20000
    assert [function["self"] for function in sear.report("input")["functions"]] == [1000001] * 80


def test_slices_that_overlap_like_stairs_keep_their_total(sear):
    events = [{"ph": "X", "name": "step", "ts": start, "dur": 5000} for start in range(5000)]
    (sear.folder / "input").write_text(json.dumps(events))
    assert sear.report("input")["total"] == 9999 * 1000
