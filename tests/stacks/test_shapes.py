"""Programs whose true stacks are known, built in many ways and recorded on every engine."""

import pytest

from support.harness import compile_program
from support.recording import ENGINES, MS
from support.stacks import TRUNCATED, false_calls, truncated_share, user_stacks, whole_time

# Every pair of a compiler, a level, a linker and a kind of linking occurs.
BUILDS = [
    "gcc -O0 bfd pie", "gcc -O2 bfd no-pie", "clang -O2 bfd static",
    "clang -O0 gold no-pie", "gcc -O2 gold pie", "gcc -O0 gold static",
    "clang -O2 lld pie", "gcc -O0 lld no-pie", "gcc -O2 lld static",
    "clang -O0 lld static",
]
LINKING = {"pie": ["-fPIE", "-pie"], "no-pie": ["-fno-PIE", "-no-pie"], "static": ["-static"]}

# The timer engine is preloaded. Only the perf engine is bound to one piece of the stack, of under 64 KiB.
DYNAMIC_ONLY = {"timer"}
SHORT_COPY = {"perf"}

# Each scenario works for at least 40 ms. On a busy machine, some of its samples may be lost.
ENOUGH_OF_THE_WORK = 12 * MS

SIGNAL_RETURN = r"__restore_rt|__kernel_rt_sigreturn|libc\.so\.6\+.*"
TIMERS_HOOKS = "signal_stack_replace|handlers_.*"  # to which its sigaltstack() and sigaction() jump
LIBC_INSIDE = r"libc\.so\.6\+.*"
CALLS = {
    "main": r"run_.*|.*strcmp.*|" + LIBC_INSIDE,
    "spin": "",
    "run_tiny": "tiny_outer",
    "tiny_outer": "tiny_inner",
    "tiny_inner": "",
    "run_libc": ".*qsort.*",
    "compare": "",
    "run_vdso": "",
    "run_plt": ".*strlen.*|" + LIBC_INSIDE,
    "run_signal": "wait_for_signal|.*sigaction|" + TIMERS_HOOKS,
    "wait_for_signal": ".*setitimer|" + SIGNAL_RETURN,
    "on_signal": "spin",
    "run_realigned": "realigned",
    "realigned": "tiny_inner",
    "run_fiber": ".*context",
    "fiber_main": "spin",
    "run_thread": ".*pthread_(create|join|clockjoin).*|" + LIBC_INSIDE,
    "thread_main": "spin",
    "run_fork": "spin|(?!run_).*fork|.*wait.*|.*_[eE]xit",
    "run_untabled": "untabled",
    "untabled": "tiny_inner",
    "run_inlined": "inlined_middle",
    "inlined_middle": "inlined_leaf",
    "inlined_leaf": "",
    "run_deep": "descend",
    "descend": "descend|spin",
    "run_large_frame": "spin",
    "run_alternate_stack": "wait_for_signal|.*sigaction|.*sigaltstack|" + TIMERS_HOOKS,
}
CALLED_BACK = {
    "main": "__libc_start_call_main|" + LIBC_INSIDE,
    "compare": ".*sort.*|" + LIBC_INSIDE,
    "on_signal": SIGNAL_RETURN,
    "fiber_main": "__start_?context|" + LIBC_INSIDE,
    "thread_main": "start_thread|" + LIBC_INSIDE,
}

EXCEPTION_CALLS = {
    "main": "app::catcher",
    "app::catcher": "app::cleaner|__cxa_.*",
    "app::cleaner": "app::passer|app::guard::~guard|_Unwind_Resume",
    "app::passer": "app::thrower",
    "app::thrower": "__cxa_(throw|allocate_exception)",
}
# The catcher may jump to __cxa_end_catch, which jumps to the functions that free the exception.
for caller in ("main", "app::catcher"):
    EXCEPTION_CALLS[caller] += r"|__cxa_(end_catch|free_.*|get_globals.*)|_Unwind_DeleteException"
    EXCEPTION_CALLS[caller] += r"|.*free|.*cleanup|libstdc\+\+.*"

# Where each scenario's time goes.
SCENARIOS = {
    "tiny": ("main", "run_tiny"),
    "libc": ("main", "run_libc"),
    "vdso": ("main", "run_vdso"),
    "plt": ("main", "run_plt"),
    "signal": ("main", "run_signal", "wait_for_signal", "on_signal", "spin"),
    "realigned": ("main", "run_realigned"),
    "fiber": ("fiber_main", "spin"),
    "thread": ("thread_main", "spin"),
    "fork": ("main", "run_fork", "spin"),
    "untabled": ("main", "run_untabled"),
    "inlined": ("main", "run_inlined", "inlined_middle", "inlined_leaf"),
}


def build(source, description, *more_flags):
    compiler, level, linker, linking = description.split()
    if source.endswith(".cpp"):
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    flags = [level, "-g", f"-fuse-ld={linker}", *LINKING[linking], *more_flags]
    return compile_program(f"stacks/programs/{source}", compiler=compiler, flags=flags)


def record(sear, engine, *command):
    sear("record", "--engine", engine, "-F", 4999, "--no-source", "--", *command)
    return user_stacks(sear)


def on_engines(builds):
    return [(engine, build) for engine in ENGINES for build in builds
            if engine not in DYNAMIC_ONLY or not build.endswith("static")]


@pytest.mark.parametrize("engine, description", on_engines(BUILDS))
def test_every_shape_is_whole_and_true(sear, engine, description):
    stacks = record(sear, engine, build("shapes.c", description), *SCENARIOS)
    assert not false_calls(stacks, CALLS, CALLED_BACK)
    assert not [name for name, path in SCENARIOS.items() if whole_time(stacks, *path) < ENOUGH_OF_THE_WORK]
    assert truncated_share(stacks) < 0.005, [frames for frames in stacks if frames[0] == TRUNCATED]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("level, flag", [("-O2", "-fomit-frame-pointer"), ("-O0", "-fno-omit-frame-pointer")])
def test_code_built_without_unwind_tables(sear, engine, level, flag):
    program = build("shapes.c", f"gcc {level} bfd pie", "-g0", "-fno-asynchronous-unwind-tables", flag)
    scenarios = ["tiny", "libc", "plt", "thread", "untabled"]
    stacks = record(sear, engine, program, *scenarios)
    assert not false_calls(stacks, CALLS, CALLED_BACK)
    assert not [name for name in scenarios if whole_time(stacks, *SCENARIOS[name]) < ENOUGH_OF_THE_WORK]
    quality = sear.report()["quality"]
    assert quality["inferred"] > quality["complete"] / 2


@pytest.mark.parametrize("engine", ENGINES)
def test_debug_frame_alone_serves(sear, engine):
    program = build("shapes.c", "gcc -O2 bfd pie", "-fno-asynchronous-unwind-tables", "-gz")
    stacks = record(sear, engine, program, "tiny", "realigned")
    assert not false_calls(stacks, CALLS, CALLED_BACK)
    assert whole_time(stacks, "main", "run_realigned") > ENOUGH_OF_THE_WORK
    quality = sear.report()["quality"]
    assert quality["inferred"] < quality["complete"] / 20


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("scenario, path", [
    ("deep", ("main", "run_deep", *["descend"] * 10000, "spin")),
    ("large_frame", ("main", "run_large_frame", "spin")),
    ("alternate_stack", ("main", "run_alternate_stack", "wait_for_signal", "on_signal", "spin")),
], ids=["deep", "large_frame", "alternate_stack"])
def test_stacks_beyond_a_short_copy(sear, engine, scenario, path):
    sear("record", "--engine", engine, "--no-source", "--", build("shapes.c", "gcc -O2 bfd pie"), scenario)
    stacks = user_stacks(sear)
    assert not false_calls(stacks, CALLS, CALLED_BACK)
    if engine in SHORT_COPY:
        assert sum(value for frames, value in stacks.items() if frames[0] == TRUNCATED) > ENOUGH_OF_THE_WORK
        assert not whole_time(stacks, "spin")
        assert sear.report()["quality"]["truncated_by"]["stack_copy"] > 20
    else:
        assert whole_time(stacks, *path) > ENOUGH_OF_THE_WORK


@pytest.mark.parametrize("engine", [engine for engine in ENGINES if engine not in SHORT_COPY])
def test_the_largest_stack(sear, engine):
    sear("record", "--engine", engine, "--no-source", "--", build("deepest.c", "gcc -O2 bfd pie"))
    assert whole_time(user_stacks(sear), "_start", "main", *["descend"] * 20000) > 150 * MS


@pytest.mark.parametrize("engine, description",
                         on_engines(["gcc -O0 bfd pie", "clang -O2 lld no-pie", "gcc -O2 gold static"]))
def test_exceptions(sear, engine, description):
    stacks = record(sear, engine, build("exceptions.cpp", description, "-DWORK_MS=300"))
    assert not false_calls(stacks, EXCEPTION_CALLS, CALLED_BACK)
    assert whole_time(stacks, "main", "app::catcher", "app::cleaner", "app::thrower", "__cxa_throw") > 100 * MS
    # While libgcc rewrites the stack for a handler. The timer takes only about 75 samples.
    assert truncated_share(stacks) < (0.3 if engine == "timer" else 0.15)
