"""An ordinary user's share of locked memory on a machine with many CPUs, and a compile whose stacks are deep."""

import os
import resource
from contextlib import contextmanager

from support.harness import NOBODY, ROOT, ordinary_users_sear

DEFAULT_LOCKED_MEMORY = 8 << 20


def locked_memory_size(cpus):
    """A limit that leaves each CPU here what the default leaves each of `cpus`."""
    return min(DEFAULT_LOCKED_MEMORY * os.cpu_count() // cpus, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1])


def own_user():
    """The tests that run beside this one would use up the allowance of a user that they share."""
    return NOBODY - 2 - os.getpid() % 20000


@contextmanager
def sear_on_large_machine(cpus):
    size = locked_memory_size(cpus)
    with ordinary_users_sear(own_user()) as sear:
        sear.popen_options["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (size, size))
        yield sear


def compile_command(sear):
    return ["clang++", "-std=c++17", "-O1", "-c", sear.copy_in(ROOT / "examples" / "search_service.cpp").name]


def whole_share(sear, *arguments):
    quality = sear.report(*arguments)["quality"]
    return quality["complete"] / (quality["complete"] + quality["truncated"] + quality["lost"])
