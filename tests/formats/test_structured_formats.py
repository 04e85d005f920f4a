"""Each structured fixture gives the stacks beside it, under any name, and again after each export."""

import csv
import gzip
import json
import math

import pytest

from formats.binary_profiles import CPU_FOLDED, JAVA_FOLDED, PPROF_FOLDED, cpu_profile, pprof_profile
from support.exporting import check_exports
from support.harness import TESTS

FIXTURES = sorted(path for path in (TESTS / "formats/structured").glob("*/*") if path.suffix != ".folded")

each_fixture = pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.name}")


def converted(sear, content, *options):
    result = sear("convert", "-", *options, input=content, text=False)
    assert result.stderr == b""
    return result.stdout.decode()


@each_fixture
def test_stacks(sear, path):
    expected = path.with_suffix(".folded").read_text()
    assert converted(sear, path.read_bytes()) == expected
    assert sear("convert", "--from", path.parent.name, path).stdout == expected
    check_exports(sear, path)


@each_fixture
def test_files_as_people_save_them(sear, path):
    text, expected = path.read_text(), path.with_suffix(".folded").read_text()
    forms = {"windows": text.replace("\n", "\r\n").encode("utf-8-sig"), "utf-16": text.encode("utf-16"),
             "no final newline": text.rstrip().encode(), "blank lines": ("\n" + text.replace("\n", "\n\n")).encode(),
             "title": f"Profile of the shop\n\n{text}".encode(), "gzip": gzip.compress(text.encode()),
             "cr below a title": f"Profile of the shop\n{text}".replace("\n", "\r").encode()}
    for name, content in forms.items():
        assert sear("convert", "-", input=content, text=False).stdout.decode() == expected, name


def test_pprof(sear):
    assert converted(sear, pprof_profile()) == converted(sear, gzip.compress(pprof_profile())) == PPROF_FOLDED
    (sear.folder / "in").write_bytes(pprof_profile())
    assert sear.folded("in", "--metric", "samples", "--where", "tenant=blue") == {("worker", "main", "shop+0x1030"): 1}
    assert sear.folded("in", "--no-inline")["main", "Cart::add"] == 3000
    assert "cart.h:40" in sear("report", "in", "--view", "lines").stdout
    check_exports(sear, "in")


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize("size", [4, 8])
def test_gperftools_words(sear, size, order):
    assert converted(sear, cpu_profile(size, order)) == CPU_FOLDED
    assert converted(sear, cpu_profile(size, order, java=True)) == JAVA_FOLDED


def test_sampled_heaps_are_scaled_up(sear):
    """A block as large as the mean distance between samples is seen with the chance 1 - 1/e."""
    text = b"heap profile: 1: 4096 [1: 4096] @ heap_v2/4096\n1: 4096 [1: 4096] @ 0x1010\n"
    assert converted(sear, text) == f"0x1010 {int(4096 / (1 - 1 / math.e))}\n"


def test_v8_heap_profile(sear):
    leaf = {"callFrame": {"functionName": "grow"}, "selfSize": 4096, "id": 3, "children": []}
    main = {"callFrame": {"functionName": "main"}, "selfSize": 16, "id": 2, "children": [leaf]}
    head = {"callFrame": {"functionName": "(root)"}, "selfSize": 0, "id": 1, "children": [main]}
    content = json.dumps({"head": head, "samples": [{"size": 4096, "nodeId": 3, "ordinal": 1}]})
    assert converted(sear, content.encode()) == "main 16\nmain;grow 4096\n"


def test_lines_above_json_are_shown_and_later_lines_keep_their_numbers(sear):
    text = '[ tracing ]\n\n  [{"ph": "X", "name": "a", "ts": 0, "dur": 1},\n{"ph": oops'
    result = sear("convert", "-", input=text)
    assert result.stdout == "a 1000\n"
    assert "line 1: it comes before the JSON" in result.stderr and "line 4, " in result.stderr


def test_csv_with_moved_columns_and_a_total(sear):
    path = TESTS / "formats/structured/csv/two-metrics.csv"
    header, *rows = csv.reader(path.read_text().splitlines())
    rows = [[title.title() for title in header[:9]] + header[9:], *rows, ["Total", *[""] * 8, "1520", "0.25"]]
    with open(sear.folder / "in", "w") as saved:
        csv.writer(saved).writerows([row[0], row[9], *row[8:0:-1], row[10]] for row in rows)
    result = sear("convert", "in")
    assert result.stdout == path.with_suffix(".folded").read_text() and "line 4: a total" in result.stderr


def test_csv_pasted_from_a_terminal(sear):
    path = TESTS / "formats/structured/csv/two-metrics.csv"
    text = "".join(f"\033[32m{line}\033[m\n" for line in path.read_text().replace(" ", "\u00a0").splitlines())
    assert converted(sear, text.encode()) == path.with_suffix(".folded").read_text()


def test_a_name_that_looks_like_an_address_stays_as_it_is(sear):
    (sear.folder / "in").write_text("Function Stack,CPU Time:Self,Module\n0x0A00005F,1.0,game.exe\n")
    check_exports(sear, "in")


NESTED_SPANS = {
    "chrome": [{"ph": phase, "name": "load", "cat": "net", "id": 1, "pid": 1, "tid": 1, "ts": 1000 * ms}
               for phase, ms in zip("ebbee", (0, 1, 2, 4, 9), strict=True)] + [
                   {"ph": "X", "name": "main", "pid": 1, "tid": 2, "ts": 0, "dur": 1}],
    "firefox": {"meta": {"interval": 1}, "threads": [{
        "stringTable": ["load"],
        "samples": {"schema": {"stack": 0, "time": 1}, "data": [[None, 1]]},
        "markers": {"schema": {"name": 0, "startTime": 1, "endTime": 2, "phase": 3},
                    "data": [[0, None, 0, 3], [0, 1, None, 2], [0, 2, None, 2], [0, None, 4, 3], [0, None, 9, 3]]}}]},
}


@pytest.mark.parametrize("kind", NESTED_SPANS)
def test_spans_of_one_name_nest(sear, kind):
    (sear.folder / "in").write_text(json.dumps(NESTED_SPANS[kind]))
    load = next(zone for zone in sear.report("in", "--view", "zones")["zones"] if zone["name"] == "load")
    assert (load["count"], load["min"], load["max"]) == (2, 2_000_000, 8_000_000)
