"""sear view, and the page that it shares with sear convert."""

import http.client
import os
import pty
import pwd
import random
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from support.contents import embedded_profiles, unpack
from support.harness import NOBODY, SEAR, Sear
from support.recording import wait_until


@pytest.fixture(autouse=True)
def stacks(tmp_path):
    (tmp_path / "stacks.txt").write_text("main;parse 3\nmain;render 5\n")


def has_ipv6():
    addresses = Path("/proc/net/if_inet6")
    return addresses.exists() and "0" * 31 + "1" in addresses.read_text()


@contextmanager
def served(sear, *arguments, **options):
    process = sear.start("view", "stacks.txt", *arguments, **options)
    try:
        yield urlsplit(process.stdout.readline().strip())
    finally:
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == 0, errors


def ask(url, target=None, method="GET", **headers):
    connection = http.client.HTTPConnection(url.hostname, url.port, timeout=60)
    connection.request(method, target or f"/?{url.query}", headers=headers)
    response = connection.getresponse()
    return response.status, response.read().decode(), response.headers


def test_serves_the_page_that_convert_writes(sear):
    options = ["--focus-subtree", "parse"]
    with served(sear, *options) as url:
        assert url.hostname == "127.0.0.1"
        status, page, headers = ask(url)
    assert status == 200
    assert page == sear("convert", "stacks.txt", "--to", "html", *options).stdout
    embedded = unpack(embedded_profiles(page.encode())[0])
    assert b"parse" in embedded and b"render" not in embedded
    assert headers["Cache-Control"] == "no-store" and headers["Referrer-Policy"] == "no-referrer"


def test_needs_the_token_which_is_new_each_time(sear):
    with served(sear) as url, served(sear) as other:
        assert re.fullmatch("token=[0-9a-f]{32}", url.query)
        for target in ["/", "/?token", "/?token=", f"/?{url.query[:-1]}", f"/?{url.query}0", f"/?{other.query}"]:
            status, body, _ = ask(url, target)
            assert status == 403 and "token" in body, target
        assert ask(url, f"/stacks.txt?{url.query}")[0] == 404
        assert ask(url, method="POST")[0] == 405
        assert ask(url, method="HEAD")[:2] == (200, "")


def test_checks_the_host_header(sear):
    with served(sear) as url:
        for host in ["localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:80"]:
            assert ask(url, Host=host)[0] == 200, host
        for host in ["rebound.invalid", "localhost.rebound.invalid:80", "127.0.0.1.invalid", "[::1", "localhost:x", ""]:
            assert ask(url, Host=host)[0] == 421, host


def test_listens_where_told(sear):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Address already in use" in sear("view", "stacks.txt", "--listen", port, status=1).stderr
    for address, host in [(port, "127.0.0.1"), (f"127.0.0.2:{port}", "127.0.0.2")]:
        with served(sear, "--listen", address) as url:
            assert (url.hostname, url.port, ask(url)[0]) == (host, port, 200)


@pytest.mark.parametrize("arguments, status, message", [
    (["stacks.txt", "--listen", "127.0.0.1:65536"], 2, "not an address"),
    (["stacks.txt", "--listen", "[::1"], 2, "not an address"),
    (["missing.sear"], 1, "missing.sear"),
    (["stacks.txt", "--focus-call", "parze"], None, "parse"),
])
def test_errors_come_before_serving(sear, arguments, status, message):
    result = sear("view", *arguments, status=status)
    assert result.returncode != 0 and message in result.stderr and not result.stdout


def test_says_when_the_helper_is_missing(tmp_path):
    alone = Sear(tmp_path, shutil.copy(SEAR, tmp_path))
    for option in (["--listen", "0"], ["--follow"]):
        assert "sear-http" in alone("view", *option, "stacks.txt", status=1).stderr
    result = alone("view", "stacks.txt")
    assert "sear-http" in result.stderr and result.stdout == "stacks.txt.view.html\n"
    alone("convert", "stacks.txt", "-o", "converted.html")
    assert (tmp_path / "stacks.txt.view.html").read_bytes() == (tmp_path / "converted.html").read_bytes()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_helper_is_not_run(tmp_path):
    alone = Sear(tmp_path, shutil.copy(SEAR, tmp_path))
    os.chown(shutil.copy("/bin/true", tmp_path / "sear-http"), 65534, 65534)
    assert "another user's" in alone("view", "--listen", "0", "stacks.txt", status=1).stderr


@pytest.fixture
def browser():
    """A stand-in that notes its arguments, user and environment, with the options that make sear start it."""
    controller, terminal = pty.openpty()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        (folder / "browser").write_text(f'#!/bin/sh\ncd {folder}; id -u >user; env >env; echo "$@" >>opened\n')
        (folder / "browser").chmod(0o755)

        def noted(what):
            wait_until(lambda: (folder / "opened").exists() and (folder / "opened").read_text(), "the browser")
            return (folder / what).read_text()

        environment = {"BROWSER": str(folder / "browser"), "DISPLAY": ":77", "WAYLAND_DISPLAY": ""}
        yield SimpleNamespace(environment=environment, terminal=terminal, noted=noted)
    os.close(controller)
    os.close(terminal)


def ask_as(user, url):
    """The status, and where it leads."""
    return subprocess.check_output(["curl", "-s", "--noproxy", "*", "-g", "-o", "/dev/null", "-w",
                                    "%{http_code} %{redirect_url}", url], text=True, user=user).strip()


def test_opens_a_browser_only_on_a_terminal_with_a_display(sear, browser):
    environment, terminal = browser.environment, browser.terminal
    with served(sear, env=environment), served(sear, "--no-open", env=environment, stderr=terminal), \
            served(sear, env={**environment, "DISPLAY": ""}, stderr=terminal), \
            served(sear, env=environment, stderr=terminal) as url:
        wait_until(lambda: url.netloc in browser.noted("opened"), "the browser")
    assert len(browser.noted("opened").splitlines()) == 1


@pytest.mark.parametrize("address", ["127.0.0.1", "[::1]"])
def test_the_browser_is_given_no_secret(sear, browser, address):
    if address == "[::1]" and not has_ipv6():
        pytest.skip("loopback has no IPv6 address")
    with served(sear, "--listen", address, env={**browser.environment, "SEAR_TOKEN": "for-the-server"},
                stderr=browser.terminal) as url:
        opened = browser.noted("opened").strip()
        for secret in (url.query.removeprefix("token="), "for-the-server"):
            assert secret not in opened + browser.noted("env")
        assert ask(url, "/?token=" + opened.rpartition("=")[2])[0] == 403
        assert ask_as(None, opened[:-1]) == "403"
        assert ask_as(None, opened) == f"303 {url.geturl()}"
        assert ask_as(None, opened) == "403"


def test_the_live_views_browser_is_given_no_secret(sear, browser):
    with sear.start("record", "--live", "cat", stdin=subprocess.PIPE, env=browser.environment,
                    stderr=browser.terminal):
        opened = browser.noted("opened").strip()
        status, _, token = ask_as(None, opened).partition("?token=")
    assert status.startswith("303") and token not in opened


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_only_the_user_who_called_sudo_gets_in_by_the_browsers_address(sear, browser):
    environment = {**browser.environment, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    with served(sear, env=environment, stderr=browser.terminal) as url:
        opened = browser.noted("opened").strip()
        assert ask_as(54321, opened) == "403"
        assert ask_as(NOBODY, opened) == f"303 {url.geturl()}"
    assert browser.noted("user") == f"{NOBODY}\n"
    assert f"HOME={pwd.getpwuid(NOBODY).pw_dir}" in browser.noted("env").splitlines()


def test_says_when_there_is_no_browser(sear, browser):
    controller, terminal = pty.openpty()
    with open(controller, "rb") as screen, open(terminal), \
            served(sear, env={**browser.environment, "BROWSER": "/absent"}, stderr=terminal):
        assert re.search(b"cannot start /absent .* No such file", screen.readline())


def test_a_page_in_several_pieces_holds_the_whole_profile(sear):
    generator = random.Random(1)
    lines = (f"main;f{generator.randbytes(100).hex()} {number + 1}\n" for number in range(20_000))
    (sear.folder / "stacks.txt").write_text("".join(lines))
    page = sear("convert", "stacks.txt", "--to", "html").stdout
    pieces = re.findall('class="profile-data" type="text/plain">([^<]*)', page)
    assert len(pieces) > 1 and f'"pieces":{len(pieces)}' in page
    (sear.folder / "embedded.sear").write_bytes(embedded_profiles(page.encode())[0])
    assert sear.folded("embedded.sear") == sear.folded("stacks.txt")
