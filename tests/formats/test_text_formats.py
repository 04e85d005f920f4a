"""The line-oriented importers, on the files under text/FORMAT/. NAME.folded is what each must give."""

import pytest

from support.exporting import check_exports
from support.harness import TESTS

FOLDER = TESTS / "formats/text"
FIXTURES = sorted(path for path in FOLDER.glob("*/*") if path.suffix != ".folded")

each_fixture = pytest.mark.parametrize("path", FIXTURES, ids=lambda path: str(path.relative_to(FOLDER)))


def totals(sear, name):
    return [(each["name"], each["unit"], each["total"]) for each in sear.report(FOLDER / name)["metrics"]]


@each_fixture
def test_expected_result(sear, path):
    result = sear("convert", "--from", path.parent.name, path)
    assert (result.stdout, result.stderr) == (path.with_suffix(".folded").read_text(), "")


@each_fixture
def test_recognised_without_a_name(sear, path):
    assert sear("convert", "-", input=path.read_text()).stdout == path.with_suffix(".folded").read_text()


@each_fixture
def test_export_and_import_again(sear, path):
    check_exports(sear, path)


@pytest.mark.parametrize("name, expected", [
    ("perf-script/threads.txt", [("cpu-clock:u", "nanoseconds", 1000000), ("page-faults", "count", 7)]),
    ("perf-script/hybrid-no-chains.txt", [("cycles:P", "count", 14500)]),
    ("folded/two-columns.txt", [("before", "count", 13), ("after", "count", 16)]),
    ("bcc/old-offcputime.txt", [("off-cpu", "nanoseconds", 1500000)]),
    ("bcc/stackcount.txt", [("calls", "count", 11)]),
    ("bpftrace/maps.txt", [("samples", "count", 14), ("bytes", "count", 7)]),
    ("instruments-text/allocations.tsv", [("bytes", "bytes", 1572864), ("allocations", "count", 1300)]),
    ("vtune-csv/top-down.csv", [("cpu", "nanoseconds", 1236750017000), ("spin-time", "nanoseconds", 125000000)]),
    ("wpa-csv/export.csv", [("cpu", "nanoseconds", 1503250000), ("samples", "count", 1503)]),
])
def test_every_event_and_column_is_a_metric(sear, name, expected):
    assert sorted(totals(sear, name)) == sorted(expected)


@pytest.mark.parametrize("name, expected", [
    ("perf-script/threads.txt", {("shop", 410, 410), ("Worker 2", 410, 415)}),
    ("bcc/profile.txt", {("db writer", 700, 0), ("db", 700, 0)}),
    ("gdb-bt/threads.txt", {("smtp (out)", 0, 813), ("mail", 0, 812)}),
    ("macos-sample/report.txt", {("Thread_5001", 321, 5001), ("saver", 321, 5002)}),
    ("instruments-text/time.tsv", {("Main Thread", 321, 0x1389)}),
    ("wpa-csv/export.csv", {("calc.exe", 77, 80)}),
])
def test_threads_keep_their_ids(sear, name, expected):
    assert {(each["name"], each["pid"], each["tid"]) for each in sear.report(FOLDER / name)["threads"]} == expected


def test_perf_script_keeps_times_processes_cpus_and_modules(sear):
    path = FOLDER / "perf-script/threads.txt"
    assert sear.report(path, "--time", "400us-")["total"] == 500000
    assert sear.report(path, "--process", "shop", "--metric", "cpu")["total"] == 1000000
    assert sear.report(path, "--where", "cpu=0")["total"] == 250000
    functions = {each["name"]: each for each in sear.report(path)["functions"]}
    assert functions["(anonymous namespace)::serve"]["module"] == functions["checked_add"]["module"] == "shop"
    call = functions["std::function<void (int)>::operator()"]
    assert (call["module"], call["linkage_name"]) == ("my lib.so", "std::function<void (int)>::operator()(int) const")


@pytest.mark.parametrize("name, caller, inlined", [
    ("perf-script/threads.txt", "shop::Cart::add", "checked_add"),
    ("perf-script/source-lines.txt", "inflate", "step"),
    ("dtrace/stacks.txt", "scan", "match"),
    ("gdb-bt/threads.txt", "std::function<void (int)>::operator()", "Socket::wait"),
])
def test_inlined_calls_are_known_as_such(sear, name, caller, inlined):
    frames = {frame for stack in sear.folded(FOLDER / name, "--no-inline") for frame in stack}
    assert caller in frames and inlined not in frames


@pytest.mark.parametrize("name, line", [
    ("perf-script/source-lines.txt", "inflate.h:30"),
    ("macos-sample/report.txt", "main.cpp:20"),
])
def test_source_lines_are_kept(sear, name, line):
    assert line in sear("report", "--view", "lines", FOLDER / name).stdout


def test_lost_events_are_counted(sear):
    assert sear.report(FOLDER / "perf-script/tracepoints.txt")["quality"]["lost"] == 12


def test_fractions_add_exactly(sear):
    assert sear("convert", "-", input="a;b 0.01\n" * 1000).stdout == "a;b 10\n"


def test_a_large_sum_gives_up_decimals_and_not_the_file(sear):
    folded = sear("convert", "-", input="a;b 0.123456789\na;c 5000000000000000\n").stdout
    assert folded == "a;b 0.123\na;c 5000000000000000\n"


def test_one_line_with_one_number_makes_the_others_names(sear):
    assert sear.folded("-", input="a;part 1 5\na;part 2 6\na 7\n") == {
        ("a", "part 1"): 5, ("a", "part 2"): 6, ("a",): 7}


def test_gdb_colours_are_dropped(sear):
    text = "#0  \x1b[34m0x01\x1b[m in \x1b[33mmain\x1b[m (\x1b[36margc\x1b[m=1) at \x1b[32ma.c\x1b[m:3\n"
    assert sear.folded("-", input=text) == {("main",): 1}


@pytest.mark.parametrize("text", [
    "PID 9 - process\nTID 9:\n#0  0x00007f10 poll\n#1  0x00005510 main\n",
    "#0  0x00007f10 in poll () from /lib/libc.so.6\n#1  0x00005510 in main ()\n",
], ids=["eu-stack", "pstack"])
def test_backtraces_of_other_tools(sear, text):
    assert sear.folded("-", "--merge-threads", input=text) == {("main", "poll"): 1}


@pytest.mark.parametrize("column, total", [("Weight (ms)", 3000000), ("Count", 3)])
def test_wpa_needs_only_a_stack_and_one_value(sear, column, total):
    assert sear.folded("-", input=f"Stack,{column}\n[Root]/a.exe!main,3\n") == {("main",): total}


def test_vtune_hotspots_report(sear):
    text = "Function\tCPU Time\tCPU Time:Spin Time\tModule\nsolve\t1.5\t0.5\ta.exe\nmain\t0.25\t0\ta.exe\n"
    assert sear.folded("-", input=text) == {("solve",): 1500000000, ("main",): 250000000}


def test_vtune_counts_are_metrics_and_shares_are_not(sear):
    text = "Function Stack,CPU Time:Self,Instructions Retired:Self,% of Clockticks:Self\nmain,0.5,4000,12.5\n"
    metrics = {each["name"]: each["total"] for each in sear.report("-", input=text)["metrics"]}
    assert metrics == {"cpu": 500000000, "instructions-retired": 4000}


def test_vtune_without_self_time_says_how_to_get_it(sear):
    text = "Function Stack,CPU Time:Total\nTotal,100.0\n main,100.0\n"
    assert '-column="CPU Time:Self"' in sear("convert", "-", input=text, status=1).stderr
