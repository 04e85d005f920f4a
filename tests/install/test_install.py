"""Builds a clone of the last commit, installs it in each way, deletes the clone, and uses what was installed."""

import json
import os
import platform
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest

from support.building import run
from support.harness import ROOT, Sear, compile_program
from support.recording import ended_afterwards, time_under
from support.service import Server

SMALL = "-DSEAR_WITH_SERVER=OFF -DSEAR_WITH_BPF=OFF -DSEAR_WITH_VIEWER=OFF"


def stand_in_for_portable_files(build):
    """Static programs of both CPUs, which is all that installing and packaging see of them."""
    for folder, target in [("portable", platform.machine()), ("portable-aarch64", "aarch64")]:
        (build / folder).mkdir(parents=True)
        run("clang", f"--target={target}-linux-gnu", "-fuse-ld=lld", "-static", "-nostdlib", "-xc", "-",
            "-o", build / folder / "sear", input="void _start(void) {}")


def install_clone(top):
    clone = top / "clone"
    run("git", "clone", "--depth=1", ROOT.as_uri(), clone)
    run("make", "-C", clone, "install", f"PREFIX={top}/my prefix")
    stand_in_for_portable_files(clone / "build")
    run("make", "-C", clone, "install", "PREFIX=/opt/sear", f"DESTDIR={top}/stage")
    run("make", "-C", clone, "deb", "dist")
    for pattern, name in [("sear_*.deb", "sear.deb"), ("sear-*.tar.xz", "sear.tar.xz")]:
        [made] = (clone / "build").glob(pattern)
        shutil.move(made, top / name)
    run("dpkg-deb", "--extract", top / "sear.deb", top / "deb")
    shutil.rmtree(clone)


def install_archive(top):
    """With no network, and with tools in the place of clang's and Node's that fail."""
    run("tar", "-C", top, "-xf", top / "sear.tar.xz")
    [sources] = top.glob("sear-*")
    (sources / "broken").mkdir()
    for tool in ["clang", "wasm-ld", "node", "npm", "corepack", "git"]:
        (sources / "broken" / tool).symlink_to(shutil.which("false"))
    environment = {**os.environ, "PATH": f"{sources}/broken:{os.environ['PATH']}"}
    make = ["unshare", "--map-current-user", "--net", "make", "-C", sources, "install"]
    output = run(*make, f"PREFIX={top}/archive", "CMAKE_FLAGS=-DSEAR_WERROR=ON", env=environment)
    assert "leaving out" not in output and "Warning" not in output
    with open(sources / "web/src/main.tsx", "a") as patched:
        patched.write("// A packager's patch.\n")
    output = run(*make, f"PREFIX={top}/plain", "CMAKE_FLAGS=-DSEAR_WITH_VIEWER=OFF", env=environment)
    assert "lack the changes to web/src/main.tsx" in " ".join(output.split())
    run(*make, f"PREFIX={top}/small", f"CMAKE_FLAGS={SMALL}", env=environment)
    shutil.move(sources / "prebuilt", top)
    shutil.rmtree(sources)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    top = tmp_path_factory.mktemp("installed")
    install_clone(top)
    install_archive(top)
    return top


@pytest.fixture
def small(installed, tmp_path):
    return Sear(tmp_path, installed / "small/bin/sear")


def fetch_viewer(sear):
    with ended_afterwards(sear.start("view", "--no-open", stderr=subprocess.STDOUT, start_new_session=True)) as view:
        url = next(found[0] for line in view.stdout if (found := re.search(r"http://\S+", line)))
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()


@pytest.mark.parametrize("place", ["my prefix", "stage/opt/sear", "deb/usr", "archive", "small"])
def test_an_installation_works_by_itself(installed, place, tmp_path):
    prefix = installed / place
    run("cmake", "-S", Path(__file__).with_name("zoned_project"), "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    sear = Sear(tmp_path, prefix / "bin/sear")
    for engine in ["auto", "timer"]:
        sear("--engine", engine, "--heap=exact", "./zoned")
        assert time_under(sear.folded(), "work") > 50_000_000
        assert time_under(sear.folded("--metric", "live-bytes"), "work") >= 3000
        assert [(zone["name"], zone["count"]) for zone in sear.report("--view", "zones")["zones"]] == [("work", 3)]
    page = fetch_viewer(sear)
    assert page.startswith(b"<!doctype html") and (b'<script id="engine"' in page) == (place != "small")
    for path in ["man/man1/sear-report.1", "bash-completion/completions/sear", "zsh/site-functions/_sear",
                 "fish/vendor_completions.d/sear.fish", "doc/sear/docs/heap.md", "doc/sear/NOTICES"]:
        assert (prefix / "share" / path).stat().st_size


def test_the_package_names_what_it_needs(installed):
    needs = run("dpkg-deb", "--field", installed / "sear.deb", "Depends")
    assert {"libbpf1", "libzstd1", "libcapstone4", "libmicrohttpd12"} <= set(re.findall(r"lib[\w.+-]+", needs))


def test_portable_files_are_installed_where_they_were_built(installed):
    assert not (installed / "my prefix/lib/sear/portable/sear-aarch64").exists()
    for place in ["stage/opt/sear", "deb/usr"]:
        for cpu, name in [("x86_64", "X86-64"), ("aarch64", "AArch64")][platform.machine() == "aarch64":]:
            path = installed / place / f"lib/sear/portable/sear-{cpu}"
            assert os.access(path, os.X_OK) and name in run("readelf", "--file-header", path)


def test_the_archive_has_the_bpf_programs_for_both_cpus(installed):
    x86, arm = ({path.name: path.read_bytes() for path in (installed / "prebuilt" / cpu).iterdir()}
                for cpu in ["x86_64", "aarch64"])
    assert set(x86) == set(arm) == {path.name.replace(".bpf.c", "_bpf.o") for path in ROOT.glob("src/**/*.bpf.c")}
    assert b"fsbase" in x86["sampler_bpf.o"] and b"tp_value" not in x86["sampler_bpf.o"]
    assert b"tp_value" in arm["sampler_bpf.o"] and b"fsbase" not in arm["sampler_bpf.o"]


@pytest.mark.skipif(os.geteuid() != 0, reason="BPF needs root")
def test_the_prebuilt_bpf_programs_work(installed, tmp_path):
    sear = Sear(tmp_path, installed / "archive/bin/sear")
    sear("record", "--engine", "bpf", compile_program("web/programs/shop.cpp"))
    assert time_under(sear.folded(), "main") > 0
    assert "execve" in sear("trace", "sh", "-c", "env true").stderr


def test_the_small_build_links_less(small):
    needed = run("readelf", "--dynamic", small.program, small.program.with_name("sear-http"))
    assert "libmicrohttpd" in needed and not re.search("libbpf|libcurl|libsqlite|libsodium|libpq", needed)


def test_the_small_build_says_what_it_lacks(installed, small):
    def subcommands(sear):
        return set(re.findall(r"^  ([a-z]+)  ", sear("--help").stdout, re.M))

    left_out = subcommands(Sear(small.folder, installed / "archive/bin/sear")) - subcommands(small)
    assert left_out == {"trace", "server", "agent", "schedule", "upload"}
    for name in left_out - {"trace"}:
        assert "built without the server" in small(name, status=1).stderr
    for command in [["trace"], ["record", "--engine", "bpf"]]:
        assert "built without BPF" in small(*command, "true", status=125).stderr
    small("record", "true")
    assert "built without the viewer" in small("view", "--follow", status=1).stderr
    assert re.findall("built without (.*)", small("doctor").stdout) == ["BPF", "the viewer"]


def test_a_server_without_the_viewer_says_so_and_still_serves(installed, tmp_path):
    with Server(Sear(tmp_path, installed / "plain/bin/sear")) as server:
        profile = server.upload(b"main;parse 3\n")
        assert b"built without the viewer" in server.request("GET", "/").body
        assert b"<title>parse (" in server.request("GET", f"/profiles/{profile['id']}").body


def test_without_the_viewer_the_page_holds_a_flame_graph_that_zooms(small):
    hostile = "</svg><script>window.broken=1</script>"
    (small.folder / "old.folded").write_text(f"main;parse;read 30\nmain;parse 10\nmain;{hostile} 60\n")
    (small.folder / "new.folded").write_text(f"main;parse;read 90\nmain;parse 10\nmain;{hostile} 60\n")
    small("convert", "old.folded", "-o", "one.html")
    small("diff", "old.folded", "new.folded", "-o", "two.html")
    run(ROOT / "web/tools/install.sh", "all")
    one, two = (json.loads(run("node", ROOT / "web/tests/zoom_plain_page.js", small.folder / name, "parse"))
                for name in ["one.html", "two.html"])
    assert "built without the viewer" in one["note"] and not one["errors"] and not two["errors"]
    assert one["before"][hostile] == pytest.approx(0.6, abs=0.01)
    assert one["after"] == pytest.approx({"all": 1, "main": 1, "parse": 1, "read": 0.75}, abs=0.01)
    assert two["before"]["read"] == pytest.approx(60 / 130, abs=0.01)
