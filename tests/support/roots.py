"""Bare roots of Debian. Every mount is made in a namespace that ends with its command, so none is left in a root."""

import os
import re
import shutil
from contextlib import contextmanager

from support.building import run

PRIVATE = ["unshare", "--mount", "--propagation=private", "--pid", "--fork", "--kill-child"]
ENTER = 'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; mount --rbind /sys "$0/sys"; exec chroot "$0" "$@"'
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


class Root:
    def __init__(self, path):
        self.path = path

    def __call__(self, script, offline=False, status=0):
        """Runs it in there as root, and returns all that it prints."""
        network = [f"{name}={value}" for name, value in os.environ.items()
                   if re.fullmatch(r"(https?|no)_proxy|(corepack_npm|npm_config)_registry", name.lower())]
        return run(*PRIVATE, *["--net"] * offline, "sh", "-ec", ENTER, self.path, "env", "-i", "HOME=/root",
                   "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "NODE_EXTRA_CA_CERTS=/etc/host.crt", *network,
                   "sh", "-ec", script, status=status)

    def packages(self):
        return set(self("dpkg-query -W -f '${Package}\\n'").split())

    def megabytes(self):
        return int(run("du", "-sx", "--block-size=1MB", self.path).split()[0])


@contextmanager
def bare_root(suite, path, packages=()):
    """From mmdebstrap's mirror, reached and trusted as by this machine's apt."""
    settings = run("apt-config", "dump")
    inherited = re.findall(r"^Acquire::(?:https?::Proxy|Check-Valid-Until|Check-Date) .*", settings, re.M)
    try:
        # The security archive drops the files of a release that has ended before it drops their lists.
        run(*PRIVATE, "--mount-proc", "mmdebstrap", "--quiet", "--mode=root", "--variant=minbase",
            '--setup-hook=sed -i /security/d "$1/etc/apt/sources.list"', "--dpkgopt=force-unsafe-io",
            *(f"--aptopt={line}" for line in inherited), *(f"--include={name}" for name in packages), suite, path)
        shutil.copy(CERTIFICATES, path / "etc/host.crt")
        yield Root(path)
    finally:
        run("rm", "-rf", "--one-file-system", path)
