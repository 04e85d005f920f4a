"""Fixtures for every command test."""

import functools
import os
import tempfile

import pytest

from support.harness import Sear, ordinary_users_sear
from support.recording import PERF_ENGINES, start_steal_meter
from support.stalls import StallWatch

# Under `sudo make test`, sear would otherwise act for the user who called.
os.environ.pop("SUDO_UID", None)


def pytest_configure(config):
    config.pluginmanager.register(StallWatch())


@functools.cache
def is_allowed(engine):
    with tempfile.TemporaryDirectory() as folder:
        return "sear doctor" not in Sear(folder)("record", "--quiet", "--engine", engine, "true", status=None).stderr


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """An ordinary user skips the cases of an engine that the kernel denies. Root skips none."""
    if os.geteuid() == 0 or not hasattr(item, "callspec") or "guest" in item.fixturenames:
        return
    for engine in PERF_ENGINES:
        if engine in item.callspec.params.values() and not is_allowed(engine):
            pytest.skip(f"this user may not use the {engine} engine: see `sear doctor`")


@pytest.fixture
def sear(tmp_path):
    return Sear(tmp_path)


@pytest.fixture
def user_sear():
    with ordinary_users_sear() as copy:
        yield copy


@pytest.fixture
def cpu_time():
    """Like `approx`, for sampled CPU time. It may also be higher by the steal that was measured during the test."""
    stolen = start_steal_meter()

    def about(expected, rel):
        half = stolen() / 2
        return pytest.approx(expected + half, abs=rel * expected + half)

    return about
