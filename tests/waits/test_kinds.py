"""One thread for each kind of wait, on each engine: where it lands, how long it is, and what it is called."""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.harness import ordinary_users_sear
from support.recording import ENGINES, MS, start_steal_meter, time_under
from support.waits import by_thread, locks_of, measurements, of_thread, sear_for, waited, waiting_program

LENGTH = 800 * MS

CLASSES = {
    "lock": {"locker", "heap", "shard", "inheriting", "rwlock", "semaphore", "futex"},
    "condition": {"pool", "future", "barrier"},
    "io": {"pipe", "unix", "tcp"},
    "sleep": {"holder", "sleeper", "deep", "waits"},
    "poll": {"loop"},
    "join": {"waits"},
}
LOCKS = {
    "cache.mu": "mutex", "store::shards[2].locks[1][2]": "mutex", "every_kind::inheriting": "mutex",
    "store::shards[3].guard": "rwlock", "tickets": "semaphore", "bare_word": "futex", "phase": "barrier",
    "has_work": "condition",
}


def record(sear, engine, program, length=LENGTH):
    copy = sear.copy_in(program)
    return measurements(sear("record", "--engine", engine, copy, "kinds", length).stdout)


@pytest.fixture(scope="module", params=ENGINES)
def run(request):
    with sear_for(request.param) as sear:
        stolen = start_steal_meter()
        measured = record(sear, request.param, waiting_program())
        yield SimpleNamespace(sear=sear, engine=request.param, measured=measured, stolen_ns=stolen(),
                              stacks=waited(sear), is_exact=request.param != "timer")


def long_waiters(sear, condition):
    """The thread behind the spinner waits for as long as the load makes it."""
    totals = by_thread(waited(sear, "--where", condition))
    return {name for name, total in totals.items() if total > LENGTH / 2} - {"behind-spinner"}


def check_classes(sear):
    for name, threads in CLASSES.items():
        assert long_waiters(sear, f"wait={name}") - {"unshare"} == threads, name


def truncated(stacks):
    """A wait in the second half of exec has no frames at all: the old program has gone."""
    return [frames for frames in stacks if "[truncated]" in frames and set(frames[2:]) - {"[preempted]"}]


@pytest.mark.parametrize("thread, site", [("sleeper", "known_sleep"), ("pipe", "known_read"), ("locker", "known_lock")])
def test_a_wait_lands_on_its_call_site(run, thread, site):
    found = time_under(of_thread(run.stacks, thread), site)
    assert found == pytest.approx(run.measured[thread], rel=0.05 if run.is_exact else 0.2)


def test_stacks_are_whole(run):
    assert not truncated(run.stacks)
    deepest = max(of_thread(run.stacks, "deep"), key=run.stacks.get)
    assert deepest.count("dig") == 301 and "start_thread" in deepest


def test_each_threads_wall_time_is_its_lifetime(run):
    """A thread is born between its creator's call and its own start, and may lose its CPU while it exits. What a
    hypervisor takes from the one that runs is neither CPU time nor a wait."""
    walls = by_thread(run.sear.folded("--metric", "wall"))
    ready = by_thread(waited(run.sear, "--where", "wait=preempted"))
    for name in {*CLASSES["lock"], *CLASSES["io"], "sleeper", "spinner"}:
        least, most = run.measured[f"{name}.work"], run.measured[f"{name}.life"] + ready.get(name, 0)
        margin = least * 0.02 if run.is_exact else least * 0.1 + 100 * MS
        least -= run.stolen_ns if name == "spinner" else 0
        assert least - margin < walls[name] < most + margin, name


def test_classes(run):
    check_classes(run.sear)


def test_kinds_of_files(run):
    for kind in ("pipe", "unix", "tcp"):
        assert long_waiters(run.sear, f"file-kind={kind}") == {kind}


def test_idle_waits_are_apart(run):
    assert long_waiters(run.sear, "idle=yes") == {"pool", "future", "loop", "waits"}
    locks = list(locks_of(run.sear).values())
    assert [lock["idle"] for lock in locks] == sorted(lock["idle"] for lock in locks)
    assert locks_of(run.sear)["has_work"]["idle"]


def test_locks_are_named(run):
    locks = locks_of(run.sear)
    assert {name: locks[name]["kind"] for name in LOCKS} == LOCKS
    on_heap, = locks_of(run.sear, "--thread", "heap", "--focus-call", "known_lock").values()
    assert on_heap["name"] == f"mutex {on_heap['address']}"


def test_a_lock_has_its_count_its_longest_wait_and_its_waiter(run):
    lock = locks_of(run.sear)["cache.mu"]
    assert lock["count"] == 1 and lock["max"] == lock["wait"] > LENGTH / 2
    waiter, = lock["waiters"]
    assert waiter["function"] == "known_lock" and "pthread_mutex_lock" in waiter["stack"]


def test_a_long_wait_takes_no_time_from_the_short_ones_after_it(run):
    once = [lock for lock in locks_of(run.sear).values() if lock["count"] == 1 and lock["wait"] > LENGTH / 2]
    assert once and [lock["max"] for lock in once] == [lock["wait"] for lock in once]


def test_a_sleeping_holder_is_named(run):
    lock = locks_of(run.sear)["cache.mu"]
    holder = lock["holders"][0]
    assert "sleep_holding" in holder["stack"] and holder["state"] == "sleep" and holder["wait"] > 0.7 * lock["wait"]
    assert long_waiters(run.sear, "holder=holder") == {"locker"}
    assert long_waiters(run.sear, "holder=waits") == {"heap", "shard", "inheriting"}


def test_a_running_holder_is_named(run):
    lock, = locks_of(run.sear, "--thread", "behind-spinner", "--focus-call", "known_lock").values()
    inside = sum(holder["wait"] for holder in lock["holders"] if "spin_holding" in holder["stack"])
    assert inside > 0.6 * lock["wait"]


def test_only_the_timers_waits_are_marked_as_estimates(run):
    for arguments in (["--view", "locks"], ["--view", "functions", "--metric", "wall"]):
        assert ("(estimated)" in run.sear("report", *arguments).stdout) == (not run.is_exact)


def test_wakers_are_recorded_with_bpf_alone(run):
    if run.engine != "bpf":
        assert "no label matches" in run.sear("report", "--metric", "wait", "--where", "waker=*", status=1).stderr
        return

    def woken_by(name):
        return set(by_thread(waited(run.sear, "--where", f"waker={name}")))

    assert "locker" in woken_by("holder")
    assert {"pipe", "unix", "semaphore", "pool"} <= woken_by("waits")
    assert not time_under(waited(run.sear, "--where", "waker=*"), "known_sleep")


def test_the_text_view(run):
    text = run.sear("report", "--view", "locks", "--limit", "0").stdout
    details = text[text.index("cache.mu: "):]
    assert details.index("Waiters") < details.index("known_lock waits.cpp:") < details.index("← sleep_holding")
    assert text.index("Idle") < text.index("has_work") and "Deadlock" not in text


@pytest.mark.parametrize("compiler, flags", [("g++", ["-O0", "-g"]), ("clang++", ["-O1", "-g", "-std=c++17"])])
def test_other_builds(compiler, flags):
    """At -O0 every frame needs the frame pointer, which a snapshot does not give."""
    with ordinary_users_sear() as sear:
        measured = record(sear, "perf", waiting_program(*flags, compiler=compiler), 500 * MS)
        stacks = waited(sear)
        assert not truncated(stacks)
        assert time_under(of_thread(stacks, "pipe"), "known_read") == pytest.approx(measured["pipe"], rel=0.05)
        assert set(LOCKS) <= set(locks_of(sear))


def copy_c_library_without_debug_file(folder):
    """A changed build ID is one that no debug file has."""
    path = Path(subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True).strip())
    content = bytearray(path.read_bytes())
    content[content.index(b"\x14\0\0\0\x03\0\0\0GNU\0") + 12] ^= 0xff
    (folder / "libc.so.6").write_bytes(content)


def test_without_debug_information_and_in_a_pid_namespace(sear):
    if os.geteuid():
        pytest.skip("only root can make a pid namespace")
    copy_c_library_without_debug_file(sear.folder)
    subprocess.run(["objcopy", "--strip-debug", waiting_program(), sear.folder / "waits"], check=True)
    contained = ["unshare", "--pid", "--fork", "env", "LD_LIBRARY_PATH=."]
    sear("record", "--engine", "perf", *contained, "./waits", "kinds", LENGTH)
    assert not time_under(waited(sear, "--process", "waits"), "__pthread_clockjoin_ex")
    check_classes(sear)
    locks = locks_of(sear)
    assert locks["tickets"]["kind"] == "semaphore" and locks["has_work"]["kind"] == "condition"
    assert "sleep_holding" in locks["cache+0x48"]["holders"][0]["stack"]
