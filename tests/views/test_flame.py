"""The SVG, the terminal and the page put each frame of a flame graph in the same place."""

import json
import os
import re
import subprocess
from collections import namedtuple
from xml.etree import ElementTree

import pytest

from support.harness import BUILD, ROOT, is_sanitized
from support.terminal import terminal_in

SVG = "{http://www.w3.org/2000/svg}"
COLUMNS = 100

Frame = namedtuple("Frame", "name depth start width")  # in hundredths of the graph

# Widest first, then by name. What a function uses itself is a gap at the right.
PLAIN = ("main;walk;visit 80\nmain;render;lex 150\nmain;render;draw 150\nmain;parse;lex 400\nmain;parse 100\n"
         "main;walk 40\nidle 80\n",
         [("all", 0, 0, 100),
          ("main", 1, 0, 92), ("idle", 1, 92, 8),
          ("parse", 2, 0, 50), ("render", 2, 50, 30), ("walk", 2, 80, 12),
          ("lex", 3, 0, 40), ("draw", 3, 50, 15), ("lex", 3, 65, 15), ("visit", 3, 80, 8)])

# A negative value has no width, and its siblings shrink to fit their parent.
SIGNED = ("main;grew;inner 4\nmain;grew 2\nmain;also 2\nmain;fell -5\nother 2\n",
          [("all", 0, 0, 100),
           ("main", 1, 0, 60), ("other", 1, 60, 40),
           ("grew", 2, 0, 45), ("also", 2, 45, 15),
           ("inner", 3, 0, 30)])


@pytest.fixture(params=[PLAIN, SIGNED], ids=["plain", "signed"])
def frames(request, sear):
    """Writes the file `stacks`, and returns its frames: row by row, each from the left."""
    text, expected = request.param
    (sear.folder / "stacks").write_text(text)
    return [Frame(*frame) for frame in expected]


def test_the_svg(sear, frames):
    groups = ElementTree.fromstring(sear("convert", "stacks", "--to", "svg").stdout).find(f"{SVG}g")
    boxes = [[float(group.find(f"{SVG}rect").get(name)) for name in ("x", "y", "width")] for group in groups]
    left, _, whole = boxes[0]
    rows = sorted({y for _, y, _ in boxes}, reverse=True)
    assert [(group.findtext(f"{SVG}text"), rows.index(y), round(100 * (x - left) / whole, 3),
             round(100 * width / whole, 3)) for group, (x, y, width) in zip(groups, boxes)] == frames


def coloured_cells(screen):
    """For each row and column of a screen with its escapes, whether it has a background colour."""
    rows, coloured = [[]], False
    for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", screen, re.S):
        if character == "\n":
            rows.append([])
        elif character:
            rows[-1].append(coloured)
        elif re.match(r"(48|49|0)\b", codes):
            coloured = codes.startswith("48")
    return rows


def test_the_terminal(sear, frames):
    with terminal_in(sear.folder) as terminal:
        terminal.start("report", "stacks", size=(COLUMNS, 24)).expect("Flame")
        lines = terminal.press("4").expect("^▸all", *(frame.name for frame in frames)).splitlines()
        coloured = coloured_cells(terminal.screen("-e", "-N"))
        terminal.quit()
    top = next(number for number, line in enumerate(lines) if line.startswith("▸all"))
    assert [(box[1], depth, box.start(), sum(coloured[top + depth][box.start():box.end()]))
            for depth, line in enumerate(lines[top:])
            for box in re.finditer(r"[▸▏](\w+) *", line.ljust(COLUMNS))] == frames


@pytest.mark.skipif(is_sanitized(), reason="the page is the same in the sanitized build, where no sanitizer sees it")
def test_the_page(sear, frames):
    """Its canvas is read by the tooltips on both sides of each frame's edges."""
    subprocess.run([ROOT / "web/tools/install.sh", "all"], check=True)
    sear("convert", "stacks", "-o", "page.html")
    places = sorted({(edge + side, frame.depth) for frame in frames for edge in (frame.start, frame.start + frame.width)
                     for side in (-0.25, 0.25) if 0 < edge + side < 100})
    names = subprocess.run(
        ["node", ROOT / "web/tests/flame_frames.js", "page.html", json.dumps([(at / 100, row) for at, row in places])],
        cwd=sear.folder, env={**os.environ, "SEAR_BUILD": str(BUILD)}, stdout=subprocess.PIPE, check=True, timeout=300)
    assert json.loads(names.stdout) == [
        next((frame.name for frame in frames if frame.depth == row and 0 < at - frame.start < frame.width), None)
        for at, row in places]
