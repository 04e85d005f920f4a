"""The files of packaging/, as far as they can be tried without systemd, Docker or a cluster."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from support.harness import BUILD, NOBODY, ROOT, SEAR, Sear, compile_program, is_sanitized
from support.recording import ended_afterwards, wait_until

PACKAGING = ROOT / "packaging"


def agent_container(name):
    pod = yaml.safe_load((PACKAGING / f"kubernetes/{name}.yaml").read_text())["spec"]["template"]["spec"]
    assert pod.get("shareProcessNamespace") or pod.get("hostPID")
    return pod["containers"][-1]


def test_systemd_accepts_the_units(sear):
    for unit in PACKAGING.glob("systemd/*.service"):
        (sear.folder / unit.name).write_text(unit.read_text().replace("/usr/local/bin/sear", str(SEAR)))
    result = subprocess.run(["systemd-analyze", "verify", *sear.folder.glob("*.service")], capture_output=True,
                            text=True)
    assert (result.returncode, "sear-" in result.stderr) == (0, False), result.stderr


@pytest.mark.skipif(is_sanitized(), reason="the sanitized build links other libraries")
def test_the_image_installs_every_library():
    in_base_image = {"libc6", "libgcc-s1", "libgnutls30", "libtinfo6", "libzstd1", "zlib1g"}
    listed = set(re.findall(r"\blib[\w.-]+", (PACKAGING / "Dockerfile").read_text())) | in_base_image
    headers = subprocess.check_output(["readelf", "-d", SEAR, BUILD / "sear-http"], text=True)
    libraries = set(re.findall(r"Shared library: \[(.+)\]", headers))
    owners = subprocess.check_output(["dpkg", "-S", *(f"*-linux-gnu/{name}" for name in libraries)], text=True)
    # Debian's three flavours of libcurl serve alike.
    needed = {line.split(":")[0] for line in owners.splitlines() if "cross" not in line} - {"libcurl4"}
    assert needed - listed == set() and "libmicrohttpd12" in needed


@pytest.mark.skipif(is_sanitized(), reason="the sanitized build links other libraries")
def test_each_executable_links_only_its_own_libraries():
    def libraries(path):
        return set(re.findall(r"library: \[lib([a-z]+)", subprocess.check_output(["readelf", "-d", path], text=True)))

    sear, helper = libraries(SEAR), libraries(BUILD / "sear-http")
    assert {"microhttpd", "curl", "gnutls", "sodium", "sqlite", "pq"} <= helper - sear
    assert {"ncursesw", "bpf"} <= sear - helper


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to hand out capabilities")
@pytest.mark.parametrize("kind", ["systemd", "sidecar", "daemonset"])
def test_an_agent_with_only_those_capabilities_records_another_user(user_sear, server, kind):
    if kind == "systemd":
        unit = (PACKAGING / "systemd/sear-agent.service").read_text()
        capabilities, options = re.search(r"AmbientCapabilities=(.*)", unit)[1].replace("CAP_", "").split(), []
    else:
        container = agent_container(kind)
        assert container["args"][:2] == ["agent", "run"]
        capabilities = container["securityContext"]["capabilities"]["add"]
        options = [word for word in container["args"][2:] if not word.startswith(("--data=", "--token-file="))]
    granted = ",".join(["-all", *(f"+{name.lower()}" for name in capabilities)])
    shutil.copy(BUILD / "sear-http", user_sear.folder)
    script = user_sear.folder / "confined"
    script.write_text(f"#!/bin/sh\nexec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups --no-new-privs "
                      f'--bounding-set={granted} --inh-caps={granted} --ambient-caps={granted} ./sear "$@"\n')
    script.chmod(0o755)
    if subprocess.run([script, "--version"], cwd=user_sear.folder, capture_output=True).returncode:
        pytest.skip("root here lacks some of those capabilities")

    token = server.new_token("a", "agent")
    target = subprocess.Popen([compile_program("server/programs/encoder.c")], start_new_session=True)
    with ended_afterwards(target):
        server.new_schedule("s", "a", "pid", target.pid, every_ms=300, for_ms=200, rate_hz=999)
        with server.agent(token, *options, sear=Sear(user_sear.folder, script)):
            wait_until(lambda: server.profiles() and re.search("_start;.*;main;parse_header", server.folded()),
                       "named, whole stacks")
