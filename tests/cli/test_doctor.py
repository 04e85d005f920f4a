"""`sear doctor` on this machine as it is. tests/linux/permissions_test.c and tests/vm cover other settings."""

import re

import pytest

from support.denial import BPF, PERF_EVENT_OPEN, where_calls_fail
from support.places import build_places, split_off_debug_file


def verdicts(text):
    """{title: (is it good, all that is said of it)}"""
    return {title.strip(): (mark == "ok", rest) for mark, title, rest in
            re.findall(r"^  (ok|NO)   (.{18}) (.*(?:\n {9}.*)*)", text, re.MULTILINE)}


def test_its_verdicts_agree_with_recording(sear, user_sear):
    for who in [sear, user_sear]:
        found = verdicts(who("doctor").stdout)
        for title, options in [("perf events", ["--engine", "perf"]), ("BPF", ["--engine", "bpf"]),
                               ("hardware counters", ["-e", "cycles"])]:
            assert found[title][0] == (who("record", *options, "true", status=None).returncode == 0), title


def test_under_a_seccomp_filter(sear):
    denied = where_calls_fail(sear, PERF_EVENT_OPEN, BPF)
    text = denied("doctor").stdout
    assert "The best engine allowed here is timer" in text
    is_good, advice = verdicts(text)["perf events"]
    assert not is_good and "a seccomp filter refuses perf_event_open" in advice
    for place in ["host", "Docker", "Kubernetes"]:
        assert f"{place}, for now" in advice and f"{place}, for good" in advice

    failure = denied("record", "--engine", "perf", "true", status=125).stderr
    assert "Cause: a seccomp filter refuses perf_event_open" in failure and "For good:" in failure


@pytest.mark.parametrize("flags, lacks", [
    ("", {}),
    ("-g0", {"debug info": "-g"}),
    ("-s", {"symbols": "sear symbolize --debug-dir", "debug info": "-g"}),
    ("-g0 -fno-exceptions -fno-asynchronous-unwind-tables",
     {"unwind tables": "-fasynchronous-unwind-tables", "debug info": "-g"}),
    ("-Wl,--build-id=none", {"build ID": "-Wl,--build-id"}),
    ("-static-pie", {"preloading": "statically linked", "debug info": "-g"})])
def test_a_binary(sear, flags, lacks):
    program = build_places(sear.folder, *flags.split())
    found = verdicts(sear("doctor", program).stdout.split(f"\n{program}\n")[1])
    assert {title for title, (is_good, _) in found.items() if not is_good} == set(lacks)
    assert all(fix in found[title][1] for title, fix in lacks.items())


def test_says_where_the_debug_file_is(sear):
    split_off_debug_file(build_places(sear.folder), sear.folder / "debug" / "places.debug")
    assert "DWARF in debug/places.debug" in sear("doctor", "--debug-dir", "debug", "places").stdout


def test_what_is_no_binary(sear):
    (sear.folder / "script").write_text("#!/bin/sh\n")
    assert "name its interpreter" in sear("doctor", "./script", status=1).stderr
    assert "cannot open no-such-command" in sear("doctor", "no-such-command", status=1).stderr
    assert "build ID" in sear("doctor", "sh").stdout
