"""The tests run on each kernel that the variable KERNELS names, and share one boot of it. `guest` runs scripts there,
and `sear` reads their results on the host."""

import os

import pytest

from support.harness import Sear
from vm.guest import Guest, boot
from vm.kernels import choose_kernels

# Debian's defaults, which every test starts from.
SETTINGS = {"perf_event_paranoid": 3, "kptr_restrict": 0, "yama/ptrace_scope": 0}

try:
    CHOSEN = choose_kernels(os.environ.get("KERNELS"))
except ValueError as error:
    raise pytest.UsageError(f"KERNELS: {error}") from None


def pytest_configure(config):
    config.addinivalue_line("markers", "many_cpus: runs only on the kernel whose guest has 16 CPUs")
    config.addinivalue_line("markers", "needs_bpf: skipped on a kernel too old for BPF, as is the parameter 'bpf'")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items
                if not item.get_closest_marker("many_cpus") or item.callspec.params["kernel"].cpus >= 16]


def pytest_report_collectionfinish():
    return [f"kernel {kernel.name}: Debian {kernel.suite}, {kernel.cpus} CPUs" for kernel in CHOSEN]


@pytest.fixture(scope="session", params=CHOSEN, ids=lambda kernel: kernel.name)
def kernel(request):
    return request.param


@pytest.fixture(scope="session")
def machine(kernel):
    with boot(kernel.name) as booted:
        yield booted


@pytest.fixture
def guest(machine, request):
    needs_bpf = request.node.get_closest_marker("needs_bpf") or "bpf" in request.node.callspec.params.values()
    if needs_bpf and machine.best_engine != "bpf":
        pytest.skip(f"BPF needs Linux 5.17, and this is {machine.release}")
    prepared = Guest(machine)
    prepared("\n".join(f"echo {value} > /proc/sys/kernel/{name}" for name, value in SETTINGS.items()))
    return prepared


@pytest.fixture
def sear(guest):
    return Sear(guest.folder)
