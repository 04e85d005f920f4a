"""A page or an export that is made with a selection holds nothing else, and gives that selection's figures."""

import json
import os
import re

import pytest

from support.contents import embedded_profiles, unpack
from support.harness import Sear
from support.zones import compile_with_libsear

FORMATS = ["sear", "html", "svg", "folded", "pprof", "callgrind", "speedscope", "firefox", "chrome", "csv"]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    sear = Sear(tmp_path_factory.mktemp("recording"))
    sear("record", "-q", compile_with_libsear("query/programs/two_sides.c"))
    whole = unpack((sear.folder / "profile.sear").read_bytes())
    for word in ["-thread", "_work", "_inlined", " zone", " text", " mark", " counter", " line"]:
        assert f"covert{word}".encode() in whole
    return sear.folder / "profile.sear"


def export(sear, path, name, *options):
    return sear("convert", path, "--to", name, *options, text=False).stdout


def found(word, content):
    return set(re.findall(rb"%s[-_ ][a-z]{4}" % word, unpack(content)))


def save_pages_profile(sear, page):
    (sear.folder / "part.sear").write_bytes(embedded_profiles(page)[0])
    return [f"--{name}={value}" if value else f"--{name}"
            for name, value in json.loads(re.search(rb'\{"options":(.*?),"files"', page)[1])]


def time_of_the_open_zones(sear, recording):
    """From the middle of the pause before them."""
    events = json.loads(export(sear, recording, "chrome"))["traceEvents"]
    start_us = min(event["ts"] for event in events if event.get("name") == "open zone")
    return f"{round(start_us - 50_000)}us-"


SELECTIONS = [
    ["--thread", "open-*"],
    ["--thread", "open-*", "--metric", "wall", "--invert", "--no-inline"],
    ["--time", time_of_the_open_zones],
    ["--zone", "open zone"],
    ["--zone", "open zone", "--slower-than", "p50"],
    ["--zone", "*", "--where", "text=open text"],
    ["--focus-subtree", "open_work"],
    ["--focus-call", "open_work", "--hide-library"],
    ["--metric", "zone", "--focus-subtree", "open zone"],
]


@pytest.mark.parametrize("options", SELECTIONS, ids=lambda options: " ".join(filter(str.__instancecheck__, options)))
def test_only_the_selection_is_in_the_bytes(sear, recording, options):
    options = [option(sear, recording) if callable(option) else option for option in options]
    for name in FORMATS:
        assert not found(b"covert", export(sear, recording, name, *options)), name
    for name in ["diff.json", "diff.svg", "diff.md", "diff.html"]:
        sear("diff", recording, recording, *options, "-o", name)
        assert not found(b"covert", (sear.folder / name).read_bytes()), name

    def figures(*arguments):
        report = sear.report(*arguments, "--view", "functions", "--limit", 0)
        return report["total"], report["samples"], sorted(map(str, report["functions"])), sear.folded(*arguments)

    expected = figures(recording, *options)
    assert expected[0] > 0
    assert figures("part.sear", *save_pages_profile(sear, export(sear, recording, "html", *options))) == expected
    assert figures("part.sear", *save_pages_profile(sear, (sear.folder / "diff.html").read_bytes())) == expected


def test_what_is_selected_keeps_its_zones_source_and_waits(sear, recording):
    options = ["--thread", "open-*"]
    page = export(sear, recording, "html", *options)
    assert found(b"open", page) >= {b"open-thre", b"open_work", b"open zone", b"open text", b"open mark", b"open coun",
                                    b"open line"}
    save_pages_profile(sear, page)
    assert sear.report("part.sear", "--view", "zones")["zones"] == sear.report(recording, *options, "--view",
                                                                               "zones")["zones"]
    assert sear.folded("part.sear", "--metric", "wait") == sear.folded(recording, *options, "--metric", "wait")
    whole, part = (sear("report", "--view", "locks", *arguments).stdout
                   for arguments in ([recording, *options], ["part.sear"]))
    assert ("covert" in whole) == ("[not selected]" in part)


@pytest.mark.parametrize("options, absent, present", [
    (["--exclude-subtree", "/^covert_/"], {b"covert_work", b"covert_inli", b"covert line"}, {b"covert mark"}),
    (["--exclude-call", "covert_inlined"], {b"covert_inli"}, {b"covert_work", b"covert zone", b"covert line"}),
    (["--exclude-subtree", "/covert zone/"], {b"covert zone", b"covert text"}, {b"covert_work"}),
])
def test_what_is_excluded_goes_and_the_rest_stays(sear, recording, options, absent, present):
    for name in FORMATS:
        assert not absent & found(b"covert", export(sear, recording, name, *options)), name
    assert present <= found(b"covert", export(sear, recording, "html", *options))
    assert b"open zone" in found(b"open", export(sear, recording, "sear", *options))


def test_a_part_without_waits_has_no_idle_ones(sear, recording):
    sear("convert", recording, "--time", "1h-", "-o", "part.sear")
    assert sear.report("part.sear", "--metric", "wall", "--where", "idle=no")["total"] == 0


def test_a_page_of_one_metric(sear, recording):
    assert b"usleep" in unpack(export(sear, recording, "html"))
    save_pages_profile(sear, export(sear, recording, "html", "--metric", "zone"))
    assert b"usleep" not in unpack((sear.folder / "part.sear").read_bytes())


SCRIPT = """open-app 1/1 1.0: 1 cycles:
\t10 open_work+0x1 (/lib/open-libs.so)

covert-name 2/2 2.0: 1 cycles:
\t10 covert_work+0x1 (/lib/covert-libs.so)

"""


@pytest.mark.parametrize("options", [["--process", "1"], ["--module", "open-*"]])
def test_other_processes_and_modules_go(sear, options):
    (sear.folder / "script").write_text(SCRIPT)
    for name in FORMATS:
        content = export(sear, "script", name, *options)
        assert b"open_work" in found(b"open", content) and not found(b"covert", content), name


def test_runs_with_other_labels_go(sear):
    program = compile_with_libsear("query/programs/two_sides.c", name="covert-name")
    sear("record", "-q", "--label", "host=covert-host", "-o", "covert.sear", program)
    sear("record", "-q", "--label", "host=open-host", "-o", "open.sear", "sh", "-c",
         "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done")
    sear("convert", "open.sear", "covert.sear", "-o", "both.sear")
    for name in FORMATS:
        assert not found(b"covert", export(sear, "both.sear", name, "--where", "host=open-host")), name


@pytest.mark.parametrize("options", [["--thread", "a"], ["--focus-subtree", "work"],
                                     ["--exclude-subtree", "gone_work"]])
def test_a_page_compares_the_parts_as_the_command_does(sear, options):
    def samples(thread, function, count):
        return f"{thread} 1/{ord(thread)} 1.0: 1 cycles:\n\t1 {function} (/app)\n\n" * count

    (sear.folder / "base").write_text(samples("a", "work", 400) + samples("b", "gone_work", 300))
    (sear.folder / "new").write_text(samples("a", "work", 700))
    expected = json.loads(sear("diff", "base", "new", *options, "--json", "-o", "diff.html").stdout)
    page = (sear.folder / "diff.html").read_bytes()
    assert b"gone_work" not in unpack(page)
    for name, content in zip(["new", "base"], embedded_profiles(page)):
        (sear.folder / name).write_bytes(content)
    compared = json.loads(sear("diff", "base", "new", "--json").stdout)
    assert (compared["total"], compared["functions"]) == (expected["total"], expected["functions"])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may trace")
def test_traced_calls_on_other_files_go(sear):
    for name in ("open-file", "covert-file"):
        (sear.folder / name).write_text("text")
    sear("trace", "-q", "--slower-than", "1ns", "sh", "-c", "cat *-file")
    options = ["--where", "file=*/open-file"]
    assert found(b"covert", export(sear, "profile.sear", "sear"))
    for name in FORMATS:
        assert not found(b"covert", export(sear, "profile.sear", name, *options)), name
    save_pages_profile(sear, export(sear, "profile.sear", "html", *options))
    whole, part = (sear.report("--view", "syscalls", *arguments)["syscalls"] for arguments in (options, ["part.sear"]))
    assert whole and part == whole


def test_the_switches_stay_the_readers(sear, recording):
    options = ["--no-inline", "--merge-threads", "--hide-library", "--invert"]
    assert save_pages_profile(sear, export(sear, recording, "html", "--thread", "covert-*", *options)) == options
    assert sear.folded("part.sear") == sear.folded(recording, "--thread", "covert-*")


def test_following_a_file_selects_no_part(sear, recording):
    assert "cannot select" in sear("view", "--follow", recording, "--thread", "open-*", status=2, timeout=20).stderr
