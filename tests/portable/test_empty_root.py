"""The portable file needs nothing from the machine."""

import os
import subprocess

import pytest

from portable.roots import PORTABLE, USERS, root_with
from support.harness import BUILD, NOBODY, ROOT, Sear, compile_program
from support.recording import MS, time_under, wait_until
from support.terminal import terminal_in
from support.tracing import traced
from support.zones import zones_of

CHILD = "runtime/programs/child.c"


@pytest.fixture
def root():
    with root_with("static") as made:
        (made.work / "stacks.txt").write_text("main;parse 30\nmain;größe 20\nmain;漢字 10\n")
        yield made


def test_it_is_small_and_names_no_library():
    assert PORTABLE.stat().st_size <= 15_000_000
    headers = subprocess.check_output(["readelf", "--program-headers", "--dynamic", PORTABLE], text=True)
    assert "LOAD" in headers and "INTERP" not in headers and "NEEDED" not in headers


@pytest.mark.parametrize("user, engine", [("root", "bpf"), ("root", "perf"), ("user", "perf")])
def test_the_bare_form_records_and_writes_its_page(user, engine):
    with root_with("static", user=USERS[user]) as root:
        summary = root.sear("--engine", engine, root.build(CHILD), "work").stderr
        assert "spin" in summary and f"(engine {engine}" in summary
        assert time_under(root.sear.folded(), "_start") >= time_under(root.sear.folded(), "spin") > 10 * MS
        root.sear("convert", "-o", "converted.html")
        assert b"WebAssembly" in (root.work / "profile.html").read_bytes()
        assert sorted(path.name for path in root.work.iterdir()) == ["converted.html", "profile.html", "profile.sear"]


@pytest.mark.parametrize("syntax", ["intel", "att"])
def test_it_disassembles_as_the_ordinary_build_does(root, syntax):
    Sear(root.work)("record", compile_program(CHILD), "work")
    arguments = ["annotate", "--asm", "--syntax", syntax, "spin"]
    assert "imul" in root.sear(*arguments).stdout
    assert root.sear(*arguments).stdout == Sear(root.work)(*arguments).stdout


def test_it_traces(root):
    root.sear("trace", "--function", "spin", "--syscall", "write", root.build(CHILD), "work")
    assert {name: call["count"] for name, call in traced(root.sear).items()} == {"spin": 1, "write": 1}


def test_it_records_zones(root):
    library = BUILD / "libsear.a"
    program = root.build("zones/programs/zoned.c", f"-DLIBSEAR={library.stat().st_mtime_ns}", f"-I{ROOT}/include",
                         library)
    root.sear("record", program, "shapes")
    assert zones_of(root.sear)["outer"]["count"] == 10


def test_top_and_doctor_run(root):
    program = root.build(CHILD)
    assert "spin" in root.sear("top", "--stdio", program, "work").stdout
    assert "bpf" in root.sear("doctor", program).stdout


@pytest.mark.parametrize("wrap", [lambda text: text.encode("utf-16"), lambda text: text.encode("utf-16-be"),
                                  lambda text: subprocess.check_output("gzip", input=text.encode()),
                                  lambda text: subprocess.check_output("zstd", input=text.encode())])
def test_it_reads_wrapped_text(root, wrap):
    (root.work / "wrapped").write_bytes(wrap("main;start;größe 20\nmain;漢字🔥 10\n"))
    assert root.sear.folded("wrapped") == {("main", "start", "größe"): 20, ("main", "漢字🔥"): 10}


@pytest.mark.parametrize("form", ["speedscope", "pprof"])
def test_it_reads_what_it_exports(root, form):
    root.sear("convert", "stacks.txt", "--to", form, "-o", "exported")
    assert time_under(root.sear.folded("exported"), "größe") == 20


@pytest.mark.parametrize("term", ["screen-256color", "xterm"])
def test_the_terminal_ui_needs_no_terminfo_or_locale(root, term):
    def screens(**options):
        with terminal_in(root.work) as terminal:
            terminal.start("report", "stacks.txt", TERM=term, LC_ALL="en_US.UTF-8", **options)
            first = terminal.expect("parse", "größe", "漢字")
            second = terminal.press("/", "漢", "Enter").expect("漢字", without="parse")
            terminal.quit()
            return first, second

    assert screens(program=root.sear.program) == screens()


def test_the_terminal_ui_keeps_to_ascii_outside_utf8(root):
    with terminal_in(root.work) as terminal:
        terminal.start("report", "stacks.txt", LC_ALL="C", program=root.sear.program)
        assert terminal.expect("parse", r"gr\?\?e").isascii()
        terminal.quit()


def test_view_writes_the_page_to_a_file(root):
    assert root.sear("view", "stacks.txt").stdout == "stacks.txt.view.html\n"
    assert b"WebAssembly" in (root.work / "stacks.txt.view.html").read_bytes()


def test_view_opens_that_file_on_a_terminal_with_a_display(root):
    browser = root.work / "browser"
    browser.write_text('#!/bin/sh\nln -s "$1" opened\n')
    browser.chmod(0o755)
    with terminal_in(root.work) as terminal:
        terminal.start("-c", f"exec {PORTABLE} view stacks.txt 2>&1", program="sh", BROWSER=browser, DISPLAY=":99")
        wait_until((root.work / "opened").exists, "the browser")
    assert (root.work / "opened").readlink() == root.work / "stacks.txt.view.html"


@pytest.mark.parametrize("command", [["server"], ["agent"], ["view", "--follow", "stacks.txt"]])
def test_the_http_commands_say_that_they_need_the_helper(root, command):
    assert "needs the helper /bin/sear-http" in root.sear(*command, status=1).stderr


def test_under_sudo_it_loads_no_name_service_of_another_glibc():
    with root_with("glibc-2.17") as root:
        (root.path / "etc").mkdir()
        (root.path / "etc/nsswitch.conf").write_text("passwd: compat files\ngroup: compat files\n")
        (root.path / "etc/passwd").write_text(f"root:x:0:0::/:\nsomeone:x:{NOBODY}:{NOBODY}::/work:\n")
        (root.path / "etc/group").write_text("others:x:76:\nwriters:x:77:root,someone\n")
        os.chown(root.work, 0, 77)
        root.work.chmod(0o770)
        root.sear("record", root.build(CHILD), "work", env={"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
        assert (root.work / "profile.sear").stat().st_uid == NOBODY


def test_debuginfod_is_asked_through_its_own_client(tmp_path):
    sear = Sear(tmp_path, PORTABLE)
    program = compile_program(CHILD)
    subprocess.run(["strip", program, "-o", tmp_path / "stripped"], check=True)
    sear("record", "./stripped", "work")
    notes = subprocess.check_output(["readelf", "--notes", program], text=True)
    served = tmp_path / "server/buildid" / notes.split("Build ID: ")[1].split()[0]
    served.mkdir(parents=True)
    (served / "debuginfo").write_bytes(program.read_bytes())
    variables = {"DEBUGINFOD_URLS": f"file://{tmp_path}/server", "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}

    errors = sear("symbolize", "--debuginfod", env={**variables, "PATH": "/nowhere"}, status=None).stderr
    assert "cannot run debuginfod-find" in errors and not time_under(sear.folded(), "spin")
    sear("symbolize", "--debuginfod", env=variables)
    assert time_under(sear.folded(), "spin") > 10 * MS
