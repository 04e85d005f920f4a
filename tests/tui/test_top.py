"""sear top."""

import re
from pathlib import Path

from pytest import approx

from support.recording import MS, service, step, time_under, wait_until, workload

FAST = ["--interval", "100ms"]


def work_until_shown(terminal, target, function):
    """Returns the time that it took. The work goes on meanwhile, or its row might fade between two looks."""
    times_ns = [step(target, function, 200)]

    def is_shown():
        times_ns.append(step(target, function, 50))
        return f"▸ {function}" in terminal.screen()

    wait_until(is_shown, function)
    return sum(times_ns)


def test_old_samples_fade_and_the_saved_profile_has_them_all(terminal, sear):
    (sear.folder / "profile.sear").write_text("earlier")
    with service() as target:
        terminal.start("top", "-p", target.pid, *FAST, "--half-life", "100ms", "--sort", "total").expect("a second")
        first_ns = work_until_shown(terminal, target, "first")
        terminal.expect("No samples yet")
        second_ns = work_until_shown(terminal, target, "second")
        assert "▸ first" not in terminal.screen()
        terminal.press("w").expect("Saved profile.sear")
        terminal.press("w", "q").finish()
        assert target.poll() is None
    stacks = sear.folded()
    assert time_under(stacks, "first") == approx(first_ns, rel=0.25)
    assert time_under(stacks, "second") == approx(second_ns, rel=0.25)
    assert (sear.folder / "profile.sear.old").read_text() == "earlier"


def test_callers_stay_open_while_it_refreshes_and_quitting_ends_the_command(terminal, shop):
    terminal.start("top", *FAST, "--thread", "shop", shop.program, 30000)
    terminal.expect("--thread shop", r"Function.*\n.*▸ stir")
    opened = terminal.press("Enter").expect(r"▾ stir.*\n.*checksum.*\n.*serve")
    terminal.expect(r"▾ stir.*\n.*checksum", without=re.escape(opened.splitlines()[0]))
    children = Path(f"/proc/{terminal.pid}/task/{terminal.pid}/children").read_text().split()
    terminal.press("p").expect("PAUSED")
    terminal.press("a").expect("value = value")
    terminal.press("q", "q").finish()
    assert children and not any(Path(f"/proc/{child}").exists() for child in children)


def test_it_ends_with_the_command_and_leaves_the_table(terminal):
    screen = terminal.start("top", "--limit", 8, "--sort", "total", workload(), "first", 100, "exit", 7).finish(7)
    assert "In all:" in screen and "main" in screen


def test_control_c_detaches(terminal):
    with service() as target:
        terminal.start("top", "-p", target.pid).expect("a second")
        terminal.press("C-c").finish()
        assert step(target, "first", 1) > 0


def test_in_a_pipe_it_prints_tables(sear, cpu_time):
    output = sear("top", *FAST, "--limit", 0, workload(), "first", 300, "sleep", 200).stdout
    refreshes, whole = output.split("In all:")
    assert refreshes.count("for each second") >= 2 and " first" in refreshes
    assert float(re.search(r"([\d.]+) ms CPU", whole)[1]) * MS == cpu_time(300 * MS, rel=0.2)


def test_a_closed_pipe_ends_it_quietly(sear):
    process = sear.start("top", *FAST, workload(), "sleep", 60000)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(30) == 0 and process.stderr.read() == ""


def test_errors(sear):
    assert "command not found" in sear("top", "no-such-command", status=127).stderr
    assert "--time" in sear("top", "--time", "1s-", "true", status=125).stderr
    assert "no thread matches 'nobody'" in sear("top", "--thread", "nobody", "true", status=125).stderr
