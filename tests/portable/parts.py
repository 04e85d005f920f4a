"""What a recording of programs/parts.c must show."""

from support.preloading import KEPT_SIZE
from support.recording import MS, time_under

PARTS = "portable/programs/parts.c"
WORKERS = ["first_thread", "forked_child", "second_thread", "thread_on_given_stack", "at_exit"]
ALLOCATORS = ["by_calloc", "by_memalign", "by_aligned_alloc", "by_posix_memalign", "by_valloc"]


def assert_parts_are_whole(sear, with_heap):
    assert not [note for note in sear.report()["notes"] if "left out" in note["text"]]
    stacks = {frames: time for frames, time in sear.folded().items() if "spin" in frames}
    assert [worker for worker in WORKERS if time_under(stacks, worker) > 10 * MS] == WORKERS
    assert not time_under(stacks, "[truncated]"), stacks
    if with_heap:
        blocks = sear.folded("--metric", "alloc-bytes")
        assert {name: time_under(blocks, name) for name in WORKERS + ALLOCATORS} == dict.fromkeys(
            WORKERS + ALLOCATORS, KEPT_SIZE)
        assert time_under(blocks, "by_realloc") == KEPT_SIZE + 10
        assert not time_under(blocks, "[truncated]"), blocks
        assert not [frames for frames in blocks if "main" not in frames and not set(WORKERS) & set(frames)]
