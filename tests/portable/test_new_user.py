"""The portable file alone, for an ordinary user of a bare Debian 13 with 16 CPUs."""

import os
import shutil
from pathlib import Path

import pytest

from portable.roots import PORTABLE
from support.harness import ROOT, Sear
from support.large_machine import locked_memory_size, own_user, whole_share
from support.recording import time_under
from support.roots import bare_root


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to make a root")
def test_it_profiles_a_compile_with_whole_stacks(tmp_path):
    with bare_root("trixie", tmp_path / "root", ["clang"]) as root:
        shutil.copy(PORTABLE, root.path / "tmp")
        shutil.copy(ROOT / "examples/search_service.cpp", root.path / "tmp")
        summary = root(f"cd /tmp; prlimit --memlock={locked_memory_size(16)} "
                       f"setpriv --reuid {own_user()} --regid {own_user()} --clear-groups "
                       "./sear clang++ -O2 -c search_service.cpp")
        for name in ["profile.sear", "profile.html"]:
            shutil.copy(root.path / "tmp" / name, tmp_path)
    sear = Sear(tmp_path)
    has_perf_events = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2
    assert f"(engine {'perf' if has_perf_events else 'timer'}" in summary and "Little memory" not in summary
    assert whole_share(sear) >= 0.99
    assert time_under(sear.folded(), "clang::ParseAST") > 0.7 * sear.report()["total"]
