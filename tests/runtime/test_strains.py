"""The preloaded libraries take no lock, and little stack and address space."""

import resource

import pytest

from support.preloading import assert_work_was_seen, plugin, program, record_unharmed
from support.recording import time_under


def limited(megabytes, *command):
    return ["prlimit", f"--as={megabytes << 20}", program("strains"), *command]


@pytest.mark.parametrize("strain", ["forks_while_the_loader_is_locked", "allocates_while_the_loader_is_locked",
                                    "forks_while_libraries_come_and_go", "fills_a_small_stack",
                                    "fills_a_stack_of_its_own", "runs_a_small_fiber", "fills_its_signal_stack",
                                    "has_a_useless_signal_stack", "asks_for_a_signal_stack_that_it_lacks",
                                    "survives_an_overflow", "runs_a_fiber_within_its_stack",
                                    "gives_a_fiber_many_arguments", "works_in_a_destructor"])
def test_it_runs_and_is_recorded(sear, mode, strain):
    assert "unreliable" not in record_unharmed(sear, mode, program("strains"), strain, plugin())
    assert_work_was_seen(sear, mode)


def test_threads_under_a_limit_on_address_space(sear, mode):
    assert "left out" not in record_unharmed(sear, mode, *limited(400, "has_many_threads", 200))
    assert_work_was_seen(sear, mode)


def test_a_thread_that_never_allocates_gets_no_arena(sear, mode):
    record_unharmed(sear, mode, *limited(1000, "has_threads_that_never_allocate", 50, 700))


def test_a_tight_limit_gets_a_small_pool(sear, mode):
    record_unharmed(sear, mode, *limited(24, "counts_its_heap"))
    assert_work_was_seen(sear, mode)


def test_the_programs_heap_holds_nothing_of_ours(sear, mode):
    record_unharmed(sear, mode, program("strains"), "counts_its_heap")


@pytest.mark.parametrize("engine", ["perf", "timer"])
@pytest.mark.parametrize("threads, more_blocks", [(10_000, 0), (1000, 3000)])
def test_very_many_threads_lose_no_block(sear, engine, threads, more_blocks):
    if 0 <= resource.getrlimit(resource.RLIMIT_NPROC)[0] < 20_000:
        pytest.skip("`ulimit -u` allows too few threads")
    errors = sear("record", "--engine", engine, "--heap=exact", program("strains"), "has_many_threads", threads,
                  more_blocks).stderr
    assert "left out" not in errors and "unreliable" not in errors
    assert time_under(sear.folded("--metric", "alloc-count", "--merge-threads"), "live") == threads * (1 + more_blocks)
    assert time_under(sear.folded("--metric", "live-bytes", "--merge-threads"), "live") == 0
