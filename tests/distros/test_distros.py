"""A new user's first commands, on the last commit, in bare roots of Debian."""

import json
import os
import re

import pytest

from support.building import run
from support.harness import ROOT, parse_folded
from support.recording import time_under
from support.roots import bare_root

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to make a root")


def functions_in_browser(page):
    run(ROOT / "web/tools/install.sh", "all")
    address = f"{page.as_uri()}#tab=active&view=functions"
    [shown] = json.loads(run("node", ROOT / "web/tests/read_views.js", input=json.dumps([address])))
    return shown["tables"]["Functions"]


def check_what_was_built(root, has_bpf):
    """`sear` is on the path there, and /tmp/work.c is a program to profile."""
    (root.path / "tmp/work.c").write_text((ROOT / "tests/distros/programs/work.c").read_text())
    root("cd /tmp; gcc -O2 -g work.c -o work")
    for engine in ["timer", "perf", "bpf"][:2 + has_bpf]:
        root(f"cd /tmp; sear --engine {engine} --heap=exact ./work")

        def total(metric, function):
            stacks = parse_folded(root(f"cd /tmp; sear convert --to folded --metric {metric}"))
            return time_under({stack: value for stack, value in stacks.items() if "main" in stack}, function)

        assert total("cpu", "spin") > 150e6, engine
        assert total("wait", "rest") > 150e6, engine
        assert total("live-bytes", "keep") == 12345, engine
    assert any("spin" in row["name"] for row in functions_in_browser(root.path / "tmp/profile.html"))
    traced = root("cd /tmp; sear trace ./work", status=0 if has_bpf else 125)
    assert ("nanosleep" if has_bpf else "built without BPF") in traced
    assert "--listen" in root("sear server --help")


def report(name, root, before):
    print(f"{name}: {len(root.packages() - before)} packages installed, and a root of {root.megabytes()} MB")


@pytest.mark.parametrize("suite", ["bullseye", "bookworm", "trixie", "sid"])
def test_make_demo(suite, tmp_path):
    with bare_root(suite, tmp_path / "root", ["git", "make", "ca-certificates"]) as root:
        run("git", "clone", "--depth=1", ROOT.as_uri(), root.path / "sear")
        before = root.packages()
        output = root("make -C /sear demo")
        report(suite, root, before)

        has_bpf = suite != "bullseye"
        assert re.findall("sear: leaving out (.*?),", output) == ["the bpf engine and sear trace"] * (not has_bpf)
        assert "profile.html" in output and not re.search(r": warning: ", output)
        assert "npm" not in root.packages()
        assert "no work to do" in root("make -C /sear install")
        check_what_was_built(root, has_bpf)


def test_the_archive_builds_offline_with_gcc_alone(tmp_path):
    archive = run("make", "--silent", "-C", ROOT, "dist", f"BUILD={tmp_path}").splitlines()[-1]
    with bare_root("trixie", tmp_path / "root", ["make"]) as root:
        run("tar", "-C", root.path, "-xf", archive)
        before = root.packages()
        root("make -C /sear-* setup")
        assert not [name for name in root.packages() if re.search("clang|llvm|node|wasi", name)]
        assert "leaving out" not in root("make -C /sear-* install", offline=True)
        report("archive", root, before)
        check_what_was_built(root, has_bpf=True)
