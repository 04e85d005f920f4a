"""The TUI as a guest on the user's terminal."""

import os
import random
import re
import signal

import pytest

from support.recording import status_field, wait_until


@pytest.fixture
def stacks(terminal):
    (terminal.folder / "stacks").write_text("main;work 3\nmain;rest 1\n")
    return "stacks"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGABRT])
def test_a_signal_leaves_the_terminal_as_it_was(terminal, stacks, number):
    terminal.start("report", stacks).expect("▸ work")
    os.kill(terminal.pid, number)
    terminal.finish(128 + number)


def test_it_ends_with_its_terminal_even_under_nohup(terminal, stacks):
    terminal.start("report", stacks, before="trap '' HUP;").expect("▸ work")
    pid = terminal.pid
    terminal.tmux("kill-server")

    def has_ended():
        try:
            return status_field(pid, "State") == "Z"
        except (FileNotFoundError, ProcessLookupError):
            return True
    wait_until(has_ended, "sear to end")


def test_a_resize_redraws_without_a_key(terminal, stacks):
    terminal.start("report", stacks, COLUMNS=80, LINES=24).expect("▸ work", without="█")
    terminal.resize(160, 40).expect("█", r"\A(.*\n){39} \? help")
    terminal.resize(40, 8).expect("▸ work", r"\A(.*\n){7} \? help")
    terminal.quit()


def test_any_keys_at_any_size(terminal, shop):
    keys = [*"123456789acfFxXdtmirlITMuUnNv?sEC+-zHP<>gG", "Space", "Tab", "BTab", "PPage", "NPage", "BSpace",
            *["Up", "Down", "Down", "Left", "Right", "Enter"] * 4]
    choices = random.Random(5)
    terminal.start("report", shop.profile).expect("stir")
    for size in [(80, 24), (1, 1), (20, 3), (34, 10), (200, 50), (7, 30)]:
        terminal.resize(*size)
        for _ in range(12):
            terminal.press(*choices.choices(keys, k=10))
    terminal.resize(80, 24).press("Left", *["u"] * 200, "2")
    terminal.press("/", "stir", "Enter").expect(r"▸ stir|▾ stir", without="^ --")
    terminal.quit()


def test_names_cannot_act_on_the_terminal(terminal):
    (terminal.folder / "stacks").write_bytes(b"main;a\x1b]2:owned\x07\x1b[2Jb\xc2\x9b\xff%n 3\nmain;\xe5\xbf\xab 1\n")
    terminal.start("report", "stacks").expect(r"▸ a\\x1b\]2:owned\\x07\\x1b\[2Jb\\\w+\\xff%n", "▸ 快")
    for key, mark in [("Right", "┌─ a"), ("c", "Called by"), ("3", "Parent"), ("4", "▸all"), ("1", "> sear")]:
        terminal.press(key).expect(mark, r"a\\x1b\]2")
    terminal.quit()


def test_without_utf8_or_colour(terminal, stacks):
    terminal.start("report", stacks, LC_ALL="C", NO_COLOR=1).expect("> work")
    screen = terminal.press("4").expect(r"\|work +\|rest")
    assert screen.isascii() and not re.search(r"\x1b\[(\d+;)*[34][0-8]", terminal.screen("-e"))
    terminal.quit()


@pytest.mark.parametrize("arguments, variables",
                         [(["--stdio"], {}), ([], {"TERM": "dumb"}), ([], {"TERM": "unheard-of"})])
def test_text_where_it_cannot_or_should_not_draw(terminal, stacks, arguments, variables):
    assert "work" in terminal.start("report", stacks, *arguments, **variables).finish()


def test_an_unknown_function_is_an_error_before_anything_is_drawn(terminal, stacks):
    terminal.start("report", stacks, "--view", "callers", "--function", "wrok").finish(1)
    assert "work" in terminal.errors()
