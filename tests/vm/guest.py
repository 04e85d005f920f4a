"""A QEMU guest on Debian's kernel, for tests that record a whole machine or change kernel settings. It has no network.

The guest sees the host's files read-only at their own paths, so it runs the sear and the programs that the host built.
"""

import contextlib
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from support.harness import BUILD, NOBODY
from vm.kernels import KERNELS, MODULES, fetch_kernel, unpack_kernel

__all__ = ["MODULES", "Guest", "Machine", "Platform", "boot", "unpack_kernel"]

# A fault in the kernel ends the guest, and so fails the test with the console's text.
KERNEL_OPTIONS = "loglevel=5 oops=panic panic=-1 mitigations=off cryptomgr.notests"


@dataclass
class Platform:
    emulator: list  # with a first serial port for the console, and a second on the character device "scripts"
    kernel_options: str  # among them script_port, the guest's name for that second port
    kernel: Path
    root: Path  # what the guest sees as its files
    build: Path
    cpus: int = 2


def make_initramfs(platform, shared):
    tree = shared / "initramfs"
    for name in ("bin", "dev", "files", "host", "modules"):
        (tree / name).mkdir(parents=True)
    shutil.copy(platform.root / "bin/busybox", tree / "bin")
    shutil.copy(Path(__file__).with_name("init.sh"), tree / "init")
    (tree / "init").chmod(0o755)
    (tree / "shared_path").write_text(str(shared))
    for number, module in enumerate(MODULES):
        if (platform.kernel / f"{module}.ko").exists():
            shutil.copy(platform.kernel / f"{module}.ko", tree / "modules" / f"{number:02}.ko")
    subprocess.run("find . | cpio --quiet -o -H newc > ../initramfs.cpio", shell=True, cwd=tree, check=True)
    return shared / "initramfs.cpio"


class Machine:
    """One boot. `shared` is a folder that both sides can write, and that any user can reach."""

    def __init__(self, shared, platform):
        self.shared = shared
        self.cpus = platform.cpus
        self.scripts = 0
        (shared / "bin").mkdir()
        for pattern in ("sear", "sear-http", "libsear*.so"):
            for path in platform.build.glob(pattern):
                shutil.copy(path, shared / "bin")
        # The guest's clock is set to the second. Were it behind, the host's newest files would lie in its future.
        clock = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() + 5))
        # Emulated, since KVM is often missing in CI, or hangs there when nested. And on one thread: with one for
        # each CPU, QEMU 7.2 can go on running the breakpoint that the kernel puts in while it patches a tracepoint,
        # which hangs the guest.
        self.process = subprocess.Popen(
            [*platform.emulator, "-accel", "tcg,thread=single", "-smp", str(platform.cpus), "-m", "2048",
             "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-rtc", f"base={clock}",
             "-kernel", platform.kernel / "vmlinuz", "-initrd", make_initramfs(platform, shared),
             "-append", f"{platform.kernel_options} {KERNEL_OPTIONS}",
             "-serial", f"file:{shared}/console", "-chardev", "stdio,id=scripts",
             "-virtfs", f"local,path={platform.root},mount_tag=root,security_model=none,readonly=on,multidevs=remap",
             "-virtfs", f"local,path={shared},mount_tag=shared,security_model=none"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self.read_line(300) == "ready"
        self.release = self.run("uname -r", 60).stdout.strip()
        self.version = tuple(map(int, self.release.split(".")[:2]))
        self.best_engine = "bpf" if self.version >= (5, 17) else "perf"

    def close(self):
        with self.process:
            self.process.kill()

    def check_alive(self):
        assert self.process.poll() is None, f"the guest does not answer:\n{(self.shared / 'console').read_text()}"

    def read_line(self, timeout):
        line = b""
        while not line.endswith(b"\n"):
            byte = self.process.stdout.read(1) if select.select([self.process.stdout], [], [], timeout)[0] else b""
            if not byte:
                self.close()
            self.check_alive()
            line += byte
        return line.decode().strip()

    def run(self, text, timeout):
        self.check_alive()
        self.scripts += 1
        script = self.shared / f"script{self.scripts}"
        script.write_text(text)
        self.process.stdin.write(f"{script}\n".encode())
        status = int(self.read_line(timeout))
        output, errors = (Path(f"{script}.{name}").read_text(errors="replace") for name in ("out", "err"))
        return subprocess.CompletedProcess(text, status, output, errors)


class Guest:
    """The machine, with a folder of one test's own."""

    def __init__(self, machine, folder=None):
        self.machine = machine
        self.folder = folder or Path(tempfile.mkdtemp(dir=machine.shared))
        self.folder.chmod(0o777)

    def __call__(self, script, status=0, timeout=240):
        """Runs a script with `sh -e` as root, in the folder, with sear on PATH. Checks the status, unless it is None.

        In the script, `as_user COMMAND...` runs a command as an ordinary user. Only the folder and /run are writable.
        """
        result = self.machine.run(
            f"cd {shlex.quote(str(self.folder))}\nPATH={shlex.quote(str(self.machine.shared / 'bin'))}:$PATH\n"
            f"as_user() {{ setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups \"$@\"; }}\n{script}\n", timeout)
        assert status is None or result.returncode == status, f"status {result.returncode}\n{result.stderr}"
        return result


@contextlib.contextmanager
def boot(name, cpus=None, options=""):
    """A machine on one of KERNELS: `with boot("6.12", cpus=64) as machine: Guest(machine)("nproc")`."""
    kernel = KERNELS[name]
    platform = Platform(["qemu-system-x86_64", "-cpu", "Nehalem", "-device", "isa-serial,chardev=scripts,index=1"],
                        f"console=ttyS0 script_port=ttyS1 tsc=reliable no_timer_check {options}",
                        fetch_kernel(kernel), Path("/"), BUILD, cpus or kernel.cpus)
    with tempfile.TemporaryDirectory(prefix="sear-vm-", dir="/var/tmp") as shared:
        Path(shared).chmod(0o755)
        with contextlib.closing(Machine(Path(shared), platform)) as machine:
            yield machine
