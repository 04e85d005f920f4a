"""A server over TLS, an agent, and a service that becomes slower: from the flag to the webhook and the browser."""

import json
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.contents import unpack
from support.harness import ROOT, compile_program
from support.recording import ended_afterwards, wait_until
from support.service import Server


@pytest.fixture
def webhook():
    """Refuses its first call."""
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            receiver.calls.append((self.headers["Idempotency-Key"], body))
            self.send_response(503 if len(receiver.calls) == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as receiver:
        receiver.calls, receiver.url = [], f"http://127.0.0.1:{receiver.server_port}/secret-path"
        threading.Thread(target=receiver.serve_forever, args=[0.05], daemon=True).start()
        yield receiver
        receiver.shutdown()


def stacks(parse, encode, scale=1):
    return f"main;parse {parse * scale}\nmain;encode {encode * scale}\nmain;log {500 * scale}\n"


def test_only_changes_that_are_clear_and_large_are_flagged(sear, webhook):
    steps = [(stacks(1000, 1000, 100), None), (stacks(1000, 1050, 100), False), (stacks(1000, 2000, 100), True),
             (stacks(1000, 2000, 100), False), ("other;program 5000\n", True)]
    environment = {"SEAR_WEBHOOK": webhook.url, "no_proxy": "*"}
    with Server(sear, "--public-url", "https://profiles.example/", env=environment) as server:
        token = server.new_token("a", "agent")
        server.new_schedule("s", "a", service="<!channel> @here")
        ids = [server.upload(text, token=token, schedule="s", time=1000 + turn)["id"]
               for turn, (text, _) in enumerate(steps)]
        wait_until(lambda: len(webhook.calls) == 3, "two webhooks, one of them again")
        stored = server.profiles()[::-1]
    assert [each["comparison"] and each["flagged"] for each in stored] == [flag for _, flag in steps]
    assert [each["compared_with"] for each in stored] == ["", *ids[:-1]]
    assert "almost no function in common" in stored[-1]["comparison"]["summary"]
    assert sorted(key for key, _ in webhook.calls) == sorted([ids[2], ids[2], ids[4]])
    event = webhook.calls[0][1]
    assert event["url"] == f"https://profiles.example/compare?base.id={ids[1]}&new.id={ids[2]}"
    assert event["profile"]["comparison"]["functions"][0]["name"] == "encode"
    assert "<" not in event["text"] and "@here" not in event["text"] and "secret-path" not in server.log.read_text()


def test_ranges_of_any_length_are_compared_by_their_means(server):
    for version, count, encode in [(1, 21, 1000), (2, 5, 1500), (3, 11, 1000)]:
        for turn in range(count):
            server.upload(stacks(1000 + turn % 3 * 5, encode + turn % 2 * 10), label=f"v={version}")
    slower, same = (server.api("GET", "/comparison", **{"base.label": "v=1", "new.label": f"v={new}"})
                    for new in (2, 3))
    assert (slower["base_profiles"], slower["new_profiles"], same["comparison"]["significant"]) == (21, 5, False)
    [cause] = slower["comparison"]["functions"]
    assert (cause["name"], cause["base"], cause["new"]) == ("encode", pytest.approx(1005, abs=2), pytest.approx(1504))


def test_a_service_that_becomes_slower(sear):
    subprocess.run([ROOT / "web/tools/install.sh", "all"], check=True)
    target = subprocess.Popen([compile_program("server/programs/encoder.c")], start_new_session=True)
    with Server(sear, tls=True) as server:
        def flagged():
            return [each for each in server.profiles(flagged="true")
                    if any(cause["name"] == "transform_block" and cause["delta"] > 0
                           for cause in each["comparison"]["functions"])]

        token = server.command("agent", "new", "prod-encoder-1").stdout.strip()
        server.command("schedule", "new", "encoder", "--agent", "prod-encoder-1", "--pid", target.pid, "--every",
                       "1200ms",
                       "--for", "1s", "-F", 1999)
        server.new_schedule("<img src=x>", "prod-encoder-1", "process", "no such <b>service</b>")
        with ended_afterwards(target), server.agent(token):
            # A change in the middle of a run is split between two comparisons. If neither shows it, it comes again.
            for runs in range(1, 20, 2):
                wait_until(lambda: len(server.profiles()) >= runs or flagged(), "a profile")
                if flagged():
                    break
                target.send_signal(signal.SIGUSR1)
        assert flagged()
        sear("record", "-q", "timeout", "0.3", compile_program("server/programs/encoder.c"), status=124)
        result = subprocess.run(["node", ROOT / "web/tests/server.js", server.url, server.token, flagged()[0]["id"],
                                 sear.folder / "profile.sear"],
                                text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600)
        assert result.returncode == 0, result.stdout
        for service in ("plain", "with-source"):
            stored = server.request("GET", f"/api/v1/profiles/{server.profiles(service=service)[0]['id']}/data").body
            assert (b"sink ^= i" in unpack(stored)) == (service == "with-source")
