"""The TUI on a recording: annotation, the summary, and waits."""

import re

from support.harness import compile_program
from support.recording import finish, recording, wait_until


def test_annotation_starts_on_the_hottest_line_and_follows_calls(terminal, shop):
    terminal.start("report", shop.profile).expect("stir")
    terminal.press("/", "/^serve$/", "Enter", "a").expect(
        rf"% +{shop.lines['call-checksum']} +checksum\(\);", rf"^ serve +shop.cpp:{shop.lines['call-checksum']}")
    terminal.press("Tab").expect(rf"^ serve +shop.cpp:{shop.lines['call-checksum'] + 1}")
    terminal.press("H", "Enter").expect("checksum  total")
    terminal.press("Enter").expect("stir  total", rf"{shop.lines['stir-body']} +value = value")
    terminal.press("s").expect(r"% +[0-9a-f]+ +\w+ +\w+, ", "At")
    terminal.press("/", "↑", "Enter").expect("┌→", "└─.*↑")
    terminal.press("q", "q").expect("serve  total")
    terminal.quit()


def test_the_summary_follows_its_own_suggestions(terminal, shop):
    terminal.start("report", "--view", "summary", shop.profile, size=(120, 50)).expect("elapsed", "whole stacks")
    terminal.press("End", "Enter").expect("stir  total")
    terminal.quit()


def test_waits(terminal, shop):
    terminal.start("report", "--view", "locks", shop.profile, size=(120, 30))
    terminal.expect(r"▾ till +mutex +clerk-",
                    rf"waits in count_money shop.cpp:{shop.lines['lock']}",
                    r"held by count_money shop.cpp:\d+ \(sleep\)")
    terminal.press("Down", "Enter").expect("pthread_mutex_lock")
    terminal.press("a").expect(r" wall", rf"% .* {shop.lines['lock']} +std::lock_guard")
    terminal.press("6").expect(r"clerk-\d .*L", r"clerk-\d .*s", r"shop .*█", "running", "runnable")
    terminal.press("4", "/", "sleep_for", "Enter").expect(r"(9\d|>99|100)% waiting")
    terminal.press("/", "checksum", "Enter").expect(r"▸checksum")
    assert re.search(r"48;5;(111|75|117)m", terminal.screen("-e")), "waiting is blue"
    terminal.quit()


def test_a_deadlock_comes_first(terminal, sear):
    with recording(sear, compile_program("waits/programs/waits.cpp"), "deadlock") as process:
        wait_until(lambda: all(name in sear("report", "--view", "locks").stdout.partition("Waited")[0]
                               for name in ["forward", "backward"]), "the deadlock")
        finish(process)
    terminal.start("report", "--view", "locks", size=(120, 30))
    terminal.expect(r"Lock.*\n.*Deadlock", r"▸ forward wants second_lock", r"▸ backward wants first_lock")
    terminal.quit()
