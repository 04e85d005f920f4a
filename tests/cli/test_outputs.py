"""Where every command may write, and who can read the result: docs/privacy.md."""

import os
import stat
import subprocess

import pytest

from support.harness import NOBODY
from support.recording import workload
from support.service import FOLDED, Server

CALLER = 54321
SUDO = {"SUDO_UID": str(CALLER), "SUDO_GID": str(CALLER + 1)}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make files that belong to other users")

# Two runs of `true` may have no sampled function in common, and are then not compared.
WORK = "awk 'BEGIN { while (i++ < 2000000) sum += i }'"

# Each way to write a file, by the file's name. Those that hold something of a recording come first.
PRIVATE = {
    "out.sear": ["record", "-q", "-o", "out.sear", "true"],
    "profile.sear": ["true"],
    "profile.html": ["true"],
    "out.html": ["convert", "in.folded", "-o", "out.html"],
    "out.pb.gz": ["convert", "in.folded", "-o", "out.pb.gz"],
    "converted.sear": ["convert", "in.folded", "-o", "converted.sear"],
    "named.sear": ["symbolize", "in.folded", "-o", "named.sear"],
    "diff.html": ["diff", "in.folded", "in.folded", "-o", "diff.html"],
    "diff.md": ["diff", "in.folded", "in.folded", "-o", "diff.md"],
    "kept/new-1.sear": ["diff", "--run", WORK, "--run", WORK, "--runs", "1", "--keep", "kept/"],
    "stat.txt": ["stat", "-e", "task-clock", "-o", "stat.txt", "true"],
    "trace.sear": ["trace", "-q", "-o", "trace.sear", "true"],
    "trace.log": ["trace", "-q", "--log=trace.log", "true"],
}
PUBLIC = {
    ".vscode/tasks.json": ["init", "vscode"],
    "man/sear.1": ["manual", "man"],
    "palette.map": ["flamegraph", "--cp", "in.folded"],
}
WRITERS = {**PRIVATE, **PUBLIC}
CONVERT = ["convert", "in.folded", "--to", "folded", "-o"]


@pytest.fixture
def folder(sear):
    (sear.folder / "in.folded").write_bytes(FOLDED)
    (sear.folder / "vault").mkdir(0o755)
    (sear.folder / "vault/victim").write_text("")
    return sear.folder


def plant_link(path, target, owner=NOBODY):
    path.parent.mkdir(exist_ok=True)
    path.symlink_to(target)
    os.chown(path, owner, owner, follow_symlinks=False)


def mode_and_owner(path):
    return stat.S_IMODE(path.lstat().st_mode), path.lstat().st_uid


def assert_vault_untouched(folder):
    assert [(path.name, path.read_text(), path.stat().st_uid) for path in (folder / "vault").iterdir()] == [
        ("victim", "", os.geteuid())]
    assert not list(folder.glob("**/.sear-*"))


def assert_refused(result, folder, cause="belongs to another user"):
    assert result.returncode != 0 and cause in result.stderr, result.stderr
    assert_vault_untouched(folder)


@pytest.mark.parametrize("name", WRITERS)
def test_only_the_owner_reads_what_comes_from_a_recording(sear, folder, name):
    if name.startswith(("trace", "stat")) and os.geteuid() != 0:
        pytest.skip("tracing and counting may need root")
    for _ in ("new", "over a file that all can read"):
        sear(*WRITERS[name], umask=0o002)
        assert mode_and_owner(folder / name) == (0o600 if name in PRIVATE else 0o664, os.geteuid())
        (folder / name).chmod(0o664)


@needs_root
@pytest.mark.parametrize("name", WRITERS)
def test_no_command_follows_another_users_link(sear, folder, name):
    plant_link(folder / name, folder / "vault/victim")
    assert_refused(sear(*WRITERS[name], status=None), folder, f"the link {name} belongs to another user (uid {NOBODY})")
    assert (folder / name).is_symlink()
    if name == "profile.html":
        assert sear.report()["run"]["title"] == "true"


@needs_root
@pytest.mark.parametrize("name", [name for name in WRITERS if "/" in name])
def test_no_command_enters_another_users_link_to_a_folder(sear, folder, name):
    plant_link((folder / name).parent, folder / "vault")
    assert_refused(sear(*WRITERS[name], status=None), folder)


@needs_root
@pytest.mark.parametrize("path", ["dangling", "into/victim", "into/new", "into/../vault/new", "own", "own-into/new",
                                  "descriptor", "null"])
def test_a_foreign_link_anywhere_on_the_way(sear, folder, path):
    for name, target in {"dangling": "vault/new", "into": "vault", "last": "vault/victim", "null": "/dev/null",
                         "descriptor": "/dev/stdout"}.items():
        plant_link(folder / name, target)
    (folder / "own").symlink_to("last")
    (folder / "own-into").symlink_to("into")
    assert_refused(sear(*CONVERT, path, status=None), folder)


@needs_root
def test_a_refused_recording_runs_nothing_and_keeps_the_earlier_one(sear, folder):
    (folder / "profile.sear.old").write_text("earlier")
    plant_link(folder / "profile.sear", "vault/victim")
    assert_refused(sear("touch", "ran", status=None), folder)
    assert not (folder / "ran").exists() and (folder / "profile.sear.old").read_text() == "earlier"


@needs_root
def test_a_planted_fifo_gets_nothing(sear, folder):
    os.mkfifo(folder / "pipe", 0o666)
    os.chown(folder / "pipe", NOBODY, NOBODY)
    with open(os.open(folder / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert_refused(sear(*CONVERT, "pipe", status=None), folder, "the FIFO pipe belongs to another user")
        assert not reader.read()


@needs_root
@pytest.mark.parametrize("name", ["out.sear", "out.html", "trace.log", "man/sear.1"])
def test_a_planted_file_passes_on_neither_its_mode_nor_the_content(sear, folder, name):
    (folder / "man").mkdir()
    (folder / name).touch()
    (folder / name).chmod(0o777)
    os.chown(folder / name, NOBODY, NOBODY)
    with open(folder / name, "rb") as held_open:
        sear(*WRITERS[name], umask=0o022)
        assert not held_open.read()
    assert mode_and_owner(folder / name) == (0o600 if name in PRIVATE else 0o644, 0)


@needs_root
@pytest.mark.parametrize("name", ["out.sear", "trace.log"])
def test_nothing_is_written_through_a_hard_link(sear, folder, name):
    before = mode_and_owner(folder / "vault/victim")
    os.link(folder / "vault/victim", folder / name)
    sear(*WRITERS[name])
    assert_vault_untouched(folder)
    assert mode_and_owner(folder / "vault/victim") == before


def test_a_hard_link_to_an_own_link_in_a_shared_folder(sear, folder):
    (folder / "shared").mkdir()
    (folder / "shared").chmod(0o1777)
    (folder / "own").symlink_to(folder / "vault/victim")
    os.link(folder / "own", folder / "shared/out", follow_symlinks=False)
    assert_refused(sear(*CONVERT, "shared/out", status=None), folder, "is a hard link")


def test_the_earlier_recording_becomes_private_and_replaces_a_link(sear, folder):
    (folder / "out.sear").write_text("earlier")
    (folder / "out.sear").chmod(0o644)
    (folder / "out.sear.old").symlink_to("vault/victim")
    sear(*WRITERS["out.sear"])
    assert_vault_untouched(folder)
    assert (folder / "out.sear.old").read_text() == "earlier" and mode_and_owner(folder / "out.sear.old")[0] == 0o600


def test_keep_last_stays_where_it_began(sear, folder):
    """The target itself turns the path elsewhere, before the file is shortened."""
    (folder / "here").mkdir()
    script = f"until [ -e here/victim ]; do :; done; mv here moved; ln -s vault here; {workload()} spin 50; sleep 2.5"
    sear("record", "-q", "--keep-last", "500ms", "-o", "here/victim", "sh", "-c", script)
    assert_vault_untouched(folder)
    assert "--keep-last" in sear("report", "moved/victim").stdout
    assert mode_and_owner(folder / "moved/victim")[0] == 0o600


def test_a_recording_into_a_descriptor_has_no_page_beside_it(sear, folder):
    with open(folder / "out.sear", "w") as out:
        assert ".html" not in sear("-o", "/dev/fd/1", "true", stdout=out).stderr
    assert sear.report("out.sear")["run"]["title"] == "true"


def test_own_links_descriptors_and_fifos_work(sear, folder):
    expected = sear(*CONVERT, "-").stdout
    (folder / "into").symlink_to("vault/")
    (folder / "second").symlink_to("into/../into/new")
    (folder / "first").symlink_to(folder / "second")
    sear(*CONVERT, "first")
    assert (folder / "first").is_symlink() and (folder / "vault/new").read_text() == expected

    (folder / "screen").symlink_to("/dev/stdout")
    for path in ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "screen"]:
        assert sear(*CONVERT, path).stdout == expected
        with open(folder / "log", "w") as log:
            print("before", file=log, flush=True)
            sear(*CONVERT, path, stdout=log)
        assert (folder / "log").read_text() == "before\n" + expected
    sear(*CONVERT, "/dev/null")
    sear(*CONVERT, "/proc/self/cwd/by-proc")
    assert (folder / "by-proc").read_text() == expected

    os.mkfifo(folder / "pipe")
    with subprocess.Popen(["cat", "pipe"], cwd=folder, stdout=subprocess.PIPE, text=True) as reader:
        sear(*CONVERT, "pipe")
        assert reader.stdout.read() == expected

    (folder / "loop").symlink_to("loop")
    for path, cause in {"loop": "Too many levels", "vault": "Is a directory", "log/": "Not a directory",
                        "absent/out": "No such file"}.items():
        assert f"cannot write {path}: {cause}" in sear(*CONVERT, path, status=1).stderr


@needs_root
def test_an_ordinary_user_is_protected_too(user_sear):
    folder = user_sear.folder
    (folder / "in.folded").write_bytes(FOLDED)
    (folder / "shared").mkdir()
    (folder / "shared").chmod(0o1777)
    plant_link(folder / "shared/link", folder / "new", CALLER)
    (folder / "shared/file").touch()
    (folder / "shared/file").chmod(0o666)
    os.chown(folder / "shared/file", CALLER, CALLER)
    for name in ("link", "file"):
        assert "belongs to another user" in user_sear(*CONVERT, f"shared/{name}", status=1).stderr
    user_sear(*CONVERT, "own", env=SUDO)
    assert mode_and_owner(folder / "own") == (0o600, NOBODY) and not (folder / "new").exists()


@needs_root
@pytest.mark.parametrize("name", WRITERS)
def test_under_sudo_files_belong_to_the_caller(sear, folder, name):
    os.chown(folder, CALLER, CALLER)
    sear(*WRITERS[name], env=SUDO)
    for path in (folder / name, (folder / name).parent) if "/" in name else (folder / name,):
        assert (path.stat().st_uid, path.stat().st_gid) == (CALLER, CALLER + 1)


@needs_root
def test_under_sudo_the_target_is_roots_and_a_shortened_file_the_callers(sear, folder):
    os.chown(folder, CALLER, CALLER)
    sear("record", "-q", "--keep-last", "500ms", "sh", "-c", "touch made; id -G >groups; sleep 2.5", env=SUDO,
         extra_groups=[7])
    assert "--keep-last" in sear("report").stdout and mode_and_owner(folder / "profile.sear") == (0o600, CALLER)
    assert (folder / "made").stat().st_uid == 0 and (folder / "groups").read_text() == "0 7\n"


@needs_root
def test_under_sudo_files_are_the_callers_also_where_only_root_may_write(sear, folder):
    (folder / "vault").chmod(0o775)
    (folder / "shared").mkdir()
    (folder / "shared").chmod(0o1777)
    (folder / "shared/roots").touch()
    for path in ("vault/new", "vault/victim", "shared/roots", "shared/new"):
        sear(*CONVERT, path, env=SUDO, extra_groups=[0])
        assert mode_and_owner(folder / path) == (0o600, CALLER) and (folder / path).stat().st_size
    assert (folder / "vault").stat().st_uid == 0


@needs_root
@pytest.mark.parametrize("target", ["vault/victim", "vault/new", "vault", "device"])
def test_under_sudo_the_callers_link_has_only_the_callers_rights(sear, folder, target):
    os.chown(folder, CALLER, CALLER)
    os.mkfifo(folder / "device", 0o600)
    plant_link(folder / "link", target, CALLER)
    with open(os.open(folder / "device", os.O_RDONLY | os.O_NONBLOCK), "rb"):
        result = sear(*CONVERT, "link/new" if target == "vault" else "link", env=SUDO, status=None)
    assert_refused(result, folder, "where you cannot write without sudo")


@needs_root
def test_under_sudo_the_callers_own_links_work(sear, folder):
    os.chown(folder, CALLER, CALLER)
    plant_link(folder / "out.sear", "real.sear", CALLER)
    for _ in range(2):
        sear(*WRITERS["out.sear"], env=SUDO)
    assert mode_and_owner(folder / "real.sear") == mode_and_owner(folder / "real.sear.old") == (0o600, CALLER)
    plant_link(folder / "foreign", "real.sear")
    assert_refused(sear(*CONVERT, "foreign", env=SUDO, status=None), folder)


SERVICES = {
    "server": ["server", "--listen", "0", "--data", "data"],
    "agent": ["agent", "run", "--server", "http://127.0.0.1:1", "--data", "data"],
}


@needs_root
@pytest.mark.parametrize("service, name", [("server", "data"), ("server", "data/blobs"), ("agent", "data"),
                                           ("server", "data/catalog.sqlite"), ("agent", "data/spool")])
@pytest.mark.parametrize("is_link", [True, False])
def test_a_service_refuses_what_another_user_prepared(sear, folder, service, name, is_link):
    if is_link:
        plant_link(folder / name, folder / ("vault/victim" if "." in name else "vault"))
    else:
        (folder / name).mkdir(parents=True)
        os.chown(folder / name, NOBODY, NOBODY)
    assert_refused(sear(*SERVICES[service], env={"SEAR_TOKEN": "unused"}, status=None, timeout=20), folder)


@needs_root
def test_a_running_server_follows_no_foreign_link(sear, folder):
    (folder / "disk").mkdir()
    (folder / "own").symlink_to("disk")
    with Server(sear, data=folder / "own/data") as server:
        plant_link(server.data / "blobs/profiles", folder / "vault")
        assert server.request("POST", "/api/v1/profiles", FOLDED).status >= 400
        assert_vault_untouched(folder)
        (server.data / "blobs/profiles").unlink()
        server.upload()
    for path in [server.data, *server.data.rglob("*")]:
        os.chown(path, NOBODY, NOBODY)
    sear("server", "verify", "--data", server.data)
