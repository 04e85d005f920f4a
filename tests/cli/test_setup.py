"""The lists of packages, and scripts/setup.sh on a system that has dnf, with stand-ins for dnf and rpm."""

import re
import shutil
import subprocess

from support.harness import ROOT


def test_asks_dnf_for_what_is_missing_by_fedoras_names(tmp_path):
    for tool in ["awk", "dirname", "echo", "env", "sed", "sort", "xargs"]:
        (tmp_path / tool).symlink_to(shutil.which(tool))
    for name, script in {"dnf": 'echo "dnf $*"', "rpm": '[ "$3" = zlib-devel ]', "id": "echo 0", "node": ""}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    output = subprocess.check_output([ROOT / "scripts/setup.sh", "build", "demo"], env={"PATH": str(tmp_path)},
                                     text=True)
    command, action, _, *packages = output.splitlines()[-1].split()
    assert (command, action) == ("dnf", "install") and \
        {"gcc-c++", "elfutils-devel", "cmake", "clang", "wasi-libc-static", "wasi-libc-devel"} <= set(packages)
    assert not [name for name in packages if name in ("zlib-devel", "nodejs", "libc6-dbg")
                or "-dev" in name.replace("-devel", "")]


def test_no_package_is_tied_to_a_compilers_version():
    """Each release of a distribution has other versions, and a name without one that leads to its own."""
    tied = re.compile(r"\b(?:lib)?(?:clang|llvm|lldb?|gcc|g\+\+|stdc\+\+|c\+\+|golang|rustc)[a-z+-]*-\d\S*")
    lists = [*(ROOT / "scripts/packages").iterdir(), ROOT / "packaging/Dockerfile", ROOT / "cmake/Install.cmake"]
    assert not [(path.name, name) for path in lists for name in tied.findall(path.read_text())]


def test_dnf_translates_only_packages_of_the_build():
    def names(path):
        return {line.split()[0] for line in (ROOT / "scripts/packages" / path).read_text().splitlines() if line}

    assert names("dnf.txt") <= names("build.txt") | names("toolchain.txt") | names("demo.txt")
