"""The scenes of waits/programs/wakers.c, and who must be the waker in each."""

from support.harness import parse_folded

SOURCE = "waits/programs/wakers.c"
BY_INTERRUPTS = ["timer_in_user", "timer_in_call", "timer_in_idle", "soft_in_user", "soft_in_call", "tcp"]
BY_TASKS = ["pipe", "futex", "fault", "death"]

CALLS = [f"--where=syscall={name}" for name in ("clock_nanosleep", "read", "futex", "wait4")]

# A glob for the waker's name, or None.
WAKERS = {**dict.fromkeys(BY_INTERRUPTS), **{scene: scene for scene in BY_TASKS}}


def scenes_waiting(sear, *selection):
    """Of the waits in the scenes' own calls: a thread may also wait for a page, and anyone may end that."""
    result = sear("convert", "--to", "folded", "--metric", "wait", *CALLS, *selection, status=None)
    assert result.returncode == 0 or "no label matches" in result.stderr, result.stderr
    return {frame[3:] for frames in parse_folded(result.stdout) for frame in frames if frame.startswith("in_")}


def wrong_wakers(sear, wakers):
    """The scenes in which the profile has another waker than it should, or lacks one."""
    assert scenes_waiting(sear) == set(wakers)
    woken = scenes_waiting(sear, "--where", "waker=*")
    return [scene for scene, name in wakers.items()
            if (scene not in scenes_waiting(sear, "--where", f"waker={name}") if name else scene in woken)]
