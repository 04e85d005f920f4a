"""Debian's kernels, on which the guest runs. Each is fetched once; remove its folder in the cache for a later build."""

import fcntl
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.harness import ROOT

CACHE = Path(os.environ.get("SEAR_VM_CACHE", ROOT / "build" / "vm"))
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# In the order in which they load. A kernel has some of them built in, or not at all.
MODULES = ["virtio_ring", "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci", "netfs", "fscache",
           "9pnet", "9pnet_virtio", "9p"]


@dataclass(frozen=True)
class Kernel:
    name: str
    suite: str
    cpus: int  # of the guest that the tests share


KERNELS = {kernel.name: kernel for kernel in [
    Kernel("5.10", "bullseye", 2), Kernel("6.1", "bookworm", 2), Kernel("6.12", "trixie", 16),
    Kernel("newest", "trixie-backports", 2)]}


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def choose_kernels(names):
    """From names with commas between them. None means all, and `rotate` the one whose turn it is at this commit."""
    known = list(KERNELS.values())
    if names == "rotate":
        return [known[int(output_of("git", "rev-parse", "HEAD", cwd=ROOT), 16) % len(known)]]
    wanted = names.split(",") if names else KERNELS
    for name in wanted:
        if name not in KERNELS:
            raise ValueError(f"no kernel is called '{name}': choose from {', '.join(KERNELS)}, or say rotate")
    return [kernel for kernel in known if kernel.name in wanted]


def unpack_kernel(package, folder, modules):
    """Puts what the package has of vmlinuz and these modules into the folder."""
    with tempfile.TemporaryDirectory(dir=folder) as tree:
        subprocess.run(["dpkg-deb", "--extract", package, tree], check=True)
        for path in Path(tree).rglob("*"):
            if path.name.startswith("vmlinuz") and not path.is_symlink():
                path.rename(folder / "vmlinuz")
            elif path.name.partition(".ko")[0] in modules and path.is_file():
                path.rename(folder / path.name)
    for packed in folder.glob("*.ko.xz"):
        subprocess.run(["xz", "--decompress", packed], check=True)


def download_packages(suite, folder):
    """From the machine's mirror. apt works on a state of its own in the folder, and checks the signatures."""
    mirrors = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    assert mirrors, "apt knows no mirror of Debian: run `apt-get update`"
    (folder / "sources.list").write_text(f"deb [arch=amd64 signed-by={KEYRING}] {mirrors[0]} {suite} main\n")
    (folder / "status").touch()
    (folder / "lists" / "partial").mkdir(parents=True)
    at = shlex.quote(str(folder))
    options = shlex.split(f"""
        -o Dir::Etc::SourceList={at}/sources.list -o Dir::Etc::SourceParts=- -o Dir::State={at} -o Dir::Cache={at}
        -o Dir::State::status={at}/status -o APT::Architecture=amd64 -o APT::Architectures=amd64
        -o APT::Sandbox::User=root -o Debug::NoLocking=true -o Acquire::Languages=none""")

    def parts_of(package):
        depends = output_of("apt-cache", *options, "depends", "--important", package)
        return re.findall(r"linux-(?:image|binary|modules)-\d\S+", depends)

    output_of("apt-get", *options, "update", "-qq", "--error-on=any")
    # The newest images only depend on a package with the kernel and one with its modules.
    image = parts_of("linux-image-amd64")[0]
    output_of("apt-get", *options, "download", "-qq", *{image, *parts_of(image)}, cwd=folder)
    return list(folder.glob("*.deb"))


def fetch_kernel(kernel):
    """The folder that holds vmlinuz and the modules."""
    folder = CACHE / kernel.suite
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as name:
                unpacked = Path(name).resolve() / "kernel"
                unpacked.mkdir()
                for package in download_packages(kernel.suite, unpacked.parent):
                    unpack_kernel(package, unpacked, MODULES)
                assert (unpacked / "vmlinuz").exists(), f"found no kernel in the packages of {kernel.suite}"
                unpacked.rename(folder)
    return folder
