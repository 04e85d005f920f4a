"""An ordinary user's share of locked memory on a machine with many CPUs, and a compile whose stacks are deep."""

import os
import resource
from contextlib import contextmanager

from support.harness import NOBODY, ROOT, ordinary_users_sear

DEFAULT_LOCKED_MEMORY = 8 << 20


def locked_memory_of(cpus):
    """A limit that leaves each CPU here what the default leaves each of `cpus`."""
    size = min(DEFAULT_LOCKED_MEMORY * os.cpu_count() // cpus, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1])
    return lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (size, size))


@contextmanager
def sear_on_large_machine(cpus):
    """As a user of its own, since the tests that run beside it would use up the allowance of theirs."""
    with ordinary_users_sear(NOBODY - 2 - os.getpid() % 20000) as sear:
        sear.popen_options["preexec_fn"] = locked_memory_of(cpus)
        yield sear


def compile_command(sear):
    return ["clang++", "-std=c++17", "-O1", "-c", sear.copy_in(ROOT / "examples" / "search_service.cpp").name]


def whole_share(sear, *arguments):
    quality = sear.report(*arguments)["quality"]
    return quality["complete"] / (quality["complete"] + quality["truncated"] + quality["lost"])
