"""The TUI's views and keys, on stacks whose figures are known."""

import re

import pytest

STACKS = """main;parse;lex 400
main;parse 100
main;render;draw 250
main;render;lex 200
main;walk;walk;walk;visit 49
main;tiny;speck 1
"""


@pytest.fixture
def tui(terminal):
    (terminal.folder / "stacks").write_text(STACKS)
    terminal.start("report", "stacks").expect(r"60\.0% +600 +60\.0% ▸ lex")
    yield terminal
    if "status" not in terminal.screen():
        terminal.quit()


def test_enter_opens_callers_and_left_closes_them(tui):
    tui.press("Enter").expect(r"▾ lex\n +40\.0% +├▸ parse\n +20\.0% +└▸ render\n.*draw")
    tui.press("Down", "Right").expect(r"├▾ parse\n +40\.0% +│· main")
    tui.press("Left", "Left", "Left").expect(r"▸ lex\n.*draw")


def test_sorting_and_filtering(tui):
    tui.press("s").expect(r"▾Total.*\n +100% ▸ main\n.*lex")
    tui.press("/", "RAW").expect(r"/RAW matches 25\.0%", "▸ draw", without="lex")
    tui.press("C-u", "/^(lex|draw)$/", "Enter").expect(r"matches 85\.0%", r"▸ lex\n.*▸ draw\n\n")
    tui.press("/", "zzz", "Enter").expect("Nothing matches")
    tui.press("Escape").expect("▸ parse", without="zzz")


def test_callers_and_callees(tui):
    tui.press("/", "render", "Enter", "c").expect(
        r"render  total 450 \(45\.0%\), self 0", r"Called by\n +45\.0% +450 +100% +· main",
        r"Calls\n +25\.0% +250 +56% +25\.0% +├· draw\n +20\.0% +200 +44% +20\.0% +└· lex")
    tui.press("End", "c").expect(r"lex  total 600")
    tui.press("q").expect(r"render  total 450")


def test_the_tree_opens_its_hot_paths_and_finds_the_rest(tui):
    tui.press("3").expect(r"50\.0% +500 +50% +10\.0% ├▾ parse\n +40\.0% +400 +80% +40\.0% │· lex", "▸ walk",
                          without="speck")
    tui.press("/", "speck", "Enter").expect(r"· speck", r"^ speck")
    tui.press("r").expect("--collapse-recursion")
    tui.press("E").expect(r"walk \(\d recursive\)\n.*visit")
    tui.press("C").expect(r"▸ main\n\n")
    tui.press("i").expect(r"60\.0% +600 +60% +▸ lex")


@pytest.mark.parametrize("key, option, row", [
    ("f", "--focus-subtree render", r"55\.6% +250 +55\.6% ▸ draw"),
    ("F", "--focus-call render", r"100% ▸ main"),
    ("x", "--exclude-subtree render", r"72\.7% +400 +72\.7% ▸ lex"),
    ("X", "--exclude-call render", r"60\.0% +600 +60\.0% ▸ lex"),
])
def test_transforms_undo_and_redo(tui, key, option, row):
    tui.press("/", "render", "Enter", key, "Escape").expect(option, row, without="/render")
    tui.press("u").expect("1,000 samples", "▸ render", without=option)
    tui.press("U").expect(option, row)
    assert f"sear report --view functions {option} stacks" in tui.quit()


def test_in_a_tree_a_transform_takes_one_call(tui):
    tui.press("3", "Down", "Down", "x", "2").expect("--exclude-subtree 'main;parse;lex'", r"200 +33\.3% ▸ lex")


def test_the_menu_of_a_function(tui):
    tui.press("Right").expect("┌─ lex ─", "Annotate")
    tui.press("Down", "Enter").expect("Called by", without="┌")


def frame_widths(screen, name):
    return [len(match[0]) for match in re.finditer(rf"[▏▸]{name} *(?=[▏▸]|$)", screen, re.M)]


def test_flame_frames_are_as_wide_as_their_share(tui):
    screen = tui.press("4").expect("▸all", "▏parse")
    assert frame_widths(screen, "parse") == [40] and frame_widths(screen, "render") == [36]
    tui.press("Down", "Down", "Right").expect(r"45\.0%  450  45% of parent", "▸render")
    screen = tui.press("Enter").expect("^▸render", without="parse")
    assert frame_widths(screen, "draw") == [44]
    tui.press("Escape").expect("▏parse +▸render")
    tui.press("/", "speck", "Enter").expect("▸speck", r"0\.1%  1  ")


def test_typed_options_and_their_errors(tui):
    tui.press(":", "--focus-call prase", "Enter").expect("prase.*\n?.*parse", "1,000 samples")
    tui.press(":", "--focus-call 'parse' --view tree", "Enter").expect(r"500 samples \(50\.0% of 1,000\)", "Parent")


def test_help_lists_the_keys_on_a_small_screen(tui):
    tui.press("?").expect("Annotate its source or asm", "Undo", "Quit, printing the command line", without="…")
    tui.press("q").expect("▸ lex")
    tui.press("q").finish()


def test_threads_and_metrics(terminal):
    samples = [("worker-1", 11, "cpu-clock", "crunch")] * 3 + [("worker-2", 12, "cpu-clock", "grind")] * 2
    samples += [("boss", 10, "cpu-clock", "plan")] * 5 + [("boss", 10, "page-faults", "touch")]
    (terminal.folder / "script.txt").write_text("".join(
        f"{name} 10/{tid} {1 + index}.000000: 1000000 {event}:\n"
        f"\t400{len(leaf)}{ord(leaf[0])} {leaf}+0x1 (/bin/app)\n\n"
        for index, (name, tid, event, leaf) in enumerate(samples)))
    terminal.start("report", "script.txt").expect("plan")
    terminal.press("t").expect(r"worker-\* \(2 threads\) +5\.00 ms +50\.0%")
    terminal.press("Home", "Down", "Down", "Enter").expect(r"--thread 'worker-\*'", r"60\.0%.*crunch", without="plan")
    terminal.press("u", "6").expect(r"50\.0% +5\.00 ms boss {20,}█", r"worker-1 {1,9}█")
    terminal.press("2", "i", "i", "6", "Space", *["Right"] * 6, "Enter")
    terminal.expect("--time 0s-1.4", r"100% +2\.00 ms worker-1", without="boss")
    terminal.press("u", "2", "m", "Down", "Enter").expect("page-faults", r"100%.*touch", without="plan")
    terminal.quit()


def test_it_starts_where_the_command_line_says(terminal):
    (terminal.folder / "stacks").write_text(STACKS)
    terminal.start("report", "--view", "callers", "--function", "lex", "--exclude-subtree", "parse", "-",
                   before="cat stacks |")
    terminal.expect(r"lex  total 200", r"Called by\n.*render")
    terminal.quit()


def test_the_menu_has_the_views_without_a_key(tui):
    tui.press("V").expect("┌─ View", "Processes", "Findings", without="Heap")
    tui.press("End", "Enter").expect("V Findings", "lex")


def test_a_sort_for_one_view_leaves_the_summary_alone(terminal):
    (terminal.folder / "stacks").write_text(STACKS)
    terminal.start("report", "--sort", "name", "stacks").expect("▾Function")
    terminal.press("1").expect(r"by function.*\n +60% +600 +lex")
    terminal.quit()


def test_a_stack_of_20000_frames_in_every_view(terminal):
    (terminal.folder / "deep").write_text(";".join(f"f{depth}" for depth in range(20000)) + " 5\nf0;other 1\n")
    terminal.start("report", "deep").expect("f19999")
    terminal.press("Enter").expect("▾ f19998")
    terminal.press("c", "End", "Up").expect("· f0")
    terminal.press("3", "End", "Up").expect("· f19999", "^ f19999")
    terminal.press("4", "End").expect("▸f19999")
    terminal.press("i", "Home", "End").expect("▸f0")
    terminal.press("1").expect("> sear")
    terminal.quit()
