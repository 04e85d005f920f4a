"""The build and `make setup` on systems that lack a tool or keep it elsewhere, as far as this one can pose as them."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support.building import run
from support.harness import ROOT


def configure(folder, *flags, status=0):
    return run("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "-DSEAR_TESTS=OFF", *flags, status=status)


@pytest.mark.parametrize("flag, parts", [
    ("-DSEAR_CLANG=false", ["the bpf engine", "the viewer"]),
    ("-DNODE=false", ["the viewer"]),
    ("-DCMAKE_IGNORE_PATH=/usr/include/postgresql", ["the server"]),
])
def test_a_part_whose_needs_are_missing_is_left_out_with_one_line(tmp_path, flag, parts):
    output = configure(tmp_path, flag)
    assert re.findall(r"^sear: leaving out (the bpf engine|the \w+).*, for lack of \w", output, re.M) == parts


def test_a_part_that_was_asked_for_is_not_left_out(tmp_path):
    output = configure(tmp_path, "-DNODE=false", "-DSEAR_WITH_VIEWER=ON", status=1)
    assert "for lack of Node.js" in " ".join(output.split())


def test_make_setup_brings_back_what_was_left_out(tmp_path):
    node = tmp_path / "node"
    configure(tmp_path / "build", f"-DNODE={node}")
    node.symlink_to(shutil.which("node"))
    run("make", "-C", ROOT, "setup", f"BUILD={tmp_path}/build")
    assert not (tmp_path / "build/build.ninja").exists()
    assert "leaving out" not in configure(tmp_path / "build") and not (tmp_path / "build/left-out.txt").exists()


def test_the_layout_of_fedora(tmp_path):
    """demangle.h is at the top of the include path, and wasi-libc is in a root of its own."""
    wasi = min(Path("/usr/include").glob("wasm32-*"))
    shutil.copytree("/usr/include/libiberty", tmp_path / "include")
    shutil.copytree(wasi, tmp_path / "wasi/include")
    shutil.copytree(f"/usr/lib/{wasi.name}", tmp_path / "wasi/lib" / wasi.name)
    run("unshare", "--map-root-user", "--mount", "sh", "-ec", """
        for path in /usr/include/libiberty /usr/include/wasm32-* /usr/lib/wasm32-*; do mount -t tmpfs none $path; done
        cmake -S "$0" -B . -G Ninja -DSEAR_TESTS=OFF -DSEAR_WITH_VIEWER=ON
        ninja src/binary/CMakeFiles/sear_binary.dir/names/demangle.c.o web/objects/src.base.buffer.c.o""", ROOT,
        cwd=tmp_path, env={**os.environ, "C_INCLUDE_PATH": f"{tmp_path}/include", "WASI_SYSROOT": f"{tmp_path}/wasi",
                           "CMAKE_INCLUDE_PATH": f"{tmp_path}/include"})
    assert f"--sysroot={tmp_path}/wasi" in (tmp_path / "CMakeCache.txt").read_text()
