"""The stacks of an ordinary user, with the locked memory that each CPU has on a large machine."""

import pytest
from pytest import approx

from support.harness import compile_program
from support.large_machine import compile_command, sear_on_large_machine, whole_share
from support.preloading import program
from support.recording import MS, time_under


@pytest.fixture
def user_sear():
    with sear_on_large_machine(16) as sear:
        yield sear


def depths(sear):
    return sear.copy_in(compile_program("record/programs/depths.c"))


def frail(sear, *flags):
    return sear.copy_in(compile_program("record/programs/frail.c", flags=["-O2", "-Wl,-z,noseparate-code", *flags]))


@pytest.mark.parametrize("cpus", [16, 64])
def test_a_compile_has_whole_stacks_at_the_full_rate_and_exact_waits(cpus):
    with sear_on_large_machine(cpus) as sear:
        messages = sear("record", "sh", "-c", f"sleep 0.05; {' '.join(compile_command(sear))}; :").stderr
        quality = sear.report()["quality"]
        assert (quality["engine"], quality["rate_hz"]) == ("perf", 999) and "Little memory" not in messages
        assert whole_share(sear) >= 0.99
        assert time_under(sear.folded(), "[truncated]") < 0.01 * sear.report()["total"]
        slept = sear.report("--metric", "wait", "--where", "wait=sleep")
        assert slept["samples"] == 1 and slept["total"] >= 50 * MS


def test_an_attached_compile_has_most():
    with sear_on_large_machine(64) as sear:
        script = f"{' '.join(compile_command(sear))} & exec {sear.program} record -p $!"
        type(sear)(sear.folder, "sh", **sear.popen_options)("-c", script)
        assert whole_share(sear) >= 0.9


@pytest.mark.parametrize("launcher", [[], ["sh", "-c", '"$@"; :', "-"]], ids=["command", "child"])
def test_deep_time_goes_to_the_stacks_that_had_it(user_sear, launcher):
    """Each of the timer's 400 deep samples stands for those of perf before it, so a share's error is about 0.015."""
    user_sear("record", *launcher, depths(user_sear), 3200)
    stacks = user_sear.folded()
    sampled = sum(stacks.values()) - time_under(stacks, "[unsampled]")
    assert sampled > 0.9 * 3200 * MS and whole_share(user_sear) > 0.995
    assert [time_under(stacks, name) / sampled for name in ["shallow", "left", "right"]] == \
        approx([1 / 2, 1 / 6, 1 / 3], abs=0.07)
    for frames in stacks:
        for side in ["left", "right"]:
            assert f"{side}_leaf" not in frames or (side in frames and frames.count("descend") == 101), frames
    assert user_sear.report("--focus-call", "shallow")["samples"] > 1200


def deep_calls(sear, *flags):
    return sear.copy_in(compile_program("record/programs/deep_calls.c", flags=["-O2", "-fno-ipa-icf", *flags]))


def test_deep_time_in_user_mode_does_not_go_to_code_that_enters_the_kernel(user_sear):
    if "kernel may not be sampled" not in user_sear("record", deep_calls(user_sear), "kernel").stderr:
        pytest.skip("this user may sample the kernel")
    stacks = user_sear.folded()
    assert time_under(stacks, "in_call") < 0.05 * time_under(stacks, "descend")
    assert time_under(stacks, "compute") > 0.7 * time_under(stacks, "descend")


def test_deep_time_under_a_function_that_the_library_replaces(user_sear):
    plugin = deep_calls(user_sear, "-DPLUGIN", "-shared", "-fPIC").rename(user_sear.folder / "plugin.so")
    user_sear("record", deep_calls(user_sear), plugin)
    assert time_under(user_sear.folded(), "unload") > 0.7 * user_sear.report()["total"]


def test_a_recording_that_ends_early_keeps_its_deep_time(user_sear):
    user_sear("record", "-d", "500ms", depths(user_sear), 1000)
    stacks = user_sear.folded()
    assert time_under(stacks, "descend") / time_under(stacks, "main") == approx(0.5, abs=0.2)
    assert whole_share(user_sear) > 0.99


def test_an_engine_that_is_named_runs_alone(user_sear):
    assert user_sear("record", "--engine", "perf", frail(user_sear)).stdout == "alone\n"
    user_sear("record", "--engine", "perf", depths(user_sear), 600)
    assert whole_share(user_sear) == approx(0.5, abs=0.12)


@pytest.mark.parametrize("launcher", [[], ["sh", "-c", '"$@" && exit', "-"]], ids=["command", "child"])
@pytest.mark.parametrize("flag, outcome", [("-DBARE_SANDBOX", "alone"), ("-DLOCKS", "alone"), ("-static", "alone"),
                                           ("-fsanitize=undefined,address", "alone"), ("-DLOOK_ALIKE", "preloaded")])
def test_nothing_is_preloaded_into_a_program_that_it_could_harm(launcher, flag, outcome):
    with sear_on_large_machine(2) as sear:
        assert sear("record", *launcher, frail(sear, flag)).stdout == outcome + "\n"


def test_a_child_under_a_filter_that_was_not_seen_gets_no_timer(user_sear):
    sandboxes = user_sear.copy_in(program("sandboxes", "-DWITHOUT_INSTRUCTIONS"))
    assert user_sear("record", sandboxes, "past_the_hooks", f"{frail(user_sear)}; exit").stdout == "alone\n"


def test_the_timer_would_harm_that_sandbox(user_sear):
    assert user_sear("record", "--engine", "timer", frail(user_sear, "-DBARE_SANDBOX"), status=None).returncode > 128


def test_nor_under_a_limit_on_address_space(user_sear):
    command = frail(user_sear)
    result = user_sear("record", "sh", "-c", f"{command}; ulimit -v 1000000; {command}; :")
    assert result.stdout == "preloaded\nalone\n"


def test_a_program_without_the_library_keeps_its_cut_stacks(user_sear, cpu_time):
    static = user_sear.copy_in(compile_program("record/programs/depths.c", flags=["-O2", "-static"]))
    user_sear("record", "sh", "-c", f"{static} 600; :")
    stacks = user_sear.folded()
    assert time_under(stacks, "[truncated]") == cpu_time(300 * MS, rel=0.25)
    assert time_under(stacks, "shallow") == cpu_time(300 * MS, rel=0.25)
