"""All tests here share one boot of Debian's arm64 kernel. `guest` runs the cross-built portable file in it, and `sear`
reads the results on the host."""

import tempfile
from pathlib import Path

import pytest

from arm.cross import ARM_BUILD, ARM_DEBIAN
from support.harness import Sear
from vm.guest import MODULES, Guest, Machine, Platform, unpack_kernel

# The architecture's own algorithm for signing is very slow to emulate.
EMULATOR = ["qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on",
            "-device", "pci-serial,chardev=scripts"]
BUILT_IN = {"virtio_ring", "virtio"}


@pytest.fixture(scope="session")
def machine():
    kernel = ARM_DEBIAN / "root" / "kernel"
    if not (kernel / "vmlinuz").exists():
        kernel.mkdir(exist_ok=True)
        unpack_kernel(ARM_DEBIAN / "kernel.deb", kernel, [name for name in MODULES if name not in BUILT_IN])
    # One CPU. With a second that is busy, the emulator can take half a second over the flush of the TLB that comes with
    # loading a BPF program. The kernel allows no switch meanwhile, so sear's threads stop while the target runs on.
    platform = Platform(EMULATOR, "console=ttyAMA0 script_port=ttyS0", kernel, ARM_DEBIAN / "root", ARM_BUILD, cpus=1)
    with tempfile.TemporaryDirectory(prefix="sear-arm-", dir="/var/tmp") as name:
        booted = Machine(Path(name), platform)
        yield booted
        booted.close()


@pytest.fixture
def guest(machine):
    return Guest(machine, Path(tempfile.mkdtemp(dir=machine.shared)))


@pytest.fixture
def sear(guest):
    return Sear(guest.folder)
