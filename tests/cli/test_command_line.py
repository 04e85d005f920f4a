"""What every command shares: help, usage errors and exit statuses."""

import os
import re

import pytest

from support.harness import ROOT


def test_every_subcommand_has_help_that_fits_a_terminal(sear):
    overview = sear("--help").stdout
    names = re.findall(r"^  ([a-z]+)  ", overview.split("Subcommands")[1].split("\n\n")[0], re.MULTILINE)
    assert {"record", "report", "convert", "flamegraph"} <= set(names)
    for name in names:
        text = sear(name, "--help").stdout
        assert text.startswith(f"Usage: sear {name} ")
        assert max(map(len, text.splitlines())) <= 120, name
    assert sear("help", "report").stdout == sear("report", "-h").stdout


def test_help_lists_each_value_of_an_option_once(sear):
    text = sear("report", "--help").stdout.split("Options:")[1]
    for option, values in [("view", ["summary", "locks", "zones", "syscalls"]), ("hist", ["latency", "arg5"])]:
        words = re.findall(r"\w+", text.split(f"--{option} ")[1].split("--")[0])
        assert [words.count(value) for value in values] == [1] * len(values)


def test_version(sear):
    assert re.fullmatch(r"sear \d+\.\d+\.\d+\n", sear("--version").stdout)


def test_the_licences_are_in_the_executable_and_in_the_page(sear):
    notices = (ROOT / "NOTICES").read_text()
    assert sear("--licenses").stdout == f"{(ROOT / 'LICENSE').read_text()}\n{notices}"
    page = sear("convert", "--to", "html", "-o", "-", "-", input="main;work 1\n").stdout
    kept = re.search(r"<!--\n(.*?)-->", page, re.S)[1]
    assert kept in notices and all(words in kept for words in ["Preact", "wasi-libc", "xxHash", "Redistributions in"])


@pytest.mark.parametrize("arguments, status, message", [
    (["report", "--jsno"], 2, "sear: unknown option --jsno\n  Did you mean --json?"),
    (["report", "--js"], 2, "Did you mean --json?"),
    (["report", "-json"], 2, "Did you mean --json?"),
    (["report", "--json=yes"], 2, "--json takes no value"),
    (["report", "--limit"], 2, "--limit needs a value"),
    (["report", "--limit", "ten"], 2, "--limit: 'ten' is not a whole number"),
    (["report", "--limit", "99999999999999999999"], 2, "above the maximum"),
    (["report", "--view", "fucntions"], 2, "Did you mean 'functions'?"),
    (["report", "--\x1b[2J"], 2, "unknown option --?[2J"),
    (["report", "missing.sear"], 1, "missing.sear"),
    (["record", "--durration", "1s", "--", "true"], 125, "Did you mean --duration?"),
    (["record", "--durration=1s"], 2, "Did you mean --duration?"),
])
def test_errors_name_the_cause(sear, arguments, status, message):
    assert message in sear(*arguments, status=status).stderr


def test_options_end_at_the_command(sear):
    assert sear("record", "printf", "%s,", "--help", "-F").stdout == "--help,-F,"


def test_a_closed_pipe_ends_quietly(sear):
    reader, writer = os.pipe()
    os.close(reader)
    assert sear("--help", stdout=writer).stderr == ""
    os.close(writer)


def test_a_full_device_is_an_error(sear):
    with open("/dev/full", "w") as full:
        assert "No space left" in sear("--help", stdout=full, status=1).stderr
