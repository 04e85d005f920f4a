"""Text, the TUI and the page give the figures of the JSON report, in its order, for every view."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from urllib.parse import quote

import pytest

from support.harness import ROOT, Sear, compile_program, is_sanitized
from support.terminal import terminal_in
from support.tracing import calls_program
from support.zones import zoned

UNITS = {"": 1, "ns": 1, "us": 1e3, "µs": 1e3, "ms": 1e6, "s": 1e9, "B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
FIGURE = r"[<>]?-?[\d,.]+(?:%| (?:ns|us|µs|ms|s|B|KiB|MiB|GiB)\b)?"
ROWS_COMPARED = 12


@dataclass
class View:
    """`columns` has the JSON key under each title. `%` before one means a share of the total, and then the value."""
    profile: str
    columns: dict
    label: str  # of the page's table
    key: str = ""
    name: str = "name"
    options: list = field(default_factory=list)
    settings: str = ""  # that give the page those options
    is_tree: bool = False


COSTS = {"Self": "%self", "Total": "%total", "Samples": "samples"}
CALLS = {"Total": "%total", "Samples": "total_samples"}
TIMES = {"Count": "count", "Total": "total", "p50": "p50", "p99": "p99", "p99.9": "p999", "Max": "max"}
HEAP = {"At the peak": "peak-bytes", "At the end": "live-bytes", "Allocated": "alloc-bytes",
        "Allocations": "alloc-count", "Temporary": "temporary-count"}
# The page makes a tab of a transform, and has no level of threads.
SELECTION = {"shop": ["--merge-threads", "--exclude-call=add_tax"]}
TABLES = {
    "functions": View("shop", COSTS, "Functions", options=["--sort", "samples"], settings="&sort=samples"),
    "lines": View("shop", COSTS, "Lines"),
    "modules": View("shop", COSTS, "Modules", options=["--sort", "total"], settings="&modules-sort=total"),
    "tree": View("shop", CALLS, "Call tree", is_tree=True),
    "callers": View("shop", CALLS, "Back Traces", options=["--function", "checkout"], is_tree=True),
    "callees": View("shop", CALLS, "Merged Callees", options=["--function", "checkout"], is_tree=True),
    "threads": View("bank", {"Total": "%total"}, "Threads", key="pools"),
    "processes": View("ranks", {"Total": "%total", "Samples": "samples", "Threads": "threads", "PID": "pid"},
                      "Processes"),
    "ranks": View("ranks", {"Rank": "rank", "Total": "total"}, "Ranks", name="host"),
    "locks": View("bank", {"Wait": "wait", "Count": "count", "Longest": "max", "Threads": "threads"}, "Locks",
                  options=["--sort", "count"], settings="&locks-sort=count"),
    "zones": View("zoned", TIMES, "Zones"),
    "syscalls": View("calls", {**TIMES, "Bytes": "bytes"}, "Call"),
    "heap": View("bank", HEAP, "Heap", options=["--sort", "alloc-count"], settings="&heap-sort=alloc-count"),
}
DOCUMENTS = ["summary", "findings"]
CAN_TRACE = os.geteuid() == 0


@pytest.fixture(scope="module")
def sear(tmp_path_factory):
    sear = Sear(tmp_path_factory.mktemp("views"))
    shop = compile_program("web/programs/shop.cpp")
    sear("record", "-o", "shop.sear", shop)
    sear("record", "--heap=exact", "-o", "bank.sear", compile_program("web/programs/bank.cpp"))
    sear("record", "-o", "zoned.sear", zoned(), "shapes")
    for rank in 0, 1:
        sear("record", "-o", f"rank{rank}.sear", shop, env={"OMPI_COMM_WORLD_RANK": str(rank)})
    sear("convert", "rank0.sear", "rank1.sear", "-o", "ranks.sear")
    if CAN_TRACE:
        sear("trace", "-q", "-o", "calls.sear", calls_program(), "family", 500, "misses", 300)
    return sear


def arguments(view):
    table = TABLES.get(view) or View("shop", {}, "")
    return [f"{table.profile}.sear", "--view", view, "--names", "full", *SELECTION.get(table.profile, []),
            *table.options]


@pytest.fixture(scope="module")
def page(sear):
    """What the page shows, by view."""
    if is_sanitized():
        pytest.skip("the page is the same in the sanitized build, where no sanitizer sees it")
    addresses = {}
    for view in [*TABLES, *DOCUMENTS]:
        table = TABLES.get(view) or View("shop", {}, "")
        html = sear.folder / f"{table.profile}.html"
        if not html.with_suffix(".sear").exists():
            continue
        if not html.exists():
            sear("convert", html.with_suffix(".sear"), "-o", html)
        options = "".join("&" + quote(option, safe="=") for option in SELECTION.get(table.profile, []))
        shown = "functions&filter=%2F%5Echeckout%24%2F" if "--function" in table.options else view
        addresses[view] = f"{html.as_uri()}#tab=active{options}&view={shown}&names=full{table.settings}"
    subprocess.run([ROOT / "web/tools/install.sh", "all"], check=True)
    output = subprocess.run(["node", ROOT / "web/tests/read_views.js"], input=json.dumps(list(addresses.values())),
                            text=True, stdout=subprocess.PIPE, check=True, timeout=600).stdout
    return dict(zip(addresses, json.loads(output)))


def on_screen(sear, view, pattern):
    with terminal_in(sear.folder) as terminal:
        screen = terminal.start("report", *arguments(view), size=(320, 150)).expect(pattern, r"\? help")
        terminal.quit()
    return screen.partition("\n")[2]


def is_spelling(text, value):
    """Whether it is the value, as far as it has digits."""
    if text[0] in "<>":
        bound = float(text[1:-1])
        return 0 < value < bound if text[0] == "<" else bound < value < 100
    number, _, unit = text.replace(",", "").rstrip("%").partition(" ")
    step = 10 ** -len(number.partition(".")[2]) * UNITS[unit] if unit or "%" in text else 0
    return abs(float(number) * UNITS[unit] - value) <= step * 0.5001


def agrees(shown, row, columns, total):
    """A blank stands for 0."""
    for title, key in columns.items():
        value = row[key.lstrip("%")]
        wanted = [100 * value / total, value] if key[0] == "%" else [value]
        figures = shown[title]
        if (figures or value) and (len(figures) != len(wanted) or not all(map(is_spelling, figures, wanted))):
            return False
    return True


def read_columns(text, columns, names):
    """The rows under the line that has these titles. Figures end where their title does, or follow one that does."""
    lines = text.splitlines()
    top = next(at for at, line in enumerate(lines) if all(re.search(rf"\b{title}\b", line) for title in columns))
    ends = {title: re.search(rf"\b{re.escape(title)}(?!\S)", lines[top]).end() for title in columns}
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    rows = []
    for line in lines[top + 1:]:
        if not line.strip() and rows:
            break
        rest = line[max(ends.values()):]
        found = re.search(rf"(?<![\w:/])({any_name})(?![\w:<./])", rest)
        row = {"name": found and found[1], "line": line}
        for title, end in ends.items():
            first = re.search(rf"(?:^| )({FIGURE})$", line.ljust(end)[:end])
            second = first and columns[title][0] == "%" and re.match(rf" +({FIGURE})", line[end:])
            row[title] = [match[1] for match in (first, second) if match]
        rows.append(row)
    return rows


def check_rows(view, shown, report):
    table = TABLES[view]
    rows = report[table.key or view]
    shown = [row for row in shown if row["name"]][:ROWS_COMPARED]
    assert shown, "no row shows"
    if table.is_tree:
        for row in shown:
            assert any(agrees(row, other, table.columns, report["total"]) for other in rows
                       if other["name"] == row["name"]), row
        return
    rows = [row for row in rows if row[table.name]][:ROWS_COMPARED]
    assert [row["name"] for row in shown] == [row[table.name] for row in rows]
    for mine, row in zip(shown, rows):
        assert agrees(mine, row, table.columns, report["total"]), (mine, row)


def expected(sear, view):
    if view == "syscalls" and not CAN_TRACE:
        pytest.skip("tracing needs root")
    report = sear.report(*arguments(view))
    table = TABLES[view]
    return report, {row[table.name] for row in report[table.key or view]} - {""}


def test_every_view_is_compared(sear):
    choices = re.search(r"The choices are: (.*)\.", sear("report", "--view", "?", status=2).stderr)[1]
    assert sorted(choices.split(", ")) == sorted([*TABLES, *DOCUMENTS])


@pytest.mark.parametrize("view", TABLES)
def test_text(sear, view):
    report, names = expected(sear, view)
    text = sear("report", "--stdio", *arguments(view)).stdout
    rows = read_columns(text, TABLES[view].columns, names)
    check_rows(view, [row for row in rows if view != "threads" or not re.search("[├└] ", row["line"])], report)


@pytest.mark.parametrize("view", TABLES)
def test_tui(sear, view):
    report, names = expected(sear, view)
    rows = read_columns(on_screen(sear, view, next(iter(TABLES[view].columns))), TABLES[view].columns, names)
    if view in ("callers", "callees"):
        split = next(at for at, row in enumerate(rows) if row["line"].endswith("▾ Calls"))
        rows = rows[:split] if view == "callers" else rows[split:]
    if view == "threads":
        # The timeline has single threads, and then those without CPU time.
        report["pools"], rows = report["threads"], rows[:len(report["threads"])]
    check_rows(view, [row for row in rows if not re.search("waits in|held by| wants ", row["line"])], report)


@pytest.mark.parametrize("view", TABLES)
def test_page(sear, page, view):
    report, _ = expected(sear, view)
    rows = page[view]["tables"][TABLES[view].label]
    check_rows(view, [row for row in rows if row["name"] != "[no module]"], report)


def test_the_summary_and_the_findings(sear, page):
    report = sear.report(*arguments("summary"))
    own = report["summary"]["own_code"][:3]
    assert "add_tax" not in [row["name"] for row in own], "the transform applies"
    text = sear("report", "--stdio", *arguments("summary")).stdout
    cards = [" ".join(row.split()) for row in page["summary"]["cards"]["In your code"]]
    for lines in text.partition("in your code")[2].splitlines()[1:], cards, \
            on_screen(sear, "summary", "in your code").partition("in your code")[2].splitlines()[1:]:
        for row, line in zip(own, lines, strict=False):
            pattern = rf" *({FIGURE}) +({FIGURE}) +(.*?) +\S*shop.cpp ?:(\d+)"
            share, value, name, number = re.match(pattern, line).groups()
            assert is_spelling(share, 100 * row["value"] / report["total"]) and is_spelling(value, row["value"])
            assert (name, int(number)) == (row["name"], row["line"])
        assert len(lines) >= len(own)

    assert report["findings"]
    for shown in sear("report", "--stdio", *arguments("findings")).stdout, page["findings"]["text"], \
            on_screen(sear, "findings", "^ 1 "), page["summary"]["text"]:
        places = [shown.index(finding["text"].split(". ")[0]) for finding in report["findings"][:4]]
        assert places == sorted(places)


def test_a_locks_holders_are_merged_by_line_everywhere(sear):
    """The holder has several stacks, through the library calls of one line."""
    sear("record", "-o", "holder.sear", compile_program("views/programs/holder.c"))
    lock = sear.report("holder.sear", "--view", "locks")["locks"][0]
    places = [(holder["function"], holder["line"], holder["state"]) for holder in lock["holders"]]
    assert len(places) == len(set(places)) and places[0][0] == "hold"
    text = sear("report", "--stdio", "holder.sear", "--view", "locks").stdout
    assert is_spelling(re.search(rf"Holders meanwhile\n +({FIGURE})  hold", text)[1], lock["holders"][0]["wait"])
    with terminal_in(sear.folder) as terminal:
        screen = terminal.start("report", "holder.sear", "--view", "locks").expect("held by hold")
        assert is_spelling(re.search(rf"^ *({FIGURE}) .*held by hold", screen, re.M)[1], lock["holders"][0]["wait"])
        terminal.quit()
