"""The guest is what the other tests take it for."""

import os


def test_runs_debians_kernel_and_not_the_hosts(guest):
    assert "Debian" in guest("uname -v").stdout
    host_boot = open("/proc/sys/kernel/random/boot_id").read()
    assert guest("cat /proc/sys/kernel/random/boot_id").stdout != host_boot


def test_an_ordinary_user_runs_sear_and_writes_to_the_shared_folder(guest, sear):
    guest("as_user sh -c 'id -u; sear --version' > seen")
    assert (guest.folder / "seen").read_text() == "65534\n" + sear("--version").stdout


def test_cannot_write_to_the_host(guest):
    assert "Read-only" in guest("touch /etc/sear-test", status=1).stderr
    assert not os.path.exists("/etc/sear-test")


def test_has_the_release_and_the_cpus_that_were_asked_for(guest, kernel):
    assert int(guest("nproc").stdout) == kernel.cpus
    if kernel.name == "newest":
        assert guest.machine.version > (6, 16)
    else:
        assert guest.machine.release.startswith(f"{kernel.name}.")
