import os
import shutil
import signal
from contextlib import suppress

import pytest

from sshd import HOST, sshd
from support.harness import Sear
from support.terminal import terminal_in


@pytest.fixture(scope="session")
def make_account(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("sshd")) as make:
        yield lambda: make(tmp_path_factory.mktemp("account"))


@pytest.fixture(scope="session")
def sent_cache(make_account):
    account = make_account()
    Sear(account.folder, env=account.environment)("record", "--ssh", HOST, "true")
    return account.home / ".cache"


@pytest.fixture
def new_host(make_account):
    """An account that has never seen sear."""
    account = make_account()
    yield account
    for pid in account.processes():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.fixture
def host(new_host, sent_cache):
    """One that has its copy."""
    shutil.copytree(sent_cache, new_host.home / ".cache", copy_function=os.link)
    return new_host


@pytest.fixture
def sear(tmp_path, new_host, monkeypatch):
    for name, value in new_host.environment.items():
        monkeypatch.setenv(name, value)
    return Sear(tmp_path)


@pytest.fixture
def terminal(sear):
    with terminal_in(sear.folder) as opened:
        yield opened
