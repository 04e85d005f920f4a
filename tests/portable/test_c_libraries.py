"""The preloaded libraries load, and give the right results, with each C library."""

import pytest

from portable.parts import PARTS, assert_parts_are_whole
from portable.roots import LIBCS, USERS, build_for, root_with
from support.preloading import MODES, assert_work_was_seen
from support.recording import time_under


@pytest.mark.parametrize("libc", LIBCS)
@pytest.mark.parametrize("user, engine, heap", [("root", "bpf", True), ("user", "perf", True), ("root", "timer", False),
                                                ("user", "timer", True)])
def test_each_engine_and_the_heap(libc, user, engine, heap):
    with root_with(libc, user=USERS[user]) as root:
        result = root.sear("record", "--quiet", "--engine", engine, *["--heap=exact"] * heap, root.build(PARTS))
        assert (result.stdout, result.stderr) == ("done\n", "")
        assert_parts_are_whole(root.results, heap)
        assert [path.name for path in root.work.iterdir()] == ["profile.sear"]


def test_a_program_that_loads_libpthread_late():
    with root_with("glibc-2.17") as root:
        library = root.build(PARTS, "-shared", "-fPIC", name="threads.so")
        root.sear("record", *MODES["timer and exact heap"], root.build(PARTS, "-DALONE"), library)
        assert_parts_are_whole(root.results, True)


@pytest.mark.parametrize("parent, child, way", [
    ("musl", "glibc-2.17", "execvp"), ("glibc-2.17", "musl", "posix_spawn"), ("musl", "musl", "posix_spawn"),
    ("glibc-2.17", "glibc-2.17", "execv")])
def test_a_child_of_the_other_c_library_is_followed(parent, child, way):
    with root_with(parent, child) as root:
        started = root.add(build_for(child, "runtime/programs/child.c"))
        starter = root.build("runtime/programs/starter.c")
        assert not root.sear("record", "--quiet", *MODES["timer and exact heap"], starter, way, started).stderr
        assert_work_was_seen(root.results, "timer and exact heap")


@pytest.mark.parametrize("engine", ["perf", "timer"])
def test_stacks_lead_through_musl_and_the_library(engine):
    """musl has no unwind tables, and the library is no file that the recorder could open by its name."""
    with root_with("musl", user=USERS["user"]) as root:
        root.sear("record", "--engine", engine, "--heap=exact", root.build("portable/programs/churn.c"))
        stacks = {frames: time for frames, time in root.results.folded().items() if "[unsampled]" not in frames}
        whole = {frames: time for frames, time in stacks.items() if frames[1] == "_start" and "main" in frames}
        assert sum(whole.values()) > 0.85 * sum(stacks.values())
        assert time_under(whole, "vfprintf") and time_under(whole, "tracing_record_allocation")
        counts = root.results.folded("--metric", "alloc-count")
        assert [(frames[1], frames[-1], count) for frames, count in counts.items()] == [("_start", "vasprintf", 300000)]
