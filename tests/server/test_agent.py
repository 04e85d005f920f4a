"""`sear agent run`, against a real server."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from support.harness import BUILD, compile_program
from support.recording import ended_afterwards, wait_until
from support.service import Server, make_certificate

QUICK = {"every_ms": 300, "for_ms": 20}


@contextmanager
def idle(program, *arguments):
    with ended_afterwards(subprocess.Popen([program, "idle", *arguments], start_new_session=True)) as process:
        yield process


@pytest.fixture
def program(sear):
    """With a name that no other test's process has."""
    return shutil.copy(compile_program("server/programs/encoder.c"),
                       sear.folder / f"encoder-with-a-long-name-{os.getpid()}")


def errors(server):
    return {each["name"]: each["runs"][0]["error"] for each in server.api("GET", "/schedules")["schedules"]
            if each["runs"]}


def host(server):
    return (server.api("GET", "/agents")["agents"][0]["hosts"] or [{}])[0]


def wait_for_pids(server, schedule, pids):
    def recorded():
        newest = server.profiles(schedule=schedule)[:1]
        report = newest and server.api("GET", f"/profiles/{newest[0]['id']}/data", format="json", metric="wall")
        return report and {thread["pid"] for thread in report["threads"]} == set(pids)
    wait_until(recorded, f"a profile of {pids}")


def test_a_restarted_service_is_followed(server, program):
    token = server.command("agent", "new", "a").stdout.strip()
    with idle(program, "another instance"):
        with idle(program) as first, server.agent(token, "--label", "zone=x", "--host", "h"):
            server.command("schedule", "new", "s", "--agent", "a", "--pid", first.pid, "--every", "300ms", "--for",
                           "20ms", "--waits")
            wait_for_pids(server, "s", [first.pid])
            first.kill()
            wait_until(lambda: f"process {first.pid} is gone" in errors(server).get("s", ""), "the cause")
            assert f"s on h: process {first.pid} is gone" in server.command("agent", "list").stdout
        # The agent has restarted too.
        with server.agent(token, "--host", "h"):
            for arguments in ([], ["--new-option"]):
                with idle(program, *arguments) as successor:
                    wait_for_pids(server, "s", [successor.pid])
                    wait_until(lambda: errors(server) == {"s": ""}, "the error to clear")
    assert server.profiles()[-1]["labels"] == {"zone": "x", "host": "h"}
    assert server.api("GET", "/schedules")["schedules"][0]["rate_hz"] == 99


def test_targets_and_their_failures(sear, server, program):
    token = server.new_token("a", "agent")
    with idle(program) as one, idle(program) as two:
        scripts = {"good": f'test -z "$SEAR_TOKEN$1" && echo {one.pid}', "failing": "echo no such unit >&2; exit 1",
                   "chatty": "echo password", "broken": "", "unlisted": "touch ran"}
        for name, text in scripts.items():
            (sear.folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (sear.folder / name).chmod(0o755)
        (sear.folder / "broken").write_text("#!/absent\n")
        failures = [
            ("resolver", "broken", f"the resolver 'broken': cannot run {sear.folder}/broken: No such file"),
            ("resolver", "failing", "the resolver 'failing': no such unit"),
            ("resolver", "chatty", "printed neither process ids nor"),
            ("resolver", str(sear.folder / "unlisted"), "has no resolver"),
            ("resolver", "good; ./unlisted", "has no resolver"),
            ("process", "$(./unlisted)", "no process is called"),
            ("cgroup", "no-such-group -- ./unlisted", "there is no such cgroup"),
            ("pid", 2**31 - 1, "there is no process"),
        ]
        for number, (kind, target, _) in enumerate(failures):
            server.new_schedule(str(number), "a", kind, target, every_ms=5000)
        server.new_schedule("by name", "a", "process", f"*-long-name-{os.getpid()}", every_ms=5000, waits=True)
        server.new_schedule("resolved", "a", "resolver", "good", every_ms=5000, waits=True)
        with server.agent(token, *(f"--resolver={name}={sear.folder / name}" for name in list(scripts)[:-1])):
            wait_for_pids(server, "by name", [one.pid, two.pid])
            wait_for_pids(server, "resolved", [one.pid])
            wait_until(lambda: len(errors(server)) == len(failures) + 2, "every run")
    for number, (_, _, cause) in enumerate(failures):
        assert cause in errors(server)[str(number)]
    assert "password" not in str(errors(server)) and not (sear.folder / "ran").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to run the agent and its target as two users")
def test_a_lack_of_permission_shows_on_the_server(user_sear, server, program):
    shutil.copy(BUILD / "sear-http", user_sear.folder)
    token = server.new_token("a", "agent")
    with idle(program) as target:
        server.new_schedule("s", "a", "pid", target.pid, **QUICK)
        with server.agent(token, sear=user_sear):
            wait_until(lambda: "it belongs to another user" in errors(server).get("s", ""), "the cause")


def test_profiles_wait_in_a_bounded_spool(sear, server, program):
    token, spool, seen = server.new_token("a", "agent"), sear.folder / "agent-data/spool", set()

    def sizes():
        entries = {entry.name: entry for entry in os.scandir(spool) if entry.name.endswith(".spool")}
        seen.update(entries)
        return entries

    with idle(program) as target:
        server.new_schedule("s", "a", "pid", target.pid, every_ms=100, for_ms=10)
        with server.agent(token):
            wait_until(server.profiles, "a profile")
        before = server.profiles()
        limit = 3 * before[0]["bytes"] + 300
        server.stop()
        # It starts while the server is away, and still knows its schedule.
        with server.agent(token, "--spool-size", limit):
            wait_until(lambda: sizes() and len(seen) >= 6, "runs")
        kept = sizes()
        assert sum(entry.stat().st_size for entry in kept.values()) <= limit
        assert sorted(kept) == sorted(seen)[-len(kept):] and len(kept) >= 2
        server.start()
        server.api("DELETE", "/schedules/s")
        with server.agent(token):
            wait_until(lambda: not sizes() and host(server)["spooled"] == 0 and host(server)["dropped"], "the spool")
    assert len(server.profiles()) == len(before) + len(kept)
    assert host(server)["dropped"] >= len(seen) - len(kept)


def test_a_profile_that_the_server_refuses_is_dropped_with_the_cause(sear, program):
    with Server(sear, "--max-upload", 100) as server, idle(program) as target:
        token = server.new_token("a", "agent")
        server.new_schedule("s", "a", "pid", target.pid, **QUICK)
        with server.agent(token):
            wait_until(lambda: host(server).get("dropped"), "a drop")
            assert "larger than the limit of 100 B" in host(server)["error"]


def test_it_trusts_only_its_server_and_ends_when_revoked(sear):
    certificate, key = make_certificate(sear.folder, "elsewhere", "127.0.0.2")
    misnamed = Server(sear, "--cert", certificate, "--key", key, name="misnamed")
    with Server(sear, tls=True) as server, misnamed:
        token = server.new_token("a", "agent")
        for status, cause, options in [
            (1, "certificate", ["--ca", certificate]),
            (1, "127.0.0.1", ["--ca", certificate, "--server", misnamed.url]),
            # This address is not loopback by its spelling, and reaches this test's own server if the guard fails.
            (2, "allowed only to loopback", ["--server", f"http://0.0.0.0:{server.port}"]),
            (2, "allowed only to loopback", ["--server", f"http://127.0.0.1@0.0.0.0:{server.port}"]),
            (1, "cannot run missing", ["--resolver", "r=missing"]),
        ]:
            assert cause in server.command("agent", "run", "--data", "d", *options, token=token, status=status).stderr
        assert "role 'admin'" in server.command("agent", "run", "--data", "d", status=1).stderr
        assert not host(server)

        with server.agent(token) as agent:
            wait_until(lambda: host(server).get("online"), "a poll")
            server.command("agent", "revoke", "a")
            assert agent.wait(60) == 1
        assert "has been revoked" in (sear.folder / "agent.log").read_text()
