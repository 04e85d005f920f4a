"""Files as people save, pack, cut and damage them."""

import csv
import gzip
import io
import re
import subprocess

import pytest

from support.harness import TESTS

FOLDER = TESTS / "formats/text"
ONE_OF_EACH = [
    "perf-script/threads.txt", "folded/names.txt", "dtrace/stacks.txt", "bcc/profile.txt", "bpftrace/maps.txt",
    "gdb-bt/threads.txt", "macos-sample/report.txt", "instruments-text/time.tsv", "vtune-csv/top-down.csv",
    "vs-csv/samples.csv", "wpa-csv/export.csv",
]


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def fixture(name):
    path = FOLDER / name
    return path.read_text(), path.with_suffix(".folded").read_text()


def convert(sear, data, **options):
    result = sear("convert", "-", input=data if isinstance(data, bytes) else data.encode(), text=False, **options)
    return result.stdout.decode(), result.stderr.decode()


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian without a mark": lambda text: ("Saved from a shell\n" + text).encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "chatter": lambda text: "Nightly run, shop floor\n[ perf record: Woken up 1 times to write data ]\n" + text,
    "gzip in two members": lambda text: gzip.compress(text[:40].encode()) + gzip.compress(text[40:].encode()),
    "zstd of utf-16": lambda text: zstd(text.encode("utf-16")),
}


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_saving_changes_nothing(sear, name):
    text, expected = fixture(name)
    for saving, save in SAVINGS.items():
        folded, warnings = convert(sear, save(text))
        assert folded == expected, saving
        adds_lines = saving in ("chatter", "utf-16 big-endian without a mark")
        assert not warnings or adds_lines and "unreadable line" in warnings


@pytest.mark.parametrize("name", ONE_OF_EACH[2:] + ["bcc/offwaketime.txt", "wpa-csv/copied.txt"])
def test_text_pasted_from_a_page_or_a_terminal(sear, name):
    text, expected = fixture(name)
    assert convert(sear, text.replace(" ", "\u00a0")) == (expected, "")
    assert convert(sear, re.sub(r"(?m)^.+$", "\033[1;32m\\g<0>\033[m\033[K", text)) == (expected, "")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", [",", ";"])
def test_a_name_that_a_spreadsheet_split_is_joined(sear, separator, quoting):
    """VTune puts the indent before the quote, so that other readers of CSV see no quoted cell."""
    text, expected = fixture("vtune-csv/top-down.csv")
    rows, saved = list(csv.reader(text.splitlines())), io.StringIO()
    csv.writer(saved, delimiter=separator, quoting=quoting).writerows(row + [""] * (6 - len(row)) for row in rows)
    assert convert(sear, saved.getvalue()) == (expected, "")


@pytest.mark.parametrize("name", ["vs-csv/samples.csv", "wpa-csv/export.csv", "vtune-csv/top-down.csv"])
@pytest.mark.parametrize("separator, marks", [(";", ".,"), (";", "\u202f,"), ("\t", "'."), (",", ".,")])
def test_a_spreadsheet_of_any_locale_changes_nothing(sear, name, separator, marks):
    text, expected = fixture(name)
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=separator)
    writer.writerow(["Profile of the release build", "", ""])
    for row in csv.reader(re.sub(r'(?m)^( +)"', r'"\1', text).splitlines()):
        writer.writerow(cell.translate(str.maketrans(",.", marks)) if re.fullmatch(r"[\d.,]+", cell) else cell
                        for cell in row)
        writer.writerow([""] * len(row))
    assert convert(sear, saved.getvalue()) == (expected, "")


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_titles_may_hold_the_separator(sear, separator):
    text, expected = fixture("vs-csv/copied.tsv")
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows(line.split("\t") for line in text.splitlines())
    assert convert(sear, saved.getvalue()) == (expected, "")


@pytest.mark.parametrize("separator, other, seconds", [
    ("\t", "2", 1234), (";", "2", 1.234), ("\t", "0,5", 1.234), (";", "0.5", 1234),
])
def test_a_number_that_reads_two_ways_follows_the_table(sear, separator, other, seconds):
    text = f"Function Stack|CPU Time:Self\nsolve|1,234\nmain|{other}\n".replace("|", separator)
    assert sear.folded("-", input=text)["solve", ] == round(seconds * 10**9)


def test_thousands_as_a_french_spreadsheet_saves_them(sear):
    text = "Function Stack;CPU Time:Self\nsolve;1\u00a0234,5\n"
    assert convert(sear, text) == convert(sear, text.encode("cp1252")) == ("solve 1234500000000\n", "")


@pytest.mark.parametrize("text, line", [
    ("main;a 5\nmain;b 1,234\n", 2),
    ("main;a 1,5 2\nmain;b 3 4\n", 1),
    ("  read\n  main\n    7\n\n  write\n  main\n    1,234\n", 7),
    ("              app`main+0x1\n              1.234\n", 2),
    ("@[\n    main+1\n]: 1'234\n", 3),
    ("Call graph:\n    1,234 Thread_1\n", 2),
], ids=["folded", "two columns", "bcc", "dtrace", "bpftrace", "sample"])
def test_a_locale_outside_a_table_is_refused(sear, text, line):
    assert re.search(rf'line {line}: "1.\d+" is not a plain number\n.*Only a table', convert(sear, text, status=1)[1])


def test_a_table_with_bars_is_refused(sear):
    message = convert(sear, "Level | Function Name | Exclusive Samples\n0 | main | 5\n1 | f | 2\n", status=1)[1]
    assert "line 1: a table needs commas, semicolons or tabs" in message


@pytest.mark.parametrize("text", [
    "Weight,Symbol Name\r\n250.00 µs  100.0%,main\r\n", "Stack,Weight (µs)\r\n[Root]/app.exe!main,250\r\n",
    "Weight;Symbol Name\r\n250,00\u00a0µs  100,0%;main\r\n",
], ids=["cell", "title", "no-break space"])
def test_microseconds_as_excel_saves_them_on_windows(sear, text):
    assert convert(sear, text.encode("cp1252")) == convert(sear, text) == ("main 250000\n", "")


def test_an_unknown_unit_is_not_taken_for_part_of_a_share(sear):
    folded, warnings = convert(sear, "Weight\tSymbol Name\n3 s  60%\tmain\n2 days  40%\tidle\n")
    assert folded == "main 3000000000\n" and "line 3: a value is not a number" in warnings


@pytest.mark.parametrize("name, above", [
    ("perf-script/threads.txt", "Worker"), ("folded/names.txt", "main;shard"), ("dtrace/stacks.txt", "indexer`main"),
    ("bcc/profile.txt", "Store"), ("bpftrace/maps.txt", "@bytes"), ("gdb-bt/threads.txt", "#1  <signal"),
    ("macos-sample/report.txt", "NSView"), ("instruments-text/time.tsv", "save"), ("vtune-csv/top-down.csv", "report"),
    ("vs-csv/samples.csv", "Step"), ("wpa-csv/export.csv", "sum"),
])
def test_unreadable_lines_are_counted_and_the_first_is_shown(sear, name, above):
    text, expected = fixture(name)
    lines = text.splitlines(keepends=True)
    at = next(index for index, line in enumerate(lines) if above in line)
    text = "".join([*lines[:at], "disk is full!\n", "and so on\n", *lines[at:]])
    folded, warnings = convert(sear, text)
    assert folded == expected
    assert re.fullmatch(rf'sear: warning: .*skipped 2 unreadable lines; .* line {at + 1}: .*"disk is full!"\n',
                        warnings)
    assert sear.report("-", input=text)["quality"]["skipped_lines"] == 2


@pytest.mark.parametrize("name, end, kept", [
    ("perf-script/threads.txt", "2400 (anon", "Worker 2;[truncated];std::function<void (int)>::operator();copy_page"),
    ("perf-script/threads.txt", "12.000350:     25", "shop;main;shop::Cart::add 250000"),
    ("folded/names.txt", "main;_ZN4", "main;run (app.py:12);parse 3"),
    ("dtrace/stacks.txt", "indexer`main+0x10\n", "indexer;indexer+0x402a10;"),
    ("bcc/profile.txt", "b'main'\n", "db writer;main;"),
    ("bpftrace/maps.txt", "vfs_write+9\n", "app;Log::flush;"),
    ("gdb-bt/threads.txt", "in main (", "mail;[truncated];(anonymous namespace)::Queue"),
    ("macos-sample/report.txt", "25 -[NSV", "Thread_5001;start;main;Brush::draw 55"),
    ("instruments-text/time.tsv", "250.00 µs    0.0%\t25", "Main Thread;main;Brush::draw 1200000000"),
    ("vtune-csv/top-down.csv", "memcpy,0.1,0.00", "main;solve<double,3> 1234500000000"),
    ("vs-csv/samples.csv", '"12,000","12', "Game.exe;Game.Loop.Run(int32,bool) 100"),
    ("wpa-csv/export.csv", '?!?",3,3.2', "divide 1500000000"),
])
def test_a_cut_file_gives_what_it_holds(sear, name, end, kept):
    text = fixture(name)[0]
    text = text[:text.index(end) + len(end)]
    folded, warnings = convert(sear, text)
    assert kept in folded and re.search(r"cut short.* line \d+", warnings)
    assert not sear.report("-", input=text)["quality"]["finished"]


def test_rows_below_a_damaged_row_get_no_false_caller(sear):
    text = fixture("vtune-csv/top-down.csv")[0] + "  broken,0.1,much,0,a.exe\n   child,0.1,1.0,0,a.exe\n"
    assert "main;[unknown];child 1000000000\n" in convert(sear, text)[0]


@pytest.mark.parametrize("rows, stack", [
    ("0,other,much\n1,child,5\n", "[unknown];child"),
    ("1,other,much\n2,next,much\n3,child,5\n", "main;[unknown];[unknown];child"),
    ("one,other,1\n2,child,5\n", "main;[unknown];child"),
    ("2,other,much\n2,child,5\n", "main;first;child"),
    ("disk is full, sorry\n2,child,5\n", "main;first;child"),
])
def test_damage_costs_a_row_only_the_callers_in_doubt(sear, rows, stack):
    folded, warnings = convert(sear, "Level,Function Name,Exclusive Samples\n0,main,1\n1,first,2\n" + rows)
    assert set(folded.splitlines()) == {"main 1", "main;first 2", f"{stack} 5"}
    assert "unreadable line" in warnings and "deeper" not in warnings


@pytest.mark.parametrize("name, whole, damaged, line", [
    ("macos-sample/report.txt", "100 Thread_5002", "1?? Thread_5002", "[unknown];__psynch_cvwait 100"),
    ("wpa-csv/copied.txt", "main, 1990", "main, much", "calc.exe;Start;[unknown];print 80000000"),
    ("wpa-csv/copied.txt", "2>, 1900", "2>, much", "calc.exe;Start;main;[unknown];add 1900000000"),
    ("wpa-csv/copied.txt", "(77), , 2000", "(77), , much", "calc.exe;KiDpcInterrupt 10000000"),
])
def test_a_damaged_row_keeps_its_place_in_the_tree(sear, name, whole, damaged, line):
    assert line in convert(sear, fixture(name)[0].replace(whole, damaged))[0].splitlines()


def test_frames_below_a_damaged_header_join_no_other_sample(sear):
    text, expected = fixture("perf-script/threads.txt")
    assert convert(sear, text.replace("12.000400:          7 page-faults:", "???"))[0] == expected


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_cut_packed_data_gives_what_it_holds(sear, pack):
    packed = pack("".join(f"main;f{number} 1\n" for number in range(50000)).encode())
    folded, warnings = convert(sear, packed[:len(packed) * 3 // 4])
    assert 10000 < folded.count("\n") < 50000 and "cut short" in warnings


def test_damaged_packed_data_is_an_error_with_its_offset(sear):
    packed = bytearray(gzip.compress(b"main;f 1\n" * 100))
    packed[-6] ^= 1
    assert re.search(r"damaged gzip data before offset \d+", convert(sear, bytes(packed), status=1)[1])


def test_an_unknown_file_lists_what_sear_reads(sear):
    message = convert(sear, "Dear diary,\nnothing ran today.\n", status=1)[1]
    assert all(f"  {name.split('/')[0]} " in message for name in ONE_OF_EACH)
    assert "xz -dc" in convert(sear, b"\xfd7zXZ\0\0\4", status=1)[1]
    assert "it is empty" in convert(sear, "\n", status=1)[1]


def test_the_default_file_and_from(sear):
    assert "sear COMMAND" in sear("convert", status=1).stderr
    (sear.folder / "profile.sear").write_text("Call graph:\nmain;f 2\n")
    assert sear("convert", "--from", "folded").stdout == "main;f 2\n"
    assert "perf-script" in sear("convert", "--from", "pref-script", status=2).stderr


def test_files_of_different_formats_merge(sear):
    for number in range(300):
        (sear.folder / f"{number}.txt").write_text(f"main;f{number % 2} 1\n")
    folded = sear.folded(*sear.folder.glob("*.txt"), FOLDER / "bcc/profile.txt", "-", input="main;f0 0.5\n")
    assert (folded["main", "f0"], folded["main", "f1"], folded["db", "main", "[unknown]"]) == (150.5, 150, 12)


SAMPLE = b"app 1 1.0: 1 cycles:\n\t10 main (/app)\n"


@pytest.mark.parametrize("command", ["convert", "collapse"])
@pytest.mark.parametrize("make, message", [
    (lambda: b"a;b 1\n" + b"x" * (65 << 20), "line 2: longer than the limit of 64 MiB"),
    (lambda: SAMPLE + b"x" * (65 << 20), "line 3: longer than the limit of 64 MiB"),
    (lambda: b"a;b 1\n" + b"f;" * (1 << 20) + b"g 1\n", "line 2: a stack is deeper than the limit"),
    (lambda: SAMPLE + b"\t10 f (/app)\n" * (1 << 20), "line 1: a stack is deeper than the limit"),
    (lambda: b"a;b 9223372036854775807\na;b 1\n", "line 2: "),
], ids=["line", "perf line", "depth", "perf depth", "sum"])
def test_limits_are_refused(sear, command, make, message):
    assert message in sear(command, "-", input=make(), text=False, status=1).stderr.decode()


@pytest.mark.parametrize("command", ["convert", "collapse"])
def test_perf_script_faults_far_into_a_file_keep_their_lines(sear, command):
    part = (SAMPLE + b"\n") * 30000
    result = sear(command, "-", input=part + b"first\n" + part + b"second\n" + part + SAMPLE[:-4], text=False)
    assert b"skipped 2 unreadable lines; the first is line 90001: " in result.stderr
    assert b"it ends inside line 270004" in result.stderr


def test_a_format_that_is_held_whole_is_limited_in_a_pipe(sear):
    with subprocess.Popen(["head", "-c", "2049M", "/dev/zero"], stdout=subprocess.PIPE) as zeros:
        result = sear("convert", "--from", "pprof", "-", stdin=zeros.stdout, status=1)
    assert "larger than the limit of 2 GiB" in result.stderr


def test_a_sample_without_end_is_refused(sear):
    frame = b"\t10 " + b"f" * (1 << 20) + b" (/app)\n"
    assert "line 1: no sample ends within the limit of 256 MiB" in convert(sear, SAMPLE + frame * 300, status=1)[1]


def test_a_decompression_bomb_is_refused(sear):
    bomb = zstd(b"a;b 1\n") + zstd((b"#" * 65535 + b"\n") * 128) * 2000
    assert "past the limit of 1000 times" in convert(sear, bomb, status=1)[1]
    assert "limit of 3 layers" in convert(sear, zstd(zstd(zstd(zstd(b"a;b 1\n")))), status=1)[1]


def test_a_zstd_header_cannot_claim_a_large_window(sear):
    def frame(window_bits):
        return b"\x28\xb5\x2f\xfd\0" + bytes([window_bits - 10 << 3]) + b"\x31\0\0a;b 1\n"

    assert convert(sear, frame(27)) == ("a;b 1\n", "")
    assert re.search(r"limit of 128 MiB\n.*zstd -dc --long=31", convert(sear, frame(28), status=1)[1])
