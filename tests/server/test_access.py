"""Who may do what."""

import json
import re
import stat
from collections import namedtuple

import jsonschema

from support.harness import ROOT
from support.service import FOLDED, Server

OPENAPI = json.loads((ROOT / "docs/openapi.json").read_text())
ROLES = ["admin", "read", "upload", "agent"]
ANYONE, READERS = "anyone", "admin read"
SIDES = "?base.id={id}&new.id={id}"
SCHEDULE = {"name": "new", "agent": "agent", "target_kind": "all", "every_ms": 1000, "for_ms": 100}

# Who may, and what a valid request needs.
Route = namedtuple("Route", "method path allowed query body", defaults=["", None])
ROUTES = [
    ("GET", "/healthz", ANYONE),
    ("GET", "/signin", ANYONE),
    ("POST", "/signin", ANYONE, "", "sign in"),
    ("POST", "/signout", "admin read upload"),
    ("GET", "/metrics", READERS),
    ("GET", "/", READERS),
    ("GET", "/compare", READERS),
    ("GET", "/function", READERS),
    ("GET", "/agents", READERS),
    ("GET", "/schedules", READERS),
    ("GET", "/tokens", "admin"),
    ("GET", "/upload", "admin upload"),
    ("GET", "/profiles/{id}", READERS),
    ("GET", "/merged", READERS),
    ("GET", "/diff", READERS, SIDES),
    ("GET", "/api/v1/openapi.json", "admin read upload agent"),
    ("GET", "/api/v1/profiles", READERS),
    ("POST", "/api/v1/profiles", "admin upload agent", "", FOLDED),
    ("GET", "/api/v1/profiles/{id}", READERS),
    ("GET", "/api/v1/profiles/{id}/data", READERS),
    ("GET", "/api/v1/merged", READERS),
    ("GET", "/api/v1/comparison", READERS, SIDES),
    ("GET", "/api/v1/function", READERS, "?name=parse"),
    ("GET", "/api/v1/series", READERS),
    ("GET", "/api/v1/services", READERS),
    ("DELETE", "/api/v1/profiles/{id}", "admin"),
    ("POST", "/api/v1/tokens", "admin", "", {"name": "new", "role": "read"}),
    ("GET", "/api/v1/tokens", "admin"),
    ("DELETE", "/api/v1/tokens/{name}", "admin"),
    ("POST", "/api/v1/schedules", "admin", "", SCHEDULE),
    ("POST", "/api/v1/poll", "agent", "", {"host": "h", "runs": [{"schedule": "new", "time_ms": 1, "error": "no"}]}),
    ("GET", "/api/v1/schedules", READERS),
    ("POST", "/api/v1/agents", "admin", "", {"name": "new"}),
    ("GET", "/api/v1/agents", READERS),
    ("DELETE", "/api/v1/agents/{name}", "admin"),
    ("DELETE", "/api/v1/schedules/{name}", "admin"),
]


def sign_in(server, token):
    """The headers that a browser's page would send."""
    reply = server.request("POST", "/signin", {"token": token}, token="")
    cookie = {"Cookie": reply.headers["Set-Cookie"].split(";")[0]}
    page = server.request("GET", "/upload", token="", headers={**cookie, "Accept": "text/html"})
    return {**cookie, "X-CSRF-Token": re.search(r'"csrf":"(\w+)"', page.body.decode())[1]}


def check_against_openapi(method, path, reply):
    operation = OPENAPI["paths"].get(path, {}).get(method.lower())
    if operation:
        response = operation["responses"].get(str(reply.status)) or operation["responses"]["default"]
        response = OPENAPI["components"]["responses"]["Error"] if "$ref" in response else response
        schema = response.get("content", {}).get(reply.headers["Content-Type"], {}).get("schema")
        assert (reply.status < 400) == (response is not OPENAPI["components"]["responses"]["Error"])
        if schema and reply.headers["Content-Type"] == "application/json":
            jsonschema.validate(reply.json, {**schema, "components": OPENAPI["components"]})


def test_the_table_and_openapi_have_every_route():
    source = (ROOT / "src/http/server/api/routes.c").read_text()
    built = {(method, ("/api/v1" if api else "") + path)
             for method, api, path in re.findall(r'\{"([A-Z]+)", (API )?"([^"]+)"', source)}
    assert built == {route[:2] for route in ROUTES}
    described = {(method.upper(), path) for path, methods in OPENAPI["paths"].items() for method in methods}
    assert described <= built
    assert all(method == "GET" and not path.startswith("/api") for method, path in built - described)


def test_every_route_against_every_role(server):
    tokens = {"admin": server.token, **{role: server.new_token(role, role) for role in ROLES[1:]}}
    callers = {role: {"token": token} for role, token in tokens.items()}
    strangers = {"nobody": {"token": ""}, "unknown": {"token": "sear_" + "0" * 64}}
    for role in ("admin", "agent"):
        strangers[f"revoked {role}"] = {"token": server.new_token(f"old-{role}", role)}
    strangers["revoked session"] = {"token": "", "headers": sign_in(server, strangers["revoked admin"]["token"])}
    for name in ("old-admin", "old-agent"):
        server.api("DELETE", f"/tokens/{name}")
    values = {"id": server.upload()["id"], "name": "new"}

    for method, path, allowed, query, body in (Route(*row) for row in ROUTES):
        body = {"token": tokens["read"]} if body == "sign in" else body
        # The admin comes last, so that the others meet something that is still there to change.
        for name, caller in [*strangers.items(), *reversed(callers.items())]:
            reply = server.request(method, (path + query).format(**values), body, **caller)
            if allowed == ANYONE or name in allowed.split():
                assert reply.status in (200, 201, 204), (method, path, name, reply.body)
            elif name in ROLES:
                assert reply.status == 403, (method, path, name)
            else:
                assert reply.status == 401 or b"wrong tokens a second" in reply.body, (method, path, name)
            check_against_openapi(method, path, reply)


def test_an_agent_is_only_itself(server):
    one, two = server.new_token("one", "agent"), server.new_token("two", "agent")
    server.new_schedule("first", "one", service="web", labels={"tier": "front"})
    server.new_schedule("second", "two")
    assert [each["name"] for each in server.api("POST", "/poll", {}, token=two)["schedules"]] == ["second"]
    stored = server.upload(token=one, schedule="first", label="tier=forged")
    assert (stored["agent"], stored["service"], stored["labels"]) == ("one", "web", {"tier": "front"})
    assert server.upload(token=one)["service"] == "one"
    assert server.upload(token=one, schedule="deleted")["schedule"] == ""
    for token, parameters in [(two, {"schedule": "first"}), (two, {"service": "web"}), (None, {"schedule": "first"})]:
        assert server.request("POST", "/api/v1/profiles", FOLDED, token=token, **parameters).status == 403
    same_key = {"headers": {"Idempotency-Key": "k"}}
    assert server.upload(token=one, **same_key)["id"] != server.upload(token=two, **same_key)["id"]


def test_sessions(sear):
    with Server(sear, tls=True) as server:
        cookie = server.request("POST", "/signin", {"token": server.token}, token="").headers["Set-Cookie"]
        assert cookie.startswith("__Host-") and {"HttpOnly", "SameSite=Lax", "Secure"} <= set(cookie.split("; "))
        as_form = server.request("POST", "/signin", json.dumps({"token": server.token}), token="",
                                 headers={"Content-Type": "text/plain"})
        assert as_form.status == 415

        session, other = sign_in(server, server.token), sign_in(server, server.token)
        for csrf in ({}, {"X-CSRF-Token": other["X-CSRF-Token"]}):
            reply = server.request("POST", "/api/v1/profiles", FOLDED, token="",
                                   headers={"Cookie": session["Cookie"], **csrf})
            assert (reply.status, "X-CSRF-Token" in reply.json["error"]) == (403, True)
        stored = server.upload(token="", headers=session)

        for path in ("/", "/signin", f"/profiles/{stored['id']}", f"/api/v1/profiles/{stored['id']}/data?format=svg"):
            policy = server.request("GET", path, token="", headers=session).headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "'unsafe-" not in policy
        assert server.request("POST", "/signout", token="", headers=session).status == 204
        assert [server.request("GET", "/", token="", headers=each).status for each in (session, other)] == [401, 200]


def test_tokens_are_shown_once_and_stored_hashed(sear):
    with Server(sear) as server:
        assert server.url.startswith("http://127.0.0.1:")
        assert stat.S_IMODE((server.data / "admin.token").stat().st_mode) == 0o600
        token = server.command("server", "token", "new", "ci", "--role", "upload").stdout.strip()
        session = sign_in(server, token)["Cookie"].split("=")[1]
        assert "already" in server.command("agent", "new", "ci", status=1).stderr
        seen = server.command("server", "token", "list", "--json").stdout.encode() + server.log.read_bytes()
        seen += b"".join(path.read_bytes() for path in server.data.glob("catalog*"))
        assert not any(secret[5:].encode() in seen for secret in (token, session, server.token))
        server.command("server", "token", "revoke", "ci")
        assert re.search(r"ci +upload .* ago +.* ago", server.command("server", "token", "list").stdout)
    with server:
        assert (server.data / "admin.token").read_text().strip() == server.token
    with Server(sear, "--new-admin-token") as renewed:
        assert [renewed.request("GET", "/", token=each).status for each in (server.token, renewed.token)] == [401, 200]
