"""The options and the commands that record, and what is made of the profile here."""

import functools
import http.server
import os
import re
import shutil
import threading
import urllib.request
from pathlib import Path

import pytest
from pytest import approx

from sshd import HOST
from support.contents import unpack
from support.harness import NOBODY, compile_program
from support.places import build_id, split_off_debug_file
from support.recording import MS, finish, recording, service, step, time_under, wait_until, workload
from support.tracing import calls_program, traced
from support.waits import locks_of

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can trace, and change users and namespaces")
SOURCE_LINE = b"spin(milliseconds * 1000, 1000001);"


@pytest.fixture
def stripped(sear, host):
    """./workload on the host, with its debug file in debug/ here."""
    split_off_debug_file(Path(shutil.copy(workload(), host.home)), sear.folder / "debug" / "workload.debug")
    return "./workload"


def test_the_bare_form_leaves_all_here(sear, host, cpu_time):
    (sear.folder / "profile.sear").write_text("earlier")
    result = sear("--ssh", HOST, "--label", "build=7", workload(), "first", 200,
                  "sleep", 100, "thread", 100)
    assert "annotate spin" in result.stderr and "profile.html" in result.stderr and len(host.files()) == 1
    assert time_under(sear.folded("--where", "build=7"), "first") == cpu_time(200 * MS, rel=0.15)
    assert time_under(sear.folded("--thread", "helper"), "second") == cpu_time(100 * MS, rel=0.2)
    assert time_under(sear.folded("--metric", "wait"), "usleep") >= 95 * MS
    assert (sear.folder / "profile.sear.old").read_text() == "earlier"
    for name in "profile.sear", "profile.html":
        assert (sear.folder / name).stat().st_mode & 0o777 == 0o600
        assert SOURCE_LINE in unpack((sear.folder / name).read_bytes())


@needs_root
def test_the_run_has_the_hosts_name_and_the_file_the_users(sear, host):
    (host.folder / "rename").write_text('printf ../far > /proc/sys/kernel/hostname; exec "$@"')
    host.on_login(f'wrapper="unshare --uts sh {host.folder}/rename"')
    pid = sear("record", "--ssh", f"root@{HOST}", "-o", "%h-%p.sear", "sh", "-c", "echo $$").stdout.strip()
    assert [path.name for path in sear.folder.iterdir()] == [f"{HOST}-{pid}.sear"]
    assert sear.report(f"{HOST}-{pid}.sear")["run"]["host"] == "../far"


@needs_root
def test_an_ordinary_user_there(sear, new_host, user_sear):
    home = user_sear.folder
    new_host.on_login(f"HOME={home} wrapper='setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups'; cd")
    errors = sear("--ssh", HOST, user_sear.copy_in(workload()), "first", 100).stderr
    assert f"> sear doctor --ssh {HOST}" in errors and time_under(sear.folded(), "first")
    assert [path.stat().st_uid for path in home.glob(".cache/sear/*")] == [NOBODY]


def test_suggested_commands_go_to_the_host(sear, host):
    errors = sear("--ssh", HOST, "-F", 99, workload(), "first", 200).stderr
    assert f"sear --ssh {HOST} -F 9999 {workload()} first 200" in errors
    assert "perf events" in sear("doctor", "--ssh", HOST).stdout and len(host.logins()) == 2
    assert "absent" in sear("doctor", "--ssh", HOST, "absent", status=1).stderr


@needs_root
def test_advice_is_for_the_host(sear, host):
    host.on_login("wrapper='setpriv --bounding-set -all --inh-caps -all'")
    errors = sear("trace", "--ssh", HOST, "true", status=125).stderr
    assert f"on {HOST}: " in errors and "CAP_BPF" in errors and f"sear --ssh {HOST} --heap" in errors


def test_a_duration_ends_the_recording_and_the_command_runs_on(sear, host):
    with recording(sear, "--ssh", HOST, "-d", "100ms", workload(), "serve", 0, "exit", 3) as process:
        assert any("the command runs on" in line for line in process.stderr)
        assert sear.report()["quality"]["finished"] and step(process, "first", 1)
        finish(process, 3)


def test_the_preloaded_libraries_come_along(sear, host):
    sear("record", "--ssh", HOST, "--engine", "timer", "--heap=exact", workload(), "first", 100)
    assert sear.report()["quality"]["engine"] == "timer" and time_under(sear.folded(), "first")
    assert time_under(sear.folded("--metric", "alloc-bytes"), "run_step") and len(host.files()) == 1


def test_keep_last(sear, host):
    sear("record", "--ssh", HOST, "--keep-last", "500ms", workload(), "first", 100, "sleep", 1800, "second", 100)
    stacks, report = sear.folded(), sear.report()
    assert time_under(stacks, "second") and not time_under(stacks, "first")
    assert report["quality"]["complete"] == approx(report["samples"], abs=5) and "--keep-last" in str(report)


def test_live_is_served_here_with_names_from_here(sear, stripped):
    with recording(sear, "--ssh", HOST, "--live", "--no-open", "--debug-dir", "debug", stripped, "serve", 0) as process:
        url = re.search(r"http://\S+", process.stderr.readline())[0]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
        assert opener.open(url).status == 200
        step(process, "first", 50)
        wait_until(lambda: ";first" in sear("convert", "--to", "folded", status=None).stdout, "names")
        finish(process)


def test_stripped_code_is_named_from_here(sear, stripped):
    sear("record", "--ssh", HOST, stripped, "first", 50)
    assert not time_under(sear.folded(), "first")
    assert "annotate spin" in sear("--ssh", HOST, "--debug-dir", "debug", stripped, "first", 100).stderr
    assert any(frames[-4:] == ("main", "run_step", "first", "spin") for frames in sear.folded())
    assert SOURCE_LINE in unpack((sear.folder / "profile.html").read_bytes())
    shutil.rmtree(sear.folder / "debug")
    assert re.search(r"^ +[\d.]+%.* (jne|sub|add)", sear("annotate", "--asm", "first").stdout, re.M)


def test_so_is_a_global_lock(sear, host):
    program = Path(shutil.copy(compile_program("ssh/programs/locked.c"), host.home))
    split_off_debug_file(program, sear.folder / "debug" / "locked.debug")
    for options, name in ([], r"mutex locked\+0x\w+"), (["--debug-dir", "debug"], r"shop\.till"):
        sear("record", "--ssh", HOST, *options, "./locked")
        assert any(re.fullmatch(name, lock) for lock in locks_of(sear))


def test_the_program_here_serves_as_its_debug_file(sear, stripped):
    sear.copy_in(workload())
    sear("record", "--ssh", HOST, "--no-source", stripped, "first", 50)
    assert time_under(sear.folded(), "first") and SOURCE_LINE not in unpack((sear.folder / "profile.sear").read_bytes())


def test_another_builds_debug_file_is_refused(sear, stripped):
    another = compile_program("record/programs/workload.c", flags=["-O1", "-g"])
    shutil.copy(another, sear.folder / "debug" / "workload.debug")
    errors = sear("record", "--ssh", HOST, "--debug-dir", "debug", stripped, "first", 50).stderr
    assert "is from another build" in errors and not time_under(sear.folded(), "first")


def test_debuginfod_is_asked_on_request(sear, stripped):
    served = sear.folder / "served" / "buildid" / build_id(workload())
    served.mkdir(parents=True)
    (sear.folder / "debug" / "workload.debug").rename(served / "debuginfo")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sear.folder / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            environment = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1",
                           "DEBUGINFOD_CACHE_PATH": str(sear.folder / "cache")}
            for options in [], ["--debuginfod"]:
                sear("record", "--ssh", HOST, *options, stripped, "first", 50, env=environment)
                assert bool(time_under(sear.folded(), "first")) == bool(options)
        finally:
            server.shutdown()
    assert "needs --ssh" in sear("record", "--debuginfod", "true", status=125).stderr


@needs_root
@pytest.mark.parametrize("log", ["--log", "--log=calls.txt"])
def test_trace_counts_there_and_logs_here(sear, host, log):
    errors = sear("trace", "--ssh", HOST, "--syscall", "write", log, calls_program(), "family", 100).stderr
    lines = (errors if log == "--log" else (sear.folder / "calls.txt").read_text()).splitlines()
    assert traced(sear)["write"]["count"] == 300 == sum(" write(" in line for line in lines)
    assert "300 system calls" in errors and not (host.home / "calls.txt").exists()


def test_top_shows_names_and_source_from_here_and_quitting_ends_the_command(sear, host, stripped, terminal):
    terminal.start("top", "--ssh", HOST, "--interval", "100ms", "--debug-dir", "debug", stripped, "first", 60000)
    terminal.expect(r"Function.*\n.*▸ spin")
    terminal.press("w").expect("Saved profile.sear")
    terminal.press("p", "a").expect("rounds_per_look")
    terminal.press("q", "q").finish()
    assert time_under(sear.folded(), "first") and not host.processes() and len(host.files()) == 2


def test_quitting_top_leaves_a_running_target(host, terminal):
    with service() as target:
        terminal.start("top", "--ssh", HOST, "-p", target.pid).expect(f"a second on {HOST}")
        terminal.press("q").finish()
        assert step(target, "first", 1) and not host.processes()


@needs_root
def test_top_in_a_pipe_goes_by_the_hosts_clock(sear, host, cpu_time):
    host.on_login("wrapper='unshare --time --fork --monotonic 100000'")
    output = sear("top", "--ssh", HOST, "--engine", "timer", "--interval", "200ms", workload(), "first", 600).stdout
    refreshes, whole = output.split("In all:")
    assert " first" in refreshes and re.search(r"At [\d.]+ m?s, for each second", refreshes)
    assert float(re.search(r"([\d.]+) ms CPU", whole)[1]) * MS == cpu_time(600 * MS, rel=0.2)
