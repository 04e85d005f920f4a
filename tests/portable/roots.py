"""Roots that have the portable file, at most one C library, and nothing else.

A root is read-only. It has no /tmp, no home and no /etc, and nothing can be run from /work, which is the test's folder.
"""

import functools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.harness import BUILD, NOBODY, ROOT, Sear, compile_program

PORTABLE = BUILD / "portable" / "sear"
LIBCS = ["glibc-2.17", "musl", "glibc"]
USERS = {"root": 0, "user": NOBODY}

# The mounts are private, and go when the command does.
ENTER = """#!/bin/sh
exec unshare --mount sh -ec 'cd {root}
mount --bind -o ro . . && cd {root}
mount --bind -o rw,noexec {work} work && mount -t proc proc proc && mount --rbind /sys sys && mount --rbind /dev dev
exec unshare --root . --wd /work --setuid {user} --setgid {user} /bin/sear "$@"' - "$@"
"""


@functools.cache
def old_glibc():
    return Path(subprocess.check_output([ROOT / "scripts/old_glibc.sh"], text=True).strip())


def build_for(libc, source, *flags, **options):
    """`libc` is one of LIBCS, or "static"."""
    flags = ["-O2", "-g", "-Wl,--as-needed", *flags]
    if libc == "glibc-2.17":
        root = old_glibc()
        flags += [f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", f"-L{root}/lib64", "-ldl"]
    return compile_program(source, compiler="musl-gcc" if libc == "musl" else "gcc",
                           flags=flags + ["-static"] * (libc == "static"), **options)


def files_of(libc):
    """By their paths in a root. Today's glibc comes without the libraries that it keeps only for older programs."""
    if libc == "glibc-2.17":
        names = ["ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libpthread.so.0", "libnss_files.so.2"]
        return {f"lib64/{name}": old_glibc() / "lib64" / name for name in names}
    paths = {"glibc": ["lib64/ld-linux-x86-64.so.2", "lib/x86_64-linux-gnu/libc.so.6"],
             "musl": ["lib/ld-musl-x86_64.so.1"], "static": []}[libc]
    return {path: Path("/", path) for path in paths}


class Root:
    """`sear` runs the portable file inside. `results` runs it outside, on the same folder."""

    def __init__(self, folder, libcs, user):
        self.path, self.libc, self.work = folder / "root", libcs[0], folder / "work"
        for name in ("bin", "dev", "proc", "sys", "work"):
            (self.path / name).mkdir(parents=True)
        self.work.mkdir()
        self.work.chmod(0o777)
        self.add(PORTABLE)
        for libc in libcs:
            for path, source in files_of(libc).items():
                self.add(source, path)
        enter = folder / "enter"
        enter.write_text(ENTER.format(root=self.path, work=self.work, user=user))
        enter.chmod(0o755)
        self.sear, self.results = Sear(self.work, enter), Sear(self.work, PORTABLE)

    def add(self, source, path=None):
        path = path or f"bin/{source.name}"
        (self.path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, self.path / path)
        return f"/{path}"

    def build(self, source, *flags, **options):
        return self.add(build_for(self.libc, source, *flags, **options))


@contextmanager
def root_with(*libcs, user=0):
    if os.geteuid() != 0:
        pytest.skip("only root can enter a root")
    with tempfile.TemporaryDirectory(prefix="sear-root-") as name:
        yield Root(Path(name), libcs, user)
